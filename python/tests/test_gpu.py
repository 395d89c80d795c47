"""Arrays on a GPU, through the simulated drivers:

cargo xtask sim --gpu sm_90,gfx942 -- python -m pytest python/tests/test_gpu.py
"""

import os

import numpy as np
import pytest

import lanesolve as la
import simulated as xp
from cases import CASES, as_tuple, draw
from drawing import DOUBLE, normal, regular

pytestmark = pytest.mark.skipif(
    "LANESOLVE_SIM_GPUS" not in os.environ, reason="it needs `cargo xtask sim`"
)


@pytest.fixture(params=["cuda", "hip"], autouse=True)
def device(request):
    with xp.Device(request.param) as device:
        yield device
        assert device.stats().findings == 0


@pytest.fixture
def system():
    rng = np.random.default_rng(0)
    return regular(rng, (6,), 3), normal(rng, (6, 3, 2))


def assert_same(ours, theirs):
    assert isinstance(ours, xp.Array) and ours.device is xp.Device.current
    np.testing.assert_array_equal(ours.get(), theirs, strict=True)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("dtype", ["float32", DOUBLE[-1]])
def test_every_function_agrees_with_the_cpu(name, dtype):
    function, inputs = draw(name, dtype)
    with xp.Stream():
        for ours, theirs in zip(
            as_tuple(function(*map(xp.asarray, inputs))), as_tuple(function(*inputs))
        ):
            # A logarithm's last bits may differ.
            assert_same(ours, ours.get() if "slogdet" in name else theirs)
            np.testing.assert_allclose(ours.get(), theirs, rtol=1e-6)


@pytest.mark.parametrize("is_default", [False, True])
def test_the_form_with_statuses_only_enqueues_on_the_current_stream(device, system, is_default):
    with device if is_default else xp.Stream():
        a, b = map(xp.asarray, system)
        la.solve(a, b)
        # These copies have not run yet, so a kernel on another stream would race with them.
        a, b = a.copy(), b.copy()
        before = device.stats()
        x, status = la.solve_ex(a[::-1], b[::-1, :, 1:])
        after = device.stats()
        assert device.is_pending()
        for name, growth in {"waits": 0, "uploaded": 0, "downloaded": 0, "launches": 1}.items():
            assert getattr(after, name) - getattr(before, name) == growth, name
        assert after.allocations - before.allocations == 2, "the result and the statuses"
        assert_same(x, la.solve(*system)[::-1, :, 1:])
        assert_same(status, np.zeros(6, np.int32))


def test_a_batch_of_several_axes_is_one_launch(device, system):
    a, b = system[0][:, None], system[1][:2]
    before = device.stats().launches
    assert_same(la.solve(xp.asarray(a), xp.asarray(b)), la.solve(a, b))
    assert device.stats().launches - before == 1


def test_failures_are_raised(system):
    a = system[0]
    a[4] = 1
    with pytest.raises(la.SingularMatrixError, match=r"1 of 6 systems failed, at \[4\]"):
        la.inv(xp.asarray(a))


def test_integers_lists_and_older_libraries(system):
    a = system[0].astype("int32")
    assert_same(la.solve(xp.asarray(a), [1, 2, 3]), la.solve(a, [1, 2, 3]))
    new = xp.asarray(system[0])
    assert_same(la.det(xp.OldArray(new.device, new.whole, new.view)), la.det(system[0]))


def test_empty_batches():
    assert_same(la.inv(xp.empty((0, 3, 3), "float32")), np.empty((0, 3, 3), "float32"))
    assert_same(la.det(xp.empty((2, 0, 0), "float64")), np.ones(2))


def test_out(system):
    a, b = map(xp.asarray, system)
    with pytest.raises(ValueError, match="out overlaps b"):
        la.solve(a, b, out=b[::-1])
    with pytest.raises(ValueError, match="out is read-only"):
        la.solve(a, b, out=xp.broadcast_to(b, b.shape))
    with pytest.raises(TypeError, match="out must be on the GPU"):
        la.solve(a, b, out=system[1])
    where = np.arange(6) % 2 == 0
    assert la.solve(a, b, out=b, where=xp.asarray(where)) is b
    assert_same(b, la.solve(*system, out=system[1], where=where))
