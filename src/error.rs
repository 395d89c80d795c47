//! Why a call did not run. A system that cannot be solved is a status, never an error.

use lanesolve_runtime::DeviceId;

use crate::MAX_ORDER;

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call did not run. Each message is one line. A shape is `[systems, rows, columns]`.
///
/// Arguments are checked before anything is written. Only a device that fails during a call
/// leaves the outputs partly written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// The order of the systems is out of range.
    #[error("the order n is {n}, but must be from 1 to {MAX_ORDER}")]
    #[non_exhaustive]
    Order { n: usize },

    /// The rows or the columns of rectangular matrices are out of range.
    #[error("the matrices are {m} x {n}, but each side must be from 1 to {MAX_ORDER}")]
    #[non_exhaustive]
    Sides { m: usize, n: usize },

    /// The operation does not take matrices of the solver's size.
    #[error("the matrices are {m} x {n}, but {op} takes {limits}")]
    #[non_exhaustive]
    Limit { op: &'static str, m: usize, n: usize, limits: String },

    /// An operation does not take bands of this size.
    #[error(
        "the bands have order {n}, and {lower} of {diagonals} diagonals below the main one, but {op} takes {limits}"
    )]
    #[non_exhaustive]
    Band { op: &'static str, n: usize, diagonals: usize, lower: usize, limits: String },

    /// The tolerance that decides a rank is not a size.
    #[error("the tolerance is {given}, but must be a finite number and not negative")]
    #[non_exhaustive]
    Tolerance { given: String },

    /// A proper rotation was asked of matrices that have none.
    #[error("a proper rotation needs real, square matrices, but these are {kind} and {m} x {n}")]
    #[non_exhaustive]
    Proper { m: usize, n: usize, kind: &'static str },

    /// Packed data has the wrong number of elements.
    #[error(
        "{operand} has {len} elements, which is not the shape {expected:?} (systems, rows, columns)"
    )]
    #[non_exhaustive]
    Length { operand: &'static str, len: usize, expected: [usize; 3] },

    /// A view has the wrong shape.
    #[error("{operand} has the shape {found:?}, but needs {expected:?} (systems, rows, columns)")]
    #[non_exhaustive]
    Shape { operand: &'static str, found: [usize; 3], expected: [usize; 3] },

    /// The statuses do not lie side by side.
    #[error("status must be contiguous, but has a stride of {stride}")]
    #[non_exhaustive]
    StatusStride { stride: isize },

    /// The entries of a mask do not lie side by side.
    #[error("the mask must be contiguous, but has a stride of {stride}")]
    #[non_exhaustive]
    MaskStride { stride: isize },

    /// A layout's offsets overflow.
    #[error("the layout of shape {shape:?} reaches beyond any possible memory")]
    #[non_exhaustive]
    TooLarge { shape: [usize; 3] },

    /// A layout reaches past the end of its data.
    #[error("the layout needs {needed} elements, but its data has {len}")]
    #[non_exhaustive]
    PastEnd { needed: usize, len: usize },

    /// Negative strides reach before the start of the data.
    #[error("the layout's negative strides need an offset of {needed}, but it has {offset}")]
    #[non_exhaustive]
    BeforeStart { offset: usize, needed: usize },

    /// A leading dimension is too small.
    #[error("the leading dimension is {leading}, but must be at least {needed}")]
    #[non_exhaustive]
    Padding { leading: usize, needed: usize },

    /// A tile's width is not a power of two.
    #[error("a tile has {width} systems, but must have a power of two, below 2^62")]
    #[non_exhaustive]
    TileWidth { width: usize },

    /// Two entries of an output may be the same element.
    #[error("the entries of an output may overlap: shape {shape:?} has the strides {strides:?}")]
    #[non_exhaustive]
    SelfOverlap { shape: [usize; 3], strides: [isize; 3] },

    /// A layout was given for data that has one.
    #[error("the data already has a layout; start from its slice or buffer")]
    #[non_exhaustive]
    SecondLayout {},

    /// An operand or the stream is on another device than the call.
    #[error("{what} is on {found}, but the call runs on {device}")]
    #[non_exhaustive]
    WrongDevice { what: &'static str, found: DeviceId, device: DeviceId },

    /// The build has no kernel for the call.
    #[error(
        "the {target} image has no kernel for {task} in {scalar} at n = {n}; the cargo feature of the method or of complex numbers is off, or the kernels exceed the device's limits"
    )]
    #[non_exhaustive]
    NoKernel { target: &'static str, task: &'static str, scalar: &'static str, n: usize },

    /// The operands do not fit the operation's row in the table. The typed methods rule this out.
    #[error("{op} needs {operand}, which is missing, read-only or of another type")]
    #[non_exhaustive]
    Operand { op: &'static str, operand: &'static str },

    /// A kernel does not have the parameters that the library passes, which is a bug in the build.
    #[error("the kernel {kernel} does not have the parameters of a batch kernel")]
    #[non_exhaustive]
    Parameters { kernel: &'static str },

    /// The selector, a driver or a device failed.
    #[error(transparent)]
    Runtime(#[from] lanesolve_runtime::Error),
}
