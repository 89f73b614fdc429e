//! Local memory, slices, structs and optional buffers as a kernel's arguments.

use crate::{Outcome, allocations, ocl_queues, refused};
use tune_runtime::{Buffer, Element, ErrorKind, Input, Queue, Result, ocl, tunable};

/// Adds the two elements of `x` from `start` on to its first two.
#[tunable(opencl = "kernels/operands.cl")]
fn sliced(
    queue: &Queue,
    start: i32,
    room: i64,
    #[len(1024)] x: &Buffer<i32>,
    #[len(2)] y: &mut Buffer<i32>,
) -> Result<()> {
    fill!(y, 9)?;
    // SAFETY: the kernel takes these types, and has two work-items.
    unsafe {
        launch!(
            crossed(local!(i32, 2 + room), x.slice(..2), local!([i32; 2], 2), x.slice(start..start + 2), y),
            global = 2,
            local = 2,
        )
    }
}

#[tunable(opencl = "kernels/operands.cl", require(b.is_some() || y.is_some()))]
fn optional(
    queue: &Queue,
    #[len(2)] a: &Buffer<i32>,
    #[len(258)] b: Option<&dyn Input<i32>>,
    #[len(2)] y: Option<&mut Buffer<i32>>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, has two work-items, and tests `b` and `y`.
    unsafe { launch!(crossed(local!(i32, 2), a, local!([i32; 2], 2), b.slice(256..), y), global = 2, local = 2) }
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
pub struct Entry {
    key: i32,
    weight: f32,
}

#[tunable(opencl = "kernels/operands.cl")]
fn exchange_last(queue: &Queue, #[len(130)] entries: Option<&mut Buffer<Entry>>) -> Result<()> {
    if entries.is_none() {
        return Ok(());
    }
    // SAFETY: the kernel takes these types, and has two work-items.
    unsafe { launch!(exchanged(local!(Entry, 2), entries.slice(128..)), global = 2, local = 2) }
}

#[tunable(opencl = "kernels/operands.cl", require(entry.key >= 0))]
fn store(queue: &Queue, entry: Entry, #[len(entry.key + 1)] entries: &mut Buffer<Entry>) -> Result<()> {
    // SAFETY: the kernel takes these types, and writes entries[entry.key] only.
    unsafe { launch!(stored(entry, entries), global = 1, local = 1) }
}

/// Copies `x[0]` to `x[256]`, giving the kernel `x` in one of several ways.
#[tunable(opencl = "kernels/operands.cl")]
fn aliased(
    queue: &Queue,
    way: i32,
    n: i32,
    #[len(512)] x: &mut Buffer<i32>,
    #[len(2)] y: &mut Buffer<i32>,
) -> Result<()> {
    // SAFETY: the kernels take these types, and use the first one or two elements of each.
    unsafe {
        if way == 0 {
            launch!(moved(n, x, x.slice(256..)), global = 1)
        } else if way == 1 {
            launch!(moved(n, x.slice(..n), x.slice_mut(256..)), global = 1)
        } else {
            launch!(crossed(local!(i32, 2), x, local!([i32; 2], 2), x.slice(256..), y), global = 2, local = 2)
        }
    }
}

fn ramp(from: i32) -> Vec<i32> {
    (from..from + 2048).collect()
}

#[test]
fn a_slice_is_of_whatever_the_caller_passed() -> Outcome {
    let [own, _] = ocl_queues()?;
    let queue = Queue::from_ocl(&own)?;
    let mut y = queue.zeros(2)?;
    // A new buffer may have the handle of one that is gone.
    for from in [0, 10_000] {
        let x = queue.upload(&ramp(from))?;
        sliced(&queue, 256, 0, &x, &mut y)?;
        assert_eq!(queue.download(&y)?, [2 * from + 258, 2 * from + 256]);
        sliced(&queue, 256, 0, &x.slice(512..)?, &mut y)?;
        assert_eq!(queue.download(&y)?, [2 * from + 1282, 2 * from + 1280]);
    }
    let x = ocl::Buffer::builder().queue(own).len(2048).copy_host_slice(&ramp(1)).build()?;
    sliced(&queue, 512, 0, &x, &mut y)?;
    assert_eq!(queue.download(&y)?, [516, 514]);
    assert_eq!(allocations::count(|| sliced(&queue, 512, 0, &x, &mut y).unwrap()), 0);
    let x = queue.upload(&ramp(0))?;
    let mut calls = || [256, 512].into_iter().try_for_each(|start| sliced(&queue, start, 0, &x, &mut y));
    calls()?;
    assert_eq!(allocations::count(|| calls().unwrap()), 0);
    Ok(())
}

#[test]
fn a_bad_slice_or_too_much_local_memory_enqueues_nothing() -> Result<()> {
    let queue = Queue::open()?;
    let (x, mut y) = (queue.upload(&ramp(0))?, queue.zeros(2)?);
    for (start, room, part) in [
        (1024, 0, "argument 4 is a slice of bytes 4096..4104, and its buffer is declared with 4096"),
        (-256, 0, "a slice of bytes -1024"),
        (1, 0, "begins at byte 4, and this device needs a multiple of"),
        (0, 1 << 40, "bytes of local memory"),
        (0, -3, "a size is negative"),
        (0, i64::MAX - 2, "overflows"),
    ] {
        refused(sliced(&queue, start, room, &x, &mut y), ErrorKind::NoConfiguration, part);
    }
    assert_eq!(queue.download(&y)?, [0, 0]);
    Ok(())
}

#[test]
fn a_buffer_is_bound_beside_a_slice_of_it_only_to_be_read() -> Result<()> {
    let queue = Queue::open()?;
    let (mut x, mut y) = (queue.upload(&ramp(7))?, queue.zeros(2)?);
    for (way, n) in [(0, 1), (1, 257)] {
        refused(aliased(&queue, way, n, &mut x, &mut y), ErrorKind::NoConfiguration, "arguments 2 and 3 overlap");
    }
    aliased(&queue, 2, 1, &mut x, &mut y)?;
    assert_eq!(queue.download(&y)?, [8 + 264, 7 + 263]);
    aliased(&queue, 1, 0, &mut x, &mut y)?;
    assert_eq!(queue.download(&x)?[256], 1, "an empty slice is given as the other, and not as their parent");
    aliased(&queue, 1, 256, &mut x, &mut y)?;
    assert_eq!(queue.download(&x)?[256], 7);
    Ok(())
}

#[test]
fn none_is_a_null_pointer() -> Result<()> {
    let queue = Queue::open()?;
    let (a, b, mut y) = (queue.upload(&[10, 20])?, queue.upload(&ramp(0))?, Some(queue.zeros(2)?));
    optional_tuning::warm_up(&queue, false, true)?;
    optional(&queue, &a, None, y.as_mut())?;
    assert_eq!(queue.download(y.as_ref().unwrap())?, [19, 9]);
    optional(&queue, &a, Some(&b.slice(256..)?), y.as_mut())?;
    optional(&queue, &a, Some(&b), None)?;
    assert_eq!(queue.download(y.as_ref().unwrap())?, [533, 522]);
    refused(optional(&queue, &a, None, None), ErrorKind::NoConfiguration, "b.is_some() || y.is_some()");
    refused(
        optional(&queue, &a, Some(&a), None),
        ErrorKind::Argument,
        "`b` has 2 elements, and `#[len(258)]` needs 258",
    );
    assert_eq!(allocations::count(|| optional(&queue, &a, None, y.as_mut()).unwrap()), 0);
    Ok(())
}

#[test]
fn slices_and_local_memory_count_whole_structs() -> Result<()> {
    let (queue, entry) = (Queue::open()?, |key| Entry { key, weight: 0.5 });
    let mut entries = queue.upload(&(0..130).map(entry).collect::<Vec<_>>())?;
    exchange_last(&queue, None)?;
    exchange_last(&queue, Some(&mut entries))?;
    assert_eq!(queue.download(&entries)?[127..], [127, 129, 128].map(entry));
    Ok(())
}

#[test]
fn a_struct_by_value_allocates_nothing() -> Result<()> {
    let queue = Queue::open()?;
    let mut entries = queue.zeros(2)?;
    let given = |weight| [0, 1].map(|key| Entry { key, weight });
    let mut calls = |weight| given(weight).into_iter().try_for_each(|entry| store(&queue, entry, &mut entries));
    calls(0.5)?;
    assert_eq!(allocations::count(|| calls(2.5).unwrap()), 0);
    assert_eq!(queue.download(&entries)?, given(2.5));
    Ok(())
}
