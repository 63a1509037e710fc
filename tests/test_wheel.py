"""The wheel that `scripts/test` built: what is in it, its stubs, and its use in an environment of its own."""

import json
import os
import signal
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
WHEEL = Path(os.environ.get("LINKWISE_WHEEL", ""))
pytestmark = pytest.mark.skipif(not WHEEL.name, reason="LINKWISE_WHEEL is not set")

STUBTEST = """
[mypy]
ignore_missing_imports = true
[mypy-polars.*,pykeen.*,ray.*,torch.*]
follow_imports = skip
"""
FIRST_USE = """
import importlib.util, linkwise
assert not any(importlib.util.find_spec(name) for name in ("torch", "pandas", "ray"))
graph = linkwise.families(10)
model = linkwise.train(graph, layers=2, max_steps=50)
print(len(model.predict(graph, tail=graph.entities[0], relation="aunt of")))
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    home = tmp_path_factory.mktemp("clean")
    venv.create(home, with_pip=True)
    install = ["-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", WHEEL]
    subprocess.run([home / "bin" / "python", *install], check=True)
    return home / "bin"


def test_one_wheel_serves_every_python_and_holds_only_the_package():
    assert "-cp310-abi3-" in WHEEL.name and "-linux_" not in WHEEL.name
    packed = {name for name in zipfile.ZipFile(WHEEL).namelist() if ".dist-info/" not in name}
    sources = {
        f"linkwise/{file.name}" for pattern in ("*.py", "*.pyi") for file in ROOT.glob(f"python/linkwise/{pattern}")
    }
    assert packed == sources | {"linkwise/py.typed", "linkwise/_native.abi3.so"}


def test_the_stubs_are_those_of_the_module(tmp_path):
    (tmp_path / "mypy.ini").write_text(STUBTEST)
    check = [sys.executable, "-m", "mypy.stubtest", "linkwise._native", "--mypy-config-file", "mypy.ini"]
    result = subprocess.run(check, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_it_trains_and_predicts_without_torch(programs):
    assert subprocess.check_output([programs / "python", "-I", "-c", FIRST_USE], cwd=programs, text=True) == "10\n"


def test_its_command_runs_the_demo(programs):
    assert json.loads(subprocess.check_output([programs / "linkwise", "demo", "--json"], cwd=programs))["mrr"] > 0.9
    assert subprocess.run([programs / "linkwise", "train"], capture_output=True, check=False).returncode == 2


def test_ctrl_c_ends_its_command_at_once(programs):
    with subprocess.Popen([programs / "linkwise", "demo"], stderr=subprocess.PIPE, stdout=subprocess.PIPE) as demo:
        demo.stderr.readline()
        demo.send_signal(signal.SIGINT)
        assert demo.communicate()[0] == b"" and demo.returncode == -signal.SIGINT
