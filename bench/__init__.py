"""Benchmarks. Run them with `python -m bench`; docs/benchmarks.md has the method and the figures."""
