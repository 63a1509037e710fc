"""Explanations, findings and vectors."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._table import Table, TabularReport

if TYPE_CHECKING:
    import numpy
    import pandas
    import polars
    from numpy.typing import NDArray

    from ._sources import Path


class Explanation(TabularReport):
    """A triple's `["score"]`, and the `["paths"]` behind it. A notebook shows `svg`, its picture.

    For a blend, `["members"]` has each member's part in the score.
    """

    def __init__(self, fields: str, heading: str, paths: Table, svg: str) -> None:
        super().__init__(fields)
        self._text, self._paths, self.svg = heading, paths, svg

    def _heading(self) -> str:
        return self._text

    def _table(self) -> Table:
        return self._paths

    def _repr_html_(self) -> None:
        """None, since a notebook would prefer HTML to the picture."""

    def _repr_svg_(self) -> str:
        return self.svg


class Findings(Table):
    """The rows of `discover` or `audit`.

    Attributes:
        summary: Of `discover`, the rows that are `expected` to be facts, the `interval` of that, the rows `in_test`,
            and the search's `coverage`. Of `audit`, the facts `audited`, and those `without_evidence`.
    """

    def __init__(self, found: tuple[tuple[list[str], str], str], inputs: Iterable[Path]) -> None:
        (columns, rows), summary = found
        super().__init__(columns, json.loads(rows), inputs)
        self.summary: dict[str, Any] = json.loads(summary)


@dataclass(frozen=True, eq=False, repr=False)
class Embeddings:
    """Row i of `vectors` is the vector of the entity `ids[i]`."""

    ids: list[str]
    vectors: NDArray[numpy.float32]

    def to_pandas(self) -> pandas.DataFrame:
        """A column for each dimension, indexed by id."""
        import pandas

        return pandas.DataFrame(self.vectors, index=pandas.Index(self.ids, name="id"))

    def to_polars(self) -> polars.DataFrame:
        """The columns `id` and `vector`."""
        import polars

        return polars.DataFrame({"id": self.ids, "vector": self.vectors})

    def __repr__(self) -> str:
        return "<Embeddings: {:,} vectors of {}>".format(*self.vectors.shape)
