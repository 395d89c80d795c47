//! What the determinant and the condition of a matrix should be, by Gauss-Jordan elimination in
//! complex `f64`.

use num_complex::Complex64;

use crate::conformance::oracle::dense::Dense;

pub(super) struct Measures {
    /// det A / |det A|.
    pub(super) sign: Complex64,
    /// ln |det A|.
    pub(super) log: f64,
    /// In the 1-norm; infinite for a singular matrix.
    pub(super) condition: f64,
}

pub(super) fn measure(a: &Dense) -> Measures {
    let (n, scale) = (a.rows, a.scale());
    let a = a.divided_by(scale);
    let beside = |i, j| if j < n { a[(i, j)] } else { f64::from(j - n == i).into() };
    let mut rows = Vec::from_iter((0..n).map(|i| Vec::from_iter((0..2 * n).map(|j| beside(i, j)))));
    let (mut sign, mut log) = (Complex64::ONE, 0.0);
    for k in 0..n {
        let p = (k..n).fold(k, |p, i| if rows[i][k].norm() > rows[p][k].norm() { i } else { p });
        rows.swap(k, p);
        let (size, turn) = (rows[k][k].norm(), rows[k][k].unscale(rows[k][k].norm()));
        (sign, log) = (sign * if p == k { turn } else { -turn }, log + size.ln());
        let pivot_row = Vec::from_iter(rows[k].iter().map(|it| (it * turn.conj()).unscale(size)));
        for row in &mut rows {
            let factor = row[k];
            row[k..].iter_mut().zip(&pivot_row[k..]).for_each(|(it, pivot)| *it -= factor * pivot);
        }
        rows[k] = pivot_row;
    }
    let condition = a.norm() * Dense::from_fn([n, n], |i, j| rows[i][n + j]).norm();
    // This term comes last, since it may be so large that each other would be rounded to its spacing.
    let log = log + n as f64 * scale.ln();
    Measures { sign, log, condition: if condition.is_nan() { f64::INFINITY } else { condition } }
}
