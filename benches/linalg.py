#!/usr/bin/env python3
"""Measures the Python package beside NumPy, PyTorch and JAX, in f64 on one thread.

batch:  a function on 72 MB of matrices, which at n = 3 is a million.
single: a function on one system, beside NumPy.
import: what `import lanesolve` adds to `import numpy`.

Each call allocates its result. The libraries take turns, and each one's best time counts. The exit
status is 1 if a target is missed.
"""

import os

# A library sizes its pool of threads when it is loaded, by the CPUs that the process may use.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import argparse
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import lanesolve as la
from workloads import WORKLOADS, Arrays, rival

BATCH_BYTES = 72_000_000
SINGLE_ORDERS = (1, 2, 3, 4, 8, 12, 16, 24, 32, 48, 64)
MOST_IMPORT_SECONDS = 0.030

Times = dict[str, float]


def contestants(name: str, inputs: Arrays, has_frameworks: bool) -> dict[str, Callable[[], Any]]:
    """A call for each library, on arrays of its own kind."""
    calls: dict[str, Callable[[], Any]] = {
        "lanesolve": partial(getattr(la, name), *inputs),
        "NumPy": partial(rival(np.linalg, name), *inputs),
    }
    if has_frameworks:
        import jax
        import torch

        jax.config.update("jax_enable_x64", True)
        compiled, arrays = jax.jit(rival(jax.numpy.linalg, name)), jax.device_put(inputs)
        calls["PyTorch"] = partial(getattr(torch.linalg, name), *map(torch.from_numpy, inputs))
        calls["JAX"] = lambda: jax.block_until_ready(compiled(*arrays))
    return calls


def race(name: str, batch: tuple[int, ...], n: int, rounds: int) -> Times:
    """Each library's seconds for one system. Their answers must agree."""
    workload = WORKLOADS[name]
    calls = contestants(name, workload.draw(np.random.default_rng(n), batch, n), bool(batch))
    ours, *others = (np.asarray(workload.comparable(call())) for call in calls.values())
    if not all(np.median(np.abs(it - ours) / np.abs(ours)) < 1e-10 for it in others):
        raise ValueError(f"the libraries disagree on {name} at n = {n}")
    del ours, others
    repeats = 1 if batch else 200
    times = [
        [timeit.timeit(call, number=repeats) for call in calls.values()] for _ in range(rounds)
    ]
    return dict(zip(calls, np.min(times, 0) / (repeats * np.prod(batch))))


def report(n: int, times: Times, targets: dict[str, float | None]) -> bool:
    """Prints one line, and says whether its targets are met."""
    ours, *others = times.values()
    ratios = {"NumPy": times["NumPy"] / ours, "the fastest": min(others) / ours}
    line, is_met = ", ".join(f"{name} {1e9 * time:,.0f}" for name, time in times.items()), True
    for name, target in targets.items():
        line += f"; {ratios[name]:.2f} times {name}"
        if target is not None:
            line += f" (target {target:g}{', MISSED' if ratios[name] < target else ''})"
            is_met &= ratios[name] >= target
    print(f"n = {n}, ns for each system: {line}", flush=True)
    return is_met


def batch(name: str, orders: Sequence[int], plot: str | None) -> bool:
    workload, results, is_met = WORKLOADS[name], {}, True
    for n in orders or workload.over_numpy:
        results[n] = race(name, (BATCH_BYTES // (8 * n * n),), n, rounds=5)
        targets = {"NumPy": workload.over_numpy.get(n), "the fastest": workload.over_fastest}
        is_met &= report(n, results[n], targets)
    if plot:
        draw(name, results, plot)
    return is_met


def single(name: str, orders: Sequence[int]) -> bool:
    met = [report(n, race(name, (), n, rounds=25), {"NumPy": 1}) for n in orders or SINGLE_ORDERS]
    return all(met)


def start() -> bool:
    program = "import numpy, timeit; print(timeit.timeit('import lanesolve', number=1))"
    times = [float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(9)]
    seconds = statistics.median(times)
    print(f"{1e3 * seconds:.1f} ms (target: under {1e3 * MOST_IMPORT_SECONDS:g})")
    return seconds < MOST_IMPORT_SECONDS


def draw(name: str, results: dict[int, Times], path: str) -> None:
    """Plots a panel for each order, with a bar for each library."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lanesolve"})
    figure = Figure((2.2 * len(results), 1.9), layout="constrained")
    figure.suptitle(f"{name}: nanoseconds for each system, in float64 on one CPU thread")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for axes, (n, times) in zip(panels, results.items()):
        values = [1e9 * time for time in times.values()]
        bars = axes.barh(list(times), values, color=["#0b6fb8", *["#b4b9bf"] * (len(times) - 1)])
        axes.bar_label(bars, fmt="{:,.0f}", padding=3)
        axes.set(xlim=(0, 1.4 * max(values)), ylim=(len(times) - 0.4, -0.6), xticks=[])
        axes.set_title(f"{n} × {n}", loc="left", fontsize="medium")
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.tick_params(length=0)
    figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=["batch", "single", "import"])
    parser.add_argument("function", choices=WORKLOADS, nargs="?", default="solve")
    parser.add_argument("--orders", type=int, nargs="+", metavar="N", default=[])
    parser.add_argument("--plot", metavar="FILE", help="where `batch` draws its results")
    arguments = parser.parse_args()
    if arguments.measure == "batch":
        is_met = batch(arguments.function, arguments.orders, arguments.plot)
    elif arguments.measure == "single":
        is_met = single(arguments.function, arguments.orders)
    else:
        is_met = start()
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
