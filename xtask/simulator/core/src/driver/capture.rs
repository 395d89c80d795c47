//! Stream capture: work on a capturing stream is recorded as a graph, and does not run.
//!
//! The rules are those of the CUDA programming guide, whose error numbers HIP shares. A call that
//! breaks one fails, invalidates the captures concerned, and counts as a finding. Neither vendor
//! lists the "potentially unsafe" calls, so here they are all that allocate, free, load, unload,
//! wait or poll.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::work::Work;
use super::{Driver, Error, Handle};
use crate::Vendor;

/// The ways to break a rule, as both vendors number them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Violation {
    /// The call is not allowed during a capture.
    Unsupported = 900,
    /// An earlier call has invalidated the capture.
    Invalidated = 901,
    /// A wait would join two captures.
    Merge = 902,
    /// The capture began on another stream.
    Unmatched = 903,
    /// Work on a stream that joined the capture is not waited for by the stream that began it.
    Unjoined = 904,
    /// A capturing stream would wait for work outside its capture.
    Isolation = 905,
    /// Work on the legacy stream would wait for a capturing stream.
    Implicit = 906,
    /// The event was last recorded in a capture.
    CapturedEvent = 907,
    /// Another thread began the capture.
    WrongThread = 908,
}

impl From<Violation> for Error {
    fn from(violation: Violation) -> Self {
        Self::Vendor(violation as u32)
    }
}

/// A stream is capturing already, or not at all.
const ILLEGAL_STATE: Error = Error::Vendor(401);

/// Which captures forbid a thread's potentially unsafe calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureMode {
    /// Its own, unless they are relaxed, and the global ones of other threads.
    Global = 0,
    /// Only its own, unless they are relaxed.
    ThreadLocal = 1,
    /// None.
    Relaxed = 2,
}

thread_local! {
    static MODE: Cell<CaptureMode> = const { Cell::new(CaptureMode::Global) };
}

impl CaptureMode {
    fn numbered(number: u32) -> Result<Self, Error> {
        let modes = [Self::Global, Self::ThreadLocal, Self::Relaxed];
        modes.get(number as usize).copied().ok_or(Error::InvalidValue)
    }

    /// Gives the calling thread the mode with this number, and writes the one that it had.
    pub fn exchange(number: Option<&mut u32>) -> Result<(), Error> {
        let number = number.ok_or(Error::InvalidValue)?;
        *number = MODE.replace(Self::numbered(*number)?) as u32;
        Ok(())
    }
}

/// The calling thread's id, which is never reused while the thread lives.
pub(super) fn this_thread() -> i32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() }
}

/// Captured work, and the earlier nodes that it follows, directly or not.
#[derive(Clone)]
pub(super) struct Node {
    pub work: Work,
    pub after: BTreeSet<usize>,
}

/// What an event stands for after it was recorded in a capture: the capture, and some of its nodes.
pub(super) type CapturedPoint = (Handle, BTreeSet<usize>);

pub(super) struct Capture {
    origin: Handle,
    mode: CaptureMode,
    thread: i32,
    invalid: bool,
    nodes: Vec<Node>,
    /// Each stream that takes part, and the nodes that its next work follows.
    streams: BTreeMap<Handle, BTreeSet<usize>>,
}

impl Driver {
    /// Starts a capture in the [`CaptureMode`] with this number.
    pub fn begin_capture(&mut self, device: usize, stream: Handle, mode: u32) -> Result<(), Error> {
        let (mode, (key, device)) = (CaptureMode::numbered(mode)?, self.resolve(device, stream)?);
        if key == device as Handle {
            return Err(Violation::Unsupported.into());
        }
        if self.capture_of(key).is_some() {
            return Err(ILLEGAL_STATE);
        }
        let (id, thread, streams) = (self.handle(), this_thread(), [(key, BTreeSet::new())].into());
        let capture = Capture { origin: key, mode, thread, invalid: false, nodes: vec![], streams };
        self.captures.insert(id, capture);
        Ok(())
    }

    /// Ends a capture, and gives its graph unless it was invalidated.
    pub fn end_capture(&mut self, device: usize, stream: Handle) -> Result<Handle, Error> {
        let (key, _) = self.resolve(device, stream)?;
        let id = self.capture_of(key).ok_or(ILLEGAL_STATE)?;
        self.forbid(Violation::Unmatched, |it, capture| it == id && capture.origin != key)?;
        self.forbid(Violation::WrongThread, |it, capture| {
            it == id && capture.mode != CaptureMode::Relaxed && capture.thread != this_thread()
        })?;
        let capture = self.captures.remove(&id).expect("it was found");
        if capture.invalid {
            return Err(Violation::Invalidated.into());
        }
        if capture.streams[&key].len() < capture.nodes.len() {
            return Err(self.report(Violation::Unjoined));
        }
        self.graphs.insert(id, capture.nodes);
        Ok(id)
    }

    /// A stream's status (0: not capturing, 1: capturing, 2: invalidated) and its capture's id.
    pub fn capture_info(&mut self, device: usize, stream: Handle) -> Result<(u32, u64), Error> {
        let (key, device) = self.resolve(device, stream)?;
        if key == device as Handle && !self.blocking_captures(device).is_empty() {
            return Err(Violation::Implicit.into());
        }
        let status = |id| (1 + u32::from(self.captures[&id].invalid), id);
        Ok(self.capture_of(key).map_or((0, 0), status))
    }

    pub(super) fn capture_of(&self, key: Handle) -> Option<Handle> {
        self.captures.iter().find(|it| it.1.streams.contains_key(&key)).map(|it| *it.0)
    }

    fn report(&mut self, violation: Violation) -> Error {
        let (call, code) = (&self.current_call, violation as u32);
        eprintln!("simulator: {call} broke a rule of stream capture: {violation:?} ({code})");
        self.stats.findings += 1;
        violation.into()
    }

    /// Invalidates the captures that `concerned` picks, and fails if there are any.
    fn forbid(
        &mut self,
        violation: Violation,
        concerned: impl Fn(Handle, &Capture) -> bool,
    ) -> Result<(), Error> {
        let captures = self.captures.iter_mut().filter(|it| concerned(*it.0, it.1));
        let invalidated = captures.fold(false, |_, (_, capture)| {
            capture.invalid = true;
            true
        });
        if invalidated { Err(self.report(violation)) } else { Ok(()) }
    }

    /// Checks a potentially unsafe call against the calling thread's mode.
    pub(super) fn check_unsafe_call(&mut self) -> Result<(), Error> {
        let (mode, thread) = (MODE.get(), this_thread());
        self.forbid(Violation::Unsupported, |_, capture| match capture.thread == thread {
            true => mode != CaptureMode::Relaxed && capture.mode != CaptureMode::Relaxed,
            false => mode == CaptureMode::Global && capture.mode == CaptureMode::Global,
        })
    }

    /// Checks a call that no mode allows on a capturing stream, such as waiting for it.
    pub(super) fn check_not_capturing(&mut self, key: Handle) -> Result<(), Error> {
        self.forbid(Violation::Unsupported, |_, capture| capture.streams.contains_key(&key))
    }

    /// Checks a wait for a whole device, which includes its capturing streams.
    pub(super) fn check_device_not_capturing(&mut self, device: usize) -> Result<(), Error> {
        let streams = self.streams.iter().filter(|it| it.1.device == device);
        let ids: Vec<Handle> = streams.filter_map(|it| self.capture_of(*it.0)).collect();
        self.forbid(Violation::Unsupported, |id, _| ids.contains(&id))
    }

    fn blocking_captures(&self, device: usize) -> Vec<Handle> {
        let streams = self.streams.iter().filter(|it| it.1.device == device && it.1.blocking);
        streams.filter_map(|it| self.capture_of(*it.0)).collect()
    }

    /// Checks a use of a stream that may be the legacy one. HIP forbids it during any capture, and
    /// CUDA during that of a blocking stream.
    pub(super) fn check_legacy_use(&mut self, key: Handle) -> Result<(), Error> {
        let Some(device) = self.devices.get(key as usize) else { return Ok(()) };
        let (any, ids) = (device.gpu.vendor == Vendor::Amd, self.blocking_captures(key as usize));
        self.forbid(Violation::Implicit, |id, _| any || ids.contains(&id))
    }

    /// Checks a query of an event, or a wait for it on the host.
    pub(super) fn check_event_not_captured(&mut self, event: Handle) -> Result<(), Error> {
        let Some((id, _)) = self.events.get(&event).and_then(|it| it.captured.clone()) else {
            return Ok(());
        };
        self.forbid(Violation::CapturedEvent, |it, _| it == id)?;
        Err(self.report(Violation::CapturedEvent))
    }

    /// The point that a stream has reached in its capture, if it is capturing.
    pub(super) fn captured_point(&mut self, key: Handle) -> Result<Option<CapturedPoint>, Error> {
        self.check_legacy_use(key)?;
        let Some(id) = self.capture_of(key) else { return Ok(None) };
        match &self.captures[&id] {
            Capture { invalid: true, .. } => Err(Violation::Invalidated.into()),
            capture => Ok(Some((id, capture.streams[&key].clone()))),
        }
    }

    /// Adds work to the stream's capture if it has one, and otherwise to its queue.
    pub(super) fn submit(&mut self, key: Handle, work: Work) -> Result<(), Error> {
        let Some((id, after)) = self.captured_point(key)? else {
            self.enqueue(key, work);
            return Ok(());
        };
        let capture = self.captures.get_mut(&id).expect("it was found");
        capture.streams.entry(key).or_default().insert(capture.nodes.len());
        capture.nodes.push(Node { work, after });
        Ok(())
    }

    /// Makes a stream wait for an event that was recorded in a capture, which the stream joins.
    pub(super) fn join_capture(&mut self, key: Handle, point: CapturedPoint) -> Result<(), Error> {
        let (id, nodes) = point;
        if !self.captures.contains_key(&id) {
            return Err(self.report(Violation::CapturedEvent));
        }
        let is_legacy = key < self.devices.len() as Handle;
        self.forbid(Violation::Implicit, |it, _| is_legacy && it == id)?;
        if let Some((own, _)) = self.captured_point(key)?.filter(|own| own.0 != id) {
            self.forbid(Violation::Merge, |it, _| it == id || it == own)?;
        }
        let capture = self.captures.get_mut(&id).expect("it was found");
        capture.streams.entry(key).or_default().extend(nodes);
        Ok(())
    }

    /// Checks a stream's wait for work that is in no capture.
    pub(super) fn check_wait_outside_capture(&mut self, key: Handle) -> Result<(), Error> {
        self.check_legacy_use(key)?;
        self.forbid(Violation::Isolation, |_, capture| capture.streams.contains_key(&key))
    }
}
