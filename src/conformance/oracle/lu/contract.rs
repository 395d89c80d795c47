//! The numerical contract, restated for one system in scalar code. Kernels must give its bits.

use lanesolve_ops::Flags;

use crate::conformance::number::Real;
use crate::conformance::oracle::rounded::{Rounded, power_below};

/// The factors of one system, and what they say about it.
pub(super) struct Factors<T> {
    /// From a bad pivot on, neither these nor the swaps mean anything.
    pub(super) lu: Vec<Rounded<T>>,
    /// They count from 1.
    pub(super) swaps: Vec<i32>,
    /// 0, unless the factorisation failed.
    pub(super) failure: i32,
    /// Whether the pivots were checked, and one is only rounding noise.
    is_noisy: bool,
}

impl<T> Factors<T> {
    pub(super) fn status(&self) -> i32 {
        if self.failure == 0 && self.is_noisy { self.swaps.len() as i32 + 1 } else { self.failure }
    }
}

/// Factors that a caller has stored.
pub(super) fn stored<T: Real>(lu: &[Rounded<T>], swaps: &[i32]) -> Factors<T> {
    Factors { lu: lu.to_vec(), swaps: swaps.to_vec(), failure: failure(lu, swaps), is_noisy: false }
}

pub(super) fn factor<T: Real>(a: &[Rounded<T>], n: usize, flags: Flags) -> Factors<T> {
    let equilibrates = flags.contains(Flags::EQUILIBRATE);
    let mut sizes =
        Vec::from_iter(a.chunks(n).map(|row| if equilibrates { size(row) } else { T::one() }));
    let mut lu = Vec::from_iter((0..n * n).map(|at| a[at].times(sizes[at / n].recip())));
    let swaps = eliminate(&mut lu, n);
    let is_noisy = flags.contains(Flags::CHECK_PIVOTS) && (0..n).any(|k| is_noise(&lu, n, k));
    let mut verdict = failure(&lu, &swaps);
    if equilibrates && verdict == 0 {
        (0..n).for_each(|k| sizes.swap(k, swaps[k] as usize - 1));
        verdict = if unscale(&mut lu, &sizes) { failure(&lu, &swaps) } else { -1 };
    }
    Factors { lu, swaps, failure: verdict, is_noisy }
}

/// The power of two that a row is divided by.
fn size<T: Real>(row: &[Rounded<T>]) -> T {
    row.iter().flat_map(|entry| entry.parts()).map(power_below).fold(T::zero(), T::max)
}

/// Whether pivot `k` is within 8 n eps of the sum of the terms that were subtracted from it.
fn is_noise<T: Real>(lu: &[Rounded<T>], n: usize, k: usize) -> bool {
    let tolerance = T::of(8.0 * n as f64) * T::epsilon();
    let add = |sum, j: usize| (tolerance * lu[k * n + j].size()).mul_add(lu[j * n + k].size(), sum);
    lu[k * n + k].size() <= (0..k).fold(T::zero(), add)
}

/// Turns the factors of a matrix whose rows were divided by `sizes` into those of the matrix itself.
/// It returns whether they fit the type.
fn unscale<T: Real>(lu: &mut [Rounded<T>], sizes: &[T]) -> bool {
    let (n, mut fits) = (sizes.len(), true);
    for (at, entry) in lu.iter_mut().enumerate() {
        let (i, j) = (at / n, at % n);
        if j >= i {
            *entry = entry.times(sizes[i]);
        } else if !entry.size().is_zero() {
            let ratio = sizes[i] * sizes[j].recip();
            fits &= ratio >= T::min_positive_value();
            *entry = entry.times(ratio);
        }
        fits &= entry.is_finite();
    }
    fits
}

/// Replaces `a` by its factors, and gives the swaps.
fn eliminate<T: Real>(a: &mut [Rounded<T>], n: usize) -> Vec<i32> {
    let mut swaps = Vec::new();
    for k in 0..n {
        let mut p = k;
        for i in k + 1..n {
            if a[i * n + k].size() > a[p * n + k].size() || a[i * n + k].size().is_nan() {
                p = i;
            }
        }
        swaps.push(p as i32 + 1);
        (0..n).for_each(|j| a.swap(k * n + j, p * n + j));
        for i in k + 1..n {
            let l = a[i * n + k].over(a[k * n + k]);
            a[i * n + k] = l;
            for j in k + 1..n {
                a[i * n + j] = a[i * n + j].plus_product(-l, a[k * n + j]);
            }
        }
    }
    swaps
}

/// The status of an invalid swap or of the first bad pivot, or else 0.
fn failure<T: Real>(lu: &[Rounded<T>], swaps: &[i32]) -> i32 {
    let n = swaps.len();
    if (1..).zip(swaps).any(|(k, swap)| !(k..=n as i32).contains(swap)) {
        return -1;
    }
    let verdict = |(k, pivot): (i32, &Rounded<T>)| match pivot {
        _ if pivot.size().is_zero() => Some(k),
        _ => (!pivot.is_finite()).then_some(-1),
    };
    (1..).zip(lu.iter().step_by(n + 1)).find_map(verdict).unwrap_or(0)
}

/// The solution of A x = b, or of Aᵀ x = b.
pub(super) fn substitute<T: Real>(
    lu: &[Rounded<T>],
    swaps: &[i32],
    b: &[Rounded<T>],
    transposed: bool,
) -> Vec<Rounded<T>> {
    let (n, mut y) = (b.len(), b.to_vec());
    let entry = |i: usize, k: usize| if transposed { lu[k * n + i] } else { lu[i * n + k] };
    let swap = |y: &mut [Rounded<T>], k: usize| y.swap(k, swaps[k] as usize - 1);
    let step = |y: &mut [Rounded<T>], k: usize, divides: bool, others: std::ops::Range<usize>| {
        if divides {
            y[k] = y[k].over(entry(k, k));
        }
        others.for_each(|i| y[i] = y[i].plus_product(-entry(i, k), y[k]));
    };
    if !transposed {
        (0..n).for_each(|k| swap(&mut y, k));
    }
    (0..n).for_each(|k| step(&mut y, k, transposed, k + 1..n));
    (0..n).rev().for_each(|k| step(&mut y, k, !transposed, 0..k));
    if transposed {
        (0..n).rev().for_each(|k| swap(&mut y, k));
    }
    y
}
