//! Software prefetching: while a block is solved, a later block's systems are fetched into the
//! CPU's cache. A CPU drops the prefetches that it has no room for, so they are spread evenly over
//! the block's work, a few cache lines at a time.
//!
//! Packed systems are fetched in the order of memory. A struct of arrays has one stream for each
//! entry, which is more than the CPU's own prefetcher can follow. There each block takes a share of
//! the entries, and fetches enough of each for several blocks.

use std::cell::Cell;
use std::rc::Rc;

use lanesolve_llvm::{Number, Ptr, Real, Value, Var};
use lanesolve_ops::{Extent, Role};

use crate::batch::launch::Launch;
use crate::batch::plan::Plan;
use crate::batch::spec::Spec;
use crate::batch::view::{Offset, View};
use crate::matrix::Index;
use crate::schedule::{Kind, MAX_N};
use crate::team::BAND_STEPS;
use crate::tile::{Phase, Prefetch};

/// A row of up to this known length moves without a loop, and is followed by a prefetch.
pub(super) const UNROLLED_ROW: i32 = 32;
const LINE_BYTES: i32 = 64;
/// The least prefetch distance for packed systems. Larger blocks fetch the next block.
const AHEAD_BYTES: u64 = 4096;
/// The lines that are fetched together if the rate is not known. Memory is slow to give fewer.
const RUN_LINES: i32 = 4;
/// Up to this many entries, a struct of arrays is prefetched by its transfer instead.
const FEW_STREAMS: i32 = 32;
/// The right-hand sides to plan for, where their number is not known.
const USUAL_SIDES: i32 = 8;

/// Whether a [`Stream`] prefetches a struct of arrays of this size.
pub(super) fn covers_struct_of_arrays([rows, columns]: [Index<'_>; 2]) -> bool {
    columns.known() != Some(1)
        && rows
            .known()
            .is_none_or(|rows| rows * columns.known().unwrap_or(USUAL_SIDES) > FEW_STREAMS)
}

/// Whether the transfers of an n x n matrix offer to prefetch after each row.
pub(super) fn is_called_for_rows(Spec { family, schedule, .. }: Spec, n: Index<'_>) -> bool {
    // Where n is not known, only a family with one column can tell the matrix from the other operands.
    !schedule.fits_cpu_registers()
        && n.known().map_or(family.has_one_column(), |n| n <= UNROLLED_ROW)
}

/// Spreads the fetching over the phases of the work of the block that starts at system `first`.
pub(super) fn plan<'k, T: Real>(
    spec @ Spec { family, schedule, .. }: Spec,
    first: Offset<'k>,
    launch: Launch<'k, T>,
) -> Prefetch<'k> {
    let Launch { n, nrhs, a, b, x, pivots, .. } = launch;
    let k = n.builder();
    let rows = if is_called_for_rows(spec, n) { n } else { k.constant(0) };
    let like_a = |view, size, calls| Stream::new(view, first, size, Rate { entries: n * n, calls });

    if family.has_one_column() {
        fetch_column(b, first, n);
        fetch_column(x, first, n);
    }
    // A call counts for about as long as the work before it takes.
    let (sweep, is_in_panels) = (schedule.sweep_points(n), schedule.sweeps_in_panels());
    if family.is_fused {
        let weight = move |phase| match phase {
            // A small matrix has too few lines to spread further.
            _ if schedule.capacity <= 8 => i32::from(phase == Phase::Factoring),
            Phase::Factoring => 4,
            Phase::Sweeping if is_in_panels => 3,
            Phase::Loading => 2,
            _ => 1,
        };
        let calls = rows * weight(Phase::Loading)
            + schedule.prefetch_points(n) * weight(Phase::Factoring)
            + sweep * weight(Phase::Sweeping);
        let matrix = like_a(a, [n, n], calls);
        return Rc::new(move |phase| matrix.advance_by(weight(phase)));
    }
    if family.has_one_column() {
        fetch_column(pivots, first, n);
        let weight = move |phase| match phase {
            Phase::Loading if is_in_panels => 2,
            Phase::Sweeping if is_in_panels => 3,
            _ => 1,
        };
        // Factors that are read in place are not loaded, so the other phases must fetch them all.
        let matrix = like_a(a, [n, n], n + sweep * 2 * weight(Phase::Sweeping)).bounded([n, n]);
        return Rc::new(move |phase| matrix.advance_by(weight(phase)));
    }

    k.when(launch.is_any(|op| op.writes(Role::Pivots)), || fetch_column(pivots, first, n));
    let (has_b, size) =
        (launch.is_any(|op| op.reads(Role::B)), [n, nrhs.min(i64::from(MAX_N)).cast()]);
    let calls = rows + schedule.prefetch_points(n);
    let matrix = like_a(a, [n, n], calls);
    // B, or X if there is no B, is fetched at the rate of A until all of it is there.
    let second = like_a(b.or(!has_b, x), size, calls).bounded(size);
    // X is fetched during the sweeps, half of it in each of the two.
    let panel = if let Kind::LanePanels(blocking) = schedule.kind { blocking.panel } else { 1 };
    // A sweep in registers is so short that only its first step prefetches, for all of them.
    let together = if schedule.fits_cpu_registers() { schedule.capacity } else { 1 };
    let entries = k.constant(schedule.interleave() * panel * together);
    let (solutions, steps) =
        (Stream::new(x, first, size, Rate { entries, calls: k.constant(2) }), Cell::new(0));
    Rc::new(move |phase| {
        if phase == Phase::Sweeping && steps.replace(steps.get() + 1) % together != 0 {
            return;
        }
        second.advance();
        match phase {
            Phase::Loading | Phase::Factoring => matrix.advance(),
            Phase::Sweeping => solutions.advance(),
            Phase::Storing => {}
        }
    })
}

/// Spreads the fetching of every operand over the [steps](crate::team::Team::steps) of the block
/// that starts at system `first`. At most a `panel` of right-hand sides is fetched.
pub(super) fn over_steps<'k, T: Real>(
    plan: Plan,
    first: Offset<'k>,
    launch: Launch<'k, T>,
    panel: u32,
) -> Rc<dyn Fn() + 'k> {
    let (k, calls, mut streams) = (first.builder(), launch.m.min(launch.n), Vec::new());
    let calls = if plan.is_band() { (launch.n + (BAND_STEPS - 1)) / BAND_STEPS } else { calls };
    for (operand, applies) in launch.distinct_operands(|it| !it.role.is_integer()) {
        let parts = operand.entry_bytes(plan.scalar) / size_of::<T>() as u32;
        let [rows, columns] = launch.size_of(operand);
        let columns = match operand.extents[1] {
            Extent::Nrhs => columns.min(i64::from(panel)),
            _ => columns,
        };
        let size = [rows.cast::<i32>() * parts.cast_signed(), columns.cast()];
        let view = launch.view(operand.role).of_parts(parts);
        if size[1].known() == Some(1) && !plan.is_band() {
            k.when(applies, || fetch_column(view, first, size[0]));
        } else {
            let rate = Rate { entries: size[0] * size[1], calls };
            streams.push((applies, Stream::new(view, first, size, rate)));
        }
    }
    Rc::new(move || streams.iter().for_each(|(applies, it)| k.when(*applies, || it.advance())))
}

/// A column is so few lines that they are fetched at once.
fn fetch_column<'k, T: Number>(view: View<'k, T>, first: Offset<'k>, n: Index<'k>) {
    let one = n.builder().constant(1);
    Stream::new(view, first, [n, one], Rate { entries: n, calls: one }).advance();
}

/// A [`Stream`] covers `entries` entries of each system in `calls` calls of [`Stream::advance`].
#[derive(Clone, Copy)]
struct Rate<'k> {
    entries: Index<'k>,
    calls: Index<'k>,
}

/// Spreads prefetches evenly when the [`Rate`] is only known at run time. Each call adds `refill`
/// tokens, and each run of lines takes `cost` of them.
#[derive(Clone, Copy)]
struct TokenBucket<'k> {
    refill: Index<'k>,
    cost: Index<'k>,
    tokens: Var<'k, i32>,
}

/// A distance in elements that may wrap: prefetches pass the batch's end, where they do no harm.
type Distance<'k> = Value<'k, u64>;

/// The prefetches for one operand: runs of cache lines, at a constant distance.
struct Stream<'k, T> {
    start: Ptr<'k, T>,
    lines: i32,
    /// The elements of a packed batch that one run accounts for.
    progress: i32,
    /// From one run to the next.
    step: Distance<'k>,
    cursor: Var<'k, u64>,
    end: Option<Distance<'k>>,
    /// Without one, each call fetches one run.
    bucket: Option<TokenBucket<'k>>,
}

impl<'k, T: Number> Stream<'k, T> {
    const LINE: i32 = LINE_BYTES / size_of::<T>() as i32;

    /// The stream of the block that starts at system `first`.
    fn new(view: View<'k, T>, first: Offset<'k>, size: [Index<'k>; 2], rate: Rate<'k>) -> Self {
        let (k, first, [rows, columns]) = (first.builder(), first.cast::<u64>(), size);
        let lanes = u64::from(k.block_lanes());
        let refill = rate.entries * k.block_lanes().cast_signed();
        let even = divide_up(refill, rate.calls).known();
        // Runs may overlap, so that every call has one to fetch.
        let progress = even.unwrap_or(RUN_LINES * Self::LINE);
        let lines = (progress - 1) / Self::LINE + 1;
        let bucket = even.is_none().then(|| TokenBucket {
            refill,
            cost: rate.calls * progress,
            tokens: k.uniform_var(0),
        });

        // The average distance between systems. A view with wide gaps gains little from prefetching.
        let spacing = view.is_untiled().select(view.system, view.tile >> view.shift).cast::<u64>();
        let ahead = (spacing * lanes).max(AHEAD_BYTES / size_of::<T>() as u64);
        let mut start = first * spacing + ahead;
        let mut step = k.constant(progress as u64);
        if covers_struct_of_arrays(size) {
            let is_struct_of_arrays = view.is_untiled() & view.system.eq(1);
            let pitch = columns.eq(1).select(view.row, view.row.min(view.column)).cast::<u64>();
            let run = (lines * Self::LINE) as u64;
            let share = divide_up(rows * columns, k.constant((run / lanes) as i32)).cast::<u64>();
            let first_entry = first % run / lanes * share;
            start =
                is_struct_of_arrays.select(first - first % run + run + first_entry * pitch, start);
            step = is_struct_of_arrays.select(pitch, step);
        }
        let (start, cursor) = (view.data.at(start), k.uniform_var(0));
        Self { start, lines, progress, step, cursor, end: None, bucket }
    }

    /// The same stream, which stops once it has covered systems of this size.
    fn bounded(self, [rows, columns]: [Index<'k>; 2]) -> Self {
        let k = rows.builder();
        let elements = rows * columns * k.block_lanes().cast_signed();
        let runs = divide_up(elements, k.constant(self.progress));
        Self { end: Some(runs.cast::<u64>() * self.step), ..self }
    }

    fn advance(&self) {
        self.advance_by(1);
    }

    /// As so many calls of [`advance`](Self::advance).
    fn advance_by(&self, calls: i32) {
        let Some(TokenBucket { refill, cost, tokens }) = self.bucket else {
            return (0..calls).for_each(|_| self.fetch_run());
        };
        tokens.set(tokens.get() + refill * calls);
        refill.builder().repeat(0, tokens.get(), cost, |_| {
            self.fetch_run();
            tokens.set(tokens.get() - cost);
        });
    }

    fn fetch_run(&self) {
        let cursor = self.cursor.get();
        (0..self.lines).for_each(|line| self.start.at(cursor).at(line * Self::LINE).prefetch());
        // A branch here would cut the steps of an unrolled factorisation apart.
        self.cursor.set(self.end.map_or(cursor + self.step, |end| end.min(cursor + self.step)));
    }
}

fn divide_up<'k>(dividend: Index<'k>, divisor: Index<'k>) -> Index<'k> {
    ((dividend + divisor - 1).cast::<u32>() / divisor.cast::<u32>()).cast()
}
