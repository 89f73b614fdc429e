//! What a portable kernel's author would see go wrong on CUDA, through the attribute and its options.

use tune_runtime::{Buffer, Queue, Result, tunable};

on_each_back_end!(
    fast_maths_keeps_negative_bases_and_loose_vectors,
    lengths_are_scaled_and_powr_has_no_value_at_zero,
    restrict_does_not_move_a_load_across_a_barrier,
    a_launch_without_local_gets_the_required_group,
    a_struct_is_packed_wherever_the_attribute_stands
);

const X: [f32; 8] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

#[tunable(portable = "kernels/differences.cl", options = ["-cl-fast-relaxed-math"])]
fn powers(queue: &Queue, #[len(8)] x: &Buffer<f32>, #[len(3)] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types and stays within their lengths.
    unsafe { launch!(powers(x, y), global = 1) }
}

#[tunable(portable = "kernels/differences.cl")]
fn extremes(queue: &Queue, #[len(8)] x: &Buffer<f32>, #[len(3)] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types and stays within their lengths.
    unsafe { launch!(extremes(x, y), global = 1) }
}

#[tunable(portable = "kernels/differences.cl")]
fn share(queue: &Queue, is_local: bool, #[len(8)] x: &Buffer<f32>, #[len(64)] y: &mut Buffer<f32>) -> Result<()> {
    if is_local {
        // SAFETY: the kernel takes these types, and writes an element for each work-item.
        return unsafe { launch!(share_local(x, y), global = 64, local = 64) };
    }
    let slot = scratch!(f32, 1);
    // SAFETY: the kernel takes these types, uses one slot, and writes an element for each work-item.
    unsafe { launch!(share_global(x, slot, y), global = 64, local = 64) }
}

#[tunable(portable = "kernels/differences.cl")]
fn group_sides(queue: &Queue, n: u32, #[len(n * n)] y: &mut Buffer<u32>) -> Result<()> {
    // SAFETY: the kernel takes these types, and writes an element for each work-item.
    unsafe { launch!(group_sides(n, y), global = [n, n]) }
}

#[tunable(portable = "kernels/differences.cl")]
fn fill_packed(queue: &Queue, #[len(32)] bytes: &mut Buffer<u8>) -> Result<()> {
    // SAFETY: the kernel takes this type, and writes four small structs.
    unsafe { launch!(fill_packed(bytes), global = 1) }
}

fn are_close(found: &[f32], expected: &[f32]) -> bool {
    found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5)
}

fn fast_maths_keeps_negative_bases_and_loose_vectors(queue: &Queue) -> Result<()> {
    let mut y = queue.zeros(3)?;
    powers(queue, &queue.upload(&X)?, &mut y)?;
    let y = queue.download(&y)?;
    assert!(are_close(&y, &[4.0, -8.0, 4.0]), "{y:?}");
    Ok(())
}

fn lengths_are_scaled_and_powr_has_no_value_at_zero(queue: &Queue) -> Result<()> {
    let mut y = queue.zeros(3)?;
    extremes(queue, &queue.upload(&X)?, &mut y)?;
    let y = queue.download(&y)?;
    assert!(are_close(&y, &[5.0, 0.6]) && y[2].is_nan(), "{y:?}");
    Ok(())
}

fn restrict_does_not_move_a_load_across_a_barrier(queue: &Queue) -> Result<()> {
    // PoCL's own compiler moves the load in the helper that has a `restrict` local pointer.
    let is_cuda = queue.device().backend() == tune_runtime::Backend::Cuda;
    for is_local in [false, is_cuda] {
        let mut y = queue.zeros(64)?;
        share(queue, is_local, &queue.upload(&X)?, &mut y)?;
        assert_eq!(queue.download(&y)?, [3.0; 64], "in local memory: {is_local}");
    }
    Ok(())
}

fn a_launch_without_local_gets_the_required_group(queue: &Queue) -> Result<()> {
    let mut y = queue.zeros(64 * 64)?;
    group_sides(queue, 64, &mut y)?;
    assert_eq!(queue.download(&y)?, [84; 64 * 64]);
    let refused = group_sides(queue, 43, &mut y).unwrap_err().to_string();
    assert!(refused.contains("[8, 4, 1]"), "{refused}");
    Ok(())
}

fn a_struct_is_packed_wherever_the_attribute_stands(queue: &Queue) -> Result<()> {
    let mut bytes = queue.zeros(32)?;
    fill_packed(queue, &mut bytes)?;
    assert_eq!(queue.download(&bytes)?[..16], [0, 1, 2, 3, 4, 0, 0, 0, 5, 6, 0, 2, 4, 6, 8, 9]);
    Ok(())
}
