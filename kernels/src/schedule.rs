//! Schedules: where a system's rows live, and when they are touched. A schedule is only data; the
//! `tile` module carries it out. No schedule changes a bit of the result.

use crate::loops::Loops;
use crate::matrix::Index;

/// The largest order of a system.
pub(crate) const MAX_N: u32 = 256;

/// Triangular solves are short, so they unroll for a known n up to this under every schedule.
pub(crate) const UNROLLED_SWEEP: i32 = 16;

/// The steps that each loop of [`Kind::GroupSliding`] takes.
pub(crate) const SLIDING_STRIDE: i32 = 4;

/// How [`Lu`](crate::Lu) lays a system over lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// The least order that it serves.
    pub(crate) least: i32,
    /// The greatest order that it serves.
    pub(crate) capacity: i32,
    pub(crate) kind: Kind,
}

/// The schedules that exist. *Interleaved* right-hand sides are solved together, to hide the
/// latency of each multiply-add.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// One lane holds the whole system in registers, and every loop is unrolled.
    LaneRegisters { interleave: i32 },
    /// One lane has the matrix in its cache, and applies several steps in each pass over it.
    LanePanels(Blocking),
    /// Each lane of a group holds a few rows in registers, and every loop is unrolled.
    GroupRegisters {
        lanes: i32,
        rows_per_lane: i32,
        /// Whether the group substitutes from its registers too, which frees the matrix's memory
        /// for the right-hand sides. It then cannot solve with the transpose.
        holds_factors: bool,
        pivot_row: PivotRow,
    },
    /// Each lane of a group holds a few rows in registers, and the steps are loops. It keeps only U,
    /// so it serves only a solve that carries its right-hand side along.
    GroupSliding { lanes: i32, rows_per_lane: i32, pivot_row: PivotRow },
    /// A GPU's block holds a `panel` of columns in registers at a time, each lane a few of their rows.
    /// It holds a `strip` of right-hand sides in the same way, and a `band` of an inverse's rows.
    /// All three are powers of two.
    GroupPanels { lanes: i32, rows_per_lane: i32, panel: i32, strip: i32, band: i32 },
    /// A group of any size works on the matrix where it lies, in loops.
    Memory { rows_per_lane: i32 },
}

/// How a lane with several rows in registers shows one of them to its group. The groups of a warp
/// seldom want the same one, and a store by one lane may cost shared memory as much as a whole warp's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PivotRow {
    /// Each row has stores of its own, which takes the fewest instructions.
    Stored,
    /// It selects each entry from its rows and stores that, which takes the fewest stores.
    Selected,
}

/// The sizes of [`Kind::LanePanels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Blocking {
    /// The steps that are applied together.
    pub(crate) panel: i32,
    /// The columns that they are applied to together. `panel * strip` entries stay in registers.
    pub(crate) strip: i32,
    /// For a matrix that outgrows the first cache: the steps, a multiple of `panel`, that one strip
    /// takes before the next strip is touched.
    pub(crate) slab: Option<i32>,
    /// The last steps, up to this many, are taken in registers. It is at least `panel`.
    pub(crate) tail: i32,
    pub(crate) interleave: i32,
}

impl Blocking {
    /// The panels that come before the tail.
    pub(crate) fn panels(self, n: Index<'_>) -> Index<'_> {
        ((n - self.tail).max(0) + (self.panel - 1)) / self.panel
    }
}

impl Schedule {
    /// For systems of up to `capacity` rows, with each lane's `rows_per_lane` rows in registers and
    /// every loop unrolled. Suits up to about 64 entries per lane. With one lane, n must be known.
    #[track_caller]
    pub fn in_registers(capacity: u32, rows_per_lane: u32) -> Self {
        let plain = Self::in_memory(capacity, rows_per_lane);
        let kind = match plain.lanes() {
            1 => Kind::LaneRegisters { interleave: 1 },
            lanes => Kind::GroupRegisters {
                lanes: lanes.cast_signed(),
                rows_per_lane: plain.rows_per_lane(),
                holds_factors: false,
                pivot_row: PivotRow::Stored,
            },
        };
        Self { kind, ..plain }
    }

    /// For systems of up to `capacity` rows, factored where they lie, in loops.
    #[track_caller]
    pub fn in_memory(capacity: u32, rows_per_lane: u32) -> Self {
        assert!((1..=MAX_N).contains(&capacity), "a system has 1 to {MAX_N} rows, not {capacity}");
        assert!(rows_per_lane > 0, "a lane needs a row");
        let kind = Kind::Memory { rows_per_lane: rows_per_lane.min(capacity).cast_signed() };
        Self { least: 1, capacity: capacity.cast_signed(), kind }
    }

    /// The lanes of a group that holds the largest system.
    pub fn lanes(self) -> u32 {
        match self.kind {
            Kind::GroupRegisters { lanes, .. }
            | Kind::GroupSliding { lanes, .. }
            | Kind::GroupPanels { lanes, .. } => lanes.cast_unsigned(),
            _ => self.capacity.cast_unsigned().div_ceil(self.rows_per_lane().cast_unsigned()),
        }
    }

    pub(crate) fn rows_per_lane(self) -> i32 {
        match self.kind {
            Kind::LaneRegisters { .. } | Kind::LanePanels(_) => self.capacity,
            Kind::GroupRegisters { rows_per_lane, .. }
            | Kind::GroupSliding { rows_per_lane, .. }
            | Kind::GroupPanels { rows_per_lane, .. }
            | Kind::Memory { rows_per_lane } => rows_per_lane,
        }
    }

    /// How many right-hand sides are interleaved, each in a column of scratch.
    pub(crate) fn interleave(self) -> i32 {
        match self.kind {
            Kind::LaneRegisters { interleave } | Kind::LanePanels(Blocking { interleave, .. }) => {
                interleave
            }
            _ => 1,
        }
    }

    /// Whether its rows are in registers, where every index must be known during generation.
    pub(crate) fn is_in_registers(self) -> bool {
        !matches!(self.kind, Kind::LanePanels(_) | Kind::GroupPanels { .. } | Kind::Memory { .. })
    }

    pub(crate) fn is_lane_registers(self) -> bool {
        matches!(self.kind, Kind::LaneRegisters { .. })
    }

    /// Whether a CPU has registers for much of such a matrix. A larger one is unrolled all the same,
    /// but lies in the cache.
    pub(crate) fn fits_cpu_registers(self) -> bool {
        self.is_lane_registers() && self.capacity <= 8
    }

    /// Whether a group substitutes from factors in its registers.
    pub(crate) fn holds_factors(self) -> bool {
        matches!(self.kind, Kind::GroupRegisters { holds_factors: true, .. })
    }

    /// Whether each lane of a group computes whole columns of an inverse, which replace the factors.
    pub(crate) fn inverts_in_place(self) -> bool {
        self.holds_factors() || matches!(self.kind, Kind::GroupPanels { .. })
    }

    pub(crate) fn pivot_row(self) -> PivotRow {
        match self.kind {
            Kind::GroupRegisters { pivot_row, .. } | Kind::GroupSliding { pivot_row, .. } => {
                pivot_row
            }
            _ => PivotRow::Stored,
        }
    }

    /// Whether a substitution leaves the memory that the matrix came through free for other use.
    pub(crate) fn frees_matrix(self) -> bool {
        self.is_lane_registers() || self.holds_factors()
    }

    /// Whether it keeps the multipliers even when only a solution is wanted. For a large matrix in
    /// panels that costs nothing worth saving.
    pub(crate) fn keeps_multipliers(self) -> bool {
        matches!(self.kind, Kind::LanePanels(_)) && self.capacity > 16
    }

    /// Whether a CPU gets a second elimination, for matrices that seldom need a row exchange.
    pub(crate) fn skips_exchanges(self) -> bool {
        matches!(self.kind, Kind::LaneRegisters { .. } | Kind::LanePanels(_)) && self.capacity > 2
    }

    /// How the loops of a factorisation unroll.
    pub(crate) fn loops(self) -> Loops {
        if self.is_in_registers() { Loops::UNROLLED } else { Loops::ROLLED }
    }

    /// An exchange with one of this many rows, or fewer, selects from them all instead of indexing one.
    pub(crate) fn selects(self) -> Loops {
        match self.kind {
            Kind::LaneRegisters { .. } => Loops::UNROLLED,
            Kind::LanePanels(_) => Loops(4),
            _ => Loops(0),
        }
    }

    /// Whether a triangular solve takes a panel of steps at a time, even for one column.
    pub(crate) fn sweeps_in_panels(self) -> bool {
        matches!(self.kind, Kind::LanePanels(_)) && self.capacity > UNROLLED_SWEEP
    }

    /// About how often a triangular solve for one column offers to prefetch.
    pub(crate) fn sweep_points(self, n: Index<'_>) -> Index<'_> {
        match self.kind {
            Kind::LanePanels(Blocking { panel, .. }) if self.sweeps_in_panels() => n / panel,
            _ => n,
        }
    }

    /// About how often a factorisation offers to prefetch: once for each step and each strip.
    pub(crate) fn prefetch_points(self, n: Index<'_>) -> Index<'_> {
        let Kind::LanePanels(blocking @ Blocking { panel, strip, .. }) = self.kind else {
            return n;
        };
        let panels = blocking.panels(n);
        n + panels * (n * 2 + 2 - (panels + 1) * panel) / (2 * strip)
    }
}
