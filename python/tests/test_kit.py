"""The GPU kit's script: on the CPU for PyTorch and JAX, and on a simulated GPU for CuPy."""

import os
import runpy
import sys
from pathlib import Path

import jax
import pytest

import lanesolve as la
import simulated
from cases import CASES, matrices

ROOT = Path(__file__).parents[2]


@pytest.fixture
def kit(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["arrays.py", *arguments, "--bytes=500"])
        runpy.run_path(str(ROOT / "xtask/src/kit/arrays.py"), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.syspath_prepend(ROOT / "benches")
    yield run
    jax.config.update("jax_enable_x64", False)


@pytest.mark.parametrize("library", ["cupy", "torch", "jax"])
def test_each_library_is_checked_and_raced(kit, monkeypatch, library):
    if library == "cupy":
        if "LANESOLVE_SIM_GPUS" not in os.environ:
            pytest.skip("it needs `cargo xtask sim`")
        monkeypatch.setitem(sys.modules, "cupy", simulated)
    else:
        # The frameworks' own tests run the other cases.
        for name in list(CASES)[3:]:
            monkeypatch.delitem(CASES, name)
    device = "cuda:0" if library == "cupy" else "host"
    assert "cases agree with the CPU" in kit("check", library, device)
    assert "race: solve    n = 3 " in kit("race", library, device)


def test_one_wrong_bit_fails_the_check(kit, monkeypatch):
    def wrong(a):
        return la.inv(a) * (1 + 2**-52 * hasattr(a, "numpy"))

    monkeypatch.setitem(CASES, "wrong", (wrong, matrices))
    with pytest.raises(AssertionError, match="wrong"):
        kit("check", "torch", "host")
