//! The public API on the host, with kernels written in Rust: its checks, and what a launch costs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use lanesolve_runtime::abi::internals::{
    Binary, Code, GRID_STATE_INIT, HostEntry, Param, ParamKind, ScalarKind,
};
use lanesolve_runtime::abi::{Bundle, Fault, Image, Kernel, Target};
use lanesolve_runtime::{Arg, Choice, Device, Error, Function, Grid, GridState, Stream};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes everything on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const PARAMS: &[Param] = &[
    Param { name: "out", kind: ParamKind::Pointer(ScalarKind::U32) },
    Param { name: "value", kind: ParamKind::Value(ScalarKind::I32) },
];

/// Stores `value + blocks + the grid's first word` for each block, or faults if `value` is 0.
unsafe extern "C" fn store(args: *const u64, first: u32, end: u32, _: u32, _: *mut u8) {
    // SAFETY: the tests pass a word for each block.
    unsafe {
        let [out, value, fault, grid, blocks] = *args.cast::<[u64; 5]>();
        if value == 0 {
            return AtomicU32::from_ptr(fault as _).store(Fault::DirtyWorkspace as u32, Relaxed);
        }
        let state = (grid as *const u32).as_ref().copied().unwrap_or(0);
        for block in first..end {
            (out as *mut u32).add(block as usize).write(value as u32 + blocks as u32 + state);
        }
    }
}

unsafe extern "C" fn init(args: *const u64, _: u32, _: u32, _: u32, _: *mut u8) {
    // SAFETY: the second hidden parameter is the state.
    unsafe { (*args.add(1) as *mut u32).write(1000) }
}

fn image(target: &'static Target) -> Image {
    let kernel = |name, params, entry: HostEntry| {
        // SAFETY: each entry takes its parameters. No test opens a GPU, which would need a module.
        let binary = unsafe { Binary::new(target, params, Code::Vector(entry)) };
        Kernel { name, block_lanes: 1, shared_bytes: 64, cooperative: false, tags: &[], binary }
    };
    let kernels = vec![
        kernel("store", PARAMS, store),
        Kernel { cooperative: true, ..kernel("together", PARAMS, store) },
        kernel(GRID_STATE_INIT, &[], init),
    ];
    Image { target, kernels: kernels.leak() }
}

static IMAGES: LazyLock<Vec<Image>> =
    LazyLock::new(|| Target::defaults(std::env::consts::ARCH).map(image).collect());

static BUNDLE: LazyLock<Bundle> = LazyLock::new(|| Bundle { images: &IMAGES });

fn open(name: &str) -> (Device, Stream, Function) {
    let device = Choice::new(Some("host"), &BUNDLE).unwrap().device.with_threads(2).unwrap();
    let (stream, function) =
        (device.stream().unwrap(), device.function_named(&BUNDLE, name).unwrap());
    (device, stream, function)
}

fn launch(
    stream: &Stream,
    function: &Function,
    grid: impl Into<Grid>,
    args: &[Arg],
) -> Result<(), Error> {
    // SAFETY: each test gives `store` a word for each block, or arguments that are refused.
    unsafe { stream.launch(function, grid, args) }
}

fn message<T: std::fmt::Debug>(result: Result<T, Error>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn a_small_launch_allocates_nothing() {
    let (_, stream, function) = open("store");
    let mut out = [0u32; 3];
    let mut run = |value: i32| {
        let args = [Arg::pointer(out.as_mut_ptr()), Arg::value(value)];
        launch(&stream, &function, Grid::new(3).grain(3), &args).and(stream.synchronize()).unwrap();
    };
    run(1);
    let before = ALLOCATIONS.get();
    run(10);
    assert_eq!((ALLOCATIONS.get(), out), (before, [13; 3]));
}

#[test]
fn arguments_are_checked_against_the_parameters() {
    let (device, stream, function) = open("store");
    let (words, doubles) = (device.buffer::<u32>(1).unwrap(), device.buffer::<f64>(1).unwrap());
    let refusal = |args: &[Arg]| message(launch(&stream, &function, 1, args));
    assert_eq!(refusal(&[Arg::write(&words)]), "kernel store takes 2 arguments, but was given 1");
    assert!(refusal(&[Arg::value(0); 200]).ends_with("given 200"));
    assert_eq!(
        refusal(&[Arg::write(&doubles), Arg::value(1)]),
        "argument out of kernel store must be Pointer(U32), but is Pointer(F64)"
    );
    assert!(refusal(&[Arg::write(&words), Arg::value(1u32)]).starts_with("argument value"));
    assert!(message(device.function_named(&BUNDLE, "absent")).ends_with(r#"no kernel "absent""#));
    let gpu_image = BUNDLE.images.iter().find(|image| image.target.name == "sm_70").unwrap();
    let refusal = message(device.function(gpu_image, &gpu_image.kernels[0]));
    assert!(refusal.contains("another kind of device"));
}

/// Safe code can put real kernels into an image of its own. That is all that it can forge.
#[test]
fn a_forged_image_launches_nothing() {
    let (device, stream, _) = open("store");
    let real = device.image(&BUNDLE).unwrap();
    let forge = |kernels| &*Box::leak(Box::new(Image { kernels, ..*real }));
    for other in IMAGES.iter().filter(|image| image.target != real.target) {
        let mislabelled = forge(other.kernels);
        let error = device.function(mislabelled, &other.kernels[1]).unwrap_err();
        assert!(matches!(error, Error::NoKernel { .. }), "{error}");
        assert!(device.function(real, &other.kernels[1]).is_err());
    }
    let function = device.function(forge(&real.kernels[..2]), &real.kernels[1]).unwrap();
    assert!(message(GridState::new(&stream, &function, 1)).contains(GRID_STATE_INIT));
}

#[test]
fn a_fault_is_reported_once_and_by_its_own_stream() {
    let (device, stream, function) = open("store");
    let (other, mut event) = (device.stream().unwrap(), device.event().unwrap());
    let out = device.buffer::<u32>(1).unwrap();
    launch(&stream, &function, 1, &[Arg::write(&out), Arg::value(0)]).unwrap();
    stream.record(&mut event).unwrap();
    assert_eq!(other.synchronize(), Ok(()));
    assert!(matches!(event.synchronize(), Err(Error::Fault { fault: Fault::DirtyWorkspace, .. })));
    assert!(message(stream.synchronize()).ends_with(Fault::DirtyWorkspace.message()));
    assert_eq!(stream.synchronize(), Ok(()));
}

#[test]
fn a_cooperative_kernel_gets_an_initialised_state_and_a_grid_that_fits() {
    let (device, stream, function) = open("together");
    let most = function.max_resident_blocks().unwrap();
    assert_eq!(
        message(GridState::new(&stream, &function, most + 1)),
        "the number of blocks that must be resident at once is 9, but the limit on host is 8"
    );
    let (out, mut values) = (device.buffer::<u32>(8).unwrap(), [0; 8]);
    let args = [Arg::write(&out), Arg::value(10)];
    assert!(message(launch(&stream, &function, 1, &args)).contains("launch_cooperative"));

    let mut grid = GridState::new(&stream, &function, most).unwrap();
    // SAFETY: `out` has a word for each block.
    unsafe { stream.launch_cooperative(&mut grid, &args).unwrap() };
    stream.download(&out, &mut values).unwrap();
    assert_eq!(values, [1018; 8]);

    // SAFETY: with 0, the kernel only faults.
    unsafe { stream.launch_cooperative(&mut grid, &[args[0], Arg::value(0)]).unwrap() };
    assert!(matches!(stream.synchronize(), Err(Error::Fault { .. })));
}

#[test]
fn sizes_and_ranges_are_checked() {
    let (device, stream, _) = open("store");
    let mut buffer = device.buffer::<f32>(4).unwrap();
    assert_eq!(message(buffer.span(2..5)), "the range 2..5 does not lie within 4 elements");
    assert!(buffer.span(..=usize::MAX).is_err());
    assert_eq!(message(stream.upload(&[0.0; 3], &mut buffer)), "cannot copy 3 elements into 4");
    assert!(message(device.buffer::<f64>(usize::MAX)).contains("147573952589676412920 bytes"));
    assert!(message(device.with_threads(usize::MAX)).ends_with("the limit on host is 4096"));
    assert_eq!(device.pinned::<i64>(0).unwrap().as_slice(), Ok(&[][..]));
}
