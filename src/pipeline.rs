//! Blocking calls on a GPU. Operands in host memory pass through pinned memory in chunks; those on
//! the device are used where they lie.
//!
//! Chunks take turns on three streams, so that one is copied in while another is solved and a
//! third is copied out. Nothing is left running when a call returns, even with an error.

use lanesolve_ops::Role;
use lanesolve_runtime::internals::check_not_capturing;
use lanesolve_runtime::{Buffer, Device, Event, Pinned, Span, Stream};

use crate::Result;
use crate::call::Call;
use crate::launch::Launcher;
use crate::layout::Geometry;
use crate::operand::{Memory, Operand, Word, words};
use crate::repack::{dense, repack};
use crate::scratch::Scratch;
use crate::settings::Settings;

const SLOTS: usize = 3;

/// The share of a device's free memory that one chunk stays within.
const CHUNK_SHARE: u64 = 4 * SLOTS as u64;

#[derive(Debug, Default)]
pub(crate) struct Pipeline {
    slots: Vec<Slot>,
    /// Marks the work that the caller's stream had before the call.
    event: Option<Event>,
    /// The bytes of a chunk, once the device's free memory has been looked at.
    chunk_bytes: Option<usize>,
}

impl Pipeline {
    /// Runs `call`, after the work that is on the stream `after`. The threads of `host` do the copying.
    pub(crate) fn run(
        &mut self,
        device: &Device,
        host: &Device,
        settings: &Settings,
        launcher: &Launcher,
        call: &Call<'_>,
        after: Option<&Stream>,
    ) -> Result<()> {
        let len = call.chunk_systems(self.chunk_bytes(device, settings)?);
        let chunks = call.systems().div_ceil(len);
        let used = chunks.min(SLOTS);
        self.open(device, used)?;
        if let Some(stream) = after {
            check_not_capturing(stream, "take an operand in host memory, for which a call blocks")?;
            let event = match &mut self.event {
                Some(event) => event,
                none => none.insert(device.event()?),
            };
            stream.record(event)?;
            self.slots[..used].iter().try_for_each(|slot| slot.stream.wait(event))?;
        }
        let outcome = (0..chunks + used).try_for_each(|chunk| {
            let slot = &mut self.slots[chunk % used];
            if let Some(earlier) = chunk.checked_sub(used) {
                slot.collect(&call.piece(earlier, len), host)?;
            }
            if chunk < chunks {
                slot.submit(launcher, &call.piece(chunk, len), host)?;
            }
            Ok(())
        });
        outcome.inspect_err(|_| self.slots.iter().for_each(|slot| drop(slot.stream.synchronize())))
    }

    /// One of its streams.
    pub(crate) fn stream(&mut self, device: &Device) -> Result<&Stream> {
        self.open(device, 1)?;
        Ok(&self.slots[0].stream)
    }

    fn open(&mut self, device: &Device, slots: usize) -> Result<()> {
        while self.slots.len() < slots {
            let (stages, scratch) = Default::default();
            self.slots.push(Slot { stream: device.stream()?, stages, scratch });
        }
        Ok(())
    }

    fn chunk_bytes(&mut self, device: &Device, settings: &Settings) -> Result<usize> {
        let bytes = match self.chunk_bytes {
            Some(bytes) => bytes,
            None => settings.chunk_bytes.min((device.available_bytes()? / CHUNK_SHARE) as usize),
        };
        Ok(*self.chunk_bytes.insert(bytes))
    }
}

/// A stream, and the memory of the chunk that is on it.
#[derive(Debug)]
struct Slot {
    stream: Stream,
    stages: [Stage; Role::ALL.len()],
    scratch: Scratch,
}

impl Slot {
    /// Enqueues the copies and the kernels of one chunk.
    fn submit(&mut self, launcher: &Launcher, chunk: &Call<'_>, host: &Device) -> Result<()> {
        let (Self { stream, stages, scratch }, mut staged) = (self, *chunk);
        for (role, stage) in Role::ALL.into_iter().zip(stages.iter_mut()) {
            staged[role] = match chunk.op.writes(role) {
                true => stage.reserve(stream, &chunk[role])?,
                false => stage.send(stream, &chunk[role], host)?,
            };
        }
        launcher.launch(stream, &staged, scratch)?;
        outputs(chunk).try_for_each(|role| stages[role as usize].fetch(stream, &chunk[role]))
    }

    /// Waits for the chunk that was submitted, and hands its results to the caller.
    fn collect(&self, chunk: &Call<'_>, host: &Device) -> Result<()> {
        self.stream.synchronize()?;
        outputs(chunk).try_for_each(|role| self.stages[role as usize].deliver(&chunk[role], host))
    }
}

fn outputs(call: &Call<'_>) -> impl Iterator<Item = Role> {
    Role::ALL.into_iter().filter(|&role| call.op.writes(role))
}

/// The geometry that an operand has while it is staged, and its length in words.
fn staged_form(operand: &Operand<'_>) -> Result<(Geometry, usize)> {
    dense(&operand.geometry).map(|(geometry, len)| (geometry, len * words(operand.element)))
}

/// The pinned and the device memory that one operand is copied through. Each method leaves alone
/// an operand that is not in host memory.
#[derive(Debug, Default)]
pub(crate) struct Stage(Option<(Pinned<Word>, Buffer<Word>)>);

impl Stage {
    /// The operand that stands on the device for an output.
    fn reserve<'a>(&'a mut self, stream: &Stream, operand: &Operand<'a>) -> Result<Operand<'a>> {
        if operand.on_host().is_none() {
            return Ok(*operand);
        }
        let (geometry, len) = staged_form(operand)?;
        let (_, buffer) = self.at_least(stream.device(), len)?;
        Ok(Operand { memory: Memory::Gpu(Span::from(&*buffer), 0), geometry, ..*operand })
    }

    /// Enqueues the copy of an input, and gives the operand that stands for it on the device.
    pub(crate) fn send<'a>(
        &'a mut self,
        stream: &Stream,
        operand: &Operand<'a>,
        host: &Device,
    ) -> Result<Operand<'a>> {
        if operand.on_host().is_some() {
            let (geometry, len) = staged_form(operand)?;
            let (pinned, buffer) = self.at_least(stream.device(), len)?;
            let memory = Memory::Host(pinned.as_mut_slice()?.as_mut_ptr());
            // SAFETY: the operand is readable, and the pinned memory holds its dense form.
            unsafe { repack(operand, &Operand { memory, geometry, ..*operand }, host)? };
            stream.copy(pinned.span(..len)?, buffer.span_mut(..len)?)?;
        }
        self.reserve(stream, operand)
    }

    /// Enqueues the copy of an output to pinned memory.
    fn fetch(&mut self, stream: &Stream, operand: &Operand<'_>) -> Result<()> {
        if let (Some((pinned, buffer)), Some(_)) = (&mut self.0, operand.on_host()) {
            let (_, len) = staged_form(operand)?;
            stream.copy(buffer.span(..len)?, pinned.span_mut(..len)?)?;
        }
        Ok(())
    }

    /// Writes a fetched output to the caller's memory.
    fn deliver(&self, operand: &Operand<'_>, host: &Device) -> Result<()> {
        if let (Some((pinned, _)), Some(_)) = (&self.0, operand.on_host()) {
            let (geometry, _) = staged_form(operand)?;
            let memory = Memory::Host(pinned.as_slice()?.as_ptr().cast_mut());
            // SAFETY: the pinned memory holds the dense form of an output, which a call may write.
            unsafe { repack(&Operand { memory, geometry, ..*operand }, operand, host)? };
        }
        Ok(())
    }

    fn at_least(
        &mut self,
        device: &Device,
        len: usize,
    ) -> Result<&mut (Pinned<Word>, Buffer<Word>)> {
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
