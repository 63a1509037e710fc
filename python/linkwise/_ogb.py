"""A data set of the Open Graph Benchmark as a folder. `ogb` is not imported until it is needed."""

from __future__ import annotations

import json
import pathlib
from collections.abc import Mapping
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _native
from ._job import Job, logger
from ._pickles import torch_loading_only_data
from ._sources import Path
from .errors import DataError, FileError

WRITTEN_ROWS = 1 << 18


def _array(values: Any) -> NDArray[numpy.int64]:
    return numpy.asarray(values, numpy.int64)


def _write_rows(path: pathlib.Path, columns: Mapping[str, Any]) -> None:
    rows, line = (
        numpy.stack([_array(column).ravel() for column in columns.values()], 1),
        "\t".join(["%d"] * len(columns)),
    )
    with path.open("w", encoding="utf-8") as file:
        print(*columns, sep="\t", file=file)
        for start in range(0, len(rows), WRITTEN_ROWS):
            stretch = rows[start : start + WRITTEN_ROWS]
            file.write(f"{line}\n" * len(stretch) % tuple(stretch.ravel().tolist()))


def _write_types(path: pathlib.Path, counts: Mapping[str, int]) -> dict[str, int]:
    """Numbers the entities of all types through, and returns the first number of each type."""
    firsts, total = {}, 0
    with path.open("w", encoding="utf-8") as file:
        print("id", "name", "type", sep="\t", file=file)
        for kind, count in counts.items():
            file.writelines(f"{total + number}\t{kind} {number}\t{kind}\n" for number in range(count))
            firsts[kind], total = total, total + count
    return firsts


def _write_split(folder: pathlib.Path, name: str, split: Mapping[str, Any], firsts: Mapping[str, int]) -> None:
    def write_negatives(side: str, negatives: Any, shift: Any = 0) -> None:
        numpy.save(folder / f"{name}-{side}-negatives.npy", numpy.asarray(negatives).astype(numpy.int32) + shift)

    if "head" in split:
        columns = {part: _array(split[part]) for part in ("head", "relation", "tail")}
        for side in ("head", "tail"):
            shift = numpy.array([firsts[kind] for kind in split[f"{side}_type"]] if firsts else [0], numpy.int32)
            columns[side] = columns[side] + shift
            if f"{side}_neg" in split:
                write_negatives(side, split[f"{side}_neg"], shift[:, None])
    elif "source_node" in split:
        columns = {"head": _array(split["source_node"]), "tail": _array(split["target_node"])}
        if "target_node_neg" in split:
            for side in ("head", "tail"):
                write_negatives(side, split["target_node_neg"])
            logger.warning("OGB ranks only the tails of the %s triples: evaluate with side='tail'", name)
    elif "edge" in split:
        columns = dict(zip(("head", "tail"), _array(split["edge"]).T, strict=True))
        if "edge_neg" in split:
            false_pairs = dict(zip(("head", "tail"), _array(split["edge_neg"]).T, strict=True))
            _write_rows(folder / f"{name}-negatives.tsv", false_pairs)
    else:
        raise DataError(f"the {name} split has {list(split)}, and none of head, source_node and edge")
    _write_rows(folder / f"{name}.tsv", columns)


def _node_count(graph: Any) -> int:
    """OGB's plain classes give a dictionary. Those for PyTorch Geometric have an attribute, and for DGL a method."""
    count = graph["num_nodes"] if isinstance(graph, Mapping) else graph.num_nodes
    return int(count() if callable(count) else count)


class _Conversion(Job):
    """The native module claims the folder, and has `fill` write the files where they lie until all are whole."""

    def __init__(self, graph: Any, splits: Mapping[str, Any]) -> None:
        super().__init__()
        self.graph, self.splits = graph, splits

    def fill(self, stage: Path) -> None:
        folder = pathlib.Path(stage)
        if "head_type" in self.splits["train"]:
            counts = self.graph["num_nodes_dict"]
            firsts, entities = _write_types(folder / "entities.tsv", counts), sum(counts.values())
        else:
            firsts, entities = {}, _node_count(self.graph)
        numbered = {"format_version": 1, "count": int(entities)}
        (folder / "numbered-entities.json").write_text(json.dumps(numbered) + "\n", encoding="utf-8")
        for name in ("train", "valid", "test"):
            _write_split(folder, name, self.splits[name], firsts)


def from_ogb(dataset: Any, folder: Path, *, root: Path = "dataset") -> pathlib.Path:
    """Writes one of OGB's link data sets as a new folder with its fixed negatives, and returns the folder's path.

    Ids are OGB's numbers. If those start anew for each type, they are numbered through, and named by type and number.

    Args:
        dataset: A name such as "ogbl-biokg", or an `ogb.linkproppred.LinkPropPredDataset`.
        root: Where `ogb` keeps a data set that is given by name. It downloads one that is not there.
    """
    folder = pathlib.Path(folder)
    _native.check_new_folder(Job(), folder)
    with torch_loading_only_data():
        if isinstance(dataset, str):
            from ogb.linkproppred import LinkPropPredDataset

            dataset = LinkPropPredDataset(dataset, root=str(root))
        splits = dataset.get_edge_split()
    try:
        _native.write_new_folder(_Conversion(dataset[0], splits), folder)
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"cannot write {folder}: {error}") from error
    return folder
