"""Make the built-in `pretrained` model again. DATA is the folder that holds the data sets.

python scripts/pretrain.py DATA WORK [--linkwise PATH]

WORK gets the mixture of graphs and the run's checkpoint. A run that was stopped goes on where it was.
"""

import argparse
import json
import random
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from pretraining import Fact, generated, sampled

BUILT_IN = Path(__file__).parent.parent / "crates/linkwise/src/model/rulenet/pretrained.model"
STEPS = 50_000
HELD_OUT = 200
FEWEST_FACTS = 800
MOST_FACTS = 14_000


def mixture(data: Path) -> Iterator[tuple[str, list[Fact]]]:
    """Each graph has a generator of its own, so a change to one kind leaves the others as they are."""
    for source in sampled.SOURCES:
        whole = sampled.Whole(data / source.file)
        for draw, count in source.draws.items():
            for number in range(count):
                name = f"{source.name}-{draw.__name__}-{number}"
                yield name, draw(whole, random.Random(name))
    for generate, count in generated.KINDS.items():
        for number in range(count):
            name = f"{generate.__name__}-{number}"
            chance = random.Random(name)
            yield name, sampled.thinned(generate(chance), chance, chance.choice([1, 1, 1, 0.6, 0.35]))


def write_split(folder: Path, facts: list[Fact], chance: random.Random) -> None:
    """The validation triples only tell `train` what to hide. In some graphs a pair of entities is held out whole, as
    `split` does it, and in the others its further edges stay, as in most benchmarks."""
    facts = sorted(set(facts))
    chance.shuffle(facts)
    valid, train = facts[:HELD_OUT], facts[HELD_OUT:MOST_FACTS]
    if chance.random() < 0.35:
        pairs = {frozenset((head, tail)) for head, _, tail in valid}
        train = [fact for fact in train if frozenset((fact[0], fact[2])) not in pairs]
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in {"train": train, "valid": valid}.items():
        rows = "".join(f"e{head}\tr{relation}\te{tail}\n" for head, relation, tail in part)
        (folder / f"{name}.tsv").write_text("head\trelation\ttail\n" + rows)


def with_sources(model: bytes, sources: list[str]) -> bytes:
    """Names the sources in place of the samples, whose sketches and relations mean nothing to anyone else."""
    (length,) = struct.unpack_from("<Q", model)
    header = json.loads(model[8 : 8 + length])
    own = json.loads(header["__metadata__"]["linkwise"])
    own["history"]["trained_on"] = sources
    del own["history"]["hiding"], own["sketches"]
    header["__metadata__"]["linkwise"] = json.dumps(own)
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text + model[8 + length :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--linkwise", default="linkwise", help="the program to run")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--output", type=Path, default=BUILT_IN)
    args = parser.parse_args()

    folders = []
    for name, facts in mixture(args.data):
        if len(set(facts)) >= FEWEST_FACTS:
            folders.append(args.work / "graphs" / name)
            write_split(folders[-1], facts, random.Random(name))
    model = args.work / "rulenet.model"
    command = [args.linkwise, "train", *folders, "-o", model, "--model", "rulenet", "--validation-triples", 0]
    command += ["--max-steps", args.steps, "--threads", 1]
    if model.with_suffix(".model.checkpoint").exists():
        command.append("--resume")
    subprocess.run([str(word) for word in command], check=True)
    sources = [source.name for source in sampled.SOURCES] + ["generated graphs"]
    args.output.write_bytes(with_sources(model.read_bytes(), sources))


if __name__ == "__main__":
    main()
