"""The commands of the guides, and those that the README gives for one's own file, run as they are written.

Only the amount of work is changed, so figures that come from a model are not compared. Public data is copied from the
reference folder, and nothing uses the network.
"""

import os
import re
import shlex
from pathlib import Path

import pytest
from refresh_guides import BLOCK, GUIDES, ROOT, Step, Terminal, reference_folder, steps_of
from served import Client, serving

LIMIT = re.compile(r" --(?:epochs|max-steps|max-time) \S+")
LESS_WORK = {"train": "--max-steps 4 --validation-triples 30", "eval": "--sample 50", "discover": "--budget 1s"}
# What these print depends on no model.
EXACT = {"inspect", "split", "download"}

needs_reference = pytest.mark.skipif(reference_folder() is None, reason="LINKWISE_REFERENCE is not set")


def steps_in(page):
    return [step for block in BLOCK.finditer(page.read_text("utf-8")) for step in steps_of(block)]


def follow(step, terminal):
    words = shlex.split(step.command, comments=True)
    verb = words[1] if words[0] == "linkwise" else None
    if verb == "serve":
        with serving("linkwise", *words[2:], environment=terminal.environment) as server:
            assert Client(server.url).get("overview")
    elif verb in LESS_WORK:
        terminal.run(f"{LIMIT.sub('', step.command.partition(' #')[0])} {LESS_WORK[verb]}")
    elif verb in EXACT and step.shown:
        assert terminal.show(step) == step.shown, f"run scripts/refresh_guides.py, for: {step.command}"
    else:
        terminal.run(step.command)


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    terminal = Terminal(tmp_path, Path(os.environ["LINKWISE_BINARY"]), reference_folder())
    monkeypatch.chdir(terminal.folder)
    return terminal


def test_the_guides_have_commands():
    assert GUIDES
    for guide in GUIDES:
        assert any(step.command.startswith("linkwise ") and step.shown for step in steps_in(guide)), guide.name


@needs_reference
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.name)
def test_a_guide_can_be_followed(guide, terminal):
    for step in steps_in(guide):
        follow(step, terminal)


def test_the_readme_works_on_a_file_of_ones_own(terminal):
    drugs = ["Aspirin", *(f"drug {number}" for number in range(1, 120))]
    diseases = ["migraine", *(f"disease {number}" for number in range(1, 20))]
    rows = ["head,relation,tail"]
    rows += [f"gene {number},causes,{disease}" for number, disease in enumerate(diseases)]
    rows += [f"{drug},binds,gene {number % 20}" for number, drug in enumerate(drugs)]
    rows += [f"{drug},treats,{diseases[number % 20]}" for number, drug in enumerate(drugs) if drug != "Aspirin"]
    (terminal.folder / "facts.csv").write_text("\n".join(rows) + "\n", "utf-8")

    steps = [step for step in steps_in(ROOT / "README.md") if step.command.startswith("linkwise ")]
    assert len(steps) > 5
    for step in steps:
        follow(step, terminal)


def test_output_is_cut_as_the_guide_cuts_it(terminal):
    command = "echo note >&2; printf 'a\\nb\\nc\\n'"
    assert terminal.show(Step(command, [])) == ["note", "a", "b", "c"]
    assert terminal.show(Step(command, ["…"])) == ["…", "a", "b", "c"]
    assert terminal.show(Step(command, ["…", "old", "…"])) == ["…", "a", "…"]
    with pytest.raises(RuntimeError, match="status 2"):
        terminal.run("linkwise no-such-command | cat")
