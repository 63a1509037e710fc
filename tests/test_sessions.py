"""What is kept between calls: a model's session with its graph, and the threads."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import linkwise
import pytest
from linkwise import errors

PEOPLE = [f"p{person}" for person in range(40)]
# Seconds after which a call that should have returned long ago counts as stuck.
PATIENCE = 60


def answers(model: linkwise.Model, graph: linkwise.Graph, threads: int = 1) -> list[linkwise.Table]:
    return [model.predict(graph, head=person, relation="citizen", threads=threads) for person in PEOPLE]


def thread_ids() -> set[str]:
    return set(os.listdir("/proc/self/task"))


@contextmanager
def no_spare_memory() -> Iterator[None]:
    """Only a model that is prepared already can answer."""
    linkwise.set_max_memory(1)
    try:
        yield
    finally:
        linkwise.set_max_memory(None)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's threads")
def test_calls_use_the_threads_of_earlier_ones(graph: linkwise.Graph, model: linkwise.Model) -> None:
    before = thread_ids()
    answers(model, graph, threads=7)
    kept = thread_ids() - before
    assert len(kept) >= 7
    answers(model, graph, threads=7)
    assert thread_ids() - before == kept


def test_a_typo_keeps_the_model_prepared(graph: linkwise.Graph, model: linkwise.Model) -> None:
    expected = answers(model, graph)
    with pytest.raises(errors.UnknownNameError):
        model.predict(graph, head="p1", relation="citizne", threads=1)
    with no_spare_memory():
        assert answers(model, graph) == expected


def test_a_further_predictor_needs_memory(graph: linkwise.Graph, model: linkwise.Model) -> None:
    expected = answers(model, graph)
    with no_spare_memory(), pytest.raises(errors.OutOfMemoryError):
        answers(model, graph, threads=5)
    assert answers(model, graph) == expected


def test_threads_get_the_answers_of_one(graph: linkwise.Graph, model: linkwise.Model) -> None:
    expected = answers(model, graph)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(answers, [model] * 4, [graph] * 4)) == [expected] * 4


def test_a_call_does_not_queue_behind_one_that_is_waiting(graph: linkwise.Graph, model: linkwise.Model) -> None:
    expected = answers(model, graph)
    found = []

    def ask_from_another_thread(_: Any) -> None:
        found.append(threads.submit(answers, model, graph).result(PATIENCE))

    with ThreadPoolExecutor(1) as threads:
        linkwise.train(graph, dim=8, layers=2, epochs=1, threads=1, progress=False, on_epoch=ask_from_another_thread)
    assert found == [expected]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_starts_its_own_threads(graph: linkwise.Graph, model: linkwise.Model) -> None:
    expected = answers(model, graph)
    # Nothing is pickled, so the child has the parent's session.
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(answers(model, graph) != expected))
    child.start()
    child.join(PATIENCE)
    child.kill()
    assert child.exitcode == 0


def test_ctrl_c_stops_a_prediction_and_the_model_answers_on(
    graph: linkwise.Graph, model: linkwise.Model, monkeypatch: pytest.MonkeyPatch
) -> None:
    expected = answers(model, graph)
    queries = [(person, "citizen", None) for person in PEOPLE] * 25
    # Only the job that answers the queries is quiet, so the signal comes while that one is at work.
    monkeypatch.setattr(linkwise._job.QuietJob, "count", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        model.predict(graph, queries=queries, k=200, explain=True, threads=1)
    assert answers(model, graph) == expected
