"""Measure what text does, for docs/results.md. DATA is the folder that holds the data sets.

python benchmarks/text.py DATA speed     # encoding, beside the transformers package, which it needs
python benchmarks/text.py DATA films     # films without a rating, beside popularity
"""

import argparse
import gzip
import random
import subprocess
import tempfile
import time
from pathlib import Path

from command import measure

SAMPLED_TEXTS = 3000
COLD_FILMS = 200
FEWEST_LIKES = 5


def rows_of(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt", encoding="utf-8") if path.suffix == ".gz" else path.open(encoding="utf-8") as file:
        return [line.rstrip("\n").split("\t") for line in file]


def write_rows(path: Path, rows: list[list[str]]) -> Path:
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def transformers_seconds(encoder: str, texts: list[str]) -> float:
    """CPU time on one thread, in batches of texts of about one length."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model = AutoModel.from_pretrained(encoder).eval()
    texts = sorted(texts, key=len)
    started = time.process_time()
    with torch.inference_mode():
        for first in range(0, len(texts), 32):
            batch = texts[first : first + 32]
            model(**tokenizer(batch, padding=True, truncation=True, max_length=64, return_tensors="pt"))
    return time.process_time() - started


def speed(linkwise: str, data: Path, folder: Path) -> None:
    """The first run encodes the texts, and the second finds them in the cache."""
    encoder = subprocess.check_output([linkwise, "download", "minilm"], text=True).strip()
    header, *entities = rows_of(data / "wn18rr-text/entities.tsv.gz")
    entities = random.Random(0).sample(entities, SAMPLED_TEXTS)
    nodes = write_rows(folder / "nodes.tsv", [header, *entities])
    facts = write_rows(folder / "facts.tsv", [[row[0], "near", entities[0][0]] for row in entities])
    command = [linkwise, "train", facts, "--no-header", "--nodes", nodes, "-o", folder / "model", "--json"]
    command += ["--model", "text", "--text", encoder, "--max-steps", "1", "--valid", "none", "--threads", "1"]
    first, second = (measure(*command, environment={"LINKWISE_CACHE": str(folder)}) for _ in range(2))
    own = first.cpu_seconds - second.cpu_seconds
    theirs = transformers_seconds(encoder, [f"{name}, {description}" for _, name, description in entities])
    print(f"texts a second: linkwise {SAMPLED_TEXTS / own:.0f}, transformers {SAMPLED_TEXTS / theirs:.0f}")


def films(linkwise: str, data: Path, folder: Path) -> None:
    """The films lose every edge, and who likes them is the test."""
    facts = rows_of(data / "movielens/train.tsv.gz")
    liked = [film for _, relation, film in facts if relation == "likes"]
    known = sorted(film for film in set(liked) if liked.count(film) >= FEWEST_LIKES)
    cold = set(random.Random(0).sample(known, COLD_FILMS))
    split = folder / "films"
    split.mkdir()
    write_rows(split / "train.tsv", [row for row in facts if not cold.intersection(row)])
    write_rows(split / "valid.tsv", [row for row in rows_of(data / "movielens/valid.tsv") if row[2] not in cold])
    write_rows(split / "test.tsv", [row for row in facts if row[1] == "likes" and row[2] in cold])
    write_rows(split / "entities.tsv", rows_of(data / "movielens/entities.tsv"))
    listed = write_rows(folder / "cold.txt", [[film] for film in sorted(cold)])
    model = folder / "model"
    measure(linkwise, "train", split, "-o", model, "--text", "minilm", "--max-steps", 1000, "--threads", 1, "--json")
    questions: list[tuple[str, list[object]]] = [
        ("who likes a film", ["--side", "head"]),
        ("what a user likes, of all entities", ["--side", "tail"]),
        ("what a user likes, of the new films", ["--candidates", listed]),
    ]
    for question, options in questions:
        report = measure(linkwise, "eval", model, split, *options, "--without-simple", "--json").report
        print(
            f"{question}: MRR {report['mrr']:.4f} {report['intervals']['mrr']}, degree {report['baseline']['mrr']:.4f}"
        )


def main() -> None:
    jobs = {job.__name__: job for job in (speed, films)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--linkwise", default="linkwise", help="the program to run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs[args.job](args.linkwise, args.data, Path(folder))


if __name__ == "__main__":
    main()
