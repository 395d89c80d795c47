//! The blocked schedule of a GPU, for a matrix that its block's registers cannot hold.
//!
//! It is *left-looking*: a panel of columns is loaded once, as a [`Strip`]. There it takes the
//! updates of all the earlier steps, which is a forward substitution with L, and then its own
//! steps. So each entry is read and written once, and only L is read again.
//!
//! An exchange only swaps two positions. The rows are put in order at the end, in one pass.

use std::cell::Cell;
use std::ops::Range;

use lanesolve_llvm::{Real, Value};

use super::search::Labels;
use super::steps::{Direction, Rows, TakeSteps};
use super::strip::{Slot, Strip};
use super::system::Tile;
use crate::arithmetic::{Divisor, Pivot, subtract_product};
use crate::matrix::{Index, Vector};

/// [`Tile::eliminate`] in panels of `width` columns. It notes in `sources` where each step's pivot
/// row lies.
pub(super) fn eliminate<'k, T: Real>(
    tile: &Tile<'k, T>,
    width: i32,
    sources: Vector<'k, T::Int>,
    take_steps: TakeSteps<'_, 'k, T>,
) {
    let (k, n) = (tile.builder(), tile.n);
    let strip = &Strip::new(tile, width);
    k.repeat(0, n, width, |first| {
        let columns = &tile.matrix.padded_columns(first..n, width);
        strip.load(columns);
        strip.sweep((tile.matrix, None, Direction::Forward), first, &|sides, step| {
            let u = sides.solve_row(step);
            sides.subtract_column(step, u);
        });
        strip.store(columns, first);
        let steps = first..n.min(first + width);
        take_steps(
            k.constant(0),
            &Panel { strip, steps, sources, may_be_extreme: Cell::new(None) },
        );
        tile.group.sync();
    });

    let window = tile.matrix_window();
    k.repeat(0, n, width, |first| {
        strip.permute(&tile.matrix.padded_columns(first..n, width), window, |i| {
            sources.get(i).cast()
        });
    });
}

/// A panel's own steps. They are a loop, which cannot index registers. So each update writes its
/// result one register to the left, and an entry goes to the matrix as soon as it is final.
struct Panel<'a, 'k, T: Real> {
    strip: &'a Strip<'a, 'k, T>,
    steps: Range<Index<'k>>,
    /// Where the pivot row of each step lies in the matrix.
    sources: Vector<'k, T::Int>,
    /// What the last search found out about its pivot.
    may_be_extreme: Cell<Option<Value<'k, bool>>>,
}

impl<'k, T: Real> Rows<'k, T> for Panel<'_, 'k, T> {
    fn each_step(&self, step: &dyn Fn(Index<'k>)) {
        self.strip.tile.builder().repeat(self.steps.start, self.steps.end, 1, step);
    }

    fn find_pivot(&self, k: Index<'k>) -> Value<'k, T::Int> {
        let tile = self.strip.tile;
        let labels = Labels::new(tile.schedule.capacity);
        let candidate = |Slot { position, entries, .. }: &Slot<'k, T>| {
            let position = position.get();
            (position.ge(k).select(labels.of(position), Labels::DEAD), entries[0].get())
        };
        let candidates = Vec::from_iter(self.strip.slots.iter().map(candidate));
        let (position, may_be_extreme) = labels.search(&tile.group, k, &candidates);
        self.may_be_extreme.set(may_be_extreme);
        position.cast()
    }

    fn exchange(&self, k: Index<'k>, position: Value<'k, T::Int>) -> Pivot<'k, T> {
        let (strip @ Strip { tile, slots, .. }, other) = (self.strip, position.cast::<i32>());
        for Slot { position, .. } in slots {
            let own = position.get();
            position.set(own.eq(other).select(k, own.eq(k).select(other, own)));
        }
        strip.show(k, |slot| self.sources.set(k, slot.row.cast::<T::Int>()));
        // The rest of that row is part of U. Each of a few lanes stores one entry.
        let j = tile.group.rank();
        k.builder().when(j.lt(self.steps.end - k), || {
            tile.matrix.set(
                self.sources.get(k).cast::<i32>(),
                k + j,
                strip.shown_entry(k, j).load(),
            );
        });
        let value = strip.shown_entry(k, k.builder().constant(0)).load();
        Pivot { value, may_be_extreme: self.may_be_extreme.get() }
    }

    fn rank_one_update(&self, k: Index<'k>, divisor: Divisor<'k, T>) {
        let (Strip { tile, slots, .. }, us) = (self.strip, self.strip.shown_row(k));
        let multipliers = divisor.divide_all(slots.iter().map(|slot| slot.entries[0].get()));
        for (Slot { row, position, entries }, l) in slots.iter().zip(multipliers) {
            k.builder().when(position.get().gt(k), || tile.matrix.set(*row, k, l));
            for (pair, &u) in entries.windows(2).zip(&us[1..]) {
                pair[0].set(subtract_product(pair[1].get(), l, u));
            }
        }
    }
}
