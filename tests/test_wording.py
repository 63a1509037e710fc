"""Errors and notes name the package's own keywords and functions, with values that it accepts."""

import inspect
import re
from pathlib import Path
from typing import Any

import linkwise
import pytest
from conftest import QUICK, write_rows
from linkwise import errors

CRATES = Path(__file__).parent.parent / "crates"


def advised_arguments(text: str) -> list[dict[str, Any]]:
    """Each `keyword=value` of a message, as Python reads it."""
    return [eval(f"dict({argument})") for argument in re.findall(r"`(\w+=[^`]+)`", text)]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("start end\nend rest\nrest start\n", [{"header": True}, {"header": False}]),
        ("source,target,label\na,b,1\nb,c,0\n", [{"columns": "source,label,target"}, {"truth": "label"}]),
    ],
)
def test_the_advice_on_reading_can_be_pasted(tmp_path: Path, text: str, advice: list[dict[str, Any]]) -> None:
    path = tmp_path / "graph.txt"
    path.write_text(text)
    with pytest.raises(errors.DataError) as refusal:
        linkwise.Graph(path)
    assert advised_arguments(str(refusal.value)) == advice
    for arguments in advice:
        assert len(linkwise.Graph(path, **arguments)) > 0


def test_the_advice_on_training_can_be_pasted(graph: linkwise.Graph) -> None:
    with pytest.raises(errors.SettingsError) as refusal:
        linkwise.train(graph, prune=10, undirected=True)
    conflict, remedy = advised_arguments(str(refusal.value))
    assert conflict == {"undirected": True}
    assert remedy == {"prune": "none"}
    linkwise.train(graph, **conflict, **remedy, **QUICK | {"max_steps": 1})


def test_a_setting_that_is_out_of_range_has_its_keyword(graph: linkwise.Graph) -> None:
    with pytest.raises(errors.SettingsError, match="^batch_size must be between"):
        linkwise.train(graph, batch_size=0)


def test_a_set_of_ids_has_its_own_table_of_nodes() -> None:
    with pytest.raises(errors.DataError, match=re.escape('`set_nodes={"film": ...}`')):
        linkwise.Graph([(1, 1), (2, 1)], id_sets="cast,film", nodes=[(1, "Dune")])


def test_notes_name_functions(tmp_path: Path, caplog: pytest.LogCaptureFixture) -> None:
    path = write_rows(tmp_path / "dated.tsv", [("a", "r", "b", "2020-01-01"), ("b", "r", "c", "2020-01-02")])
    report = linkwise.Graph(path).inspect()
    for text in (caplog.text, repr(report), report["notes"][0]):
        assert "`linkwise.split(time=4)` uses it" in text


def test_a_job_without_a_function_is_named_as_the_command(tmp_path: Path) -> None:
    with pytest.raises(errors.ModelFileError, match="`linkwise.train` and `linkwise import`"):
        linkwise.load(write_rows(tmp_path / "rows", [("a", "r", "b")] * 5))


def test_the_users_own_text_is_not_reworded(tmp_path: Path) -> None:
    with pytest.raises(errors.MissingFileError, match="my --max-time file"):
        linkwise.Graph(tmp_path / "my --max-time file")


def test_every_setting_that_a_library_names_is_a_keyword(graph: linkwise.Graph) -> None:
    model, classify = linkwise.Model, linkwise.classify
    functions = [linkwise.Graph, linkwise.split, linkwise.paths, linkwise.download, linkwise.train, classify.train]
    functions += [model.predict, model.evaluate, model.discover, model.audit, linkwise.Session]
    keywords = {name.rstrip("_") for function in functions for name in inspect.signature(function).parameters}
    sources = [path.read_text("utf-8") for name in ("graph", "linkwise") for path in CRATES.glob(f"{name}/src/**/*.rs")]
    named = {name for source in sources for name in re.findall(r'\bsetting\("(\w+)"\)', source)}
    assert "learning_rate" in named

    def is_setting_of(train: Any, name: str) -> bool:
        with pytest.raises(errors.SettingsError) as refusal:
            train(graph, **{name: {"no setting": "takes this"}})
        return "unknown field" not in str(refusal.value)

    # `max_memory` is worded as the function `set_max_memory`.
    for name in named - keywords - {"max_memory"}:
        assert is_setting_of(linkwise.train, name) or is_setting_of(classify.train, name), name


def test_a_damaged_file_gives_an_error_and_no_noise(capfd: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(errors.DataError, match="it is damaged"):
        linkwise.Graph(CRATES / "graph/tests/cases/panics.parquet")
    assert capfd.readouterr().err == ""
