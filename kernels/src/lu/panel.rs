//! The steps of one panel, for one lane whose matrix is in memory.
//!
//! A column takes the updates of all the earlier steps just before its own search, so a pass over
//! the rows writes two columns, however wide the panel is.

use lanesolve_llvm::{Real, Value};

use super::arithmetic::eliminate;
use super::pivot::Search;
use super::rows::displace_by_index;
use super::{Lu, Phase};
use crate::Index;
use crate::schedule::Loops;

impl<'k, T: Real> Lu<'k, T> {
    /// Takes the `width` steps from `origin` on their own columns. Returns their pivots, counted
    /// from `origin`.
    pub(super) fn factor_panel(&self, origin: Index<'k>, width: i32) -> Vec<Value<'k, T::Int>> {
        let (k, height) = (self.builder(), self.n - origin);
        let mut panel = self.matrix.corner(origin, origin).anchored();
        let search = Search::new(k);
        // Counting in the vector is cheaper than spreading the loop's counter over it.
        let search_rows = |first: i32, candidate: &dyn Fn(Index<'k>) -> Value<'k, T>| {
            let position = k.var(k.int::<T::Int>(first.into()));
            Loops::ROLLED.each(k.constant(first)..height, |i| {
                search.offer(candidate(i), position.get(), None);
                position.set(position.get() + k.int::<T::Int>(1));
            });
        };
        search_rows(0, &|i| panel.get(i, 0));

        let take_step = |step: i32| {
            let (here, next) = (k.constant(step), step + 1);
            let pivot = search.finish(&self.group, here + 1);
            self.pivots.set(origin + step, pivot + origin.cast::<T::Int>());
            let mut row = displace_by_index(&panel.columns(0..width), here, pivot);
            panel = panel.after(pivot);
            for j in next..width {
                row[j as usize] = (0..step).fold(row[j as usize], |entry, earlier| {
                    eliminate(entry, row[earlier as usize], panel.get(earlier, j))
                });
            }
            (0..).zip(&row).for_each(|(j, &entry)| panel.set(step, j, entry));

            let below = |body: &dyn Fn(Index<'k>)| Loops::ROLLED.each(here + 1..height, body);
            let multiply = |i, factor| {
                let product = panel.get(i, step) * factor;
                panel.set(i, step, product);
                product
            };
            let reciprocal = self
                .accept_pivot(origin + step, row[step as usize], |scale| {
                    below(&|i| _ = multiply(i, scale));
                })
                .reciprocal;
            (self.interlude)(Phase::Factoring);
            if next == width {
                below(&|i| _ = multiply(i, reciprocal));
                return pivot;
            }
            let above: Vec<_> = (0..next).map(|i| panel.get(i, next)).collect();
            search_rows(next, &|i| {
                let earlier = (0..step).map(|j| panel.get(i, j));
                let multipliers = earlier.chain([multiply(i, reciprocal)]);
                let entry = multipliers
                    .zip(&above)
                    .fold(panel.get(i, next), |entry, (l, &above)| eliminate(entry, l, above));
                panel.set(i, next, entry);
                entry
            });
            pivot
        };
        (0..width).map(take_step).collect()
    }
}
