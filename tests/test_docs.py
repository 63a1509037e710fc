"""Every Python example in the manual runs. Those of one page make one script."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ogb_sets import write_ogb_set

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = re.compile(r"^```(?:python|py)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if EXAMPLE.search(page.read_text("utf-8"))
]


def test_the_python_pages_have_examples():
    assert {"python.md", "ray.md"} <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, request):
    script = "\n".join(EXAMPLE.findall(page.read_text("utf-8")))
    (tmp_path / "examples.py").write_text(script, "utf-8")
    # A script that uses Ray joins the tests' own, as it would join a cluster.
    environment = {"RAY_ADDRESS": request.getfixturevalue("ray_address")} if "import ray" in script else {}
    environment = os.environ | environment
    if "from_ogb" in script:
        # With these two, `ogb` neither downloads the data nor asks for a newer version of itself.
        write_ogb_set(tmp_path / "dataset", "ogbl-biokg")
        (tmp_path / "outdated.py").write_text("raise ImportError")
    result = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
