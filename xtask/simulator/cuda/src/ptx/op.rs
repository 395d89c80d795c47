//! Decoded instructions.
//!
//! Every operand is a row of 64 bits for each lane. The bits above a value's width mean nothing:
//! whoever reads a register narrows it to its own type.

use std::ops::{Index, IndexMut, Range};

use lanesolve_sim_core::{Ordering, Scope, Space};

pub(super) type Row = [u64; 32];

/// The special registers, which are the first rows of a warp.
pub(super) const SPECIALS: [&str; 18] = [
    "%tid.x",
    "%tid.y",
    "%tid.z",
    "%ntid.x",
    "%ntid.y",
    "%ntid.z",
    "%ctaid.x",
    "%ctaid.y",
    "%ctaid.z",
    "%nctaid.x",
    "%nctaid.y",
    "%nctaid.z",
    "%laneid",
    "%lanemask_eq",
    "%lanemask_lt",
    "%lanemask_le",
    "%lanemask_gt",
    "%lanemask_ge",
];

#[derive(Clone, Copy)]
pub(super) enum Value {
    Register(u32),
    Constant(u32),
}

pub(super) struct Registers<'a> {
    pub rows: Vec<Row>,
    pub constants: &'a [Row],
}

impl Index<Value> for Registers<'_> {
    type Output = Row;

    #[inline]
    fn index(&self, value: Value) -> &Row {
        match value {
            Value::Register(index) => &self.rows[index as usize],
            Value::Constant(index) => &self.constants[index as usize],
        }
    }
}

impl Index<u32> for Registers<'_> {
    type Output = Row;

    fn index(&self, register: u32) -> &Row {
        &self.rows[register as usize]
    }
}

impl IndexMut<u32> for Registers<'_> {
    fn index_mut(&mut self, register: u32) -> &mut Row {
        &mut self.rows[register as usize]
    }
}

pub(super) struct Op {
    pub line: u32,
    /// Whether a branch can land here, so that lanes may meet.
    pub starts_block: bool,
    pub guard: Option<(u32, bool)>,
    pub outputs: Vec<u32>,
    pub inputs: Vec<Value>,
    pub action: Action,
}

impl Op {
    /// The registers that it reads.
    pub(super) fn reads(&self) -> impl Iterator<Item = usize> {
        let inputs = self.inputs.iter().filter_map(|input| match *input {
            Value::Register(register) => Some(register),
            Value::Constant(_) => None,
        });
        inputs.chain(self.guard.map(|guard| guard.0)).map(|register| register as usize)
    }
}

/// Computes a row from up to four.
pub(super) type Compute = Box<dyn Fn([&Row; 4], &mut Row) + Send + Sync>;

/// Gives the new value of memory from the old one and two operands.
pub(super) type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

pub(super) enum Action {
    Compute(Compute),
    /// Splits its input into pieces of this many bits.
    Unpack(u32),
    /// The first input of these four is the address.
    LoadParam(Reference),
    /// With the runs of its bytes that go to registers which the kernel reads.
    Load(Reference, Vec<Range<usize>>),
    Store(Reference),
    Atomic(Reference, Update),
    /// Starts to copy this many bytes. The inputs are the addresses of the target and the source.
    Copy([Reference; 2], usize),
    /// Waits for all of the lane's copies.
    AwaitCopies,
    Fence(Ordering, Scope),
    Branch(usize),
    /// A jump that only the layout added, and that costs nothing.
    Goto(usize),
    Exit,
    Trap,
    ActiveMask,
    /// Its last input is the mask of its members.
    Collective(Collective),
    BlockBarrier {
        aligned: bool,
    },
    Print,
}

/// How an instruction addresses memory.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    /// `None` for a generic address.
    pub space: Option<Space>,
    /// The type of the register that holds the address.
    pub base: Type,
    pub offset: u64,
    pub element: Type,
    pub atomic: Option<(Ordering, Scope)>,
    /// Whether it reads through a cache that the launch's own writes do not reach.
    pub incoherent: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Collective {
    Barrier,
    Shuffle(Shuffle),
    Ballot,
    All,
    Any,
    Match(Type),
    Max(Type),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Bits,
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub(super) const B64: Self = Self { class: Class::Bits, bits: 64 };

    pub(super) fn named(name: &str) -> Option<Self> {
        let (class, bits) = match name.split_at_checked(1)? {
            ("p", "red") => (Class::Bits, "1"),
            ("b", bits @ ("8" | "16" | "32" | "64")) => (Class::Bits, bits),
            ("u", bits @ ("8" | "16" | "32" | "64")) => (Class::Unsigned, bits),
            ("s", bits @ ("8" | "16" | "32" | "64")) => (Class::Signed, bits),
            ("f", bits @ ("32" | "64")) => (Class::Float, bits),
            _ => return None,
        };
        Some(Self { class, bits: bits.parse().ok()? })
    }

    pub(super) fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    #[inline]
    pub(super) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The sign bit of a signed type, or else 0.
    #[inline]
    fn sign(self) -> u64 {
        u64::from(self.class == Class::Signed) << (self.bits - 1)
    }

    /// A number whose unsigned order is that of the value.
    #[inline]
    pub(super) fn rank(self, value: u64) -> u64 {
        (value & self.mask()) ^ self.sign()
    }

    /// The value, sign- or zero-extended to 64 bits.
    #[inline]
    pub(super) fn extend(self, value: u64) -> u64 {
        self.rank(value).wrapping_sub(self.sign())
    }

    #[inline]
    pub(super) fn integer(self, value: u64) -> i128 {
        i128::from(self.rank(value)) - i128::from(self.sign())
    }
}

/// The number of inputs, and the computation.
pub(super) type Function = (usize, Compute);

#[inline(always)]
pub(super) fn each_lane([a, b, c, d]: [&Row; 4], out: &mut Row, f: &impl Fn([u64; 4]) -> u64) {
    for lane in 0..32 {
        out[lane] = f([a[lane], b[lane], c[lane], d[lane]]);
    }
}

pub(super) fn lift<const N: usize>(
    f: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
) -> Function {
    let f = move |inputs: [u64; 4]| f(std::array::from_fn(|index| inputs[index]));
    (N, Box::new(move |inputs, out| each_lane(inputs, out, &f)))
}
