//! One tile of a batch through the library.

use std::ops::{Index, IndexMut, Range};

use anyhow::Result;
use lanesolve::internals::ops::{Dims, Flags, Op, Role, Scalar};
use lanesolve::internals::{AnySolver, AnyView};
use lanesolve::{Device, View, ViewMut};
use lanesolve_formats::{Native, Type, Values, with_native};

use crate::common::Common;
use crate::job::Job;
use crate::numbers::{element, type_of};

/// The operands of some systems, packed and row-major. Those that the job does not use are empty.
pub(crate) struct Tile {
    /// For each role, the entries of one system and of all.
    operands: Vec<(usize, Values)>,
}

impl Tile {
    pub(crate) fn new(engine: &Engine, systems: usize) -> Result<Self> {
        let room = |(of, each)| anyhow::Ok((each, Values::zeros(of, systems * each)?));
        let operands = Role::ALL.into_iter().map(|role| room(engine.entries(role)));
        let mut tile = Self { operands: operands.collect::<Result<_>>()? };
        if engine.verifies_inverse {
            let n = engine.dims.n;
            with_native!(type_of(engine.scalar), T => {
                for identity in tile[Role::B].as_mut_slice().chunks_mut(n * n) {
                    identity.iter_mut().step_by(n + 1).for_each(|one| *one = T::from_f64(1.0));
                }
            });
        }
        Ok(tile)
    }

    /// Uses only its first systems.
    pub(crate) fn set_systems(&mut self, systems: usize) {
        self.operands.iter_mut().for_each(|(each, values)| values.set_len(systems * *each));
    }

    pub(crate) fn statuses(&self) -> &[i32] {
        self[Role::Status].as_slice()
    }

    fn view(&self, role: Role, systems: &Range<usize>) -> AnyView<'_> {
        let (each, values) = &self.operands[role as usize];
        let entries = systems.start * each..systems.end * each;
        with_native!(values.of(), T => View::from(&values.as_slice::<T>()[entries]).into())
    }
}

impl Index<Role> for Tile {
    type Output = Values;

    fn index(&self, role: Role) -> &Values {
        &self.operands[role as usize].1
    }
}

impl IndexMut<Role> for Tile {
    fn index_mut(&mut self, role: Role) -> &mut Values {
        &mut self.operands[role as usize].1
    }
}

fn view_mut(values: &mut Values) -> Option<AnyView<'_>> {
    Some(with_native!(values.of(), T => ViewMut::from(values.as_mut_slice::<T>()).into()))
}

/// An operation, and the one device that does it for a whole batch.
pub(crate) struct Engine {
    op: Op,
    flags: Flags,
    tolerance: f64,
    /// An inverse is verified as the solution of A X = I.
    verifies_inverse: bool,
    solver: AnySolver,
    pub(crate) scalar: Scalar,
    pub(crate) dims: Dims,
    pub(crate) device: Device,
}

impl Engine {
    /// `auto` weighs the whole batch of `systems`, and not its tiles.
    pub(crate) fn new(
        job: &Job,
        scalar: Scalar,
        dims: Dims,
        systems: usize,
        common: &Common,
    ) -> Result<Self> {
        let &Job { op, flags, tolerance, verify, .. } = job;
        let verifies_inverse = verify && op == Op::Inverse;
        let dims = Dims { nrhs: if op == Op::Inverse { dims.n } else { dims.nrhs }, ..dims };
        let chooser = AnySolver::new(scalar, dims, &common.options())?;
        let device = chooser.device_for(op, systems, dims.nrhs)?.clone();
        common.warn_of_passed_over(chooser.warnings());
        let solver = AnySolver::with_kernel(scalar, dims, &device, None)?;
        Ok(Self { op, flags, tolerance, verifies_inverse, solver, scalar, dims, device })
    }

    /// The type of an operand's entries, and their number for one system.
    fn entries(&self, role: Role) -> (Type, usize) {
        let role = if role == Role::B && self.verifies_inverse { Role::A } else { role };
        self.op.operand(role).map_or((Type::I32, 0), |operand| {
            (element(operand, self.scalar), operand.shape(1, self.dims).iter().product())
        })
    }

    /// On the CPU a tile should still be in cache when it is solved. On a GPU it should hold
    /// several of the chunks whose copies overlap.
    pub(crate) fn tile_systems(&self) -> usize {
        const PER_THREAD: usize = 4 << 20;
        const MOST: usize = 64 << 20;
        /// For a system's rcond and its place in a Fortran file.
        const SPARE: usize = 24;
        let threads = rayon::current_num_threads();
        let bytes = if self.device.is_host() { MOST.min(PER_THREAD * threads) } else { MOST };
        let operands = Role::ALL.map(|role| self.entries(role)).map(|(of, each)| of.bytes() * each);
        (bytes / (operands.iter().sum::<usize>() + SPARE)).max(1)
    }

    pub(crate) fn run(&self, tile: &mut Tile) -> Result<()> {
        let mut views = Vec::from_iter(tile.operands.iter_mut().map(|it| view_mut(&mut it.1)));
        let views =
            Vec::from_iter(self.op.operands().iter().map(|it| views[it.role as usize].take()));
        Ok(self.solver.run(self.op, self.flags, self.tolerance, &views, None)?)
    }

    /// The worst backward error among these systems of a tile, if any of them was solved.
    pub(crate) fn backward_error(&self, tile: &Tile, of: Range<usize>) -> Result<Option<f64>> {
        let op = if self.verifies_inverse { Op::Solve } else { self.op };
        let views = [Role::A, Role::B, Role::X, Role::Status].map(|role| tile.view(role, &of));
        Ok(self.solver.verify(op, views, None)?.backward_error)
    }

    /// The rcond of each system of a tile.
    pub(crate) fn rconds(&self, tile: &Tile) -> Result<Vec<f64>> {
        let systems = tile.statuses().len();
        let mut rconds = Values::zeros(type_of(self.scalar.real()), systems)?;
        let mut status = Values::zeros(Type::I32, systems)?;
        let a = Some(tile.view(Role::A, &(0..systems)));
        let views = [a, view_mut(&mut rconds), view_mut(&mut status)];
        self.solver.run(Op::Rcond, self.flags, 0.0, &views, None)?;
        Ok(rconds.widened().iter().map(|rcond| rcond.re).collect())
    }
}
