//! Where HIP has rules of its own. What it shares with CUDA is the core's.

use lanesolve_llvm::{Block, Kernel};
use lanesolve_sim::Sim;

use crate::compile;
use crate::hip::{self, SUCCESS, call, get};

const ROCM_6_3: i32 = 60_342_134;

fn number() -> Kernel {
    Kernel::new("number", Block::team(128), |k| {
        let out = k.pointer::<i64>("out");
        k.when(k.param::<i32>("trap").ne(0), || k.trap());
        out.at(k.grid_lane()).store(k.grid_lane());
    })
}

#[test]
fn only_rocm_7_keeps_an_error_past_a_success() {
    for (version, kept) in [(ROCM_6_3, SUCCESS), (70_125_424, 101)] {
        Sim::new("gfx942").driver_version(version).test(|| {
            assert_eq!([call("hipSetDevice", [1]), call("hipGetLastError", [])], [101; 2]);
            assert_eq!([call("hipSetDevice", [1]), call("hipSetDevice", [0])], [101, SUCCESS]);
            assert_eq!([(); 2].map(|()| call("hipGetLastError", [])), [kept, SUCCESS]);
        });
    }
}

#[test]
fn without_a_device_only_the_version_is_known() {
    Sim::new("sm_90").test(|| {
        let mut count = -1;
        assert_eq!((call("hipGetDeviceCount", [&raw mut count as u64]), count), (100, 0));
        assert_eq!(call("hipInit", [0]), 100);
        assert_eq!(get("hipRuntimeGetVersion", [0; 2]), Ok(70_100_000));
    });
}

#[test]
fn a_code_object_loads_only_where_it_can_run() {
    let log = Sim::new("gfx942,gfx1201").driver_version(ROCM_6_3).test(|| {
        let code = compile(&number(), "gfx942");
        assert!(hip::load(&code, "number").is_ok());
        assert_eq!(hip::load(&code, "other"), Err(500));
        assert_eq!(hip::load(b".version 6.3", "number"), Err(200));
        hip::start(1);
        assert_eq!(hip::load(&code, "number"), Err(209));
        assert_eq!(hip::load(&compile(&number(), "gfx12-generic"), "number"), Err(209));
        assert!(hip::load(&compile(&number(), "gfx1201"), "number").is_ok());
    });
    for why in ["no ELF file", "gfx942 code does not run on gfx1201", "needs HIP 6.4"] {
        assert!(log.as_ref().is_none_or(|log| log.contains(why)), "{why}");
    }
}

#[test]
fn launches_meet_limits_and_a_trap_poisons_the_device() {
    Sim::new("gfx942").test(|| {
        let function = hip::load(&compile(&number(), "gfx942"), "number").unwrap();
        let out = hip::upload(&[0i64; 256]);
        for (shape, code) in [([0, 128], 1), ([1, 1025], 1), ([1, 256], 719), ([1 << 25, 128], 9)] {
            assert_eq!(hip::launch(function, shape, &[out, 0]), code, "{shape:?}");
        }
        let cooperative = "hipModuleLaunchCooperativeKernel";
        assert_eq!(hip::launch_with(cooperative, function, [1000, 128], &[out, 0]), 720);

        assert_eq!(hip::launch(function, [2, 128], &[out, 0]), SUCCESS);
        assert_eq!(hip::download(out, 256), Ok(Vec::from_iter(0..256i64)));
        assert_eq!(hip::launch(function, [2, 128], &[out, 1]), SUCCESS);
        assert_eq!((call("hipDeviceSynchronize", []), get("hipMalloc", [8, 0])), (719, Err(719)));
    });
}
