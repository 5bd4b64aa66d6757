"""Every sentence that the distiller writes into a skill, in English and in Chinese."""

from collections.abc import Iterable
from typing import NamedTuple

SENTENCES = {
    "call": ("call {tool}{details}", "调用 {tool}{details}"),
    "run": ("run {tool}{details}", "运行 {tool}{details}"),
    "with": (" with {arguments}", "：{arguments}"),
    "edit": ("make the changes to the files", "修改文件"),
    "confirm": ("ask the user to confirm, and wait for a yes", "请用户确认，得到同意后再继续"),
    "each": (", for each one that matters", "，逐个处理"),
    "each of": (", for each {name}", "，每个 {name} 一次"),
    "instead": (", instead", "，代替上一步"),
    "until": (", and go on until it passes", "，直到通过为止"),
    "from request": ("{names} from the request", "{names} 取自请求"),
    "from user": ("{names} from the user (ask)", "{names} 向用户询问"),
    "from tool": ("{names} from the result of {tool}", "{names} 取自 {tool} 的结果"),
    "as": ("{name} (as {format})", "{name}（格式 {format}）"),
    "list": ("{name} (a list)", "{name}（列表）"),
    "choices": ("{name} ({choices})", "{name}（{choices}）"),
    "if shows": ("if {tool} shows {fact}", "若 {tool} 显示 {fact}"),
    "if asked": ("if the user also asks to {job}", "若用户还要求{job}"),
    "if given": ("if the user gives {names}", "若用户提供 {names}"),
    "if fails": ("if {tool} fails", "若 {tool} 失败"),
    "if remains": ("if the problem remains", "若问题仍在"),
    "if needed": ("if needed", "如有需要"),
    "or": ("or", "或者"),
    "branch": ("{condition}: {step}", "{condition}：{step}"),
    "needs fact": ("the result of {tool} shows {fact}", "{tool} 的结果显示 {fact}"),
    "needs value": ("the user's {names}", "用户提供的 {names}"),
    "once": ("one call of {tool} takes all of {names}: gather them first", "先收集全部 {names}，{tool} 只调用一次"),
    "output": ("the result of {tool} has {fields}", "{tool} 的结果包含 {fields}"),
    "other state": ("cases with {fact}: see {skill}", "{fact} 的情况：见 {skill}"),
    "other job": ("requests to {job}: see {skill}", "要求{job}的情况：见 {skill}"),
    "refused": ("cases that {tool} refuses with {error}", "{tool} 以 {error} 拒绝的情况"),
    "other projects": (
        "projects other than {names}, the only place where it was seen",
        "{names} 以外的项目：只在此见过",
    ),
    "other environments": (
        "environments other than {names}: it was seen nowhere else",
        "{names} 以外的环境：未在别处见过",
    ),
    "broke": ("a run failed at the {tool} step, which answered {error}", "一次运行在 {tool} 这一步失败，报错 {error}"),
    "broke silently": ("a run failed at the {tool} step", "一次运行在 {tool} 这一步失败"),
    "skipped": (
        "a run left the path at the {tool} step: it went on to {anchor} without it, and failed",
        "一次运行跳过了 {tool} 这一步，直接调用 {anchor}，结果失败",
    ),
    "unconfirmed": (
        "a run called {anchor} without the user's yes, and failed",
        "一次运行未经用户确认就调用 {anchor}，结果失败",
    ),
    "stopped": ("a run stopped before the {tool} step, and failed", "一次运行在 {tool} 这一步之前就停下，结果失败"),
    "strayed": (
        "a run left the path to call {tool}, which no successful run did, and failed",
        "一次运行偏离步骤调用了 {tool}（成功的运行都没有调用），结果失败",
    ),
    "stumbled": ("the {tool} step once failed with {error}", "{tool} 这一步曾报错 {error}"),
    "went wrong": (
        "a run for {request} got through {anchor} with no error, and its result was still wrong",
        "一次针对{request}的运行顺利调用了 {anchor}，但结果仍然不对",
    ),
    "do first": (
        "to {job}, call {tool} before {anchor}: runs that skipped it failed far more often",
        "{job}时，先调用 {tool} 再调用 {anchor}：跳过这一步的运行失败得多",
    ),
    "ask first": (
        "to {job}, get the user's yes before {anchor}: runs that did not failed far more often",
        "{job}时，先得到用户确认再调用 {anchor}：未确认的运行失败得多",
    ),
    "describe": ("{title}, with {tools}", "{title}：使用 {tools}"),
    "use when": ("use when a request speaks of {words}", "适用于提到{words}的请求"),
    "use after edits": ("use after editing its code, before calling the work done", "修改代码后、完成之前使用"),
}


class Voice(NamedTuple):
    """The language of one card."""

    chinese: bool

    def __call__(self, key: str, **parts: str) -> str:
        return SENTENCES[key][self.chinese].format(**parts)

    def sentence(self, key: str, **parts: str) -> str:
        return self.finish(self(key, **parts))

    def finish(self, text: str) -> str:
        return text[:1].upper() + text[1:] + ("。" if self.chinese else ".")

    def listed(self, items: Iterable[str], last: str = "and") -> str:
        *others, final = items
        if self.chinese:
            return ("、" if last == "and" else "或").join([*others, final])
        return f"{', '.join(others)} {last} {final}" if others else final

    def clauses(self, items: Iterable[str]) -> str:
        return ("；" if self.chinese else "; ").join(items)

    def quoted(self, text: str) -> str:
        return f"“{text}”" if self.chinese else f'"{text}"'
