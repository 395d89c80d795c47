//! The command line on simulated GPUs: its results, its choice of device, and a driver that fails.

use lanesolve_sim::Sim;

use crate::harness::{Desk, npy};

/// Five systems, of which the last is singular, with two right-hand sides each.
fn desk(machine: Sim) -> Desk {
    let numbers = |count| Vec::from_iter((0..count).map(|at: i32| f64::from(at * at).sin()));
    let desk = Desk::on(machine);
    desk.put("a.npy", npy("(5, 3, 3)", &[numbers(36), vec![1.0; 9]].concat()));
    desk.put("b.npy", npy("(5, 3, 2)", &numbers(30))).put("b.txt", "1 2 3");
    desk
}

#[test]
fn each_command_reports_what_the_cpu_does() {
    let desk = desk(Sim::new("sm_90,gfx942"));
    for command in [
        "solve a.npy b.txt --verify",
        "solve a.npy b.npy --transpose --verify",
        "inv a.npy --verify",
        "solve a.npy b.npy --equilibrate --strict",
        "det a.npy",
        "slogdet a.npy",
        "rcond a.npy",
    ] {
        let [host, cuda, hip] = ["host", "cuda:0", "hip:0"].map(|device| {
            let run = desk.run(&format!("{command} --status s.npy --json --device {device}"));
            let mut report = run.exits(3).json();
            assert_eq!(report["device"], device);
            for own in ["device", "image", "seconds"] {
                report[own].take();
            }
            (report, desk.get("s.npy"))
        });
        assert_eq!([&cuda, &hip], [&host; 2], "{command}");
    }
}

#[test]
fn a_refused_gpu_is_named_and_only_auto_passes_over_it() {
    let desk = desk(Sim::new("sm_61,sm_90"));
    let auto = |policy| {
        desk.script(&format!("LANESOLVE_OFFLOAD={policy} \"$0\" det a.npy --device auto")).exits(3)
    };
    auto("mandatory").says("warning: ").says("before Volta").says("on cuda:1");
    auto("default").says("on host");
    desk.run("det a.npy --device cuda:0").refuses("before Volta");
    desk.run("det a.npy --device cuda:2").refuses("reports 2 devices");

    let devices = &desk.run("devices --json").exits(0).json()["devices"];
    assert!(devices[1]["refused"].is_string() && devices[2]["image"].is_string(), "{devices}");
}

#[test]
fn a_driver_that_fails_to_start_is_listed_as_broken() {
    let run = desk(Sim::new("sm_90").fail_call(2)).run("devices").exits(0);
    assert!(run.out.contains("broken  cuda: cuInit failed"), "{run:?}");
}

#[test]
fn a_driver_that_fails_at_any_point_leaves_the_old_output() {
    let mut failures = 0;
    for call in (1..).step_by(5) {
        let desk = desk(Sim::new("sm_90").fail_call(call));
        let run = desk.put("x.txt", "old").run("inv a.npy -o x.txt --device cuda");
        if run.code == Some(3) {
            break;
        }
        run.exits(1).says("error: ");
        assert_eq!(desk.names(), ["a.npy", "b.npy", "b.txt", "x.txt"]);
        assert_eq!(desk.get("x.txt"), b"old");
        failures += 1;
    }
    assert!(failures > 5, "only {failures} calls failed");
}
