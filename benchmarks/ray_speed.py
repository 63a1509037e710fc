"""Time training by one-thread Ray workers beside one process with as many threads, and print the ratio.

    python benchmarks/ray_speed.py "$(linkwise download fb15k237)"
    python benchmarks/ray_speed.py "$(linkwise download fb15k237)" --settings '{"batch_size": 64}' --steps 40

The two take turns, on an idle machine. The pace is taken after a warm-up, which has the workers' start in it.
"""

import argparse
import json
import statistics
from typing import Any

import linkwise
from local_ray import local_ray


def pace(graph: linkwise.Graph, steps: int, **options: Any) -> tuple[float, float]:
    """Steps per second, and the seconds of the warm-up. Validations of one triple mark the times."""
    marks: list[linkwise.Progress] = []
    options.setdefault("model", "nbfnet")
    options |= {"max_steps": steps + steps // 4, "validate_every": steps // 4, "validation_triples": 1, "patience": 99}
    linkwise.train(graph, on_validation=marks.append, progress=False, **options)
    return (marks[-1].step - marks[0].step) / (marks[-1].seconds - marks[0].seconds), marks[0].seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--steps", type=int, default=80)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--settings", type=json.loads, default={}, help="those of linkwise.train, as JSON")
    given = parser.parse_args()
    graph, ratios = linkwise.Graph(given.data), []
    with local_ray(given.workers):
        from linkwise.ray import Workers

        for _ in range(given.rounds):
            alone, warm = pace(graph, given.steps, threads=given.workers, **given.settings)
            spread, started = pace(graph, given.steps, workers=Workers(given.workers), **given.settings)
            ratios.append(spread / alone)
            print(f"one process {alone:.2f} steps/s; workers {spread:.2f}, after {started - warm:.1f} s to start")
    print(f"workers reach {statistics.median(ratios):.1%} ({min(ratios):.1%} to {max(ratios):.1%})")


if __name__ == "__main__":
    main()
