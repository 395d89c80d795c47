//! The suite makes untyped calls. Each typed method of `Solver` must be the operation of its name.

use lanesolve_ops::Op::{self, *};
use lanesolve_ops::Role::{A, B, Pivots, Status, X};

use crate::conformance::arrangement::filler;
use crate::conformance::batch::Operands;
use crate::conformance::draw::Draw;
use crate::conformance::matrices::Kind;
use crate::conformance::subject::verified;
use crate::{Device, Solver};

fn check(op: Op, in_place: bool) {
    let batch = Draw::new(op, Kind::Mixed, 3, 7).batch::<f64>();
    let it = Solver::with_device(3, &Device::host()).unwrap();
    let (a, b, pivots) = (&batch.inputs[A], &batch.inputs[B], batch.inputs.pivots());
    let mut answer = Operands { systems: 7, ..Operands::default() };
    answer[X] = match in_place {
        true => if op.reads(B) { b } else { a }.clone(),
        false => filler(op.operand(X).unwrap().shape(7, batch.dims).iter().product()),
    };
    let (mut swaps, mut statuses) = (filler(if op == Factor { 21 } else { 0 }), filler(7));
    let (x, status) = (&mut answer[X], &mut statuses);
    match (op, in_place) {
        (Solve, false) => it.solve(a, b, x, status),
        (Solve, true) => it.solve_in_place(a, x, status),
        (SolveTransposed, false) => it.solve_transposed(a, b, x, status),
        (SolveTransposed, true) => it.solve_transposed_in_place(a, x, status),
        (Factor, false) => it.factor(a, x, &mut swaps, status),
        (Factor, true) => it.factor_in_place(x, &mut swaps, status),
        (Substitute, false) => it.substitute(a, pivots, b, x, status),
        (Substitute, true) => it.substitute_in_place(a, pivots, x, status),
        (SubstituteTransposed, false) => it.substitute_transposed(a, pivots, b, x, status),
        (SubstituteTransposed, true) => it.substitute_transposed_in_place(a, pivots, x, status),
        (Inverse, false) => it.inverse(a, x, status),
        (Inverse, true) => it.inverse_in_place(x, status),
        (Determinant, false) => it.determinant(a, x, status),
        (LogDeterminant, false) => it.log_determinant(a, x, status),
        (Rcond, false) => it.rcond(a, x, status),
        _ => unreachable!("{op:?} has no such method"),
    }
    .unwrap();
    (answer.integers[Pivots as usize], answer.integers[Status as usize]) = (swaps, statuses);
    if let Err(error) = verified(&batch, answer, true) {
        panic!("{op:?}, in place: {in_place}: {error:#}");
    }
}

#[test]
fn each_typed_method_of_lu_conforms() {
    for op in [Solve, SolveTransposed, Factor, Substitute, SubstituteTransposed, Inverse] {
        check(op, false);
        check(op, true);
    }
    [Determinant, LogDeterminant, Rcond].into_iter().for_each(|op| check(op, false));
}
