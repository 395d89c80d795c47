//! Moving a GPU block's systems between global and shared memory.
//!
//! Consecutive lanes take consecutive addresses of the batch, whichever of its three axes that runs
//! along, so every sector is fetched once and used whole.

use lanesolve_llvm::internals::{is_aligned, load_aligned, start_copy, store_aligned};
use lanesolve_llvm::{Number, Ptr, Value};

use super::list::Systems;
use crate::batch::block::{Area, Move};
use crate::batch::view::View;
use crate::tile::WIDE_BYTES;

/// The unit in which a GPU fetches global memory.
pub(super) const SECTOR_BYTES: u32 = 32;
/// In a loop, a lane starts this many loads before it waits for the first.
const IN_FLIGHT: u32 = 4;
/// The same for the bulk of a packed matrix, where a load takes little code and no predicate.
const BULK_IN_FLIGHT: u32 = 16;

/// The places within a sector at which a block of `systems` systems may start.
pub(super) fn skews(systems: u32, element_bytes: u32) -> u32 {
    let per_sector = SECTOR_BYTES / element_bytes;
    if systems.is_multiple_of(per_sector) { 1 } else { per_sector }
}

/// A number of elements within a block.
type Count<'k> = Value<'k, u32>;

pub(super) struct Transfer<'k, T> {
    pub(super) way: Move,
    pub(super) view: View<'k, T>,
    pub(super) area: Area<'k, T>,
    /// The rows and columns of each system.
    pub(super) size: [Count<'k>; 2],
    pub(super) most_rows: u32,
    /// The block has room for `systems` systems, and holds its `own`.
    pub(super) systems: u32,
    pub(super) own: Systems<'k>,
    /// How many systems of a struct of arrays are interleaved across the lanes. It is a power
    /// of two that divides `systems`.
    pub(super) interleave: u32,
    /// Whether it is a load that only starts its copies.
    pub(super) is_async: bool,
    /// Whether it moves A or its like, and so is long enough to repay more code.
    pub(super) is_matrix: bool,
}

/// A transfer whose shape is known during generation. Distances are in elements.
#[derive(Clone, Copy)]
struct Known {
    rows: u32,
    columns: u32,
    /// The distances between rows and between systems on chip.
    row: u32,
    system: u32,
    /// The elements that one access moves.
    run: u32,
}

/// One element to move.
struct Element<'k, T> {
    exists: Value<'k, bool>,
    global: Ptr<'k, T>,
    shared: Ptr<'k, T>,
}

impl<'k, T: Number> Transfer<'k, T> {
    pub(super) fn emit(&self) {
        let (k, view, [rows, columns]) = (self.own.first.builder(), self.view, self.size);
        let is_vector = columns.eq(1);
        let is_packed = !self.own.is_listed
            & view.is_untiled()
            & view.spans(view.system, (rows * columns).cast::<i64>())
            & view.spans(view.row, columns.cast::<i64>())
            & (is_vector | view.spans(view.column, 1));
        let start = view.data.at(self.own.first * (rows * columns * view.parts).cast::<i64>());
        let general = || {
            let strided = |is_listed| self.strided(self.own.known_as_listed(is_listed), is_vector);
            k.either(self.own.is_listed, || strided(true), || strided(false));
        };
        let Some(known) = self.known() else {
            return k.either(is_packed, || self.packed(start), general);
        };
        // The last block and a misaligned batch take the general path, which is as frugal with sectors.
        let is_full = self.own.count.eq(self.systems.cast_signed());
        let is_whole = is_packed & is_full & is_aligned(start, known.run);
        k.either(is_whole, || self.whole(start, known), general);
    }

    /// The sizes and the strides on chip, if they are known, and a block is whole sectors.
    fn known(&self) -> Option<Known> {
        let [rows, columns] = self.size.map(|it| it.known());
        let ([row, column], system) =
            (self.area.all.0.strides().map(|it| it.known()), self.area.all.1.known());
        let (rows, columns, row, system) =
            (rows?, columns?, row?.cast_unsigned(), system?.cast_unsigned());
        let is_plain = (column?.cast_unsigned() == self.view.parts || columns == 1)
            && skews(self.systems, size_of::<T>() as u32) == 1;
        // The parts of a complex entry count as columns.
        let columns = columns * self.view.parts;
        // A run must not cross any padding, and must be aligned on chip.
        let fits = |run: &u32| match (row == columns, system == rows * columns) {
            (true, true) => true,
            (true, false) => [rows * columns, system].iter().all(|it| it % run == 0),
            (false, _) => [columns, row, system].iter().all(|it| it % run == 0),
        };
        let run = [WIDE_BYTES / size_of::<T>() as u32, 2].into_iter().find(fits).unwrap_or(1);
        is_plain.then_some(Known { rows, columns, row, system, run })
    }

    /// Moves a full, packed block without a loop, so that all its loads are in flight at once.
    fn whole(&self, start: Ptr<'k, T>, Known { rows, columns, row, system, run }: Known) {
        let (k, entries) = (start.builder(), rows * columns);
        let (step, total, own) =
            (k.block_lanes() * run, entries * self.systems, k.lane().cast::<u32>() * run);
        let place = |e: Count<'k>| {
            e + e / columns * (row - columns) + e / entries * system.wrapping_sub(rows * row)
        };
        // Every round then has the same pattern, and differs from the first by a constant.
        let repeats = step % entries == 0 || (entries % step == 0 && step % columns == 0);
        let memory = self.area.all.0.at(0, 0);
        let round = |first: u32| Element {
            exists: k.constant(first + step <= total) | own.lt(total - first),
            global: start.at(own).at(first),
            shared: match repeats {
                true => memory.at(place(own).cast::<i32>()).at(place(k.constant(first))),
                false => memory.at(place(own + first).cast::<i32>()),
            },
        };
        self.move_together(run, (0..total).step_by(step as usize).map(round));
    }

    /// Moves a block whose systems are one run of memory from `start`, in loops.
    fn packed(&self, start: Ptr<'k, T>) {
        let (k, [rows, columns], (matrices, system)) = (start.builder(), self.size, self.area.all);
        let [by_entries, by_columns] = [rows * columns, columns].map(Divider::new);
        let [row, column] = matrices.strides().map(Value::cast::<u32>);
        // The padding after each row, and after each system. It wraps if it is negative.
        let (after_row, after_system) = (row - columns * column, system.cast::<u32>() - rows * row);
        let locate = |exists, first: Count<'k>, ahead: u32| {
            let [e, part] = self.entry_of(first + ahead);
            let slot = self.chunk_of(e, by_entries)[0];
            let place = e * column + by_columns.split(e)[0] * after_row + slot * after_system;
            let place = place + part;
            let global = start.at(first.cast::<i32>()).at(ahead);
            Element { exists, global, shared: matrices.at(0, 0).at(place.cast::<i32>()) }
        };

        // Most of a matrix moves without a test for its ends. A skewed first round is left out.
        let end = rows * columns * self.view.parts * self.own.count.cast::<u32>();
        let lane = k.lane().cast::<u32>();
        let (lanes, skew) = (k.block_lanes(), self.skew());
        let (head, mut bulk) = ((k.constant(0) - skew) % lanes, k.constant(0));
        if self.is_matrix && columns.known().is_none() {
            let step = BULK_IN_FLIGHT * lanes;
            bulk = (end - head.min(end)) / step * step;
            k.repeat(head, head + bulk, step, |first| {
                let round = |round| locate(k.constant(true), first + lane, round * lanes);
                self.move_together(1, (0..BULK_IN_FLIGHT).map(round));
            });
        }
        self.deal(end - bulk, |e| {
            let e = e + e.cast::<i32>().ge(head.cast::<i32>()).select(bulk, 0);
            locate(e.lt(end), e, 0)
        });
    }

    /// Moves a block of any layout.
    fn strided(&self, own: Systems<'k>, is_vector: Value<'k, bool>) {
        let (k, view, [rows, columns]) = (self.own.first.builder(), self.view, self.size);
        let is_down = is_vector | view.row.lt(view.column);
        let is_across = !own.is_listed
            & view.system.gt(0)
            & view.system.lt(is_down.select(view.row, view.column));
        // Neighbouring lanes take one entry of 2^shift neighbouring systems.
        let shift = is_across.select(self.interleave.ilog2(), 0);
        let is_by_columns = is_down & !(is_across & k.constant(self.interleave > 1));
        let is_square = rows.eq(columns).known() == Some(true);
        let line = if is_square { rows } else { is_by_columns.select(rows, columns) };
        let [by_entries, by_line] = [rows * columns, line].map(Divider::new);
        let (total, (matrices, stride)) = (rows * columns * self.systems, self.area.all);
        self.deal(total * view.parts, |e| {
            let [e, part] = self.entry_of(e);
            let [chunk, entry] = self.chunk_of(e >> shift, by_entries);
            let slot = (chunk << shift) | (e - ((e >> shift) << shift));
            let [outer, inner] = by_line.split(entry).map(Value::cast::<i32>);
            let (i, j) = (is_by_columns.select(inner, outer), is_by_columns.select(outer, inner));
            Element {
                exists: e.lt(total) & slot.lt(own.count.cast::<u32>()),
                global: view.at(own.near(slot), i, j).at(part),
                shared: matrices.at(i, j).at(slot.cast::<i32>() * stride).at(part),
            }
        });
    }

    /// Splits `e` elements into whole entries and parts.
    fn entry_of(&self, e: Count<'k>) -> [Count<'k>; 2] {
        if self.view.parts == 1 { [e, e.builder().constant(0)] } else { [e >> 1, e & 1] }
    }

    /// Splits `e` into whole systems and entries. A block with one system needs no division.
    fn chunk_of(&self, e: Count<'k>, by_entries: Divider<'k>) -> [Count<'k>; 2] {
        if self.systems == 1 { [e.builder().constant(0), e] } else { by_entries.split(e) }
    }

    /// How many elements into a sector the block's first system starts.
    fn skew(&self) -> Count<'k> {
        match skews(self.systems, size_of::<T>() as u32) {
            1 => self.own.first.builder().constant(0),
            skews => self.view.offset(self.own.first).cast::<u32>() % skews,
        }
    }

    /// Deals the numbers below `total` to the block's lanes, and moves what `locate` finds for each.
    /// The lanes start at a sector's start, so the first numbers may have wrapped below zero.
    fn deal(&self, total: Count<'k>, locate: impl Fn(Count<'k>) -> Element<'k, T>) {
        let (k, skew) = (self.own.first.builder(), self.skew());
        let most = self.size[1]
            .known()
            .map(|columns| self.most_rows * columns * self.view.parts * self.systems);
        let rounds = most.map_or(IN_FLIGHT, |most| most.div_ceil(k.block_lanes()));
        let together =
            if self.way == Move::Load { rounds.div_ceil(rounds.div_ceil(IN_FLIGHT)) } else { 1 };
        k.repeat(0, total + skew, together * k.block_lanes(), |start| {
            let first = start + k.lane().cast::<u32>() - skew;
            self.move_together(
                1,
                (0..together).map(|round| locate(first + round * k.block_lanes())),
            );
        });
    }

    /// Moves a run of `len` adjacent elements at each of `elements`. It starts to read them all
    /// before it writes the first.
    fn move_together(&self, len: u32, elements: impl Iterator<Item = Element<'k, T>>) {
        let k = self.own.first.builder();
        if self.is_async {
            return elements
                .for_each(|it| k.when(it.exists, || start_copy(it.global, it.shared, len)));
        }
        let read = |Element { exists, global, shared }| {
            let (from, to) =
                if self.way == Move::Load { (global, shared) } else { (shared, global) };
            let run = Vec::from_iter((0..len).map(|_| k.var(k.constant(0).cast::<T>())));
            k.when(exists, || {
                run.iter().zip(load_aligned(from, len)).for_each(|(to, it)| to.set(it))
            });
            (exists, to, run)
        };
        for (exists, to, run) in Vec::from_iter(elements.map(read)) {
            k.when(exists, || store_aligned(to, &Vec::from_iter(run.iter().map(|it| it.get()))));
        }
    }
}

/// Divides many small numbers by one. A GPU has no integer divider, so a divisor that is not known
/// is inverted once. It is exact while dividend times divisor is below 2³¹.
#[derive(Clone, Copy)]
pub(super) struct Divider<'k> {
    divisor: Count<'k>,
    /// 2³¹ / divisor, rounded up.
    inverse: Count<'k>,
}

impl<'k> Divider<'k> {
    pub(super) fn new(divisor: Count<'k>) -> Self {
        Self { divisor, inverse: (divisor + (u32::MAX >> 1)) / divisor }
    }

    /// The quotient and the remainder.
    pub(super) fn split(self, dividend: Count<'k>) -> [Count<'k>; 2] {
        let quotient = match self.divisor.known() {
            Some(divisor) => dividend / divisor,
            None => (((dividend << 1).cast::<u64>() * self.inverse.cast::<u64>()) >> 32).cast(),
        };
        [quotient, dividend - quotient * self.divisor]
    }
}
