//! The results that are products of an SVD's factors. With A = U Σ Vᴴ, the pseudo-inverse is
//! V Σ⁺ Uᴴ, and the polar factors are U Vᴴ and V Σ Vᴴ.

use lanesolve_llvm::internals::hints::no_merging;
use lanesolve_llvm::{Real, Value};
use lanesolve_ops::Op::Pinv;
use lanesolve_ops::Role;

use super::choose;
use super::scaling::{Scaling, times};
use crate::arithmetic::power_of_two;
use crate::batch::{Frame, Held, Side};
use crate::entry::Entries;
use crate::matrix::{Index, Vector};

/// The columns of a product that are on chip at once.
pub(super) const PANEL: u32 = 4;

/// The SVD of a scaled matrix. If the caller's is wide, it is that of its adjoint.
pub(super) struct Products<'a, 'k, T> {
    pub(super) frame: &'a Frame<'k, T>,
    pub(super) u: Entries<'k, T>,
    pub(super) v: Entries<'k, T>,
    pub(super) values: Vector<'k, T>,
    /// Room for two columns as long as the values.
    pub(super) work: Entries<'k, T>,
    pub(super) panel: Held<'k, T>,
    pub(super) scaling: Scaling<'k, T>,
}

impl<'k, T: Real> Products<'_, 'k, T> {
    /// Stores the launch's one or two products, and says whether this lane saw an entry overflow.
    pub(super) fn store(&self) -> Value<'k, bool> {
        let (Self { frame, values, work, panel, scaling, .. }, team) = (self, &self.frame.team);
        let (launch, k, rank) = (&frame.launch, team.k, frame.side(Side::Shorter));
        let [zero, one] = [0.0, 1.0].map(|it| k.real::<T>(it));
        let (is_inverse, is_wide) = (launch.is(Pinv), launch.is_wide);
        let epsilon = power_of_two(k, -T::FRACTION_BITS.cast_signed());
        let usual = frame.side(Side::Longer).cast::<T>() * epsilon;
        let cutoff =
            launch.tolerance.gt(0.0).select(launch.tolerance.cast(), usual) * values.get(0);
        let (weights, column, overflows) = (work.re.column(0), work.corner(0, 1), k.var(false));

        // One loop serves all three, so that the code is generated once.
        k.repeat(0, is_inverse.select(1, 2), 1, |turn: Index<'k>| {
            let is_stretch = turn.eq(1);
            let rows = choose(is_inverse | is_stretch, launch.n, launch.m);
            let columns = choose(is_inverse, launch.m, launch.n);
            let [starts_with_u, ends_with_u] =
                [!(is_inverse | is_stretch), is_inverse].map(|is_u| is_u ^ is_wide);
            let scales = [0, 1].map(|at| {
                is_inverse.select(scaling.forth[1 - at], is_stretch.select(scaling.back[at], one))
            });
            team.share(team.range(0, rank), |p| {
                let value = values.get(p);
                k.either(
                    is_inverse,
                    || weights.set(p, value.gt(cutoff).select(one / value, zero)),
                    || weights.set(p, is_stretch.select(value, one)),
                );
            });

            k.repeat(0, columns, PANEL.cast_signed(), |first| {
                let count = (columns - first).min(PANEL.cast_signed());
                team.each(team.range(0, count), |c| {
                    self.factor(ends_with_u, |right| {
                        team.share(team.range(0, rank), |p| {
                            column.set(p, 0, right.get(first + c, p).conj() * weights.get(p));
                        });
                    });
                    team.sync();
                    self.factor(starts_with_u, |left| {
                        team.sums(
                            [team.range(0, rows), team.range(0, rank)],
                            |_| column.zero(),
                            |sum, i, p| sum.plus_product(left.get(i, p), column.get(p, 0)),
                            |i, sum| {
                                let entry = times(sum, scales);
                                overflows.set(overflows.get() | !entry.is_finite());
                                panel.set(i, c, entry);
                            },
                        );
                    });
                    team.sync();
                });
                let part = panel.operand(Role::X, [rows, count]).role_if(is_stretch, Role::Y);
                frame.store(part.columns(first.cast(), count));
            });
        });
        overflows.get()
    }

    /// Passes `body` U or V.
    fn factor(&self, is_u: Value<'k, bool>, body: impl Fn(Entries<'k, T>)) {
        let k = is_u.builder();
        k.either(is_u, || no_merging(k, || body(self.u)), || no_merging(k, || body(self.v)));
    }
}
