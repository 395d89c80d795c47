//! How the loads and stores of a CPU vector become instructions.
//!
//! | Pointer | Load | Store |
//! |---|---|---|
//! | private, uniform index | one vector | one vector |
//! | private, varying index | a vector per lane, blended | a blend into a vector per lane |
//! | consecutive lanes | one vector | one vector |
//! | a run at a stride | 16-byte pieces, transposed | the reverse, two pieces at a time |
//! | anything else | gather | scatter |
//!
//! Private memory is only ever touched by whole vectors, so that store-to-load forwarding works.

use lanesolve_abi::internals::HOST_SHARED_ALIGN;

use super::memory::Addressing;
use super::scalar::{bytes, llvm_type};
use super::{Number, Ptr, Value};
use crate::ir::{Op, Raw};

/// The shuffles of every vector unit are cheapest within pieces of this size.
const PIECE_BYTES: u32 = 16;

impl<'k, T: Number> Ptr<'k, T> {
    /// Reads `len` consecutive elements in each lane.
    pub fn load_run(self, len: u32) -> Vec<Value<'k, T>> {
        let Some(stride) = self.unmasked_stride() else {
            return (0..len).map(|i| self.at(i).load()).collect();
        };
        let (ir, piece) = (&self.k.ir, Self::PIECE);
        let mut values = Vec::new();
        for (start, width) in Self::pieces(len) {
            let ty = ir.vector_type(llvm_type::<T>(ir), width);
            let load = |lane| {
                let run = ir.load(ty, self.lane_address(stride, lane, start), bytes::<T>());
                ir.shuffle(run, run, (0..piece).map(|i| i % width))
            };
            // Vector r holds the pieces of lanes r, r + piece, ...
            let rows = (0..piece).map(|r| {
                self.concat((r..self.lanes()).step_by(piece as usize).map(load).collect())
            });
            let columns = self.transpose_pieces(rows.collect());
            values.truncate(start as usize);
            values
                .extend(columns[..width as usize].iter().map(|&raw| Value::new(self.k, raw, true)));
        }
        values
    }

    /// Writes consecutive elements in each lane.
    pub fn store_run(self, values: &[Value<'k, T>]) {
        let Some(stride) = self.unmasked_stride() else {
            return (0u32..).zip(values).for_each(|(i, &value)| self.at(i).store(value));
        };
        let (ir, piece) = (&self.k.ir, Self::PIECE);
        let of_lanes = |(start, width): (u32, u32)| {
            let columns =
                (0..piece).map(|i| values[(start + i % width) as usize].broadcast_if(true));
            let rows = self.transpose_pieces(columns.collect());
            let of_lane = |lane| {
                let (row, first) = (rows[(lane % piece) as usize], lane / piece * piece);
                ir.shuffle(row, row, first..first + width)
            };
            (start, (0..self.lanes()).map(of_lane).collect::<Vec<_>>())
        };
        // A CPU does fewer stores than shuffles per cycle, so two pieces are joined into one store.
        let len = values.len() as u32;
        let paired = if self.lanes() > piece { len - len % (2 * piece) } else { 0 };
        for start in (0..paired).step_by(2 * piece as usize) {
            let [(_, low), (_, high)] = [start, start + piece].map(|it| of_lanes((it, piece)));
            for (lane, (low, high)) in (0..).zip(low.into_iter().zip(high)) {
                let run = ir.shuffle(low, high, 0..2 * piece);
                ir.store(run, self.lane_address(stride, lane, start), bytes::<T>());
            }
        }
        for (start, runs) in Self::pieces(len).skip((paired / piece) as usize).map(of_lanes) {
            for (lane, run) in (0..).zip(runs) {
                ir.store(run, self.lane_address(stride, lane, start), bytes::<T>());
            }
        }
    }

    pub(super) fn vector_load(self) -> Value<'k, T> {
        let (ir, ty) = (&self.k.ir, self.k.type_of::<T>(true));
        let raw = if self.private {
            let vectors =
                self.private_vectors().into_iter().map(|address| self.load_vector(address));
            let blended = (0..)
                .zip(vectors)
                .reduce(|(_, all), (lane, own)| (lane, self.blend(all, own, lane)));
            blended.expect("a vector has lanes").1
        } else if self.is_consecutive() {
            ir.load(ty, self.base, bytes::<T>())
        } else {
            let (addresses, active) = self.scattered();
            let args = [addresses, active, ty.const_zero()];
            ir.intrinsic("llvm.masked.gather", &[ty, addresses.get_type()], &args)
                .expect("it has a result")
        };
        Value::new(self.k, raw, true)
    }

    pub(super) fn vector_store(self, value: Value<'k, T>) {
        let (ir, value) = (&self.k.ir, value.broadcast_if(true));
        if self.private {
            let addresses = self.private_vectors();
            for (lane, &address) in (0..).zip(&addresses) {
                let old = || self.load_vector(address);
                let mask = self.k.mask_within(self.scope);
                let new = mask.map_or(value, |active| ir.select(active.raw, value, old()));
                self.store_vector(
                    if addresses.len() == 1 { new } else { self.blend(old(), new, lane) },
                    address,
                );
            }
        } else if self.is_consecutive() {
            ir.store(value, self.base, bytes::<T>());
        } else {
            let (addresses, active) = self.scattered();
            let types = [value.get_type(), addresses.get_type()];
            ir.intrinsic("llvm.masked.scatter", &types, &[value, addresses, active]);
        }
    }

    /// Replaces private elements at a varying index, in one load and one store per lane. Does
    /// nothing for any other pointer.
    pub(super) fn replace_by_blends(pairs: &[(Self, Value<'k, T>)]) -> Option<Vec<Value<'k, T>>> {
        let fits = |(pointer, _): &(Self, _)| {
            pointer.private && matches!(pointer.mode, Addressing::Scattered(..))
        };
        let this = pairs.first().filter(|_| pairs.iter().all(fits))?.0;
        if this.k.mask().is_some() {
            return None;
        }
        let addresses: Vec<_> =
            pairs.iter().map(|(pointer, _)| pointer.private_vectors()).collect();
        let mut old = vec![None; pairs.len()];
        // The lanes are the outer loop. Two lanes may address the same vector, and the second must
        // then wait for the first one's store, so other work goes between them.
        for lane in 0..this.lanes() {
            for (((_, new), addresses), old) in pairs.iter().zip(&addresses).zip(&mut old) {
                let address = addresses[lane as usize];
                let vector = this.load_vector(address);
                this.store_vector(this.blend(vector, new.broadcast_if(true), lane), address);
                *old = Some(old.map_or(vector, |old| this.blend(old, vector, lane)));
            }
        }
        Some(old.into_iter().flatten().map(|old| Value::new(this.k, old, true)).collect())
    }

    const PIECE: u32 = PIECE_BYTES / bytes::<T>();

    /// The start and width of the pieces that cover a run. The last overlaps its neighbour rather
    /// than pass the end.
    fn pieces(len: u32) -> impl Iterator<Item = (u32, u32)> {
        let width = Self::PIECE.min(len);
        (0..len).step_by(Self::PIECE as usize).map(move |start| (start.min(len - width), width))
    }

    fn lanes(self) -> u32 {
        self.k.block_lanes()
    }

    fn unmasked_stride(self) -> Option<Value<'k, i64>> {
        let Addressing::Strided(stride) = self.mode else { return None };
        (self.k.mask().is_none() && self.lanes() >= Self::PIECE).then_some(stride)
    }

    fn is_consecutive(self) -> bool {
        matches!(self.mode, Addressing::Strided(stride) if stride.known() == Some(1))
            && self.k.mask().is_none()
    }

    fn lane_address(self, stride: Value<'k, i64>, lane: u32, element: u32) -> Raw {
        Self::new(self.k, self.base).at(stride * i64::from(lane)).at(element).base
    }

    /// The address of each lane, and the lanes that may use it.
    fn scattered(self) -> (Raw, Raw) {
        let offsets = self.offsets().unwrap_or(self.k.constant(0)).broadcast_if(true);
        let active = self.k.mask().unwrap_or(self.k.constant(true)).broadcast_if(true);
        (self.k.ir.offset(llvm_type::<T>(&self.k.ir), self.base, offsets), active)
    }

    /// The one vector that all lanes address, or else each lane's.
    fn private_vectors(self) -> Vec<Raw> {
        let Addressing::Scattered(indices, stride) = self.mode else {
            return vec![self.base];
        };
        let ir = &self.k.ir;
        let zeros = indices.get_type().const_zero();
        let indices = self.k.mask().map_or(indices, |active| ir.select(active.raw, indices, zeros));
        // One scalar multiplication per lane is fastest. Unless its operands are opaque, LLVM
        // expands it into shifts and additions, or makes it a vector multiplication.
        let stride = stride * i64::from(bytes::<T>() * self.lanes());
        let is_shift = stride.known().is_some_and(|it| it.count_ones() == 1);
        let stride = if is_shift { stride.raw } else { ir.opaque(stride.raw) };
        let address = |lane| {
            let index = ir.cast(Op::SExt, ir.extract(indices, lane), ir.int_type(64));
            ir.offset(ir.int_type(8), self.base, ir.binary(Op::Mul, ir.opaque(index), stride))
        };
        (0..self.lanes()).map(address).collect()
    }

    fn load_vector(self, address: Raw) -> Raw {
        self.k.ir.load(self.k.type_of::<T>(true), address, self.vector_align())
    }

    fn store_vector(self, vector: Raw, address: Raw) {
        self.k.ir.store(vector, address, self.vector_align());
    }

    /// A large private array lies in the block's memory, and is aligned no better than that.
    fn vector_align(self) -> u32 {
        (bytes::<T>() * self.lanes()).min(HOST_SHARED_ALIGN as u32)
    }

    /// `rest`, with one lane taken from `one`.
    fn blend(self, rest: Raw, one: Raw, lane: u32) -> Raw {
        let lanes = self.lanes();
        self.k.ir.shuffle(rest, one, (0..lanes).map(|i| if i == lane { lanes + i } else { i }))
    }

    /// Joins a power of two of pieces into one vector.
    fn concat(self, mut parts: Vec<Raw>) -> Raw {
        let mut width = Self::PIECE;
        while parts.len() > 1 {
            width *= 2;
            parts =
                parts.chunks(2).map(|pair| self.k.ir.shuffle(pair[0], pair[1], 0..width)).collect();
        }
        parts[0]
    }

    /// Transposes the square that each piece of the vectors forms, by rounds of interleaving.
    fn transpose_pieces(self, mut vectors: Vec<Raw>) -> Vec<Raw> {
        let (piece, lanes) = (Self::PIECE, self.lanes());
        for _ in 0..piece.ilog2() {
            let interleave = |out: u32| {
                let (a, b) = (vectors[(out / 2) as usize], vectors[(out / 2 + piece / 2) as usize]);
                let pick = |i: u32| {
                    i / piece * piece + out % 2 * piece / 2 + i % piece / 2 + i % 2 * lanes
                };
                self.k.ir.shuffle(a, b, (0..lanes).map(pick))
            };
            vectors = (0..piece).map(interleave).collect();
        }
        vectors
    }
}
