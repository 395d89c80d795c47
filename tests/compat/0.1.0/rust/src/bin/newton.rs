//! Launches the kernels that build/newton.rs defines.

use lanesolve_runtime::abi::Bundle;
use lanesolve_runtime::{Arg, Choice, Device, Result};

/// The kernels, compiled for every target.
pub static BUNDLE: &Bundle = lanesolve_runtime::include_bundle!("newton");

/// The unknowns of a cell, as in build/newton.rs.
pub const N: usize = 6;

/// What Newton's method found.
#[derive(Debug)]
pub struct Solution {
    /// [`N`] values for each cell.
    pub h: Vec<f64>,
    /// The steps that each cell took, or -1 if it did not converge.
    pub steps: Vec<i32>,
}

/// Solves the H-equation for each albedo, with the kernel of this name.
pub fn solve(device: &Device, kernel: &str, albedos: &[f64]) -> Result<Solution> {
    let (function, stream) = (device.function_named(BUNDLE, kernel)?, device.stream()?);
    let count = albedos.len();
    let mut albedo = device.buffer::<f64>(count)?;
    let (h, steps) = (device.buffer::<f64>(count * N)?, device.buffer::<i32>(count)?);
    stream.upload(albedos, &mut albedo)?;

    let per_block = function.kernel().tag("cells").expect("build/newton.rs tags every kernel");
    let blocks = u32::try_from(count.div_ceil(per_block as usize)).expect("fewer than 2³² blocks");
    let args = [Arg::value(count as i64), Arg::read(&albedo), Arg::write(&h), Arg::write(&steps)];
    // SAFETY: the kernels touch `count` cells of each buffer, and nothing else uses the buffers.
    unsafe { stream.launch(&function, blocks, &args)? };

    let mut solution = Solution { h: vec![0.0; count * N], steps: vec![0; count] };
    stream.download(&h, &mut solution.h)?;
    stream.download(&steps, &mut solution.steps)?;
    Ok(solution)
}

fn main() -> Result<()> {
    let device = Choice::new(None, BUNDLE)?.device;
    let albedos = [0.0, 0.999, 0.1, 0.9, 1.5, 0.5, 0.99, 0.2, 0.7];
    for kernel in ["one_lane", "deduced", "supplied", "unsynchronised"] {
        let Solution { h, steps } = solve(&device, kernel, &albedos)?;
        for ((albedo, h), steps) in albedos.iter().zip(h.chunks(N)).zip(steps) {
            println!("{kernel}, albedo {albedo}: {:?} after {steps} steps", h[N - 1]);
        }
    }
    Ok(())
}
