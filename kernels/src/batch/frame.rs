//! What the body of a [`Plan`]'s kernel works with: a [`Team`], the matrices that it holds on chip,
//! and the moves between those and the caller's operands.
//!
//! Loads, stores and [`Frame::finish`] are the whole block's work, so a branch around one has a
//! condition that is the same for the whole launch. Each also syncs the team.

use std::ops::Deref;

use lanesolve_llvm::internals::hints::{no_hoisting_on_amd, no_hoisting_on_cpu};
use lanesolve_llvm::{Number, Real, Value};
use lanesolve_ops::{Operand, Role};

use super::block::{Area, Move};
use super::launch::Launch;
use super::plan::{Plan, Room, Side};
use super::view::{Offset, View};
use super::{cpu, gpu};
use crate::entry::{Entries, Entry};
use crate::matrix::{Index, Matrix, Vector};
use crate::team::Team;

/// A block, on either kind of target.
pub(super) enum Chip<'k, T> {
    Cpu(cpu::Rooms<'k>),
    Gpu(Box<gpu::Rooms<'k, T>>),
}

/// The memory of a room.
#[derive(Clone, Copy)]
pub(super) struct Space<'k, E> {
    /// What the team computes on.
    pub(super) own: Matrix<'k, E>,
    /// What moves pass through, if the room has any. It is the same memory, unless a GPU's lane has
    /// the matrix in registers.
    pub(super) stage: Option<Area<'k, E>>,
}

/// A matrix that the team holds on chip. Its entries start undefined.
#[derive(Clone, Copy)]
pub(crate) struct Held<'k, T> {
    entries: Entries<'k, T>,
    space: Space<'k, T>,
}

impl<'k, T> Deref for Held<'k, T> {
    type Target = Entries<'k, T>;

    fn deref(&self) -> &Entries<'k, T> {
        &self.entries
    }
}

impl<'k, T: Real> Held<'k, T> {
    /// Its first rows and columns, as the place on chip of an operand.
    pub(crate) fn operand(self, role: Role, size: [Index<'k>; 2]) -> Part<'k, T> {
        let k = size[0].builder();
        let (first_row, first_column) = (k.constant(0), k.constant(0));
        let (other_role, is_adjoint) = ((k.constant(false), role), k.constant(false));
        Part { held: self, role, other_role, size, first_row, first_column, is_adjoint }
    }

    /// The same memory, with the rows and columns that `change` gives it.
    pub(crate) fn rearranged(self, change: impl Fn(Matrix<'k, T>) -> Matrix<'k, T>) -> Self {
        let stage = |Area { own, all: (first, system) }| Area {
            own: change(own),
            all: (change(first), system),
        };
        let space = Space { own: change(self.space.own), stage: self.space.stage.map(stage) };
        Self { entries: self.entries.rearranged(change), space }
    }
}

/// An operand, or some of its columns, and where it lies on chip.
#[derive(Clone, Copy)]
pub(crate) struct Part<'k, T> {
    held: Held<'k, T>,
    role: Role,
    /// A condition, and the role that it has instead if that holds.
    other_role: (Value<'k, bool>, Role),
    /// The rows and columns on chip.
    size: [Index<'k>; 2],
    first_row: Index<'k>,
    first_column: Offset<'k>,
    is_adjoint: Value<'k, bool>,
}

impl<'k, T: Real> Part<'k, T> {
    /// If `condition` holds, what lies on chip is the operand's conjugate transpose. Storing such a
    /// part spoils it.
    pub(crate) fn adjoint_if(self, condition: Value<'k, bool>) -> Self {
        Self { is_adjoint: condition, ..self }
    }

    /// What lies on chip starts after so many of the operand's rows.
    pub(crate) fn after_rows(self, count: Index<'k>) -> Self {
        Self { first_row: count, ..self }
    }

    /// If `condition` holds, it is the operand in this `role` instead.
    pub(crate) fn role_if(self, condition: Value<'k, bool>, role: Role) -> Self {
        Self { other_role: (condition, role), ..self }
    }

    /// What lies on chip are this many of the operand's columns, from `first` on.
    pub(crate) fn columns(self, first: Offset<'k>, count: Index<'k>) -> Self {
        Self { first_column: first, size: [self.size[0], count], ..self }
    }
}

/// One block's part of a batch.
pub(crate) struct Frame<'k, T> {
    pub(crate) launch: Launch<'k, T>,
    pub(crate) team: Team<'k>,
    pub(super) plan: Plan,
    pub(super) chip: Chip<'k, T>,
}

impl<'k, T: Real> Frame<'k, T> {
    /// The program's rooms, in their order. A body asks for them once.
    pub(crate) fn rooms<const N: usize>(&self) -> [Held<'k, T>; N] {
        let rooms: &[Room; N] = self.plan.program.rooms.try_into().expect("one for each room");
        std::array::from_fn(|index| {
            let room = rooms[index];
            let size = room.sides.map(|side| self.side(side));
            let (space, to_im) = match &self.chip {
                Chip::Cpu(chip) => (chip.reserve(room, size), 1),
                Chip::Gpu(chip) => (chip.room(index, size), chip.part_stride()),
            };
            let entries = Entries::new(space.own, (self.plan.parts(room) == 2).then_some(to_im));
            Held { entries, space }
        })
    }

    /// Its value in this launch.
    pub(crate) fn side(&self, side: Side) -> Index<'k> {
        let Launch { m, n, nrhs, .. } = self.launch;
        match side {
            Side::Fixed(count) => self.team.k.constant(count.cast_signed()),
            Side::Rows => m,
            Side::Columns => n,
            Side::Shorter => self.launch.is_wide.select(m, n),
            Side::Longer => self.launch.is_wide.select(n, m),
            Side::Filled => m + self.launch.lower,
            Side::Panel if self.panel() == 1 => self.team.k.constant(1),
            Side::Panel => nrhs.min(i64::from(self.panel())).cast(),
        }
    }

    /// Brings operands on chip. All their loads are in flight together.
    pub(crate) fn load(&self, parts: &[Part<'k, T>]) {
        self.load_where(&Vec::from_iter(parts.iter().map(|&it| (self.team.k.constant(true), it))));
    }

    /// Loads the matrix. If the kernel takes only one right-hand side, the column `b` comes along
    /// with it. Otherwise [`each_side`](Self::each_side) loads that.
    pub(crate) fn load_system(&self, a: Part<'k, T>, b: Part<'k, T>) {
        let k = self.team.k;
        let has_b = self.launch.is_any(|op| op.reads(Role::B));
        self.load_where(&[(k.constant(true), a), (k.constant(self.has_one_side()) & has_b, b)]);
    }

    /// Passes `body` each column of B and its number, and stores what it leaves there as that column
    /// of X. Both parts are of one room, whose columns are a [`Side::Panel`].
    pub(crate) fn each_side(
        &self,
        [b, x]: [Part<'k, T>; 2],
        body: impl Fn(Entries<'k, T>, Offset<'k>),
    ) {
        self.each_panel(self.launch.nrhs, |first, count| {
            let has_b = self.launch.is_any(|op| op.reads(Role::B));
            let is_due = self.team.k.constant(!self.has_one_side()) & has_b;
            self.team.k.when(is_due, || self.load(&[b.columns(first, count)]));
            let columns = self.team.range(0, count);
            self.team.each(columns, |j| body(b.held.corner(0, j), first + j.cast::<i64>()));
            self.store(x.columns(first, count));
        });
    }

    /// Covers so many columns with panels. `body` takes the first column of each, and their count.
    pub(crate) fn each_panel(&self, columns: Offset<'k>, body: impl FnOnce(Offset<'k>, Index<'k>)) {
        let (k, width) = (self.team.k, i64::from(self.panel()));
        k.repeat(0, columns, width, |first| {
            let first = no_hoisting_on_cpu(first);
            let count = if width == 1 { k.constant(1) } else { (columns - first).min(width) };
            body(first, count.cast());
        });
    }

    /// Writes an operand.
    pub(crate) fn store(&self, part: Part<'k, T>) {
        self.conjugate(part);
        self.store_space(self.view(part), part.held.space, part.size);
    }

    /// Writes a few numbers, on which the team's lanes agree, straight to the top of an operand's
    /// `column`. They are complex if the operand is.
    pub(crate) fn store_numbers(&self, role: Role, column: Offset<'k>, numbers: &[Entry<'k, T>]) {
        let k = self.team.k;
        self.in_writer(|| {
            for (i, number) in (0..).zip(numbers) {
                let view = self.launch.view(role).of_parts(number.parts().count() as u32);
                let at = view.skip_columns(column).at(self.system(), k.constant(i), k.constant(0));
                (0..).zip(number.parts()).for_each(|(part, value)| at.at(part).store(value));
            }
        });
    }

    /// The last stage: writes the status, on which the team's lanes agree. Every real or complex
    /// result of a system that `has_failed` becomes NaN.
    pub(crate) fn finish(&self, status: Index<'k>, has_failed: Value<'k, bool>) {
        let k = self.team.k;
        self.in_writer(|| {
            k.when_rare(has_failed, || {
                let is_result = |it: &Operand| it.is_output() && !it.role.is_integer();
                for (operand, applies) in self.launch.distinct_operands(is_result) {
                    k.when(applies, || self.fill_with_nan(operand));
                }
            });
            match &self.chip {
                Chip::Cpu(chip) => chip.vector.store_statuses(self.launch.statuses, status),
                Chip::Gpu(_) => self.launch.statuses.at(self.system()).store(status),
            }
        });
    }

    /// The right-hand sides that are on chip at once.
    fn panel(&self) -> u32 {
        match &self.chip {
            Chip::Cpu(chip) => chip.panel,
            Chip::Gpu(chip) => chip.layout.panel,
        }
    }

    fn has_one_side(&self) -> bool {
        self.launch.nrhs.known() == Some(1)
    }

    fn system(&self) -> Offset<'k> {
        match &self.chip {
            Chip::Cpu(chip) => chip.vector.systems(),
            Chip::Gpu(chip) => chip.system(),
        }
    }

    /// Runs `body` in the one lane that writes a system's results.
    fn in_writer(&self, body: impl FnOnce()) {
        match &self.chip {
            Chip::Cpu(_) => body(),
            Chip::Gpu(chip) => self.team.once(|| self.team.k.when(chip.has_system, body)),
        }
    }

    fn view(
        &self,
        Part { held, role, other_role, first_row, first_column, is_adjoint, .. }: Part<'k, T>,
    ) -> View<'k, T> {
        let view = self.launch.view(role).or(other_role.0, self.launch.view(other_role.1));
        let view = view.of_parts(1 + u32::from(held.is_complex()));
        let view = view.with_hint(no_hoisting_on_amd).skip_columns(first_column);
        let view = view.transposed().skip_columns(first_row.cast()).transposed();
        view.or(is_adjoint, view.transposed())
    }

    fn load_where(&self, parts: &[(Value<'k, bool>, Part<'k, T>)]) {
        let k = self.team.k;
        let each = |body: &dyn Fn(Part<'k, T>)| {
            parts.iter().for_each(|&(condition, part)| k.when(condition, || body(part)));
        };
        k.sync_block();
        each(&|part| self.transfer(Move::Load, self.view(part), part.held.space, part.size));
        k.sync_block();
        each(&|part| {
            self.pass_stage(Move::Load, self.view(part), part.held.space, part.size);
            self.conjugate(part);
        });
    }

    fn store_space<E: Number>(&self, view: View<'k, E>, space: Space<'k, E>, size: [Index<'k>; 2]) {
        self.pass_stage(Move::Store, view, space, size);
        self.team.k.sync_block();
        self.transfer(Move::Store, view, space, size);
        self.team.k.sync_block();
    }

    fn transfer<E: Number>(
        &self,
        way: Move,
        view: View<'k, E>,
        space: Space<'k, E>,
        size: [Index<'k>; 2],
    ) {
        let stage = space.stage.expect("an internal room is never moved");
        match &self.chip {
            Chip::Cpu(chip) => chip.transfer(way, view, stage.own, size),
            Chip::Gpu(chip) => chip.transfer(way, view, stage, size),
        }
    }

    fn pass_stage<E: Number>(
        &self,
        way: Move,
        view: View<'k, E>,
        space: Space<'k, E>,
        size: [Index<'k>; 2],
    ) {
        if let Chip::Gpu(chip) = &self.chip {
            chip.pass_stage(way, space, size, view.parts);
        }
    }

    /// Conjugates a complex part on chip, if it is to be the adjoint of its operand.
    fn conjugate(&self, Part { held, size: [rows, columns], is_adjoint, .. }: Part<'k, T>) {
        let team = &self.team;
        team.k.when(team.k.constant(held.is_complex()) & is_adjoint, || {
            team.sync();
            team.share(team.range(0, rows), |i| {
                team.each(team.range(0, columns), |j| held.set(i, j, held.get(i, j).conj()));
            });
            team.sync();
        });
    }

    fn fill_with_nan(&self, operand: Operand) {
        let (k, [rows, columns]) = (self.team.k, self.launch.size_of(operand));
        let parts =
            1 + u32::from(operand.scalar(self.plan.scalar).is_some_and(|it| it.is_complex()));
        let view = self.launch.view(operand.role).of_parts(parts);
        let view = view.with_hint(|it| no_hoisting_on_amd(no_hoisting_on_cpu(it)));
        // This loop's first test would otherwise be kept from that of the panels, in a scalar register.
        k.repeat(0, no_hoisting_on_amd(columns), 1, |j| {
            k.repeat(0, rows.cast::<i32>(), 1, |i| {
                let at = view.skip_columns(j).at(self.system(), i, k.constant(0));
                (0..parts).for_each(|part| at.at(part).store(k.real(f64::NAN)));
            });
        });
    }
}

/// A column of integers that the team holds on chip, with a row for each step.
#[derive(Clone, Copy)]
pub(crate) struct Integers<'k>(Space<'k, i32>);

impl<'k> Integers<'k> {
    pub(crate) fn column(self) -> Vector<'k, i32> {
        self.0.own.column(0)
    }
}

/// The operand [`Role::Pivots`].
impl<'k, T: Real> Frame<'k, T> {
    /// Room for it. A body asks for it at most once, and only if one of its operations has it.
    pub(crate) fn integers(&self) -> Integers<'k> {
        Integers(match &self.chip {
            Chip::Cpu(chip) => chip.reserve(self.plan.integers(), self.integers_size()),
            Chip::Gpu(chip) => chip.reserve(self.plan.integers(), self.integers_size()),
        })
    }

    pub(crate) fn load_integers(&self, Integers(space): Integers<'k>) {
        let (view, size) = (self.launch.pivots, self.integers_size());
        self.transfer(Move::Load, view, space, size);
        self.team.k.sync_block();
        self.pass_stage(Move::Load, view, space, size);
    }

    pub(crate) fn store_integers(&self, Integers(space): Integers<'k>) {
        self.store_space(self.launch.pivots, space, self.integers_size());
    }

    /// Writes it, if it is a single number on which the team's lanes agree.
    pub(crate) fn store_integer(&self, value: Index<'k>) {
        let zero = self.team.k.constant(0);
        self.in_writer(|| self.launch.pivots.at(self.system(), zero, zero).store(value));
    }

    fn integers_size(&self) -> [Index<'k>; 2] {
        self.plan.integers().sides.map(|side| self.side(side))
    }
}
