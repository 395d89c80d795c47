//! Copies the host operands of one chunk to a GPU and back. They pass through pinned memory, unless
//! they lie there already. A stream may therefore use the caller's own memory, and must be waited
//! for before that is given back, even after an error.

use std::ptr;

use lanesolve_ops::Role;
use lanesolve_runtime::internals::{is_pinned, start_download, start_upload};
use lanesolve_runtime::{Buffer, Device, Pinned, Span, Stream};

use crate::Result;
use crate::call::Call;
use crate::layout::Geometry;
use crate::mask::selection::Selection;
use crate::operand::{Memory, Operand, Word, words};
use crate::repack::{dense, is_dense};

/// The memory that a chunk passes through, and which of its systems do.
#[derive(Debug, Default)]
pub(crate) struct Stages {
    operands: [Stage; Role::ALL.len()],
    mask: Stage,
    selection: Selection,
}

impl Stages {
    /// Enqueues the copies of the operands, apart from those that the GPU `writes`. Gives the call
    /// that stands for `chunk` there, or nothing if the chunk is known to have no active system.
    pub(crate) fn send<'a>(
        &'a mut self,
        stream: &Stream,
        chunk: &Call<'a>,
        writes: impl Fn(Role) -> bool,
        host: &Device,
    ) -> Result<Option<Call<'a>>> {
        let (Self { operands, mask: mask_stage, selection }, mut staged) = (self, *chunk);
        selection.choose(chunk, stream)?;
        if selection.is_empty() {
            return Ok(None);
        }
        for (role, stage) in Role::ALL.into_iter().zip(operands) {
            staged[role] = match writes(role) {
                true => stage.reserve(stream, &chunk[role], selection)?,
                false => stage.send(stream, &chunk[role], selection, host)?,
            };
        }
        let mask = chunk.mask.filter(|_| !selection.is_gathered());
        staged.mask =
            mask.map(|it| mask_stage.send(stream, &it, Selection::ALL, host)).transpose()?;
        Ok(Some(staged))
    }

    /// Enqueues the copies of the outputs to the host.
    pub(crate) fn fetch(&mut self, stream: &Stream, chunk: &Call<'_>) -> Result<()> {
        host_outputs(chunk).try_for_each(|role| {
            self.operands[role as usize].fetch(stream, &chunk[role], &self.selection)
        })
    }

    /// Writes the fetched outputs to the caller's memory.
    pub(crate) fn deliver(&self, chunk: &Call<'_>, host: &Device) -> Result<()> {
        host_outputs(chunk).filter(|_| !self.selection.is_empty()).try_for_each(|role| {
            self.operands[role as usize].deliver(&chunk[role], &self.selection, host)
        })
    }
}

fn host_outputs(call: &Call<'_>) -> impl Iterator<Item = Role> {
    Role::ALL.into_iter().filter(|&role| call.op.writes(role) && call[role].on_host().is_some())
}

/// The geometry that an operand has while it is staged, and its length in words.
fn staged_form(operand: &Operand<'_>, selection: &Selection) -> Result<(Geometry, usize)> {
    let mut geometry = operand.geometry;
    geometry.shape[0] = selection.staged_systems(geometry.shape[0]);
    dense(&geometry).map(|(geometry, len)| (geometry, len * words(operand.element)))
}

/// The memory that one operand is copied through.
#[derive(Debug, Default)]
struct Stage {
    on_device: Option<Buffer<Word>>,
    pinned: Option<Pinned<Word>>,
    /// Whether the last output was fetched to `pinned`, and not straight to its place.
    is_staged: bool,
}

impl Stage {
    /// The operand that stands on the device for an output.
    fn reserve<'a>(
        &'a mut self,
        stream: &Stream,
        operand: &Operand<'a>,
        selection: &Selection,
    ) -> Result<Operand<'a>> {
        if operand.on_host().is_none() {
            return Ok(*operand);
        }
        let (geometry, _) = staged_form(operand, selection)?;
        let buffer =
            room(&mut self.on_device, operand, Buffer::len, |it| stream.device().buffer(it))?;
        Ok(Operand { memory: Memory::Gpu(Span::from(&*buffer), 0), geometry, ..*operand })
    }

    /// Enqueues the copy of an input, and gives the operand that stands for it on the device.
    fn send<'a>(
        &'a mut self,
        stream: &Stream,
        operand: &Operand<'a>,
        selection: &Selection,
        host: &Device,
    ) -> Result<Operand<'a>> {
        if operand.on_host().is_some() {
            let (device, (geometry, len)) = (stream.device(), staged_form(operand, selection)?);
            let buffer = room(&mut self.on_device, operand, Buffer::len, |it| device.buffer(it))?;
            if let Some(own) = pinned_run(device, operand, selection)? {
                // SAFETY: the operand is readable, and the caller waits for the stream.
                unsafe { start_upload(stream, own, buffer.span_mut(..len)?)? };
            } else {
                let pinned = room(&mut self.pinned, operand, Pinned::len, |it| device.pinned(it))?;
                let memory = Memory::Host(pinned.as_mut_slice()?.as_mut_ptr());
                // SAFETY: the operand is readable, and the pinned memory holds its dense form.
                unsafe {
                    selection.pack(operand, &Operand { memory, geometry, ..*operand }, host)?
                };
                stream.copy(pinned.span(..len)?, buffer.span_mut(..len)?)?;
            }
        }
        self.reserve(stream, operand, selection)
    }

    /// Enqueues the copy of an output in host memory, which has been [reserved](Self::reserve).
    fn fetch(
        &mut self,
        stream: &Stream,
        output: &Operand<'_>,
        selection: &Selection,
    ) -> Result<()> {
        let (device, (_, len)) = (stream.device(), staged_form(output, selection)?);
        let result = self.on_device.as_ref().expect("the output was reserved").span(..len)?;
        let own = pinned_run(device, output, selection)?;
        self.is_staged = own.is_none();
        if let Some(own) = own {
            // SAFETY: a call may write its outputs, and the caller waits for the stream.
            unsafe { start_download(stream, result, own)? };
            return Ok(());
        }
        let pinned = room(&mut self.pinned, output, Pinned::len, |it| device.pinned(it))?;
        Ok(stream.copy(result, pinned.span_mut(..len)?)?)
    }

    /// Writes a fetched output to the caller's memory, unless it is there already.
    fn deliver(&self, output: &Operand<'_>, selection: &Selection, host: &Device) -> Result<()> {
        let Some(pinned) = self.pinned.as_ref().filter(|_| self.is_staged) else { return Ok(()) };
        let (geometry, _) = staged_form(output, selection)?;
        let memory = Memory::Host(pinned.as_slice()?.as_ptr().cast_mut());
        // SAFETY: the pinned memory holds the dense form of an output, which a call may write.
        unsafe { selection.unpack(&Operand { memory, geometry, ..*output }, output, host) }
    }
}

/// The operand's own words, if they are pinned and in their staged form already.
fn pinned_run(
    device: &Device,
    operand: &Operand<'_>,
    selection: &Selection,
) -> Result<Option<*mut [Word]>> {
    let is_whole = selection.is_all() && is_dense(&operand.geometry);
    let Some(first) = operand.on_host().filter(|_| is_whole) else { return Ok(None) };
    let run = ptr::slice_from_raw_parts_mut(first, staged_form(operand, selection)?.1);
    Ok(is_pinned(device, run)?.then_some(run))
}

/// Memory in `place` for all the systems of `operand`, so that a mask with more active ones
/// allocates nothing. What is too short is freed before more is allocated.
fn room<'a, M>(
    place: &'a mut Option<M>,
    operand: &Operand<'_>,
    len_of: fn(&M) -> usize,
    allocate: impl FnOnce(usize) -> lanesolve_runtime::Result<M>,
) -> Result<&'a mut M> {
    let (_, len) = staged_form(operand, Selection::ALL)?;
    let kept = place.take().filter(|it| len_of(it) >= len);
    Ok(place.insert(kept.map_or_else(|| allocate(len), Ok)?))
}
