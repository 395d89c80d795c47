//! Where the entries of a batch lie in memory.
//!
//! A [`Layout`] is what the user describes, and may be nonsense. A [`Geometry`] is the same thing
//! as the kernels address it, and has been checked: none of its offsets overflows an `isize`.

use std::ops::Range;

use crate::{Error, Result};

/// The shape of a batch of matrices, and their arrangement in memory.
///
/// Distances count elements, not bytes. A layout is checked when a [`View`](crate::View) is made
/// of it. [`struct_of_arrays`](Self::struct_of_arrays), [`tiled`](Self::tiled),
/// [`broadcast`](Self::broadcast) and [`strided`](Self::strided) replace one another; the other
/// methods combine in any order.
///
/// ```
/// # use lanesolve::Layout;
/// let fortran = Layout::new(100, 3, 3).column_major().padded(4); // a(4, 3, 100)
/// assert_eq!(fortran.index(1, 2, 1), Some(12 + 2 + 4));
///
/// let tiles = Layout::new(100, 3, 3).tiled(8); // a[13][3][3][8]
/// assert_eq!(tiles.index(9, 0, 1), Some(72 + 8 + 1));
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Layout {
    shape: [usize; 3],
    arrangement: Arrangement,
    column_major: bool,
    leading: Option<usize>,
    offset: usize,
}

#[derive(Clone, Copy, Debug)]
enum Arrangement {
    ArrayOfSystems,
    StructOfArrays,
    Tiles(usize),
    Broadcast,
    Strided([isize; 3]),
}

impl Layout {
    /// An array of systems: one row-major matrix after another, without gaps. A vector is a
    /// matrix of one column.
    #[inline]
    pub const fn new(systems: usize, rows: usize, columns: usize) -> Self {
        Self {
            shape: [systems, rows, columns],
            arrangement: Arrangement::ArrayOfSystems,
            column_major: false,
            leading: None,
            offset: 0,
        }
    }

    /// Stores each matrix by columns, as Fortran does.
    #[inline]
    pub const fn column_major(self) -> Self {
        Self { column_major: true, ..self }
    }

    /// Gives each row, or each column if column-major, room for `leading` entries: LAPACK's
    /// leading dimension. Padding is never read or written.
    #[inline]
    pub const fn padded(self, leading: usize) -> Self {
        Self { leading: Some(leading), ..self }
    }

    /// Stores the first entry of every system, then the second of every system, and so on.
    #[inline]
    pub const fn struct_of_arrays(self) -> Self {
        Self { arrangement: Arrangement::StructOfArrays, ..self }
    }

    /// Stores tiles of `width` systems, a power of two, each a struct of arrays. The last tile
    /// keeps the full width between its entries.
    #[inline]
    pub const fn tiled(self, width: usize) -> Self {
        Self { arrangement: Arrangement::Tiles(width), ..self }
    }

    /// Stores one matrix, which every system shares. For inputs only.
    #[inline]
    pub const fn broadcast(self) -> Self {
        Self { arrangement: Arrangement::Broadcast, ..self }
    }

    /// States the distances from one system, row and column to the next, which may be zero or
    /// negative. Order and padding then have no effect.
    #[inline]
    pub const fn strided(self, system: isize, row: isize, column: isize) -> Self {
        Self { arrangement: Arrangement::Strided([system, row, column]), ..self }
    }

    /// Puts the first entry of the first system at this index, instead of 0.
    #[inline]
    pub const fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// The fewest elements that a slice or buffer of this layout can have.
    ///
    /// # Errors
    /// If the layout is invalid.
    pub fn required_len(&self) -> Result<usize> {
        Ok(self.check()?.1.end)
    }

    /// Where an entry lies; `None` if it is outside the shape or the layout is invalid.
    pub fn index(&self, system: usize, row: usize, column: usize) -> Option<usize> {
        let [systems, rows, columns] = self.shape;
        let (geometry, _) = self.check().ok()?;
        (system < systems && row < rows && column < columns)
            .then(|| self.offset.wrapping_add_signed(geometry.at(system, row, column)))
    }

    pub(crate) fn origin(&self) -> usize {
        self.offset
    }

    /// The geometry, and the range of indices that holds all its entries.
    #[inline]
    pub(crate) fn check(&self) -> Result<(Geometry, Range<usize>)> {
        let geometry = self.geometry()?;
        let reach = geometry.reach()?;
        if reach.is_empty() {
            return Ok((geometry, 0..0));
        }
        let Some(start) = self.offset.checked_add_signed(reach.start) else {
            return Err(Error::BeforeStart {
                offset: self.offset,
                needed: reach.start.unsigned_abs(),
            });
        };
        let end =
            self.offset.checked_add_signed(reach.end).filter(|&end| end <= isize::MAX as usize);
        let Some(end) = end else { return Err(Error::TooLarge { shape: self.shape }) };
        Ok((geometry, start..end))
    }

    #[inline]
    fn geometry(&self) -> Result<Geometry> {
        let shape @ [systems, rows, columns] = self.shape;
        let (width, shift) = match self.arrangement {
            Arrangement::Strided(strides) => return Ok(Geometry::strided(shape, strides)),
            Arrangement::ArrayOfSystems | Arrangement::Broadcast => (1, UNTILED),
            Arrangement::StructOfArrays => (systems, UNTILED),
            Arrangement::Tiles(width) => (width, tile_shift(width)?),
        };
        let (lines, line) = if self.column_major { (columns, rows) } else { (rows, columns) };
        let leading = self.leading.unwrap_or(line);
        if leading < line {
            return Err(Error::Padding { leading, needed: line });
        }
        let times = |stride: isize, count: usize| {
            let product = isize::try_from(count).ok().and_then(|count| stride.checked_mul(count));
            let Some(product) = product else { return Err(Error::TooLarge { shape }) };
            Ok(product)
        };
        let along = times(1, width)?;
        let across = times(along, leading)?;
        let whole = times(across, lines)?;
        let (row, column) = if self.column_major { (along, across) } else { (across, along) };
        let (tile, system) = match self.arrangement {
            Arrangement::ArrayOfSystems => (0, whole),
            Arrangement::Broadcast => (0, 0),
            Arrangement::Tiles(_) => (whole, 1),
            _ => (0, 1),
        };
        Ok(Geometry { shape, shift, tile, system, row, column })
    }
}

/// The kernels' `shift` for one tile that holds every system.
pub(crate) const UNTILED: u32 = lanesolve_ops::Param::UNTILED;

/// The kernels' `shift` for tiles of `width` systems.
pub(crate) fn tile_shift(width: usize) -> Result<u32> {
    let shift = width.trailing_zeros();
    if width.is_power_of_two() && shift < UNTILED {
        Ok(shift)
    } else {
        Err(Error::TileWidth { width })
    }
}

/// A shape (systems, rows, columns) and its strides. [`Geometry::at`] says what they mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub(crate) shape: [usize; 3],
    pub(crate) shift: u32,
    pub(crate) tile: isize,
    pub(crate) system: isize,
    pub(crate) row: isize,
    pub(crate) column: isize,
}

impl Geometry {
    #[inline]
    pub(crate) const fn strided(shape: [usize; 3], [system, row, column]: [isize; 3]) -> Self {
        Self { shape, shift: UNTILED, tile: 0, system, row, column }
    }

    /// A row-major array of systems that is known to fit in memory.
    #[inline]
    pub(crate) const fn packed(shape: [usize; 3]) -> Self {
        Self::strided(shape, [shape[1].wrapping_mul(shape[2]) as isize, shape[2] as isize, 1])
    }

    /// The systems in a tile.
    pub(crate) const fn width(&self) -> usize {
        1 << self.shift
    }

    /// The distance of an entry from the first entry of the first system.
    pub(crate) const fn at(&self, system: usize, row: usize, column: usize) -> isize {
        (system >> self.shift) as isize * self.tile
            + (system & (self.width() - 1)) as isize * self.system
            + row as isize * self.row
            + column as isize * self.column
    }

    /// The number of its entries, if they follow each other without gaps, by rows or by columns.
    /// That is the usual layout, and spares a small call the two checks below.
    #[inline(always)]
    fn dense_len(&self) -> Option<isize> {
        let [systems, rows, columns] = self.shape;
        let system = rows.checked_mul(columns)?;
        let len = system.checked_mul(systems).filter(|&len| len <= 1 << UNTILED)?;
        let strides = (self.system as usize, self.row as usize, self.column as usize);
        let is_dense = strides == (system, columns, 1) || strides == (system, 1, rows);
        (is_dense && self.shift == UNTILED).then_some(len as isize)
    }

    /// The tightest range of distances that holds every entry.
    #[inline(always)]
    pub(crate) fn reach(&self) -> Result<Range<isize>> {
        match self.dense_len().map(|len| 0..len).or_else(|| self.strided_reach()) {
            Some(reach) => Ok(reach),
            None => Err(Error::TooLarge { shape: self.shape }),
        }
    }

    fn strided_reach(self) -> Option<Range<isize>> {
        let [systems, rows, columns] = self.shape;
        if systems == 0 || rows == 0 || columns == 0 {
            return Some(0..0);
        } else if systems > 1 << UNTILED {
            return None;
        }
        // The least and the greatest of some distances, once each is repeated `count` times.
        let repeated = |(low, high): (isize, isize), count: usize, stride: isize| {
            let step = stride.checked_mul((count - 1).try_into().ok()?)?;
            Some((low.checked_add(step.min(0))?, high.checked_add(step.max(0))?))
        };
        // The last tile may be partly filled, so it is bounded apart from the earlier ones.
        let earlier = (systems - 1) >> self.shift;
        let base = self.tile.checked_mul(earlier as isize)?;
        let mut ends = repeated((base, base), systems - (earlier << self.shift), self.system)?;
        if earlier > 0 {
            let full = repeated(repeated((0, 0), earlier, self.tile)?, self.width(), self.system)?;
            ends = (ends.0.min(full.0), ends.1.max(full.1));
        }
        let (low, high) = repeated(repeated(ends, rows, self.row)?, columns, self.column)?;
        Some(low..high.checked_add(1)?)
    }

    /// Refuses a geometry in which two entries might share an element.
    #[inline(always)]
    pub(crate) fn check_distinct(&self) -> Result<()> {
        if self.dense_len().is_some() || self.strides_nest() {
            return Ok(());
        }
        Err(Error::SelfOverlap { shape: self.shape, strides: [self.system, self.row, self.column] })
    }

    /// Whether each stride steps over all that the smaller ones reach. That is enough for distinct
    /// entries, though a few exotic interleavings have them without it.
    fn strides_nest(self) -> bool {
        let [systems, rows, columns] = self.shape;
        if systems == 0 || rows == 0 || columns == 0 {
            return true;
        }
        let axes = [
            (self.column.unsigned_abs(), columns - 1),
            (self.row.unsigned_abs(), rows - 1),
            (self.system.unsigned_abs(), systems.min(self.width()) - 1),
            (self.tile.unsigned_abs(), (systems - 1) >> self.shift),
        ];
        axes.iter().enumerate().filter(|(_, axis)| axis.1 > 0).all(|(at, &(stride, _))| {
            let smaller =
                axes.iter().enumerate().filter(|&(other, it)| other != at && it.0 <= stride);
            let reaches = smaller.map(|(_, (stride, steps))| stride.saturating_mul(*steps));
            stride > reaches.fold(0, usize::saturating_add)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Every small geometry, against the list of its entries.
    #[test]
    fn reach_is_tight_and_distinctness_is_sound() {
        const STRIDES: [isize; 7] = [-12, -2, 0, 1, 2, 4, 13];
        let (mut accepted, mut refused) = (0, 0);
        for shape in [[1, 2, 2], [3, 2, 1], [4, 1, 3], [5, 2, 2]] {
            for (shift, choice) in (0..7usize.pow(4)).flat_map(|c| [0, 1, UNTILED].map(|s| (s, c)))
            {
                let [tile, system, row, column] = [1, 7, 49, 343].map(|d| STRIDES[choice / d % 7]);
                let geometry = Geometry { shape, shift, tile, system, row, column };
                let count = shape.iter().product();
                let entries: BTreeSet<isize> = (0..count)
                    .map(|e| {
                        geometry.at(e / shape[2] / shape[1], e / shape[2] % shape[1], e % shape[2])
                    })
                    .collect();
                let tight = *entries.first().unwrap()..entries.last().unwrap() + 1;
                assert_eq!(geometry.reach().unwrap(), tight, "{geometry:?}");
                if geometry.check_distinct().is_ok() {
                    assert_eq!(entries.len(), count, "{geometry:?}");
                    accepted += 1;
                } else {
                    refused += 1;
                }
            }
        }
        assert!(accepted > 1000 && refused > 1000, "{accepted} accepted, {refused} refused");
    }
}
