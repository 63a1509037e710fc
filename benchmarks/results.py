"""Reproduce rows of docs/results.md: train, rank the whole test set, and record what was measured.

    python benchmarks/results.py nbfnet-wn18rr complex-fb15k237    # measure these rows
    python benchmarks/results.py --plot docs/learning-curves.svg   # needs matplotlib

Each run replaces its own record in benchmarks/results.jsonl and prints its row. With no row named, all recorded rows
are printed. The data sets are downloaded, unless --data names a folder that holds them.
"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    # The row whose model it goes on from.
    start: "Row | None" = None

    @property
    def name(self) -> str:
        return f"{self.model}-{self.data}{self.suffix}"


EVERY_GRADIENT = "--skip-isolated=false --backward-negatives all"
NBFNET_FB15K237 = Row("nbfnet", "fb15k237", f"--preset fb15k237 {EVERY_GRADIENT} --max-time 20m", threads=2)
GOING_ON = f"--seed 1 --learning-rate 0.004 --validation-triples 0 --hide pair {EVERY_GRADIENT}"
ROWS = [
    Row("nbfnet", "wn18rr", "--preset wn18rr --max-time 15m", threads=2),
    Row("nodepiece", "wn18rr", "--preset wn18rr", eval_options="--seen-only"),
    Row("complex", "wn18rr"),
    NBFNET_FB15K237,
    Row("nbfnet", "fb15k237", f"{GOING_ON} --max-time 5m", threads=2, suffix="-longer", start=NBFNET_FB15K237),
    Row("nodepiece", "fb15k237", "--preset fb15k237"),
    Row("complex", "fb15k237", "--preset fb15k237"),
    *(Row("nbfnet", f"{graph}_v{version}") for graph in ("fb237", "wn18rr") for version in range(1, 5)),
    Row("auto", "wn18rr", "--max-time 15m", threads=2),
    Row("auto", "fb15k237", "--max-time 30m", threads=2),
]


def locate(linkwise: str, name: str, folder: Path | None) -> Path:
    if folder is not None:
        return folder / name
    return Path(
        subprocess.run([linkwise, "download", name], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    )


def train(linkwise: str, row: Row, data: Path, folder: Path) -> Measured:
    """Leaves the model and its log in the folder. The model to go on from is trained first, unless it is there."""
    file, log = folder / f"{row.name}.model", folder / f"{row.name}.log"
    options: list[object] = ["--model", row.model, *row.options.split(), "--threads", row.threads]
    if row.start is not None:
        start = folder / f"{row.start.name}.model"
        if not start.exists():
            train(linkwise, row.start, data, folder)
        options += ["--from", start]
    log.unlink(missing_ok=True)
    return measure(linkwise, "train", data, "-o", file, *options, "--log", log, "--json")


def run(linkwise: str, row: Row, data: Path, folder: Path) -> Record:
    trained, file = train(linkwise, row, data, folder), folder / f"{row.name}.model"
    ranked = measure(linkwise, "eval", file, data, *row.eval_options.split(), "--threads", row.threads, "--json").report
    events = [json.loads(line) for line in file.with_suffix(".log").read_text().splitlines()]
    validations = [event for event in events if event["event"] == "validation"]
    return {
        "row": row.name,
        **{metric: round(ranked[metric], 4) for metric in ("mrr", "hits@10", "hits@10_50")},
        "calibration_error": ranked.get("calibration_error"),
        "interval": [round(bound, 4) for bound in ranked["intervals"]["mrr"]],
        "parameters": trained.report["parameters"],
        "epochs": round(trained.report["epochs"], 2),
        # On one thread, the CPU's time is the clock's without that of other programs.
        "seconds": round(trained.cpu_seconds if row.threads == 1 else trained.report["seconds"], 1),
        "peak_mib": round(trained.peak_mib),
        "curve": [[round(event["seconds"], 1), round(event["validation"], 4)] for event in validations],
    }


def read_records() -> dict[str, Record]:
    lines = RECORDS.read_text().splitlines() if RECORDS.exists() else []
    return {record["row"]: record for record in map(json.loads, lines)}


def cells(row: Row, record: Record) -> str:
    low, high = record["interval"]
    cost = f"{record['parameters']:,} | {record['seconds'] / 60:.1f} on {row.threads} | {record['peak_mib']}"
    quality = f"{record['mrr']:.3f} ({low:.3f} to {high:.3f}) | {record['hits@10']:.3f} | {record['hits@10_50']:.3f}"
    return f"| `{row.name}` | {cost} | {quality} |"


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
    for row in (by_name[name] for name in args.rows):
        with tempfile.TemporaryDirectory() as folder:
            record = run(args.linkwise, row, locate(args.linkwise, row.data, args.data), args.keep or Path(folder))
        records = read_records() | {row.name: record}
        RECORDS.write_text("".join(f"{json.dumps(records[name])}\n" for name in by_name if name in records))
        print(cells(row, record), flush=True)
    if not args.rows:
        print(*(cells(by_name[name], record) for name, record in read_records().items()), sep="\n")
    if args.plot:
        plot(read_records(), args.plot)


if __name__ == "__main__":
    main()
