"""From text to vectors, with a model as the cache holds it."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from skillx.errors import SkillXError
from skillx.search.calibration import Floats as Floats
from skillx.search.calibration import Spans
from skillx.search.sealed import Files

Ints = NDArray[np.integer]

TOKENIZER = "tokenizer.json"
DIRECTIONS = "directions"
WEIGHTS = "weights"
NETWORK = "model.onnx"
SPANS = "spans"

# Common Chinese words that a model of English has no tokens for.
CHINESE_PROBE = "销售报表"
BEYOND_LATIN = r"[^\x00-\u024f]+"
CACHED_WORDS = 8192
MAX_TRANSFORMER_TOKENS = 256  # What the small sentence transformers were trained on.


class Encoder:
    """What both kinds of model share: a tokenizer, and knowing which text they can read."""

    def __init__(self, key: str, files: Files) -> None:
        self.key, self._files = key, files

    @cached_property
    def _tokenizer(self) -> Any:
        """Loaded when first needed, as looking up an error or a command needs none."""
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(self._files[TOKENIZER][:])
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def spans(self) -> Spans:
        return msgspec.msgpack.decode(self._files[SPANS], type=Spans)

    def encode(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text; zeros for one that the model cannot read."""
        raise NotImplementedError

    @cached_property
    def _is_multilingual(self) -> bool:
        return not any("unk" in token.lower() for token in self._tokenizer.encode(CHINESE_PROBE).tokens)

    def _readable(self, text: str) -> str:
        """Other scripts would give a model of English a vector of noise: they are left out, or else the whole text."""
        if text.isascii() or self._is_multilingual:
            return text
        latin = re.sub(BEYOND_LATIN, " ", text)
        letters = sum(map(str.isalpha, latin))
        foreign = sum(map(str.isalpha, text)) - letters
        return latin if letters >= 3 * foreign else ""  # One Chinese character says as much as three letters.


class StaticEncoder(Encoder):
    """A model2vec model. Its table stays on disk, and only the rows of a text's tokens are read."""

    def __init__(self, key: str, files: Files) -> None:
        super().__init__(key, files)
        self._weights: Floats = np.frombuffer(files[WEIGHTS], np.float32)
        self.directions: Floats = np.frombuffer(files[DIRECTIONS], np.float32).reshape(len(self._weights), -1)
        """A unit vector for each token."""
        self.word = lru_cache(CACHED_WORDS)(lambda word: self.vector(self.tokens(word)))

    def tokens(self, text: str) -> Ints:
        return np.array(self._tokenizer.encode(self._readable(text), add_special_tokens=False).ids, np.intp)

    def encode(self, texts: Sequence[str]) -> Floats:
        return unit(np.array([self.vector(self.tokens(text)) for text in texts]))

    def vector(self, tokens: Ints) -> Floats:
        return self._weights[tokens] @ self.directions.take(tokens, axis=0)


class TransformerEncoder(Encoder):
    """A small sentence transformer in ONNX form: more accurate, and slower to start."""

    def __init__(self, key: str, files: Files) -> None:
        from onnxruntime import InferenceSession, SessionOptions
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf  # type: ignore[import-untyped]

        super().__init__(key, files)
        self._tokenizer.enable_truncation(MAX_TRANSFORMER_TOKENS)
        settings = SessionOptions()
        settings.intra_op_num_threads = 1  # On one short text, more threads mostly wait for each other.
        try:
            self._session = InferenceSession(files[NETWORK][:], settings, providers=["CPUExecutionProvider"])
        except InvalidProtobuf as error:
            raise SkillXError(f"The model's {NETWORK} is damaged.") from error
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._blank = np.zeros_like(self._mean("a"))

    def encode(self, texts: Sequence[str]) -> Floats:
        means = [self._mean(text) if text.strip() else self._blank for text in map(self._readable, texts)]
        return unit(np.array(means))

    def _mean(self, text: str) -> Any:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        values = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self._session.run(None, {name: values[name] for name in self._inputs})[0][0].mean(axis=0)


def unit(vectors: Floats) -> Floats:
    """Each row at length 1; zeros stay zeros."""
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
