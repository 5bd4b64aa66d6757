from skillx.traces.actions import *  # noqa: F403
