//! Reserving a GPU block's shared memory, as its placements say.

use lanesolve_llvm::{Number, Ptr, Real, Value};

use super::{Warps, panel, shape};
use crate::batch::banks::{BANKS_BYTES, Placement};
use crate::batch::{Area, FixedPanel, Operands, Panel, Recipe};
use crate::{Index, Matrix};

/// The distances between the systems, the rows and the columns of an area.
type Strides<'k> = [Index<'k>; 3];

impl<'k> Warps<'k> {
    /// Shared memory of its own for an array of these placements.
    pub(super) fn reserve<T: Number>(&self, placements: &[Placement], n: Index<'k>) -> Area<'k, T> {
        self.area_at(self.allocate(Placement::longest(placements)), strides::<T>(placements, n))
    }

    /// Shared memory with this many elements for each system.
    fn allocate<T: Number>(&self, len: i32) -> Ptr<'k, T> {
        self.k.shared(self.shape.systems * len as u32)
    }

    pub(super) fn area_at<T: Number>(
        &self,
        memory: Ptr<'k, T>,
        strides: Strides<'k>,
    ) -> Area<'k, T> {
        let [system, row, column] = strides;
        let matrix = |first| Matrix::new(first, row, column);
        Area { own: matrix(memory.at(self.slot * system)), all: (matrix(memory), system) }
    }

    /// The area of A, the panel, and the [`window`](crate::Schedule::window) that suits the panel.
    /// For several columns the two are one array, of which the panel has all that A leaves.
    pub(super) fn areas<T: Real>(
        &self,
        recipe: &Recipe,
        given: Operands<'k, T>,
        scratch: Ptr<'k, T>,
    ) -> (Area<'k, T>, Box<dyn Panel<'k, T> + 'k>, i32) {
        let (k, n, shape, rows) = (self.k, given.n, self.shape, recipe.schedule.capacity);
        if recipe.is_fused() {
            let area = self.reserve(&shape.column::<T>(), n);
            let panel = Box::new(FixedPanel { columns: k.constant(1), area });
            return (self.reserve(&shape.matrix::<T>(recipe), n), panel, rows);
        }
        let plan = panel::Plan::new::<T>(shape, recipe.schedule);
        let matrices = if shape.scratch == 0 { shape.matrix::<T>(recipe) } else { Vec::new() };
        let len = shape::joint_len(recipe.schedule, Placement::longest(&matrices), plan.len);
        let memory = self.allocate(len);
        let matrix = if shape.scratch == 0 {
            self.area_at(memory, strides::<T>(&matrices, n))
        } else {
            // By columns, so that the lanes, a row each, read consecutive addresses.
            let first = scratch.at(k.block().cast::<i64>() * i64::from(shape.scratch));
            let own = Matrix::new(first, 1, rows);
            Area { own, all: (own, k.constant(0)) }
        };
        let taken = if recipe.schedule.vacates_matrix() { k.constant(0) } else { matrix.all.1 };
        let (memory, window) = (memory.at(taken * shape.systems.cast_signed()), plan.window);
        let room = k.constant(len) - taken;
        (matrix, Box::new(panel::Leftover { warps: *self, plan, memory, room, given }), window)
    }
}

/// The strides of the first of `placements` that is for order `n`.
pub(super) fn strides<'k, T>(placements: &[Placement], n: Index<'k>) -> Strides<'k> {
    let k = n.builder();
    let own = |&Placement { layout, stride, .. }: &Placement| match layout.row_stride {
        Some(row) => [stride, row, layout.column_stride].map(|it| k.constant(it)),
        None => {
            assert_eq!(layout.rows, layout.columns, "only a square matrix follows its order");
            // A smaller matrix gives up whole rounds of the banks, which changes no conflict.
            let len = (n - 1) * (n | 1) + n;
            let padding = (k.constant(stride) - len) & (BANKS_BYTES / size_of::<T>() as i32 - 1);
            [len + padding, n | 1, k.constant(layout.column_stride)]
        }
    };
    let (last, others) = placements.split_last().expect("every order has a placement");
    others.iter().rfold(own(last), |later, placement| {
        let own = own(placement);
        choose(n.le(placement.most_n), own, later)
    })
}

pub(super) fn choose<'k>(
    condition: Value<'k, bool>,
    yes: Strides<'k>,
    no: Strides<'k>,
) -> Strides<'k> {
    [0, 1, 2].map(|axis| condition.select(yes[axis], no[axis]))
}
