"""Parts of public graphs. Only their training triples are read."""

import gzip
import lzma
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from . import Fact


class Whole:
    """A graph, with each entity's facts."""

    def __init__(self, path: Path) -> None:
        packed = path.read_bytes()
        unpack: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.decompress, ".xz": lzma.decompress}
        numbers: defaultdict[str, int] = defaultdict(lambda: len(numbers))
        self.facts: list[Fact] = []
        self.around: defaultdict[int, list[Fact]] = defaultdict(list)
        for line in unpack.get(path.suffix, bytes)(packed).decode().splitlines():
            head, relation, tail = line.split("\t")
            fact = (numbers[head], numbers[relation], numbers[tail])
            self.facts.append(fact)
            self.around[fact[0]].append(fact)
            self.around[fact[2]].append(fact)

    def grow(self, chance: Random, size: int, follows: Callable[[Fact], bool], starts: list[Fact]) -> list[Fact]:
        """About `size` facts: all those among the entities that short random walks come to."""
        inside: set[int] = set()
        visited: list[int] = []
        facts: list[Fact] = []
        fresh_starts = chance.choice([0.002, 0.02, 0.1])
        for _ in range(40 * size):
            if len(facts) >= size:
                break
            if not visited or chance.random() < fresh_starts:
                step = chance.choice(starts)
            else:
                step = chance.choice(self.around[chance.choice(visited)])
            for entity in (step[0], step[2]):
                if follows(step) and entity not in inside:
                    inside.add(entity)
                    visited.append(entity)
                    facts += [f for f in self.around[entity] if f[0] in inside and f[2] in inside and follows(f)]
        return facts


def thinned(facts: list[Fact], chance: Random, share: float) -> list[Fact]:
    return [fact for fact in facts if chance.random() < share]


def region(whole: Whole, chance: Random) -> list[Fact]:
    """A neighbourhood, whole or with many facts missing."""
    share = chance.choice([1, 0.8, 0.5, 0.25])
    size = int(chance.uniform(3000, 12_000) / share)
    return thinned(whole.grow(chance, size, lambda _: True, whole.facts), chance, share)


def topic(whole: Whole, chance: Random) -> list[Fact]:
    """A neighbourhood along a few relations that meet."""
    relations = {chance.choice(whole.facts)[1]}
    starts = [fact for fact in whole.facts if fact[1] in relations]
    for _ in range(chance.choice([3, 8, 20, 50])):
        relations.add(chance.choice(whole.around[chance.choice(starts)[chance.choice([0, 2])]])[1])
    return whole.grow(chance, chance.randint(3000, 10_000), lambda fact: fact[1] in relations, starts)


def core(whole: Whole, chance: Random) -> list[Fact]:
    """A few hundred entities with many edges between them."""
    near = whole.grow(chance, 40_000, lambda _: True, whole.facts)
    degrees = Counter(entity for head, _, tail in near for entity in (head, tail))
    kept = {entity for entity, _ in degrees.most_common(chance.randint(200, 600))}
    return [fact for fact in near if fact[0] in kept and fact[2] in kept]


def plain(whole: Whole, chance: Random) -> list[Fact]:
    """A neighbourhood as an undirected graph with one relation, each pair stated once."""
    pairs = sorted({(min(head, tail), max(head, tail)) for head, _, tail in region(whole, chance) if head != tail})
    return [(one, 0, other) if chance.random() < 0.5 else (other, 0, one) for one, other in pairs]


def parallel(whole: Whole, chance: Random) -> list[Fact]:
    """Few entities, joined by many of a few dozen relations."""
    starts = chance.sample(whole.facts, chance.randint(50, 140))
    entities = {entity for head, _, tail in starts for entity in (head, tail)}
    relations = {relation for _, relation, _ in chance.sample(whole.facts, chance.randint(8, 40))}
    near = (fact for entity in sorted(entities) for fact in whole.around[entity])
    facts = sorted({fact for fact in near if fact[1] in relations and fact[0] in entities and fact[2] in entities})
    return thinned(facts, chance, 6000 / max(len(facts), 1))


@dataclass(frozen=True)
class Source:
    name: str
    file: str
    draws: dict[Callable[[Whole, Random], list[Fact]], int]


SOURCES = [
    Source("FB15k-237", "fb15k237/train.tsv.gz", {region: 14, topic: 10, core: 3}),
    Source("WD50K", "wd50k/train.tsv.gz", {region: 18, topic: 10, core: 2, plain: 1}),
    Source("WN18RR", "wn18rr/train.tsv", {region: 10, plain: 3}),
    Source("Decagon", "decagon/train.tsv.xz", {parallel: 4}),
    Source("ca-GrQc", "ca-grqc/train.tsv", {region: 2, plain: 4}),
]
