//! Views that begin at any element, on each back end.

use tune_runtime::{Backend, Buffer, ErrorKind, Input, Queue, Result, tunable};

on_each_back_end!(
    a_kernel_and_the_steps_around_it_work_on_a_view_at_any_element,
    two_parts_of_one_buffer_can_be_input_and_output,
    an_offset_that_does_not_fit_is_refused,
    a_view_of_other_elements_counts_from_an_aligned_address,
    alignment_decides_the_configuration_where_a_view_can_lack_it
);

/// Sets `y` to `x + bias + 1`, or to `2 x + bias` if it `copies`.
#[tunable(portable = "kernels/views.cl", types(T = [u32, u64]), define(WIDTH = 1))]
fn add<T>(
    queue: &Queue,
    n: u32,
    copies: bool,
    #[len(n)] x: &Buffer<T>,
    #[len(n)] bias: Option<&dyn Input<T>>,
    #[len(n)] y: &mut Buffer<T>,
) -> Result<()> {
    if copies {
        copy!(y, x)?;
    } else {
        fill!(y, 1)?;
    }
    // SAFETY: the kernel takes these types, and stays within n elements of each offset.
    unsafe {
        launch!(
            add(n, x.whole(), x.offset() as u32, bias.whole(), bias.offset(), y.whole(), y.offset() as u16),
            global = n,
            local = 4,
        )
    }
}

#[tunable(portable = "kernels/views.cl", define(T = "uint", WIDTH = 1))]
fn last_of_three(queue: &Queue, #[len(2)] x: &Buffer<[u32; 3]>, #[len(2)] y: &mut Buffer<u32>) -> Result<()> {
    // SAFETY: the kernel takes these types, and has two work-items.
    unsafe { launch!(last_of_three(x.whole(), x.offset() as u32, y), global = 2) }
}

#[tunable(
    portable = "kernels/views.cl",
    params(WIDTH = [1, 4]),
    default(WIDTH = 4),
    define(T = "uint"),
    require(x.is_aligned(4 * WIDTH))
)]
fn copied(queue: &Queue, #[len(4)] x: &Buffer<f32>, #[len(4)] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types, and its work-items cover four numbers.
    unsafe { launch!(copied(x, y), global = 4 / WIDTH) }
}

#[track_caller]
fn assert_refused(result: Result<()>, kind: ErrorKind, part: &str) {
    let error = result.expect_err(part);
    assert!(error.kind() == kind && error.to_string().contains(part), "{error}");
}

fn a_kernel_and_the_steps_around_it_work_on_a_view_at_any_element(queue: &Queue) -> Result<()> {
    let x = queue.upload(&Vec::from_iter(0..2000u64))?;
    add_tuning::warm_up::<u64>(queue, 3, false, true)?;
    // Calls that differ only in their views follow each other.
    for copies in [false, true] {
        for (from, to) in [(0, 0), (1, 0), (1, 3), (1027, 1), (0, 5)] {
            let mut y = queue.upload(&[9u64; 8])?;
            add(queue, 3, copies, &x.slice(from..)?, Some(&x.slice(5..)?), &mut y.slice_mut(to..)?)?;
            let sum = |at: usize| (from + at + 5 + at + if copies { from + at } else { 1 }) as u64;
            let wanted = Vec::from_iter((0..8).map(|at| if (to..to + 3).contains(&at) { sum(at - to) } else { 9 }));
            assert_eq!(queue.download(&y)?, wanted, "from {from} to {to}");
        }
    }
    add(queue, 0, false, &x.slice(7..7)?, None, &mut queue.zeros(9)?.slice_mut(3..)?)
}

fn two_parts_of_one_buffer_can_be_input_and_output(queue: &Queue) -> Result<()> {
    let mut arena = queue.upload(&[1u32, 2, 3, 0, 0, 0])?;
    let (x, mut y) = arena.split_at_mut(3)?;
    add(queue, 3, true, &x, None, &mut y)?;
    assert_eq!(queue.download(&arena)?, [1, 2, 3, 2, 4, 6]);

    // Here the output is not passed by `whole()`.
    let mut arena = queue.upload(&Vec::from_iter(0..2048u32))?;
    let (x, mut y) = arena.split_at_mut(1024)?;
    let launched = last_of_three(queue, &x.slice(3..9)?.cast()?, &mut y);
    if queue.device().backend() == Backend::OpenCl {
        assert_refused(launched, ErrorKind::Argument, "`x` is passed by `whole()`, which takes in some of `y`");
        return Ok(());
    }
    launched?;
    assert_eq!(queue.download(&arena.slice(1024..1026)?)?, [5, 8]);
    Ok(())
}

fn an_offset_that_does_not_fit_is_refused(queue: &Queue) -> Result<()> {
    let (x, mut y) = (queue.upload(&[4u32])?, queue.zeros(1 << 17)?);
    add(queue, 1, false, &x, None, &mut y.slice_mut(65_535..)?)?;
    let launched = add(queue, 1, false, &x, None, &mut y.slice_mut(65_536..)?);
    assert_refused(launched, ErrorKind::NoConfiguration, "does not fit its type");
    assert_eq!(queue.download(&y.slice(65_535..65_537)?)?, [5, 0]);
    Ok(())
}

fn a_view_of_other_elements_counts_from_an_aligned_address(queue: &Queue) -> Result<()> {
    let (numbers, mut y) = (queue.upload(&Vec::from_iter(0..8192u32))?, queue.zeros(2)?);
    for first in [3, 4096, 4097, 4099] {
        last_of_three(queue, &numbers.slice(first..first + 6)?.cast()?, &mut y)?;
        assert_eq!(queue.download(&y)?, [first as u32 + 2, first as u32 + 5]);
    }
    // The nearest such address is before the buffer, where only a pointer can be.
    let launched = last_of_three(queue, &numbers.slice(1..7)?.cast()?, &mut y);
    if queue.device().backend() == Backend::OpenCl {
        assert_refused(launched, ErrorKind::Argument, "no whole number of its elements of 12 bytes");
        return Ok(());
    }
    launched?;
    assert_eq!(queue.download(&y)?, [3, 6]);
    // SAFETY: the address is inside `numbers`, which outlives it and is only read.
    let foreign = unsafe { Buffer::from_raw(queue, numbers.as_raw() + 4 * 101, 3) }?;
    last_of_three(queue, &foreign.slice(1..)?, &mut y)?;
    assert_eq!(queue.download(&y)?, [106, 109]);
    Ok(())
}

fn alignment_decides_the_configuration_where_a_view_can_lack_it(queue: &Queue) -> Result<()> {
    let (x, mut y) = (queue.upload(&Vec::from_iter((0..2048).map(|at| at as f32)))?, queue.zeros(8)?);
    let wide = copied_tuning::Params { width: 4 };
    copied_tuning::warm_up(queue)?;
    assert_eq!(copied_tuning::explain(queue)?.params, wide);
    copied_tuning::with_params(queue, wide, &x.slice(1024..)?, &mut y)?;
    assert_refused(copied(queue, &x, &mut y.slice_mut(1..)?), ErrorKind::Argument, "`y` begins 4 bytes past");
    if queue.device().backend() == Backend::OpenCl {
        assert_refused(copied(queue, &x.slice(1..)?, &mut y), ErrorKind::Argument, "`x.whole()` and `x.offset()`");
        return Ok(());
    }
    for first in [4, 1, 8, 2, 1027] {
        copied(queue, &x.slice(first..)?, &mut y)?;
        assert_eq!(queue.download(&y)?[..4], [0, 1, 2, 3].map(|at| (first + at) as f32));
    }
    let launched = copied_tuning::with_params(queue, wide, &x.slice(2..)?, &mut y);
    assert_refused(launched, ErrorKind::NoConfiguration, "`require(x.is_aligned(4 * WIDTH))` is not met");
    Ok(())
}
