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
    // It is `sign`, which makes zero of a NaN.
    (&["normalize"], |case, call, _| case.result.width == 1 && call.arguments[0][0].real().is_nan()),
];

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
