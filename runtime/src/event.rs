//! A point in a stream, to wait for or to measure from.

use std::sync::Arc;
use std::time::Duration;

use crate::fault_word::FaultWord;
use crate::plugin::Handle;
use crate::{Device, Result};

/// A point in a stream, from [`Device::event`]. [`Stream::record`](crate::Stream::record) sets it,
/// any number of times.
#[derive(Debug)]
pub struct Event {
    pub(crate) device: Device,
    pub(crate) handle: Handle,
    /// The fault word of the stream that recorded it last; none until one has.
    pub(crate) recorder: Option<Arc<FaultWord>>,
}

impl Device {
    /// Creates an event, which counts as done until a stream records it.
    pub fn event(&self) -> Result<Event> {
        let mut event = Event { device: self.clone(), handle: Handle::default(), recorder: None };
        self.0.call(|plugin| plugin.create_event(true).map(|handle| event.handle = handle))?;
        Ok(event)
    }
}

impl Event {
    /// Whether the work before it has finished.
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        self.device.0.call(|plugin| unsafe { plugin.is_done(self.handle) })
    }

    /// Blocks until the work before it has finished.
    ///
    /// # Errors
    ///
    /// If its stream has a fault, until [`Stream::synchronize`](crate::Stream::synchronize) has
    /// reported that.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.device.0.call(|plugin| unsafe { plugin.synchronize_event(self.handle) })?;
        self.recorder.as_ref().map_or(Ok(()), |word| word.peek(self.device.id()))
    }

    /// Waits for both events, and gives the device's time from `start` to this one. It is zero if
    /// this one came first, or if either was never recorded.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        self.device.id().check_owns("an event", start.device.id())?;
        if start.recorder.is_none() || self.recorder.is_none() {
            return Ok(Duration::ZERO);
        }
        start.synchronize()?;
        self.synchronize()?;
        // SAFETY: both events are alive, and of this device.
        self.device.0.call(|plugin| unsafe { plugin.elapsed(start.handle, self.handle) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.handle != Handle::default() {
            // SAFETY: the event is ours. Drivers keep a pending one until it is done.
            self.device.0.release(|plugin| unsafe { plugin.destroy_event(self.handle) });
        }
    }
}
