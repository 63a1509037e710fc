"""Set the built-in model beside ULTRA on six graphs that it has not seen, for docs/results.md.

python benchmarks/pretrained.py DATA pretrained ultra_3g ultra_4g [--linkwise PATH]

DATA is the folder that holds the data sets.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from command import measure

GRAPHS = ["nell_v2", "ilpc2022-small", "umls", "kinship", "cora"]
SAMPLE = 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--linkwise", default="linkwise", help="the program to run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        treatments = Path(folder) / "hetionet"
        hetionet = [args.data / "hetionet/edges.sif.gz", "--nodes", args.data / "hetionet/nodes.tsv.gz"]
        measure(args.linkwise, "split", *hetionet, "-o", treatments, "--target", "CtD", "--json")
        graphs = [args.data / name for name in GRAPHS] + [treatments]
        options = ["--sample", SAMPLE, "--without-simple", "--threads", 1, "--json"]
        for model in args.models:
            runs = [measure(args.linkwise, "eval", model, graph, *options) for graph in graphs]
            for graph, run in zip(graphs, runs, strict=True):
                print(f"{model} on {graph.name}: MRR {run.report['mrr']:.3f}, {run.cpu_seconds:.2f} CPU s")
            mean = statistics.mean(run.report["mrr"] for run in runs)
            print(f"{model}: mean MRR {mean:.3f}, {sum(run.cpu_seconds for run in runs):.1f} CPU s", flush=True)


if __name__ == "__main__":
    main()
