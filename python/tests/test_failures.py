"""Systems that fail, and calls that are refused."""

import pickle

import numpy as np
import pytest

import lanesolve as la
from drawing import INEXACT, VIEWS, normal, read_only, regular, unaligned

NOISE = [[1.0, 3.0], [3.0, 9.0]]
EYE, ONES = np.eye(2), np.ones(2)


@pytest.mark.parametrize("function", [la.inv, la.lu_factor, lambda a: la.solve(a, [1, 1])])
def test_the_error_says_how_many_failed_and_which(function):
    a = regular(np.random.default_rng(0), (4, 5), 2)
    a[3, 1], a[0, 4], a[2, 2] = 1, NOISE, np.nan
    with pytest.raises(np.linalg.LinAlgError) as raised:
        function(a)
    for error in raised.value, pickle.loads(pickle.dumps(raised.value)):
        assert str(error) == "Singular matrix: 2 of 20 systems failed, at [0, 4], [3, 1]"
        assert (error.count, error.statuses.tolist()) == (2, [3, 2])
        assert a[error.indices].tolist() == [NOISE, [[1, 1], [1, 1]]]


def test_the_message_stays_short():
    with pytest.raises(la.SingularMatrixError, match=r"900 of 900 .* \[4\], \.\.\.$"):
        la.inv(np.zeros((900, 2, 2)))
    with pytest.raises(la.SingularMatrixError, match=r"^Singular matrix$"):
        la.lu_solve((np.zeros((2, 2)), [0, 1]), ONES)


def test_a_repeated_column_is_noticed():
    a = normal(np.random.default_rng(1), (200, 6, 6))
    a[..., -1] = a[..., 0]
    assert np.count_nonzero(la.inv_ex(a)[1]) >= 196


def test_the_check_of_pivots_can_be_turned_off():
    assert np.abs(la.solve(NOISE, ONES, check_pivots=False)).min() > 1e15


def test_one_bad_system_does_not_cost_the_batch():
    x, status = la.solve_ex([2 * EYE, 0 * EYE, np.nan * EYE, NOISE, 4 * EYE], ONES)
    assert status.tolist() == [0, 1, -1, 3, 0]
    assert x[[0, 4]].tolist() == [[0.5, 0.5], [0.25, 0.25]] and np.isnan(x[1:3]).all()


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", ["inv", "det", "slogdet", "solve"])
def test_nan_gives_nan_as_in_numpy(name):
    a = np.array([EYE, [[2, 1], [1, np.nan]], np.full((2, 2), np.nan)])
    inputs = (a, ONES) if name == "solve" else (a,)
    ours, theirs = getattr(la, name)(*inputs), getattr(np.linalg, name)(*inputs)
    if name == "slogdet":
        ours, theirs = ours.logabsdet, theirs.logabsdet
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("arrange", [*VIEWS, unaligned])
def test_a_nan_among_zeros_is_not_taken_for_a_singular_matrix(dtype, arrange):
    # One NaN in each place of an identity, and then a matrix that is singular.
    a = np.tile(np.eye(4, dtype=dtype), (17, 1, 1))
    a.reshape(17, 16)[range(16), range(16)] = np.nan
    a[16] = 1
    a = arrange(a)
    for function in la.inv_ex, la.det_ex, la.rcond_ex, la.lu_factor_ex:
        assert function(a)[1].tolist() == [-1] * 16 + [2]
    for results in la.det(a), la.rcond(a), *la.slogdet(a):
        assert np.isnan(results).tolist() == [True] * 16 + [False]
    assert np.isnan(la.solve(a[:16], np.ones(4, dtype))).all()


def test_a_singular_matrix_raises_in_place_too():
    for function in la.inv, la.lu_factor:
        a = np.zeros((2, 2))
        with pytest.raises(la.SingularMatrixError):
            function(a, out=a)


def test_numbers_that_are_not_finite_differ_from_numpy_s_as_the_manual_says():
    assert np.isnan(la.solve(EYE, [[1, np.nan], [2, 3]])).all()
    assert np.isnan(la.solve(np.diag([1e-300, 1]), [1e300, 1])).all()
    assert np.isnan(la.det(np.diag([np.inf, 1]))) and la.det(1e200 * EYE) == np.inf


def test_a_singular_determinant_is_no_failure():
    assert la.det(0 * EYE) == 0 and la.rcond(0 * EYE) == 0
    assert la.slogdet(0 * EYE) == np.linalg.slogdet(0 * EYE)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: la.inv(np.eye(257)), ValueError, "257 x 257, .* order 1 to 256"),
        (lambda: la.inv(np.ones((2, 3))), la.LinAlgError, r"\(2, 3\), .* must be square"),
        (lambda: la.det(ONES), la.LinAlgError, "at least 2 dimensions"),
        (lambda: la.det(1.0), la.LinAlgError, "at least 2 dimensions"),
        (lambda: la.solve(EYE, 1.0), ValueError, "b has the shape .* at least 2"),
        (lambda: la.solve(EYE, np.ones(3)), ValueError, "b has the length 3, but must have 2"),
        (lambda: la.solve(EYE, np.ones((3, 2))), ValueError, r"must have \(\.\.\., 2, k\)"),
        (lambda: la.eigh(EYE, check_pivots=True), TypeError, "unexpected keyword"),
        (lambda: la.cholesky(EYE, equilibrate=True), TypeError, "unexpected keyword"),
        (lambda: la.eigh(EYE, EYE), TypeError, "UPLO"),
        (lambda: la.cho_solve(EYE, ONES), TypeError, r"the pair \(factor, lower\)"),
        (lambda: la.pinv([EYE] * 2, rtol=ONES), TypeError, "rtol must be one number"),
        (lambda: la.lstsq([EYE] * 2, ONES, ONES), TypeError, "rcond must be one number"),
        (lambda: la.solve([EYE] * 5, np.ones((5, 2))), ValueError, r"pass b\[\.\.\., None\]"),
        (lambda: la.solve([EYE] * 5, [EYE] * 4), ValueError, r"a \(5, 2, 2\) and b .* broadcast"),
        (lambda: la.inv(EYE.astype("float16")), TypeError, "float16, but must have float32"),
        (lambda: la.inv(EYE.astype(np.longdouble)), TypeError, "float128, but must have float32"),
        (lambda: la.inv(EYE.astype(object)), TypeError, "a has the type object"),
        (lambda: la.inv([["1"]]), TypeError, "a has the type <U1"),
        (lambda: la.inv(EYE, out=[]), TypeError, "out must be an array"),
        (lambda: la.solve(EYE, ONES, out=[]), TypeError, "out must be an array"),
        (lambda: la.inv(EYE, out=np.eye(3)), ValueError, r"\(3, 3\), but must have \(2, 2\)"),
        (lambda: la.inv(EYE, out=EYE.astype("float32")), TypeError, "must have float64"),
        (lambda: la.inv(EYE, out=read_only(np.eye(2))), ValueError, "read-only"),
        (lambda: la.inv(EYE, out=unaligned(EYE)), ValueError, "must be aligned"),
        (lambda: la.inv(EYE, where=0.5), TypeError, "where has the type float64"),
        (lambda: la.inv([EYE] * 3, where=[True] * 2), ValueError, r"where \(2,\) do not"),
        (lambda: la.inv(EYE, mask=True), TypeError, "unexpected keyword argument 'mask'"),
        (lambda: la.lu_solve((EYE, ONES), ONES), TypeError, "pivots has the type float64"),
        (lambda: la.lu_solve((EYE, [0, 1]), ONES, 3), ValueError, "must be 0, 1 or 2"),
        (lambda: la.lu_factor(np.nan * EYE, check_finite=True), ValueError, "infs or NaNs"),
        (lambda: la.inv(np.broadcast_to(EYE, (2**50, 2, 2))), MemoryError, "allocate"),
    ],
)
def test_a_bad_call_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_pivot_beyond_32_bits_stays_out_of_range():
    assert la.lu_solve_ex((EYE, [2**32, 1]), ONES)[1] == -1
