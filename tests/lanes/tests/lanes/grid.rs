//! Grid barriers order every lane's accesses, and the simulator would notice if they did not.

use lanesolve_runtime::abi::internals::{Binary, Code, GRID_STATE_INIT};
use lanesolve_runtime::abi::{Image, Kernel};
use lanesolve_runtime::{Arg, Error, GridState};
use lanesolve_sim::Probe;

use crate::rig::{GPUS, Rig, everywhere, on_cpu, on_gpu};

const NOBODY: i32 = -1;

/// Launches the kernel for some rounds, and checks every cell.
fn play(rig: &Rig, grid: &mut GridState, rounds: i32, quitter: i32) -> Result<(), Error> {
    let lanes = grid.blocks() * rig.function("rounds").kernel().block_lanes;
    let mut wanted = Vec::from_iter((0..lanes).map(|lane| lane * lane));
    let cells = rig.upload(&wanted);
    let args = [Arg::value(rounds), Arg::value(quitter), Arg::write(&cells)];
    // SAFETY: each lane has a cell.
    unsafe { rig.stream.launch_cooperative(grid, &args)? };
    rig.stream.synchronize()?;
    for _ in 0..rounds {
        let pairs = wanted.iter().zip(wanted.iter().rev());
        wanted = pairs.map(|(own, opposite)| own.wrapping_mul(3).wrapping_add(*opposite)).collect();
    }
    assert_eq!(rig.download(&cells), wanted);
    Ok(())
}

fn state(rig: &Rig, blocks: u32) -> GridState {
    GridState::new(&rig.stream, &rig.function("rounds"), blocks).unwrap()
}

#[test]
fn a_barrier_serves_again_and_again_and_launch_after_launch() {
    everywhere(24, |rig| {
        let mut grid = state(rig, [5, 1, 2, 3][rig.seed as usize % 4]);
        for rounds in [3, 0, if rig.device.is_host() { 50 } else { 1 }] {
            play(rig, &mut grid, rounds, NOBODY).unwrap();
        }
    });
}

#[test]
fn a_state_that_was_made_on_another_stream_is_waited_for() {
    everywhere(1, |rig| {
        let other = rig.device.stream().unwrap();
        let mut grid = GridState::new(&other, &rig.function("rounds"), 2).unwrap();
        play(rig, &mut grid, 1, NOBODY).unwrap();
    });
}

#[test]
fn the_largest_resident_grid_runs_and_a_larger_one_is_refused() {
    everywhere(1, |rig| {
        let function = rig.function("rounds");
        let most = function.max_resident_blocks().unwrap();
        play(rig, &mut state(rig, most), 1, NOBODY).unwrap();
        let message = GridState::new(&rig.stream, &function, most + 1).unwrap_err().to_string();
        assert!(message.contains(&format!("resident at once is {}", most + 1)), "{message}");
        assert!(message.ends_with(&format!("is {most}")), "{message}");
    });
}

#[test]
fn a_cooperative_kernel_is_not_launched_without_a_state() {
    everywhere(1, |rig| {
        let args = [Arg::value(0), Arg::value(NOBODY), Arg::pointer::<u32>(std::ptr::null())];
        // SAFETY: without rounds, the kernel touches no cell.
        let error = unsafe { rig.stream.launch(&rig.function("rounds"), 2, &args) }.unwrap_err();
        assert!(error.to_string().contains("create a `GridState`"), "{error}");
    });
}

#[test]
fn on_the_cpu_a_fault_frees_the_waiters_and_the_state_serves_again() {
    on_cpu(|rig| {
        let mut grid = state(rig, 4);
        assert!(matches!(play(rig, &mut grid, 2, 1), Err(Error::Fault { .. })));
        play(rig, &mut grid, 50, NOBODY).unwrap();
    });
}

/// Passes each line of the GPU code that is loaded from now on through `edit`.
fn mutate(rig: &Rig, edit: fn(&str) -> String) {
    let lines = move |text: &str| text.lines().map(|line| edit(line) + "\n").collect();
    if rig.is_nvidia() { Probe::edit_ptx(lines) } else { Probe::edit_amdgcn(lines) }
}

/// Expects the simulator to report `finding` for a kernel that `edit` has spoilt.
fn expect_caught(gpu: &str, edit: fn(&str) -> String, finding: &str) {
    for seed in 0..3 {
        let stderr = on_gpu(gpu, 1, |rig| {
            rig.probe().reseed(seed);
            mutate(rig, edit);
            let outcome = play(rig, &mut state(rig, 3), 2, NOBODY);
            assert!(matches!(outcome, Err(Error::Poisoned { .. })), "{outcome:?}");
        });
        assert!(stderr.is_none_or(|it| it.contains(&format!("simulator: {finding}"))), "{gpu:?}");
    }
}

/// `line`, or `instead` if it has one of these words.
fn unless(line: &str, words: &[&str], instead: &str) -> String {
    if words.iter().any(|word| line.contains(word)) { instead } else { line }.to_owned()
}

#[test]
fn a_barrier_weakened_to_relaxed_is_caught() {
    expect_caught(GPUS[0], |line| unless(line, &["fence."], ""), "data race");
    for &gpu in &GPUS[1..] {
        let caches = |line: &str| unless(line, &["_inv", "buffer_wbl2", "global_wb"], "s_nop 0");
        expect_caught(gpu, caches, "data race");
    }
}

#[test]
fn a_barrier_weakened_to_block_scope_is_caught() {
    let ptx = |line: &str| line.replace(".gpu", ".cta").replace("atom.global", "atom.cta.global");
    expect_caught(GPUS[0], ptx, "data race");
    expect_caught(
        GPUS[1],
        |line| line.replace("sc0 sc1", "sc0").replace("sc1", "sc0"),
        "data race",
    );
    expect_caught(GPUS[2], |line| unless(line, &["buffer_gl1_inv"], "s_nop 0"), "data race");
    expect_caught(GPUS[3], |line| line.replace("SCOPE_DEV", "SCOPE_SE"), "data race");
}

#[test]
fn a_state_that_nothing_has_written_is_caught() {
    expect_caught(GPUS[0], |line| unless(line, &["st.global"], ""), "uninitialised read");
    for &gpu in &GPUS[1..] {
        expect_caught(gpu, |line| unless(line, &["global_store"], "s_nop 0"), "uninitialised read");
    }
}

fn expect_uninitialised(rig: &Rig, mut grid: GridState) {
    let error = play(rig, &mut grid, 2, NOBODY).unwrap_err();
    assert!(matches!(error, Error::Fault { .. }), "{error}");
    assert!(error.to_string().contains("before its state was initialised"), "{error}");
}

#[test]
fn on_a_gpu_a_state_that_holds_other_data_stops_the_kernel() {
    for gpu in GPUS {
        on_gpu(gpu, 1, |rig| {
            // Loaded intact, before the kernel that initialises the state is spoilt.
            rig.function("rounds");
            // The mark of an initialised state, as PTX and AMD's disassembly write it.
            mutate(rig, |line| line.replace("1735551332", "7").replace("0x67726964", "7"));
            expect_uninitialised(rig, state(rig, 3));
        });
    }
}

#[test]
fn on_the_cpu_a_state_that_was_not_initialised_stops_the_kernel() {
    extern "C" fn nothing(_: *const u64, _: u32, _: u32, _: u32, _: *mut u8) {}
    on_cpu(|rig| {
        let with_code = |kernel: &Kernel, code| {
            // SAFETY: the code is the kernel's own, or does nothing.
            let binary = unsafe { Binary::new(rig.image.target, kernel.binary.params, code) };
            Kernel { binary, ..*kernel }
        };
        let [rounds, init] = ["rounds", GRID_STATE_INIT].map(|name| rig.function(name).kernel());
        let init = with_code(init, Code::Vector(nothing));
        let kernels = vec![with_code(rounds, rounds.binary.code), init].leak();
        let image = Box::leak(Box::new(Image { kernels, ..*rig.image }));
        let spoilt = Rig { image, ..Rig::new(rig.device.clone()) };
        expect_uninitialised(&spoilt, state(&spoilt, 3));
    });
}
