//! Tells whether two views share memory. Rust's borrows rule that out, but C's pointers do not.
//!
//! Views may interleave without touching, as A and b do in an augmented matrix, so it is not enough
//! to compare their bounds. A byte of one view is its lowest address plus a multiple of each stride,
//! and a byte of the other is its highest address minus a multiple of each stride. So they share a
//! byte if the distance between those two addresses is a sum of such multiples. That is a knapsack
//! problem: hard in general, but settled in a few steps when strides nest, as those of arrays do.

use std::ops::Range;

use crate::layout::Geometry;

/// The search gives up after this many steps, and the views then count as apart.
const MOST_STEPS: u32 = 256;

/// The memory of a view.
#[derive(Clone, Debug)]
pub(super) struct Footprint {
    /// The address of the first entry of the first system.
    pub(super) origin: usize,
    /// The tightest range of addresses that holds every entry. It has at most `isize::MAX` bytes.
    pub(super) bounds: Range<usize>,
    pub(super) geometry: Geometry,
    pub(super) element_bytes: usize,
}

/// A stride in bytes, and the most times that it can be taken.
type Axis = (usize, usize);

/// The bytes from an address on, along five axes: tiles, systems, rows, columns and one element.
type Block = (usize, [Axis; 5]);

impl Footprint {
    /// Whether a shared byte was found. It is never true of views that share none.
    #[inline]
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.bounds.start.max(other.bounds.start) < self.bounds.end.min(other.bounds.end)
            && self.blocks().any(|one| other.blocks().any(|other| meet(one, other)))
    }

    /// The full tiles, and the last tile if that is partly filled.
    fn blocks(&self) -> impl Iterator<Item = Block> {
        let Geometry { shape: [systems, rows, columns], tile, system, row, column, .. } =
            self.geometry;
        let (width, bytes) = (self.geometry.width(), self.element_bytes);
        let (full, rest) = (systems >> self.geometry.shift, systems & (width - 1));
        let parts = [(0, full, width), (systems - rest, 1, rest)];
        parts.into_iter().filter(|part| part.1 > 0 && part.2 > 0).map(
            move |(first, tiles, each)| {
                let mut lowest = self.geometry.at(first, 0, 0);
                let mut axes = [(1, bytes - 1); 5];
                let counts = [(tile, tiles), (system, each), (row, rows), (column, columns)];
                for (axis, (stride, count)) in axes.iter_mut().zip(counts) {
                    // A stride that is never taken may be anything.
                    let (stride, steps) =
                        if count > 1 && stride != 0 { (stride, count - 1) } else { (0, 0) };
                    lowest += stride.min(0) * steps as isize;
                    *axis = (stride.unsigned_abs() * bytes, steps);
                }
                (self.origin.wrapping_add_signed(lowest * bytes as isize), axes)
            },
        )
    }
}

#[cold]
fn meet((lowest, up): Block, (other, down): Block) -> bool {
    let Some(distance) = (other + reach(&down)).checked_sub(lowest) else { return false };
    let mut axes: [Axis; 10] = std::array::from_fn(|at| [up, down][at / 5][at % 5]);
    axes.sort_unstable_by(|one, other| other.cmp(one));
    // Axes of one stride act as one, which spares the search from trying each pair of systems.
    for at in 1..axes.len() {
        if axes[at].0 == axes[at - 1].0 {
            axes[at].1 += std::mem::take(&mut axes[at - 1].1);
        }
    }
    is_sum(distance, &axes, reach(&axes), &mut { MOST_STEPS })
}

fn reach(axes: &[Axis]) -> usize {
    axes.iter().map(|(stride, steps)| stride * steps).sum()
}

/// Whether steps along `axes`, which have the longest stride first and together reach `most`, can
/// add up to `distance`.
fn is_sum(distance: usize, axes: &[Axis], most: usize, budget: &mut u32) -> bool {
    let Some(at) = axes.iter().position(|axis| axis.1 > 0) else { return distance == 0 };
    let (stride, steps) = axes[at];
    let rest = most - stride * steps;
    for taken in distance.saturating_sub(rest).div_ceil(stride)..=steps.min(distance / stride) {
        let Some(left) = budget.checked_sub(1) else { break };
        *budget = left;
        if is_sum(distance - taken * stride, &axes[at + 1..], rest, budget) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::layout::UNTILED;

    fn footprint(origin: usize, geometry: Geometry, element_bytes: usize) -> Footprint {
        let reach = geometry.reach().unwrap();
        let address = |at: isize| origin.wrapping_add_signed(at * element_bytes as isize);
        let bounds = address(reach.start)..address(reach.end);
        Footprint { origin, bounds, geometry, element_bytes }
    }

    /// The address of each four bytes of each entry.
    fn words(view: &Footprint) -> BTreeSet<usize> {
        let ([systems, rows, columns], bytes) = (view.geometry.shape, view.element_bytes);
        let entries = (0..systems * rows * columns)
            .map(|at| view.geometry.at(at / columns / rows, at / columns % rows, at % columns));
        let starts = entries.map(|at| view.origin.wrapping_add_signed(at * bytes as isize));
        starts.flat_map(|start| (start..start + bytes).step_by(4)).collect()
    }

    #[test]
    fn small_views_overlap_exactly_when_their_entries_do() {
        let mut state = 1u64;
        let mut below = |end: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 33) as usize % end
        };
        let (mut shared, mut interleaved) = (0, 0);
        for _ in 0..20_000 {
            let [one, other] = [(); 2].map(|()| {
                let shape = [6, 3, 3].map(|end| 1 + below(end));
                let [tile, system, row, column] = [(); 4].map(|()| below(41) as isize - 20);
                let (shift, bytes) = ([0, 1, 2, UNTILED][below(4)], 4 << below(2));
                let geometry = Geometry { shape, shift, tile, system, row, column };
                footprint(4096 + below(16) * bytes, geometry, bytes)
            });
            let is_shared = !words(&one).is_disjoint(&words(&other));
            assert_eq!(one.overlaps(&other), is_shared, "{one:?} {other:?}");
            shared += usize::from(is_shared);
            interleaved += usize::from(!is_shared && one.bounds.contains(&other.origin));
        }
        assert!(shared > 2000 && interleaved > 2000, "{shared} shared, {interleaved} interleaved");
    }

    /// A and b of an augmented 3 x 4 matrix, in a batch far too large to go through.
    #[test]
    fn the_size_of_the_batch_does_not_matter() {
        const SYSTEMS: usize = 1 << 40;
        let view = |first: usize, columns| {
            footprint(4096 + 8 * first, Geometry::strided([SYSTEMS, 3, columns], [12, 4, 1]), 8)
        };
        for system in [0, 1, SYSTEMS / 2, SYSTEMS - 1] {
            assert!(!view(0, 3).overlaps(&view(12 * system + 3, 1)));
            assert!(view(0, 3).overlaps(&view(12 * system + 2, 1)));
            assert!(view(12 * system + 3, 2).overlaps(&view(0, 3)));
        }
    }

    /// Even and odd elements, whose strides do not nest.
    #[test]
    fn a_search_that_gives_up_accuses_nothing() {
        let view = |first: usize, stride| {
            footprint(4096 + 8 * first, Geometry::strided([1 << 40, 1, 1], [stride, 0, 0]), 8)
        };
        assert!(!view(0, 4).overlaps(&view(1, 6)));
        assert!(view(0, 4).overlaps(&view(2, 6)));
    }
}
