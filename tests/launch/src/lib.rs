//! What a generated launch function accepts and refuses, on a real device.
#![cfg(test)]

use tune_runtime::{Buffer, ErrorKind, Match, Queue, Result, ocl, tunable};

/// Adds `x + amount * times` to `y`, through a scratch buffer.
#[tunable(opencl = "kernels/add.cl", params(GROUP = [16, 64, 1 << 20]), default(GROUP = 16), require(n != 13))]
fn add(
    queue: &Queue,
    n: u32,
    amount: i32,
    times: i32,
    #[len(n)] x: &Buffer<i32>,
    #[len(n)] y: &mut Buffer<i32>,
) -> Result<()> {
    let sum = scratch!(i32, n);
    copy!(sum, y)?;
    fill!(y, 0)?;
    // SAFETY: the kernel takes these types, and stays below n.
    unsafe {
        launch!(add(n, (amount * times) as i32, x, sum), global = n, local = GROUP)?;
        launch!(add(n, 0i32, sum, y), global = n, local = GROUP)
    }
}

#[tunable(opencl = "kernels/add.cl")]
fn reverse(
    queue: &Queue,
    #[len(1)] x: &Buffer<[f32; 4]>,
    #[len(1)]
    #[out]
    y: &mut Buffer<[f32; 4]>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and has one work-item.
    unsafe { launch!(reverse(x, y), global = 1) }
}

#[track_caller]
fn refused(outcome: Result<()>, kind: ErrorKind, part: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(part), "{:?}: {error}", error.kind());
}

#[test]
fn a_bad_call_is_an_error_and_enqueues_nothing() -> Result<()> {
    let queue = Queue::open()?;
    let (x, mut y) = (queue.upload(&[1; 20])?, queue.upload(&[5; 20])?);
    refused(add(&queue, 21, 0, 0, &x, &mut y), ErrorKind::Argument, "`x` has 20 elements, and `#[len(n)]` needs 21");
    refused(add(&queue, 13, 0, 0, &x, &mut y), ErrorKind::NoConfiguration, "n != 13");
    refused(add(&queue, 20, i32::MAX, 2, &x, &mut y), ErrorKind::NoConfiguration, "does not fit");
    let foreign = Queue::open()?.upload(&[1; 20])?;
    refused(add(&queue, 20, 0, 0, &foreign, &mut y), ErrorKind::Argument, "another queue");
    let mut given = |group, n| add_tuning::with_params(&queue, add_tuning::Params { group }, n, 0, 0, &x, &mut y);
    refused(given(17, 20), ErrorKind::Argument, "`GROUP` is not in its list");
    refused(given(64, 13), ErrorKind::NoConfiguration, "n != 13");
    refused(given(1 << 20, 20), ErrorKind::NoConfiguration, "work-items in a group");
    assert_eq!(queue.download(&y)?, [5; 20]);
    Ok(())
}

#[test]
fn only_the_declared_length_is_touched() -> Result<()> {
    let queue = Queue::open()?;
    let (x, mut y) = (queue.upload(&[1; 4])?, queue.upload(&[5; 4])?);
    add_tuning::warm_up(&queue, 3, 0, 0)?;
    add(&queue, 3, 10, 2, &x, &mut y)?;
    // A repeated call reuses the last choice and the kernel's scalars, but is checked for its own buffers.
    refused(add(&queue, 3, 10, 2, &queue.zeros(2)?, &mut y), ErrorKind::Argument, "needs 3");
    [10, -12].into_iter().try_for_each(|amount| add(&queue, 3, amount, 2, &queue.upload(&[2; 3])?, &mut y))?;
    add(&queue, 0, 10, 2, &queue.upload(&[])?, &mut y)?;
    assert_eq!(queue.download(&y)?, [26, 26, 26, 5]);
    let explanation = add_tuning::explain(&queue, 3, 0, 0)?;
    assert_eq!((explanation.params, explanation.matched), (Default::default(), Match::Default));

    let mut vector = queue.zeros(1)?;
    reverse(&queue, &queue.upload(&[[1.0, 2.0, 3.0, 4.0]])?, &mut vector)?;
    assert_eq!(queue.download(&vector)?, [[4.0, 3.0, 2.0, 1.0]]);
    Ok(())
}

#[test]
fn threads_that_share_a_queue_keep_their_own_arguments() -> Result<()> {
    let queue = Queue::open()?;
    let work = |queue: Queue, amount: i32| {
        let n = 100 + amount as usize;
        let (x, mut y) = (queue.upload(&vec![1; n])?, queue.zeros(n)?);
        (0..300).try_for_each(|_| add(&queue, n as u32, amount, 1, &x, &mut y))?;
        assert_eq!(queue.download(&y)?, vec![300 * (amount + 1); n]);
        Ok(())
    };
    let spawn = |(queue, amount)| std::thread::spawn(move || work(queue, amount));
    let threads: Vec<_> = std::iter::repeat(queue).zip(0..8).map(spawn).collect();
    threads.into_iter().try_for_each(|thread| thread.join().unwrap())
}

#[test]
fn two_handles_to_one_buffer_cannot_alias_an_output() -> Result<(), Box<dyn std::error::Error>> {
    let context = ocl::Context::builder().build()?;
    let own = ocl::Queue::new(&context, context.devices()[0], None)?;
    let (queue, x) = (Queue::from_ocl(&own)?, ocl::Buffer::builder().queue(own).len(2048).fill_val(1).build()?);
    refused(add(&queue, 8, 0, 0, &x, &mut x.clone()), ErrorKind::Argument, "overlaps `x`");
    let part = |start: usize| x.create_sub_buffer(None, start, 1024);
    refused(add(&queue, 8, 0, 0, &x, &mut part(1024)?), ErrorKind::Argument, "overlaps `x`");
    add(&queue, 1024, 0, 0, &part(0)?, &mut part(1024)?)?;
    assert_eq!(queue.download(&x)?, [[1; 1024], [2; 1024]].concat());
    refused(add(&Queue::open()?, 8, 0, 0, &x, &mut part(1024)?), ErrorKind::Argument, "another queue");
    Ok(())
}

#[test]
fn a_slice_outside_its_buffer_or_off_the_alignment_is_refused() -> Result<()> {
    let buffer = Queue::open()?.zeros::<f32>(1024)?;
    refused(buffer.slice(..1025).map(drop), ErrorKind::Argument, "not inside a buffer of 1024");
    refused(buffer.slice(1..).map(drop), ErrorKind::Argument, "needs a multiple of");
    Ok(())
}
