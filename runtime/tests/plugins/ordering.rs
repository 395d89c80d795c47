//! Work on several streams waits for what it depends on, and for nothing else.

use std::ffi::c_void;
use std::ptr;
use std::sync::mpsc;
use std::time::Duration;

use lanesolve_runtime::{Arg, GridState, Span};
use lanesolve_sim::Probe;
use libloading::Library;

use crate::{
    BUNDLE, LANES, each_device, filled, launch, launch_add, machine, message, open, raw, read,
};

#[test]
fn reads_and_writes_on_other_streams_keep_their_order() {
    each_device(|device, _| {
        let [a, b, c] = [device.stream()?, device.stream()?, device.stream()?];
        let (mut x, y, z) = (filled(&a, 1)?, device.buffer(LANES)?, device.buffer(LANES)?);
        launch_add(&b, &x, 10, &y)?;
        launch_add(&c, &x, 20, &z)?;
        a.fill(&mut x, 2)?;
        b.fill(&mut x, 3)?;
        assert_eq!(read(&b, &x)?, [3; LANES], "write after write");
        assert_eq!(read(&a, &y)?, [11; LANES], "read after write, and write after read");
        assert_eq!(read(&a, &z)?, [21; LANES], "write after a second read");
        assert_eq!(read(&a, &x)?, [3; LANES]);
        Ok(())
    });
}

#[test]
fn two_readers_do_not_wait_for_each_other() {
    each_device(|device, probe| {
        let [a, b] = [device.stream()?, device.stream()?];
        let (x, y, z) = (filled(&a, 1)?, device.buffer(LANES)?, device.buffer(LANES)?);
        launch_add(&a, &x, 1, &y)?;
        launch_add(&b, &x, 2, &z)?;
        assert_eq!(read(&b, &z)?, [3; LANES]);
        assert!(probe.is_pending(raw(&a)));
        Ok(())
    });
}

#[test]
fn steady_launches_neither_allocate_nor_synchronise() {
    each_device(|device, probe| {
        let (stream, other) = (device.stream()?, device.stream()?);
        let x = filled(&stream, 0)?;
        let round = || {
            // SAFETY: `other` outlives it.
            let foreign = unsafe { device.foreign_stream(other.as_raw())? };
            launch_add(&stream, &x, 1, &x).and(launch_add(&foreign, &x, 1, &x))
        };
        let costs = || {
            let stats = probe.stats();
            [stats.allocations, stats.live_events, stats.synchronisations, stats.module_loads]
        };
        round()?;
        let before = costs();
        (0..9).try_for_each(|_| round())?;
        assert_eq!((costs(), before[3]), (before, 1));
        assert_eq!(read(&stream, &x)?, [20; LANES]);
        Ok(())
    });
}

#[test]
fn dropping_a_buffer_waits_for_its_uses() {
    each_device(|device, probe| {
        let stream = device.stream()?;
        let (x, y) = (filled(&stream, 1)?, device.buffer(LANES)?);
        launch_add(&stream, &x, 1, &y)?;
        assert!(probe.is_pending(raw(&stream)));
        drop(x);
        assert_eq!(read(&stream, &y)?, [2; LANES]);
        Ok(())
    });
}

#[test]
fn buffers_and_events_outlive_the_streams_that_used_them() {
    each_device(|device, probe| {
        let (mut event, mut pinned) = (device.event()?, device.pinned(LANES)?);
        let x = filled(&device.stream()?, 1)?;
        device.stream()?.copy(&x, &mut pinned)?;
        device.stream()?.record(&mut event)?;
        event.synchronize()?;
        assert_eq!(pinned.as_slice()?, [1; LANES]);
        assert_eq!(probe.stats().live_streams, 1, "one stream serves all three");
        Ok(())
    });
}

#[test]
fn a_caller_may_destroy_its_stream_before_it_drops_a_buffer() {
    machine("gfx942").test(|| {
        let device = open("hip").unwrap();
        // SAFETY: these are HIP's signatures, and the stream outlives its wrapper.
        unsafe {
            let (hip, mut raw) = (Library::new("libamdhip64.so").unwrap(), ptr::null_mut());
            let create = hip.get::<unsafe extern "C" fn(*mut *mut c_void, u32) -> u32>(
                "hipStreamCreateWithFlags",
            );
            let destroy = hip.get::<unsafe extern "C" fn(*mut c_void) -> u32>("hipStreamDestroy");
            assert_eq!(create.unwrap()(&raw mut raw, 0), 0);
            let _x = filled(&device.foreign_stream(raw).unwrap(), 1).unwrap();
            assert_eq!(destroy.unwrap()(raw), 0);
        }
        assert_eq!(Probe::hip().stats().findings, 0);
    });
}

#[test]
fn pinned_memory_is_seen_only_between_copies() {
    each_device(|device, probe| {
        let [up, down] = [device.stream()?, device.stream()?];
        let (mut from, mut to, mut last) =
            (device.pinned(7)?, device.pinned(7)?, device.pinned(2)?);
        let mut buffer = device.buffer::<f64>(7)?;
        from.as_mut_slice()?[5..].copy_from_slice(&[1.0, 2.0]);
        up.fill(&mut buffer, 0.1)?;
        up.copy(from.span(5..)?, buffer.span_mut(1..3)?)?;
        down.copy(&buffer, &mut to)?;
        up.copy(to.span(2..4)?, &mut last)?;
        assert!(probe.is_pending(raw(&up)) && probe.is_pending(raw(&down)));
        from.as_mut_slice()?.fill(9.0);
        assert_eq!(to.as_slice()?, [0.1, 1.0, 2.0, 0.1, 0.1, 0.1, 0.1]);
        assert_eq!(last.as_slice()?, [2.0, 0.1]);
        Ok(())
    });
}

#[test]
fn events_order_foreign_memory() {
    each_device(|device, _| {
        let [a, b] = [device.stream()?, device.stream()?];
        let [mut start, mut end] = [device.event()?, device.event()?];
        let x = filled(&a, 1)?;
        // SAFETY: `x` outlives the span, and the event orders its uses.
        let foreign =
            unsafe { Span::foreign(device, Span::from(&x).address() as *const i32, LANES) };
        a.record(&mut start)?;
        launch(&a, "add", &[Arg::read(foreign), Arg::value(1), Arg::write(foreign)])?;
        a.record(&mut end)?;
        b.wait(&end)?;
        let mut values = [0; LANES];
        b.download(foreign, &mut values)?;
        assert_eq!(values, [2; LANES]);
        assert!(end.is_done()? && start.elapsed_since(&end)? <= end.elapsed_since(&start)?);
        Ok(())
    });
}

#[test]
fn a_cooperative_grid_is_initialised_on_the_device_and_must_fit() {
    each_device(|device, probe| {
        let [a, b] = [device.stream()?, device.stream()?];
        let (function, x) = (device.function_named(&BUNDLE, "together")?, filled(&b, 0)?);
        let most = function.max_resident_blocks()?;
        let refusal = message(GridState::new(&a, &function, most + 1));
        assert!(refusal.contains("resident") && refusal.ends_with(&format!(" is {most}")));

        let mut grid = GridState::new(&a, &function, 1)?;
        for _ in 0..2 {
            // SAFETY: `x` has an element for each lane.
            unsafe {
                b.launch_cooperative(&mut grid, &[Arg::read(&x), Arg::value(2), Arg::write(&x)])?
            };
        }
        assert_eq!(read(&b, &x)?, [4; LANES]);
        assert!(!probe.is_pending(raw(&a)));
        assert_eq!((probe.stats().launches, probe.stats().bytes_to_device), (3, 0));
        Ok(())
    });
}

#[test]
fn threads_share_a_device_and_an_input() {
    each_device(|device, _| {
        let x = &filled(&device.stream()?, 1)?;
        let work = |value| {
            let (stream, y) = (device.stream()?, device.buffer(LANES)?);
            launch_add(&stream, x, value, &y).and_then(|()| read(&stream, &y))
        };
        let results = std::thread::scope(|scope| {
            [1, 2, 3].map(|value| scope.spawn(move || work(value))).map(|it| it.join().unwrap())
        });
        assert_eq!(results, [2, 3, 4].map(|sum| Ok([sum; LANES])));
        Ok(())
    });
}

#[test]
fn a_module_that_is_being_compiled_holds_up_no_other_launch() {
    each_device(|device, probe| {
        let stream = device.stream()?;
        let x = filled(&stream, 1)?;
        launch_add(&stream, &x, 1, &x)?;

        // The next load lasts until this thread has launched. The limit only ends a deadlock.
        let ((started, has_started), (finish, may_finish)) = (mpsc::channel(), mpsc::channel());
        let compile = move |code: &str| {
            started.send(()).unwrap();
            may_finish.recv_timeout(Duration::from_secs(120)).expect("the launch is not held up");
            code.to_owned()
        };
        if probe.is_cuda() {
            Probe::edit_ptx(compile)
        } else {
            Probe::edit_amdgcn(compile)
        }
        std::thread::scope(|scope| {
            let load = || device.function_named(&BUNDLE, "fault").unwrap();
            let _loaders = [scope.spawn(load), scope.spawn(load)];
            has_started.recv().unwrap();
            launch_add(&stream, &x, 1, &x).unwrap();
            assert_eq!(read(&stream, &x), Ok([3; LANES]));
            finish.send(()).unwrap();
        });
        assert_eq!(probe.stats().module_loads, 2, "both threads share one compilation");
        Ok(())
    });
}
