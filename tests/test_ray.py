"""Workers give what one process gives, even when they are killed."""

import os
import signal
import threading
from contextlib import contextmanager, suppress

import linkwise
import numpy
import pandas
import pytest
from conftest import QUICK
from linkwise import errors


@pytest.fixture
def workers(ray_address):
    from linkwise.ray import Workers

    return Workers(2)


@pytest.fixture
def actors(workers, monkeypatch):
    """A list that holds the running job's actors."""
    actors, start = [], workers._start

    def remember(*arguments):
        with start(*arguments) as started:
            actors[:] = started[0]
            yield started

    monkeypatch.setattr(workers, "_start", contextmanager(remember))
    return actors


@pytest.fixture
def kill_worker(actors):
    """Gives a function that has the running job's first worker killed as the job goes on, and returns its process."""
    import ray

    timers = []

    def kill():
        for timer in timers:
            timer.join()
        process = ray.get(actors[0].__ray_call__.remote(lambda _: os.getpid()))
        timers.append(threading.Timer(0.002, os.kill, (process, signal.SIGKILL)))
        timers[-1].start()
        return process

    return kill


def flat(model):
    return numpy.concatenate([values.ravel() for values in model.weights().values()])


@pytest.mark.parametrize(
    ("kind", "loss", "steps", "tolerance"),
    [
        ("nbfnet", "adversarial", 20, 1e-4),
        ("ultra", None, 20, 1e-4),
        ("nodepiece", None, 20, 1e-4),
        # A softmax ignores what shifts all scores alike. The gradient of that is pure rounding, which Adam scales up to
        # whole steps, and two thread counts differ by as much. That gap grows with each step, so there are few.
        ("nbfnet", "softmax", 3, 0.15),
    ],
)
def test_two_workers_give_the_weights_of_one_process(graph, workers, kind, loss, steps, tolerance):
    settings = {"model": kind, "loss": loss, "dim": 16, "validation_triples": 0, "averaging": 0, "progress": False}
    start, alone = (flat(linkwise.train(graph, max_steps=count, **settings)) for count in (0, steps))
    spread = flat(linkwise.train(graph, max_steps=steps, workers=workers, **settings))
    assert numpy.linalg.norm(spread - alone) < tolerance * numpy.linalg.norm(alone - start)


def test_killing_a_worker_loses_no_step(tmp_path, graph, workers, kill_worker):
    killed, settings = [], QUICK | {"validate_every": 20, "workers": workers}

    def kill_midway(at):
        if at.step < QUICK["max_steps"]:
            killed.append(kill_worker())

    linkwise.train(graph, tmp_path / "calm", **settings)
    linkwise.train(graph, tmp_path / "rough", on_validation=kill_midway, **settings)
    assert len(set(killed)) == 2
    assert (tmp_path / "rough").read_bytes() == (tmp_path / "calm").read_bytes()


def test_a_run_whose_worker_stays_dead_resumes(tmp_path, graph, workers, kill_worker, monkeypatch):
    settings = QUICK | {"validate_every": 20, "workers": workers}
    with monkeypatch.context() as patch, pytest.raises(errors.WorkerError):
        patch.setitem(workers.options, "max_restarts", 0)
        linkwise.train(
            graph, tmp_path / "parts", on_validation=lambda at: kill_worker(), **settings | {"max_steps": 999}
        )
    linkwise.train(graph, tmp_path / "parts", resume=True, **settings)
    linkwise.train(graph, tmp_path / "whole", **settings)
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()


def test_a_worker_that_has_no_place_to_restart_is_given_up(graph, workers, actors, caplog):
    import ray

    @ray.remote(num_cpus=1)
    class Squatter:
        def arrive(self):
            pass

    squatters = []

    def take_its_place(at):
        squatters.append(Squatter.remote())
        arrival = squatters[0].arrive.remote()
        # The restarted worker may win the free CPU instead, so it is killed until it does not.
        while (first := ray.wait([arrival, actors[0].__ray_call__.remote(lambda _: os.getpid())])[0][0]) != arrival:
            with suppress(ProcessLookupError):
                os.kill(ray.get(first), signal.SIGKILL)
        workers.patience = 1

    try:
        with pytest.raises(errors.WorkerError, match="could not start or restart worker 1 of 2"):
            linkwise.train(graph, on_validation=take_its_place, validate_every=20, workers=workers, **QUICK)
    finally:
        ray.kill(squatters[0])
    assert "for Ray to start or restart worker 1 of 2" in caplog.text


def test_a_worker_that_has_no_place_to_start_is_given_up(graph, model, workers):
    with pytest.raises(errors.WorkerError, match="could not start or restart"):
        model.evaluate(graph, workers=type(workers)(3, patience=1))


def test_a_busy_worker_answers_the_roll_call(workers):
    import ray
    from linkwise.ray import LinkwiseWorker

    actor = ray.remote(LinkwiseWorker).options(**workers.options).remote()
    endless = actor.__ray_call__.remote(lambda _: threading.Event().wait())
    answer = actor.answer.remote()
    assert ray.wait([endless, answer])[0] == [answer]
    ray.kill(actor)


def test_no_row_of_a_bulk_prediction_is_lost_or_doubled(tmp_path, graph, model, workers, kill_worker, monkeypatch):
    queries = [(entity, relation, None) for entity in graph.entities for relation in graph.relations] * 10
    expected, killed = model.predict(graph, queries=queries, k=3).to_pandas(), []

    def kill_twice(job, done, total):
        if 0 < done < total / 2 and len(killed) < 2:
            killed.append(kill_worker())

    monkeypatch.setattr(linkwise._job.Job, "count", kill_twice)
    model.predict_to_file(graph, queries, tmp_path / "answers.tsv", k=3, workers=workers)
    found = pandas.read_csv(tmp_path / "answers.tsv", sep="\t")
    assert len(set(killed)) == 2 and len(found) == 3 * len(queries)
    pandas.testing.assert_frame_equal(found.drop(columns="known"), expected.drop(columns="known"), rtol=1e-12)


@pytest.mark.parametrize(
    "options",
    [{"by": "degree", "false_triples": "sample", "candidates": [f"k{at}" for at in range(10)]}, {"task": "relation"}],
)
def test_shared_evaluation_is_that_of_one_process(graph, model, workers, options):
    alone, spread = model.evaluate(graph, **options), model.evaluate(graph, workers=workers, **options)
    assert spread == alone and spread.ranks["rank"] == alone.ranks["rank"]


def test_a_workers_error_keeps_its_kind(graph, workers):
    with pytest.raises(errors.NotFiniteError):
        linkwise.train(graph, learning_rate=1e30, workers=workers, **QUICK)
    with pytest.raises(errors.SettingsError, match="count"):
        type(workers)(0)
