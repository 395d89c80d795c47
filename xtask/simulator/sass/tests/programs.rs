//! Small programs, in the form in which nvdisasm prints them.

use anyhow::Result;
use lanesolve_sim_sass::{Control, Kernel, Launch, Level, Trace, run};

const ADDRESS: u64 = 0x2000_0000_0000;

/// Runs `body` on 64 words that count up from 100, and gives the first 32 afterwards. It starts with
/// the lane's index in R0 and its word's address in R2 and R3, and ends by storing R4 there.
fn execute(body: &str) -> Result<(Vec<u32>, Kernel, Trace)> {
    let program = format!(
        "S2R R0, SR_TID.X; ULDC.64 UR4, c[0x0][0x210]; LEA R2, P0, R0, UR4, 0x2;
         LEA.HI.X R3, R0, UR5, RZ, 0x2, P0; {body}; STG.E desc[UR6][R2.64], R4; EXIT"
    );
    let (mut listing, mut address) = (".section\t.text.k,\"ax\",@progbits\nk:\n".to_owned(), 0);
    for line in program.split(';').map(str::trim) {
        if line.ends_with(':') {
            listing += &format!("{line}\n");
        } else {
            listing += &format!("/*{address:04x}*/ {line} ; /* 0x0 */\n/* 0x0 */\n");
            address += 16;
        }
    }
    let launch = Launch {
        blocks: 1,
        block_lanes: 32,
        shared_bytes: 256,
        global_address: ADDRESS,
        arguments: ADDRESS.to_le_bytes().into(),
        ..Launch::default()
    };
    let kernel = Kernel::parse(&listing)?;
    let mut memory = Vec::from_iter((100..164).flat_map(u32::to_le_bytes));
    let trace = run(&kernel, &launch, &mut memory)?.remove(0);
    let words = memory.as_chunks().0.iter().take(32).map(|&word| u32::from_le_bytes(word));
    Ok((words.collect(), kernel, trace))
}

#[track_caller]
fn gives(body: &str, expected: impl Fn(u32) -> u32) {
    assert_eq!(execute(body).unwrap().0, Vec::from_iter((0..32).map(expected)), "{body}");
}

/// The lanes of each execution of an opcode.
fn executions(body: &str, opcode: &str) -> Vec<u32> {
    let (_, kernel, trace) = execute(body).unwrap();
    let steps = trace[0].iter().filter(|step| kernel.code[step.index as usize].opcode == opcode);
    steps.map(|step| step.lanes).collect()
}

#[test]
fn a_listing_gives_each_instruction_and_its_schedule() {
    let listing = "\t.section\t.text.k,\"ax\",@progbits
k:
        /*0000*/                   LDS R9, [R7+0x400] ;           /* 0x0004000007097984 */
                                                                  /* 0x000e640000000800 */
.L_x_0:
        /*0010*/               @!P0 IMAD.IADD R0, R0, 0x1, R9 ;   /* 0x0000000100008824 */
                                                                  /* 0x002fc800078e0209 */
        /*0020*/                   DEPBAR.LE SB0, 0x1 ;           /* 0x000080400000791a */
                                                                  /* 0x000fc80000000000 */
\t.section\t.nv.shared.k,\"aw\",@nobits";
    let [load, sum, wait] = &Kernel::parse(listing).unwrap().code[..] else { panic!() };
    assert_eq!(load.control, Control { stall: 2, writes: Some(1), reads: None, waits: 0 });
    assert_eq!(sum.control, Control { stall: 4, writes: None, reads: None, waits: 0b10 });
    assert!(sum.opcode == "IMAD" && sum.has("IADD") && sum.labels == [".L_x_0"]);
    assert_eq!([sum, wait].map(|it| it.partial_wait()), [None, Some((0, 1))]);

    for (broken, cause) in [
        (listing.replace("/*0010*/", "/*0030*/"), "gap"),
        (listing.replace("/* 0x002fc800078e0209 */", ""), "no encoding"),
        (listing.repeat(2), "exactly one kernel"),
    ] {
        assert!(Kernel::parse(&broken).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn integers_carry_shift_and_compare() {
    // The high word of 5 - lane, in 64 bits. The negation of zero must carry.
    let borrow = |lane| if lane > 5 { u32::MAX } else { 0 };
    gives("IADD3 RZ, P1, -R0, 0x5, RZ; IMAD.X R4, RZ, RZ, -0x1, P1", borrow);
    gives("IMAD.WIDE R6, R0, -0x3, RZ; MOV R4, R7", |lane| if lane > 0 { u32::MAX } else { 0 });
    gives("IMAD.HI.U32 R4, R0, 0x55555556, RZ", |lane| lane / 3);
    gives("MOV R5, 0x1; SHF.R.U64 R4, RZ, R0, R5", |lane| ((1u64 << 32) >> lane) as u32);
    gives("LOP3.LUT R4, R0, 0x6, RZ, 0x3c, !PT", |lane| lane ^ 6);
    gives("PRMT R4, R0, 0x4404, RZ", |lane| lane << 8);
    gives(
        "ISETP.GT.U32.AND P1, PT, R0, 0x7, PT; ISETP.GT.AND.EX P1, PT, RZ, RZ, PT, P1;
         SEL R4, RZ, 0x1, !P1",
        |lane| (lane > 7).into(),
    );
}

#[test]
fn floats_take_signs_and_magnitudes() {
    gives("I2F.U32 R5, R0; FFMA R6, -R5, R5, R5; FADD R4, |R6|, -RZ", |lane| {
        ((lane * lane - lane) as f32).to_bits()
    });
    gives("I2F.F64 R6, R0; DMUL R8, R6, -R6; MOV R4, R9", |lane| {
        ((-f64::from(lane * lane)).to_bits() >> 32) as u32
    });
}

#[test]
fn lanes_exchange_values() {
    gives("SHFL.BFLY PT, R4, R0, 0x3, 0x1f", |lane| lane ^ 3);
    gives("SHFL.IDX PT, R4, R0, 0x1, 0x181f", |lane| lane / 8 * 8 + 1);
    gives("ISETP.LT.AND P1, PT, R0, 0x4, PT; VOTE.ANY R4, PT, P1", |_| 0xf);
    gives("IADD3 R5, R0, -0x9, RZ; REDUX.MAX.S32 UR8, R5; MOV R4, UR8", |_| 22);
}

#[test]
fn a_loop_is_counted_until_its_last_lane_leaves() {
    let body = "LOP3.LUT R5, R0, 0x3, RZ, 0xc0, !PT; MOV R4, RZ; BSSY B0, `(end); again:;
                VIADD R4, R4, 0x1; ISETP.LE.AND P1, PT, R4, R5, PT; @P1 BRA `(again); BSYNC B0; end:";
    gives(body, |lane| lane % 4 + 1);
    assert_eq!(executions(body, "VIADD"), [u32::MAX, 0xeeee_eeee, 0xcccc_cccc, 0x8888_8888]);
    assert_eq!(executions(body, "STG"), [u32::MAX]);
}

#[test]
fn groups_with_their_own_masks_vote_one_after_the_other() {
    let body = "ISETP.LT.AND P1, PT, R0, 0x10, PT; MOV R5, 0xffff; @!P1 MOV R5, 0xffff0000;
                REDUX.OR UR8, R5; R2UR P2, URZ, R5; @!P2 BRA.DIV UR8, `(apart); BPT.TRAP 0x1;
                apart:; BSSY B0, `(end); WARPSYNC.COLLECTIVE R5, `(done); VOTE.ANY R4, PT, PT;
                ENDCOLLECTIVE; done:; BSYNC B0; end:";
    gives(body, |lane| if lane < 16 { 0xffff } else { 0xffff_0000 });
    assert_eq!(executions(body, "VOTE"), [0xffff, 0xffff_0000]);
}

#[test]
fn an_asynchronous_copy_comes_from_memory_or_writes_zeros() {
    let body = "LEA R5, R0, 0x400, 0x2; STS [R5], R5; ISETP.NE.AND P1, PT, R0, 0x3, PT;
                LDGSTS.E [R5], desc[UR6][R2.64+0x80], P1; LDGDEPBAR; DEPBAR.LE SB0, 0x0; LDS R4, [R5]";
    gives(body, |lane| if lane == 3 { 0 } else { 132 + lane });
    let trace = execute(body).unwrap().2;
    let loads = trace[0].iter().filter(|step| step.traffic.level == Level::Memory);
    assert_eq!(Vec::from_iter(loads.map(|step| step.traffic.sectors)), [4]);
}

#[test]
fn an_error_names_its_instruction() {
    for (body, cause) in [
        ("HMMA R4, R0, R0, R0", "at 0x0040: HMMA R4, R0, R0, R0: unknown instruction"),
        ("LDG.E R4, desc[UR6][R2.64+0x100]", "out of range"),
        ("LDG.E.64 R4, desc[UR6][R2.64]", "misaligned"),
    ] {
        let message = format!("{:#}", execute(body).unwrap_err());
        assert!(message.contains(cause), "{message}");
    }
}
