"""Splitting a plain graph's edges again, 85/5/10, so that a figure does not depend on one split."""

import random
import subprocess
from pathlib import Path

PARTS = ("train", "valid", "test")
VALID_SHARE = 0.05
TEST_SHARE = 0.1


def edges_of(data: Path) -> list[str]:
    lines = (line for part in PARTS for line in (data / f"{part}.tsv").read_text("utf-8").splitlines())
    return sorted(f"{line}\n" for line in lines if line)


def at_random(data: Path, seed: int, folder: Path) -> None:
    """As papers do. A held-out edge may be the only one of its entity."""
    edges = edges_of(data)
    random.Random(seed).shuffle(edges)
    valid_end = round(VALID_SHARE * len(edges))
    test_end = valid_end + round(TEST_SHARE * len(edges))
    folder.mkdir(exist_ok=True)
    for part, own in zip(PARTS, (edges[test_end:], edges[:valid_end], edges[valid_end:test_end]), strict=True):
        (folder / f"{part}.tsv").write_text("".join(own), "utf-8")


def connected(linkwise: str, data: Path, seed: int, folder: Path) -> None:
    """As `linkwise split` does, which leaves a path between the ends of each held-out edge."""
    whole = folder.with_suffix(".tsv")
    whole.write_text("".join(edges_of(data)), "utf-8")
    shares = ["--valid", str(VALID_SHARE), "--test", str(TEST_SHARE)]
    command = [linkwise, "split", str(whole), "-o", str(folder), "--undirected", *shares, "--seed", str(seed)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
