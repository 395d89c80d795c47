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
    given_as(op.into(), Flags::empty(), [n, n], a, b)
}

/// [`given`], for any task, flags and size of matrix.
pub(super) fn given_as<T: Real>(
    task: Task,
    flags: Flags,
    size: [usize; 2],
    a: &[T],
    b: &[T],
) -> Batch<T> {
    let mut batch = unprepared(task, flags, size, a, b);
    oracle::prepare(&mut batch);
    batch
}

/// [`given_as`], but the operation gets these very numbers, whether or not they suit it.
pub(super) fn unprepared<T: Real>(
    Task { op, is_complex }: Task,
    flags: Flags,
    [m, n]: [usize; 2],
    a: &[T],
    b: &[T],
) -> Batch<T> {
    let column = m << u8::from(is_complex);
    let mut inputs = Operands { systems: a.len() / (column * n), ..Operands::default() };
    (inputs[Role::A], inputs[Role::B]) = (a.to_vec(), b.to_vec());
    let dims = Dims { m, n, nrhs: b.len() / (inputs.systems * column).max(1) };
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
    /// Ignored by the operations that fix it.
    pub(super) nrhs: usize,
    pub(super) systems: usize,
    pub(super) seed: u64,
}

impl Draw {
    /// It has five right-hand sides, which is one more than a GPU moves at a time.
    pub(super) fn new(task: impl Into<Task>, kind: Kind, n: usize, systems: usize) -> Self {
        let task = task.into();
        Self { task, flags: Flags::empty(), kind, m: task.rows(n), n, nrhs: 5, systems, seed: 0 }
    }

    /// [`Draw::new`], with a number of rows that the kernel serves.
    pub(super) fn for_kernel(key: Key, task: Task, kind: Kind, n: usize, systems: usize) -> Self {
        Self { m: key.size_at(task.op.method().limits(), n).m, ..Self::new(task, kind, n, systems) }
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
        let dims = Dims { m: self.m, n: self.n, nrhs: self.nrhs };
        Dims { nrhs: self.task.op.operand(Role::B).map_or(0, |b| b.shape(1, dims)[2]), ..dims }
    }

    pub(super) fn batch<T: Real>(&self) -> Batch<T> {
        let (Self { task, flags, kind, m, n, systems, seed, .. }, dims) = (*self, self.dims());
        let mut rng = Rng::with_seed(seed << 16 | n as u64);
        let draw = |system| match task.is_complex {
            true => kind.complex_system::<T>(system, dims, &mut rng),
            false => kind.system::<T>(system, dims, &mut rng),
        };
        let (a, b): (Vec<_>, Vec<_>) = (0..self.distinct()).map(draw).unzip();
        given_as(task, flags, [m, n], &a.concat(), &b.concat()).select(0..systems)
    }
}
