"""The five path methods against NetworkX and SciPy on real graphs, through the check in `benchmarks/paths.py`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARK = Path(__file__).resolve().parent.parent / "benchmarks" / "paths.py"
REFERENCE = os.environ.get("LINKWISE_REFERENCE", "")


@pytest.mark.skipif(not REFERENCE, reason="LINKWISE_REFERENCE is not set")
@pytest.mark.parametrize("name", ["cora", "fb237_v1", "umls", "wn18rr_v1"])
def test_every_method_agrees_with_networkx_or_scipy(name: str) -> None:
    triples = Path(REFERENCE) / "data" / name / "train.tsv"
    command = [sys.executable, str(BENCHMARK), str(triples), "--binary", os.environ["LINKWISE_BINARY"]]
    result = subprocess.run([*command, "--only", "agreement"], capture_output=True, text=True, check=False)
    agreeing = [line.split()[0] for line in result.stdout.splitlines() if "agrees" in line]
    assert agreeing == ["katz", "ppr", "distance", "widest", "reliable"], result.stdout + result.stderr
