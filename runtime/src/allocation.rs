//! A block of memory, and the uses of it that may still be running.
//!
//! Each use is an event recorded right after it. The list holds the last write and, for each
//! stream, its last read since then. Events are kept and reused, so steady work creates none.
//!
//! A use that is captured into a graph has no event. It happens at each replay, which the runtime
//! does not see, and events cannot order work inside a capture with work outside it.

use std::sync::{Arc, Mutex};

use crate::fault_word::FaultWord;
use crate::lock::lock;
use crate::plugin::{Handle, Memory, Outcome, Plugin, Severity, Space};
use crate::{Device, Error, Result};

/// A stream's identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StreamKey {
    /// A number that is never used again.
    Own(u64),
    Foreign(Handle),
}

impl StreamKey {
    /// Whether both are certainly one queue. Equal foreign handles need not be: a driver reuses
    /// those of destroyed streams, and the per-thread default streams all have the same.
    fn is_same_queue(self, other: Self) -> bool {
        self == other && matches!(self, Self::Own(_))
    }
}

/// The part of a [`Stream`](crate::Stream) that orders the uses of memory.
#[derive(Debug)]
pub(crate) struct Queue {
    pub(crate) handle: Handle,
    pub(crate) key: StreamKey,
    pub(crate) fault_word: Arc<FaultWord>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Debug)]
struct Use {
    event: Handle,
    /// The stream that made the use, and how. None if the event is spare.
    by: Option<(StreamKey, Access)>,
}

#[derive(Debug, Default)]
struct History {
    uses: Vec<Use>,
    /// The fault word of the last stream to write, which says whether the contents can be trusted.
    writer: Option<Arc<FaultWord>>,
    /// Whether a graph uses it.
    captured: bool,
}

impl History {
    /// The uses that must finish before an `access` starts.
    fn conflicts(&self, access: Access) -> impl Iterator<Item = (Handle, StreamKey)> {
        self.uses.iter().filter_map(move |earlier| {
            let (stream, earlier_access) = earlier.by?;
            (access == Access::Write || earlier_access == Access::Write)
                .then_some((earlier.event, stream))
        })
    }

    /// The index at which to record a use: a spare entry, a read that has finished, or a new entry.
    fn free_slot(&mut self, plugin: &dyn Plugin) -> Outcome<usize> {
        if let Some(spare) = self.uses.iter().position(|it| it.by.is_none()) {
            return Ok(spare);
        }
        for (index, earlier) in self.uses.iter().enumerate() {
            let is_read = matches!(earlier.by, Some((_, Access::Read)));
            // SAFETY: the event lives as long as the allocation.
            if is_read && unsafe { plugin.is_done(earlier.event)? } {
                return Ok(index);
            }
        }
        self.uses.push(Use { event: plugin.create_event(false)?, by: None });
        Ok(self.uses.len() - 1)
    }
}

/// Aligned so that an [`Arg`](crate::Arg) can keep its type in the low bits of the address.
#[derive(Debug)]
#[repr(align(32))]
pub(crate) struct Allocation {
    pub(crate) device: Device,
    pub(crate) memory: Memory,
    history: Mutex<History>,
}

impl Allocation {
    pub(crate) fn new<T>(device: &Device, space: Space, len: usize) -> Result<Self> {
        let mut this =
            Self { device: device.clone(), memory: Memory::default(), history: Mutex::default() };
        if len == 0 {
            return Ok(this);
        }
        let requested = len as u128 * size_of::<T>() as u128;
        let owner = if space == Space::Pinned { &Device::host() } else { device };
        // Linux overcommits: it may grant more than the machine has, and kill the process later.
        if requested <= owner.facts().memory_bytes.min(isize::MAX as u64).into() {
            device.0.call(|plugin| match plugin.allocate(space, requested as usize) {
                Err(failure) if failure.severity == Severity::OutOfMemory => Ok(()),
                outcome => outcome.map(|memory| this.memory = memory),
            })?;
        }
        if this.memory.bytes == 0 {
            let available = owner.available_bytes()?;
            return Err(Error::OutOfMemory { device: owner.id(), requested, available });
        }
        Ok(this)
    }

    /// Makes `stream` wait for the uses on other streams that conflict with `access`.
    pub(crate) fn order_use(&self, plugin: &dyn Plugin, stream: &Queue, access: Access) -> Outcome {
        let history = lock(&self.history);
        let mut others = history.conflicts(access).filter(|it| !it.1.is_same_queue(stream.key));
        // SAFETY: the stream and the event are alive, and of one device.
        others.try_for_each(|(event, _)| unsafe { plugin.wait(stream.handle, event) })
    }

    /// Records that `stream` has enqueued an `access`, after [`Allocation::order_use`].
    pub(crate) fn record_use(
        &self,
        plugin: &dyn Plugin,
        stream: &Queue,
        access: Access,
    ) -> Outcome {
        let mut history = lock(&self.history);
        let by = Some((stream.key, access));
        let index = match history.uses.iter().position(|it| it.by == by) {
            Some(index) => index,
            None => history.free_slot(plugin)?,
        };
        let Use { event, by: earlier } = history.uses[index];
        // SAFETY: the stream and the event are alive, and of one device.
        unsafe {
            if earlier == by && access == Access::Read && !stream.key.is_same_queue(stream.key) {
                // The record below replaces that read, which may have been on another stream.
                plugin.wait(stream.handle, event)?;
            }
            plugin.record(stream.handle, event)?;
        }
        if access == Access::Write {
            history.uses.iter_mut().for_each(|earlier| earlier.by = None);
            history.writer = Some(stream.fault_word.clone());
        }
        history.uses[index].by = by;
        Ok(())
    }

    /// Records that `stream` has captured an `access` into a graph.
    pub(crate) fn record_captured_use(&self, stream: &Queue, access: Access) {
        let mut history = lock(&self.history);
        history.captured = true;
        if access == Access::Write {
            history.writer = Some(stream.fault_word.clone());
        }
    }

    /// Blocks until the host may make an `access`.
    pub(crate) fn wait_for_uses(&self, access: Access) -> Result<()> {
        let history = lock(&self.history);
        if history.conflicts(access).next().is_none() {
            return Ok(());
        }
        self.device.0.wait(|plugin| {
            // SAFETY: the events live as long as the allocation.
            history.conflicts(access).try_for_each(|it| unsafe { plugin.synchronize_event(it.0) })
        })
    }

    /// Fails if the stream that last wrote here has a fault that it has not reported.
    pub(crate) fn check_writer(&self) -> Result<()> {
        lock(&self.history).writer.as_ref().map_or(Ok(()), |word| word.peek(self.device.id()))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // A graph's replays have no events. A foreign stream may be gone, and then ROCm cannot wait
        // for its events. Freeing memory waits for the whole device in any case.
        let is_foreign = |(_, stream)| matches!(stream, StreamKey::Foreign(_));
        let history = lock(&self.history);
        let untracked = history.captured || history.conflicts(Access::Write).any(is_foreign);
        drop(history);
        let _ = match untracked {
            true => self.device.0.wait(|plugin| plugin.synchronize()),
            false => self.wait_for_uses(Access::Write),
        };
        for Use { event, .. } in std::mem::take(&mut *lock(&self.history)).uses {
            // SAFETY: the event is ours, and nothing refers to it now.
            self.device.0.release(|plugin| unsafe { plugin.destroy_event(event) });
        }
        if self.memory.bytes != 0 {
            // SAFETY: the memory is ours, and its uses have finished.
            self.device.0.release(|plugin| unsafe { plugin.free(self.memory) });
        }
    }
}
