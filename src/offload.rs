//! Whether a batch in host memory is worth moving to a GPU.
//!
//! A small system has so little arithmetic for its bytes that a few cores solve it faster than the bus
//! carries it. The CPU's rates below fit the figures in docs/performance.md. The GPU's are those of
//! modest hardware, and have not been measured.

use lanesolve_ops::{Dims, Op, Scalar};

/// The bytes that a core reads, or copies, in a second.
const CORE_BYTES: f64 = 10e9;
/// A core's operations in a second, times the bytes of a scalar: 20 Gflop/s in `f64`.
const CORE_FLOP_BYTES: f64 = 160e9;
/// The same for a GPU.
const GPU_FLOP_BYTES: f64 = 4e12;
/// The bytes that 16 lanes of PCIe 4 carry in a second.
const BUS_BYTES: f64 = 25e9;
/// The seconds that a driver takes to start, and to compile a kernel.
const START_SECONDS: f64 = 1.0;

/// A batch with fewer operations than this is never worth a GPU, whatever its scalar.
pub(crate) const LEAST_FLOPS: u64 = (START_SECONDS * CORE_FLOP_BYTES / 16.0) as u64;

/// A call's work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Workload {
    pub(crate) op: Op,
    pub(crate) scalar: Scalar,
    pub(crate) dims: Dims,
    pub(crate) systems: usize,
}

impl Workload {
    /// Whether a GPU would finish before this many of the CPU's threads. On the way to a GPU, the
    /// threads' staging, the bus and the kernels overlap, so the slowest of them counts.
    pub(crate) fn is_worth_a_gpu(self, threads: u32) -> bool {
        let Self { op, scalar, dims, systems } = self;
        let entries = op.operands().iter().map(|it| it.extents.map(|it| it.of(dims) as f64));
        let entries: f64 = entries.map(|[rows, columns]| rows * columns).sum();
        let scale = systems as f64 * f64::from(scalar.bytes());
        let (bytes, flop_bytes) = (scale * entries, scale * op.flops(dims) as f64);

        let copying = bytes / CORE_BYTES / f64::from(threads);
        let on_cpu = copying + flop_bytes / CORE_FLOP_BYTES / f64::from(threads);
        let on_gpu = copying.max(bytes / BUS_BYTES).max(flop_bytes / GPU_FLOP_BYTES);
        dims.nrhs > 0 && START_SECONDS + on_gpu < on_cpu
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_much_arithmetic_for_few_threads_is_worth_a_gpu() {
        for (scalar, n, systems, threads, is_worth) in [
            (Scalar::F64, 3, 100_000_000, 1, false),
            (Scalar::F64, 16, 1_000_000, 1, false),
            (Scalar::F64, 16, 10_000_000, 1, true),
            (Scalar::F32, 16, 10_000_000, 1, false),
            (Scalar::F64, 16, usize::MAX, 8, false),
            (Scalar::F64, 64, 1_000_000, 4, true),
            (Scalar::F64, 64, usize::MAX, 16, false),
            (Scalar::F64, 256, 1000, 1, false),
            (Scalar::F64, 256, 100_000, 16, true),
        ] {
            let work = Workload { op: Op::Solve, scalar, dims: Dims::square(n, 1), systems };
            assert_eq!(work.is_worth_a_gpu(threads), is_worth, "{work:?} on {threads} threads");
            let flops = Op::Solve.flops(work.dims).saturating_mul(systems as u64);
            assert!(!is_worth || flops >= LEAST_FLOPS);
        }
    }
}
