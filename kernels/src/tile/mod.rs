//! A tile: one system's matrix on chip, with the lanes that work on it.
//!
//! A method says what each step computes, through the operations in `steps`. The schedule decides
//! where the rows live, and when each update happens. This file picks the code for a schedule.

mod bands;
mod columns;
mod exchange;
mod in_place;
mod left_looking;
mod panels;
mod permutation;
mod registers;
mod search;
mod sliding;
mod slots;
mod steps;
mod strip;
mod system;
mod transpose;

use exchange::Exchanges;
use lanesolve_llvm::internals::vote;
use lanesolve_llvm::{Real, Value};
pub(crate) use permutation::{Permutation, Sides};
use steps::{Corner, TakeSteps};
pub(crate) use steps::{Direction, Goal, Inversion, Sweep, Triangle};
pub(crate) use system::{Phase, Prefetch, Tile, WIDE_BYTES};

use crate::loops::Loops;
use crate::matrix::{Index, Matrix, Vector};
use crate::schedule::Kind;

impl<'k, T: Real> Tile<'k, T> {
    /// Runs an elimination. The schedule splits its steps into runs, and passes `take_steps` the
    /// first step and the rows of each run. `take_steps` must record every exchange as a swap.
    pub(crate) fn eliminate(
        &self,
        goal: Goal,
        permutation: Permutation<'k, T>,
        take_steps: TakeSteps<'_, 'k, T>,
    ) {
        let with = |exchanges| self.eliminate_with(exchanges, goal, permutation, take_steps);
        self.builder().either(
            self.may_exchange_often(),
            || with(Exchanges::Usual),
            || with(Exchanges::Rare),
        );
    }

    /// Whether to expect exchanges. Testing for each makes a CPU vector up to a quarter slower on
    /// random matrices, so its elimination is generated both ways. It guesses from whether the top
    /// of the first column calls for an exchange in some lane. One system is too few to guess from.
    fn may_exchange_often(&self) -> Value<'k, bool> {
        const SAMPLED_ROWS: i32 = 4;
        let k = self.builder();
        if !self.schedule.skips_exchanges() || k.vector_lanes().is_none() {
            return k.constant(true);
        }
        let size = |i: i32| self.matrix.get((self.n - 1).min(i), 0).abs();
        let rows = 1..SAMPLED_ROWS.min(self.n.known().unwrap_or(self.schedule.capacity));
        let is_beaten = rows.fold(k.constant(false), |any, i| any | size(i).gt(size(0)));
        self.has_one_system | vote(&self.group, is_beaten)
    }

    fn eliminate_with(
        &self,
        exchanges: Exchanges,
        goal: Goal,
        Permutation { swaps, sources }: Permutation<'k, T>,
        take_steps: TakeSteps<'_, 'k, T>,
    ) {
        let whole = Corner {
            origin: self.builder().constant(0),
            steps: self.n,
            width: self.extra_column() + i32::from(goal == Goal::Solution),
            goal,
            loops: self.schedule.loops(),
            exchanges,
        };
        match self.schedule.kind {
            Kind::LanePanels(blocking) => {
                panels::eliminate(self, blocking, whole, swaps, take_steps)
            }
            Kind::GroupRegisters { .. } => registers::eliminate(self, whole, take_steps),
            Kind::GroupSliding { .. } => sliding::eliminate(self, whole, take_steps),
            Kind::GroupPanels { panel, .. } => {
                assert!(goal == Goal::Factors, "a block's panels carry no right-hand side");
                left_looking::eliminate(self, panel, sources, take_steps)
            }
            Kind::LaneRegisters { .. } | Kind::Memory { .. } => {
                take_steps(whole.origin, &in_place::InPlace::new(self, self.matrix, whole));
            }
        }
    }

    /// The leader's `value`, after an elimination. Only the leader is sure to have taken every step.
    pub(crate) fn leaders(&self, value: Index<'k>) -> Index<'k> {
        if self.sheds_warps() { self.group.broadcast(value, 0) } else { value }
    }

    /// After an elimination for a [`Goal::Solution`], puts L in its place, if the schedule has kept
    /// the multipliers. Returns whether it has.
    pub(crate) fn recover_multipliers(&self, swaps: Vector<'k, T::Int>) -> bool {
        match self.schedule.kind {
            Kind::LanePanels(blocking) if self.schedule.keeps_multipliers() => {
                panels::order_multipliers(self, blocking, Exchanges::Usual, swaps);
                true
            }
            _ => false,
        }
    }

    /// Passes `body` the first `count` columns of `b`, as many at a time as the schedule solves for
    /// together, and the number of the first of those. It may be passed the last column several times.
    pub(crate) fn interleave(
        &self,
        b: Matrix<'k, T>,
        count: Index<'k>,
        body: impl Fn(&[Vector<'k, T>], Index<'k>),
    ) {
        let (k, zero) = (self.builder(), self.builder().constant(0));
        let Kind::GroupPanels { strip, .. } = self.schedule.kind else {
            let chunk = |j, width| body(&b.corner(0, j).columns(0..width), j);
            return Loops::ROLLED.chunks(self.schedule.interleave(), zero..count, chunk);
        };
        k.either(
            count.eq(1),
            || body(&[b.column(0)], zero),
            || k.repeat(0, count, strip, |j| body(&b.padded_columns(j..count, strip), j)),
        );
    }

    /// Replaces the factors by the solution of an inversion, if the schedule
    /// [can](crate::schedule::Schedule::inverts_in_place). Returns this lane's columns of it.
    pub(crate) fn invert(&self, inversion: Inversion<'_, 'k, T>) -> Vec<Vector<'k, T>> {
        match self.schedule.kind {
            Kind::GroupPanels { band, .. } => bands::invert(self, band, inversion),
            _ => columns::invert(self, inversion),
        }
    }

    /// Runs a triangular solve: passes `take_step` each row's number, in the triangle's direction.
    /// The whole group sees the solutions afterwards.
    pub(crate) fn sweep(
        &self,
        triangle: Triangle<'_, 'k, T>,
        take_step: &dyn Fn(&mut dyn Sweep<'k, T>, Index<'k>),
    ) {
        match self.schedule.kind {
            Kind::GroupPanels { .. } => strip::sweep(self, triangle, take_step),
            Kind::GroupRegisters { holds_factors: true, .. } | Kind::GroupSliding { .. } => {
                registers::sweep(self, triangle, take_step)
            }
            Kind::Memory { .. } if self.is_whole_gpu_group() => {
                registers::sweep(self, triangle, take_step)
            }
            _ => in_place::sweep(self, triangle, take_step),
        }
    }
}
