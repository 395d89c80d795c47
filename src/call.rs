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

/// Writes out a loop over the places and the operands of an operation, which the compiler would not
/// unroll. In a caller that knows its operation, each turn then sees only constants.
macro_rules! unrolled {
    (for ($place:ident, $operand:ident) in $op:ident $body:block) => {
        unrolled!($place, $operand, $op, $body, 0 1 2 3 4 5 6)
    };
    ($place:ident, $operand:ident, $op:ident, $body:block, $($each:literal)*) => {{
        const { assert!([$($each),*].len() == Role::ALL.len()) };
        $(if let ($place, Some($operand)) = ($each, $op.operands().get($each)) $body)*
    }};
}
#[cfg(any(test, feature = "capi"))]
pub(crate) use unrolled;

/// An operation, and an operand for each role.
///
/// The operands have the types and shapes that the operation needs, its outputs are borrowed
/// exclusively, and an input that overlaps an output is that very output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call<'a> {
    pub(crate) op: Op,
    pub(crate) flags: Flags,
    /// See [`Param::Tolerance`](lanesolve_ops::Param::Tolerance).
    pub(crate) tolerance: f64,
    /// The size of the matrices. [`Call::dims`] adds the right-hand sides.
    pub(crate) size: Dims,
    pub(crate) operands: [Operand<'a>; Role::ALL.len()],
    /// A contiguous `i32` for each system. Those with a 0 are neither read nor written.
    pub(crate) mask: Option<Operand<'a>>,
}

impl<'a> Call<'a> {
    /// A call that has no systems.
    #[inline(always)]
    pub(crate) fn empty(op: Op, scalar: Scalar, size: Dims) -> Self {
        // A loop or a `map` would be left to run time.
        let (number, integer) = (Operand::unused(kind(scalar)), Operand::unused(ScalarKind::I32));
        let operands = [number, number, number, number, number, integer, integer];
        Self { op, flags: Flags::empty(), tolerance: 0.0, size, operands, mask: None }
    }

    /// Checks one view for each of the operation's operands. An input that X may replace can be
    /// `None`, and is then read from X.
    // Inlined into a caller that knows its operation, the checks fold to a few comparisons.
    #[inline(always)]
    pub(crate) fn new(
        op: Op,
        scalar: Scalar,
        size: Dims,
        views: &[Option<AnyView<'a>>],
    ) -> Result<Self> {
        check_limits(op, size)?;
        let misfit = |operand| Err(Error::Operand { op: op.name(), operand });
        let (Some(Some(status)), true) = (views.last(), views.len() == op.operands().len()) else {
            return misfit("status");
        };
        let systems = statuses(status)?.geometry.shape[0];

        // The first layout that has right-hand sides gives their number, or else the first length.
        let (mut by_layout, mut by_length) = (None, None);
        unrolled!(for (place, operand) in op {
            if let (Some(view), [rows, Extent::Nrhs]) = (&views[place], operand.extents) {
                let column = systems.saturating_mul(rows.of(size)).max(1);
                by_layout = by_layout.or(view.columns());
                by_length = by_length.or(Some((view.len(), column)));
            }
        });
        // The usual case does without a division, which all that follows would wait for.
        let divide =
            |(len, column): (usize, _)| if len == column { 1 } else { len.div_ceil(column) };
        let dims = Dims { nrhs: by_layout.or_else(|| by_length.map(divide)).unwrap_or(0), ..size };

        let (mut call, mut replaceable) = (Self::empty(op, scalar, size), None);
        unrolled!(for (place, operand) in op {
            if operand.access == Access::Replaceable {
                replaceable = Some((operand, views[place].is_none()));
            }
            match &views[place] {
                None if operand.access == Access::Replaceable => {}
                Some(view)
                    if view.element == element(operand, scalar)
                        && (view.is_writable || !operand.is_output()) =>
                {
                    let shape = operand.shape(systems, dims);
                    if let (Role::X, Some((input, true))) = (operand.role, replaceable) {
                        call[input.role] = view.expect(input.name, shape)?;
                    }
                    call[operand.role] = view.expect(operand.name, shape)?;
                }
                _ => return misfit(operand.name),
            }
        });
        call.op = op.narrowed(call.dims());
        Ok(call)
    }

    /// Checks a tolerance, and gives it to the call.
    #[inline(always)]
    pub(crate) fn set_tolerance(&mut self, tolerance: f64) -> Result<()> {
        if !(0.0..f64::INFINITY).contains(&tolerance) {
            return Err(Error::Tolerance { given: tolerance.to_string() });
        }
        self.tolerance = tolerance;
        Ok(())
    }

    /// Gives the call those of the `flags` that affect its operation, if its matrices allow them.
    #[inline(always)]
    pub(crate) fn set_flags(&mut self, flags: Flags, scalar: Scalar) -> Result<()> {
        let (flags, Dims { m, n, .. }) = (flags & self.op.flags(), self.size);
        if flags.contains(Flags::PROPER) && (m != n || scalar.is_complex()) {
            let kind = if scalar.is_complex() { "complex" } else { "real" };
            return Err(Error::Proper { m, n, kind });
        }
        self.flags = flags;
        Ok(())
    }

    /// Checks a mask, whose elements must be `i32`, and gives it to the call.
    pub(crate) fn set_mask(&mut self, view: &AnyView<'a>) -> Result<()> {
        let mask = view.expect("the mask", [self.systems(), 1, 1])?;
        if let Some(stride) = gap(&mask.geometry) {
            return Err(Error::MaskStride { stride });
        }
        self.mask = Some(mask);
        Ok(())
    }

    #[inline]
    pub(crate) fn systems(&self) -> usize {
        self[Role::Status].geometry.shape[0]
    }

    #[inline]
    pub(crate) fn dims(&self) -> Dims {
        Dims { nrhs: self[Role::X].geometry.shape[2], ..self.size }
    }

    /// Roughly the floating-point operations of the whole batch.
    #[inline(always)]
    pub(crate) fn flops(&self) -> u64 {
        let systems = if self.dims().nrhs == 0 { 0 } else { self.systems() as u64 };
        self.op.flops(self.dims()).saturating_mul(systems)
    }

    /// The systems that a mask in host memory leaves to be solved.
    pub(crate) fn active_systems(&self) -> usize {
        let mask = self.mask.and_then(|it| it.host_integers());
        mask.map_or(self.systems(), |mask| mask.iter().filter(|&&entry| entry != 0).count())
    }

    /// The device of the first operand that is on a GPU.
    #[inline(always)]
    pub(crate) fn first_gpu(&self) -> Option<&'a Device> {
        let [a, b, x, y, z, pivots, status] = &self.operands;
        let floats = a.memory.gpu().or(b.memory.gpu()).or(x.memory.gpu());
        let mask = self.mask.and_then(|it| it.memory.gpu());
        floats
            .or(y.memory.gpu())
            .or(z.memory.gpu())
            .or(pivots.memory.gpu())
            .or(status.memory.gpu())
            .or(mask)
    }

    /// The operands and the mask, as messages call them.
    pub(crate) fn described(&self) -> impl Iterator<Item = (&'static str, &Operand<'a>)> {
        let operands = Role::ALL.into_iter().map(|role| (role.description(), &self[role]));
        operands.chain(self.mask.as_ref().map(|mask| ("the mask", mask)))
    }

    /// Those that are on a GPU.
    pub(crate) fn gpus(&self) -> impl Iterator<Item = (&'static str, &'a Device)> {
        self.described().filter_map(|(what, operand)| Some((what, operand.memory.gpu()?)))
    }

    /// The bytes of one system that are in host memory.
    pub(crate) fn host_bytes(&self) -> usize {
        let on_host = self.operands.iter().chain(&self.mask).filter(|it| it.on_host().is_some());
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
        let piece = |operand: Operand<'a>| operand.piece(index, len);
        Self { operands: self.operands.map(piece), mask: self.mask.map(piece), ..*self }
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

/// The element of an operand in a call on `scalar`.
#[inline]
pub(crate) fn element(operand: &lanesolve_ops::Operand, scalar: Scalar) -> ScalarKind {
    operand.scalar(scalar).map_or(ScalarKind::I32, kind)
}

#[inline]
const fn kind(scalar: Scalar) -> ScalarKind {
    match scalar {
        Scalar::F32 => ScalarKind::F32,
        Scalar::F64 => ScalarKind::F64,
        Scalar::C32 => ScalarKind::C32,
        Scalar::C64 => ScalarKind::C64,
    }
}

/// Checks that `op` takes matrices of this size.
#[inline(always)]
pub(crate) fn check_limits(op: Op, size: Dims) -> Result<()> {
    #[cold]
    fn refusal(op: Op, Dims { m, n, lower, .. }: Dims) -> Error {
        let limits = op.limits().to_string();
        match op.limits().is_band() {
            true => Error::Band { op: op.name(), n, diagonals: m, lower, limits },
            false => Error::Limit { op: op.name(), m, n, limits },
        }
    }
    if op.limits().admit(size) { Ok(()) } else { Err(refusal(op, size)) }
}

/// Checks that the statuses are contiguous, since kernels index them by the system's number.
#[inline(always)]
pub(crate) fn statuses<'a>(view: &AnyView<'a>) -> Result<Operand<'a>> {
    let status = view.expect("status", [view.len(), 1, 1])?;
    match gap(&status.geometry) {
        Some(stride) => Err(Error::StatusStride { stride }),
        None => Ok(status),
    }
}

/// For one element of each system: a stride that keeps them from being contiguous, if there is one.
#[inline(always)]
fn gap(geometry: &Geometry) -> Option<isize> {
    let (&Geometry { shape: [systems, ..], system, tile, .. }, width) =
        (geometry, geometry.width());
    if systems.min(width) > 1 && system != 1 {
        return Some(system);
    }
    (systems > width && tile != width as isize).then_some(tile)
}
