//! Reads an operation's row in the table as the signature of a NumPy generalised ufunc, and checks
//! a call against it.
//!
//! The last axes of an array are its *core*: the operand's rows and columns, without those that the
//! table fixes at 1. The axes before them are its batch, and broadcast.

use std::fmt::Display;

use lanesolve::internals::ops::{Access, Dims, Extent, Flags, Op, Operand, Role, Scalar};

use crate::array::{Array, Axes};
use crate::dtype::Dtype;
use crate::error::{Error, Result};

/// The fields of Python's `Settings`. As plain numbers they also pass through PyTorch and XLA.
pub(crate) type RawSettings = [f64; 2];

/// A flag of this module's own: the given pivots count rows from 0, as SciPy's do. Only a call on
/// the host honours it.
pub(crate) const PIVOTS_FROM_ZERO: u32 = 1 << 31;

/// Bits 16 to 23 of the flags are the lower bandwidth of a band, so they count this.
pub(crate) const ONE_LOWER: u32 = 1 << 16;

pub(crate) fn op_named(name: &str) -> Result<Op> {
    let found = Op::ALL.into_iter().find(|op| op.name() == name);
    found.ok_or_else(|| Error::Value(format!("there is no operation {name:?}")))
}

/// The mask is no operand of the table, but it broadcasts and converts as one. Like the statuses,
/// it has one contiguous integer for each system.
const MASK: Operand = Operand { name: "where", access: Access::Read, ..*STATUS };

pub(crate) const STATUS: &Operand = Op::Solve.operands().last().expect("the statuses come last");

pub(crate) fn is_mask(operand: &Operand) -> bool {
    operand.role == Role::Status && !operand.is_output()
}

/// The mask comes last, and a call may leave it out.
pub(crate) fn inputs(op: Op) -> impl Iterator<Item = &'static Operand> {
    op.operands().iter().filter(|operand| !operand.is_output()).chain([&MASK])
}

/// The statuses come last.
pub(crate) fn outputs(op: Op) -> impl Iterator<Item = &'static Operand> {
    op.operands().iter().filter(|operand| operand.is_output())
}

pub(crate) fn core(operand: &Operand) -> impl DoubleEndedIterator<Item = Extent> {
    operand.extents.into_iter().filter(|&extent| extent != Extent::Fixed(1))
}

/// A call whose inputs fit its operation and each other.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) op: Op,
    pub(crate) flags: Flags,
    pub(crate) tolerance: f64,
    pub(crate) scalar: Scalar,
    pub(crate) dims: Dims,
    pub(crate) batch: Axes<usize>,
    pub(crate) is_masked: bool,
    has_pivots_from_zero: bool,
    /// Whether an input has no elements. No kernel runs then, and every output is zero.
    pub(crate) is_empty: bool,
}

impl Plan {
    pub(crate) fn new(op: Op, arrays: &[Array], [flags, tolerance]: RawSettings) -> Result<Self> {
        let Some(left_out @ (0 | 1)) = inputs(op).count().checked_sub(arrays.len()) else {
            return Err(Error::Value(format!("{} cannot take {} inputs", op.name(), arrays.len())));
        };
        let given = || inputs(op).zip(arrays);
        let numbers = given().filter(|(operand, _)| !operand.role.is_integer());
        let mut plan = Self {
            op,
            flags: Flags::from_bits_truncate(flags as u32),
            tolerance,
            scalar: Dtype::promote(numbers.map(|(_, array)| array.dtype)),
            dims: dims(op, arrays, (flags as u32 / ONE_LOWER) as u8),
            batch: Axes::new(),
            is_masked: left_out == 0,
            has_pivots_from_zero: flags as u32 & PIVOTS_FROM_ZERO != 0,
            is_empty: arrays.iter().any(Array::is_empty),
        };
        for (operand, array) in given() {
            let batch = plan.check_input(operand, array)?;
            if !broadcast(&mut plan.batch, batch) {
                let shapes =
                    given().map(|(it, array)| format!("{} {}", it.name, tuple(&array.shape)));
                let shapes = Vec::from_iter(shapes).join(" and ");
                return Err(Error::Shape(format!("the batches of {shapes} do not broadcast")));
            }
        }
        let (Dims { m, n, .. }, limits) = (plan.dims, op.limits());
        if !plan.is_empty && !limits.admit(plan.dims) {
            let why = format!("the matrices are {m} x {n}, but this function takes {limits}");
            return Err(Error::Shape(why));
        }
        Ok(plan)
    }

    /// The operands of its inputs, and then those of its outputs.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &'static Operand> {
        inputs(self.op).filter(|it| self.is_masked || !is_mask(it)).chain(outputs(self.op))
    }

    /// The type that kernels take an operand in.
    pub(crate) fn dtype(&self, operand: &Operand) -> Dtype {
        operand.scalar(self.scalar).map_or(Dtype::INT32, Dtype::from)
    }

    /// What must be added to an input's integers before a kernel reads them.
    pub(crate) fn bias(&self, operand: &Operand) -> i32 {
        (self.has_pivots_from_zero && operand.role == Role::Pivots && !operand.is_output()).into()
    }

    /// The shape of an operand, for the whole batch.
    pub(crate) fn shape(&self, operand: &Operand) -> Axes<usize> {
        self.batch.iter().copied().chain(core(operand).map(|it| it.of(self.dims))).collect()
    }

    /// Checks an array that the caller gave for an output.
    pub(crate) fn check_output(&self, operand: &Operand, array: &Array) -> Result<()> {
        let (dtype, shape) = (self.dtype(operand), self.shape(operand));
        if array.dtype != dtype {
            Err(Error::Type(format!("out has the type {}, but must have {dtype}", array.dtype)))
        } else if array.shape != shape {
            let (found, shape) = (tuple(&array.shape), tuple(&shape));
            Err(Error::Shape(format!("out has the shape {found}, but must have {shape}")))
        } else if !self.is_empty && !array.is_viewable_as(dtype) {
            Err(Error::Value("out must be aligned, and in the machine's byte order".into()))
        } else {
            Ok(())
        }
    }

    /// Checks an input's type and its core, and gives the shape of its batch.
    fn check_input<'a>(&self, operand: &Operand, array: &'a Array) -> Result<&'a [usize]> {
        let Array { dtype, shape, .. } = array;
        let (name, widest) = (operand.name, self.dtype(operand));
        if dtype.kind > widest.kind {
            let why = format!("{name} has the type {dtype}, which does not convert to {widest}");
            return Err(Error::Type(why));
        }
        let (batch, own) = shape.split_at(shape.len().saturating_sub(core(operand).count()));
        if own.iter().copied().eq(core(operand).map(|it| it.of(self.dims))) {
            return Ok(batch);
        }
        let side = |extent: Extent| match extent {
            Extent::Nrhs => "k".to_owned(),
            _ => extent.of(self.dims).to_string(),
        };
        // A vector arrives here as one column, so its shape is not the one that the user gave.
        if let ([rows, Extent::Nrhs], &[found, 1]) = (operand.extents, &shape[..]) {
            let needed = rows.of(self.dims);
            return Err(Error::Shape(format!(
                "{name} has the length {found}, but must have {needed}"
            )));
        }
        let needed = Vec::from_iter(core(operand).map(side)).join(", ");
        let need = match operand.extents {
            _ if own.len() < core(operand).count() => {
                format!("it must have at least {} dimensions", core(operand).count())
            }
            [Extent::N, Extent::N] => "its last 2 dimensions must be square".to_owned(),
            [_, Extent::Nrhs] => {
                format!("must have (..., {needed}); for a stack of vectors, pass {name}[..., None]")
            }
            _ => format!("must have (..., {needed})"),
        };
        Err(Error::Shape(format!("{name} has the shape {}, but {need}", tuple(shape))))
    }
}

/// Whether writing the result to `out` could change an input before it is read.
pub(crate) fn clobbers(out: &Array, operand: &Operand, input: &Array) -> bool {
    let is_in_place = operand.access == Access::Replaceable && out == input;
    !is_in_place && out.may_overlap(input)
}

/// The sizes that the inputs state first. Any input that disagrees is found afterwards.
fn dims(op: Op, arrays: &[Array], lower: u8) -> Dims {
    let size = |wanted| {
        inputs(op).zip(arrays).find_map(|(operand, array)| {
            let mut sides = core(operand).rev().zip(array.shape.iter().rev());
            sides.find(|&(extent, _)| extent == wanted).map(|(_, &len)| len)
        })
    };
    let n = size(Extent::N).unwrap_or(0);
    let dims = op.size([size(Extent::M).unwrap_or(n), n], lower.into());
    let dims = Dims { nrhs: size(Extent::Nrhs).unwrap_or(0), ..dims };
    Dims { nrhs: op.operand(Role::X).map_or(0, |x| x.extents[1].of(dims)), ..dims }
}

/// Widens `batch` by NumPy's rule so that it also holds `other`, and says whether it could.
fn broadcast(batch: &mut Axes<usize>, other: &[usize]) -> bool {
    while batch.len() < other.len() {
        batch.insert(0, 1);
    }
    batch.iter_mut().rev().zip(other.iter().rev()).all(|(len, &other)| {
        if *len == 1 {
            *len = other;
        }
        other == 1 || other == *len
    })
}

/// A shape, as Python prints it.
fn tuple(shape: &[impl Display]) -> String {
    let items = Vec::from_iter(shape.iter().map(ToString::to_string)).join(", ");
    format!("({items}{})", if shape.len() == 1 { "," } else { "" })
}
