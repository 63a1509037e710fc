"""Reproduce rows of docs/results.md: train, rank the whole test set, and record what was measured.

    python benchmarks/results.py nbfnet-wn18rr complex-fb15k237    # measure these rows
    python benchmarks/results.py --plot docs/learning-curves.svg   # needs matplotlib

Each run replaces its own record in benchmarks/results.jsonl and prints its row. With no row named, all recorded rows
are printed. The data sets are downloaded, unless --data names a folder that holds them. Cora is not downloaded: put
its 5,278 edges in the train.tsv, valid.tsv and test.tsv of a folder "cora" there, divided in any way.
"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import resplit
from command import Measured, measure

RECORDS = Path(__file__).with_name("results.jsonl")
Record = dict[str, Any]


@dataclass(frozen=True)
class Row:
    model: str
    data: str
    options: str = ""
    threads: int = 1
    eval_options: str = ""
    suffix: str = ""
    # The blend whose NBFNet this is. That is the checkpoint of the blend's run.
    part_of: "Row | None" = None
    # How the edges are split again, for a mean over several splits.
    resplit: Literal["random", "connected"] | None = None

    @property
    def name(self) -> str:
        return f"{self.model}-{self.data}{self.suffix}"


SPLITS = 5
AUTO_FB15K237 = Row("auto", "fb15k237", "--max-time 30m", threads=2)
PAPERS_TOKENS = "--anchors 1000 --anchors-per-node 20 --relations-per-node 15"
SHORT_RUN = f"{PAPERS_TOKENS} --decoder rotate --dim 64 --batch-size 4096 --shared-negatives 1024 --max-steps 200"
CORA = "--undirected --layers 10 --epochs 3"
ROWS = [
    Row("nbfnet", "wn18rr", "--preset wn18rr --max-time 15m", threads=2),
    Row("nodepiece", "wn18rr", "--preset wn18rr", eval_options="--seen-only"),
    Row("complex", "wn18rr"),
    Row("nbfnet", "fb15k237", threads=2, part_of=AUTO_FB15K237),
    Row("nodepiece", "fb15k237", "--preset fb15k237"),
    Row("complex", "fb15k237", "--preset fb15k237"),
    *(
        Row("nodepiece", "fb15k237", f"{SHORT_RUN} --encoder {encoder} --hidden 128", suffix=f"-{encoder}")
        for encoder in ("mlp", "transformer", "sum")
    ),
    Row("nbfnet", "cora", CORA, eval_options="--false-triples sample", suffix="-random", resplit="random"),
    Row("nbfnet", "cora", CORA, eval_options="--false-triples sample", suffix="-connected", resplit="connected"),
    *(Row("nbfnet", f"{graph}_v{version}") for graph in ("fb237", "wn18rr") for version in range(1, 5)),
    Row("auto", "wn18rr", "--max-time 15m", threads=2),
    AUTO_FB15K237,
]


def locate(linkwise: str, name: str, folder: Path | None) -> Path:
    if folder is not None:
        return folder / name
    return Path(
        subprocess.run([linkwise, "download", name], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    )


@cache
def train(linkwise: str, row: Row, data: Path, file: Path) -> Measured:
    """Writes the model and its log. A blend and its NBFNet share one run."""
    log = file.with_suffix(".log")
    log.unlink(missing_ok=True)
    options = ["--model", row.model, *row.options.split(), "--threads", row.threads, "--json"]
    return measure(linkwise, "train", data, "-o", file, "--log", log, *options)


def run(linkwise: str, row: Row, data: Path, folder: Path) -> Record:
    trained_row = row.part_of or row
    file = folder / f"{trained_row.name}.model"
    trained = train(linkwise, trained_row, data, file)
    model = f"{file}.checkpoint" if row.part_of else file
    eval_options = [*row.eval_options.split(), "--without-simple", "--threads", row.threads, "--json"]
    ranked = measure(linkwise, "eval", model, data, *eval_options).report
    events = [json.loads(line) for line in file.with_suffix(".log").read_text().splitlines()]
    validations = [event for event in events if event["event"] == "validation"]
    # On one thread, the CPU's time is the clock's without that of other programs.
    busy_share = trained.cpu_seconds / trained.report["seconds"] if row.threads == 1 else 1.0
    seconds = validations[-1]["seconds"] if row.part_of else trained.report["seconds"]
    metrics = ("mrr", "hits@10", "hits@10_50", "auroc", "average_precision", "calibration_error")
    return {
        "row": row.name,
        **{metric: round(ranked[metric], 4) for metric in metrics if ranked.get(metric) is not None},
        "interval": [round(bound, 4) for bound in ranked["intervals"]["mrr"]],
        "parameters": measure(linkwise, "info", model, "--json").report["parameters"],
        "epochs": round(trained.report["epochs"], 2),
        "seconds": round(busy_share * seconds, 1),
        "peak_mib": round(trained.peak_mib),
        "curve": [[round(busy_share * event["seconds"], 1), round(event["validation"], 4)] for event in validations],
    }


def run_on_splits(linkwise: str, row: Row, data: Path, folder: Path) -> Record:
    runs = []
    for seed in range(SPLITS):
        split = folder / f"{row.name}-{seed}"
        if row.resplit == "random":
            resplit.at_random(data, seed, split)
        else:
            resplit.connected(linkwise, data, seed, split)
        runs.append(run(linkwise, row, split, folder))
    figures = ("mrr", "auroc", "average_precision", "seconds")
    means = {figure: round(fmean(one[figure] for one in runs), 4) for figure in figures}
    return {"row": row.name, **means, "each_auroc": [one["auroc"] for one in runs]}


def read_records() -> dict[str, Record]:
    lines = RECORDS.read_text().splitlines() if RECORDS.exists() else []
    return {record["row"]: record for record in map(json.loads, lines)}


def summary(record: Record) -> str:
    return ", ".join(f"{name} {value}" for name, value in record.items() if name != "curve")


def plot(records: dict[str, Record], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "linkwise"})
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 3.6), layout="tight")
    # A blend's validations are those of its NBFNet.
    drawn = [row for row in ROWS if row.name in records and not row.suffix and row.model != "auto"]
    models = list(dict.fromkeys(row.model for row in drawn))
    for data, panel in zip(("wn18rr", "fb15k237"), panels, strict=True):
        for row in (row for row in drawn if row.data == data):
            seconds, mrr = zip(*records[row.name]["curve"], strict=True)
            minutes = [row.threads * second / 60 for second in seconds]
            panel.semilogx(minutes, mrr, marker=".", color=f"C{models.index(row.model)}", label=row.model)
        panel.set(title=data, xlabel="minutes of training, times cores", ylabel="validation MRR")
        panel.set_ylim(bottom=0)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    by_name = {row.name: row for row in ROWS}
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(by_name))
    parser.add_argument("--data", type=Path, help="a folder that holds the data sets, each under its name")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the models and their logs")
    parser.add_argument("--plot", type=Path, help="draw validation MRR against training time in this file")
    parser.add_argument("--linkwise", default="linkwise", help="the program to run")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(by_name):
        parser.error(f"there is no row {min(unknown)}; --help lists them")
    if args.data is None and any(by_name[name].data == "cora" for name in args.rows):
        parser.error("Cora is not downloaded: give --data")
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for row in (by_name[name] for name in args.rows):
            data = locate(args.linkwise, row.data, args.data)
            record = (run_on_splits if row.resplit else run)(args.linkwise, row, data, args.keep or Path(folder))
            records = read_records() | {row.name: record}
            RECORDS.write_text("".join(f"{json.dumps(records[name])}\n" for name in by_name if name in records))
            print(summary(record), flush=True)
    if not args.rows:
        print(*map(summary, read_records().values()), sep="\n")
    if args.plot:
        plot(read_records(), args.plot)


if __name__ == "__main__":
    main()
