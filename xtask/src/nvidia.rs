//! What NVIDIA's driver would make of our PTX: the image that it loads, and its machine code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io, mem};

use anyhow::{Context, Result, ensure};
use lanesolve_llvm::{Arch, Target};

use crate::tool::{is_installed, succeed};

/// A program in one of NVIDIA's Python packages.
pub(crate) struct Tool {
    name: &'static str,
    package: &'static str,
    path: &'static str,
}

/// This ptxas takes sm_70 to sm_120. That of CUDA 13 refuses sm_70.
pub(crate) const PTXAS: Tool = Tool {
    name: "ptxas",
    package: "nvidia-cuda-nvcc-cu12==12.9.*",
    path: "nvidia/cuda_nvcc/bin/ptxas",
};
pub(crate) const NVDISASM: Tool = Tool {
    name: "nvdisasm",
    package: "nvidia-cuda-nvdisasm==13.2.*",
    path: "nvidia/cu13/bin/nvdisasm",
};

impl Tool {
    /// The program that its variable names, such as `PTXAS`; or the copy in Cargo's target folder,
    /// which is fetched if asked for; or the one on the path.
    pub(crate) fn find(&self, fetch: bool) -> Result<Option<PathBuf>> {
        let variable = self.name.to_uppercase();
        if let Some(named) = env::var_os(&variable).map(PathBuf::from) {
            ensure!(is_installed(&named), "{variable} is {named:?}, which does not run");
            return Ok(Some(named));
        }
        let xtask = env::current_exe()?;
        let folder = xtask.ancestors().nth(2).context("xtask is in no target folder")?;
        let folder = folder.join(self.name);
        let fetched = folder.join(self.path);
        if fetch && !is_installed(&fetched) {
            let mut pip = Command::new("python3");
            pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", self.package]);
            succeed(pip.arg("--target").arg(folder))
                .with_context(|| format!("cannot fetch {}", self.name))?;
        }
        Ok([fetched, self.name.into()].into_iter().find(|it| is_installed(it)))
    }

    /// What to tell a user who lacks it.
    pub(crate) fn absent(&self) -> String {
        format!("{} is absent; pass --fetch-ptxas, or set {}", self.name, self.name.to_uppercase())
    }
}

/// The latest of the shipped images that a GPU of this compute capability can load.
pub(crate) fn shipped_image(capability: u32) -> &'static Target {
    let loadable = Target::defaults(env::consts::ARCH).filter_map(|target| match target.arch {
        Arch::Nvptx { sm, .. } if sm <= capability => Some((sm, target)),
        _ => None,
    });
    loadable.max_by_key(|it| it.0).expect("the earliest PTX is built by default").1
}

/// The simulator's settings for the PTX of NVIDIA's own compilers, which may write a file in `folder`.
///
/// The driver must be as new as the compiler. And nvcc spells `c ? workspace : nullptr` as a branch,
/// of which ptxas makes a predicate. The simulator would let any lanes run ahead of that branch and
/// join alone, unless it counts costs: a warp then stays together, as it does on hardware.
pub(crate) fn simulator_settings(folder: &Path) -> [(&'static str, OsString); 2] {
    [
        ("LANESOLVE_SIM_DRIVER_VERSION", "13090".into()),
        ("LANESOLVE_SIM_COUNTERS", folder.join("counters.jsonl").into()),
    ]
}

/// What ptxas says of a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Assembly {
    pub(crate) registers: u32,
    pub(crate) spilled_bytes: u32,
    pub(crate) stack_bytes: u32,
    pub(crate) shared_bytes: u32,
    /// The processor time that ptxas took. Other work on the machine changes it less than the clock's.
    pub(crate) time: Duration,
}

/// Assembles the PTX of the kernel `name` into `cubin`.
pub(crate) fn assemble(
    ptxas: &Path,
    arch: &str,
    (name, ptx): (&str, &Path),
    cubin: &Path,
) -> Result<Assembly> {
    let mut command = Command::new(ptxas);
    let (log, time) = timed(command.args(["-v", "-arch", arch, "-o"]).arg(cubin).arg(ptx))?;
    ensure!(log.contains(&format!("entry function '{name}'")), "no entry in\n{log}");
    read_log(&log, time).with_context(|| format!("cannot read the figures in\n{log}"))
}

/// Assembles a module, and gives each kernel's name and figures.
pub(crate) fn assemble_all(
    ptxas: &Path,
    arch: &str,
    ptx: &Path,
) -> Result<Vec<(String, Assembly)>> {
    let (cubin, mut command) = (tempfile::NamedTempFile::new()?, Command::new(ptxas));
    let (log, time) = timed(command.args(["-v", "-arch", arch, "-o"]).arg(cubin.path()).arg(ptx))?;
    let read = |part: &str| Some((part.split_once('\'')?.0.to_owned(), read_log(part, time)?));
    let kernels: Option<_> = log.split("entry function '").skip(1).map(read).collect();
    kernels.with_context(|| format!("cannot read the figures in\n{log}"))
}

/// The listing of a cubin, with each instruction's encoding.
pub(crate) fn disassemble(nvdisasm: &Path, cubin: &Path) -> Result<String> {
    let options = ["--print-instruction-encoding", "--no-dataflow"];
    Ok(String::from_utf8(succeed(Command::new(nvdisasm).args(options).arg(cubin))?.stdout)?)
}

fn read_log(log: &str, time: Duration) -> Option<Assembly> {
    let before = |unit: &str| log.split_once(unit)?.0.split_whitespace().last()?.parse().ok();
    Some(Assembly {
        registers: before(" registers")?,
        spilled_bytes: before(" bytes spill stores")?,
        stack_bytes: before(" bytes stack frame")?,
        shared_bytes: before(" bytes smem").unwrap_or(0),
        time,
    })
}

/// The standard error and the processor time of a command that must succeed.
fn timed(command: &mut Command) -> Result<(String, Duration)> {
    let program = command.get_program().display().to_string();
    let child = command.stderr(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot start {program}"))?;
    let log = io::read_to_string(child.stderr.take().expect("it is piped"));
    // SAFETY: `rusage` holds only integers.
    let (mut status, mut usage) = (0, unsafe { mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are valid, and nothing else waits for this child.
    let waited = unsafe { libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage) };
    ensure!(waited > 0, "cannot wait for {program}: {}", io::Error::last_os_error());
    let log = log?;
    ensure!(status == 0, "{program} failed: {}", log.trim_end());
    let time = |it: libc::timeval| Duration::new(it.tv_sec as u64, 1000 * it.tv_usec as u32);
    Ok((log, time(usage.ru_utime) + time(usage.ru_stime)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_read_from_the_log() {
        let log = "    24 bytes stack frame, 16 bytes spill stores, 8 bytes spill loads\n\
                   ptxas info    : Used 255 registers, used 1 barriers";
        let read = |log: &str| read_log(log, Duration::ZERO);
        let spilled =
            Assembly { registers: 255, spilled_bytes: 16, stack_bytes: 24, ..Assembly::default() };
        assert_eq!(read(log), Some(spilled));
        let with_shared = Assembly { shared_bytes: 21760, ..spilled };
        assert_eq!(read(&format!("{log}, 21760 bytes smem")), Some(with_shared));
        assert_eq!(read("ptxas info    : 0 bytes gmem"), None);
    }

    #[test]
    fn a_failure_carries_the_log() {
        let error =
            timed(Command::new("sh").args(["-c", "echo bad line >&2; exit 1"])).unwrap_err();
        assert_eq!(error.to_string(), "sh failed: bad line");
    }
}
