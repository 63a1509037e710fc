"""Node classification: the classes of entities, from the graph around them.

The classes come from one of `labels`, `types` and `relation`, or else from the graph's folder. `labels` is a file,
pairs of an entity and a class, a frame with the columns `entity` and `class`, or a dict or a pandas Series that gives
each entity a class or a list of them. `label_column` names the column of the classes, where several could be it.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from . import _native
from ._graph import Graph, as_graph
from ._job import Job
from ._sources import ENTITIES, Data, Layouts, Name, Path, files_of, name_of, optional, source
from ._stored import Stored
from ._table import Table, TabularReport
from ._training import Callback, Training, plain_settings

__all__ = ["ClassEvaluation", "Classifier", "load", "train"]

LABELS: Layouts = {2: ("entity", "class")}


def _sources(graph: Graph, **tables: Data) -> dict[str, _native.Source]:
    sources = {} if graph._path is None else {"data": _native.Source.file(graph._path)}
    for name, labels in tables.items():
        if isinstance(labels, Mapping) or hasattr(labels, "iloc") and labels.ndim == 1:
            labels = list(labels.items())
        if labels is not None:
            sources[name] = source(name, labels, LABELS)
    return sources


class ClassEvaluation(TabularReport):
    """`["accuracy"]`, `["roc_auc"]` and `["average_precision"]`, beside the `["baseline"]` of the commonest classes."""

    def by_class(self) -> Table:
        return Table._of(["class", "entities", "roc_auc", "average_precision"], self["classes"])

    def _heading(self) -> str:
        return f"{self['entities']:,} entities"

    def _table(self) -> Table:
        intervals = {"accuracy": self["accuracy_interval"], "roc_auc": [None] * 2, "average_precision": [None] * 2}
        rows = [[name, self[name], *interval, self["baseline"][name]] for name, interval in intervals.items()]
        return Table(["metric", "value", "95% low", "95% high", "commonest"], rows)


class Classifier(Stored):
    """A node classifier, from `train` or `load`. It holds no triples, so each question comes with a graph."""

    @property
    def classes(self) -> list[str]:
        """The classes that it knows, the commonest first."""
        return _native.classes(Job(threads=1), self._handle)

    def predict(
        self,
        graph: Graph | Data,
        entities: Data = None,
        *,
        type: str | None = None,
        k: int | None = None,
        threads: int | None = None,
    ) -> Table:
        """The classes of a list of entities, of those of a type, or of all.

        Each gets its `k` best; by default the best, and if entities can have several, all that score above 0.
        """
        graph, listed = as_graph(graph), optional("entities", entities, ENTITIES)
        found = _native.predict_classes(Job(type=type, k=k, threads=threads), self._handle, graph._handle, listed)
        return Table._parse(found, graph._files + files_of(listed))

    def evaluate(
        self,
        graph: Graph | Data,
        labels: Data = None,
        *,
        label_column: Name | None = None,
        types: bool = False,
        relation: Name | None = None,
        threads: int | None = None,
    ) -> ClassEvaluation:
        """Measures it on the labelled entities that it did not learn from."""
        graph = as_graph(graph)
        job = Job(label_column=name_of(label_column), types=types, relation=name_of(relation), threads=threads)
        sources = _sources(graph, labels=labels)
        return ClassEvaluation(_native.evaluate_classes(job, self._handle, graph._handle, sources))


def train(
    graph: Graph | Data,
    labels: Data = None,
    output: Path | None = None,
    *,
    label_column: Name | None = None,
    types: bool = False,
    relation: Name | None = None,
    valid: Data = None,
    resume: bool = False,
    on_validation: Callback | None = None,
    threads: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Classifier:
    """Trains a classifier. The edges that state the classes are kept out of the graph.

    Args:
        output: A model file to write, with a checkpoint beside it that survives Ctrl-C and crashes.
        types: Take the entities' types for their classes.
        relation: Take the tails of this relation for the classes of its heads.
        valid: Labels to validate on. By default the folder's, or some held out; `valid_share=0` keeps none back.
        resume: Go on from the checkpoint beside `output`.
        on_validation: Is called after each validation. If it returns True, the run ends with its best weights.
        settings: Any of `linkwise classify train --help`, such as `text`, `label_share`, `seed`, `dim` and `epochs`.
    """
    graph, chosen = as_graph(graph), plain_settings(settings, lists=("leave_out", "keep"))
    options = {"types": types, "relation": name_of(relation), "name": graph._name, "threads": threads}
    options |= {"label_column": name_of(label_column), "resume": resume}
    sources = _sources(graph, labels=labels, valid=valid)
    with Training(progress, {"validation": on_validation}, settings=chosen, **options) as job:
        handle, report, inputs = _native.train_classifier(job, graph._handle, sources, output, graph._files)
        job.finish()
    classifier = Classifier._wrap(handle)
    classifier._files = [os.path.abspath(file) for file in inputs]
    classifier.training, classifier.history = json.loads(report), job.history
    return classifier


def load(path: Path, *, text: Path | None = None) -> Classifier:
    """Opens a classifier's file. `text` is the folder of its text encoder, if that has moved."""
    handle = _native.Model.open(Job(text=text), path)
    _native.classes(Job(threads=1), handle)
    return Classifier._wrap(handle)
