"""Running linkwise and other programs for a benchmark, on Linux or macOS."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Measured:
    report: dict[str, Any]
    cpu_seconds: float
    peak_mib: float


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
