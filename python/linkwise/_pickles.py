"""Letting another library load its pickles of arrays, without running anything else that they may hold.

From version 2.6, `torch.load` refuses NumPy arrays unless its caller says otherwise, and `ogb` does not.
"""

from __future__ import annotations

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import IO, Any

from .errors import DataError

# NumPy 2 renamed `core` to `_core`, and pickles of the oldest protocols call the built-ins `__builtin__`.
DATA_MAKERS = {
    "__builtin__": {"bytes"},
    "_codecs": {"encode"},
    "collections": {"OrderedDict"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy.core.multiarray": {"_reconstruct", "scalar"},
    "torch._utils": {"_rebuild_tensor_v2"},
}

_replacing = threading.Lock()


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in DATA_MAKERS.get(module, ()):
            raise DataError(f"a file of the data set holds {module}.{name}, which is not data: download it again")
        return super().find_class(module, name)


def _load(file: IO[bytes], **options: Any) -> Any:
    return _DataUnpickler(file, **options).load()


@contextmanager
def torch_loading_only_data() -> Iterator[None]:
    """Meanwhile, and on this thread only, `torch.load` takes arrays, tensors and plain values, and nothing else."""
    import torch

    thread = threading.get_ident()
    data_pickle = SimpleNamespace(__name__=__name__, Unpickler=_DataUnpickler, load=_load)
    with _replacing:
        usual = torch.load

        def load(*arguments: Any, **options: Any) -> Any:
            if threading.get_ident() == thread:
                options |= {"pickle_module": data_pickle, "weights_only": False}
            return usual(*arguments, **options)

        torch.load = load
        try:
            yield
        finally:
            torch.load = usual
