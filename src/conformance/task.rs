//! An operation on real or on complex numbers. The suite is generic over the type of their parts,
//! and keeps a complex number as two reals, so one set of cases serves both.

use lanesolve_ops::{Dims, Key, Limits, Op, Scalar};
use lanesolve_runtime::abi::Kernel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Task {
    pub(super) op: Op,
    pub(super) is_complex: bool,
}

impl From<Op> for Task {
    fn from(op: Op) -> Self {
        Self { op, is_complex: false }
    }
}

impl Task {
    /// What a kernel can do.
    pub(super) fn of_kernel(kernel: &Kernel, key: Key) -> Vec<Self> {
        let ops = Op::ALL.into_iter().filter(|op| kernel.tag(op.name()).is_some());
        ops.map(|op| Self { op, is_complex: key.scalar.is_complex() }).collect()
    }

    pub(super) fn scalar<T>(self) -> Scalar {
        Scalar::of_parts::<T>(self.is_complex)
    }

    /// The size of a case with `n` columns. If the method allows it, matrices are square, tall and
    /// wide by turns, and bands have various widths.
    pub(super) fn size(self, n: usize) -> Dims {
        let limits = self.op.limits();
        let m = match limits {
            Limits::Square(_) => n,
            Limits::Rectangular { .. } => {
                [n + n / 2 + 1, n, n - n / 3][n % 3].min(limits.most_beside(n))
            }
            Limits::Band { .. } => [3, 5, 6, 4, 9, 7, 1][n % 7],
        };
        limits.size(m, n)
    }

    /// Whether the method takes the case with `n` columns.
    pub(super) fn admits(self, n: usize) -> bool {
        self.op.limits().admit(self.size(n))
    }
}
