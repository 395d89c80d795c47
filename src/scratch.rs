//! Memory that a call works in: for systems that are too large for a GPU's chip, and for the active
//! systems of a masked call or their list.

use std::collections::HashMap;
use std::sync::Mutex;

use lanesolve_runtime::internals::lock;
use lanesolve_runtime::{Buffer, Device, DeviceId, Stream};

use crate::Result;
use crate::operand::Word;

/// One user's scratch memory. When it grows it keeps its smaller buffers, since freeing one would
/// wait for the device, and a graph may still use it.
#[derive(Debug, Default)]
pub(crate) struct Scratch(Vec<Buffer<Word>>);

impl Scratch {
    fn len(&self) -> usize {
        self.0.last().map_or(0, Buffer::len)
    }

    /// A buffer of `len` words or more. `len` must not be 0.
    pub(crate) fn at_least(&mut self, device: &Device, len: usize) -> Result<&Buffer<Word>> {
        if self.len() < len {
            self.0.push(device.buffer(len)?);
        }
        Ok(&self.0[self.0.len() - 1])
    }

    /// Takes the memory of `reserve`, if that saves allocating `len` words.
    pub(crate) fn draw_on(&mut self, reserve: &mut Self, len: usize) {
        if self.len() < len && reserve.len() >= len {
            self.0.append(&mut reserve.0);
        }
    }
}

/// The scratch of each stream of each graph that has been captured.
///
/// A graph may be replayed at any time and beside any other work, so it shares its scratch with
/// nothing. We are not told when it is destroyed, so the scratch lasts as long as this list.
#[derive(Debug, Default)]
pub(crate) struct GraphScratch(Mutex<HashMap<(DeviceId, u64, usize), Scratch>>);

impl GraphScratch {
    /// Runs `work` with the scratch of `stream`, in the capture that has this number.
    pub(crate) fn with<R>(
        &self,
        stream: &Stream,
        capture: u64,
        work: impl FnOnce(&mut Scratch) -> R,
    ) -> R {
        let key = (stream.device().id(), capture, stream.as_raw().addr());
        work(lock(&self.0).entry(key).or_default())
    }
}

/// Things that one call at a time uses. There are as many as calls have ever run at once.
#[derive(Debug, Default)]
pub(crate) struct Pool<I>(Mutex<Vec<I>>);

impl<I: Default> Pool<I> {
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut I) -> R) -> R {
        let mut item = lock(&self.0).pop().unwrap_or_default();
        let result = work(&mut item);
        lock(&self.0).push(item);
        result
    }
}
