//! Fetching a later block's systems into a CPU's cache, a few lines at a time, so that memory works
//! while the solver does. A CPU drops prefetches that it has no room for, so an even pace counts.
//!
//! Packed systems are walked in the order of memory. A struct of arrays has a stream per entry,
//! too many for the CPU to foresee; each block takes a share of the entries, and fetches enough of
//! each for all the blocks that take turns.

use std::rc::Rc;

use lanesolve_llvm::{Number, Ptr, Real, Value, Var};

use super::transfer::UNROLLED_ROW;
use crate::batch::operands::WITH_B;
use crate::batch::view::{Offset, View};
use crate::batch::{Operands, Recipe};
use crate::lu::{Interlude, Phase};
use crate::{Index, MAX_N, Schedule};
use lanesolve_ops::Op;

const LINE_BYTES: i32 = 64;
/// How far beyond the next block packed systems are fetched.
const AHEAD_BYTES: u64 = 4096;
/// The lines of a run, where the pace is not known. Memory is slow to give shorter ones.
const RUN_LINES: i32 = 4;
/// Up to this many entries, a struct of arrays is fetched as it is moved.
const FEW_STREAMS: i32 = 32;
/// The right-hand sides to plan for, where their number is not known.
const USUAL_SIDES: i32 = 8;

/// Whether a [`Walk`] fetches a struct of arrays of this size.
pub(super) fn walks_across([rows, columns]: [Index<'_>; 2]) -> bool {
    columns.known() != Some(1)
        && rows
            .known()
            .is_none_or(|rows| rows * columns.known().unwrap_or(USUAL_SIDES) > FEW_STREAMS)
}

/// Whether the transfers of an n x n matrix have an interlude for each row.
pub(super) fn moves_by_rows(schedule: Schedule, n: Index<'_>) -> bool {
    !schedule.fits_registers() && n.known().is_some_and(|n| n <= UNROLLED_ROW)
}

/// Spreads the fetching over the phases of the work of the block that starts at system `first`.
pub(super) fn plan<'k, T: Real>(
    recipe: &Recipe,
    first: Offset<'k>,
    given: Operands<'k, T>,
) -> Interlude<'k> {
    let Operands { n, nrhs, a, b, x, pivots, .. } = given;
    let (k, schedule) = (n.builder(), recipe.schedule);
    let rows = if moves_by_rows(schedule, n) { n } else { k.constant(0) };
    let like_a = |view, size, turns| Walk::new(view, first, size, Pace { entries: n * n, turns });

    if recipe.has_one_column() {
        fetch_column(b, first, n);
        fetch_column(x, first, n);
    }
    if recipe.is_fused() {
        let matrix = like_a(a, [n, n], schedule.interludes(n));
        return Rc::new(move |phase| {
            if phase == Phase::Factoring {
                matrix.advance();
            }
        });
    }
    if recipe.has_one_column() {
        fetch_column(pivots, first, n);
        // Loading a row takes as long as two of the steps of adopting and of the two sweeps.
        let matrix = like_a(a, [n, n], rows * 2 + n * 3);
        return Rc::new(move |phase| {
            matrix.advance();
            if phase == Phase::Loading {
                matrix.advance();
            }
        });
    }

    let (is_factor, has_b) = (given.is(&[Op::Factor]), given.is(WITH_B));
    k.when(is_factor, || fetch_column(pivots, first, n));
    let size = [n, is_factor.select(n, nrhs.min(i64::from(MAX_N)).cast())];
    let turns = rows + schedule.interludes(n);
    let matrix = like_a(a, [n, n], turns);
    // B, or the result of a task that has none, keeps step with A until it is all there.
    let second = like_a(b.or(!has_b, x), size, turns).bounded(size);
    // Each of the two sweeps covers a half.
    let entries = schedule.abreast * schedule.blocking.map_or(1, |blocking| blocking.panel);
    let solutions =
        Walk::new(x, first, size, Pace { entries: k.constant(entries), turns: k.constant(2) });
    Rc::new(move |phase| {
        second.advance();
        match phase {
            Phase::Loading | Phase::Factoring => matrix.advance(),
            Phase::Sweeping => solutions.advance(),
            Phase::Storing => {}
        }
    })
}

/// A column is so few lines that they are fetched at once.
fn fetch_column<'k, T: Number>(view: View<'k, T>, first: Offset<'k>, n: Index<'k>) {
    let one = n.builder().constant(1);
    Walk::new(view, first, [n, one], Pace { entries: n, turns: one }).advance();
}

/// A [`Walk`] covers this many entries of each system in this many advances.
#[derive(Clone, Copy)]
struct Pace<'k> {
    entries: Index<'k>,
    turns: Index<'k>,
}

/// Meets a [`Pace`] that is not known during generation: an advance earns, and a run costs.
#[derive(Clone, Copy)]
struct Account<'k> {
    income: Index<'k>,
    cost: Index<'k>,
    balance: Var<'k, i32>,
}

/// A distance in elements that may wrap: a walk passes the batch's end, where it does no harm.
type Distance<'k> = Value<'k, u64>;

/// Runs of cache lines, at a constant distance.
struct Walk<'k, T> {
    start: Ptr<'k, T>,
    lines: i32,
    /// The elements by which a run takes a packed walk further.
    progress: i32,
    /// From one run to the next.
    step: Distance<'k>,
    cursor: Var<'k, u64>,
    end: Option<Distance<'k>>,
    /// Without one, each advance is one run.
    account: Option<Account<'k>>,
}

impl<'k, T: Number> Walk<'k, T> {
    const LINE: i32 = LINE_BYTES / size_of::<T>() as i32;

    /// The walk of the block that starts at system `first`.
    fn new(view: View<'k, T>, first: Offset<'k>, size: [Index<'k>; 2], pace: Pace<'k>) -> Self {
        let (k, first, [rows, columns]) = (first.builder(), first.cast::<u64>(), size);
        let lanes = u64::from(k.block_lanes());
        let income = pace.entries * k.block_lanes().cast_signed();
        let even = divide_up(income, pace.turns).known();
        // Runs may overlap, so that the walk takes all its turns.
        let progress = even.unwrap_or(RUN_LINES * Self::LINE);
        let lines = (progress - 1) / Self::LINE + 1;
        let account = even.is_none().then(|| Account {
            income,
            cost: pace.turns * progress,
            balance: k.uniform_var(0),
        });

        // From one system to the next, on average. A view with wide gaps gains little by it.
        let spacing = view.is_untiled().select(view.system, view.tile >> view.shift).cast::<u64>();
        let mut start = (first + lanes) * spacing + AHEAD_BYTES / size_of::<T>() as u64;
        let mut step = k.constant(progress as u64);
        if walks_across(size) {
            let is_across = view.is_untiled() & view.system.eq(1);
            let stream = columns.eq(1).select(view.row, view.row.min(view.column)).cast::<u64>();
            let run = (lines * Self::LINE) as u64;
            let share = divide_up(rows * columns, k.constant((run / lanes) as i32)).cast::<u64>();
            let first_entry = first % run / lanes * share;
            start = is_across.select(first - first % run + run + first_entry * stream, start);
            step = is_across.select(stream, step);
        }
        let (start, cursor) = (view.data.at(start), k.uniform_var(0));
        Self { start, lines, progress, step, cursor, end: None, account }
    }

    /// The same walk, which stops once it has covered systems of this size.
    fn bounded(self, [rows, columns]: [Index<'k>; 2]) -> Self {
        let k = rows.builder();
        let elements = rows * columns * k.block_lanes().cast_signed();
        let runs = divide_up(elements, k.constant(self.progress));
        Self { end: Some(runs.cast::<u64>() * self.step), ..self }
    }

    fn advance(&self) {
        let Some(Account { income, cost, balance }) = self.account else { return self.fetch_run() };
        balance.set(balance.get() + income);
        income.builder().repeat(0, balance.get(), cost, |_| {
            self.fetch_run();
            balance.set(balance.get() - cost);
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
