//! The check: the same update as one scalar equation, with no matrix and with Rust's own `exp`.

use std::array::from_fn;

use anyhow::{Result, ensure};

use crate::material::{BULK, INITIAL_YIELD, RATE, SATURATION, TWO_MU};
use crate::{Points, Update};

/// Fails at the first point that has not converged, or that disagrees with the radial return.
pub fn check(points: &Points, update: &Update) -> Result<()> {
    for (at, (&strain, &p0)) in points.strain.iter().zip(&points.p0).enumerate() {
        ensure!(update.iterations[at] >= 0, "point {at} has not converged");
        let (found, wanted) = ((update.stress[at], update.p[at]), radial_return(strain, p0));
        let stress_agrees = found.0.iter().zip(wanted.0).all(|(a, b)| (a - b).abs() <= 1e-7);
        ensure!(
            stress_agrees && (found.1 - wanted.1).abs() <= 1e-12,
            "point {at} has the stress and p {found:?}, but the radial return gives {wanted:?}"
        );
    }
    Ok(())
}

/// The stress and p.
fn radial_return(strain: [f64; 6], p0: f64) -> ([f64; 6], f64) {
    let trace: f64 = strain[..3].iter().sum();
    let volumetric = |i| if i < 3 { trace } else { 0.0 };
    let s: [f64; 6] = from_fn(|i| TWO_MU * (strain[i] - volumetric(i) / 3.0));
    let q = (1.5 * s.iter().map(|it| it * it).sum::<f64>()).sqrt();
    let newton = |dp: f64, _| {
        let decay = (-RATE * (p0 + dp)).exp();
        let overstress = q - 1.5 * TWO_MU * dp - (INITIAL_YIELD + SATURATION * (1.0 - decay));
        // An elastic point stays at 0.
        (dp + overstress / (1.5 * TWO_MU + SATURATION * RATE * decay)).max(0.0)
    };
    let dp = (0..10).fold(0.0, newton);
    let shrink = if dp > 0.0 { 1.0 - 1.5 * TWO_MU * dp / q } else { 1.0 };
    (from_fn(|i| shrink * s[i] + BULK * volumetric(i)), p0 + dp)
}
