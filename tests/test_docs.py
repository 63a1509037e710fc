"""Every Python example in the manual runs, and every link leads somewhere. One page's examples make one script."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ogb_sets import write_ogb_set

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = re.compile(r"^```(?:python|py)\n(.*?)^```", re.MULTILINE | re.DOTALL)
MANUAL = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PAGES = [page for page in MANUAL if EXAMPLE.search(page.read_text("utf-8"))]
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def test_the_python_pages_have_examples():
    assert {"python.md", "scale.md"} <= {page.name for page in PAGES}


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


def prose_of(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors_of(page):
    """The anchors that GitHub gives the page's headings. A repeated heading gets a number."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    names = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{repeat}" if repeat else name for name in names for repeat in range(names.count(name))}


def links_of(page):
    """The file and the anchor of each relative link."""
    targets = re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]*`", "", prose_of(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_the_links_resolve(page):
    links = links_of(page)
    assert [file for file, _ in links if not file.exists()] == []
    assert [f"{file.name}#{anchor}" for file, anchor in links if anchor and anchor not in anchors_of(file)] == []


def test_the_readme_links_to_every_page():
    assert set(ROOT.glob("docs/**/*.md")) <= {file for file, _ in links_of(ROOT / "README.md")}
