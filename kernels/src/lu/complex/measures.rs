//! The determinant and the condition number, by the methods of `lu::determinant` and `lu::condition`.

use lanesolve_llvm::{Real, Value, Var};

use super::factor::Lu;
use crate::arithmetic::{magnitude, power_of_two};
use crate::division::normaliser;
use crate::entry::{Entries, Entry};
use crate::lu::condition::Norm;
use crate::matrix::Index;
use crate::scientific::Scientific;

/// `significand * 2^exponent`, where the larger part of the significand is from 1 to 2.
#[derive(Clone, Copy)]
pub(super) struct Product<'k, T> {
    significand: Entry<'k, T>,
    exponent: Index<'k>,
}

impl<'k, T: Real> Product<'k, T> {
    fn new(value: Entry<'k, T>) -> Self {
        let size = value.larger_part();
        Self { significand: value * normaliser(size), exponent: Scientific::new(size).exponent }
    }
}

impl<'k, T: Real> Lu<'_, 'k, T> {
    /// The product of the pivots, negated for each exchange.
    pub(super) fn product(&self) -> Product<'k, T> {
        let (Self { team, n, a, .. }, builder) = (*self, self.team.k);
        let one = Entry { re: builder.real(1.0), im: Some(builder.real(0.0)) };
        let (significand, exponent) = (one.var(), builder.var(0));
        team.each(team.range(0, n), |k| {
            let scale = self.scales.get(k);
            let pivot = Product::new(a.get(k, k) * scale);
            let signed = pivot.significand.or(self.swaps.get(k).ne(k + 1), -pivot.significand);
            let product = Product::new(significand.get() * signed);
            significand.set(product.significand);
            let unscaled = exponent.get() + pivot.exponent - Scientific::new(scale).exponent;
            exponent.set(unscaled + product.exponent);
        });
        Product { significand: significand.get(), exponent: exponent.get() }
    }

    pub(super) fn determinant(
        &self,
        Product { significand, exponent }: Product<'k, T>,
    ) -> Entry<'k, T> {
        significand
            .map(|significand| self.or_failed(Scientific { significand, exponent }.round(), 0.0))
    }

    /// det A / |det A|, and ln |det A| as a complex number.
    pub(super) fn log_determinant(&self, product: Product<'k, T>) -> [Entry<'k, T>; 2] {
        let zero = self.team.k.real::<T>(0.0);
        let modulus = product.significand.square_added_to(zero).sqrt();
        let split = Scientific::new(modulus);
        let log = Scientific { exponent: split.exponent + product.exponent, ..split }.ln();
        [
            product.significand.map(|part| self.or_failed(part / modulus, 0.0)),
            Entry {
                re: self.or_failed(log, f64::NEG_INFINITY),
                im: Some(self.or_failed(zero, 0.0)),
            },
        ]
    }

    /// The 1-norm of a matrix that has yet to be factored.
    pub(super) fn norm(&self) -> Norm<'k, T> {
        let (Self { team, n, a, .. }, builder) = (*self, self.team.k);
        let half_range = T::MAX_EXPONENT / 2;
        let [small, one, large] =
            [-half_range, 0, half_range].map(|it| power_of_two::<T>(builder, it));
        let largest = |measure: &dyn Fn(Index<'k>, Var<'k, T::Int>)| {
            let largest = builder.var(builder.int::<T::Int>(0));
            team.share(team.range(0, n), |j| measure(j, largest));
            team.group.max(largest.get()).bit_cast::<T>()
        };
        let raise = |to: Var<'k, T::Int>, value| to.set(to.get().max(magnitude::<T>(value)));
        let size =
            largest(&|j, to| team.each(team.range(0, n), |i| raise(to, a.get(i, j).larger_part())));
        let scale = size.gt(large).select(small, size.lt(small).select(large, one));
        let value = largest(&|j, to| raise(to, self.sum(a.corner(0, j), scale)));
        team.sync();
        Norm { scale, value }
    }

    /// rcond, from the `norm` of A. `x` is room for a column.
    pub(super) fn rcond(&self, norm: Norm<'k, T>, x: Entries<'k, T>) -> Value<'k, T> {
        let (team, builder) = (self.team, self.team.k);
        let (zero, one) = (builder.real::<T>(0.0), builder.real::<T>(1.0));
        let largest = builder.var(builder.int::<T::Int>(0));
        team.each(team.range(0, self.n), |j| {
            self.set_unit(x, j, one / norm.scale);
            self.substitute(x);
            largest.set(largest.get().max(magnitude(self.sum(x, one))));
        });
        let condition = norm.value * largest.get().bit_cast::<T>();
        self.or_failed(condition.is_finite().select(one / condition, zero), 0.0)
    }

    /// The sum of the moduli of a column that is multiplied by `scale`.
    fn sum(&self, column: Entries<'k, T>, scale: Value<'k, T>) -> Value<'k, T> {
        let (team, zero) = (self.team, self.team.k.real::<T>(0.0));
        let sum = team.k.var(zero);
        team.each(team.range(0, self.n), |i| {
            let entry = column.get(i, 0) * scale;
            let size = entry.larger_part();
            let modulus = entry.map(|part| part / size).square_added_to(zero).sqrt() * size;
            sum.set(sum.get() + entry.sum_of_parts().eq(zero).select(zero, modulus));
        });
        sum.get()
    }

    /// `value`; or `if_singular` for a singular system, and NaN for one whose status is -1.
    fn or_failed(&self, value: Value<'k, T>, if_singular: f64) -> Value<'k, T> {
        let (status, real) = (self.status.get(), |it| self.team.k.real::<T>(it));
        status.eq(0).select(value, status.gt(0).select(real(if_singular), real(f64::NAN)))
    }
}
