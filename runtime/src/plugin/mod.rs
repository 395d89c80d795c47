//! The plugins for CUDA, HIP and the CPU, behind one [`interface`].

mod cuda;
mod gpu;
mod hip;
pub(crate) mod host;
mod interface;
mod loader;

use std::sync::LazyLock;

pub(crate) use self::interface::*;
use crate::{Backend, Error, Result};

/// The driver of a GPU backend. It is loaded on the first request, and never unloaded.
pub(crate) fn driver(backend: Backend) -> Result<&'static dyn Driver> {
    static CUDA: LazyLock<Result<cuda::Library>> = LazyLock::new(cuda::Library::load);
    static HIP: LazyLock<Result<hip::Library>> = LazyLock::new(hip::Library::load);

    match backend {
        Backend::Cuda => Ok(CUDA.as_ref().map_err(Error::clone)?),
        Backend::Hip => Ok(HIP.as_ref().map_err(Error::clone)?),
        Backend::Host => unreachable!("the host has no driver"),
    }
}
