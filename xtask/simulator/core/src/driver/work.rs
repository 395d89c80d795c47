//! Runs queued work in an order that its streams allow, and finds races between streams.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Driver, Handle};
use crate::shadow::Footprint;
use crate::{Kind, Launch, Program};

/// Simulated nanoseconds that any work takes, before its instructions or bytes.
const LATENCY: u64 = 1000;

/// A vector clock over streams: how much of each one's work is meant.
#[derive(Clone, Default)]
pub(super) struct VectorClock(BTreeMap<Handle, u64>);

impl VectorClock {
    pub(super) fn position(&self, stream: Handle) -> u64 {
        self.0.get(&stream).copied().unwrap_or(0)
    }

    pub(super) fn advance(&mut self, stream: Handle, position: u64) {
        self.0.insert(stream, position.max(self.position(stream)));
    }

    pub(super) fn join(&mut self, other: &Self) {
        other.0.iter().for_each(|(&stream, &position)| self.advance(stream, position));
    }
}

/// What a copy or a fill writes.
#[derive(Clone)]
pub(super) enum Source {
    /// Pageable host memory, read when the copy was asked for.
    Bytes(Vec<u8>),
    Allocation(u64, usize),
    /// A pattern, and how often it repeats.
    Fill(Vec<u8>, usize),
}

#[derive(Clone)]
pub(super) enum Work {
    Launch(Arc<dyn Program>, Launch),
    Copy { from: Source, to: Option<u64> },
    Record(Handle),
}

pub(super) struct Queued {
    /// Its place in its stream, from 1.
    pub position: u64,
    pub after: VectorClock,
    pub work: Work,
}

/// Work that has run, and that some other work may not follow.
pub(super) struct Finished {
    stream: Handle,
    position: u64,
    what: String,
    footprint: Footprint,
}

/// What running some work gives: its footprint and nanoseconds, or a finding's report.
pub(super) type Outcome = Result<(Footprint, u64), (Kind, String)>;

impl Driver {
    /// The streams whose next work lies within `goal`.
    fn behind<'a>(&'a self, goal: &'a VectorClock) -> impl Iterator<Item = (Handle, &'a Queued)> {
        let next = self.streams.iter().filter_map(|(&key, it)| Some((key, it.queue.front()?)));
        next.filter(|(key, next)| next.position <= goal.position(*key))
    }

    pub(super) fn has_run(&self, goal: &VectorClock) -> bool {
        self.behind(goal).next().is_none()
    }

    /// Blocks the host until `goal`.
    pub(super) fn wait(&mut self, goal: &VectorClock) {
        self.stats.synchronisations += 1;
        self.reach(goal);
    }

    /// Runs the work within `goal`, which holds all that this work follows, and no other.
    pub(super) fn reach(&mut self, goal: &VectorClock) {
        loop {
            let ready = self.behind(goal).filter(|(_, next)| self.has_run(&next.after));
            let ready: Vec<Handle> = ready.map(|(key, _)| key).collect();
            let Some(key) = self.rng.choice(ready) else { break };
            self.run_next(key);
        }
        self.host.join(goal);
        let pending = || self.streams.values().filter_map(|it| it.queue.front());
        self.finished.retain(|old| {
            let mut later = pending().map(|it| &it.after).chain([&self.host]);
            later.any(|after| after.position(old.stream) < old.position)
        });
    }

    fn run_next(&mut self, stream: Handle) {
        let queue = self.streams.get_mut(&stream).expect("it is behind");
        let device = queue.device;
        let Queued { position, after, work } = queue.queue.pop_front().expect("it is behind");
        if self.check(device).is_err() {
            return;
        }
        let (what, outcome) = match work {
            Work::Launch(program, launch) => (
                format!("kernel {}", program.info().name),
                self.execute(device, &*program, &launch),
            ),
            Work::Copy { from, to } => ("a copy or fill".to_owned(), self.transfer(from, to)),
            Work::Record(event) => {
                self.now += LATENCY;
                if let Some(event) = self.events.get_mut(&event)
                    && matches!(&event.recorded, Some((on, at))
                        if *on == stream && at.position(stream) == position)
                {
                    event.time = self.now;
                }
                return;
            }
        };
        let outcome = outcome.and_then(|(footprint, nanoseconds)| {
            self.now += LATENCY + nanoseconds;
            let new = Finished { stream, position, what, footprint };
            self.check_streams(&new, &after).map(|()| self.finished.push(new))
        });
        if let Err((kind, report)) = outcome {
            let (arch, seed) = (&self.devices[device].gpu.arch, self.config.seed);
            eprintln!("simulator: {kind} on {arch} (seed {seed}) in {report}");
            self.stats.findings += 1;
            self.devices[device].poison = Some(kind);
        }
    }

    fn check_streams(&self, new: &Finished, after: &VectorClock) -> Result<(), (Kind, String)> {
        for old in self.finished.iter().filter(|old| after.position(old.stream) < old.position) {
            if let Some(address) = new.footprint.conflict(&old.footprint) {
                let place = self.memory.describe(address);
                let report = format!(
                    "{} on stream {:#x}: unordered with {} on stream {:#x}, at {place}",
                    new.what, new.stream, old.what, old.stream
                );
                return Err((Kind::Race, report));
            }
        }
        Ok(())
    }
}
