//! The kinds of matrix that batches are drawn from, by rows. They are made in f64 and rounded.

use std::f64::consts::TAU;

use fastrand::Rng;
use lanesolve_ops::Dims;
use num_complex::Complex;

use super::number::{Real, narrowed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// Uniform from -1 to 1.
    Random,
    /// Entries of -2 to 2, so that pivots tie and some systems are singular.
    Ties,
    /// Random, with tied, singular, non-finite and extremely scaled systems among them.
    Mixed,
    /// Nearly singular systems and ones with rows of very different sizes, then [`Mixed`] ones.
    Delicate,
    /// So small that the pivots are subnormal.
    Subnormal,
    /// So large that the pivots' reciprocals are subnormal.
    Huge,
    /// Diagonally dominant but for a row or two after the first, so that few steps exchange rows.
    FewExchanges,
    Diagonal,
    Upper,
    Lower,
    /// A condition number of 2.
    WellConditioned,
    FirstColumnZero,
    LastColumnZero,
    LastHalfZero,
    /// A condition number of √(0.1 / eps).
    IllConditioned,
    /// A condition number of 0.1 / eps.
    NearlySingular,
    NearUnderflow,
    NearOverflow,
}

use Kind::*;

impl Kind {
    /// The types with which LAPACK tests its LU.
    pub(super) const LAPACK: [Self; 11] = [
        Diagonal,
        Upper,
        Lower,
        WellConditioned,
        FirstColumnZero,
        LastColumnZero,
        LastHalfZero,
        IllConditioned,
        NearlySingular,
        NearUnderflow,
        NearOverflow,
    ];

    /// The columns that are zero.
    pub(super) fn zero_columns(self, n: usize) -> std::ops::Range<usize> {
        match self {
            FirstColumnZero => 0..1,
            LastColumnZero => n - 1..n,
            LastHalfZero => n / 2..n,
            _ => 0..0,
        }
    }

    /// The matrix and the right-hand sides of the batch's `system`.
    pub(super) fn system<T: Real>(
        self,
        system: usize,
        dims @ Dims { m, n, nrhs, .. }: Dims,
        rng: &mut Rng,
    ) -> (Vec<T>, Vec<T>) {
        if self == Mixed {
            let kinds = [Random, Ties, LastHalfZero, Random, Subnormal, Random, Huge];
            let (mut a, b) = kinds[system % kinds.len()].system::<T>(system, dims, rng);
            if system % kinds.len() == 3 {
                a[rng.usize(..m * n)] = if rng.bool() { T::nan() } else { T::infinity() };
            }
            return (a, b);
        }
        if self == Delicate {
            return match system % 11 {
                variant @ ..4 => (
                    narrowed(&delicate::<T>(variant, [m, n], rng)),
                    narrowed(&uniform(m * nrhs, rng)),
                ),
                _ => Mixed.system(system, dims, rng),
            };
        }
        let (eps, least) = (T::epsilon().wide(), T::min_positive_value().wide());
        let scale = match self {
            NearUnderflow => 0.25 * least / eps,
            NearOverflow => 4.0 * eps / least,
            Subnormal => least / 4.0,
            Huge => 1.0 / least,
            _ => 1.0,
        };
        let mut a = match self {
            Random => uniform(m * n, rng),
            Ties => (0..m * n).map(|_| rng.i8(-2..=2).into()).collect(),
            Diagonal => dominant([m, n], rng, |_, _| false),
            Upper => dominant([m, n], rng, |i, j| i < j),
            Lower => dominant([m, n], rng, |i, j| i > j),
            Subnormal | Huge => dominant([m, n], rng, |_, _| true),
            FewExchanges => {
                let mut a = dominant([m, n], rng, |_, _| true);
                for _ in 0..system % 3 {
                    let i = rng.usize(..m.min(n));
                    a[i * (n + 1)] *= if i == 0 { 1.0 } else { 1e-3 };
                }
                a
            }
            IllConditioned => conditioned([m, n], (0.1 / eps).sqrt(), rng),
            NearlySingular => conditioned([m, n], 0.1 / eps, rng),
            _ => conditioned([m, n], 2.0, rng),
        };
        a.chunks_mut(n).for_each(|row| row[self.zero_columns(n)].fill(0.0));
        let rounded = |values: Vec<f64>| values.iter().map(|entry| T::of(entry * scale)).collect();
        (rounded(a), rounded(uniform(m * nrhs, rng)))
    }

    /// [`system`](Self::system), with each row and each column of the matrix turned in the complex
    /// plane, which keeps its zeros and its singular values. A plain random entry turns on its own.
    pub(super) fn complex_system<T: Real>(
        self,
        system: usize,
        dims @ Dims { m, n, nrhs, .. }: Dims,
        rng: &mut Rng,
    ) -> (Vec<T>, Vec<T>) {
        let (a, b) = self.system::<T>(system, dims, rng);
        // Quarter turns are exact, so small integers stay tied.
        let has_integers =
            a.iter().all(|entry| entry.abs() <= T::of(2.0) && entry.fract().is_zero());
        let mut turns = |count| {
            let turn = |_| match has_integers {
                true => Complex::i().powu(rng.u32(..4)),
                false => Complex::cis(TAU * rng.f64()),
            };
            Vec::from_iter((0..count).map(turn))
        };
        let (rows, columns) = (turns(m), turns(n));
        let of_a = match self {
            Random => turns(m * n),
            _ => (0..m * n).map(|at| rows[at / n] * columns[at % n]).collect(),
        };
        let turned = |values: &[T], turns: Vec<Complex<f64>>| {
            let entries = values.iter().zip(turns).map(|(value, turn)| turn * value.wide());
            entries.flat_map(|entry| [entry.re, entry.im].map(T::of)).collect()
        };
        (turned(&a, of_a), turned(&b, turns(m * nrhs)))
    }
}

fn uniform(len: usize, rng: &mut Rng) -> Vec<f64> {
    (0..len).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

/// A random matrix whose last column repeats its first, or whose rows differ in size.
fn delicate<T: Real>(variant: usize, [m, n]: [usize; 2], rng: &mut Rng) -> Vec<f64> {
    let (rounding, range) = (n as f64 * T::epsilon().wide(), T::max_value().wide().log2() as i32);
    // How far the last column is from the first, and the largest exponent of a row's size.
    let (distance, exponent) = match variant {
        0 => (Some(0.0), 20),
        // The last pivot falls on either side of the bound on rounding noise.
        1 => (Some(rounding * 2f64.powi(rng.i32(0..8))), 0),
        2 => (None, 30),
        // The ratio of two rows may overflow.
        _ => (None, range * 2 / 3),
    };
    let mut a = uniform(m * n, rng);
    for row in a.chunks_mut(n) {
        row[n - 1] = distance.map_or(row[n - 1], |distance| row[0] + distance * row[n - 1]);
        let size = 2f64.powi(rng.i32(-exponent..=exponent));
        row.iter_mut().for_each(|entry| *entry *= size);
    }
    a
}

/// A diagonal of magnitude 1 to 2, and small entries where `is_filled`.
fn dominant([m, n]: [usize; 2], rng: &mut Rng, is_filled: fn(usize, usize) -> bool) -> Vec<f64> {
    let entry = |(at, value): (usize, f64)| match (at / n, at % n) {
        (i, j) if i == j => value + value.signum(),
        (i, j) if is_filled(i, j) => value / (2 * n) as f64,
        _ => 0.0,
    };
    uniform(m * n, rng).into_iter().enumerate().map(entry).collect()
}

/// Singular values that fall geometrically from 1 to 1 / `condition`, between two random
/// reflections, with the rows shuffled.
fn conditioned([m, n]: [usize; 2], condition: f64, rng: &mut Rng) -> Vec<f64> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let [u, v] = [uniform(m, rng), uniform(n, rng)];
    let (to_u, to_v) = (2.0 / dot(&u, &u), 2.0 / dot(&v, &v));
    let rank = m.min(n);
    let value = |j: usize| condition.powf(-(j as f64) / (rank - 1).max(1) as f64);
    let row = |i: usize| {
        let mut row: Vec<f64> =
            (0..rank).map(|j| (f64::from(i == j) - to_u * u[i] * u[j]) * value(j)).collect();
        row.resize(n, 0.0);
        let along = to_v * dot(&row, &v);
        row.iter().zip(&v).map(|(entry, v)| entry - along * v).collect()
    };
    let mut rows: Vec<Vec<f64>> = (0..m).map(row).collect();
    rng.shuffle(&mut rows);
    rows.concat()
}
