//! The constants of the material, which the kernel and its check share. Stresses are in MPa.

const YOUNG: f64 = 200_000.0;
const POISSON: f64 = 0.3;

/// Twice the shear modulus.
pub(crate) const TWO_MU: f64 = YOUNG / (1.0 + POISSON);
pub(crate) const BULK: f64 = YOUNG / (3.0 * (1.0 - 2.0 * POISSON));

/// The yield stress is `INITIAL_YIELD + SATURATION (1 - exp(-RATE p))`.
pub(crate) const INITIAL_YIELD: f64 = 250.0;
pub(crate) const SATURATION: f64 = 200.0;
pub(crate) const RATE: f64 = 1000.0;
