"""Train NodePiece with more and fewer anchors, and record how well each vocabulary ranks.

    python benchmarks/anchor_sweep.py DATA --results benchmarks/anchor_sweep.jsonl

Each finished run adds a line to the results, so a sweep that is stopped goes on where it was.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from command import measure

Result = dict[str, Any]


@dataclass(frozen=True)
class Sweep:
    options: str
    relations_per_node: int
    anchors: tuple[int, ...]


# Each is its preset, made cheaper by these options and by fewer anchors for each entity.
SWEEPS = {
    "wn18rr": Sweep("--epochs 100", 4, (100, 500, 2000, 10000)),
    "fb15k237": Sweep("--dim 128 --learning-rate 0.05 --epochs 16", 20, (100, 1000, 7000)),
}
ANCHORS_PER_NODE = 20


def run(linkwise: str, data: Path, anchors: int) -> Result:
    sweep = SWEEPS[data.name]
    vocabulary = ["--anchors", anchors, "--anchors-per-node", ANCHORS_PER_NODE]
    vocabulary += ["--relations-per-node", sweep.relations_per_node]
    options = ["--model", "nodepiece", "--preset", data.name, *sweep.options.split(), *vocabulary]
    common = ["--threads", 1, "--json"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model"
        trained = measure(linkwise, "train", data, "-o", file, *options, "--valid", "none", *common)
        ranked = measure(linkwise, "eval", file, data, "--split", "valid", "--seen-only", "--without-simple", *common)
    tokens = measure(linkwise, "tokenize", data, *vocabulary, *common).report
    return {
        "data": data.name,
        "anchors": anchors,
        "mrr": round(ranked.report["mrr"], 4),
        "hits@10": round(ranked.report["hits@10"], 4),
        "ambiguous": round(tokens["ambiguous"] / tokens["entities"], 3),
        "parameters": trained.report["parameters"],
        "epochs": round(trained.report["epochs"]),
        "cpu_seconds": round(trained.cpu_seconds, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds wn18rr and fb15k237")
    parser.add_argument("--results", type=Path, required=True, help="a file of JSON lines to add to")
    parser.add_argument("--only", choices=list(SWEEPS), help="sweep one graph")
    parser.add_argument("--linkwise", default="linkwise", help="the program to run")
    args = parser.parse_args()
    lines = args.results.read_text().splitlines() if args.results.exists() else []
    done = {(row["data"], row["anchors"]) for row in map(json.loads, lines)}
    for name in [args.only] if args.only else SWEEPS:
        for anchors in SWEEPS[name].anchors:
            if (name, anchors) not in done:
                line = json.dumps(run(args.linkwise, args.data / name, anchors))
                print(line, flush=True)
                with args.results.open("a") as out:
                    print(line, file=out)


if __name__ == "__main__":
    main()
