//! Selection against tables of devices that this machine need not have.

use super::*;
use crate::plugin::host;
use crate::{Architecture, Backend, DeviceId};

const V3: &[&str] = &["avx2", "bmi1", "bmi2", "fma"];
const AVX512: &[&str] = &["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"];

fn bundle(list: &str) -> &'static Bundle {
    let targets = Target::list(list, "x86_64").unwrap().into_iter();
    let images = targets.map(|target| Image { target, kernels: &[] }).collect::<Vec<_>>().leak();
    Box::leak(Box::new(Bundle { images }))
}

fn device(backend: Backend, isa: Isa) -> Facts {
    let id = DeviceId { backend, ordinal: 0 };
    Facts { id, name: "Test".to_owned(), architecture: Architecture(isa), ..host::facts() }
}

fn nvidia(sm: u32, major: u32, minor: u32) -> Facts {
    device(Backend::Cuda, Isa::Nvidia { sm, driver: Version(major, minor) })
}

fn amd(chip: &str, major: u32, minor: u32) -> Facts {
    device(Backend::Hip, Isa::Amd { chip: chip.to_owned(), driver: Version(major, minor) })
}

fn cpu(machine: &'static str, features: &[&[&'static str]], only: Option<&str>) -> Facts {
    let only = only.map(|name| Target::named(name).unwrap());
    device(Backend::Host, Isa::Cpu { machine, features: features.concat(), only })
}

#[test]
fn the_best_image_wins_in_any_order() {
    for (facts, list, expected) in [
        (nvidia(70, 11, 0), "default", "sm_70"),
        (nvidia(75, 13, 0), "default", "sm_70"),
        (nvidia(120, 13, 0), "default", "sm_80"),
        (nvidia(89, 12, 4), "sm_70,sm_80,sm_90", "sm_80"),
        (nvidia(90, 11, 8), "sm_70,sm_80,sm_90", "sm_90"),
        (nvidia(90, 11, 7), "sm_70,sm_80,sm_90", "sm_80"),
        (amd("gfx942", 6, 0), "default", "gfx942"),
        (amd("gfx950", 7, 0), "default", "gfx950"),
        (amd("gfx1151", 6, 4), "default", "gfx11-generic"),
        (amd("gfx1201", 7, 1), "default", "gfx12-generic"),
        (amd("gfx1100", 7, 1), "default,gfx1100,gfx1101", "gfx1100"),
        (cpu("x86_64", &[], None), "default", "x86-64"),
        (cpu("x86_64", &[V3, &["avx512f"]], None), "default", "x86-64-v3"),
        (cpu("x86_64", &[V3, AVX512], None), "default", "x86-64-v4"),
        (cpu("x86_64", &[V3, AVX512], Some("x86-64")), "default", "x86-64"),
        (cpu("aarch64", &[], None), "default,aarch64", "aarch64"),
    ] {
        let reversed = list.rsplit(',').collect::<Vec<_>>().join(",");
        for list in [list, &reversed] {
            let selection = Selection::new(&facts, bundle(list));
            assert_eq!(selection.image.unwrap().target.name, expected, "{facts} in {list}");
            assert_eq!(selection.passed_over.len(), bundle(list).images.len() - 1);
        }
    }
}

#[test]
fn each_other_image_has_its_reason() {
    let reasons = |facts, list| -> Vec<String> {
        Selection::new(&facts, bundle(list)).passed_over.iter().map(ToString::to_string).collect()
    };
    assert_eq!(
        reasons(nvidia(89, 11, 4), "sm_70,sm_86,sm_89,sm_90,gfx942"),
        [
            "sm_70: sm_86 suits the device better",
            "sm_89: it needs CUDA 11.8 for its PTX version, and the driver offers 11.4",
            "sm_90: it needs a later GPU",
            "gfx942: it is for another kind of device",
        ]
    );
    assert_eq!(reasons(amd("gfx90a", 6, 2), "gfx90a,gfx942"), ["gfx942: it is for another chip"]);
    assert_eq!(
        reasons(cpu("x86_64", &[V3], Some("x86-64")), "x86-64,x86-64-v3,x86-64-v4"),
        ["x86-64-v3: the selector asks for x86-64", "x86-64-v4: the CPU lacks avx512f"]
    );
}

#[test]
fn a_device_without_an_image_is_told_the_remedy() {
    for (facts, list, expected) in [
        (
            nvidia(61, 12, 4),
            "default",
            "cuda:0 (Test, sm_61) is refused: NVIDIA before Volta is not supported: it has no match \
             instruction, so a lane group cannot find its lanes; use sm_70 or later, or the CPU",
        ),
        (
            amd("gfx908", 6, 2),
            "default",
            "no image for hip:0 (Test, gfx908): rebuild with LANESOLVE_TARGETS=default,gfx908",
        ),
        (
            nvidia(86, 12, 0),
            "sm_90",
            "no image for cuda:0 (Test, sm_86): rebuild with LANESOLVE_TARGETS=default,sm_86",
        ),
        (
            amd("gfx1100", 6, 3),
            "default",
            "no image for hip:0 (Test, gfx1100): gfx11-generic fits, but it needs HIP 6.4 for its \
             code object version, and the driver offers 6.3; update the driver, or rebuild with \
             LANESOLVE_TARGETS=default,gfx1100",
        ),
        (
            amd("gfx950", 6, 3),
            "gfx942",
            "no image for hip:0 (Test, gfx950): gfx950 fits, but it needs HIP 6.4 for this chip, \
             and the driver offers 6.3; update the driver",
        ),
        (
            amd("gfx1201", 6, 0),
            "gfx1201",
            "no image for hip:0 (Test, gfx1201): gfx1201 fits, but it needs HIP 6.1 for this chip, \
             and the driver offers 6.0; update the driver",
        ),
        (
            amd("gfx803", 6, 0),
            "default",
            "no image for hip:0 (Test, gfx803): no supported target runs on it; use another device",
        ),
        (
            cpu("x86_64", &[], None),
            "x86-64-v3",
            "no image for host (Test, x86_64): rebuild with LANESOLVE_TARGETS=default,x86-64",
        ),
    ] {
        assert_eq!(Selection::new(&facts, bundle(list)).image.unwrap_err().to_string(), expected);
    }
}

#[test]
fn every_target_has_its_own_row_of_driver_versions() {
    for target in Target::ALL {
        let (table, format) = match target.arch {
            Arch::Nvptx { ptx, .. } => (&CUDA_FOR_PTX[..], ptx),
            Arch::Amdgcn { code_object, .. } => (&HIP_FOR_CODE_OBJECT[..], code_object),
            Arch::Cpu { .. } => continue,
        };
        assert!(table.iter().any(|row| row.0 == format), "{}", target.name);
    }
}
