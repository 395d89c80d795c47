//! An open device. The methods that make buffers, streams, events and functions on it stand with
//! those types.

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, Weak};

use crate::abi::{Bundle, Image, Target};
use crate::context::Context;
use crate::environment::MAX_THREADS;
use crate::facts::Isa;
use crate::lock::lock;
use crate::plugin::Driver;
use crate::plugin::host::{self, Host, Threads};
use crate::selection::best_image;
use crate::{Backend, DeviceId, Facts, Result};

/// An open device: a GPU from a [`Choice`](crate::Choice), or the host.
///
/// It is cheap to clone, and may be shared between threads. What is made on it keeps it open. On
/// CUDA it uses the primary context, so the runtime API's pointers and streams work with it.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Context>);

impl Device {
    /// The CPU, with the default threads: those of the rayon pool that the caller is in, or else as
    /// many as `LANESOLVE_THREADS` or `OMP_NUM_THREADS` says, or else rayon's global pool. No driver
    /// is loaded.
    pub fn host() -> Self {
        static HOST: LazyLock<Device> = LazyLock::new(|| Device::cpu(host::facts(), 0));
        HOST.clone()
    }

    /// The CPU, restricted to the images of `target`.
    pub(crate) fn host_for(target: &'static Target) -> Self {
        let mut facts = Self::host().facts().clone();
        if let Isa::Cpu { only, .. } = &mut facts.architecture.0 {
            *only = Some(target);
        }
        Self::cpu(facts, 0)
    }

    fn cpu(facts: Facts, threads: usize) -> Self {
        Self(Arc::new(Context::new(facts, Box::new(Host(Threads::new(threads))))))
    }

    /// Opens a GPU, or shares it if it is open, so that its modules are loaded once.
    pub(crate) fn gpu(driver: &'static dyn Driver, facts: Facts) -> Result<Self> {
        static OPEN: Mutex<Vec<(DeviceId, Weak<Context>)>> = Mutex::new(Vec::new());

        let id = facts.id;
        let mut open = lock(&OPEN);
        if let Some(context) = open.iter().find(|it| it.0 == id).and_then(|it| it.1.upgrade()) {
            return Ok(Self(context));
        }
        let plugin = driver.open(id.ordinal).map_err(|failure| failure.into_error(id.backend))?;
        let context = Arc::new(Context::new(facts, plugin));
        open.retain(|it| it.0 != id);
        open.push((id, Arc::downgrade(&context)));
        Ok(Self(context))
    }

    /// The same CPU with `threads` threads, of which the caller's is one; for 0, with the
    /// [default](Self::host). A launch uses the threads of its stream's device. A GPU is returned as
    /// it is.
    pub fn with_threads(&self, threads: usize) -> Result<Self> {
        if !self.is_host() {
            return Ok(self.clone());
        }
        self.id().check_limit("the number of threads", threads as u64, MAX_THREADS as u64)?;
        let multiprocessors = match threads {
            0 => Self::host().facts().multiprocessors,
            threads => threads as u32,
        };
        Ok(Self::cpu(Facts { multiprocessors, ..self.facts().clone() }, threads))
    }

    /// Its description.
    #[inline]
    pub fn facts(&self) -> &Facts {
        &self.0.facts
    }

    /// Its kind and number. Devices with the same id can use each other's buffers.
    #[inline]
    pub fn id(&self) -> DeviceId {
        self.facts().id
    }

    /// Whether it is the CPU, whose kernels can reach any memory of the process.
    #[inline]
    pub fn is_host(&self) -> bool {
        self.id().backend == Backend::Host
    }

    /// The memory that is free on a GPU now; on the host, all of it.
    pub fn available_bytes(&self) -> Result<u64> {
        self.0.call(|plugin| plugin.available_bytes())
    }

    /// The best image of `bundle` for this device.
    pub fn image(&self, bundle: &'static Bundle) -> Result<&'static Image> {
        best_image(self.facts(), bundle)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.facts())
    }
}
