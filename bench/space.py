#!/usr/bin/env python3
"""Times `cargo tune space` against Kernel Tuner's construction of the same T1 spaces. Needs kernel-tuner.

Both are processor time: ours of the whole process, with starting and parsing, theirs of the `Searchspace` call alone.
Kernel Tuner runs a T1 file's expressions as Python, and so does this: give it only files that you trust.
"""

import argparse
import json
import resource
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from kernel_tuner.searchspace import Searchspace

ROUNDS = 7


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def ours(program: Path, file: Path) -> tuple[int, float]:
    start = children_time()
    output = subprocess.check_output([program, "tune", "space", file])
    return int(output.split()[-1]), children_time() - start


def theirs(file: Path) -> tuple[int, float]:
    space = json.loads(file.read_bytes())["ConfigurationSpace"]
    values = {parameter["Name"]: eval(parameter["Values"]) for parameter in space["TuningParameters"]}
    conditions = [condition["Expression"] for condition in space["Conditions"]]
    start = time.process_time()
    size = Searchspace(values, conditions, max_threads=1024).size
    return size, time.process_time() - start


def compare(name: str, first: Callable[[], tuple[int, float]], second: Callable[[], tuple[int, float]]) -> None:
    rounds = [(first(), second()) for _ in range(ROUNDS)]
    counts = {count for pair in rounds for count, _ in pair}
    if len(counts) != 1:
        raise SystemExit(f"{name}: the counts differ: {sorted(counts)}")
    our_ms, their_ms = (1000 * median(seconds for _, seconds in side) for side in zip(*rounds, strict=True))
    print(f"| {name} | {counts.pop():,} | {our_ms:.1f} ms | {their_ms:.0f} ms | {their_ms / our_ms:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with t1/*.json")
    parser.add_argument("--program", type=Path, default=Path("target/release/cargo-tune"))
    args = parser.parse_args()
    files = sorted(args.data.glob("t1/*.json"))
    if not files:
        parser.error(f"{args.data} has no t1/*.json")
    print("| space | valid | `cargo tune space` | Kernel Tuner | ratio |\n|---|---|---|---|---|")
    for file in files:
        compare(file.stem, partial(ours, args.program, file), partial(theirs, file))


if __name__ == "__main__":
    main()
