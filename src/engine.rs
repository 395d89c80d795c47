//! A solver's state on one device: the kernel for each operation, and memory that calls reuse.
//!
//! No lock is held while a call runs, so threads do not wait for each other, and a rayon task may
//! call the solver that its pool is already working for.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use lanesolve_ops::{Flags, Op, Role};
use lanesolve_runtime::{Device, Stream};

use crate::call::Call;
use crate::catalogue::{CATALOGUE, fitting, image};
use crate::launch::{Launcher, Scratch};
use crate::operand::Memory;
use crate::pipeline::Pipeline;
use crate::settings::Settings;
use crate::{Error, Result};

const FLAG_SETS: usize = Flags::all().bits() as usize + 1;

#[derive(Debug)]
pub(crate) struct Engine {
    pub(crate) device: Device,
    /// The name of the device's image.
    target: &'static str,
    settings: Settings,
    /// For each operation and each set of flags.
    launchers: [[OnceLock<Launcher>; FLAG_SETS]; Op::ALL.len()],
    /// The host's stream runs its work at once, so one serves every thread. None on a GPU.
    eager: Option<Stream>,
    scratch: Pool<Scratch>,
    pipelines: Pool<Pipeline>,
}

impl Engine {
    pub(crate) fn new(device: &Device, settings: Settings) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            target: device.image(CATALOGUE)?.target.name,
            settings,
            launchers: [const { [const { OnceLock::new() }; FLAG_SETS] }; Op::ALL.len()],
            eager: device.is_host().then(|| device.stream()).transpose()?,
            scratch: Pool::default(),
            pipelines: Pool::default(),
        })
    }

    /// Runs a call that has systems, and whose operands are on the host or on this device.
    #[inline]
    pub(crate) fn run(&self, call: &Call<'_>, stream: Option<&Stream>) -> Result<()> {
        if call.dims().nrhs == 0 {
            return self.clear_status(call, stream);
        }
        let launcher = self.launcher(call.op, call.flags)?;
        match (&self.eager, stream) {
            (Some(eager), stream) => {
                let stream = stream.unwrap_or(eager);
                launcher.launch_on_host(stream, call)?;
                Ok(stream.synchronize()?)
            }
            (None, Some(stream)) if call.host_bytes() == 0 => self.launch(launcher, stream, call),
            (None, after) => self
                .pipelines
                .with(|pipeline| pipeline.run(&self.device, &self.settings, launcher, call, after)),
        }
    }

    fn launch(&self, launcher: &Launcher, stream: &Stream, call: &Call<'_>) -> Result<()> {
        if launcher.needs_scratch() {
            self.scratch.with(|scratch| launcher.launch(stream, call, scratch))
        } else {
            launcher.launch(stream, call, &mut Scratch::default())
        }
    }

    #[inline]
    fn launcher(&self, op: Op, flags: Flags) -> Result<&Launcher> {
        match self.launchers[op as usize][flags.bits() as usize].get() {
            Some(launcher) => Ok(launcher),
            None => self.load(op, flags),
        }
    }

    #[cold]
    fn load(&self, op: Op, flags: Flags) -> Result<&Launcher> {
        let (Settings { scalar, n, forced, .. }, device) = (self.settings, &self.device);
        let absent =
            || Error::NoKernel { target: self.target, task: op.name(), scalar: scalar.name(), n };
        let image = image(device, op.method())?.ok_or_else(absent)?;
        let (kernel, key, runs) = fitting(device, image, op, scalar, n)
            .filter(|(_, key, _)| key.flags.contains(flags))
            .find(|&(kernel, ..)| forced.is_none_or(|forced| std::ptr::eq(forced, kernel)))
            .ok_or_else(absent)?;
        let launcher = Launcher::new(device.function(image, kernel)?, key, runs)?;
        Ok(self.launchers[op as usize][flags.bits() as usize].get_or_init(|| launcher))
    }

    /// Without right-hand sides nothing is computed, so nothing fails.
    #[cold]
    fn clear_status(&self, call: &Call<'_>, stream: Option<&Stream>) -> Result<()> {
        let systems = call.systems();
        match call[Role::Status].memory {
            // SAFETY: a call's statuses are contiguous, and borrowed exclusively.
            Memory::Host(status) => unsafe { status.write_bytes(0, systems) },
            Memory::Gpu(span, origin) => {
                // SAFETY: as above; the span is that of a mutable view.
                let status = unsafe { span.span(origin..origin + systems)?.assume_mut() };
                match stream {
                    Some(stream) => stream.fill(status, 0)?,
                    None => self.pipelines.with(|pipeline| {
                        let stream = pipeline.stream(&self.device)?;
                        stream.fill(status, 0)?;
                        Ok::<_, Error>(stream.synchronize()?)
                    })?,
                }
            }
        }
        Ok(())
    }
}

/// Things that one call at a time uses. There are as many as calls have ever run at once.
#[derive(Debug, Default)]
struct Pool<I>(Mutex<Vec<I>>);

impl<I: Default> Pool<I> {
    fn with<R>(&self, work: impl FnOnce(&mut I) -> R) -> R {
        let mut item = lock(&self.0).pop().unwrap_or_default();
        let result = work(&mut item);
        lock(&self.0).push(item);
        result
    }
}

/// Locks a mutex. Ours guard lists that a panic cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
