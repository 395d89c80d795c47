//! The bodies of LU's batch kernels. The code of an option counts as rare, so that it lies apart
//! from that of a plain call.

use lanesolve_llvm::internals::vote;
use lanesolve_llvm::{Real, Var};
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::{Flags, Role};

use super::condition::Norm;
use super::state::{Factors, Lu};
use crate::batch::Batch;
use crate::loops::Loops;
use crate::matrix::Index;
use crate::tile::{Goal, Sides};

/// Solves for one right-hand side, which is [eliminated along with the matrix](Lu::eliminate_with).
pub(super) fn fused<T: Real>(batch: &Batch<'_, T>) {
    let (builder, tile) = (batch.tile.builder(), &batch.tile);
    let lu = Lu::new(tile.clone(), |per_row| batch.array(per_row));
    let (status, noisy) = (builder.var(0), tile.n + 1);
    let checks_pivots = batch.launch.has(Flags::CHECK_PIVOTS) & tile.n.gt(1);

    batch.load_matrix();
    batch.with_one_column(|b| {
        batch.copy_matrix_to_tile();
        let y = lu.eliminate_with(b);
        // A column in registers would leave the check too few of them, so there it comes first.
        let early = tile.holds_column().then(|| builder.var(false));
        if let Some(is_suspect) = early {
            builder.when_rare(checks_pivots, || is_suspect.set(lu.may_have_noisy_pivot()));
        }
        status.set(lu.back_substitute(&[tile.hold_column(y)], &[b]));
        builder.when_rare(checks_pivots, || {
            let is_suspect = early.map_or_else(|| lu.may_have_noisy_pivot(), Var::get);
            status.set((is_suspect & status.get().eq(0)).select(noisy, status.get()));
        });
    });
    batch.finish(builder.constant(true), status, || {
        let is_suspect = status.get().eq(noisy);
        builder.when(checks_pivots, || {
            builder.when(vote(&tile.group, is_suspect), || {
                // The full test needs L. If that is lost, the rare suspect is factored again.
                let is_noisy = if tile.recover_multipliers(lu.permutation.swaps) {
                    lu.has_noisy_pivot()
                } else {
                    let again = Lu::with_private_arrays(batch.reload_matrix());
                    again.eliminate(Goal::Factors);
                    again.has_noisy_pivot()
                };
                status.set((is_suspect & !is_noisy).select(0, status.get()));
            });
        });
    });
}

/// Solves for one right-hand side from stored factors, on the CPU. It never writes the matrix, which
/// may therefore be the caller's own.
pub(super) fn substitute_one<T: Real>(batch: &Batch<'_, T>) {
    let builder = batch.tile.builder();
    let lu = Lu::new(batch.tile.clone(), |per_row| batch.array(per_row));
    let (pivots, status) = (batch.pivots(), builder.var(0));

    batch.load_matrix();
    batch.load_pivots(pivots);
    batch.with_one_column(|b| {
        lu.check_factors(pivots.own.column(0));
        status.set(lu.substitute_once(b));
    });
    batch.finish(builder.constant(true), status, || {});
}

/// Does any of the kernel's operations: it gets the factors, and then computes the result from
/// them. A launch branches around the parts that its operation does not need. A part that none of
/// the kernel's operations needs is not generated.
pub(super) fn general<'k, T: Real>(batch: &Batch<'k, T>) {
    let (builder, launch) = (batch.tile.builder(), &batch.launch);
    let lu = Lu::new(batch.tile.clone(), |per_row| batch.array(per_row));
    let (factors, pivots) = (Factors { lu: &lu }, batch.pivots());
    let status = builder.var(0);
    let [scale, norm] = [(); 2].map(|()| builder.var(builder.real::<T>(1.0)));
    let has_factors = launch.is_any(Op::reads_factors);
    let has_solution = launch.is_any(|op| op.reads(Role::B) || op == Inverse);
    // An inverse either replaces the factors, or is solved for like any other right-hand sides.
    let inverts_in_place = batch.tile.schedule.inverts_in_place();
    let inverts = launch.is_any(|op| op == Inverse && inverts_in_place);
    let is_identity = launch.is_any(|op| op == Inverse && !inverts_in_place);
    let substitutes = launch.is_any(|op| op.reads(Role::B) || (op == Inverse && !inverts_in_place));
    let record = |new: Index<'k>| status.set(new.ne(0).select(new, status.get()));

    batch.load_matrix();
    builder.when(has_factors, || batch.load_pivots(pivots));
    batch.compute(|| {
        batch.copy_matrix_to_tile();
        builder.when(launch.is(Rcond), || {
            let found = lu.norm();
            scale.set(found.scale);
            norm.set(found.value);
        });
        builder.either(
            has_factors,
            || {
                lu.check_factors(pivots.own.column(0));
                status.set(factors.status());
            },
            || status.set(factor(batch, &lu)),
        );

        builder.when(launch.is(Factor), || {
            batch.copy_tile_to_matrix();
            factors.store_swaps(pivots.own.column(0));
        });
        builder.when(launch.is(Determinant), || batch.store_numbers(&[lu.determinant()]));
        builder.when(launch.is(LogDeterminant), || batch.store_numbers(&lu.log_determinant()));
        let rcond = |it: &dyn Fn(Norm<'k, T>) -> _| {
            let norm = Norm { scale: scale.get(), value: norm.get() };
            builder.when(launch.is(Rcond), || batch.store_numbers(&[it(norm)]));
        };
        if inverts_in_place {
            builder.when(inverts | launch.is(Rcond), || {
                let found = lu.invert(builder.real::<T>(1.0) / scale.get());
                builder.when(inverts, || record(found));
                rcond(&|norm| lu.rcond_from_inverse(norm));
            });
            builder.when(substitutes, || _ = lu.prepare_factors());
        } else {
            builder.when(substitutes | launch.is(Rcond), || _ = lu.prepare_factors());
            rcond(&|norm| factors.rcond(norm, batch.spare_column()));
        }
    });
    builder.when(launch.is(Factor) | inverts, || batch.store_matrix());
    builder.when(launch.is(Factor), || batch.store_pivots(pivots));
    builder.when(substitutes, || {
        batch.with_each_panel(|b, first, count| {
            let transposed = |j| record(factors.substitute_transposed(b.column(j)));
            let plain = |columns: &[_], j| {
                record(factors.substitute_all(Sides { columns, is_identity, first: first + j }));
            };
            builder.either(
                launch.is_any(is_transposed),
                || Loops::ROLLED.each(builder.constant(0)..count, transposed),
                || batch.tile.interleave(b, count, plain),
            );
        });
    });
    batch.finish(has_solution, status, || {});
}

/// Factors the matrix as the launch's flags say. Returns the status.
fn factor<'k, T: Real>(batch: &Batch<'k, T>, lu: &Lu<'k, T>) -> Index<'k> {
    let (builder, equilibrates) = (lu.tile.builder(), batch.launch.has(Flags::EQUILIBRATE));
    let warning = builder.var(0);
    builder.when_rare(equilibrates, || lu.scale_rows());
    lu.eliminate(Goal::Factors);
    builder.when_rare(batch.launch.has(Flags::CHECK_PIVOTS), || {
        builder.when_rare(vote(lu.group(), lu.may_have_noisy_pivot()), || {
            warning.set(lu.has_noisy_pivot().select(lu.tile.n + 1, 0));
        });
    });
    builder.when_rare(equilibrates, || lu.unscale_factors());
    lu.status.get().eq(0).select(warning.get(), lu.status.get())
}

pub(super) fn is_transposed(op: Op) -> bool {
    matches!(op, SolveTransposed | SubstituteTransposed | SolveAdjoint | SubstituteAdjoint)
}
