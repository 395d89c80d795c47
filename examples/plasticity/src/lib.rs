//! The points of README.md, and the launch of the kernel that build.rs defines.

mod material;
mod radial_return;

use anyhow::Result;
use lanesolve_runtime::abi::Bundle;
use lanesolve_runtime::{Arg, Device, Stream, include_bundle};
pub use radial_return::check;

/// The kernel, compiled for every target.
pub static BUNDLE: &Bundle = include_bundle!("plasticity");

/// The number of points in the example.
pub const COUNT: usize = 200_000;

/// What is given at each point.
pub struct Points {
    /// The trial elastic strain.
    pub strain: Vec<[f64; 6]>,
    /// The plastic strain that has accumulated.
    pub p0: Vec<f64>,
}

/// What is found at each point.
#[derive(Debug)]
pub struct Update {
    /// The stress.
    pub stress: Vec<[f64; 6]>,
    /// The new accumulated plastic strain.
    pub p: Vec<f64>,
    /// The Newton iterations, or -1 if they failed.
    pub iterations: Vec<i32>,
}

impl Points {
    /// The first `count` points of the example.
    pub fn draw(count: usize) -> Self {
        const MODULUS: u64 = 2_147_483_647;
        let mut x = 1;
        let point = |_| {
            let [size, strain @ .., p0] = [(); 8].map(|()| {
                x = 48_271 * x % MODULUS;
                x as f64 / MODULUS as f64
            });
            (strain.map(|u| 0.02 * size * size * (2.0 * u - 1.0)), 0.005 * p0)
        };
        let (strain, p0) = (0..count).map(point).unzip();
        Self { strain, p0 }
    }

    /// Copies the points to `device`, updates them there, and copies the results back.
    pub fn update(&self, device: &Device) -> Result<Update> {
        let (count, stream) = (self.p0.len(), device.stream()?);
        let (mut strain, mut p0) = (device.buffer(6 * count)?, device.buffer(count)?);
        stream.upload(self.strain.as_flattened(), &mut strain)?;
        stream.upload(&self.p0, &mut p0)?;
        let (stress, p, iterations) =
            (device.buffer(6 * count)?, device.buffer(count)?, device.buffer(count)?);
        let arrays = [
            Arg::read(&strain),
            Arg::read(&p0),
            Arg::write(&stress),
            Arg::write(&p),
            Arg::write(&iterations),
        ];
        // SAFETY: each buffer holds `count` points, and nothing else uses it.
        unsafe { launch(&stream, count, arrays)? };

        let mut update = Update::blank(count);
        stream.download(&stress, update.stress.as_flattened_mut())?;
        stream.download(&p, &mut update.p)?;
        stream.download(&iterations, &mut update.iterations)?;
        Ok(update)
    }
}

impl Update {
    /// Room for `count` points, none of which would pass the [`check`].
    pub fn blank(count: usize) -> Self {
        Self {
            stress: vec![[f64::NAN; 6]; count],
            p: vec![f64::NAN; count],
            iterations: vec![-1; count],
        }
    }
}

/// Starts the kernel on the arrays of [`Points`] and then those of [`Update`].
///
/// # Safety
///
/// Each array must hold `count` points. The rest is as for [`Stream::launch`].
pub unsafe fn launch(stream: &Stream, count: usize, arrays: [Arg<'_>; 5]) -> Result<()> {
    let function = stream.device().function_named(BUNDLE, "update")?;
    let per_block = function.kernel().tag("points").expect("build.rs tags the kernel");
    let blocks: u32 = count.div_ceil(per_block as usize).try_into()?;
    let args = [&[Arg::value(count as i64)], &arrays[..]].concat();
    // SAFETY: passed on from the caller.
    Ok(unsafe { stream.launch(&function, blocks, &args) }?)
}
