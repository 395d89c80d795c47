//! Processor names: which instruction set each has, and which chips a code object runs on.

/// Processors that share an instruction set and a memory model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    /// gfx906 to gfx90a.
    Gfx9,
    /// gfx942 and gfx950, whose L2 caches are not coherent with each other.
    Gfx94,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3.
    Gfx11,
    /// RDNA 4.
    Gfx12,
}

/// Chips by generation, with the family target that covers them.
#[rustfmt::skip]
const CHIPS: &[(Generation, Option<&str>, &[&str])] = &[
    (Generation::Gfx9, None, &["gfx906", "gfx908", "gfx90a"]),
    (Generation::Gfx94, Some("gfx9-4-generic"), &["gfx942", "gfx950"]),
    (Generation::Gfx10, Some("gfx10-1-generic"), &["gfx1010", "gfx1011", "gfx1012"]),
    (Generation::Gfx10, Some("gfx10-3-generic"),
        &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    (Generation::Gfx11, Some("gfx11-generic"),
        &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    (Generation::Gfx12, Some("gfx12-generic"), &["gfx1200", "gfx1201"]),
];

impl Generation {
    /// The generation of a chip or a family target.
    pub fn of(processor: &str) -> Option<Self> {
        let row = CHIPS.iter().find(|row| row.1 == Some(processor) || row.2.contains(&processor));
        row.map(|row| row.0)
    }

    /// Lanes in a wave. RDNA can also run 64, which no image of ours asks for.
    pub fn wave_lanes(self) -> usize {
        if self.is_rdna() { 32 } else { 64 }
    }

    pub(crate) fn is_rdna(self) -> bool {
        self >= Self::Gfx10
    }
}

/// Whether code compiled for `processor` runs on `chip`.
pub fn runs_on(processor: &str, chip: &str) -> bool {
    processor == chip || CHIPS.iter().any(|row| row.1 == Some(processor) && row.2.contains(&chip))
}

// Special registers, numbered among the scalar ones.
pub(crate) const FLAT_SCRATCH: usize = 102;
pub(crate) const VCC: usize = 106;
pub(crate) const TTMP: usize = 108;
pub(crate) const M0: usize = 124;
pub(crate) const NULL: usize = 125;
pub(crate) const EXEC: usize = 126;
/// The number of `a0` among the vector registers.
pub(crate) const ACCUMULATORS: usize = 256;

// Flat addresses with these high halves lie in the block's and in the lane's own memory. No host
// address has them.
pub(crate) const SHARED_APERTURE: u64 = 0x0101 << 48;
pub(crate) const PRIVATE_APERTURE: u64 = 0x0102 << 48;
