//! A solver's state on one device: the kernel for each task, and memory that calls reuse.
//!
//! No lock is held while a call runs, so threads do not wait for each other, and a rayon task may
//! call the solver that its pool is already working for.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use lanesolve_runtime::abi::{Image, Kernel};
use lanesolve_runtime::{Device, Stream};

use crate::catalogue::{CATALOGUE, Task, fitting};
use crate::launch::{Launcher, Scratch};
use crate::operand::{Call, Memory};
use crate::pipeline::Pipeline;
use crate::{Error, Result, Scalar};

/// What a solver asks of each of its engines.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) n: usize,
    pub(crate) threads: usize,
    pub(crate) chunk_bytes: usize,
    /// The only kernel that may be used.
    pub(crate) forced: Option<&'static Kernel>,
}

#[derive(Debug)]
pub(crate) struct Engine<T> {
    pub(crate) device: Device,
    image: &'static Image,
    settings: Settings,
    launchers: [OnceLock<Launcher>; Task::COUNT],
    /// The host's stream is eager, so one serves every thread. None on a GPU.
    eager: Option<Stream>,
    scratch: Pool<Scratch<T>>,
    pipelines: Pool<Pipeline<T>>,
}

impl<T: Scalar> Engine<T> {
    pub(crate) fn new(device: &Device, settings: Settings) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            image: device.image(CATALOGUE)?,
            settings,
            launchers: Default::default(),
            eager: device.is_host().then(|| device.stream()).transpose()?,
            scratch: Pool::default(),
            pipelines: Pool::default(),
        })
    }

    /// Runs a call that has systems, and whose operands are on the host or on this device.
    #[inline]
    pub(crate) fn run(&self, call: &Call<'_, T>, stream: Option<&Stream>) -> Result<()> {
        if call.nrhs() == 0 {
            return self.clear_status(call, stream);
        }
        let launcher = self.launcher(call.task)?;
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

    fn launch(&self, launcher: &Launcher, stream: &Stream, call: &Call<'_, T>) -> Result<()> {
        if launcher.needs_scratch() {
            self.scratch.with(|scratch| launcher.launch(stream, call, scratch))
        } else {
            launcher.launch(stream, call, &mut Scratch::default())
        }
    }

    #[inline]
    fn launcher(&self, task: Task) -> Result<&Launcher> {
        match self.launchers[task as usize].get() {
            Some(launcher) => Ok(launcher),
            None => self.load(task),
        }
    }

    #[cold]
    fn load(&self, task: Task) -> Result<&Launcher> {
        let Settings { n, forced, .. } = self.settings;
        let (target, scalar) = (self.image.target.name, std::any::type_name::<T>());
        let (kernel, code) = fitting::<T>(&self.device, self.image, task, n)
            .find(|&(kernel, _)| forced.is_none_or(|forced| std::ptr::eq(forced, kernel)))
            .ok_or(Error::NoKernel { target, task: task.name(), scalar, n })?;
        let launcher = Launcher::new::<T>(self.device.function(self.image, kernel)?, code, n)?;
        Ok(self.launchers[task as usize].get_or_init(|| launcher))
    }

    /// Without right-hand sides nothing is computed, so nothing fails.
    #[cold]
    fn clear_status(&self, call: &Call<'_, T>, stream: Option<&Stream>) -> Result<()> {
        let systems = call.systems();
        match call.status.memory {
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
