//! The options of a call that change what a kernel computes.

bitflags::bitflags! {
    /// A set of options. docs/numerics.md gives their arithmetic.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        /// A system with a pivot that is only rounding noise gets the status n + 1.
        const CHECK_PIVOTS = 1;
        /// Pivots are chosen as if all rows had the same size.
        const EQUILIBRATE = 2;
        /// A Hermitian matrix, or its factor, is in the upper triangle instead of the lower.
        const UPPER = 4;
        /// The polar factor of a real, square matrix is a rotation, and never a reflection.
        const PROPER = 8;
    }
}

impl Flags {
    /// Those that only some of a method's kernels honour. All its kernels honour its other flags.
    pub const SAFEGUARDS: Self = Self::CHECK_PIVOTS.union(Self::EQUILIBRATE);
}
