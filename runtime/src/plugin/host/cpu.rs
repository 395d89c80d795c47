//! The facts of this machine's CPU.

use super::affinity::cpu_count;
use crate::facts::Isa;
use crate::{Architecture, DeviceId, Facts};

pub(crate) fn facts() -> Facts {
    let machine = std::env::consts::ARCH;
    Facts {
        id: DeviceId::HOST,
        name: name().unwrap_or_else(|| "CPU".to_owned()),
        architecture: Architecture(Isa::Cpu { machine, features: features(), only: None }),
        memory_bytes: memory_bytes(),
        multiprocessors: cpu_count() as u32,
        max_block_lanes: 1024,
        max_shared_bytes: u32::MAX,
        max_blocks: u32::MAX,
        cooperative: true,
    }
}

pub(super) fn memory_bytes() -> u64 {
    // SAFETY: sysconf has no preconditions.
    let ask = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(u64::MAX);
    ask(libc::_SC_PHYS_PAGES).saturating_mul(ask(libc::_SC_PAGESIZE))
}

/// Those that the CPU has, among the features that the target table names.
#[cfg(target_arch = "x86_64")]
fn features() -> Vec<&'static str> {
    macro_rules! detect {
        ($($name:tt)*) => { [$(is_x86_feature_detected!($name).then_some($name)),*] };
    }
    let detected =
        detect!("avx2" "bmi1" "bmi2" "fma" "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
    detected.into_iter().flatten().collect()
}

#[cfg(target_arch = "x86_64")]
fn name() -> Option<String> {
    use std::arch::x86_64::__cpuid;

    let leaves = 0x8000_0002..=0x8000_0004;
    if __cpuid(0x8000_0000).eax < *leaves.end() {
        return None;
    }
    let words = leaves.map(__cpuid).flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}

#[cfg(not(target_arch = "x86_64"))]
fn features() -> Vec<&'static str> {
    Vec::new()
}

#[cfg(not(target_arch = "x86_64"))]
fn name() -> Option<String> {
    None
}
