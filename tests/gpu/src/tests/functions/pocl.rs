//! Where PoCL 3.1 itself departs from OpenCL. CUDA is excused none of this.

use super::case::{Call, Case, Expected, Value, names};
use tune_core::Number;
use tune_runtime::Device;

/// Whether a lane of a call is one that PoCL gets wrong.
type Fault = fn(&Case, &Call, usize) -> bool;

const FAULTS: &[(&[&str], Fault)] = &[
    // One large lane spoils the small ones beside it.
    (&["sin", "cos", "sincos", "tan", "half_sin", "half_cos", "half_tan"], |case, call, lane| {
        let is_large = |value: &Value| value.real().abs() >= 2f64.powi(23);
        case.result.number == Number::F32
            && call.arguments[0].iter().any(is_large)
            && !is_large(&call.arguments[0][lane])
    }),
    // A zero has the wrong sign.
    (&["cospi", "sinpi", "fract", "tgamma"], |_, call, lane| {
        matches!(call.expected[lane], Expected::Real { value: 0.0, .. })
    }),
    // It falls short of 1.
    (&["tanh"], |_, call, lane| call.arguments[0][lane].real().is_infinite()),
    // With AVX-512, eight doubles at once go through other code, which gets remainders and the least values wrong, and
    // mixes up the lanes of an exponent.
    (&["fmod", "remainder"], |case, call, lane| {
        let quotient = call.arguments[0][lane].real() / call.arguments[1][lane].real();
        is_eight_doubles_on_avx_512(case) && quotient.abs() > 1.0
    }),
    (&["pow", "pown", "powr"], |case, call, lane| {
        is_eight_doubles_on_avx_512(case) && call.arguments[0][lane].real().is_subnormal()
    }),
    (&["frexp"], |case, _, lane| is_eight_doubles_on_avx_512(case) && case.result.number == Number::I32 && lane > 0),
    // It is `sign`, which makes zero of a NaN.
    (&["normalize"], |case, call, _| case.result.width == 1 && call.arguments[0][0].real().is_nan()),
];

fn is_eight_doubles_on_avx_512(case: &Case) -> bool {
    #[cfg(target_arch = "x86_64")]
    let has_avx_512 = is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    let has_avx_512 = false;
    has_avx_512 && case.arguments[0].number == Number::F64 && case.arguments[0].width >= 8
}

/// PoCL begins a CPU's name with that of its own driver for it.
pub fn is_pocl(device: &Device) -> bool {
    ["pthread-", "basic-", "cpu-"].iter().any(|driver| device.name().starts_with(driver))
}

/// Expects nothing of those lanes.
pub fn excuse(case: &mut Case) {
    let mut calls = std::mem::take(&mut case.calls);
    for (_, is_wrong) in FAULTS.iter().filter(|(of, _)| names(&case.expression).any(|name| of.contains(&name))) {
        for call in &mut calls {
            for lane in 0..call.expected.len() {
                call.expected[lane] = call.expected[lane].only_if(!is_wrong(case, call, lane));
            }
        }
    }
    case.calls = calls;
}
