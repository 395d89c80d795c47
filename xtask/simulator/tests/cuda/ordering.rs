//! Races are judged by happens-before, not by what a schedule happened to do.

use crate::rig::{fails, on_gpu, passes, ptx};

/// Each lane writes its slot and, after `between`, reads that of lane `%t ^ partner`.
fn exchange(between: &str, partner: u32) -> String {
    format!(
        "st.shared.u32 [%slot], %t; {between}
        xor.b64 %d0, %slot, {}; ld.shared.u32 %r0, [%d0]; st.global.u32 [%mine], %r0;",
        4 * partner
    )
}

#[test]
fn only_barriers_order_the_lanes_of_a_warp() {
    passes(&exchange("bar.warp.sync -1;", 1), (1, 32), |out| assert_eq!(out[..3], [1, 0, 3]));
    for between in [
        "",
        "fence.sc.sys;",
        "shfl.sync.idx.b32 %r1, %t, 0, 31, -1;",
        "vote.sync.ballot.b32 %r1, %p0, -1;",
        "match.any.sync.b32 %r1, %b, -1;",
        "redux.sync.max.u32 %r1, %t, -1;",
    ] {
        fails(&exchange(between, 1), (1, 32), &["data race", "st.shared", "ld.shared"]);
    }
}

#[test]
fn a_barrier_orders_only_its_members() {
    let sync = |mask: u32, shift: &str| {
        format!("and.b32 %r1, %t, {shift}; shl.b32 %r1, {mask}, %r1; bar.warp.sync %r1;")
    };
    let (pairs, across) = (sync(3, "2"), sync(5, "1"));
    passes(&exchange(&pairs, 1), (1, 4), |out| assert_eq!(out[2], 3));
    passes(&exchange(&format!("{pairs} {across}"), 3), (1, 4), |out| assert_eq!(out[0], 3));
    passes(&exchange("bar.sync 0;", 32), (1, 64), |out| assert_eq!(out[1], 33));
    let initialised = "st.shared.u32 [%slot], 0; bar.sync 0;";
    fails(&format!("{initialised} {}", exchange(&pairs, 2)), (1, 4), &["data race"]);
    fails(&format!("{initialised} {}", exchange("bar.warp.sync -1;", 32)), (1, 64), &["data race"]);
}

#[test]
fn an_asynchronous_copy_needs_a_wait_and_then_a_barrier() {
    let (wait, barrier) = ("cp.async.wait_all;", "bar.sync 0;");
    // The slot holds an older value, which a read that comes too early must not get away with.
    let body = |first, second| {
        format!(
            "st.global.u32 [%mine], %t; st.shared.u32 [%slot], 77;
            cp.async.ca.shared.global [%slot], [%mine], 4; {first} {second}
            xor.b64 %d0, %slot, 4; ld.shared.u32 %r0, [%d0]; st.global.u32 [%mine], %r0;"
        )
    };
    passes(&body(wait, barrier), (1, 64), |out| assert_eq!(out[..3], [1, 0, 3]));
    fails(&body("", barrier), (1, 64), &["uninitialised read", "ld.shared"]);
    for unordered in [body(wait, ""), body(barrier, wait)] {
        fails(&unordered, (1, 64), &["of 256 bytes of shared memory"]);
    }
}

#[test]
fn a_warp_s_maximum_has_its_type_s_order_and_needs_sm_80() {
    let body =
        "sub.u32 %r0, %t, 2; redux.sync.max.u32 %r1, %r0, -1; redux.sync.max.s32 %r2, %r0, -1;
        st.global.u32 [%mine], %r1; st.global.u32 [%mine+128], %r2;";
    passes(body, (1, 32), |out| assert_eq!(out[..64], [[u32::MAX; 32], [29; 32]].concat()));
    on_gpu(|cuda| assert_eq!(cuda.try_load(&ptx(body).replace("sm_80", "sm_70")), Err(218)));
}

#[test]
fn a_write_must_follow_every_read() {
    let body = |between| {
        format!(
            "ld.global.u32 %r0, [%out]; {between} setp.eq.u32 %p0, %t, 5; @%p0 st.global.u32 [%out], 1;"
        )
    };
    passes(&body("bar.sync 0;"), (1, 128), |out| assert_eq!(out[0], 1));
    fails(&body("bar.warp.sync -1;"), (1, 128), &["data race"]);
    fails(&body("bar.sync 0;"), (2, 32), &["data race"]);
}

#[test]
fn neighbouring_bytes_do_not_race() {
    let body = "ld.global.u64 %d1, [%out]; bar.sync 0;
        cvt.u64.u32 %d0, %t; add.u64 %d0, %d0, %out; st.global.u8 [%d0], %t;";
    passes(body, (1, 8), |out| assert_eq!(out[..2], [0x0302_0100, 0x0706_0504]));
    fails(&format!("{body} ld.global.u64 %d1, [%out];"), (1, 8), &["data race"]);
}

/// Four blocks of 40 lanes each write a word, meet, and read the next block's.
fn grid_barrier(fence: &str, arrive: &str, wait: &str) -> String {
    format!(
        "mad.wide.u32 %d0, %b, 160, %mine; add.u32 %r0, %b, 1; st.global.u32 [%d0+4], %r0;
        bar.sync 0; setp.ne.u32 %p0, %t, 0; @%p0 bra MET; {fence} atom.{arrive}.add.u32 _, [%out], 1;
        L: ld.{wait}.u32 %r1, [%out]; setp.lt.u32 %p0, %r1, 4; @%p0 bra L; {fence}
        MET: bar.sync 0; and.b32 %r0, %r0, 3; mad.wide.u32 %d0, %r0, 160, %mine;
        ld.global.u32 %r1, [%d0+4]; setp.eq.u32 %p0, %r1, 0; @%p0 trap;"
    )
}

#[test]
fn a_grid_barrier_needs_orderings_at_device_scope() {
    let (device, block) = ("fence.acq_rel.gpu;", "fence.acq_rel.cta;");
    let (release, acquire) = ("fence.release.gpu;", "fence.acquire.gpu;");
    for (fence, arrive, wait) in [
        ("", "release.gpu", "acquire.gpu"),
        (device, "relaxed.gpu", "relaxed.sys"),
        (release, "relaxed.gpu", "acquire.gpu"),
        (acquire, "release.gpu", "relaxed.gpu"),
    ] {
        passes(&grid_barrier(fence, arrive, wait), (4, 40), |out| assert_eq!(out[0], 4));
    }
    for (fence, arrive, wait) in [
        ("", "relaxed.gpu", "relaxed.gpu"),
        ("", "release.gpu", "relaxed.gpu"),
        ("", "relaxed.gpu", "acquire.gpu"),
        (release, "relaxed.gpu", "relaxed.gpu"),
        (acquire, "relaxed.gpu", "relaxed.gpu"),
        (block, "relaxed.gpu", "relaxed.gpu"),
        (block, "release.cta", "acquire.cta"),
        (device, "release.cta", "acquire.gpu"),
    ] {
        fails(&grid_barrier(fence, arrive, wait), (4, 40), &["data race"]);
    }
}

#[test]
fn a_release_does_not_cover_later_writes() {
    let body = |before: &str, after: &str| {
        format!(
            "setp.eq.u32 %p0, %b, 0; @%p0 bra L; {before} st.relaxed.gpu.u32 [%out], 1; ret;
            L: ld.acquire.gpu.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L; {after}"
        )
    };
    let (write, again) = ("st.u32 [%out+4], 1;", "st.u32 [%out+4], 2;");
    passes(&body(&format!("{write} membar.gl;"), again), (2, 1), |out| assert_eq!(out[1], 2));
    fails(&body(&format!("membar.gl; {write}"), again), (2, 1), &["data race"]);
}
