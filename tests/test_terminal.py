"""Users' text stays text in a terminal, in every style of output, and stays as it is in a pipe."""

import os
import subprocess

import pytest

pty = pytest.importorskip("pty")
HOSTILE = "b\x1b[2J\x9b31m"


@pytest.fixture
def command(tmp_path):
    (tmp_path / "facts.tsv").write_text(f"a\tr\t{HOSTILE}\n", encoding="utf-8")
    query = ["--head", "a", "--relation", "r", "--include-known"]
    return [os.environ["LINKWISE_BINARY"], "predict", "degree", tmp_path / "facts.tsv", *query]


@pytest.mark.parametrize("style", [[], ["--json"], ["--format", "tsv"], ["--format", "csv"], ["--format", "jsonl"]])
def test_a_terminal_gets_no_control_characters(command, style):
    screen, terminal = pty.openpty()
    subprocess.run([*command, *style], stdout=terminal, check=True)
    shown = b""
    while b"31m" not in shown:
        shown += os.read(screen, 4096)
    assert "\x1b" not in shown.decode() and "\x9b" not in shown.decode()


def test_a_pipe_gets_the_id_unchanged(command):
    assert HOSTILE in subprocess.check_output([*command, "--format", "tsv"]).decode()
