//! Costs are those of a converged warp, whatever the seed.

use lanesolve_sim::{Sim, read_counters};

use crate::rig::Cuda;

#[test]
fn instructions_sectors_and_conflicts_are_counted() {
    // The rarely taken block stands last, as LLVM puts it, and lanes leave the loop one by one.
    let body = "setp.eq.u32 %p0, %t, 3; @%p0 bra RARE; BACK: mov.u32 %r1, 0;
        L: add.u32 %r1, %r1, 1; setp.le.u32 %p0, %r1, %t; @%p0 bra L; bar.warp.sync -1;
        ld.global.u32 %r0, [%mine]; ld.global.u32 %r0, [%out];
        mad.wide.u32 %d0, %t, 8, %out; st.global.u32 [%d0+512], 1;
        mul.wide.u32 %d0, %t, 8; st.shared.u32 [%d0], 1; ret; RARE: bra BACK;";
    for seed in 0..3 {
        let file = tempfile::NamedTempFile::new().unwrap();
        let sim = Sim::new("sm_80").seed(seed).counters(file.path());
        if sim.test(|| drop(Cuda::open().run(body, (1, 32)).unwrap())).is_none() {
            continue;
        }
        let [counters] = &read_counters(file.path()).unwrap()[..] else { panic!("one launch") };
        assert_eq!(counters.instructions, 6 + 4 + 3 * 32 + 8);
        assert_eq!((counters.sectors, counters.sector_bytes_used), (4 + 1 + 8, 128 + 4 + 128));
        assert_eq!((counters.worst_bank_conflict, counters.bank_conflicts), (2, 1));
        let [traffic] = &counters.allocations[..] else { panic!("one allocation") };
        assert_eq!((traffic.bytes_read, traffic.bytes_written), (132, 128));
        assert_eq!(traffic.params, [0]);
    }
}
