import json

import pytest

CASES = [
    {"query": "weekly sales report", "expect": ["sales-report"]},
    {"query": "rotate the keys", "expect": ["rotate-keys"]},
    {"query": "convert the pdf document with the keys", "expect": ["rotate-keys"]},
    {"query": "bonjour", "expect": ["sales-report"]},
    {"query": "weather in Paris", "expect": []},
    {"query": "pdf document", "expect": []},
]
LINES = "\n".join(map(json.dumps, CASES))


@pytest.mark.parametrize(
    "content",
    [LINES, LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"), LINES.encode("utf-16"), json.dumps(CASES, indent=2)],
    ids=["clean", "from Notepad", "from PowerShell", "an array"],
)
def test_eval_gives_the_figures_and_the_weak_cards(shop, write, skillx, content):
    result = skillx("eval", "--json", write("cases.jsonl", content)).json
    weak = {card["name"]: (card["recall"], card["confused_with"]) for card in result.pop("cards")}
    assert weak == {"rotate-keys": (0.5, {"pdf-to-markdown": 1}), "sales-report": (0.5, {"(nothing)": 1})}
    assert result == {
        "hit_at_1": 0.5,
        "hit_at_3": 0.75,
        "recall_at_5": 0.75,
        "mrr": 0.625,
        "answered": 0.75,
        "silent_when_off_topic": 0.5,
        "requests": 6,
    }


def test_min_recall_fails_a_build(shop, write, skillx):
    file = write("cases.jsonl", LINES)
    assert skillx("eval", file, "--min-recall", 0.5).code == 0
    result = skillx("eval", file, "--min-recall", 0.6)
    assert (result.code, "pdf-to-markdown (1)" in result.out) == (1, True)


def test_without_a_file_each_phrasing_is_left_out_in_turn(shop, skillx):
    result = skillx("eval", "--json").json
    assert (result["requests"], result["silent_when_off_topic"]) == (4, None)
    # "pull the revenue figures" shares no word with the rest of its card.
    assert [(card["name"], card["recall"]) for card in result["cards"]] == [("sales-report", 0.5)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no requests"), (LINES[:-9], "cases.jsonl:6"), ('{"query": "a"}', "`expect`"), (b"\xe9\xe9x", "UTF-8")],
)
def test_a_bad_file_is_named_with_the_cause(shop, write, skillx, content, cause):
    result = skillx("eval", write("cases.jsonl", content))
    assert (result.code, cause in result.err) == (1, True)


def test_a_name_of_no_card_is_pointed_out(shop, write, skillx):
    assert "sales-repot" in skillx("eval", write("cases.jsonl", {"query": "sales", "expect": "sales-repot"})).err
