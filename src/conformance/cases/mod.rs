//! The list of cases. Those of `sweeps`, `masks` and `kernels` cover every operation of the table.

mod band;
mod cholesky;
mod joins;
mod kernels;
mod large;
mod lstsq;
mod lu;
mod masks;
mod qr;
mod spectral;
mod summary;
mod sweeps;

use super::case::Case;
use super::number::Real;
use super::subject::Subject;

/// The cases for a device, in the order in which they run.
pub fn all(subject: &Subject) -> Vec<Case> {
    let mut cases = typed::<f64>();
    cases.extend(typed::<f32>());
    cases.push(Case::new("hard/far-offsets/f32".into(), large::far_offsets));
    cases.extend(kernels::cases(subject));
    cases.extend(joins::cases().into_iter().map(|(name, body)| Case::new(name.into(), body)));
    cases
}

fn typed<T: Real>() -> Vec<Case> {
    let mut table =
        [sweeps::cases::<T>(), lu::cases::<T>(), large::cases::<T>(), masks::cases::<T>()].concat();
    if cfg!(feature = "band") {
        table.extend(band::cases::<T>());
    }
    if cfg!(feature = "cholesky") {
        table.extend(cholesky::cases::<T>());
    }
    if cfg!(feature = "qr") {
        table.extend(qr::cases::<T>());
    }
    if cfg!(feature = "lstsq") {
        table.extend(lstsq::cases::<T>());
    }
    table.extend(spectral::cases::<T>());
    table.into_iter().map(|(name, body)| Case::new(format!("{name}/{}", T::NAME), body)).collect()
}
