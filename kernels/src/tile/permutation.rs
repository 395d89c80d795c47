//! The row exchanges of a factorisation, and how each schedule applies them to right-hand sides.
//!
//! A matrix in memory turns the swaps into the source of each row once, and then permutes each
//! right-hand side in one pass. Registers cannot be indexed, so they repeat the swaps instead.

use lanesolve_llvm::internals::hints::no_hoisting_on_amd;
use lanesolve_llvm::internals::vote;
use lanesolve_llvm::{Real, Value};

use super::exchange::exchange;
use super::steps::Direction;
use super::strip::Strip;
use super::system::{Phase, Tile};
use crate::loops::Loops;
use crate::matrix::{Index, Matrix, Vector};
use crate::schedule::Kind;

/// The permutation P. Row numbers are as wide as a `T`, so that a CPU vector holds as many of each.
#[derive(Clone, Copy)]
pub(crate) struct Permutation<'k, T: Real> {
    /// Step k exchanged row k with row `swaps[k]`.
    pub(crate) swaps: Vector<'k, T::Int>,
    /// Row i of P B is row `sources[i]` of B. [`Permutation::prepare`] fills it.
    pub(crate) sources: Vector<'k, T::Int>,
}

/// Some columns of a right-hand side B.
#[derive(Clone, Copy)]
pub(crate) struct Sides<'a, 'k, T> {
    pub(crate) columns: &'a [Vector<'k, T>],
    /// Whether B is the identity. Its columns are then not read.
    pub(crate) is_identity: Value<'k, bool>,
    /// The number of the first of them in B.
    pub(crate) first: Index<'k>,
}

impl<'k, T: Real> Permutation<'k, T> {
    /// Must run between the last swap and [`apply`](Self::apply) or [`undo`](Self::undo).
    pub(crate) fn prepare(self, tile: &Tile<'k, T>) {
        if let Some(lanes @ 2..) = tile.group.lanes().known() {
            return self.trace_sources(tile, lanes);
        }
        if tile.schedule.is_lane_registers() {
            return;
        }
        tile.each_row(|i| self.sources.set(i, i.cast::<T::Int>()));
        tile.group.sync();
        // In a short column, indexing would keep a vector's lanes waiting for each other's stores.
        let (loops, selects) = match (tile.schedule.kind, tile.short_loops()) {
            (Kind::LanePanels(_), Loops::UNROLLED) => (Loops::UNROLLED, Loops::UNROLLED),
            _ => (Loops::ROLLED, tile.schedule.selects()),
        };
        tile.in_leader(|| {
            loops.each(tile.all(), |k| {
                exchange(selects, &[self.sources], (k, self.swaps.get(k)), k + 1..tile.n);
                (tile.prefetch)(Phase::Factoring);
            });
        });
    }

    /// Returns the columns of P B. They are the first of `work`, or else replace those of B.
    pub(crate) fn apply(
        self,
        tile: &Tile<'k, T>,
        b: Sides<'_, 'k, T>,
        work: Matrix<'k, T>,
    ) -> Vec<Vector<'k, T>> {
        if let Kind::GroupPanels { .. } = tile.schedule.kind {
            // B is not the identity, since this schedule inverts in place.
            let source = |i| self.sources.get(i).cast::<i32>();
            Strip::new(tile, b.columns.len() as i32).permute(b.columns, tile.gather_window, source);
            return b.columns.to_vec();
        }
        let ys = work.columns(0..b.columns.len() as i32);
        self.copy(tile, b, &ys);
        ys
    }

    /// Writes P B to `ys`.
    fn copy(self, tile: &Tile<'k, T>, b: Sides<'_, 'k, T>, ys: &[Vector<'k, T>]) {
        let k = tile.builder();
        let from_identity = |i, source: Value<'k, T::Int>| {
            for (j, y) in (0..).zip(ys) {
                let is_diagonal = source.eq((b.first + j).cast::<T::Int>());
                y.set(i, is_diagonal.select(k.real(1.0), k.real::<T>(0.0)));
            }
        };
        let from_b = |i, source: Value<'k, T::Int>| {
            ys.iter().zip(b.columns).for_each(|(y, b)| y.set(i, b.at(source).load()));
        };
        if tile.schedule.is_lane_registers() {
            return self.apply_in_registers(tile, b, ys, [&from_identity, &from_b]);
        }
        let loops = if ys.len() == 1 { tile.short_loops() } else { Loops::ROLLED };
        k.either(
            b.is_identity,
            || tile.share(Loops::ROLLED, tile.all(), |i| from_identity(i, self.sources.get(i))),
            || {
                tile.share(loops, tile.all(), |i| {
                    self.with_source(tile, i, |source| from_b(i, source))
                })
            },
        );
    }

    /// [`copy`](Self::copy) for one lane's registers. Each `fill` writes one row, given its source.
    fn apply_in_registers(
        self,
        tile: &Tile<'k, T>,
        b: Sides<'_, 'k, T>,
        ys: &[Vector<'k, T>],
        [from_identity, from_b]: [&dyn Fn(Index<'k>, Value<'k, T::Int>); 2],
    ) {
        let k = tile.builder();
        let fill = |from: &dyn Fn(_, _)| tile.each_row(|i| from(i, i.cast()));
        let swap_all = || tile.ascending(Loops::UNROLLED, tile.n, |k| self.swap(tile, ys, k));
        if tile.schedule.capacity < 5 {
            k.either(b.is_identity, || fill(from_identity), || fill(from_b));
            return swap_all();
        }
        // In a longer column of the identity, following its one 1 is cheaper than moving all of it.
        let follow = |(j, y): (i32, &Vector<'k, T>)| {
            let row = (0..tile.schedule.capacity - 1).fold(
                (b.first + j).cast::<T::Int>(),
                |row, step| {
                    let (here, other) = (k.int::<T::Int>(step.into()), self.swaps.get(step));
                    row.eq(here).select(other, row.eq(other).select(here, row))
                },
            );
            tile.each_row(|i| {
                y.set(i, row.eq(i.cast::<T::Int>()).select(k.real(1.0), k.real::<T>(0.0)))
            });
        };
        k.either(
            b.is_identity,
            || (0..).zip(ys).for_each(follow),
            || {
                fill(from_b);
                swap_all();
            },
        );
    }

    /// Writes Pᵀ y to `x`, and may overwrite `y`.
    pub(crate) fn undo(self, tile: &Tile<'k, T>, y: Vector<'k, T>, x: Vector<'k, T>) {
        if tile.schedule.is_lane_registers() {
            tile.descending(Loops::UNROLLED, |k| self.swap(tile, &[y], k));
            tile.each_row(|i| x.set(i, y.get(i)));
        } else {
            tile.each_row(|i| self.with_source(tile, i, |source| x.at(source).store(y.get(i))));
        }
    }

    /// Replaces one lane's `y` by P y. For one column that is cheaper than to
    /// [`prepare`](Self::prepare), and a CPU vector skips it if P is the identity in every lane.
    pub(crate) fn repeat_swaps(self, tile: &Tile<'k, T>, y: Vector<'k, T>) {
        let (builder, loops) = (tile.builder(), tile.short_loops());
        let (steps, moves) = (tile.all().start..tile.n - 1, builder.var(false));
        loops.each(steps.clone(), |k| {
            moves.set(moves.get() | self.swaps.get(k).ne(k.cast::<T::Int>()));
        });
        // With few rows, random matrices would often skip it too, and mispredict the branch.
        let is_needed =
            builder.constant(tile.schedule.capacity < 4) | vote(&tile.group, moves.get());
        builder.when(is_needed, || loops.each(steps, |k| self.swap(tile, &[y], k)));
    }

    /// Repeats the exchange of step `k` on these columns.
    pub(crate) fn swap(self, tile: &Tile<'k, T>, columns: &[Vector<'k, T>], k: Index<'k>) {
        let rows = (k, no_hoisting_on_amd(self.swaps.get(k)));
        exchange(tile.schedule.selects(), columns, rows, k + 1..tile.n);
    }

    /// Each lane finds the sources of its own rows.
    fn trace_sources(self, tile: &Tile<'k, T>, lanes: i32) {
        let (k, schedule) = (tile.builder(), tile.schedule);
        let slots = schedule.rows_per_lane().min((schedule.capacity - 1) / lanes + 1);
        for (slot, source) in (0..).zip(self.trace(tile, slots, Direction::Backward)) {
            let i = tile.row_in(slot);
            k.when(i.lt(tile.n), || self.sources.set(i, source.cast::<T::Int>()));
        }
    }

    /// Follows the rows of this lane's first `slots` through the swaps: forwards to where they go,
    /// or backwards to where they come from. No step waits for another lane's store.
    pub(super) fn trace(
        self,
        tile: &Tile<'k, T>,
        slots: i32,
        direction: Direction,
    ) -> Vec<Index<'k>> {
        let rows = Vec::from_iter((0..slots).map(|slot| tile.builder().var(tile.row_in(slot))));
        Loops::ROLLED.each(tile.all(), |turn| {
            let step = direction.step(turn, tile.n);
            let other = self.swaps.get(step).cast::<i32>();
            for row in &rows {
                let at = row.get();
                row.set(at.eq(step).select(other, at.eq(other).select(step, at)));
            }
        });
        rows.iter().map(|row| row.get()).collect()
    }

    /// Passes `body` the source of row `i`, through the tile's [window](Tile::gather_window).
    fn with_source(self, tile: &Tile<'k, T>, i: Index<'k>, body: impl Fn(Value<'k, T::Int>)) {
        let source = self.sources.get(i);
        tile.in_window(tile.gather_window, source.cast(), || body(source));
    }
}
