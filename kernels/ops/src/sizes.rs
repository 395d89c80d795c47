//! The sizes of a call, and the limits that a method puts on them.

use std::fmt;

/// The sizes of the systems of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dims {
    /// The rows of the matrix. A band is stored with a row for each diagonal.
    pub m: usize,
    /// Its columns, which for a square matrix is its order.
    pub n: usize,
    /// The columns of [`Role::X`](crate::Role::X), which in a solve is the number of right-hand sides.
    pub nrhs: usize,
    /// The diagonals of a band that are below its main one. For any other matrix it is 0.
    pub lower: usize,
}

impl Dims {
    /// The sizes for square matrices of order `n`.
    #[inline]
    pub const fn square(n: usize, nrhs: usize) -> Self {
        Self { m: n, n, nrhs, lower: 0 }
    }

    /// The sizes for bands of order `n`, with so many diagonals below and above the main one.
    pub const fn band(n: usize, lower: usize, upper: usize) -> Self {
        Self { m: lower.saturating_add(upper).saturating_add(1), n, nrhs: 0, lower }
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
    /// m + [`Dims::lower`]: the diagonals of a band, with those that row exchanges fill.
    Filled,
    /// [`Dims::nrhs`].
    Nrhs,
}

impl Extent {
    /// Its value in a call of these sizes.
    #[inline(always)]
    pub fn of(self, dims: Dims) -> usize {
        match self {
            Self::Fixed(count) => count,
            Self::M => dims.m,
            Self::N => dims.n,
            Self::Shorter => dims.m.min(dims.n),
            Self::Filled => dims.m + dims.lower,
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
    /// Bands up to this `order`, with from `narrowest` to `widest` diagonals on each side of the main one.
    #[allow(missing_docs)]
    Band { order: usize, narrowest: usize, widest: usize },
}

impl Limits {
    /// Whether the matrices are bands.
    #[inline]
    pub const fn is_band(self) -> bool {
        matches!(self, Self::Band { .. })
    }

    /// The greatest length of one side of a matrix, if the other has this length.
    pub fn most_beside(self, other: usize) -> usize {
        match self {
            Self::Square(_) => other,
            Self::Rectangular { longer, shorter } if other <= shorter => longer,
            Self::Rectangular { shorter, .. } => shorter,
            Self::Band { widest, .. } => 2 * widest + 1,
        }
    }

    /// A size of m x n, for a test or a benchmark. A band gets the nearest m that it can have. It is
    /// symmetric if 4 divides n, and otherwise lopsided in a way that varies with n.
    pub fn size(self, m: usize, n: usize) -> Dims {
        let Self::Band { narrowest, widest, .. } = self else {
            return Dims { m, ..Dims::square(n, 0) };
        };
        let both = m.saturating_sub(1).clamp(2 * narrowest, 2 * widest);
        let lower = [both / 2, both / 3, both, 2 * both / 3][n % 4];
        let lower = lower.clamp(both.saturating_sub(widest).max(narrowest), widest.min(both));
        Dims::band(n, lower, both - lower)
    }

    /// Whether the matrices of such a call are within them.
    #[inline]
    pub fn admit(self, Dims { m, n, lower, .. }: Dims) -> bool {
        match self {
            Self::Square(most) => m == n && (1..=most).contains(&n),
            Self::Rectangular { longer, shorter } => {
                m.max(n) <= longer && (1..=shorter).contains(&m.min(n))
            }
            Self::Band { order, narrowest, widest } => {
                let upper = m.wrapping_sub(lower).wrapping_sub(1);
                let are_widths_good =
                    [lower, upper].iter().all(|it| (narrowest..=widest).contains(it));
                (1..=order).contains(&n) && are_widths_good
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
            Self::Band { order, widest: 1, .. } => {
                write!(f, "tridiagonal matrices of order 1 to {order}")
            }
            Self::Band { order, widest, .. } => write!(
                f,
                "bands of order 1 to {order}, with 0 to {widest} diagonals on each side of the main one"
            ),
        }
    }
}
