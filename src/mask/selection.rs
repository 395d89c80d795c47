//! Which systems of a chunk pass between host memory and a GPU, and where they lie on the way.

use std::borrow::Cow;

use lanesolve_runtime::internals::{for_each_piece, reinterpret};
use lanesolve_runtime::{Device, Stream};

use super::copy::{Dealt, copy_systems};
use crate::Result;
use crate::call::Call;
use crate::operand::{Memory, Operand};
use crate::repack::{PIECE_BYTES, is_shared, repack};

/// The entries of a mask. One that is on a GPU is read through `stream`, which blocks.
pub(crate) fn entries<'a>(mask: &Operand<'a>, stream: &Stream) -> Result<Cow<'a, [i32]>> {
    let Memory::Gpu(span, origin) = mask.memory else {
        return Ok(mask.host_integers().unwrap_or_default().into());
    };
    let mut entries = vec![0; mask.geometry.shape[0]];
    // SAFETY: an `i32` is one word.
    let span = unsafe { reinterpret(span.span(origin..origin + entries.len())?) };
    stream.download(span, &mut entries)?;
    Ok(entries.into())
}

#[derive(Debug, Default)]
pub(crate) struct Selection {
    kind: Kind,
    active: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Kind {
    #[default]
    All,
    /// The active systems keep their numbers, which operands on the GPU share.
    Spread,
    /// The active systems close up, and make a smaller batch that needs no mask.
    Gathered,
}

impl Selection {
    pub(crate) const ALL: &Self = &Self { kind: Kind::All, active: Vec::new() };

    /// Becomes the selection for `chunk`.
    pub(crate) fn choose(&mut self, chunk: &Call<'_>, stream: &Stream) -> Result<()> {
        self.kind = Kind::All;
        if let Some(mask) = chunk.mask.filter(|_| chunk.host_bytes() > 0) {
            let entries = entries(&mask, stream)?;
            self.active.clear();
            self.active.extend((0..entries.len()).filter(|&system| entries[system] != 0));
            self.kind = if chunk.first_gpu().is_some() { Kind::Spread } else { Kind::Gathered };
        }
        Ok(())
    }

    pub(crate) fn is_all(&self) -> bool {
        self.kind == Kind::All
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.kind != Kind::All && self.active.is_empty()
    }

    pub(crate) fn is_gathered(&self) -> bool {
        self.kind == Kind::Gathered
    }

    /// How many systems stand on the GPU for a chunk of `systems`.
    pub(crate) fn staged_systems(&self, systems: usize) -> usize {
        if self.is_gathered() { self.active.len() } else { systems }
    }

    /// Copies the selected systems of an input to its `staged` form, on the threads of `host`.
    ///
    /// # Safety
    /// As for [`repack`], with `staged` of [`staged_systems`](Self::staged_systems).
    pub(crate) unsafe fn pack(
        &self,
        input: &Operand<'_>,
        staged: &Operand<'_>,
        host: &Device,
    ) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.copy([input, staged], host, |own, place| [own, place]) }
    }

    /// The reverse of [`pack`](Self::pack), for an output.
    ///
    /// # Safety
    /// As for [`pack`](Self::pack).
    pub(crate) unsafe fn unpack(
        &self,
        staged: &Operand<'_>,
        output: &Operand<'_>,
        host: &Device,
    ) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.copy([staged, output], host, |own, place| [place, own]) }
    }

    /// `pair` takes a system's own number and its place on the GPU.
    unsafe fn copy(
        &self,
        [from, to]: [&Operand<'_>; 2],
        host: &Device,
        pair: impl Fn(usize, usize) -> [usize; 2] + Sync,
    ) -> Result<()> {
        if self.kind == Kind::All || is_shared(&to.geometry) {
            // SAFETY: passed on from the caller.
            return unsafe { repack(from, to, host) };
        }
        let (ends, grain) = (Dealt([from, to]), PIECE_BYTES.div_ceil(to.system_bytes()));
        Ok(for_each_piece(host, self.active.len(), grain, |ranks| {
            let [from, to] = { &ends }.0;
            let pairs = ranks.map(|rank| {
                let own = self.active[rank];
                pair(own, if self.is_gathered() { rank } else { own })
            });
            // SAFETY: passed on from the caller.
            unsafe { copy_systems(from, to, pairs) }
        })?)
    }
}
