//! The embedded kernels, and which of them can do an operation.

use lanesolve_ops::{Dims, Key, Method, Op, Scalar};
use lanesolve_runtime::Device;
use lanesolve_runtime::abi::{Bundle, Image, Kernel};

use crate::Result;

/// The bundle that every build has: LU, and the kernels that summarise a batch.
pub static CATALOGUE: &Bundle = lanesolve_runtime::include_bundle!("catalogue");

/// Loading a module may wait for the device, which would invalidate a capture.
pub(crate) const UNPREPARED: &str = "load a kernel; call `prepare` before the capture begins";

/// The bundle of each method, unless its feature is off.
static BUNDLES: [Option<&Bundle>; Method::ALL.len()] =
    include!(concat!(env!("OUT_DIR"), "/bundles.rs"));

/// Whether this build has the kernels of `method`.
pub fn is_built(method: Method) -> bool {
    BUNDLES[method as usize].is_some()
}

/// The image of `method` for `device`, unless this build lacks the method.
pub fn image(device: &Device, method: Method) -> Result<Option<&'static Image>> {
    Ok(BUNDLES[method as usize].map(|bundle| device.image(bundle)).transpose()?)
}

/// What a kernel serves, if it is a batch kernel.
pub fn key(kernel: &Kernel) -> Option<Key> {
    Key::from_tags(|name| kernel.tag(name))
}

/// The kernels of `image` that can do `op` at these sizes on `device`, best first. Each comes with
/// the operation that it runs: `op`, or the general one of which `op` is a special case.
pub(crate) fn fitting(
    device: &Device,
    image: &'static Image,
    op: Op,
    scalar: Scalar,
    dims: Dims,
) -> impl Iterator<Item = (&'static Kernel, Key, Op)> {
    let facts = device.facts();
    [Some(op), op.general()].into_iter().flatten().flat_map(move |op| {
        image.kernels.iter().filter_map(move |kernel| {
            let key = kernel.tag(op.name()).and_then(|_| key(kernel))?;
            let fits = key.serves(scalar, dims)
                && kernel.block_lanes <= facts.max_block_lanes
                && kernel.shared_bytes <= facts.max_shared_bytes;
            fits.then_some((kernel, key, op))
        })
    })
}
