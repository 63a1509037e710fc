"""Edits from Python, and the file that it shares with `linkwise serve`."""

import os

import jsonschema
import linkwise
import pytest
from conftest import fact_rows
from linkwise.errors import DataError, SettingsError, UnknownNameError
from served import Client, serving


def scores(table):
    return {row["tail"]: row["score"] for row in table}


def test_an_edited_session_answers_as_a_graph_with_the_edits(model):
    graph = linkwise.Graph(fact_rows())
    session = linkwise.Session(model, graph)
    assert session.add_entity(7, name="Seven", type="person") and session.add_fact("Seven", "born", "c3")
    assert session.remove_fact("p3", "born", "c3") and not session.remove_fact("p3", "born", "c3")
    session.remove_entity("p33")
    rows = [row for row in fact_rows() if row != ("p3", "born", "c3") and "p33" not in row] + [("7", "born", "c3")]
    query = {"head": 7, "relation": "citizen", "k": 1000}
    assert scores(session.predict(**query)) == pytest.approx(scores(model.predict(rows, **query)), abs=1e-4)
    assert session.explain(7, "citizen", "k3")["score"] == pytest.approx(
        session.score([(7, "citizen", "k3")])[0]["score"]
    )
    assert list(session.search("sev")) == [{"id": "7", "name": "Seven", "type": "person"}]
    assert (len(session.graph), len(graph)) == (len(rows), len(fact_rows()))


def test_a_mistake_makes_none_of_the_edits(model, graph):
    with linkwise.Session(model, graph) as session:
        with pytest.raises(UnknownNameError, match="did you mean"):
            session.edit([{"op": "add_entity", "id": "new"}, {"op": "remove_entity", "id": "q1"}])
        with pytest.raises(SettingsError, match="add_fact"):
            session.edit([{"op": "add"}])
        assert "new" not in session.graph.entities
    with pytest.raises(SettingsError, match="closed"):
        session.predict(head="p0", relation="born")


def test_the_server_and_python_take_turns_with_one_edits_file(model, graph, folder, tmp_path):
    edits = tmp_path / "edits.jsonl"
    with linkwise.Session(model, graph, edits=edits) as session:
        session.add_entity("new")
        with pytest.raises(DataError, match="another program"):
            linkwise.Session(model, graph, edits=edits)
    with serving(os.environ["LINKWISE_BINARY"], "degree", folder, "--edits", edits) as server:
        Client(server.url).edit("reject", head="new", relation="born", tail="c0")
    decisions = linkwise.Session(model, graph, edits=edits).decisions()
    assert [(row["head"], row["decision"]) for row in decisions] == [("new", "rejected")]


def test_every_answer_fits_the_openapi_description(model, folder, tmp_path):
    model.save(tmp_path / "model")
    fact = {"head": "p0", "relation": "citizen", "tail": "k0"}
    given = {"entity": {"id": "p1"}, "predict": {"head": "p0", "relation": "born"}, "score": fact, "explain": fact}
    with serving(os.environ["LINKWISE_BINARY"], tmp_path / "model", folder, "--edits", tmp_path / "edits") as server:
        client = Client(server.url)
        description = client.get("openapi.json")

        def check(value, operation):
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            jsonschema.validate(value, schema | {"components": description["components"]})

        for op in ("add_fact", "accept"):
            check(client.edit(op, **fact), description["paths"]["/api/edits"]["post"])
        for path, operations in description["paths"].items():
            name = path.removeprefix("/api/")
            answer = client.get(name, **given.get(name, {}))
            assert answer, name
            check(answer, operations["get"])
