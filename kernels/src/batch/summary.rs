//! What became of a batch, as kernels for the runtime's reducer. They have no tags, and are found
//! by their names. After its own parameters each takes `mask`, which is null if all systems are active.
//!
//! | Kernel | Own parameters | Terms |
//! |---|---|---|
//! | `count_failures` | `status` | one per system, for a sum of `i64` |
//! | `first_failure` | `status` | one per system, for a minimum of `i64` |
//! | `backward_error_f32`, `_f64` | [`Param::of_backward_error`] | one per column of each system, for a maximum of `f64` |

use lanesolve_llvm::internals::is_null;
use lanesolve_llvm::{Block, Builder, Kernel, Ptr, Real, Reduction, Value, Var};
use lanesolve_ops::{Param, Role};

use super::launch::Params;
use super::view::{Offset, View};
use crate::matrix::Index;

type Double<'k> = Value<'k, f64>;

const GPU_LANES: u32 = 128;

pub(crate) fn summary_kernels() -> Vec<Kernel> {
    let block = Block::vector::<i64>(GPU_LANES);
    vec![
        Kernel::new("count_failures", block, |k| {
            let status = Statuses::masked(k.pointer("status"));
            k.reduce(Reduction::Sum, |system| status.get(system, 0).ne(0).cast::<i64>());
        }),
        Kernel::new("first_failure", block, |k| {
            let status = Statuses::masked(k.pointer("status"));
            k.reduce(Reduction::Min, |system| status.get(system, 0).ne(0).select(system, i64::MAX));
        }),
        Kernel::new("backward_error_f64", block, worst_backward_error::<f64>),
        Kernel::new("backward_error_f32", block, worst_backward_error::<f32>),
    ]
}

struct Statuses<'k> {
    status: Ptr<'k, i32>,
    mask: Ptr<'k, i32>,
}

impl<'k> Statuses<'k> {
    /// Declares the mask as the kernel's next parameter.
    fn masked(status: Ptr<'k, i32>) -> Self {
        Self { status, mask: status.builder().pointer("mask") }
    }

    /// The status of a system, or `otherwise` if it is inactive.
    fn get(&self, system: Offset<'k>, otherwise: i32) -> Index<'k> {
        let k = system.builder();
        let status = k.var(otherwise);
        let read = || status.set(self.status.at(system).load());
        k.either(is_null(self.mask), read, || k.when(self.mask.at(system).load().ne(0), read));
        status.get()
    }
}

/// A system that failed or is inactive contributes minus infinity.
fn worst_backward_error<T: Real>(k: &Builder) {
    let params = Params::declare::<T>(k, Param::of_backward_error());
    let (n, nrhs) = (params.number(Param::N).cast(), params.number(Param::Nrhs));
    let [a, b, x] = [Role::A, Role::B, Role::X].map(|role| params.view::<T>(role));
    let status = Statuses::masked(params.pointer(Param::Data(Role::Status)));
    k.reduce(Reduction::Max, |term| {
        let (system, column, error) = (term / nrhs, term % nrhs, k.var(f64::NEG_INFINITY));
        k.when(status.get(system, -1).eq(0), || {
            error.set(backward_error(
                n,
                system,
                [a, b.skip_columns(column), x.skip_columns(column)],
            ));
        });
        error.get()
    });
}

/// ‖b - A x‖ / (‖A‖ ‖x‖ + ‖b‖) in the ∞-norm, for the first column of `b` and `x`.
///
/// It is computed in `f64`, without a fused multiply-add, which the baseline CPU lacks. Scaling by
/// powers of two is exact, and keeps the products from overflow and underflow.
fn backward_error<'k, T: Real>(
    n: Index<'k>,
    system: Offset<'k>,
    [a, b, x]: [View<'k, T>; 3],
) -> Double<'k> {
    let k = n.builder();
    let entry = |view: View<'k, T>, i, j| view.at(system, i, j).load().cast::<f64>();
    let each = |body: &dyn Fn(Index<'k>)| k.repeat(0, n, 1, body);
    let first = k.constant(0);

    let [a_entries, x_norm, a_norm, b_norm, residual_norm] = [(); 5].map(|()| Largest(k.var(0u64)));
    each(&|i| {
        x_norm.consider(entry(x, i, first));
        each(&|j| a_entries.consider(entry(a, i, j)));
    });
    let (a_scale, x_scale) = (a_entries.scale(), x_norm.scale());
    each(&|i| {
        let (residual, row_norm) = (k.var(entry(b, i, first) * a_scale * x_scale), k.var(0.0));
        b_norm.consider(residual.get());
        each(&|j| {
            let scaled = entry(a, i, j) * a_scale;
            residual.set(residual.get() - scaled * (entry(x, j, first) * x_scale));
            row_norm.set(row_norm.get() + scaled.abs());
        });
        residual_norm.consider(residual.get());
        a_norm.consider(row_norm.get());
    });
    let size = a_norm.get() * (x_norm.get() * x_scale) + b_norm.get();
    residual_norm.get() / size.max(f64::MIN_POSITIVE)
}

/// The largest magnitude so far. It is kept as bits, among which a NaN is the largest of all.
struct Largest<'k>(Var<'k, u64>);

impl<'k> Largest<'k> {
    fn consider(&self, value: Double<'k>) {
        self.0.set(self.0.get().max(value.abs().bit_cast::<u64>()));
    }

    fn get(&self) -> Double<'k> {
        self.0.get().bit_cast()
    }

    /// The power of two that brings it between 1 and 2, or as near as a normal number can.
    fn scale(&self) -> Double<'k> {
        let power = (self.0.get() & f64::INFINITY.to_bits()).bit_cast::<f64>();
        power.builder().constant(1.0) / power.max(f64::MIN_POSITIVE)
    }
}
