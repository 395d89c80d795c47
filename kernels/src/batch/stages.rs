//! The stages that a method puts its kernel together from.
//!
//! Loads and stores are the whole block's work. Between them, in [`Batch::compute`], each group
//! works on its own system. A stage that is marked *within a computation* must be called there.

use std::rc::Rc;

use lanesolve_llvm::internals::hints::{no_hoisting_on_amd, no_hoisting_on_cpu};
use lanesolve_llvm::internals::vote;
use lanesolve_llvm::{Builder, Ptr, Real, Value, Var};
use lanesolve_ops::Role;

use super::block::{Area, Block, Move, OnChip, Panel};
use super::launch::Launch;
use super::view::View;
use crate::matrix::{Index, Matrix, Vector};
use crate::schedule::{Kind, Schedule};
use crate::tile::Tile;

/// One block's part of a batch.
pub(crate) struct Batch<'k, T> {
    pub(crate) launch: Launch<'k, T>,
    /// This lane's system.
    pub(crate) tile: Rc<Tile<'k, T>>,
    k: &'k Builder,
    block: Box<dyn Block<'k, T> + 'k>,
    matrix: Area<'k, T>,
    panel: Box<dyn Panel<'k, T> + 'k>,
}

impl<'k, T: Real> Batch<'k, T> {
    pub(super) fn new(
        launch: Launch<'k, T>,
        OnChip { block, tile, matrix, panel }: OnChip<'k, T>,
    ) -> Self {
        Self { launch, k: tile.builder(), tile: Rc::new(tile), block, matrix, panel }
    }

    /// A new array that the tile's group shares, with `per_row` elements for each row.
    pub(crate) fn array(&self, per_row: u32) -> Ptr<'k, T> {
        self.block.array(per_row)
    }

    /// A new area for a column of pivots.
    pub(crate) fn pivots(&self) -> Area<'k, i32> {
        self.block.pivots()
    }

    /// Brings A on chip.
    pub(crate) fn load_matrix(&self) {
        let mut a = self.launch.a;
        if let Some(lies_transposed) = self.tile.lies_transposed {
            let is_by_columns = a.is_by_columns();
            lies_transposed.set(is_by_columns);
            a = a.or(is_by_columns, a.transposed());
        }
        let is_borrowed = self.block.borrows_matrix().unwrap_or(self.k.constant(false));
        let load = || self.block.transfer_matrix(Move::Load, a, self.matrix, [self.launch.n; 2]);
        self.k.when(!is_borrowed, load);
    }

    /// Writes the matrix on chip to X.
    pub(crate) fn store_matrix(&self) {
        let x = self.launch.x;
        let x = x.or(self.stores_transposed(), x.transposed());
        self.block.transfer_matrix(Move::Store, x, self.matrix, [self.launch.n; 2]);
    }

    pub(crate) fn load_pivots(&self, area: Area<'k, i32>) {
        self.block.transfer_pivots(Move::Load, self.launch.pivots, area, self.column_size());
    }

    pub(crate) fn store_pivots(&self, area: Area<'k, i32>) {
        self.block.transfer_pivots(Move::Store, self.launch.pivots, area, self.column_size());
    }

    /// Lets each group work on its system, between two of the block's barriers.
    pub(crate) fn compute(&self, body: impl FnOnce()) {
        self.block.await_loads();
        self.k.sync_block();
        self.k.when(self.block.is_active(), body);
        self.k.sync_block();
    }

    /// Loads the one column of B, lets `body` [compute](Self::compute) on it, and stores it as X.
    pub(crate) fn with_one_column(&self, body: impl FnOnce(Vector<'k, T>)) {
        let area = self.panel.area(self.k.constant(1));
        self.block.transfer(Move::Load, self.launch.b, area, self.column_size());
        self.compute(|| body(area.own.column(0)));
        self.block.transfer(Move::Store, self.launch.x, area, self.column_size());
    }

    /// Fills X, as many columns at a time as there is room for. `body` [computes](Self::compute) on
    /// those columns, which hold B if the operation has one. It also takes the number of the first
    /// of them, and their count.
    pub(crate) fn with_each_panel(&self, body: impl FnOnce(Matrix<'k, T>, Index<'k>, Index<'k>)) {
        let (k, Launch { n, nrhs, b, x, .. }) = (self.k, self.launch);
        k.repeat(0, nrhs, self.panel.columns().cast::<i64>(), |first| {
            let first = no_hoisting_on_cpu(first);
            let columns = (nrhs - first).min(self.panel.columns().cast::<i64>()).cast::<i32>();
            let area = self.panel.area(columns);
            let transfer = |way, view: View<'k, T>| {
                let part = view.with_hint(no_hoisting_on_amd).skip_columns(first);
                self.block.transfer(way, part, area, [n, columns]);
            };
            k.when(self.launch.is_any(|op| op.reads(Role::B)), || transfer(Move::Load, b));
            self.compute(|| body(area.own, first.cast(), columns));
            transfer(Move::Store, x);
            k.sync_block();
        });
    }

    /// Within a computation: makes the loaded matrix the tile's.
    pub(crate) fn copy_matrix_to_tile(&self) {
        let is_transposed = self.tile.is_transposed();
        self.copy_if_in_registers(is_transposed, |loaded, own| own.store(loaded.load()));
    }

    /// Within a computation: makes the tile's matrix the one that will be stored.
    pub(crate) fn copy_tile_to_matrix(&self) {
        self.copy_if_in_registers(self.stores_transposed(), |stored, own| stored.store(own.load()));
    }

    /// Within a computation: reads A again, over the tile's matrix, and returns a tile of it that
    /// works in loops. That is slow but takes little code, as suits a path that is seldom taken.
    pub(crate) fn reload_matrix(&self) -> Tile<'k, T> {
        let Tile { ref group, schedule, n, .. } = *self.tile;
        let schedule =
            Schedule { kind: Kind::Memory { rows_per_lane: schedule.rows_per_lane() }, ..schedule };
        let tile = Tile::new(group.clone(), schedule, n, self.block.indexable(self.matrix));
        let (a, system) = (
            self.launch.a.with_hint(|it| no_hoisting_on_amd(no_hoisting_on_cpu(it))),
            self.block.system(),
        );
        tile.share(schedule.loops(), tile.all(), |i| {
            schedule.loops().each(tile.all(), |j| tile.matrix.set(i, j, a.at(system, i, j).load()));
        });
        tile
    }

    /// Within a computation: room for n elements that the group shares.
    pub(crate) fn spare_column(&self) -> Vector<'k, T> {
        let is_free = self.tile.schedule.is_lane_registers() || !self.tile.schedule.frees_matrix();
        assert!(is_free, "the panel lies over the matrices, which other groups may still read");
        self.panel.area(self.k.constant(1)).own.column(0)
    }

    /// Within a computation: writes a short result straight to the first column of X.
    pub(crate) fn store_numbers(&self, numbers: &[Value<'k, T>]) {
        let at = |i| self.launch.x.at(self.block.system(), self.k.constant(i), self.k.constant(0));
        self.in_writer(|| (0..).zip(numbers).for_each(|(i, &number)| at(i).store(number)));
    }

    /// The last stage: writes `status`. If X is a solution, that of a failed system becomes NaN. A
    /// status above n only warns, and keeps X.
    ///
    /// In the rare case that a solution's status is not 0, `review` first [computes](Self::compute),
    /// and may change it. It may also run for other systems.
    pub(crate) fn finish(
        &self,
        has_solution: Value<'k, bool>,
        status: Var<'k, i32>,
        review: impl FnOnce(),
    ) {
        let (k, Launch { n, nrhs, x, statuses, .. }) = (self.k, self.launch);
        k.sync_block();
        k.when(self.block.is_active(), || {
            let fill_with_nan = |j| {
                let (column, system) =
                    (x.with_hint(no_hoisting_on_cpu).skip_columns(j), self.block.system());
                let store = |i| column.at(system, i, k.constant(0)).store(k.real(f64::NAN));
                self.in_writer(|| k.repeat(0, n, 1, store));
            };
            k.when_rare(has_solution & vote(&self.tile.group, status.get().ne(0)), || {
                review();
                let has_failed = status.get().ne(0) & status.get().le(n);
                k.when(has_failed, || k.repeat(0, nrhs, 1, fill_with_nan));
            });
            self.in_writer(|| self.block.store_status(statuses, status.get()));
        });
    }

    fn column_size(&self) -> [Index<'k>; 2] {
        [self.launch.n, self.k.constant(1)]
    }

    /// Whether the matrix is stored from its transpose. A GPU's lane does so for an X that lies by columns.
    fn stores_transposed(&self) -> Value<'k, bool> {
        let is_able = self.tile.lies_transposed.is_some() && self.tile.schedule.is_lane_registers();
        if is_able { self.launch.x.is_by_columns() } else { self.k.constant(false) }
    }

    /// If one lane has the tile in registers, passes `copy` each entry's place on chip and its register.
    fn copy_if_in_registers(
        &self,
        is_transposed: Value<'k, bool>,
        copy: impl Fn(Ptr<'k, T>, Ptr<'k, T>),
    ) {
        let (tile, area) = (&self.tile, self.matrix.own);
        let copy_all = |area: Matrix<'k, T>| {
            tile.each_row(|i| {
                tile.schedule
                    .loops()
                    .each(tile.all(), |j| copy(area.at(i, j), tile.matrix.at(i, j)))
            });
        };
        if tile.schedule.is_lane_registers() {
            area.transposed_if(is_transposed, copy_all);
        }
    }

    /// Runs `body` in the one lane that writes a system's results.
    fn in_writer(&self, body: impl FnOnce()) {
        self.k.when(self.tile.group.rank().eq(0) & self.block.has_results(), body);
    }
}
