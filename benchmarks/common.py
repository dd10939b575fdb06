"""What the benchmarks share: their arguments, and timing a whole command."""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

GEOSHIP = [sys.executable, "-m", "geoship"]
ROOT = Path(__file__).parents[1]


class Timing(NamedTuple):
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    result.add_argument("--work", type=Path, default=ROOT / "runs" / "benchmarks")
    return result


def timed(*command: object, repeats: int = 3) -> Timing:
    """The median wall time, and the largest resident memory."""
    # A child's peak starts at its parent's size, so a small process stands in between.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    os.sync()
    runs = [
        subprocess.check_output([sys.executable, "-c", launcher, *map(str, command)]).split()
        for _ in range(repeats)
    ]
    seconds = statistics.median(float(run[0]) for run in runs)
    return Timing(seconds, max(int(run[1]) for run in runs) * 1024 / 1e6)


def scan(*arguments: object, repeats: int = 3) -> Timing:
    return timed(*GEOSHIP, "scan", *arguments, "--quiet", "--device", "cpu", repeats=repeats)
