//! Modules, their functions, and launches.

use std::ffi::c_void;
use std::sync::Arc;

use super::work::{Outcome, Work};
use super::{Driver, Error, Handle, append};
use crate::context::{History, Machine};
use crate::order::WarpId;
use crate::{Counters, Gpu, KernelInfo, Launch, Program, grid};

/// Blocks resident in an ordinary launch, for which vendors promise no more than one. A kernel
/// that needs all its blocks at once, and does not ask for that, soon deadlocks.
const RESIDENT: usize = 4;

pub(super) struct Module {
    pub device: usize,
    functions: Vec<Handle>,
}

pub(super) struct Function {
    module: Handle,
    pub program: Arc<dyn Program>,
}

impl Driver {
    /// Makes a module of decoded kernels.
    pub fn load_module(
        &mut self,
        device: usize,
        programs: Vec<Arc<dyn Program>>,
    ) -> Result<Handle, Error> {
        self.check(device)?;
        self.check_unsafe_call()?;
        let module = self.handle();
        let functions: Vec<Handle> = programs.iter().map(|_| self.handle()).collect();
        let programs = programs.into_iter().map(|program| Function { module, program });
        self.functions.extend(functions.iter().copied().zip(programs));
        self.modules.insert(module, Module { device, functions });
        self.stats.module_loads += 1;
        self.stats.live_modules += 1;
        Ok(module)
    }

    /// Unloads a module. Launches already enqueued still run.
    pub fn unload_module(&mut self, module: Handle) -> Result<(), Error> {
        self.check_unsafe_call()?;
        let device = self.modules.remove(&module).ok_or(Error::InvalidHandle)?.device;
        self.functions.retain(|_, it| it.module != module);
        self.stats.live_modules -= 1;
        self.check(device)
    }

    /// A module's function.
    pub fn function(&self, module: Handle, name: &str) -> Result<Handle, Error> {
        let module = self.modules.get(&module).ok_or(Error::InvalidHandle)?;
        self.check(module.device)?;
        let named = |it: &Handle| self.functions[it].program.info().name == name;
        module.functions.iter().copied().find(named).ok_or(Error::NotFound)
    }

    fn program(&self, function: Handle) -> Result<(usize, &Arc<dyn Program>), Error> {
        let function = self.functions.get(&function).ok_or(Error::InvalidHandle)?;
        let device = self.modules.get(&function.module).ok_or(Error::InvalidHandle)?.device;
        self.check(device).map(|()| (device, &function.program))
    }

    /// The facts of a function.
    pub fn kernel_info(&self, function: Handle) -> Result<&KernelInfo, Error> {
        Ok(self.program(function)?.1.info())
    }

    /// How many blocks of a function fit one multiprocessor.
    pub fn occupancy(&self, function: Handle, lanes: u32, shared: u32) -> Result<u32, Error> {
        let (device, program) = self.program(function)?;
        if lanes == 0 {
            return Err(Error::InvalidValue);
        }
        let shared = shared.saturating_add(program.info().shared_bytes);
        let fitting = self.gpu(device)?.occupancy(lanes, shared);
        Ok(if lanes > program.info().max_block_lanes { 0 } else { fitting })
    }

    /// Packs a launch's arguments, given in exactly one of the two ways that both vendors offer.
    /// `end` is the key that ends `extra`; 1 and 2 give the buffer and the address of its size.
    ///
    /// # Safety
    ///
    /// `params` must be null or hold the address of each of the function's arguments, and `extra`
    /// must be null or such a list.
    pub unsafe fn pack_args(
        &self,
        function: Handle,
        params: *const *const c_void,
        extra: *const *const c_void,
        end: usize,
    ) -> Result<Vec<u8>, Error> {
        let info = self.kernel_info(function)?;
        let mut args = vec![0; info.arg_bytes()];
        match (params.is_null(), extra.is_null()) {
            (false, true) => {
                for (index, param) in info.params.iter().enumerate() {
                    let to = args[param.offset..].as_mut_ptr();
                    // SAFETY: the caller gives an address for each parameter, and `args` has room.
                    unsafe { to.copy_from(params.add(index).read().cast(), param.size) };
                }
            }
            // SAFETY: the caller gives a terminated list, and a buffer of the size that it states.
            (true, false) => unsafe {
                let (mut at, mut buffer, mut size) = (extra, std::ptr::null(), 0);
                while at.read().addr() != end {
                    match at.read().addr() {
                        1 => buffer = at.add(1).read(),
                        2 => size = at.add(1).read().cast::<usize>().read(),
                        _ => return Err(Error::InvalidValue),
                    }
                    at = at.add(2);
                }
                if buffer.is_null() || size < args.len() {
                    return Err(Error::InvalidValue);
                }
                args.as_mut_ptr().copy_from(buffer.cast(), args.len());
            },
            (true, true) if args.is_empty() => {}
            _ => return Err(Error::InvalidValue),
        }
        Ok(args)
    }

    /// Checks a launch against the limits, and enqueues it. `device` is the current one, to which
    /// the function and the stream must belong.
    pub fn launch(
        &mut self,
        device: usize,
        stream: Handle,
        function: Handle,
        launch: Launch,
    ) -> Result<(), Error> {
        let (key, stream_device) = self.resolve(device, stream)?;
        let (owner, program) = self.program(function)?;
        if owner != device || stream_device != device {
            return Err(Error::InvalidHandle);
        }
        let (gpu, info, lanes) = (self.gpu(device)?, program.info(), launch.block_lanes());
        let fits =
            |sides: [u32; 3], max: [u32; 3]| (0..3).all(|i| (1..=max[i]).contains(&sides[i]));
        if !fits(launch.grid, gpu.max_grid)
            || !fits(launch.block, gpu.max_block)
            || lanes > Gpu::MAX_BLOCK_LANES
        {
            return Err(Error::InvalidConfiguration);
        }
        if lanes > info.max_block_lanes {
            return Err(Error::BlockTooLarge);
        }
        let occupancy = self.occupancy(function, lanes, launch.dynamic_shared_bytes)?;
        if occupancy == 0 || launch.args.len() < info.arg_bytes() {
            return Err(Error::InvalidValue);
        }
        if launch.cooperative && launch.blocks() > u64::from(occupancy * gpu.processors) {
            return Err(Error::CooperativeTooLarge);
        }
        if launch.blocks() > WarpId::MAX_BLOCKS {
            eprintln!("simulator: cannot run more than {} blocks", WarpId::MAX_BLOCKS);
            return Err(Error::InvalidConfiguration);
        }
        self.submit(key, Work::Launch(Arc::clone(program), launch))?;
        self.stats.launches += 1;
        Ok(())
    }

    pub(super) fn execute(
        &mut self,
        device: usize,
        program: &dyn Program,
        launch: &Launch,
    ) -> Outcome {
        let info = program.info();
        let counters = self.config.counters.as_ref().map(|_| Counters {
            kernel: info.name.clone(),
            gpu: self.devices[device].gpu.arch.clone(),
            blocks: launch.blocks(),
            block_lanes: launch.block_lanes(),
            ..Counters::default()
        });
        let mut machine = Machine {
            info,
            device,
            memory: &mut self.memory,
            history: History::default(),
            rng: self.rng.fork(),
            counters,
            requests: Vec::new(),
        };
        let capacity = if launch.cooperative { usize::MAX } else { RESIDENT };
        let instructions = grid::run(program, launch, capacity, &mut machine)?;
        if let Some((path, mut counters)) = self.config.counters.as_ref().zip(machine.counters) {
            counters.instructions = instructions;
            for (index, param) in info.params.iter().enumerate() {
                let bytes = &launch.args[param.offset..][..param.size];
                counters
                    .arguments
                    .push(bytes.iter().rfold(0, |bits, &it| bits << 8 | u64::from(it)));
                let Ok(address) = bytes.try_into().map(u64::from_le_bytes) else { continue };
                let mut touched = counters.allocations.iter_mut();
                if let Some(it) = touched.find(|it| address.wrapping_sub(it.address) < it.bytes) {
                    it.params.push(index);
                }
            }
            append(path, &counters);
        }
        Ok((machine.history.shadow.footprint(), instructions))
    }
}
