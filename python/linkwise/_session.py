"""A model and a graph whose facts and entities can be edited."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Concatenate, ParamSpec, TypeVar

from . import _native
from ._graph import Graph, as_graph
from ._job import Job
from ._model import Model
from ._sources import Data, Name, Path, name_of
from ._table import Table
from .errors import SettingsError

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def _on_current_graph(
    question: Callable[Concatenate[Model, Graph, Arguments], Answer],
) -> Callable[Concatenate[Session, Arguments], Answer]:
    def ask(self: Session, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
        return question(*self._current(), *arguments, **options)

    ask.__name__ = question.__name__
    ask.__doc__ = f"`Model.{question.__name__}`, on the graph as it is now."
    return ask


class Session:
    """A model and a graph whose facts and entities can be added and removed, with no retraining.

    Threads may share it: a question sees an edit wholly or not at all. The `Graph` that it was given does not change.

    Args:
        edits: A file that keeps the edits, as that of `linkwise serve` does. Those in it are replayed, and the file is
            locked until the session is closed.
    """

    def __init__(
        self,
        model: Model,
        graph: Graph | Data,
        *,
        edits: Path | None = None,
        threads: int | None = None,
        progress: bool = True,
    ) -> None:
        graph = as_graph(graph)
        self._name = graph._name
        self._files = graph._files
        self._threads = threads
        with Job(progress, threads=threads) as job:
            self._handle: _native.Session | None = _native.Session.open(job, model._handle, graph._handle, edits)

    def _open(self) -> _native.Session:
        if self._handle is None:
            raise SettingsError("the session is closed")
        return self._handle

    def _current(self) -> tuple[Model, Graph]:
        model, graph = self._open().current()
        return Model._wrap(model), Graph._wrap(graph, self._name, self._files)

    @property
    def graph(self) -> Graph:
        """The graph as it is now. Later edits do not change it."""
        return self._current()[1]

    predict = _on_current_graph(Model.predict)
    score = _on_current_graph(Model.score)
    explain = _on_current_graph(Model.explain)
    discover = _on_current_graph(Model.discover)
    audit = _on_current_graph(Model.audit)

    def edit(self, edits: Iterable[Mapping[str, Name | None]]) -> int:
        """Makes all of these edits, in order, or none. Returns how many changed anything.

        Each is as in the HTTP API, such as `{"op": "add_fact", "head": "Ann", "relation": "knows", "tail": "Bo"}`.
        """
        listed = [{field: name_of(value) for field, value in edit.items()} for edit in edits]
        return self._open().apply(Job(False, edits=listed, threads=self._threads))

    def add_fact(self, head: Name, relation: Name, tail: Name) -> bool:
        """States a fact about entities and a relation that the graph has. Returns whether it is new."""
        return bool(self.edit([{"op": "add_fact", "head": head, "relation": relation, "tail": tail}]))

    def remove_fact(self, head: Name, relation: Name, tail: Name) -> bool:
        """Takes a fact out, and leaves its entities. Returns whether it was stated."""
        return bool(self.edit([{"op": "remove_fact", "head": head, "relation": relation, "tail": tail}]))

    def add_entity(
        self, id: Name, *, name: str | None = None, type: str | None = None, description: str | None = None
    ) -> bool:
        """Adds an entity that has no facts yet. Returns whether it is new. With sets of ids, `type` is its set."""
        return bool(self.edit([{"op": "add_entity", "id": id, "name": name, "type": type, "description": description}]))

    def remove_entity(self, id: Name) -> None:
        """Takes an entity out, with all its facts."""
        self.edit([{"op": "remove_entity", "id": id}])

    def search(self, text: str, *, type: str | None = None, k: int = 10) -> Table:
        """The entities whose name or id has this text, the best match first."""
        job = Job(False, text=text, type=type, k=k, threads=self._threads)
        return Table._parse(self._open().search(job), self._files)

    def decisions(self) -> Table:
        """The facts that have been accepted or rejected, here or in the explorer."""
        return Table._parse(self._open().decisions(Job(False, threads=1)), self._files)

    def close(self) -> None:
        """Lets go of the edits file, and of the session's memory."""
        self._handle = None

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return "<Session: closed>" if self._handle is None else f"<Session on {self.graph!r}>"
