//! Padding that keeps a warp's accesses to shared memory out of each other's banks.
//!
//! Both vendors have 32 banks of four bytes, and serve 128 bytes' worth of lanes at a time: a
//! *phase*. Its conflict is the number of different elements that it wants from one bank.

use std::ops::{Range, RangeInclusive};

use super::coalesce;

/// The bytes that fill every bank once.
pub(super) const BANKS_BYTES: i32 = 128;
/// The conflict that is tolerated. Two ways cost little time, and need much less padding than one.
const TOLERATED: u8 = 2;

/// Where the entries of one system's matrix lie. Distances are in elements.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) rows: i32,
    pub(super) columns: i32,
    /// Without one, it follows the order at run time, and is `n | 1`.
    pub(super) row_stride: Option<i32>,
    pub(super) column_stride: i32,
    /// The distance between systems is a multiple of this.
    pub(super) align: i32,
}

/// A way in which lanes are dealt to entries. All the groups of a warp take it together.
#[derive(Clone, Copy)]
pub(super) enum Access {
    /// The members of a group all want the same entry.
    Entry,
    /// They want consecutive entries of a column.
    Column,
    /// They want consecutive entries of a row.
    Row,
    /// [`Entry`](Self::Entry) and [`Column`](Self::Column), for only the first four bytes of each
    /// element, so that a phase has 32 lanes.
    Words,
    /// Each wants any entry of a column, among this many consecutive ones.
    Gather(i32),
    /// The block moves n rows of this many columns, or of n, to or from global memory.
    Transfer(Option<i32>),
}

/// The warps of a block, which has a matrix for each of its systems, one after the other.
#[derive(Clone)]
pub(super) struct Warps {
    pub(super) systems: i32,
    pub(super) group_lanes: i32,
    pub(super) warp: i32,
    /// The systems of a struct of arrays that a transfer interleaves across the lanes.
    pub(super) interleave: i32,
    /// The orders of the systems, which may fill only a corner of their matrices.
    pub(super) sizes: RangeInclusive<i32>,
    pub(super) element_bytes: i32,
}

/// A layout, with the distance from each system to the next.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub(super) layout: Layout,
    pub(super) stride: i32,
    /// The greatest order that it is for.
    pub(super) most_n: i32,
}

impl Layout {
    fn row_stride(self, n: i32) -> i32 {
        self.row_stride.unwrap_or(n | 1)
    }

    fn len(self) -> i32 {
        (self.rows - 1) * self.row_stride(self.rows) + (self.columns - 1) * self.column_stride + 1
    }
}

impl Placement {
    /// The elements that a system needs, whichever of `placements` it takes.
    pub(super) fn longest(placements: &[Self]) -> i32 {
        placements.iter().map(|it| it.stride).max().unwrap_or(0)
    }
}

impl Warps {
    /// The elements that fill all the banks once.
    pub(super) fn slots(&self) -> i32 {
        BANKS_BYTES / self.element_bytes
    }

    /// Placements that keep the conflicts of these accesses to those tolerated, by ascending order.
    /// There are several if no one suits all the orders.
    pub(super) fn place(&self, layouts: &[Layout], accesses: &[Access]) -> Option<Vec<Placement>> {
        if let Some(placement) = self.find(layouts, accesses) {
            return Some(vec![placement]);
        }
        let (least, most) = self.sizes.clone().into_inner();
        let middle = (least < most).then(|| least.midpoint(most))?;
        let half = |sizes| Self { sizes, ..self.clone() }.place(layouts, accesses);
        Some([half(least..=middle)?, half(middle + 1..=most)?].concat())
    }

    /// The first of `layouts` that suits the accesses at every order, with the least padding.
    pub(super) fn find(&self, layouts: &[Layout], accesses: &[Access]) -> Option<Placement> {
        let padded = |&layout: &Layout| {
            let (align, most_n) = (layout.align, *self.sizes.end());
            let smallest = (layout.len() + align - 1) / align * align;
            let strides = (smallest..smallest + self.slots()).step_by(align as usize);
            strides.map(move |stride| Placement { layout, stride, most_n })
        };
        let mut cases: Vec<_> = accesses.iter().flat_map(|&access| self.cases(access)).collect();
        layouts.iter().flat_map(padded).find(|&placement| {
            let check = Check { warps: self, placement };
            let failed = cases.iter().position(|&(access, n)| !check.allows(access, n));
            // What ruled out one placement is likely to rule out the next.
            failed.inspect(|&at| cases[..=at].rotate_right(1)).is_none()
        })
    }

    /// Whether a placement keeps the conflicts of an access to those tolerated, at its greatest order.
    pub(super) fn tolerate(&self, placement: Placement, access: Access) -> bool {
        Check { warps: self, placement }.allows(access, placement.most_n)
    }

    /// The access with each order at which it may differ.
    fn cases(&self, access: Access) -> impl Iterator<Item = (Access, i32)> {
        let varies = matches!(access, Access::Column | Access::Transfer(_));
        let first = if varies { self.sizes.start() } else { self.sizes.end() };
        (*first..=*self.sizes.end()).map(move |n| (access, n))
    }
}

/// Checks whether a placement keeps conflicts to those tolerated.
struct Check<'a> {
    warps: &'a Warps,
    placement: Placement,
}

impl Check<'_> {
    fn allows(&self, access: Access, n: i32) -> bool {
        let (layout, slots) = (self.placement.layout, self.warps.slots());
        let entry = |phase| self.members(phase, 0, |_| 0..1);
        let column = |phase| {
            self.members(phase, layout.row_stride(n), |ranks| ranks.start..ranks.end.min(n))
        };
        match access {
            Access::Entry => entry(slots),
            Access::Column => column(slots),
            Access::Row => self.members(slots, layout.column_stride, |ranks| ranks),
            Access::Words => entry(32) && column(32),
            Access::Gather(window) => self.members(slots, layout.row_stride(n), |_| 0..window),
            Access::Transfer(columns) => {
                let moves = |interleave| self.transfer(n, columns.unwrap_or(n), interleave);
                moves(1) && (self.warps.interleave == 1 || moves(self.warps.interleave))
            }
        }
    }

    /// In each phase of `phase` lanes, the members of a group that have these ranks want some of
    /// the `entries` of a line whose elements are `step` apart.
    fn members(&self, phase: i32, step: i32, entries: impl Fn(Range<i32>) -> Range<i32>) -> bool {
        let &Warps { systems, group_lanes, warp, .. } = self.warps;
        let members = (warp / group_lanes).clamp(1, systems) * group_lanes;
        (0..members).step_by(phase as usize).all(|from| {
            let (to, mut wanted) = (members.min(from + phase), [0; 32]);
            (from / group_lanes..=(to - 1) / group_lanes).all(|group| {
                let first = group * group_lanes;
                let ranks = (from - first).max(0)..(to - first).min(group_lanes);
                let mut own = [0; 32];
                entries(ranks.clone()).all(|entry| {
                    let bank = self.bank(group * self.placement.stride + entry * step);
                    own[bank] += 1;
                    // No group wants more elements than it has lanes.
                    wanted[bank] += u8::from(own[bank] <= ranks.len());
                    wanted[bank] <= TOLERATED
                })
            })
        })
    }

    /// Consecutive lanes take `interleave` systems' copies of consecutive entries, row after row.
    fn transfer(&self, rows: i32, columns: i32, interleave: i32) -> bool {
        let (Placement { layout, stride, .. }, slots) = (self.placement, self.warps.slots());
        let (row, chunk) = (columns * interleave, rows * columns * interleave);
        let (total, row_stride) = (rows * columns * self.warps.systems, layout.row_stride(rows));
        let spreads = |from: i32| {
            let mut wanted = [0; 32];
            (from.max(0)..total.min(from + slots)).all(|e| {
                let (system, i, j) = (
                    e / chunk * interleave + e % interleave,
                    e % chunk / row,
                    e % row / interleave,
                );
                let bank = self.bank(system * stride + i * row_stride + j * layout.column_stride);
                wanted[bank] += 1;
                wanted[bank] <= TOLERATED
            })
        };
        // Within one chunk of interleaved systems, phases that start at the same place in a row are alike.
        let mut is_tried = vec![false; row as usize];
        let skews = coalesce::skews(self.warps.systems as u32, self.warps.element_bytes as u32);
        (0..skews as i32).all(|skew| {
            (-skew..total).step_by(slots as usize).all(|from| {
                let is_inside = from >= 0 && from % chunk + slots <= chunk;
                let is_repeat =
                    is_inside && std::mem::replace(&mut is_tried[(from % row) as usize], true);
                is_repeat || spreads(from)
            })
        })
    }

    fn bank(&self, element: i32) -> usize {
        (element % self.warps.slots()) as usize
    }
}
