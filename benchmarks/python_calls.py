"""Time single queries from Python: what a call adds to the engine's work, and what a second Python thread gains.

    python benchmarks/python_calls.py MODEL DATA --engine

The queries are the heads and relations of DATA's first test triples, and every call has `threads=1`. Python and the
engine take turns, and each query counts with its fastest time. The second figure needs two idle cores.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import linkwise
from command import build


class Asker:
    def __init__(self, model: str, data: str, count: int) -> None:
        self.model = linkwise.load(model)
        self.graph = linkwise.Graph(data)
        self.queries = [(row["head"], row["relation"]) for row in self.graph.triples("test")[:count]]

    def time_each(self) -> list[float]:
        seconds = []
        for head, relation in self.queries:
            started = time.perf_counter()
            self.model.predict(self.graph, head=head, relation=relation, threads=1)
            seconds.append(time.perf_counter() - started)
        return seconds

    def queries_per_second(self, threads: int, seconds: float) -> float:
        """Each of the Python threads asks all the queries, over and over."""
        started = time.perf_counter()

        def ask(_: int) -> float:
            answered = 0
            while time.perf_counter() - started < seconds:
                answered += len(self.time_each())
            return answered / (time.perf_counter() - started)

        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(ask, range(threads)))


def mean_of_fastest(rounds: list[list[float]]) -> float:
    """In milliseconds."""
    return 1000 * statistics.mean(min(times) for times in zip(*rounds, strict=True))


def report_overhead(asker: Asker, given: argparse.Namespace) -> None:
    timer = build("--bench", "predict_cost")
    engine_rounds = []
    python_rounds = []
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder) / "queries.tsv"
        listed.write_text("".join(f"{head}\t{relation}\t?\n" for head, relation in asker.queries), encoding="utf-8")
        for _ in range(given.rounds):
            engine_rounds.append(json.loads(subprocess.check_output([timer, given.model, given.data, listed])))
            python_rounds.append(asker.time_each())
    engine = mean_of_fastest(engine_rounds)
    python = mean_of_fastest(python_rounds)
    print(f"a query takes {engine:.3f} ms in the engine and {python:.3f} ms from Python: {python - engine:.3f} ms more")


def report_second_thread(asker: Asker, given: argparse.Namespace) -> None:
    # The second thread's first call prepares the model again.
    asker.queries_per_second(2, given.seconds)
    ratios = []
    for _ in range(given.rounds):
        one = asker.queries_per_second(1, given.seconds)
        two = asker.queries_per_second(2, given.seconds)
        print(f"one thread answers {one:,.0f} queries a second, and two answer {two:,.0f}")
        ratios.append(two / one)
    print(f"two threads answer {statistics.median(ratios):.2f} times as many ({min(ratios):.2f} to {max(ratios):.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--engine", action="store_true", help="also compare with the engine alone, which cargo builds")
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1, help="for each count of queries a second; 0 for none")
    given = parser.parse_args()
    asker = Asker(given.model, given.data, given.queries)
    if given.engine:
        report_overhead(asker, given)
    if given.seconds > 0:
        report_second_thread(asker, given)


if __name__ == "__main__":
    main()
