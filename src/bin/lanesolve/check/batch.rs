//! One call's inputs and results, packed by rows, whatever layout the call uses.

use std::fmt;

use fastrand::Rng;
use lanesolve::internals::Task::{self, *};

use super::matrices::Kind;
use super::number::{Real, narrowed};
use super::oracle::textbook;

pub(super) fn takes_factors(task: Task) -> bool {
    matches!(task, SubstituteOne | Substitute | SubstituteTransposed)
}

pub(super) fn takes_b(task: Task) -> bool {
    matches!(task, SolveOne | Solve | SolveTransposed) || takes_factors(task)
}

/// Everything that decides the numbers of a drawn batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Draw {
    pub(super) task: Task,
    pub(super) kind: Kind,
    pub(super) n: usize,
    /// Ignored by the tasks that fix it.
    pub(super) nrhs: usize,
    pub(super) systems: usize,
    pub(super) seed: u64,
}

impl Draw {
    /// Five right-hand sides are one more than a GPU's panel holds.
    pub(super) fn new(task: Task, kind: Kind, n: usize, systems: usize) -> Self {
        Self { task, kind, n, nrhs: 5, systems, seed: 0 }
    }

    /// The oracle is slow, so large batches repeat their first systems. Their number is odd, so
    /// that it shares no factor with the width of a vector or a warp.
    pub(super) fn distinct(&self) -> usize {
        let affordable = match self.n {
            ..=8 => 37,
            9..=32 => 7,
            _ => 3,
        };
        self.systems.min(affordable)
    }

    pub(super) fn batch<T: Real>(&self) -> Batch<T> {
        let Self { task, kind, n, systems, seed, .. } = *self;
        let nrhs = if matches!(task, SolveOne | SubstituteOne) {
            1
        } else {
            self.nrhs * usize::from(takes_b(task))
        };
        let mut rng = Rng::with_seed(seed << 16 | n as u64);
        let (mut a, mut b) = (Vec::new(), Vec::new());
        for system in 0..self.distinct() {
            let [matrix, sides] = kind.system::<T>(system, n, nrhs, &mut rng);
            a.extend(matrix);
            b.extend(sides);
        }
        Batch::new(task, n, a, b).repeated(systems)
    }
}

#[derive(Clone)]
pub(super) struct Batch<T> {
    pub(super) task: Task,
    pub(super) n: usize,
    pub(super) nrhs: usize,
    pub(super) systems: usize,
    /// System s is a copy of system `s % distinct`.
    pub(super) distinct: usize,
    pub(super) a: Vec<T>,
    pub(super) b: Vec<T>,
    /// What a substitution is given in place of `a`: the textbook's factors, in LAPACK's format.
    pub(super) factors: Vec<T>,
    pub(super) pivots: Vec<i32>,
}

impl<T: Real> Batch<T> {
    /// The lengths give the number of systems and of right-hand sides.
    pub(super) fn new(task: Task, n: usize, a: Vec<T>, b: Vec<T>) -> Self {
        let systems = a.len() / (n * n);
        let nrhs = b.len() / (systems * n).max(1);
        let mut factors = if takes_factors(task) { a.clone() } else { Vec::new() };
        let pivots = factors.chunks_mut(n * n).flat_map(|a| textbook::factor(a, n)).collect();
        Self { task, n, nrhs, systems, distinct: systems, a, b, factors, pivots }
    }

    pub(super) fn of(task: Task, n: usize, a: &[f64], b: &[f64]) -> Self {
        Self::new(task, n, narrowed(a), narrowed(b))
    }

    /// The same systems over and over, until there are this many.
    pub(super) fn repeated(self, systems: usize) -> Self {
        fn cycle<E: Copy>(values: &[E], from: usize, to: usize) -> Vec<E> {
            let mut values = values.repeat(to.div_ceil(from));
            values.truncate(values.len() / to.next_multiple_of(from).max(1) * to);
            values
        }
        let from = self.systems.max(1);
        Self {
            a: cycle(&self.a, from, systems),
            b: cycle(&self.b, from, systems),
            factors: cycle(&self.factors, from, systems),
            pivots: cycle(&self.pivots, from, systems),
            distinct: self.distinct.min(systems),
            systems,
            ..self
        }
    }

    /// The matrices that the call is given.
    pub(super) fn input(&self) -> &[T] {
        if takes_factors(self.task) { &self.factors } else { &self.a }
    }

    /// The rows and columns of one system's result.
    pub(super) fn result_shape(&self) -> [usize; 2] {
        match self.task {
            Factor | Inverse => [self.n, self.n],
            Determinant | Rcond => [1, 1],
            LogDeterminant => [2, 1],
            _ => [self.n, self.nrhs],
        }
    }

    /// The part of `values` that belongs to `system`.
    pub(super) fn part<'a, E>(&self, values: &'a [E], system: usize) -> &'a [E] {
        let len = values.len() / self.systems;
        &values[system * len..][..len]
    }
}

impl<T: Real> fmt::Display for Batch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { task, n, nrhs, systems, .. } = self;
        write!(f, "{task:?} in {}, n = {n}, nrhs = {nrhs}, {systems} systems", T::NAME)
    }
}

pub(super) struct Answer<T> {
    pub(super) x: Vec<T>,
    /// Empty unless the task is to factor.
    pub(super) pivots: Vec<i32>,
    pub(super) status: Vec<i32>,
}
