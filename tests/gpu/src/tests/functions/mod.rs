//! Every built-in function of the portable subset, against the host, within OpenCL's bounds and wherever OpenCL defines
//! its result. The same cases run on OpenCL, which shows that the expectations are right.

mod case;
mod conversions;
mod coverage;
mod device;
mod geometric;
mod inputs;
mod integer;
mod pocl;
mod real;

use case::{Case, Expected};
use device::Evaluator;
use inputs::Extent;
use tune_runtime::{Queue, Result};

/// Compilers take more than twice as long over a kernel that is twice as large.
const CASES_IN_A_KERNEL: usize = 150;

on_each_back_end!(
    real_functions_are_within_opencls_bounds,
    real_functions_are_within_opencls_bounds_under_fast_maths,
    integer_functions_and_conversions_are_exact,
    #[ignore = "slow"]
    slow_every_function_is_right_in_every_type_and_width
);

fn real_functions_are_within_opencls_bounds(queue: &Queue) -> Result<()> {
    check(queue, real_cases(Extent::Quick, false), false)
}

fn real_functions_are_within_opencls_bounds_under_fast_maths(queue: &Queue) -> Result<()> {
    check(queue, real_cases(Extent::Quick, true), true)
}

fn integer_functions_and_conversions_are_exact(queue: &Queue) -> Result<()> {
    check(queue, exact_cases(Extent::Quick), false)
}

fn slow_every_function_is_right_in_every_type_and_width(queue: &Queue) -> Result<()> {
    for is_fast in [false, true] {
        check(queue, real_cases(Extent::Full, is_fast), is_fast)?;
        check(queue, exact_cases(Extent::Full), is_fast)?;
    }
    Ok(())
}

fn real_cases(extent: Extent, is_fast: bool) -> Vec<Case> {
    real::cases(extent, is_fast).into_iter().chain(geometric::cases(extent, is_fast)).collect()
}

fn exact_cases(extent: Extent) -> Vec<Case> {
    integer::cases(extent).into_iter().chain(conversions::cases(extent)).collect()
}

fn check(queue: &Queue, mut cases: Vec<Case>, is_fast: bool) -> Result<()> {
    let device = queue.device();
    if is_fast {
        cases.iter_mut().for_each(Case::relax);
    }
    if pocl::is_pocl(device) {
        cases.iter_mut().for_each(pocl::excuse);
    }
    let options = if is_fast { "-cl-fast-relaxed-math" } else { "" };
    let (mut faults, mut compared) = (String::new(), 0);
    for cases in cases.chunks(CASES_IN_A_KERNEL) {
        let mut evaluator = Evaluator::compile(device, cases, options)?;
        for (position, case) in cases.iter().enumerate() {
            let results = evaluator.evaluate(position)?;
            let lanes = case.calls.iter().zip(&results).flat_map(|(call, result)| {
                call.expected.iter().zip(result).enumerate().map(move |(lane, pair)| (call, lane, pair))
            });
            let defined: Vec<_> =
                lanes.filter(|(.., (expected, _))| !matches!(expected, Expected::Undefined)).collect();
            assert!(!defined.is_empty(), "nothing is expected of {case}");
            compared += defined.len();
            let wrong: Vec<_> = defined
                .iter()
                .filter(|(.., (expected, found))| !expected.admits(**found, case.result.number))
                .collect();
            if !wrong.is_empty() {
                faults += &format!("{case} is wrong in {} of {} lanes\n", wrong.len(), defined.len());
            }
            for (call, lane, (expected, found)) in wrong.into_iter().take(3) {
                faults += &format!("  {:?} for lane {lane} of {:?}, not {expected:?}\n", found, call.arguments);
            }
        }
    }
    assert!(faults.is_empty(), "on {device} with `{options}`:\n{faults}");
    println!("{compared} results of {} cases are right on {device} with `{options}`", cases.len());
    Ok(())
}
