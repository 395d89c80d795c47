//! The batch that a contest runs on: its inputs, its calls, and the check of its results. All of
//! them follow the operation's row in the table of operations.

use anyhow::{Result, ensure};
use lanesolve::internals::ops::{Dims, Flags, Op, Role};
use lanesolve::internals::{self, AnyView};
use lanesolve::runtime::Element;
use lanesolve::{Buffer, Layout, Solver, Timing, View, ViewMut};
use lanesolve_formats::{Native, counted, zeros};
use rayon::prelude::*;

use crate::compute::Scalar;
use crate::timing::{Rig, accepted, median};

/// The right-hand sides of an operation that takes any number of them.
const NRHS: usize = 4;

/// The systems at the end of a batch whose results are compared with the CPU's.
const SAMPLE: usize = 15;

/// An operation and its sizes.
#[derive(Clone, Copy)]
pub(super) struct Task {
    pub(super) op: Op,
    pub(super) n: usize,
    pub(super) systems: usize,
}

impl Task {
    /// The systems, rows and columns of an operand, or zeros if the operation has none.
    pub(super) fn shape(self, role: Role) -> [usize; 3] {
        let dims = Dims::square(self.n, NRHS);
        self.op.operand(role).map_or([0; 3], |it| it.shape(self.systems, dims))
    }

    pub(super) fn len(self, role: Role) -> usize {
        self.shape(role).iter().product()
    }

    /// What one system must move: each operand once, apart from its status.
    pub(super) fn system_bytes<T>(self) -> usize {
        let len = |role| Self { systems: 1, ..self }.len(role);
        (len(Role::A) + len(Role::B) + len(Role::X)) * size_of::<T>() + len(Role::Pivots) * 4
    }

    fn layout(self, role: Role, column_major: bool) -> Layout {
        let [systems, rows, columns] = self.shape(role);
        let layout = Layout::new(systems, rows, columns);
        if column_major && columns > 1 { layout.column_major() } else { layout }
    }
}

/// A task's inputs on the host. They are the same in every run, and suit either order of storage.
pub(super) struct Inputs<T> {
    task: Task,
    a: Vec<T>,
    b: Vec<T>,
    pivots: Vec<i32>,
}

impl<T: Scalar> Inputs<T> {
    /// Random numbers from -1 to 1. With `ties`, entry (i, j) of each matrix is min(i, j) + 1, so
    /// that all the candidates for every pivot are equal.
    pub(super) fn new(task: Task, ties: bool) -> Result<Self> {
        let (n, has_factors) = (task.n, task.op.reads(Role::Pivots));
        let a = random(task.len(Role::A), 1, |at, value| match (at / n % n, at % n) {
            // The solutions of a random triangle would overflow, so factors get a strong diagonal.
            (i, j) if has_factors => f64::from(i == j) + value / (2 * n) as f64,
            (i, j) if ties => (i.min(j) + 1) as f64,
            _ => value,
        })?;
        let b = random(task.len(Role::B), 2, |_, value| value)?;
        let swap =
            |at: usize, value: f64| n as f64 - (value.abs() * (n - 1 - at % n) as f64).round();
        Ok(Self { task, a, b, pivots: random(task.len(Role::Pivots), 3, swap)? })
    }

    /// Puts the last `systems` systems on a device.
    pub(super) fn upload(&self, rig: &Rig, systems: usize) -> Result<Operands<T>> {
        let task = Task { systems, ..self.task };
        let first = |role| self.task.len(role) - task.len(role);
        Ok(Operands {
            task,
            a: rig.upload(&self.a[first(Role::A)..])?,
            b: rig.upload(&self.b[first(Role::B)..])?,
            x: rig.device().buffer(task.len(Role::X))?,
            pivots: rig.upload(&self.pivots[first(Role::Pivots)..])?,
            status: rig.device().buffer(systems)?,
        })
    }

    /// Checks results that have no backward error against the CPU's. Ours may differ only by the
    /// rounding of a logarithm. A peer's differ by more, the worse a matrix is conditioned, so only
    /// its median system is judged.
    fn compare(&self, found: &[T], column_major: bool, is_peer: bool) -> Result<()> {
        let each = Task { systems: 1, ..self.task }.len(Role::X);
        let (host, systems) = (Rig::host()?, found.len() / each);
        let mut sample = self.upload(&host, systems)?;
        sample.run(&Solver::with_device(self.task.n, host.device())?, column_major)?;
        let difference = |(found, cpu): (&[T], &[T])| {
            let pairs = found.iter().zip(cpu).map(|(&x, &y)| (x.into(), y.into()));
            let errors = pairs.map(|(x, y): (f64, f64)| if x == y { 0.0 } else { (x - y).abs() });
            let largest = cpu.iter().fold(T::MIN_POSITIVE, |most, &y| most.max(y.into().abs()));
            (errors.fold(0.0, larger) / largest).abs()
        };
        let cpu = sample.last_results(&host, systems)?;
        let all = found.chunks(each).zip(cpu.chunks(each)).map(difference);
        let (difference, limit) = match is_peer {
            true => (median(all.collect()), 1e-2),
            false => (all.fold(0.0, larger), 8.0 * T::EPSILON),
        };
        ensure!(difference <= limit, "the results differ from the CPU's by {difference:.2e}");
        Ok(())
    }
}

/// A task's operands on a device. Those that its operation lacks are empty.
pub(super) struct Operands<T> {
    pub(super) task: Task,
    pub(super) a: Buffer<T>,
    pub(super) b: Buffer<T>,
    pub(super) x: Buffer<T>,
    pub(super) pivots: Buffer<i32>,
    pub(super) status: Buffer<i32>,
}

impl<T: Scalar> Operands<T> {
    pub(super) fn run(
        &mut self,
        solver: &Solver<T, impl Timing>,
        column_major: bool,
    ) -> Result<()> {
        fn view<E: Element>(buffer: &mut Buffer<E>, it: (bool, Layout)) -> Result<AnyView<'_>> {
            Ok(match it {
                (true, layout) => ViewMut::new(buffer, layout)?.into(),
                (false, layout) => View::new(&*buffer, layout)?.into(),
            })
        }
        let Self { task, a, b, x, pivots, status } = self;
        let of = |role| (task.op.writes(role), task.layout(role, column_major));
        let mut views = [
            Some(view(a, of(Role::A))?),
            Some(view(b, of(Role::B))?),
            Some(view(x, of(Role::X))?),
            None,
            None,
            Some(view(pivots, of(Role::Pivots))?),
            Some(ViewMut::from(status).into()),
        ];
        let views = task.op.operands().iter().map(|it| views[it.role as usize].take());
        Ok(internals::run(solver, task.op, Flags::empty(), &Vec::from_iter(views))?)
    }

    /// Fails unless the results are right. For a solve it gives the worst backward error.
    pub(super) fn verify(
        &self,
        rig: &Rig,
        inputs: &Inputs<T>,
        column_major: bool,
        is_peer: bool,
    ) -> Result<Option<f64>> {
        let Self { task, a, b, x, status, .. } = self;
        let solver = Solver::with_device(task.n, rig.device())?.on(&rig.stream);
        if matches!(task.op, Op::SolveOne | Op::Solve) {
            let view = |buffer, role| View::new(buffer, task.layout(role, column_major));
            let (a, b, x) = (view(a, Role::A)?, view(b, Role::B)?, view(x, Role::X)?);
            return accepted::<T>(solver.verify(a, b, x, status)?).map(Some);
        }
        let failed = solver.summary(status)?.failed;
        ensure!(failed == 0, "{} failed", counted(failed, "system"));
        let found = self.last_results(rig, task.systems.min(SAMPLE))?;
        inputs.compare(&found, column_major, is_peer).map(|()| None)
    }

    fn last_results(&self, rig: &Rig, systems: usize) -> Result<Vec<T>> {
        let mut values = zeros(Task { systems, ..self.task }.len(Role::X))?;
        rig.stream.download(self.x.span(self.x.len() - values.len()..)?, &mut values)?;
        Ok(values)
    }
}

/// The larger of two magnitudes. Unlike [`f64::max`], it keeps a NaN.
fn larger(a: f64, b: f64) -> f64 {
    std::cmp::max_by(a, b, f64::total_cmp)
}

/// Each entry is made from its index and a number from -1 to 1.
fn random<E: Native>(
    len: usize,
    seed: u64,
    entry: impl Fn(usize, f64) -> f64 + Sync,
) -> Result<Vec<E>> {
    let mut values = zeros(len)?;
    values.par_chunks_mut(1 << 16).enumerate().for_each(|(chunk, values)| {
        let mut random = fastrand::Rng::with_seed(seed << 32 | chunk as u64);
        for (at, value) in (chunk << 16..).zip(values) {
            *value = E::from_f64(entry(at, 2.0 * random.f64() - 1.0));
        }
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
            let inputs = Inputs::<f64>::new(Task { op, n: 4, systems: 20 }, false).unwrap();
            let mut batch = inputs.upload(&host, 20).unwrap();
            batch.run(&Solver::with_device(4, host.device()).unwrap(), true).unwrap();
            batch.verify(&host, &inputs, true, false).unwrap();
            let (last, at) = (batch.last_results(&host, 1).unwrap(), batch.x.len() - 1);
            for wrong in [last[last.len() - 1] + 1e-9, f64::NAN] {
                host.stream.fill(batch.x.span_mut(at..).unwrap(), wrong).unwrap();
                assert!(batch.verify(&host, &inputs, true, false).is_err(), "{op:?}, {wrong}");
            }
            host.stream.fill(&mut batch.x, 0.0).unwrap();
            assert!(batch.verify(&host, &inputs, true, true).is_err(), "{op:?}");
        }
    }

    /// A multiplier of 1 means that its row tied with the pivot's.
    #[test]
    fn every_candidate_for_every_pivot_ties() {
        let (host, task) = (Rig::host().unwrap(), Task { op: Op::Factor, n: 7, systems: 2 });
        let mut batch = Inputs::<f32>::new(task, true).unwrap().upload(&host, 2).unwrap();
        batch.run(&Solver::with_device(7, host.device()).unwrap(), false).unwrap();
        assert_eq!(batch.last_results(&host, 2).unwrap(), [1.0; 98]);
    }
}
