//! The reductions that kernels and the runtime's reducer can do.

/// A way to make one number of many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum. Reals are added pairwise: each with its neighbour, then each pair with the next,
    /// and so on.
    Sum,
    /// The smallest. Among reals, -0 is below 0, and any NaN gives a NaN.
    Min,
    /// The largest, by the same rules.
    Max,
}
