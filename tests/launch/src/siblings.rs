//! What waits for what. A queue is held up by an event, so a test that waited where it should not would never end.

use crate::{Outcome, add, hold, ocl_queues};
use tune_runtime::{Queue, Result, ocl};

/// Runs `work` while `queue` is held up for a moment, so that whatever does not wait for the queue overtakes it.
fn while_delayed<T>(queue: &ocl::Queue, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let gate = hold(queue).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            gate.set_complete().unwrap();
        });
        work()
    })
}

#[test]
fn uses_of_a_buffer_on_two_queues_are_ordered() -> Outcome {
    let [own, other] = ocl_queues()?;
    let (first, second) = (Queue::from_ocl(&own)?, Queue::from_ocl(&other)?);
    let (mut x, mut y) = (second.upload(&[1; 2048])?, second.upload(&[5; 2048])?);
    let mut shared = ocl::Buffer::builder().context(&own.context()).len(2048).copy_host_slice(&[7; 2048]).build()?;
    add(&first, 1024, 0, 0, &x, &mut first.zeros(1024)?)?;

    let read_after_write = while_delayed(&own, || {
        add(&first, 1024, 0, 0, &x, &mut y.slice_mut(1024..)?)?;
        second.download(&y)
    });
    assert_eq!(read_after_write?, [[5; 1024], [6; 1024]].concat());
    let write_after_read = while_delayed(&own, || {
        add(&first, 1024, 0, 0, &x, &mut y)?;
        second.write(&mut x, &[2; 2048])?;
        second.download(&y)
    });
    assert_eq!(write_after_read?, [6; 2048]);
    let launch_after_launch = while_delayed(&own, || {
        add(&first, 1024, 0, 0, &x, &mut shared)?;
        add(&second, 1024, 0, 0, &shared, &mut y)?;
        second.download(&y.slice(..1024)?)
    });
    assert_eq!(launch_after_launch?, [15; 1024]);

    // Reading the same input is no reason to wait. If it were, this would never end.
    let gate = hold(&own)?;
    add(&first, 1024, 0, 0, &x, &mut y)?;
    assert_eq!(second.download(&x)?, [2; 2048]);
    Ok(gate.set_complete()?)
}

#[test]
fn a_sibling_waits_only_for_the_call_that_it_depends_on() -> Outcome {
    let [own, _] = ocl_queues()?;
    let queue = Queue::from_ocl(&own)?;
    let (x, mut arena) = (queue.upload(&[1; 1024])?, queue.zeros::<i32>(3072)?);
    let (mut front, mut rest) = arena.split_at_mut(1024)?;
    let (mut middle, mut back) = rest.split_at_mut(1024)?;
    crate::add_tuning::warm_up(&queue, 1024, 0, 0)?;

    // What the queue did alone comes first, and what it does later does not.
    let early = hold(&own)?;
    add(&queue, 1024, 1, 1, &x, &mut back)?;
    let sibling = queue.sibling()?;
    add(&queue, 1024, 2, 1, &x, &mut middle)?;
    let late = hold(&own)?;
    add(&queue, 1024, 3, 1, &x, &mut front)?;

    let of_back = sibling.download_later(&back)?;
    let of_middle = sibling.download_later(&middle.slice(1023..)?)?;
    assert!(!of_back.is_ready());
    early.set_complete()?;
    assert_eq!((of_back.wait()?, of_middle.wait()?), (vec![2; 1024], vec![3]));
    sibling.write(&mut middle.slice_mut(5..)?, &[7])?;
    add(&sibling, 1024, 0, 0, &middle, &mut back)?;
    assert_eq!(sibling.download(&back.slice(4..7)?)?, [5, 9, 5]);

    let of_front = sibling.download_later(&front.slice(..2)?)?;
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert!(!of_front.is_ready());
    late.set_complete()?;
    assert_eq!(of_front.wait()?, [4, 4]);
    Ok(())
}

#[test]
fn copies_return_while_the_queue_is_busy_and_keep_their_place_in_it() -> Outcome {
    let [own, _] = ocl_queues()?;
    let queue = Queue::from_ocl(&own)?;
    let long: Vec<i32> = (0..1_300_000).collect();
    let (mut small, mut large) = (queue.upload(&[1; 8])?, queue.zeros(long.len())?);

    let gate = hold(&own)?;
    let before = queue.download_later(&small)?;
    let mut values = [2; 8];
    queue.write(&mut small, &values)?;
    values.fill(3);
    queue.write(&mut large, &long)?;
    let (after, of_large) = (queue.download_later(&small)?, queue.download_later(&large.slice(1..)?)?);
    drop(queue.download_later(&large)?);
    let uploaded = queue.upload(&values)?;
    drop((small, large));
    assert!(!before.is_ready());
    gate.set_complete()?;

    assert!(after.wait_into(&mut [0; 7]).is_err());
    assert_eq!((before.wait()?, after.wait()?, queue.download(&uploaded)?), (vec![1; 8], vec![2; 8], vec![3; 8]));
    assert!(of_large.is_ready() && of_large.wait()? == long[1..]);
    Ok(())
}

#[test]
fn a_writer_that_is_256_mib_ahead_of_the_device_waits() -> Outcome {
    let [own, _] = ocl_queues()?;
    let (queue, values) = (Queue::from_ocl(&own)?, vec![1u8; 16 << 20]);
    let (mut buffer, (written, writes)) = (queue.zeros(values.len())?, std::sync::mpsc::channel());
    let gate = hold(&own)?;
    let writer = std::thread::spawn(move || {
        (0..17).try_for_each(|_| queue.write(&mut buffer, &values).map(|()| written.send(()).unwrap()))
    });
    assert_eq!(writes.iter().take(16).count(), 16);
    let went_on = writes.recv_timeout(std::time::Duration::from_millis(200)).is_ok();
    gate.set_complete()?;
    writer.join().unwrap()?;
    assert!(!went_on);
    Ok(())
}
