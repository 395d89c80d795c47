//! The formulas of docs/cholesky.md, for one system, a row at a time.

use crate::conformance::number::Real;
use crate::conformance::oracle::rounded::Rounded;

pub(super) struct Factor<T> {
    /// The rows of L, each as far as the diagonal.
    pub(super) rows: Vec<Vec<Rounded<T>>>,
    pub(super) has_noisy_pivot: bool,
}

/// L for the matrix whose lower triangle has these `rows`, or the step that fails.
pub(super) fn factor<T: Real>(mut rows: Vec<Vec<Rounded<T>>>) -> Result<Factor<T>, i32> {
    let (n, mut has_noisy_pivot) = (rows.len(), false);
    for i in 0..n {
        let (above, row) = rows.split_at_mut(i);
        let row = &mut row[0];
        for (j, other) in above.iter().enumerate() {
            let sum = (0..j).fold(row[j], |sum, p| sum.plus_product(-row[p], other[p].conj()));
            row[j] = sum.times(other[j].re.recip());
        }
        let squares = |start| row[..i].iter().fold(start, |sum, l| l.square_added_to(sum));
        let pivot = -squares(-row[i].re);
        check(pivot, i)?;
        has_noisy_pivot |= pivot <= T::of(8.0 * n as f64) * T::epsilon() * squares(T::zero());
        row[i] = row[i].like(pivot.sqrt());
    }
    Ok(Factor { rows, has_noisy_pivot })
}

/// A factor that the caller has stored, or the first step whose diagonal entry is bad.
pub(super) fn stored<T: Real>(rows: Vec<Vec<Rounded<T>>>) -> Result<Factor<T>, i32> {
    rows.iter().enumerate().try_for_each(|(i, row)| check(row[i].re, i))?;
    Ok(Factor { rows, has_noisy_pivot: false })
}

fn check<T: Real>(pivot: T, step: usize) -> Result<(), i32> {
    if pivot > T::zero() && pivot.is_finite() { Ok(()) } else { Err(step as i32 + 1) }
}

impl<T: Real> Factor<T> {
    pub(super) fn substitute(&self, mut x: Vec<Rounded<T>>) -> Vec<Rounded<T>> {
        let (l, n) = (&self.rows, x.len());
        for i in 0..n {
            let sum = (0..i).fold(x[i], |sum, k| sum.plus_product(-l[i][k], x[k]));
            x[i] = sum.times(l[i][i].re.recip());
        }
        for i in (0..n).rev() {
            let sum = (i + 1..n).rfold(x[i], |sum, k| sum.plus_product(-l[k][i].conj(), x[k]));
            x[i] = sum.times(l[i][i].re.recip());
        }
        x
    }
}
