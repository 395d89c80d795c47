//! The contest for one operation at one order: a copy, our kernels and cuBLAS, in turn, round
//! after round.
//!
//! Two batches take turns, and each timed run follows untimed work on the other. So it does not
//! find its data in a cache, and a GPU is busy while the run is being enqueued. A run's output is
//! cleared before it, and each contestant's last is verified.

use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result};
use lanesolve::Buffer;
use lanesolve::internals::AnySolver;
use lanesolve::internals::ops::{Dims, Op, Role, Scalar};
use rayon::prelude::*;

use super::cublas::{Cublas, Workspace};
use super::work::{Inputs, Operands, Task, Word};
use crate::timing::{Rig, median};

/// The size of one batch. It is five times the L2 cache of an H100.
const BATCH_BYTES: usize = 256 << 20;

/// A batch of large systems is made bigger, until each multiprocessor has this many.
const PROCESSOR_SYSTEMS: usize = 8;

/// A GPU lowers its clocks while it waits for the host, so it works this long before it is timed.
const WARM_UP: Duration = Duration::from_millis(100);

pub(super) struct Plan<'a> {
    pub(super) rig: &'a Rig,
    /// Where the operands lie, and whose clock and copy are used: `rig`, or the host.
    pub(super) memory: &'a Rig,
    pub(super) cublas: Option<&'a Cublas<'a>>,
    pub(super) every_kernel: bool,
    pub(super) column_major: bool,
    pub(super) ties: bool,
    pub(super) systems: Option<usize>,
    pub(super) rounds: usize,
}

pub(super) struct Measurement {
    pub(super) task: Task,
    /// Bytes read plus bytes written, each second.
    pub(super) copy_bandwidth: f64,
    /// The one that a solver takes comes first.
    pub(super) kernels: Vec<Timed>,
    pub(super) cublas: Option<Timed>,
    /// Why the other contestants have no figures.
    pub(super) failures: Vec<Error>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Timed {
    pub(super) name: &'static str,
    /// The median time for a batch.
    pub(super) seconds: f64,
    /// The whole time of its first turn, in which the driver compiles or loads its code.
    pub(super) first_use_seconds: f64,
    pub(super) backward_error: Option<f64>,
}

enum Contestant<'a> {
    Kernel(Box<AnySolver>),
    Cublas(Box<Workspace<'a>>),
}

/// A contestant, and how it has done so far.
struct Entry<'a> {
    name: &'static str,
    contestant: Contestant<'a>,
    first_use_seconds: f64,
    times: Vec<f64>,
    /// The backward error of a solve, once that is known.
    outcome: Result<Option<f64>>,
}

impl Plan<'_> {
    /// It fails if the kernel that a solver takes does.
    pub(super) fn measure(&self, op: Op, scalar: Scalar, dims: Dims) -> Result<Measurement> {
        let what = |name| format!("{name} in {} at {}", scalar.name(), size(dims));
        let one = Task { op, scalar, dims, systems: 1 };
        let systems = self.systems.map_or_else(|| self.fitting(one.system_bytes()), Ok)?;
        let (task, memory) = (Task { systems, ..one }, self.memory);
        let inputs = Inputs::new(task, self.ties)?;
        let mut batches = [inputs.upload(memory, systems)?, inputs.upload(memory, systems)?];
        let mut entries = self.entries(task)?;

        for entry in &mut entries {
            let start = Instant::now();
            entry.outcome = self.turn(&mut entry.contestant, &mut batches).map(|_| None);
            entry.first_use_seconds = start.elapsed().as_secs_f64();
        }
        let (start, own) = (Instant::now(), &mut entries[0]);
        let has_clocks = !self.rig.device().is_host() && !self.rig.setting.simulated;
        while has_clocks && own.outcome.is_ok() && start.elapsed() < WARM_UP {
            own.outcome = self.turn(&mut own.contestant, &mut batches).map(|_| None);
        }
        let mut copies = Vec::new();
        for round in 1..=self.rounds {
            // A kernel that traps ruins the context, and its error says more than the copy's.
            match (time_copy(memory, &mut batches), entries.iter().position(Entry::has_failed)) {
                (Err(_), Some(at)) => {
                    return Err(entries.swap_remove(at).finish(what).unwrap_err());
                }
                (seconds, _) => copies.push(seconds?),
            }
            for entry in entries.iter_mut().filter(|entry| !entry.has_failed()) {
                let turn = self.turn(&mut entry.contestant, &mut batches);
                entry.outcome = turn.and_then(|seconds| {
                    entry.times.push(seconds);
                    // cuBLAS reads by columns, whatever our layout is.
                    let is_peer = matches!(entry.contestant, Contestant::Cublas(_));
                    match round == self.rounds {
                        true => batches[0].verify(
                            memory,
                            &inputs,
                            is_peer || self.column_major,
                            is_peer,
                        ),
                        false => Ok(None),
                    }
                });
            }
        }

        let (mut kernels, mut cublas, mut failures) = (Vec::new(), None, Vec::new());
        for entry in entries {
            match (matches!(entry.contestant, Contestant::Cublas(_)), entry.finish(what)) {
                (_, Err(error)) if kernels.is_empty() => return Err(error),
                (_, Err(error)) => failures.push(error),
                (true, Ok(timed)) => cublas = Some(timed),
                (false, Ok(timed)) => kernels.push(timed),
            }
        }
        let copy_bandwidth = (2 * task.words(Role::A) * size_of::<Word>()) as f64 / median(copies);
        Ok(Measurement { task, copy_bandwidth, kernels, cublas, failures })
    }

    /// The systems in a batch. Both batches, and cuBLAS's copy of one, must fit with room to spare.
    fn fitting(&self, system_bytes: usize) -> Result<usize> {
        let least = PROCESSOR_SYSTEMS * self.rig.device().facts().multiprocessors as usize;
        let most = self.memory.device().available_bytes()? as usize / 8 / system_bytes;
        Ok((BATCH_BYTES / system_bytes).max(least).min(most).max(1))
    }

    /// The kernel that a solver takes comes first.
    fn entries(&self, task: Task) -> Result<Vec<Entry<'_>>> {
        let (device, Task { op, scalar, dims, .. }) = (self.rig.device(), task);
        let solver = task.solver(device)?;
        let kernels = solver.kernels(op)?;
        let (own, others) = kernels.split_first().with_context(|| {
            format!(
                "this build has no kernel for {} in {} at {}",
                op.name(),
                scalar.name(),
                size(dims)
            )
        })?;
        let mut all = vec![(own.name, Contestant::Kernel(Box::new(solver)))];
        for kernel in others.iter().filter(|_| self.every_kernel) {
            let solver = AnySolver::with_kernel(scalar, dims, device, Some(kernel))?;
            all.push((kernel.name, Contestant::Kernel(Box::new(solver))));
        }
        if let Some(cublas) = self.cublas {
            let workspace = Workspace::new(cublas, self.rig, task)?;
            all.extend(workspace.map(|it| ("cuBLAS", Contestant::Cublas(Box::new(it)))));
        }
        let entry = |(name, contestant)| Entry {
            name,
            contestant,
            first_use_seconds: 0.0,
            times: Vec::new(),
            outcome: Ok(None),
        };
        Ok(all.into_iter().map(entry).collect())
    }

    /// Exchanges the batches, runs the first, and gives the seconds.
    fn turn(&self, contestant: &mut Contestant<'_>, batches: &mut [Operands; 2]) -> Result<f64> {
        batches.swap(0, 1);
        let [batch, other] = batches;
        batch.clear(&self.memory.stream)?;
        match contestant {
            Contestant::Kernel(solver) => {
                other.run(solver, &self.rig.stream, self.column_major)?;
                self.memory.time(|| batch.run(solver, &self.rig.stream, self.column_major))
            }
            Contestant::Cublas(workspace) => workspace.run(self.rig, batch, other),
        }
    }
}

impl Entry<'_> {
    fn has_failed(&self) -> bool {
        self.outcome.is_err()
    }

    fn finish(self, what: impl Fn(&'static str) -> String) -> Result<Timed> {
        let Self { name, first_use_seconds, times, outcome, .. } = self;
        let backward_error = outcome.with_context(|| what(name))?;
        Ok(Timed { name, seconds: median(times), first_use_seconds, backward_error })
    }
}

fn size(Dims { m, n, .. }: Dims) -> String {
    if m == n { format!("n = {n}") } else { format!("{m} x {n}") }
}

/// The batches are equal, so copying one over the other changes nothing.
fn time_copy(rig: &Rig, [one, other]: &mut [Operands; 2]) -> Result<f64> {
    copy(rig, &other[Role::A], &mut one[Role::A])?;
    rig.time(|| copy(rig, &one[Role::A], &mut other[Role::A]))
}

/// A copy within the device. The host's uses all the threads that its solves do.
fn copy(rig: &Rig, from: &Buffer<Word>, to: &mut Buffer<Word>) -> Result<()> {
    if !rig.device().is_host() {
        return Ok(rig.stream.copy(from, to)?);
    }
    let share = from.len().div_ceil(rayon::current_num_threads());
    let to = to.span_mut(..)?;
    let to = to.as_span();
    (0..from.len().div_ceil(share)).into_par_iter().try_for_each(|part| {
        let range = part * share..from.len().min((part + 1) * share);
        // SAFETY: the span is that of an exclusive borrow, and the parts are disjoint.
        let to = unsafe { to.span(range.clone())?.assume_mut() };
        Ok(rig.stream.copy(from.span(range)?, to)?)
    })
}
