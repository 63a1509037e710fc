"""Time and memory of packing, tokenising and NodePiece's training, on generated graphs.

    python benchmarks/scale.py FOLDER 0.1 1 10

Each size is a multiple of ogbl-wikikg2's. FOLDER gets the files, which take under 2 GB at size 1; a generated
folder that is there is used again. Each stage prints a line of JSON.
"""

import argparse
import json
import time
from pathlib import Path

from command import measure

STAGES = ["generate", "pack", "open", "tokenize", "train"]
TOKENS = ["--anchors", "20000", "--anchors-per-node", "20", "--relations-per-node", "12"]


def commands(folder: Path, size: str, steps: int) -> dict[str, list[object]]:
    text, packed, model = (folder / f"size-{size}{suffix}" for suffix in ["", ".pack", ".model"])
    recipe: list[object] = ["--model", "nodepiece", "--preset", "wikikg2", "--max-steps", steps, "--valid", "none"]
    return {
        "generate": ["generate", "--size", size, "--folder", text],
        "pack": ["pack", text, "-o", packed],
        "open": ["predict", "degree", packed, "--head", "0", "--relation", "r0"],
        "tokenize": ["tokenize", packed, *TOKENS],
        "train": ["train", packed, "-o", model, *recipe],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sizes", nargs="+")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--linkwise", default="target/release/linkwise")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for size in options.sizes:
        for stage, words in commands(options.folder, size, options.steps).items():
            if stage not in options.stages or (stage == "generate" and Path(str(words[-1])).exists()):
                continue
            started = time.monotonic()
            run = measure(options.linkwise, *words, "--threads", options.threads, "--json")
            figures = {"seconds": time.monotonic() - started, "cpu_seconds": run.cpu_seconds, "peak_mib": run.peak_mib}
            if stage == "train":
                triples = run.report["steps"] * run.report["settings"]["batch-size"]
                figures |= {"parameters": run.report["parameters"], "triples_a_second": triples / run.report["seconds"]}
            rounded = {name: round(value, 2) for name, value in figures.items()}
            print(json.dumps({"size": size, "stage": stage, **rounded}), flush=True)


if __name__ == "__main__":
    main()
