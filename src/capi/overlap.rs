//! Tells whether two views share memory. Rust's borrows rule that out, but C's pointers do not.
//!
//! Views may interleave without touching, as A and b do in an augmented matrix, so it is not enough
//! to compare their bounds. A byte of one view is its lowest address plus a multiple of each
//! stride, and a byte of the other is its highest address minus a multiple of each stride. So they
//! share a byte if the distance between those two addresses is a sum of such multiples. That is a
//! knapsack problem: hard in general, but settled in a few steps when strides nest, as in arrays.

use crate::layout::Geometry;

/// The search gives up after this many steps, and the views then count as apart.
const MOST_STEPS: u32 = 256;

/// The memory of a view that has entries. They span at most `isize::MAX` bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Footprint {
    /// The address of the first entry of the first system.
    pub(super) origin: usize,
    pub(super) geometry: Geometry,
    pub(super) element_bytes: usize,
}

/// A stride in bytes, and the most times that it can be taken.
type Axis = (usize, usize);

/// Whole tiles of a view: the number of their first system, how many, and the systems in each.
type Tiles = [usize; 3];

impl Footprint {
    /// Whether a shared byte was found. It is never true of views that share none.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.origin == other.origin
            || self.any_part(|own| other.any_part(|others| self.meets(own, other, others)))
    }

    /// Tests the full tiles, and then the last tile if that is partly filled.
    fn any_part(&self, test: impl Fn(Tiles) -> bool) -> bool {
        let (systems, width) = (self.geometry.shape[0], self.geometry.width());
        let (full, rest) = (systems >> self.geometry.shift, systems & (width - 1));
        full > 0 && test([0, full, width]) || rest > 0 && test([systems - rest, 1, rest])
    }

    fn meets(&self, own: Tiles, other: &Self, others: Tiles) -> bool {
        let mut axes = Axes::default();
        let (lowest, up) = self.add_axes(own, &mut axes);
        let (other_lowest, down) = other.add_axes(others, &mut axes);
        (other_lowest + down).checked_sub(lowest).is_some_and(|distance| {
            is_sum(distance, &axes.list[..axes.len], up + down, &mut { MOST_STEPS })
        })
    }

    /// Adds the axes of a part of the view. Gives its lowest address, and how far it reaches.
    fn add_axes(&self, [first, tiles, systems]: Tiles, axes: &mut Axes) -> (usize, usize) {
        let Geometry { shape: [_, rows, columns], tile, system, row, column, .. } = self.geometry;
        let (mut lowest, bytes) = (self.geometry.at(first, 0, 0), self.element_bytes);
        let mut reach = 0;
        for (stride, count) in [(tile, tiles), (system, systems), (row, rows), (column, columns)] {
            if count > 1 && stride != 0 {
                lowest += stride.min(0) * (count - 1) as isize;
                reach += axes.add((stride.unsigned_abs() * bytes, count - 1));
            }
        }
        // The last axis runs through the bytes of one element.
        (self.origin.wrapping_add_signed(lowest * bytes as isize), reach + axes.add((1, bytes - 1)))
    }
}

/// The axes of two views, with the longest stride first.
#[derive(Default)]
struct Axes {
    list: [Axis; 10],
    len: usize,
}

impl Axes {
    /// Gives how far the axis reaches. Axes of one stride become one, which spares the search from
    /// trying each pair of systems.
    fn add(&mut self, mut axis: Axis) -> usize {
        let reach = axis.0 * axis.1;
        for known in &mut self.list[..self.len] {
            if known.0 == axis.0 {
                known.1 += axis.1;
                return reach;
            } else if known.0 < axis.0 {
                std::mem::swap(known, &mut axis);
            }
        }
        self.list[self.len] = axis;
        self.len += 1;
        reach
    }
}

/// Whether steps along `axes`, which together reach `most`, can add up to `distance`.
fn is_sum(distance: usize, axes: &[Axis], most: usize, budget: &mut u32) -> bool {
    let Some((&(stride, steps), shorter)) = axes.split_first() else { return distance == 0 };
    let rest = most - stride * steps;
    for taken in distance.saturating_sub(rest).div_ceil(stride)..=steps.min(distance / stride) {
        let Some(left) = budget.checked_sub(1) else { break };
        *budget = left;
        if is_sum(distance - taken * stride, shorter, rest, budget) {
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
        Footprint { origin, geometry, element_bytes }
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
            let (own, others) = (words(&one), words(&other));
            let is_shared = !own.is_disjoint(&others);
            assert_eq!(one.overlaps(&other), is_shared, "{one:?} {other:?}");
            shared += usize::from(is_shared);
            interleaved +=
                usize::from(!is_shared && (own.first()..own.last()).contains(&Some(&other.origin)));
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

    /// Strides that do not nest could use up the search.
    #[test]
    fn views_with_one_first_entry_always_overlap() {
        let view = |strides| footprint(1 << 32, Geometry::strided([5000, 3, 3], strides), 8);
        for (one, other) in (1..40).flat_map(|one| (1..40).map(move |other| (one, other))) {
            let (one, other) = (view([9 * one, 3, 1]), view([-other, 200_000, 1_000_000]));
            assert!(one.overlaps(&other) && other.overlaps(&one), "{one:?} {other:?}");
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
