//! The oracle of band systems. The elimination of docs/band.md, restated on rows, judges the bits.
//! LAPACK's test ratio, which knows nothing of our arithmetic, judges the accuracy.

use std::ops::Range;

use anyhow::{Result, ensure};
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::Role::{A, B, Pivots, X, Y, Z};
use lanesolve_ops::{Dims, Flags, Role};
use num_complex::Complex64;

use super::dense::{Dense, expect_small};
use super::rounded::Rounded;
use crate::conformance::batch::{Batch, Operands};
use crate::conformance::number::{Real, expect_bits};

const CONTRACT: &str = "the contract";

/// A matrix or its factors, in LAPACK's storage with room for the fill.
struct Band<T> {
    dims: Dims,
    /// By rows of the storage.
    entries: Vec<Rounded<T>>,
    /// They count from 1.
    swaps: Vec<i32>,
}

impl<T: Real> Band<T> {
    /// A matrix whose `m` diagonals are given.
    fn new(diagonals: &[T], dims: Dims, is_complex: bool) -> Self {
        let given = Rounded::all(diagonals, is_complex);
        let fill = vec![given[0].like(T::zero()); dims.lower * dims.n];
        let mut band = Self { dims, entries: [fill, given].concat(), swaps: Vec::new() };
        band.fill_corners(T::zero());
        band
    }

    fn at(&self, i: usize, j: usize) -> usize {
        (self.dims.m - 1 + i - j) * self.dims.n + j
    }

    /// The rows below k that step k works on.
    fn below(&self, k: usize) -> Range<usize> {
        k + 1..(k + self.dims.lower + 1).min(self.dims.n)
    }

    fn fill_corners(&mut self, value: T) {
        let Dims { m, n, .. } = self.dims;
        for (at, entry) in self.entries.iter_mut().enumerate() {
            if !(m - 1..m - 1 + n).contains(&(at / n + at % n)) {
                *entry = entry.like(value);
            }
        }
    }

    fn factored(mut self) -> Self {
        let mut reach = 0;
        for k in 0..self.dims.n {
            let size = |i| self.entries[self.at(i, k)].size();
            let p = self
                .below(k)
                .fold(k, |p, i| if size(i) > size(p) || size(i).is_nan() { i } else { p });
            self.swaps.push(p as i32 + 1);
            reach = reach.max(p + self.dims.m - self.dims.lower);
            for j in k..reach.min(self.dims.n) {
                let (top, other) = (self.at(k, j), self.at(p, j));
                self.entries.swap(top, other);
                for i in self.below(k) {
                    let (at, l, u) =
                        (self.at(i, j), self.entries[self.at(i, k)], self.entries[top]);
                    self.entries[at] =
                        if j == k { l.over(u) } else { self.entries[at].plus_product(-l, u) };
                }
            }
        }
        self
    }

    /// The status of an invalid swap or of the first bad pivot, or else 0.
    fn status(&self) -> i32 {
        let is_valid =
            |(k, &swap): (usize, &i32)| (k as i32 + 1..=self.below(k).end as i32).contains(&swap);
        let verdict = |k| match self.entries[self.at(k, k)] {
            pivot if pivot.size().is_zero() => Some(k as i32 + 1),
            pivot => (!pivot.is_finite()).then_some(-1),
        };
        match self.swaps.iter().enumerate().all(is_valid) {
            true => (0..self.dims.n).find_map(verdict).unwrap_or(0),
            false => -1,
        }
    }

    /// LU's test, on the rows of L as they would be if the exchanges moved them.
    fn has_noisy_pivot(&self) -> bool {
        let (Dims { m, n, .. }, size) = (self.dims, |i, j| self.entries[self.at(i, j)].size());
        let tolerance = T::of(8.0 * n.min(256) as f64) * T::epsilon();
        let mut rows_of_l: Vec<Vec<(usize, T)>> = vec![Vec::new(); n];
        (0..n).any(|k| {
            rows_of_l.swap(k, self.swaps[k] as usize - 1);
            self.below(k).for_each(|i| rows_of_l[i].push((k, size(i, k))));
            let terms = rows_of_l[k].iter().rev().take_while(|(j, _)| k - j < m);
            let add = |sum, &(j, l): &(usize, T)| (tolerance * l).mul_add(size(j, k), sum);
            size(k, k) <= terms.fold(T::zero(), add)
        })
    }

    fn substitute(&self, mut y: Vec<Rounded<T>>) -> Vec<Rounded<T>> {
        let subtract = |y: &mut [Rounded<T>], rows: Range<usize>, k| {
            rows.for_each(|i| y[i] = y[i].plus_product(-self.entries[self.at(i, k)], y[k]));
        };
        for k in 0..y.len() {
            y.swap(k, self.swaps[k] as usize - 1);
            subtract(&mut y, self.below(k), k);
        }
        for k in (0..y.len()).rev() {
            y[k] = y[k].over(self.entries[self.at(k, k)]);
            subtract(&mut y, k.saturating_sub(self.dims.m - 1)..k, k);
        }
        y
    }
}

/// Gives the operation its form of each band. All that must not be used is NaN.
pub(super) fn prepare<T: Real>(batch: &mut Batch<T>) {
    let (dims @ Dims { m, n, lower, .. }, is_complex) = (batch.dims, batch.is_complex);
    batch.inputs[A].clear();
    for diagonals in batch.matrices.chunks((m * n) << u8::from(is_complex)) {
        let mut band = Band::new(diagonals, dims, is_complex);
        let nan = band.entries[0].like(T::nan());
        match batch.op.reads_factors() {
            true => band = band.factored(),
            false => band.entries[..lower * n].fill(nan),
        }
        band.fill_corners(T::nan());
        batch.inputs.integers[Pivots as usize].extend(&band.swaps);
        let mut give = |role: Role, entries: &[Rounded<T>]| {
            batch.inputs[role].extend(Rounded::values(entries.iter().copied()));
        };
        match batch.op {
            BandSolve => give(A, &band.entries[lower * n..]),
            BandFactor | BandSubstitute => give(A, &band.entries),
            _ => {
                band.entries[n..2 * n].rotate_left(1);
                band.entries[3 * n..].rotate_right(1);
                (1..)
                    .zip([Z, A, Y])
                    .for_each(|(row, role)| give(role, &band.entries[row * n..][..n]));
            }
        }
    }
}

pub(super) fn judge<T: Real>(batch: &Batch<T>, answer: &Operands<T>) -> Result<()> {
    let (&Batch { dims, is_complex, .. }, x) = (batch, &answer[X]);
    let mut factors = Band::new(&batch.matrices, dims, is_complex).factored();
    if batch.op.reads_factors() {
        factors.swaps = batch.inputs.pivots().to_vec();
    }
    let (b, nrhs) = (Rounded::all(&batch.inputs[B], is_complex), dims.nrhs);
    let solve = |j| factors.substitute(b[j..].iter().step_by(nrhs).copied().collect());
    let solved = Vec::from_iter((0..nrhs).filter(|_| factors.status() == 0).map(solve));
    let status = if solved.iter().flatten().all(|x| x.is_finite()) { factors.status() } else { -1 };
    let checks_pivots = (batch.flags & batch.op.flags()).contains(Flags::CHECK_PIVOTS);
    let is_noisy = status == 0 && checks_pivots && factors.has_noisy_pivot();
    let reported = if is_noisy { dims.n as i32 + 1 } else { status };
    expect_bits("status", answer.status(), CONTRACT, &[reported])?;
    if status != 0 {
        return expect_bits("x", x, "a failure", &vec![T::nan(); x.len()]);
    }
    if batch.op.writes(Pivots) {
        expect_bits("pivots", answer.pivots(), CONTRACT, &factors.swaps)?;
        return expect_bits("the factors", x, CONTRACT, &Rounded::values(factors.entries));
    }
    let expected = Rounded::values((0..b.len()).map(|at| solved[at % nrhs][at / nrhs]));
    expect_bits("x", x, CONTRACT, &expected)?;
    expect_accurate(batch, x)
}

/// Devices may differ in the pivots of a failed system.
pub(super) fn tolerate<T: Real>(op: Op, answer: &mut Operands<T>, cpu: &Operands<T>) -> Result<()> {
    let n = cpu.pivots().len() as i32;
    if op.writes(Pivots) && ![0, n + 1].contains(&cpu.status()[0]) {
        let rows = 1..=n;
        ensure!(answer.pivots().iter().all(|it| rows.contains(it)), "a pivot is out of range");
        answer.integers[Pivots as usize] = cpu.pivots().to_vec();
    }
    Ok(())
}

/// Fails unless ‖B - A X‖ is small beside ‖A‖ ‖X‖ ε.
fn expect_accurate<T: Real>(batch: &Batch<T>, x: &[T]) -> Result<()> {
    let Dims { m, n, lower, nrhs } = batch.dims;
    let band = Band::new(&batch.matrices, batch.dims, batch.is_complex);
    let a = Dense::of(&Rounded::values(band.entries.iter().copied()), [m + lower, n]);
    let [x, b] = [x, &batch.inputs[B]].map(|values| Dense::of(values, [n, nrhs]));
    let eps = [&a, &x, &b].map(Dense::precision::<T>).into_iter().fold(0.0, f64::max);
    let mean = a.scale().sqrt() * x.scale().sqrt();
    let [a, x, b] =
        [a.divided_by(a.scale()), x.divided_by(x.scale()), b.divided_by(mean).divided_by(mean)];
    let residual = Dense::from_fn([n, nrhs], |i, column| {
        let terms = (i.saturating_sub(lower)..(i + m - lower).min(n))
            .map(|j| a.entries[band.at(i, j)] * x[(j, column)]);
        b[(i, column)] - terms.sum::<Complex64>()
    });
    expect_small("the residual", &residual, a.norm() * x.norm() * eps)
}
