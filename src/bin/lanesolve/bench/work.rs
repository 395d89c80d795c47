//! The batch that a contest runs on: its inputs, its calls, and the check of its results. All of
//! them follow the operation's row in the table of operations.

use std::ops::{Index, IndexMut};

use anyhow::{Result, ensure};
use lanesolve::internals::ops::{Dims, Flags, Method, Op, Operand, Role, Scalar};
use lanesolve::internals::{AnySolver, AnyView};
use lanesolve::runtime::internals::reinterpret;
use lanesolve::{Buffer, Device, Layout, Solver, SpanMut, Stream, ViewMut};
use lanesolve_formats::{Complex, Native, Type, Values, counted, with_native};
use rayon::prelude::*;

use crate::numbers::{element, epsilon, min_positive};
use crate::timing::{Rig, accepted, median};

/// The right-hand sides of an operation that takes any number of them.
pub(super) const NRHS: usize = 4;

/// The systems at the end of a batch whose results are compared with the CPU's.
const SAMPLE: usize = 15;

/// Device memory is held as these, whatever its numbers are.
pub(super) type Word = i32;

/// An operation and its sizes.
#[derive(Clone, Copy)]
pub(super) struct Task {
    pub(super) op: Op,
    pub(super) scalar: Scalar,
    pub(super) dims: Dims,
    pub(super) systems: usize,
}

impl Task {
    /// The systems, rows and columns of an operand, or zeros if the operation has none.
    pub(super) fn shape(self, role: Role) -> [usize; 3] {
        self.op.operand(role).map_or([0; 3], |it| it.shape(self.systems, self.dims))
    }

    fn element(self, role: Role) -> Type {
        self.op.operand(role).map_or(Type::I32, |it| element(it, self.scalar))
    }

    fn len(self, role: Role) -> usize {
        self.shape(role).iter().product()
    }

    pub(super) fn words(self, role: Role) -> usize {
        self.len(role) * self.element(role).bytes() / size_of::<Word>()
    }

    /// What one system must move: each operand once, apart from its status.
    pub(super) fn system_bytes(self) -> usize {
        let roles = Role::ALL.into_iter().filter(|&role| role != Role::Status);
        roles.map(|role| Self { systems: 1, ..self }.words(role) * size_of::<Word>()).sum()
    }

    /// Its outputs, apart from the statuses.
    fn results(self) -> impl Iterator<Item = &'static Operand> {
        self.op.operands().iter().filter(|it| it.is_output() && it.role != Role::Status)
    }

    pub(super) fn solver(self, device: &Device) -> Result<AnySolver> {
        Ok(AnySolver::with_kernel(self.scalar, self.dims, device, None)?)
    }

    /// Entry (i, j) of a matrix, given a random number from -1 to 1. With `ties`, all the candidates
    /// for every pivot of LU are equal.
    fn matrix_entry(self, ties: bool, [i, j]: [usize; 2], random: f64) -> f64 {
        match self.op.method() {
            // The solutions of a random triangle would overflow, so factors get a strong diagonal.
            Method::Lu if self.op.reads(Role::Pivots) => {
                f64::from(i == j) + random / (2 * self.dims.n) as f64
            }
            Method::Lu if ties => (i.min(j) + 1) as f64,
            Method::Band if self.op.reads_factors() => {
                f64::from(i + 1 == self.dims.m) + random / (4 * self.dims.m) as f64
            }
            Method::Cholesky => f64::from(i == j) + random / (4 * self.dims.n) as f64,
            _ => random,
        }
    }
}

/// A task's inputs on the host, by role. They are the same in every run, and suit either order of
/// storage.
pub(super) struct Inputs {
    task: Task,
    values: Vec<Values>,
}

impl Inputs {
    pub(super) fn new(task: Task, ties: bool) -> Result<Self> {
        let mut values = Vec::new();
        for role in Role::ALL {
            let [_, rows, columns] = task.shape(role);
            let entry = |at: usize, random: f64| match role {
                Role::A => task.matrix_entry(ties, [at / columns % rows, at % columns], random),
                Role::Pivots if task.op.limits().is_band() => (at % rows + 1) as f64,
                Role::Pivots => {
                    rows as f64 - (random.abs() * (rows - 1 - at % rows) as f64).round()
                }
                _ => random,
            };
            let len = if task.op.reads(role) { task.len(role) } else { 0 };
            values.push(random(task.element(role), len, role as u64 + 1, &entry)?);
        }
        Ok(Self { task, values })
    }

    /// Puts the last `systems` systems on a device.
    pub(super) fn upload(&self, rig: &Rig, systems: usize) -> Result<Operands> {
        let task = Task { systems, ..self.task };
        let buffers = Role::ALL.into_iter().zip(&self.values).map(|(role, values)| {
            match task.op.reads(role) {
                true => rig.upload(&values.as_slice()[self.task.words(role) - task.words(role)..]),
                false => Ok(rig.device().buffer(task.words(role))?),
            }
        });
        Ok(Operands { task, buffers: buffers.collect::<Result<_>>()? })
    }
}

/// A task's operands on a device, by role. Those that its operation lacks are empty.
pub(super) struct Operands {
    pub(super) task: Task,
    buffers: Vec<Buffer<Word>>,
}

impl Index<Role> for Operands {
    type Output = Buffer<Word>;

    fn index(&self, role: Role) -> &Buffer<Word> {
        &self.buffers[role as usize]
    }
}

impl IndexMut<Role> for Operands {
    fn index_mut(&mut self, role: Role) -> &mut Buffer<Word> {
        &mut self.buffers[role as usize]
    }
}

impl Operands {
    /// Spoils the outputs, so that a contestant that writes nothing cannot pass on another's.
    pub(super) fn clear(&mut self, stream: &Stream) -> Result<()> {
        for operand in self.task.results() {
            stream.fill(&mut self[operand.role], 0)?;
        }
        Ok(stream.fill(&mut self[Role::Status], -1)?)
    }

    /// One view for each of the operation's operands.
    fn views(&mut self, column_major: bool) -> Result<Vec<Option<AnyView<'_>>>> {
        let (task, mut views) = (self.task, Vec::new());
        for (role, buffer) in Role::ALL.into_iter().zip(&mut self.buffers) {
            let [systems, rows, columns] = task.shape(role);
            let layout = Layout::new(systems, rows, columns);
            let layout = if column_major && columns > 1 { layout.column_major() } else { layout };
            let words = SpanMut::from(buffer).into();
            views.push(Some(with_native!(task.element(role), T => {
                // SAFETY: a buffer is aligned for any number, and this one is borrowed exclusively.
                let numbers = unsafe { reinterpret::<Word, T>(words).assume_mut() };
                ViewMut::new(numbers, layout)?.into()
            })));
        }
        Ok(task.op.operands().iter().map(|it| views[it.role as usize].take()).collect())
    }

    pub(super) fn run(
        &mut self,
        solver: &AnySolver,
        stream: &Stream,
        column_major: bool,
    ) -> Result<()> {
        Ok(solver.run(
            self.task.op,
            Flags::empty(),
            0.0,
            &self.views(column_major)?,
            Some(stream),
        )?)
    }

    /// Fails unless the results are right. For a solve it gives the worst backward error.
    pub(super) fn verify(
        &mut self,
        rig: &Rig,
        inputs: &Inputs,
        column_major: bool,
        is_peer: bool,
    ) -> Result<Option<f64>> {
        let task = self.task;
        if matches!(task.op, Op::SolveOne | Op::Solve) {
            let views = Vec::from_iter(self.views(column_major)?.into_iter().flatten());
            let views = views.try_into().expect("a solve has four operands");
            let summary = task.solver(rig.device())?.verify(task.op, views, Some(&rig.stream))?;
            return accepted(task.scalar, summary).map(Some);
        }
        let counter = Solver::<f64>::with_device(1, rig.device())?.on(&rig.stream);
        let failed = counter.summary(&self[Role::Status])?.failed;
        ensure!(failed == 0, "{} failed", counted(failed, "system"));

        let (host, systems) = (Rig::host()?, task.systems.min(SAMPLE));
        let mut sample = inputs.upload(&host, systems)?;
        sample.run(&task.solver(host.device())?, &host.stream, column_major)?;
        for &Operand { role, .. } in task.results().filter(|it| !is_peer || it.role == Role::X) {
            let [found, cpu] = [self.last(rig, role, systems)?, sample.last(&host, role, systems)?];
            let each = found.len() / systems;
            let all = found.chunks(each).zip(cpu.chunks(each));
            let all = all.map(|(found, cpu)| difference(task.scalar, found, cpu));
            // Ours may differ only by the rounding of a logarithm. A peer's differ by more, the
            // worse a matrix is conditioned, so only its median system is judged.
            let (difference, limit) = match is_peer {
                true => (median(all.collect()), 1e-2),
                false => (all.fold(0.0, larger), 8.0 * epsilon(task.scalar)),
            };
            ensure!(difference <= limit, "the results differ from the CPU's by {difference:.2e}");
        }
        Ok(None)
    }

    /// An operand's entries for the last `systems` systems.
    fn last(&self, rig: &Rig, role: Role, systems: usize) -> Result<Vec<Complex<f64>>> {
        let (task, buffer) = (Task { systems, ..self.task }, &self[role]);
        let mut values = Values::zeros(task.element(role), task.len(role))?;
        rig.stream
            .download(buffer.span(buffer.len() - task.words(role)..)?, values.as_mut_slice())?;
        Ok(values.widened())
    }
}

/// The largest difference between two results, relative to the largest entry of the second.
fn difference(scalar: Scalar, found: &[Complex<f64>], cpu: &[Complex<f64>]) -> f64 {
    let errors = found.iter().zip(cpu).map(|(x, y)| if x == y { 0.0 } else { (x - y).l1_norm() });
    let largest = cpu.iter().fold(min_positive(scalar), |most, y| most.max(y.l1_norm()));
    (errors.map(f64::abs).fold(0.0, larger) / largest).abs()
}

/// The larger of two magnitudes. Unlike [`f64::max`], it keeps a NaN.
fn larger(a: f64, b: f64) -> f64 {
    std::cmp::max_by(a, b, f64::total_cmp)
}

/// Each part of each entry is made from the entry's index and a number from -1 to 1.
fn random(
    of: Type,
    len: usize,
    seed: u64,
    part: &(dyn Fn(usize, f64) -> f64 + Sync),
) -> Result<Values> {
    let (mut values, shift) = (Values::zeros(of, len)?, u8::from(of.is_complex()));
    with_native!(of.part(), T => {
        values.as_mut_slice().par_chunks_mut(1 << 16).enumerate().for_each(|(chunk, values)| {
            let mut random = fastrand::Rng::with_seed(seed << 32 | chunk as u64);
            for (at, value) in (chunk << 16..).zip(values) {
                *value = T::from_f64(part(at >> shift, 2.0 * random.f64() - 1.0));
            }
        });
    });
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_or_missing_result_of_any_operation_is_refused() {
        let host = Rig::host().unwrap();
        for op in Op::ALL {
            let dims = Dims { nrhs: NRHS, ..op.limits().size(4, 4) };
            let task = Task { op, scalar: Scalar::F64, dims, systems: 20 };
            let inputs = Inputs::new(task, false).unwrap();
            let mut batch = inputs.upload(&host, 20).unwrap();
            for &Operand { role, .. } in task.results() {
                // The last word holds the exponent of a number, and its first digits.
                for change in [|word| word ^ 1, |_| -1] as [fn(Word) -> Word; 2] {
                    batch.run(&task.solver(host.device()).unwrap(), &host.stream, true).unwrap();
                    batch.verify(&host, &inputs, true, false).unwrap();
                    let (at, mut word) = (batch[role].len() - 1, [0]);
                    host.stream.download(batch[role].span(at..).unwrap(), &mut word).unwrap();
                    let word = if word == [0] { i32::MAX } else { change(word[0]) };
                    host.stream.fill(batch[role].span_mut(at..).unwrap(), word).unwrap();
                    assert!(batch.verify(&host, &inputs, true, false).is_err(), "{op:?}, {role:?}");
                }
            }
            host.stream.fill(&mut batch[Role::X], 0).unwrap();
            assert!(batch.verify(&host, &inputs, true, true).is_err(), "{op:?}");
        }
    }

    /// A multiplier of 1 means that its row tied with the pivot's.
    #[test]
    fn every_candidate_for_every_pivot_ties() {
        let (host, dims) = (Rig::host().unwrap(), Dims::square(7, NRHS));
        let task = Task { op: Op::Factor, scalar: Scalar::F32, dims, systems: 2 };
        let mut batch = Inputs::new(task, true).unwrap().upload(&host, 2).unwrap();
        batch.run(&task.solver(host.device()).unwrap(), &host.stream, false).unwrap();
        assert_eq!(batch.last(&host, Role::X, 2).unwrap(), [Complex::ONE; 98]);
    }
}
