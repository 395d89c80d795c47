//! Rectangular parts of arrays, and the division of a batch into parts that fit in memory.
//!
//! Positions count elements in C order: the last axis varies fastest.

use std::ops::Range;

/// A range of indices on each axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region(pub(crate) Vec<Range<usize>>);

impl Region {
    /// The number of elements.
    #[expect(clippy::len_without_is_empty, reason = "a tiling has no empty regions")]
    pub fn len(&self) -> usize {
        self.0.iter().map(Range::len).product()
    }

    pub(crate) fn extents(&self) -> Vec<usize> {
        self.0.iter().map(Range::len).collect()
    }

    /// This region on the first axes of `shape`, with all of the remaining ones.
    pub(crate) fn extended_to(&self, shape: &[usize]) -> Self {
        let rest = shape[self.0.len()..].iter().map(|&extent| 0..extent);
        Self(self.0.iter().cloned().chain(rest).collect())
    }

    /// The position in an array of `shape` of the region's element number `index`. Where the
    /// array has an extent of 1, that one slice stands for the region's whole range.
    pub fn position(&self, shape: &[usize], mut index: usize) -> usize {
        let (mut position, mut stride) = (0, 1);
        for (range, &extent) in self.0.iter().zip(shape).rev() {
            if extent > 1 {
                position += (range.start + index % range.len()) * stride;
            }
            index /= range.len();
            stride *= extent;
        }
        position
    }

    /// How many of the region's elements in a row are neighbours in an array of `shape`.
    pub(crate) fn run(&self, shape: &[usize]) -> usize {
        let partial = self.0.iter().zip(shape).rposition(|(range, &extent)| range.len() < extent);
        self.0[partial.unwrap_or(0)..].iter().map(Range::len).product()
    }
}

/// Regions of one size, but for those at the edges, that cover a batch once.
pub struct Tiling {
    batch: Vec<usize>,
    tile: Vec<usize>,
}

impl Tiling {
    /// Tiles of at most `systems`, which must be at least 1.
    ///
    /// A tile is long on the last axes, so that it is one run of a file in C order. A file in
    /// Fortran order has its runs on the first axes. Where there is one, those get their share
    /// first, and the tile makes runs of a useful length in files of both orders.
    pub fn new(batch: &[usize], systems: usize, fortran: bool) -> Self {
        const FORTRAN_RUN: usize = 512;
        let mut tile = vec![1; batch.len()];
        let mut widen = |axis: usize, most: usize| {
            let others = tile.iter().product::<usize>() / tile[axis];
            tile[axis] = (most / others).min(batch[axis]).max(tile[axis]);
        };
        if fortran {
            (0..batch.len()).for_each(|axis| widen(axis, systems.min(FORTRAN_RUN)));
        }
        (0..batch.len()).rev().for_each(|axis| widen(axis, systems));
        Self { batch: batch.to_vec(), tile }
    }

    /// The systems in a whole tile.
    pub fn systems(&self) -> usize {
        self.tile.iter().product()
    }

    /// The tiles, in C order.
    pub fn regions(&self) -> impl Iterator<Item = Region> {
        let axes = || self.batch.iter().zip(&self.tile);
        let count: usize = axes().map(|(extent, &tile)| extent.div_ceil(tile)).product();
        (0..count).map(move |mut index| {
            let mut ranges = Vec::new();
            for (&extent, &tile) in axes().rev() {
                let tiles = extent.div_ceil(tile);
                let start = index % tiles * tile;
                index /= tiles;
                ranges.insert(0, start..extent.min(start + tile));
            }
            Region(ranges)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_every_system_once() {
        let batches: [&[usize]; 6] = [&[], &[0, 4], &[1500], &[3, 1, 700], &[700, 3], &[9, 8, 11]];
        for batch in batches {
            for (systems, fortran) in [(1, true), (7, false), (7, true), (1100, true)] {
                let mut seen = Vec::new();
                for region in Tiling::new(batch, systems, fortran).regions() {
                    assert!(region.len() <= systems);
                    seen.extend((0..region.len()).map(|index| region.position(batch, index)));
                }
                assert!(fortran || seen.is_sorted());
                seen.sort();
                assert!(seen.into_iter().eq(0..batch.iter().product()), "{batch:?} by {systems}");
            }
        }
    }

    #[test]
    fn tiles_of_a_fortran_grid_are_long_at_both_ends() {
        assert_eq!(Tiling::new(&[200, 200, 200], 30_000, true).tile, [200, 2, 75]);
        assert_eq!(Tiling::new(&[200, 200, 200], 30_000, false).tile, [1, 150, 200]);
    }
}
