//! What became of a batch, as kernels for the runtime's reducer. They have no tags, and are found
//! by their names. After its own parameters each takes `mask`, which is null if all systems are active.
//!
//! | Kernel | Own parameters | Terms |
//! |---|---|---|
//! | `count_failures` | `status` | one per system, for a sum of `i64` |
//! | `first_failure` | `status` | one per system, for a minimum of `i64` |
//! | `backward_error_f64`, and so on | [`Param::of_backward_error`] | one per column of each system, for a maximum of `f64` |

use lanesolve_llvm::internals::is_null;
use lanesolve_llvm::{Block, Builder, Kernel, Ptr, Real, Reduction, Value, Var};
use lanesolve_ops::{Op, Param, Role, Scalar};

use super::launch::Params;
use super::view::{Offset, View};
use crate::entry::Entry;
use crate::matrix::Index;
use crate::sizes::Sizes;

type Double<'k> = Value<'k, f64>;

const GPU_LANES: u32 = 128;

pub(crate) fn summary_kernels(sizes: &Sizes) -> Vec<Kernel> {
    let block = Block::vector::<i64>(GPU_LANES);
    let mut kernels = vec![
        Kernel::new("count_failures", block, |k| {
            let status = Statuses::masked(k.pointer("status"));
            k.reduce(Reduction::Sum, |system| status.get(system, 0).ne(0).cast::<i64>());
        }),
        Kernel::new("first_failure", block, |k| {
            let status = Statuses::masked(k.pointer("status"));
            k.reduce(Reduction::Min, |system| status.get(system, 0).ne(0).select(system, i64::MAX));
        }),
    ];
    kernels.extend(sizes.scalars().map(|scalar| {
        let parts = 1 + u32::from(scalar.is_complex());
        Kernel::new(format!("backward_error_{}", scalar.name()), block, move |k| {
            match scalar.real() {
                Scalar::F32 => worst_backward_error::<f32>(k, parts),
                _ => worst_backward_error::<f64>(k, parts),
            }
        })
    }));
    kernels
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
fn worst_backward_error<T: Real>(k: &Builder, parts: u32) {
    let params = Params::declare::<T>(k, Param::of_backward_error());
    let (n, nrhs) = (params.number(Param::N).cast(), params.number(Param::Nrhs));
    let [a, b, x] = [Role::A, Role::B, Role::X].map(|role| params.view::<T>(role).of_parts(parts));
    let is_conjugated = params.number(Param::Op).eq(i64::from(Op::SolveAdjoint.code()));
    let status = Statuses::masked(params.pointer(Param::Data(Role::Status)));
    k.reduce(Reduction::Max, |term| {
        let (system, column, error) = (term / nrhs, term % nrhs, k.var(f64::NEG_INFINITY));
        k.when(status.get(system, -1).eq(0), || {
            error.set(backward_error(
                n,
                system,
                is_conjugated,
                [a, b.skip_columns(column), x.skip_columns(column)],
            ));
        });
        error.get()
    });
}

/// ‖b - A x‖ / (‖A‖ ‖x‖ + ‖b‖) in the ∞-norm, for the first column of `b` and `x`. The magnitude of
/// a complex entry is |re| + |im|, as in LAPACK.
///
/// It is computed in `f64`, without a fused multiply-add, which the baseline CPU lacks. Scaling by
/// powers of two is exact, and keeps the products from overflow and underflow.
fn backward_error<'k, T: Real>(
    n: Index<'k>,
    system: Offset<'k>,
    is_conjugated: Value<'k, bool>,
    [a, b, x]: [View<'k, T>; 3],
) -> Double<'k> {
    let k = n.builder();
    let entry = |view: View<'k, T>, i, j| {
        let part = |part: i32| view.at(system, i, j).at(part).load().cast::<f64>();
        Entry { re: part(0), im: (view.parts == 2).then(|| part(1)) }
    };
    let each = |body: &dyn Fn(Index<'k>)| k.repeat(0, n, 1, body);
    let first = k.constant(0);

    let [a_entries, x_entries, x_norm, a_norm, b_norm, residual_norm] =
        [(); 6].map(|()| Largest(k.var(0u64)));
    each(&|i| {
        entry(x, i, first).parts().for_each(|part| x_entries.consider(part));
        each(&|j| entry(a, i, j).parts().for_each(|part| a_entries.consider(part)));
    });
    let (a_scale, x_scale) = (a_entries.scale(), x_entries.scale());
    each(&|i| {
        let (residual, row_norm) = ((entry(b, i, first) * a_scale * x_scale).var(), k.var(0.0));
        b_norm.consider(residual.get().sum_of_parts());
        x_norm.consider((entry(x, i, first) * x_scale).sum_of_parts());
        each(&|j| {
            let (scaled, x) = (entry(a, i, j) * a_scale, entry(x, j, first) * x_scale);
            residual.set(residual.get() - x * scaled.re);
            if let Some((im, x_im)) = scaled.im.zip(x.im) {
                let times_i = Entry { re: -x_im, im: Some(x.re) };
                residual.set(residual.get() - times_i * is_conjugated.select(-im, im));
            }
            row_norm.set(row_norm.get() + scaled.sum_of_parts());
        });
        residual_norm.consider(residual.get().sum_of_parts());
        a_norm.consider(row_norm.get());
    });
    let size = a_norm.get() * x_norm.get() + b_norm.get();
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
