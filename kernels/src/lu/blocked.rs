//! Elimination in panels, for one lane whose matrix is in memory.
//!
//! A few steps run on a narrow panel alone. Each strip of the columns to its right then takes the
//! panel's exchanges and updates in one pass, with the pivot rows' entries in registers. Every
//! entry still takes its updates in the order of the steps.

use std::ops::Range;

use lanesolve_llvm::{Real, Value};

use super::arithmetic::eliminate;
use super::factor::Stretch;
use super::rows::displace_by_index;
use super::{Lu, Phase};
use crate::schedule::{Blocking, Loops};
use crate::{Index, Matrix};

impl<'k, T: Real> Lu<'k, T> {
    pub(super) fn eliminate_in_panels(&self, blocking: Blocking, whole: Stretch<'k>) {
        let Blocking { panel, strip, slab, tail } = blocking;
        // All panels run the same instructions, which then stay in the CPU's cache of decoded ones.
        let (k, loops) = (self.builder(), Loops::ROLLED);
        let last = blocking.panels(self.n) * panel;
        let rest = self.n - last;

        // Takes `steps`, updating the columns before `end`.
        let panels = |steps: Range<Index<'k>>, end: Index<'k>| {
            loops.every(panel, steps, |origin| {
                let pivots = self.factor_panel(origin, panel);
                loops.tiles(strip, origin + panel..end, |j, strip| {
                    self.update_strip(origin, (origin, &pivots), j, strip);
                });
            });
        };
        match slab {
            None => panels(whole.origin..last, whole.width),
            Some(slab) => loops.every(slab, whole.origin..last, |start| {
                let end = (start + slab).min(last);
                panels(start..end, end);
                loops.tiles(strip, end..whole.width, |j, strip| {
                    loops.every(panel, start..end, |origin| {
                        let pivots =
                            Vec::from_iter((0..panel).map(|step| self.pivots.get(origin + step)));
                        self.update_strip(origin, (whole.origin, &pivots), j, strip);
                    });
                });
            }),
        }
        for steps in 1..=tail {
            k.when(rest.eq(steps), || self.eliminate_tail(last, steps, whole));
        }

        // Until here, a panel's multipliers have kept the order in which its updates needed them.
        // The last step exchanges nothing.
        if whole.moves_multipliers {
            loops.every(panel, whole.origin..last, |first_column| {
                let columns = self.matrix.corner(0, first_column).anchored().columns(0..panel);
                loops.each(first_column + panel..self.n - 1, |step| {
                    self.exchange(&columns, step, self.pivots.get(step), step + 1..self.n);
                });
            });
        }
    }

    /// Takes the last `steps` steps, from `origin`, on a copy in registers.
    fn eliminate_tail(&self, origin: Index<'k>, steps: i32, whole: Stretch<'k>) {
        let (k, width) = (self.builder(), steps + i32::from(!whole.moves_multipliers));
        let corner = self.matrix.corner(origin, origin);
        let held = Matrix::new(k.private((steps * width) as u32), width, 1);
        let entries = || (0..steps).flat_map(|i| (0..width).map(move |j| (i, j)));
        entries().for_each(|(i, j)| held.set(i, j, corner.get(i, j)));
        let [steps, width] = [steps, width].map(|count| k.constant(count));
        self.eliminate_in_place(
            held,
            Stretch { origin, steps, width, loops: Loops::UNROLLED, ..whole },
        );
        let results = entries().filter(|(i, j)| j >= i || whole.moves_multipliers);
        results.for_each(|(i, j)| corner.set(i, j, held.get(i, j)));
    }

    /// Applies a panel's steps from `origin` to the `strip` columns from `first_column`. Their
    /// `pivots` count from row `base`.
    fn update_strip(
        &self,
        origin: Index<'k>,
        (base, pivots): (Index<'k>, &[Value<'k, T::Int>]),
        first_column: Index<'k>,
        strip: i32,
    ) {
        (self.interlude)(Phase::Factoring);
        let (l, a) = (
            self.matrix.corner(base, origin).anchored(),
            self.matrix.corner(base, first_column).anchored(),
        );
        let update = |i: Index<'k>, mut row: Vec<Value<'k, T>>, u: &[Vec<_>]| {
            for (k, above) in (0..).zip(u) {
                let multiplier = l.get(i, k);
                row = row
                    .iter()
                    .zip(above)
                    .map(|(&entry, &above)| eliminate(entry, multiplier, above))
                    .collect();
            }
            (0..).zip(&row).for_each(|(j, &entry)| a.set(i, j, entry));
            row
        };
        let mut u = Vec::new();
        let (top, panel) = (origin - base, pivots.len() as i32);
        for (k, &pivot) in (0..panel).map(|k| top + k).zip(pivots) {
            let row = displace_by_index(&a.columns(0..strip), k, pivot);
            u.push(update(k, row, &u));
        }
        Loops::ROLLED.each(top + panel..self.n - base, |i| {
            update(i, (0..strip).map(|j| a.get(i, j)).collect(), &u);
        });
    }
}
