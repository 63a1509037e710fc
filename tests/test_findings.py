"""Questions about a whole graph."""

import linkwise
import openpyxl
import pytest
from conftest import command, fact_rows


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "m")
    return tmp_path / "m"


def test_discover_and_audit_give_the_command_s_rows(model, graph, folder, saved):
    found = model.discover(graph, relation="citizen", k=7, per_entity=2, budget=60)
    assert list(found) == command("discover", saved, folder, "--relation", "citizen", "-k", 7, "--per-entity", 2)
    assert found.summary["expected"] == pytest.approx(sum(found["probability"]), abs=1e-4)
    assert found.summary["in_test"] == found["known"].count("test")
    doubts = model.audit(graph, relation=["citizen"], k=5)
    assert list(doubts) == command("audit", saved, folder, "--relation", "citizen", "-k", 5)
    assert doubts.summary["audited"] == graph.triples()["relation"].count("citizen")


def test_lists_of_triples_are_scored_hidden_and_explained(model, graph):
    facts = [row[:3] for row in graph.triples().rows if row[1] == "citizen"][:3]
    explained = model.explain_all(graph, facts, k=1)
    assert model.score(graph, facts, hide=True)["score"] == pytest.approx(explained["score"], abs=1e-4)
    assert set(model.discover(graph, relation="born", heads=["p1", "p2"], k=9)["head"]) <= {"p1", "p2"}


def test_a_report_is_written_but_never_over_a_table(model, graph, folder, tmp_path):
    model.discover(graph, relation="citizen", k=2, report=tmp_path / "r.html")
    assert "How well the model does" in (tmp_path / "r.html").read_text("utf-8")
    with pytest.raises(linkwise.LinkwiseError, match="html"):
        model.audit(graph, report=folder / "train.tsv")


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    ids = ["=1+1", "007", "2020-01-02", "_x0041_"]
    rows = [*fact_rows(), *((id, "born", "c1") for id in ids)]
    scores = linkwise.load("degree").score(rows, [(id, "born", "c2") for id in ids])
    scores.save(tmp_path / "scores.xlsx")
    header, *cells = openpyxl.load_workbook(tmp_path / "scores.xlsx").active.rows
    assert [cell.value for cell in header] == scores.columns
    assert [(row[0].value, row[0].data_type, row[3].value) for row in cells] == [(id, "s", 7) for id in ids]
