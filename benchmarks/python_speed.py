"""Time the same training through Python and through the command, and print the ratio.

    python benchmarks/python_speed.py "$(linkwise download wn18rr)" --binary target/release/linkwise

The two take turns, on an idle machine. Python has its progress bar and a callback; both write a model and checkpoints.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from command import measure

SCRIPT = """
import json, sys, linkwise
model = linkwise.train(sys.argv[1], sys.argv[2], on_epoch=lambda at: None, **json.loads(sys.argv[3]))
print(json.dumps(model.training))
"""


def timed(*command: object) -> tuple[float, float]:
    """The seconds of the training, and of the whole process."""
    started = time.perf_counter()
    return measure(*command).report["seconds"], time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--binary", required=True, help="the command, as cargo builds it")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--settings", type=json.loads, default={"model": "nbfnet", "max_steps": 40, "validation_triples": 50}
    )
    given = parser.parse_args()
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.settings.items()]
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "model"
        for _ in range(given.rounds):
            native = timed(given.binary, "train", given.data, "-o", output, "--json", *flags)
            python = timed(sys.executable, "-c", SCRIPT, given.data, output, json.dumps(given.settings))
            ratios.append([ours / theirs for ours, theirs in zip(python, native, strict=True)])
            print(f"command {native[0]:.2f} s, {native[1]:.2f} s in all; Python {python[0]:.2f} s, {python[1]:.2f} s")
    for name, values in zip(("training", "whole process"), zip(*ratios, strict=True), strict=True):
        print(
            f"{name}: Python takes {statistics.median(values):.3f} of the time ({min(values):.3f} to {max(values):.3f})"
        )


if __name__ == "__main__":
    main()
