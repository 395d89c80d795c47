//! A first shift for the last three rows that the QR iteration has left, from their characteristic
//! polynomial. It is close enough for a second sweep to finish, where Wilkinson's shift alone needs more.
//!
//! The closed form loses half the digits of two roots that meet, but never those of the third. And
//! as a shift, it can only affect the speed.

use lanesolve_llvm::{Real, Value};

/// The coefficients of 2 cos(arccos(r) / 3) for r from 0 to 1, fitted to about 10⁻⁶.
const TRISECTION: [f64; 6] =
    [1.732_051_950, 0.333_245_377, -0.095_108_405, 0.043_957_648, -0.018_109_862, 0.003_964_162];

/// Roughly the eigenvalue that is farthest from the others, for the symmetric tridiagonal matrix
/// with this `diagonal` and these `couplings`. It is finite even if they are all equal.
pub(super) fn outlying_eigenvalue<'k, T: Real>(
    diagonal: [Value<'k, T>; 3],
    couplings: [Value<'k, T>; 2],
) -> Value<'k, T> {
    let real = |value| diagonal[0].builder().real::<T>(value);
    let mean = (diagonal[0] + diagonal[1] + diagonal[2]) * real(1.0 / 3.0);
    let ([x, y, z], [upper, lower]) = (diagonal.map(|it| it - mean), couplings.map(|it| it * it));
    let variance = (x.fma(x, y * y) + z.fma(z, (upper + lower) * real(2.0))) * real(1.0 / 6.0);
    let determinant = x.fma(y.fma(z, -lower), -(z * upper));
    let radius = variance.sqrt();
    let r = real(1.0).min(determinant.abs() * real(0.5) / (variance * radius));
    let (pair, square) = (|at: usize| r.fma(real(TRISECTION[at + 1]), real(TRISECTION[at])), r * r);
    let root = pair(4).fma(square, pair(2)).fma(square, pair(0));
    determinant.lt(real(0.0)).select(-radius, radius).fma(root, mean)
}
