//! Each check fires on its mistake, and stays quiet on the nearest correct kernel.

use std::collections::BTreeSet;

use lanesolve_sim::Probe;

use crate::rig::{LAUNCH_FAILED, fails, on_gpu, passes, ptx};

#[test]
fn accesses_beyond_each_space_are_found() {
    let beyond = "out-of-range access";
    fails("st.global.u32 [%out+1024], 1;", (1, 1), &[beyond, "offset 1024 of the 1024-byte"]);
    fails("ld.u32 %r0, [%mine+-4];", (1, 32), &[beyond, "lane 0", "offset -4", "ld.u32 %r0"]);
    fails("st.shared.u32 [%slot+4], 1;", (1, 64), &[beyond, "kernel k", "warp 1, lane 31"]);
    fails("st.local.u64 [own+16], 1;", (1, 2), &[beyond, "16 bytes of private"]);
}

#[test]
fn a_vector_must_be_aligned_as_a_whole() {
    let load = "ld.global.v2.u64 {%d0, %d1}, [%out+8]; st.u64 [%out], %d1;";
    fails(load, (1, 1), &["misaligned", "16 bytes"]);
    passes("st.global.v2.u32 [%out+8], {5, 6};", (1, 1), |out| assert_eq!(out[..4], [0, 0, 5, 6]));
}

#[test]
fn reads_of_unwritten_bytes_are_found() {
    fails("st.shared.u16 [%slot], 1; ld.shared.u32 %r0, [%slot];", (1, 1), &["uninitialised"]);
    fails("ld.local.u8 %r0, [own];", (1, 1), &["uninitialised", "private"]);
    let stderr = on_gpu(|cuda| {
        let (fresh, copy) = (cuda.get("cuMemAlloc_v2", &[8]), cuda.zeros(2));
        cuda.ok("cuMemcpyDtoD_v2", &[copy + 4, fresh, 4]);
        cuda.launch("cuLaunchKernel", cuda.load("ld.global.u32 %r0, [%mine];"), (1, 2), 0, copy);
        assert_eq!(cuda.read(copy, 1), Err(LAUNCH_FAILED));
    });
    assert!(stderr.is_none_or(|it| it.contains("uninitialised") && it.contains("lane 1")));
}

#[test]
fn bad_masks_are_found() {
    fails("bar.warp.sync 0xfffffffe;", (1, 32), &["bad mask", "not in its own mask"]);
    let unequal = "setp.eq.u32 %p0, %t, 0; selp.b32 %r0, 3, 7, %p0; bar.warp.sync %r0;";
    fails(unequal, (1, 3), &["bad mask", "with mask 0x00000007"]);
    fails("shfl.sync.idx.b32 %r0, %t, 4, 31, 15;", (1, 4), &["bad mask", "reads lane 4"]);
    let parted = "setp.eq.u32 %p0, %t, 0; @%p0 bra A; bar.sync 0; ret; A: bar.sync 0;";
    fails(parted, (1, 2), &["bad mask", "aligned"]);
    passes(&parted.replace("bar.sync", "barrier.sync"), (1, 2), |out| assert_eq!(out[0], 0));
}

#[test]
fn deadlocks_are_found() {
    let crossed = "setp.eq.u32 %p0, %t, 0; @%p0 barrier.sync 0; @!%p0 bar.warp.sync 3;";
    fails(crossed, (1, 2), &["deadlock", "has lane 0"]);
    let spin = "L: ld.acquire.gpu.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;";
    fails(spin, (2, 33), &["deadlock", "ld.acquire.gpu"]);
    let stderr = on_gpu(|cuda| assert!(cuda.run("L: bra L;", (1, 1)).is_err()));
    assert!(stderr.is_none_or(|it| it.contains("deadlock")));
}

#[test]
fn a_lane_may_spin_on_another_of_its_warp() {
    let body = "setp.eq.u32 %p0, %t, 1; @%p0 bra SET;
        L: ld.acquire.cta.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L; bra END;
        SET: st.release.cta.u32 [%out], 9; END:";
    passes(body, (1, 4), |out| assert_eq!(out[0], 9));
}

#[test]
fn lanes_start_together_and_may_part_after_a_barrier() {
    let report = "activemask.b32 %r0; st.global.u32 [%mine], %r0;";
    passes(report, (1, 32), |out| assert_eq!(out[..32], [u32::MAX; 32]));
    on_gpu(|cuda| {
        let mut seen = BTreeSet::new();
        for seed in 0..64 {
            let run = || {
                Probe::cuda().reseed(seed);
                cuda.run(&format!("bar.warp.sync -1; {report}"), (1, 32)).unwrap()[0]
            };
            assert_eq!(run(), run(), "a seed repeats its schedule");
            seen.insert(run());
        }
        assert!(seen.len() > 2 && seen.contains(&u32::MAX));
    });
}

#[test]
fn a_trap_poisons_the_context() {
    let print = "cvta.global.u64 %d0, text; { .param .b64 a; .param .b64 b; .param .b32 c;
        st.param.b64 [a], %d0; st.param.b64 [b+0], 0; call.uni (c), vprintf, (a, b); }";
    fails(&format!("{print} trap;"), (1, 1), &["trap on sm_90"]);
    on_gpu(|cuda| {
        assert_eq!(cuda.run("trap;", (1, 1)), Err(LAUNCH_FAILED));
        assert_eq!(cuda.call("cuCtxSynchronize", &[]), LAUNCH_FAILED);
        assert_eq!(cuda.try_load(&ptx("")), Err(LAUNCH_FAILED));
    });
}

#[test]
fn unknown_instructions_and_modifiers_are_errors() {
    for body in [
        "frobnicate.b32 %r0, %t;",
        "add.ftz.f32 %r0, %t, %t;",
        "div.approx.f32 %r0, %t, %t;",
        "ld.global.mmio.u32 %r0, [%out];",
        "add.s32 %r0, %t;",
        "mov.u32 %r0, %clock;",
        "mov.u32 %r8, 0;",
        "bar.sync 1;",
    ] {
        let error = lanesolve_sim::ptx::Module::decode(&ptx(body)).map(drop).unwrap_err();
        assert!(error.contains("unknown instruction") && error.contains(body), "{error}");
    }
}

#[test]
fn the_padding_of_a_vector_load_is_not_a_read() {
    let load = "st.shared.u32 [tile], 1; st.shared.u32 [tile+8], 2;
        ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [tile];";
    passes(&format!("{load} st.u32 [%out], %r2;"), (1, 1), |out| assert_eq!(out[0], 2));
    for used in ["%r1", "%r3"] {
        fails(&format!("{load} st.u32 [%out], {used};"), (1, 1), &["uninitialised"]);
    }
}

#[test]
fn a_non_coherent_load_must_not_follow_a_write() {
    let load = "ld.global.nc.u32 %r0, [%mine];";
    passes(&format!("{load} st.global.u32 [%mine], 3;"), (1, 2), |out| assert_eq!(out[1], 3));
    fails(&format!("st.global.u32 [%mine], 3; {load}"), (1, 2), &["data race", "non-coherent"]);
}
