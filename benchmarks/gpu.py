"""Take a linkwise binary through its selftest, compute-sanitizer and the benchmark, beside PyTorch on the same GPU.

Where it was built:

    python benchmarks/gpu.py pack target/release/linkwise "$(linkwise download fb15k237)" -o bundle.tar.gz

On the GPU machine, which needs Python, PyTorch and compute-sanitizer, but no Rust and no network:

    tar xzf bundle.tar.gz && python linkwise-gpu/gpu.py run -o results

Both sides do the same job: d = 32, six layers, PNA, 32 negatives. PyTorch gets the best batch size that fits. The
status is 1 if any step failed or could not be run. The folder gets report.json and each step's output.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BASELINE = "baseline/nbfnet_torch.py"
MOST_BYTES = 64 << 20
SANITIZERS = ("memcheck", "racecheck", "initcheck", "synccheck")
BATCH_SIZE = 64
# Rounding can make or break a tie.
MRR_TOLERANCE = 0.002


def pack(options: argparse.Namespace) -> None:
    files = {"linkwise": options.binary, "gpu.py": HERE / "gpu.py", BASELINE: HERE / BASELINE}
    for split in ("train", "valid", "test"):
        found = [path for suffix in (".tsv", ".tsv.gz") if (path := options.data / (split + suffix)).is_file()]
        if not found:
            sys.exit(f"{options.data} has no {split}.tsv or {split}.tsv.gz")
        files[f"data/{found[0].name}"] = found[0]
    size = sum(path.stat().st_size for path in files.values())
    if size > MOST_BYTES:
        sys.exit(f"the files take {size / 2**20:.0f} MiB, and the limit is {MOST_BYTES >> 20}: gzip the data")
    with tarfile.open(options.output, "w:gz", dereference=True) as archive:
        for name, path in files.items():
            archive.add(path, f"linkwise-gpu/{name}")
    print(f"wrote {options.output}: {options.output.stat().st_size / 2**20:.1f} MiB, {size / 2**20:.1f} MiB unpacked")


class Session:
    """Runs steps, keeps their output, and goes on after a failure, since time on a GPU is scarce."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.folder = options, options.output
        self.report: dict[str, Any] = {"failed": []}
        self.folder.mkdir(parents=True, exist_ok=True)

    def note(self, name: str, result: object, passed: bool = True) -> None:
        self.report[name] = result
        self.report["failed"] += [] if passed else [name]
        (self.folder / "report.json").write_text(json.dumps(self.report, indent=1) + "\n")
        print(f"{name:34}{result}{'' if passed else '  FAILED'}", flush=True)

    def output_of(self, name: str, *command: object) -> str | None:
        """What a command printed, or None if it failed."""
        words = [str(word) for word in command]
        if not shutil.which(words[0]):
            (self.folder / f"{name}.log").write_text(f"{words[0]} was not found\n")
            return None
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        (self.folder / f"{name}.log").write_text(f"{' '.join(words)}\n{done.stderr}{done.stdout}")
        return done.stdout if done.returncode == 0 else None

    def linkwise(self, name: str, *arguments: object, device: str = "cuda") -> Any:
        output = self.output_of(name, self.options.binary, *arguments, "--device", device, "--json")
        if output is None:
            self.note(name, f"see {name}.log", False)
        return output and json.loads(output)

    def sanitize(self, tool: str) -> None:
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 1, self.options.binary]
        is_clean = self.output_of(tool, *command, "selftest", "--device", "cuda") is not None
        self.note(tool, "clean" if is_clean else f"see {tool}.log", is_clean)

    def train(self, name: str, vectors: str, *recipe: object) -> tuple[Path, Any]:
        model, shape = self.folder / f"{name}.model", ["--preset", "published", "--edge-vectors", vectors]
        return model, self.linkwise(name, "train", self.options.data, "-o", model, *shape, *recipe)

    def own_speeds(self, vectors: str) -> dict[str, float]:
        """Queries a second. Equal queries, which linkwise ranks once, count once."""
        data, ranks = self.options.data, self.folder / "ranks.jsonl"
        recipe = ["--batch-size", BATCH_SIZE, "--valid", "none", "--max-time", f"{self.options.seconds}s"]
        model, trained = self.train(f"{vectors}-train", vectors, *recipe)
        ranking = ["--split", "valid", "--ranks", ranks, "--without-simple"]
        ranked = trained and self.linkwise(f"{vectors}-rank", "eval", model, data, *ranking)
        if not ranked:
            return {}
        rows = [json.loads(line) for line in ranks.read_text().splitlines()]
        queries = {(row["side"], row["relation"], row["head" if row["side"] == "tail" else "tail"]) for row in rows}
        sample = ["eval", model, data, "--split", "valid", "--sample", 100]
        both = [self.linkwise(f"{vectors}-sample-{device}", *sample, device=device) for device in ("cuda", "cpu")]
        if all(both):
            gpu, cpu = (report["mrr"] for report in both)
            self.note(f"{vectors}: MRR on GPU and CPU", [round(gpu, 4), round(cpu, 4)], abs(gpu - cpu) < MRR_TOLERANCE)
        return {"train": trained["steps"] * BATCH_SIZE / trained["seconds"], "rank": len(queries) / ranked["seconds"]}

    def baseline_speeds(self, vectors: str) -> dict[str, float]:
        best: dict[str, float] = {}
        for batch in (1, 4, 16, 32, 64):
            job = ["--edge-vectors", vectors, "--batch", batch, "--device", self.options.baseline_device]
            output = self.output_of(
                f"{vectors}-torch-{batch}", sys.executable, HERE / BASELINE, self.options.data, *job
            )
            if output is None:
                break
            for name in ("train", "rank"):
                best[name] = max(best.get(name, 0), json.loads(output)[f"{name}_queries_per_second"])
        if not best:
            self.note(f"{vectors}: PyTorch", f"see {vectors}-torch-1.log", False)
        return best

    def benchmark(self, vectors: str) -> None:
        ours, theirs = self.own_speeds(vectors), self.baseline_speeds(vectors)
        for job, speed in ours.items():
            beside = {"pytorch": theirs[job], "ratio": round(speed / theirs[job], 1)} if theirs else {}
            self.note(f"{vectors}: {job}, queries a second", {"linkwise": round(speed, 1), **beside})

    def quality(self, time: str) -> None:
        model, trained = self.train("quality", "query", "--temperature", 0.5, "--max-time", time)
        if tested := trained and self.linkwise("quality-test", "eval", model, self.options.data):
            self.note("query: test MRR", {"mrr": round(tested["mrr"], 4), "epochs": round(trained["epochs"], 2)})


def run(options: argparse.Namespace) -> None:
    session = Session(options)
    card = session.output_of("card", "nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    session.note("card and driver", (card or "unknown").strip())
    if tested := session.linkwise("selftest", "selftest"):
        session.note("selftest", f"{len(tested['checks'])} checks passed on {tested['device']}")
    for tool in options.sanitizers:
        session.sanitize(tool)
    # The speed of wrong results means nothing.
    if tested:
        for vectors in options.edge_vectors:
            session.benchmark(vectors)
        if options.quality:
            session.quality(options.quality)
    sys.exit(f"failed: {', '.join(session.report['failed'])}" if session.report["failed"] else 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    packer = commands.add_parser("pack", help="put the binary, this script, the baseline and the data in one file")
    packer.add_argument("binary", type=Path)
    packer.add_argument("data", type=Path, help="a folder with train.tsv, valid.tsv and test.tsv, which may be gzipped")
    packer.add_argument("-o", "--output", type=Path, required=True)
    packer.set_defaults(job=pack)
    runner = commands.add_parser("run", help="check and time the binary")
    runner.add_argument("-o", "--output", type=Path, required=True, help="a folder for the results")
    runner.add_argument("--binary", type=lambda text: Path(text).resolve(), default=HERE / "linkwise")
    runner.add_argument("--data", type=Path, default=HERE / "data")
    runner.add_argument("--seconds", type=int, default=20, help="how long each timed training lasts")
    runner.add_argument("--sanitizers", nargs="*", choices=SANITIZERS, default=SANITIZERS)
    runner.add_argument("--edge-vectors", nargs="*", choices=["table", "query"], default=["table", "query"])
    runner.add_argument(
        "--quality", metavar="TIME", help="also train the query model this long, such as 30m, and test it"
    )
    runner.add_argument("--baseline-device", choices=["cuda", "cpu"], default="cuda", help="cpu, to try this script")
    runner.set_defaults(job=run)
    options = parser.parse_args()
    options.job(options)


if __name__ == "__main__":
    main()
