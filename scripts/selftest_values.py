"""Write the values that `linkwise selftest` compares with, from the PyTorch oracle in double precision.

    python scripts/selftest_values.py

Needs torch. `noise` and `sketch` are twins of those in crates/linkwise/src/selftest/stored.rs.
"""

import json
import random
import sys
import zlib
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "benchmarks/baseline"))
from nbfnet_torch import Layer, NBFNet, loss  # noqa: E402

NODES, RELATIONS, SKETCH, TEMPERATURE = 120, 3, 8, 0.5
# dim, layers, message, aggregate, edge vectors, readout, undirected
NBFNETS: list[tuple[Any, ...]] = [
    (32, 6, "distmult", "pna", "table", "last", False),
    (10, 3, "rotate", "pna", "query", "all", False),
    (7, 3, "transe", "mean", "query", "last", False),
    (6, 3, "transe", "max", "table", "all", False),
    (132, 2, "rotate", "sum", "table", "last", False),
    (8, 3, "distmult", "pna", "table", "last", True),
]


def noise(seed: int, count: int) -> Tensor:
    bits = (seed + torch.arange(count)) % 2**32
    for _ in range(2):
        bits = (bits ^ bits >> 16) * 0x045D9F3B % 2**32
    return (bits >> 16) / 32768 - 1


def sketch(values: Tensor) -> list[float]:
    flat = values.detach().flatten()
    signed = torch.where(noise(0, len(flat)) < 0, -flat, flat)
    return [float(f"{signed[start::SKETCH].sum():.7g}") for start in range(SKETCH)]


def draw_facts(draw: random.Random) -> list[tuple[int, int, int]]:
    """A hub with three segments of edges, a chain that outruns the layers, a loop, and nodes with no edges."""
    facts = {(0, relation, node) for relation in range(RELATIONS) for node in draw.sample(range(1, 100), 90)}
    facts |= {(draw.randrange(100), draw.randrange(RELATIONS), draw.randrange(100)) for _ in range(150)}
    facts |= {(node, node % RELATIONS, node + 1) for node in range(99, 116)}
    return sorted(facts | {(5, 1, 5)})


def edges_of(facts: list[tuple[int, int, int]], undirected: bool) -> Tensor:
    edges = {edge for h, r, t in facts for edge in [(h, r, t), (t, r if undirected else r + RELATIONS, h)]}
    return torch.tensor(sorted(edges | {(node, RELATIONS, node) for node in range(NODES) if undirected}))


def update(layer: Layer, state: Tensor, boundary: Tensor, edges: Tensor, vectors: Tensor) -> Tensor:
    total = boundary.index_add(0, edges[:, 2], state[edges[:, 0]] * vectors[edges[:, 1]])
    return state + layer.layer_norm(layer.linear(torch.cat([state, total], -1))).relu()


class Ultra(nn.Module):
    """Its graph of relations is that of all the facts, whichever are hidden."""

    def __init__(self, facts: list[tuple[int, int, int]], dim: int, layers: int) -> None:
        super().__init__()
        self.relation_model, self.entity_model = nn.Module(), nn.Module()
        for network in (self.relation_model, self.entity_model):
            network.layers = nn.ModuleList(Layer(4, dim, False, False) for _ in range(layers))
        for layer in self.entity_model.layers:
            layer.relation = None
            layer.relation_projection = nn.Sequential(nn.Linear(dim, dim), nn.ReLU(), nn.Linear(dim, dim))
        self.entity_model.mlp = nn.Sequential(nn.Linear(2 * dim, 2 * dim), nn.ReLU(), nn.Linear(2 * dim, 1))
        edges, ends = edges_of(facts, False).tolist(), [(0, 0), (2, 2), (0, 2), (2, 0)]
        meetings = {(b[1], k, a[1]) for a in edges for b in edges for k, (i, j) in enumerate(ends) if a[i] == b[j]}
        self.dim, self.meetings = dim, torch.tensor(sorted(meetings))

    def query(self, edges: Tensor, source: int, kind: int) -> Tensor:
        kinds = boundary = torch.zeros(2 * RELATIONS, self.dim).index_fill(0, torch.tensor(kind % RELATIONS), 1)
        for layer in self.relation_model.layers:
            kinds = update(layer, kinds, boundary, self.meetings, layer.relation.weight)
        states = boundary = torch.zeros(NODES, self.dim).index_put((torch.tensor(source),), kinds[kind])
        for layer in self.entity_model.layers:
            states = update(layer, states, boundary, edges.flip(1), layer.relation_projection(kinds))
        return self.entity_model.mlp(torch.cat([states, kinds[kind].expand_as(states)], -1)).squeeze(-1)

    def forward(self, _nodes: int, edges: Tensor, heads: Tensor, kinds: Tensor, candidates: Tensor) -> Tensor:
        pairs = zip(heads.tolist(), kinds.tolist(), strict=True)
        return torch.stack([self.query(edges, source, kind) for source, kind in pairs]).gather(1, candidates)


def from_both_ends(model: NBFNet, edges: Tensor, heads: Tensor, kinds: Tensor, candidates: Tensor) -> Tensor:
    mlp, model.mlp, count = model.mlp, nn.Identity(), candidates.shape[1]
    outward = model(NODES, edges, heads, kinds, candidates)
    sources = heads.repeat_interleave(count)[:, None]
    back = model(NODES, edges, candidates.flatten(), kinds.repeat_interleave(count), sources)
    model.mlp = mlp
    return mlp((outward + back.view_as(outward)) / 2).squeeze(-1)


def fill(model: nn.Module) -> dict[str, dict[str, Any]]:
    recipes = {}
    for name, tensor in model.named_parameters():
        is_table = name.endswith(("query.weight", "relation.weight"))
        spread = 1.0 if is_table else 0.25 if tensor.dim() == 1 else round(tensor.shape[1] ** -0.5, 3)
        seed, centre = zlib.crc32(name.encode()), float(name.endswith("layer_norm.weight"))
        tensor.data = centre + spread * noise(seed, tensor.numel()).view_as(tensor)
        recipes[name] = {"seed": seed, "centre": centre, "spread": spread}
    return recipes


def results(model: nn.Module, undirected: bool, data: dict[str, Any]) -> dict[str, Any]:
    tensors = fill(model)
    heads, kinds, candidates = (torch.tensor(column) for column in zip(*data["questions"], strict=True))
    kinds = kinds % RELATIONS if undirected else kinds

    def score(edges: Tensor) -> Tensor:
        if undirected:
            return from_both_ends(model, edges, heads, kinds, candidates)
        return model(NODES, edges, heads, kinds, candidates)

    whole = edges_of(data["facts"], undirected)
    hidden = edges_of(data["hidden"], undirected)
    visible = whole[~(whole[:, None] == hidden[hidden[:, 0] != hidden[:, 2]]).all(-1).any(-1)]
    value = loss(score(visible), TEMPERATURE)
    value.backward()
    for name, tensor in model.named_parameters():
        tensors[name]["gradient"] = sketch(tensor.grad)
    ranked = model(NODES, whole, heads, kinds, torch.arange(NODES).expand(len(heads), -1))
    scores = {"ranked": sketch(ranked), "scored": sketch(score(whole)), "loss": value.item()}
    return {"temperature": TEMPERATURE, **scores, "tensors": tensors}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    draw = random.Random(0)
    facts = draw_facts(draw)
    hidden = [facts[7], facts[200], facts[330], facts[-4], facts[-40]]
    asked = [(t, r + RELATIONS, h) if index % 2 else (h, r, t) for index, (h, r, t) in enumerate(hidden)]
    questions = [(source, kind, [answer, *draw.sample(range(NODES), 3)]) for source, kind, answer in asked]
    data = {"nodes": NODES, "relations": RELATIONS, "facts": facts, "hidden": hidden, "questions": questions}

    cases = []
    for *shape, undirected in NBFNETS:
        names = ["dim", "layers", "message", "aggregate", "edge-vectors", "readout"]
        architecture = {"model": "nbfnet", **dict(zip(names, shape, strict=True)), "undirected": undirected}
        name = " ".join(map(str, ["nbfnet", *shape[2:], *(["undirected"] if undirected else []), f"d{shape[0]}"]))
        model = NBFNet(RELATIONS + 1 if undirected else 2 * RELATIONS, *shape)
        about = {"name": name, "architecture": architecture, "in_parts": undirected or shape[0] == 10}
        cases.append(about | results(model, bool(undirected), data))
    about = {"name": "ultra d64", "architecture": {"model": "ultra", "dim": 64, "layers": 2}, "in_parts": False}
    cases.append(about | results(Ultra(facts, 64, 2), False, data))
    text = json.dumps(data | {"cases": cases}, separators=(",", ":"))
    (ROOT / "crates/linkwise/src/selftest/stored.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
