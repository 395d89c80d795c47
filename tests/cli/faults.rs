//! Input beyond the limits, and trouble while writing.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use zip::CompressionMethod::Deflated;

use crate::harness::{Desk, header, npy, npy_file};
use crate::npy::npz;

/// 100 MB of data and 20 seconds of CPU. A run that passes either is killed or aborts.
const CAPS: &str = "ulimit -d 100000; ulimit -t 20;";

#[test]
fn input_beyond_the_limits_is_refused_under_caps() {
    let terabytes = npy("(100000000000, 8, 8)", &[]);
    let endless = [npy("(1, 1)", &[1.0]), vec![0; 1 << 20]].concat();
    let market = |sizes| format!("%%MatrixMarket matrix coordinate real general\n{sizes}\n").into();
    let desk = Desk::new();
    for (name, contents, words) in [
        ("a.npy", terabytes.clone(), "needs 51200000000000 bytes"),
        ("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "limit of 65535"),
        ("a.npz", npz(Deflated, &[("a.npy", &terabytes)]), "limit of 2147483648"),
        ("a.npz", npz(Deflated, &[("a.npy", &endless)]), "goes on after the end of its array"),
        ("a.mtx", market("1000000000 1000000000 1"), "limit of 33554432"),
        ("a.mtx", market("1000000000 0 0"), "limit of 33554432"),
        ("a.mtx", market("2 2 1000000000000"), "0 of its 1000000000000 entries"),
        ("a.mtx", market("5000 5000 0"), "out of memory"),
    ] {
        desk.put(name, contents).script(&format!("{CAPS} \"$0\" det {name}")).refuses(words);
    }
    for (source, words) in [
        ("yes 1 | tr -d '\\n'", "line 1: more than the limit of 16777216 bytes in a line"),
        ("yes words", "limit of 1000 lines of titles"),
        ("cat /dev/zero", "binary data"),
    ] {
        let script = format!("{CAPS} ({source}) 2>/dev/null | \"$0\" det /dev/stdin");
        desk.script(&script).refuses(words);
    }
    sparse(&desk, "b.npy", &npy("(1, 100000000)", &[]), 800_000_000);
    let script = format!("{CAPS} \"$0\" solve one.txt b.npy");
    desk.put("one.txt", "1").script(&script).refuses("limit of 8388608");
    sparse(&desk, "a.txt", b"1", 1 << 30);
    desk.script(&format!("{CAPS} \"$0\" det a.txt")).refuses("limit of 1073741824");
}

/// A file of `start` and then zeros, which take no room on disk.
fn sparse(desk: &Desk, name: &str, start: &[u8], zeros: u64) {
    let mut file = File::create(desk.path(name)).unwrap();
    file.write_all(start).unwrap();
    file.set_len(start.len() as u64 + zeros).unwrap();
}

#[test]
fn a_batch_larger_than_the_cap_on_memory_streams() {
    let desk = Desk::new();
    for fortran in [false, true] {
        let start = npy_file(1, &header("<f8", fortran, "(70000, 16, 16)"), &[]);
        sparse(&desk, "a.npy", &start, 70_000 * 16 * 16 * 8);
        desk.script("ulimit -d 100000; \"$0\" det a.npy -o d.npy").exits(3).says("70000 singular");
        assert_eq!(desk.load::<f64>("d.npy").1, [0.0; 70_000]);
    }
}

/// A batch whose result overfills a pipe, and older outputs.
fn desk_with_old_outputs() -> Desk {
    let desk = Desk::new();
    desk.put("a.npy", npy("(50000, 1, 1)", &[1.0 / 3.0; 50_000]));
    desk.put("x.npy", "old").put("x.txt", "old");
    desk
}

#[track_caller]
fn assert_untouched(desk: &Desk) {
    assert_eq!(desk.names(), ["a.npy", "x.npy", "x.txt"]);
    assert_eq!([desk.get("x.npy"), desk.get("x.txt")], [b"old"; 2]);
}

#[test]
fn a_full_disk_leaves_the_old_outputs() {
    let desk = desk_with_old_outputs();
    for outputs in ["-o x.npy", "-o x.txt", "-o new.npy --status x.txt", "--status x.txt"] {
        desk.script(&format!("ulimit -f 8; \"$0\" det a.npy {outputs}")).refuses("cannot write");
        assert_untouched(&desk);
    }
    for outputs in ["-o /dev/full --status x.npy", "-o x.npy --json >/dev/full"] {
        desk.run(&format!("det a.npy {outputs}")).refuses("No space left");
        assert_untouched(&desk);
    }
    desk.run("det a.npy -o x.npy --status absent/s.npy").refuses("cannot write absent/s.npy");
    desk.run("det a.npy -o absent/").refuses("cannot write absent/");
    assert_untouched(&desk);
}

/// A run that has staged its status file and waits for room on standard output.
fn blocked(desk: &Desk, first: &str) -> Child {
    let mut command = desk.shell(&format!("{first} \"$0\" det a.npy --status x.npy"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    assert!(desk.names()[0].starts_with(".lanesolve-"));
    child
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let desk = desk_with_old_outputs();
    let mut child = blocked(&desk, "exec");
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), vec![]));
    assert_untouched(&desk);
}

#[test]
fn no_signal_that_can_be_caught_leaves_a_partial_file() {
    use libc::*;
    let desk = desk_with_old_outputs();
    let signals = [
        SIGHUP, SIGINT, SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGUSR1, SIGSEGV,
        SIGUSR2, SIGALRM, SIGTERM, SIGSTKFLT, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO, SIGPWR, SIGSYS,
    ];
    for signal in signals.into_iter().chain([SIGRTMIN(), SIGRTMAX()]) {
        // A background job starts with SIGINT and SIGQUIT ignored, which `env` undoes.
        let mut child = blocked(&desk, "ulimit -c 0; exec env --default-signal");
        desk.script(&format!("kill -{signal} {}", child.id())).exits(0);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_untouched(&desk);
    }
}

#[test]
fn a_signal_that_the_parent_ignores_stays_ignored() {
    let desk = desk_with_old_outputs();
    let child = blocked(&desk, "trap '' HUP; exec");
    desk.script(&format!("kill -HUP {}", child.id())).exits(0);
    assert!(child.wait_with_output().unwrap().status.success());
    assert_eq!(desk.load::<i32>("x.npy").1.len(), 50_000);
}

#[test]
fn an_output_never_replaces_an_input_or_the_other_output() {
    let desk = Desk::new();
    desk.put("a.txt", "2").put("b.txt", "4");
    symlink("a.txt", desk.path("link.txt")).unwrap();
    for outputs in ["-o a.txt", "-o ./b.txt", "-o link.txt", "--status a.txt"] {
        desk.run(&format!("solve a.txt b.txt {outputs}")).refuses("would replace the input");
    }
    desk.run("det a.txt -o x.npy --status ./x.npy").refuses("two outputs");
    assert_eq!([desk.get("a.txt"), desk.get("b.txt")], [b"2", b"4"]);
    assert_eq!(desk.names(), ["a.txt", "b.txt", "link.txt"]);
}

#[test]
fn an_output_keeps_its_link_its_mode_and_what_the_shell_appends_to() {
    let desk = Desk::new();
    desk.put("a.txt", "2").put("x.txt", "old");
    fs::set_permissions(desk.path("x.txt"), Permissions::from_mode(0o660)).unwrap();
    symlink("x.txt", desk.path("link.txt")).unwrap();
    desk.script("umask 027; \"$0\" det a.txt -o link.txt --status s.txt").exits(0);
    let mode = |name| fs::metadata(desk.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("x.txt"), mode("s.txt")), (0o660, 0o640));
    assert!(desk.path("link.txt").is_symlink());
    desk.run("inv a.txt -o /dev/stdout >>x.txt").exits(0);
    assert_eq!(desk.get("x.txt"), b"2.0\n0.5\n");
}
