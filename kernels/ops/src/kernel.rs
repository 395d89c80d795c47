//! The contract between a batch kernel and its launch: its parameters, and the tags that say what
//! it can do.

use crate::flags::Flags;
use crate::operand::Role;
use crate::scalar::Scalar;
use crate::sizes::{Dims, Limits};

/// A distance between the entries of a view, in elements, which may be complex. Entry (i, j) of system s is at
///
/// ```text
/// (s >> shift) * tile + (s & ((1 << shift) - 1)) * system + i * row + j * column
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Stride {
    Tile,
    System,
    Row,
    Column,
}

/// A parameter of a batch kernel. Every batch kernel takes all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    /// `u32`: the [code](crate::Op::code) of the operation.
    Op,
    /// `u32`: the [bits](Flags::bits) of the call's flags, all of which the kernel's [`Key`] has.
    Options,
    /// `i64`: block b starts at system `first + b * systems`. Every block must have a system.
    First,
    /// `i64`: the launch works on the systems below this one.
    End,
    /// `i32`: [`Dims::m`], within the kernel's [`Key`].
    M,
    /// `i32`: [`Dims::n`], within the kernel's [`Key`].
    N,
    /// `i32`: [`Dims::lower`].
    Lower,
    /// `i64`: [`Dims::nrhs`]. It is at least 1, unless the operation finds a rank.
    Nrhs,
    /// `f64`: the relative size below which a method that finds a rank counts a value as zero. 0
    /// stands for ε max(m, n).
    Tolerance,
    /// The address of a view's first entry. It may be null if the operation has no such operand.
    /// A complex view is passed as a pointer to its real type.
    Data(Role),
    /// `u32`: a tile of the view has 2^shift systems. Without tiles it is [`Param::UNTILED`].
    Shift(Role),
    /// `i64`: one of a view's strides.
    Stride(Role, Stride),
    /// The address of [`Key::scratch`] reals for each block, or null if that is 0.
    Scratch,
    /// The address of a GPU's [list](crate::list) of active systems, or null if all are active.
    /// The CPU's kernels ignore it.
    List,
}

impl Param {
    /// How many parameters [`Param::each`] visits.
    pub const COUNT: usize = 12 + 6 * (Role::ALL.len() - 1);

    /// The [`Param::Shift`] of a view that has no tiles.
    pub const UNTILED: u32 = 62;

    /// Visits a kernel's parameters in their order. The generator declares them this way, and the
    /// library passes its arguments this way. It is inlined so that `visit` can be specialised.
    #[inline(always)]
    pub fn each(mut visit: impl FnMut(Self)) {
        visit(Self::Op);
        visit(Self::Options);
        visit(Self::First);
        visit(Self::End);
        visit(Self::M);
        visit(Self::N);
        visit(Self::Lower);
        visit(Self::Nrhs);
        visit(Self::Tolerance);
        let [a, b, x, y, z, pivots, status] = Role::ALL;
        Self::each_of_view(a, &mut visit);
        Self::each_of_view(b, &mut visit);
        Self::each_of_view(x, &mut visit);
        Self::each_of_view(y, &mut visit);
        Self::each_of_view(z, &mut visit);
        Self::each_of_view(pivots, &mut visit);
        visit(Self::Data(status));
        visit(Self::Scratch);
        visit(Self::List);
    }

    /// Its place among those that [`Param::each`] visits.
    #[inline]
    pub fn place(self) -> usize {
        let (mut count, mut place) = (0, 0);
        Self::each(
            #[inline(always)]
            |param| {
                place = if param == self { count } else { place };
                count += 1;
            },
        );
        place
    }

    /// What [`Param::each`] visits.
    pub fn of_batch_kernel() -> Vec<Self> {
        let mut params = Vec::new();
        Self::each(|param| params.push(param));
        params
    }

    /// The parameters of the kernels that measure the backward error of a solve, before the mask.
    pub fn of_backward_error() -> Vec<Self> {
        let mut params = vec![Self::Op, Self::N, Self::Nrhs];
        for role in [Role::A, Role::B, Role::X] {
            Self::each_of_view(role, &mut |param| params.push(param));
        }
        params.push(Self::Data(Role::Status));
        params
    }

    #[inline(always)]
    fn each_of_view(role: Role, visit: &mut impl FnMut(Self)) {
        visit(Self::Data(role));
        visit(Self::Shift(role));
        visit(Self::Stride(role, Stride::Tile));
        visit(Self::Stride(role, Stride::System));
        visit(Self::Stride(role, Stride::Row));
        visit(Self::Stride(role, Stride::Column));
    }

    /// Its name in a kernel's descriptor, such as `a_row`.
    pub fn name(self) -> String {
        let name = match self {
            Self::Data(role) => format!("{role:?}"),
            Self::Shift(role) => format!("{role:?}_shift"),
            Self::Stride(role, stride) => format!("{role:?}_{stride:?}"),
            other => format!("{other:?}"),
        };
        name.to_lowercase()
    }
}

/// What a batch kernel serves, and what a block of it needs. It travels in the kernel's tags,
/// beside one tag with the [name](crate::Op::name) of each operation that the kernel can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    /// The type of its numbers.
    pub scalar: Scalar,
    /// The fewest rows that it serves.
    pub min_m: u32,
    /// The most rows that it serves.
    pub max_m: u32,
    /// The least order, or the fewest columns, that it serves.
    pub min_n: u32,
    /// The greatest order, or the most columns, that it serves.
    pub max_n: u32,
    /// The systems in a block.
    pub systems: u32,
    /// The reals of global memory that a block works in. A band has them for each of its entries: see
    /// [`Key::for_size`].
    pub scratch: u32,
    /// The lanes that share a system.
    pub lanes: u32,
    /// The flags that it can honour.
    pub flags: Flags,
}

impl Key {
    /// Whether it serves a call on `scalar` of these sizes.
    pub fn serves(self, scalar: Scalar, dims: Dims) -> bool {
        self.scalar == scalar
            && (self.min_m as usize..=self.max_m as usize).contains(&dims.m)
            && (self.min_n as usize..=self.max_n as usize).contains(&dims.n)
    }

    /// A size with `n` columns that it serves within a method's `limits`, for a test. The matrix is
    /// a little tall if it can be.
    pub fn size_at(self, limits: Limits, n: usize) -> Dims {
        if limits.is_band() {
            return limits.size(5, n);
        }
        let m = (n + n / 2 + 1).min(self.max_m as usize).min(limits.most_beside(n));
        Dims { m: m.max(self.min_m as usize), ..Dims::square(n, 0) }
    }

    /// The rows of scratch that a band needs besides its diagonals, for right-hand sides and pivots.
    pub const BAND_SPARE_ROWS: u32 = 5;

    /// The key with the [`scratch`](Self::scratch) that a block needs for these sizes.
    pub fn for_size(self, limits: Limits, Dims { m, n, lower, .. }: Dims) -> Self {
        let entries = n as u32 * ((m + lower) as u32 + Self::BAND_SPARE_ROWS);
        Self { scratch: self.scratch * if limits.is_band() { entries } else { 1 }, ..self }
    }

    /// The size of a block's [`scratch`](Self::scratch).
    pub const fn scratch_bytes(self) -> usize {
        self.scratch as usize * self.scalar.real().bytes() as usize
    }

    /// The tags that hold it.
    pub const fn tags(self) -> [(&'static str, u32); 10] {
        [
            ("scalar", self.scalar as u32),
            ("bytes", self.scalar.bytes()),
            ("min_m", self.min_m),
            ("max_m", self.max_m),
            ("min_n", self.min_n),
            ("max_n", self.max_n),
            ("systems", self.systems),
            ("scratch", self.scratch),
            ("lanes", self.lanes),
            ("flags", self.flags.bits()),
        ]
    }

    /// Reads it from a kernel's tags. Only a batch kernel has one.
    pub fn from_tags(tag: impl Fn(&str) -> Option<u32>) -> Option<Self> {
        Some(Self {
            scalar: *Scalar::ALL.get(tag("scalar")? as usize)?,
            min_m: tag("min_m")?,
            max_m: tag("max_m")?,
            min_n: tag("min_n")?,
            max_n: tag("max_n")?,
            systems: tag("systems")?,
            scratch: tag("scratch")?,
            lanes: tag("lanes")?,
            flags: Flags::from_bits(tag("flags")?)?,
        })
    }
}
