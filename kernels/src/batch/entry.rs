//! The body of a batch kernel. One that has several tasks is a pipeline whose stages are skipped
//! by uniform branches; stages that none of its tasks need are not generated.

use lanesolve_llvm::{Builder, Ptr, Real, Value, Var};

use super::operands::{SOLVES, SUBSTITUTIONS, TRANSPOSED};
use super::view::{Offset, View};
use super::{Area, Operands, Panel, Recipe, Stage, Station, Way};
use crate::lu::Norm;
use crate::schedule::Loops;
use crate::{Index, Lu, Matrix};
use lanesolve_ops::Op::*;

struct Entry<'a, 'k, T: Real, S> {
    k: &'k Builder,
    recipe: &'a Recipe,
    stage: S,
    given: Operands<'k, T>,
    lu: Lu<'k, T>,
    matrix: Area<'k, T>,
    panel: Box<dyn Panel<'k, T> + 'k>,
    status: Var<'k, i32>,
}

/// Writes the kernel. `stage` takes the bounds of the launch's systems.
pub(super) fn emit<'k, T: Real, S: Stage<'k>>(
    k: &'k Builder,
    recipe: &Recipe,
    stage: impl FnOnce(Offset<'k>, Offset<'k>) -> S,
) {
    let (task, _) = (k.param::<u32>("op"), k.param::<u32>("options"));
    let (first, end) = (k.param("first"), k.param("end"));
    let (n, nrhs) = (k.param::<i32>("n"), k.param::<i64>("nrhs"));
    let nrhs = if recipe.has_one_column() { k.constant(1) } else { nrhs };
    let [a, b, x] = ["a", "b", "x"].map(|name| View::param(k, name));
    let (pivots, statuses, scratch): (_, Ptr<'k, i32>, _) =
        (View::param(k, "pivots"), k.pointer("status"), k.pointer("scratch"));

    let [min_n, max_n] = [recipe.sizes.start(), recipe.sizes.end()].map(|n| n.cast_signed());
    // The bounds also tell LLVM which steps need no guard.
    let n = if min_n == max_n { k.constant(max_n) } else { n.max(min_n).min(max_n) };
    let mut stage = stage(first, end);
    let given = Operands { tasks: recipe.tasks, task, n, nrhs, a, b, x, pivots };
    let Station { lu, matrix, panel } = stage.station(recipe, given, scratch);
    let lu = lu.with_interlude(stage.plan_fetches(recipe, given));
    let entry = Entry::<T, S> { k, recipe, stage, given, lu, matrix, panel, status: k.var(0) };
    if recipe.is_fused() {
        entry.fused_solve();
    } else {
        entry.pipeline();
    }
    entry.finish(statuses);
}

impl<'k, T: Real, S: Stage<'k>> Entry<'_, 'k, T, S> {
    /// One right-hand side, eliminated along with the matrix.
    fn fused_solve(&self) {
        let (n, one) = (self.given.n, self.k.constant(1));
        let (carried, x) = (self.lu.carried_column(), self.panel.area(one));
        self.stage.transfer(Way::In, self.given.a, self.matrix, [n, n]);
        self.stage.transfer(Way::In, self.given.b, x, [n, one]);
        self.work(|| {
            self.copy_if_held(self.matrix.own, self.lu.matrix());
            self.lu.each_row(|i| self.lu.matrix().set(i, carried, x.own.get(i, 0)));
            self.status.set(self.lu.solve_carried(x.own.column(0)));
        });
        self.stage.transfer(Way::Out, self.given.x, x, [n, one]);
    }

    fn pipeline(&self) {
        let (k, lu, n, one) = (self.k, &self.lu, self.given.n, self.k.constant(1));
        let swaps = self.stage.swaps(n);
        let [scale, norm] = [(); 2].map(|()| k.var(k.real::<T>(1.0)));

        self.stage.transfer(Way::In, self.given.a, self.matrix, [n, n]);
        k.when(self.given.is(SUBSTITUTIONS), || {
            self.stage.transfer(Way::In, self.given.pivots, swaps, [n, one])
        });
        self.work(|| {
            self.copy_if_held(self.matrix.own, lu.matrix());
            k.when(self.given.is(&[Rcond]), || {
                let found = lu.norm();
                scale.set(found.scale);
                norm.set(found.value);
            });
            k.either(
                self.given.is(SUBSTITUTIONS),
                || lu.adopt_pivots(swaps.own.column(0)),
                || lu.factor_only(),
            );
            self.status.set(lu.factors().status());

            k.when(self.given.is(&[Factor]), || {
                self.copy_if_held(lu.matrix(), self.matrix.own);
                lu.factors().store_swaps(swaps.own.column(0));
            });
            k.when(self.given.is(&[Determinant]), || {
                self.store_numbers(&[lu.factors().determinant()])
            });
            k.when(self.given.is(&[LogDeterminant]), || {
                self.store_numbers(&lu.factors().log_determinant())
            });
            k.when(self.given.is(SOLVES) | self.given.is(&[Rcond]), || {
                let (factors, norm) =
                    (lu.sequenced(), Norm { scale: scale.get(), value: norm.get() });
                k.when(self.given.is(&[Rcond]), || {
                    assert!(!self.recipe.schedule.keeps_factors, "no barrier frees its panel");
                    let spare = self.panel.area(one).own.column(0);
                    self.store_numbers(&[factors.rcond(norm, spare)])
                });
            });
        });
        k.when(self.given.is(&[Factor]), || {
            self.stage.transfer(Way::Out, self.given.x, self.matrix, [n, n]);
            self.stage.transfer(Way::Out, self.given.pivots, swaps, [n, one]);
        });
        k.when(self.given.is(SOLVES), || {
            k.repeat(0, self.given.nrhs, self.panel.columns().cast::<i64>(), |first| {
                self.substitute(first.pinned())
            });
        });
    }

    /// Solves for as many right-hand sides from `first` on as the panel holds.
    fn substitute(&self, first: Offset<'k>) {
        let (k, factors) = (self.k, self.lu.factors());
        let columns =
            (self.given.nrhs - first).min(self.panel.columns().cast::<i64>()).cast::<i32>();
        let (panel, is_inverse) = (self.panel.area(columns), self.given.is(&[Inverse]));
        let part = |view: View<'k, T>| view.pinned_by(Value::pinned_in_lane).skip_columns(first);
        k.when(!is_inverse, || {
            self.stage.transfer(Way::In, part(self.given.b), panel, [self.given.n, columns])
        });
        self.work(|| {
            let note =
                |status: Index<'k>| self.status.set(status.ne(0).select(status, self.status.get()));
            let all = k.constant(0)..columns;
            let transposed = |j| note(factors.substitute_transposed(panel.own.column(j)));
            let plain = |j, width| {
                let identity = (is_inverse, first.cast::<i32>() + j);
                note(
                    factors.substitute_abreast(&panel.own.corner(0, j).columns(0..width), identity),
                )
            };
            k.either(
                self.given.is(TRANSPOSED),
                || Loops::ROLLED.each(all.clone(), transposed),
                || Loops::ROLLED.tiles(self.recipe.schedule.abreast, all.clone(), plain),
            );
        });
        self.stage.transfer(Way::Out, part(self.given.x), panel, [self.given.n, columns]);
        k.sync_block();
    }

    /// Writes the status, and NaN over the solution of a system that failed.
    fn finish(&self, statuses: Ptr<'k, i32>) {
        let (k, status) = (self.k, self.status.get());
        self.work_after_barrier(|| {
            self.lu.lead(|| self.stage.store_status(statuses, status));
            k.when_rare(self.given.is(SOLVES) & status.ne(0), || {
                k.repeat(0, self.given.nrhs, 1, |j| {
                    let (column, system) = (
                        self.given.x.pinned_by(Value::pinned).skip_columns(j),
                        self.stage.system(),
                    );
                    let poison = |i| column.at(system, i, k.constant(0)).store(k.real(f64::NAN));
                    self.lu.lead(|| k.repeat(0, self.given.n, 1, poison));
                });
            });
        });
    }

    /// Lets each group work on its system, between two transfers.
    fn work(&self, body: impl FnOnce()) {
        self.work_after_barrier(body);
        self.k.sync_block();
    }

    fn work_after_barrier(&self, body: impl FnOnce()) {
        self.k.sync_block();
        self.k.when(self.stage.is_active(), body);
    }

    /// Copies between the area and the registers of a lane that holds its whole system there.
    fn copy_if_held(&self, from: Matrix<'k, T>, to: Matrix<'k, T>) {
        let (schedule, zero) = (self.recipe.schedule, self.k.constant(0));
        if schedule.is_one_lane_in_registers() {
            self.lu.each_row(|i| {
                schedule.loops.each(zero..self.given.n, |j| to.set(i, j, from.get(i, j)))
            });
        }
    }

    /// Writes a short result straight to the first column of X.
    fn store_numbers(&self, numbers: &[Value<'k, T>]) {
        let at = |i| self.given.x.at(self.stage.system(), self.k.constant(i), self.k.constant(0));
        self.lu.lead(|| (0..).zip(numbers).for_each(|(i, &number)| at(i).store(number)));
    }
}
