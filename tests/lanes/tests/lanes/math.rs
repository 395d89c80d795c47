//! The elementary functions are as accurate as the manual says, and the same on every device.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};
use std::ffi::{CString, c_char};

use fastrand::Rng;
use lanesolve_runtime::{Arg, Device, Element};

use crate::rig::{Rig, bits, on_each_cpu_image, on_gpus};

unsafe extern "C" {
    /// See build/reference.c.
    fn error_in_ulp(name: *const c_char, x: f64, y: f64, got: f64, digits: i32, range: i32) -> f64;
}

/// Each function, and the error in ulp that it may have.
const FUNCTIONS: [(&str, f64); 7] = [
    ("exp", 2.0),
    ("ln", 2.0),
    ("pow", 2.0),
    ("sin", 2.0),
    ("cos", 2.0),
    ("tanh", 2.0),
    ("floor", 0.0),
];

trait Float: Element + Into<f64> {
    const DIGITS: i32;
    const RANGE: i32;
    /// The number of this type that is nearest to a multiple of π/2, and the ends of its ranges.
    const LANDMARKS: [f64; 4];
    fn nearest(value: f64) -> Self;
    /// The number that is `steps` bit patterns further.
    fn step(self, steps: i64) -> Self;
}

macro_rules! float {
    ($ty:ident, $hardest:expr) => {
        impl Float for $ty {
            const DIGITS: i32 = $ty::MANTISSA_DIGITS as i32;
            const RANGE: i32 = $ty::MAX_EXP;
            const LANDMARKS: [f64; 4] =
                [$hardest, $ty::from_bits(1) as f64, $ty::MIN_POSITIVE as f64, $ty::MAX as f64];
            fn nearest(value: f64) -> Self {
                value as Self
            }
            fn step(self, steps: i64) -> Self {
                Self::from_bits(self.to_bits().wrapping_add(steps as _))
            }
        }
    };
}

float!(f32, 16_367_173.0 * (1u128 << 72) as f64);
float!(f64, 6_381_956_970_095_103.0 * f64::from_bits((1023 + 797) << 52));

/// The numbers at which C names a special case or a function changes its method, with their
/// neighbours and their negatives.
fn edges<T: Float>() -> Vec<T> {
    let (digits, range) = (f64::from(T::DIGITS), f64::from(T::RANGE));
    let plain = [0.0, 0.5, 1.0, 2.0, 3.0, SQRT_2, LN_2 / 2.0, FRAC_PI_2, f64::INFINITY];
    let whole = [((digits - 1.0) * 2.0 / 3.0).floor(), digits - 1.0, digits].map(f64::exp2);
    let limits = [range, range - 2.0, range + digits - 2.0, digits / 2.0 + 1.0].map(|it| it * LN_2);
    let centres = [&plain[..], &whole, &limits, &T::LANDMARKS].concat();
    let signed = centres.into_iter().flat_map(|it| [it, -it]);
    signed.flat_map(|it| [-1, 0, 1].map(|steps| T::nearest(it).step(steps))).collect()
}

/// The edges, and `count` arguments of each random kind.
fn arguments<T: Float>(name: &str, count: usize) -> Vec<[T; 2]> {
    let (mut random, edges) = (Rng::with_seed(1), edges::<T>());
    let exponents = if name == "pow" { &edges[..] } else { &edges[..1] };
    let mut all =
        Vec::from_iter(edges.iter().flat_map(|&x| exponents.iter().map(move |&y| [x, y])));
    let widest = f64::from(T::RANGE + T::DIGITS) * LN_2;
    for _ in 0..count {
        let [any_bits, other_bits] = [(); 2].map(|()| T::nearest(0.0).step(random.i64(..)));
        let subnormal = T::nearest(0.0).step(random.i64(1..1 << (T::DIGITS - 1)));
        let (scale, steps) = (2f64.powi(random.i32(0..T::DIGITS)), random.i64(-2..=2));
        let mut within = |radius: f64| (2.0 * random.f64() - 1.0) * radius;
        let near_zero_of_sine = T::nearest(within(scale).round() * FRAC_PI_2).step(steps);
        // The series of the logarithm is at its worst near √2.
        let reals = [
            within(widest),
            within(4.0),
            within(scale),
            1.0 + within(1.0 / scale),
            SQRT_2 + within(0.02),
        ];
        for x in
            [[any_bits, subnormal, near_zero_of_sine].as_slice(), &reals.map(T::nearest)].concat()
        {
            // The power can then be anywhere in the range, and a negative base has one too.
            let y = within(widest) / x.into().abs().ln();
            all.push([x, T::nearest(if x.into() < 0.0 { y.round() } else { y })]);
        }
        all.push([any_bits, other_bits]);
    }
    all
}

fn evaluate<T: Float>(rig: &Rig, name: &str, arguments: &[[T; 2]]) -> Vec<f64> {
    let function = rig.function(&format!("{name}_{}", std::any::type_name::<T>()));
    let [x, y] = [0, 1].map(|at| rig.upload(&Vec::from_iter(arguments.iter().map(|it| it[at]))));
    let results = rig.device.buffer::<T>(x.len()).unwrap();
    let args = [Arg::value(x.len() as i64), Arg::read(&x), Arg::read(&y), Arg::write(&results)];
    let blocks = (x.len() as u32).div_ceil(function.kernel().block_lanes);
    // SAFETY: only the lanes below the length touch memory.
    unsafe { rig.run(&function, blocks, &args) }.unwrap();
    rig.download(&results).into_iter().map(Into::into).collect()
}

/// Prints each function's largest error. `MATH_SAMPLES` sets the number of arguments of each kind.
fn check_accuracy<T: Float>() {
    let count = std::env::var("MATH_SAMPLES").map_or(10_000, |it| it.parse().unwrap());
    for (name, bound) in FUNCTIONS {
        let (arguments, c_name) = (arguments::<T>(name, count), CString::new(name).unwrap());
        let mut worst = 0f64;
        for (pair, got) in
            arguments.iter().zip(evaluate(&Rig::new(Device::host()), name, &arguments))
        {
            let [x, y] = pair.map(Into::into);
            // SAFETY: the name ends in a NUL.
            let error = unsafe { error_in_ulp(c_name.as_ptr(), x, y, got, T::DIGITS, T::RANGE) };
            assert!(error <= bound, "{name}({x:e}, {y:e}) gives {got:e}, which is {error} ulp off");
            worst = worst.max(error);
        }
        println!("{name} in {}: {worst:.3} ulp", std::any::type_name::<T>());
    }
}

#[test]
fn every_f32_result_is_within_2_ulp() {
    check_accuracy::<f32>();
}

#[test]
fn every_f64_result_is_within_2_ulp() {
    check_accuracy::<f64>();
}

fn check_exact_results<T: Float>() {
    let rig = Rig::new(Device::host());
    let check = |name, x: f64, y: f64, wanted: f64| {
        assert_eq!(evaluate(&rig, name, &[[x, y].map(T::nearest)]), [wanted], "{name}({x}, {y})");
    };
    for (name, x) in [("exp", 0.0), ("cos", 0.0), ("tanh", 30.0), ("tanh", f64::INFINITY)] {
        check(name, x, 0.0, 1.0);
    }
    for (x, y) in [(f64::NAN, 0.0), (1.0, f64::NAN), (-1.0, f64::INFINITY), (f64::INFINITY, -0.0)] {
        check("pow", x, y, 1.0);
    }
    for (x, y) in (-15i32..=15).flat_map(|x| (0..=6).map(move |y| (x, y))) {
        check("pow", x.into(), y.into(), x.pow(y).into());
    }
}

#[test]
fn whole_powers_and_the_special_ones_of_c_are_exact() {
    check_exact_results::<f32>();
    check_exact_results::<f64>();
}

fn check_bits<T: Float>(rig: &Rig) {
    for (name, _) in FUNCTIONS {
        let arguments = arguments::<T>(name, 200);
        let [got, wanted] =
            [rig, &Rig::new(Device::host())].map(|it| bits(&evaluate(it, name, &arguments)));
        for ((pair, got), wanted) in arguments.iter().zip(got).zip(wanted) {
            let (pair, target) = (pair.map(Into::into), rig.image.target.name);
            assert_eq!(
                got,
                wanted,
                "{name} of {pair:?} in {} on {target}",
                std::any::type_name::<T>()
            );
        }
    }
}

#[test]
fn every_device_gives_the_same_bits() {
    let check = |rig: &Rig| {
        check_bits::<f32>(rig);
        check_bits::<f64>(rig);
    };
    on_each_cpu_image(check);
    on_gpus(1, check);
}
