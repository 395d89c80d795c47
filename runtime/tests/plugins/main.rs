//! The runtime's CUDA and HIP plugins, on the stand-ins. Their streams run nothing until something
//! waits for it, so a missing dependency gives a wrong value or a finding.

mod capture;
mod choosing;
mod failures;
mod loading;
mod ordering;

use std::sync::LazyLock;

use lanesolve_llvm::{Block, Builder};
use lanesolve_runtime::abi::internals::{Binary, Code, Param, ParamKind, ScalarKind};
use lanesolve_runtime::abi::{self, Bundle, Fault, Image, Kernel, Target};
use lanesolve_runtime::{Arg, Buffer, Choice, Device, Result, Stream};
use lanesolve_sim::{Probe, Sim};

const LANES: usize = 4;

/// `to[i] = from[i] + value`, in one block.
fn add(k: &Builder) {
    let (from, value, to) =
        (k.pointer::<i32>("from"), k.param::<i32>("value"), k.pointer::<i32>("to"));
    to.at(k.lane()).store(from.at(k.lane()).load() + value);
}

const ADD: &[Param] = &[
    Param { name: "from", kind: ParamKind::Pointer(ScalarKind::I32) },
    Param { name: "value", kind: ParamKind::Value(ScalarKind::I32) },
    Param { name: "to", kind: ParamKind::Pointer(ScalarKind::I32) },
];

fn fault(k: &Builder) {
    k.when(k.lane().lt(1), || k.fault(Fault::IncompleteGroup));
}

/// The other lanes would wait for the one that stops, so it traps.
fn trap(k: &Builder) {
    fault(k);
    k.sync_block();
}

fn kernel(
    target: &'static Target,
    name: &'static str,
    params: &'static [Param],
    body: fn(&Builder),
) -> Kernel {
    let block_lanes = LANES as u32;
    let compiled =
        lanesolve_llvm::Kernel::new(name, Block::team(block_lanes), body).compile(target);
    let module = miniz_oxide::deflate::compress_to_vec_zlib(compiled.unwrap().code(), 1);
    // SAFETY: the module was compiled for this target and block, and each body takes its `params`.
    let binary = unsafe { Binary::new(target, params, Code::Module(module.leak())) };
    Kernel { name, block_lanes, shared_bytes: 0, cooperative: false, tags: &[], binary }
}

fn image(name: &str) -> Image {
    let target = Target::named(name).unwrap();
    let kernels = vec![
        kernel(target, "add", ADD, add),
        kernel(target, "fault", &[], fault),
        kernel(target, "trap", &[], trap),
        Kernel { cooperative: true, ..kernel(target, "together", ADD, add) },
        kernel(target, abi::internals::GRID_STATE_INIT, &[], |_| {}),
    ];
    Image { target, kernels: kernels.leak() }
}

/// Images without kernels, which are all that choosing a device needs.
fn empty_images(list: &str) -> &'static Bundle {
    let targets = Target::list(list, std::env::consts::ARCH).unwrap().into_iter();
    let images = targets.map(|target| Image { target, kernels: &[] }).collect::<Vec<_>>().leak();
    Box::leak(Box::new(Bundle { images }))
}

static BUNDLE: LazyLock<Bundle> =
    LazyLock::new(|| Bundle { images: vec![image("sm_70"), image("gfx942")].leak() });

/// Runs `body` for each vendor, with the selector of the second of two GPUs, which is not the one
/// that a thread starts with. Nothing may be left afterwards.
fn each_vendor(sim: impl Fn(Sim) -> Sim, body: impl Fn(&str, &Probe)) {
    for (gpu, selector, probe) in
        [("sm_90", "cuda:1", Probe::cuda as fn() -> Probe), ("gfx942", "hip:1", Probe::hip)]
    {
        sim(machine(&format!("{gpu},{gpu}"))).test(|| {
            let probe = probe();
            body(selector, &probe);
            assert_eq!(probe.stats().live(), 0, "{:?}", probe.stats());
        });
    }
}

/// Runs `body` on an open device of each vendor. The simulator may find nothing wrong.
fn each_device(body: impl Fn(&Device, &Probe) -> Result<()>) {
    each_vendor(
        |sim| sim,
        |selector, probe| {
            body(&open(selector).unwrap(), probe).unwrap();
            assert_eq!(probe.stats().findings, 0);
        },
    );
}

/// A machine on which the caller's settings have no say.
fn machine(gpus: &str) -> Sim {
    Sim::new(gpus).env("LANESOLVE_DEVICE", "").env("LANESOLVE_OFFLOAD", "default")
}

fn open(selector: &str) -> Result<Device> {
    Ok(Choice::new(Some(selector), &BUNDLE)?.device)
}

fn launch(stream: &Stream, name: &str, args: &[Arg]) -> Result<()> {
    let function = stream.device().function_named(&BUNDLE, name)?;
    // SAFETY: every buffer of these tests has an element for each lane.
    unsafe { stream.launch(&function, 1, args) }
}

fn launch_add(stream: &Stream, from: &Buffer<i32>, value: i32, to: &Buffer<i32>) -> Result<()> {
    launch(stream, "add", &[Arg::read(from), Arg::value(value), Arg::write(to)])
}

fn filled(stream: &Stream, value: i32) -> Result<Buffer<i32>> {
    let mut buffer = stream.device().buffer(LANES)?;
    stream.fill(&mut buffer, value)?;
    Ok(buffer)
}

fn read(stream: &Stream, buffer: &Buffer<i32>) -> Result<[i32; LANES]> {
    let mut values = [0; LANES];
    stream.download(buffer, &mut values).map(|()| values)
}

fn raw(stream: &Stream) -> u64 {
    stream.as_raw() as u64
}

fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}
