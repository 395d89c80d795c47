//! Results that the PTX ISA fixes, at the edges where an interpreter is likely to go wrong.

use crate::rig::{on_gpu, passes};

#[test]
fn arithmetic_follows_the_isa() {
    let words: &[(&str, u32)] = &[
        ("shr.s32 %r0, 0x80000000, 40;", u32::MAX),
        ("shr.u32 %r0, -1, 31;", 1),
        ("shl.b32 %r0, 1, 32;", 0),
        ("mul.hi.s32 %r0, -2, 3;", u32::MAX),
        ("mul.hi.u32 %r0, -2, 3;", 2),
        ("div.s32 %r0, -7, 2;", -3i32 as u32),
        ("rem.u32 %r0, -1, 10;", 5),
        ("min.s32 %r0, 0x80000000, 1;", 1 << 31),
        ("max.u32 %r0, -1, 1;", u32::MAX),
        ("abs.s32 %r0, 0xfffffffb;", 5),
        ("bfe.u32 %r0, 0xabcd1234, 28, 8;", 0xa),
        ("bfe.s32 %r0, 0xabcd1234, 16, 8;", 0xffff_ffcd),
        ("bfi.b32 %r0, 0xff, 0x10000, 4, 4;", 0x100f0),
        ("prmt.b32 %r0, 0x33221180, 0x77665544, 0x8740U;", 0xff77_4480),
        ("shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3),
        ("shf.r.clamp.b32 %r0, 5, 7, 33;", 7),
        ("popc.b32 %r0, -1;", 32),
        ("clz.b32 %r0, 0;", 32),
        ("brev.b32 %r0, 1;", 1 << 31),
        ("bfind.s32 %r0, -1;", u32::MAX),
        ("bfind.shiftamt.u32 %r0, 2;", 30),
        ("cvt.s32.s8 %r0, 0x180;", 0xffff_ff80),
        ("cvt.rzi.s32.f32 %r0, 0fCF800000;", 1 << 31),
        ("cvt.rni.u32.f64 %r0, 0d4004000000000000;", 2),
        ("cvt.rn.f32.u64 %r0, 0x1000001000000001;", 0x5d80_0001),
        ("fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002;", 0x2880_0000),
        ("mul.rn.f32 %r0, 0f00800000, 0f3F000000;", 0x0040_0000),
        ("div.rn.f32 %r0, 0f00000000, 0f00000000;", 0x7fff_ffff),
        ("min.f32 %r0, 0f7FC00000, 0f3F800000;", 0x3f80_0000),
        ("max.f32 %r0, 0f80000000, 0f00000000;", 0),
        ("setp.ne.f32 %p0, 0f7FC00000, 0f00000000; selp.b32 %r0, 1, 2, %p0;", 2),
        ("setp.ltu.f32 %p0, 0f7FC00000, 0f00000000; selp.b32 %r0, 1, 2, %p0;", 1),
        ("mov.b64 {_, %r0}, 0x500000006;", 5),
        ("st.local.u8 [own], 0x80; ld.local.s8 %r0, [own];", 0xffff_ff80),
        ("cvta.local.u64 %d0, own; isspacep.local %p0, %d0; selp.b32 %r0, 1, 2, %p0;", 1),
        ("cvta.shared.u64 %d0, tile; st.u32 [%d0+4], 8; ld.shared.u32 %r0, [tile+4];", 8),
        ("atom.cas.b32 _, [%out], 0, -3; atom.min.s32 _, [%out], 1; ld.u32 %r0, [%out];", !2),
    ];
    let doubles: &[(&str, u64)] = &[
        ("mul.wide.s32 %d0, 0xffffffff, 2;", -2i64 as u64),
        ("mul.wide.u32 %d0, -1, 2;", 0x1_ffff_fffe),
        ("mul.hi.u64 %d0, -1, -1;", u64::MAX - 1),
        ("cvt.u64.u32 %d0, -1;", 0xffff_ffff),
        ("mov.b64 %d0, {-1, 2};", 0x2_ffff_ffff),
        ("rcp.rn.f64 %d0, 0d4008000000000000;", (1.0f64 / 3.0).to_bits()),
        ("fma.rn.f64 %d0, 0d3FF0000000000001, 0d3FF0000000000001, 0dBFF0000000000002;", 919 << 52),
    ];
    on_gpu(|cuda| {
        for (body, expected) in words {
            let out = cuda.run(&format!("{body} st.u32 [%out], %r0;"), (1, 1)).unwrap();
            assert_eq!(out[0], *expected, "{body}");
        }
        for (body, expected) in doubles {
            let out = cuda.run(&format!("{body} st.u64 [%out], %d0;"), (1, 1)).unwrap();
            assert_eq!(u64::from(out[1]) << 32 | u64::from(out[0]), *expected, "{body}");
        }
    });
}

#[test]
fn collectives_follow_the_isa() {
    for (body, expected) in [
        ("shfl.sync.idx.b32 %r0, %t, 5, 0x1c1f, -1;", [1, 1, 1, 1, 5, 5]),
        ("shfl.sync.up.b32 %r0, %t, 2, 0, -1;", [0, 1, 0, 1, 2, 3]),
        ("shfl.sync.down.b32 %r0|%p0, %t, 1, 0x1c1f, -1;", [1, 2, 3, 3, 5, 6]),
        ("shfl.sync.bfly.b32 %r0, %t, 3, 31, -1;", [3, 2, 1, 0, 7, 6]),
        ("shr.u32 %r1, %t, 1; match.any.sync.b32 %r0, %r1, -1;", [3, 3, 12, 12, 48, 48]),
        ("setp.gt.u32 %p0, %t, 4; vote.sync.ballot.b32 %r0, %p0, -1;", [0xe0; 6]),
    ] {
        let body = format!("bar.sync 0; {body} st.u32 [%mine], %r0;");
        passes(&body, (1, 8), |out| assert_eq!(out[..6], expected, "{body}"));
    }
}

#[test]
fn lanes_meet_at_different_instructions_and_not_with_those_that_left() {
    let body = "setp.gt.u32 %p0, %t, 1; @%p0 ret; setp.eq.u32 %p0, %t, 0; @%p0 bra A;
        shfl.sync.idx.b32 %r0, 11, 0, 31, -1; bra B; A: shfl.sync.idx.b32 %r0, 10, 1, 31, -1;
        B: st.u32 [%mine], %r0;";
    passes(body, (1, 32), |out| assert_eq!(out[..3], [11, 10, 0]));
}

#[test]
fn a_register_set_in_one_iteration_survives_into_later_ones() {
    let body = "mov.u32 %r1, 0; L: add.u32 %r3, %r1, 100; setp.ne.u32 %p0, %r3, 100; @%p0 bra USE;
        add.u32 %r0, %t, 7; USE: st.u32 [%mine], %r0; add.u32 %r2, %r1, 1; mov.u32 %r1, %r2;
        setp.le.u32 %p1, %r1, %t; @%p1 bra L;";
    passes(body, (1, 4), |out| assert_eq!(out[..4], [7, 8, 9, 10]));
}
