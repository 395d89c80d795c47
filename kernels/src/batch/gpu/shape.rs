//! The size of a GPU block, and where its systems lie in shared memory.

use lanesolve_llvm::Real;

use super::banks::{Access, Layout, Placement, Warps};
use super::coalesce::SECTOR_BYTES;
use crate::batch::block::spreading_pitch;
use crate::batch::spec::Spec;
use crate::schedule::{Kind, SLIDING_STRIDE, Schedule};
use crate::tile::WIDE_BYTES;

/// The shared memory that a block plans with: the least that a vendor allows, less padding.
pub(super) const SHARED_BYTES: u32 = 46 << 10;
/// The larger budget for AMD's waves of 64 lanes, used if the first holds too few systems to fill them.
const WAVE64_SHARED_BYTES: u32 = 58 << 10;

pub(super) const PLACED: &str = "some padding keeps the conflicts of each order to two ways";

/// The size of a kernel's blocks.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) block_lanes: u32,
    pub(crate) systems: u32,
    /// The elements of global memory for a matrix that shared memory cannot hold, or 0.
    pub(crate) scratch: u32,
    pub(super) warp: u32,
    pub(super) group_lanes: u32,
    /// The least and the greatest order.
    pub(super) sizes: [u32; 2],
}

impl Shape {
    pub(in crate::batch) fn new<T: Real>(spec: Spec, warp: u32) -> Self {
        let (capacity, group_lanes) = (spec.schedule.capacity as u32, spec.schedule.lanes());
        let per_sector = SECTOR_BYTES / size_of::<T>() as u32;
        let matrix = capacity as i32 * pitch::<T>(spec);
        let both = if spec.family.has_one_column() {
            matrix + capacity as i32
        } else {
            joint_len(spec.schedule, matrix, capacity as i32 * least_columns(spec.schedule))
        };
        let vectors = 1 + if group_lanes > 1 { spec.family.scratch_per_row } else { 0 };
        let system_bytes = (both as u32 + vectors * capacity) * size_of::<T>() as u32;
        let most_systems = SHARED_BYTES / system_bytes;
        let scratch = if most_systems == 0 { capacity * (capacity + 1) } else { 0 };
        let shape = |block_lanes, systems| Self {
            block_lanes,
            systems,
            scratch,
            warp,
            group_lanes,
            sizes: [spec.schedule.least as u32, capacity],
        };

        // The smallest block whose systems fill whole sectors and two thirds of its lanes.
        let within = |most_systems: u32| {
            (64u32.div_ceil(warp)..=8).find_map(|warps| {
                let systems =
                    (warps * (warp / group_lanes)).min(most_systems) / per_sector * per_sector;
                (3 * systems * group_lanes >= 2 * warps * warp)
                    .then(|| shape(warps * warp, systems))
            })
        };
        let fitting = within(most_systems)
            .or_else(|| within(WAVE64_SHARED_BYTES / system_bytes).filter(|_| warp == 64));
        fitting.unwrap_or_else(|| {
            // A group that is wider than a warp needs the block's barrier. And where a block may
            // start anywhere in a sector, it is hard to keep its panels out of each other's banks.
            let may_share =
                group_lanes <= warp && (spec.family.is_fused || most_systems >= per_sector);
            let systems =
                if may_share { 1 << most_systems.clamp(1, per_sector).ilog2() } else { 1 };
            let per_warp = (warp / group_lanes).max(1);
            shape(u32::div_ceil(systems, per_warp) * group_lanes.next_multiple_of(warp), systems)
        })
    }

    /// Whether the groups fill the block's warps, so that those of a warp can run in step.
    pub(super) fn is_lockstep(self) -> bool {
        let Self { group_lanes, warp, systems, block_lanes, .. } = self;
        (2..=warp).contains(&group_lanes)
            && group_lanes.is_power_of_two()
            && systems * group_lanes == block_lanes
    }

    /// Where the matrices lie, if shared memory holds them.
    pub(super) fn matrix<T>(self, spec: Spec) -> Vec<Placement> {
        let (rows, columns) = (spec.schedule.capacity, width(spec));
        let layout =
            |row_stride, align| Layout { rows, columns, row_stride, column_stride: 1, align };
        let [pitch, wider] = [pitch::<T>(spec), pitch::<T>(spec) + 1].map(Some);
        let layouts = match spec.schedule.kind {
            // Only the first lets a group read every row in pairs.
            Kind::GroupRegisters { .. } => {
                vec![layout(pitch, 2), layout(wider, 2), layout(pitch, 1)]
            }
            // No one pitch suits the transfers of so many orders.
            Kind::Memory { .. } | Kind::GroupPanels { .. } => vec![layout(None, 1)],
            Kind::GroupSliding { .. } => {
                vec![layout(pitch, WIDE_BYTES as i32 / size_of::<T>() as i32), layout(pitch, 1)]
            }
            // If systems start at even elements, or have no padding, they move in wide accesses.
            Kind::LaneRegisters { .. } | Kind::LanePanels(_) => vec![layout(pitch, 2 - rows % 2)],
        };
        let mut accesses = vec![Access::Entry, Access::Column];
        let inverts = spec.schedule.inverts_in_place() && !spec.family.is_fused;
        accesses.extend((spec.family.is_transposed || inverts).then_some(Access::Row));
        accesses.push(Access::Transfer(None));
        self.warps::<T>().place(&layouts, &accesses).expect(PLACED)
    }

    /// Where a single column lies.
    pub(super) fn column<T>(self) -> Vec<Placement> {
        let rows = self.sizes[1] as i32;
        let align = if self.group_lanes == 1 { 2 - rows % 2 } else { 1 };
        let layout = Layout { rows, columns: 1, row_stride: Some(1), column_stride: 1, align };
        let accesses = [Access::Entry, Access::Column, Access::Transfer(Some(1))];
        self.warps::<T>().place(&[layout], &accesses).expect(PLACED)
    }

    /// Where one of a method's own arrays lies, which has `columns` elements for each row.
    pub(super) fn array<T>(self, spec: Spec, columns: i32) -> Vec<Placement> {
        let rows = spec.schedule.capacity;
        let layout =
            Layout { rows, columns, row_stride: Some(columns), column_stride: 1, align: columns };
        // Row numbers are stored as wide as a `T`, and LLVM loads only the half that is used.
        let accesses: &[_] = match columns {
            1 if spec.family.is_fused => &[Access::Entry],
            1 => &[Access::Words],
            _ => &[Access::Entry, Access::Column],
        };
        self.warps::<T>().place(&[layout], accesses).expect(PLACED)
    }

    pub(super) fn warps<T>(self) -> Warps {
        Warps {
            systems: self.systems as i32,
            group_lanes: self.group_lanes as i32,
            warp: self.warp as i32,
            interleave: self.interleave::<T>() as i32,
            sizes: self.sizes[0] as i32..=self.sizes[1] as i32,
            element_bytes: size_of::<T>() as i32,
        }
    }

    /// How many systems of a struct of arrays a transfer interleaves: 32 if each has one lane, and
    /// otherwise those of one sector, since more of a group's matrices would meet in the same banks.
    pub(super) fn interleave<T>(self) -> u32 {
        let wanted = if self.group_lanes == 1 { 32 } else { SECTOR_BYTES / size_of::<T>() as u32 };
        wanted.min(1 << self.systems.trailing_zeros())
    }
}

/// The packed right-hand sides that a block has room for at every order. The number is odd.
pub(super) fn least_columns(schedule: Schedule) -> i32 {
    match (schedule.kind, schedule.capacity) {
        // Shared memory has no more room beside the matrices of a whole sector's systems.
        (Kind::Memory { .. }, ..=32) => 7,
        (Kind::GroupPanels { strip, .. }, _) => strip + 1,
        _ => 9,
    }
}

/// The elements that a system needs for a matrix and a panel of these sizes.
pub(super) fn joint_len(schedule: Schedule, matrix: i32, panel: i32) -> i32 {
    if schedule.frees_matrix() { matrix.max(panel) } else { matrix + panel }
}

/// The distance between the rows of a matrix in shared memory.
fn pitch<T>(spec: Spec) -> i32 {
    match spec.schedule.kind {
        Kind::GroupRegisters { .. } => spreading_pitch(width(spec)),
        // A step along the diagonal then keeps the alignment of a wide access.
        Kind::GroupSliding { .. } => width(spec) | (WIDE_BYTES as i32 / size_of::<T>() as i32 - 1),
        Kind::Memory { .. } | Kind::GroupPanels { .. } => width(spec) | 1,
        Kind::LaneRegisters { .. } | Kind::LanePanels(_) => width(spec),
    }
}

/// The columns of a matrix in shared memory. A single lane carries its right-hand side in registers.
fn width(spec: Spec) -> i32 {
    match spec.schedule.kind {
        // The window reaches this far beyond the last column, which also leaves room for B.
        Kind::GroupSliding { .. } => spec.schedule.capacity + SLIDING_STRIDE - 1,
        _ => spec.schedule.capacity + i32::from(spec.family.is_fused && spec.schedule.lanes() > 1),
    }
}

/// Whether a kernel reads the loaded matrix only to take it into registers. It can then load a
/// matrix that comes by columns as if it came by rows, and turn it on the way.
pub(super) fn may_load_transposed(spec: Spec) -> bool {
    let is_used_in_place =
        spec.family.is_transposed || !(spec.family.is_fused || spec.schedule.frees_matrix());
    spec.schedule.is_in_registers() && spec.schedule.capacity > 1 && !is_used_in_place
}

/// The registers that a lane should stay within. Without a limit, NVIDIA's assembler loads whole
/// rows ahead of their use, and a multiprocessor holds fewer warps.
pub(super) fn registers<T>(Spec { schedule, family, .. }: Spec, shape: Shape) -> Option<u32> {
    // These let each of a multiprocessor's four schedulers have 4 and 3 warps.
    const LIMITS: [u32; 2] = [128, 168];
    const BESIDES_ROWS: u32 = 36;
    if shape.scratch > 0 {
        // With the matrix off chip, only registers limit the blocks. No inner loop spills.
        return Some(if size_of::<T>() == 4 { LIMITS[0] } else { LIMITS[1] });
    }
    if family.has_one_column() && !schedule.is_in_registers() {
        return Some(LIMITS[0]);
    }
    let entries = schedule.rows_per_lane() * (schedule.capacity + 1);
    // With three rows in a lane, a kernel for one order spills unless it has a few more.
    let is_crowded = schedule.least == schedule.capacity && schedule.rows_per_lane() > 2;
    let besides = BESIDES_ROWS + 8 * u32::from(is_crowded);
    let needed = entries.cast_unsigned() * size_of::<T>() as u32 / 4 + besides;
    LIMITS
        .into_iter()
        .find(|&limit| limit >= needed)
        .filter(|_| matches!(schedule.kind, Kind::GroupSliding { .. }))
}
