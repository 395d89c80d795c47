//! `cargo xtask model`: counts what a GPU kernel's machine code executes, and models its speed on
//! an H100. docs/gpu-performance.md gives the method and its assumptions.

mod batch;
pub(crate) mod case;
mod estimate;
mod h100;
pub(crate) mod measure;
mod report;
#[cfg(test)]
mod tests;
mod timing;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use lanesolve_kernels::internals::Sizes;
use lanesolve_llvm::{Arch, Target};
use lanesolve_ops::{Flags, Op, Scalar};

use self::case::{Case, Layout};
use self::measure::Toolchain;
use crate::nvidia::{NVDISASM, PTXAS, Tool, shipped_image};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The orders, such as 3,8-12
    #[arg(short, long = "orders", default_value = "3,8,16,32,64", value_name = "LIST")]
    n: Sizes,
    /// The rows of rectangular matrices, whose columns -n then gives
    #[arg(long, value_name = "M")]
    rows: Option<u32>,
    /// f64, f32, or both
    #[arg(long, default_value = "f64", value_delimiter = ',', value_name = "LIST", value_parser = scalar)]
    types: Vec<Scalar>,
    /// The operations, such as solve,factor,substitute,inverse
    #[arg(long, default_value = "solve", value_delimiter = ',', value_name = "LIST", value_parser = op)]
    ops: Vec<Op>,
    /// How the operands lie in memory
    #[arg(long, default_value = "rows", value_delimiter = ',', value_name = "LIST")]
    layouts: Vec<Layout>,
    /// The right-hand sides of a solve or a substitution
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1024))]
    nrhs: u32,
    /// Asks for the check of the pivots
    #[arg(long)]
    check_pivots: bool,
    /// Asks for equilibration
    #[arg(long)]
    equilibrate: bool,
    /// Draws the entries from a few small integers, so that many pivots tie
    #[arg(long)]
    ties: bool,
    /// The catalogue, as in LANESOLVE_SIZES
    #[arg(long, default_value = "default", value_name = "LIST")]
    sizes: Sizes,
    /// The PTX to start from, such as sm_70 [default: the shipped image that an H100 loads]
    #[arg(long, value_name = "TARGET", value_parser = Target::named)]
    image: Option<&'static Target>,
    /// Adds the percentage that each resource would allow by itself
    #[arg(long)]
    bounds: bool,
    /// Writes each kernel's PTX, and each case's opcodes and machine code with their counts
    #[arg(long, value_name = "DIR")]
    listings: Option<PathBuf>,
    /// Installs NVIDIA's assembler and disassembler into target/, with pip
    #[arg(long)]
    fetch_ptxas: bool,
}

pub(crate) fn main(args: &Args) -> Result<()> {
    let (cases, image) = (args.cases(), args.image.unwrap_or(shipped_image(h100::CAPABILITY)));
    ensure!(!cases.is_empty(), "-n names no order; give numbers, such as 3,8-12");
    let is_loadable = matches!(image.arch, Arch::Nvptx { sm, .. } if sm <= h100::CAPABILITY);
    ensure!(is_loadable, "an H100 cannot load the image for {}", image.name);
    let find = |tool: Tool| tool.find(args.fetch_ptxas)?.with_context(|| tool.absent());
    let toolchain = Toolchain {
        image,
        sizes: args.sizes.clone(),
        ptxas: find(PTXAS)?,
        nvdisasm: find(NVDISASM)?,
    };

    let results = toolchain.model(&cases)?.into_iter();
    let modelled = Vec::from_iter(results.flat_map(|it| it.inspect_err(|it| eprintln!("{it:#}"))));
    println!("{} The image is {}, assembled for {}.", report::CAVEAT, image.name, h100::ARCH);
    print!("\n{}", report::table(&modelled, args.bounds));
    if let Some(folder) = &args.listings {
        let write = |name: String, text: &str| {
            let written =
                fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(&name), text));
            written.with_context(|| format!("cannot write {name} in {}", folder.display()))
        };
        for it in &modelled {
            write(format!("{}.sass", it.case), &report::listing(it))?;
            write(format!("{}.ptx", it.kernel.name), &it.kernel.ptx)?;
        }
    }
    ensure!(modelled.len() == cases.len(), "{} cases failed", cases.len() - modelled.len());
    Ok(())
}

impl Args {
    fn cases(&self) -> Vec<Case> {
        let (mut cases, mut flags) = (Vec::new(), Flags::empty());
        flags.set(Flags::CHECK_PIVOTS, self.check_pivots);
        flags.set(Flags::EQUILIBRATE, self.equilibrate);
        for &op in &self.ops {
            let (nrhs, flags, has_ties) = (self.nrhs, flags & op.flags(), self.ties);
            for &scalar in &self.types {
                for &layout in &self.layouts {
                    let case = |n| Case {
                        m: self.rows.unwrap_or(n),
                        nrhs,
                        flags,
                        has_ties,
                        ..Case::new(op, scalar, n, layout)
                    };
                    cases.extend(self.n.listed().map(case));
                }
            }
        }
        cases
    }
}

fn scalar(name: &str) -> Result<Scalar> {
    Scalar::ALL.into_iter().find(|it| it.name() == name).context("expected f64, f32, c64 or c32")
}

fn op(name: &str) -> Result<Op> {
    let found = Op::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name));
    found.with_context(|| {
        format!("expected one of {}", Op::ALL.map(Op::name).join(", ").to_lowercase())
    })
}
