//! Queues and buffers by their handles.

use crate::{Outcome, add, ocl_queues, refused};
use tune_runtime::{Buffer, ErrorKind, Queue, Result, ocl};

fn wrap(queue: &Queue, memory: &ocl::core::Mem, len: usize) -> Result<Buffer<i32>> {
    // SAFETY: the memory is live, and the tests wait for their own work on it.
    unsafe { Buffer::from_raw(queue, memory.as_ptr() as usize, len) }
}

fn references(memory: &ocl::core::Mem) -> String {
    ocl::core::get_mem_object_info(memory, ocl::enums::MemInfo::ReferenceCount).unwrap().to_string()
}

#[test]
fn a_programs_memory_is_used_in_place_and_left_as_it_was() -> Outcome {
    let [own, _] = ocl_queues()?;
    // SAFETY: the queue is live.
    let queue = unsafe { Queue::from_raw_opencl(own.as_ptr() as usize) }?;
    let theirs = ocl::Buffer::builder().queue(own.clone()).len(4096).copy_host_slice(&[1; 4096]).build()?;
    let before = references(theirs.as_core());
    let tail = theirs.create_sub_buffer(None, 1024usize, 3072)?;
    let (head, mut rest) = (wrap(&queue, theirs.as_core(), 1024)?, wrap(&queue, tail.as_core(), 3000)?);
    assert_eq!([queue.as_raw(), head.as_raw()], [own.as_ptr() as usize, theirs.as_core().as_ptr() as usize]);

    add(&queue, 1024, 1, 1, &head, &mut rest.slice_mut(1024..)?)?;
    queue.write(&mut rest.slice_mut(1..)?, &[9])?;
    let mut all = wrap(&queue, theirs.as_core(), 4096)?;
    refused(add(&queue, 8, 0, 0, &rest, &mut all), ErrorKind::Argument, "overlaps `x`");
    let mut seen = vec![0; 4096];
    theirs.read(&mut seen).enq()?;
    assert_eq!(seen, [&[1; 1025][..], &[9], &[1; 1022], &[3; 1024], &[1; 1024]].concat());

    queue.finish()?;
    drop((head, rest, all, tail, queue));
    // A driver may let go of a command's buffers a moment after it is done.
    for _ in (0..10_000).take_while(|_| references(theirs.as_core()) != before) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert_eq!(references(theirs.as_core()), before);
    Ok(())
}

#[test]
fn a_wrong_handle_is_an_error() -> Outcome {
    let ([own, _], [elsewhere, _]) = (ocl_queues()?, ocl_queues()?);
    let queue = Queue::from_ocl(&own)?;
    let is_refused = |outcome: Result<Buffer<i32>>, why| refused(outcome.map(drop), ErrorKind::Argument, why);
    let buffer = |queue: &ocl::Queue| ocl::Buffer::<i32>::builder().queue(queue.clone()).len(8).build();
    let image = ocl::Image::<u8>::builder()
        .queue(own.clone())
        .image_type(ocl::enums::MemObjectType::Image2d)
        .dims([8, 8])
        .channel_data_type(ocl::enums::ImageChannelDataType::UnormInt8);
    is_refused(wrap(&queue, buffer(&own)?.as_core(), 9), "9 elements take 36 bytes, and the memory has 32");
    is_refused(wrap(&queue, buffer(&own)?.as_core(), usize::MAX), "too large");
    is_refused(wrap(&queue, buffer(&elsewhere)?.as_core(), 8), "another context");
    is_refused(wrap(&queue, image.build()?.as_core(), 8), "`cl_mem` of a buffer");

    let out_of_order = Some(ocl::CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let out_of_order = ocl::Queue::new(&own.context(), own.device(), out_of_order)?;
    // SAFETY: each handle is null or live.
    unsafe {
        is_refused(Buffer::from_raw(&queue, 0, 1), "is null");
        add(&queue, 0, 0, 0, &Buffer::from_raw(&queue, 0, 0)?, &mut Buffer::from_raw(&queue, 0, 0)?)?;
        refused(Queue::from_raw_opencl(0).map(drop), ErrorKind::Argument, "is null");
        refused(Queue::from_raw_opencl(out_of_order.as_ptr() as usize).map(drop), ErrorKind::Argument, "out of order");
    }
    Ok(())
}

#[test]
fn work_on_a_queues_own_handle_stays_in_order_while_it_is_timed() -> Outcome {
    let queue = Queue::open()?;
    let (x, mut y) = (queue.upload(&[1; 4096])?, queue.zeros(4096)?);
    queue.time(|| add(&queue, 4096, 0, 0, &x, &mut y))?;
    let (raw, mut seen) = (queue.as_raw(), [0; 4096]);
    let time = queue.time(|| {
        (0..50).try_for_each(|_| add(&queue, 4096, 0, 0, &x, &mut y))?;
        let (bytes, to, none) = (size_of_val(&seen), seen.as_mut_ptr().cast(), std::ptr::null_mut());
        // SAFETY: both handles are live, and the call waits while it fills `seen`.
        let code = unsafe { ocl::ffi::clEnqueueReadBuffer(raw as _, y.as_raw() as _, 1, 0, bytes, to, 0, none, none) };
        assert_eq!(code, 0);
        Ok(())
    })?;
    assert!(seen == [51; 4096] && !time.is_zero());
    Ok(())
}
