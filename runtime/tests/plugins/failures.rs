//! Whatever goes wrong on a GPU comes back as an error.

use lanesolve_runtime::abi::Fault;
use lanesolve_runtime::{Arg, Device, Error, GridState, Result, Span, internals};
use lanesolve_sim::{Probe, config};

use crate::{
    BUNDLE, LANES, each_device, each_vendor, filled, launch, launch_add, message, open, read,
};

#[test]
fn a_fault_reaches_its_stream_and_the_readers_of_its_results() {
    each_device(|device, _| {
        let [faulty, other] = [device.stream()?, device.stream()?];
        launch(&faulty, "fault", &[])?;
        let x = filled(&faulty, 1)?;
        other.synchronize()?;
        assert!(matches!(read(&other, &x), Err(Error::Fault { .. })));
        assert!(message(faulty.synchronize()).ends_with(Fault::IncompleteGroup.message()));
        assert_eq!(read(&faulty, &x)?, [1; LANES], "the device stays usable");
        Ok(())
    });
}

#[test]
fn a_trap_poisons_the_device_and_later_calls_say_so_at_once() {
    each_vendor(
        |sim| sim,
        |selector, probe| {
            let device = open(selector).unwrap();
            let stream = device.stream().unwrap();
            let x = filled(&stream, 1).unwrap();
            launch(&stream, "trap", &[]).unwrap();
            let error = stream.synchronize().unwrap_err();
            assert!(
                matches!(error, Error::Poisoned { fault: Some(Fault::IncompleteGroup), .. }),
                "{error}"
            );

            let calls = probe.stats().calls;
            assert_eq!(read(&stream, &x), Err(error.clone()));
            assert_eq!(device.stream().unwrap_err(), error);
            assert_eq!(probe.stats().calls, calls);
        },
    );
}

#[test]
fn out_of_memory_gives_the_request_and_the_limit() {
    each_vendor(
        |sim| sim.memory(1 << 20),
        |selector, _| {
            let device = open(selector).unwrap();
            let half = device.buffer::<f64>(1 << 16).unwrap();
            for bytes in [600_000, 1 << 40] {
                assert_eq!(
                    message(device.buffer::<f64>(bytes / 8)),
                    format!(
                        "{selector} is out of memory: {bytes} bytes were asked for, and 524288 are available"
                    )
                );
            }
            drop(half);
            device.buffer::<f64>(600_000 / 8).unwrap();
        },
    );
}

#[test]
fn what_belongs_to_another_device_is_refused() {
    each_device(|device, _| {
        let (stream, x) = (device.stream()?, Device::host().buffer(LANES)?);
        let expected = format!("a buffer belongs to host, but was used on {}", device.id());
        assert_eq!(message(launch_add(&stream, &x, 1, &x)), expected);
        assert_eq!(message(read(&stream, &x)), expected);
        assert!(message(stream.wait(&Device::host().event()?)).starts_with("an event belongs"));
        Ok(())
    });
}

/// Makes every kind of call, then `done`, and only then drops what it made.
fn use_everything(selector: &str, done: impl FnOnce()) -> Result<()> {
    let device = open(selector)?;
    let [a, b] = [device.stream()?, device.stream()?];
    let [mut start, mut end] = [device.event()?, device.event()?];
    let (mut x, y, mut pinned) = (filled(&a, 0)?, device.buffer(LANES)?, device.pinned(LANES)?);
    let (mut wide, function) = (device.buffer(3)?, device.function_named(&BUNDLE, "together")?);
    let mut grid = GridState::new(&a, &function, 1)?;
    device.available_bytes()?;
    a.record(&mut start)?;
    a.fill(&mut wide, 0.1)?;
    a.upload(&[1; LANES], &mut x)?;
    launch_add(&b, &x, 1, &y)?;
    // SAFETY: `y` has an element for each lane.
    unsafe { a.launch_cooperative(&mut grid, &[Arg::read(&y), Arg::value(1), Arg::write(&y)])? };
    b.copy(&y, &mut pinned)?;
    b.record(&mut end)?;
    assert_eq!(pinned.as_slice()?, [3; LANES]);
    assert_eq!(read(&a, &y)?, [3; LANES]);
    end.is_done()?;
    end.elapsed_since(&start)?;
    done();
    Ok(())
}

#[test]
fn a_failure_of_any_call_is_an_error_and_leaks_nothing() {
    each_vendor(
        |sim| sim,
        |selector, probe: &Probe| {
            drop(open(selector).unwrap());
            for call in 1.. {
                let injected = probe.stats().injected_failures;
                probe.fail_call(call);
                let outcome = use_everything(selector, || probe.fail_call(0));
                let stats = probe.stats();
                assert_eq!(
                    (stats.live(), stats.findings),
                    (0, 0),
                    "call {call}: {outcome:?} {stats:?}"
                );
                if stats.injected_failures == injected {
                    assert!(outcome.is_ok() && call > 100, "call {call}: {outcome:?}");
                    break;
                }
                assert!(matches!(outcome, Err(Error::Driver { .. })), "call {call}: {outcome:?}");
            }
        },
    );
}

#[test]
fn each_vendor_has_its_own_fatal_errors() {
    // HIP has no 715, and its 911 is about textures.
    for (code, fatal_in_hip) in [(719, true), (715, false), (911, false)] {
        each_vendor(
            |sim| sim,
            |selector, probe| {
                let device = open(selector).unwrap();
                probe.fail_call_with(1, code);
                let poisoned = matches!(device.stream().unwrap_err(), Error::Poisoned { .. });
                assert_eq!(poisoned, probe.is_cuda() || fatal_in_hip, "{selector}: {code}");
                assert_eq!(device.stream().is_err(), poisoned);
            },
        );
    }
}

#[test]
fn host_memory_is_reachable_where_the_device_says_so() {
    for reaches in [false, true] {
        each_vendor(
            |sim| sim.env(config::PAGEABLE_ACCESS, reaches.to_string()),
            |selector, _| {
                let (device, host) = (open(selector).unwrap(), [0; LANES]);
                // SAFETY: no work is given the span.
                let span = unsafe { Span::foreign(&device, host.as_ptr(), LANES) };
                assert_eq!(internals::check_reachable("x", span).is_ok(), reaches);
            },
        );
    }
}
