//! Selectors and the offload policy, on machines with good, bad and no GPUs.

use lanesolve_runtime::{Choice, Error, Result, Survey};
use lanesolve_sim::Probe;

use crate::{empty_images, machine, message};

pub(crate) fn choose(selector: &str) -> Result<Choice> {
    Choice::new(Some(selector), empty_images("default"))
}

pub(crate) fn chosen(selector: &str) -> String {
    choose(selector).unwrap().device.id().to_string()
}

pub(crate) fn warnings() -> Vec<String> {
    choose("auto").unwrap().warnings.iter().map(Error::to_string).collect()
}

fn has_loaded_a_driver() -> bool {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.contains("sim_cuda") || maps.contains("sim_hip")
}

#[test]
fn auto_takes_the_first_usable_gpu_and_warns_of_those_before_it() {
    machine("sm_61,gfx90a,gfx942").test(|| {
        let choice = Choice::new(None, empty_images("sm_70,gfx942")).unwrap();
        assert_eq!(
            (choice.device.id().to_string().as_str(), choice.host_fallback),
            ("hip:1", true)
        );
        let [refused, no_image] = &choice.warnings[..] else { panic!("{:?}", choice.warnings) };
        assert!(refused.to_string().contains("sm_61) is refused: NVIDIA before Volta"));
        assert!(no_image.to_string().ends_with("LANESOLVE_TARGETS=default,gfx90a"));
        assert_eq!(&choose("cuda").unwrap_err(), refused);
        assert_eq!(Probe::cuda().stats().live_contexts, 0);

        let devices = Survey::new(empty_images("default")).unwrap().devices;
        let images =
            devices[1..].iter().map(|it| it.1.image.as_ref().ok().map(|it| it.target.name));
        assert_eq!(images.collect::<Vec<_>>(), [None, Some("gfx90a"), Some("gfx942")]);
    });
}

#[test]
fn without_a_gpu_only_auto_falls_back() {
    machine("").test(|| {
        assert_eq!((chosen("auto").as_str(), warnings().len()), ("host", 0));
        assert_eq!(message(choose("cuda")), "no device cuda:0: the driver reports 0 devices");
        assert_eq!(message(choose("hip:2")), "no device hip:2: the driver reports 0 devices");
    });
}

#[test]
fn an_old_or_broken_driver_is_an_error_or_a_warning() {
    for (sim, selector, expected) in [
        (
            machine("sm_70").driver_version(10020),
            "cuda",
            "version 10.2, but 11.0 or later is needed",
        ),
        (machine("gfx90a").driver_version(50731921), "hip", "version 5.7, but 6 or 7 is needed"),
        (machine("gfx950").driver_version(60032831), "hip", "it needs HIP 6.4 for this chip"),
        (machine("gfx1100").driver_version(60342134), "hip", "it needs HIP 6.4"),
        (machine("sm_70").fail_call(2), "cuda", "cuda: cuInit failed: CUDA_ERROR_UNKNOWN (999)"),
        (machine("gfx90a").fail_call(2), "hip", "hip: hipInit failed: hipErrorUnknown (999)"),
    ] {
        sim.test(|| {
            let error = message(choose(selector));
            assert!(error.contains(expected) && warnings().contains(&error), "{error}");
            assert_eq!(chosen("auto"), "host");
        });
    }
}

#[test]
fn the_host_and_a_disabled_offload_load_no_driver() {
    machine("sm_90,gfx942").test(|| {
        assert_eq!((chosen("host").as_str(), has_loaded_a_driver()), ("host", false));
        assert_eq!((chosen("auto").as_str(), has_loaded_a_driver()), ("cuda:0", true));
    });
    machine("sm_90,gfx942").env("LANESOLVE_OFFLOAD", "disabled").test(|| {
        assert_eq!(chosen("auto"), "host");
        assert!(message(choose("hip")).ends_with("LANESOLVE_OFFLOAD disables offloading"));
        assert_eq!(Survey::new(empty_images("default")).unwrap().devices.len(), 1);
        assert!(!has_loaded_a_driver());
    });
}

#[test]
fn mandatory_offload_never_falls_back() {
    let mandatory = |gpus| machine(gpus).env("LANESOLVE_OFFLOAD", "mandatory");
    mandatory("gfx942").test(|| assert!(!choose("auto").unwrap().host_fallback));
    mandatory("sm_61").test(|| {
        let error = message(choose("auto"));
        assert!(error.contains("mandatory") && error.contains("before Volta"), "{error}");
    });
}

#[test]
fn ranks_take_the_gpus_in_turn() {
    machine("sm_80,sm_90,gfx942").env("OMPI_COMM_WORLD_LOCAL_RANK", "3").test(|| {
        assert_eq!([chosen("cuda:local-rank"), chosen("hip:local-rank")], ["cuda:1", "hip:0"]);
        assert_eq!(message(choose("cuda:3")), "no device cuda:3: the driver reports 2 devices");
    });
}

#[test]
fn the_callers_context_is_put_back() {
    machine("sm_90,gfx942,gfx942").test(|| {
        for (selector, library, getter) in
            [("cuda", "libcuda.so", "cuCtxGetCurrent"), ("hip:1", "libamdhip64.so", "hipGetDevice")]
        {
            let _stream = choose(selector).unwrap().device.stream().unwrap();
            let mut current = 0;
            // SAFETY: both getters write at most eight bytes.
            let status = unsafe {
                let library = libloading::Library::new(library).unwrap();
                library.get::<unsafe extern "C" fn(*mut u64) -> u32>(getter.as_bytes()).unwrap()(
                    &raw mut current,
                )
            };
            assert_eq!((status, current), (0, 0), "{selector}");
        }
    });
}
