"""What the tests of the Python package share. They run against the installed wheel, as `scripts/test` builds it."""

import json
import os
import subprocess

import linkwise
import pytest
from local_ray import local_ray

QUICK = {"dim": 8, "layers": 2, "max_steps": 60, "progress": False}


def fact_rows():
    """Each `p` has a city, each city a country, and each `p` but `p0` that country too."""
    rows = [(f"c{city}", "in", f"k{city % 10}") for city in range(30)]
    rows += [(f"p{person}", "born", f"c{person % 30}") for person in range(200)]
    return rows + [(f"p{person}", "citizen", f"k{person % 10}") for person in range(1, 200)]


def write_rows(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def command(*arguments):
    """Runs the command that cargo built, and returns the JSON that it prints."""
    words = [os.environ["LINKWISE_BINARY"], *map(str, arguments), "--json"]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "facts"
    linkwise.split(fact_rows(), path)
    return path


@pytest.fixture(scope="session")
def graph(folder):
    return linkwise.Graph(folder)


@pytest.fixture(scope="session")
def model(graph):
    return linkwise.train(graph, **QUICK)


@pytest.fixture(scope="session")
def ray_address():
    with local_ray(cpus=2) as address:
        assert address.startswith("127.0.0.1:")
        yield address
