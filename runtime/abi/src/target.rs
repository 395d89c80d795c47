//! The target table. A new architecture is one row of it.

use crate::{Refusal, TargetError};

/// An architecture that images are built for.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// Its name in `LANESOLVE_TARGETS`. For a GPU, also LLVM's name of the processor.
    pub name: &'static str,
    /// What a device needs in order to run its images.
    #[doc(hidden)]
    pub arch: Arch,
    /// Whether it is built when no targets are named. A CPU target must also match the build.
    pub default: bool,
}

/// The requirements of a target's images.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    /// PTX, which the driver compiles for this compute capability or any later one.
    Nvptx {
        /// Compute capability: 70 is 7.0.
        sm: u32,
        /// The PTX ISA version that the driver must know: 63 is 6.3.
        ptx: u32,
    },
    /// A code object for any setting of `sramecc` and `xnack`.
    Amdgcn {
        /// Lanes in a wave.
        wave: u32,
        /// The code object version: 5 for a named chip, 6 for a family.
        code_object: u32,
        /// The chips that a family target covers; empty for a named chip.
        family: &'static [&'static str],
    },
    /// An object linked into the program.
    Cpu {
        /// As in `std::env::consts::ARCH`.
        machine: &'static str,
        /// What the CPU needs beyond that machine's baseline, as `#[target_feature]` names it.
        features: &'static [&'static str],
        /// The width of a vector register.
        vector_bytes: u32,
    },
}

const fn nvptx(name: &'static str, sm: u32, ptx: u32) -> Target {
    Target { name, arch: Arch::Nvptx { sm, ptx }, default: false }
}

const fn chip(name: &'static str, wave: u32) -> Target {
    Target { name, arch: Arch::Amdgcn { wave, code_object: 5, family: &[] }, default: false }
}

const fn family(name: &'static str, family: &'static [&'static str]) -> Target {
    Target { name, arch: Arch::Amdgcn { wave: 32, code_object: 6, family }, default: false }
}

const fn cpu(
    name: &'static str,
    machine: &'static str,
    vector_bytes: u32,
    features: &'static [&'static str],
) -> Target {
    Target { name, arch: Arch::Cpu { machine, features, vector_bytes }, default: true }
}

const X86_64_V3: &[&str] = &["avx2", "bmi1", "bmi2", "fma"];
const X86_64_V4: &[&str] =
    &["avx2", "bmi1", "bmi2", "fma", "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"];
const RDNA2: &[&str] =
    &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"];
const RDNA3: &[&str] =
    &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"];
const RDNA4: &[&str] = &["gfx1200", "gfx1201"];

impl Target {
    /// Every supported target.
    pub const ALL: &'static [Self] = &[
        nvptx("sm_70", 70, 63).by_default(),
        nvptx("sm_72", 72, 63),
        nvptx("sm_75", 75, 63),
        nvptx("sm_80", 80, 70).by_default(),
        nvptx("sm_86", 86, 71),
        nvptx("sm_87", 87, 74),
        nvptx("sm_88", 88, 90),
        nvptx("sm_89", 89, 78),
        nvptx("sm_90", 90, 78),
        nvptx("sm_100", 100, 86),
        nvptx("sm_101", 101, 86),
        nvptx("sm_103", 103, 88),
        nvptx("sm_110", 110, 90),
        nvptx("sm_120", 120, 87),
        nvptx("sm_121", 121, 88),
        chip("gfx906", 64),
        chip("gfx908", 64),
        chip("gfx90a", 64).by_default(),
        chip("gfx942", 64).by_default(),
        chip("gfx950", 64).by_default(),
        family("gfx10-3-generic", RDNA2).by_default(),
        family("gfx11-generic", RDNA3).by_default(),
        family("gfx12-generic", RDNA4).by_default(),
        chip("gfx1010", 32),
        chip("gfx1011", 32),
        chip("gfx1012", 32),
        chip("gfx1030", 32),
        chip("gfx1031", 32),
        chip("gfx1032", 32),
        chip("gfx1033", 32),
        chip("gfx1034", 32),
        chip("gfx1035", 32),
        chip("gfx1036", 32),
        chip("gfx1100", 32),
        chip("gfx1101", 32),
        chip("gfx1102", 32),
        chip("gfx1103", 32),
        chip("gfx1150", 32),
        chip("gfx1151", 32),
        chip("gfx1152", 32),
        chip("gfx1153", 32),
        chip("gfx1200", 32),
        chip("gfx1201", 32),
        cpu("x86-64", "x86_64", 16, &[]),
        cpu("x86-64-v3", "x86_64", 32, X86_64_V3),
        cpu("x86-64-v4", "x86_64", 64, X86_64_V4),
        cpu("aarch64", "aarch64", 16, &[]),
    ];

    const fn by_default(self) -> Self {
        Self { default: true, ..self }
    }

    /// The target of this name, or why there is none.
    pub fn named(name: &str) -> Result<&'static Self, TargetError> {
        if let Some(refusal) = Refusal::of(name) {
            return Err(TargetError::Refused { name: name.to_owned(), refusal });
        }
        Self::ALL.iter().find(|target| target.name == name).ok_or_else(|| TargetError::Unknown {
            name: name.to_owned(),
            nearest: Self::nearest(name).name,
        })
    }

    /// The targets of a comma-separated list, each once. `default` stands for
    /// [`Target::defaults`] on `machine`.
    pub fn list(list: &str, machine: &str) -> Result<Vec<&'static Self>, TargetError> {
        let mut targets = Vec::new();
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let named = match name {
                "default" => Self::defaults(machine).collect(),
                name => vec![Self::named(name)?],
            };
            for target in named {
                if !targets.contains(&target) {
                    targets.push(target);
                }
            }
        }
        Ok(targets)
    }

    /// The targets that a program for `machine` holds unless others are named.
    pub fn defaults(machine: &str) -> impl Iterator<Item = &'static Self> {
        Self::ALL.iter().filter(move |target| target.default && target.links_into(machine))
    }

    /// Whether a program for `machine` can hold this target's images.
    pub fn links_into(&self, machine: &str) -> bool {
        !matches!(self.arch, Arch::Cpu { machine: own, .. } if own != machine)
    }

    /// Lanes in a warp or wave; none on a CPU.
    pub const fn warp_lanes(&self) -> Option<u32> {
        match self.arch {
            Arch::Nvptx { .. } => Some(32),
            Arch::Amdgcn { wave, .. } => Some(wave),
            Arch::Cpu { .. } => None,
        }
    }

    fn nearest(name: &str) -> &'static Self {
        let name: Vec<char> = name.chars().take(64).flat_map(char::to_lowercase).collect();
        let nearest = Self::ALL.iter().min_by_key(|target| edit_distance(&name, target.name));
        nearest.expect("the table has rows")
    }
}

/// Levenshtein's distance.
fn edit_distance(a: &[char], b: &str) -> usize {
    let mut row: Vec<usize> = (0..=a.len()).collect();
    for (j, letter) in b.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], j + 1);
        for i in 0..a.len() {
            let replace = diagonal + usize::from(a[i] != letter);
            diagonal = row[i + 1];
            row[i + 1] = replace.min(row[i] + 1).min(diagonal + 1);
        }
    }
    row[a.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(list: &str) -> Vec<&'static str> {
        Target::list(list, "aarch64").unwrap().iter().map(|target| target.name).collect()
    }

    #[test]
    fn every_row_is_found_by_its_name() {
        for target in Target::ALL {
            assert_eq!(Target::named(target.name), Ok(target));
        }
    }

    #[test]
    fn lists_extend_the_defaults_without_repeats() {
        assert_eq!(names(" sm_90, gfx942,,sm_90"), ["sm_90", "gfx942"]);
        let extended = names("default,gfx908,sm_70");
        assert_eq!(extended[extended.len() - 2..], ["aarch64", "gfx908"]);
        assert!(!extended.contains(&"x86-64"));
    }

    #[test]
    fn an_unknown_name_gets_the_nearest() {
        for (typed, meant) in [("sm90", "sm_90"), ("GFX90A", "gfx90a"), ("x86_64_v3", "x86-64-v3")]
        {
            let message = Target::named(typed).unwrap_err().to_string();
            assert!(message.contains(typed) && message.ends_with(meant), "{message}");
        }
    }

    #[test]
    fn refusals_name_the_request_the_reason_and_the_remedy() {
        for (name, reason, remedy) in [
            ("sm_61", "no match instruction", "sm_70 or later"),
            ("sm_20", "no match instruction", "sm_70 or later"),
            ("spirv64", "no standard way to stop a kernel", "gfx942"),
            ("OpenCL", "no standard way to stop a kernel", "gfx942"),
            ("sscp", "the target is unknown", "name the architecture"),
            ("nvptx-none", "no lane primitives", "offload with clang"),
        ] {
            let message = Target::named(name).unwrap_err().to_string();
            assert!([name, reason, remedy].iter().all(|part| message.contains(part)), "{message}");
        }
    }

    #[test]
    fn family_targets_are_not_generic_mode() {
        assert!(Target::named("gfx11-generic").is_ok());
    }
}
