//! The devices that every test runs on, and the data and the oracle that they share.

use lanesolve_runtime::abi::internals::Arch;
use lanesolve_runtime::abi::{Bundle, Image};
use lanesolve_runtime::{
    Arg, Buffer, Choice, Device, Element, Function, GridState, Result, Stream, include_bundle,
};
use lanesolve_sim::{Probe, Sim};

pub(crate) static KERNELS: &Bundle = include_bundle!("lanes");

/// The simulated GPUs. The build script names their images.
pub(crate) const GPUS: [&str; 4] = ["sm_90", "gfx942", "gfx1100", "gfx1200"];

/// A device, with a stream and one of its images.
pub(crate) struct Rig {
    pub(crate) device: Device,
    pub(crate) image: &'static Image,
    pub(crate) stream: Stream,
    /// Decides the data, and on a GPU the schedules.
    pub(crate) seed: u64,
}

/// Runs `body` on the CPU's best image.
pub(crate) fn on_cpu(body: impl Fn(&Rig)) {
    // The children of a test that also has simulated parts need not repeat this one.
    if !Sim::is_child() {
        // The threads only raise the number of blocks that may be resident.
        body(&Rig::new(Device::host().with_threads(8).unwrap()));
    }
}

/// Runs `body` on the CPU's best image, and on each image that needs no more features than that one.
pub(crate) fn on_each_cpu_image(body: impl Fn(&Rig)) {
    let features = |image: &Image| match image.target.arch {
        Arch::Cpu { features, .. } => Some(features),
        _ => None,
    };
    on_cpu(|best| {
        let has = |feature| features(best.image).unwrap().contains(feature);
        for image in KERNELS.images {
            if features(image).is_some_and(|needed| needed.iter().all(has)) {
                body(&Rig { image, ..Rig::new(Device::host()) });
            }
        }
    });
}

/// Runs `body` on a simulated GPU under each seed, and gives what the simulator printed.
pub(crate) fn on_gpu(gpu: &str, seeds: u64, body: impl Fn(&Rig)) -> Option<String> {
    Sim::new(gpu).env("LANESOLVE_OFFLOAD", "default").test(|| {
        let selector = if gpu.starts_with("sm") { "cuda" } else { "hip" };
        let mut rig = Rig::new(Choice::new(Some(selector), KERNELS).unwrap().device);
        for seed in 0..seeds {
            rig.seed = seed;
            rig.probe().reseed(seed);
            body(&rig);
        }
    })
}

pub(crate) fn on_gpus(seeds: u64, body: impl Fn(&Rig)) {
    for gpu in GPUS {
        on_gpu(gpu, seeds, &body);
    }
}

pub(crate) fn everywhere(seeds: u64, body: impl Fn(&Rig)) {
    on_cpu(&body);
    on_gpus(seeds, &body);
}

impl Rig {
    pub(crate) fn new(device: Device) -> Self {
        let (image, stream) = (device.image(KERNELS).unwrap(), device.stream().unwrap());
        Self { device, image, stream, seed: 0 }
    }

    pub(crate) fn is_nvidia(&self) -> bool {
        self.image.target.name.starts_with("sm")
    }

    pub(crate) fn probe(&self) -> Probe {
        if self.is_nvidia() { Probe::cuda() } else { Probe::hip() }
    }

    pub(crate) fn function(&self, name: &str) -> Function {
        let kernel = self.image.kernels.iter().find(|kernel| kernel.name == name).unwrap();
        self.device.function(self.image, kernel).unwrap()
    }

    pub(crate) fn upload<T: Element>(&self, values: &[T]) -> Buffer<T> {
        let mut buffer = self.device.buffer(values.len()).unwrap();
        self.stream.upload(values, &mut buffer).unwrap();
        buffer
    }

    pub(crate) fn download<T: Element>(&self, buffer: &Buffer<T>) -> Vec<T> {
        let mut values = vec![T::default(); buffer.len()];
        self.stream.download(buffer, &mut values).unwrap();
        values
    }

    /// Launches a kernel in the way that it needs, and waits for it.
    ///
    /// # Safety
    ///
    /// As for [`Stream::launch`].
    pub(crate) unsafe fn run(
        &self,
        function: &Function,
        blocks: u32,
        args: &[Arg<'_>],
    ) -> Result<()> {
        let stream = &self.stream;
        // SAFETY: passed on from the caller.
        unsafe {
            match function.kernel().cooperative {
                true => stream
                    .launch_cooperative(&mut GridState::new(stream, function, blocks)?, args)?,
                false => stream.launch(function, blocks, args)?,
            }
        }
        stream.synchronize()
    }

    /// Numbers of both signs and many magnitudes, so that the order of a sum shows in its bits.
    pub(crate) fn numbers(&self, len: usize) -> Vec<f64> {
        let mut random = fastrand::Rng::with_seed(self.seed);
        (0..len).map(|_| (random.f64() - 0.5) * 2f64.powi(random.i32(-10..10))).collect()
    }
}

/// The order of a sum, as documented: the first part is the largest power of two that leaves a rest.
pub(crate) fn pairwise<T: Copy + std::ops::Add<Output = T>>(terms: &[T]) -> T {
    if let [only] = terms {
        return *only;
    }
    let (left, right) = terms.split_at(terms.len().next_power_of_two() / 2);
    pairwise(left) + pairwise(right)
}

/// The bits of each number, with one pattern for every NaN.
pub(crate) fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| if value.is_nan() { u64::MAX } else { value.to_bits() }).collect()
}
