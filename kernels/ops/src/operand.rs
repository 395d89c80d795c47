//! The operands of an operation, and their shapes.

use crate::scalar::Scalar;
use crate::sizes::{Dims, Extent};

/// Which of a kernel's views an operand is passed as. An operation uses each role at most once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The matrix, or its factors.
    A,
    /// The right-hand sides.
    B,
    /// The result.
    X,
    /// A further operand, such as a second factor.
    Y,
    /// Another one.
    Z,
    /// Integers: the row exchanges, counted from 1, or else a rank.
    Pivots,
    /// The status of each system. Statuses are contiguous, so kernels take no strides for them.
    Status,
}

impl Role {
    /// Every role, in the order of a kernel's parameters. `role as usize` is a role's place.
    pub const ALL: [Self; 7] =
        [Self::A, Self::B, Self::X, Self::Y, Self::Z, Self::Pivots, Self::Status];

    /// Whether its entries are `i32`, rather than the scalars of the call.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Pivots | Self::Status)
    }

    /// What a message calls it.
    pub const fn description(self) -> &'static str {
        match self {
            Self::A => "the matrix",
            Self::B => "the right-hand side",
            Self::X => "the result",
            Self::Y | Self::Z => "a further operand",
            Self::Pivots => "pivots",
            Self::Status => "status",
        }
    }
}

/// What an operation does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It reads it. No output may overlap it.
    Read,
    /// It reads it, and works in place if [`Role::X`] is the very same view.
    Replaceable,
    /// It writes all of it.
    Write,
}

/// One argument of an operation: a matrix for each system of the batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Its name in the APIs and in their messages.
    pub name: &'static str,
    /// The view that kernels take it as.
    pub role: Role,
    /// Whether it is read or written.
    pub access: Access,
    /// The rows and columns of each matrix.
    pub extents: [Extent; 2],
    /// Whether it is real in a complex call too, as singular values are.
    pub is_real: bool,
    /// Whether it is an input that holds the factors of A.
    pub is_factored: bool,
}

impl Operand {
    /// The type of its entries in a call on `scalar`, unless they are integers.
    #[inline]
    pub const fn scalar(&self, scalar: Scalar) -> Option<Scalar> {
        match self.is_real {
            _ if self.role.is_integer() => None,
            true => Some(scalar.real()),
            false => Some(scalar),
        }
    }

    /// The size of an entry in a call on `scalar`.
    pub fn entry_bytes(&self, scalar: Scalar) -> u32 {
        self.scalar(scalar).map_or(4, Scalar::bytes)
    }

    /// Whether the operation writes it.
    #[inline]
    pub const fn is_output(&self) -> bool {
        matches!(self.access, Access::Write)
    }

    /// Its systems, rows and columns in a call of these sizes.
    #[inline(always)]
    pub fn shape(&self, systems: usize, dims: Dims) -> [usize; 3] {
        [systems, self.extents[0].of(dims), self.extents[1].of(dims)]
    }
}
