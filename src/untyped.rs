//! A solver whose scalar is data, for callers that learn it only at run time.

use std::sync::Arc;

use lanesolve_ops::{Dims, Flags, Op, Scalar};
use lanesolve_runtime::abi::Kernel;
use lanesolve_runtime::{Device, Stream};

use crate::call::Call;
use crate::dispatch::Dispatcher;
use crate::placement::Placement;
use crate::settings::Settings;
use crate::view::AnyView;
use crate::{Options, Result, Summary, View, catalogue};

/// A [`Solver`](crate::Solver) for any operation of the table, in any scalar.
#[derive(Debug)]
pub struct AnySolver(Dispatcher);

impl AnySolver {
    /// As [`Solver::rectangular`](crate::Solver::rectangular).
    pub fn new(scalar: Scalar, size: Dims, options: &Options) -> Result<Self> {
        let settings = Settings::new(scalar, size, options)?;
        Dispatcher::new(Arc::new(Placement::new(options)?), settings).map(Self)
    }

    /// A solver on `device`, which uses only the `forced` kernel if there is one.
    pub fn with_kernel(
        scalar: Scalar,
        size: Dims,
        device: &Device,
        forced: Option<&'static Kernel>,
    ) -> Result<Self> {
        let settings = Settings { forced, ..Settings::new(scalar, size, &Options::new())? };
        Dispatcher::new(Arc::new(Placement::on(device)), settings).map(Self)
    }

    /// The device that `op` uses for a batch of this size in host memory.
    pub fn device_for(&self, op: Op, systems: usize, nrhs: usize) -> Result<&Device> {
        self.0.for_host_data(op, Dims { nrhs, ..self.0.settings.dims }, systems)
    }

    /// The GPUs that `auto` has refused so far, and why.
    pub fn warnings(&self) -> &[lanesolve_runtime::Error] {
        self.0.placement.warnings()
    }

    /// The kernels that can do `op` on its home device. It takes the first, unless one is forced.
    pub fn kernels(&self, op: Op) -> Result<Vec<&'static Kernel>> {
        let (device, Settings { scalar, dims, .. }) = (&self.0.placement.home, self.0.settings);
        let (mut kernels, image) = (Vec::<&Kernel>::new(), catalogue::image(device, op.method())?);
        for (kernel, ..) in
            image.iter().flat_map(|it| catalogue::fitting(device, it, op, scalar, dims))
        {
            if kernels.iter().all(|earlier| earlier.name != kernel.name) {
                kernels.push(kernel);
            }
        }
        Ok(kernels)
    }

    /// As [`run_with_tolerance`](crate::internals::run_with_tolerance).
    pub fn run(
        &self,
        op: Op,
        flags: Flags,
        tolerance: f64,
        views: &[Option<AnyView<'_>>],
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.run_masked(op, flags, tolerance, views, None, stream)
    }

    /// [`run`](Self::run), on only the active systems if there is a [mask](crate::Solver::masked).
    pub fn run_masked(
        &self,
        op: Op,
        flags: Flags,
        tolerance: f64,
        views: &[Option<AnyView<'_>>],
        mask: Option<View<'_, i32>>,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let mut call = Call::new(op, self.0.settings.scalar, self.0.settings.dims, views)?;
        call.set_flags(flags, self.0.settings.scalar)?;
        call.set_tolerance(tolerance)?;
        if let Some(mask) = mask {
            call.set_mask(&mask.into())?;
        }
        self.0.run(&call, stream)
    }

    /// As [`Solver::verify`](crate::Solver::verify), for the operands of any of LU's solves.
    pub fn verify(
        &self,
        op: Op,
        views: [AnyView<'_>; 4],
        stream: Option<&Stream>,
    ) -> Result<Summary> {
        self.0.summarise(&Call::solved(op, &self.0.settings, views)?, stream)
    }
}
