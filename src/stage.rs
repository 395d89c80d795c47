//! Copies the host operands of one chunk to a GPU and back, through pinned memory.

use lanesolve_ops::Role;
use lanesolve_runtime::{Buffer, Device, Pinned, Span, Stream};

use crate::Result;
use crate::call::Call;
use crate::layout::Geometry;
use crate::mask::selection::Selection;
use crate::operand::{Memory, Operand, Word, words};
use crate::repack::dense;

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

    /// Enqueues the copies of the outputs to pinned memory.
    pub(crate) fn fetch(&mut self, stream: &Stream, chunk: &Call<'_>) -> Result<()> {
        for role in host_outputs(chunk) {
            if let Stage(Some((pinned, buffer))) = &mut self.operands[role as usize] {
                let (_, len) = staged_form(&chunk[role], &self.selection)?;
                stream.copy(buffer.span(..len)?, pinned.span_mut(..len)?)?;
            }
        }
        Ok(())
    }

    /// Writes the fetched outputs to the caller's memory.
    pub(crate) fn deliver(&self, chunk: &Call<'_>, host: &Device) -> Result<()> {
        for role in host_outputs(chunk).filter(|_| !self.selection.is_empty()) {
            if let Stage(Some((pinned, _))) = &self.operands[role as usize] {
                let (geometry, _) = staged_form(&chunk[role], &self.selection)?;
                let memory = Memory::Host(pinned.as_slice()?.as_ptr().cast_mut());
                let staged = Operand { memory, geometry, ..chunk[role] };
                // SAFETY: the pinned memory holds the dense form of an output, which a call may write.
                unsafe { self.selection.unpack(&staged, &chunk[role], host)? };
            }
        }
        Ok(())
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

/// The pinned and the device memory that one operand is copied through. Each method leaves alone
/// an operand that is not in host memory.
#[derive(Debug, Default)]
struct Stage(Option<(Pinned<Word>, Buffer<Word>)>);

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
        let (_, buffer) = self.room_for(stream.device(), operand)?;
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
            let (geometry, len) = staged_form(operand, selection)?;
            let (pinned, buffer) = self.room_for(stream.device(), operand)?;
            let memory = Memory::Host(pinned.as_mut_slice()?.as_mut_ptr());
            // SAFETY: the operand is readable, and the pinned memory holds its dense form.
            unsafe { selection.pack(operand, &Operand { memory, geometry, ..*operand }, host)? };
            stream.copy(pinned.span(..len)?, buffer.span_mut(..len)?)?;
        }
        self.reserve(stream, operand, selection)
    }

    /// Memory for all the systems of `operand`, so that a mask with more active ones allocates nothing.
    fn room_for(
        &mut self,
        device: &Device,
        operand: &Operand<'_>,
    ) -> Result<&mut (Pinned<Word>, Buffer<Word>)> {
        let (_, len) = staged_form(operand, Selection::ALL)?;
        let pair = match self.0.take().filter(|(pinned, _)| pinned.len() >= len) {
            Some(pair) => pair,
            None => {
                let buffer = device.buffer(len)?;
                (device.pinned(len)?, buffer)
            }
        };
        Ok(self.0.insert(pair))
    }
}
