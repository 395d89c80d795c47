//! Names the LLVM library whose disassembler the front end opens at run time.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    let sysroot = Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout;
    let sysroot = PathBuf::from(String::from_utf8(sysroot)?.trim());
    let prefixes =
        env::var_os("LLVM_SYS_221_PREFIX").map(PathBuf::from).into_iter().chain([sysroot]);
    let mut files = prefixes.flat_map(|prefix| prefix.join("lib").read_dir()).flatten().flatten();
    let found = files.find(|file| file.file_name().to_string_lossy().starts_with("libLLVM.so."));
    // Failing that, the loader looks for the system's.
    let library = found.map_or_else(|| "libLLVM.so.22.1".into(), |file| file.path());
    println!("cargo::rustc-env=LANESOLVE_SIM_LLVM={}", library.display());
    Ok(())
}
