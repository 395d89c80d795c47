//! The sizes of a call, and the limits that a method puts on them.

use std::fmt;

/// The sizes of the systems of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dims {
    /// The rows of the matrix.
    pub m: usize,
    /// Its columns, which for a square matrix is its order.
    pub n: usize,
    /// The columns of [`Role::X`](crate::Role::X), which in a solve is the number of right-hand sides.
    pub nrhs: usize,
}

impl Dims {
    /// The sizes for square matrices of order `n`.
    #[inline]
    pub const fn square(n: usize, nrhs: usize) -> Self {
        Self { m: n, n, nrhs }
    }
}

/// A number of rows or columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// The same number in every call.
    Fixed(usize),
    /// [`Dims::m`].
    M,
    /// [`Dims::n`].
    N,
    /// The smaller of m and n.
    Shorter,
    /// [`Dims::nrhs`].
    Nrhs,
}

impl Extent {
    /// Its value in a call of these sizes.
    #[inline]
    pub fn of(self, dims: Dims) -> usize {
        match self {
            Self::Fixed(count) => count,
            Self::M => dims.m,
            Self::N => dims.n,
            Self::Shorter => dims.m.min(dims.n),
            Self::Nrhs => dims.nrhs,
        }
    }
}

/// The matrices that a method takes. None is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limits {
    /// Square ones, up to this order.
    Square(usize),
    /// Tall and wide ones, whose sides are up to these lengths.
    #[allow(missing_docs)]
    Rectangular { longer: usize, shorter: usize },
}

impl Limits {
    /// The greatest length of one side of a matrix, if the other has this length.
    pub fn most_beside(self, other: usize) -> usize {
        match self {
            Self::Square(_) => other,
            Self::Rectangular { longer, shorter } => {
                if other > shorter {
                    shorter
                } else {
                    longer
                }
            }
        }
    }

    /// Whether the matrices of such a call are within them.
    #[inline]
    pub fn admit(self, Dims { m, n, .. }: Dims) -> bool {
        match self {
            Self::Square(most) => m == n && (1..=most).contains(&n),
            Self::Rectangular { longer, shorter } => {
                m.max(n) <= longer && (1..=shorter).contains(&m.min(n))
            }
        }
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Square(most) => write!(f, "square matrices of order 1 to {most}"),
            Self::Rectangular { longer, shorter } if longer == shorter => {
                write!(f, "matrices from 1 x 1 to {longer} x {longer}")
            }
            Self::Rectangular { longer, shorter } => {
                write!(f, "matrices from 1 x 1 to {longer} x {shorter} or {shorter} x {longer}")
            }
        }
    }
}
