//! `cargo xtask build-targets`: the kernels that build.rs embeds, as files, and the device library.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::ensure;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use lanesolve_kernels::internals::{Sizes, catalogue};
use lanesolve_llvm::{Arch, Bundle, Kernel, Target};

use crate::device_library;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Comma-separated targets; `default` stands for the default ones, and `native` for this machine's
    #[arg(long, env = "LANESOLVE_TARGETS", default_value = "default", value_name = "LIST")]
    targets: String,
    /// Comma-separated orders or ranges, such as 2-8, that get kernels of their own
    #[arg(long, env = "LANESOLVE_SIZES", default_value = "default", value_name = "LIST")]
    sizes: String,
    /// Receives TARGET/KERNEL.ll beside the code, manifest.json, and the device library in device/
    #[arg(long, default_value = "target/kernels", value_name = "DIR")]
    out: PathBuf,
    /// Writes the device library alone
    #[arg(long)]
    device_only: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let targets = lanesolve_llvm::internals::targets(&args.targets, std::env::consts::ARCH)?;
    ensure!(!targets.is_empty(), "the list of targets is empty; `default` names the default ones");
    let sizes: Sizes = args.sizes.parse()?;
    let start = Instant::now();
    if !args.device_only {
        write_catalogue(&targets, &sizes, &args.out)?;
    }
    let files = device_library::write(&targets, &sizes, &args.out.join("device"))?;
    println!("device library: {}", files.join(", "));
    println!("wrote {} in {:.1} s", args.out.display(), start.elapsed().as_secs_f64());
    Ok(())
}

fn write_catalogue(targets: &[&'static Target], sizes: &Sizes, out: &Path) -> anyhow::Result<()> {
    let kernels = |target| catalogue(target, sizes).into_iter().map(move |kernel| (target, kernel));
    let bundle =
        compile("catalogue", &targets.iter().copied().flat_map(kernels).collect::<Vec<_>>())?;
    bundle.write(out)?;

    println!("{:<16} {:<13} {:>7} {:>11}", "target", "code", "kernels", "size");
    for (target, kernels) in bundle.images() {
        let code = match target.arch {
            Arch::Nvptx { .. } => "PTX",
            Arch::Amdgcn { .. } => "code objects",
            Arch::Cpu { .. } => "objects",
        };
        let bytes = HumanBytes(kernels.iter().map(|kernel| kernel.code().len() as u64).sum());
        println!("{:<16} {code:<13} {:>7} {:>11}", target.name, kernels.len(), bytes.to_string());
    }
    Ok(())
}

/// Compiles with a progress bar on a terminal.
pub(crate) fn compile(name: &str, kernels: &[(&'static Target, Kernel)]) -> anyhow::Result<Bundle> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let bar = ProgressBar::new(kernels.len() as u64).with_style(style);
    eprintln!("compiling {} kernels", kernels.len());
    let bundle = Bundle::compile(name, kernels, |kernel| {
        bar.set_message(format!("{} {}", kernel.target().name, kernel.name()));
        bar.inc(1);
    });
    bar.finish_and_clear();
    Ok(bundle?)
}
