//! Moving a matrix of each system between a batch and a CPU block.
//!
//! A transfer takes the first of these ways that the view allows:
//!
//! 1. each system's rows, or its columns, are contiguous: runs, transposed in registers;
//! 2. neighbouring systems are adjacent: whole vectors;
//! 3. otherwise, and where the block crosses a tile or the end of the batch: element by element.

use lanesolve_llvm::{Number, Ptr, Value};

use super::{Lanes, prefetch};
use crate::batch::view::{Offset, View};
use crate::batch::{Stage, Way};
use crate::lu::Phase;
use crate::schedule::Loops;
use crate::{Index, Matrix};

/// A column, or a matrix in registers, of up to this many entries moves without a loop.
const UNROLLED_ENTRIES: i32 = 64;
/// So does a lone system's of up to this many, which is most of a call on one.
const UNROLLED_LONE_ENTRIES: i32 = 16;
/// A row of up to this known length moves without a loop.
pub(super) const UNROLLED_ROW: i32 = 32;
/// How far ahead the entries of a struct of arrays are fetched as they are moved.
const VECTORS_AHEAD: i64 = 8;

#[derive(Clone, Copy)]
pub(super) struct Transfer<'a, 'k, T> {
    pub(super) lanes: &'a Lanes<'k>,
    pub(super) way: Way,
    pub(super) view: View<'k, T>,
    pub(super) matrix: Matrix<'k, T>,
    /// Rows and columns.
    pub(super) size: [Index<'k>; 2],
}

impl<'k, T: Number> Transfer<'_, 'k, T> {
    pub(super) fn emit(self) {
        let (lanes, [rows, columns]) = (self.lanes, self.size);

        // A panel of few rows is most often one right-hand side, or an inverse.
        match (rows.known(), columns.known()) {
            (Some(rows), None) if lanes.schedule.fits_registers() => {
                self.as_one_run((rows, 1), columns.eq(1), || {
                    let is_square = lanes.k.constant(self.way == Way::Out) & columns.eq(rows);
                    self.as_one_run((rows, rows), is_square, || self.pinned().in_any_size());
                });
            }
            _ => self.in_any_size(),
        }
    }

    fn in_any_size(self) {
        self.by_rows(|| self.transposed().by_rows(|| self.across_systems()));
    }

    /// Moves each system as one run if it has this size, as `fits` says, and the batch is packed by
    /// rows. Otherwise runs `other`.
    fn as_one_run(self, (rows, columns): (i32, i32), fits: Value<'k, bool>, other: impl FnOnce()) {
        let Self { lanes, view, matrix, .. } = self;
        let len = i64::from(rows * columns);
        let steps_by = |stride: Offset<'k>, count, step: i32| {
            lanes.k.constant(count == 1) | stride.eq(i64::from(step))
        };
        let is_packed = view.is_untiled()
            & view.system.eq(len)
            & steps_by(view.row, rows, columns)
            & steps_by(view.column, columns, 1);
        let whole = || {
            let entries = (0..rows * columns).map(|e| matrix.at(e / columns, e % columns));
            self.move_run(view.data.at(lanes.first * len).per_lane(len), entries.collect());
        };
        lanes.k.either(lanes.is_full_and(is_packed & fits), whole, other);
    }

    /// Moves the rows as runs if they are contiguous, and otherwise runs `other`.
    fn by_rows(self, other: impl FnOnce()) {
        let Self { lanes, view, matrix, size: [rows, columns], .. } = self;
        let k = lanes.k;
        if columns.known() == Some(1) {
            return other();
        }
        if let Some(size) = self.unrolled_size() {
            return self.as_one_run(size, k.constant(true), other);
        }
        let piece = match (rows.known(), columns.known()) {
            (_, Some(len @ ..=UNROLLED_ROW)) => len,
            // Right-hand sides are few, and take the shortest run that transposes well.
            (Some(2..), None) => 16 / size_of::<T>() as i32,
            _ => lanes.piece,
        };
        let move_piece = |i: Index<'k>, j: Index<'k>| {
            // The last piece of a row overlaps the one before it.
            let j = j.min(columns - piece);
            let row = view.data.at(lanes.first * view.system + i.cast::<i64>() * view.row);
            let entries = (0..piece).map(|next| matrix.at(i, j + next));
            self.move_run(row.at(j).per_lane(view.system), entries.collect());
            self.end_row();
        };
        let all_pieces = || match (rows.known(), columns.known()) {
            (Some(_), None) => k.repeat(0, columns, piece, |j| {
                Loops(4).each(k.constant(0)..rows, |i| move_piece(i, j));
            }),
            _ => k.repeat(0, rows, 1, |i| k.repeat(0, columns, piece, |j| move_piece(i, j))),
        };
        let is_contiguous = view.is_untiled() & view.column.eq(1) & columns.ge(piece);
        k.either(lanes.is_full_and(is_contiguous), all_pieces, other);
    }

    fn across_systems(self) {
        let Self { lanes, view, .. } = self;
        let in_one_tile = view.same_tile(lanes.first, lanes.first + (lanes.width() - 1));

        lanes.k.either(
            lanes.is_full_and(view.system.eq(1)) & in_one_tile,
            || self.pinned().by_vectors(),
            || self.pinned().by_elements(),
        );
    }

    fn by_vectors(self) {
        let Self { lanes, view, matrix, size, .. } = self;
        let ahead =
            view.offset(lanes.first + VECTORS_AHEAD * lanes.width()) - view.offset(lanes.first);
        let move_entry = |i, j| {
            let entry = view.at(lanes.first, i, j);
            // The entries are too many streams for the CPU to foresee.
            if !prefetch::walks_across(size) {
                entry.at(ahead).prefetch();
            }
            self.move_one(entry.per_lane(1), matrix.at(i, j));
        };
        match self.unrolled_size() {
            Some(_) => self.each_entry([Loops::UNROLLED; 2], move_entry),
            None => self.each_entry([Loops::ROLLED, Loops(UNROLLED_ROW)], move_entry),
        }
    }

    fn by_elements(self) {
        let Self { lanes, way, view, matrix, .. } = self;
        let (k, size) = (lanes.k, self.unrolled_size());
        let move_all = |loops, system, inside: Matrix<'k, T>| {
            self.each_entry([loops; 2], |i, j| {
                self.move_one(view.at(system, i, j), inside.at(i, j))
            });
        };
        let in_loops = || {
            // The matrix may be in registers, which a loop cannot index: it goes through a copy.
            let copy = size
                .map(|(rows, columns)| Matrix::new(k.private((rows * columns) as u32), 1, rows));
            let via_copy = |when| {
                if let Some(copy) = copy.filter(|_| way == when) {
                    self.each_entry([Loops::UNROLLED; 2], |i, j| {
                        self.move_one(copy.at(i, j), matrix.at(i, j))
                    });
                }
            };
            via_copy(Way::Out);
            // A lone system is read once for all the lanes.
            k.either(
                k.constant(way == Way::In) & lanes.is_lone(),
                || move_all(Loops::ROLLED, lanes.first, copy.unwrap_or(matrix)),
                || move_all(Loops::ROLLED, lanes.system(), copy.unwrap_or(matrix)),
            );
            via_copy(Way::In);
        };
        let is_tiny = size.is_some_and(|(rows, columns)| rows * columns <= UNROLLED_LONE_ENTRIES);
        let unrolled = || move_all(Loops::UNROLLED, lanes.first, matrix);
        k.either(
            k.constant(is_tiny && lanes.schedule.fits_registers()) & lanes.is_lone(),
            unrolled,
            in_loops,
        );
    }

    /// The size, if a matrix of it moves without a loop.
    fn unrolled_size(self) -> Option<(i32, i32)> {
        let (rows, columns) = self.size[0].known().zip(self.size[1].known())?;
        let may_be_held = rows.min(columns) == 1 || self.lanes.schedule.fits_registers();
        (may_be_held && rows * columns <= UNROLLED_ENTRIES).then_some((rows, columns))
    }

    /// For a path that is not the first choice, so that its arithmetic stays within it.
    fn pinned(self) -> Self {
        Self { view: self.view.pinned_by(Value::pinned), ..self }
    }

    fn transposed(self) -> Self {
        let (view, matrix, [rows, columns]) =
            (self.view.transposed(), self.matrix.transposed(), self.size);
        Self { view, matrix, size: [columns, rows], ..self }
    }

    fn each_entry(self, [outer, inner]: [Loops; 2], body: impl Fn(Index<'k>, Index<'k>)) {
        let (zero, [rows, columns]) = (self.lanes.k.constant(0), self.size);
        outer.each(zero..rows, |i| {
            inner.each(zero..columns, |j| body(i, j));
            self.end_row();
        });
    }

    /// Only a square of known order is sure to be A or its factors.
    fn end_row(self) {
        let [rows, columns] = self.size;
        if prefetch::moves_by_rows(self.lanes.schedule, rows) && rows.known() == columns.known() {
            (self.lanes.interlude)(if self.way == Way::In {
                Phase::Loading
            } else {
                Phase::Storing
            });
        }
    }

    fn move_one(self, outside: Ptr<'k, T>, inside: Ptr<'k, T>) {
        match self.way {
            Way::In => inside.store(outside.load()),
            Way::Out => outside.store(inside.load()),
        }
    }

    fn move_run(self, outside: Ptr<'k, T>, inside: Vec<Ptr<'k, T>>) {
        match self.way {
            Way::In => {
                let values = outside.load_run(inside.len() as u32);
                inside.iter().zip(values).for_each(|(to, value)| to.store(value));
            }
            Way::Out => outside.store_run(&Vec::from_iter(inside.iter().map(|from| from.load()))),
        }
    }
}
