//! One way to do one operation at one order: ours through the public API, or a peer's.

use std::ffi::c_void;

use anyhow::Result;
use lanesolve::{Device, Options, Solver, View, ViewMut};
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::Real;
use crate::abi::{Job, Operation, Peer, Routine};
use crate::loaded::{Calls, Loaded};
use crate::memory::{Memory, Operands, Slots, Storage};
use crate::peers::Peers;

pub const OURS: &str = "lanesolve";

/// Batches are odd multiples of this: whole vectors for all, and no power of two as a stride.
pub const GROUP: usize = 16;

/// The pieces that a peer's batch is cut into, when several threads share it.
const PIECES: usize = 64;

enum Method<T> {
    Ours(Solver<T>),
    Loaded(Loaded, Calls),
    /// The routine of each of the operation's steps.
    Peer(Vec<(Operation, Routine)>),
}

pub struct Contestant<T> {
    pub name: &'static str,
    pub n: usize,
    pub operation: Operation,
    pub storage: Storage,
    /// A floor computes no solution, so there is nothing to check.
    pub is_floor: bool,
    /// The size of its batches, if that is not to be chosen from its speed.
    pub systems: Option<usize>,
    /// The threads that share a peer's batches, if it has one right-hand side and no pivots.
    pub pool: Option<ThreadPool>,
    method: Method<T>,
}

impl Operation {
    /// What has to run so that it can be checked. Only it is timed.
    pub fn steps(self) -> Vec<Self> {
        match self {
            Self::Factor | Self::Substitute => vec![Self::Factor, Self::Substitute],
            _ => vec![self],
        }
    }
}

impl<T: Real> Contestant<T> {
    pub fn ours(device: &Device, operation: Operation, n: usize) -> Result<Self> {
        Ok(Self::new(OURS, Method::Ours(Solver::with_device(n, device)?), operation, n))
    }

    /// Ours on one thread of the host, with `options`.
    pub fn with_options(
        name: &'static str,
        options: Options,
        operation: Operation,
        n: usize,
    ) -> Result<Self> {
        let solver = Solver::with_options(n, &options.device("host").threads(1))?;
        Ok(Self::new(name, Method::Ours(solver), operation, n))
    }

    pub fn loaded(
        name: &'static str,
        build: Loaded,
        calls: Calls,
        operation: Operation,
        n: usize,
    ) -> Self {
        Self::new(name, Method::Loaded(build, calls), operation, n)
    }

    fn new(name: &'static str, method: Method<T>, operation: Operation, n: usize) -> Self {
        let storage = Storage::RowMajor;
        Self { name, n, operation, storage, is_floor: false, systems: None, pool: None, method }
    }

    pub fn peer(peers: &Peers, peer: Peer, operation: Operation, n: usize) -> Result<Self> {
        let routine = |step| Ok((step, peers.routine::<T>(peer, step, n)?));
        let routines = operation.steps().into_iter().map(routine).collect::<Result<_>>()?;
        let mut this = Self::by_columns(peer.name(), routines, operation, n);
        this.is_floor = matches!(peer, Peer::MemoryPass | Peer::FmaPeak);
        if peer == Peer::Textbook {
            this.storage = Storage::RowMajor;
        }
        Ok(this)
    }

    /// A peer that reads matrices by columns, with a routine for each of the operation's steps.
    pub fn by_columns(
        name: &'static str,
        routines: Vec<(Operation, Routine)>,
        operation: Operation,
        n: usize,
    ) -> Self {
        let this = Self::new(name, Method::Peer(routines), operation, n);
        Self { storage: Storage::ColumnMajor, ..this }
    }

    /// The columns of its final result.
    pub fn columns(&self) -> usize {
        match self.operation {
            Operation::SolveSix => 6,
            Operation::Inverse => self.n,
            _ => 1,
        }
    }

    /// Fresh operands for a batch.
    pub fn slots(&self, memory: &mut Memory<T>, systems: usize) -> Slots {
        let column = systems * self.n;
        let (matrix, result) = (column * self.n, column * self.columns());
        let has_factors = self.operation.steps().contains(&Operation::Factor);
        Slots {
            systems,
            a: memory.a.take(matrix),
            b: if self.operation == Operation::Inverse { 0..0 } else { memory.b.take(result) },
            lu: if has_factors { memory.lu.take(matrix) } else { 0..0 },
            x: memory.x.take(result),
            pivots: if has_factors { memory.pivots.take(column) } else { 0..0 },
            status: memory.status.take(systems),
        }
    }

    /// Runs one of its operation's steps, on operands that it has taken.
    pub fn run(&self, step: Operation, memory: &mut Memory<T>, slots: &Slots) -> Result<()> {
        let operands = memory.operands(slots);
        let (n, systems) = (self.n, slots.systems);
        match &self.method {
            Method::Loaded(build, calls) => match calls {
                Calls::OneBatch => {
                    build.batch(step, [n, self.columns()], self.storage, operands)?
                }
                &Calls::Small(entry, per_call) => {
                    build.small_calls(entry, [n, per_call], self.storage, operands)?
                }
            },
            Method::Ours(solver) => {
                let Operands { a, b, lu, x, pivots, status } = operands;
                match step {
                    Operation::Solve | Operation::SolveSix => {
                        let layout = |columns| self.storage.layout(systems, n, columns);
                        let (square, sides) = (layout(n), layout(self.columns()));
                        let (a, b) = (View::new(a, square)?, View::new(b, sides)?);
                        solver.solve(a, b, ViewMut::new(x, sides)?, status)?;
                    }
                    Operation::Factor => solver.factor(a, lu, pivots, status)?,
                    Operation::Substitute => solver.substitute(&*lu, &*pivots, b, x, status)?,
                    Operation::Inverse => solver.inverse(a, x, status)?,
                }
            }
            Method::Peer(routines) => {
                let Operands { a, b, lu, x, pivots, .. } = operands;
                let (a, x) = match step {
                    Operation::Factor => (a, lu),
                    Operation::Substitute => (&*lu, x),
                    _ => (a, x),
                };
                let (_, routine) = routines.iter().find(|it| it.0 == step).expect("its own step");
                let run = |systems, inputs: [&[T]; 2], x: &mut [T], pivots: &mut [i32]| {
                    let [a, b] = inputs.map(|input| input.as_ptr().cast::<c_void>());
                    let (x, pivots) = (x.as_mut_ptr().cast(), pivots.as_mut_ptr());
                    // SAFETY: `slots` gave the arrays these sizes, and the pivots of a substitution
                    // are from the same peer's factorisation.
                    unsafe { routine(&Job { n, systems, a, b, x, pivots }) };
                };
                let Some(pool) = &self.pool else {
                    run(systems, [a, b], x, pivots);
                    return Ok(());
                };
                let len = systems.div_ceil(PIECES).next_multiple_of(GROUP) * n;
                let pieces = (a.par_chunks(len * n), b.par_chunks(len), x.par_chunks_mut(len));
                let piece = |(a, b, x): (_, _, &mut [T])| run(x.len() / n, [a, b], x, &mut []);
                pool.install(|| pieces.into_par_iter().with_max_len(1).for_each(piece));
            }
        }
        Ok(())
    }
}
