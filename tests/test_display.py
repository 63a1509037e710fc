"""Results in a terminal, in a notebook and in a spreadsheet, where users' text must stay text."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import linkwise
import nbclient
import nbformat
import pytest
from conftest import QUICK, fact_rows

HOSTILE = "=<script>alert(1)</script>\x1b[2J"
TRAINING = "import linkwise; graph = linkwise.families(5); model = linkwise.train(graph, max_time=2, patience=999)"


def test_names_stay_text(tmp_path, model):
    graph = linkwise.Graph(fact_rows(), nodes=[("k0", HOSTILE)])
    answers = model.predict(graph, head="p0", relation="citizen", k=1, explain=True)
    explanation = model.explain(graph, "p0", "citizen", "k0")
    assert answers["tail_name"] == answers.to_pandas()["tail_name"].tolist() == [HOSTILE]
    for markup in (answers._repr_html_(), explanation._repr_svg_()):
        page = ElementTree.fromstring(markup)
        assert "<script>" in "".join(page.itertext()) and not any("script" in node.tag for node in page.iter())
    assert "\x1b" not in repr(answers) + repr(explanation)
    answers.save(tmp_path / "answers.csv")
    assert f"\"'{HOSTILE}" in (tmp_path / "answers.csv").read_text()


def test_a_table_is_rows_and_columns(graph):
    table = graph.triples()
    assert table[0] == table.to_pandas().iloc[0].to_dict() == table.to_polars().row(0, named=True)
    assert table[:2]["head"] == table["head"][:2]
    assert repr(table).endswith(f"{len(table) - 30} more rows")
    assert repr(table[:0]) == "head  relation  tail" and list(table[:0].to_pandas()) == table.columns


def test_without_progress_nothing_is_printed(graph, capfd):
    linkwise.train(graph, **QUICK).evaluate(graph, progress=False)
    assert capfd.readouterr() == ("", "")


def test_a_terminal_shows_progress():
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120)) if hasattr(termios, "tcsetwinsize") else None
    with subprocess.Popen([sys.executable, "-c", TRAINING], stderr=terminal):
        os.close(terminal)
        shown = b""
        while b"100%" not in shown:
            shown += os.read(screen, 4096)
    assert shown.count(b"loss") > 1


def test_a_notebook_shows_progress_tables_and_the_picture(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    fact = "*graph.triples('test').rows[0][:3]"
    cells = [TRAINING, "model.evaluate(graph)", "graph.triples()", f"model.explain(graph, {fact})"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.NotebookClient(notebook, kernel_name="python3", timeout=300).execute()
    training, *results = (cell.outputs for cell in notebook.cells)
    shown = "".join(output.get("text", "") + str(output.get("data", "")) for output in training)
    assert "%|" in shown and "Warning" not in shown
    kinds = [set(outputs[-1].data) - {"text/plain"} for outputs in results]
    assert kinds == [{"text/html"}, {"text/html"}, {"image/svg+xml"}]
