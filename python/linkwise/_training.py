"""Training, its progress and its callbacks."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass, fields
from datetime import timedelta
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._graph import Graph, as_graph
from ._job import Job, check_workers, encode, logger, progress_bar
from ._model import Device, Model, load
from ._sources import Data, Path, names_of
from ._table import Table

if TYPE_CHECKING:
    from .ray import Workers


@dataclass(frozen=True)
class Progress:
    """Where a run stands.

    Attributes:
        step: The steps taken.
        epoch: The passes over the triples that those steps make.
        loss: The mean loss of the latest steps.
        seconds: The time spent.
        seconds_left: The most time that is left.
        metric: What validation measures.
        validation: Its latest result, or None before the first.
        best: Its best result.
        baseline: The result of guessing by popularity on the same triples.
    """

    step: int
    epoch: float
    loss: float | None
    seconds: float
    seconds_left: float | None
    metric: str
    validation: float | None
    best: float | None
    baseline: float | None = None


Callback: TypeAlias = Callable[[Progress], object]
FIELDS = [field.name for field in fields(Progress)]


def plain_settings(settings: dict[str, Any], lists: Sequence[str]) -> dict[str, Any]:
    """`max_time` may be in seconds, and each of `lists` may be a single name."""
    settings = settings | {name: names_of(settings.get(name)) for name in lists}
    if isinstance(seconds := settings.get("max_time"), Real) and 0 <= float(seconds) < 1e12:
        settings["max_time"] = timedelta(seconds=float(seconds))
    return encode(settings)


class Training(Job):
    # Only a run with workers has these.
    hire: Callable[[str, _native.Model], None]
    dispatch: Callable[[bytes], list[bytes]]

    def __init__(self, progress: bool, callbacks: dict[str, Callback | None], **options: Any) -> None:
        self.callbacks = {kind: callback for kind, callback in callbacks.items() if callback is not None}
        super().__init__(progress, awaited=list(self.callbacks), **options)
        self.history = Table(["event", *FIELDS], [])

    def begin(self, chosen: str) -> None:
        run = json.loads(chosen)
        settings = ", ".join(f"{name.replace('-', '_')}={value!r}" for name, value in run["settings"].items() if value)
        for detail in (*run["details"], f"{run['parameters']:,} parameters; {settings}"):
            logger.debug("%s", detail)
        if self.shows_progress:
            # It has shown the encoding of any texts.
            self.close_bar()
            for note in run["notes"]:
                print(note, file=sys.stderr)

    def event(self, kind: str, position: str) -> bool:
        """Returns whether to stop."""
        given = json.loads(position)
        at = Progress(**{name: given[name] for name in FIELDS})
        if self.shows_progress:
            if self.bar is None:
                self.bar = progress_bar(total=1.0, bar_format="{percentage:3.0f}%|{bar}| {elapsed}{postfix}")
            parts = [f"epoch {at.epoch:.2f}"] + ([] if at.loss is None else [f"loss {at.loss:.4f}"])
            parts += [] if at.best is None else [f"best valid {at.metric.upper()} {at.best:.4f}"]
            parts += [] if at.baseline is None else [f"baseline {at.baseline:.4f}"]
            self.bar.set_postfix_str(", ".join(parts + ["validating"] * (kind == "validating")), refresh=False)
            done = 0 if at.seconds_left is None else at.seconds / max(at.seconds + at.seconds_left, 1e-9)
            self.bar.update(max(0, done - self.bar.n))
        if kind in ("epoch", "validation"):
            self.history.rows.append([kind, *astuple(at)])
        answer = self.callbacks[kind](at) if kind in self.callbacks else None
        # A callback that ends in a call to a logger or a file returns whatever that does, which must not stop the run.
        return answer is True or str(getattr(answer, "dtype", "")).endswith("bool") and bool(answer)

    def finishing(self, work: str) -> None:
        """Shows what is done after the last step."""
        if self.bar is not None:
            self.bar.set_postfix_str(work)

    def finish(self) -> None:
        if self.bar is not None:
            self.bar.n = self.bar.total


def train(
    graph: Graph | Sequence[Graph] | Data,
    output: Path | None = None,
    *,
    from_: Model | Path | None = None,
    resume: bool = False,
    config: Path | None = None,
    on_epoch: Callback | None = None,
    on_validation: Callback | None = None,
    log: Path | None = None,
    workers: Workers | None = None,
    device: Device = "cpu",
    threads: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Model:
    """Trains a model, and returns the weights that did best on validation. Whatever is not set suits the graph.

    By default that is a blend of NBFNet, vectors and simple methods, which `model.info()["members"]` lists. A `preset`,
    or a setting of one model such as `layers`, means that model alone.

    Args:
        graph: The data. RuleNet and ULTRA take a list of graphs.
        output: A model file to write, with a checkpoint beside it that survives Ctrl-C and crashes.
        from_: Start from this model's weights. The result is never worse than it on validation.
        resume: Go on from the checkpoint beside `output`.
        config: A TOML file of settings, which those given here override.
        on_epoch: Is called after each epoch. If it returns True, the run ends with its best model.
        on_validation: Likewise, after each validation.
        log: Add a line of JSON to this file for each epoch and each validation.
        workers: Share each step among these Ray workers.
        settings: Any of `linkwise train --help`, such as `model`, `preset`, `target`, `text`, `seed`, `dim`,
            `layers`, `epochs`, `max_steps`, `max_time`, `batch_size`, `negatives` and `learning_rate`.
    """
    check_workers(workers)
    started = time.monotonic()
    given: Any = graph
    is_several = isinstance(given, list | tuple) and any(isinstance(one, Graph) for one in given[:1])
    graphs = [as_graph(one) for one in (given if is_several else [given])]
    origin = from_ if from_ is None or isinstance(from_, Model) else load(from_)
    files = {name: path for name, path in {"output": output, "config": config, "log": log}.items() if path is not None}
    if from_ is not None and not isinstance(from_, Model):
        files["origin"] = from_
    inputs = [file for one in graphs for file in one._files]
    options = {
        "settings": plain_settings(settings, lists=("target",)),
        "resume": resume,
        "device": device,
        "threads": threads,
        "reading_seconds": time.monotonic() - started,
    }
    options |= {"names": [one._name for one in graphs if one._name], "spread": workers is not None}
    job = Training(progress, {"epoch": on_epoch, "validation": on_validation}, **options)
    with job, ExitStack() as stack:
        if workers is not None:

            def hire(settled: str, start: _native.Model) -> None:
                job.dispatch = stack.enter_context(workers._train(job, graphs, Model._wrap(start), json.loads(settled)))

            job.hire = hire
        native, report = _native.train(
            job, [one._handle for one in graphs], None if origin is None else origin._handle, files, inputs
        )
        job.finish()
    model = Model._wrap(native)
    model._files, model.training, model.history = inputs, json.loads(report), job.history
    return model
