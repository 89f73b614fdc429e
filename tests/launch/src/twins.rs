//! Functions with one source and no tuning have equal targets, which the compiler may give one address.

use crate::empty_call::EmptyCall;
use tune_runtime::__private::{self, Function, Target};
use tune_runtime::{Buffer, Queue, Result, Table, tunable};

#[tunable(opencl = "kernels/twins.cl")]
fn one(queue: &Queue, #[len(1)] y: &mut Buffer<i32>) -> Result<()> {
    // SAFETY: the kernel takes this type, and writes y[0] only.
    unsafe { launch!(one(y), global = 1) }
}

#[tunable(opencl = "kernels/twins.cl")]
fn two(queue: &Queue, #[len(1)] y: &mut Buffer<i32>) -> Result<()> {
    // SAFETY: the kernel takes this type, and writes y[0] only.
    unsafe { launch!(two(y), global = 1) }
}

#[test]
fn functions_that_differ_only_in_their_kernel_each_launch_their_own() -> Result<()> {
    let queue = Queue::open()?;
    let mut y = queue.zeros(1)?;
    one(&queue, &mut y)?;
    assert_eq!(queue.download(&y)?, [1]);
    two(&queue, &mut y)?;
    assert_eq!(queue.download(&y)?, [2]);
    Ok(())
}

/// One address for two tables, whether or not the compiler merges any.
static SHARED: [Target; 1] = [Target { options: "", ..one_tuning::TABLE.targets[0] }];
static FIRST: Table = Table { function: Function { name: "first", ..one_tuning::TABLE.function }, targets: &SHARED };
static SECOND: Table = Table { function: Function { name: "second", ..two_tuning::TABLE.function }, targets: &SHARED };

#[test]
fn functions_whose_targets_have_one_address_are_told_apart() -> Result<()> {
    let queue = Queue::open()?;
    for (table, start) in [(&FIRST, "first on "), (&SECOND, "second on ")] {
        let text = __private::explain(&queue, &EmptyCall(table), |_| ())?.to_string();
        assert!(text.starts_with(start), "{text}");
    }
    Ok(())
}
