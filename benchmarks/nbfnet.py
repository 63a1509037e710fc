"""Time NBFNet's training and ranking beside the PyTorch baseline, and print the ratios.

    python benchmarks/nbfnet.py "$(linkwise download wn18rr)" --batch-size 128
    python benchmarks/nbfnet.py "$(linkwise download fb15k237)" --batch-size 64 --ultra ultra_4g

Needs cargo and torch, on an idle Linux or macOS machine. Both do the same job: d = 32, six layers, PNA, 32 negatives.
A training query is one triple with its negatives through forward, backward and the optimiser. A ranking query scores
every entity; equal queries, which linkwise answers once, count once. Reading the files is not timed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from command import measure

ROOT = Path(__file__).resolve().parent.parent
# An allocator that keeps its pages doubles PyTorch's speed on large graphs.
KEEP_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "16000000000"}


@dataclass(frozen=True)
class Speed:
    per_second: float
    peak_mib: float


def baseline(data: Path, steps: int) -> dict[str, Speed]:
    """The better of the baseline's batch sizes, for each job."""
    script = ROOT / "benchmarks/baseline/nbfnet_torch.py"
    command = [sys.executable, script, data, "--steps", steps]
    runs = [measure(*command, "--batch", batch, environment=KEEP_PAGES) for batch in (1, 4)]
    return {
        job: Speed(*max((run.report[f"{job}_queries_per_second"], run.peak_mib) for run in runs))
        for job in ("train", "rank")
    }


def training(binary: Path, data: Path, model: Path, batch_size: int, seconds: int) -> Speed:
    recipe = ["--preset", "published", "--batch-size", batch_size, "--valid", "none", "--max-time", f"{seconds}s"]
    run = measure(binary, "train", data, "-o", model, *recipe, "--json")
    return Speed(run.report["steps"] * batch_size / run.report["seconds"], run.peak_mib)


def ranking(binary: Path, data: Path, model: Path, folder: Path, options: list[object]) -> Speed:
    ranks = folder / "ranks.jsonl"
    run = measure(binary, "eval", model, data, "--ranks", ranks, "--without-simple", *options, "--json")
    rows = [json.loads(line) for line in ranks.read_text().splitlines()]
    queries = {(row["side"], row["relation"], row["head" if row["side"] == "tail" else "tail"]) for row in rows}
    return Speed(len(queries) / run.report["seconds"], run.peak_mib)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with train.tsv, valid.tsv and test.tsv")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=15, help="how long linkwise trains")
    parser.add_argument("--sample", type=int, default=500, help="the validation triples that NBFNet ranks")
    parser.add_argument("--baseline-steps", type=int, default=3)
    parser.add_argument("--ultra", type=Path, metavar="MODEL", help="also time this ULTRA on the test set")
    parser.add_argument("--ultra-sample", type=int, default=10**9, help="the test triples that it ranks, if not all")
    parser.add_argument("--binary", type=Path, help="the linkwise to time, in place of a fresh release build")
    options = parser.parse_args()

    if options.binary is None:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    binary, data = options.binary or ROOT / "target/release/linkwise", options.data
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, sample = folder / "nbfnet.model", ["--split", "valid", "--sample", options.sample]
        ours = [
            ("training", "train", training(binary, data, model, options.batch_size, options.seconds)),
            ("ranking", "rank", ranking(binary, data, model, folder, sample)),
        ]
        if options.ultra:
            speed = ranking(binary, data, options.ultra, folder, ["--sample", options.ultra_sample])
            ours.append(("ULTRA ranking", "rank", speed))
    theirs = baseline(data, options.baseline_steps)

    print(f"{data.name}, {os.cpu_count()} cores, {time.strftime('%Y-%m-%d')}; queries a second, and peak MiB")
    print(f"{'':15}{'linkwise':>10}{'PyTorch':>10}{'ratio':>8}{'linkwise':>10}{'PyTorch':>10}")
    for label, job, own in ours:
        other = theirs[job]
        speeds = f"{own.per_second:10.1f}{other.per_second:10.3f}{own.per_second / other.per_second:8.0f}"
        print(f"{label:15}{speeds}{own.peak_mib:10.0f}{other.peak_mib:10.0f}")


if __name__ == "__main__":
    main()
