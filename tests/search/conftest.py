import numpy as np
import pytest

TOPICS = ("car automobile vehicle", "repair mend fix", "bread loaf", "bake oven", "invoice bill", "send mail")


@pytest.fixture
def found(skillx):
    """The names of the hits for a search."""

    def call(*arguments, **more):
        result = skillx("search", "--json", *arguments, **more)
        assert result.code == 0, result.err
        return [hit["name"] for hit in result.json["hits"]]

    return call


@pytest.fixture
def write_experience(write):
    def call(name, body, **keys):
        front = "".join(f"{key}: {value!r}\n" for key, value in {"status": "live", **keys}.items())
        return write(f"skills/experiences/{name}.md", f"---\nname: {name}\n{front}---\n{body}\n")

    return call


@pytest.fixture
def shop(write_skill):
    """A library of three unrelated skills."""
    write_skill(
        "sales-report",
        "Build the weekly sales report from the summary API.",
        steps=["Call `get_summary` with the dates.", "Call `format_table`."],
        not_for="The finance API, which takes Unix timestamps: see `finance-export`.",
        more="\n## When to use\n- how did we sell last week\n- pull the revenue figures\n",
        metadata={"tags": "sales, reporting", "environments": "staging"},
    )
    write_skill(
        "pdf-to-markdown",
        "Convert a PDF document to Markdown.",
        steps=["Run `ls`.", "Run `pdftotext -layout in.pdf`."],
        not_for="Scanned pages with no text layer, or handwriting.",
        more="\n## When to use\n- turn this paper into markdown\n- extract the text of a pdf\n",
    )
    write_skill("rotate-keys", "Rotate the signing keys of a service.")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A real model2vec folder, whose few words are alike within a topic."""
    from model2vec import StaticModel
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    words = [(word, at) for at, topic in enumerate(TOPICS) for word in topic.split()]
    vocabulary = {"[UNK]": 0} | {word: at for at, (word, _) in enumerate(words, 1)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    vectors = np.eye(16)[[15, *(topic for _, topic in words)]] + np.random.default_rng(0).normal(
        0, 0.03, (len(vocabulary), 16)
    )
    folder = tmp_path_factory.mktemp("model")
    StaticModel(vectors.astype(np.float32), tokenizer).save_pretrained(folder)
    return folder
