//! The operands of an operation, and their shapes.

/// The sizes of the systems of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dims {
    /// The order of the matrix.
    pub n: usize,
    /// The columns of [`Role::X`], which in a solve is the number of right-hand sides.
    pub nrhs: usize,
}

/// A number of rows or columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// The same number in every call.
    Fixed(usize),
    /// [`Dims::n`].
    N,
    /// [`Dims::nrhs`].
    Nrhs,
}

impl Extent {
    /// Its value in a call of these sizes.
    #[inline]
    pub const fn of(self, dims: Dims) -> usize {
        match self {
            Self::Fixed(count) => count,
            Self::N => dims.n,
            Self::Nrhs => dims.nrhs,
        }
    }
}

/// Which of a kernel's views an operand is passed as. An operation uses each role at most once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The matrix, or its factors.
    A,
    /// The right-hand sides.
    B,
    /// The result.
    X,
    /// The row exchanges, counted from 1.
    Pivots,
    /// The status of each system. Statuses are contiguous, so kernels take no strides for them.
    Status,
}

impl Role {
    /// Every role, in the order of a kernel's parameters. `role as usize` is a role's place.
    pub const ALL: [Self; 5] = [Self::A, Self::B, Self::X, Self::Pivots, Self::Status];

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
}

impl Operand {
    /// Whether the operation writes it.
    #[inline]
    pub const fn is_output(&self) -> bool {
        matches!(self.access, Access::Write)
    }

    /// Its systems, rows and columns in a call of these sizes.
    #[inline]
    pub const fn shape(&self, systems: usize, dims: Dims) -> [usize; 3] {
        [systems, self.extents[0].of(dims), self.extents[1].of(dims)]
    }
}
