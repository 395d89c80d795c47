//! A CPU block: one vector, with a system in each lane.
//!
//! A transfer takes the first of these ways that the view allows:
//!
//! 1. each system's rows, or its columns, are contiguous: runs, transposed in registers;
//! 2. neighbouring systems are adjacent: whole vectors;
//! 3. otherwise, and where the block crosses a tile or the end of the batch: element by element.
//!
//! Lanes beyond the end repeat the last system. They write the same bits to the same places, so
//! nothing needs a mask.

use std::rc::Rc;

use lanesolve_llvm::{Builder, LaneGroup, Number, Ptr, Real, Value};

use super::prefetch::{self, Walk};
use super::view::{Offset, View};
use super::{Area, Recipe, Stage, Way};
use crate::lu::Interlude;
use crate::schedule::Loops;
use crate::{Index, Lu, Matrix, Schedule};

const COLUMNS: i32 = 16;
/// A matrix of up to this many entries moves as one run, without a loop.
const UNROLLED_ENTRIES: i32 = 64;
/// How far ahead the entries of a struct of arrays are fetched as they are moved.
const VECTORS_AHEAD: i64 = 4;

/// Which way, and between what.
type Move<'k, T> = (Way, View<'k, T>, Matrix<'k, T>);

pub(super) struct Lanes<'k> {
    k: &'k Builder,
    schedule: Schedule,
    /// The length of the runs in which long rows move.
    piece: i32,
    columns: i32,
    first: Offset<'k>,
    end: Offset<'k>,
}

impl<'k> Lanes<'k> {
    pub(super) fn new(recipe: &Recipe, first: Offset<'k>, end: Offset<'k>) -> Self {
        let k = first.builder();
        let piece = if recipe.is_fused() && *recipe.sizes.start() >= 8 { 8 } else { 4 };
        Self {
            k,
            schedule: recipe.schedule,
            piece,
            columns: if recipe.has_one_column() { 1 } else { COLUMNS },
            first: first + k.block().cast::<i64>() * i64::from(k.block_lanes()),
            end,
        }
    }

    fn width(&self) -> i64 {
        self.k.block_lanes().into()
    }

    fn move_one<T: Number>(way: Way, outside: Ptr<'k, T>, inside: Ptr<'k, T>) {
        match way {
            Way::In => inside.store(outside.load()),
            Way::Out => outside.store(inside.load()),
        }
    }

    fn move_run<T: Number>(way: Way, outside: Ptr<'k, T>, inside: &[Ptr<'k, T>]) {
        match way {
            Way::In => inside
                .iter()
                .zip(outside.load_run(inside.len() as u32))
                .for_each(|(to, value)| to.store(value)),
            Way::Out => {
                outside.store_run(&inside.iter().map(|from| from.load()).collect::<Vec<_>>())
            }
        }
    }

    /// Whether the block is full and `possible` holds. That is the same for every block, so one
    /// comparison per block decides both.
    fn is_full_and(&self, possible: Value<'k, bool>) -> Value<'k, bool> {
        match possible.known() {
            Some(false) => possible,
            _ => self.first.le(possible.select(self.end - self.width(), -1)),
        }
    }

    /// Moves each system as one run if it has this size, as `fits` says, and the batch is packed by
    /// rows. Otherwise runs `other`.
    fn as_one_run<T: Number>(
        &self,
        (way, view, matrix): Move<'k, T>,
        (rows, columns): (i32, i32),
        fits: Value<'k, bool>,
        other: impl FnOnce(),
    ) {
        let len = i64::from(rows * columns);
        let steps_by = |stride: Offset<'k>, count, step: i32| {
            self.k.constant(count == 1) | stride.eq(i64::from(step))
        };
        let is_packed = view.is_untiled()
            & view.system.eq(len)
            & steps_by(view.row, rows, columns)
            & steps_by(view.column, columns, 1);
        let whole = || {
            let entries: Vec<_> =
                (0..rows * columns).map(|e| matrix.at(e / columns, e % columns)).collect();
            Self::move_run(way, view.data.at(self.first * len).per_lane(len), &entries);
        };
        self.k.either(self.is_full_and(is_packed & fits), whole, other);
    }

    /// Moves the rows as runs if they are contiguous, and otherwise runs `other`.
    fn by_rows<T: Number>(
        &self,
        (way, view, matrix): Move<'k, T>,
        [rows, columns]: [Index<'k>; 2],
        other: impl FnOnce(),
    ) {
        let k = self.k;
        if columns.known() == Some(1) {
            return other();
        }
        let contiguous = view.is_untiled() & view.column.eq(1);
        if let Some(size) = small([rows, columns]) {
            return self.as_one_run((way, view, matrix), size, k.constant(true), other);
        }
        let run = |i, first: Index<'k>, len| (0..len).map(move |j| matrix.at(i, first + j));
        // The last piece of a row overlaps the one before it.
        let piece = columns.known().filter(|&len| len <= 32).unwrap_or(self.piece);
        let each_row = || {
            k.repeat(0, rows, 1, |i| {
                let row = view.data.at(self.first * view.system + i.cast::<i64>() * view.row);
                k.repeat(0, columns, piece, |j| {
                    let j = j.min(columns - piece);
                    Self::move_run(
                        way,
                        row.at(j).per_lane(view.system),
                        &run(i, j, piece).collect::<Vec<_>>(),
                    );
                });
            });
        };
        k.either(self.is_full_and(contiguous & columns.ge(piece)), each_row, other);
    }

    fn by_vectors<T: Number>(
        &self,
        way: Way,
        view: View<'k, T>,
        matrix: Matrix<'k, T>,
        size: [Index<'k>; 2],
    ) {
        // The entries are too many streams for the CPU to foresee.
        let ahead =
            view.offset(self.first + VECTORS_AHEAD * self.width()) - view.offset(self.first);
        let loops = if small(size).is_some() { Loops::UNROLLED } else { Loops::ROLLED };
        each_entry(loops, size, |i, j| {
            let entry = view.at(self.first, i, j);
            if !prefetch::walks_across(size) {
                entry.at(ahead).prefetch();
            }
            Self::move_one(way, entry.per_lane(1), matrix.at(i, j));
        });
    }

    fn by_elements<T: Number>(
        &self,
        way: Way,
        view: View<'k, T>,
        matrix: Matrix<'k, T>,
        size: [Index<'k>; 2],
    ) {
        // A small matrix may be in registers, which a loop cannot index: it goes through a copy.
        let copy = small(size)
            .map(|(rows, columns)| Matrix::new(self.k.private((rows * columns) as u32), 1, rows));
        let via_copy = |when| {
            if let Some(copy) = copy.filter(|_| way == when) {
                each_entry(Loops::UNROLLED, size, |i, j| {
                    Self::move_one(way, copy.at(i, j), matrix.at(i, j))
                });
            }
        };
        via_copy(Way::Out);
        let move_all = |system| {
            each_entry(Loops::ROLLED, size, |i, j| {
                Self::move_one(way, view.at(system, i, j), copy.unwrap_or(matrix).at(i, j))
            });
        };
        // A lone system is read once for all the lanes. That is most of a call on one small system.
        let is_lone =
            self.k.constant(way == Way::In && copy.is_some()) & (self.first + 1).eq(self.end);
        self.k.either(is_lone, || move_all(self.first), || move_all(self.system()));
        via_copy(Way::In);
    }
}

fn small([rows, columns]: [Index<'_>; 2]) -> Option<(i32, i32)> {
    rows.known().zip(columns.known()).filter(|(rows, columns)| rows * columns <= UNROLLED_ENTRIES)
}

fn each_entry<'k>(
    loops: Loops,
    [rows, columns]: [Index<'k>; 2],
    body: impl Fn(Index<'k>, Index<'k>),
) {
    let zero = rows.builder().constant(0);
    loops.each(zero..columns, |j| loops.each(zero..rows, |i| body(i, j)));
}

impl<'k> Stage<'k> for Lanes<'k> {
    fn columns(&self) -> i32 {
        self.columns
    }

    fn system(&self) -> Offset<'k> {
        (self.first + self.k.lane().cast::<i64>()).min(self.end - 1)
    }

    fn is_active(&self) -> Value<'k, bool> {
        self.k.constant(true)
    }

    fn solver<T: Real>(
        &self,
        recipe: &Recipe,
        n: Index<'k>,
        _: Ptr<'k, T>,
    ) -> (Lu<'k, T>, [Area<'k, T>; 2]) {
        let capacity = recipe.schedule.capacity;
        let areas = if recipe.is_fused() || recipe.schedule.is_one_lane_in_registers() {
            [self.area(capacity, capacity + 1), self.area(capacity, self.columns)]
        } else {
            // In one array, since LLVM would otherwise see that solving for B leaves the factors
            // alone, and "hoist" them out of that loop by copying them all.
            let both = self.area(capacity, self.columns + capacity);
            [Area { own: both.own.corner(0, self.columns), ..both }, both]
        };
        let take = |per_row| self.k.private(per_row * capacity as u32);
        (Lu::new(LaneGroup::solo(self.k), recipe.schedule, n, areas[0].own, take), areas)
    }

    fn area<T: Number>(&self, rows: i32, columns: i32) -> Area<'k, T> {
        // Columns a multiple of 4 KB apart would compete for the same sets of the cache.
        let pitch = if rows % 16 == 0 { rows + 2 + rows / 32 * 2 } else { rows };

        let own = Matrix::new(self.k.private((pitch * columns) as u32), 1, pitch);
        Area { own, all: (own, 0) }
    }

    fn transfer<T: Number>(
        &self,
        way: Way,
        view: View<'k, T>,
        area: Area<'k, T>,
        size: [Index<'k>; 2],
    ) {
        let (matrix, [rows, columns]) = (area.own, size);
        let any_size = || {
            self.by_rows((way, view, matrix), size, || {
                self.by_rows(
                    (way, view.transposed(), matrix.transposed()),
                    [columns, rows],
                    || {
                        let in_one_tile =
                            view.same_tile(self.first, self.first + (self.width() - 1));
                        self.k.either(
                            self.is_full_and(view.system.eq(1)) & in_one_tile,
                            || self.by_vectors(way, view, matrix, size),
                            || self.by_elements(way, view, matrix, size),
                        );
                    },
                );
            })
        };
        // A panel of few rows is most often one right-hand side, or an inverse.
        match (rows.known(), columns.known()) {
            (Some(rows @ ..=8), None) => {
                self.as_one_run((way, view, matrix), (rows, 1), columns.eq(1), || {
                    let is_square = self.k.constant(way == Way::Out) & columns.eq(rows);
                    self.as_one_run((way, view, matrix), (rows, rows), is_square, any_size);
                })
            }
            _ => any_size(),
        }
    }

    fn store_status(&self, statuses: Ptr<'k, i32>, status: Index<'k>) {
        let whole = || statuses.at(self.first).per_lane(1).store(status);
        self.k.either(self.is_full_and(self.k.constant(true)), whole, || {
            statuses.at(self.system()).store(status)
        });
    }

    fn prefetcher<T: Number>(
        &self,
        n: Index<'k>,
        views: &[(View<'k, T>, Index<'k>)],
    ) -> Interlude<'k> {
        let walk = |&(view, columns): &_| Walk::new(self.schedule, view, self.first, [n, columns]);
        let walks: Vec<_> = views.iter().map(walk).collect();
        Rc::new(move || walks.iter().for_each(Walk::advance))
    }
}
