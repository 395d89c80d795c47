//! Finds the device that a call runs on, and hands the call to that device's engine.

use std::sync::{Arc, Mutex};

use lanesolve_ops::{Dims, Flags, Op};
use lanesolve_runtime::internals::{check_reachable, lock};
use lanesolve_runtime::{Device, Stream};

use crate::call::{Call, check_limits};
use crate::engine::Engine;
use crate::launch::Launcher;
use crate::offload::Workload;
use crate::operand::Memory;
use crate::placement::Placement;
use crate::settings::Settings;
use crate::tally::{Summary, Tallies};
use crate::{Error, Result};

/// All of a solver's state. Its scalar is data here, not a type.
#[derive(Debug)]
pub(crate) struct Dispatcher {
    pub(crate) placement: Arc<Placement>,
    pub(crate) settings: Settings,
    tallies: Tallies,
    home: Engine,
    /// One for each other device that `auto` has led to.
    away: Mutex<Vec<Arc<Engine>>>,
}

impl Dispatcher {
    pub(crate) fn new(placement: Arc<Placement>, settings: Settings) -> Result<Self> {
        let home = Engine::new(&placement.home, &placement, settings)?;
        let (away, tallies) = Default::default();
        Ok(Self { placement, settings, tallies, home, away })
    }

    // Once this is inlined, a small call on the host never stores its `Call`, since `route` is lent
    // only a copy. That saves a fifth of the time for one 3 x 3 system.
    #[inline(always)]
    pub(crate) fn run(&self, call: &Call<'_>, stream: Option<&Stream>) -> Result<()> {
        match self.on_host(call, stream)? {
            // SAFETY: the call borrows its operands.
            Some((launcher, stream)) => Ok(unsafe { launcher.host_launch(call).run(stream) }?),
            None => self.route(&{ *call }, stream),
        }
    }

    /// The launcher and the stream of a call that is one launch on the host, whatever its data.
    #[inline(always)]
    pub(crate) fn on_host<'a>(
        &'a self,
        call: &Call<'_>,
        stream: Option<&'a Stream>,
    ) -> Result<Option<(&'a Launcher, &'a Stream)>> {
        let stays_home = stream.is_none_or(|it| it.device().id() == self.home.device.id())
            && call.mask.is_none()
            && call.first_gpu().is_none()
            && !self.placement.may_offload(call.flops());
        if stays_home { self.home.on_host(call, stream) } else { Ok(None) }
    }

    #[inline(never)]
    fn route(&self, call: &Call<'_>, stream: Option<&Stream>) -> Result<()> {
        let device = match stream.map(Stream::device).or_else(|| call.first_gpu()) {
            Some(first) => self.checked_device(first, call, stream)?,
            None if self.placement.may_offload(call.flops()) => {
                self.for_host_data(call.op, call.dims(), call.active_systems())?
            }
            None => &self.placement.home,
        };
        if call.systems() == 0 {
            Ok(())
        } else if device.id() == self.home.device.id() {
            self.home.run(call, stream)
        } else {
            self.engine(device)?.run(call, stream)
        }
    }

    /// The device for such a call, if its operands are all in host memory.
    pub(crate) fn for_host_data(&self, op: Op, dims: Dims, systems: usize) -> Result<&Device> {
        self.placement.for_host_data(Workload { op, scalar: self.settings.scalar, dims, systems })
    }

    /// Summarises a call's operands on the GPU that holds any of them, or else on the CPU.
    pub(crate) fn summarise(&self, call: &Call<'_>, stream: Option<&Stream>) -> Result<Summary> {
        let device = match call.first_gpu() {
            Some(gpu) => self.checked_device(stream.map_or(gpu, Stream::device), call, stream)?,
            None => &self.placement.host,
        };
        self.tallies.summarise(call, device, &self.placement.host, stream, &self.settings)
    }

    /// Does the one-time work of such a call on the device of `stream`.
    pub(crate) fn prepare(
        &self,
        op: Op,
        flags: Flags,
        systems: usize,
        nrhs: usize,
        stream: &Stream,
    ) -> Result<()> {
        let Settings { scalar, dims, .. } = self.settings;
        check_limits(op, dims)?;
        let device =
            self.checked_device(stream.device(), &Call::empty(op, scalar, dims), Some(stream))?;
        let (op, flags) = (op.narrowed(Dims { nrhs, ..dims }), flags & op.flags());
        match device.id() == self.home.device.id() {
            true => self.home.prepare(op, flags, systems, stream),
            false => self.engine(device)?.prepare(op, flags, systems, stream),
        }
    }

    /// The device of a call whose stream, or first operand on a GPU, is on `first`. The stream and
    /// every operand on a GPU must be on that device, by its label and according to the driver.
    fn checked_device<'a>(
        &'a self,
        first: &'a Device,
        call: &Call<'_>,
        stream: Option<&Stream>,
    ) -> Result<&'a Device> {
        let device = if self.placement.automatic { first } else { &self.home.device };
        let stream = stream.map(|stream| ("the stream", stream.device()));
        let mut labels = stream.into_iter().chain(call.gpus());
        if let Some((what, found)) = labels.find(|(_, found)| found.id() != device.id()) {
            return Err(Error::WrongDevice { what, found: found.id(), device: device.id() });
        }
        for (what, operand) in call.described() {
            if let Memory::Gpu(span, _) = operand.memory {
                check_reachable(what, span)?;
            }
        }
        Ok(device)
    }

    fn engine(&self, device: &Device) -> Result<Arc<Engine>> {
        let mut away = lock(&self.away);
        if let Some(engine) = away.iter().find(|engine| engine.device.id() == device.id()) {
            return Ok(engine.clone());
        }
        let engine = Arc::new(Engine::new(device, &self.placement, self.settings)?);
        away.push(engine.clone());
        Ok(engine)
    }
}
