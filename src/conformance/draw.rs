//! Makes batches: from given numbers, or drawn at random from a seed.

use fastrand::Rng;
use lanesolve_ops::{Dims, Flags, Op, Role};

use super::batch::{Batch, Operands};
use super::matrices::Kind;
use super::number::Real;
use super::oracle;

/// A batch of these matrices and right-hand sides, whose lengths give its sizes.
pub(super) fn given<T: Real>(op: Op, n: usize, a: &[T], b: &[T]) -> Batch<T> {
    let mut inputs = Operands { systems: a.len() / (n * n), ..Operands::default() };
    (inputs[Role::A], inputs[Role::B]) = (a.to_vec(), b.to_vec());
    let dims = Dims { n, nrhs: b.len() / (inputs.systems * n).max(1) };
    let (flags, distinct) = (Flags::empty(), inputs.systems);
    let mut batch = Batch { op, flags, dims, distinct, matrices: a.to_vec(), inputs };
    oracle::prepare(&mut batch);
    batch
}

/// Everything that decides the numbers of a random batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Draw {
    pub(super) op: Op,
    pub(super) flags: Flags,
    pub(super) kind: Kind,
    pub(super) n: usize,
    /// Ignored by the operations that fix it.
    pub(super) nrhs: usize,
    pub(super) systems: usize,
    pub(super) seed: u64,
}

impl Draw {
    /// It has five right-hand sides, which is one more than a GPU moves at a time.
    pub(super) fn new(op: Op, kind: Kind, n: usize, systems: usize) -> Self {
        Self { op, flags: Flags::empty(), kind, n, nrhs: 5, systems, seed: 0 }
    }

    /// The same call with these flags, on systems for which they matter.
    pub(super) fn with(self, flags: Flags) -> Self {
        Self { flags, kind: Kind::Delicate, ..self }
    }

    /// The oracle is slow, so a large batch repeats this many systems. The number is odd, so that
    /// it shares no factor with the width of a vector or a warp.
    pub(super) fn distinct(&self) -> usize {
        self.systems.min(match self.n {
            ..=8 => 37,
            9..=32 => 7,
            _ => 3,
        })
    }

    pub(super) fn batch<T: Real>(&self) -> Batch<T> {
        let Self { op, flags, kind, n, nrhs, systems, seed } = *self;
        let nrhs = op.operand(Role::B).map_or(0, |b| b.shape(1, Dims { n, nrhs })[2]);
        let mut rng = Rng::with_seed(seed << 16 | n as u64);
        let draw = |system| kind.system::<T>(system, n, nrhs, &mut rng);
        let (a, b): (Vec<_>, Vec<_>) = (0..self.distinct()).map(draw).unzip();
        Batch { flags, ..given(op, n, &a.concat(), &b.concat()).select(0..systems) }
    }
}
