"""Graphs, and what can be done with one without a model."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from . import _native
from ._features import for_native
from ._job import Job, encode
from ._sources import NAMES, TRIPLES, Data, Name, Path, name_of, names_of, source
from ._table import Report, Table, TabularReport
from .errors import SettingsError

SplitName: TypeAlias = Literal["train", "valid", "test", "inference", "inference_valid"]
SPLITS = ("train", "valid", "test", "inference", "inference_valid")


class Inspection(Report):
    """How the data was read, what is in it, and what leaks between its splits."""

    def __init__(self, fields: str, text: str) -> None:
        super().__init__(fields)
        self._text = text

    def __repr__(self) -> str:
        return self._text.rstrip()


class Graph:
    """The triples to learn from, with those that are held out and with names: what the command calls DATA.

    Each argument that holds rows is a path, a list of tuples or dicts, a NumPy array, a pandas or polars frame, or a
    dict of columns. `data` may also be a folder of splits, a packed graph, or a graph of NetworkX or rdflib. Ids are
    always text: 7 becomes "7". A column is given by its name, or by its number from 1.

    Args:
        data: The training triples. Columns without names are head, relation, tail and weight, or head and tail.
        valid: Triples to validate on.
        test: Triples to test on.
        inference: A graph of other entities, on which `test` is ranked and questions are answered.
        inference_valid: Further true triples of that graph, which join the filter.
        nodes: The entities' id, name, type and description.
        set_nodes: Such a table for each set of ids, under the name of the set.
        nodes_key: The column of those tables that has the ids.
        relations: The relations' id and name.
        features: A vector for each entity: a file, a frame with an id column or index, a dict, `Embeddings`, or a pair
            of ids and an array.
        columns: The head, relation and tail columns, with an optional fourth for weights.
        truth: The column that says which rows are facts, or "-" for none.
        time: The column of the facts' times, for a split by time.
        id_sets: The names of the heads' and the tails' sets, if they are numbered apart; "shared" if they never are.
        sheet: The sheet of a workbook that has the triples.
        header: Whether a file's first row is a header.
        encoding: That of a file that is not UTF-8.
    """

    # What it was read from, if it is still that.
    _path: str | None = None
    # The column that its times were read from, if that is known.
    _time: str | None = None

    def __init__(
        self,
        data: Data,
        *,
        valid: Data = None,
        test: Data = None,
        inference: Data = None,
        inference_valid: Data = None,
        nodes: Data = None,
        set_nodes: Mapping[str, Data] | None = None,
        nodes_key: Name | None = None,
        relations: Data = None,
        features: Data = None,
        columns: str | Sequence[str | int | None] | None = None,
        truth: Name | None = None,
        time: Name | None = None,
        id_sets: str | Sequence[str] | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        threads: int | None = None,
    ) -> None:
        others = zip(SPLITS[1:], (valid, test, inference, inference_valid), strict=True)
        sources = {"train": source("train", data, TRIPLES)}
        sources |= {name: source(name, rows, TRIPLES) for name, rows in others if rows is not None}
        labels = {"nodes": nodes, "relations": relations}
        labels |= {f"nodes of {name}": rows for name, rows in (set_nodes or {}).items()}
        sources |= {name: source(name, rows, NAMES) for name, rows in labels.items() if rows is not None}
        if isinstance(features, str | os.PathLike):
            sources["features"] = source("features", features, NAMES)
        if columns is not None:
            columns = columns.split(",") if isinstance(columns, str) else [name_of(one) or "-" for one in columns]
        self._time = name_of(time)
        job = Job(
            columns=columns,
            truth=name_of(truth),
            time=self._time,
            id_sets=id_sets.split(",") if isinstance(id_sets, str) else id_sets,
            sheet=sheet,
            nodes_key=name_of(nodes_key),
            header=header,
            encoding=encoding,
            threads=threads,
        )
        self._handle = _native.Graph.read(job, sources)
        if features is not None and "features" not in sources:
            self._handle = self._handle.with_features(Job(threads=threads), *for_native(features))
        path = sources["train"].path
        self._name = None if path is None else _native.Graph.data_name(path)
        self._path = None if path is None else os.path.abspath(path)
        self._files = [os.path.abspath(file) for file in self._handle.files()]

    @classmethod
    def _wrap(cls, native: _native.Graph, name: str | None = None, files: Iterable[str] = ()) -> Graph:
        graph = cls.__new__(cls)
        graph._handle, graph._name, graph._files = native, name, list(files)
        return graph

    @property
    def entities(self) -> list[str]:
        """The ids of the entities among which questions are answered: those of `inference`, if there is one.

        Where there are separate sets of ids, each comes after its set, as in "user:1".
        """
        return self._handle.entities(True)

    @property
    def relations(self) -> list[str]:
        """The ids of the relations."""
        return self._handle.relations()

    def triples(self, split: SplitName = "train") -> Table:
        """The distinct triples of a split."""
        return Table._parse(self._handle.triples(Job(split=split, threads=1)), self._files)

    def inspect(self) -> Inspection:
        return Inspection(*self._handle.inspect(Job()))

    def pack(self, path: Path) -> None:
        """Writes everything to one file, which opens without being parsed."""
        self._handle.pack(Job(), path, self._files)

    def __len__(self) -> int:
        return self._handle.sizes()["train"]

    def __repr__(self) -> str:
        sizes = self._handle.sizes()
        held_out = "".join(f", {sizes[split]:,} {split}" for split in SPLITS[1:] if sizes[split])
        return (
            f"<Graph: {sizes['entities']:,} entities, {sizes['relations']:,} relations, {len(self):,} train{held_out}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"packed": self._handle.to_bytes(Job(threads=1)), "name": self._name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._handle, self._name, self._files = _native.Graph.from_bytes(Job(), state["packed"]), state["name"], []


def as_graph(graph: Graph | Data) -> Graph:
    return graph if isinstance(graph, Graph) else Graph(graph)


def families(count: int = 60, *, first: int = 0, seed: int = 0) -> Graph:
    """The generated families of `linkwise demo`, with some facts held out. Families of other numbers are strangers."""
    return Graph._wrap(_native.Graph.families(Job(count=count, first=first, seed=seed)))


def split(
    graph: Graph | Data,
    output: Path | None = None,
    *,
    target: Name | Iterable[Name] | None = None,
    valid: float = 0.1,
    test: float = 0.1,
    inductive: bool = False,
    new_entities: float = 0,
    cold_entities: float = 0,
    time: Name | None = None,
    per_head: bool = False,
    undirected: bool = False,
    seed: int = 0,
    force: bool = False,
) -> Graph:
    """Holds out triples for validation and testing, without leaks.

    Args:
        output: A folder to write the splits to as well.
        target: The only relations to hold out.
        valid: The share for validation.
        test: The share for testing.
        inductive: Test on a graph of entities that training never sees.
        new_entities: Leave this share of the entities out of training, and test on some of their edges.
        cold_entities: Hold out this share of the entities with all their edges, which are then the test.
        time: Hold out the latest facts, by this column. A `Graph` must have been read with it as its `time`.
        per_head: Hold out the latest facts of each head, and not of the whole graph.
        undirected: Treat all triples between two entities as one edge.
        force: Also replace or remove files of a split in `output`, such as test.tsv, that linkwise did not write.
    """
    column = name_of(time)
    if per_head and column is None:
        raise SettingsError("per_head: it needs `time`, the column of the facts' times")
    graph = graph if isinstance(graph, Graph) else Graph(graph, time=column)
    if column is not None and graph._time not in (None, column):
        raise SettingsError(f"time: the graph has the times of {graph._time!r}; read it again with time={column!r}")
    held_out = {"valid": valid, "test": test, "new_entities": new_entities, "time": column, "per_head": per_head}
    held_out |= {"cold_entities": cold_entities}
    flags = {"inductive": inductive, "undirected": undirected, "force": force}
    job = Job(False, target=names_of(target), seed=seed, **flags, **held_out)
    return Graph._wrap(graph._handle.split(job, output), graph._name, graph._files)


def paths(
    graph: Graph | Data,
    from_: Name,
    *,
    method: Literal["distance", "ppr", "katz", "widest", "reliable"],
    to: Name | None = None,
    k: int | None = None,
    undirected: bool = False,
    beta: float | None = None,
    alpha: float | None = None,
    max_hops: int | None = None,
    threads: int | None = None,
) -> Table:
    """Measures how every entity is joined to one, best first. `path` lists the entities on the way, `edges` the facts.

    Args:
        to: Give only this entity.
        k: Give only the first entities.
        undirected: Also walk facts from tail to head.
        beta: Katz's damping per edge; by default one that converges on the graph.
        alpha: The chance that PageRank's walker goes on; 0.85 by default.
        max_hops: Count only walks of at most this many edges.
    """
    graph = as_graph(graph)
    walk = {"undirected": undirected, "beta": beta, "alpha": alpha, "max_hops": max_hops}
    job = Job(False, from_=name_of(from_), to=name_of(to), method=method, k=k, threads=threads, **walk)
    columns, records = graph._handle.paths(job)
    return Table._of(columns, json.loads(records), graph._files)


class Tokens(TabularReport):
    """How well NodePiece's tokens tell the entities apart. `tokens` lists them, one to a row."""

    def __init__(self, fields: str, tokens: Table) -> None:
        super().__init__(fields)
        self.tokens = tokens

    def _heading(self) -> str:
        return "{entities:,} entities, {anchors:,} anchors; {ambiguous:,} share all their tokens".format_map(self)

    def _table(self) -> Table:
        return self.tokens


def tokenize(
    graph: Graph | Data,
    *,
    anchors: int | None = None,
    anchors_per_node: int | None = None,
    relations_per_node: int | None = None,
    anchor_shares: Sequence[float] | None = None,
    entity: Name | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Tokens:
    """Spells entities as NodePiece does. What is not set suits the graph. With `entity`, only its tokens are listed."""
    graph = as_graph(graph)
    sizes = {"anchors": anchors, "anchors_per_node": anchors_per_node, "relations_per_node": relations_per_node}
    settings = encode({**sizes, "anchor_shares": anchor_shares, "seed": seed})
    summary, tokens = graph._handle.tokenize(Job(settings=settings, entity=name_of(entity), threads=threads))
    return Tokens(summary, Table._parse(tokens, graph._files))
