//! A GPU's half of a [`Frame`](crate::batch::Frame): how a block deals its lanes and its memory to
//! its systems.
//!
//! A single lane has its rooms in registers, and moves them through shared memory. A group has them
//! in shared memory, apart from the largest ones if one system does not fit: those are in global
//! scratch. A group without a system keeps step with its warp, on operands of zeros. A band is
//! too long for all that, so its lane has it in [`Interleaved`] scratch.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::rc::Rc;

use lanesolve_llvm::internals::hints::no_hoisting_on_amd;
use lanesolve_llvm::internals::lockstep_group;
use lanesolve_llvm::{Builder, LaneGroup, Number, Ptr, Real, Value};
use lanesolve_ops::Key;

use super::coalesce::{SECTOR_BYTES, Transfer};
use super::interleaved::Interleaved;
use super::list::Systems;
use super::shape::SHARED_BYTES;
use crate::batch::block::{Area, Move};
use crate::batch::frame::Space;
use crate::batch::launch::Launch;
use crate::batch::plan::{Plan, Room};
use crate::batch::view::{Offset, View};
use crate::loops::Loops;
use crate::matrix::{Index, Matrix};
use crate::team::Team;

/// The right-hand sides that are on chip at once. They fill a sector of `f64`.
const PANEL: u32 = Key::BAND_SPARE_ROWS - 1;
/// The lanes of a block, unless a team has more, or shared memory holds too few systems for them.
const BLOCK_LANES: u32 = 64;

/// The size of a kernel's blocks.
#[derive(Clone, Copy)]
pub(in crate::batch) struct Layout {
    plan: Plan,
    pub(in crate::batch) panel: u32,
    pub(in crate::batch) lanes: u32,
    pub(in crate::batch) systems: u32,
    /// The rooms that are in global scratch, one bit each.
    spilled: u32,
}

impl Layout {
    pub(in crate::batch) fn new(plan: Plan, warp: u32) -> Self {
        let (rooms, panel) = (plan.program.rooms, plan.panel(PANEL));
        let mut layout = Self { plan, panel, lanes: plan.lanes, systems: 1, spilled: 0 };
        if plan.is_band() {
            return Self { systems: warp, ..layout };
        }
        loop {
            let fitting = SHARED_BYTES / layout.system_bytes();
            let least = warp.div_ceil(layout.lanes);
            if fitting >= least {
                let systems = BLOCK_LANES.div_ceil(layout.lanes).min(1 << fitting.ilog2());
                return Self { systems: if layout.lanes > warp { 1 } else { systems }, ..layout };
            }
            if least > 1 {
                layout.lanes *= 2;
                continue;
            }
            let on_chip = (0..rooms.len()).filter(|&index| !layout.is_spilled(index));
            let largest = on_chip.min_by_key(|&index| Reverse(layout.stride(rooms[index])));
            layout.spilled |= 1 << largest.expect("a system without rooms fits");
        }
    }

    /// The reals of global scratch that a block needs, as [`Key::scratch`] counts them.
    pub(in crate::batch) fn scratch(self) -> u32 {
        if self.plan.is_band() {
            return self.plan.parts(self.plan.program.rooms[0]) * self.systems;
        }
        self.scratch_before(self.plan.program.rooms.len()) * self.systems
    }

    fn is_spilled(self, index: usize) -> bool {
        self.spilled >> index & 1 == 1
    }

    /// The reals of a system's scratch that the rooms before this one take.
    fn scratch_before(self, index: usize) -> u32 {
        let rooms = self.plan.program.rooms[..index].iter().enumerate();
        let len = |&room| self.plan.padded_len(room, self.panel) * self.plan.parts(room);
        let spilled = rooms.filter(|&(index, _)| self.is_spilled(index));
        spilled.map(|(_, room)| len(room).next_multiple_of(SECTOR_BYTES)).sum()
    }

    fn is_in_registers(self) -> bool {
        self.lanes == 1 && self.plan.loops() == Loops::UNROLLED
    }

    /// Whether a room on chip takes shared memory of its own.
    fn is_shared(self, room: Room) -> bool {
        (room.is_moved || room.is_in_memory) && !room.is_result || !self.is_in_registers()
    }

    fn system_bytes(self) -> u32 {
        let rooms = self.plan.program.rooms.iter().enumerate();
        let shared =
            rooms.filter(|&(index, &room)| !self.is_spilled(index) && self.is_shared(room));
        let reals: u32 = shared.map(|(_, &room)| self.stride(room)).sum();
        reals * self.plan.scalar.real().bytes() + 4 * self.stride(self.plan.integers())
    }

    /// The entries from one row to the next in shared memory. If that is odd, a group's lanes meet
    /// in no bank, whether they go along a row or down a column.
    fn pitch(self, room: Room) -> u32 {
        self.plan.capacity(room.sides[1], self.panel) | u32::from(self.lanes > 1)
    }

    /// The reals from one system to the next in shared memory. An odd multiple of a group's lanes
    /// keeps the groups of a warp out of each other's banks.
    fn stride(self, room: Room) -> u32 {
        let entries = self.plan.capacity(room.sides[0], self.panel) * self.pitch(room);
        let unit = if self.lanes < 32 { self.lanes } else { 1 };
        (entries.div_ceil(unit) | 1) * unit * self.plan.parts(room)
    }
}

/// One lane's place in its block.
pub(in crate::batch) struct Rooms<'k, T> {
    pub(in crate::batch) layout: Layout,
    pub(in crate::batch) has_system: Value<'k, bool>,
    k: &'k Builder,
    own: Systems<'k>,
    /// Which of the block's systems this lane works on.
    slot: Index<'k>,
    group: LaneGroup<'k>,
    scratch: Ptr<'k, T>,
    interleaved: Option<Interleaved<'k, T>>,
    /// The shared memory of the first room.
    first_stage: OnceCell<Option<Area<'k, T>>>,
}

impl<'k, T: Real> Rooms<'k, T> {
    pub(in crate::batch) fn new(
        layout @ Layout { lanes, systems, .. }: Layout,
        launch: Launch<'k, T>,
        own: Systems<'k>,
    ) -> (Self, Team<'k>) {
        let k = launch.n.builder();
        let group = match lanes {
            1 => LaneGroup::solo(k),
            _ if Some(lanes) <= k.target().warp_lanes() => lockstep_group(k, lanes),
            _ => LaneGroup::block(k),
        };
        let slot = if systems == 1 { k.constant(0) } else { k.lane() >> lanes.ilog2() as i32 };
        let has_system = k.constant(systems == 1) | slot.lt(own.count);
        let mut len = k.constant(i64::from(layout.scratch()));
        if layout.plan.is_band() {
            let rows = launch.m + launch.lower + Key::BAND_SPARE_ROWS.cast_signed();
            len = len * (rows * launch.n).cast::<i64>();
        }
        let scratch = launch.scratch.at(k.block().cast::<i64>() * len);
        let interleaved = layout.plan.is_band().then(|| Interleaved::new(own, scratch));
        let (loops, prefetch) = (layout.plan.loops(), Rc::new(|| {}));
        let team = Team { k, group: group.clone(), lanes: lanes.cast_signed(), loops, prefetch };
        let first_stage = OnceCell::new();
        (Self { layout, has_system, k, own, slot, group, scratch, interleaved, first_stage }, team)
    }

    /// The number of this lane's system, if it has one.
    pub(in crate::batch) fn system(&self) -> Offset<'k> {
        self.own.at(self.slot)
    }

    /// The distance from one part of a complex entry to the other.
    pub(in crate::batch) fn part_stride(&self) -> i32 {
        self.interleaved.as_ref().map_or(1, Interleaved::part_stride)
    }

    /// The memory of one of the program's rooms, which has this size in the launch.
    pub(in crate::batch) fn room(&self, index: usize, size: [Index<'k>; 2]) -> Space<'k, T> {
        let (layout, rooms) = (self.layout, self.layout.plan.program.rooms);
        if !layout.is_spilled(index) {
            return self.on_chip(rooms[index], size);
        }
        let parts = self.k.constant(layout.plan.parts(rooms[index]).cast_signed());
        let strides = match rooms[index].shares_rows {
            true => [parts, size[0] * parts],
            false => [size[1] * parts, parts],
        };
        let memory = self.scratch.at(layout.scratch_before(index));
        let area = self.area(memory, strides, layout.scratch_before(rooms.len()));
        Space { own: area.own, stage: Some(area) }
    }

    /// [`reserve`](Self::reserve), but a [`Room::result`] may borrow the first room's stage.
    fn on_chip(&self, room: Room, size: [Index<'k>; 2]) -> Space<'k, T> {
        let space = self.reserve(room, size);
        match *self.first_stage.get_or_init(|| space.stage) {
            Some(first) if room.is_result && space.stage.is_none() => Space {
                own: if room.is_in_memory { first.own } else { space.own },
                stage: Some(first),
            },
            _ => space,
        }
    }

    /// New memory for a room that has this size in the launch.
    pub(in crate::batch) fn reserve<E: Number>(
        &self,
        room: Room,
        size: [Index<'k>; 2],
    ) -> Space<'k, E> {
        let (k, layout, parts) = (self.k, self.layout, self.layout.plan.parts(room));
        if let Some(interleaved) = &self.interleaved {
            let own = interleaved.reserve(size, parts);
            return Space { own, stage: Some(Area { own, all: (own, k.constant(1)) }) };
        }
        let strides = [layout.pitch(room) * parts, parts].map(|it| k.constant(it.cast_signed()));
        let stride = layout.stride(room);
        let stage = layout
            .is_shared(room)
            .then(|| self.area(k.shared(layout.systems * stride), strides, stride));
        let own = match stage {
            Some(stage) if room.is_in_memory || !layout.is_in_registers() => stage.own,
            _ => Matrix::new(k.private(stride), strides[0], strides[1]),
        };
        Space { own, stage }
    }

    fn area<E: Number>(
        &self,
        memory: Ptr<'k, E>,
        [row, column]: [Index<'k>; 2],
        system: u32,
    ) -> Area<'k, E> {
        let (matrix, system) = (|first| Matrix::new(first, row, column), system.cast_signed());
        let own = matrix(memory.at(self.slot * system));
        Area { own, all: (matrix(memory), self.k.constant(system)) }
    }

    pub(in crate::batch) fn transfer<E: Number>(
        &self,
        way: Move,
        view: View<'k, E>,
        area: Area<'k, E>,
        size: [Index<'k>; 2],
    ) {
        if let Some(interleaved) = &self.interleaved {
            return interleaved.transfer(way, view, area.own, size);
        }
        let (k, Layout { plan, lanes, systems, .. }) = (self.k, self.layout);
        let per_sector = (SECTOR_BYTES / size_of::<E>() as u32 / view.parts).max(1);
        Transfer {
            way,
            view,
            area,
            size: size.map(|it| it.known().map_or_else(|| no_hoisting_on_amd(it), |_| it).cast()),
            most_rows: plan.most[0].max(plan.most[1]),
            systems,
            own: self.own,
            is_async: false,
            is_matrix: way == Move::Load,
            interleave: if lanes == 1 { 32 } else { per_sector }.min(systems),
        }
        .emit();
        k.when_rare(k.constant(way == Move::Load) & !self.has_system, || {
            k.repeat(self.group.rank(), size[0], lanes.cast_signed(), |i| {
                k.repeat(0, size[1], 1, |j| {
                    let zero = k.constant(0).cast::<E>();
                    (0..view.parts).for_each(|part| area.own.at(i, j).at(part).store(zero));
                });
            });
        });
    }

    /// If a lane has the matrix in registers, moves it from its stage or to it.
    pub(in crate::batch) fn pass_stage<E: Number>(
        &self,
        way: Move,
        Space { own, stage }: Space<'k, E>,
        size: [Index<'k>; 2],
        parts: u32,
    ) {
        let Some(stage) = stage.filter(|_| self.layout.is_in_registers()) else { return };
        let (from, to) = if way == Move::Load { (stage.own, own) } else { (own, stage.own) };
        let [rows, columns] = size.map(|it| it.known().expect("registers have a known size"));
        for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
            (0..parts).for_each(|part| to.at(i, j).at(part).store(from.at(i, j).at(part).load()));
        }
    }
}
