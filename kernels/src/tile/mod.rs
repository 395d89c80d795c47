//! A tile: one system's matrix on chip, with the lanes that work on it.
//!
//! A method says what each step computes, through the operations in `steps`. The schedule decides
//! where the rows live, and when each update happens. This file picks the code for a schedule.

mod exchange;
mod in_place;
mod panels;
mod permutation;
mod registers;
mod search;
mod sliding;
mod steps;
mod system;

use lanesolve_llvm::Real;
pub(crate) use permutation::{Permutation, Sides};
use steps::{Corner, TakeSteps};
pub(crate) use steps::{Direction, Goal, Sweep, Triangle};
pub(crate) use system::{Phase, Prefetch, Tile};

use crate::matrix::{Index, Vector};
use crate::schedule::Kind;

impl<'k, T: Real> Tile<'k, T> {
    /// Runs an elimination. The schedule splits its steps into runs, and passes `take_steps` the
    /// first step and the rows of each run. `take_steps` must record every exchange in `swaps`.
    pub(crate) fn eliminate(
        &self,
        goal: Goal,
        swaps: Vector<'k, T::Int>,
        take_steps: TakeSteps<'_, 'k, T>,
    ) {
        let whole = Corner {
            origin: self.builder().constant(0),
            steps: self.n,
            width: self.extra_column() + i32::from(goal == Goal::Solution),
            goal,
            loops: self.schedule.loops(),
        };
        match self.schedule.kind {
            Kind::LanePanels(blocking) => {
                panels::eliminate(self, blocking, whole, swaps, take_steps)
            }
            Kind::GroupRegisters { .. } => {
                take_steps(whole.origin, &registers::HeldRows::new(self, whole))
            }
            Kind::GroupSliding { .. } => {
                take_steps(whole.origin, &sliding::SlidingRows::new(self, whole))
            }
            Kind::LaneRegisters { .. } | Kind::Memory { .. } => {
                take_steps(whole.origin, &in_place::InPlace::new(self, self.matrix, whole));
            }
        }
    }

    /// After an elimination for a [`Goal::Solution`], puts L in its place, if the schedule has kept
    /// the multipliers. Returns whether it has.
    pub(crate) fn recover_multipliers(&self, swaps: Vector<'k, T::Int>) -> bool {
        match self.schedule.kind {
            Kind::LanePanels(blocking) if self.schedule.keeps_multipliers() => {
                panels::order_multipliers(self, blocking, swaps);
                true
            }
            _ => false,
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
            Kind::GroupRegisters { holds_factors: true, .. } | Kind::GroupSliding { .. } => {
                registers::sweep(self, triangle, take_step)
            }
            _ => in_place::sweep(self, triangle, take_step),
        }
    }
}
