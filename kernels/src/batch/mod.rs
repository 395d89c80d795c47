//! The batch kernels: a block brings its systems on chip, [`Lu`] solves them, and the block writes
//! the results back.

mod banks;
mod coalesce;
mod entry;
mod operands;
mod summary;
mod vector;
mod view;
mod warps;

use std::ops::RangeInclusive;
use std::rc::Rc;

use lanesolve_llvm::{Block, Kernel, Number, Real, Target, Value};
use operands::Operands;
pub(crate) use summary::summary_kernels;
use view::{Offset, View};

use crate::lu::Interlude;
use crate::{Index, Lu, Matrix, Schedule};
use lanesolve_ops::Op;

/// One kernel of the catalogue, for either real type.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// Names the set of tasks.
    pub(crate) stem: &'static str,
    pub(crate) tasks: &'static [Op],
    /// The orders that it serves. If there is one, n is known during generation.
    pub(crate) sizes: RangeInclusive<u32>,
    pub(crate) schedule: Schedule,
}

impl Recipe {
    pub(crate) fn kernel<T: Real>(self, target: &'static Target) -> Kernel {
        let (min_n, max_n) = (*self.sizes.start(), *self.sizes.end());
        let sizes = if min_n == max_n { format!("{max_n}") } else { format!("{min_n}to{max_n}") };
        let name = format!("{}_f{}_{sizes}", self.stem, 8 * size_of::<T>());
        let recipe = self.clone();
        let (kernel, systems, scratch) = match target.warp_lanes() {
            Some(warp) => {
                let shape = warps::Shape::new::<T>(&self, warp);
                let body = move |k: &_| {
                    entry::emit::<T, _>(k, &recipe, |first, end| {
                        warps::Warps::new(shape, first, end)
                    })
                };
                (
                    Kernel::new(name, Block::team(shape.block_lanes), body),
                    shape.systems,
                    shape.scratch,
                )
            }
            None => {
                let block = Block::vector::<T>(1);
                let body = move |k: &_| {
                    entry::emit::<T, _>(k, &recipe, |first, end| {
                        vector::Lanes::new(&recipe, first, end)
                    })
                };
                (Kernel::new(name, block, body), block.lanes(target), 0)
            }
        };
        let scalar = if size_of::<T>() == 4 {
            lanesolve_ops::Scalar::F32
        } else {
            lanesolve_ops::Scalar::F64
        };
        let key = lanesolve_ops::Key {
            scalar,
            min_n,
            max_n,
            systems,
            scratch,
            lanes: self.schedule.lanes(),
            flags: lanesolve_ops::Flags::all(),
        };
        let ops = self.tasks.iter().map(|op| (op.name(), op.code()));
        key.tags()
            .into_iter()
            .chain(ops)
            .fold(kernel, |kernel, (name, value)| kernel.tag(name, value))
    }

    fn has_one_column(&self) -> bool {
        matches!(self.tasks, [Op::SolveOne | Op::SubstituteOne])
    }

    fn is_fused(&self) -> bool {
        self.tasks == [Op::SolveOne]
    }
}

/// Which way entries move between a batch and the chip.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    In,
    Out,
}

/// On-chip memory that holds a matrix for each system of the block.
#[derive(Clone, Copy)]
struct Area<'k, T> {
    /// The matrix of this lane's system.
    own: Matrix<'k, T>,
    /// On a GPU: the matrix of the block's first system, and the distance to the next one's.
    all: (Matrix<'k, T>, Index<'k>),
}

/// Where the right-hand sides lie on chip, and then their solutions.
trait Panel<'k, T> {
    /// How many are there at once.
    fn columns(&self) -> Index<'k>;

    /// The area for so many columns, or fewer.
    fn area(&self, columns: Index<'k>) -> Area<'k, T>;
}

/// A panel that is laid out alike for any number of columns.
struct FixedPanel<'k, T> {
    columns: Index<'k>,
    area: Area<'k, T>,
}

impl<'k, T: Number> Panel<'k, T> for FixedPanel<'k, T> {
    fn columns(&self) -> Index<'k> {
        self.columns
    }

    fn area(&self, _: Index<'k>) -> Area<'k, T> {
        self.area
    }
}

/// The solver of a lane's system, and what A and B are moved through.
struct Station<'k, T: Real> {
    lu: Lu<'k, T>,
    matrix: Area<'k, T>,
    panel: Box<dyn Panel<'k, T> + 'k>,
}

/// How a kind of target deals a block's systems to its lanes, and moves them.
trait Stage<'k> {
    /// The number of this lane's system.
    fn system(&self) -> Offset<'k>;

    /// Whether this lane has a system to work on.
    fn is_active(&self) -> Value<'k, bool>;

    /// Gives this lane's system its memory on chip.
    fn station<T: Real>(
        &self,
        recipe: &Recipe,
        given: Operands<'k, T>,
        scratch: lanesolve_llvm::Ptr<'k, T>,
    ) -> Station<'k, T>;

    /// The area that pivots are moved through.
    fn swaps(&self, n: Index<'k>) -> Area<'k, i32>;

    /// Moves `rows` x `columns` entries of every system of the block. All its lanes take part, and
    /// the caller puts the block's barrier between this and any other use of the area.
    fn transfer<T: Number>(
        &self,
        way: Way,
        view: View<'k, T>,
        area: Area<'k, T>,
        size: [Index<'k>; 2],
    );

    /// Writes the status of this lane's system. One lane per system calls it.
    fn store_status(&self, statuses: lanesolve_llvm::Ptr<'k, i32>, status: Index<'k>) {
        statuses.at(self.system()).store(status);
    }

    /// What fetches a little more of a later block's operands, each time that it is called.
    fn plan_fetches<T: Real>(&mut self, _: &Recipe, _: Operands<'k, T>) -> Interlude<'k> {
        Rc::new(|_| {})
    }
}

/// The least pitch for so many columns that is twice an odd number. With it, a walk down a column
/// spreads over the banks of shared memory or the sets of a cache, and rows stay aligned in pairs.
fn spreading_pitch(columns: i32) -> i32 {
    (columns + 1) / 4 * 4 + 2
}
