//! A device under test, and the one way in which a batch is checked on it: its answer must have
//! the bits of the CPU's, and the CPU's must satisfy the oracle.

use std::sync::Mutex;

use anyhow::{Context, Result};
use lanesolve_ops::{Dims, Key, Method};
use lanesolve_runtime::abi::internals::Arch;
use lanesolve_runtime::abi::{Image, Kernel};
use lanesolve_runtime::{Backend, Choice, Survey};

use super::batch::{Batch, Operands};
use super::call::{Form, Memory, call};
use super::draw::Draw;
use super::masking::Masking;
use super::number::Real;
use super::oracle;
use super::task::Task;
use crate::catalogue::{CATALOGUE, fitting, image, key};
use crate::{Device, Field, Solver, Stream, open};

/// The devices that a selector stands for, or why one cannot be checked. `host` is the CPU under
/// each of its images, and `auto` is that and every GPU.
pub fn devices(selector: Option<&str>) -> Result<Vec<Result<Device, String>>> {
    let open = |selector: String| open(&selector).map_err(|error| error.to_string());
    let targets = CATALOGUE.images.iter().map(|image| image.target);
    let cpu = targets.filter(|target| matches!(target.arch, Arch::Cpu { .. }));
    let hosts = cpu.map(|target| open(format!("host:{}", target.name)));
    if selector == Some("host") {
        return Ok(hosts.collect());
    }
    if !Choice::allows_host(selector)? {
        return Ok(vec![Ok(Choice::new(selector, CATALOGUE)?.device)]);
    }
    let survey = Survey::new(CATALOGUE)?;
    let ids = survey.devices.iter().map(|(facts, _)| facts.id);
    let gpus = ids.filter(|id| id.backend != Backend::Host).map(|id| open(id.to_string()));
    let absent = survey.unavailable.iter().map(|reason| Err(reason.to_string()));
    Ok(hosts.chain(gpus).chain(absent).collect())
}

/// A device under test.
pub struct Subject {
    /// The device itself.
    pub device: Device,
    /// Its image of each method that this build has.
    pub images: Vec<(Method, &'static Image)>,
    /// A simulator is a million times slower than a GPU, so it gets smaller cases.
    pub simulated: bool,
    pub(super) stream: Stream,
    pub(super) full: bool,
}

impl Subject {
    /// Prepares a device for the `full` suite, or for the quick one.
    pub fn new(device: Device, full: bool) -> Result<Self> {
        let mut images = Vec::new();
        for method in Method::ALL {
            images.extend(image(&device, method)?.map(|image| (method, image)));
        }
        let simulated = device.facts().name.starts_with("Simulated");
        Ok(Self { stream: device.stream()?, device, images, simulated, full })
    }

    /// Whether cases should be as small as they can.
    pub(super) fn is_quick_simulation(&self) -> bool {
        self.simulated && !self.full
    }

    /// Every operation that this build has, or only the first of each method, on real numbers and
    /// then on complex ones.
    pub(super) fn tasks(&self, every: bool) -> Vec<Task> {
        let mut tasks = Vec::new();
        for is_complex in [false, true] {
            for (method, image) in &self.images {
                let mut keys = image.kernels.iter().filter_map(key);
                if keys.any(|key| key.scalar.is_complex() == is_complex) {
                    let ops = method.ops().iter().take(if every { usize::MAX } else { 1 });
                    tasks.extend(ops.map(|&op| Task { op, is_complex }));
                }
            }
        }
        tasks
    }

    /// The kernels that can do `task` at these sizes on this device, best first.
    pub(super) fn kernels<T: Real>(&self, task: Task, dims: Dims) -> Vec<(&'static Kernel, Key)> {
        let images = self.images.iter().filter(|(method, _)| *method == task.op.method());
        let found = images
            .flat_map(|(_, image)| fitting(&self.device, image, task.op, task.scalar::<T>(), dims));
        found.map(|(kernel, key, _)| (kernel, key)).collect()
    }

    /// The systems in a block of the kernel that a solver would choose for the case with `n`
    /// columns. On the CPU a block is one vector.
    pub(super) fn block_systems<T: Real>(&self, task: Task, n: usize) -> Result<usize> {
        let dims = task.size(n);
        let best = self.kernels::<T>(task, dims).first().map(|(_, key)| key.systems as usize);
        best.with_context(|| format!("no kernel for {task:?}"))
    }

    /// The unchecked answer of `kernel`, or of the kernel that a solver chooses.
    pub(super) fn answer<T: Real>(
        &self,
        batch: &Batch<T>,
        form: Form,
        kernel: Option<&'static Kernel>,
    ) -> Result<Operands<T>> {
        answer_on(&self.stream, batch, form, kernel)
    }

    pub(super) fn check<T: Real>(&self, batch: &Batch<T>, form: Form) -> Result<Operands<T>> {
        let answer = self.answer(batch, form, None).and_then(|it| verified(batch, it, true));
        answer.with_context(|| format!("{batch}, {form:?}"))
    }

    pub(super) fn check_draw<T: Real>(
        &self,
        draw: Draw,
        form: Form,
        kernel: Option<&'static Kernel>,
    ) -> Result<()> {
        // The oracle need only see the CPU's answer to these systems once, for all devices.
        static JUDGED: Mutex<Vec<(Draw, &str)>> = Mutex::new(Vec::new());
        let judged = || JUDGED.lock().expect("nothing panics under this lock");
        let Draw { kind, seed, .. } = draw;
        let key = (Draw { systems: draw.distinct(), ..draw }, T::NAME);
        let (batch, is_new) = (draw.batch::<T>(), !judged().contains(&key));
        let answer = self.answer(&batch, form, kernel).and_then(|it| verified(&batch, it, is_new));
        answer.with_context(|| format!("{batch}, {kind:?}, seed {seed}, {form:?}"))?;
        judged().extend(is_new.then_some(key));
        Ok(())
    }
}

/// The unchecked answer of the device that `stream` belongs to.
fn answer_on<T: Real>(
    stream: &Stream,
    batch: &Batch<T>,
    form: Form,
    kernel: Option<&'static Kernel>,
) -> Result<Operands<T>> {
    fn run<T: Real>(
        solver: &Solver<impl Field>,
        stream: &Stream,
        batch: &Batch<T>,
        form: Form,
    ) -> Result<Operands<T>> {
        let host = &Device::host().stream()?;
        let store = |it: Masking| {
            (if it.on_device { stream } else { host }).store(&it.mask(batch.inputs.systems))
        };
        match (form.on_device, form.masking.map(store).transpose()?) {
            (true, None) => call(stream, &solver.on(stream), batch, form),
            (true, Some(mask)) => call(stream, &solver.on(stream).masked(&mask), batch, form),
            (false, None) => call(host, solver, batch, form),
            (false, Some(mask)) => call(host, &solver.masked(&mask), batch, form),
        }
    }
    let (size, device) = (batch.dims, stream.device());
    match batch.is_complex {
        true => run(&Solver::<T::Complex>::with_kernel(size, device, kernel)?, stream, batch, form),
        false => run(&Solver::<T>::with_kernel(size, device, kernel)?, stream, batch, form),
    }
}

/// Gives `answer` back if it is the CPU's, and if the oracle accepts that.
pub(super) fn verified<T: Real>(
    batch: &Batch<T>,
    answer: Operands<T>,
    asks_oracle: bool,
) -> Result<Operands<T>> {
    let (host, distinct) = (Device::host(), batch.select(0..batch.distinct));
    let cpu = answer_on(&host.stream()?, &distinct, Form::PACKED, None)?;
    if asks_oracle {
        oracle::judge(&distinct, &cpu).context("the CPU's answer")?;
    }
    oracle::compare(batch.op, &answer, &cpu.select(0..batch.inputs.systems))?;
    Ok(answer)
}
