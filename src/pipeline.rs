//! Blocking calls on a GPU. Operands in host memory pass through pinned memory in chunks; those on
//! the device are used where they lie.
//!
//! Chunks take turns on three streams, so that one is copied in while another is solved and a
//! third is copied out. Nothing is left running when a call returns, even with an error.

use lanesolve_runtime::internals::check_not_capturing;
use lanesolve_runtime::{Device, Event, Stream};

use crate::Result;
use crate::call::Call;
use crate::launch::Launcher;
use crate::scratch::Scratch;
use crate::settings::Settings;
use crate::stage::Stages;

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
    stages: Stages,
    scratch: Scratch,
}

impl Slot {
    /// Enqueues the copies and the kernels of one chunk.
    fn submit(&mut self, launcher: &Launcher, chunk: &Call<'_>, host: &Device) -> Result<()> {
        let Self { stream, stages, scratch } = self;
        let writes = |role| chunk.op.writes(role);
        let Some(staged) = stages.send(stream, chunk, writes, host)? else { return Ok(()) };
        launcher.launch(stream, &staged, scratch)?;
        stages.fetch(stream, chunk)
    }

    /// Waits for the chunk that was submitted, and hands its results to the caller.
    fn collect(&self, chunk: &Call<'_>, host: &Device) -> Result<()> {
        self.stream.synchronize()?;
        self.stages.deliver(chunk, host)
    }
}
