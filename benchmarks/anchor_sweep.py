"""Sweep NodePiece's anchors against anchors per node, with short runs of equal length, and plot the result.

    python benchmarks/anchor_sweep.py DATA/fb15k237 DATA/wn18rr --results sweep.jsonl --plot sweep.svg

Needs matplotlib. Each finished run adds a line to the results, so a sweep that is stopped goes on where it was.
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path
from typing import Any

from command import measure

RECIPE = """--model nodepiece --decoder complex --dim 32 --dropout 0 --learning-rate 0.1 --batch-size 2048
    --shared-negatives 512 --max-steps 400 --validation-triples 1 --validate-every 400 --threads 1 --json"""
Result = dict[str, Any]


def run(linkwise: str, data: Path, anchors: int, per_node: int) -> Result:
    vocabulary = ["--anchors", anchors, "--anchors-per-node", per_node]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model"
        trained = measure(linkwise, "train", data, "-o", file, *RECIPE.split(), *vocabulary)
        ranked = measure(linkwise, "eval", file, data, "--split", "valid", "--seen-only", "--threads", 1, "--json")
    tokens = measure(linkwise, "tokenize", data, *vocabulary, "--json").report
    return {
        "data": data.name,
        "anchors": anchors,
        "per_node": per_node,
        "mrr": round(ranked.report["mrr"], 4),
        "ambiguous": round(tokens["ambiguous"] / tokens["entities"], 3),
        "parameters": trained.report["parameters"],
        "cpu_seconds": round(trained.cpu_seconds, 1),
    }


def plot(results: list[Result], names: list[str], counts: list[int], slots: list[int], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "linkwise"})
    figure, panels = pyplot.subplots(1, len(names), figsize=(4.5 * len(names), 3.4), squeeze=False, layout="tight")
    for name, panel in zip(names, panels[0], strict=True):
        mrr = {(row["anchors"], row["per_node"]): row["mrr"] for row in results if row["data"] == name}
        for per_node, marker in zip(slots, itertools.cycle("os^"), strict=False):
            values = [mrr[anchors, per_node] for anchors in counts]
            panel.semilogx(counts, values, marker=marker, label=f"{per_node} per entity")
        panel.axhline(mrr[0, 0], color="gray", linestyle=":", label="relations alone")
        panel.set(title=name, xlabel="anchors", ylabel="validation MRR")
        panel.set_ylim(0, 1.1 * max(mrr.values()))
        panel.set_xticks(counts, [f"{anchors:,}" for anchors in counts])
        panel.minorticks_off()
    panels[0][0].legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description="Train NodePiece for each vocabulary, and plot validation MRR.")
    parser.add_argument("data", type=Path, nargs="+", help="folders with train and valid")
    parser.add_argument("--results", type=Path, required=True, help="a file of JSON lines to add to")
    parser.add_argument("--plot", type=Path, required=True, help="the picture to write")
    parser.add_argument("--anchors", type=int, nargs="+", default=[20, 100, 500, 5000], help="numbers to try")
    parser.add_argument("--per-node", type=int, nargs="+", default=[3, 20], help="anchors per entity to try")
    parser.add_argument("--linkwise", default="linkwise", help="the program to run")
    args = parser.parse_args()
    results = [json.loads(line) for line in args.results.read_text().splitlines()] if args.results.exists() else []
    done = {(row["data"], row["anchors"], row["per_node"]) for row in results}
    for data in args.data:
        for anchors, per_node in [(0, 0), *itertools.product(args.anchors, args.per_node)]:
            if (data.name, anchors, per_node) not in done:
                results.append(run(args.linkwise, data, anchors, per_node))
                with args.results.open("a") as out:
                    print(json.dumps(results[-1]), file=out)
    plot(results, [data.name for data in args.data], args.anchors, args.per_node, args.plot)


if __name__ == "__main__":
    main()
