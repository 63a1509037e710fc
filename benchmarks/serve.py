"""Measure `linkwise serve`, on Linux.

    cargo build --release --bin linkwise
    python benchmarks/serve.py MODEL FOLDER start query edit load audit kills
    python benchmarks/serve.py degree - search
    python benchmarks/serve.py wiki.model wiki.pack large

FOLDER is a split with `train.tsv`, `valid.tsv` and `test.tsv`, whose held-out facts give the queries and the edits.
`search` makes its own graph of a million names. `large` takes the generated graph.
"""

import argparse
import contextlib
import http.client
import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from command import Measured, build, measure
from served import Client, Server, serving

CLIENTS = 32
STAGES = ["start", "query", "edit", "load", "audit", "kills", "search", "large"]
Fact = dict[str, str]


def milliseconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return 1000 * (time.perf_counter() - started)


def spread(times: list[float]) -> str:
    return f"median {statistics.median(times):.1f} ms, from {min(times):.1f} to {max(times):.1f}"


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mib(server: Server) -> int:
    return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


def read_facts(path: Path) -> list[Fact]:
    lines = path.read_text("utf-8").splitlines()
    return [dict(zip(("head", "relation", "tail"), line.split("\t"), strict=True)) for line in lines]


class Bench:
    def __init__(self, given: argparse.Namespace, scratch: Path) -> None:
        self.given = given
        self.scratch = scratch
        self.program = given.target / "linkwise"
        self.files = itertools.count()

    def serve(self, edits: Path | None = None) -> AbstractContextManager[Server]:
        edits = edits or self.scratch / f"edits-{next(self.files)}.jsonl"
        return serving(self.program, self.given.model, self.given.data, "--edits", edits)

    def held_out(self, split: str) -> list[Fact]:
        return read_facts(self.given.data / f"{split}.tsv")

    def queries(self) -> list[dict[str, str]]:
        """They are distinct, so that no batch gains from repeats."""
        pairs = dict.fromkeys(
            (fact["head"], fact["relation"]) for fact in self.held_out("test") + self.held_out("valid")
        )
        return [{"head": head, "relation": relation} for head, relation in pairs][: 3 * CLIENTS]

    def queries_file(self) -> Path:
        path = self.scratch / "queries.tsv"
        path.write_text("".join("{head}\t{relation}\t?\n".format_map(query) for query in self.queries()), "utf-8")
        return path

    def library(self, batch: int, rounds: int) -> Measured:
        timer = build("--bench", "session_cost")
        return measure(timer, self.given.model, self.given.data, self.queries_file(), batch, rounds)

    def answers_when_read_with(self, facts: list[Fact]) -> list[list[Any]]:
        """What the command says to each query, on a copy of the data whose file has these facts too."""
        copy = self.scratch / f"data-{next(self.files)}"
        shutil.copytree(self.given.data, copy, ignore=shutil.ignore_patterns("*.json"))
        with (copy / "train.tsv").open("a", encoding="utf-8") as train:
            train.writelines("{head}\t{relation}\t{tail}\n".format_map(fact) for fact in facts)
        words = [self.program, "predict", self.given.model, copy, "--queries", self.queries_file(), "--json"]
        rows = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
        return [list(answers) for _, answers in itertools.groupby(rows, lambda row: row.pop("line"))]

    def start(self) -> None:
        def first_page() -> None:
            with self.serve() as server:
                urllib.request.urlopen(server.url).read()
                Client(server.url).get("overview")

        print("from the command to the page and its overview:", spread([milliseconds(first_page) for _ in range(10)]))

    def query(self) -> None:
        """The library and the server take turns, and each query counts with its fastest time."""
        queries = self.queries()
        library = []
        served = []
        with self.serve() as server:
            client = Client(server.url)
            for _ in range(4):
                library += [[1000 * seconds for seconds in times] for times in self.library(1, 2).report["rounds"]]
                served += [[milliseconds(client.get, "predict", **query) for query in queries] for _ in range(2)]
        direct, over_http = (statistics.mean(map(min, zip(*rounds, strict=True))) for rounds in (library, served))
        print(f"a query: {direct:.2f} ms in the library, {over_http:.2f} ms over HTTP, {over_http - direct:+.2f} ms")

    def edit(self) -> None:
        facts = self.held_out("valid")[:40]
        queries = self.queries()
        with self.serve() as server:
            client = Client(server.url)
            edits = []
            both = []
            client.get("search")
            cpu_before = cpu_seconds(server)
            for fact in facts:
                edits.append(milliseconds(client.edit, "add_fact", **fact))
                both.append(
                    edits[-1] + milliseconds(client.get, "predict", head=fact["head"], relation=fact["relation"])
                )
            cpu = 1000 * (cpu_seconds(server) - cpu_before) / len(facts)
            answers = [client.get("predict", **query) for query in queries]
        print(f"adding a fact: {spread(edits)}\nadding it and asking again: {spread(both)}; {cpu:.0f} ms of CPU")
        print("the answers are those of a graph read with the facts:", answers == self.answers_when_read_with(facts))

    def load(self) -> None:
        """Edits step through states whose answers are known. Each answer is checked against its version's."""
        queries = self.queries()
        facts = self.held_out("valid")[:2]
        steps = [(op, fact) for op in ("add_fact", "remove_fact") for fact in facts]
        expected = [self.answers_when_read_with(state) for state in ([], facts[:1], facts, facts[1:])]
        assert all(state != other for state, other in itertools.combinations(expected, 2))
        turn = threading.Lock()
        edits = itertools.count()

        def work(server: Server, deadline: float, number: int) -> tuple[int, int]:
            client = Client(server.url)
            chance = random.Random(number)
            answered = wrong = 0
            for place in itertools.cycle(range(number, len(queries), CLIENTS)):
                if time.perf_counter() > deadline:
                    break
                if chance.random() < self.given.edit_share:
                    with turn:
                        op, fact = steps[next(edits) % len(steps)]
                        client.edit(op, **fact)
                seen = client.version
                answers = client.get("predict", **queries[place])
                wrong += answers != expected[client.version % len(steps)][place] or client.version < seen
                answered += 1
            return answered, wrong

        baselines = [self.library(len(queries), 20)]
        with self.serve() as server, ThreadPoolExecutor(CLIENTS) as pool:
            cpu_before = cpu_seconds(server)
            deadline = time.perf_counter() + self.given.seconds
            running = [pool.submit(work, server, deadline, number) for number in range(CLIENTS)]
            memory = []
            for _ in range(6):
                time.sleep(self.given.seconds / 6)
                memory.append(resident_mib(server))
            answered, wrong = map(sum, zip(*(client.result() for client in running), strict=True))
            cpu = cpu_seconds(server) - cpu_before
        baselines.append(self.library(len(queries), 20))
        by_clock = len(queries) / statistics.mean(times[0] for one in baselines for times in one.report["rounds"])
        by_cpu = 21 * len(queries) / statistics.mean(one.cpu_seconds for one in baselines)
        rate = answered / self.given.seconds
        print(f"{CLIENTS} clients: {answered} answers, {wrong} wrong, {next(edits)} edits; resident MiB {memory}")
        print(f"a second: {rate:.0f}, and {by_clock:.0f} in the library, {rate / by_clock:.0%}")
        print(f"a CPU second: {answered / cpu:.0f}, and {by_cpu:.0f} in the library, {answered / cpu / by_cpu:.0%}")

    def audit(self) -> None:
        queries = self.queries()
        with self.serve() as server:
            client = Client(server.url)
            alone = [milliseconds(client.get, "predict", **query) for query in queries * 2][len(queries) :]
            audit = urllib.request.urlopen(f"{server.url}/api/audit?progress=true")
            audit.readline()
            beside = [milliseconds(client.get, "predict", **query) for query in queries]
            audit.close()
            time.sleep(0.5)
            cpu_before = cpu_seconds(server)
            time.sleep(1)
            print(f"a query alone: {spread(alone)}\nduring an audit: {spread(beside)}")
            print(
                f"CPU seconds in a second, half a second after its client left: {cpu_seconds(server) - cpu_before:.2f}"
            )

    def kills(self) -> None:
        """Each server is killed at a random moment, and the next must have every edit that was acknowledged."""
        file = self.scratch / "killed.jsonl"
        anchor = self.held_out("test")[0]
        chance = random.Random(0)
        numbers = itertools.count()
        entities: set[str] = set()
        facts: set[str] = set()
        lost = 0
        for _ in range(101):
            with self.serve(file) as server:
                client = Client(server.url)
                added = client.get("edits", k=10_000)["added"]
                lost += len(entities - {entity["id"] for entity in added["entities"]})
                lost += len(facts - {fact["head"] for fact in added["facts"]})
                threading.Timer(chance.uniform(0.01, 0.2), server.process.kill).start()
                with contextlib.suppress(OSError, http.client.HTTPException):
                    for key in map("new {}".format, numbers):
                        client.edit("add_entity", id=key)
                        entities.add(key)
                        client.edit("add_fact", **anchor | {"head": key})
                        facts.add(key)
        print(f"100 kills: {len(entities) + len(facts)} edits acknowledged, {lost} lost")

    def search(self) -> None:
        chance = random.Random(0)
        syllables = [first + second for first in "bcdfghklmnprstvz" for second in ("a", "e", "i", "o", "u", "in", "ol")]
        words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(100_000)]
        names = [" ".join(chance.choices(words, k=chance.randint(1, 4))).title() for _ in range(1_000_000)]
        nodes = self.scratch / "nodes.tsv"
        facts = self.scratch / "facts.tsv"
        rows = (f"Q{number}\t{name}\ttype {number % 20}\n" for number, name in enumerate(names))
        nodes.write_text("id\tname\ttype\n" + "".join(rows))
        facts.write_text("".join(f"Q{number}\tr\tQ{chance.randrange(len(names))}\n" for number in range(len(names))))
        wanted = chance.sample(names, 15)
        typed = [name[:length] for name in wanted for length in range(1, len(name) + 1)]
        turned = [" ".join(reversed(name.split())) for name in wanted]
        with serving(self.program, self.given.model, facts, "--nodes", nodes) as server:
            client = Client(server.url)
            print(f"the first search, which waits for the index: {milliseconds(client.get, 'search'):.0f} ms")
            assert all(client.get("search", q=name)[0]["name"] == name for name in wanted)
            for kind, texts in [
                ("as typed", typed),
                ("in another order", turned),
                ("no match", ["xq", "a xq", "a e y"]),
            ]:
                times = [min(milliseconds(client.get, "search", q=text) for _ in range(3)) for text in texts]
                print(f"a million names, {kind}: {spread(times)}")

    def large(self) -> None:
        started = time.perf_counter()
        with self.serve() as server:
            print(f"start: {time.perf_counter() - started:.0f} s, {cpu_seconds(server):.0f} s of CPU")
            client = Client(server.url)
            client.get("search")
            cpu_before = cpu_seconds(server)
            times = [milliseconds(client.get, "predict", head=head, relation="r0") for head in range(10)]
            print(f"a query: {spread(times)}; {100 * (cpu_seconds(server) - cpu_before):.0f} ms of CPU")
            edit = milliseconds(client.edit, "add_fact", head="0", relation="r0", tail="1")
            again = milliseconds(client.get, "predict", head=0, relation="r0")
            print(f"an edit: {edit:.0f} ms; the next query: {again:.0f} ms; resident MiB {resident_mib(server)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("stages", nargs="+", choices=STAGES)
    parser.add_argument("--target", type=Path, default=Path("target/release"), help="where cargo put the command")
    parser.add_argument("--seconds", type=float, default=60, help="how long the load lasts")
    parser.add_argument("--edit-share", type=float, default=0.01, help="the edits for each query of the load")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given, Path(scratch))
        for stage in given.stages:
            getattr(bench, stage)()


if __name__ == "__main__":
    main()
