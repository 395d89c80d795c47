//! Which image runs on a device: a pure function of its facts and the images' descriptors.

#[cfg(test)]
mod tests;

use std::fmt;

use crate::abi::{Bundle, Image, Refusal, Target, internals::Arch};
use crate::facts::{Isa, Version};
use crate::{Error, Facts, Result};

/// The first CUDA that compiles each PTX version that a target may ask for.
const CUDA_FOR_PTX: [(u32, Version); 9] = [
    (63, Version(10, 0)),
    (70, Version(11, 0)),
    (71, Version(11, 1)),
    (74, Version(11, 4)),
    (78, Version(11, 8)),
    (86, Version(12, 7)),
    (87, Version(12, 8)),
    (88, Version(12, 9)),
    (90, Version(13, 0)),
];

/// The first HIP that loads each code object version.
const HIP_FOR_CODE_OBJECT: [(u32, Version); 2] = [(5, Version(6, 0)), (6, Version(6, 4))];

/// The chips that HIP 6.0 does not know. Each is missing from the runtime of the release before the
/// one given, so that is a lower bound: AMD may support the chip only from a later release.
const HIP_FOR_CHIP: [(&str, Version); 5] = [
    ("gfx1200", Version(6, 1)),
    ("gfx1201", Version(6, 1)),
    ("gfx1152", Version(6, 4)),
    ("gfx1153", Version(6, 4)),
    ("gfx950", Version(6, 4)),
];

/// Which image of a bundle a device uses, and why it does not use the others.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Selection {
    /// The best image that the device can run, or why there is none.
    pub image: Result<&'static Image>,
    /// Each of the other images.
    pub passed_over: Vec<PassedOver>,
}

impl Selection {
    /// Compares the images of `bundle` for the device that `facts` describes.
    pub fn new(facts: &Facts, bundle: &'static Bundle) -> Self {
        let image = best_image(facts, bundle);
        let best = image.as_ref().ok().map(|image| image.target);
        let others = bundle.images.iter().map(|image| image.target).filter(|&it| Some(it) != best);
        let passed_over = others.filter_map(|target| {
            let reason = score(facts, target).err().or(best.map(Reason::BetterImage))?;
            Some(PassedOver { target, reason })
        });
        Self { passed_over: passed_over.collect(), image }
    }
}

/// An image that was not chosen. It prints as its target and the reason.
#[derive(Clone, Debug)]
pub struct PassedOver {
    /// The image's target.
    pub target: &'static Target,
    reason: Reason,
}

impl PassedOver {
    /// Why it was not chosen.
    pub fn reason(&self) -> String {
        self.reason.to_string()
    }
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.target.name, self.reason)
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Reason {
    #[error("it is for another kind of device")]
    OtherKind,
    #[error("it is for another chip")]
    OtherChip,
    #[error("it needs a later GPU")]
    LaterGpu,
    #[error("it needs {api} {needed} for {format}, and the driver offers {found}")]
    LaterDriver { api: &'static str, format: &'static str, needed: Version, found: Version },
    #[error("the CPU lacks {0}")]
    Feature(&'static str),
    #[error("the selector asks for {}", .0.name)]
    NotAsked(&'static Target),
    #[error("{} suits the device better", .0.name)]
    BetterImage(&'static Target),
}

/// The best image of `bundle` for a device. It allocates only to report an error.
pub(crate) fn best_image(facts: &Facts, bundle: &'static Bundle) -> Result<&'static Image> {
    let compatible =
        bundle.images.iter().filter_map(|it| Some((score(facts, it.target).ok()?, it)));
    match compatible.max_by_key(|&(score, _)| score) {
        Some((_, image)) => Ok(image),
        None => Err(no_image(facts, bundle.images.iter().map(|image| image.target))),
    }
}

/// Checks that a device can run the images of `target`.
pub(crate) fn check_runs(facts: &Facts, target: &'static Target) -> Result<()> {
    score(facts, target).map(drop).map_err(|reason| Error::NoImage {
        what: facts.to_string(),
        remedy: format!("{} cannot run there, since {reason}", target.name),
    })
}

/// How well `target` suits a device (higher is better), or why it cannot run there.
fn score(facts: &Facts, target: &'static Target) -> Result<u32, Reason> {
    match (&facts.architecture.0, target.arch) {
        (&Isa::Nvidia { sm: own, driver }, Arch::Nvptx { sm, ptx }) => {
            if sm > own {
                return Err(Reason::LaterGpu);
            }
            check_driver("CUDA", "its PTX version", first_with(&CUDA_FOR_PTX, ptx), driver)?;
            Ok(sm)
        }
        (Isa::Amd { chip, driver }, Arch::Amdgcn { code_object, family, .. }) => {
            if target.name != chip && !family.contains(&chip.as_str()) {
                return Err(Reason::OtherChip);
            }
            let for_format = first_with(&HIP_FOR_CODE_OBJECT, code_object);
            match HIP_FOR_CHIP.iter().find(|row| row.0 == chip && row.1 >= for_format) {
                Some(&(_, needed)) => check_driver("HIP", "this chip", needed, *driver)?,
                None => check_driver("HIP", "its code object version", for_format, *driver)?,
            }
            Ok(u32::from(family.is_empty()))
        }
        (
            Isa::Cpu { machine: own, features: has, only },
            Arch::Cpu { machine, features, vector_bytes },
        ) if *own == machine => {
            if let Some(feature) = features.iter().find(|feature| !has.contains(feature)) {
                return Err(Reason::Feature(feature));
            }
            match only {
                Some(only) if only.name != target.name => Err(Reason::NotAsked(only)),
                _ => Ok(vector_bytes),
            }
        }
        _ => Err(Reason::OtherKind),
    }
}

fn first_with(table: &[(u32, Version)], format: u32) -> Version {
    let row = table.iter().find(|row| row.0 >= format);
    row.expect("a test checks that the tables cover every target").1
}

fn check_driver(
    api: &'static str,
    format: &'static str,
    needed: Version,
    found: Version,
) -> Result<(), Reason> {
    if found < needed { Err(Reason::LaterDriver { api, format, needed, found }) } else { Ok(()) }
}

/// Says why none of the `built` targets runs on a device, and what would.
#[cold]
fn no_image(facts: &Facts, built: impl Iterator<Item = &'static Target>) -> Error {
    let what = facts.to_string();
    if let Some(refusal) = Refusal::of(&facts.architecture.to_string()) {
        return Error::Refused { what, refusal };
    }
    let buildable = Target::ALL.iter().filter_map(|it| Some((score(facts, it).ok()?, it)));
    let rebuild = buildable
        .max_by_key(|&(score, _)| score)
        .map(|(_, target)| format!("rebuild with LANESOLVE_TARGETS=default,{}", target.name));
    // If no rebuild would help, a later driver may, even for a target that was not built.
    let mut targets = built.chain(Target::ALL.iter().filter(|_| rebuild.is_none()));
    let update = targets.find_map(|target| match score(facts, target) {
        Err(reason @ Reason::LaterDriver { .. }) => {
            Some(format!("{} fits, but {reason}; update the driver", target.name))
        }
        _ => None,
    });
    let remedy = match (update, rebuild) {
        (Some(update), Some(rebuild)) => format!("{update}, or {rebuild}"),
        (Some(remedy), None) | (None, Some(remedy)) => remedy,
        (None, None) => "no supported target runs on it; use another device".to_owned(),
    };
    Error::NoImage { what, remedy }
}
