//! Gaussian elimination with partial pivoting, as any textbook has it: true division, and every
//! product rounded. Its bits differ from ours, so it is compared by backward error.

use crate::conformance::number::Real;

/// Replaces `a` by its factors, and gives the 1-based swaps. Like LAPACK it passes over a column
/// of zeros.
pub(in crate::conformance) fn factor<T: Real>(a: &mut [T], n: usize) -> Vec<i32> {
    let step = |k: usize| {
        let larger =
            |p: usize, i: usize| if a[i * n + k].abs() > a[p * n + k].abs() { i } else { p };
        let p = (k..n).fold(k, larger);
        (0..n).for_each(|j| a.swap(k * n + j, p * n + j));
        let (above, below) = a.split_at_mut((k + 1) * n);
        let pivot_row = &above[k * n..];
        for row in below.chunks_mut(n).filter(|_| pivot_row[k] != T::zero()) {
            row[k] = row[k] / pivot_row[k];
            for j in k + 1..n {
                row[j] = row[j] - row[k] * pivot_row[j];
            }
        }
        p as i32 + 1
    };
    (0..n).map(step).collect()
}

/// The solution of A x = b, by inner products.
pub(super) fn substitute<T: Real>(lu: &[T], swaps: &[i32], b: &[T]) -> Vec<T> {
    let (n, mut x) = (b.len(), b.to_vec());
    (0..n).for_each(|k| x.swap(k, swaps[k] as usize - 1));
    for i in 0..n {
        x[i] = (0..i).fold(x[i], |sum, j| sum - lu[i * n + j] * x[j]);
    }
    for i in (0..n).rev() {
        x[i] = (i + 1..n).fold(x[i], |sum, j| sum - lu[i * n + j] * x[j]) / lu[i * n + i];
    }
    x
}

/// ‖b - A x‖ / (‖A‖ ‖x‖ eps), in the ∞-norm: LAPACK's scaled residual.
pub(in crate::conformance) fn backward_error<T: Real>(a: &[T], x: &[T], b: &[T]) -> f64 {
    if !x.iter().all(|x| x.is_finite()) {
        return f64::INFINITY;
    }
    let ((a, a_scale), (x, x_scale)) = (normalised(a), normalised(x));
    let rows = || a.chunks(x.len());
    let residual = |(row, b): (&[f64], &T)| {
        row.iter().zip(&x).fold(b.wide() / a_scale / x_scale, |sum, (a, x)| a.mul_add(-x, sum))
    };
    let norms = largest(rows().map(|row| row.iter().map(|a| a.abs()).sum()))
        * largest(x.iter().copied())
        * T::epsilon().wide();
    largest(rows().zip(b).map(residual)) / norms.max(f64::MIN_POSITIVE)
}

/// The values over a power of two near the largest, so that no product overflows; and that power.
fn normalised<T: Real>(values: &[T]) -> (Vec<f64>, f64) {
    let size = largest(values.iter().map(|value| value.wide())).max(f64::MIN_POSITIVE);
    let scale = (size.log2().floor() - 1.0).exp2();
    (values.iter().map(|value| value.wide() / scale).collect(), scale)
}

fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).fold(0.0, f64::max)
}
