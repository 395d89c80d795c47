//! Makes batches: from given numbers, or drawn at random from a seed.

use fastrand::Rng;
use lanesolve_ops::{Dims, Flags, Key, Op, Role};

use super::batch::{Batch, Operands};
use super::matrices::Kind;
use super::number::Real;
use super::oracle;
use super::task::Task;

/// A batch of these real, square matrices and right-hand sides, whose lengths give its sizes.
pub(super) fn given<T: Real>(op: Op, n: usize, a: &[T], b: &[T]) -> Batch<T> {
    given_as(op.into(), Flags::empty(), Dims::square(n, 0), a, b)
}

/// [`given`], for any task, flags and size of matrix.
pub(super) fn given_as<T: Real>(
    task: Task,
    flags: Flags,
    size: Dims,
    a: &[T],
    b: &[T],
) -> Batch<T> {
    let mut batch = as_given(task, flags, size, a, b);
    oracle::prepare(&mut batch);
    batch
}

/// [`given_as`], but the operation gets these very numbers, whether or not they suit it.
pub(super) fn unprepared<T: Real>(
    task: Task,
    flags: Flags,
    [m, n]: [usize; 2],
    a: &[T],
    b: &[T],
) -> Batch<T> {
    as_given(task, flags, task.op.limits().size(m, n), a, b)
}

fn as_given<T: Real>(
    Task { op, is_complex }: Task,
    flags: Flags,
    size: Dims,
    a: &[T],
    b: &[T],
) -> Batch<T> {
    let (parts, rows) =
        (1 + usize::from(is_complex), op.operand(Role::B).map_or(0, |b| b.extents[0].of(size)));
    let mut inputs =
        Operands { systems: a.len() / (parts * size.m * size.n), ..Operands::default() };
    (inputs[Role::A], inputs[Role::B]) = (a.to_vec(), b.to_vec());
    let dims = Dims { nrhs: b.len() / (inputs.systems * parts * rows).max(1), ..size };
    let (distinct, matrices) = (inputs.systems, a.to_vec());
    Batch { op, is_complex, flags, tolerance: 0.0, dims, distinct, matrices, inputs }
}

/// Everything that decides the numbers of a random batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Draw {
    pub(super) task: Task,
    pub(super) flags: Flags,
    pub(super) kind: Kind,
    pub(super) m: usize,
    pub(super) n: usize,
    /// For a band. Without it, [`Limits::size`](lanesolve_ops::Limits::size) chooses.
    pub(super) lower: Option<usize>,
    /// Ignored by the operations that fix it.
    pub(super) nrhs: usize,
    pub(super) systems: usize,
    pub(super) seed: u64,
}

impl Draw {
    /// It has five right-hand sides, which is one more than a GPU moves at a time.
    pub(super) fn new(task: impl Into<Task>, kind: Kind, n: usize, systems: usize) -> Self {
        let task = task.into();
        let (flags, m) = (Flags::empty(), task.size(n).m);
        Self { task, flags, kind, m, n, lower: None, nrhs: 5, systems, seed: 0 }
    }

    /// [`Draw::new`], for this very size.
    pub(super) fn sized(op: Op, kind: Kind, size: Dims, systems: usize) -> Self {
        Self { m: size.m, lower: Some(size.lower), ..Self::new(op, kind, size.n, systems) }
    }

    /// [`Draw::new`], with a number of rows that the kernel serves.
    pub(super) fn for_kernel(key: Key, task: Task, kind: Kind, n: usize, systems: usize) -> Self {
        Self { m: key.size_at(task.op.limits(), n).m, ..Self::new(task, kind, n, systems) }
    }

    /// The same call with these flags, on systems for which they matter.
    pub(super) fn with(self, flags: Flags) -> Self {
        Self { flags, kind: Kind::Delicate, ..self }
    }

    /// The oracle is slow, so a large batch repeats this many systems. The number is odd, so that
    /// it shares no factor with the width of a vector or a warp.
    pub(super) fn distinct(&self) -> usize {
        self.systems.min(match self.m.max(self.n) {
            ..=8 => 37,
            9..=32 => 7,
            _ => 3,
        })
    }

    pub(super) fn dims(&self) -> Dims {
        let size = self.task.op.limits().size(self.m, self.n);
        let dims = Dims { nrhs: self.nrhs, lower: self.lower.unwrap_or(size.lower), ..size };
        Dims { nrhs: self.task.op.operand(Role::B).map_or(0, |b| b.shape(1, dims)[2]), ..dims }
    }

    pub(super) fn batch<T: Real>(&self) -> Batch<T> {
        let (Self { task, flags, kind, n, systems, seed, .. }, dims) = (*self, self.dims());
        let mut rng = Rng::with_seed(seed << 16 | n as u64);
        let mut dense = |system, dims| match task.is_complex {
            true => kind.complex_system::<T>(system, dims, &mut rng),
            false => kind.system::<T>(system, dims, &mut rng),
        };
        let draw = |system| match task.op.limits().is_band() {
            true => band(dims, |order| dense(system, Dims::square(order, dims.nrhs))),
            false => dense(system, dims),
        };
        let (a, b): (Vec<_>, Vec<_>) = (0..self.distinct()).map(draw).unzip();
        // Only a real, square matrix may ask for a proper rotation.
        let flags = if task.is_complex || dims.m != dims.n { flags - Flags::PROPER } else { flags };
        given_as(task, flags, dims, &a.concat(), &b.concat()).select(0..systems)
    }
}

/// The band of a `dense` system of the order that is asked for. A long band repeats that system.
fn band<T: Real>(
    Dims { m, n, lower, nrhs }: Dims,
    dense: impl FnOnce(usize) -> (Vec<T>, Vec<T>),
) -> (Vec<T>, Vec<T>) {
    let order = n.min(67);
    let (a, b) = dense(order);
    let parts = a.len() / (order * order);
    let entry = |at: usize| {
        let (diagonal, j) = (at / n, at % n);
        let i = (j + diagonal + lower + 1 + m * (order - 1)) % order;
        &a[(i * order + j % order) * parts..][..parts]
    };
    let band = (0..m * n).flat_map(entry).copied().collect();
    (band, b.into_iter().cycle().take(n * nrhs * parts).collect())
}
