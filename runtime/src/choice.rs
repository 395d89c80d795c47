//! Opens the device that a selector and the offload policy call for. A GPU driver is loaded only if
//! the choice depends on it.

use crate::abi::{Bundle, Image};
use crate::environment::{Environment, Offload};
use crate::plugin::{self, Driver};
use crate::selection::{best_image, check_runs};
use crate::{Backend, Device, DeviceId, Error, Facts, Ordinal, Result, Selection, Selector};

/// The order in which `auto` looks for a GPU.
const GPU_BACKENDS: [Backend; 2] = [Backend::Cuda, Backend::Hip];

/// The device that a selector leads to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// The device, open.
    pub device: Device,
    /// The best image of the bundle for it.
    pub image: &'static Image,
    /// Whether the selector was `auto`, so that data which is on another device is solved there.
    pub automatic: bool,
    /// Whether work may go to the host instead: only under `auto`, unless offloading is mandatory.
    pub host_fallback: bool,
    /// The GPUs and broken drivers that `auto` passed over, for the caller to show.
    pub warnings: Vec<Error>,
}

impl Choice {
    /// Opens the device that `selector` names; without one, that of `LANESOLVE_DEVICE`, or `auto`.
    ///
    /// `LANESOLVE_OFFLOAD`, or else `OMP_TARGET_OFFLOAD`, may make a GPU mandatory or disable GPUs.
    ///
    /// # Errors
    ///
    /// If the selector is unknown or refused, or its device is absent or has no image in `bundle`.
    pub fn new(selector: Option<&str>, bundle: &'static Bundle) -> Result<Self> {
        let environment = Environment::PROCESS;
        environment.check_threads()?;
        let device = match selector.map_or_else(|| environment.selector(), str::parse)? {
            Selector::Auto => return Self::automatic(environment.offload()?, bundle),
            Selector::Host(None) => Device::host(),
            Selector::Host(Some(target)) => {
                check_runs(Device::host().facts(), target)?;
                Device::host_for(target)
            }
            Selector::Cuda(ordinal) => named_gpu(Backend::Cuda, ordinal, &environment, bundle)?,
            Selector::Hip(ordinal) => named_gpu(Backend::Hip, ordinal, &environment, bundle)?,
        };
        let image = device.image(bundle)?;
        Ok(Self { device, image, automatic: false, host_fallback: false, warnings: Vec::new() })
    }

    /// Whether [`Choice::new`] would allow the host as a fallback. It loads no driver.
    pub fn allows_host(selector: Option<&str>) -> Result<bool> {
        let environment = Environment::PROCESS;
        environment.check_threads()?;
        let selector = selector.map_or_else(|| environment.selector(), str::parse)?;
        Ok(selector == Selector::Auto && !matches!(environment.offload()?, Offload::Mandatory(_)))
    }

    fn automatic(offload: Offload, bundle: &'static Bundle) -> Result<Self> {
        let mut causes = Vec::new();
        let gpu = gpus(offload).find_map(|gpu| {
            let opened = gpu.and_then(|(driver, facts)| open_gpu(driver, facts, bundle));
            opened.map_err(|cause| causes.push(cause)).ok()
        });
        let device = match (gpu, offload) {
            (Some(gpu), _) => gpu,
            (None, Offload::Mandatory(variable)) => {
                return Err(Error::OffloadMandatory { variable, causes });
            }
            (None, _) => Device::host(),
        };
        // Most machines lack one vendor's GPUs or both, which deserves no warning.
        causes.retain(|cause| !matches!(cause, Error::NoDriver { .. } | Error::NoDevice { .. }));
        Ok(Self {
            image: device.image(bundle)?,
            device,
            automatic: true,
            host_fallback: !matches!(offload, Offload::Mandatory(_)),
            warnings: causes,
        })
    }
}

/// Every device of this machine, with its image or the reason that it has none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// The host, then each GPU.
    pub devices: Vec<(Facts, Selection)>,
    /// Why a driver shows no devices, or a device could not be described.
    pub unavailable: Vec<Error>,
}

impl Survey {
    /// Asks every driver, without opening a device.
    ///
    /// # Errors
    ///
    /// If the offload policy in the environment has an unknown value.
    pub fn new(bundle: &'static Bundle) -> Result<Self> {
        let with_image = |facts: Facts| (facts.clone(), Selection::new(&facts, bundle));
        let mut devices = vec![with_image(Device::host().facts().clone())];
        let mut unavailable = Vec::new();
        let offload = Environment::PROCESS.offload()?;
        for gpu in gpus(offload) {
            match gpu {
                Ok((_, facts)) => devices.push(with_image(facts)),
                Err(error) => unavailable.push(error),
            }
        }
        let disabled = GPU_BACKENDS.into_iter().filter_map(|it| check_enabled(it, offload).err());
        unavailable.extend(disabled);
        Ok(Self { devices, unavailable })
    }
}

type Gpu = (&'static dyn Driver, Facts);

/// Each GPU that the policy allows, or the error in its place. Drivers are loaded lazily.
fn gpus(offload: Offload) -> impl Iterator<Item = Result<Gpu>> {
    let enabled = GPU_BACKENDS.into_iter().filter(move |&it| check_enabled(it, offload).is_ok());
    enabled.flat_map(|backend| match driver_with_devices(backend, 0) {
        Ok((driver, count)) => (0..count).map(|it| describe(driver, backend, it)).collect(),
        Err(error) => vec![Err(error)],
    })
}

fn named_gpu(
    backend: Backend,
    ordinal: Ordinal,
    environment: &Environment,
    bundle: &'static Bundle,
) -> Result<Device> {
    check_enabled(backend, environment.offload()?)?;
    let (wanted, (driver, count)) = match ordinal {
        Ordinal::Index(index) => (index, driver_with_devices(backend, index)?),
        Ordinal::LocalRank => (environment.local_rank()?, driver_with_devices(backend, 0)?),
    };
    // A scheduler may show each rank only its own GPU, and ranks may share GPUs.
    let (driver, facts) = describe(driver, backend, wanted % count)?;
    open_gpu(driver, facts, bundle)
}

fn check_enabled(backend: Backend, offload: Offload) -> Result<()> {
    match offload {
        Offload::Disabled(variable) => Err(Error::OffloadDisabled { backend, variable }),
        _ => Ok(()),
    }
}

/// A driver that has device `ordinal`, and how many it has.
fn driver_with_devices(backend: Backend, ordinal: u32) -> Result<(&'static dyn Driver, u32)> {
    let driver = plugin::driver(backend)?;
    match driver.count().map_err(|failure| failure.into_error(backend))? {
        count if ordinal < count => Ok((driver, count)),
        count => Err(Error::NoDevice { device: DeviceId { backend, ordinal }, count }),
    }
}

fn describe(driver: &'static dyn Driver, backend: Backend, ordinal: u32) -> Result<Gpu> {
    Ok((driver, driver.facts(ordinal).map_err(|failure| failure.into_error(backend))?))
}

/// Checks for an image first, so that an unusable GPU does not cost a context's time and memory.
fn open_gpu(driver: &'static dyn Driver, facts: Facts, bundle: &'static Bundle) -> Result<Device> {
    best_image(&facts, bundle)?;
    Device::gpu(driver, facts)
}
