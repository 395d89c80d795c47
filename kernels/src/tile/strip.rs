//! A *strip*: a few columns that a block holds in its registers, each lane a few of their rows.
//!
//! No row moves between lanes. Each has a position, and when the step of that position comes, its
//! lane shows it to the block through shared memory. The rows that are still unsolved subtract a
//! multiple of it, and the others keep what they have. So a step takes one barrier, and reads one
//! entry of the triangle for each row, however wide the strip is.

use lanesolve_llvm::internals::{load_aligned, store_aligned};
use lanesolve_llvm::{Ptr, Real, Value, Var};

use super::steps::{Direction, Divisors, Sweep, Triangle};
use super::system::{Tile, WIDE_BYTES};
use crate::arithmetic::subtract_product;
use crate::matrix::{Index, Matrix, Vector};

/// The steps by which the loads of a triangle in global memory run ahead of their use.
const PREFETCH_DISTANCE: i32 = 4;

/// The position of a slot that lies beyond the last row.
const NOWHERE: i32 = -1;

/// One of a lane's rows.
pub(super) struct Slot<'k, T> {
    /// Where it lies in memory. A slot beyond the last row reads that row, and writes nothing.
    pub(super) row: Index<'k>,
    pub(super) position: Var<'k, i32>,
    pub(super) entries: Vec<Var<'k, T>>,
}

impl<'k, T: Real> Slot<'k, T> {
    /// Whether it has a row, and that row's position is below `end`.
    pub(super) fn is_before(&self, end: Index<'k>) -> Value<'k, bool> {
        self.position.get().cast::<u32>().lt(end.cast::<u32>())
    }

    fn load(&self, columns: &[Vector<'k, T>], row: Index<'k>) {
        self.entries.iter().zip(columns).for_each(|(entry, column)| entry.set(column.get(row)));
    }
}

pub(super) struct Strip<'a, 'k, T> {
    pub(super) tile: &'a Tile<'k, T>,
    pub(super) slots: Vec<Slot<'k, T>>,
    width: i32,
    /// Room for two rows, which the steps take in turn. One is written while the other may be read.
    shown: Ptr<'k, T>,
}

impl<'a, 'k, T: Real> Strip<'a, 'k, T> {
    /// `width` is a power of two. The rows start in their order.
    pub(super) fn new(tile: &'a Tile<'k, T>, width: i32) -> Self {
        let k = tile.builder();
        assert_eq!(tile.schedule.lanes(), k.block_lanes(), "a strip takes a whole block");
        let slot = |row: Index<'k>| Slot {
            row: row.min(tile.n - 1),
            position: k.var(row.lt(tile.n).select(row, NOWHERE)),
            entries: (0..width).map(|_| k.var(k.real::<T>(0.0))).collect(),
        };
        let slots = (0..tile.schedule.rows_per_lane()).map(|it| slot(tile.row_in(it))).collect();
        Self { tile, slots, width, shown: k.shared(2 * width.cast_unsigned()) }
    }

    pub(super) fn load(&self, columns: &[Vector<'k, T>]) {
        self.slots.iter().for_each(|slot| slot.load(columns, slot.row));
    }

    /// Writes back the rows whose positions are below `end`.
    pub(super) fn store(&self, columns: &[Vector<'k, T>], end: Index<'k>) {
        for slot @ Slot { row, entries, .. } in &self.slots {
            let store = || columns.iter().zip(entries).for_each(|(to, it)| to.set(*row, it.get()));
            self.tile.builder().when(slot.is_before(end), store);
        }
    }

    /// Replaces each row i of `columns` by their row `source(i)`, reading through a gather `window`.
    pub(super) fn permute(
        &self,
        columns: &[Vector<'k, T>],
        window: i32,
        source: impl Fn(Index<'k>) -> Index<'k>,
    ) {
        for slot in &self.slots {
            let source = source(slot.row);
            self.tile.in_window(window, source, || slot.load(columns, source));
        }
        self.tile.group.sync();
        self.store(columns, self.tile.n);
    }

    /// Shows the block the row at position `k`, once `prepare` has run in its lane.
    pub(super) fn show(&self, k: Index<'k>, prepare: impl Fn(&Slot<'k, T>)) {
        for slot in &self.slots {
            k.builder().when(slot.position.get().eq(k), || {
                prepare(slot);
                for (j, run) in self.runs().zip(slot.entries.chunks(self.run() as usize)) {
                    let values = Vec::from_iter(run.iter().map(|entry| entry.get()));
                    store_aligned(self.shown_entry(k, k.builder().constant(j)), &values);
                }
            });
        }
        self.tile.group.sync();
    }

    /// The row that step `k` has shown.
    pub(super) fn shown_row(&self, k: Index<'k>) -> Vec<Value<'k, T>> {
        let start = |j| self.shown_entry(k, k.builder().constant(j));
        self.runs().flat_map(|j| load_aligned(start(j), self.run().cast_unsigned())).collect()
    }

    /// The place of its entry `j`.
    pub(super) fn shown_entry(&self, k: Index<'k>, j: Index<'k>) -> Ptr<'k, T> {
        self.shown.at((k & 1) * self.width).at(j)
    }

    /// Takes the first `count` steps of a triangular solve with `matrix`, whose rows lie where the
    /// strip's do.
    pub(super) fn sweep(
        &self,
        (matrix, divisors, direction): (Matrix<'k, T>, Divisors<'_, 'k, T>, Direction),
        count: Index<'k>,
        take_step: &dyn Fn(&mut dyn Sweep<'k, T>, Index<'k>),
    ) {
        let (k, distance) =
            (count.builder(), if self.tile.lies_in_scratch { PREFETCH_DISTANCE } else { 1 });
        let step = |turn| direction.step(turn, self.tile.n);
        let fetch = |turn: Index<'k>| {
            let column = matrix.column(step(turn.min(count - 1).max(0)));
            self.slots.iter().map(move |slot| column.get(slot.row))
        };
        let fetched = |turn| Vec::from_iter(fetch(k.constant(turn)).map(|entry| k.var(entry)));
        let columns = Vec::from_iter((0..distance).map(fetched));
        k.repeat(0, count, distance, |first| {
            for (later, column) in (0..).zip(&columns) {
                let turn = first + later;
                k.when(k.constant(later == 0) | turn.lt(count), || {
                    take_step(&mut Step { strip: self, divisors, direction, column }, step(turn));
                });
                column.iter().zip(fetch(turn + distance)).for_each(|(to, entry)| to.set(entry));
            }
        });
    }

    /// The entries that one access to a shown row moves.
    fn run(&self) -> i32 {
        self.width.min(WIDE_BYTES as i32 / size_of::<T>() as i32)
    }

    fn runs(&self) -> impl Iterator<Item = i32> {
        (0..self.width).step_by(self.run() as usize)
    }
}

/// A triangular solve whose right-hand sides are one strip. X may be Y.
pub(super) fn sweep<'k, T: Real>(
    tile: &Tile<'k, T>,
    Triangle { matrix, divisors, direction, ys, xs }: Triangle<'_, 'k, T>,
    take_step: &dyn Fn(&mut dyn Sweep<'k, T>, Index<'k>),
) {
    let strip = Strip::new(tile, ys.len() as i32);
    tile.group.sync();
    strip.load(ys);
    strip.sweep((matrix, divisors, direction), tile.n, take_step);
    strip.store(xs, tile.n);
    tile.group.sync();
}

/// One step of a triangular solve.
struct Step<'a, 'k, T> {
    strip: &'a Strip<'a, 'k, T>,
    divisors: Divisors<'a, 'k, T>,
    direction: Direction,
    /// Each slot's entry in the step's column of the triangle.
    column: &'a [Var<'k, T>],
}

impl<'k, T: Real> Sweep<'k, T> for Step<'_, 'k, T> {
    fn solve_row(&mut self, k: Index<'k>) -> Vec<Value<'k, T>> {
        let divisor = self.divisors.map(|divisor| divisor(k));
        self.strip.show(k, |slot| {
            if let Some(divisor) = divisor {
                slot.entries.iter().for_each(|y| y.set(divisor.divide(y.get())));
            }
        });
        self.strip.shown_row(k)
    }

    fn subtract_column(&mut self, k: Index<'k>, x: Vec<Value<'k, T>>) {
        for (slot, t) in self.strip.slots.iter().zip(self.column) {
            let is_unsolved = match self.direction {
                Direction::Forward => slot.position.get().gt(k),
                Direction::Backward => slot.is_before(k),
            };
            k.builder().when(is_unsolved, || {
                for (y, &x) in slot.entries.iter().zip(&x) {
                    y.set(subtract_product(y.get(), t.get(), x));
                }
            });
        }
    }
}
