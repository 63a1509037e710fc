"""To and from PyKEEN, and from the Open Graph Benchmark. Neither is imported until it is needed."""

from __future__ import annotations

import pathlib
import tempfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._evaluation import Evaluation, Queries, evaluate_scores
from ._graph import Graph
from ._job import Job, logger
from ._sources import Path
from .errors import DataError, FileError, UnsuitableError

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

__all__ = ["evaluate_pykeen", "from_ogb", "from_pykeen", "to_pykeen"]

WRITTEN_ROWS = 1 << 18


def _labels(factory: Any, kind: str, count: int) -> dict[int, str]:
    """A factory without labels has its numbers as ids."""
    labels = getattr(factory, f"{kind}_id_to_label", None)
    return dict(labels) if labels is not None else {number: str(number) for number in range(count)}


def _vocabularies(factory: Any) -> tuple[dict[int, str], dict[int, str]]:
    return _labels(factory, "entity", factory.num_entities), _labels(factory, "relation", factory.real_num_relations)


def from_pykeen(train: Any, *, valid: Any = None, test: Any = None) -> Graph:
    """The graph of a PyKEEN `Dataset`, or of `TriplesFactory` objects. Inverse triples are not among its triples.

    An entity that `train` knows but no triple has is kept, since PyKEEN ranks against it too.
    """
    if hasattr(train, "training"):
        train, valid, test = train.training, train.validation, train.testing

    def rows(factory: Any) -> list[tuple[str, str, str]] | None:
        if factory is None:
            return None
        entity, relation = _vocabularies(factory)
        return [(entity[head], relation[kind], entity[tail]) for head, kind, tail in factory.mapped_triples.tolist()]

    graph = Graph(rows(train), valid=rows(valid), test=rows(test))
    return Graph._wrap(graph._handle.with_entities(Job(), list(_vocabularies(train)[0].values())))


def to_pykeen(graph: Graph, *, create_inverse_triples: bool = False) -> tuple[Any, Any, Any]:
    """A `TriplesFactory` each for train, valid and test, with one numbering. An empty split gives None."""
    import torch
    from pykeen.triples import TriplesFactory

    if graph._handle.sizes()["inference"]:
        raise UnsuitableError("a TriplesFactory holds one graph: convert Graph(graph.triples('inference')) by itself")
    entities, relations = ({name: at for at, name in enumerate(ids)} for ids in (graph.entities, graph.relations))

    def factory(rows: list[list[Any]], inverses: bool = False) -> Any:
        numbered = [(entities[head], relations[relation], entities[tail]) for head, relation, tail, *_ in rows]
        return TriplesFactory(torch.tensor(numbered), entities, relations, inverses) if rows else None

    train = factory(graph.triples().rows, create_inverse_triples)
    return train, factory(graph.triples("valid").rows), factory(graph.triples("test").rows)


def evaluate_pykeen(model: Any, train: Any, graph: Graph, **options: Any) -> Evaluation:
    """Evaluates a PyKEEN model that was trained on the factory `train`. `options` are those of `evaluate_scores`."""
    import torch

    def scores(queries: Queries) -> Any:
        sources, relations = torch.from_numpy(queries.sources), torch.from_numpy(queries.relations)
        rivals = None if queries.candidates is None else torch.from_numpy(queries.candidates).to(model.device)
        with torch.inference_mode():
            if queries.side == "tail":
                return model.predict_t(torch.stack([sources, relations], dim=1), tails=rivals)
            return model.predict_h(torch.stack([relations, sources], dim=1), heads=rivals)

    entities, relations = ({label: at for at, label in labels.items()} for labels in _vocabularies(train))
    return evaluate_scores(graph, scores, entities=entities, relations=relations, **options)


def _array(values: Any) -> NDArray[numpy.int64]:
    import numpy

    return numpy.asarray(values, numpy.int64)


def _write_rows(path: pathlib.Path, columns: Mapping[str, Any]) -> None:
    import numpy

    rows, line = (
        numpy.stack([_array(column).ravel() for column in columns.values()], 1),
        "\t".join(["%d"] * len(columns)),
    )
    with path.open("w", encoding="utf-8") as file:
        print(*columns, sep="\t", file=file)
        for start in range(0, len(rows), WRITTEN_ROWS):
            stretch = rows[start : start + WRITTEN_ROWS]
            file.write(f"{line}\n" * len(stretch) % tuple(stretch.ravel().tolist()))


def _write_types(path: pathlib.Path, counts: Mapping[str, int]) -> dict[str, int]:
    """Numbers the entities of all types through, and returns the first number of each type."""
    firsts, total = {}, 0
    with path.open("w", encoding="utf-8") as file:
        print("id", "name", "type", sep="\t", file=file)
        for kind, count in counts.items():
            file.writelines(f"{total + number}\t{kind} {number}\t{kind}\n" for number in range(count))
            firsts[kind], total = total, total + count
    return firsts


def _write_split(folder: pathlib.Path, name: str, split: Mapping[str, Any], firsts: Mapping[str, int]) -> None:
    import numpy

    def write_negatives(side: str, negatives: Any, shift: Any = 0) -> None:
        numpy.save(folder / f"{name}-{side}-negatives.npy", numpy.asarray(negatives).astype(numpy.int32) + shift)

    if "head" in split:
        columns = {part: _array(split[part]) for part in ("head", "relation", "tail")}
        for side in ("head", "tail"):
            shift = numpy.array([firsts[kind] for kind in split[f"{side}_type"]] if firsts else [0], numpy.int32)
            columns[side] = columns[side] + shift
            if f"{side}_neg" in split:
                write_negatives(side, split[f"{side}_neg"], shift[:, None])
    elif "source_node" in split:
        columns = {"head": _array(split["source_node"]), "tail": _array(split["target_node"])}
        if "target_node_neg" in split:
            for side in ("head", "tail"):
                write_negatives(side, split["target_node_neg"])
            logger.warning("OGB ranks only the tails of the %s triples: evaluate with side='tail'", name)
    elif "edge" in split:
        columns = dict(zip(("head", "tail"), _array(split["edge"]).T, strict=True))
        if "edge_neg" in split:
            false_pairs = dict(zip(("head", "tail"), _array(split["edge_neg"]).T, strict=True))
            _write_rows(folder / f"{name}-negatives.tsv", false_pairs)
    else:
        raise DataError(f"the {name} split has {list(split)}, and none of head, source_node and edge")
    _write_rows(folder / f"{name}.tsv", columns)


def from_ogb(dataset: Any, folder: Path) -> pathlib.Path:
    """Writes an `ogb.linkproppred.LinkPropPredDataset` as a new folder with its fixed negatives, and returns its path.

    Ids are OGB's numbers. If those start anew for each type, they are numbered through, and named by type and number.
    """
    folder, splits = pathlib.Path(folder), dataset.get_edge_split()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileError(f"{folder} is in the way: name a new or an empty folder")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".linkwise-", dir=folder.parent) as scratch:
            stage = pathlib.Path(scratch) / "folder"
            stage.mkdir()
            is_typed = "head_type" in splits["train"]
            firsts = _write_types(stage / "entities.tsv", dataset[0]["num_nodes_dict"]) if is_typed else {}
            for name in ("train", "valid", "test"):
                _write_split(stage, name, splits[name], firsts)
            if folder.exists():
                folder.rmdir()
            stage.rename(folder)
    except OSError as error:
        raise FileError(f"cannot write {folder}: {error}") from error
    return folder
