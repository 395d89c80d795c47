//! The numerical contract, restated for one system in scalar code. Kernels must give its bits.

use lanesolve_ops::Flags;

use crate::conformance::number::Real;

/// v / p, as `(v·s) · (1 / (p·s))`.
fn over<T: Real>(v: T, p: T) -> T {
    let (least, shift) = (T::min_positive_value(), 8 * size_of::<T>() as i32);
    let s = match p.abs() {
        size if size < least => T::of(2f64.powi(shift)),
        size if size > least.recip() => T::of(2f64.powi(-shift)),
        _ => T::one(),
    };
    (v * s) * (p * s).recip()
}

/// The factors of one system, and what they say about it.
pub(super) struct Factors<T> {
    /// From a bad pivot on, neither these nor the swaps mean anything.
    pub(super) lu: Vec<T>,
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
pub(super) fn stored<T: Real>(lu: &[T], swaps: &[i32]) -> Factors<T> {
    Factors { lu: lu.to_vec(), swaps: swaps.to_vec(), failure: failure(lu, swaps), is_noisy: false }
}

pub(super) fn factor<T: Real>(a: &[T], n: usize, flags: Flags) -> Factors<T> {
    let equilibrates = flags.contains(Flags::EQUILIBRATE);
    let mut sizes =
        Vec::from_iter(a.chunks(n).map(|row| if equilibrates { size(row) } else { T::one() }));
    let mut lu = Vec::from_iter((0..n * n).map(|at| a[at] * sizes[at / n].recip()));
    let swaps = eliminate(&mut lu, n);
    let is_noisy = flags.contains(Flags::CHECK_PIVOTS) && (0..n).any(|k| is_noise(&lu, n, k));
    let mut verdict = failure(&lu, &swaps);
    if equilibrates && verdict == 0 {
        (0..n).for_each(|k| sizes.swap(k, swaps[k] as usize - 1));
        verdict = if unscale(&mut lu, &sizes) { failure(&lu, &swaps) } else { -1 };
    }
    Factors { lu, swaps, failure: verdict, is_noisy }
}

/// The largest power of two that is at most the row's largest magnitude, within the range in which
/// it and its reciprocal are normal.
fn size<T: Real>(row: &[T]) -> T {
    let least = T::min_positive_value().wide();
    let power = |entry: &T| f64::from_bits(entry.wide().to_bits() & f64::INFINITY.to_bits());
    T::of(row.iter().map(power).fold(least, f64::max).min(least.recip()))
}

/// Whether pivot `k` is within 8 n eps of the sum of the terms that were subtracted from it.
fn is_noise<T: Real>(lu: &[T], n: usize, k: usize) -> bool {
    let tolerance = T::of(8.0 * n as f64) * T::epsilon();
    let add = |sum, j: usize| (tolerance * lu[k * n + j].abs()).mul_add(lu[j * n + k].abs(), sum);
    lu[k * n + k].abs() <= (0..k).fold(T::zero(), add)
}

/// Turns the factors of a matrix whose rows were divided by `sizes` into those of the matrix itself.
/// It returns whether they fit the type.
fn unscale<T: Real>(lu: &mut [T], sizes: &[T]) -> bool {
    let (n, mut fits) = (sizes.len(), true);
    for (at, entry) in lu.iter_mut().enumerate() {
        let (i, j) = (at / n, at % n);
        if j >= i {
            *entry = *entry * sizes[i];
        } else if !entry.is_zero() {
            let ratio = sizes[i] * sizes[j].recip();
            fits &= ratio >= T::min_positive_value();
            *entry = *entry * ratio;
        }
        fits &= entry.is_finite();
    }
    fits
}

/// Replaces `a` by its factors, and gives the swaps.
fn eliminate<T: Real>(a: &mut [T], n: usize) -> Vec<i32> {
    let mut swaps = Vec::new();
    for k in 0..n {
        let mut p = k;
        for i in k + 1..n {
            if a[i * n + k].abs() > a[p * n + k].abs() || a[i * n + k].is_nan() {
                p = i;
            }
        }
        swaps.push(p as i32 + 1);
        (0..n).for_each(|j| a.swap(k * n + j, p * n + j));
        for i in k + 1..n {
            let l = over(a[i * n + k], a[k * n + k]);
            a[i * n + k] = l;
            for j in k + 1..n {
                a[i * n + j] = (-l).mul_add(a[k * n + j], a[i * n + j]);
            }
        }
    }
    swaps
}

/// The status of an invalid swap or of the first bad pivot, or else 0.
fn failure<T: Real>(lu: &[T], swaps: &[i32]) -> i32 {
    let n = swaps.len();
    if (1..).zip(swaps).any(|(k, swap)| !(k..=n as i32).contains(swap)) {
        return -1;
    }
    let verdict = |(k, pivot): (i32, &T)| match pivot {
        _ if pivot.is_zero() => Some(k),
        _ => (!pivot.is_finite()).then_some(-1),
    };
    (1..).zip(lu.iter().step_by(n + 1)).find_map(verdict).unwrap_or(0)
}

/// The solution of A x = b, or of Aᵀ x = b.
pub(super) fn substitute<T: Real>(lu: &[T], swaps: &[i32], b: &[T], transposed: bool) -> Vec<T> {
    let (n, mut y) = (b.len(), b.to_vec());
    let entry = |i: usize, k: usize| if transposed { lu[k * n + i] } else { lu[i * n + k] };
    let swap = |y: &mut [T], k: usize| y.swap(k, swaps[k] as usize - 1);
    let step = |y: &mut [T], k: usize, divides: bool, others: std::ops::Range<usize>| {
        if divides {
            y[k] = over(y[k], entry(k, k));
        }
        others.for_each(|i| y[i] = (-entry(i, k)).mul_add(y[k], y[i]));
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
