//! A device under test, and the one way in which a batch is checked on it: its answer must have
//! the bits of the CPU's, and the CPU's must satisfy the oracle.

use std::sync::Mutex;

use anyhow::{Context, Result};
use lanesolve::internals::{CATALOGUE, Task, kernels, solver_with_kernel};
use lanesolve::runtime::abi::{Image, Kernel};
use lanesolve::{Device, Solver, Stream};

use super::batch::{Answer, Batch, Draw};
use super::call::{Form, call};
use super::number::Real;
use super::oracle;

pub(super) struct Subject {
    pub(super) device: Device,
    pub(super) image: &'static Image,
    pub(super) stream: Stream,
    pub(super) full: bool,
    pub(super) simulated: bool,
}

impl Subject {
    pub(super) fn new(device: Device, full: bool) -> Result<Self> {
        Ok(Self {
            image: device.image(CATALOGUE)?,
            stream: device.stream()?,
            simulated: device.facts().name.starts_with("Simulated"),
            device,
            full,
        })
    }

    /// Whether cases should be as small as they can: a simulator is a million times slower.
    pub(super) fn is_frugal(&self) -> bool {
        self.simulated && !self.full
    }

    /// The systems in a block of the kernel that a solver would choose.
    pub(super) fn block_systems<T: Real>(&self, task: Task, n: usize) -> Result<usize> {
        let kernels = kernels::<T>(&self.device, task, n)?;
        Ok(tag(kernels.first().with_context(|| format!("no kernel for {task:?}"))?, "systems"))
    }

    /// The device's answer, unchecked.
    pub(super) fn answer<T: Real>(&self, batch: &Batch<T>, form: Form) -> Result<Answer<T>> {
        call(&Solver::with_device(batch.n, &self.device)?, &self.stream, batch, form)
    }

    pub(super) fn check<T: Real>(&self, batch: &Batch<T>, form: Form) -> Result<Answer<T>> {
        let check = || verified(batch, self.answer(batch, form)?, true);
        check().with_context(|| format!("{batch}, {form:?}"))
    }

    /// Checks a drawn batch, on `kernel` or on the one that a solver chooses.
    pub(super) fn check_draw<T: Real>(
        &self,
        draw: Draw,
        form: Form,
        kernel: Option<&'static Kernel>,
    ) -> Result<Answer<T>> {
        // The oracle need only see the CPU's answer to these systems once, for all devices.
        static JUDGED: Mutex<Vec<(Draw, &str)>> = Mutex::new(Vec::new());
        let judged = || JUDGED.lock().expect("nothing panics under this lock");
        let key = (Draw { systems: draw.distinct(), ..draw }, T::NAME);

        let batch = draw.batch::<T>();
        let check = || {
            let solver = match kernel {
                Some(kernel) => {
                    solver_with_kernel(draw.n, &self.device, kernel, &Default::default())?
                }
                None => Solver::with_device(draw.n, &self.device)?,
            };
            let is_new = !judged().contains(&key);
            let answer = verified(&batch, call(&solver, &self.stream, &batch, form)?, is_new)?;
            judged().extend(is_new.then_some(key));
            anyhow::Ok(answer)
        };
        check().with_context(|| format!("{batch}, {:?}, seed {}, {form:?}", draw.kind, draw.seed))
    }
}

pub(super) fn verified<T: Real>(
    batch: &Batch<T>,
    answer: Answer<T>,
    asks_oracle: bool,
) -> Result<Answer<T>> {
    let (host, distinct) = (Device::host(), batch.clone().repeated(batch.distinct));
    let solver = Solver::with_device(batch.n, &host)?;
    let reference = call(&solver, &host.stream()?, &distinct, Form::PACKED)?;
    if asks_oracle {
        oracle::judge(&distinct, &reference).context("the CPU's answer")?;
    }
    oracle::compare(batch, &answer, &distinct, &reference)?;
    Ok(answer)
}

/// A tag that every solver kernel has.
pub(super) fn tag(kernel: &Kernel, name: &str) -> usize {
    kernel.tag(name).expect("every kernel has the tag") as usize
}
