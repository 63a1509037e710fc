"""Write graphs of just under and just over a million triples, on which NBFNet's defaults must behave alike.

    python benchmarks/million.py "$(linkwise download fb15k237)" graphs
    linkwise train graphs/copies-995000 -o model --threads 1 --max-steps 100

`copies` is four disjoint copies of the given graph. In `ratings`, users like popular items of their own taste.
"""

import argparse
import gzip
import itertools
import random
from pathlib import Path

SIZES = (995_000, 1_005_000)
HELD_OUT = 1000
COPIES = 4
USERS = 8000
ITEMS = 4000
TASTES = 20
# How much likelier an item of a user's own taste is.
PREFERENCE = 30

Triple = tuple[str, ...]


def copies(data: Path) -> list[Triple]:
    path = next(data.glob("train.*"))
    text = gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
    rows = [line.split("\t") for line in text.splitlines()]
    return [(f"{head}#{copy}", relation, f"{tail}#{copy}") for copy in range(COPIES) for head, relation, tail in rows]


def ratings(generator: random.Random) -> list[Triple]:
    def weight(item: int, taste: int) -> float:
        return (PREFERENCE if item % TASTES == taste else 1) / (item + 100)

    sums = [list(itertools.accumulate(weight(item, taste) for item in range(ITEMS))) for taste in range(TASTES)]
    likes: set[Triple] = set()
    while len(likes) < max(SIZES) + 2 * HELD_OUT:
        user = generator.randrange(USERS)
        items = generator.choices(range(ITEMS), cum_weights=sums[user % TASTES], k=20)
        likes.update((f"user{user}", "likes", f"item{item}") for item in items)
    return sorted(likes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with train.tsv, of at least 252,000 triples")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()

    generator = random.Random(0)
    for name, triples in {"copies": copies(options.data), "ratings": ratings(generator)}.items():
        generator.shuffle(triples)
        for size in SIZES:
            folder = options.output / f"{name}-{size}"
            folder.mkdir(parents=True, exist_ok=True)
            splits = {"train": triples[:size], "valid": triples[-2 * HELD_OUT : -HELD_OUT], "test": triples[-HELD_OUT:]}
            for split, rows in splits.items():
                (folder / f"{split}.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
