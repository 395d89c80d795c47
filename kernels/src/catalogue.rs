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

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use lanesolve_ops::{Key, Scalar};

    use super::*;

    #[test]
    fn no_list_of_sizes_gives_two_kernels_one_name() {
        for list in ["default", "1-64", "default,1-64,rivals"] {
            for target in Target::defaults("x86_64") {
                let (kernels, mut seen) =
                    (catalogue(target, &list.parse().unwrap()), HashSet::new());
                let repeated = kernels.iter().map(Kernel::name).find(|name| !seen.insert(*name));
                assert_eq!(repeated, None, "{list} on {}", target.name);
            }
        }
    }

    fn key(kernel: &Kernel) -> Option<Key> {
        Key::from_tags(|name| kernel.tags().iter().find(|tag| tag.0 == name).map(|tag| tag.1))
    }

    #[test]
    fn one_lane_of_a_gpu_takes_a_spectral_problem_to_order_four() {
        let gpus = Target::defaults("x86_64").filter(|it| it.warp_lanes().is_some());
        for (target, method) in gpus.flat_map(|it| [(it, Method::Eigh), (it, Method::Svd)]) {
            let kernels = bundle(method, target, &Sizes::default());
            for (scalar, n) in Scalar::ALL.into_iter().flat_map(|it| [2, 3, 4].map(|n| (it, n))) {
                let serves = |it: &Key| it.scalar == scalar && (it.min_n..=it.max_n).contains(&n);
                let chosen = kernels.iter().filter_map(key).find(serves).unwrap();
                assert_eq!(chosen.lanes, 1, "{scalar:?} at n = {n} on {}", target.name);
            }
        }
    }
}
