//! Takes the batch of a [`Job`] from files to files.
//!
//! The batch passes through memory one tile at a time. Everything that can be refused is refused
//! before the first tile, and no output takes its name before every output is complete.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, Result};
use lanesolve::internals;
use lanesolve::internals::ops::{Dims, Extent, Flags, Op, Operand, Role, Scalar};
use lanesolve_formats::{self as files, Batch, Output, Tiling, counted, with_native};
use serde::Serialize;

use crate::common::{Common, Outcome};
use crate::compute::{Engine, Tile};
use crate::console::Console;
use crate::job::Job;
use crate::numbers::element;
use crate::summary::{Accuracy, Failures, Suspects};

/// What `--json` prints.
#[derive(Serialize)]
struct Report<'a> {
    command: &'static str,
    device: String,
    image: &'static str,
    dtype: &'static str,
    m: usize,
    n: usize,
    shape: Vec<usize>,
    systems: usize,
    failed: usize,
    #[serde(flatten)]
    failures: &'a Failures,
    #[serde(flatten)]
    suspects: &'a Suspects,
    #[serde(flatten)]
    accuracy: Option<&'a Accuracy>,
    seconds: f64,
    /// The outputs that have no file, by name.
    #[serde(flatten)]
    outputs: BTreeMap<&'static str, Output>,
}

pub(crate) fn run(job: &Job, common: &Common) -> Result<Outcome> {
    let (started, console) = (Instant::now(), common.console);
    let (batch, dims) = job.open(console)?;
    let (systems, extents, scalar) = (batch.systems(), &batch.extents, scalar_of(&batch));
    let engine = Engine::new(job, scalar, dims, systems, common)?;
    let image = internals::image(&engine.device, job.op.method())?
        .with_context(|| format!("this build lacks the cargo feature for {}", job.name))?;
    let image = image.target.name;
    console.detail(format_args!("device {}, image {image}", engine.device.facts()));

    let is_in_json = console.json && job.file(job.result).is_none();
    let mut outputs = Vec::new();
    for operand in job.op.operands().iter().filter(|it| it.is_output()) {
        let (role, file) = (operand.role, job.file(operand.role));
        if file.is_some() || role == job.result || is_in_json && role != Role::Status {
            let (of, entry) = (element(operand, scalar), entry(operand, &batch, dims));
            outputs.push((operand, Output::create(file, of, extents, &entry)?));
        }
    }
    // The result goes last: a file that fails must not leave it on standard output.
    outputs.sort_by_key(|(operand, _)| operand.role == job.result);
    let (failures, suspects, accuracy) = compute(job, &batch, &engine, &mut outputs, console)?;

    let (mut staged, mut in_json, mut shape) = (Vec::new(), BTreeMap::new(), extents.clone());
    for (operand, output) in outputs {
        if operand.role == job.result {
            shape.extend(entry(operand, &batch, dims));
        }
        if is_in_json && job.file(operand.role).is_none() {
            in_json
                .insert(if operand.role == job.result { "result" } else { operand.name }, output);
        } else {
            staged.extend(output.finish()?);
        }
    }
    let report = Report {
        command: job.name,
        device: engine.device.id().to_string(),
        image,
        dtype: scalar.name(),
        m: dims.m,
        n: dims.n,
        shape,
        systems,
        failed: failures.count(),
        failures: &failures,
        suspects: &suspects,
        accuracy: job.verify.then_some(&accuracy),
        seconds: started.elapsed().as_secs_f64(),
        outputs: in_json,
    };
    console.result(&report, |_| Ok(()))?;
    files::commit(&staged)?;

    let Report { command, device, dtype, m, n, seconds, .. } = report;
    let size = match job.op.limits().is_band() {
        true => format!("order {n} with {}", counted(m, "diagonal")),
        false => format!("{m} x {n}"),
    };
    console.say(format_args!(
        "{command}: {} of {size} in {dtype} on {device} ({image}), {seconds:.3} s",
        counted(systems, "system")
    ));
    accuracy.tell(scalar, n, extents, console);
    suspects.tell(scalar, extents, console);
    failures.tell(extents, console);
    Ok(if failures.count() == 0 { Outcome::Success } else { Outcome::SomeFailed })
}

fn inputs(batch: &Batch) -> impl Iterator<Item = (Role, &files::Array)> {
    [(Role::A, &batch.a)].into_iter().chain(batch.b.iter().map(|b| (Role::B, b)))
}

/// The narrowest scalar that holds every input.
fn scalar_of(batch: &Batch) -> Scalar {
    let is_complex = inputs(batch).any(|(_, input)| input.is_complex());
    match inputs(batch).all(|(_, input)| input.is_single()) {
        true => Scalar::of_parts::<f32>(is_complex),
        false => Scalar::of_parts::<f64>(is_complex),
    }
}

/// The shape of one system's output. A column is a vector, and so is the result for a vector B.
fn entry(operand: &Operand, batch: &Batch, dims: Dims) -> Vec<usize> {
    let is_axis = |extent: &Extent| match extent {
        Extent::Nrhs => batch.columns_of_b().is_some(),
        other => *other != Extent::Fixed(1),
    };
    operand.extents.into_iter().filter(is_axis).map(|extent| extent.of(dims)).collect()
}

fn compute(
    job: &Job,
    batch: &Batch,
    engine: &Engine,
    outputs: &mut [(&Operand, Output)],
    console: Console,
) -> Result<(Failures, Suspects, Accuracy)> {
    let fortran = inputs(batch).any(|(_, input)| input.is_fortran());
    let tiling = Tiling::new(&batch.extents, engine.tile_systems(), fortran);
    console.detail(format_args!("tiles of up to {}", counted(tiling.systems(), "system")));

    let (mut tile, mut spare) = (Tile::new(engine, tiling.systems())?, Vec::new());
    let (mut failures, mut accuracy) = (Failures::new(job.failure), Accuracy::default());
    let mut suspects = Suspects::default();
    let noise = job.flags.contains(Flags::CHECK_PIVOTS).then_some(engine.dims.n as i32 + 1);
    let progress = console.progress(batch.systems(), "systems");
    for region in tiling.regions() {
        tile.set_systems(region.len());
        for (role, input) in inputs(batch) {
            let values = &mut tile[role];
            with_native!(values.of(), T => input.read::<T>(&region, values.as_mut_slice(), &mut spare))
                .with_context(|| format!("cannot read the rest of {role:?}"))?;
        }
        engine.run(&mut tile)?;
        let number = |system| region.position(&batch.extents, system);
        suspects.add_noisy_pivots(tile[Role::Status].as_mut_slice(), noise, job.strict, number);
        for (operand, output) in &mut *outputs {
            output.write(&region, &tile[operand.role])?;
        }

        failures.add(tile.statuses(), noise, number);
        if job.op == Op::Determinant {
            suspects.add_determinants(engine.scalar, &tile, number);
        }
        if job.op == Op::LeastSquares {
            suspects.add_ranks(engine.dims.m.min(engine.dims.n), &tile, number);
        }
        if job.verify {
            accuracy.add(engine, &tile, number)?;
        }
        progress.inc(region.len() as u64);
    }
    Ok((failures, suspects, accuracy))
}
