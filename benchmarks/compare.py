"""Time one job with several builds of linkwise in turn, on one thread, and print their ratios.

    python benchmarks/compare.py "train DATA -o model --valid none --max-steps 30" old/linkwise target/release/linkwise

A build may be followed by options of its own, in the same quotes. The time is what the command reports for its steps or
its ranking, times the share of a core that the process got, so that other jobs on the machine matter less.
"""

import argparse
import shlex
import statistics
import time

from command import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", help="the arguments of a train or eval command")
    parser.add_argument("builds", nargs="+", help="the first is the one that the others are compared with")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    seconds: dict[str, list[float]] = {build: [] for build in options.builds}
    peaks = {}
    for _ in range(options.rounds):
        for build in options.builds:
            binary, *own = shlex.split(build)
            start = time.monotonic()
            run = measure(binary, *shlex.split(options.job), *own, "--threads", 1, "--json")
            share_of_core = run.cpu_seconds / (time.monotonic() - start)
            seconds[build].append(run.report["seconds"] * share_of_core)
            peaks[build] = run.peak_mib

    first = statistics.median(seconds[options.builds[0]])
    print(f"{'seconds':>8}{'least':>8}{'most':>8}{'ratio':>7}{'MiB':>7}")
    for build, times in seconds.items():
        median = statistics.median(times)
        print(f"{median:8.2f}{min(times):8.2f}{max(times):8.2f}{first / median:7.2f}{peaks[build]:7.0f}  {build}")


if __name__ == "__main__":
    main()
