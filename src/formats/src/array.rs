//! An array in a store, read and written by regions.
//!
//! Whatever its type, byte order and memory order, a region arrives packed, in C order and in the
//! type asked for. Data that is stored that way goes straight from the file to the caller's buffer.

use std::io;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::element::{Element, Native, Type};
use crate::message::tuple;
use crate::region::Region;
use crate::store::Store;

/// The elements that one thread reads or rearranges at a time.
const PIECE: usize = 1 << 15;

/// An array of any number type, in a file or in memory.
pub struct Array {
    pub(crate) shape: Vec<usize>,
    pub(crate) fortran: bool,
    pub(crate) element: Element,
    pub(crate) store: Store,
}

impl Array {
    /// A matrix from its numbers, row by row. Each complex number is two of `parts`.
    pub(crate) fn table(rows: usize, columns: usize, is_complex: bool, parts: Vec<f64>) -> Self {
        let of = if is_complex { Type::C64 } else { Type::F64 };
        assert_eq!(rows * columns * of.bytes(), size_of_val(&*parts));
        let (element, store) = (Element { of, swapped: false }, Store::Memory(parts));
        Self { shape: vec![rows, columns], fortran: false, element, store }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether the first axis varies fastest in the file.
    pub fn is_fortran(&self) -> bool {
        self.fortran
    }

    /// Whether it is solved in single precision unless its partner needs more. Integers take
    /// double precision, as in NumPy.
    pub fn is_single(&self) -> bool {
        matches!(self.element.of.part(), Type::F16 | Type::F32)
    }

    /// Whether it can only be read as a complex type.
    pub fn is_complex(&self) -> bool {
        self.element.of.is_complex()
    }

    /// Gives the same elements a new shape. In Fortran order, only extents of 1 may come and go.
    pub(crate) fn reshape(&mut self, shape: Vec<usize>) {
        assert_eq!(shape.iter().product::<usize>(), self.shape.iter().product::<usize>());
        self.shape = shape;
    }

    /// Fills `out` with a region of the first axes, and all of the others. An axis of extent 1 is
    /// repeated to the region's length. `spare` is scratch that the caller keeps between calls.
    pub fn read<T: Native>(
        &self,
        region: &Region,
        out: &mut [T],
        spare: &mut Vec<f64>,
    ) -> io::Result<()> {
        if self.is_complex() && !T::TYPE.is_complex() {
            return Err(io::Error::other("its numbers are complex, where real ones are needed"));
        }
        if out.is_empty() {
            return Ok(());
        }
        let present = region.0.iter().zip(&self.shape);
        let present =
            present.map(|(range, &extent)| if extent == 1 { 0..1 } else { range.clone() });
        let present = Region(present.collect());
        let mut whole = present.extended_to(&self.shape);
        let packed = &mut out[..whole.len()];
        if self.fortran {
            let extents = whole.extents();
            let shape: Vec<usize> = self.shape.iter().rev().copied().collect();
            whole.0.reverse();
            spare.resize(size_of_val(packed).div_ceil(size_of::<f64>()), 0.0);
            let spare = &mut bytemuck::cast_slice_mut(spare)[..packed.len()];
            self.read_runs(&shape, &whole, spare)?;
            to_c_order(&extents, region.0.len(), spare, packed);
        } else {
            self.read_runs(&self.shape, &whole, packed)?;
        }
        if present.len() < region.len() {
            repeat(&present.extents(), &region.extents(), out);
        }
        Ok(())
    }

    fn read_runs<T: Native>(
        &self,
        shape: &[usize],
        region: &Region,
        out: &mut [T],
    ) -> io::Result<()> {
        let run = region.run(shape);
        out.par_chunks_mut(run).enumerate().try_for_each(|(index, out)| {
            let start = region.position(shape, index * run);
            let pieces = out.par_chunks_mut(PIECE).enumerate();
            pieces.try_for_each(|(index, out)| self.read_at(start + index * PIECE, out))
        })
    }

    /// Reads neighbours in the store, from element number `start`.
    pub(crate) fn read_at<T: Native>(&self, start: usize, out: &mut [T]) -> io::Result<()> {
        let at = start * self.element.of.bytes();
        if self.element == Element::native::<T>() {
            return self.store.read(at, bytemuck::cast_slice_mut(out));
        }
        let mut bytes = vec![0; out.len() * self.element.of.bytes()];
        self.store.read(at, &mut bytes)?;
        self.element.promote(&bytes, out);
        Ok(())
    }

    /// Writes a region of the first axes to an array of `T` in C order.
    pub(crate) fn write<T: Native>(&mut self, region: &Region, values: &[T]) -> io::Result<()> {
        assert!(!self.fortran && self.element == Element::native::<T>());
        let region = region.extended_to(&self.shape);
        let run = region.run(&self.shape).max(1);
        values.chunks(run).enumerate().try_for_each(|(index, values)| {
            let start = region.position(&self.shape, index * run);
            self.store.write(start * size_of::<T>(), bytemuck::cast_slice(values))
        })
    }
}

/// Rearranges an array of `extents` from Fortran order. Its first `batch` axes count systems.
fn to_c_order<T: Native>(extents: &[usize], batch: usize, from: &[T], to: &mut [T]) {
    /// Systems moved together, so that a cache line of `from` is fetched once.
    const BLOCK: usize = 16;
    let systems = fortran_positions(&extents[..batch]);
    let entries = fortran_positions(&extents[batch..]);
    let blocks = to.par_chunks_mut(BLOCK * entries.len()).zip(systems.par_chunks(BLOCK));
    blocks.for_each(|(to, block)| {
        for (entry, position) in entries.iter().enumerate() {
            let from = &from[position * systems.len()..];
            for (system, &position) in block.iter().enumerate() {
                to[system * entries.len() + entry] = from[position];
            }
        }
    });
}

/// For each element in C order, its position in Fortran order.
fn fortran_positions(extents: &[usize]) -> Vec<usize> {
    extents.iter().fold(vec![0], |outer, &extent| {
        let stride = outer.len();
        outer.iter().flat_map(|start| (0..extent).map(move |i| start + i * stride)).collect()
    })
}

/// Spreads the systems at the front of `values`, a batch of `from`, to fill a batch of `to`.
fn repeat<T: Copy>(from: &[usize], to: &[usize], values: &mut [T]) {
    let mut slice = values.len() / to.iter().product::<usize>();
    for axis in (0..to.len()).rev() {
        if from[axis] < to[axis] {
            // Backwards, so that no slice is overwritten before it has been copied.
            for copy in (0..from[..axis].iter().product::<usize>() * to[axis]).rev() {
                let source = copy / to[axis] * slice;
                values.copy_within(source..source + slice, copy * slice);
            }
        }
        slice *= to[axis];
    }
}

/// The size of an array. Its extents must multiply without overflow even beside an extent of 0.
pub(crate) fn bytes_of(shape: &[usize], element: Element) -> Result<usize> {
    let bytes = (shape.iter().map(|&extent| extent.max(1)))
        .try_fold(element.of.bytes(), usize::checked_mul)
        .filter(|&bytes| isize::try_from(bytes).is_ok())
        .with_context(|| format!("the shape {} is too large for any file", tuple(shape)))?;
    Ok(if shape.contains(&0) { 0 } else { bytes })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tiling;

    /// An array whose entry at index (i, j, k, l) is the number with those digits.
    fn digits(shape: [usize; 4], fortran: bool) -> Array {
        let axes = if fortran { [0, 1, 2, 3] } else { [3, 2, 1, 0] };
        let numbers = (0..shape.iter().product()).map(|mut position: usize| {
            let places = axes.map(|axis| {
                let index = position % shape[axis];
                position /= shape[axis];
                index * [1000, 100, 10, 1][axis]
            });
            places.iter().sum::<usize>() as f64
        });
        let (element, store) = (Element::native::<f64>(), Store::Memory(numbers.collect()));
        Array { shape: shape.to_vec(), fortran, element, store }
    }

    #[test]
    fn tiles_of_any_order_and_broadcast_reassemble() {
        for shape in [[5, 3, 7, 2], [1, 3, 7, 2], [5, 1, 7, 2], [1, 3, 1, 2], [1, 1, 1, 2]] {
            for (fortran, systems) in [(false, 4), (false, 50), (true, 4), (true, 50)] {
                let (from, mut to) = (digits(shape, fortran), digits([5, 3, 7, 2], false));
                for region in Tiling::new(&[5, 3, 7], systems, fortran).regions() {
                    let mut values = vec![f64::NAN; region.len() * 2];
                    from.read(&region, &mut values, &mut Vec::new()).unwrap();
                    to.write(&region, &values).unwrap();
                }
                let mut values = [f64::NAN; 210];
                to.read_at(0, &mut values).unwrap();
                for (at, value) in values.into_iter().enumerate() {
                    let [i, j, k, l] = [at / 42, at / 14 % 3, at / 2 % 7, at % 2];
                    let expected = i % shape[0] * 1000 + j % shape[1] * 100 + k % shape[2] * 10 + l;
                    assert_eq!(value, expected as f64, "{shape:?}, {fortran}, {systems}");
                }
            }
        }
    }
}
