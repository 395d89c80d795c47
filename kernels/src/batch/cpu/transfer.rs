//! Moving a matrix of each system between a batch and a CPU block.
//!
//! A transfer takes the first of these ways that the view allows:
//!
//! 1. each system's rows, or its columns, are contiguous: runs, transposed in registers;
//! 2. neighbouring systems are adjacent: whole vectors;
//! 3. otherwise, and where the block crosses a tile or the end of the batch: element by element.

use lanesolve_llvm::internals::hints::no_hoisting_on_cpu;
use lanesolve_llvm::{Number, Ptr, Value};

use super::prefetch::{self, UNROLLED_ROW};
use super::vector::Vector;
use crate::batch::block::Move;
use crate::batch::view::{Offset, View};
use crate::loops::Loops;
use crate::matrix::{Index, Matrix};
use crate::tile::Phase;

/// A column, or a matrix in registers, of up to this many entries moves without a loop.
const UNROLLED_ENTRIES: i32 = 64;
/// A block with a single system moves up to this many entries without a loop, because moving them
/// is most of the work of a call on one system.
const UNROLLED_SINGLE_ENTRIES: i32 = 16;
/// How far ahead the entries of a struct of arrays are fetched as they are moved.
const VECTORS_AHEAD: i64 = 8;

#[derive(Clone, Copy)]
pub(super) struct Transfer<'a, 'k, T> {
    pub(super) vector: &'a Vector<'k>,
    pub(super) way: Move,
    pub(super) view: View<'k, T>,
    pub(super) matrix: Matrix<'k, T>,
    /// Rows and columns.
    pub(super) size: [Index<'k>; 2],
}

impl<'k, T: Number> Transfer<'_, 'k, T> {
    pub(super) fn emit(self) {
        let (vector, [rows, columns]) = (self.vector, self.size);

        // A panel of few rows is most often one right-hand side, or an inverse.
        match (rows.known(), columns.known()) {
            (Some(rows), None) if vector.habits.is_in_registers => {
                self.as_one_run((rows, 1), columns.eq(1), || {
                    let is_square = vector.k.constant(self.way == Move::Store) & columns.eq(rows);
                    self.as_one_run((rows, rows), is_square, || {
                        self.without_hoisting().in_any_size()
                    });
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
        let Self { vector, view, matrix, .. } = self;
        let len = i64::from(rows * columns * self.parts());
        let steps_by = |stride: Offset<'k>, count, step: i32| {
            vector.k.constant(count == 1) | view.spans(stride, i64::from(step))
        };
        let is_packed = view.is_untiled()
            & view.system.eq(len)
            & steps_by(view.row, rows, columns)
            & steps_by(view.column, columns, 1);
        let whole = || {
            let entries = (0..rows * columns).map(|e| matrix.at(e / columns, e % columns));
            self.move_run(view.data.at(vector.first * len).per_lane(len), entries.collect());
        };
        vector.k.either(vector.is_full_and(is_packed & fits), whole, other);
    }

    /// Moves the rows as runs if they are contiguous, and otherwise runs `other`.
    fn by_rows(self, other: impl FnOnce()) {
        let Self { vector, view, matrix, size: [rows, columns], .. } = self;
        let k = vector.k;
        if columns.known() == Some(1) {
            return other();
        }
        if let Some(size) = self.unrolled_size() {
            return self.as_one_run(size, k.constant(true), other);
        }
        let piece = match (rows.known(), columns.known()) {
            (_, Some(len @ ..=UNROLLED_ROW)) => len,
            // Right-hand sides are few, and take the shortest run that transposes well.
            (Some(2..), None) => 16 / size_of::<T>() as i32 / self.parts(),
            _ => vector.habits.piece / self.parts(),
        };
        let move_piece = |i: Index<'k>, j: Index<'k>| {
            // The last piece of a row overlaps the one before it.
            let j = j.min(columns - piece);
            let row = view.data.at(vector.first * view.system + i.cast::<i64>() * view.row);
            let entries = (0..piece).map(|next| matrix.at(i, j + next));
            self.move_run(row.at(j * self.parts()).per_lane(view.system), entries.collect());
        };
        let all_pieces = || match (rows.known(), columns.known()) {
            (Some(_), None) => k.repeat(0, columns, piece, |j| {
                Loops(4).each(k.constant(0)..rows, |i| move_piece(i, j));
            }),
            _ => k.repeat(0, rows, 1, |i| {
                k.repeat(0, columns, piece, |j| move_piece(i, j));
                self.end_row();
            }),
        };
        let is_contiguous = view.is_untiled() & view.spans(view.column, 1) & columns.ge(piece);
        k.either(vector.is_full_and(is_contiguous), all_pieces, other);
    }

    fn across_systems(self) {
        let Self { vector, view, .. } = self;
        let in_one_tile = view.same_tile(vector.first, vector.first + (vector.width() - 1));

        vector.k.either(
            vector.is_full_and(view.spans(view.system, 1)) & in_one_tile,
            || self.without_hoisting().by_vectors(),
            || self.without_hoisting().by_elements(),
        );
    }

    fn by_vectors(self) {
        let Self { vector, view, matrix, size, .. } = self;
        // Near the end of a wide tile this misses, which does a prefetch no harm.
        let ahead = view.offset(vector.k.constant(VECTORS_AHEAD * vector.width()));
        let move_entry = |i, j| {
            let entry = view.at(vector.first, i, j);
            // Each entry is a stream of its own, and the CPU's prefetcher follows only a few.
            if !prefetch::covers_struct_of_arrays(size) {
                entry.at(ahead).prefetch();
            }
            match view.parts {
                1 => self.move_one(entry.per_lane(1), matrix.at(i, j)),
                parts => self.move_run(entry.per_lane(i64::from(parts)), vec![matrix.at(i, j)]),
            }
        };
        match self.unrolled_size() {
            Some(_) => self.each_entry([Loops::UNROLLED; 2], move_entry),
            None => self.each_entry([Loops::ROLLED, Loops(UNROLLED_ROW)], move_entry),
        }
    }

    fn by_elements(self) {
        let Self { vector, way, view, matrix, .. } = self;
        let (k, size) = (vector.k, self.unrolled_size());
        let move_all = |loops, system, inside: Matrix<'k, T>| {
            self.each_entry([loops; 2], |i, j| {
                self.move_one(view.at(system, i, j), inside.at(i, j))
            });
        };
        let in_loops = || {
            // The matrix may be in registers, which a loop cannot index: it goes through a copy.
            let copy = size.map(|(rows, columns)| {
                let column = rows * self.parts();
                Matrix::new(k.private((column * columns) as u32), self.parts(), column)
            });
            let via_copy = |when| {
                if let Some(copy) = copy.filter(|_| way == when) {
                    self.each_entry([Loops::UNROLLED; 2], |i, j| {
                        self.move_one(copy.at(i, j), matrix.at(i, j))
                    });
                }
            };
            via_copy(Move::Store);
            // A single system is read once, for all the lanes.
            k.either(
                k.constant(way == Move::Load) & vector.is_single(),
                || move_all(Loops::ROLLED, vector.first, copy.unwrap_or(matrix)),
                || move_all(Loops::ROLLED, vector.systems(), copy.unwrap_or(matrix)),
            );
            via_copy(Move::Load);
        };
        let is_tiny = size.is_some_and(|(rows, columns)| rows * columns <= UNROLLED_SINGLE_ENTRIES);
        let unrolled = || move_all(Loops::UNROLLED, vector.first, matrix);
        k.either(
            k.constant(is_tiny && vector.habits.is_in_registers) & vector.is_single(),
            unrolled,
            in_loops,
        );
    }

    /// The size, if a matrix of it moves without a loop.
    fn unrolled_size(self) -> Option<(i32, i32)> {
        let (rows, columns) = self.size[0].known().zip(self.size[1].known())?;
        let may_be_held = rows.min(columns) == 1 || self.vector.habits.is_in_registers;
        (may_be_held && rows * columns <= UNROLLED_ENTRIES).then_some((rows, columns))
    }

    /// Keeps the address arithmetic of a seldom taken path from being hoisted into the common one.
    fn without_hoisting(self) -> Self {
        Self { view: self.view.with_hint(no_hoisting_on_cpu), ..self }
    }

    fn transposed(self) -> Self {
        let (view, matrix, [rows, columns]) =
            (self.view.transposed(), self.matrix.transposed(), self.size);
        Self { view, matrix, size: [columns, rows], ..self }
    }

    fn each_entry(self, [outer, inner]: [Loops; 2], body: impl Fn(Index<'k>, Index<'k>)) {
        let (zero, [rows, columns]) = (self.vector.k.constant(0), self.size);
        outer.each(zero..rows, |i| {
            inner.each(zero..columns, |j| body(i, j));
            self.end_row();
        });
    }

    /// Offers to prefetch after a row of A or of its factors. Of a kernel that does so, no other
    /// operand looks square to the generator.
    fn end_row(self) {
        let [rows, columns] = self.size;
        if self.vector.habits.prefetches_rows && rows.known() == columns.known() {
            (self.vector.prefetch)(if self.way == Move::Load {
                Phase::Loading
            } else {
                Phase::Storing
            });
        }
    }

    fn parts(self) -> i32 {
        self.view.parts.cast_signed()
    }

    fn move_one(self, outside: Ptr<'k, T>, inside: Ptr<'k, T>) {
        let (from, to) = if self.way == Move::Load { (outside, inside) } else { (inside, outside) };
        (0..self.parts()).for_each(|part| to.at(part).store(from.at(part).load()));
    }

    fn move_run(self, outside: Ptr<'k, T>, entries: Vec<Ptr<'k, T>>) {
        let parts = |entry: Ptr<'k, T>| (0..self.parts()).map(move |part| entry.at(part));
        let inside = Vec::from_iter(entries.into_iter().flat_map(parts));
        match self.way {
            Move::Load => {
                let values = outside.load_run(inside.len() as u32);
                inside.iter().zip(values).for_each(|(to, value)| to.store(value));
            }
            Move::Store => {
                outside.store_run(&Vec::from_iter(inside.iter().map(|from| from.load())))
            }
        }
    }
}
