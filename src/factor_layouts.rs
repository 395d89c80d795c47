//! The layouts in which a device works fastest on factors that only lanesolve will read.

use lanesolve_runtime::abi::internals::Arch;
use lanesolve_runtime::{Device, Stream};

use crate::catalogue::CATALOGUE;
use crate::{Field, Layout, Solver, Timing};

impl<T: Field, S: Timing> Solver<T, S> {
    /// The fastest layouts for the `lu` and the `pivots` of this many systems, on the device of the
    /// solver's stream, or else on its own. Under `auto` that is the CPU.
    ///
    /// Use them for factors that you keep only to [`substitute`](Self::substitute) with. They differ
    /// between machines and releases, and like any layout they change no result.
    ///
    /// ```
    /// # use lanesolve::{Solver, ViewMut};
    /// let solver = Solver::<f64>::new(2)?;
    /// let [of_lu, of_pivots] = solver.factor_layouts(1);
    /// let (mut lu, mut pivots) = (vec![0.0; of_lu.required_len()?], vec![0; of_pivots.required_len()?]);
    /// let (mut lu, mut pivots) = (ViewMut::new(&mut lu, of_lu)?, ViewMut::new(&mut pivots, of_pivots)?);
    ///
    /// let (mut x, mut status) = ([7.0, 6.0], [0]);
    /// solver.factor(&[1.0, 3.0, 2.0, 2.0], &mut lu, &mut pivots, &mut status)?;
    /// solver.substitute_in_place(&lu, &pivots, &mut x, &mut status)?;
    /// assert_eq!(x, [1.0, 2.0]);
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    pub fn factor_layouts(&self, systems: usize) -> [Layout; 2] {
        let device = self.stream().map_or(&self.dispatcher.placement.home, Stream::device);
        factor_layouts(device, size_of::<T::RealPart>(), systems, self.n())
    }
}

/// A CPU holds one entry of several systems in a vector, and reads it as it lies from tiles of that
/// width. A GPU's block copies whole systems, which are best packed.
pub(crate) fn factor_layouts(
    device: &Device,
    real_bytes: usize,
    systems: usize,
    n: usize,
) -> [Layout; 2] {
    let packed = [n, 1].map(|columns| Layout::new(systems, n, columns));
    match device.image(CATALOGUE).map(|image| image.target.arch) {
        Ok(Arch::Cpu { vector_bytes, .. }) => {
            packed.map(|layout| layout.tiled(vector_bytes as usize / real_bytes))
        }
        _ => packed,
    }
}
