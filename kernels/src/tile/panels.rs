//! The blocked schedule, for one lane whose matrix is in a CPU's cache.
//!
//! A few steps run on a narrow *panel* of columns alone. Each *strip* of the columns to its right
//! then takes the panel's exchanges and updates in one pass, with the pivot rows' entries in
//! registers. The last few steps, the *tail*, run on a copy in registers.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use lanesolve_llvm::{Real, Value};

use super::exchange::{Exchanges, exchange};
use super::in_place::InPlace;
use super::search::Search;
use super::steps::{Corner, Goal, Rows, TakeSteps};
use super::system::{Phase, Tile};
use crate::arithmetic::{Divisor, Pivot, subtract_product};
use crate::loops::Loops;
use crate::matrix::{Index, Matrix, Vector};
use crate::schedule::Blocking;

/// All panels run the same instructions, which then stay in the CPU's cache of decoded ones.
const LOOPS: Loops = Loops::ROLLED;

/// [`Tile::eliminate`] in panels.
pub(super) fn eliminate<'k, T: Real>(
    tile: &Tile<'k, T>,
    blocking @ Blocking { panel, strip, slab, tail, .. }: Blocking,
    whole: Corner<'k>,
    swaps: Vector<'k, T::Int>,
    take_steps: TakeSteps<'_, 'k, T>,
) {
    let (k, tail_origin) = (tile.builder(), blocking.panels(tile.n) * panel);
    let tail_steps = tile.n - tail_origin;

    // Takes `steps`, and applies them to the columns before `end`.
    let panels = |steps: Range<Index<'k>>, end: Index<'k>| {
        LOOPS.every(panel, steps, |origin| {
            let rows = Panel::new(tile, whole.exchanges, origin, panel);
            take_steps(origin, &rows);
            LOOPS.chunks(strip, origin + panel..end, |j, strip| {
                update_strip(
                    tile,
                    whole.exchanges,
                    origin,
                    (origin, &rows.pivots.borrow()),
                    j,
                    strip,
                );
            });
        });
    };
    match slab {
        None => panels(whole.origin..tail_origin, whole.width),
        Some(slab) => LOOPS.every(slab, whole.origin..tail_origin, |start| {
            let end = (start + slab).min(tail_origin);
            panels(start..end, end);
            LOOPS.chunks(strip, end..whole.width, |j, strip| {
                LOOPS.every(panel, start..end, |origin| {
                    let pivots = Vec::from_iter((0..panel).map(|step| swaps.get(origin + step)));
                    update_strip(tile, whole.exchanges, origin, (whole.origin, &pivots), j, strip);
                });
            });
        }),
    }
    for steps in 1..=tail {
        k.when(tail_steps.eq(steps), || {
            eliminate_tail(tile, tail_origin, steps, whole, take_steps)
        });
    }

    if whole.goal == Goal::Factors {
        order_multipliers(tile, blocking, whole.exchanges, swaps);
    }
}

/// Each panel's multipliers have kept the order in which its updates needed them. This gives them
/// the later exchanges, so that they become L. The last step has no exchange.
pub(super) fn order_multipliers<'k, T: Real>(
    tile: &Tile<'k, T>,
    blocking: Blocking,
    exchanges: Exchanges,
    swaps: Vector<'k, T::Int>,
) {
    let (panel, selects) = (blocking.panel, tile.schedule.selects());
    LOOPS.every(panel, tile.all().start..blocking.panels(tile.n) * panel, |first_column| {
        let columns = tile.matrix.corner(0, first_column).in_base_register().columns(0..panel);
        LOOPS.each(first_column + panel..tile.n - 1, |step| {
            let rows = (step, swaps.get(step));
            exchanges.unless_idle(rows, || exchange(selects, &columns, rows, step + 1..tile.n));
        });
    });
}

/// The columns of one panel, from its first pivot down.
///
/// An entry takes all its updates at once, when its row becomes the pivot row or its column is
/// searched. So a pass over the rows writes two columns, however wide the panel is.
struct Panel<'a, 'k, T: Real> {
    tile: &'a Tile<'k, T>,
    exchanges: Exchanges,
    width: i32,
    height: Index<'k>,
    matrix: Cell<Matrix<'k, T>>,
    search: Search<'k, T>,
    /// The position that each step so far has exchanged with.
    pivots: RefCell<Vec<Value<'k, T::Int>>>,
}

impl<'a, 'k, T: Real> Panel<'a, 'k, T> {
    fn new(tile: &'a Tile<'k, T>, exchanges: Exchanges, origin: Index<'k>, width: i32) -> Self {
        let (height, matrix) =
            (tile.n - origin, tile.matrix.corner(origin, origin).in_base_register());
        let (search, pivots) = (Search::new(tile.builder().constant(0)), RefCell::default());
        let this =
            Self { tile, exchanges, width, height, matrix: Cell::new(matrix), search, pivots };
        this.search_column(0, |i| matrix.get(i, 0));
        this
    }

    /// Shows the search the `entry` of each row from `first` on.
    fn search_column(&self, first: i32, entry: impl Fn(Index<'k>) -> Value<'k, T>) {
        // Counting in a vector is cheaper than broadcasting the loop's counter to one.
        let k = self.tile.builder();
        let position = k.var(k.int::<T::Int>(first.into()));
        LOOPS.each(k.constant(first)..self.height, |i| {
            self.search.consider(entry(i), position.get());
            position.set(position.get() + k.int::<T::Int>(1));
        });
    }
}

impl<'k, T: Real> Rows<'k, T> for Panel<'_, 'k, T> {
    fn find_pivot(&self, k: Index<'k>) -> Value<'k, T::Int> {
        self.search.finish(&self.tile.group, k + 1)
    }

    fn each_step(&self, step: &dyn Fn(Index<'k>)) {
        (0..self.width).for_each(|k| step(self.tile.builder().constant(k)));
    }

    fn exchange(&self, k: Index<'k>, position: Value<'k, T::Int>) -> Pivot<'k, T> {
        let step = k.known().expect("a panel's steps are unrolled");
        let mut row = self.exchanges.take(&self.matrix.get().columns(0..self.width), (k, position));
        let panel = match self.exchanges {
            Exchanges::Usual => self.matrix.get().dependent_on(position),
            Exchanges::Rare => self.matrix.get(),
        };
        self.matrix.set(panel);
        self.pivots.borrow_mut().push(position);
        for j in step + 1..self.width {
            row[j as usize] = (0..step).fold(row[j as usize], |a, earlier| {
                subtract_product(a, row[earlier as usize], panel.get(earlier, j))
            });
        }
        (0..).zip(&row).for_each(|(j, &entry)| panel.set(k, j, entry));
        row[step as usize].into()
    }

    fn rank_one_update(&self, k: Index<'k>, divisor: Divisor<'k, T>) {
        let (panel, next) =
            (self.matrix.get(), k.known().expect("a panel's steps are unrolled") + 1);
        let multiply = |i, factor| {
            let product = panel.get(i, k) * factor;
            panel.set(i, k, product);
            product
        };
        let multiply_column = |factor| LOOPS.each(k + 1..self.height, |i| _ = multiply(i, factor));
        divisor.when_scaled(|| multiply_column(divisor.scale));
        (self.tile.prefetch)(Phase::Factoring);
        if next == self.width {
            return multiply_column(divisor.reciprocal);
        }
        let us = Vec::from_iter((0..next).map(|i| panel.get(i, next)));
        let updated = |i| {
            let ls =
                (0..next - 1).map(|j| panel.get(i, j)).chain([multiply(i, divisor.reciprocal)]);
            let entry =
                ls.zip(&us).fold(panel.get(i, next), |a, (l, &u)| subtract_product(a, l, u));
            panel.set(i, next, entry);
            entry
        };
        self.search_column(next, updated);
    }
}

/// Applies the steps of the panel at `origin` to the `strip` columns from `first_column`. The
/// steps' `pivots` count from row `base`.
fn update_strip<'k, T: Real>(
    tile: &Tile<'k, T>,
    exchanges: Exchanges,
    origin: Index<'k>,
    (base, pivots): (Index<'k>, &[Value<'k, T::Int>]),
    first_column: Index<'k>,
    strip: i32,
) {
    (tile.prefetch)(Phase::Factoring);
    let [l, a] = [origin, first_column].map(|j| tile.matrix.corner(base, j).in_base_register());
    let update = |i: Index<'k>, mut row: Vec<Value<'k, T>>, pivot_rows: &[Vec<_>]| {
        for (k, us) in (0..).zip(pivot_rows) {
            let l = l.get(i, k);
            row = row.iter().zip(us).map(|(&a, &u)| subtract_product(a, l, u)).collect();
        }
        (0..).zip(&row).for_each(|(j, &entry)| a.set(i, j, entry));
        row
    };
    let (top, panel, mut pivot_rows) = (origin - base, pivots.len() as i32, Vec::new());
    for (k, &pivot) in (0..panel).map(|k| top + k).zip(pivots) {
        let row = exchanges.take(&a.columns(0..strip), (k, pivot));
        pivot_rows.push(update(k, row, &pivot_rows));
    }
    LOOPS.each(top + panel..tile.n - base, |i| {
        update(i, (0..strip).map(|j| a.get(i, j)).collect(), &pivot_rows);
    });
}

/// Takes the last `steps` steps, from `origin`, on a copy in registers.
fn eliminate_tail<'k, T: Real>(
    tile: &Tile<'k, T>,
    origin: Index<'k>,
    steps: i32,
    Corner { goal, exchanges, .. }: Corner<'k>,
    take_steps: TakeSteps<'_, 'k, T>,
) {
    let (k, width) = (tile.builder(), steps + i32::from(goal == Goal::Solution));
    let goal = if tile.schedule.keeps_multipliers() { Goal::Factors } else { goal };
    let source = tile.matrix.corner(origin, origin);
    let copy = Matrix::new(k.private((steps * width) as u32), width, 1);
    let entries = || (0..steps).flat_map(|i| (0..width).map(move |j| (i, j)));
    entries().for_each(|(i, j)| copy.set(i, j, source.get(i, j)));
    let [steps, width] = [steps, width].map(|count| k.constant(count));
    let corner = Corner { origin, steps, width, goal, loops: Loops::UNROLLED, exchanges };
    take_steps(origin, &InPlace::new(tile, copy, corner));
    let results = entries().filter(|(i, j)| j >= i || goal == Goal::Factors);
    results.for_each(|(i, j)| source.set(i, j, copy.get(i, j)));
}
