"""NBFNet in plain PyTorch: the numerical oracle and the portable speed baseline.

Every node is updated in every layer for every query, exactly as in spec/nbfnet.md.
Needs only torch. Parameter names match the files under golden/.

    python nbfnet_torch.py ../data/wn18rr --edge-vectors table --batch 4
"""

import argparse
import gzip
import json
import resource
import statistics
import time
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def message(kind: str, state: Tensor, edge: Tensor) -> Tensor:
    if kind == "distmult":
        return state * edge
    if kind == "transe":
        return state + edge
    (a, b), (c, d) = state.chunk(2, -1), edge.chunk(2, -1)
    return torch.cat([a * c - b * d, a * d + b * c], -1)


def aggregate(kind: str, messages: Tensor, target: Tensor, boundary: Tensor, count: Tensor) -> Tensor:
    """Reduce [edge, query, dim] messages per target node; the boundary is one more message."""

    def extreme(which: str) -> Tensor:
        index = target[:, None, None].expand_as(messages)
        return boundary.scatter_reduce(0, index, messages, which)

    if kind == "max":
        return extreme("amax")
    total = boundary.index_add(0, target, messages)
    if kind == "sum":
        return total
    mean = total / count
    if kind == "mean":
        return mean
    mean_square = boundary.square().index_add(0, target, messages.square()) / count
    deviation = (mean_square - mean.square()).clamp(min=1e-6).sqrt()
    stats = torch.stack([mean, extreme("amax"), extreme("amin"), deviation], -1).flatten(-2)
    scale = count.log() / count.log().mean()
    scalers = torch.stack([torch.ones_like(scale), scale, 1 / scale.clamp(min=1e-2)], -1)
    return (stats[..., None] * scalers).flatten(-2)


class Layer(nn.Module):
    def __init__(self, relations: int, dim: int, pna: bool, from_query: bool) -> None:
        super().__init__()
        self.linear = nn.Linear((13 if pna else 2) * dim, dim)
        self.layer_norm = nn.LayerNorm(dim)
        self.relation = None if from_query else nn.Embedding(relations, dim)
        self.relation_linear = nn.Linear(dim, relations * dim) if from_query else None

    def edge_vectors(self, query: Tensor) -> Tensor:
        """[relation, query or 1, dim]"""
        if self.relation is not None:
            return self.relation.weight[:, None]
        assert self.relation_linear is not None
        return self.relation_linear(query).unflatten(1, (-1, query.shape[1])).transpose(0, 1)


class NBFNet(nn.Module):
    def __init__(
        self,
        relations: int,
        dim: int = 32,
        layers: int = 6,
        message: str = "distmult",
        aggregate: str = "pna",
        edge_vectors: str = "table",
        readout: str = "last",
    ) -> None:
        super().__init__()
        self.message, self.aggregate = message, aggregate
        self.query = nn.Embedding(relations, dim)
        self.layers = nn.ModuleList(
            Layer(relations, dim, aggregate == "pna", edge_vectors == "query") for _ in range(layers)
        )
        self.read_layers = layers if readout == "all" else 1
        width = (self.read_layers + 1) * dim
        self.mlp = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, nodes: int, edges: Tensor, heads: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        """Scores [query, candidate]. `edges` is [edge, (source, relation, target)], inverses included."""
        source, kind, target = edges.unbind(1)
        query = self.query(relations)
        column = torch.arange(len(heads))
        boundary = query.new_zeros(nodes, *query.shape).index_put((heads, column), query)
        count = (torch.bincount(target, minlength=nodes) + 1).to(query.dtype)[:, None, None]
        state, picked = boundary, []
        for layer in self.layers:
            along = layer.edge_vectors(query).index_select(0, kind)
            messages = message(self.message, state.index_select(0, source), along)
            reduced = aggregate(self.aggregate, messages, target, boundary, count)
            state = state + layer.layer_norm(layer.linear(torch.cat([state, reduced], -1))).relu()
            picked.append(state[candidates, column[:, None]])
        features = [*picked[-self.read_layers :], query[:, None].expand_as(picked[0])]
        return self.mlp(torch.cat(features, -1)).squeeze(-1)


def loss(scores: Tensor, temperature: float) -> Tensor:
    """Column 0 is the true answer; the negatives are weighted by their own softmax."""
    weights = (scores[:, 1:].detach() / temperature).softmax(1)
    return (F.softplus(-scores[:, 0]) + (weights * F.softplus(scores[:, 1:])).sum(1)).mean() / 2


def read_edges(path: Path) -> tuple[int, int, Tensor]:
    """Node count, relation count and edges; edge i + len/2 is the inverse of edge i."""
    nodes: dict[str, int] = {}
    names: dict[str, int] = {}
    rows = []
    data = path.read_bytes()
    for line in (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines():
        h, r, t = line.split("\t")
        rows.append((nodes.setdefault(h, len(nodes)), names.setdefault(r, len(names)), nodes.setdefault(t, len(nodes))))
    forward = torch.tensor(rows)
    inverse = forward.flip(1) + torch.tensor([0, len(names), 0])
    return len(nodes), 2 * len(names), torch.cat([forward, inverse])


def main() -> None:
    parser = argparse.ArgumentParser(description="Print training and ranking queries per second as JSON.")
    parser.add_argument("dataset", type=Path, help="a folder with train.tsv")
    parser.add_argument("--edge-vectors", choices=["table", "query"], default="table")
    parser.add_argument("--aggregate", choices=["pna", "sum", "mean", "max"], default="pna")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    args = parser.parse_args()
    if args.device == "cuda":
        torch.set_default_device("cuda")

    nodes, relations, edges = read_edges(next(args.dataset.glob("train.tsv*")))
    model = NBFNet(relations, aggregate=args.aggregate, edge_vectors=args.edge_vectors)
    optimizer = torch.optim.Adam(model.parameters(), 5e-3, fused=True)

    def train(picked: Tensor) -> None:
        visible = torch.ones(len(edges), dtype=torch.bool)
        visible[picked] = visible[(picked + len(edges) // 2) % len(edges)] = False
        h, r, t = edges[picked].unbind(1)
        candidates = torch.cat([t[:, None], torch.randint(nodes, (len(t), 32))], 1)
        loss(model(nodes, edges[visible], h, r, candidates), 1.0).backward()
        optimizer.step()
        optimizer.zero_grad()

    @torch.no_grad()
    def rank(picked: Tensor) -> None:
        h, r, _ = edges[picked].unbind(1)
        model(nodes, edges, h, r, torch.arange(nodes).expand(len(h), -1))

    report = {}
    for job in (train, rank):
        seconds = []
        for _ in range(args.steps + 1):
            start = time.perf_counter()
            job(torch.randint(len(edges), (args.batch,)))
            if args.device == "cuda":
                torch.cuda.synchronize()
            seconds.append(time.perf_counter() - start)
        report[f"{job.__name__}_queries_per_second"] = round(args.batch / statistics.median(seconds[1:]), 3)
    report["peak_mib"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(json.dumps(report))


if __name__ == "__main__":
    main()
