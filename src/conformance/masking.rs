//! How the suite makes a masked call. It spreads a batch out among inactive systems, which count as
//! gaps in each operand. So the answer must be that of the plain batch, and no gap may change.

use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub(super) struct Masking {
    /// On average, one system in so many is active.
    pub(super) one_in: usize,
    /// The active systems that follow each other before a gap may come.
    pub(super) run: usize,
    /// Whether the mask is in a buffer of the device, instead of in host memory.
    pub(super) on_device: bool,
}

impl Masking {
    pub(super) const SCATTERED: Self = Self { one_in: 3, run: 1, on_device: true };

    /// A mask with so many `active` systems. Any entry but 0 must count as active.
    pub(super) fn mask(self, active: usize) -> Vec<i32> {
        let (mut rng, mut mask) = (Rng::with_seed(active as u64), Vec::new());
        for system in 0..=active {
            if system % self.run == 0 {
                mask.extend(vec![0; rng.usize(..=2 * (self.one_in - 1) * self.run)]);
            }
            mask.extend((system < active).then_some([1, -1, 256, i32::MIN][system % 4]));
        }
        mask
    }
}
