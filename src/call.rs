//! A call as the kernels see it: an operation, and operands that have been checked against its
//! row in the table of operations.

use std::ops::{Index, IndexMut};

use lanesolve_ops::{Access, Dims, Extent, Flags, Op, Role, Scalar};
use lanesolve_runtime::Device;
use lanesolve_runtime::abi::internals::ScalarKind;

use crate::layout::Geometry;
use crate::operand::Operand;
use crate::view::AnyView;
use crate::{Error, Result};

/// An operation, and an operand for each role.
///
/// The operands have the types and shapes that the operation needs, its outputs are borrowed
/// exclusively, and an input that overlaps an output is that very output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call<'a> {
    pub(crate) op: Op,
    pub(crate) flags: Flags,
    pub(crate) n: usize,
    pub(crate) operands: [Operand<'a>; Role::ALL.len()],
}

impl<'a> Call<'a> {
    /// A call that has no systems.
    #[inline]
    pub(crate) fn empty(op: Op, scalar: Scalar, n: usize) -> Self {
        let mut operands = [Operand::unused(element(scalar)); Role::ALL.len()];
        for role in Role::ALL.into_iter().filter(|role| role.is_integer()) {
            operands[role as usize].element = ScalarKind::I32;
        }
        Self { op, flags: Flags::empty(), n, operands }
    }

    /// Checks one view for each of the operation's operands. An input that X may replace can be
    /// `None`, and is then read from X.
    // Inlined into a caller that knows its operation, the checks fold to a few comparisons.
    #[inline(always)]
    pub(crate) fn new(
        op: Op,
        scalar: Scalar,
        n: usize,
        views: &[Option<AnyView<'a>>],
    ) -> Result<Self> {
        let (operands, mut call) = (op.operands(), Self::empty(op, scalar, n));
        let misfit = |operand| Error::Operand { op: op.name(), operand };
        let (Some(Some(status)), true) = (views.last(), views.len() == operands.len()) else {
            return Err(misfit("status"));
        };
        let systems = statuses(status)?.geometry.shape[0];
        let x = operands.iter().position(|it| it.role == Role::X).and_then(|at| views[at].as_ref());

        // The first operand that has right-hand sides gives their number: by its layout, or else by
        // the layout of X, or else by its length.
        let mut nrhs = None;
        for (operand, view) in operands.iter().zip(views) {
            let view = view.as_ref().or(x.filter(|_| operand.access == Access::Replaceable));
            let view = view.filter(|view| view.element == call[operand.role].element);
            let view = view.ok_or_else(|| misfit(operand.name))?;
            if operand.is_output() && !view.is_writable {
                return Err(misfit(operand.name));
            }
            if nrhs.is_none() && operand.extents[1] == Extent::Nrhs {
                let rows = operand.extents[0].of(Dims { n, nrhs: 0 });
                let by_length = || view.len().div_ceil(systems.saturating_mul(rows).max(1));
                nrhs =
                    Some(view.columns().or(x.and_then(AnyView::columns)).unwrap_or_else(by_length));
            }
            let shape = operand.shape(systems, Dims { n, nrhs: nrhs.unwrap_or(0) });
            call[operand.role] = view.expect(operand.name, shape)?;
        }
        call.op = op.narrowed(call.dims());
        Ok(call)
    }

    #[inline]
    pub(crate) fn systems(&self) -> usize {
        self[Role::Status].geometry.shape[0]
    }

    #[inline]
    pub(crate) fn dims(&self) -> Dims {
        Dims { n: self.n, nrhs: self[Role::X].geometry.shape[2] }
    }

    /// The device of the first operand that is on a GPU.
    #[inline]
    pub(crate) fn first_gpu(&self) -> Option<&'a Device> {
        self.operands.iter().find_map(|operand| operand.memory.gpu())
    }

    /// The operands that are on a GPU, by name.
    pub(crate) fn gpus(&self) -> impl Iterator<Item = (&'static str, &'a Device)> {
        Role::ALL
            .into_iter()
            .filter_map(|role| Some((role.description(), self[role].memory.gpu()?)))
    }

    /// The bytes of one system that are in host memory.
    pub(crate) fn host_bytes(&self) -> usize {
        let on_host = self.operands.iter().filter(|operand| operand.on_host().is_some());
        on_host.map(Operand::system_bytes).fold(0, usize::saturating_add)
    }

    /// The most systems, as a power of two, that have at most `bytes` in host memory. A system is
    /// never split, since its status depends on all of it.
    pub(crate) fn chunk_systems(&self, bytes: usize) -> usize {
        match bytes.checked_div(self.host_bytes()) {
            Some(systems) => 1 << systems.max(1).ilog2(),
            None => self.systems().next_power_of_two(),
        }
    }

    /// The same call for an [`Operand::piece`] of the batch.
    pub(crate) fn piece(&self, index: usize, len: usize) -> Self {
        Self { operands: self.operands.map(|operand| operand.piece(index, len)), ..*self }
    }
}

impl<'a> Index<Role> for Call<'a> {
    type Output = Operand<'a>;

    #[inline]
    fn index(&self, role: Role) -> &Operand<'a> {
        &self.operands[role as usize]
    }
}

impl IndexMut<Role> for Call<'_> {
    #[inline]
    fn index_mut(&mut self, role: Role) -> &mut Self::Output {
        &mut self.operands[role as usize]
    }
}

/// The element of a call's floating-point operands.
#[inline]
pub(crate) const fn element(scalar: Scalar) -> ScalarKind {
    match scalar {
        Scalar::F32 => ScalarKind::F32,
        Scalar::F64 => ScalarKind::F64,
    }
}

/// Checks that the statuses are contiguous, since kernels index them by the system's number.
#[inline]
pub(crate) fn statuses<'a>(view: &AnyView<'a>) -> Result<Operand<'a>> {
    let systems = view.len();
    let status = view.expect("status", [systems, 1, 1])?;
    let Geometry { system, tile, .. } = status.geometry;
    let width = status.geometry.width();
    if systems.min(width) > 1 && system != 1 {
        return Err(Error::StatusStride { stride: system });
    }
    if systems > width && tile != width as isize {
        return Err(Error::StatusStride { stride: tile });
    }
    Ok(status)
}
