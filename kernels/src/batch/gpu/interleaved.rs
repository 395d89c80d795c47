//! Rooms for systems that have one lane each and are too long for the chip.
//!
//! They lie in global scratch, where each element is followed by the same element of the next lane's
//! system. A warp that works on them therefore uses whole sectors. An operand gets there through a
//! tile in shared memory, so that its side of the move uses whole sectors too, in any layout.

use std::cell::Cell;

use lanesolve_llvm::{Number, Ptr, Real, Value};

use super::coalesce::Divider;
use super::list::Systems;
use crate::batch::block::Move;
use crate::batch::view::{Offset, View};
use crate::matrix::{Index, Matrix};

/// The elements of each system that a tile holds.
const TILE: u32 = 32;
/// A lane starts this many loads before it waits for the first.
const IN_FLIGHT: u32 = 4;

pub(super) struct Interleaved<'k, T> {
    own: Systems<'k>,
    /// The block's scratch, and how much of it has been reserved.
    scratch: Ptr<'k, T>,
    taken: Cell<Offset<'k>>,
    /// A row for each system, with an odd pitch.
    tile: Ptr<'k, T>,
}

impl<'k, T: Real> Interleaved<'k, T> {
    pub(super) fn new(own: Systems<'k>, scratch: Ptr<'k, T>) -> Self {
        let k = scratch.builder();
        let tile = k.shared(k.block_lanes() * (TILE + 1));
        Self { own, scratch, taken: Cell::new(k.constant(0)), tile }
    }

    /// The distance from one part of a complex entry to the other.
    pub(super) fn part_stride(&self) -> i32 {
        self.scratch.builder().block_lanes().cast_signed()
    }

    /// New memory for a matrix of this size, by rows. An integer takes the room of a real.
    pub(super) fn reserve<E: Number>(
        &self,
        [rows, columns]: [Index<'k>; 2],
        parts: u32,
    ) -> Matrix<'k, E> {
        let (k, entry) = (rows.builder(), parts.cast_signed() * self.part_stride());
        let first = self.scratch.at(self.taken.get()).cast::<E>().at(k.lane());
        self.taken.set(self.taken.get() + (rows * columns * entry).cast::<i64>());
        Matrix::new(first, columns * entry, entry)
    }

    /// Moves a matrix of each system. A lane without a system gets zeros.
    pub(super) fn transfer<E: Number>(
        &self,
        way: Move,
        view: View<'k, E>,
        matrix: Matrix<'k, E>,
        [rows, columns]: [Index<'k>; 2],
    ) {
        let (k, tile) = (rows.builder(), self.tile.cast::<E>());
        let (lane, lanes) = (k.lane().cast::<u32>(), k.block_lanes());
        // The elements are numbered in the order in which they lie in the operand.
        let is_down = columns.eq(1) | view.row.lt(view.column);
        let line = Divider::new(is_down.select(rows, columns).max(1).cast());
        let locate = |e: Value<'k, u32>| {
            let [outer, inner] = line.split(e / view.parts).map(Value::cast::<i32>);
            let part = (e % view.parts).cast::<i32>();
            (is_down.select(inner, outer), is_down.select(outer, inner), part)
        };
        let is_across = view.system.gt(0) & view.system.lt(is_down.select(view.row, view.column));
        let total = (rows * columns).cast::<u32>() * view.parts;

        k.repeat(0, total, TILE, |first| {
            let between_tile_and_operand = || {
                k.repeat(0, TILE * lanes, IN_FLIGHT * lanes, |start: Value<'k, u32>| {
                    let place = |round| {
                        // Adjacent lanes take adjacent addresses. In a struct of arrays, those are
                        // the parts of one entry of adjacent systems.
                        let (t, run) = (start + lane + round * lanes, lanes * view.parts);
                        let slot = is_across.select(t % run / view.parts, t / TILE);
                        let e = is_across.select(t / run * view.parts + t % view.parts, t % TILE);
                        let (i, j, part) = locate(first + e);
                        let exists = (first + e).lt(total) & slot.lt(self.own.count.cast::<u32>());
                        let global = view.at(self.own.near(slot), i, j).at(part);
                        (exists, global, tile.at(slot * (TILE + 1) + e))
                    };
                    let places = Vec::from_iter((0..IN_FLIGHT).map(place));
                    match way {
                        Move::Load => {
                            let values =
                                Vec::from_iter(places.iter().map(|&(exists, global, _)| {
                                    let value = k.var(k.constant(0).cast::<E>());
                                    k.when(exists, || value.set(global.load()));
                                    value
                                }));
                            places
                                .iter()
                                .zip(values)
                                .for_each(|(place, it)| place.2.store(it.get()));
                        }
                        Move::Store => places.iter().for_each(|&(exists, global, shared)| {
                            k.when(exists, || global.store(shared.load()));
                        }),
                    }
                });
            };
            let between_tile_and_scratch = || {
                k.repeat(0, (total - first).min(TILE), 1, |e| {
                    let (i, j, part) = locate(first + e);
                    let own = matrix.at(i, j).at(part * self.part_stride());
                    let shared = tile.at(lane * (TILE + 1) + e);
                    if way == Move::Load {
                        own.store(shared.load())
                    } else {
                        shared.store(own.load())
                    }
                });
            };
            let mut halves: [&dyn Fn(); 2] = [&between_tile_and_operand, &between_tile_and_scratch];
            if way == Move::Store {
                halves.reverse();
            }
            for half in halves {
                half();
                k.sync_block();
            }
        });
    }
}
