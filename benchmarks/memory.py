"""Sets linkwise's estimates of memory beside real peaks.

Each job starts with just enough room to read its inputs, and is given the `--max-memory` that its refusal
suggests until it runs.

    linkwise generate --size 0.1 -o tenth.pack
    python benchmarks/memory.py tenth.pack
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from command import measure

ROOM_TO_READ = "160MiB"
MODELS = {
    "NBFNet": "--prune none --layers 3 --negatives 256 --batch-size 2",
    "Pruned NBFNet": "--prune 1%",
    "NodePiece": "--model nodepiece --preset wikikg2",
    "NodePiece, Transformer": "--model nodepiece --encoder transformer --dim 32 --hidden 64 --batch-size 256",
    "NodePiece with a GNN": "--model nodepiece --gnn compgcn --dim 32 --layers 2",
    "ComplEx": "--model complex --dim 64",
    "DRUM": "--model drum --batch-size 4",
}


def least_limit(command: list[str]) -> str:
    """The first limit that the command is not refused under."""
    limit = ROOM_TO_READ
    while True:
        run = subprocess.run([*command, "--max-memory", limit], capture_output=True, text=True, check=False)
        advice = re.search(r"--max-memory ([\d.]+\w*B)$", run.stderr.strip())
        if advice is None:
            return limit
        limit = advice[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="a data set from `linkwise generate`")
    parser.add_argument("--binary", default="linkwise")
    arguments = parser.parse_args()
    print("| Model | Job | Limit that it asks for | Peak MiB |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        model = str(Path(folder) / "job.model")
        for name, options in MODELS.items():
            train = ["train", arguments.data, "-o", model, "--max-steps", "2", "--validation-triples", "2"]
            predict = ["predict", model, arguments.data, "--head", "0", "--relation", "r0"]
            for job in ([*train, *options.split()], predict):
                command = [arguments.binary, *job, "--json", "--threads", "2"]
                limit = least_limit(command)
                peak = measure(*command, "--max-memory", limit).peak_mib
                print(f"| {name} | `{job[0]}` | {limit} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
