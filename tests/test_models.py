"""Python and the command give the same answers, and read each other's models."""

import json
import multiprocessing
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import linkwise
import numpy
import pandas
import pytest
from conftest import QUICK, command, fact_rows, write_rows
from linkwise import errors

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "facts.model"
    model.save(path)
    return path


@pytest.mark.parametrize("kind", ["nbfnet", "ultra", "nodepiece", "rotate", "drum"])
def test_the_same_seed_gives_the_commands_model_file_and_scores(tmp_path, folder, graph, kind):
    theirs, ours = tmp_path / "theirs.model", tmp_path / "ours.model"
    report = command(
        "train", folder, "-o", theirs, "--model", kind, "--dim=8", "--max-steps=15", "--seed=5", "--threads=2"
    )
    model = linkwise.train(graph, ours, model=kind, dim=8, max_steps=15, seed=5, threads=2, progress=False)
    assert ours.read_bytes() == theirs.read_bytes()
    assert model.training | {"seconds": 0} == report | {"seconds": 0}
    assert model.info() == command("info", ours)
    scores = command("score", ours, folder, folder / "test.tsv")
    assert list(linkwise.load(theirs).score(graph, graph.triples("test"))) == scores


def test_answers_are_the_commands(saved, folder, graph):
    answers = linkwise.load(saved).predict(graph, head="p0", relation="citizen", k=3, explain=True)
    assert list(answers) == command("predict", saved, folder, "--head=p0", "--relation=citizen", "-k3", "--explain")
    assert answers[0]["tail"] == "k0"
    explanation = linkwise.load(saved).explain(graph, "p0", "citizen", "k0", side="head")
    assert dict(explanation) == command("explain", saved, folder, "p0", "citizen", "k0", "--side=head")


def test_evaluation_is_the_commands(tmp_path, saved, folder, graph, model):
    flags = ["--split=valid", "--ties=pessimistic", "--by=side,relation", "--false-triples=sample", "--seed=4"]
    report = command("eval", saved, folder, *flags, "--ranks", tmp_path / "ranks.jsonl")
    del report["seconds"]
    ours = model.evaluate(
        graph, split="valid", ties="pessimistic", by=["side", "relation"], false_triples="sample", seed=4
    )
    assert dict(ours) == report
    assert list(ours.ranks) == [json.loads(line) for line in (tmp_path / "ranks.jsonl").read_text().splitlines()]
    assert ours.by("side")["ndcg@10"] == [group["ndcg@10"] for group in report["by"]["side"]]
    assert ours["best_simple"]["name"] in str(ours)
    assert model.evaluate(graph, without_simple=True)["best_simple"] is None
    assert ours.by("side")["side"] == ["head", "tail"]
    assert model.evaluate(graph, task="relation")["mrr"] == command("eval", saved, folder, "--task=relation")["mrr"]


def test_many_queries_give_the_commands_file(tmp_path, saved, folder, graph, model):
    queries = [("p0", "citizen", None), (None, "in", "k3"), ("p0", None, "k0")] * 400
    listed = write_rows(tmp_path / "queries.tsv", [[part or "?" for part in query] for query in queries])
    answers = model.predict(graph, queries=pandas.DataFrame(queries), k=2)
    assert list(answers) == command("predict", saved, folder, "--queries", listed, "-k2")
    model.predict_to_file(graph, listed, tmp_path / "streamed.csv", k=2)
    answers.save(tmp_path / "saved.csv")
    assert (tmp_path / "streamed.csv").read_bytes() == (tmp_path / "saved.csv").read_bytes()
    assert pandas.read_csv(tmp_path / "saved.csv")["score"].tolist() == pytest.approx(answers["score"])


def test_an_unknown_query_fails_or_is_left_out(graph, model, caplog):
    queries = [("p0", "citizen"), ("nobody", "citizen"), ("p1", "born")]
    with pytest.raises(errors.DataError, match='row 2: unknown entity "nobody"'):
        model.predict(graph, queries=queries)
    assert model.predict(graph, queries=queries, k=1, skip_unknown=True)["line"] == [1, 3]
    assert "nobody" in caplog.text


def test_candidates_restrict_the_answers(graph, model):
    for candidates in (["k1", "k2"], {"k1", "k2"}, pandas.Series(["k1", "k2"], name="x"), numpy.array(["k1", "k2"])):
        assert set(model.predict(graph, head="p0", relation="citizen", candidates=candidates)["tail"]) == {"k1", "k2"}


def test_vectors_are_the_commands(tmp_path, folder, graph):
    model = linkwise.train(graph, tmp_path / "m", model="nodepiece", dim=8, max_steps=5, progress=False)
    command("embed", tmp_path / "m", folder, "-o", tmp_path / "vectors.npy")
    embeddings = model.embed(graph)
    assert numpy.array_equal(embeddings.vectors, numpy.load(tmp_path / "vectors.npy"))
    some = model.embed(graph, ["k3", "p1"])
    assert numpy.allclose(some.vectors, embeddings.to_pandas().loc[["k3", "p1"]], atol=1e-6)
    assert some.to_polars()["id"].to_list() == ["k3", "p1"]


def test_rules_are_the_commands(tmp_path, folder, graph):
    model = linkwise.train(graph, tmp_path / "m", model="drum", max_steps=20, progress=False)
    theirs = command("rules", tmp_path / "m", folder, "--relation=citizen")
    assert theirs and model.rules(graph, relation="citizen")["rule"] == [rule["rule"] for rule in theirs]


def test_one_model_answers_on_each_graph_that_it_is_given(model):
    for country in ("k1", "k2", "k1"):
        rows = [row for row in fact_rows() if row[0] != "c0"] + [("c0", "in", country)]
        assert model.predict(rows, head="p0", relation="citizen", k=1)["tail"] == [country]


def mrr(model, graph):
    return model.evaluate(graph, progress=False)["mrr"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_model_works_in_threads_and_in_forked_processes(graph, model):
    expected = mrr(model, graph)
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(mrr, [model] * 3, [graph] * 3)) == [expected] * 3
    with multiprocessing.get_context("fork").Pool(1) as processes:
        assert processes.apply_async(mrr, (model, graph)).get(60) == expected


def test_pickles_keep_everything_but_paths(folder, graph, model):
    twin = pickle.loads(pickle.dumps(model))
    assert (twin.info(), twin.training, twin.history) == (model.info(), model.training, model.history)
    assert all(numpy.array_equal(twin.weights()[name], values) for name, values in model.weights().items())
    for result in (model.evaluate(graph), model.explain(graph, "p0", "citizen", "k0"), graph.triples()):
        assert pickle.loads(pickle.dumps(result)) == result
        assert str(folder.parent).encode() not in pickle.dumps((graph, model, result))
    assert mrr(pickle.loads(pickle.dumps(linkwise.load("ppr"))), graph) == mrr(linkwise.load("ppr"), graph)


def test_a_model_that_was_trained_before_the_split_is_refused(graph):
    model = linkwise.train(fact_rows(), **QUICK | {"max_steps": 1})
    with pytest.raises(errors.UnsuitableError, match="`allow_leak=True`"):
        model.evaluate(graph)
    assert model.evaluate(graph, allow_leak=True)["trained_on_share"] > 0.5


def test_answers_are_marked_and_the_baseline_is_reported(graph, model):
    answers = model.predict(graph, head="p1", relation="citizen", k=999, include_known=True)
    assert {"self", "no path"} <= set(answers["mark"])
    assert 0 < model.training["validation"]["baseline"] == model.history["baseline"][-1]


def test_the_first_release_of_pickles_still_opens():
    graph, model, answers = pickle.loads((STORED / "first.pickle").read_bytes())
    again = model.predict(graph, head="p0", relation="citizen", k=3, include_known=True)
    assert again["tail"] == answers["tail"] and again["score"] == pytest.approx(answers["score"], abs=1e-4)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda m, g: m.predict(g, head="p0", relation="citizn"), errors.UnknownNameError, 'mean "citizen"'),
        (lambda m, g: m.predict(g, head="--p", relation="in"), errors.UnknownNameError, '"--p"'),
        (lambda m, g: m.predict(g, head="p0"), errors.SettingsError, "two of `head`"),
        (lambda m, g: m.predict(g, head="p0", relation="in", tail="k0"), errors.SettingsError, "two of"),
        (lambda m, g: m.predict(g, head="p0", relation="in", k=0), errors.SettingsError, "k: 0 is not between"),
        (lambda m, g: m.predict(g, queries=[("p0", "in")], k=-1), errors.SettingsError, "k: -1"),
        (lambda m, g: m.predict(g, head="p0", relation="in", threads=10**6), errors.SettingsError, "threads"),
        (lambda m, g: m.predict(g, head="p0", relation="in", candidates=[]), errors.UnsuitableError, "no entity"),
        (lambda m, g: m.score(g, [("p0", "in", "k0")], side="both"), errors.SettingsError, "side"),
        (lambda m, g: m.evaluate(g, ties="best"), errors.SettingsError, "realistic, optimistic"),
        (lambda m, g: m.evaluate(fact_rows()), errors.UnsuitableError, "no test triples"),
        (lambda m, g: m.embed(g), errors.UnsuitableError, "nbfnet"),
        (lambda m, g: m.explain(g, "p0", None, "k0"), errors.SettingsError, "relation"),
        (lambda m, g: m.to("tpu"), errors.SettingsError, "tpu"),
        (lambda m, g: m.save("no/such/folder/m"), errors.MissingFileError, "folder does not exist"),
        (lambda m, g: linkwise.load(__file__), errors.ModelFileError, "model file"),
        (lambda m, g: linkwise.download("no-such-name"), errors.LinkwiseError, "no-such-name"),
        (lambda m, g: linkwise.train(g, epoch=1), errors.SettingsError, "unknown field `epoch`"),
        (lambda m, g: linkwise.train(g, dim=-1), errors.SettingsError, "dim"),
        (lambda m, g: linkwise.train(g, epochs=float("nan")), errors.SettingsError, "epochs"),
        (lambda m, g: linkwise.train(g, resume=True), errors.SettingsError, "output"),
        (lambda m, g: linkwise.train(g, learning_rate=1e30, **QUICK), errors.NotFiniteError, "`learning_rate`"),
        (lambda m, g: linkwise.train(g, workers=2), errors.SettingsError, "give threads"),
        (lambda m, g: m.evaluate(g, candidates="k0"), errors.MissingFileError, "single entity in a list"),
        (lambda m, g: linkwise.split(g, test=2), errors.SettingsError, "share"),
        (lambda m, g: linkwise.Graph(5), TypeError, "not int"),
    ],
)
def test_failures_are_specific(model, graph, call, kind, message):
    with pytest.raises(kind, match=message):
        call(model, graph)


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="there is a GPU")
def test_a_missing_gpu_is_an_error(model):
    with pytest.raises(errors.GpuError):
        model.to("cuda")


def test_a_job_past_the_memory_limit_is_refused(graph):
    with pytest.raises(errors.SettingsError, match="size"):
        linkwise.set_max_memory("plenty")
    linkwise.set_max_memory("1MiB")
    try:
        with pytest.raises(MemoryError, match="`set_max_memory` leaves"):
            linkwise.train(graph, **QUICK)
    finally:
        linkwise.set_max_memory(None)


@pytest.mark.parametrize("method", ["explain", "predict"])
def test_the_limit_advised_for_explaining_is_accepted(saved: Path, tmp_path: Path, method: str) -> None:
    chain = [(f"e{at}", "in", f"e{at + 1}") for at in range(60_000)]
    program = """
import sys, linkwise
model, graph = linkwise.load(sys.argv[1]), linkwise.Graph(sys.argv[2])
linkwise.set_max_memory(sys.argv[4])
if sys.argv[3] == "explain":
    model.explain(graph, "e0", "in", "e2")
else:
    model.predict(graph, head="e0", relation="in", k=1, explain=True)
"""
    words = [sys.executable, "-c", program, saved, write_rows(tmp_path / "chain.tsv", chain), method]
    refusal = subprocess.run([*words, "1MiB"], capture_output=True, text=True, check=False).stderr
    advised = re.findall(r"[\d.]+ ?[MG]iB", refusal.partition("it would fit with")[2])
    assert advised, refusal
    subprocess.run([*words, advised[-1]], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
@pytest.mark.parametrize("kibibytes", [500_000, 1_000_000])
def test_the_commands_threads_leave_a_low_ulimit_to_the_job(tmp_path: Path, kibibytes: int) -> None:
    write_rows(tmp_path / "chain.tsv", [(f"e{at}", "r", f"e{at + 1}") for at in range(60_000)])
    script = f'ulimit -v {kibibytes} && exec "$0" -m linkwise predict ppr chain.tsv --head e0 --relation r --threads 32'
    done = subprocess.run(["sh", "-c", script, sys.executable], cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr


def test_no_output_replaces_an_input(tmp_path, monkeypatch):
    path = write_rows(tmp_path / "facts.tsv", fact_rows())
    monkeypatch.chdir(tmp_path)
    graph, before = linkwise.Graph("facts.tsv"), path.read_bytes()
    monkeypatch.chdir(tmp_path.parent)
    model = linkwise.train(graph, **QUICK | {"max_steps": 1})
    for write in (
        model.save,
        graph.pack,
        graph.triples().save,
        linkwise.split(graph).pack,
        lambda path: linkwise.train(linkwise.split(graph), path, **QUICK),
        lambda path: linkwise.train(graph, log=path, **QUICK),
        lambda path: model.predict_to_file(graph, [("p0", "in")], path),
    ):
        with pytest.raises(errors.DataError, match="is an input"):
            write(path)
    assert path.read_bytes() == before


def test_lists_and_starting_models_count_as_inputs(tmp_path, graph, model):
    listed, start = write_rows(tmp_path / "listed.tsv", [("k0",), ("k1",)]), tmp_path / "start.model"
    model.save(start)
    before = [path.read_bytes() for path in (listed, start)]
    attempts = [
        lambda: model.predict(graph, head="p0", relation="citizen", candidates=listed).save(listed),
        lambda: model.evaluate(graph, candidates=listed).ranks.save(listed),
        lambda: linkwise.train(graph, from_=start, log=start, max_steps=1, progress=False),
    ]
    for attempt in attempts:
        with pytest.raises(errors.LinkwiseError, match="input"):
            attempt()
    assert [path.read_bytes() for path in (listed, start)] == before


def test_a_split_spares_its_input_after_a_change_of_folder(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    before = write_rows(tmp_path / "data" / "train.tsv", fact_rows()).read_bytes()
    monkeypatch.chdir(tmp_path)
    graph = linkwise.Graph("data/train.tsv")
    monkeypatch.chdir("data")
    with pytest.raises(errors.LinkwiseError, match="its own input"):
        linkwise.split(graph, ".")
    assert Path("train.tsv").read_bytes() == before
