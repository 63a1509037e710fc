"""Make the data set in OGB's layout, and the ranks from OGB's own evaluator, that fixed negatives are tested against.

    python scripts/ogb_fixture.py

Needs numpy, pandas, torch and ogb. The scores are those of `degree`, which tie often. The negatives are not cleaned:
they hold repeats, true answers, the answer itself and an entity that is in no triple.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from ogb.linkproppred import Evaluator

OUTPUT = Path(__file__).resolve().parent.parent / "crates/linkwise/tests/golden/ogb"
ENTITIES, RELATIONS, TRAIN, TEST, NEGATIVES = 40, 3, 300, 30, 16


def write_csv(name: str, table: Any, header: bool = False) -> None:
    (OUTPUT / name).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(table).to_csv(OUTPUT / name, index=False, header=header, compression={"method": "gzip", "mtime": 0})


def main() -> None:
    random = np.random.default_rng(0)
    ends = (ENTITIES * random.random((2, 1000)) ** 2).astype(int)
    triples = np.unique(np.stack([ends[0], random.integers(RELATIONS, size=1000), ends[1]], axis=1), axis=0)
    train, test, _ = np.split(random.permutation(triples), [TRAIN, TRAIN + TEST])
    write_csv("raw/edge.csv.gz", train[:, [0, 2]])
    write_csv("raw/edge_reltype.csv.gz", train[:, 1])
    entities, relations = range(ENTITIES + 1), range(RELATIONS)
    write_csv("mapping/nodeidx2entityid.csv.gz", {"node idx": entities, "entity id": [f"Q{i}" for i in entities]}, True)
    write_csv("mapping/reltype2relid.csv.gz", {"reltype": relations, "rel id": [f"P{i}" for i in relations]}, True)
    np.savetxt(OUTPUT / "test.tsv", test, fmt="%d", delimiter="\t")
    expected = {}
    for side, column in [("head", 0), ("tail", 2)]:
        negatives = random.integers(ENTITIES + 1, size=(TEST, NEGATIVES))
        np.save(OUTPUT / f"test-{side}-negatives.npy", negatives)
        degree = np.zeros((RELATIONS, ENTITIES + 1))
        np.add.at(degree, (train[:, 1], train[:, column]), 1)
        scores = {"y_pred_pos": degree[test[:, 1], test[:, column]], "y_pred_neg": degree[test[:, 1:2], negatives]}
        figures = Evaluator("ogbl-wikikg2").eval({name: torch.tensor(values) for name, values in scores.items()})
        expected[side] = {name.removesuffix("_list"): values.tolist() for name, values in figures.items()}
    (OUTPUT / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
