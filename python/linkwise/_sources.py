"""Whatever holds rows, as a table that the native readers take. They decide what its columns mean, as for a file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

from . import _native
from ._libraries import library_of, node_link, turtle
from ._table import Table
from .errors import DataError, MissingFileError

Path: TypeAlias = "str | os.PathLike[str]"
# A path, rows, a NumPy array, a pandas or polars frame, a dict of columns, or a graph of NetworkX or rdflib.
# These share no type worth naming.
Data: TypeAlias = Any
# An entity's or a relation's id or name.
Name: TypeAlias = "str | int"

# What columns without names are called, by their number.
Layouts: TypeAlias = Mapping[int, Sequence[str]]
TRIPLES: Layouts = {2: ("head", "tail"), 3: ("head", "relation", "tail"), 4: ("head", "relation", "tail", "weight")}
QUERIES: Layouts = {2: ("head", "relation"), 3: ("head", "relation", "tail")}
NAMES: Layouts = {2: ("id", "name"), 3: ("id", "name", "type")}
ENTITIES: Layouts = {1: ("id",)}


def text_of(cell: object) -> str | None:
    """The text that a file would hold, which is empty for a missing value, or None for a list of values."""
    if isinstance(cell, str):
        return cell
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, Real) and not isinstance(cell, Integral):
        number = float(cell)
        return "" if number != number else str(int(number) if number.is_integer() else number)
    if getattr(cell, "ndim", None) == 0 and hasattr(cell, "__array__") and hasattr(cell, "item"):
        return text_of(cell.item())
    return None if isinstance(cell, Iterable) else str(cell)


def name_of(name: object) -> str | None:
    """An id or a name as a query takes it."""
    return None if name is None else text_of(name) or str(name)


def names_of(names: object) -> list[str | None] | None:
    """One id or name, or several, as a list."""
    if names is None:
        return None
    return [
        name_of(name) for name in (names if isinstance(names, Iterable) and not isinstance(names, str) else [names])
    ]


def _listed(values: Any) -> list[Any]:
    convert = getattr(values, "tolist", None) or getattr(values, "to_list", None)
    return list(values) if convert is None else convert()


def _keys_and_rows(data: Data, name: str) -> tuple[Sequence[Any] | None, list[Any]]:
    if isinstance(data, Table):
        return data.columns, data.rows
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):
        data = data.collect()
    if hasattr(data, "iter_rows"):
        # polars numbers the columns that have no names.
        return [key for key in data.columns if not key.removeprefix("column_").isdigit()] and data.columns, data.rows()
    if hasattr(data, "iloc") and data.ndim == 2:
        columns = [data.iloc[:, column].tolist() for column in range(data.shape[1])]
        return list(data.columns), list(zip(*columns, strict=True))
    if hasattr(data, "to_pydict"):
        data = data.to_pydict()
    if isinstance(data, Mapping):
        columns = [_listed(column) for column in data.values() if text_of(column) is None]
        if len(columns) < len(data) or len({len(column) for column in columns}) > 1:
            raise DataError(f"<{name}>: a dict must hold columns of equal length, under their names")
        return list(data), list(zip(*columns, strict=True))
    if not isinstance(data, Iterable):
        raise TypeError(f"{name} must be a path, rows, an array or a data frame, not {type(data).__name__}")
    rows = _listed(data)
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = list({key: None for row in rows for key in row})
        return keys, [[row.get(key) for key in keys] for row in rows]
    fields = getattr(getattr(data, "dtype", None), "names", None) or rows and getattr(rows[0], "_fields", None)
    return fields, [
        row if isinstance(row, tuple | list) else _listed(row) if text_of(row) is None else [row] for row in rows
    ]


def source(name: str, data: Data, layouts: Layouts) -> _native.Source:
    if isinstance(data, str | bytes | os.PathLike):
        if layouts is ENTITIES and not os.path.exists(data):
            raise MissingFileError(f"{name}: there is no file {data!r}; put a single entity in a list")
        return _native.Source.file(os.fsdecode(data))
    try:
        if library := library_of(data):
            return _native.Source.text(name, turtle(data) if library == "rdflib" else node_link(data, text_of))
        keys, rows = _keys_and_rows(data, name)
        width = len(keys) if keys else len(rows[0]) if rows else max(layouts)
        for number, row in enumerate(rows, 1):
            if len(row) != width:
                raise DataError(f"<{name}>, row {number}: expected {width} values but found {len(row)}: {row!r:.200}")
        if width == 1 and layouts is not ENTITIES:
            raise DataError(f"<{name}>: each row has one value and needs more; put a single row in a list")
        if not keys or all(isinstance(key, Integral) for key in keys) or width == 1:
            keys = layouts.get(width) or [f"column {number + 1}" for number in range(width)]
        return _native.Source.frame(name, [str(key) for key in keys], rows, text_of)
    except UnicodeError as error:
        raise DataError(f"<{name}>: a value is not valid Unicode ({error})") from None


def optional(name: str, data: Data, layouts: Layouts) -> _native.Source | None:
    return None if data is None else source(name, data, layouts)


def files_of(*sources: _native.Source | None) -> list[str]:
    return [os.path.abspath(one.path) for one in sources if one is not None and one.path is not None]
