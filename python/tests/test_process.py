"""The package as a guest in a Python process: imports, memory, threads, signals and forks."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanesolve as la
from drawing import normal, regular


def output_of(program, **environment):
    command = [
        sys.executable,
        "-c",
        "import numpy as np, lanesolve as la\n" + textwrap.dedent(program),
    ]
    env = os.environ | environment
    return subprocess.run(
        command, env=env, stdout=subprocess.PIPE, text=True, check=True, timeout=120
    ).stdout


def test_only_numpy_is_imported():
    program = """
        import sys
        la.solve([[2]], [4])
        print([name for name in ("torch", "jax", "scipy", "cupy") if name in sys.modules])
    """
    assert output_of(program) == "[]\n"


@pytest.mark.parametrize(
    ("dtype", "call"),
    [
        *((dtype, "la.solve(a, x, out=x)") for dtype in ["<f8", ">f8", "<i4"]),
        ("<f8", "la.lu_solve((a, piv), x, out=x)"),
    ],
)
def test_memory_beyond_the_results_does_not_grow(dtype, call):
    # Statuses alone would take 16 MB, and a copy of the matrices 128 MB.
    program = f"""
        import resource
        a = np.broadcast_to(np.eye(2, dtype="{dtype}"), (4_000_000, 2, 2)).copy()
        x, piv = np.ones((len(a), 2, 1)), np.ones((len(a), 2), np.int32)
        call = lambda a, x, piv: {call}
        call(a[:200_000], x[:200_000], piv[:200_000])
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        call(a, x, piv)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    assert int(output_of(program, LANESOLVE_THREADS="2")) < 4000


def test_another_thread_runs_during_a_batch_and_ctrl_c_ends_it():
    # The batch would take hours, and the timer can only fire while the GIL is free.
    program = """
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        a = np.broadcast_to(np.eye(200), (10_000_000, 200, 200))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            la.det(a)
        except KeyboardInterrupt:
            print(la.det([[2]]))
    """
    assert output_of(program) == "2.0\n"


def test_threads_share_the_solvers():
    rng = np.random.default_rng(0)
    systems = [(regular(rng, (3000,), n), normal(rng, n)) for n in [5, 6, 11] * 6]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda it: la.solve(*it), systems))
    assert all(np.array_equal(x, la.solve(*it)) for x, it in zip(results, systems))


def test_a_child_of_a_parent_with_workers_can_solve():
    program = """
        import multiprocessing
        a = np.random.default_rng(0).random((20_000, 8, 8))
        inverse = la.inv(a)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print([np.array_equal(it, inverse) for it in pool.map(la.inv, [a, a])])
    """
    assert output_of(program, LANESOLVE_THREADS="3") == "[True, True]\n"


def test_results_and_errors_return_from_another_process():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(la.slogdet, [np.eye(2)]).sign == 1
        with pytest.raises(la.SingularMatrixError, match=r"1 of 2 systems failed, at \[1\]"):
            pool.apply(la.inv, [[[[1]], [[0]]]])


def test_a_bad_device_is_named():
    program = """
        try:
            la.det([[2]])
        except RuntimeError as error:
            print(error)
    """
    assert 'unknown device "abacus"' in output_of(program, LANESOLVE_DEVICE="abacus")
