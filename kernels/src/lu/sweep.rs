//! The triangular solve, downwards or upwards.

use lanesolve_llvm::{Real, Value};

use super::arithmetic::{Divisor, eliminate};
use super::{Lu, Phase};
use crate::schedule::Loops;
use crate::{Index, Matrix, Vector};

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Down,
    Up,
}

impl<'k, T: Real> Lu<'k, T> {
    /// Solves with one triangle of `t`, for each of the columns `ys`. With `quotients`, the diagonal
    /// is the pivots and the result goes there; without, it is 1 and the result is left in `ys`.
    pub(super) fn sweep(
        &self,
        t: Matrix<'k, T>,
        direction: Direction,
        ys: &[Vector<'k, T>],
        quotients: Option<&[Vector<'k, T>]>,
    ) {
        if let Some(kept) = &self.kept {
            assert!(ys.len() == 1, "kept factors solve for one column at a time");
            return kept.sweep(self, direction, ys[0], quotients.map(|xs| xs[0]));
        }
        // One short column stays in registers. Otherwise, as in the factorisation, a panel of steps
        // is taken together, so that each of the other rows is loaded once for all of them.
        let is_short = ys.len() == 1 && self.sweep_loops() == Loops::UNROLLED;
        let (panel, loops) = match self.schedule.blocking {
            Some(blocking) if !is_short => (blocking.panel, Loops::ROLLED),
            _ => (1, self.sweep_loops()),
        };
        let is_waited_for =
            self.schedule.fits_registers() && self.builder().vector_lanes().is_some();
        loops.tiles(panel, self.all(), |done, steps| {
            self.group.sync();
            (self.interlude)(Phase::Sweeping);
            let mut solved: Vec<(Index<'k>, Vec<Value<'k, T>>)> = Vec::new();
            let updated = |i: Index<'k>, solved: &[(Index<'k>, Vec<_>)]| {
                solved.iter().fold(ys.iter().map(|y| y.get(i)).collect(), |row: Vec<_>, (k, xs)| {
                    let entry = t.get(i, *k);
                    row.iter().zip(xs).map(|(&y, &x)| eliminate(y, entry, x)).collect()
                })
            };
            let put = |columns: &[Vector<'k, T>], i, row: &[Value<'k, T>]| {
                columns.iter().zip(row).for_each(|(column, &value)| column.set(i, value));
            };
            for step in 0..steps {
                let k = match direction {
                    Direction::Down => done + step,
                    Direction::Up => self.n - 1 - done - step,
                };
                let mut xs = updated(k, &solved);
                if let Some(quotients) = quotients {
                    let divisor = self.divisor(k);
                    xs = if is_waited_for {
                        divisor.over_promptly(&xs)
                    } else {
                        xs.iter().map(|&x| divisor.over(x)).collect()
                    };
                    self.lead(|| put(quotients, k, &xs));
                } else if step > 0 {
                    put(ys, k, &xs);
                }
                solved.push((k, xs));
            }
            let others = match direction {
                Direction::Down => done + steps..self.n,
                Direction::Up => self.all().start..self.n - done - steps,
            };
            self.share(loops, others, |i| put(ys, i, &updated(i, &solved)));
        });
        self.group.sync();
    }

    /// The pivot of step `k`.
    pub(super) fn divisor(&self, k: Index<'k>) -> Divisor<'k, T> {
        Divisor { scale: self.divisors.get(k, 0), reciprocal: self.divisors.get(k, 1) }
    }
}
