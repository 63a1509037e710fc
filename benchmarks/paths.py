"""Check the five path methods against NetworkX and SciPy on a real graph, and compare their speed.

    python benchmarks/paths.py TRIPLES [--binary PATH] [--timer PATH] [--only agreement|speed]

TRIPLES is a TSV file of head, relation and tail, which may be gzipped. Needs cargo, networkx, numpy and scipy.
Agreement is checked through the command, with and without direction, and with and without seeded random weights.
Timings leave out loading, use one thread, and are the mean over a few sources of the best of several runs.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
from command import build
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import bicgstab

METHODS = ("katz", "ppr", "distance", "widest", "reliable")
ALPHA = 0.85
TOLERANCE = 1e-7
TIMED_SOURCES = 5
# The weights are few, so that the widest path can be found by trying each.
LEVELS = np.arange(1, 17) / 16

Vector: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Graph:
    """Distinct triples, as parallel arrays over numbered entities."""

    names: list[str]
    relations: list[str]
    heads: NDArray[np.int32]
    tails: NDArray[np.int32]
    weights: Vector

    @staticmethod
    def read(path: Path) -> "Graph":
        text = gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
        rows = [line.split("\t") for line in dict.fromkeys(text.splitlines())]
        names, ends = np.unique([(head, tail) for head, _, tail in rows], return_inverse=True)
        heads, tails = ends.reshape(-1, 2).T.astype(np.int32)
        return Graph(names.tolist(), [row[1] for row in rows], heads, tails, np.ones(len(rows)))

    def write(self, path: Path) -> None:
        rows = zip(self.heads, self.relations, self.tails, self.weights, strict=True)
        lines = (f"{self.names[head]}\t{kind}\t{self.names[tail]}\t{weight}\n" for head, kind, tail, weight in rows)
        path.write_text("head\trelation\ttail\tweight\n" + "".join(lines))

    def undirected(self) -> "Graph":
        back = self.heads != self.tails
        heads, tails = np.append(self.heads, self.tails[back]), np.append(self.tails, self.heads[back])
        return replace(self, heads=heads, tails=tails, weights=np.append(self.weights, self.weights[back]))

    def sources(self, count: int) -> list[int]:
        return [int(head) for head in np.random.default_rng(0).choice(self.heads, count, replace=False)]

    @cached_property
    def summed(self) -> Any:
        """The adjacency matrix, with parallel edges added up."""
        return sparse.csr_array((self.weights, (self.heads, self.tails)), shape=(len(self.names),) * 2)

    def least(self, costs: Vector) -> Any:
        """The matrix of the cheapest of each pair's parallel edges."""
        order = np.argsort(costs)
        _, first = np.unique((self.heads.astype(np.int64) * len(self.names) + self.tails)[order], return_index=True)
        kept = order[first]
        return sparse.csr_array((costs[kept], (self.heads[kept], self.tails[kept])), shape=self.summed.shape)

    @cached_property
    def network(self) -> Any:
        return nx.from_scipy_sparse_array(self.summed, create_using=nx.DiGraph)

    @cached_property
    def beta(self) -> float:
        return 0.9 / float(self.summed.sum(axis=1).max())

    def unit(self, source: int) -> Vector:
        return np.eye(1, len(self.names), source)[0]


def solve_series(graph: Graph, system: Any, source: int, tolerance: float) -> Vector:
    """Solve a linear system whose right side is one at the source."""
    # From a start with full support, since the first residual of a unit vector can break the method down.
    start = np.full(len(graph.names), 1 / len(graph.names))
    values, failed = bicgstab(system, graph.unit(source), x0=start, rtol=tolerance)
    assert not failed
    return np.asarray(values)


def reference(graph: Graph, method: str, source: int) -> Vector:
    """Each entity's value by NetworkX or SciPy. It only counts for the entities that are reached."""
    if method == "katz":
        return solve_series(graph, sparse.eye_array(len(graph.names)) - graph.beta * graph.summed.T, source, 1e-14)
    if method == "ppr":
        ranks = nx.pagerank(graph.network, ALPHA, {source: 1}, max_iter=1000, tol=1e-15 / len(graph.names))
        return np.array([ranks[entity] for entity in range(len(graph.names))])
    if method == "distance":
        return np.asarray(csgraph.dijkstra(graph.least(graph.weights), indices=source))
    if method == "reliable":
        return np.asarray(np.exp(-csgraph.dijkstra(graph.least(np.log(1 / graph.weights)), indices=source)))
    widths, heaviest = np.zeros(len(graph.names)), -graph.least(-graph.weights)
    for level in np.unique(graph.weights):
        widths[csgraph.breadth_first_order(heaviest >= level, source, return_predecessors=False)] = level
    widths[source] = np.inf
    return widths


def disagreement(binary: str, file: Path, graph: Graph, method: str, source: int, flags: list[str]) -> float:
    """The largest relative difference from the reference, or infinity if other entities are reached."""
    command = [binary, "paths", str(file), "--from", graph.names[source], "--method", method, "--json", *flags]
    command += ["--beta", str(graph.beta)] if method == "katz" else []
    rows = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    found = {row["entity"]: np.inf if row["value"] is None else row["value"] for row in rows}
    reached = csgraph.breadth_first_order(graph.summed, source, return_predecessors=False)
    if set(found) != {graph.names[entity] for entity in reached}:
        return float("inf")
    ours, theirs = (
        np.array([found[graph.names[entity]] for entity in reached]),
        reference(graph, method, source)[reached],
    )
    differ = ours != theirs
    # The references that iterate are accurate in absolute terms only.
    return float(np.max(np.abs(ours[differ] - theirs[differ]) / np.maximum(theirs[differ], 1e-6), initial=0))


def check(binary: str, path: Path, plain: Graph) -> bool:
    weighted = replace(plain, weights=np.random.default_rng(0).choice(LEVELS, len(plain.weights)))
    with tempfile.TemporaryDirectory() as folder:
        weighted.write(weighted_path := Path(folder) / "weighted.tsv")
        # The source that reaches most, since a dead end would prove little.
        source = max(plain.sources(20), key=lambda entity: len(csgraph.breadth_first_order(plain.summed, entity)[0]))
        cases: list[tuple[Path, Graph, list[str]]] = [(path, plain, []), (weighted_path, weighted, [])]
        cases += [(file, graph.undirected(), ["--undirected"]) for file, graph, _ in cases]
        worst = {
            method: float(
                np.max([disagreement(binary, file, graph, method, source, flags) for file, graph, flags in cases])
            )
            for method in METHODS
        }
    for method, error in worst.items():
        print(f"{method:10}{'agrees' if error < TOLERANCE else 'DIFFERS'}: largest relative difference {error:.1e}")
    return all(error < TOLERANCE for error in worst.values())


def power_iteration(graph: Graph, moves: Any, source: int) -> Vector:
    """PageRank as NetworkX iterates it, on a matrix that is built already."""
    ranks = graph.unit(source)
    while True:
        after: Vector = moves @ ranks
        after[source] += 1 - after.sum()
        if np.abs(after - ranks).sum() < 1e-10:
            return after
        ranks = after


def rivals(graph: Graph) -> dict[str, dict[str, Callable[[int], object]]]:
    leaving = graph.summed.sum(axis=1)
    moves = (sparse.diags_array(ALPHA / np.where(leaving > 0, leaving, 1)) @ graph.summed).T.tocsr()
    system = (sparse.eye_array(len(graph.names)) - moves).tocsr()
    lengths, network = graph.least(graph.weights), graph.network
    lengths_network = nx.from_scipy_sparse_array(lengths, create_using=nx.DiGraph)
    return {
        "distance": {
            "NetworkX Dijkstra": lambda source: nx.dijkstra_predecessor_and_distance(lengths_network, source),
            "NetworkX breadth-first": lambda source: nx.single_source_shortest_path_length(network, source),
            "SciPy Dijkstra": lambda source: csgraph.dijkstra(lengths, indices=source, return_predecessors=True),
        },
        "ppr": {
            "NetworkX pagerank": lambda source: nx.pagerank(network, ALPHA, {source: 1}, 1000, 1e-10 / len(network)),
            "SciPy power iteration": partial(power_iteration, graph, moves),
            "SciPy BiCGSTAB": lambda source: solve_series(graph, system, source, 1e-10),
        },
    }


def compare_speed(timer: str, path: Path, plain: Graph) -> None:
    sources = plain.sources(TIMED_SOURCES)
    print(f"\n{'':48}{'ms':>9}{'linkwise ms':>13}{'ratio':>8}")
    for direction, graph in [("directed", plain), ("undirected", plain.undirected())]:
        for method, others in rivals(graph).items():
            command = [timer, str(path), method, direction, "5", *(graph.names[source] for source in sources)]
            ours = 1e3 * np.mean([float(line) for line in subprocess.check_output(command).split()])
            for name, run in others.items():
                repeats = 2 if name.startswith("NetworkX") else 5
                theirs = 1e3 * np.mean(
                    [min(timeit.repeat(partial(run, at), number=1, repeat=repeats)) for at in sources]
                )
                print(f"{method:10}{direction:12}{name:26}{theirs:9.2f}{ours:13.2f}{theirs / ours:8.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("triples", type=Path)
    parser.add_argument("--binary", help="the linkwise command, which is built if none is given")
    parser.add_argument("--timer", help="the time_paths benchmark, which is built if none is given")
    parser.add_argument("--only", choices=["agreement", "speed"])
    options = parser.parse_args()

    graph = Graph.read(options.triples)
    if options.only != "speed" and not check(options.binary or build("--bin", "linkwise"), options.triples, graph):
        sys.exit("linkwise and the references disagree")
    if options.only != "agreement":
        compare_speed(options.timer or build("--bench", "time_paths"), options.triples, graph)


if __name__ == "__main__":
    main()
