//! The registers and the stack of kernels that inline the C++ header, against those of the same
//! kernels when clang inlines the IR library.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::Build;
use crate::matrix::models::Model;
use crate::matrix::models::clang::Workshop;
use crate::matrix::report::Cell;
use crate::matrix::{Setting, resources};
use crate::nvidia::{self, PTXAS};

/// The most registers that the header may take, in percent of the IR library's.
const PERCENT: u32 = 115;

/// Who solves, the call, the type and the order. The first few are the sample.
const KERNELS: [(&str, &str, &str, u32); 10] = [
    ("thread", "solve", "double, f64", 3),
    ("thread", "solve", "double, f64", 8),
    ("group", "solve", "double, f64", 8),
    ("thread", "solve", "float, f32", 8),
    ("thread", "factor", "double, f64", 8),
    ("group", "solve", "double, f64", 3),
    ("group", "factor", "double, f64", 8),
    ("group", "solve", "double, f64", 16),
    ("group", "solve", "float, f32", 32),
    ("group", "solve", "double, f64", 32),
];
const SAMPLE: usize = 3;

/// Each kernel's registers and bytes of stack.
type Figures = BTreeMap<String, [u32; 2]>;

pub(super) fn judge(setting: &Setting, build: &Build<'_>) -> Result<Cell> {
    let model = build.compiler.model;
    if matches!(model, Model::Cuda(_)) && setting.ptxas.is_none() {
        return Ok(Cell::Missing(PTXAS.absent()));
    }
    let kernels = &KERNELS[..if setting.full { KERNELS.len() } else { SAMPLE }];
    let line = |(who, call, ty, n): &_| format!("{who}({call}, {ty}, {n})\n");
    let lines: String = kernels.iter().map(line).collect();
    let sizes = Vec::from_iter(kernels.iter().map(|it| it.3.to_string())).join(",");
    let own_ptxas = build.compiler.is_nvidia().then(|| build.path.with_file_name("ptxas"));
    let image = build.compile("resources.cu", "resources.inc", &lines)?;
    let ours = count(own_ptxas.as_deref().or(setting.ptxas.as_deref()), model, &image)?;
    let theirs = of_library(setting, model, &sizes, &lines)?;

    let (mut findings, mut figures) = (Vec::new(), Vec::new());
    for (name, [most, _]) in theirs {
        let [registers, stack] = *ours.get(&name).with_context(|| format!("{name} is absent"))?;
        let text = format!("{name}: {registers} registers against {most}, {stack} bytes of stack");
        if stack > 0 || 100 * registers > PERCENT * most {
            findings.push(text.clone());
        }
        figures.push(text);
    }
    anyhow::ensure!(figures.len() == kernels.len(), "only these were counted: {figures:?}");
    Ok(Cell::unless(&findings, figures.join("; ")))
}

/// The IR library's figures, which the rows for one GPU share.
fn of_library(setting: &Setting, model: Model, sizes: &str, lines: &str) -> Result<Figures> {
    static KNOWN: Mutex<Vec<(Model, Figures)>> = Mutex::new(Vec::new());
    let known = || KNOWN.lock().expect("nothing panics under the lock");
    if let Some((_, figures)) = known().iter().find(|it| it.0 == model) {
        return Ok(figures.clone());
    }
    let workshop = Workshop::for_model(model, sizes)?;
    fs::write(workshop.path("resources.inc"), lines)?;
    let image = workshop.compile_kernels(model, "-I. -DIR_LIBRARY", "../header/resources.cu")?;
    let figures = count(setting.ptxas.as_deref(), model, &image)?;
    known().push((model, figures.clone()));
    Ok(figures)
}

fn count(ptxas: Option<&Path>, model: Model, image: &Path) -> Result<Figures> {
    let (Model::Cuda(gpu), Some(ptxas)) = (model, ptxas) else {
        return Ok(resources::read_all(image)?.into_iter().collect());
    };
    let kernels = nvidia::assemble_all(ptxas, gpu, image)?.into_iter();
    Ok(kernels.map(|(name, it)| (name, [it.registers, it.stack_bytes])).collect())
}
