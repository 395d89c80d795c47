//! The contest at one order: a copy, our kernels and cuBLAS, in turn, round after round.
//!
//! Two batches take turns, and each timed run follows untimed work on the other. So it does not
//! find its data in a cache, and a GPU is busy while the run is being enqueued. A run's output is
//! cleared before it, and each contestant's last is verified.

use std::mem::take;

use anyhow::{Context, Result};
use lanesolve::internals::{self, ops::Op};
use lanesolve::{Buffer, Solver};
use lanesolve_formats::zeros;
use rayon::prelude::*;

use super::cublas::{Cublas, Workspace};
use crate::compute::Scalar;
use crate::timing::{Batch, Rig, accepted, median};

pub(super) struct Plan<'a> {
    pub(super) rig: &'a Rig,
    pub(super) cublas: Option<&'a Cublas<'a>>,
    pub(super) every_kernel: bool,
    /// Without it, as many as fill `batch_bytes`.
    pub(super) systems: Option<usize>,
    pub(super) batch_bytes: usize,
    pub(super) rounds: usize,
}

pub(super) struct Measurement {
    pub(super) scalar: &'static str,
    pub(super) n: usize,
    pub(super) systems: usize,
    /// What a solve must move for one system: A, b and x.
    pub(super) system_bytes: usize,
    /// Bytes read plus bytes written, each second.
    pub(super) copy_bandwidth: f64,
    /// The one that a solver takes comes first.
    pub(super) kernels: Vec<(&'static str, Timed)>,
    pub(super) cublas: Option<Timed>,
}

/// One contestant's median time for a batch, and its worst backward error.
#[derive(Clone, Copy)]
pub(super) struct Timed {
    pub(super) seconds: f64,
    pub(super) backward_error: f64,
}

enum Contestant<'a, T> {
    Kernel(&'static str, Solver<T>),
    Cublas(Box<Workspace<'a, T>>),
}

impl<T: Scalar> Contestant<'_, T> {
    fn name(&self) -> &'static str {
        match self {
            Self::Kernel(name, _) => name,
            Self::Cublas(_) => "cuBLAS",
        }
    }

    /// Solves `batch`, and gives the seconds.
    fn run(&mut self, rig: &Rig, [batch, other]: &mut [Batch<T>; 2]) -> Result<f64> {
        // A contestant that writes nothing must not pass on another's result.
        rig.stream.fill(&mut batch.x, T::default())?;
        rig.stream.fill(&mut batch.status, -1)?;
        match self {
            Self::Kernel(_, solver) => {
                let solver = solver.on(&rig.stream);
                let solve =
                    |it: &mut Batch<T>| solver.solve(&it.a, &it.b, &mut it.x, &mut it.status);
                solve(other)?;
                rig.time(|| Ok(solve(batch)?))
            }
            Self::Cublas(workspace) => workspace.run(rig, batch, other),
        }
    }

    /// The worst backward error of its solutions.
    fn verify(&self, rig: &Rig, n: usize, Batch { a, b, x, status }: &Batch<T>) -> Result<f64> {
        let solver = Solver::with_device(n, rig.device())?.on(&rig.stream);
        accepted::<T>(match self {
            Self::Kernel(..) => solver.verify(a, b, x, status),
            // It reads by columns, so it has solved with the transposes.
            Self::Cublas(_) => solver.verify_transposed(a, b, x, status),
        }?)
    }
}

impl Plan<'_> {
    pub(super) fn measure<T: Scalar>(&self, n: usize) -> Result<Measurement> {
        let rig = self.rig;
        let system_bytes = (n * n + 2 * n) * size_of::<T>();
        let systems = self.systems.unwrap_or((self.batch_bytes / system_bytes).max(1));
        let (a, b) = (random::<T>(systems * n * n, 1)?, random::<T>(systems * n, 2)?);
        let mut batches = [rig.batch(&a, &b, systems)?, rig.batch(&a, &b, systems)?];
        let mut contestants = self.contestants(n, systems)?;

        let (mut copies, mut times) = (Vec::new(), vec![Vec::new(); contestants.len()]);
        let mut timed = Vec::new();
        for round in 1..=self.rounds {
            // The batches are equal, so copying one over the other changes nothing.
            let [one, other] = &mut batches;
            copy(rig, &other.a, &mut one.a)?;
            copies.push(rig.time(|| copy(rig, &one.a, &mut other.a))?);
            for (contestant, times) in contestants.iter_mut().zip(&mut times) {
                let name = contestant.name();
                let what = || format!("{name} in {} at n = {n}", T::NAME);
                batches.swap(0, 1);
                times.push(contestant.run(rig, &mut batches).with_context(what)?);
                if round == self.rounds {
                    let backward_error =
                        contestant.verify(rig, n, &batches[0]).with_context(what)?;
                    timed.push(Timed { seconds: median(take(times)), backward_error });
                }
            }
        }

        let cublas = self.cublas.and_then(|_| timed.pop());
        Ok(Measurement {
            scalar: T::NAME,
            n,
            systems,
            system_bytes,
            copy_bandwidth: 2.0 * size_of_val(&a[..]) as f64 / median(copies),
            kernels: contestants.iter().map(Contestant::name).zip(timed).collect(),
            cublas,
        })
    }

    /// cuBLAS comes last.
    fn contestants<T: Scalar>(&self, n: usize, systems: usize) -> Result<Vec<Contestant<'_, T>>> {
        let device = self.rig.device();
        let kernels = internals::kernels::<T>(device, Op::SolveOne, n)?;
        let (own, others) = kernels
            .split_first()
            .with_context(|| format!("this build has no kernel for n = {n}"))?;
        let mut all = vec![Contestant::Kernel(own.name, Solver::with_device(n, device)?)];
        for kernel in others.iter().filter(|_| self.every_kernel) {
            let solver = internals::solver_with_kernel(n, device, kernel, &Default::default())?;
            all.push(Contestant::Kernel(kernel.name, solver));
        }
        if let Some(cublas) = self.cublas {
            all.push(Contestant::Cublas(Box::new(Workspace::new(cublas, self.rig, n, systems)?)));
        }
        Ok(all)
    }
}

/// A copy within the device. The host's uses all the threads that its solves do.
fn copy<T: Scalar>(rig: &Rig, from: &Buffer<T>, to: &mut Buffer<T>) -> Result<()> {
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

/// Numbers from -1 to 1, the same in every run.
fn random<T: Scalar>(len: usize, seed: u64) -> Result<Vec<T>> {
    let mut values = zeros(len)?;
    values.par_chunks_mut(1 << 16).enumerate().for_each(|(chunk, values)| {
        let mut random = fastrand::Rng::with_seed(seed << 32 | chunk as u64);
        values.fill_with(|| T::from_f64(2.0 * random.f64() - 1.0));
    });
    Ok(values)
}
