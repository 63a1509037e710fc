"""Rows in memory give the graph that a file of them gives."""

import copy
import datetime
import json
import pickle
from collections import namedtuple

import linkwise
import networkx
import numpy
import pandas
import polars
import pytest
import rdflib
from conftest import command, fact_rows, write_rows
from linkwise import Graph, errors

ROWS = [("a", "r", "b"), ("b", "s", "é c"), ("#a", "r", "é c")]
COLUMNS = {"source": ["a", "b", "#a"], "type": ["r", "s", "r"], "target": ["b", "é c", "é c"]}
Fact = namedtuple("Fact", ["tail", "relation", "head"])


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        iter(ROWS),
        numpy.array(ROWS),
        numpy.array([[cell.encode() for cell in row] for row in ROWS]),
        list(numpy.array(ROWS)),
        COLUMNS,
        [dict(zip(("subject", "predicate", "object"), row, strict=True)) for row in ROWS],
        [Fact(*reversed(row)) for row in ROWS],
        pandas.DataFrame(ROWS),
        pandas.DataFrame(COLUMNS, index=[7, 7, 3]).astype("category")[["target", "source", "type"]],
        polars.DataFrame(COLUMNS),
        polars.DataFrame(COLUMNS).lazy(),
        polars.DataFrame(ROWS, orient="row"),
        Graph(ROWS).triples(),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_kind_of_table_gives_the_same_graph(data):
    assert {tuple(row) for row in Graph(data).triples().rows} == set(ROWS)


def test_a_frame_is_numbered_as_its_file_is(tmp_path):
    assert Graph(fact_rows()).entities == Graph(write_rows(tmp_path / "facts.tsv", fact_rows())).entities


def test_a_first_row_that_looks_like_a_header_is_a_triple():
    assert len(Graph([("source", "type", "target"), ("a", "r", "b")])) == 2


@pytest.mark.parametrize("dtype", [numpy.int32, numpy.uint64, numpy.float32, numpy.float64])
def test_numbers_are_ids_whatever_their_type(dtype):
    array = numpy.array([[1, 0, 2], [2, 0, 3]], dtype)
    for data in (array, [tuple(row) for row in array], pandas.DataFrame(array)):
        assert Graph(data).entities == ["1", "2", "3"]
    assert linkwise.paths(array, array[0, 0], method="distance", to=3)["value"] == [2]


def test_weights_names_and_types_come_along():
    roads = pandas.DataFrame({"from": [1, 2, 1], "to": [2, 3, 3], "weight": [1.0, 1.5, 9.0]})
    nodes = pandas.DataFrame(
        {"id": [1, 2, 3], "name": ["Oslo", None, "Bergen"], "type": [["city", "port"], [], ["city"]]}
    )
    graph = Graph(roads, nodes=nodes, relations=[("edge", "road to")])
    (found,) = linkwise.paths(graph, "Oslo", method="distance", to="Bergen")
    assert (found["value"], found["path"], found["entity_name"]) == (2.5, ["1", "2", "3"], "Bergen")
    answers = linkwise.load("degree").predict(graph, tail="Bergen", relation="road to", type="port", include_known=True)
    assert answers["head_name"] == ["Oslo"]


def test_files_and_frames_mix(folder, graph):
    mixed = Graph(folder / "train.tsv", valid=graph.triples("valid").to_polars(), test=folder / "test.tsv")
    assert all(mixed.triples(split) == graph.triples(split) for split in ("train", "valid", "test"))
    assert Graph(folder, valid=ROWS).triples("valid").rows == [list(row) for row in ROWS]


def test_unknown_column_names_are_not_guessed():
    frame = pandas.DataFrame({"disease": ["migraine"], "how": ["treats"], "drug": ["Aspirin"]})
    with pytest.raises(errors.DataError, match="`columns"):
        Graph(frame)
    assert Graph(frame, columns=["drug", "how", 1]).triples().rows == [["Aspirin", "treats", "migraine"]]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ([("a", "r", "b"), ("a", "r", None)], "row 2: the tail is missing"),
        (pandas.DataFrame({"head": [1, None], "tail": [2, 3]}), "row 2: the head is missing"),
        (pandas.DataFrame({"head": ["a", None], "tail": ["b", "c"]}, dtype="string"), "row 2: the head is missing"),
        (polars.DataFrame({"head": ["a", None], "tail": ["b", "c"]}), "row 2: the head is missing"),
        ([(None, None, None)], "row 1: the head is missing"),
        ([("a", "r", "b"), ("a", "r")], "row 2: expected 3 values but found 2"),
        ([("a", "r", ["b", "c"])], "not a single value"),
        ([("a", "r", "b", "heavy")], "not a plain finite number"),
        ([("a", "r", "\udc80")], "not valid Unicode"),
        ({"head": ["a"], "tail": []}, "equal length"),
        (("a", "r", "b"), "single row in a list"),
        (numpy.zeros((3, 50)), "column 1"),
        ([], "no triples"),
    ],
)
def test_bad_rows_are_named(data, problem):
    with pytest.raises(errors.DataError, match=problem):
        Graph(data)


def test_a_missing_file_is_a_file_not_found_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.tsv"):
        Graph(tmp_path / "absent.tsv")


def test_notes_go_to_the_logger(caplog):
    Graph(ROWS * 2)
    assert "3 duplicate rows" in caplog.text


@pytest.mark.parametrize(
    ("flag", "option"),
    [
        ("--target=born", {"target": "born"}),
        ("--inductive", {"inductive": True}),
        ("--new-entities=0.2", {"new_entities": 0.2}),
    ],
)
def test_split_is_the_commands(tmp_path, flag, option):
    source = write_rows(tmp_path / "facts.tsv", fact_rows() + [(f"p{at}", "born", f"c{at % 7}") for at in range(200)])
    command("split", source, "-o", tmp_path / "theirs", "--seed", 3, flag)
    parts = linkwise.split(source, tmp_path / "ours", seed=3, **option)
    for file in (tmp_path / "theirs").iterdir():
        assert file.read_bytes() == (tmp_path / "ours" / file.name).read_bytes()
    assert parts.triples("test") == Graph(tmp_path / "theirs").triples("test")


def test_inspect_paths_and_tokens_are_the_commands(folder, graph):
    assert dict(graph.inspect()) == command("inspect", folder)
    assert list(linkwise.paths(graph, "p1", method="ppr", k=5)) == command(
        "paths", folder, "--from=p1", "--method=ppr", "-k5"
    )
    tokens = linkwise.tokenize(graph, anchors=20, entity="p1", seed=2)
    assert list(tokens.tokens) == command("tokenize", folder, "--anchors=20", "--entity=p1", "--seed=2")
    assert tokens["anchors"] == 20


@pytest.mark.parametrize("inductive", [False, True])
def test_a_graph_survives_pickling_and_packing(tmp_path, inductive):
    weighted = [(*row, at) for at, row in enumerate(fact_rows())]
    graph = linkwise.split(Graph(weighted, nodes=[("p1", "Ada", "person")]), inductive=inductive)
    graph.pack(tmp_path / "facts.pack")
    for twin in (pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph), Graph(tmp_path / "facts.pack")):
        assert twin.entities == graph.entities
        assert all(twin.triples(split) == graph.triples(split) for split in linkwise._graph.SPLITS)


def sorted_rows(graph):
    return sorted(graph.triples().rows, key=str)


def works(kind):
    graph = kind()
    graph.add_node("mill", name="Old Mill", type="Site")
    graph.add_edge("mill", "yard", relation="supplies", weight=0.5)
    graph.add_edge("yard", 7, relation="owns", weight=2)
    return graph


def keyed():
    return networkx.MultiDiGraph([("mill", "yard", "supplies", {}), ("mill", "yard", "owns", {})])


@pytest.mark.parametrize(
    ("graph", "relations"),
    [
        (works(networkx.Graph), {"supplies", "owns"}),
        (works(networkx.MultiDiGraph), {"supplies", "owns"}),
        (keyed(), {"supplies", "owns"}),
        (networkx.karate_club_graph(), {"edge"}),
    ],
)
def test_a_networkx_graph_is_what_its_files_hold(tmp_path, graph, relations):
    ours = Graph(graph)
    assert (len(ours), set(ours.relations)) == (graph.number_of_edges(), relations)
    networkx.write_graphml(graph, tmp_path / "g.graphml")
    (tmp_path / "g.json").write_text(json.dumps(networkx.node_link_data(graph, edges="links")))
    for name in ("g.graphml", "g.json"):
        assert Graph(tmp_path / name).triples() == ours.triples()


def test_networkx_gives_names_weights_and_directions(tmp_path):
    (found,) = linkwise.paths(works(networkx.Graph), 7, method="distance", to="Old Mill")
    assert (found["entity"], found["value"]) == ("mill", 2.5)
    assert Graph(networkx.grid_2d_graph(1, 2)).entities == ["(0, 0)", "(0, 1)"]
    networkx.write_edgelist(networkx.karate_club_graph(), tmp_path / "club.txt")
    assert Graph(tmp_path / "club.txt").triples() == Graph(networkx.karate_club_graph()).triples()


TURTLE = """@prefix e: <http://x/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
e:mill a e:Site ; rdfs:label "Mühle"@de, "The \\"old\\" mill"@en ; e:built 1850 ; e:supplies e:yard .
"""


@pytest.mark.parametrize("form", ["turtle", "nt", "xml", "json-ld", "trig"])
def test_an_rdflib_graph_is_what_its_files_hold(tmp_path, form):
    graph = rdflib.Graph().parse(data=TURTLE)
    graph.serialize(tmp_path / "g", format=form, encoding="utf-8")
    ours = Graph(graph)
    assert sorted_rows(ours) == sorted_rows(Graph(tmp_path / "g"))
    assert (len(ours), ours.triples()["head_name"][0]) == (2, 'The "old" mill')


def test_rdflibs_prefixes_and_named_graphs_come_along_and_survive_pickling():
    dataset = rdflib.Dataset().parse(data="@prefix e: <http://x/> . e:g { e:a e:on e:b . }", format="trig")
    graph = pickle.loads(pickle.dumps(Graph(dataset)))
    assert linkwise.paths(graph, "e:a", method="distance", to="e:b")["entity"] == ["http://x/b"]


def test_a_frame_is_what_its_workbook_and_its_parquet_file_hold(tmp_path):
    days = [datetime.datetime(2024, 1, day) for day in (3, 1, 2)]
    columns = {"head": [1.0, 2.0, 3.0], "tail": [2, 3, 1], "when": days}
    pandas.DataFrame(columns).to_excel(tmp_path / "g.xlsx")
    polars.DataFrame(columns | {"vector": [[0.5]] * 3}).write_parquet(tmp_path / "g.parquet")
    for data in (pandas.DataFrame(columns), tmp_path / "g.xlsx", tmp_path / "g.parquet"):
        parts = linkwise.split(data, time="when", valid=0, test=0.3)
        assert parts.triples("test").rows == [["1", "edge", "2"]]


def test_separate_sets_of_ids_survive_splitting_and_pickling():
    loans = {"reader": [1, 1, 2, 2], "book": [1, 2, 2, 1], "day": [1, 2, 8, 9]}
    books = {"book": [(1, "Dune"), (2, "Emma")]}
    graph = Graph(loans, columns="reader,book", id_sets=("reader", "book"), set_nodes=books, time="day")
    parts = linkwise.split(pickle.loads(pickle.dumps(graph)), time="day", per_head=True, valid=0, test=0.5)
    held_out = pickle.loads(pickle.dumps(parts)).triples("test")
    assert (held_out["head"], held_out["tail"], held_out["tail_name"]) == (["1", "2"], ["2", "1"], ["Emma", "Dune"])
    assert held_out["head_type"] == ["reader", "reader"]
    with pytest.raises(errors.SettingsError, match="the times of 'day'"):
        linkwise.split(graph, time="book")
