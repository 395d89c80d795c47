//! Streams and events. Nothing runs until the host waits for it, or for something that follows it.

use std::collections::VecDeque;

use super::capture::{CapturedPoint, Violation, this_thread};
use super::work::{Queued, VectorClock, Work};
use super::{Driver, Error, Handle, LEGACY_STREAM, NULL_STREAM, PER_THREAD_STREAM};

/// Queries that find work pending before it runs after all, so that a polling loop ends.
const MAX_PENDING_QUERIES: u32 = 64;

pub(super) struct Stream {
    pub device: usize,
    pub blocking: bool,
    /// A destroyed stream stays until its work has run.
    destroyed: bool,
    pub queue: VecDeque<Queued>,
    /// All work enqueued here, and all that it follows.
    pub tail: VectorClock,
    queries: u32,
}

impl Stream {
    pub(super) fn new(device: usize, blocking: bool) -> Self {
        let (queue, tail) = Default::default();
        Self { device, blocking, destroyed: false, queue, tail, queries: 0 }
    }

    /// A stream that no call can name, whose work follows `after`.
    pub(super) fn hidden(device: usize, after: VectorClock) -> Self {
        Self { destroyed: true, tail: after, ..Self::new(device, false) }
    }
}

pub(super) struct Event {
    pub device: usize,
    timing: bool,
    /// The stream of its latest record, and all that this follows, itself included.
    pub recorded: Option<(Handle, VectorClock)>,
    /// In place of `recorded`, if its latest record was in a capture.
    pub captured: Option<CapturedPoint>,
    pub time: u64,
}

impl Driver {
    /// A new stream. A blocking one is ordered with the [`NULL_STREAM`].
    pub fn create_stream(&mut self, device: usize, blocking: bool) -> Result<Handle, Error> {
        self.check(device)?;
        let handle = self.handle();
        self.streams.insert(handle, Stream::new(device, blocking));
        self.stats.live_streams += 1;
        Ok(handle)
    }

    /// Destroys a stream without waiting for its work.
    pub fn destroy_stream(&mut self, stream: Handle) -> Result<(), Error> {
        let device = self.stream_device(stream)?;
        self.check_not_capturing(stream)?;
        self.streams.entry(stream).and_modify(|it| it.destroyed = true);
        self.streams.retain(|_, it| !it.destroyed || !it.queue.is_empty());
        self.stats.live_streams -= 1;
        self.check(device)
    }

    /// The device of a stream that [`Driver::create_stream`] gave.
    pub fn stream_device(&self, stream: Handle) -> Result<usize, Error> {
        let created = stream >= self.devices.len() as u64;
        let stream = self.streams.get(&stream).filter(|it| created && !it.destroyed);
        stream.map(|it| it.device).ok_or(Error::InvalidHandle)
    }

    /// The key and device of a stream, where `device` is the one whose default streams are meant.
    pub(super) fn resolve(
        &mut self,
        device: usize,
        stream: Handle,
    ) -> Result<(Handle, usize), Error> {
        let (key, device) = match stream {
            NULL_STREAM | LEGACY_STREAM => (device as u64, device),
            PER_THREAD_STREAM => (self.thread_stream(device), device),
            _ => (stream, self.stream_device(stream)?),
        };
        self.check(device).map(|()| (key, device))
    }

    fn thread_stream(&mut self, device: usize) -> Handle {
        let unused = self.handle();
        let key = *self.thread_streams.entry((this_thread(), device)).or_insert(unused);
        self.streams.entry(key).or_insert_with(|| Stream::new(device, true));
        key
    }

    /// Resolves a stream that the host is about to wait for or poll.
    fn resolve_to_wait(&mut self, device: usize, stream: Handle) -> Result<(Handle, usize), Error> {
        let (key, device) = self.resolve(device, stream)?;
        self.check_legacy_use(key)?;
        self.check_not_capturing(key)?;
        self.check_unsafe_call().map(|()| (key, device))
    }

    /// All that new work on a stream would follow.
    pub(super) fn predecessors(&self, key: Handle) -> VectorClock {
        let stream = &self.streams[&key];
        let null = stream.device as u64;
        let mut after = self.host.clone();
        for (&other, it) in &self.streams {
            let legacy = it.device == stream.device && it.blocking && stream.blocking;
            if other == key || legacy && (key == null || other == null) {
                after.join(&it.tail);
            }
        }
        after
    }

    pub(super) fn enqueue(&mut self, key: Handle, work: Work) -> VectorClock {
        let after = self.predecessors(key);
        let position = after.position(key) + 1;
        let stream = self.streams.get_mut(&key).expect("it was resolved");
        stream.tail = after.clone();
        stream.tail.advance(key, position);
        stream.queue.push_back(Queued { position, after, work });
        stream.queries = 0;
        stream.tail.clone()
    }

    pub(crate) fn is_pending(&self, key: Handle) -> bool {
        let real = |it: &Queued| !matches!(it.work, Work::Record(_));
        self.streams.get(&key).is_some_and(|stream| stream.queue.iter().any(real))
    }

    pub(super) fn drain(&mut self, device: usize) {
        let mut all = VectorClock::default();
        self.streams.values().filter(|it| it.device == device).for_each(|it| all.join(&it.tail));
        self.wait(&all);
        self.streams.retain(|_, it| !it.destroyed || !it.queue.is_empty());
    }

    /// Runs all work on a device.
    pub fn synchronise_device(&mut self, device: usize) -> Result<(), Error> {
        self.check(device)?;
        self.check_device_not_capturing(device)?;
        self.check_unsafe_call()?;
        self.drain(device);
        self.check(device)
    }

    /// Runs a stream's work, and what that waits for.
    pub fn synchronise_stream(&mut self, device: usize, stream: Handle) -> Result<(), Error> {
        let (key, device) = self.resolve_to_wait(device, stream)?;
        self.wait(&self.predecessors(key));
        self.check(device)
    }

    /// Fails with [`Error::NotReady`] while a stream has work.
    pub fn query_stream(&mut self, device: usize, stream: Handle) -> Result<(), Error> {
        let (key, device) = self.resolve_to_wait(device, stream)?;
        self.poll(key, &self.predecessors(key))?;
        self.check(device)
    }

    fn poll(&mut self, key: Handle, goal: &VectorClock) -> Result<(), Error> {
        if !self.has_run(goal)
            && let Some(stream) = self.streams.get_mut(&key)
            && stream.queries < MAX_PENDING_QUERIES
        {
            stream.queries += 1;
            return Err(Error::NotReady);
        }
        self.reach(goal);
        Ok(())
    }

    /// A new event, which has a time only with `timing`.
    pub fn create_event(&mut self, device: usize, timing: bool) -> Result<Handle, Error> {
        self.check(device)?;
        let handle = self.handle();
        self.events
            .insert(handle, Event { device, timing, recorded: None, captured: None, time: 0 });
        self.stats.live_events += 1;
        Ok(handle)
    }

    /// Destroys an event. Streams that wait for it still do.
    pub fn destroy_event(&mut self, event: Handle) -> Result<(), Error> {
        let event = self.events.remove(&event).ok_or(Error::InvalidHandle)?;
        self.stats.live_events -= 1;
        self.check(event.device)
    }

    fn event(&self, event: Handle) -> Result<&Event, Error> {
        let event = self.events.get(&event).ok_or(Error::InvalidHandle)?;
        self.check(event.device).map(|()| event)
    }

    /// Checks the stream that last recorded an event, as HIP does at each use of the event. It must
    /// not be capturing now, and it is a finding if it has been destroyed.
    pub fn check_recorder(&mut self, event: Handle) -> Result<(), Error> {
        if self.event(event)?.recorded.as_ref().is_some_and(|it| self.capture_of(it.0).is_some()) {
            return Err(Violation::Isolation.into());
        }
        let is_alive = |key| self.streams.get(key).is_some_and(|it| !it.destroyed);
        if self.event(event)?.recorded.as_ref().is_none_or(|(key, _)| is_alive(key)) {
            return Ok(());
        }
        eprintln!("simulator: an event is used after its stream was destroyed");
        self.stats.findings += 1;
        Err(Error::InvalidHandle)
    }

    /// Makes an event stand for all work now on a stream of the same device.
    pub fn record(&mut self, device: usize, stream: Handle, event: Handle) -> Result<(), Error> {
        let (key, device) = self.resolve(device, stream)?;
        if self.event(event)?.device != device {
            return Err(Error::InvalidHandle);
        }
        let captured = self.captured_point(key)?;
        let recorded = captured.is_none().then(|| (key, self.enqueue(key, Work::Record(event))));
        self.events.entry(event).and_modify(|it| (it.recorded, it.captured) = (recorded, captured));
        Ok(())
    }

    /// Makes a stream's later work follow an event's latest record, if it has one.
    pub fn wait_event(
        &mut self,
        device: usize,
        stream: Handle,
        event: Handle,
    ) -> Result<(), Error> {
        let (key, _) = self.resolve(device, stream)?;
        if let Some(point) = self.event(event)?.captured.clone() {
            return self.join_capture(key, point);
        }
        if let Some((_, goal)) = self.event(event)?.recorded.clone() {
            self.check_wait_outside_capture(key)?;
            self.streams.entry(key).and_modify(|it| it.tail.join(&goal));
        }
        Ok(())
    }

    /// Runs the work that an event stands for.
    pub fn synchronise_event(&mut self, event: Handle) -> Result<(), Error> {
        self.check_event_not_captured(event)?;
        self.check_unsafe_call()?;
        if let Some((_, goal)) = self.event(event)?.recorded.clone() {
            self.wait(&goal);
        }
        self.event(event).map(drop)
    }

    /// Fails with [`Error::NotReady`] until the work that an event stands for has run.
    pub fn query_event(&mut self, event: Handle) -> Result<(), Error> {
        self.check_event_not_captured(event)?;
        self.check_unsafe_call()?;
        if let Some((key, goal)) = self.event(event)?.recorded.clone() {
            self.poll(key, &goal)?;
        }
        self.event(event).map(drop)
    }

    /// Simulated milliseconds between two finished events.
    pub fn elapsed(&mut self, start: Handle, end: Handle) -> Result<f32, Error> {
        let mut time = |handle| {
            let event = self.event(handle)?;
            if !event.timing || event.recorded.is_none() {
                return Err(Error::InvalidHandle);
            }
            self.query_event(handle)?;
            Ok(self.events[&handle].time as f64)
        };
        let start = time(start)?;
        Ok(((time(end)? - start) / 1e6) as f32)
    }
}
