"""Train each table model with its defaults, rank the test split, and print the rows of a Markdown table.

python benchmarks/table_quality.py DATA/umls DATA/codex-s [--linkwise PATH]
"""

import argparse
import tempfile
from pathlib import Path

from command import measure

MODELS = ["TransE", "DistMult", "ComplEx", "RotatE", "PairRE", "AutoSF"]


def cells(linkwise: str, data: Path, model: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model"
        trained = measure(linkwise, "train", data, "-o", file, "--model", model.lower(), "--threads", 1, "--json")
        ranked = measure(linkwise, "eval", file, data, "--json").report
    return f"{ranked['mrr']:.3f} | {ranked['hits@10']:.3f} | {trained.cpu_seconds:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description="Print MRR, Hits@10 and the CPU time of training, per data set.")
    parser.add_argument("data", type=Path, nargs="+", help="folders with train, valid and test")
    parser.add_argument("--linkwise", default="linkwise", help="the program to run")
    args = parser.parse_args()
    for model in MODELS:
        print(f"| {model} | {' | '.join(cells(args.linkwise, data, model) for data in args.data)} |", flush=True)


if __name__ == "__main__":
    main()
