"""Graphs with a planted structure, of kinds that the public ones lack."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from random import Random

from . import Fact


class Population:
    """Entities of one type, each in a community and with a popularity."""

    def __init__(self, chance: Random, entities: range, communities: int) -> None:
        spread = chance.uniform(0.3, 1.6)
        self.entities = entities
        self.community = {entity: chance.randrange(communities) for entity in entities}
        self.popularity = {entity: chance.lognormvariate(0, spread) for entity in entities}
        groups: defaultdict[int | None, list[int]] = defaultdict(list)
        for entity in entities:
            groups[self.community[entity]].append(entity)
            groups[None].append(entity)
        self.groups = {
            key: (members, list(itertools.accumulate(self.popularity[entity] for entity in members)))
            for key, members in groups.items()
        }

    def draw(self, chance: Random, community: int | None = None) -> int:
        members, sums = self.groups.get(community, self.groups[None])
        return chance.choices(members, cum_weights=sums)[0]


def linked(chance: Random, relation: int, ends: list[Population], size: int, communities: int) -> list[Fact]:
    """One relation, whose tails mostly lie in a community that follows from the head's."""
    heads, tails = ends
    noise = chance.choice([0.02, 0.1, 0.3, 0.6, 1.0])
    shift = chance.choice([0, 0, chance.randrange(communities)])
    if chance.random() < 0.3:
        sources = chance.sample(heads.entities, min(size, len(heads.entities)))
    else:
        sources = [heads.draw(chance) for _ in range(size)]
    facts = []
    for head in sources:
        community = None if chance.random() < noise else (heads.community[head] + shift) % communities
        facts.append((head, relation, tails.draw(chance, community)))
    if heads is tails and chance.random() < 0.3:
        facts += [(tail, relation, head) for head, _, tail in facts if chance.random() < 0.85]
    return [fact for fact in facts if fact[0] != fact[2]]


def communities(chance: Random, size: int = 8000) -> list[Fact]:
    """Several types of entity, of very different numbers, whose relations share hidden communities."""
    entities = size // chance.choice([3, 5, 8, 15])
    count = max(3, entities // chance.choice([10, 25, 60]))
    shares = [chance.lognormvariate(0, 1) for _ in range(chance.randint(1, 6))]
    bounds = [0, *itertools.accumulate(10 + int(entities * share / sum(shares)) for share in shares)]
    types = [Population(chance, range(first, end), count) for first, end in itertools.pairwise(bounds)]
    sizes = [chance.lognormvariate(0, 1) for _ in range(chance.choice([2, 4, 8, 16, 24]))]
    facts = []
    for relation, share in enumerate(sizes):
        ends = chance.choices(types, weights=[math.sqrt(len(own.entities)) for own in types], k=2)
        facts += linked(chance, relation, ends, int(size * share / sum(sizes)), count)
    return facts


def tastes(chance: Random) -> list[Fact]:
    """Users and items, with sometimes the items' tags."""
    count = chance.randint(4, 30)
    users = Population(chance, range(chance.randint(150, 800)), count)
    items = Population(chance, range(1000, 1000 + chance.randint(200, 1500)), count)
    tags = Population(chance, range(3000, 3000 + chance.randint(10, 100)), count)
    liked = [[users.community[user], *chance.choices(range(count), k=2), None] for user in users.entities]
    facts = []
    for _ in range(chance.randint(4000, 10_000)):
        user = users.draw(chance)
        facts.append((user, int(chance.random() < 0.2), items.draw(chance, chance.choice(liked[user]))))
    return facts + linked(chance, 2, [items, tags], chance.choice([0, 1000]), count)


def rules(chance: Random) -> list[Fact]:
    """Relations that follow from paths of one to four edges, each with some facts missing and some wrong."""
    facts = communities(chance, chance.randint(1500, 3500))
    leaving: defaultdict[int, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))

    def index(new: list[Fact]) -> None:
        for head, relation, tail in new:
            leaving[head][2 * relation].append(tail)
            leaving[tail][2 * relation + 1].append(head)

    index(facts)
    entities = sorted(leaving)
    for relation in range(100, 100 + chance.randint(4, 20)):
        derived: list[Fact] = []
        for _ in range(chance.choice([1, 1, 2, 3])):
            here, steps = chance.choice(entities), []
            for _ in range(chance.choice([1, 2, 2, 2, 3, 3, 4])):
                steps.append(chance.choice(list(leaving[here])))
                here = chance.choice(leaving[here][steps[-1]])
            # The pairs of one head stay together, so a cut leaves out whole heads.
            pairs = [(entity, entity) for entity in chance.sample(entities, len(entities))]
            for step in steps:
                longer = ((head, tail) for head, at in pairs[:3000] for tail in leaving[at].get(step, []))
                pairs = list(dict.fromkeys(longer))
            share = chance.uniform(0.3, 1)
            implied = [(head, relation, tail) for head, tail in pairs if head != tail]
            derived += [fact for fact in implied[:400] if chance.random() < share]
        wrong = int(len(derived) * chance.choice([0, 0.05, 0.3]))
        derived += [(chance.choice(derived)[0], relation, chance.choice(derived)[2]) for _ in range(wrong)]
        index(derived)
        facts += derived
    return facts


def classes(chance: Random) -> list[Fact]:
    """Few entities, of which most pairs have the one relation that their hidden attributes decide."""
    sizes = [chance.randint(2, 6) for _ in range(chance.randint(1, 3))]
    is_relative = [chance.random() < 0.7 for _ in sizes]
    attributes = [[chance.randrange(size) for size in sizes] for _ in range(chance.randint(50, 130))]
    weights = [chance.lognormvariate(0, 0.8) for _ in range(chance.randint(5, 40))]
    table: defaultdict[tuple[int, ...], int] = defaultdict(lambda: chance.choices(range(len(weights)), weights)[0])
    noise = chance.choice([0, 0.1, 0.25])
    density = min(chance.uniform(0.3, 0.95), 7000 / len(attributes) ** 2)
    facts = []
    for (head, own), (tail, other) in itertools.permutations(enumerate(attributes), 2):
        if chance.random() < density:
            ends = zip(own, other, sizes, is_relative, strict=True)
            key = tuple((one - two) % size if relative else one * size + two for one, two, size, relative in ends)
            facts.append((head, chance.randrange(len(weights)) if chance.random() < noise else table[key], tail))
    return facts


def hierarchy(chance: Random) -> list[Fact]:
    """A tree of concepts, whose relations hold between whole branches."""
    count = chance.randint(80, 400)
    below = [[concept] for concept in range(count)]
    for concept in reversed(range(1, count)):
        below[chance.randrange(concept // 4, concept)] += below[concept]
    facts = [(lower, 0, upper) for upper in range(count) for lower in below[upper][1:]][:800]
    branches = [branch for branch in below if 3 <= len(branch) <= 30]
    blocks = [chance.choices(branches, k=2) for _ in range(chance.randint(15, 80))]
    for relation in range(1, chance.randint(8, 50)):
        for heads, tails in chance.choices(blocks, k=chance.randint(1, 4)):
            facts += [(head, relation, tail) for head in heads for tail in tails if head != tail]
    share = chance.uniform(0.5, 0.9)
    return [fact for fact in facts[:9000] if chance.random() < share]


def citations(chance: Random) -> list[Fact]:
    """A sparse graph that grows: a newcomer cites within its field, and copies from what it cites."""
    fields: list[list[int]] = [[] for _ in range(chance.randint(5, 120))]
    neighbours: defaultdict[int, list[int]] = defaultdict(list)
    copying = chance.uniform(0.2, 0.7)
    references = chance.uniform(1, 3)
    is_directed = chance.random() < 0.5
    facts = []
    for paper in range(chance.randint(1200, 2800)):
        field = chance.choice(fields)
        for _ in range(1 + int(chance.expovariate(1 / references))):
            if neighbours[paper] and chance.random() < copying:
                cited = paper
                for _ in range(chance.choice([2, 2, 3])):
                    cited = chance.choice(neighbours[cited])
            else:
                cited = chance.choice((field if chance.random() < 0.9 else chance.choice(fields)) or [paper])
            if cited != paper and cited not in neighbours[paper]:
                neighbours[paper].append(cited)
                neighbours[cited].append(paper)
                facts.append((paper, 0, cited) if is_directed or chance.random() < 0.5 else (cited, 0, paper))
                field += [cited] * (chance.random() < 0.5)
        field.append(paper)
    return facts


KINDS: dict[Callable[[Random], list[Fact]], int] = {
    communities: 18,
    tastes: 4,
    rules: 24,
    classes: 8,
    hierarchy: 8,
    citations: 8,
}
