//! Bank conflicts in shared memory: 32 banks, each 4 bytes wide.

/// The passes that one instruction needs in its worst phase, and those beyond one over all phases.
///
/// A phase moves at most 128 bytes: those of 32 lanes for words, 16 for 8-byte accesses and 8 for
/// 16-byte ones. Lanes that want the same word share a pass.
pub(crate) fn conflicts(accesses: impl Iterator<Item = (usize, u64, usize)>) -> (u32, u32) {
    let mut words: Vec<(usize, u64, u64)> = accesses
        .flat_map(|(lane, address, len)| {
            let phase = lane * len.next_power_of_two().max(4) / 128;
            (address / 4..(address + len as u64).div_ceil(4)).map(move |it| (phase, it % 32, it))
        })
        .collect();
    words.sort_unstable();
    words.dedup();
    let phases = words.chunk_by(|a, b| a.0 == b.0);
    let passes = phases.filter_map(|phase| phase.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).max());
    passes.fold((0, 0), |(worst, extra), ways| (worst.max(ways as u32), extra + ways as u32 - 1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn strides_conflict_as_on_hardware() {
        for (len, stride, expected) in [
            (4, 4, (1, 0)),
            (4, 0, (1, 0)),
            (4, 8, (2, 1)),
            (4, 128, (32, 31)),
            (4, 132, (1, 0)),
            (8, 8, (1, 0)),
            (8, 16, (2, 2)),
            (16, 16, (1, 0)),
            (16, 128, (8, 28)),
        ] {
            let accesses = (0..32).map(|lane| (lane, lane as u64 * stride, len));
            assert_eq!(super::conflicts(accesses), expected, "{len} bytes, {stride} apart");
        }
    }
}
