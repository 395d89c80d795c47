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
use crate::Index;
use crate::schedule::{Blocking, Loops};

impl<'k, T: Real> Lu<'k, T> {
    pub(super) fn eliminate_in_panels(&self, blocking: Blocking, whole: Stretch<'k>) {
        let Blocking { panel, strip, slab, tail } = blocking;
        // Every panel runs the same instructions, so that they all stay in the CPU's cache of decoded ones.
        let (k, loops) = (self.builder(), Loops::ROLLED);
        let last = blocking.panels(self.n) * panel;
        let rest = self.n - last;

        let update_strip = |origin, j, strip| self.update_strip(origin, panel, j, strip);
        // Takes `steps`, updating the columns before `end`.
        let panels = |steps: Range<Index<'k>>, end: Index<'k>| {
            loops.every(panel, steps, |origin| {
                self.factor_panel(origin, panel);
                loops.tiles(strip, origin + panel..end, |j, strip| update_strip(origin, j, strip));
            });
        };
        match slab {
            None => panels(whole.origin..last, whole.width),
            Some(slab) => loops.every(slab, whole.origin..last, |start| {
                let end = (start + slab).min(last);
                panels(start..end, end);
                loops.tiles(strip, end..whole.width, |j, strip| {
                    loops.every(panel, start..end, |origin| update_strip(origin, j, strip));
                });
            }),
        }
        for steps in (1..=tail).map(|steps| k.constant(steps)) {
            let width = steps + i32::from(!whole.moves_multipliers);
            let stretch = Stretch {
                origin: last,
                steps,
                height: steps,
                width,
                loops: Loops::UNROLLED,
                ..whole
            };
            k.when(rest.eq(steps), || self.eliminate_in_place(stretch));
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

    /// Applies the `panel` steps from `origin` to the `strip` columns from `first_column`.
    fn update_strip(&self, origin: Index<'k>, panel: i32, first_column: Index<'k>, strip: i32) {
        (self.interlude)(Phase::Factoring);
        let (l, a) = (
            self.matrix.corner(0, origin).anchored(),
            self.matrix.corner(0, first_column).anchored(),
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
        for k in (0..panel).map(|k| origin + k) {
            let pivot = self.pivots.get(k);
            let row = displace_by_index(&a.columns(0..strip), k, pivot);
            u.push(update(k, row, &u));
        }
        Loops::ROLLED.each(origin + panel..self.n, |i| {
            update(i, (0..strip).map(|j| a.get(i, j)).collect(), &u);
        });
    }
}
