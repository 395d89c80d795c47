//! The suite can fail: each kind of wrong answer is caught, for its own reason.

use lanesolve_ops::Method;
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::Role::{Pivots, Status, X};

use super::hosts::hosts;
use crate::conformance::arrangement::{Arranged, Arrangement};
use crate::conformance::batch::Operands;
use crate::conformance::call::Form;
use crate::conformance::draw::Draw;
use crate::conformance::matrices::Kind;
use crate::conformance::oracle::{self, lu::textbook};
use crate::conformance::subject::verified;

/// What the oracle and the comparison with the CPU say of a spoilt answer.
fn complaints(op: Op, kind: Kind, spoil: fn(&mut Operands<f64>)) -> [String; 2] {
    let batch = Draw::new(op, kind, 3, 2).batch::<f64>();
    let mut answer = hosts()[0].check(&batch, Form::PACKED).unwrap();
    spoil(&mut answer);
    let judged = oracle::judge(&batch, &answer).err();
    [judged, verified(&batch, answer, false).err()].map(|it| format!("{:#}", it.expect("an error")))
}

#[test]
fn wrong_answers_are_caught() {
    type Mistake = (Op, Kind, fn(&mut Operands<f64>), &'static str);
    let mistakes: [Mistake; 10] = [
        (Solve, Kind::Random, |it| it[X][20] = it[X][20].next_up(), "system 1"),
        (Inverse, Kind::Diagonal, |it| it[X][1] = -it[X][1], "0.0"),
        (Solve, Kind::LastColumnZero, |it| it[X][0] = -it[X][0], "NaN"),
        (Solve, Kind::LastColumnZero, |it| it.integers[Status as usize][0] = 2, "status[0] is 2"),
        (Factor, Kind::Diagonal, |it| it.integers[Pivots as usize][0] = 2, "pivots[0] is 2"),
        (Factor, Kind::LastColumnZero, |it| it.integers[Pivots as usize][0] = 4, "out of range"),
        (Factor, Kind::LastColumnZero, |it| it.integers[Status as usize][0] = 2, "status[0] is 2"),
        (Determinant, Kind::WellConditioned, |it| it[X][0] = -it[X][0], "system 0"),
        (LogDeterminant, Kind::WellConditioned, |it| it[X][1] += 1e-12, "the logarithm"),
        (Rcond, Kind::WellConditioned, |it| it[X][1] *= 1.0 + 1e-12, "system 1"),
    ];
    for (op, kind, spoil, reason) in mistakes {
        for complaint in complaints(op, kind, spoil) {
            assert!(complaint.contains(reason), "{op:?}: {complaint}");
        }
    }
}

/// The oracle restates our arithmetic, so its statuses are also held to what LAPACK's tests expect.
#[test]
fn the_status_is_the_first_column_of_zeros() {
    let host = &hosts()[0];
    for (kind, n) in Kind::LAPACK.into_iter().flat_map(|kind| [1, 2, 3, 9, 16].map(|n| (kind, n))) {
        let status = kind.zero_columns(n).next().map_or(0, |first| first as i32 + 1);
        for &op in Method::Lu.ops() {
            let answer = host.check(&Draw::new(op, kind, n, 2).batch::<f32>(), Form::PACKED);
            assert_eq!(answer.unwrap().status(), [status; 2], "{op:?}, {kind:?}, n = {n}");
        }
    }
}

#[test]
fn the_backward_error_is_the_scaled_residual_at_any_scale() {
    for scale in [1.0, 1e300, 1e-290].map(|scale: f64| scale.log2().floor().exp2()) {
        let (a, b) = ([scale, 0.0, 0.0, scale], [scale, scale * (1.0 + 64.0 * f64::EPSILON)]);
        assert_eq!(textbook::backward_error(&a, &[1.0, 1.0], &b), 64.0);
        assert_eq!(textbook::backward_error(&a, &[1.0, f64::NAN], &b), f64::INFINITY);
    }
}

#[test]
fn a_write_between_entries_is_caught() {
    let arranged = Arranged::new(&[1, 2, 3, 4], [1, 2, 2], Arrangement::Padded, None);
    let mut after = arranged.memory.clone();
    assert_eq!(arranged.gather(after.clone()), Some(vec![1, 2, 3, 4]));
    after[2] = 0;
    assert_eq!(arranged.gather(after), None);
}
