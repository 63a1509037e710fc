"""To and from PyKEEN, and from the Open Graph Benchmark. Neither is imported until it is needed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._evaluation import Evaluation, Queries, evaluate_scores
from ._graph import Graph
from ._job import Job
from ._ogb import from_ogb
from .errors import UnsuitableError

__all__ = ["evaluate_pykeen", "from_ogb", "from_pykeen", "to_pykeen"]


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

    def entity(row: dict[str, Any], end: str) -> int:
        # Only a graph with separate sets of ids has this column.
        id_set = row.get(f"{end}_type")
        return entities[row[end] if id_set is None else f"{id_set}:{row[end]}"]

    def factory(rows: Iterable[dict[str, Any]], inverses: bool = False) -> Any:
        numbered = [(entity(row, "head"), relations[row["relation"]], entity(row, "tail")) for row in rows]
        return TriplesFactory(torch.tensor(numbered), entities, relations, inverses) if numbered else None

    train = factory(graph.triples(), create_inverse_triples)
    return train, factory(graph.triples("valid")), factory(graph.triples("test"))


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
