"""Many queries, answered a part at a time, here or by workers."""

from __future__ import annotations

import json
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from . import _native
from ._graph import Graph
from ._job import Job, QuietJob, check_workers
from ._sources import ENTITIES, QUERIES, Data, files_of, optional, source

if TYPE_CHECKING:
    from ._model import Model
    from .ray import Workers

MOST_QUERIES_IN_PART = 1024
MOST_ANSWERS_IN_PART = 1 << 18


class Bulk:
    """Checks all queries before any is answered. `answers` then gives the rows of each part, in order."""

    def __init__(
        self, job: Job, model: Model, graph: Graph, queries: Data, candidates: Data, workers: Workers | None
    ) -> None:
        check_workers(workers)
        self.job, self.model, self.graph = job, model, graph
        table, self.listed = source("queries", queries, QUERIES), optional("candidates", candidates, ENTITIES)
        self.inputs = graph._files + files_of(table, self.listed)
        # With no queries, this checks the options and tells the notes, once for all parts.
        self.columns, _ = _native.predict(job, model._handle, graph._handle, [], self.listed)
        self.answers = self._answer(_native.check_queries(job, model._handle, graph._handle, table), workers)

    def _answer(self, queries: list[_native._Query], workers: Workers | None) -> Generator[list[list[Any]]]:
        options = json.loads(self.job.options)
        even = len(queries) if workers is None else len(queries) // workers._tasks
        size = max(1, min(even, MOST_QUERIES_IN_PART, MOST_ANSWERS_IN_PART // options.get("k", 1)))
        parts = [queries[at : at + size] for at in range(0, len(queries), size)]
        if workers is None:
            quiet, model, graph = QuietJob(**options), self.model._handle, self.graph._handle
            answers = (_native.predict(quiet, model, graph, part, self.listed)[1] for part in parts)
        else:
            tasks = [("predict", part) for part in parts]
            answers = workers._map(self.job, self.model, self.graph, options, self.listed, tasks)
        self.job.count(0, len(queries))
        try:
            for done, rows in enumerate(answers, 1):
                self.job.count(min(done * size, len(queries)), len(queries))
                yield json.loads(rows)
        finally:
            answers.close()

    def __enter__(self) -> Bulk:
        return self

    def __exit__(self, *_: object) -> None:
        self.answers.close()
