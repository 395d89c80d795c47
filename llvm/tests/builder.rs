//! What the builder makes of kernels that are unlike the catalogue's.

use lanesolve_llvm::{Block, Builder, Compiled, Kernel, Target};

fn compile(name: &str, target: &str, body: fn(&Builder)) -> Compiled {
    let kernel = Kernel::new(name, Block::vector::<f64>(32), body);
    kernel.compile(Target::named(target).unwrap()).unwrap()
}

#[test]
fn a_step_that_is_negative_only_at_run_time_counts_down() {
    let compiled = compile("down", "x86-64", |k| {
        // The builder does not see through a variable, but the optimiser does.
        let (step, last) = (k.uniform_var(-1), k.uniform_var(0));
        k.repeat(77, 76, step.get(), |i| last.set(i));
        k.pointer::<i32>("last").store(last.get());
    });
    assert!(compiled.ir().contains("store i32 77"), "{}", compiled.ir());
}

#[test]
fn a_kernel_may_have_the_name_of_an_array() {
    let compiled = compile("shared", "sm_70", |k| {
        let array = k.shared::<i32>(32);
        array.at(k.lane()).store(k.lane());
        k.sync_block();
        k.pointer::<i32>("out").at(k.lane()).store(array.at(k.lane() ^ 1).load());
    });
    assert!(String::from_utf8_lossy(compiled.code()).contains(".entry shared("));
}

#[test]
#[should_panic(expected = "4294967296 bytes of shared memory; sm_70 has 49152")]
fn the_size_of_a_shared_array_does_not_wrap() {
    compile("huge", "sm_70", |k| _ = k.shared::<f64>(1 << 29));
}

#[test]
#[should_panic(expected = "4294967296 bytes of shared memory; x86-64 has")]
fn nor_does_that_of_a_vectors_private_array() {
    compile("huge", "x86-64", |k| _ = k.private::<f64>(1 << 28));
}

#[test]
#[should_panic(expected = "160000 bytes of private memory; gfx942 has 131056")]
fn private_arrays_beyond_the_chips_limit_are_refused() {
    compile("huge", "gfx942", |k| _ = [k.private::<f64>(10_000), k.private(10_000)]);
}

/// `GridState::new` is safe, and launches the kernel of this name.
#[test]
fn no_kernel_can_replace_the_one_that_initialises_a_grid() {
    // For x86-64, the second has the symbol that the real kernel has for x86-64-v3.
    for name in ["lanesolve_grid_init", "v3_lanesolve_grid_init"] {
        let compile = || {
            let kernel = Kernel::new(name, Block::team(1), |_| {});
            let kernels = [(Target::named("x86-64").unwrap(), kernel)];
            lanesolve_llvm::Bundle::compile("test", &kernels, |_| {}).is_ok()
        };
        let panic = std::panic::catch_unwind(compile).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().ends_with("rename it"));
    }
}
