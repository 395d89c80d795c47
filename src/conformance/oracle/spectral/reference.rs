//! Singular values, eigenvalues and a determinant's sign, by other methods than the kernels'.

use num_complex::Complex64;

use crate::conformance::oracle::dense::Dense;

/// In descending order, by one-sided Jacobi. The matrix's largest entry is near 1, or zero.
pub(super) fn singular_values(a: &Dense) -> Vec<f64> {
    let wide = if a.rows > a.columns { &a.adjoint() } else { a };
    let mut rows = Vec::from_iter(wide.entries.chunks(wide.columns).map(<[_]>::to_vec));
    let mut is_moving = true;
    while std::mem::take(&mut is_moving) {
        for q in 1..rows.len() {
            let (above, rest) = rows.split_at_mut(q);
            above.iter_mut().for_each(|row| is_moving |= orthogonalise(row, &mut rest[0]));
        }
    }
    let length = |row: &Vec<Complex64>| row.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
    let mut values = Vec::from_iter(rows.iter().map(length));
    values.sort_by(|a, b| b.total_cmp(a));
    values
}

/// Rotates two rows, and says whether they needed it. It is written out in reals, since the tests
/// run it without optimisation.
fn orthogonalise(x: &mut [Complex64], y: &mut [Complex64]) -> bool {
    let (mut xx, mut yy, mut re, mut im, mut i) = (0.0, 0.0, 0.0, 0.0, 0);
    while i < x.len() {
        let (a, b) = (x[i], y[i]);
        xx += a.re * a.re + a.im * a.im;
        yy += b.re * b.re + b.im * b.im;
        re += a.re * b.re + a.im * b.im;
        im += a.re * b.im - a.im * b.re;
        i += 1;
    }
    let size = f64::hypot(re, im);
    if size <= 8.0 * f64::EPSILON * f64::sqrt(xx * yy) || xx.min(yy) < 1e-40 {
        return false;
    }
    let (sine, c) = (f64::atan(2.0 * size / (yy - xx)) / 2.0).sin_cos();
    let (re, im) = (sine * re / size, sine * im / size);
    while i > 0 {
        i -= 1;
        let (a, b) = (x[i], y[i]);
        (x[i].re, x[i].im) = (c * a.re - re * b.re - im * b.im, c * a.im - re * b.im + im * b.re);
        (y[i].re, y[i].im) = (c * b.re + re * a.re - im * a.im, c * b.im + re * a.im + im * a.re);
    }
    true
}

/// In ascending order. Once a Hermitian matrix is shifted by its norm, they are its singular values.
pub(super) fn eigenvalues(a: &Dense) -> Vec<f64> {
    let shift = a.norm();
    let shifted = Dense::from_fn([a.rows; 2], |i, j| a[(i, j)] + shift * f64::from(i == j));
    singular_values(&shifted).iter().rev().map(|value| value - shift).collect()
}

/// For a real orthogonal matrix, by elimination with partial pivoting.
pub(super) fn is_reflection(q: &Dense) -> bool {
    let real_parts = |row: &[Complex64]| Vec::from_iter(row.iter().map(|it| it.re));
    let (mut rows, mut is_odd) =
        (Vec::from_iter(q.entries.chunks(q.columns).map(real_parts)), false);
    for j in 0..q.columns {
        let place = (0..rows.len()).max_by(|&a, &b| rows[a][j].abs().total_cmp(&rows[b][j].abs()));
        let place = place.expect("a row is left for each column");
        let pivot = rows.remove(place);
        is_odd ^= (place % 2 == 1) ^ (pivot[j] < 0.0);
        for row in &mut rows {
            let multiplier = row[j] / pivot[j];
            row.iter_mut().zip(&pivot).for_each(|(entry, above)| *entry -= multiplier * above);
        }
    }
    is_odd
}
