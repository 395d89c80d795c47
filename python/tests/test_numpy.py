"""The functions of LU mean what NumPy's and SciPy's mean."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import lanesolve as la
from drawing import INEXACT, VIEWS, anything, assert_like, normal, regular
from strategies import arrangements, batches, dtypes, orders, rngs


@given(rngs, batches(2), orders, st.sampled_from([None, 0, 1, 3]), st.data())
def test_solve(rng, shapes, n, columns, data):
    a = regular(rng, shapes[0], n, data.draw(dtypes))
    b = anything(rng, (n,) if columns is None else (*shapes[1], n, columns), data.draw(dtypes))
    a, b = data.draw(arrangements)(a), data.draw(arrangements)(b)
    before = np.array(a), np.array(b)
    x, status = la.solve_ex(a, b)
    assert_like(x, np.linalg.solve(a, b))
    assert status.shape == x.shape[: -1 if columns is None else -2] and not status.any()
    # Neither the arrangement nor a conversion changes a bit.
    assert np.array_equal(x, la.solve(np.array(a, x.dtype), np.array(b, x.dtype)))
    assert np.array_equal(a, before[0]) and np.array_equal(b, before[1])


@given(rngs, batches(), orders, dtypes, arrangements)
def test_functions_of_one_matrix(rng, shapes, n, dtype, arrange):
    a = arrange(regular(rng, shapes[0], n, dtype))
    assert_like(la.inv(a), np.linalg.inv(a))
    assert_like(la.det(a), np.linalg.det(a))
    ours, theirs = la.slogdet(a), np.linalg.slogdet(a)
    assert ours._fields == theirs._fields
    assert_like(ours.sign, theirs.sign)
    assert_like(ours.logabsdet, theirs.logabsdet)
    if np.size(a):
        assert_like(la.rcond(a), (1 / np.linalg.cond(a, 1)).real)


@given(rngs, orders.filter(bool), st.sampled_from(INEXACT), st.integers(0, 2), arrangements)
def test_factors_are_interchangeable_with_scipy(rng, n, dtype, trans, arrange):
    a, b = regular(rng, (3,), n, dtype), normal(rng, (3, n, 2), dtype)
    ours, theirs = la.lu_factor(a), scipy.linalg.lu_factor(a)
    assert_like(ours[0], theirs[0])
    np.testing.assert_array_equal(ours[1], theirs[1], strict=True)
    x = scipy.linalg.lu_solve(theirs, b, trans)
    assert_like(scipy.linalg.lu_solve(ours, b, trans), x)
    assert_like(la.lu_solve((theirs[0], arrange(theirs[1])), b, trans), x)
    assert_like(la.lu_solve((ours[0][0], ours[1][0]), b[0, :, 0], trans), x[0, :, 0])


@given(rngs, batches(2), orders, st.sampled_from(VIEWS))
def test_out_may_be_any_view(rng, shapes, n, view):
    a, b = regular(rng, shapes[0], n), normal(rng, (*shapes[1], n, 2))
    x = la.solve(a, b)
    out = view(np.full_like(x, 7))
    assert la.solve(a, b, out=out) is out
    assert np.array_equal(out, x)


def test_out_may_be_an_input_or_overlap_one():
    rng = np.random.default_rng(0)
    a, b = regular(rng, (100,), 3), normal(rng, (100, 3, 3))
    x, inverse, (lu, _) = la.solve(a, b), la.inv(a), la.lu_factor(a)
    for expected, call in [
        (x, lambda a, b: la.solve(a, b, out=b)),
        (x, lambda a, b: la.solve(a, b, out=a)),
        (x, lambda a, b: la.solve(a, b, out=b[::-1])),
        (inverse, lambda a, b: la.inv(a, out=a)),
        (inverse, lambda a, b: la.inv(a, out=a.mT[::-1])),
        (lu, lambda a, b: la.lu_factor(a, out=a)[0]),
    ]:
        assert np.array_equal(call(a.copy(), b.copy()), expected)
    vector = np.array([4.0, 7.0])
    assert la.solve([[2, 1], [1, 3]], vector, out=vector) is vector
    assert vector.tolist() == [1, 2]


@given(rngs, batches(3), st.sampled_from(["bool", "int32", "int64"]), st.sampled_from(VIEWS))
def test_where_leaves_the_other_systems_alone(rng, shapes, dtype, view):
    a, b = regular(rng, shapes[0], 3), normal(rng, (*shapes[1], 3, 2))
    where = view(rng.integers(0, 2, (1, *shapes[2])).astype(dtype))
    is_active = where[..., None, None] != 0
    x = la.solve(a, b)
    a = np.where(is_active, a, 0)
    result, status = la.solve_ex(a, b, where=where)
    assert np.array_equal(result, np.where(is_active, x, 0)) and not status.any()
    kept = la.solve(a, b, where=where, out=np.full_like(result, 7))
    assert np.array_equal(kept, np.where(is_active, x, 7))


def test_a_batch_of_many_chunks():
    rng = np.random.default_rng(1)
    a, b = regular(rng, (150_001, 1), 2, "int16"), normal(rng, (2, 2, 1))
    bad = [0, 70_000, 150_000]
    a[bad] = 1
    x, status = la.solve_ex(a, b)
    assert np.argwhere(status).tolist() == [[at, side] for at in bad for side in (0, 1)]
    with pytest.raises(la.SingularMatrixError) as raised:
        la.solve(a, b)
    assert np.array_equal(raised.value.indices, np.nonzero(status))
    assert_like(np.delete(x, bad, 0), np.linalg.solve(np.delete(a, bad, 0), b))


def test_the_largest_order():
    rng = np.random.default_rng(2)
    a, b = regular(rng, (), 256), normal(rng, 256)
    assert_like(la.solve(a, b), np.linalg.solve(a, b))


def test_booleans_and_subclasses():
    a = np.array([[True, False], [True, True]])
    assert_like(la.inv(a), np.linalg.inv(a))
    assert_like(la.inv(np.ma.array(a)), np.linalg.inv(a))


def test_a_matrix_without_rows():
    assert la.rcond(np.zeros((2, 0, 0))).tolist() == [1, 1]
    lu, piv = la.lu_factor(np.zeros((2, 0, 0)))
    assert la.lu_solve((lu, piv), np.zeros(0)).shape == (2, 0)


def test_equilibrate():
    a, b = [[2, 2e20], [1, 1]], [2e20, 2]
    assert la.solve(a, b).tolist() == [0, 1]
    assert la.solve(a, b, equilibrate=True).tolist() == [1, 1]
