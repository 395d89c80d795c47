//! The driver's documented behaviour: limits, error codes, contexts, streams and events.

use std::ffi::CStr;

use lanesolve_sim::{Probe, Sim};

use crate::rig::{Cuda, LAUNCH_FAILED, address, on_gpu, ptx};

const INCREMENT: &str = "ld.u32 %r0, [%mine]; add.u32 %r0, %r0, 1; st.u32 [%mine], %r0;";
const NOT_READY: u32 = 600;

#[test]
fn devices_come_from_the_environment() {
    Sim::new("gfx942").test(|| assert_eq!(Cuda::unopened().call("cuInit", &[0]), 100));
    Sim::new("sm_61,gfx942,sm_120").memory(4096).driver_version(11_040).test(|| {
        assert_eq!(Cuda::unopened().call("cuDeviceGetCount", &[address(&mut 0)]), 3);
        let cuda = Cuda::open();
        assert_eq!(cuda.get("cuDeviceGetCount", &[]), 2);
        assert_eq!(cuda.get("cuDeviceGetAttribute", &[75, 1]), 12);
        let mut name = [1; 32];
        cuda.ok("cuDeviceGetName", &[address(&mut name), 32, 0]);
        assert_eq!(CStr::from_bytes_until_nul(&name), Ok(c"Simulated sm_61"));
        assert_eq!(cuda.call("cuMemAlloc_v2", &[address(&mut 0u64), 4097]), 2);
        assert_eq!(cuda.try_load(&ptx("")), Err(218));
        assert_eq!(cuda.try_load(&ptx("").replace("6.3", "7.5")), Err(222));
    });
}

#[test]
fn a_context_is_current_in_one_thread() {
    on_gpu(|cuda| {
        let elsewhere = std::thread::spawn(|| Cuda::unopened().call("cuCtxSynchronize", &[]));
        assert_eq!(elsewhere.join().unwrap(), 201);
        cuda.ok("cuDevicePrimaryCtxRelease_v2", &[0]);
        assert_eq!(cuda.call("cuCtxSynchronize", &[]), 709);
    });
}

#[test]
fn launches_are_held_to_the_limits() {
    on_gpu(|cuda| {
        let kernel = cuda.load("");
        for shape in [(0, 32), (1, 0), (1, 1025), (1 << 31, 1)] {
            assert_eq!(cuda.launch("cuLaunchKernel", kernel, shape, 0, 0), 1, "{shape:?}");
        }
        let occupancy = cuda.get("cuOccupancyMaxActiveBlocksPerMultiprocessor", &[kernel, 256, 0]);
        assert_eq!(occupancy, 8);
        let most = occupancy * cuda.get("cuDeviceGetAttribute", &[16, 0]);
        assert_eq!(cuda.launch("cuLaunchCooperativeKernel", kernel, (most, 256), 0, 0), 0);
        assert_eq!(cuda.launch("cuLaunchCooperativeKernel", kernel, (most + 1, 256), 0, 0), 720);
    });
}

#[test]
fn only_a_cooperative_launch_keeps_all_blocks_resident() {
    let meet = "red.add.u32 [%out], 1; L: ld.volatile.u32 %r0, [%out]; setp.lt.u32 %p0, %r0, 16; @%p0 bra L;";
    on_gpu(|cuda| {
        assert_eq!(cuda.run(meet, (16, 1)).unwrap()[0], 16);
        cuda.launch("cuLaunchKernel", cuda.load(meet), (16, 1), 0, cuda.zeros(1));
        assert_eq!(cuda.call("cuCtxSynchronize", &[]), 702);
    });
}

#[test]
fn work_waits_until_something_needs_it() {
    on_gpu(|cuda| {
        let pinned = cuda.get("cuMemHostAlloc", &[8, 2]);
        // SAFETY: these are two words of host memory, and the stand-in runs only within calls.
        let words = || unsafe { (pinned as *const [u32; 2]).read_volatile() };
        let [first, second, unrelated] = [(); 3].map(|()| cuda.get("cuStreamCreate", &[1]));
        let [start, end] = [(); 2].map(|()| cuda.get("cuEventCreate", &[0]));
        let kernel = cuda.load(INCREMENT);
        cuda.launch("cuLaunchKernel", kernel, (1, 1), unrelated, pinned + 4);
        cuda.launch("cuLaunchKernel", kernel, (1, 1), first, pinned);
        cuda.ok("cuEventRecord", &[start, first]);
        cuda.ok("cuStreamWaitEvent", &[second, start, 0]);
        cuda.launch("cuLaunchKernel", kernel, (1, 1), second, pinned);
        cuda.ok("cuEventRecord", &[end, second]);
        cuda.ok("cuStreamSynchronize", &[0]);
        assert_eq!((cuda.call("cuEventQuery", &[end]), words()), (NOT_READY, [0, 0]));

        cuda.ok("cuStreamSynchronize", &[second]);
        assert_eq!(words(), [2, 0]);
        assert!(Probe::cuda().is_pending(unrelated) && !Probe::cuda().is_pending(first));
        assert!(f32::from_bits(cuda.get("cuEventElapsedTime", &[start, end]) as u32) > 0.0);
        while cuda.call("cuStreamQuery", &[unrelated]) == NOT_READY {}
        assert_eq!(words(), [2, 1]);
    });
}

#[test]
fn unordered_streams_race_unless_the_null_stream_joins_them() {
    for (flags, expected) in [(0, Ok(vec![2])), (1, Err(LAUNCH_FAILED))] {
        let stderr = on_gpu(|cuda| {
            let (kernel, buffer) = (cuda.load(INCREMENT), cuda.zeros(1));
            cuda.launch(
                "cuLaunchKernel",
                kernel,
                (1, 1),
                cuda.get("cuStreamCreate", &[flags]),
                buffer,
            );
            cuda.launch("cuLaunchKernel", kernel, (1, 1), 0, buffer);
            cuda.ok("cuStreamSynchronize", &[0]);
            cuda.call("cuCtxSynchronize", &[]);
            assert_eq!(cuda.read(buffer, 1), expected);
        });
        assert!(stderr.is_none_or(|it| it.contains("unordered with kernel k") == (flags == 1)));
    }
}

#[test]
fn a_huge_allocation_costs_only_what_is_touched() {
    on_gpu(|cuda| {
        let buffer = cuda.get("cuMemAlloc_v2", &[100 << 30]);
        let kernel = cuda
            .load("cvt.u64.u32 %d0, %t; mad.lo.u64 %d0, %d0, 0x80000000, %out; st.u32 [%d0], %t;");
        cuda.launch("cuLaunchKernel", kernel, (1, 50), 0, buffer);
        assert_eq!(cuda.read(buffer + (49 << 31), 2), Ok(vec![49, 0xa5a5_a5a5]));
    });
}

#[test]
fn one_call_can_be_failed_and_leaks_are_seen() {
    Sim::new("sm_70").fail_call(4).test(|| {
        let cuda = Cuda::open();
        assert_eq!(cuda.call("cuCtxSynchronize", &[]), 999);
        let [freed, _] = [(); 2].map(|()| cuda.zeros(1));
        cuda.ok("cuMemFree_v2", &[freed]);
        assert_eq!(cuda.call("cuMemFree_v2", &[freed]), 1);
        cuda.ok("cuDevicePrimaryCtxRelease_v2", &[0]);
        let stats = Probe::cuda().stats();
        assert_eq!((stats.injected_failures, stats.allocations, stats.live()), (1, 2, 1));
    });
}
