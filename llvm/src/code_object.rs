//! AMD code objects: the shared libraries that HIP loads.

use std::process::Command;
use std::{fs, io};

const LINKER: &str = env!("LANESOLVE_LLD");

/// Links the relocatable `object` that holds `kernel`.
pub(crate) fn link(object: &[u8], kernel: &str) -> Result<Vec<u8>, String> {
    // With features that the chip lacks, LLVM emits a valid file without kernels and says nothing.
    let descriptor = format!("{kernel}.kd");
    memchr::memmem::find(object, descriptor.as_bytes())
        .ok_or_else(|| format!("the code object has no {descriptor}"))?;
    run_linker(object).map_err(|error| format!("{LINKER}: {error}"))
}

/// Marks a code object of gfx942 as one of gfx950, in the two places that name the chip.
///
/// The result is, byte for byte, what LLVM makes for gfx950 when it may use neither the instruction
/// `v_bitop3` nor more than 64 KiB of shared memory. That includes the wait states for gfx950's
/// hazards, which differ only for matrix instructions and others that the builder cannot ask for.
pub(crate) fn relabel_as_gfx950(code: &mut [u8]) {
    /// The low byte of the ELF header's flags, and `EF_AMDGPU_MACH_AMDGCN_GFX950`.
    const CHIP: (usize, u8) = (48, 0x4f);
    let [old, new] = [b"amdgcn-amd-amdhsa--gfx942", b"amdgcn-amd-amdhsa--gfx950"];
    let at = memchr::memmem::find(code, old).expect("the metadata names the target");
    code[at..][..new.len()].copy_from_slice(new);
    code[CHIP.0] = CHIP.1;
}

fn run_linker(object: &[u8]) -> io::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kernel.o"), object)?;
    let args = "-flavor gnu -shared --no-undefined --threads=1 kernel.o -o kernel.hsaco";
    let output = Command::new(LINKER).args(args.split(' ')).current_dir(&folder).output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    fs::read(folder.path().join("kernel.hsaco"))
}

#[cfg(test)]
mod tests {
    use inkwell::context::Context;
    use inkwell::memory_buffer::MemoryBuffer;

    use crate::machine::Machine;
    use crate::{Barrier, Block, Builder, Kernel, LaneGroup, Member, Real, Target};

    /// Uses every kind of arithmetic, memory and synchronisation that the builder has.
    fn everything<T: Real>(k: &Builder) {
        let (reals, ints, lane) = (k.pointer::<T>("reals"), k.pointer::<i64>("ints"), k.lane());
        let member = Member::new(k.shared::<T>(16).at(lane / 8), lane % 8, 8);
        let (group, grid) = (LaneGroup::join(member, Barrier::Auto), LaneGroup::grid(k));
        let (x, i) = (reals.at(lane).load(), ints.at(lane).load());
        let bits = (i / (i >> 3) % i.count_ones()) ^ (i & i.lowest_one()) | (i << 7);
        let (private, shared) = (k.private::<T>(600), k.shared::<T>(128));
        k.repeat(0, lane, 1, |j| private.at(j).store(x.fma(j.cast::<T>(), -x.abs()).sqrt() / x));
        shared.at(lane).store(private.at(bits).load() * x + bits.cast::<T>());
        k.sync_block();
        let y = shared.at(group.arg_max(bits, lane)).load().max(x).min(x - x.cast::<f32>().cast());
        reals.at(lane).store(grid.sum(group.broadcast(y, 3)));
        ints.at(lane).store(grid.max(y.cast::<i64>()));
    }

    #[test]
    fn a_relabelled_code_object_is_the_one_that_llvm_makes_for_gfx950() {
        let gfx950 = Target::named("gfx950").unwrap();
        let without = "-bitop3-insts,-addressablelocalmemorysize163840";
        let machine = Machine::new(gfx950, &format!("{without},+addressablelocalmemorysize65536"));
        for body in [everything::<f32>, everything::<f64>] {
            let relabelled = Kernel::new("all", Block::team(128), body).compile(gfx950).unwrap();
            let context = Context::create();
            let buffer = MemoryBuffer::create_from_memory_range(&relabelled.bitcode, "all");
            let module = inkwell::module::Module::parse_bitcode_from_buffer(&buffer, &context);
            let own = super::link(&machine.emit(&module.unwrap()).unwrap(), "all").unwrap();
            assert!(own == relabelled.code());
        }
    }
}
