"""The entities' own vectors, from whatever holds them in memory."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ._sources import Data, name_of
from .errors import DataError

FORMS = "a file, a frame with an id column or index, a dict from ids to vectors, or a pair of ids and an array"


class _Rows(NamedTuple):
    ids: Any
    vectors: Any
    columns: tuple[Any, ...] = ()


def _of_frame(frame: Any) -> _Rows:
    import numpy

    is_pandas = hasattr(frame, "iloc")
    columns = list(frame.columns)
    names_ids = "id" in columns or str(columns[0]).endswith(("Id", "ID", "_id"))
    if is_pandas and not names_ids and _is_numbers(frame.iloc[:, 0]):
        if type(frame.index).__name__ == "RangeIndex":
            raise DataError("<features>: the frame has no ids; call their column id, or make them its index")
        ids = frame.index
    else:
        ids = frame[columns.pop(columns.index("id") if "id" in columns else 0)]
    if len(columns) == 1:
        return _Rows(ids, [numpy.atleast_1d(cell) for cell in frame[columns[0]].to_list()])
    return _Rows(ids, frame[columns].to_numpy(), tuple(columns))


def _is_numbers(column: Any) -> bool:
    return column.dtype.kind in "biuf" or len(column) > 0 and not isinstance(column.iloc[0], str)


def _rows(features: Data) -> _Rows:
    if hasattr(features, "ids") and hasattr(features, "vectors"):
        return _Rows(features.ids, features.vectors)
    if hasattr(features, "columns"):
        return _of_frame(features)
    if isinstance(features, Mapping) or hasattr(features, "iloc"):
        pairs = list(features.items())
        return _Rows([id for id, _ in pairs], [vector for _, vector in pairs])
    if isinstance(features, tuple) and len(features) == 2:
        return _Rows(features[0], features[1])
    raise DataError(f"features must be {FORMS}")


def for_native(features: Data) -> tuple[list[str], bytes, list[str]]:
    """The ids, their vectors one after another in single precision, and any names of the columns."""
    import numpy

    ids, rows, columns = _rows(features)
    names = [name_of(id) or "" for id in (ids.tolist() if hasattr(ids, "tolist") else ids)]
    try:
        matrix = numpy.asarray(rows, numpy.float32)
    except (TypeError, ValueError) as error:
        raise DataError(f"<features>: each entity needs equally many numbers, and nothing else ({error})") from None
    if matrix.ndim not in (1, 2) or len(matrix) != len(names):
        raise DataError(f"<features>: there are {len(names)} ids, and values of the shape {matrix.shape}")
    return names, matrix.tobytes(), [str(column) for column in columns]
