//! Every environment variable that the runtime reads. An empty one counts as unset, and one is
//! checked only when it is used, so that a stray value cannot break a program that names its device.

use std::ffi::OsString;

use crate::{Error, Result, Selector};

const DEVICE: &str = "LANESOLVE_DEVICE";
const OFFLOAD: [&str; 2] = ["LANESOLVE_OFFLOAD", "OMP_TARGET_OFFLOAD"];

const THREADS: [&str; 3] = ["LANESOLVE_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS"];
pub(crate) const MAX_THREADS: usize = 4096;

/// Slurm's comes last: under `mpirun` in a Slurm job, it has one value for all of a node's ranks.
const LOCAL_RANK: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

/// Whether GPUs may or must be used, and the variable that says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Offload {
    Default,
    Mandatory(&'static str),
    Disabled(&'static str),
}

/// A source of variables.
pub(crate) struct Environment<'a>(pub(crate) &'a dyn Fn(&str) -> Option<OsString>);

impl Environment<'_> {
    pub(crate) const PROCESS: Environment<'static> = Environment(&|name| std::env::var_os(name));

    pub(crate) fn selector(&self) -> Result<Selector> {
        let Some((_, value)) = self.first(&[DEVICE]) else { return Ok(Selector::Auto) };
        value.parse().map_err(|error| match error {
            Error::Selector { selector, reason } => Error::Selector {
                selector,
                reason: format!("{reason} (it was read from {DEVICE})"),
            },
            error => error,
        })
    }

    pub(crate) fn offload(&self) -> Result<Offload> {
        let Some((variable, value)) = self.first(&OFFLOAD) else { return Ok(Offload::Default) };
        match value.trim().to_ascii_lowercase().as_str() {
            "default" => Ok(Offload::Default),
            "mandatory" => Ok(Offload::Mandatory(variable)),
            "disabled" => Ok(Offload::Disabled(variable)),
            _ => Err(Error::Environment {
                variable,
                value,
                expected: "default, mandatory or disabled",
            }),
        }
    }

    pub(crate) fn local_rank(&self) -> Result<u32> {
        let unset = || Error::NoLocalRank { variables: LOCAL_RANK.join(", ") };
        let (variable, value) = self.first(&LOCAL_RANK).ok_or_else(unset)?;
        let rank = value.trim().parse();
        rank.map_err(|_| Error::Environment { variable, value, expected: "a number from 0" })
    }

    /// The first variable that holds a number of threads, and that number. OpenMP's may list one for
    /// each level of nested regions, the outermost first.
    pub(crate) fn threads(&self) -> Option<(&'static str, usize)> {
        THREADS.into_iter().find_map(|variable| {
            let count = self.first(&[variable])?.1.split(',').next()?.trim().parse().ok()?;
            (1..=MAX_THREADS).contains(&count).then_some((variable, count))
        })
    }

    /// Refuses a mistake in our own variable. One in another library's is not ours to report.
    pub(crate) fn check_threads(&self) -> Result<()> {
        match self.first(&THREADS[..1]) {
            Some((variable, value)) if !matches!(value.trim().parse(), Ok(0..=MAX_THREADS)) => {
                Err(Error::Environment { variable, value, expected: "a number from 0 to 4096" })
            }
            _ => Ok(()),
        }
    }

    fn first(&self, variables: &[&'static str]) -> Option<(&'static str, String)> {
        variables.iter().find_map(|&variable| {
            let value = self.0(variable).filter(|value| !value.is_empty())?;
            Some((variable, value.to_string_lossy().into_owned()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asks a question of an environment that is written as `NAME=value NAME=value`.
    fn ask<T>(variables: &str, question: impl Fn(&Environment) -> Result<T>) -> Result<T, String> {
        let pairs: Vec<_> = variables.split(' ').filter_map(|pair| pair.split_once('=')).collect();
        let lookup = |name: &str| pairs.iter().find(|it| it.0 == name).map(|it| it.1.into());
        question(&Environment(&lookup)).map_err(|error| error.to_string())
    }

    #[test]
    fn our_policy_comes_before_that_of_openmp() {
        let [ours, openmp] = OFFLOAD;
        for (variables, expected) in [
            ("", Ok(Offload::Default)),
            ("OMP_TARGET_OFFLOAD=MANDATORY", Ok(Offload::Mandatory(openmp))),
            ("LANESOLVE_OFFLOAD= OMP_TARGET_OFFLOAD=disabled", Ok(Offload::Disabled(openmp))),
            ("LANESOLVE_OFFLOAD=default OMP_TARGET_OFFLOAD=disabled", Ok(Offload::Default)),
            ("LANESOLVE_OFFLOAD=disabled OMP_TARGET_OFFLOAD=?", Ok(Offload::Disabled(ours))),
            (
                "LANESOLVE_OFFLOAD=on",
                Err(r#"LANESOLVE_OFFLOAD is "on", but must be default, mandatory or disabled"#),
            ),
        ] {
            assert_eq!(ask(variables, |it| it.offload()), expected.map_err(str::to_owned));
        }
    }

    #[test]
    fn the_local_rank_comes_from_mpi_before_slurm() {
        let rank = |variables| ask(variables, |it| it.local_rank());
        assert_eq!(rank("SLURM_LOCALID=0 OMPI_COMM_WORLD_LOCAL_RANK=3"), Ok(3));
        assert_eq!(rank("SLURM_LOCALID=0 MPI_LOCALRANKID=2"), Ok(2));
        assert_eq!(rank("SLURM_LOCALID=1"), Ok(1));
        assert!(rank("").unwrap_err().contains("mpirun or srun"));
        assert!(rank("SLURM_LOCALID=x").unwrap_err().starts_with(r#"SLURM_LOCALID is "x""#));
    }

    #[test]
    fn only_our_own_number_of_threads_must_be_valid() {
        let threads = |variables| ask(variables, |it| it.check_threads().map(|()| it.threads()));
        let [ours, rayon, openmp] = THREADS;
        for (variables, expected) in [
            ("", None),
            ("LANESOLVE_THREADS=4096 RAYON_NUM_THREADS=2", Some((ours, 4096))),
            ("LANESOLVE_THREADS=0 RAYON_NUM_THREADS=2 OMP_NUM_THREADS=3", Some((rayon, 2))),
            ("RAYON_NUM_THREADS=many OMP_NUM_THREADS=3,2", Some((openmp, 3))),
            ("OMP_NUM_THREADS=-1", None),
        ] {
            assert_eq!(threads(variables), Ok(expected));
        }
        for bad in ["LANESOLVE_THREADS=-1", "LANESOLVE_THREADS=2,2", "LANESOLVE_THREADS=4097"] {
            assert!(threads(bad).unwrap_err().ends_with("but must be a number from 0 to 4096"));
        }
    }

    #[test]
    fn a_bad_default_selector_names_its_variable() {
        let selector = |variables| ask(variables, |it| it.selector());
        assert_eq!(selector(""), Ok(Selector::Auto));
        assert_eq!(selector("LANESOLVE_DEVICE=host"), Ok(Selector::Host(None)));
        assert!(selector("LANESOLVE_DEVICE=gpu").unwrap_err().contains(DEVICE));
    }
}
