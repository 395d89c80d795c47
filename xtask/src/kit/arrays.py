"""The GPU kit's part for Python: lanesolve on the arrays of CuPy, PyTorch or JAX.

check: every function gives the CPU's results, on a stream that waits for no other.
race:  each workload's time, beside that of the library's own `linalg`.
"""

import argparse
import importlib
import timeit
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import lanesolve as la
from cases import CASES, as_tuple, draw
from drawing import INEXACT
from workloads import WORKLOADS, rival


class Library(NamedTuple):
    linalg: Any
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    wait: Callable[[Any], object]
    """Waits for the work that makes a result."""
    side_stream: Callable[[], AbstractContextManager[Any]] = nullcontext


def cupy(xp: Any, gpu: int | None) -> Library:
    xp.cuda.Device(gpu).use()
    stream = partial(xp.cuda.Stream, non_blocking=True)
    return Library(
        xp.linalg, xp.asarray, xp.asnumpy, lambda _: xp.cuda.Device(gpu).synchronize(), stream
    )


def torch(xp: Any, gpu: int | None) -> Library:
    if gpu is None:
        return Library(xp.linalg, xp.tensor, xp.Tensor.numpy, lambda _: None)
    return Library(
        xp.linalg,
        partial(xp.tensor, device=f"cuda:{gpu}"),
        partial(xp.Tensor.numpy, force=True),
        lambda _: xp.cuda.synchronize(gpu),
        lambda: xp.cuda.stream(xp.cuda.Stream(gpu)),
    )


def jax(xp: Any, gpu: int | None) -> Library:
    xp.config.update("jax_enable_x64", True)
    device = xp.devices("cpu")[0] if gpu is None else xp.devices("gpu")[gpu]
    upload = partial(xp.device_put, device=device)
    return Library(xp.numpy.linalg, upload, np.asarray, xp.block_until_ready)


LIBRARIES = {"cupy": cupy, "torch": torch, "jax": jax}


def check(library: Library) -> None:
    for name in CASES:
        for dtype in INEXACT:
            function, inputs = draw(name, dtype)
            with library.side_stream():
                arrays = [library.upload(x) for x in inputs]
                results = as_tuple(function(*arrays))
                if any(x.device != arrays[0].device for x in results):
                    raise ValueError(f"{name} left its inputs' device")
                results = [library.download(x) for x in results]
            # Only a logarithm's last bits may differ.
            tolerance = 4 * float(np.finfo(dtype).eps) * ("logdet" in name)
            for ours, expected in zip(results, as_tuple(function(*inputs))):
                np.testing.assert_allclose(ours, expected, tolerance, err_msg=name, strict=True)
    print(f"{len(CASES)} cases agree with the CPU in {', '.join(INEXACT)}")


def race(library: Library, label: str, batch_bytes: int) -> None:
    def seconds(function: Callable[..., Any], arrays: list[Any]) -> float:
        return min(timeit.repeat(lambda: library.wait(function(*arrays)), number=1, repeat=4))

    for name, workload in WORKLOADS.items():
        for n in workload.over_numpy:
            systems = max(batch_bytes // (8 * n * n), 1)
            arrays = [
                library.upload(x) for x in workload.draw(np.random.default_rng(n), (systems,), n)
            ]
            ours, theirs = (
                seconds(getattr(la, name), arrays),
                seconds(rival(library.linalg, name), arrays),
            )
            speed = f"{systems / ours:10.3e} systems/s, {theirs / ours:6.2f} x {label}"
            print(f"race: {name:8} n = {n:<3} {speed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["check", "race"])
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("device", help="such as cuda:0; host is for trying this script")
    parser.add_argument("--bytes", type=int, default=64 << 20, help="of a race's matrices")
    arguments = parser.parse_args()
    gpu = None if arguments.device == "host" else int(arguments.device.partition(":")[2] or 0)
    library = LIBRARIES[arguments.library](importlib.import_module(arguments.library), gpu)
    if arguments.step == "check":
        check(library)
    else:
        race(library, arguments.library, arguments.bytes)


if __name__ == "__main__":
    main()
