//! The grammar of selectors: `auto`, `host[:ISA]`, `cuda[:N]` and `hip[:N]`, where N may be
//! `local-rank`. Parsing reads neither the environment nor a driver.

use std::str::FromStr;

use crate::abi::{Refusal, Target, internals::Arch};
use crate::{Error, Result};

/// Which device a user asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selector {
    /// The first usable GPU, or else the host.
    Auto,
    /// The CPU, with its best image or with that of the given target.
    Host(Option<&'static Target>),
    /// An NVIDIA GPU.
    Cuda(Ordinal),
    /// An AMD GPU.
    Hip(Ordinal),
}

/// Which of a driver's GPUs a selector means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ordinal {
    /// This one, from 0.
    Index(u32),
    /// The process's rank on its node, modulo the number of GPUs that it sees.
    LocalRank,
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(selector: &str) -> Result<Self> {
        let lower = selector.trim().to_ascii_lowercase();
        let (kind, detail) = match lower.split_once(':') {
            Some((kind, detail)) => (kind, Some(detail)),
            None => (lower.as_str(), None),
        };
        if let Some(refusal) = Refusal::of(kind).or_else(|| Refusal::of(detail?)) {
            return Err(Error::Refused { what: format!("device {selector:?}"), refusal });
        }
        let parsed = match (kind, detail) {
            ("auto", None) => Ok(Self::Auto),
            ("host", isa) => isa.map(cpu_target).transpose().map(Self::Host),
            ("cuda", number) => ordinal(number).map(Self::Cuda),
            ("hip", number) => ordinal(number).map(Self::Hip),
            _ => Err("use auto, host[:ISA], cuda[:N] or hip[:N], where N may be local-rank".into()),
        };
        parsed.map_err(|reason| Error::Selector { selector: selector.to_owned(), reason })
    }
}

fn ordinal(number: Option<&str>) -> Result<Ordinal, String> {
    match number.unwrap_or("0") {
        "local-rank" => Ok(Ordinal::LocalRank),
        number => (number.parse().map(Ordinal::Index))
            .map_err(|_| "after the colon comes a number from 0, or local-rank".to_owned()),
    }
}

fn cpu_target(isa: &str) -> Result<&'static Target, String> {
    let name = match isa {
        "sse2" => "x86-64",
        "avx2" => "x86-64-v3",
        "avx512" => "x86-64-v4",
        "neon" => "aarch64",
        name => name,
    };
    let cpus = Target::ALL.iter().filter(|target| matches!(target.arch, Arch::Cpu { .. }));
    cpus.clone().find(|target| target.name == name).ok_or_else(|| {
        let names: Vec<_> = cpus.map(|target| target.name).collect();
        format!("the ISA must be one of {}", names.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_parses() {
        let host = |name| Selector::Host(Target::named(name).ok());
        for (text, expected) in [
            ("auto", Selector::Auto),
            ("host", Selector::Host(None)),
            ("host:x86-64-v4", host("x86-64-v4")),
            ("host:avx2", host("x86-64-v3")),
            ("cuda", Selector::Cuda(Ordinal::Index(0))),
            (" CUDA:3 ", Selector::Cuda(Ordinal::Index(3))),
            ("hip:local-rank", Selector::Hip(Ordinal::LocalRank)),
        ] {
            assert_eq!(text.parse(), Ok(expected));
        }
    }

    #[test]
    fn mistakes_and_refusals_name_the_request_and_the_remedy() {
        for (text, remedy) in [
            ("", "use auto, host[:ISA], cuda[:N] or hip[:N]"),
            ("auto:0", "use auto"),
            ("gpu\u{1b}[2J", "use auto"),
            ("cuda:", "a number from 0, or local-rank"),
            ("cuda:-1", "a number from 0"),
            ("hip:4294967296", "a number from 0"),
            ("host:sm_90", "one of x86-64, x86-64-v3, x86-64-v4, aarch64"),
            ("cuda:sm_61", "no match instruction"),
            ("opencl:0", "SPIR-V is not supported"),
            ("level_zero", "SPIR-V is not supported"),
            ("sscp", "generic mode is not supported"),
            ("nvptx-none", "GCC offloading is not supported"),
        ] {
            let message = text.parse::<Selector>().unwrap_err().to_string();
            assert!(
                message.contains(&format!("{text:?}")) && message.contains(remedy),
                "{message}"
            );
        }
    }
}
