"""Make the PyTorch fixtures that the GNN, relation prediction and node classification are tested against.

    python scripts/task_fixtures.py

Needs torch and safetensors. Everything is computed plainly and in double precision, from a list of facts that lacks the
hidden ones: a breadth-first search per entity, a message per edge, `torch.nn.functional`'s losses, and autograd.
"""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional
from vector_fixtures import (
    OUTPUT,
    RELATIONS,
    SEED,
    Weights,
    as_complex,
    case_tensors,
    dropout,
    linear,
    random_weights,
    score,
)

Fact = tuple[int, int, int]
ENTITIES = 12
# Entity 0 has more kinds of edge than slots, 8 and 9 reach no anchor, and 10 has a loop. Hiding leaves 11 with no edge.
FACTS = [(0, 0, 1), (0, 0, 2), (0, 1, 3), (1, 1, 2), (3, 0, 4), (4, 1, 5), (5, 0, 3), (6, 1, 5), (7, 0, 6), (8, 0, 9)]
FACTS += [(2, 1, 0), (7, 1, 0), (10, 0, 10), (10, 1, 7), (11, 0, 3), (6, 0, 0)]
HIDDEN = [(0, 1, 3), (11, 0, 3)]
ANCHORS, NEAREST, KINDS, DISTANCES = 2, 2, 3, 8
# The source, the row of the directed relation, and the candidates with the answer first.
QUESTIONS = [[0, 1, 3, 5, 9], [3, 2, 11, 10, 4]]
CLASSES = 3
LABELS = {False: {1: [2], 4: [0], 9: [1], 10: [2]}, True: {1: [0, 2], 4: [1], 9: [0, 1, 2], 10: [2]}}
OUTPUT_SITE = 2**32 - 1


@dataclass
class Case:
    shape: dict[str, Any]
    task: str
    shaping: dict[str, float] = field(default_factory=dict)


def with_inverses(facts: list[Fact]) -> list[Fact]:
    return facts + [(tail, relation + RELATIONS, head) for head, relation, tail in facts]


def tokens(weights: Weights, shape: dict[str, Any], facts: list[Fact], entity: int) -> Tensor:
    """The anchors are those of the whole graph, by degree, and all else follows from the visible facts."""
    degrees, edges = Counter(start for start, _, _ in with_inverses(FACTS)), with_inverses(facts)
    anchors = sorted(range(ENTITIES), key=lambda one: (-degrees[one], f"e{one}"))[: shape["anchors"]]
    hops = {entity: 0}
    for distance in range(1, ENTITIES):
        hops |= {to: distance for start, _, to in edges if start in hops and to not in hops}
    found = sorted((hops[anchor], number) for number, anchor in enumerate(anchors) if anchor in hops) or [(0, ANCHORS)]
    slots, zero = shape["anchors-per-node"], torch.zeros(shape["dim"])
    nearest = [weights["anchors.weight"][number] + weights["distances.weight"][far] for far, number in found[:slots]]
    counts = Counter(kind for start, kind, _ in edges if start == entity)
    commonest = sorted(counts, key=lambda kind: (-counts[kind], kind))[:KINDS]
    kinds = [weights["relations.weight"][kind] for kind in sorted(commonest)]
    return torch.cat((nearest + [zero] * slots)[:slots] + (kinds + [zero] * KINDS)[:KINDS])


def compose(message: str, state: Tensor, relation: Tensor) -> Tensor:
    if message == "rotate":
        product = as_complex(state) * as_complex(relation)
        return torch.cat([product.real, product.imag])
    return state * relation if message == "distmult" else state + relation


def compgcn(own: Weights, shape: dict[str, Any], facts: list[Fact], states: Tensor, relations: Tensor) -> Tensor:
    def pool(entity: int, is_inverse: bool) -> Tensor:
        arriving = [edge for edge in with_inverses(facts) if edge[2] == entity and (edge[1] >= RELATIONS) == is_inverse]
        sent = [compose(shape["message"], states[start], relations[kind]) for start, kind, _ in arriving]
        # A message of zeros joins the others, so that a mean also tells one edge from many.
        messages = torch.stack([torch.zeros(shape["dim"]), *sent])
        return {"sum": messages.sum(0), "mean": messages.mean(0), "max": messages.amax(0)}[shape["aggregate"]]

    joined = torch.stack([torch.cat([states[one], pool(one, False), pool(one, True)]) for one in range(ENTITIES)])
    product = linear(own, "linear", joined)
    return states + functional.layer_norm(product, product.shape[1:], own["norm.weight"], own["norm.bias"]).relu()


def encode(weights: Weights, shape: dict[str, Any], facts: list[Fact], rate: float) -> Tensor:
    if "gnn" not in shape:
        return weights["entities.weight"]
    spelled = torch.stack([tokens(weights, shape, facts, entity) for entity in range(ENTITIES)])
    hidden = spelled @ weights["encoder.hidden.weight"].flatten(0, 1) + weights["encoder.hidden.bias"]
    dropped = torch.stack([dropout(units, rate, entity) for entity, units in enumerate(hidden)])
    states, relations = linear(weights, "encoder.output", dropped.relu()), weights["relations.weight"]
    for layer in range(shape["layers"]):
        own = {name.removeprefix(f"gnn.{layer}."): value for name, value in weights.items()}
        relations = functional.linear(relations, own["relation.weight"])
        states = compgcn(own, shape, facts, states, relations)
    return states


def link_loss(case: Case, weights: Weights) -> Tensor:
    visible = [fact for fact in FACTS if fact not in HIDDEN]
    vectors, relations = (
        encode(weights, case.shape, visible, case.shaping.get("dropout", 0.0)),
        weights["relations.weight"],
    )
    if case.task == "entity":
        scores = [score(case.shape, vectors, relations, source, kind)[own] for source, kind, *own in QUESTIONS]
        return functional.cross_entropy(torch.stack(scores), torch.zeros(len(scores), dtype=torch.long))
    rows = [[score(case.shape, vectors, relations, h, kind)[t] for kind in range(RELATIONS)] for h, _, t in HIDDEN]
    logits = case.shaping.get("scale", 1.0) * torch.stack([torch.stack(row) for row in rows]) + case.shaping["margin"]
    truth = torch.eye(RELATIONS)[[relation for _, relation, _ in HIDDEN]]
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="sum") / len(HIDDEN)


def class_loss(case: Case, weights: Weights) -> Tensor:
    labels, rate = LABELS[case.shape["multi-label"]], case.shaping.get("dropout", 0.0)
    logits = linear(weights, "head", dropout(encode(weights, case.shape, FACTS, rate)[list(labels)], rate, OUTPUT_SITE))
    if not case.shape["multi-label"]:
        return functional.cross_entropy(logits, torch.tensor([own[0] for own in labels.values()]))
    truth = torch.stack([torch.eye(CLASSES)[own].sum(0) for own in labels.values()])
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="sum") / len(labels)


def all_scores(case: Case, weights: Weights) -> Tensor:
    vectors = encode(weights, case.shape, FACTS, 0.0)
    if case.task == "class":
        return linear(weights, "head", vectors)
    return torch.stack([score(case.shape, vectors, weights["relations.weight"], *row[:2]) for row in QUESTIONS])


def sizes(shape: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    dim = shape["dim"]
    found: dict[str, tuple[int, ...]] = {"relations.weight": (2 * RELATIONS, dim)}
    if "gnn" not in shape:
        return found | {"entities.weight": (ENTITIES, dim)}
    hidden = shape["hidden"]
    found["encoder.hidden.weight"] = (shape["anchors-per-node"] + KINDS, dim, hidden)
    found["encoder.hidden.bias"] = (hidden,)
    if shape["anchors"]:
        found |= {"anchors.weight": (ANCHORS + 1, dim), "distances.weight": (DISTANCES, dim)}
    maps: dict[str, tuple[int, ...]] = {"encoder.output": (dim, hidden)}
    maps |= {"head": (CLASSES, dim)} if "classes" in shape else {}
    for layer in range(shape["layers"]):
        found[f"gnn.{layer}.relation.weight"] = (dim, dim)
        maps |= {f"gnn.{layer}.linear": (dim, 3 * dim), f"gnn.{layer}.norm": (dim,)}
    for name, size in maps.items():
        found |= {f"{name}.weight": size, f"{name}.bias": size[:1]}
    return found


def network(dim: int, layers: int, message: str, aggregate: str, anchors: int) -> dict[str, Any]:
    shape = {"dim": dim, "hidden": 6, "gnn": "compgcn", "layers": layers, "message": message, "aggregate": aggregate}
    spelling = {"anchors": anchors, "anchors-per-node": min(anchors, NEAREST), "relations-per-node": KINDS}
    return shape | spelling | {"anchor-shares": [1, 0, 0]}


def cases() -> list[Case]:
    links = {"model": "nodepiece", "encoder": "mlp", "decoder": "rotate", "norm": "l2"}
    bilinear = {"model": "nodepiece", "encoder": "mlp", "decoder": "distmult"}
    classifier = {"model": "classifier", "classes": [f"c{number}" for number in range(CLASSES)]}
    shared: dict[str, Any] = classifier | {"giveaways": {"stating": [], "classes": [], "whole": []}}
    # 18 numbers end within a SIMD vector at every width, and 6 do not fill one.
    return [
        Case(links | network(18, 3, "distmult", "mean", 0), "entity"),
        Case(links | network(18, 1, "rotate", "sum", ANCHORS), "entity", {"dropout": 0.25}),
        Case(bilinear | network(6, 2, "transe", "max", ANCHORS), "entity"),
        Case(links | network(6, 2, "rotate", "mean", 0), "relation", {"margin": 3.0, "scale": 0.5, "dropout": 0.25}),
        Case({"model": "complex", "dim": 6}, "relation", {"margin": 0.0}),
        Case({"model": "transe", "dim": 6, "norm": "l1"}, "relation", {"margin": 2.0}),
        Case(shared | network(6, 2, "distmult", "mean", ANCHORS) | {"multi-label": False}, "class"),
        Case(shared | network(6, 1, "distmult", "sum", 0) | {"multi-label": True}, "class", {"dropout": 0.25}),
    ]


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    tensors: Weights = {}
    for number, case in enumerate(cases()):
        weights = random_weights(sizes(case.shape), 0.4)
        loss = (class_loss if case.task == "class" else link_loss)(case, weights)
        tensors |= case_tensors(number, weights, loss, all_scores(case, weights))
    labels = [[(entity, one) for entity, own in LABELS[multi].items() for one in own] for multi in (False, True)]
    about = {"facts": FACTS, "hidden": HIDDEN, "questions": QUESTIONS, "labels": labels, "seed": SEED}
    about |= {"cases": [vars(case) for case in cases()]}
    save_file(tensors, OUTPUT.with_name("tasks.safetensors"), {"about": json.dumps(about)})


if __name__ == "__main__":
    main()
