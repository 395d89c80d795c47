//! What a launch asks for.

use lanesolve_llvm::Value;

use super::view::{Offset, View};
use crate::Index;
use lanesolve_ops::Op::{self, *};

pub(super) const SUBSTITUTIONS: &[Op] = &[SubstituteOne, Substitute, SubstituteTransposed];
pub(super) const TRANSPOSED: &[Op] = &[SolveTransposed, SubstituteTransposed];
/// The tasks that read a B.
pub(super) const WITH_B: &[Op] =
    &[SolveOne, Solve, SolveTransposed, SubstituteOne, Substitute, SubstituteTransposed];
/// The tasks whose result is X with A X = B, or its transpose.
pub(super) const SOLVES: &[Op] =
    &[SolveOne, Solve, SolveTransposed, SubstituteOne, Substitute, SubstituteTransposed, Inverse];

#[derive(Clone, Copy)]
pub(super) struct Operands<'k, T> {
    /// The tasks of the kernel, of which `task` is one.
    pub(super) tasks: &'static [Op],
    pub(super) task: Value<'k, u32>,
    pub(super) n: Index<'k>,
    pub(super) nrhs: Offset<'k>,
    pub(super) a: View<'k, T>,
    pub(super) b: View<'k, T>,
    pub(super) x: View<'k, T>,
    pub(super) pivots: View<'k, i32>,
}

impl<'k, T> Operands<'k, T> {
    /// Whether the launch's task is among `tasks`; known during generation where it can be.
    pub(super) fn is(&self, tasks: &[Op]) -> Value<'k, bool> {
        let (k, own) = (self.task.builder(), self.tasks.iter().filter(|it| tasks.contains(it)));
        match own.clone().count() {
            0 => k.constant(false),
            count if count == self.tasks.len() => k.constant(true),
            _ => {
                let set = own.fold(0u32, |set, &task| set | 1 << task as u32);
                (k.constant(set) >> self.task & 1).ne(0)
            }
        }
    }
}
