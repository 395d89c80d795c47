//! What a solver asks of every device that it uses.

use lanesolve_ops::{Flags, Scalar};
use lanesolve_runtime::abi::Kernel;
use lanesolve_runtime::abi::internals::ScalarKind;

use crate::{Error, MAX_ORDER, Options, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) scalar: Scalar,
    pub(crate) n: usize,
    pub(crate) flags: Flags,
    pub(crate) chunk_bytes: usize,
    /// The only kernel that may be used.
    pub(crate) forced: Option<&'static Kernel>,
}

impl Settings {
    #[inline]
    pub(crate) fn new<T: crate::Scalar>(n: usize, options: &Options) -> Result<Self> {
        if !(1..=MAX_ORDER).contains(&n) {
            return Err(Error::Order { n });
        }
        let &Options { flags, chunk_bytes, .. } = options;
        Ok(Self { scalar: scalar::<T>(), n, flags, chunk_bytes, forced: None })
    }
}

/// The table's name for `T`.
#[inline]
pub(crate) const fn scalar<T: crate::Scalar>() -> Scalar {
    if matches!(T::KIND, ScalarKind::F32) { Scalar::F32 } else { Scalar::F64 }
}
