//! The numbers of one call, packed by rows, whatever layout the call uses.

use std::ops::{Index, IndexMut, Range};
use std::{array, fmt};

use lanesolve_ops::{Dims, Flags, Op, Role, Scalar};

use super::number::Real;

pub(super) const ROLES: usize = Role::ALL.len();

/// A call's inputs, or its outputs, by their roles. The other roles are empty.
#[derive(Clone, Default)]
pub(super) struct Operands<T> {
    pub(super) systems: usize,
    /// Indexing by a role gives one of these. A complex entry takes two.
    pub(super) reals: [Vec<T>; ROLES],
    pub(super) integers: [Vec<i32>; ROLES],
}

impl<T: Real> Operands<T> {
    pub(super) fn status(&self) -> &[i32] {
        &self.integers[Role::Status as usize]
    }

    pub(super) fn pivots(&self) -> &[i32] {
        &self.integers[Role::Pivots as usize]
    }

    /// The systems in `range`. Past the last one they start again.
    pub(super) fn select(&self, range: Range<usize>) -> Self {
        Self {
            systems: range.len(),
            reals: array::from_fn(|at| select(&self.reals[at], self.systems, &range)),
            integers: array::from_fn(|at| select(&self.integers[at], self.systems, &range)),
        }
    }
}

fn select<E: Copy>(values: &[E], systems: usize, range: &Range<usize>) -> Vec<E> {
    let (len, mut selected) = (values.len() / systems.max(1), Vec::new());
    for system in range.clone().take_while(|_| len > 0) {
        selected.extend_from_slice(&values[system % systems * len..][..len]);
    }
    selected
}

impl<T> Index<Role> for Operands<T> {
    type Output = Vec<T>;

    fn index(&self, role: Role) -> &Vec<T> {
        &self.reals[role as usize]
    }
}

impl<T> IndexMut<Role> for Operands<T> {
    fn index_mut(&mut self, role: Role) -> &mut Vec<T> {
        &mut self.reals[role as usize]
    }
}

#[derive(Clone)]
pub(super) struct Batch<T> {
    pub(super) op: Op,
    pub(super) is_complex: bool,
    pub(super) flags: Flags,
    pub(super) tolerance: f64,
    pub(super) dims: Dims,
    /// System s is a copy of system `s % distinct`, so the oracle need not see them all.
    pub(super) distinct: usize,
    /// The matrix of each system. The operation may be given something else, such as its factors.
    pub(super) matrices: Vec<T>,
    pub(super) inputs: Operands<T>,
}

impl<T: Real> Batch<T> {
    pub(super) fn scalar(&self) -> Scalar {
        Scalar::of_parts::<T>(self.is_complex)
    }

    /// As for [`Operands::select`].
    pub(super) fn select(&self, range: Range<usize>) -> Self {
        Self {
            distinct: self.distinct.min(range.len()),
            matrices: select(&self.matrices, self.inputs.systems, &range),
            inputs: self.inputs.select(range),
            ..*self
        }
    }
}

impl<T: Real> fmt::Display for Batch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { op, flags, dims: Dims { m, n, nrhs, lower }, .. } = self;
        let (scalar, systems) = (self.scalar().name(), self.inputs.systems);
        write!(f, "{op:?} in {scalar}, {m} x {n}, nrhs = {nrhs}, {systems} systems")?;
        if op.limits().is_band() {
            write!(f, ", lower = {lower}")?;
        }
        flags.iter_names().try_for_each(|(name, _)| write!(f, ", {name}"))
    }
}
