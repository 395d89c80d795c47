//! The list in `LANESOLVE_TARGETS`, and the targets that `native` stands for.

use std::path::Path;
use std::{env, fs};

use inkwell::targets::TargetMachine;
use lanesolve_abi::{Target, internals::Arch};

use super::Error;
use crate::machine::llvm_feature;

/// Files that exist where NVIDIA's driver has a GPU: on Linux, in a container, and under WSL.
const NVIDIA_FILES: [&str; 3] =
    ["proc/driver/nvidia/version", "dev/nvidiactl", "usr/lib/wsl/lib/libcuda.so.1"];
/// AMD's kernel driver describes each processor in a folder below this one.
const AMD_NODES: &str = "sys/class/kfd/kfd/topology/nodes";

/// The targets of a comma-separated list, for a program that runs on the architecture `machine`.
///
/// `native` stands for this machine's best CPU target, the baseline, and those of its GPUs.
pub fn targets(list: &str, machine: &str) -> Result<Vec<&'static Target>, Error> {
    let expand = |name: &str| match name.trim() {
        "native" if machine != env::consts::ARCH => Err(Error::Setting(format!(
            "the target `native` means this {} machine, but the build is for {machine}; name that \
             machine's targets instead",
            env::consts::ARCH
        ))),
        "native" => {
            let features = TargetMachine::get_host_cpu_features().to_string();
            Ok([gpus(Path::new("/")), cpus(machine, &features)].concat().join(","))
        }
        name => Ok(name.to_owned()),
    };
    let names: Vec<_> = list.split(',').map(expand).collect::<Result<_, _>>()?;
    Ok(Target::list(&names.join(","), machine)?)
}

/// The baseline and the best target of a CPU with these LLVM features.
fn cpus(machine: &str, present: &str) -> Vec<&'static str> {
    let has = |feature: &&str| present.split(',').any(|it| it == llvm_feature(feature));
    let runs = |target: &&Target| matches!(target.arch, Arch::Cpu { features, .. } if features.iter().all(has));
    // The table lists a machine's targets from the baseline up.
    let names: Vec<_> = Target::defaults(machine).filter(runs).map(|it| it.name).collect();
    names.first().into_iter().chain(names.last()).copied().collect()
}

/// The targets of the GPUs that the file system at `root` shows. A chip without one is left out.
fn gpus(root: &Path) -> Vec<&'static str> {
    let has_nvidia = NVIDIA_FILES.iter().any(|file| root.join(file).exists());
    let nodes = fs::read_dir(root.join(AMD_NODES)).into_iter().flatten().flatten();
    let chips: Vec<_> = nodes.filter_map(|node| amd_chip(&node.path())).collect();
    let is_installed = |target: &&Target| match target.arch {
        // The driver compiles the default PTX for any supported GPU.
        Arch::Nvptx { .. } => has_nvidia && target.default,
        _ => chips.iter().any(|chip| chip == target.name),
    };
    Target::ALL.iter().filter(is_installed).map(|target| target.name).collect()
}

/// The name of a node's chip. The driver writes gfx90a, which is version 9.0.10, as 90010.
fn amd_chip(node: &Path) -> Option<String> {
    let properties = fs::read_to_string(node.join("properties")).ok()?;
    let version = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version: u32 = version.parse().ok()?;
    Some(format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cpu_gets_the_baseline_and_its_best_target() {
        let avx2 = "+avx2,+bmi,+bmi2,+fma,-avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl";
        assert_eq!(cpus("x86_64", avx2), ["x86-64", "x86-64-v3"]);
        assert_eq!(cpus("x86_64", &avx2.replace('-', "+")), ["x86-64", "x86-64-v4"]);
        assert_eq!(cpus("x86_64", "+avx2,-fma"), ["x86-64", "x86-64"]);
    }

    #[test]
    fn gpus_are_found_in_their_drivers_files() {
        let root = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| super::super::write(&root.path().join(file), text);
        assert!(gpus(root.path()).is_empty());
        // A CPU, two MI250s, an RX 7900, and the integrated gfx90c, which is not supported.
        for (node, version) in [0, 90010, 90010, 110000, 90012].iter().enumerate() {
            let text = format!("simd_count 4\ngfx_target_version {version}\nvendor_id 4098\n");
            write(&format!("{AMD_NODES}/{node}/properties"), &text).unwrap();
        }
        assert_eq!(gpus(root.path()), ["gfx90a", "gfx1100"]);
        write("dev/nvidiactl", "").unwrap();
        assert_eq!(gpus(root.path()), ["sm_70", "sm_80", "gfx90a", "gfx1100"]);
    }

    #[test]
    fn native_joins_a_list_but_not_a_cross_build() {
        let listed = targets("gfx908, native", env::consts::ARCH).unwrap();
        assert_eq!(listed[0].name, "gfx908");
        assert!(listed.iter().any(|it| matches!(it.arch, Arch::Cpu { features: [], .. })));
        let other = if cfg!(target_arch = "x86_64") { "aarch64" } else { "x86_64" };
        let message = targets("native", other).unwrap_err().to_string();
        assert!(message.contains(&format!("the build is for {other}")), "{message}");
    }
}
