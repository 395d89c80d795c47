//! Takes cases from their kernels' source to their estimates.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use lanesolve_kernels::internals::Sizes;
use lanesolve_llvm::{Kernel, Target};
use lanesolve_ops::Role;
use lanesolve_sim::{ptx, run_alone};
use lanesolve_sim_sass as sass;
use rayon::prelude::*;

use super::batch::Batch;
use super::case::{Case, Choice};
use super::estimate::{Estimate, Workload};
use super::h100;
use crate::nvidia::{self, Assembly};

const SUSPECTS: &str = "the machine code does not do what the PTX does; either \
                        xtask/simulator/sass misreads an instruction, or ptxas has made a mistake";

/// Where kernels come from, and what turns them into machine code.
pub(crate) struct Toolchain {
    pub(crate) image: &'static Target,
    pub(crate) sizes: Sizes,
    pub(crate) ptxas: PathBuf,
    pub(crate) nvdisasm: PathBuf,
}

/// A kernel as an H100's driver would compile it.
pub(crate) struct Machine {
    pub(crate) name: String,
    pub(crate) assembly: Assembly,
    pub(super) block_lanes: u32,
    pub(super) ptx: String,
    pub(super) sass: sass::Kernel,
}

pub(crate) struct Modelled {
    pub(crate) case: Case,
    pub(crate) kernel: Arc<Machine>,
    pub(super) systems: usize,
    pub(super) resident_warps: u32,
    pub(crate) estimate: Estimate,
}

impl Toolchain {
    /// Models each case. Only the kernels that they need are compiled, each once.
    pub(crate) fn model(&self, cases: &[Case]) -> Result<Vec<Result<Modelled>>> {
        let choose = |case: &Case| case.choose(self.image, &self.sizes);
        let choices: Vec<_> = cases.iter().map(choose).collect::<Result<_>>()?;
        let mut kernels = Vec::from_iter(choices.iter().map(|it| &it.kernel));
        kernels.sort_by_key(|it| it.name());
        kernels.dedup_by_key(|it| it.name());
        let compile = |it: &Kernel| self.compile(it).with_context(|| it.name().to_owned());
        let kernels = kernels.into_par_iter().with_max_len(1).map(|it| compile(it).map(Arc::new));
        let kernels: Vec<_> = kernels.collect::<Result<_>>()?;
        let model = |(&case, choice): (&Case, Choice)| {
            let kernel = kernels.iter().find(|it| it.name == choice.kernel.name());
            let kernel = kernel.expect("it was compiled");
            run(case, &choice, kernel).with_context(|| format!("{case}, in {}", kernel.name))
        };
        Ok(cases.par_iter().zip(choices).with_max_len(1).map(model).collect())
    }

    fn compile(&self, kernel: &Kernel) -> Result<Machine> {
        let (folder, name) = (tempfile::tempdir()?, kernel.name());
        let [source, cubin] = ["kernel.ptx", "kernel.cubin"].map(|it| folder.path().join(it));
        let ptx = String::from_utf8(kernel.compile(self.image)?.code().to_vec())?;
        fs::write(&source, &ptx)?;
        Ok(Machine {
            name: name.to_owned(),
            assembly: nvidia::assemble(&self.ptxas, h100::ARCH, (name, &source), &cubin)?,
            block_lanes: kernel.block().lanes(self.image),
            sass: sass::Kernel::parse(&nvidia::disassemble(&self.nvdisasm, &cubin)?)?,
            ptx,
        })
    }
}

/// Runs the PTX and the machine code on the same batch. The counts are only trusted if the results
/// agree, since the meaning of the machine code is inferred.
fn run(case: Case, choice: &Choice, kernel: &Arc<Machine>) -> Result<Modelled> {
    let (batch, &Machine { block_lanes, assembly, .. }) = (Batch::new(case, choice), &**kernel);
    let Assembly { registers, shared_bytes, stack_bytes, .. } = assembly;
    let blocks = batch.blocks;
    let mut launch =
        sass::Launch { blocks, block_lanes, shared_bytes, stack_bytes, ..Default::default() };
    let module = ptx::Module::decode(&kernel.ptx).map_err(|error| anyhow!(error))?;
    let expected = run_alone(&*module.kernels[0], &batch.memory, |address| {
        (launch.global_address, launch.arguments) = (address, batch.arguments(address));
        lanesolve_sim::Launch {
            grid: [blocks, 1, 1],
            block: [block_lanes, 1, 1],
            dynamic_shared_bytes: 0,
            cooperative: false,
            args: launch.arguments.clone(),
        }
    });
    let expected = expected.map_err(|finding| anyhow!("the PTX simulator found: {finding}"))?;
    let mut memory = batch.memory.clone();
    let traces = sass::run(&kernel.sass, &launch, &mut memory);
    let traces = traces.context(SUSPECTS)?;
    if let Some(operand) = batch.difference([&expected, &memory]) {
        bail!("{SUSPECTS}: the values of `{operand}` differ");
    }

    let block_warps = block_lanes.div_ceil(32);
    let workload = Workload {
        systems: batch.systems(),
        resident_blocks: h100::resident_blocks(block_warps, registers, shared_bytes),
        credited_bytes: batch.bytes_per_system(|role| role != Role::Status),
        moved_bytes: batch.bytes_per_system(|_| true),
    };
    Ok(Modelled {
        case,
        kernel: kernel.clone(),
        systems: workload.systems,
        resident_warps: workload.resident_blocks * block_warps,
        estimate: Estimate::new(&kernel.sass.code, &traces, workload),
    })
}
