//! What a solver asks of every device that it uses.

use lanesolve_ops::{Dims, Flags, Method, Scalar};
use lanesolve_runtime::abi::Kernel;

use crate::{Error, MAX_ORDER, Options, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) scalar: Scalar,
    /// The size of its matrices. Each call has its own number of right-hand sides.
    pub(crate) dims: Dims,
    pub(crate) flags: Flags,
    pub(crate) chunk_bytes: usize,
    /// The only kernel that may be used.
    pub(crate) forced: Option<&'static Kernel>,
}

impl Settings {
    #[inline]
    pub(crate) fn new(scalar: Scalar, dims: Dims, options: &Options) -> Result<Self> {
        let Dims { m, n, .. } = dims;
        let is_dense = [m, n].iter().all(|side| (1..=MAX_ORDER).contains(side));
        if !is_dense && !Method::Band.limits().admit(dims) {
            return Err(if m == n { Error::Order { n } } else { Error::Sides { m, n } });
        }
        let &Options { flags, chunk_bytes, .. } = options;
        Ok(Self { scalar, dims: Dims { nrhs: 0, ..dims }, flags, chunk_bytes, forced: None })
    }
}
