//! The description of a kernel whose body works on a [`Frame`](super::Frame): the sizes that it
//! serves, the size of its teams, and the room that each system needs on chip.

use std::ops::RangeInclusive;

use lanesolve_llvm::Target;
use lanesolve_ops::{Extent, Flags, Limits, Op, Scalar};

use crate::loops::Loops;
use crate::sizes::{Sizes, classes};

/// The number of a room's rows or columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Fixed(u32),
    /// m.
    Rows,
    /// n.
    Columns,
    /// The smaller of m and n.
    Shorter,
    /// The larger of m and n.
    Longer,
    /// The diagonals of a band, with those that row exchanges fill.
    Filled,
    /// The right-hand sides that are on chip at once.
    Panel,
}

/// A matrix that each system has on chip.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    pub(super) sides: [Side; 2],
    /// Whether it is real in a complex kernel too.
    pub(super) is_real: bool,
    /// Whether it is loaded or stored.
    pub(super) is_moved: bool,
    /// See [`Room::result`].
    pub(super) is_result: bool,
    /// See [`Room::in_memory`].
    pub(super) is_in_memory: bool,
    /// Whether a team's lanes mostly take a row each. In global memory it then lies by columns, so
    /// that they use adjacent addresses.
    pub(super) shares_rows: bool,
}

impl Room {
    /// Room for an operand.
    pub(crate) const fn new(rows: Side, columns: Side) -> Self {
        Self {
            sides: [rows, columns],
            is_real: false,
            is_moved: true,
            is_result: false,
            is_in_memory: false,
            shares_rows: true,
        }
    }

    pub(crate) const fn real(self) -> Self {
        Self { is_real: true, ..self }
    }

    /// The same room, for a matrix that is never loaded or stored.
    pub(crate) const fn internal(self) -> Self {
        Self { is_moved: false, ..self }
    }

    /// The same room, for a matrix that is never loaded, and whose stored part would fit in the first
    /// room. From a lane's registers it leaves through that room's shared memory, and needs none of
    /// its own.
    pub(crate) const fn result(self) -> Self {
        Self { is_result: true, ..self }
    }

    /// The same room, but it stays in memory when the others are in registers. That suits a matrix
    /// that rolled loops index, or that is only written.
    pub(crate) const fn in_memory(self) -> Self {
        Self { is_in_memory: true, ..self }
    }

    /// The same room, for a matrix of which a team's lanes mostly take a column each.
    pub(crate) const fn shares_columns(self) -> Self {
        Self { shares_rows: false, ..self }
    }
}

/// Kernels that share a body and a list of operations.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Program {
    /// The start of each kernel's name.
    pub(crate) name: &'static str,
    pub(crate) ops: &'static [Op],
    pub(crate) rooms: &'static [Room],
}

impl Program {
    pub(super) fn has_one_side(self) -> bool {
        self.ops.iter().flat_map(|op| op.operands()).all(|it| it.extents[1] != Extent::Nrhs)
    }
}

/// One kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub(crate) program: Program,
    pub(crate) scalar: Scalar,
    /// The least m and n that it serves.
    pub(crate) least: [u32; 2],
    /// The greatest m and n that it serves.
    pub(crate) most: [u32; 2],
    /// The lanes of a team on a GPU, as a power of two. A team gets more where a warp would
    /// otherwise hold more systems than shared memory does. On the CPU a team is one lane.
    pub(crate) lanes: u32,
    /// See [`Plan::interleaved`].
    pub(super) is_interleaved: bool,
}

impl Plan {
    /// The kernel for one size, in which every loop is unrolled. With one lane, its matrices are in
    /// registers.
    pub(crate) fn exact(program: Program, scalar: Scalar, size: [u32; 2], lanes: u32) -> Self {
        Self { program, scalar, least: size, most: size, lanes, is_interleaved: false }
    }

    /// The same kernel, but in `f64` a CPU's block fills two vectors. That suits a long chain of
    /// square roots and divisions, whose latency each vector then hides for the other.
    pub(crate) fn interleaved(self) -> Self {
        Self { is_interleaved: true, ..self }
    }

    /// The kernel for tall matrices with up to m rows and exactly n columns, whose loops over those
    /// are unrolled. A team is one lane.
    pub(crate) fn tall(program: Program, scalar: Scalar, [m, n]: [u32; 2]) -> Self {
        Self { program, scalar, least: [n + 1, n], most: [m, n], lanes: 1, is_interleaved: false }
    }

    /// The kernel for every size up to `most` x `most`, in which a team is one lane.
    pub(crate) fn solo(program: Program, scalar: Scalar, most: u32) -> Self {
        Self { least: [1, 1], ..Self::exact(program, scalar, [most, most], 1) }
    }

    /// Kernels that take m and n at run time, and between them serve all that the method takes.
    pub(crate) fn classes(
        program: Program,
        scalar: Scalar,
        target: &Target,
        sizes: &Sizes,
    ) -> Vec<Self> {
        // On a GPU, a class decides how many systems a block holds. One PTX serves every NVIDIA
        // chip, but each AMD kernel is compiled five times.
        let bounds: &[u32] = match target.warp_lanes() {
            None => &[],
            Some(_) if target.name.starts_with("sm_") && sizes.has_defaults => &[8, 16, 32, 64],
            Some(_) => &[16],
        };
        let (limit, is_square) = match program.ops[0].method().limits() {
            Limits::Square(most) => (most as u32, true),
            Limits::Rectangular { longer, .. } => (longer as u32, false),
            Limits::Band { order, widest, .. } => {
                let most = [2 * widest as u32 + 1, order as u32];
                return vec![Self {
                    program,
                    scalar,
                    least: [1, 1],
                    most,
                    lanes: 1,
                    is_interleaved: false,
                }];
            }
        };
        let inner = bounds.iter().copied().filter(|&bound| bound < limit);
        let bounds = Vec::from_iter([0].into_iter().chain(inner).chain([limit]));
        let plan = |sides: RangeInclusive<u32>| Self {
            program,
            scalar,
            least: [if is_square { *sides.start() } else { 1 }; 2],
            most: [*sides.end(); 2],
            lanes: (sides.end() / 2).next_power_of_two(),
            is_interleaved: false,
        };
        classes(&bounds).map(plan).collect()
    }

    /// The name of its kernel, such as `cholesky_f64_9to16` or `qr_c32_6x3`.
    pub(super) fn name(self) -> String {
        let [m, n] = [0, 1].map(|axis| match (self.least[axis], self.most[axis]) {
            (least, most) if least == most => format!("{most}"),
            (least, most) => format!("{least}to{most}"),
        });
        let size = if m == n { n } else { format!("{m}x{n}") };
        format!("{}_{}_{size}", self.program.name, self.scalar.name())
    }

    /// The flags that it honours. Equilibration is too seldom used to be unrolled.
    pub(super) fn flags(self) -> Flags {
        let all = self.program.ops.iter().fold(Flags::empty(), |flags, op| flags | op.flags());
        if self.least == self.most { all - Flags::EQUILIBRATE } else { all }
    }

    pub(super) fn is_band(self) -> bool {
        self.program.ops[0].limits().is_band()
    }

    /// The room of the pivots.
    pub(super) fn integers(self) -> Room {
        Room::new(if self.is_band() { Side::Columns } else { Side::Shorter }, Side::Fixed(1)).real()
    }

    pub(super) fn loops(self) -> Loops {
        match [0, 1].map(|axis| self.least[axis] == self.most[axis]) {
            [true, true] => Loops::UNROLLED,
            [false, true] => Loops(self.most[1].cast_signed()),
            _ => Loops::ROLLED,
        }
    }

    /// The right-hand sides that are on chip at once, where there is room for `most`.
    pub(super) fn panel(self, most: u32) -> u32 {
        if self.least[1] == self.most[1] { 1 } else { most }
    }

    /// The reals in each entry of a room.
    pub(super) fn parts(self, room: Room) -> u32 {
        1 + u32::from(self.scalar.is_complex() && !room.is_real)
    }

    /// The greatest that a side can be, if `panel` right-hand sides are on chip at once.
    pub(super) fn capacity(self, side: Side, panel: u32) -> u32 {
        self.largest(panel, |of| of(side))
    }

    /// The most entries that a room can need, if each row and each column is padded by one.
    pub(super) fn padded_len(self, Room { sides: [rows, columns], .. }: Room, panel: u32) -> u32 {
        self.largest(panel, |of| (of(rows) + 1) * (of(columns) + 1))
    }

    /// The greatest `measure` of the tallest and the widest matrix that the kernel serves.
    fn largest(self, panel: u32, measure: impl Fn(&dyn Fn(Side) -> u32) -> u32) -> u32 {
        let ([m, n], limits) = (self.most, self.program.ops[0].method().limits());
        let shorter = match limits {
            Limits::Square(most) | Limits::Rectangular { shorter: most, .. } => most as u32,
            Limits::Band { order, .. } => order as u32,
        };
        let of_size = |[m, n]: [u32; 2]| {
            measure(&|side| match side {
                Side::Fixed(count) => count,
                Side::Rows => m,
                Side::Columns => n,
                Side::Shorter => m.min(n),
                Side::Longer => m.max(n),
                Side::Filled => m + m / 2,
                Side::Panel => panel,
            })
        };
        of_size([m, n.min(shorter)]).max(of_size([m.min(shorter), n]))
    }
}
