//! The kernels that lanesolve ships, method by method.

use lanesolve_llvm::{Kernel, Target};
use lanesolve_ops::Method;

use crate::batch::{list_kernel, summary_kernels};
use crate::sizes::Sizes;
use crate::{band, cholesky, lstsq, lu, qr, spectral};

/// The kernels of one method for a target. The library takes the first that fits a call, so each
/// method lists its best kernels first.
pub fn bundle(method: Method, target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    match method {
        // Every build has LU, so its bundle also holds the kernels that all methods share.
        Method::Lu => [lu::kernels(target, sizes), shared_kernels(target, sizes)].concat(),
        Method::Band => band::kernels(target, sizes),
        Method::Cholesky => cholesky::kernels(target, sizes),
        Method::Qr => qr::kernels(target, sizes),
        Method::LeastSquares => lstsq::kernels(target, sizes),
        Method::Eigh => spectral::eigh::kernels(target, sizes),
        Method::Svd => spectral::svd::kernels(target, sizes),
    }
}

fn shared_kernels(target: &Target, sizes: &Sizes) -> Vec<Kernel> {
    let list = target.warp_lanes().map(|_| list_kernel());
    summary_kernels(sizes).into_iter().chain(list).collect()
}

/// The kernels of all methods for a target.
pub fn catalogue(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    Method::ALL.into_iter().flat_map(|method| bundle(method, target, sizes)).collect()
}
