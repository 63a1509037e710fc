"""One evaluator, for linkwise's models and for any other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _native
from ._graph import Graph, as_graph
from ._job import Job
from ._sources import ENTITIES, TRIPLES, Data, Name, files_of, name_of, names_of, optional
from ._table import Table, TabularReport
from .errors import SettingsError, UnsuitableError

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

Side: TypeAlias = Literal["tail", "head"]
By: TypeAlias = Literal["relation", "side", "degree"]
# The share of tied answers from which ties move the figures enough to mention.
NOTABLE_TIES = 0.01
METRICS = ("mrr", "mr", "hits@1", "hits@3", "hits@10", "hits@10_50", "recall@10", "ndcg@10")


class Evaluation(TabularReport):
    """The metrics, such as `["mrr"]` and `["hits@10"]`, beside the `["baseline"]`'s. `ranks` has each query.

    `["best_simple"]` has the `"name"` and the metrics of the simple method that did best on validation triples.
    A model with probabilities has a `["calibration_error"]`, and the points of its curve in `["reliability"]`.
    """

    def __init__(self, fields: str, ranks: Table) -> None:
        super().__init__(fields)
        self.ranks = ranks

    def by(self, division: By) -> Table:
        """The metrics of each group, for a division that `evaluate` was asked for."""
        if division not in self.get("by", {}):
            raise SettingsError(f"evaluate with by={division!r} first")
        groups = self["by"][division]
        metrics = [name for name in METRICS if groups[0].get(name) is not None]
        return Table._of([division, "queries", *metrics], ({division: group["group"], **group} for group in groups))

    def _heading(self) -> str:
        asked = " for the relation" if self["task"] == "relation" else ""
        asked += f", each against {self['fixed_negatives']} fixed negatives" if "fixed_negatives" in self else ""
        ties = f"; {self['tied']:.1%} of the right answers have the same score as a wrong one"
        return f"{self['queries']:,} {self['split']} queries{asked}{ties if self['tied'] >= NOTABLE_TIES else ''}"

    def _table(self) -> Table:
        names = [name for name in (*METRICS, "auroc", "average_precision") if self.get(name) is not None]
        intervals = self["intervals"] | self.get("list_intervals", {})
        others = {"degree": self["baseline"]}
        if best := self.get("best_simple"):
            others[best["name"]] = best
        rows = [
            [name, self[name], *intervals.get(name, [None] * 2), *(other[name] for other in others.values())]
            for name in names
        ]
        if "calibration_error" in self:
            rows.append(["calibration_error", self["calibration_error"], *[None] * (2 + len(others))])
        return Table(["metric", "value", "95% low", "95% high", *others], rows)


@dataclass
class Request:
    """The arguments of `Model.evaluate` that say what is ranked."""

    split: str = "test"
    task: str | None = None
    ties: str = "realistic"
    by: str | Iterable[str] | None = None
    side: str | None = None
    type: str | None = None
    candidates: Data = None
    all_entities: bool = False
    seen_only: bool = False
    sample: int | None = None
    false_triples: Data = None
    seed: int = 0
    allow_leak: bool = False
    without_simple: bool = False

    def prepare(self) -> tuple[dict[str, Any], tuple[_native.Source | None, _native.Source | None]]:
        """The plain options, and the tables of candidates and of false triples."""
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        candidates, false_triples = options.pop("candidates"), options.pop("false_triples")
        is_sampled = isinstance(false_triples, str) and false_triples == "sample"
        false_triples = optional("false_triples", None if is_sampled else false_triples, TRIPLES)
        options |= {"by": names_of(self.by), "sample_false": is_sampled}
        return options, (optional("candidates", candidates, ENTITIES), false_triples)


@dataclass(frozen=True, eq=False)
class Queries:
    """What an outside model is asked, in its own numbers.

    Attributes:
        side: The end that is predicted.
        sources: The other end of each query.
        relations: The relation of each query.
        candidates: None if every entity is to be scored. Otherwise the entities to score, a row for each query.
    """

    side: Side
    sources: NDArray[numpy.int64]
    relations: NDArray[numpy.int64]
    candidates: NDArray[numpy.int64] | None


Numbering: TypeAlias = "Mapping[Any, int] | Sequence[Name]"


def _numbers(what: str, ids: list[str], numbering: Numbering | None) -> tuple[NDArray[numpy.int64], int]:
    """The outside model's number for each of the graph's ids, and how many numbers it has."""
    import numpy

    if numbering is None:
        return numpy.arange(len(ids), dtype=numpy.int64), len(ids)
    pairs = numbering.items() if isinstance(numbering, Mapping) else ((name, at) for at, name in enumerate(numbering))
    known = {name_of(name): number for name, number in pairs}
    if lacking := [name for name in ids if name not in known]:
        raise UnsuitableError(f"{what} lacks {len(lacking):,} of the graph's ids, such as {lacking[0]!r}")
    return numpy.array([known[name] for name in ids], dtype=numpy.int64), max(known.values()) + 1


class _Outside(Job):
    model: Callable[[Queries], Any]
    entities: NDArray[numpy.int64]
    relations: NDArray[numpy.int64]
    width: int

    def scores(self, side: Side, sources: list[int], relations: list[int], candidates: bytes | None) -> bytes:
        import numpy

        listed = None if candidates is None else numpy.frombuffer(candidates, numpy.uint32).reshape(len(sources), -1)
        rivals = None if listed is None else self.entities[listed]
        given = self.model(Queries(side, self.entities[sources], self.relations[relations], rivals))
        # A torch tensor may need its gradient, be on a GPU, or have a type that NumPy lacks.
        scores = numpy.asarray(given.detach().cpu().double() if hasattr(given, "detach") else given, numpy.float64)
        shape, each = ((len(sources), self.width), "entity") if listed is None else (listed.shape, "of its candidates")
        if scores.shape != shape:
            raise UnsuitableError(
                f"the scores have shape {scores.shape}, not {shape}: give each query one for each {each}"
            )
        return (scores.take(self.entities, axis=1) if listed is None else scores).tobytes()


def evaluate_scores(
    graph: Graph | Data,
    scores: Callable[[Queries], Any],
    *,
    entities: Numbering | None = None,
    relations: Numbering | None = None,
    batch_size: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Evaluation:
    """Evaluates any model, as `Model.evaluate` would.

    Args:
        scores: Takes `Queries`, and returns an array or a tensor with a row for each. Higher is better.
        entities: The ids in the model's order, or a dict from id to number. By default, those of the graph.
        relations: Likewise.
        batch_size: The most queries in one call.
        options: Those of `Model.evaluate`, such as `split`, `ties` and `by`.
    """
    graph, (plain, lists) = as_graph(graph), Request(**options).prepare()
    with _Outside(progress, batch_size=batch_size, **plain) as job:
        job.model = scores
        job.entities, job.width = _numbers("entities", graph._handle.entities(plain["split"] == "test"), entities)
        job.relations, _ = _numbers("relations", graph.relations, relations)
        figures, ranks = _native.evaluate_outside(job, graph._handle, lists)
    return Evaluation(figures, Table._parse(ranks, graph._files + files_of(*lists)))
