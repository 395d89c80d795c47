//! One tile of a batch through the library.

use std::ops::Range;

use anyhow::Result;
use lanesolve::internals;
use lanesolve::internals::ops::{Flags, Op, Role};
use lanesolve::{Device, Solver, View, ViewMut};
use lanesolve_formats::{Native, zeros};

use crate::common::Common;

/// A type that files, reports and the solver all know.
pub(crate) trait Scalar: Native + Into<f64> + lanesolve::Scalar + serde::Serialize {
    const NAME: &str;
    const EPSILON: f64;
    const MIN_POSITIVE: f64;
}

impl Scalar for f32 {
    const NAME: &str = "f32";
    const EPSILON: f64 = f32::EPSILON as f64;
    const MIN_POSITIVE: f64 = f32::MIN_POSITIVE as f64;
}

impl Scalar for f64 {
    const NAME: &str = "f64";
    const EPSILON: f64 = f64::EPSILON;
    const MIN_POSITIVE: f64 = f64::MIN_POSITIVE;
}

/// Packed, row-major systems, one for each status. `b` is empty unless it is solved for or verified.
pub(crate) struct Tile<'a, T> {
    pub(crate) a: &'a mut [T],
    pub(crate) b: &'a mut [T],
    pub(crate) x: &'a mut [T],
    pub(crate) status: &'a mut [i32],
}

/// An operation, and the one device that does it for a whole batch.
pub(crate) struct Engine<T> {
    op: Op,
    flags: Flags,
    solver: Solver<T>,
    pub(crate) device: Device,
}

impl<T: Scalar> Engine<T> {
    /// `auto` weighs the whole batch, of `systems` results of `columns` each, and not its tiles.
    pub(crate) fn new(
        op: Op,
        flags: Flags,
        [systems, n, columns]: [usize; 3],
        common: &Common,
    ) -> Result<Self> {
        let chooser = Solver::<T>::with_options(n, &common.options())?;
        let device = chooser.device_for(systems, columns)?.clone();
        common.warn_of_passed_over(chooser.warnings());
        Ok(Self { op, flags, solver: Solver::with_device(n, &device)?, device })
    }

    /// On the CPU a tile should still be in cache when it is solved. On a GPU it should hold
    /// several of the chunks whose copies overlap.
    pub(crate) fn tile_bytes(&self) -> usize {
        const PER_THREAD: usize = 4 << 20;
        const MOST: usize = 64 << 20;
        if self.device.is_host() {
            MOST.min(PER_THREAD * rayon::current_num_threads())
        } else {
            MOST
        }
    }

    pub(crate) fn n(&self) -> usize {
        self.solver.n()
    }

    pub(crate) fn run(&self, tile: &mut Tile<T>) -> Result<()> {
        let mut views = [const { None }; Role::ALL.len()];
        views[Role::A as usize] = Some(View::from(&*tile.a).into());
        views[Role::B as usize] = Some(View::from(&*tile.b).into());
        views[Role::X as usize] = Some(ViewMut::from(&mut *tile.x).into());
        views[Role::Status as usize] = Some(ViewMut::from(&mut *tile.status).into());
        let views =
            Vec::from_iter(self.op.operands().iter().map(|it| views[it.role as usize].take()));
        Ok(internals::run(&self.solver, self.op, self.flags, &views)?)
    }

    /// The worst backward error among these systems of a tile, if any of them was solved.
    pub(crate) fn backward_error(&self, tile: &Tile<T>, of: Range<usize>) -> Result<Option<f64>> {
        let [a, b, x] = [&*tile.a, tile.b, tile.x].map(|all| {
            let each = all.len() / tile.status.len();
            &all[of.start * each..of.end * each]
        });
        let summary = match self.op {
            Op::SolveTransposed => self.solver.verify_transposed(a, b, x, &tile.status[of]),
            _ => self.solver.verify(a, b, x, &tile.status[of]),
        };
        Ok(summary?.backward_error)
    }

    /// The rcond of each system of a tile.
    pub(crate) fn rconds(&self, tile: &Tile<T>) -> Result<Vec<T>> {
        let (mut rconds, mut status) = (zeros(tile.status.len())?, zeros(tile.status.len())?);
        let (a, x) = (View::from(&*tile.a).into(), ViewMut::from(&mut rconds).into());
        let views = [a, x, ViewMut::<i32>::from(&mut status).into()].map(Some);
        internals::run(&self.solver, Op::Rcond, self.flags, &views)?;
        Ok(rconds)
    }
}
