//! What one instruction asks of shared memory and of the caches.

use std::collections::HashMap;

const SECTOR_BYTES: u64 = 32;
const LINE_BYTES: u64 = 128;
const BANKS: usize = 32;

/// Where loaded data comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Shared memory, or the first cache.
    #[default]
    OnChip,
    /// The second cache, which all multiprocessors share.
    L2,
    /// The device's memory.
    Memory,
}

/// The memory traffic of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    /// The least and the most passes that it may take through the pipe that shared memory and the
    /// first cache have in common. A pass moves up to 128 bytes.
    pub passes: [u16; 2],
    /// The 32-byte sectors that it moves to or from the second cache.
    pub sectors: u16,
    /// The farthest source of what it loads.
    pub level: Level,
}

/// Each active lane, with its address.
pub(crate) type Addresses = [(usize, u64)];

impl Traffic {
    /// At best, an access takes a pass for each word that is wanted from its busiest bank. At worst,
    /// a store takes at least one for each 128 bytes of a full warp, however few lanes are active,
    /// and a load one for each 256.
    pub(crate) fn shared(addresses: &Addresses, bytes: usize, is_store: bool) -> Self {
        let (least, words) = (busiest_bank(addresses.iter(), bytes), bytes.div_ceil(4));
        let part = |part| addresses.iter().filter(move |(lane, _)| lane * words / 32 == part);
        let most = match is_store {
            true => (0..words).map(|it| busiest_bank(part(it), bytes).max(1)).sum(),
            false => least.max(words as u16 / 2),
        };
        Self { passes: [least, most], ..Self::default() }
    }

    /// The lanes' private memory is interleaved word by word, and is taken to stay in the first cache.
    pub(crate) fn private(addresses: &Addresses, bytes: usize) -> Self {
        let passes = (units(addresses, 4).len() * bytes.div_ceil(4)) as u16;
        Self { passes: [passes; 2], ..Self::default() }
    }
}

/// Where each sector that a block has touched now lies. The caches are taken to be large enough: what
/// the block has read stays in the first, and what it has written in the second.
#[derive(Default)]
pub(crate) struct Caches(HashMap<u64, Level>);

impl Caches {
    pub(crate) fn access(&mut self, addresses: &Addresses, is_store: bool) -> Traffic {
        let passes = units(addresses, LINE_BYTES).len() as u16;
        let mut traffic = Traffic { passes: [passes; 2], ..Traffic::default() };
        let after = if is_store { Level::L2 } else { Level::OnChip };
        for sector in units(addresses, SECTOR_BYTES) {
            let before = self.0.insert(sector, after).unwrap_or(Level::Memory);
            traffic.sectors += u16::from(is_store || before > Level::OnChip);
            traffic.level = traffic.level.max(if is_store { Level::OnChip } else { before });
        }
        traffic
    }
}

/// The aligned units of this size that hold the addresses, each once.
fn units(addresses: &Addresses, bytes: u64) -> Vec<u64> {
    let mut units = Vec::from_iter(addresses.iter().map(|(_, address)| address / bytes));
    units.sort_unstable();
    units.dedup();
    units
}

/// The most different words that are wanted from one bank.
fn busiest_bank<'a>(addresses: impl Iterator<Item = &'a (usize, u64)>, bytes: usize) -> u16 {
    let mut wanted = [0; BANKS];
    for first in units(&Vec::from_iter(addresses.copied()), 4) {
        (0..bytes.div_ceil(4)).for_each(|word| wanted[(first as usize + word) % BANKS] += 1);
    }
    wanted.into_iter().max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strided(lanes: usize, stride: u64) -> Vec<(usize, u64)> {
        (0..lanes).map(|lane| (lane, lane as u64 * stride)).collect()
    }

    #[test]
    fn shared_memory_takes_a_pass_for_each_word_of_a_bank() {
        for (lanes, stride, bytes, is_store, passes) in [
            (32, 4, 4, false, [1, 1]),
            (32, 128, 4, false, [32, 32]),
            (32, 8, 8, true, [2, 2]),
            (32, 16, 16, false, [4, 4]),
            (32, 0, 16, false, [1, 2]),
            (1, 0, 16, true, [1, 4]),
        ] {
            let traffic = Traffic::shared(&strided(lanes, stride), bytes, is_store);
            assert_eq!(traffic.passes, passes, "{lanes} lanes, {bytes} bytes, {stride} apart");
        }
    }

    #[test]
    fn only_the_first_read_of_a_sector_goes_to_memory() {
        let (mut caches, addresses) = (Caches::default(), strided(32, 8));
        let seen = [false, false, true, false].map(|is_store| {
            let Traffic { passes, sectors, level } = caches.access(&addresses, is_store);
            (passes[0], sectors, level)
        });
        let on_chip = Level::OnChip;
        assert_eq!(
            seen,
            [(2, 8, Level::Memory), (2, 0, on_chip), (2, 8, on_chip), (2, 8, Level::L2)]
        );
    }
}
