//! What can go wrong. Each message is one line, and gives the value and the limit where there are any.

use crate::abi::{Fault, Refusal, internals::ParamKind};
use crate::{Backend, DeviceId};

/// The result of a call into the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call into the runtime failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A selector does not parse.
    #[error("unknown device {selector:?}: {reason}")]
    #[non_exhaustive]
    Selector { selector: String, reason: String },

    /// An environment variable is missing, or has a value that means nothing.
    #[error("{variable} is {value:?}, but must be {expected}")]
    #[non_exhaustive]
    Environment { variable: &'static str, value: String, expected: &'static str },

    /// `local-rank` was asked for outside a parallel job.
    #[error("no local rank: none of {variables} is set; start the program with mpirun or srun")]
    #[non_exhaustive]
    NoLocalRank { variables: String },

    /// A selector or a device is of a kind that cannot run lane groups.
    #[error("{what} is refused: {refusal}")]
    #[non_exhaustive]
    Refused { what: String, refusal: &'static Refusal },

    /// A GPU was named while offloading is disabled.
    #[error("{backend} was asked for, but {variable} disables offloading")]
    #[non_exhaustive]
    OffloadDisabled { backend: Backend, variable: &'static str },

    /// Offloading is mandatory, and no GPU is usable.
    #[error("{variable} makes offloading mandatory, but no GPU is usable: {}", joined(.causes))]
    #[non_exhaustive]
    OffloadMandatory { variable: &'static str, causes: Vec<Error> },

    /// The driver's library is not installed.
    #[error("no {backend} driver: {reason}")]
    #[non_exhaustive]
    NoDriver { backend: Backend, reason: String },

    /// The driver's library lacks a function.
    #[error("the {backend} driver is broken or too old: {reason}; reinstall or update it")]
    #[non_exhaustive]
    MissingSymbol { backend: Backend, reason: String },

    /// The driver's version is not supported.
    #[error("the {backend} driver has version {found}, but {supported} is needed")]
    #[non_exhaustive]
    DriverVersion { backend: Backend, found: String, supported: &'static str },

    /// The driver works, and has no such device.
    #[error("no device {device}: the driver reports {count} device{}", if *.count == 1 { "" } else { "s" })]
    #[non_exhaustive]
    NoDevice { device: DeviceId, count: u32 },

    /// No image of the bundle runs on the device.
    #[error("no image for {what}: {remedy}")]
    #[non_exhaustive]
    NoImage { what: String, remedy: String },

    /// An image has no kernel of this name.
    #[error("the {target} image has no kernel {name:?}")]
    #[non_exhaustive]
    NoKernel { target: &'static str, name: String },

    /// An allocation failed.
    #[error(
        "{device} is out of memory: {requested} bytes were asked for, and {available} are available"
    )]
    #[non_exhaustive]
    OutOfMemory { device: DeviceId, requested: u128, available: u64 },

    /// A quantity is too large for the device or the runtime.
    #[error("{what} is {value}, but the limit on {device} is {limit}")]
    #[non_exhaustive]
    Limit { device: DeviceId, what: &'static str, value: u64, limit: u64 },

    /// A range does not lie in its buffer.
    #[error("the range {start}..{end} does not lie within {len} elements")]
    #[non_exhaustive]
    Range { start: usize, end: usize, len: usize },

    /// The two sides of a copy differ in length.
    #[error("cannot copy {from} elements into {to}")]
    #[non_exhaustive]
    Length { from: usize, to: usize },

    /// Something of one device was used on another.
    #[error("{what} belongs to {owner}, but was used on {device}")]
    #[non_exhaustive]
    WrongDevice { what: &'static str, owner: DeviceId, device: DeviceId },

    /// A launch has too few or too many arguments.
    #[error("kernel {kernel} takes {expected} arguments, but was given {given}")]
    #[non_exhaustive]
    ArgumentCount { kernel: &'static str, expected: usize, given: usize },

    /// An argument of a launch has the wrong type.
    #[error("argument {name} of kernel {kernel} must be {expected:?}, but is {given:?}")]
    #[non_exhaustive]
    ArgumentType { kernel: &'static str, name: &'static str, expected: ParamKind, given: ParamKind },

    /// A kernel was launched in a way that does not suit it.
    #[error("cannot launch kernel {kernel}: {reason}")]
    #[non_exhaustive]
    Launch { kernel: &'static str, reason: &'static str },

    /// A kernel found that it was misused, and stopped. The device stays usable.
    #[error("a kernel stopped on {device}: {fault}")]
    #[non_exhaustive]
    Fault { device: DeviceId, fault: Fault },

    /// A kernel trapped or crashed, which ruins the device's context. Every later call says so.
    #[error(
        "a kernel trapped on {device} and poisoned its context, so the process must restart to \
         use it again ({cause}){}", .fault.map(|fault| format!(": {fault}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    Poisoned { device: DeviceId, cause: String, fault: Option<Fault> },

    /// Any other failure of the driver or, on the host, of the operating system.
    #[error("{backend}: {call} failed: {reason}")]
    #[non_exhaustive]
    Driver { backend: Backend, call: &'static str, reason: String },

    /// The driver's library is installed, but is damaged or lacks a library that it needs.
    #[error("the {backend} driver {library} is installed, but does not load: {reason}")]
    #[non_exhaustive]
    BrokenDriver { backend: Backend, library: String, reason: String },

    /// Memory that was given as a GPU's is not, as far as its driver knows.
    #[error(
        "{what} was given as memory of {device}, which cannot reach {address:#x}; pass host memory \
         as host memory, or allocate it as device, pinned or managed memory"
    )]
    #[non_exhaustive]
    Unreachable { what: &'static str, device: DeviceId, address: u64 },

    /// A call cannot be captured into a graph. It did nothing, and the capture is still valid.
    #[error("the stream on {device} is being captured into a graph, so it cannot {what}")]
    #[non_exhaustive]
    Capturing { device: DeviceId, what: &'static str },

    /// A call found no memory for its own work, such as a kernel's scratch memory or its module.
    #[error("{backend} is out of memory: {call} failed: {reason}")]
    #[non_exhaustive]
    CallOutOfMemory { backend: Backend, call: &'static str, reason: String },
}

impl DeviceId {
    /// Checks that `what`, which belongs to `owner`, may be used here.
    #[inline]
    pub(crate) fn check_owns(self, what: &'static str, owner: Self) -> Result<()> {
        if owner == self { Ok(()) } else { Err(Error::WrongDevice { what, owner, device: self }) }
    }

    #[inline]
    pub(crate) fn check_limit(self, what: &'static str, value: u64, limit: u64) -> Result<()> {
        if value <= limit { Ok(()) } else { Err(Error::Limit { device: self, what, value, limit }) }
    }
}

fn joined(causes: &[Error]) -> String {
    causes.iter().map(Error::to_string).collect::<Vec<_>>().join("; ")
}
