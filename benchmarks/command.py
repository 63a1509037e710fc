"""Running linkwise and other programs for a benchmark, on Linux or macOS."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Measured:
    report: dict[str, Any]
    cpu_seconds: float
    peak_mib: float


def build(*target: str) -> str:
    """Build a program, such as `--bin linkwise` or `--bench reading`, and return its path."""
    command = ["cargo", "build", "--release", *target, "--message-format=json-render-diagnostics"]
    output = subprocess.check_output(command, cwd=ROOT, text=True)
    built = [json.loads(line) for line in output.splitlines()]
    return next(
        str(one["executable"]) for one in built if one.get("executable") and one["target"]["name"] == target[-1]
    )


def measure(*command: object, environment: dict[str, str] | None = None) -> Measured:
    """Run a program that prints one JSON value, and take its use of the machine from the system."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=os.environ | (environment or {})) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"failed: {' '.join(words)}")
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Measured(json.loads(output), usage.ru_utime + usage.ru_stime, peak_mib)
