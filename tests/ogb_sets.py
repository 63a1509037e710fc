"""Small random data sets, laid out as OGB's downloads are, for the real `ogb` package to read."""

import sys
from pathlib import Path

import numpy
import pandas
import torch

# Only the first 40 entities of each type are in a triple, and only the first 42 are among the negatives.
TYPES = {"drug": 45, "protein": 55}
FIRSTS = {"drug": 0, "protein": 45}
ENTITIES = 100
LINKED = 40
SPLIT_FOLDERS = {"ogbl-wikikg2": "time", "ogbl-biokg": "random", "ogbl-citation2": "time", "ogbl-ddi": "target"}

# On import, `ogb` asks the internet for a newer version of itself, unless this module is missing.
sys.modules["outdated"] = None


def edge_splits(name):
    random = numpy.random.default_rng(0)
    pairs = numpy.stack(numpy.divmod(random.permutation(LINKED * LINKED), LINKED), 1)
    splits = {}
    for part, (head, tail) in {"train": pairs[:900].T, "valid": pairs[900:950].T, "test": pairs[950:1000].T}.items():
        head_neg, tail_neg = random.integers(0, LINKED + 2, (2, len(head), 20))
        if name == "ogbl-ddi":
            split = {"edge": numpy.stack([head, tail], 1), "edge_neg": pairs[1000:1050]}
        elif name == "ogbl-citation2":
            split = {"source_node": head, "target_node": tail, "target_node_neg": tail_neg}
        else:
            split = {"head": head, "relation": head % 3, "tail": tail, "head_neg": head_neg, "tail_neg": tail_neg}
        if name == "ogbl-biokg":
            split |= {f"{side}_type": random.choice(list(TYPES), len(head)).tolist() for side in ("head", "tail")}
        splits[part] = {key: value for key, value in split.items() if part != "train" or not key.endswith("_neg")}
    return splits


def write_table(path, rows, header=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    pandas.DataFrame(rows).to_csv(path, header=header, index=False)


def write_ogb_set(root, name):
    """Writes what `ogb` would have downloaded to `root`, and returns the splits."""
    folder, splits = Path(root) / name.replace("-", "_"), edge_splits(name)
    edges = raw = folder / "raw"
    if name == "ogbl-biokg":
        edges = raw / "relations" / "drug___binds___protein"
        write_table(raw / "num-node-dict.csv.gz", [TYPES], header=True)
        write_table(raw / "triplet-type-list.csv.gz", [["drug", "binds", "protein"]])
    else:
        write_table(raw / "num-node-list.csv.gz", [ENTITIES])
        write_table(raw / "node_year.csv.gz", [2000] * ENTITIES)
    # The bridge takes its triples from the splits, so one edge will do here.
    write_table(edges / "edge.csv.gz", [[0, 1]])
    write_table(edges / "edge_reltype.csv.gz", [0])
    write_table(edges / "num-edge-list.csv.gz", [1])
    (folder / "RELEASE_v1.txt").touch()
    (folder / "processed").mkdir()
    split_folder = folder / "split" / SPLIT_FOLDERS[name]
    split_folder.mkdir(parents=True)
    for part, split in splits.items():
        # OGB's files were saved at different times, in both of torch's formats.
        torch.save(split, split_folder / f"{part}.pt", _use_new_zipfile_serialization=part != "train")
    return splits
