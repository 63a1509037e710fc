"""Time RotatE and NodePiece on FB15k-237 beside PyKEEN, on the same job and the same threads.

    python benchmarks/vector_speed.py DATA/fb15k237 [--linkwise PATH] [--without-pykeen]

Needs an idle machine and `pip install pykeen`. linkwise's training time includes a checkpoint, and its ranking time
includes encoding the entities, filtering and the degree baseline; PyKEEN's are its inner loops alone.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from command import measure

BATCH = 512
JOB = f"--preset fb15k237 --dim 200 --negatives 128 --batch-size {BATCH} --loss adversarial --valid none --json".split()
TOKENS = ["--anchors", "1000", "--anchors-per-node", "20", "--relations-per-node", "15"]
SHAPES = {"rotate": [], "nodepiece": [*TOKENS, "--encoder", "mlp", "--decoder", "rotate"]}
STEPS = {"rotate": 1000, "nodepiece": 40}
RANKED_TRIPLES = 2000
# An allocator that keeps its pages gives PyTorch its best.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "16000000000"}


def own_figures(linkwise: str, data: Path, model: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model"
        options = ["--model", model, *SHAPES[model], "--max-steps", STEPS[model], *JOB]
        trained = measure(linkwise, "train", data, "-o", file, *options)
        ranking = ["--split", "valid", "--sample", RANKED_TRIPLES, "--without-simple"]
        ranked = measure(linkwise, "eval", file, data, *ranking, "--json")
    figures = {
        "train_triples_per_second": trained.report["steps"] * BATCH / trained.report["seconds"],
        "rank_queries_per_second": ranked.report["queries"] / ranked.report["seconds"],
        "parameters": trained.report["parameters"],
        "peak_mib": max(trained.peak_mib, ranked.peak_mib),
    }
    if model == "nodepiece":
        figures["setup_seconds"] = measure(linkwise, "tokenize", data, *TOKENS, "--json").report["seconds"]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description="Print a line of JSON for each model and program.")
    parser.add_argument("data", type=Path, help="the folder of FB15k-237")
    parser.add_argument("--linkwise", default="linkwise", help="the program to time")
    parser.add_argument("--without-pykeen", action="store_true", help="time linkwise alone")
    args = parser.parse_args()
    baseline = Path(__file__).parent / "baseline" / "pykeen_speed.py"
    for model in STEPS:
        print(json.dumps({"program": "linkwise", "model": model} | own_figures(args.linkwise, args.data, model)))
        if not args.without_pykeen:
            report = measure(sys.executable, baseline, args.data, model, environment=ALLOCATOR).report
            print(json.dumps({"program": "pykeen", "model": model} | report))


if __name__ == "__main__":
    main()
