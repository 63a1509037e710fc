"""What models and classifiers have in common: a file."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._job import Job
from ._sources import Path
from ._table import Table

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

AnyStored = TypeVar("AnyStored", bound="Stored")


class Stored:
    _handle: _native.Model
    # The files that it learned from, which it must not replace.
    _files: list[str]
    training: dict[str, Any] | None
    history: Table | None

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} comes from train or load")

    @classmethod
    def _wrap(cls: type[AnyStored], handle: _native.Model) -> AnyStored:
        stored = cls.__new__(cls)
        stored._handle, stored._files, stored.training, stored.history = handle, [], None, None
        return stored

    def info(self) -> dict[str, Any]:
        """What `linkwise info --json` prints."""
        fields: dict[str, Any] = json.loads(self._handle.info())
        return fields

    def weights(self) -> dict[str, NDArray[numpy.float32]]:
        """A read-only copy of each tensor, named as in the model file."""
        import numpy

        tensors = self._handle.tensors()
        return {name: numpy.frombuffer(values, numpy.float32).reshape(shape) for name, shape, values in tensors}

    def save(self, path: Path) -> None:
        """Writes a model file. An existing file is replaced only once the new one is whole."""
        self._handle.save(Job(threads=1), path, self._files)

    def __repr__(self) -> str:
        info = self.info()
        return f"<{type(self).__name__}: {info['model']}, {info['parameters']:,} parameters>"

    def __getstate__(self) -> dict[str, Any]:
        return {"file": self._handle.to_bytes(Job(threads=1)), "training": self.training, "history": self.history}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._handle = _native.Model.from_bytes(Job(threads=1), state["file"])
        self._files, self.training, self.history = [], state["training"], state["history"]
