"""Timing and printing for the benchmarks."""

import time


def best_of(function, seconds=1.0, most=25):
    """Return a function's result and its best time, over as many calls as fit in ``seconds``."""
    times = []
    while len(times) < most and sum(times) < seconds:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return result, min(times)


def duration(seconds):
    if seconds is None:
        return "–"
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")
