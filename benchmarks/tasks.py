"""Measure the GNN, relation prediction and node classification, and print their rows for docs/results.md.

python benchmarks/tasks.py DATA gnn relations classes [--linkwise PATH]
"""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from command import Measured, measure


@dataclass(frozen=True)
class Bench:
    linkwise: str
    data: Path
    model: Path

    def run(self, verb: str, name: str, training: str, ranking: str = "", seeds: int = 1) -> list[Measured]:
        """For each seed, the figures on the test split with the CPU time of training."""
        start, data, runs = [self.linkwise, *verb.split()], self.data / name, []
        for seed in range(seeds):
            options = [*training.split(), "--seed", seed, "--threads", 1, "--json"]
            trained = measure(*start, "train", data, "-o", self.model, *options)
            tested = measure(*start, "eval", self.model, data, *ranking.split(), "--threads", 1, "--json")
            runs.append(Measured(trained.report | tested.report, trained.cpu_seconds, trained.peak_mib))
        return runs


def row(labels: list[str], runs: list[Measured], *figures: str) -> str:
    """A figure whose name starts with ~ is the baseline's."""

    def cell(figure: str) -> str:
        values = [run.report["baseline"][figure[1:]] if figure[0] == "~" else run.report[figure] for run in runs]
        spread = f" ({min(values):.3f} to {max(values):.3f})" if min(values) < max(values) else ""
        return f"{statistics.mean(values):.3f}{spread}"

    seconds = statistics.mean(run.cpu_seconds for run in runs)
    return f"| {' | '.join([*labels, *map(cell, figures)])} | {seconds:.0f} s |"


def gnn(bench: Bench) -> Iterator[str]:
    for name, limit, seeds in [("fb237_v1", "", 3), ("ilpc2022-small", " --max-steps 400", 1)]:
        runs = bench.run("", name, f"--model nodepiece{limit}", seeds=seeds)
        yield row([f"`{name}{limit}`", str(seeds)], runs, "hits@10_50", "mrr", "hits@10", "~mrr")


def relations(bench: Bench) -> Iterator[str]:
    for training, ranking in [
        ("--model nodepiece --epochs 2", ""),
        ("--model complex --epochs 2", ""),
        ("--model rotate --epochs 2", ""),
        ("--model nbfnet --layers 2 --max-steps 2000 --valid none", "--sample 500"),
    ]:
        runs = bench.run("", "fb15k237", f"{training} --task relation", ranking)
        yield row([f"`{training}`"], runs, "mrr", "hits@1", "hits@10", "~mrr")


def classes(bench: Bench) -> Iterator[str]:
    kept = " ".join(f"--keep http://swrc.ontoware.org/ontology#{name}" for name in ("member", "head"))
    for label, name, training, seeds in [
        ("AIFB", "aifb", "", 5),
        ("AIFB, keeping `member` and `head`", "aifb", kept, 5),
        ("WD50K, 5% of the labels", "wd50k", "--label-share 0.05", 3),
    ]:
        runs = bench.run("classify", name, training, seeds=seeds)
        yield row([label, str(seeds)], runs, "accuracy", "roc_auc", "average_precision", "~accuracy")


def main() -> None:
    tasks = {task.__name__: task for task in (gnn, relations, classes)}
    parser = argparse.ArgumentParser(description="Print test figures, those of the baseline, and training's CPU time.")
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("tasks", nargs="+", choices=tasks)
    parser.add_argument("--linkwise", default="linkwise", help="the program to run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for task in args.tasks:
            for line in tasks[task](Bench(args.linkwise, args.data, Path(folder) / "model")):
                print(line, flush=True)


if __name__ == "__main__":
    main()
