"""Rows of results."""

from __future__ import annotations

import html
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from . import _native
from ._job import Job

if TYPE_CHECKING:
    import pandas
    import polars

    from ._sources import Path

SHOWN_ROWS = 30
SHOWN_CHARACTERS = 160
WRITTEN_ROWS = 1 << 16


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}" if cell == 0 or 1e-3 <= abs(cell) < 1e9 else f"{cell:.3e}"
    text = "" if cell is None else str(cell)
    return _native.printable(text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "...")


class Table(Sequence[dict[str, Any]]):
    """Results under the columns that the command prints.

    `table[0]` is a row as a dict, `table["score"]` is a column as a list, and `table[:3]` is a table.
    """

    def __init__(self, columns: Sequence[str], rows: list[list[Any]], inputs: Iterable[Path] = ()) -> None:
        self.columns = list(columns)
        self.rows = rows
        self._inputs = list(inputs)

    @classmethod
    def _parse(cls, table: tuple[list[str], str], inputs: Iterable[Path] = ()) -> Table:
        return cls(table[0], json.loads(table[1]), inputs)

    @classmethod
    def _of(cls, columns: Sequence[str], records: Iterable[Mapping[str, Any]], inputs: Iterable[Path] = ()) -> Table:
        return cls(columns, [[record.get(column) for column in columns] for record in records], inputs)

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: slice) -> Table: ...
    @overload
    def __getitem__(self, key: str) -> list[Any]: ...
    def __getitem__(self, key: int | slice | str) -> dict[str, Any] | Table | list[Any]:
        if isinstance(key, slice):
            return Table(self.columns, self.rows[key], self._inputs)
        if not isinstance(key, str):
            return dict(zip(self.columns, self.rows[key], strict=True))
        if key not in self.columns:
            raise KeyError(f"{key!r} is not one of the columns {self.columns}")
        column = self.columns.index(key)
        return [row[column] for row in self.rows]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and (self.columns, self.rows) == (other.columns, other.rows)

    def __reduce__(self) -> tuple[type[Table], tuple[list[str], list[list[Any]]]]:
        """A pickle may be shared, and should not show where the data was kept."""
        return Table, (self.columns, self.rows)

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self.rows, columns=self.columns)

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame({column: self[column] for column in self.columns}, strict=False)

    def save(self, path: Path) -> None:
        """Writes a .tsv, .csv, .jsonl or .xlsx file, in which no text can run as a spreadsheet's formula."""
        write(path, self.columns, [self.rows], self._inputs)

    def _excerpt(self) -> tuple[list[list[str]], list[bool], str]:
        """The header and the first rows without empty columns, whether each column has numbers, and what is left."""
        rows = self.rows[:SHOWN_ROWS]
        used = [at for at in range(len(self.columns)) if not rows or any(row[at] is not None for row in rows)]
        names = [self.columns[at] for at in used]
        if "probability" in names and "score" in names[: names.index("probability")]:
            # It is stored last, so that older columns keep their places, but is what a reader should see first.
            used.insert(names.index("score"), used.pop(names.index("probability")))
        is_number = [any(isinstance(row[at], int | float) for row in rows) for at in used]
        rest = f"{len(self) - len(rows):,} more rows" if len(self) > len(rows) else ""
        return [[_shown(row[at]) for at in used] for row in [self.columns, *rows]], is_number, rest

    def __repr__(self) -> str:
        rows, is_number, rest = self._excerpt()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.rjust if number else str.ljust for number in is_number]
        lines = ["  ".join(pad(cell, to) for pad, cell, to in zip(pads, row, widths, strict=True)) for row in rows]
        return "\n".join(line.rstrip() for line in [*lines, rest]).rstrip()

    def _repr_html_(self) -> str:
        (header, *rows), is_number, rest = self._excerpt()

        def line(tag: str, row: list[str]) -> str:
            sides = ("right" if number else "left" for number in is_number)
            cells = zip(sides, map(html.escape, row), strict=True)
            return (
                "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in cells) + "</tr>"
            )

        body = "".join(line("td", row) for row in rows)
        # The classes keep a notebook from typesetting an id that has dollar signs.
        table = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{line("th", header)}</thead><tbody>{body}</tbody>'
        return f"{table}</table>" + (rest and f"<p>{rest}</p>")


class _Writing(Job):
    def __init__(self, parts: Iterable[list[list[Any]]]) -> None:
        super().__init__(threads=1)
        self.stretches = (part[at : at + WRITTEN_ROWS] for part in parts for at in range(0, len(part), WRITTEN_ROWS))

    def next_rows(self) -> str | None:
        def flat(cell: object) -> object:
            return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell

        rows = next(self.stretches, None)
        return None if rows is None else json.dumps([[flat(cell) for cell in row] for row in rows])


def write(path: Path, columns: list[str], parts: Iterable[list[list[Any]]], inputs: Sequence[Path]) -> None:
    """Writes rows as they come. The file appears only when it is whole, and is never one of the inputs."""
    _native.write_table(_Writing(parts), path, columns, inputs)


class Report(Mapping[str, Any]):
    """The fields that the command prints with `--json`."""

    def __init__(self, fields: str) -> None:
        self._fields: dict[str, Any] = json.loads(fields)

    def __getitem__(self, field: str) -> Any:
        return self._fields[field]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)


class TabularReport(Report):
    """A report whose main part is a table."""

    def _heading(self) -> str:
        raise NotImplementedError

    def _table(self) -> Table:
        raise NotImplementedError

    def to_pandas(self) -> pandas.DataFrame:
        return self._table().to_pandas()

    def to_polars(self) -> polars.DataFrame:
        return self._table().to_polars()

    def __repr__(self) -> str:
        return f"{self._heading()}\n\n{self._table()!r}" if self._table() else self._heading()

    def _repr_html_(self) -> str | None:
        return f"<p>{html.escape(self._heading())}</p>{self._table()._repr_html_()}"
