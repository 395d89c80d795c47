//! A solver's state on one device: the kernel for each operation, and memory that calls reuse.
//!
//! No lock is held while a call runs, so threads do not wait for each other, and a rayon task may
//! call the solver that its pool is already working for.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use lanesolve_ops::{Flags, Op, Role};
use lanesolve_runtime::internals::{capture_id, check_not_capturing, lock};
use lanesolve_runtime::{Device, Stream};

use crate::call::Call;
use crate::catalogue::{CATALOGUE, UNPREPARED, fitting, image};
use crate::launch::Launcher;
use crate::mask::{self, selection};
use crate::operand::Memory;
use crate::pipeline::Pipeline;
use crate::placement::Placement;
use crate::scratch::{GraphScratch, Pool, Scratch};
use crate::settings::Settings;
use crate::{Error, Result};

const FLAG_SETS: usize = Flags::SAFEGUARDS.bits() as usize + 1;

#[derive(Debug)]
pub(crate) struct Engine {
    pub(crate) device: Device,
    /// The CPU with the solver's threads, which copy host data for a GPU.
    host: Device,
    /// The name of the device's image.
    target: &'static str,
    settings: Settings,
    /// For each operation and each set of the flags that choose a kernel. It is too large for
    /// a caller's stack.
    launchers: Box<[[OnceLock<Launcher>; FLAG_SETS]]>,
    /// The host's stream runs its work at once, so one serves every thread. None on a GPU.
    eager: Option<Stream>,
    scratch: Pool<Scratch>,
    graph_scratch: Arc<GraphScratch>,
    /// Scratch from [`Engine::prepare`] that nothing has used yet, so a graph can have it.
    reserve: Mutex<Scratch>,
    pipelines: Pool<Pipeline>,
}

impl Engine {
    pub(crate) fn new(device: &Device, placement: &Placement, settings: Settings) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            host: placement.host.clone(),
            target: device.image(CATALOGUE)?.target.name,
            settings,
            launchers: Op::ALL.iter().map(|_| Default::default()).collect(),
            eager: device.is_host().then(|| device.stream()).transpose()?,
            scratch: Pool::default(),
            graph_scratch: placement.graph_scratch.clone(),
            reserve: Mutex::default(),
            pipelines: Pool::default(),
        })
    }

    /// If this is the host and a call on host memory is work for exactly one launch: its launcher, and
    /// the stream to run it on.
    #[inline(always)]
    pub(crate) fn on_host<'a>(
        &'a self,
        call: &Call<'_>,
        stream: Option<&'a Stream>,
    ) -> Result<Option<(&'a Launcher, &'a Stream)>> {
        match &self.eager {
            Some(eager) if call.systems() > 0 && call.dims().nrhs > 0 => {
                let launcher = self.launcher(call.op, call.flags, stream)?;
                let stream = stream.unwrap_or(eager);
                Ok(launcher.takes_at_once(call.systems()).then_some((launcher, stream)))
            }
            _ => Ok(None),
        }
    }

    /// Runs a call that has systems, and whose operands are on the host or on this device.
    pub(crate) fn run(&self, call: &Call<'_>, stream: Option<&Stream>) -> Result<()> {
        // A rank is found even without right-hand sides.
        if call.dims().nrhs == 0 && !call.op.writes(Role::Pivots) {
            return self.clear_status(call, stream);
        }
        let launcher = self.launcher(call.op, call.flags, stream)?;
        match (&self.eager, stream) {
            (Some(eager), stream) => {
                let stream = stream.unwrap_or(eager);
                match call.mask.and_then(|mask| mask.host_integers()) {
                    Some(mask) => mask::host::run(launcher, stream, call, mask, &self.scratch)?,
                    None => launcher.launch(stream, call, &mut Scratch::default())?,
                }
                Ok(stream.synchronize()?)
            }
            (None, Some(stream)) if call.host_bytes() == 0 => self.launch(launcher, stream, call),
            (None, after) => self.pipelines.with(|pipeline| {
                pipeline.run(&self.device, &self.host, &self.settings, launcher, call, after)
            }),
        }
    }

    fn launch(&self, launcher: &Launcher, stream: &Stream, call: &Call<'_>) -> Result<()> {
        let len = launcher.scratch_len(call.systems(), call.mask.is_some());
        if len == 0 {
            return launcher.launch(stream, call, &mut Scratch::default());
        }
        let launch = |scratch: &mut Scratch| {
            scratch.draw_on(&mut lock(&self.reserve), len);
            launcher.launch(stream, call, scratch)
        };
        match capture_id(stream)? {
            Some(capture) => self.graph_scratch.with(stream, capture, launch),
            None => self.scratch.with(launch),
        }
    }

    /// Loads the kernels for `op`, and reserves the scratch of a batch, with or without a mask.
    pub(crate) fn prepare(
        &self,
        op: Op,
        flags: Flags,
        systems: usize,
        stream: &Stream,
    ) -> Result<()> {
        check_not_capturing(stream, UNPREPARED)?;
        let (launcher, needs_list) = (self.launcher(op, flags, None)?, self.eager.is_none());
        if needs_list {
            launcher.lister.load(stream)?;
        }
        if let len @ 1.. = launcher.scratch_len(systems, needs_list) {
            lock(&self.reserve).at_least(&self.device, len)?;
        }
        Ok(())
    }

    #[inline]
    fn launcher(&self, op: Op, flags: Flags, stream: Option<&Stream>) -> Result<&Launcher> {
        let flags = flags & Flags::SAFEGUARDS;
        match self.launchers[op as usize][flags.bits() as usize].get() {
            Some(launcher) => Ok(launcher),
            None => self.load(op, flags, stream),
        }
    }

    #[cold]
    fn load(&self, op: Op, flags: Flags, stream: Option<&Stream>) -> Result<&Launcher> {
        stream.map_or(Ok(()), |stream| check_not_capturing(stream, UNPREPARED))?;
        let (Settings { scalar, dims, forced, .. }, device) = (self.settings, &self.device);
        let n = dims.n;
        let absent =
            || Error::NoKernel { target: self.target, task: op.name(), scalar: scalar.name(), n };
        let image = image(device, op.method())?.ok_or_else(absent)?;
        let (kernel, key, runs) = fitting(device, image, op, scalar, dims)
            .filter(|(_, key, _)| key.flags.contains(flags))
            .find(|&(kernel, ..)| forced.is_none_or(|forced| std::ptr::eq(forced, kernel)))
            .ok_or_else(absent)?;
        let launcher =
            Launcher::new(device.function(image, kernel)?, key.for_size(op.limits(), dims), runs)?;
        Ok(self.launchers[op as usize][flags.bits() as usize].get_or_init(|| launcher))
    }

    /// Without right-hand sides nothing is computed, so nothing fails.
    #[cold]
    fn clear_status(&self, call: &Call<'_>, stream: Option<&Stream>) -> Result<()> {
        let Some(mask) = &call.mask else { return self.clear(call, 0..call.systems(), stream) };
        let (entries, mut start) = (self.on_stream(stream, |it| selection::entries(mask, it))?, 0);
        entries.split(|&entry| entry == 0).try_for_each(|run| {
            let systems = start..start + run.len();
            start = systems.end + 1;
            self.clear(call, systems, stream)
        })
    }

    fn clear(&self, call: &Call<'_>, systems: Range<usize>, stream: Option<&Stream>) -> Result<()> {
        match call[Role::Status].memory.moved(systems.start as isize) {
            // SAFETY: a call's statuses are contiguous, and borrowed exclusively.
            Memory::Host(status) => unsafe { status.write_bytes(0, systems.len()) },
            Memory::Gpu(span, origin) => {
                // SAFETY: as above; the span is that of a mutable view.
                let status = unsafe { span.span(origin..origin + systems.len())?.assume_mut() };
                self.on_stream(stream, |stream| Ok(stream.fill(status, 0)?))?;
            }
        }
        Ok(())
    }

    /// Puts `work` on the caller's stream. Without one, it takes a stream of its own and waits.
    fn on_stream<R>(
        &self,
        stream: Option<&Stream>,
        work: impl FnOnce(&Stream) -> Result<R>,
    ) -> Result<R> {
        match stream.or(self.eager.as_ref()) {
            Some(stream) => work(stream),
            None => self.pipelines.with(|pipeline| {
                let stream = pipeline.stream(&self.device)?;
                let result = work(stream)?;
                stream.synchronize()?;
                Ok(result)
            }),
        }
    }
}
