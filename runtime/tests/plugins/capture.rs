//! Streams that their caller captures into a graph. The simulator counts each broken rule of
//! capture as a finding, and these tests allow none.

use lanesolve_runtime::{Error, Result};
use lanesolve_sim::CaptureMode::{Global, Relaxed, ThreadLocal};
use lanesolve_sim::Probe;

use crate::{BUNDLE, LANES, each_device, filled, launch, launch_add, machine, open, raw, read};

const PER_THREAD_STREAM: usize = 2;

#[test]
fn buffers_that_were_used_before_can_be_captured_and_used_after() {
    each_device(|device, probe| {
        let [stream, other] = [device.stream()?, device.stream()?];
        let (mut x, y, mut z) = (filled(&other, 0)?, filled(&other, 0)?, device.pinned(LANES)?);
        launch_add(&other, &y, 1, &y)?;
        for (mode, expected) in [(Global, 11), (ThreadLocal, 21), (Relaxed, 31)] {
            let graph = probe.capture(raw(&stream), mode, || {
                stream.fill(&mut x, 7).unwrap();
                launch_add(&stream, &y, 5, &y).unwrap();
                stream.copy(&y, &mut z).unwrap();
            });
            let graph = graph.unwrap();
            other.synchronize()?;
            graph.launch(raw(&stream)).and(graph.launch(raw(&stream))).unwrap();
            stream.synchronize()?;
            assert_eq!([read(&other, &x)?, read(&other, &y)?], [[7; LANES], [expected; LANES]]);
            assert_eq!(z.as_slice()?, [expected; LANES]);
        }
        Ok(())
    });
}

#[test]
fn a_call_that_blocks_is_refused_and_leaves_the_capture_valid() {
    each_device(|device, probe| {
        let stream = device.stream()?;
        let mut x = filled(&stream, 1)?;
        let graph = probe.capture(raw(&stream), Global, || {
            let upload = stream.upload(&[9; LANES], &mut x);
            for outcome in [upload, read(&stream, &x).map(drop), stream.synchronize()] {
                assert!(matches!(outcome, Err(Error::Capturing { .. })), "{outcome:?}");
            }
            launch_add(&stream, &x, 1, &x).unwrap();
        });
        graph.unwrap().launch(raw(&stream)).unwrap();
        assert_eq!(read(&stream, &x)?, [2; LANES]);
        Ok(())
    });
}

#[test]
fn work_on_other_streams_does_not_disturb_a_capture_or_the_thread_s_mode() {
    each_device(|device, probe| {
        let stream = device.stream()?;
        let work = || -> Result<_> {
            let other = device.stream()?;
            let x = filled(&other, 1)?;
            launch_add(&other, &x, 1, &x).and_then(|()| read(&other, &x))
        };
        let graph = probe.capture(raw(&stream), Global, || {
            let elsewhere = std::thread::scope(|scope| scope.spawn(work).join().unwrap());
            assert_eq!([elsewhere, work()], [Ok([2; LANES]), Ok([2; LANES])]);
        });
        assert!(graph.is_ok());

        let mut mode = Global as u32;
        // SAFETY: it reads and writes a local.
        unsafe { probe.call("ThreadExchangeStreamCaptureMode", [&raw mut mode as u64]).unwrap() };
        assert_eq!(mode, Global as u32);
        Ok(())
    });
}

#[test]
fn a_graph_s_fault_reaches_no_stream_but_the_one_that_it_was_captured_on() {
    each_device(|device, probe| {
        let [captured, replaying] = [device.stream()?, device.stream()?];
        device.function_named(&BUNDLE, "fault")?;
        let graph =
            probe.capture(raw(&captured), Global, || launch(&captured, "fault", &[]).unwrap());
        let graph = graph.unwrap();
        graph.launch(raw(&captured)).unwrap();
        assert!(matches!(captured.synchronize(), Err(Error::Fault { .. })));

        drop(captured);
        let successor = device.stream()?;
        graph.launch(raw(&replaying)).unwrap();
        replaying.synchronize().and(successor.synchronize())
    });
}

#[test]
fn null_is_the_legacy_stream_and_the_per_thread_one_has_its_own_handle() {
    machine("sm_90,gfx942").test(|| {
        for (selector, probe) in [("cuda", Probe::cuda()), ("hip", Probe::hip())] {
            let device = open(selector).unwrap();
            let x = filled(&device.stream().unwrap(), 1).unwrap();
            // SAFETY: the default streams always exist.
            let [null, per_thread] = [0, PER_THREAD_STREAM].map(|handle| unsafe {
                device.foreign_stream(std::ptr::without_provenance_mut(handle)).unwrap()
            });
            let graph = probe.capture(raw(&per_thread), Global, || {
                let refusal = launch_add(&null, &x, 10, &x).unwrap_err().to_string();
                assert!(refusal.ends_with("(906)"), "{refusal}");
                launch_add(&per_thread, &x, 1, &x).unwrap();
            });
            graph.unwrap().launch(raw(&per_thread)).unwrap();
            assert_eq!((read(&per_thread, &x), probe.stats().findings), (Ok([2; LANES]), 0));
        }
    });
}
