//! Each misuse of a lane group is refused, at generation or in the kernel, with its message.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use lanesolve_llvm::{Barrier, Block, Builder, Kernel, LaneGroup, Member, Target};
use lanesolve_runtime::abi::internals::Code;
use lanesolve_runtime::{Arg, Device, Error};
use lanesolve_sim::Sim;

use crate::rig::{Rig, everywhere, on_cpu, on_gpus};

const UNTOUCHED: i32 = -1;

/// What each lane counted in a group that is said to have `lanes`, on a workspace that starts so.
fn count(rig: &Rig, name: &str, lanes: i32, state: [f64; 2]) -> Result<Vec<i32>, Error> {
    let function = rig.function(name);
    let workspace = rig.upload(&[&state[..], &[0.0; 200]].concat());
    let counts = rig.upload(&vec![UNTOUCHED; function.kernel().block_lanes as usize]);
    let args = [Arg::value(lanes), Arg::write(&workspace), Arg::write(&counts)];
    // SAFETY: the workspace suits the largest group, and each lane has a count.
    let outcome = unsafe { rig.run(&function, 1, &args) };
    if let Err(Error::Fault { .. }) = outcome {
        assert!(rig.download(&counts).iter().all(|&count| count == UNTOUCHED), "a lane went on");
    }
    outcome.map(|()| rig.download(&counts))
}

/// Expects a fault with these words, after which the device still works.
#[track_caller]
fn expect_fault(rig: &Rig, outcome: Result<Vec<i32>, Error>, words: &[&str]) {
    let error = outcome.unwrap_err();
    assert!(matches!(error, Error::Fault { .. }), "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
    assert_eq!(count(rig, "deduced", 4, [0.0; 2]), Ok(vec![4; 4]));
}

#[test]
fn an_incomplete_group_leaves() {
    on_gpus(2, |rig| {
        for (name, lanes) in [("deduced", 5), ("deduced", 3), ("deduced_72", 72)] {
            let words = ["incomplete lane group", "within one warp", "supply a barrier"];
            expect_fault(rig, count(rig, name, lanes, [0.0; 2]), &words);
        }
    });
}

#[test]
fn it_traps_where_others_would_wait_for_it() {
    on_gpus(1, |rig| {
        assert_eq!(count(rig, "deduced_then_block", 4, [0.0; 2]), Ok(vec![4; 4]));
        let error = count(rig, "deduced_then_block", 5, [0.0; 2]).unwrap_err();
        assert!(matches!(error, Error::Poisoned { .. }), "{error}");
        assert!(error.to_string().contains("incomplete lane group"), "{error}");
    });
}

/// Without `pad_traps`, LLVM 22 aborts on this kernel for gfx11.
#[test]
fn the_code_after_a_trap_is_whole() {
    on_gpus(1, |rig| {
        let (function, numbers) = (rig.function("after_trap"), rig.upload(&[1i64, 2, 3, 4]));
        // SAFETY: each of the four lanes has a number.
        let add =
            |term: i64| unsafe { rig.run(&function, 1, &[Arg::value(term), Arg::write(&numbers)]) };
        add(u32::MAX.into()).unwrap();
        assert_eq!(rig.download(&numbers), [0, 1, 2, 3].map(|low| (1 << 32) + low));
        assert!(matches!(add(0), Err(Error::Poisoned { .. })));
    });
}

#[test]
fn a_private_workspace_is_refused() {
    everywhere(1, |rig| {
        for name in ["private_deduced", "private_supplied"] {
            let words = ["private workspace", "shared or global memory"];
            expect_fault(rig, count(rig, name, 4, [0.0; 2]), &words);
        }
    });
}

#[test]
fn several_lanes_without_a_barrier_are_refused_in_the_kernel() {
    everywhere(1, |rig| {
        assert_eq!(count(rig, "unsynchronised", 1, [0.0; 2]), Ok(vec![1; 4]));
        let words = ["no synchronisation", "rows_per_lane"];
        expect_fault(rig, count(rig, "unsynchronised", 4, [0.0; 2]), &words);
    });
}

#[test]
fn a_dirty_team_workspace_is_refused() {
    on_cpu(|rig| {
        for state in [[1.0, 0.0], [0.0, -1.0], [f64::from_bits(4), 0.0]] {
            expect_fault(
                rig,
                count(rig, "deduced", 4, state),
                &["dirty team workspace", "zero them"],
            );
        }
        // What an odd number of barriers leaves.
        assert_eq!(count(rig, "deduced", 4, [0.0, f64::from_bits(1)]), Ok(vec![4; 4]));
    });
}

#[test]
fn a_team_that_is_kept_waiting_warns_once() {
    unsafe extern "C" {
        /// How often a waiter has run out of patience.
        safe static lanesolve_team_warnings: AtomicU64;
    }
    let stderr = Sim::new("").test(|| {
        let kernel = Rig::new(Device::host()).function("pair").kernel();
        let Code::Team(entry) = kernel.binary.code else { panic!("not a team") };
        let (fault, shared) = (AtomicU64::new(0), [const { AtomicU64::new(0) }; 16]);
        let member = |rank| {
            let (args, shared) = ([fault.as_ptr() as u64, 0, 1], shared.as_ptr().cast::<u8>());
            let shared = shared.wrapping_add(shared.align_offset(64)).cast_mut();
            // SAFETY: the kernel has only the hidden parameters, and 64 bytes of shared memory.
            unsafe { entry(args.as_ptr(), 0, 1, rank, shared) }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| member(0));
            while lanesolve_team_warnings.load(Ordering::Relaxed) < 2 {
                std::thread::sleep(Duration::from_millis(10));
            }
            member(1);
        });
    });
    assert!(stderr.is_none_or(|it| it.matches("must run concurrently").count() == 1));
}

fn generate(
    target: &str,
    block: Block,
    lanes: i32,
    barrier: for<'k> fn(&'k Builder) -> Barrier<'k>,
) {
    let kernel = Kernel::new("refused", block, move |k| {
        LaneGroup::join(Member::new(k.pointer::<f64>("workspace"), k.lane(), lanes), barrier(k));
    });
    kernel.compile(Target::named(target).unwrap()).unwrap();
}

#[test]
#[should_panic(
    expected = "a group of several lanes has no synchronisation; use the deduced barrier"
)]
fn several_lanes_without_a_barrier_are_refused_at_generation() {
    generate("sm_70", Block::team(2), 2, |_| Barrier::None);
}

#[test]
#[should_panic(
    expected = "33 lanes is wider than the 32 that run together on gfx1100; supply the block's"
)]
fn a_group_wider_than_the_warp_is_refused_at_generation() {
    generate("gfx942", Block::team(33), 33, |_| Barrier::Auto);
    generate("gfx1100", Block::team(33), 33, |k| Barrier::block(k));
    generate("gfx1100", Block::team(33), 33, |_| Barrier::Auto);
}

#[test]
#[should_panic(expected = "no barrier to deduce; use Block::team")]
fn a_vector_has_no_deduced_barrier() {
    generate("x86-64", Block::vector::<f64>(2), 2, |_| Barrier::Auto);
}

#[test]
#[should_panic(expected = "a sum of reals across blocks of 24 lanes would depend on the blocks")]
fn a_sum_that_would_depend_on_the_blocks_is_refused_at_generation() {
    let kernel = Kernel::new("refused", Block::team(24), |k| {
        LaneGroup::grid(k).sum(k.constant(1.0));
    });
    kernel.compile(Target::named("sm_70").unwrap()).unwrap();
}
