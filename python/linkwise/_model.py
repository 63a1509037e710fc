"""Models, and the questions that they answer."""

from __future__ import annotations

import json
import pathlib
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, TypeAlias

from . import _native
from ._answers import Embeddings, Explanation, Findings
from ._bulk import Bulk
from ._evaluation import By, Evaluation, Request, Side
from ._graph import Graph, as_graph
from ._job import Job, check_workers, logger
from ._sources import ENTITIES, TRIPLES, Data, Name, Path, files_of, name_of, names_of, optional, source
from ._stored import Stored
from ._table import Table, write
from .errors import SettingsError

if TYPE_CHECKING:
    from .ray import Workers

Device: TypeAlias = Literal["cpu", "cuda"]


class _Gathering(Job):
    shares: Callable[[], list[str]]


class Model(Stored):
    """A way of scoring triples, from `train` or `load`. It holds no triples, so each question comes with a graph.

    Entities and relations are given by id or by name. Higher scores are better, but only rank answers.

    Attributes:
        training: What `linkwise train --json` reports, if the model comes from `train`.
        history: Where that run stood after each epoch and each validation.
    """

    def predict(
        self,
        graph: Graph | Data,
        *,
        head: Name | None = None,
        relation: Name | None = None,
        tail: Name | None = None,
        queries: Data = None,
        k: int = 10,
        type: str | None = None,
        candidates: Data = None,
        include_known: bool = False,
        explain: bool = False,
        descriptions: bool = False,
        skip_unknown: bool = False,
        workers: Workers | None = None,
        threads: int | None = None,
        progress: bool = True,
    ) -> Table:
        """The best answers to a query of two of `head`, `relation` and `tail`, or to many `queries`.

        An answer's `probability` is its chance to be a held-out fact, or None if the model has no fit for this graph.

        Args:
            queries: Triples with one part None. Each answer's `line` is its query's row, counted from 1.
            k: How many answers to give to each query.
            type: Only entities of this type can be answers.
            candidates: Only these entities can be answers.
            include_known: Also give answers that are not new: stated facts, their mirrors, and the asked entity.
            explain: Add the path that raises each answer's score most.
            descriptions: Add the descriptions of each head and tail.
            skip_unknown: Leave out, with a note, any of the `queries` that cannot be answered.
            workers: Share the queries among these Ray workers.
        """
        graph = as_graph(graph)
        parts = (name_of(head), name_of(relation), name_of(tail))
        if queries is not None and parts != (None, None, None) or queries is None and None not in parts:
            raise SettingsError("give two of head, relation and tail, or queries; score and explain take whole triples")
        options = {"k": k, "type": type, "include_known": include_known, "explain": explain}
        options |= {"descriptions": descriptions}
        with Job(progress, skip_unknown=skip_unknown, threads=threads, **options) as job:
            if queries is None:
                listed = optional("candidates", candidates, ENTITIES)
                answers = _native.predict(job, self._handle, graph._handle, [(None, *parts)], listed)
                return Table._parse(answers, graph._files + files_of(listed))
            with Bulk(job, self, graph, queries, candidates, workers) as bulk:
                return Table(bulk.columns, [row for rows in bulk.answers for row in rows], bulk.inputs)

    def predict_to_file(
        self,
        graph: Graph | Data,
        queries: Data,
        output: Path,
        *,
        k: int = 10,
        type: str | None = None,
        candidates: Data = None,
        include_known: bool = False,
        explain: bool = False,
        descriptions: bool = False,
        skip_unknown: bool = False,
        workers: Workers | None = None,
        threads: int | None = None,
        progress: bool = True,
    ) -> None:
        """Like `predict`, for more answers than memory holds. The file appears only when it is whole."""
        options = {"k": k, "type": type, "include_known": include_known, "explain": explain}
        options |= {"descriptions": descriptions}
        job = Job(progress, skip_unknown=skip_unknown, threads=threads, **options)
        with job, Bulk(job, self, as_graph(graph), queries, candidates, workers) as bulk:
            write(output, bulk.columns, bulk.answers, bulk.inputs)

    def score(
        self,
        graph: Graph | Data,
        triples: Data,
        *,
        side: Side = "tail",
        hide: bool = False,
        threads: int | None = None,
        progress: bool = True,
    ) -> Table:
        """The triples' scores in their order, with `side` as the end that is predicted.

        With `hide`, each triple that the graph states is hidden while it is scored.
        """
        graph = as_graph(graph)
        table = source("triples", triples, TRIPLES)
        with Job(progress, side=side, hide=hide, threads=threads) as job:
            scores = _native.score(job, self._handle, graph._handle, table)
        return Table._parse(scores, graph._files + files_of(table))

    def explain(
        self,
        graph: Graph | Data,
        head: Name,
        relation: Name,
        tail: Name,
        *,
        side: Side = "tail",
        k: int = 5,
        threads: int | None = None,
    ) -> Explanation:
        """Up to `k` paths that raise a triple's score, and the score without each. A stated triple is hidden first."""
        job = Job(head=name_of(head), relation=name_of(relation), tail=name_of(tail), side=side, k=k, threads=threads)
        fields, heading, paths, svg = _native.explain(job, self._handle, as_graph(graph)._handle)
        return Explanation(fields, heading, Table._parse(paths), svg)

    def explain_all(
        self,
        graph: Graph | Data,
        triples: Data,
        *,
        side: Side = "tail",
        k: int = 5,
        threads: int | None = None,
        progress: bool = True,
    ) -> Table:
        """Like `explain`, with a row for each path of each triple."""
        graph = as_graph(graph)
        table = source("triples", triples, TRIPLES)
        with Job(progress, side=side, k=k, threads=threads) as job:
            paths = _native.explain_all(job, self._handle, graph._handle, table)
        return Table._parse(paths, graph._files + files_of(table))

    def discover(
        self,
        graph: Graph | Data,
        *,
        relation: Name | Iterable[Name] | None = None,
        k: int = 50,
        head_type: str | None = None,
        tail_type: str | None = None,
        heads: Data = None,
        tails: Data = None,
        per_entity: int | None = None,
        budget: str | float | timedelta | None = None,
        explain: bool = False,
        report: Path | None = None,
        seed: int = 0,
        threads: int | None = None,
        progress: bool = True,
    ) -> Findings:
        """The `k` likeliest facts that neither the graph nor its validation triples state.

        Args:
            relation: Only these relations. By default, all that the model has learned.
            head_type: Only heads of this type. By default, those of the types that the relation has there.
            tail_type: Likewise, for tails.
            heads: Only these heads.
            tails: Only these tails.
            per_entity: The most rows that one entity may be in.
            budget: About how long to search on two cores, in seconds or as in "5m", which is the default.
            explain: Add the path that raises each fact's score most.
            report: Also write the list, its paths and the model's record to this HTML file.
        """
        graph = as_graph(graph)
        ends = {"heads": heads, "tails": tails}
        lists = {name: source(name, rows, ENTITIES) for name, rows in ends.items() if rows is not None}
        inputs = graph._files + files_of(*lists.values())
        job = Job(
            progress,
            relation=names_of(relation),
            k=k,
            head_type=head_type,
            tail_type=tail_type,
            per_entity=per_entity,
            budget=f"{budget}s" if isinstance(budget, int | float) else budget,
            explain=explain,
            name=graph._name,
            seed=seed,
            threads=threads,
        )
        with job:
            return Findings(_native.discover(job, self._handle, graph._handle, lists, (report, inputs)), inputs)

    def audit(
        self,
        graph: Graph | Data,
        *,
        relation: Name | Iterable[Name] | None = None,
        triples: Data = None,
        k: int | None = None,
        report: Path | None = None,
        threads: int | None = None,
        progress: bool = True,
    ) -> Findings:
        """The stated facts that the model supports least while each is hidden, the most suspect first.

        Args:
            relation: Only these relations.
            triples: Only these facts, which the graph must state.
            k: How many to give. By default 50, or all of `triples`.
            report: Also write the list, its paths and the model's record to this HTML file.
        """
        graph = as_graph(graph)
        listed = optional("triples", triples, TRIPLES)
        inputs = graph._files + files_of(listed)
        with Job(progress, relation=names_of(relation), k=k, name=graph._name, threads=threads) as job:
            return Findings(_native.audit(job, self._handle, graph._handle, listed, (report, inputs)), inputs)

    def evaluate(
        self,
        graph: Graph | Data,
        *,
        split: Literal["test", "valid"] = "test",
        task: Literal["entity", "relation"] | None = None,
        ties: Literal["realistic", "optimistic", "pessimistic"] = "realistic",
        by: By | Iterable[By] | None = None,
        side: Side | None = None,
        type: str | None = None,
        candidates: Data = None,
        all_entities: bool = False,
        seen_only: bool = False,
        sample: int | None = None,
        false_triples: Data = None,
        seed: int = 0,
        allow_leak: bool = False,
        without_simple: bool = False,
        workers: Workers | None = None,
        threads: int | None = None,
        progress: bool = True,
    ) -> Evaluation:
        """Ranks held-out triples against all entities, less the other known answers.

        The popularity baseline and the best simple method are ranked beside the model.

        Args:
            split: Choose settings on "valid", and rank "test" once.
            task: Rank each triple's ends, or its relation. By default, what the model was trained for.
            ties: Where an answer is placed among equal scores: in the middle, first or last.
            by: Also give the metrics for each relation, side or range of degrees.
            side: Ask only for this end.
            type: Rank only against entities of this type.
            candidates: Rank only against these entities.
            all_entities: Rank against all entities even if the data has fixed negatives.
            seen_only: Leave out triples with an entity that has no edge in the graph.
            sample: Rank only this many triples, drawn at random.
            false_triples: Add AUROC and average precision against these triples, or against a "sample".
            allow_leak: Measure the model even if it was trained on some of the triples, which is otherwise refused.
            without_simple: Leave out the best simple method, and save the time of choosing it.
            workers: Share the queries among these Ray workers.
        """
        check_workers(workers)
        graph = as_graph(graph)
        request = Request(
            split,
            task,
            ties,
            by,
            side,
            type,
            candidates,
            all_entities,
            seen_only,
            sample,
            false_triples,
            seed,
            allow_leak,
            without_simple,
        )
        options, lists = request.prepare()
        with _Gathering(progress, threads=threads, **options) as job:
            if workers is not None:
                job.shares = lambda: workers._rank(job, self, graph, options, lists[0])
            figures, ranks = _native.evaluate(job, self._handle, graph._handle, lists, workers is not None)
        return Evaluation(figures, Table._parse(ranks, graph._files + files_of(*lists)))

    def embed(
        self,
        graph: Graph | Data,
        entities: Data = None,
        *,
        threads: int | None = None,
        progress: bool = True,
    ) -> Embeddings:
        """The vectors of a NodePiece or a table model: of these entities in their order, or of all that it can."""
        import numpy

        graph, listed = as_graph(graph), optional("entities", entities, ENTITIES)
        with Job(progress, threads=threads) as job:
            ids, dim, values = _native.embed(job, self._handle, graph._handle, listed)
        return Embeddings(ids, numpy.frombuffer(values, numpy.float32).reshape(len(ids), dim).copy())

    def rules(
        self, graph: Graph | Data = None, *, relation: Name | None = None, side: Side = "tail", k: int = 5
    ) -> Table:
        """The `k` best rules of Neural LP or DRUM for each relation. A graph adds their support and precision."""
        native = None if graph is None else as_graph(graph)._handle
        found = _native.rules(Job(relation=name_of(relation), side=side, k=k), self._handle, native)
        return Table._of(["relation", "confidence", "support", "pairs", "precision", "rule"], json.loads(found))

    def to(self, device: Device) -> Model:
        """The same model, computing on another device."""
        model = Model._wrap(self._handle.on(Job(device=device, threads=1)))
        model._files, model.training, model.history = self._files, self.training, self.history
        return model


def load(model: Path, *, device: Device = "cpu", text: Path | None = None) -> Model:
    """Opens a model file, the built-in "pretrained" model, a checkpoint of ULTRA, or a method that needs no training.

    A checkpoint is given by its path or by its downloaded name.

    The methods are "katz", "ppr", "distance", "widest", "reliable", "degree", "common-neighbours", "adamic-adar",
    "resource-allocation", "pair-ridge" and "co-answer". `text` is the folder of the model's text encoder, if that has
    moved.
    """
    return Model._wrap(_native.Model.open(Job(device=device, text=text), model))


def download(name: str, *, mirror: str | None = None, progress: bool = True) -> pathlib.Path:
    """Gets a published checkpoint, text encoder or data set, and returns its path. Nothing else uses the network."""
    with Job(progress, name=name, mirror=mirror) as job:
        path, credit = _native.download(job)
    logger.warning("%s", credit)
    return path
