"""Language models, their sequences, and sampling."""

import operator
import os
import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tenon import _native
from tenon._communicator import Communicator
from tenon._device import Device, runtime, to_device
from tenon._errors import InvalidArgumentError, NotFoundError, OutOfRangeError
from tenon._hub import ModelFiles

_LARGEST_ID = np.iinfo(np.int64).max

# A long text is fed in pieces, between which Python can act on Ctrl-C. The library computes this
# many tokens at a time anyway.
_PIECE = 256


def _to_ids(ids: ArrayLike) -> NDArray[np.int64]:
    array = np.asarray(ids)
    if array.ndim != 1 or array.size == 0:
        raise InvalidArgumentError(
            f"token ids must be a list of at least one, and have the shape {list(array.shape)}"
        )
    # NumPy holds integers past 64 bits as objects.
    if array.dtype.kind not in "iu" and not all(type(item) is int for item in array):
        raise TypeError(f"token ids must be integers, not {array.dtype}")
    if array.dtype.kind != "i":
        largest = max(array, key=abs)
        if abs(largest) > _LARGEST_ID:
            raise OutOfRangeError(f"the token id {largest} is outside the vocabulary")
    return np.require(array, np.int64, ["C", "A"])


class Sequence:
    """The tokens seen so far, as a KV cache. Make one with `LanguageModel.sequence`."""

    def __init__(self, model: _native.Model, cache: str, capacity: int | None) -> None:
        self._model = model
        self._cache = cache
        self._capacity = capacity
        self._logit_count: int = _native.model_query(model, "vocabulary")
        self._handle: _native.ModelSequence | None = None
        self._turn = threading.RLock()

    @property
    def length(self) -> int:
        if self._handle is None:
            return 0
        length: int = _native.sequence_query(self._handle, "length")
        return length

    def feed(self, ids: ArrayLike) -> NDArray[np.float32]:
        """Appends the tokens, and returns the last one's logits.

        A failure changes nothing, and neither does Ctrl-C.
        """
        return self._append(_to_ids(ids), rows=1).reshape(-1)

    def score(self, ids: ArrayLike) -> NDArray[np.float32]:
        """As `feed`, but returns a row of logits for every token."""
        tokens = _to_ids(ids)
        return self._append(tokens, rows=tokens.size)

    def rewind(self, length: int) -> None:
        """Keeps only the first `length` tokens."""
        with self._turn:
            if not 0 <= operator.index(length) <= self.length:
                raise InvalidArgumentError(f"cannot rewind to {length} of {self.length} tokens")
            if self._handle is not None:
                _native.sequence_rewind(self._handle, operator.index(length))

    def reset(self) -> None:
        self.rewind(0)

    def _allocate(self) -> _native.ModelSequence:
        """Creates the cache, if this is the first call."""
        with self._turn:
            if self._handle is None:
                capacity = {} if self._capacity is None else {"capacity": self._capacity}
                options = {"cache": self._cache, **capacity}
                self._handle = _native.sequence_create(self._model, options)
            return self._handle

    def _append(self, tokens: NDArray[np.int64], rows: int) -> NDArray[np.float32]:
        logits = np.empty((rows, self._logit_count), np.float32)
        with self._turn:
            handle = self._allocate()
            length = self.length
            # What is to be refused goes whole, so that the message speaks of the whole.
            piece = _PIECE if tokens.size > _PIECE and self._takes(tokens) else tokens.size
            first_row = tokens.size - rows
            try:
                for start in range(0, tokens.size, piece):
                    end = start + piece
                    own_rows = logits[max(start - first_row, 0) : max(end - first_row, 0)]
                    _native.sequence_feed(handle, tokens[start:end], own_rows)
            except BaseException:
                _native.sequence_rewind(handle, length)
                raise
        return logits

    def _takes(self, tokens: NDArray[np.int64]) -> bool:
        room = _native.sequence_query(self._allocate(), "limit") - self.length
        return bool(tokens.size <= room and tokens.min() >= 0 and tokens.max() < self._logit_count)


class LanguageModel(Sequence):
    """A Hugging Face model, from a folder or by its name on the Hub, with a first sequence.

    `weights` is how the matrices are held ("f32", "f16", "bf16", "q8" or "q4"), and `cache` how
    keys and values are ("f32" or "f16"). `fallback` lets operators that the device lacks run on the
    host. The first sequence is allocated when it is first fed, with `capacity` as in `sequence`.

    With a `communicator`, each of its ranks loads only its share. All must feed the same tokens.
    """

    def __init__(
        self,
        name_or_dir: str | os.PathLike[str],
        device: Device | str | None = "cpu",
        weights: str = "f32",
        *,
        cache: str = "f32",
        capacity: int | None = None,
        fallback: bool | None = None,
        revision: str | None = None,
        communicator: Communicator | None = None,
    ) -> None:
        self.device = to_device(device)
        files = ModelFiles(name_or_dir, revision)
        files.find_optional("generation_config.json")  # for its end tokens
        allows_host = self.device.fallback if fallback is None else fallback
        options = {"weights": weights, "fallback": allows_host}

        def load() -> _native.Model:
            folder = os.fsencode(files.folder)
            ranks = communicator._handle if communicator else None
            return _native.model_load(runtime(), self.device._handle, ranks, folder, options)

        # Loading first refuses a model that cannot run before its weights are downloaded.
        try:
            model = load()
        except NotFoundError:
            if not files.is_remote:
                raise
            model = None
        if model is None:
            files.download_weights()
            model = load()

        super().__init__(model, cache, capacity)
        self.folder = files.folder
        self.vocabulary: int = self.query("vocabulary")
        self.context: int = self.query("context")
        self.end_tokens: tuple[int, ...] = self.query("end_tokens")

    def __repr__(self) -> str:
        return f"<tenon.LanguageModel {self.query('architecture')} on {self.device.name}>"

    def query(self, name: str) -> Any:
        """A property, such as "parameters" or "host_nodes"."""
        return _native.model_query(self._model, name)

    def sequence(self, *, cache: str | None = None, capacity: int | None = None) -> Sequence:
        """Another sequence over the same weights. With a `capacity`, it never allocates again."""
        sequence = Sequence(self._model, cache or self._cache, capacity)
        sequence._allocate()
        return sequence


class Sampler:
    """Draws tokens. The same options and logits give the same ones; temperature 0 is greedy."""

    def __init__(
        self, temperature: float = 1.0, top_k: int = 0, top_p: float = 1.0, seed: int = 0
    ) -> None:
        self._handle = _native.sampler_create(
            {"temperature": float(temperature), "top_k": top_k, "top_p": float(top_p), "seed": seed}
        )

    def sample(self, logits: ArrayLike) -> int:
        row = np.require(logits, np.float32, ["C", "A"])
        if row.ndim != 1:
            raise InvalidArgumentError(f"logits must be one row, not of shape {list(row.shape)}")
        return _native.sampler_sample(self._handle, row)
