"""A run seen from Python: callbacks, the log, Ctrl-C and other threads."""

import json
import os
import signal
import threading
import time
from datetime import timedelta

import linkwise
import numpy
import pytest
from conftest import QUICK, command

ENDLESS = {"dim": 8, "layers": 2, "epochs": 10**6, "patience": 10**6, "progress": False}


def test_the_callback_sees_each_epoch_on_its_own_thread_and_ends_the_run(graph):
    seen = []

    def on_epoch(at):
        seen.append((at.epoch, threading.get_ident()))
        return numpy.float64(at.epoch) >= 3

    model = linkwise.train(graph, on_epoch=on_epoch, **ENDLESS)
    assert seen == [(epoch, threading.get_ident()) for epoch in (1, 2, 3)]
    assert (model.training["ending"], model.training["epochs"]) == ("asked", 3)
    assert model.history["event"].count("epoch") == 3


def test_only_true_ends_a_run(graph):
    model = linkwise.train(graph, on_epoch=lambda at: 12, on_validation=lambda at: "logged", **QUICK)
    assert model.training["ending"] == "steps"


def test_an_exception_from_a_callback_is_raised_and_the_run_resumes_exactly(tmp_path, graph):
    def prune(at):
        raise ZeroDivisionError(at.validation)

    with pytest.raises(ZeroDivisionError):
        linkwise.train(graph, tmp_path / "parts", on_validation=prune, validate_every=20, **QUICK)
    assert not (tmp_path / "parts").exists()
    linkwise.train(graph, tmp_path / "parts", resume=True, progress=False)
    linkwise.train(graph, tmp_path / "whole", validate_every=20, **QUICK)
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()


def test_the_log_is_the_commands(tmp_path, folder, graph):
    command(
        "train", folder, "-o", tmp_path / "m", "--dim=8", "--layers=2", "--max-steps=60", "--log", tmp_path / "theirs"
    )
    model = linkwise.train(graph, log=tmp_path / "ours", **QUICK)
    timeless = {"seconds": 0, "seconds_left": 0}
    ours, theirs = ([json.loads(line) | timeless for line in (tmp_path / name).open()] for name in ("ours", "theirs"))
    assert ours == theirs
    assert [line["event"] for line in ours] == ["start", *model.history["event"], "end"]


def test_settings_take_the_values_that_python_users_have(tmp_path, graph):
    (tmp_path / "run.toml").write_text("layers = 1\ndim = 4\n")
    given = {"dim": numpy.int64(8), "learning_rate": numpy.float32(0.5), "target": "citizen", "negatives": None}
    for limit in (0.05, "50ms", timedelta(milliseconds=50)):
        model = linkwise.train(graph, config=tmp_path / "run.toml", max_time=limit, progress=False, **given)
        settings = model.training["settings"]
        assert [settings[name] for name in ("layers", "dim", "learning-rate", "max-time")] == [1, 8, 0.5, "50ms"]
    tuned = linkwise.train(graph, from_=model, max_steps=1, progress=False)
    assert tuned.info()["shape"] == model.info()["shape"]


def test_ultra_trains_on_several_graphs(graph):
    model = linkwise.train([graph, linkwise.families(3)], model="ultra", **QUICK | {"max_steps": 3})
    assert model.training["steps"] == 3 and model.info()["trained_on"] == ["facts"]


def press_ctrl_c_when(is_due):
    """Another Python thread can only do this while the GIL is free."""

    def wait():
        while not is_due():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=wait, daemon=True).start()


def test_ctrl_c_saves_the_checkpoint(tmp_path, graph, caplog):
    log = tmp_path / "log"
    press_ctrl_c_when(lambda: log.exists() and "epoch" in log.read_text().partition("\n")[2])
    with pytest.raises(KeyboardInterrupt):
        linkwise.train(graph, tmp_path / "m", log=log, **ENDLESS)
    assert "continue it with `resume=True`" in caplog.text
    assert linkwise.train(graph, tmp_path / "m", resume=True, max_steps=0, progress=False).training["steps"] > 0


def test_a_run_that_ctrl_c_left_in_a_long_step_can_be_resumed_at_once(tmp_path):
    mesh = [(node, (node * 7 + step * step) % 1500) for node in range(1500) for step in range(1, 9)]
    slow = {"layers": 6, "batch_size": 300, "answers": 1, "validation_triples": 0, "threads": 1, "progress": False}
    press_ctrl_c_when((tmp_path / "m.checkpoint").exists)
    with pytest.raises(KeyboardInterrupt):
        linkwise.train(mesh, tmp_path / "m", epochs=10**6, **slow)
    assert linkwise.train(mesh, tmp_path / "m", resume=True, max_steps=0, progress=False).training["steps"] >= 1


def test_ctrl_c_does_not_wait_for_work_that_cannot_stop(tmp_path):
    os.mkfifo(tmp_path / "pipe.tsv")
    writers = []
    press_ctrl_c_when(lambda: writers.append((tmp_path / "pipe.tsv").open("w")) is None)
    with pytest.raises(KeyboardInterrupt):
        linkwise.Graph(tmp_path / "pipe.tsv")
    writers[0].close()


def test_an_interrupted_file_of_answers_leaves_the_old_one(tmp_path):
    def parts():
        yield [[1]]
        raise KeyboardInterrupt

    (tmp_path / "answers.tsv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        linkwise._table.write(tmp_path / "answers.tsv", ["rank"], parts(), [])
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("answers.tsv", "old")]
