//! The rules of stream capture, which both simulated drivers enforce with the same error numbers.

use lanesolve_sim::CaptureMode::{self, Global, Relaxed, ThreadLocal};
use lanesolve_sim::{Probe, Sim};

const UNSUPPORTED: u32 = 900;
const INVALIDATED: u32 = 901;
const MERGE: u32 = 902;
const UNMATCHED: u32 = 903;
const UNJOINED: u32 = 904;
const ISOLATION: u32 = 905;
const IMPLICIT: u32 = 906;
const CAPTURED_EVENT: u32 = 907;
const WRONG_THREAD: u32 = 908;
const LAUNCH_FAILED: u32 = 719;

/// A driver with its first device current on this thread.
struct Client(Probe);

impl Client {
    fn open(cuda: bool) -> Self {
        let this = Self(if cuda { Probe::cuda() } else { Probe::hip() });
        this.call("Init", [0]).unwrap();
        if cuda {
            this.call("CtxSetCurrent", [this.make("DevicePrimaryCtxRetain", 0).unwrap()]).unwrap();
        }
        this
    }

    /// Calls a function. Where the vendors' names differ, `name` is `CUDA's|HIP's`.
    fn call<const N: usize>(&self, name: &str, args: [u64; N]) -> Result<(), u32> {
        let (cuda, hip) = name.split_once('|').unwrap_or((name, name));
        // SAFETY: the tests pass handles, numbers and the addresses of live variables.
        unsafe { self.0.call(if self.0.is_cuda() { cuda } else { hip }, args) }
    }

    /// Calls a function whose first parameter receives its result.
    fn make(&self, name: &str, argument: u64) -> Result<u64, u32> {
        let mut result = 0;
        self.call(name, [&raw mut result as u64, argument]).map(|()| result)
    }

    fn stream(&self, blocking: bool) -> u64 {
        self.make("StreamCreate|StreamCreateWithFlags", (!blocking).into()).unwrap()
    }

    fn allocate(&self) -> Result<u64, u32> {
        self.make("MemAlloc_v2|Malloc", 4)
    }

    fn fill(&self, stream: u64, word: u64, value: u64) -> Result<(), u32> {
        self.call("MemsetD32Async", [word, value, 1, stream])
    }

    fn read(&self, word: u64) -> Result<u32, u32> {
        let mut value = 0u32;
        self.call("CtxSynchronize|DeviceSynchronize", [])?;
        let copy = "MemcpyDtoHAsync_v2|MemcpyDtoHAsync";
        self.call(copy, [&raw mut value as u64, word, 4, 0]).map(|()| value)
    }

    /// A new event, recorded on `stream`.
    fn record(&self, stream: u64) -> u64 {
        let event = self.make("EventCreate|EventCreateWithFlags", 0).unwrap();
        self.call("EventRecord", [event, stream]).unwrap();
        event
    }

    fn wait(&self, stream: u64, event: u64) -> Result<(), u32> {
        self.call("StreamWaitEvent", [stream, event, 0])
    }

    /// Asserts that `call`, made during a capture, gives `expected`, and that only a failure
    /// invalidates the capture.
    #[track_caller]
    fn during_capture(
        &self,
        (stream, mode): (u64, CaptureMode),
        expected: Result<(), u32>,
        call: impl FnOnce() -> Result<(), u32>,
    ) {
        let mut outcome = None;
        let graph = self.0.capture(stream, mode, || outcome = Some(call()));
        assert_eq!((outcome, graph.err()), (Some(expected), expected.err().map(|_| INVALIDATED)));
    }
}

fn on_each(body: impl Fn(&Client)) -> Option<String> {
    Sim::new("sm_90,gfx942")
        .test(|| [true, false].into_iter().for_each(|it| body(&Client::open(it))))
}

#[test]
fn captured_work_runs_only_when_replayed() {
    on_each(|client| {
        let ([stream, other], word) = ([false; 2].map(|it| client.stream(it)), client.allocate());
        let word = word.unwrap();
        client.fill(stream, word, 1).unwrap();
        let graph = client.0.capture(stream, Global, || client.fill(stream, word, 2).unwrap());
        let graph = graph.unwrap();
        assert_eq!(client.read(word), Ok(1));
        for _ in 0..2 {
            client.fill(other, word, 3).unwrap();
            graph.launch(other).unwrap();
            assert_eq!(client.read(word), Ok(2));
        }
        // Replays of one executable graph follow each other, whatever their streams.
        graph.launch(stream).and(graph.launch(other)).unwrap();
        assert_eq!(client.read(word), Ok(2));

        graph.launch(stream).and(client.fill(other, word, 3)).unwrap();
        assert_eq!(client.read(word), Err(LAUNCH_FAILED), "a replay races with unordered work");
    });
}

#[test]
fn the_modes_decide_which_threads_may_make_unsafe_calls() {
    let log = on_each(|client| {
        let (stream, cuda) = (client.stream(false), client.0.is_cuda());
        for (capture, thread, same_thread, other_thread) in [
            (Global, Global, Err(UNSUPPORTED), Err(UNSUPPORTED)),
            (Global, ThreadLocal, Err(UNSUPPORTED), Ok(())),
            (Global, Relaxed, Ok(()), Ok(())),
            (ThreadLocal, Global, Err(UNSUPPORTED), Ok(())),
            (Relaxed, Global, Ok(()), Ok(())),
        ] {
            let allocate = move || {
                let (client, mut mode) = (Client::open(cuda), thread as u32);
                client.call("ThreadExchangeStreamCaptureMode", [&raw mut mode as u64])?;
                let outcome = client.allocate().map(drop);
                client.call("ThreadExchangeStreamCaptureMode", [&raw mut mode as u64]).and(outcome)
            };
            client.during_capture((stream, capture), same_thread, allocate);
            let elsewhere = || std::thread::spawn(allocate).join().unwrap();
            client.during_capture((stream, capture), other_thread, elsewhere);
        }
    });
    assert!(log.is_none_or(|it| it.contains("hipMalloc broke a rule of stream capture")));
}

#[test]
fn no_mode_allows_waiting_for_captured_work() {
    on_each(|client| {
        let stream = client.stream(false);
        let fails = |code, call: &dyn Fn() -> _| {
            client.during_capture((stream, Relaxed), Err(code), call);
        };
        fails(UNSUPPORTED, &|| client.call("StreamSynchronize", [stream]));
        fails(UNSUPPORTED, &|| client.call("StreamQuery", [stream]));
        fails(UNSUPPORTED, &|| client.call("CtxSynchronize|DeviceSynchronize", []));
        fails(CAPTURED_EVENT, &|| client.call("EventQuery", [client.record(stream)]));
        fails(CAPTURED_EVENT, &|| client.call("EventSynchronize", [client.record(stream)]));
        fails(INVALIDATED, &|| {
            client.call("StreamQuery", [stream]).unwrap_err();
            client.fill(stream, client.allocate()?, 0)
        });
    });
}

#[test]
fn events_fork_and_join_a_capture_but_do_not_cross_its_boundary() {
    on_each(|client| {
        let [stream, other] = [false; 2].map(|it| client.stream(it));
        let (word, outside) = (client.allocate().unwrap(), client.record(other));
        let capture = (stream, Relaxed);
        client.during_capture(capture, Err(ISOLATION), || client.wait(stream, outside));
        client.during_capture(capture, Err(MERGE), || {
            let mut outcome = Ok(());
            let join = || outcome = client.wait(stream, client.record(other));
            assert_eq!(client.0.capture(other, Relaxed, join).err(), Some(INVALIDATED));
            outcome
        });

        let fork = || {
            client.fill(stream, word, 1).unwrap();
            client.wait(other, client.record(stream)).unwrap();
            client.fill(other, word, 2).unwrap();
        };
        assert_eq!(client.0.capture(stream, Global, fork).err(), Some(UNJOINED));
        let graph = client.0.capture(stream, Global, || {
            fork();
            client.wait(stream, client.record(other)).unwrap();
        });
        graph.unwrap().launch(stream).unwrap();
        assert_eq!(client.read(word), Ok(2));

        let end = move |client: &Client, stream| {
            client.call("StreamEndCapture", [stream, &mut 0u64 as *mut u64 as u64])
        };
        client.during_capture(capture, Err(UNMATCHED), || {
            fork();
            end(client, other)
        });
        let cuda = client.0.is_cuda();
        client.during_capture((stream, Global), Err(WRONG_THREAD), || {
            std::thread::spawn(move || end(&Client::open(cuda), stream)).join().unwrap()
        });
    });
}

#[test]
fn the_legacy_stream_neither_captures_nor_runs_beside_a_blocking_capture() {
    const PER_THREAD: u64 = 2;
    on_each(|client| {
        let word = client.allocate().unwrap();
        assert_eq!(client.0.capture(0, Global, || {}).err(), Some(UNSUPPORTED));
        let beside_non_blocking = if client.0.is_cuda() { Ok(()) } else { Err(IMPLICIT) };
        for (stream, expected) in [
            (client.stream(true), Err(IMPLICIT)),
            (PER_THREAD, Err(IMPLICIT)),
            (client.stream(false), beside_non_blocking),
        ] {
            client.during_capture((stream, Relaxed), expected, || client.fill(0, word, 1));
        }
        client.during_capture((PER_THREAD, Global), Ok(()), || {
            let status = &mut 0u32 as *mut u32 as u64;
            assert_eq!(client.call("StreamIsCapturing", [0, status]), Err(IMPLICIT));
            Ok(())
        });
    });
}
