"""Time reading and indexing a TSV file of triples, beside pandas.read_csv and factorize.

    python benchmarks/reading.py [--triples N] [--entities N] [--file PATH] [--against PROGRAM]

Needs cargo, numpy and pandas, on Linux or macOS. Each reader runs in a process of its own, and its best time counts.
linkwise is timed from start to exit, and also removes duplicates and builds the adjacency. pandas only numbers the
ids, and is timed without its imports. With --against, another build takes the place of pandas.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from command import build

PANDAS = """
import sys, time
import pandas as pd

start, start_cpu = time.perf_counter(), time.process_time()
table = pd.read_csv(sys.argv[1], sep="\\t", header=None, dtype=str, na_filter=False)
ends, entities = pd.factorize(pd.concat([table[0], table[2]], ignore_index=True))
kinds, relations = pd.factorize(table[1])
print(len(table), len(entities), len(relations), time.perf_counter() - start, time.process_time() - start_cpu)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    entities: int
    relations: int


def generate(path: Path, triples: int, entities: int) -> None:
    """Write triples in random order, with even heads and skewed relations and tails, as in Wikidata."""
    import numpy as np

    random = np.random.default_rng(0)
    names = random.choice(100 * entities, entities, replace=False)
    with path.open("w") as out:
        for start in range(0, triples, 100_000):
            size = min(100_000, triples - start)
            heads = names[random.integers(entities, size=size)].tolist()
            relations = (500 * random.random(size) ** 3).astype(int).tolist()
            tails = names[(entities * random.random(size) ** 3).astype(int)].tolist()
            out.writelines(f"Q{h}\tP{r}\tQ{t}\n" for h, r, t in zip(heads, relations, tails, strict=True))


def measure(command: list[str]) -> Run:
    """Run a reader, which prints three counts and then, if it times itself, its wall and CPU seconds."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read().split()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    whole_process = [time.perf_counter() - start, usage.ru_utime + usage.ru_stime]
    seconds, cpu_seconds = [float(number) for number in output[3:]] or whole_process
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(seconds, cpu_seconds, peak_mib, int(output[1]), int(output[2]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--triples", type=int, default=10_000_000)
    parser.add_argument("--entities", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--file", type=Path, help="a TSV file to read, which is generated and kept if it is missing")
    parser.add_argument("--against", type=Path, help="the `reading` benchmark of another commit, to compare with")
    options = parser.parse_args()

    linkwise = build("--bench", "reading")
    with tempfile.TemporaryDirectory() as folder:
        path = options.file or Path(folder) / "triples.tsv"
        if not path.exists():
            # In a process of its own, because a child's peak memory starts from its parent's.
            with multiprocessing.Pool(1) as pool:
                pool.apply(generate, (path, options.triples, options.entities))
        commands = {"linkwise": [linkwise, str(path)]}
        if options.against:
            commands["other"] = [str(options.against), str(path)]
        else:
            commands["pandas"] = [sys.executable, "-c", PANDAS, str(path)]
        rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(options.repeats)]
        size_mib = path.stat().st_size / 2**20

    best = {name: min((runs[name] for runs in rounds), key=lambda run: run.seconds) for name in commands}
    ours, theirs = best.values()
    if (ours.entities, ours.relations) != (theirs.entities, theirs.relations):
        sys.exit(f"the readers disagree: {best}")
    print(f"{size_mib:.0f} MiB, {ours.entities:,} entities, {ours.relations:,} relations, {os.cpu_count()} cores")
    print(f"{'':10}{'seconds':>10}{'CPU seconds':>14}{'peak MiB':>11}")
    for name, run in best.items():
        print(f"{name:10}{run.seconds:10.2f}{run.cpu_seconds:14.2f}{run.peak_mib:11.0f}")
    speed, cpu = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
    print(f"{'ratio':10}{speed:10.1f}{cpu:14.1f}{theirs.peak_mib / ours.peak_mib:11.1f}")


if __name__ == "__main__":
    main()
