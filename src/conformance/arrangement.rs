//! The layouts that the suite puts operands in. It works out each entry's place itself, so a
//! mistake in the library's layouts cannot cancel out.

use bytemuck::Pod;

use super::number::same_bits;
use crate::Layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arrangement {
    Packed,
    ColumnMajor,
    /// Column-major, with a leading dimension three larger than needed.
    Padded,
    StructOfArrays,
    Tiles(usize),
    /// Every stride negative.
    Reversed,
    /// Every other system of a larger stack, from an odd offset.
    Sliced,
    /// One matrix for all systems, which must be equal. For inputs only.
    Shared,
}

use Arrangement::*;

impl Arrangement {
    /// Those that suit any operand.
    pub(super) const ALL: [Self; 8] =
        [Packed, ColumnMajor, Padded, StructOfArrays, Tiles(4), Tiles(32), Reversed, Sliced];
}

/// An operand as it lies in memory.
pub(super) struct Arranged<E> {
    pub(super) layout: Layout,
    /// It ends with the last entry. The gaps hold [`filler`].
    pub(super) memory: Vec<E>,
    /// Where each packed entry is, unless the operand is packed.
    places: Option<Vec<usize>>,
}

/// Values that no call writes: as `f32` or `f64` an unusual NaN, and as `i32` no pivot or status.
pub(super) fn filler<E: Pod>(len: usize) -> Vec<E> {
    let words = [0x7ff7_5a5a_u32; 4];
    [bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&words)[..size_of::<E>()])].repeat(len)
}

impl<E: Pod> Arranged<E> {
    /// With a `mask`, the systems of `packed` are its active ones.
    pub(super) fn new(
        packed: &[E],
        [systems, rows, columns]: [usize; 3],
        arrangement: Arrangement,
        mask: Option<&[i32]>,
    ) -> Self {
        let systems = mask.map_or(systems, <[i32]>::len);
        let plain = Layout::new(systems, rows, columns);
        let (size, len) = (rows * columns, systems * rows * columns);
        if arrangement == Packed && mask.is_none() || len == 0 {
            return Self { layout: plain, memory: packed.to_vec(), places: None };
        }
        let last = len - 1;
        let place = |at: usize| {
            let (s, i, j) = (at / size, at % size / columns, at % columns);
            match arrangement {
                Packed => at,
                ColumnMajor => s * size + j * rows + i,
                Padded => (s * columns + j) * (rows + 3) + i,
                StructOfArrays => at % size * systems + s,
                Tiles(width) => (s / width * size + at % size) * width + s % width,
                Reversed => last - at,
                Sliced => 3 + at + s * size,
                Shared => at % size,
            }
        };
        let (system, row) = (size.cast_signed(), columns.cast_signed());
        let layout = match arrangement {
            Packed => plain,
            ColumnMajor => plain.column_major(),
            Padded => plain.column_major().padded(rows + 3),
            StructOfArrays => plain.struct_of_arrays(),
            Tiles(width) => plain.tiled(width),
            Reversed => plain.strided(-system, -row, -1).offset(last),
            Sliced => plain.strided(2 * system, row, 1).offset(3),
            Shared => plain.broadcast(),
        };
        let is_active = |at: &usize| mask.is_none_or(|mask| mask[at / size] != 0);
        let places: Vec<usize> = (0..len).filter(is_active).map(place).collect();
        let mut memory = filler((0..len).map(place).max().map_or(0, |last| last + 1));
        places.iter().zip(packed).for_each(|(&place, &entry)| memory[place] = entry);
        Self { layout, memory, places: Some(places) }
    }

    /// The entries of an output whose memory is now `after`; none if a gap has changed.
    pub(super) fn gather(&self, mut after: Vec<E>) -> Option<Vec<E>> {
        let Some(places) = &self.places else { return Some(after) };
        let take = |&place: &usize| std::mem::replace(&mut after[place], self.memory[place]);
        let packed = places.iter().map(take).collect();
        same_bits(&after, &self.memory).then_some(packed)
    }
}
