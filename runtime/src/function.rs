//! A kernel that has been checked against a device, and loaded on it.

use std::sync::Arc;

use crate::abi::{Bundle, Image, Kernel, internals::HIDDEN_PARAMS};
use crate::arg::kind_code;
use crate::plugin::{Loaded, MAX_SLOTS};
use crate::selection::check_runs;
use crate::{Backend, Device, Error, Result};

/// A kernel that is ready to launch, from [`Device::function`]. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) device: Device,
    pub(crate) image: &'static Image,
    pub(crate) kernel: &'static Kernel,
    pub(crate) loaded: Loaded,
    /// The [`kind_code`] of each parameter.
    pub(crate) kinds: Arc<[usize]>,
    max_blocks: u32,
}

impl Device {
    /// Makes `kernel`, of `image`, ready to launch. A GPU loads its module on the first request.
    pub fn function(&self, image: &'static Image, kernel: &'static Kernel) -> Result<Function> {
        let (facts, id, params) = (self.facts(), self.id(), kernel.binary.params);
        // Anyone can put kernels into an `Image`, so only the kernel's own target is trusted.
        let is_member = image.kernels.as_ptr_range().contains(&std::ptr::from_ref(kernel));
        if !is_member || kernel.binary.target != image.target {
            return Err(no_kernel(image, kernel.name));
        }
        check_runs(facts, image.target)?;
        for (what, value, limit) in [
            ("a block's number of lanes", kernel.block_lanes, facts.max_block_lanes),
            ("a block's shared memory in bytes", kernel.shared_bytes, facts.max_shared_bytes),
        ] {
            id.check_limit(what, value.into(), limit.into())?;
        }
        let max_params = (MAX_SLOTS - HIDDEN_PARAMS.len()) as u64;
        id.check_limit("a kernel's number of parameters", params.len() as u64, max_params)?;
        if kernel.cooperative && !facts.cooperative {
            let reason = "it has grid barriers, and the device has no cooperative launch";
            return Err(Error::Launch { kernel: kernel.name, reason });
        }
        let max_blocks = match id.backend {
            // A dispatch packet counts lanes, not blocks, in 32 bits.
            Backend::Hip => facts.max_blocks.min(u32::MAX / kernel.block_lanes.max(1)),
            _ => facts.max_blocks,
        };
        let kinds = params.iter().map(|param| kind_code(param.kind)).collect();
        let loaded = self.0.load(kernel)?;
        Ok(Function { device: self.clone(), image, kernel, loaded, kinds, max_blocks })
    }

    /// [`Device::function`] for the kernel called `name` in the best image of `bundle`.
    pub fn function_named(&self, bundle: &'static Bundle, name: &str) -> Result<Function> {
        self.function_in(self.image(bundle)?, name)
    }

    pub(crate) fn function_in(&self, image: &'static Image, name: &str) -> Result<Function> {
        let kernel = image.kernels.iter().find(|kernel| kernel.name == name);
        self.function(image, kernel.ok_or_else(|| no_kernel(image, name))?)
    }
}

fn no_kernel(image: &Image, name: &str) -> Error {
    Error::NoKernel { target: image.target.name, name: name.to_owned() }
}

impl Function {
    /// The device that it is loaded on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its descriptor.
    #[inline]
    pub fn kernel(&self) -> &'static Kernel {
        self.kernel
    }

    /// The largest grid that one launch can have.
    #[inline]
    pub fn max_blocks(&self) -> u32 {
        self.max_blocks
    }

    /// How many of its blocks one multiprocessor holds at once.
    pub fn occupancy(&self) -> Result<u32> {
        // SAFETY: the module stays loaded while its device is open.
        self.device.0.call(|plugin| unsafe { plugin.occupancy(self.kernel, self.loaded) })
    }

    /// The largest grid whose blocks are all resident at once, as a grid barrier needs.
    pub fn max_resident_blocks(&self) -> Result<u32> {
        let resident = self.occupancy()?.saturating_mul(self.device.facts().multiprocessors);
        Ok(resident.min(self.max_blocks))
    }
}
