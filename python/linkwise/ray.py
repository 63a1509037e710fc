"""Training, evaluation and bulk prediction on a Ray cluster: pass `workers=Workers(n)` to any of the three.

Ray schedules the workers, carries their data, and restarts and retries them. That loses and doubles nothing because a
worker keeps no state but its graph: every task brings all else that it needs, and has no effect but its result.
"""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy

from . import _native
from ._graph import Graph
from ._job import Job, QuietJob, encode
from ._model import Device, Model
from ._sources import ENTITIES, optional
from .errors import LinkwiseError, SettingsError, WorkerError

try:
    import ray
    from ray.util import ActorPool
except ImportError as error:
    raise ImportError("linkwise.ray needs Ray: pip install 'linkwise[ray]'") from error

__all__ = ["Workers"]

# Several tasks for each worker even out their speeds, and make a retry cheap.
TASKS_PER_WORKER = 4
# A task that kills its worker every time, as one that runs out of memory does, must end in an error.
RETRIES = 10
# Seconds between two looks at the workers while a result is awaited, and before a silent worker gets a note.
LOOK_EVERY = 1.0
NOTE_AFTER = 10.0


class _Tasks:
    """What a worker keeps from its first task on, and what it can do with that."""

    def __init__(self, graphs: list[Graph], model: Model, options: dict[str, Any], ids: list[str] | None) -> None:
        self.graphs = [graph._handle for graph in graphs]
        self.model = model.to(options["device"])._handle
        self.job = QuietJob(**options)
        self.candidates = optional("candidates", ids, ENTITIES)

    @cached_property
    def learner(self) -> _native.Worker:
        return _native.Worker(self.job, self.graphs, self.model)

    @cached_property
    def ranker(self) -> _native.ShareRanker:
        return _native.ShareRanker(self.job, self.model, self.graphs[0], (self.candidates, None))

    def gradient(self, message: bytes, index: int, of: int) -> bytes:
        return self.learner.work(self.job, message, index, of)

    def rank(self, index: int, of: int) -> str:
        return self.ranker.rank(self.job, index, of)

    def predict(self, queries: list[_native._Query]) -> str:
        return _native.predict(self.job, self.model, self.graphs[0], queries, self.candidates)[1]


class LinkwiseWorker:
    tasks: _Tasks | None = None

    def run(self, shared: Any, task: str, *arguments: Any) -> Any:
        """`shared` is a view of the object store, which costs nothing until a new or restarted worker reads it."""
        if self.tasks is None:
            self.tasks = _Tasks(*pickle.loads(shared))
        return getattr(self.tasks, task)(*arguments)

    def answer(self) -> None:
        """Shows that the worker is alive. It runs on a second thread, so a long task does not delay it."""


@dataclass
class _Call:
    """A call of a worker's `answer`."""

    reply: Any
    made_at: float
    is_noted: bool = False


class _RollCall:
    """Tells a worker that is busy from one that Ray has no place for. Ray itself would wait for ever for either."""

    def __init__(self, job: Job, actors: list[Any]) -> None:
        self.job, self.actors = job, actors
        self.calls: dict[int, _Call] = {}

    def check(self, patience: float) -> None:
        """Raises `WorkerError` if a worker has been silent for more than this many seconds."""
        for index, actor in enumerate(self.actors):
            call = self.calls.get(index)
            if call is None or ray.wait([call.reply], timeout=0)[0]:
                self.calls[index] = _Call(actor.answer.remote(), time.monotonic())
                continue
            silence, worker = time.monotonic() - call.made_at, f"worker {index + 1} of {len(self.actors)}"
            if silence > min(NOTE_AFTER, patience) and not call.is_noted:
                self.job.note(f"waiting up to {patience:g} seconds for Ray to start or restart {worker}")
                call.is_noted = True
            if silence > patience:
                raise WorkerError(
                    f"Ray could not start or restart {worker} in {patience:g} seconds: see `ray status` for what "
                    "the cluster lacks, ask for fewer workers, or give Workers more patience"
                )


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        raise cause if isinstance(cause, LinkwiseError) else WorkerError(str(error)) from error


class Workers:
    """How many Ray actors a job gets, and what each has. They start with the job and end with it.

    Each holds its own copy of the graph and the model.

    Args:
        count: How many workers.
        threads: The threads of each, and the CPUs that Ray reserves for it.
        device: With "cuda", Ray also reserves a GPU for each.
        patience: The seconds that Ray may take to start or restart a worker. A task may take any time.
        options: Further options of the actors, such as `memory`, `resources` or `scheduling_strategy`.
    """

    def __init__(
        self, count: int, *, threads: int = 1, device: Device = "cpu", patience: float = 300, **options: Any
    ) -> None:
        if not (isinstance(patience, int | float) and patience > 0):
            raise SettingsError(f"patience must be a number of seconds above 0, not {patience!r}")
        for name, number in encode({"count": count or 0, "threads": threads or 0}).items():
            if not isinstance(number, int) or number < 1:
                raise SettingsError(f"{name} must be a whole number of at least 1, not {number!r}")
        self.count, self.threads, self.device = int(count), int(threads), device
        self.patience = patience
        self._tasks = TASKS_PER_WORKER * self.count
        self.options: dict[str, Any] = {"num_cpus": self.threads, "max_restarts": -1, "max_task_retries": RETRIES}
        self.options |= ({"num_gpus": 1} if device == "cuda" else {}) | options
        # One thread for the task, and one to answer the roll call.
        self.options["max_concurrency"] = 2

    def __repr__(self) -> str:
        return f"Workers({self.count}, threads={self.threads}, device={self.device!r})"

    @contextmanager
    def _start(
        self, job: Job, graphs: list[Graph], model: Model, options: dict[str, Any], listed: _native.Source | None = None
    ) -> Iterator[tuple[list[Any], Any]]:
        """Gives the actors, and what each of their tasks starts with."""
        if not ray.is_initialized():
            raise SettingsError("workers need Ray: call ray.init() first")
        if self.device == "cpu" and not model._handle.is_on_cpu():
            raise SettingsError('the model is on the GPU and the workers are not: use Workers(n, device="cuda")')
        for what, option in (("CPU", "num_cpus"), ("GPU", "num_gpus")):
            needed, there = self.count * self.options.get(option, 0), ray.cluster_resources().get(what, 0)
            if needed > there:
                job.note(f"the workers need {needed:g} {what}s and the cluster has {there:g}: waiting for it to grow")
        # Workers get the candidates themselves, since their machines may not have the file.
        ids = _native.candidate_ids(QuietJob(**options), graphs[0]._handle, listed)
        own = options | {"threads": self.threads, "device": self.device}
        shared = ray.put(numpy.frombuffer(pickle.dumps((graphs, model, own, ids)), numpy.uint8))
        actors = [ray.remote(LinkwiseWorker).options(**self.options).remote() for _ in range(self.count)]
        try:
            yield actors, shared
        finally:
            for actor in actors:
                ray.kill(actor)

    @contextmanager
    def _train(
        self, job: Job, graphs: list[Graph], model: Model, settings: dict[str, Any]
    ) -> Iterator[Callable[[bytes], list[bytes]]]:
        """Gives the function that has a step's gradient computed, a share by each worker."""
        with self._start(job, graphs, model, {"settings": settings}) as (actors, shared):
            roll_call = _RollCall(job, actors)

            def dispatch(message: bytes) -> list[bytes]:
                step = ray.put(message)
                shares = [actor.run.remote(shared, "gradient", step, at, self.count) for at, actor in enumerate(actors)]
                with _own_errors():
                    while True:
                        try:
                            return ray.get(shares, timeout=LOOK_EVERY)
                        except ray.exceptions.GetTimeoutError:
                            roll_call.check(self.patience)

            yield dispatch

    def _map(
        self, job: Job, model: Model, graph: Graph, options: dict[str, Any], listed: Any, tasks: list[tuple[Any, ...]]
    ) -> Generator[str]:
        """The result of each task, once and in order."""
        with self._start(job, [graph], model, options, listed) as (actors, shared), _own_errors():
            pool, roll_call = ActorPool(actors), _RollCall(job, actors)
            for task in tasks:
                pool.submit(lambda actor, task: actor.run.remote(shared, *task), task)
            while pool.has_next():
                try:
                    result = pool.get_next(timeout=LOOK_EVERY)
                except TimeoutError:
                    roll_call.check(self.patience)
                else:
                    yield result

    def _rank(self, job: Job, model: Model, graph: Graph, options: dict[str, Any], listed: Any) -> list[str]:
        tasks, shares = [("rank", index, self._tasks) for index in range(self._tasks)], []
        job.count(0, len(tasks))
        with closing(self._map(job, model, graph, options, listed, tasks)) as results:
            for share in results:
                shares.append(share)
                job.count(len(shares), len(tasks))
        return shares
