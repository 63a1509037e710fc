"""Make the PyTorch fixtures that the table and NodePiece models are tested against.

    python scripts/vector_fixtures.py

Needs torch and safetensors. Everything is computed plainly and in double precision: a breadth-first search per entity,
the joined tokens through `torch.nn` layers, a formula per scoring function, and autograd.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

OUTPUT = Path(__file__).resolve().parent.parent / "crates/linkwise/tests/golden/vectors.safetensors"
ENTITIES, RELATIONS = 10, 2
# Entities 8 and 9 reach no anchor, and most entities have fewer kinds of edge than slots.
FACTS = [(0, 0, 1), (0, 0, 2), (0, 1, 3), (1, 1, 2), (3, 0, 4), (4, 1, 5), (5, 0, 3), (6, 1, 5), (7, 0, 6), (8, 0, 9)]
ANCHORS, NEAREST, KINDS = 3, 2, 4
# The source, the row of the directed relation, the answer, and the question's own negatives.
QUESTIONS = [[0, 0, 1, 0, 5], [2, 3, 1, 9, 9], [8, 0, 9, 4, 1], [5, 2, 4, 7, 0], [0, 0, 2, 3, 8]]
SHARED, EXCLUDED = [1, 2, 3, 5, 9], [[0, 1], [0], [4], [], [0, 1]]
SEED, LIFT = 12345, 0.7
Weights = dict[str, Tensor]


@dataclass
class Case:
    shape: dict[str, Any]
    loss: str
    shared: bool
    temperature: float = 1.0
    smoothing: float = 0.0
    shaping: dict[str, float] = field(default_factory=dict)


def scramble(bits: int) -> int:
    bits = (bits ^ bits >> 16) * 0x7FEB352D % 2**32
    bits = (bits ^ bits >> 15) * 0x846CA68B % 2**32
    return bits ^ bits >> 16


def dropout(values: Tensor, rate: float, *labels: int) -> Tensor:
    """Dropout with linkwise's masks, which are a hash of the step's seed and of these labels."""
    key = SEED
    for label in labels:
        key = scramble(scramble(key) ^ label)
    kept = [scramble((key + index) % 2**32) >= rate * 2**32 for index in range(values.numel())]
    return values * torch.tensor(kept).view_as(values) / (1 - rate)


def spell() -> list[tuple[list[tuple[int, int]], list[int]]]:
    """Each entity's (anchor, hops) pairs and kinds of edge, with the anchors chosen by degree."""
    edges = FACTS + [(tail, relation + RELATIONS, head) for head, relation, tail in FACTS]
    anchors = sorted(range(ENTITIES), key=lambda entity: -sum(edge[0] == entity for edge in edges))[:ANCHORS]
    spellings = []
    for entity in range(ENTITIES):
        hops = {entity: 0}
        for distance in range(1, ENTITIES):
            hops |= {to: distance for start, _, to in edges if start in hops and to not in hops}
        found = sorted((hops[anchor], number) for number, anchor in enumerate(anchors) if anchor in hops)
        nearest = [(number, distance) for distance, number in found[:NEAREST]] or [(ANCHORS, 0)]
        spellings.append((nearest, sorted({kind for start, kind, _ in edges if start == entity})))
    return spellings


def tokens(weights: Weights, entity: int) -> Tensor:
    nearest, kinds = spell()[entity]
    zero = torch.zeros_like(weights["anchors.weight"][0])
    anchors = [weights["anchors.weight"][anchor] + weights["distances.weight"][hops] for anchor, hops in nearest]
    relations = [weights["relations.weight"][kind] for kind in kinds]
    return torch.stack((anchors + [zero] * NEAREST)[:NEAREST] + (relations + [zero] * KINDS)[:KINDS])


def linear(weights: Weights, name: str, values: Tensor) -> Tensor:
    return functional.linear(values, weights[f"{name}.weight"], weights[f"{name}.bias"])


def mlp(weights: Weights, entity: int, rate: float) -> Tensor:
    hidden = tokens(weights, entity).flatten() @ weights["encoder.hidden.weight"].flatten(0, 1)
    return linear(weights, "encoder.output", dropout(hidden + weights["encoder.hidden.bias"], rate, entity).relu())


def gated_sum(weights: Weights, entity: int, rate: float) -> Tensor:
    nearest, kinds = spell()[entity]
    anchors = torch.zeros_like(weights["anchors.weight"][0])
    for anchor, hops in nearest:
        as_far = sum(other == hops for _, other in nearest)
        gate = 1 + 0.2 * weights["distances.weight"][hops]
        anchors = anchors + 0.2 * gate * weights["anchors.weight"][anchor] / as_far**0.5
    relations = 0.5 * weights["relations.weight"][kinds].sum(0) / len(kinds) ** 0.5
    hidden = linear(weights, "encoder.hidden", torch.cat([anchors, relations]))
    return anchors + linear(weights, "encoder.output", dropout(hidden, rate, entity).relu())


def transformer_layer(own: Weights, states: Tensor, heads: int, drop: Callable[..., Tensor]) -> Tensor:
    def norm(name: str, values: Tensor) -> Tensor:
        return functional.layer_norm(values, values.shape[1:], own[f"{name}.weight"], own[f"{name}.bias"])

    queries, keys, values = linear(own, "in_proj", states).view(len(states), 3, heads, -1).permute(1, 2, 0, 3)
    attention = (queries @ keys.mT / keys.shape[-1] ** 0.5).softmax(-1)
    mixed = torch.cat([drop(attention[head], 0, head) @ values[head] for head in range(heads)], 1)
    middle = norm("norm1", states + drop(linear(own, "out_proj", mixed), 1))
    return norm("norm2", middle + drop(linear(own, "linear2", drop(linear(own, "linear1", middle).relu(), 2)), 3))


def builtin_layer(own: Weights, states: Tensor, heads: int) -> Tensor:
    layer = nn.TransformerEncoderLayer(states.shape[1], heads, len(own["linear1.bias"]), dropout=0.0)
    names = [name.replace("in_proj.", "self_attn.in_proj_").replace("out_proj", "self_attn.out_proj") for name in own]
    layer.load_state_dict(dict(zip(names, own.values(), strict=True)))
    result: Tensor = layer(states)
    return result


def transformer(weights: Weights, shape: dict[str, Any], entity: int, rate: float) -> Tensor:
    states = tokens(weights, entity)
    for layer in range(shape["layers"]):
        prefix = f"encoder.{layer}."
        own = {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}
        before = states
        states = transformer_layer(
            own, before, shape["heads"], lambda x, *at, n=layer: dropout(x, rate, entity, n, *at)
        )
        # The layer is written out only because the built-in one cannot be given its masks.
        if rate == 0:
            torch.testing.assert_close(states, builtin_layer(own, before, shape["heads"]))
    return states.mean(0)


def encode(weights: Weights, shape: dict[str, Any], rate: float) -> Tensor:
    if shape["model"] != "nodepiece":
        return weights["entities.weight"]
    if shape["encoder"] == "mlp":
        return torch.stack([mlp(weights, entity, rate) for entity in range(ENTITIES)])
    if shape["encoder"] == "sum":
        return torch.stack([gated_sum(weights, entity, rate) for entity in range(ENTITIES)])
    return torch.stack([transformer(weights, shape, entity, rate) for entity in range(ENTITIES)])


def as_complex(vectors: Tensor) -> Tensor:
    return torch.complex(*vectors.chunk(2, -1))


def score(shape: dict[str, Any], vectors: Tensor, relations: Tensor, source: int, kind: int) -> Tensor:
    """The score of every entity."""
    h, r, t, order = vectors[source], relations[kind], vectors, 2 if shape.get("norm") == "l2" else 1
    match shape.get("decoder", shape["model"]):
        case "transe":
            difference = h + r - t
        case "rotate":
            difference = as_complex(h) * torch.exp(1j * as_complex(r).angle()) - as_complex(t)
        case "pairre":
            inverse = relations[(kind + RELATIONS) % (2 * RELATIONS)]
            difference = functional.normalize(h, dim=-1) * r - functional.normalize(t, dim=-1) * inverse
        case "distmult":
            return (h * r * t).sum(-1)
        case "complex":
            return (as_complex(h) * as_complex(r) * as_complex(t).conj()).sum(-1).real
        case _:
            (h0, h1, h2, h3), (r0, r1, r2, r3), (t0, t1, t2, t3) = (vector.chunk(4, -1) for vector in (h, r, t))
            first_half = h0 * r0 * t0 + h1 * r1 * t1 - h3 * r1 * t1
            return (first_half + h2 * r0 * t2 + h3 * r3 * t2 + h1 * r2 * t3 + h2 * r2 * t3).sum(-1)
    distance: Tensor = torch.linalg.vector_norm(difference, order, -1)
    return -distance


def judge(case: Case, own: Tensor, shared: Tensor) -> Tensor:
    scale, margin = case.shaping.get("scale", 1.0), case.shaping.get("margin", 0.0)
    if case.loss == "softmax":
        logits = torch.cat([scale * own[:1] - margin, scale * own[1:], scale * shared + LIFT])
        return functional.cross_entropy(logits, torch.tensor(0))
    logits = scale * torch.cat([own, shared]) + margin
    if case.loss == "binary":
        labels = (1 - case.smoothing) * torch.eye(len(logits))[0] + case.smoothing / len(logits)
        return functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum")
    shares = (logits[1:] / case.temperature).softmax(0).detach()
    return -(functional.logsigmoid(logits[0]) + (shares * functional.logsigmoid(-logits[1:])).sum()) / 2


def total_loss(case: Case, weights: Weights) -> Tensor:
    vectors, relations = encode(weights, case.shape, case.shaping.get("dropout", 0.0)), weights["relations.weight"]
    losses = []
    for (source, kind, *own), excluded in zip(QUESTIONS, EXCLUDED, strict=True):
        shared = [entity for position, entity in enumerate(SHARED) if case.shared and position not in excluded]
        factors = torch.stack([vectors[source], relations[kind], vectors[own[0]]])
        cubes = (as_complex(factors) if case.shape["model"] == "complex" else factors).abs() ** 3
        scores = score(case.shape, vectors, relations, source, kind)
        losses.append(judge(case, scores[own], scores[shared]) + case.shaping.get("n3", 0.0) * cubes.sum())
    return torch.stack(losses).mean()


def sizes(shape: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    dim = shape["dim"]
    if shape["model"] != "nodepiece":
        return {"entities.weight": (ENTITIES, dim), "relations.weight": (2 * RELATIONS, dim)}
    hidden, distances = shape["hidden"], 1 + max(hops for nearest, _ in spell() for _, hops in nearest)
    found: dict[str, tuple[int, ...]] = {"anchors.weight": (ANCHORS + 1, dim), "distances.weight": (distances, dim)}
    found["relations.weight"] = (2 * RELATIONS, dim)
    layers: dict[str, tuple[int, ...]] = {"output": (dim, hidden)}
    if shape["encoder"] == "mlp":
        found |= {"encoder.hidden.weight": (NEAREST + KINDS, dim, hidden), "encoder.hidden.bias": (hidden,)}
    elif shape["encoder"] == "sum":
        layers["hidden"] = (hidden, 2 * dim)
    else:
        parts: dict[str, tuple[int, ...]] = {"in_proj": (3 * dim, dim), "out_proj": (dim, dim), "norm1": (dim,)}
        parts |= {"linear1": (hidden, dim), "linear2": (dim, hidden), "norm2": (dim,)}
        layers = {f"{layer}.{part}": size for layer in range(shape["layers"]) for part, size in parts.items()}
    for name, size in layers.items():
        found |= {f"encoder.{name}.weight": size, f"encoder.{name}.bias": size[:1]}
    return found


def cases() -> list[Case]:
    found = []
    scorings = [{"model": name} for name in ("distmult", "complex", "pairre", "autosf")]
    scorings += [{"model": name, "norm": norm} for name in ("transe", "rotate") for norm in ("l1", "l2")]
    for scoring in scorings:
        n3 = {"n3": 0.05} if scoring["model"] in ("distmult", "complex", "autosf") else {}
        # 36 numbers end within a SIMD vector at every width, and 4 do not fill one.
        found.append(Case(scoring | {"dim": 36}, "softmax", shared=True, shaping={"scale": 0.5, "margin": 0.3} | n3))
        found.append(Case(scoring | {"dim": 4}, "adversarial", shared=False, temperature=0.5, shaping={"margin": 2.0}))
        found.append(Case(scoring | {"dim": 4}, "binary", shared=True, smoothing=0.4, shaping={"margin": 1.0}))
    spelled = {"model": "nodepiece", "dim": 8, "hidden": 10, "anchors": ANCHORS, "anchor-shares": [1, 0, 0]}
    spelled |= {"anchors-per-node": NEAREST, "relations-per-node": KINDS}
    encoders: list[dict[str, Any]] = [{"encoder": "mlp"}, {"encoder": "transformer", "layers": 2, "heads": 2}]
    encoders.append({"encoder": "sum"})
    for encoder in encoders:
        found.append(Case(spelled | encoder | {"decoder": "rotate", "norm": "l2"}, "softmax", shared=True))
        found.append(
            Case(spelled | encoder | {"decoder": "pairre"}, "softmax", shared=False, shaping={"dropout": 0.25})
        )
    return found


def random_weights(sizes: Mapping[str, Sequence[int]], deviation: float) -> Weights:
    """In double precision, with values that single precision holds exactly."""
    return {name: (deviation * torch.randn(size)).float().double().requires_grad_() for name, size in sizes.items()}


def case_tensors(number: int, weights: Weights, loss: Tensor, scores: Tensor) -> Weights:
    """What the file holds for one case."""
    own = {"loss": loss, "scores": scores}
    for (name, weight), gradient in zip(
        weights.items(), torch.autograd.grad(loss, list(weights.values())), strict=True
    ):
        own |= {f"weight.{name}": weight, f"gradient.{name}": gradient}
    return {f"{number}.{name}": tensor.detach().float().contiguous() for name, tensor in own.items()}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    tensors: Weights = {}
    for number, case in enumerate(cases()):
        weights = random_weights(sizes(case.shape), 0.5)
        loss, vectors = total_loss(case, weights), encode(weights, case.shape, 0.0)
        scores = [score(case.shape, vectors, weights["relations.weight"], *question[:2]) for question in QUESTIONS]
        tensors |= case_tensors(number, weights, loss, torch.stack(scores))
    about = {"facts": FACTS, "questions": QUESTIONS, "shared": SHARED, "excluded": EXCLUDED, "seed": SEED}
    about |= {"lift": LIFT, "cases": [vars(case) for case in cases()]}
    save_file(tensors, OUTPUT, {"about": json.dumps(about)})


if __name__ == "__main__":
    main()
