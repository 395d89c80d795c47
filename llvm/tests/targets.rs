//! Every row of the target table names a processor, and a code format, that this LLVM emits.

use lanesolve_llvm::{Arch, Barrier, Block, Builder, Bundle, Kernel, LaneGroup, Member, Target};
use object::{FileFlags, Object};

/// Uses each lane builtin, both barriers, the fences and the trap.
fn sums(k: &Builder) {
    let (lane, values) = (k.lane(), k.pointer::<f32>("values"));
    let workspace = k.pointer::<f64>("workspaces").at(lane / 3 * 64);
    let group = LaneGroup::join(Member::new(workspace, lane % 3, 3), Barrier::Auto);
    let sum = group.sum(values.at(lane).load());
    LaneGroup::grid(k).sync();
    values.at(lane).store(sum);
}

#[test]
fn every_target_compiles_a_lane_group() {
    for target in Target::ALL {
        let compiled = Kernel::new("sums", Block::team(48), sums).compile(target).unwrap();
        let (code, name) = (compiled.code(), target.name);
        // LLVM only warns of a processor or a feature that it does not know.
        let has = |text: String| code.windows(text.len()).any(|it| it == text.as_bytes());
        match target.arch {
            Arch::Nvptx { sm, ptx } => {
                // This kernel needs nothing that came with sm_80, so it is the code for sm_70.
                let (sm, ptx) = if sm == 80 { (70, 63) } else { (sm, ptx) };
                let header = format!(".version {}.{}\n.target sm_{sm}\n", ptx / 10, ptx % 10);
                assert!(has(header), "{name}");
            }
            Arch::Amdgcn { wave, code_object, .. } => {
                let flags = object::File::parse(code).unwrap().flags();
                let FileFlags::Elf { abi_version, .. } = flags else { panic!("{name}") };
                // The ELF header counts from code object version 2.
                assert_eq!(u32::from(abi_version) + 2, code_object, "{name}");
                assert!(has(format!("amdgcn-amd-amdhsa--{name}")), "{name}");
                // In MessagePack a small number is one byte.
                assert!(has(format!(".wavefront_size{}", char::from(wave as u8))), "{name}");
            }
            Arch::Cpu { .. } => assert!(object::File::parse(code).is_ok(), "{name}"),
        }
    }
}

#[test]
fn a_kernel_is_the_same_alone_and_beside_the_targets_that_share_its_work() {
    let kernel = Kernel::new("sums", Block::team(48), sums);
    let jobs = ["gfx950", "gfx90a", "gfx942", "gfx11-generic", "gfx10-3-generic"]
        .map(|name| (Target::named(name).unwrap(), kernel.clone()));
    let bundle = Bundle::compile("shared", &jobs, |_| {}).unwrap();
    for ((target, _), (listed, kernels)) in jobs.iter().zip(bundle.images()) {
        assert_eq!(*target, listed);
        assert!(kernels[0].code() == kernel.compile(target).unwrap().code(), "{}", target.name);
    }
}

/// ptxas can miscompile the product of a high word that was unpacked.
#[test]
fn ptx_takes_a_high_word_by_a_shift() {
    let kernel = Kernel::new("high", Block::team(32), |k| {
        let (a, b) = (k.pointer::<u64>("a").at(k.lane()).load(), k.param::<u64>("b"));
        let high = ((a * b) >> 32).cast::<u32>();
        k.pointer::<u32>("out").at(k.lane()).store(high * k.param::<u32>("c"));
    });
    let compiled = kernel.compile(Target::named("sm_70").unwrap()).unwrap();
    let ptx = String::from_utf8_lossy(compiled.code());
    assert!(ptx.contains("shr.u64 high") && !ptx.contains("mov.b64 {"), "{ptx}");
}
