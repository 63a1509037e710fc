"""Features and text, in the forms that Python has them."""

import pickle
from pathlib import Path

import linkwise
import numpy
import pandas
import polars
import pytest
from conftest import fact_rows
from linkwise.errors import DataError

IDS = [f"p{person}" for person in range(201)]
VALUES = numpy.eye(10, dtype=numpy.float32)[numpy.arange(201) % 10]
TEXT = {"model": "text", "max_steps": 60, "validation_triples": 0, "progress": False}


def test_every_form_of_features_gives_the_same_answers(tmp_path):
    indexed = pandas.DataFrame(VALUES, index=IDS)
    indexed.to_csv(tmp_path / "f.csv")
    polars.from_numpy(VALUES).with_columns(id=polars.Series(IDS)).write_parquet(tmp_path / "f.parquet")
    numpy.save(tmp_path / "f.npy", numpy.asfortranarray(VALUES.astype(bool)))
    (tmp_path / "f.ids.tsv").write_text("\n".join(IDS))
    forms = [
        (IDS, VALUES),
        linkwise.Embeddings(IDS, VALUES),
        dict(zip(IDS, VALUES.tolist(), strict=True)),
        indexed,
        indexed.reset_index(names="person"),
        polars.DataFrame({"id": IDS, "vector": VALUES}),
        *(tmp_path / name for name in ("f.csv", "f.parquet", "f.npy")),
    ]
    graphs = [linkwise.Graph(fact_rows(), features=form) for form in forms]
    model = pickle.loads(pickle.dumps(linkwise.train(graphs[0], **TEXT)))
    graphs.append(pickle.loads(pickle.dumps(graphs[0])))
    answers = [model.predict(graph, head="p200", relation="citizen", k=4) for graph in graphs]
    # Three cities borrow the same features from their people as the country does.
    assert "k0" in [row["tail"] for row in answers[0]]
    assert all(other == answers[0] for other in answers)


def test_columns_in_another_order_are_refused(tmp_path):
    frame = pandas.DataFrame(VALUES[:, :3], index=IDS, columns=["age", "height", "weight"])
    model = linkwise.train(linkwise.Graph(fact_rows(), features=frame), **TEXT)
    moved = frame[["age", "weight", "height"]]
    moved.to_csv(tmp_path / "moved.csv")
    for form in [moved, tmp_path / "moved.csv"]:
        graph = pickle.loads(pickle.dumps(linkwise.Graph(fact_rows(), features=form)))
        with pytest.raises(linkwise.errors.UnsuitableError, match="'weight' where the model was trained with 'height'"):
            model.predict(graph, head="p1", relation="citizen")


@pytest.mark.parametrize(
    ("features", "words"),
    [
        (VALUES, "a pair of ids and an array"),
        (pandas.DataFrame(VALUES), "no ids"),
        ((IDS[1:], VALUES), "200 ids"),
        ({"p1": [1, 2], "p2": [1]}, "equally many"),
        ({"p1": [1, float("nan")]}, "NaN"),
        ({"nobody": [1]}, "none of its ids"),
    ],
)
def test_bad_features_are_refused(features, words):
    with pytest.raises(DataError, match=words):
        linkwise.Graph(fact_rows(), features=features)


def test_an_encoder_is_given_as_a_path(tmp_path, monkeypatch):
    monkeypatch.setenv("LINKWISE_CACHE", str(tmp_path))
    tiny = Path(__file__).parent.parent / "crates/text/tests/tiny"
    nodes = {"id": ["p1", "new"], "description": ["red apple", "red apple"]}
    graph = linkwise.Graph(fact_rows(), nodes=nodes)
    linkwise.train(graph, tmp_path / "m", text=tiny, **TEXT)
    model = linkwise.load(tmp_path / "m", text=tiny)
    answer = model.predict(graph, head="new", relation="citizen", k=1, descriptions=True)[0]
    assert answer["head_description"] == "red apple"
