"""Measure `discover` and `audit`, for docs/results.md. DATA is the folder that holds the data sets.

python benchmarks/findings.py DATA treatments errors [--linkwise PATH]
"""

import argparse
import bisect
import shutil
import tempfile
from pathlib import Path
from typing import Any

from command import measure


def treatments(linkwise: str, data: Path, folder: Path, seeds: list[int]) -> None:
    """From Hetionet's sample to a report on its 50 best new treatments."""
    edges = data / "hetionet/edges.sif.gz"
    nodes = data / "hetionet/nodes.tsv.gz"
    model = folder / "model"
    for seed in seeds:
        split = folder / f"hetionet-{seed}"
        common = ["--target", "CtD", "--seed", seed, "--threads", 1, "--json"]
        measure(linkwise, "split", edges, "--nodes", nodes, "-o", split, *common)
        trained = measure(linkwise, "train", split, "-o", model, *common)
        found = measure(linkwise, "discover", model, split, "--threads", 1, "--json")
        rows: Any = found.report
        expected = sum(row["probability"] for row in rows)
        in_test = sum(row["known"] == "test" for row in rows)
        seconds = trained.cpu_seconds + found.cpu_seconds
        print(f"seed {seed}: {in_test} test treatments, {expected:.1f} expected, {seconds:.0f} CPU s", flush=True)


def errors(linkwise: str, data: Path, folder: Path, seeds: list[int]) -> None:
    """CoDEx-S with its false validation triples among the facts that the model learns from."""
    false_rows = (data / "codex-s/valid-negatives.tsv").read_text()
    false = {tuple(line.split()) for line in false_rows.splitlines()}
    (folder / "train.tsv").write_text((data / "codex-s/train.tsv").read_text() + false_rows)
    shutil.copy(data / "codex-s/valid.tsv", folder)
    model = folder / "model"
    measure(linkwise, "train", folder, "-o", model, "--seed", seeds[0], "--threads", 1, "--json")
    audit = measure(linkwise, "audit", model, folder, "-k", 10**6, "--threads", 1, "--json")
    rows: Any = audit.report
    places: dict[bool, list[int]] = {True: [], False: []}
    for place, row in enumerate(rows):
        places[(row["head"], row["relation"], row["tail"]) in false].append(place)
    facts_before = sum(bisect.bisect(places[False], place) for place in places[True])
    auroc = 1 - facts_before / len(places[True]) / len(places[False])
    among_first = sum(place < 1000 for place in places[True])
    print(f"AUROC {auroc:.4f}, {among_first} false triples in the first 1,000, {audit.cpu_seconds:.0f} CPU s")


def main() -> None:
    jobs = {job.__name__: job for job in (treatments, errors)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="+", choices=jobs)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--linkwise", default="linkwise", help="the program to run")
    args = parser.parse_args()
    for job in args.jobs:
        with tempfile.TemporaryDirectory() as folder:
            jobs[job](args.linkwise, args.data, Path(folder), args.seeds)


if __name__ == "__main__":
    main()
