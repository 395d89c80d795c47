//! Captures and replays graphs as a program would, in the same words for both vendors.

use crate::{CaptureMode, Probe};

/// An executable graph, from [`Probe::capture`].
pub struct Graph<'a> {
    probe: &'a Probe,
    executable: u64,
}

impl Probe {
    /// Captures the work that `body` puts on the stream with this native handle.
    ///
    /// # Errors
    ///
    /// With the driver's error number, if the capture cannot begin or `body` invalidates it.
    pub fn capture(
        &self,
        stream: u64,
        mode: CaptureMode,
        body: impl FnOnce(),
    ) -> Result<Graph<'_>, u32> {
        let begin = if self.is_cuda() { "StreamBeginCapture_v2" } else { "StreamBeginCapture" };
        let (mut graph, mut executable) = (0u64, 0u64);
        // SAFETY: these are the functions' parameters. The driver checks each handle.
        unsafe {
            self.call(begin, [stream, mode as u64])?;
            body();
            self.call("StreamEndCapture", [stream, &raw mut graph as u64])?;
            self.call("GraphInstantiateWithFlags", [&raw mut executable as u64, graph, 0])?;
            self.call("GraphDestroy", [graph])?;
        }
        Ok(Graph { probe: self, executable })
    }
}

impl Graph<'_> {
    /// Enqueues a replay on the stream with this native handle.
    ///
    /// # Errors
    ///
    /// With the driver's error number.
    pub fn launch(&self, stream: u64) -> Result<(), u32> {
        // SAFETY: the driver checks both handles.
        unsafe { self.probe.call("GraphLaunch", [self.executable, stream]) }
    }
}

impl Drop for Graph<'_> {
    fn drop(&mut self) {
        // SAFETY: the driver checks the handle.
        let _ = unsafe { self.probe.call("GraphExecDestroy", [self.executable]) };
    }
}
