//! The row of a supported target: which kernels each stage takes, and who checks them.

use std::env::consts::ARCH;
use std::path::PathBuf;

use anyhow::{Context, Result};
use lanesolve_kernels::internals::{Sizes, catalogue};
use lanesolve_llvm::{Arch, Target};
use lanesolve_sim::Sim;
use rayon::prelude::*;

use super::image::{Built, Depth, build, counted};
use super::report::{Cell, Row, Stage};
use super::resources::{self, LEAN_ORDER, LEAN_TARGETS, Resources};
use super::suite::Machine;
use super::{Setting, builtins, costs, cpu};
use crate::nvidia::{PTXAS, shipped_image};
use crate::tool::is_installed;

/// One of each kind of GPU code. Their simulation goes deepest.
const REFERENCE_GPUS: [&str; 3] = ["sm_90", "gfx942", "gfx11-generic"];

struct Job<'a> {
    setting: &'a Setting,
    target: &'static Target,
    folder: PathBuf,
}

pub(super) fn row(setting: &Setting, target: &'static Target) -> Row {
    let job = Job { setting, target, folder: setting.folder.join(target.name) };
    let row = Row::new(target.name, "an earlier stage failed");
    let kernels = job.depth(job.is_shipped()).choose(catalogue(target, &job.sizes()));
    let built = match build(target, kernels, &job.folder) {
        Ok(built) => built,
        Err(error) => return row.with(Stage::Ir, Err(error)),
    };
    let row = row
        .with(Stage::Ir, Cell::Passed(counted(built.len())))
        .with(Stage::Builtins, builtins::check(target, &built));
    let row = match target.arch {
        Arch::Cpu { machine, .. } => return job.cpu(row, machine, &built),
        Arch::Nvptx { sm, .. } => job.nvidia(row, &built, shipped_image(sm)),
        Arch::Amdgcn { .. } => {
            job.measure(row, &built, |it| resources::read_code_object(target, it))
        }
    };
    job.simulate(row).with(Stage::Hardware, job.real_gpu())
}

impl Job<'_> {
    /// `--full` goes one step deeper, and so does a target that `leads` or that was named.
    fn depth(&self, leads: bool) -> Depth {
        let steps = usize::from(self.setting.full) + usize::from(leads || self.setting.is_listed);
        [Depth::One, Depth::Sample, Depth::All][steps]
    }

    fn is_shipped(&self) -> bool {
        self.target.default
    }

    fn is_lean(&self) -> bool {
        LEAN_TARGETS.contains(&self.target.name)
    }

    /// A lean target's limit also binds the kernels that a user can ask for.
    fn sizes(&self) -> Sizes {
        match self.setting.full && self.is_lean() {
            true => format!("default,1-{LEAN_ORDER}").parse().expect("a list of sizes"),
            false => self.setting.sizes.clone(),
        }
    }

    /// Assembles the row's own PTX, and the shipped PTX that its driver would compile.
    fn nvidia(&self, row: Row, own: &[Built], shipped: &'static Target) -> Row {
        let Some(ptxas) = &self.setting.ptxas else {
            let cell = Cell::Missing(PTXAS.absent());
            return row.with(Stage::Assembles, cell.clone()).with(Stage::Registers, cell);
        };
        let depth = if self.setting.full { Depth::All } else { self.depth(self.is_lean()) };
        let kernels = depth.choose(catalogue(shipped, &self.sizes()));
        let others = match self.is_shipped() {
            true => Ok(Vec::new()),
            false => build(shipped, kernels, &self.folder.join("shipped")),
        };
        match others {
            Ok(others) => self.measure(row, own.iter().chain(&others), |kernel| {
                resources::assemble(ptxas, self.target, kernel)
            }),
            Err(error) => row.with(Stage::Assembles, Err(error)),
        }
    }

    fn measure<'k>(
        &self,
        row: Row,
        kernels: impl IntoIterator<Item = &'k Built>,
        measure: impl Fn(&Built) -> Result<Resources> + Sync,
    ) -> Row {
        let measured = Vec::from_iter(kernels)
            .into_par_iter()
            .map(|kernel| Ok((kernel, measure(kernel).with_context(|| kernel.name.clone())?)));
        match measured.collect::<Result<Vec<_>>>() {
            Ok(measured) => row
                .with(Stage::Assembles, Cell::Passed(counted(measured.len())))
                .with(Stage::Registers, resources::judge(self.target, &measured)),
            Err(error) => row.with(Stage::Assembles, Err(error)),
        }
    }

    /// Runs the image that the program picks for this GPU, which may be that of an earlier
    /// architecture or of its family.
    fn simulate(&self, row: Row) -> Row {
        let sim = Sim::new(match self.target.arch {
            Arch::Amdgcn { family: [chip, ..], .. } => chip,
            _ => self.target.name,
        });
        let machine = |sim| Machine::new(&self.setting.program, Some(sim));
        let gpu =
            machine(sim.clone()).gpus().and_then(|mut it| it.pop().context("no GPU appeared"));
        let (selector, image) = match gpu.map(|gpu| (gpu.device, gpu.image)) {
            Ok((selector, Some(image))) => (selector, Target::named(&image).expect("an image")),
            Ok((_, None)) => {
                let reason = "this build has no image for it; see LANESOLVE_TARGETS".into();
                let is_expected = self.is_shipped() || self.is_lean();
                let cell = if is_expected { Cell::Missing(reason) } else { Cell::NotRun(reason) };
                return row.with(Stage::Simulated, cell.clone()).with(Stage::Costs, cell);
            }
            Err(error) => return row.with(Stage::Simulated, Err(error)),
        };
        let is_reference = REFERENCE_GPUS.contains(&self.target.name);
        let depth = match self.setting.full {
            true if is_reference || self.is_shipped() || self.setting.is_listed => Depth::All,
            true => Depth::One,
            false => self.depth(is_reference),
        };
        let chosen = depth.choose(catalogue(image, &self.setting.sizes));
        let groups = ["joins".to_owned()].into_iter();
        let cases: Vec<_> = match depth {
            Depth::All => {
                ["orders", "batch-sizes", "layouts", "lapack-types", "options", "hard", "kernels"]
                    .map(String::from)
                    .into()
            }
            _ => chosen.iter().map(|it| format!("kernels/{}", it.name())).collect(),
        };
        let cases: Vec<_> = groups.chain(cases).collect();
        let costs = match depth > Depth::One && (is_reference || self.setting.is_listed) {
            true => costs::check(image, &chosen, (&sim, &selector), machine),
            false => {
                Ok(Cell::not_run(format!("costs are counted on {}", REFERENCE_GPUS.join(", "))))
            }
        };
        row.with(Stage::Simulated, machine(sim).check(&selector, true, &cases))
            .with(Stage::Costs, costs)
    }

    fn real_gpu(&self) -> Result<Cell> {
        let (machine, name) = (Machine::new(&self.setting.program, None), self.target.name);
        let is_family = matches!(self.target.arch, Arch::Amdgcn { family: [_, ..], .. });
        let gpu = machine.gpus()?.into_iter().find(|gpu| {
            let is_match =
                gpu.architecture == name || is_family && gpu.image.as_deref() == Some(name);
            is_match && !gpu.name.starts_with("Simulated")
        });
        match gpu {
            Some(gpu) => machine.check(&gpu.device, self.setting.full, &[]),
            None => Ok(Cell::not_run("this machine has no such GPU")),
        }
    }

    fn cpu(&self, row: Row, machine: &str, built: &[Built]) -> Row {
        let for_gpus = Cell::not_run("the limits on registers and costs are for GPUs");
        let row = row
            .with(Stage::Registers, for_gpus.clone())
            .with(Stage::Costs, for_gpus)
            .with(Stage::Hardware, self.real_cpu(machine));
        let (cc, qemu) = (cpu::compiler(machine), format!("qemu-{machine}"));
        if !is_installed(&cc) {
            let cell = Cell::Missing(format!("{cc} is not installed"));
            return row.with(Stage::Assembles, cell.clone()).with(Stage::Simulated, cell);
        }
        let driver = match cpu::link(machine, built, built, &self.folder) {
            Ok(driver) => driver,
            Err(error) => return row.with(Stage::Assembles, Err(error)),
        };
        let emulate = || {
            if machine == ARCH {
                return Ok(Cell::not_run("only another machine's code is emulated"));
            } else if matches!(self.target.arch, Arch::Cpu { vector_bytes: 64.., .. }) {
                return Ok(Cell::not_run("qemu has no AVX-512"));
            } else if !is_installed(&qemu) {
                return Ok(Cell::Missing(format!("{qemu} is not installed")));
            }
            let is_baseline = |it: &&Target| matches!(it.arch, Arch::Cpu { features: [], .. });
            let baseline = Target::defaults(ARCH).find(is_baseline).context("no baseline")?;
            let folder = self.folder.join("reference");
            let reference = build(baseline, catalogue(baseline, &self.setting.sizes), &folder)?;
            cpu::compare(&qemu, &driver, &cpu::link(ARCH, &reference, built, &folder)?, built)
        };
        row.with(Stage::Assembles, Cell::Passed(counted(built.len())))
            .with(Stage::Simulated, emulate())
    }

    fn real_cpu(&self, machine: &str) -> Result<Cell> {
        if machine != ARCH {
            return Ok(Cell::not_run(format!("this machine is {ARCH}")));
        }
        let (host, selector) =
            (Machine::new(&self.setting.program, None), format!("host:{}", self.target.name));
        match host.refusal(&selector)? {
            Some(reason) => Ok(Cell::NotRun(reason)),
            None => host.check(&selector, self.setting.full, &[]),
        }
    }
}
