"""Node classification in Python is the command's."""

import pickle

import linkwise
import pandas
import polars
import pytest
from conftest import command, write_rows
from linkwise import classify, errors

FACTS = [(f"p{number}", ("wrote", "sang")[number % 2], f"work{number}") for number in range(60)]
LABELS = [(f"p{number}", ("author", "singer")[number % 2]) for number in range(60)]
# An entity's one edge tells its class.
BY_RELATIONS = {"anchors": 0, "edge_dropout": 0, "valid_share": 0, "progress": False}
QUICK = {"dim": 8, "max_steps": 30, "progress": False}


def test_a_folder_gives_the_commands_classifier(tmp_path):
    folder = tmp_path / "people"
    folder.mkdir()
    write_rows(folder / "train.tsv", FACTS)
    for split, rows in {"train": LABELS[:30], "valid": LABELS[30:40], "test": LABELS[40:]}.items():
        write_rows(folder / f"labels-{split}.tsv", rows)
    command("classify", "train", folder, "-o", tmp_path / "theirs", "--dim=8", "--max-steps=30", "--seed=3")
    classify.train(folder, output=tmp_path / "ours", seed=3, **QUICK)
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    classifier = pickle.loads(pickle.dumps(classify.load(tmp_path / "theirs")))
    assert dict(classifier.evaluate(folder)) == command("classify", "eval", tmp_path / "ours", folder)
    theirs = command("classify", "predict", tmp_path / "ours", folder, "--entity=p41", "--entity=p40", "-k2")
    assert list(classifier.predict(folder, ["p41", "p40"], k=2)) == theirs
    with pytest.raises(errors.DataError, match="is an input"):
        classify.train(folder, output=folder / "labels-test.tsv", **QUICK)


def test_every_form_of_labels_gives_the_same_classifier():
    known = LABELS[:40]
    forms = [dict(known), pandas.Series(dict(known)), polars.DataFrame(known, ["entity", "class"], orient="row")]
    expected = classify.train(FACTS, known, **QUICK).predict(FACTS)
    assert all(classify.train(FACTS, labels, **QUICK).predict(FACTS) == expected for labels in forms)


def test_several_classes_and_types():
    several = {entity: [kind, "person"] for entity, kind in LABELS[:40]}
    classifier = classify.train(FACTS, several, **BY_RELATIONS)
    assert set(classifier.predict(FACTS, ["p41"])["class"]) == {"singer", "person"}
    typed = linkwise.Graph(FACTS, nodes=[(entity, None, kind) for entity, kind in LABELS])
    result = classify.train(typed, types=True, label_share=0.7, **BY_RELATIONS).evaluate(typed, types=True)
    assert result["accuracy"] == 1 and sorted(result.by_class()["class"]) == ["author", "singer"]


def test_failures_are_specific(tmp_path, model):
    model.save(tmp_path / "links")
    with pytest.raises(errors.UnsuitableError, match="predicts links"):
        classify.load(tmp_path / "links")
    for wrong, message in [({}, "`labels`"), ({"labels": LABELS, "types": True}, "only one"), ({"dim": "x"}, "dim: ")]:
        with pytest.raises(errors.SettingsError, match=message):
            classify.train(FACTS, **wrong)
