//! The formulas of docs/qr.md, for one system, a column at a time.

use crate::conformance::number::Real;
use crate::conformance::oracle::rounded::Rounded;

type Column<T> = Vec<Rounded<T>>;

/// Replaces the columns of A by those of its packed factors, and gives each step's τ.
pub(super) fn factor<T: Real>(columns: &mut [Column<T>]) -> Column<T> {
    let mut taus = Vec::new();
    for j in 0..columns.len() {
        let (earlier, column) = columns.split_at_mut(j);
        let column = &mut column[0];
        for (step, (v, &tau)) in earlier.iter().zip(&taus).enumerate() {
            reflect(Rounded::conj(tau), &v[step..], &mut column[step..]);
        }
        taus.extend((j < column.len()).then(|| eliminate(&mut column[j..])));
    }
    taus
}

/// Column j of Q.
pub(super) fn q_column<T: Real>(packed: &[Column<T>], taus: &Column<T>, j: usize) -> Column<T> {
    let entry = |i| taus[0].like(T::of(f64::from(i == j)));
    let mut column = Vec::from_iter((0..packed[0].len()).map(entry));
    for (step, &tau) in taus.iter().enumerate().take(j + 1).rev() {
        reflect(tau, &packed[step][step..], &mut column[step..]);
    }
    column
}

/// Replaces x by β and the rest of v, and gives τ.
fn eliminate<T: Real>(x: &mut [Rounded<T>]) -> Rounded<T> {
    let (first, later) = x.split_first_mut().expect("a step has a row");
    if later.iter().flat_map(|it| it.parts()).chain(first.im).all(|part| part.is_zero()) {
        let zero = first.like(T::zero());
        later.iter_mut().for_each(|it| *it = product(*it, zero));
        return zero;
    }
    let square = |scale| {
        let all = later.iter().chain([&*first]);
        all.fold(T::zero(), |sum, it| it.times(scale).square_added_to(sum))
    };
    let large = T::of(2f64.powi(if size_of::<T>() == 4 { 96 } else { 768 }));
    let scale = match square(T::one()) {
        plain if plain < large.recip() => large,
        plain if plain > large => large.recip(),
        _ => T::one(),
    };
    let beta = -square(scale).sqrt().copysign(first.re);
    let gap = Rounded { re: first.re * scale - beta, ..first.times(scale) };
    let reciprocal = match gap.im {
        None => gap.like(gap.re.recip()),
        Some(_) => gap.conj().times(gap.square_added_to(T::zero()).recip()),
    };
    later.iter_mut().for_each(|it| *it = product(it.times(scale), reciprocal));
    *first = first.like(beta / scale);
    Rounded { re: -gap.re / beta, im: gap.im.map(|im| -im / beta) }
}

/// Multiplies c by I - τ v vᴴ. The first entry of `v` stands for 1.
fn reflect<T: Real>(tau: Rounded<T>, v: &[Rounded<T>], c: &mut [Rounded<T>]) {
    let sum = (1..v.len()).fold(c[0], |sum, i| sum.plus_product(v[i].conj(), c[i]));
    let weight = product(tau, sum);
    c[0] = Rounded { re: c[0].re - weight.re, im: c[0].im.zip(weight.im).map(|(c, w)| c - w) };
    (1..v.len()).for_each(|i| c[i] = c[i].plus_product(-v[i], weight));
}

/// Adding to -0 keeps the sign of a zero, which may decide that of a later β.
fn product<T: Real>(a: Rounded<T>, b: Rounded<T>) -> Rounded<T> {
    (-a.like(T::zero())).plus_product(a, b)
}
