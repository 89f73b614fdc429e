//! Orders the uses of a buffer on different queues of one context, which OpenCL leaves to the application.
//!
//! Each queue remembers the last of its calls that used each allocation. A call waits for another queue, on the device,
//! only if one of the two writes an allocation that both use. So independent work still overlaps.
//!
//! Most programs have one such queue. It takes no lock and remembers only that it made calls, so a queue that is made later
//! begins by waiting for all of those.

use super::owned::Event;
use super::result::check;
use crate::Result;
use crate::backend::{Order, Use};
use ocl::ffi::{clEnqueueBarrierWithWaitList, clEnqueueMarkerWithWaitList, clFlush};
use std::collections::BTreeMap;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The allocations that a queue remembers one by one. Nothing tells it when one is released.
const MOST_ALLOCATIONS: usize = 4096;

/// The history of each queue that shares its context with the application, by the queue's id.
static HISTORIES: Mutex<BTreeMap<usize, History>> = Mutex::new(BTreeMap::new());
/// How many queues are in [`HISTORIES`]. It changes only under that lock.
static QUEUES: AtomicUsize = AtomicUsize::new(0);
static NEXT_ID: AtomicUsize = AtomicUsize::new(0);

/// What one queue has enqueued. Its calls are numbered from 1.
struct History {
    queue: ocl::Queue,
    context: usize,
    calls: u64,
    /// Whether it has made calls alone that `calls` does not count yet.
    has_unrecorded: Arc<AtomicBool>,
    allocations: BTreeMap<usize, LastCalls>,
    /// The calls up to this one are no longer in `allocations`, and may have written anything.
    forgotten: u64,
    /// The calls up to this one are complete.
    finished: u64,
    /// For each other queue, by id, the last of these calls that it has waited for.
    awaited_by: BTreeMap<usize, u64>,
}

#[derive(Clone, Copy, Default)]
struct LastCalls {
    using: u64,
    writing: u64,
}

impl History {
    /// Counts the calls that the queue made alone as one, which may have written anything.
    fn catch_up(&mut self) {
        if self.has_unrecorded.swap(false, Ordering::Acquire) {
            self.calls += 1;
            self.forgotten = self.calls;
        }
    }

    /// Whether the queue with the id `waiter` must wait for this one before it makes these `uses`.
    fn conflicts(&self, waiter: usize, uses: &[Use]) -> bool {
        let last_conflict = |wanted: &Use| {
            let last = self.allocations.get(&wanted.allocation).copied().unwrap_or_default();
            if wanted.writes { last.using } else { last.writing }
        };
        let settled = self.awaited_by.get(&waiter).copied().unwrap_or(0).max(self.finished);
        self.forgotten > settled || uses.iter().any(|wanted| last_conflict(wanted) > settled)
    }

    fn record(&mut self, uses: &[Use]) {
        if self.allocations.len() > MOST_ALLOCATIONS {
            self.allocations.clear();
            self.forgotten = self.calls;
        }
        self.calls += 1;
        for made in uses {
            let last = self.allocations.entry(made.allocation).or_default();
            last.using = self.calls;
            if made.writes {
                last.writing = self.calls;
            }
        }
    }
}

fn histories() -> MutexGuard<'static, BTreeMap<usize, History>> {
    HISTORIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Two uses of a buffer that conflict are ordered by its borrows, and so the later one sees that both queues exist.
fn is_alone() -> bool {
    QUEUES.load(Ordering::Acquire) == 1
}

/// One queue's part in the ordering. The queue must have finished its work when this is dropped.
pub struct ClOrder {
    id: usize,
    queue: ocl::Queue,
    context: usize,
    has_unrecorded: Arc<AtomicBool>,
}

impl ClOrder {
    pub fn new(queue: &ocl::Queue, context: usize) -> Result<Self> {
        let (id, has_unrecorded) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), Arc::default());
        let history = History {
            queue: queue.clone(),
            context,
            calls: 0,
            has_unrecorded: Arc::clone(&has_unrecorded),
            allocations: BTreeMap::new(),
            forgotten: 0,
            finished: 0,
            awaited_by: BTreeMap::new(),
        };
        let mut histories = histories();
        histories.insert(id, history);
        QUEUES.store(histories.len(), Ordering::Release);
        drop(histories);
        let order = Self { id, queue: queue.clone(), context, has_unrecorded };
        // Waiting at the first use instead would wait for what the other enqueues until then, too.
        order.before(&[])?;
        Ok(order)
    }

    /// Makes this queue's later commands wait for all that `other` has now.
    #[cold]
    fn wait_for(&self, other: &ocl::Queue) -> Result<()> {
        let mut marker = null_mut();
        // SAFETY: both queues are live and of one context, and the marker's event is a reference of our own.
        unsafe {
            check("clEnqueueMarkerWithWaitList", clEnqueueMarkerWithWaitList(other.as_ptr(), 0, null(), &mut marker))?;
            let marker = Event::from_raw(marker);
            // An event that another queue waits for must have been submitted.
            check("clFlush", clFlush(other.as_ptr()))?;
            let code = clEnqueueBarrierWithWaitList(self.queue.as_ptr(), 1, &marker.raw(), null_mut());
            check("clEnqueueBarrierWithWaitList", code)
        }
    }
}

impl Order for ClOrder {
    fn before(&self, uses: &[Use]) -> Result<()> {
        if is_alone() {
            return Ok(());
        }
        let is_sibling = |other: &History| other.context == self.context && other.queue.as_ptr() != self.queue.as_ptr();
        for other in histories().values_mut().filter(|other| is_sibling(other)) {
            other.catch_up();
            if other.conflicts(self.id, uses) {
                self.wait_for(&other.queue)?;
                other.awaited_by.insert(self.id, other.calls);
            }
        }
        Ok(())
    }

    fn after(&self, uses: &[Use]) {
        if is_alone() {
            self.has_unrecorded.store(true, Ordering::Release);
        } else {
            histories().entry(self.id).and_modify(|own| own.record(uses));
        }
    }

    fn finish(&self, wait: &dyn Fn() -> Result<()>) -> Result<()> {
        let calls = histories().get_mut(&self.id).map_or(0, |own| {
            own.catch_up();
            own.calls
        });
        wait()?;
        histories().entry(self.id).and_modify(|own| own.finished = own.finished.max(calls));
        Ok(())
    }
}

impl Drop for ClOrder {
    fn drop(&mut self) {
        let mut histories = histories();
        histories.remove(&self.id);
        QUEUES.store(histories.len(), Ordering::Release);
        for other in histories.values_mut() {
            other.awaited_by.remove(&self.id);
        }
    }
}

/// No other test of this program makes a `ClOrder`, so the first queue is alone.
#[test]
fn a_later_queue_waits_for_what_one_did_alone_and_for_no_more() -> Result<(), Box<dyn std::error::Error>> {
    // PoCL lists no devices to one thread while another's first call is starting it. Ours wait for each other.
    crate::Device::find("opencl")?;
    let context = ocl::Context::builder().build()?;
    let open = || ocl::Queue::new(&context, context.devices()[0], None);
    let (first, second) = (open()?, open()?);
    let buffer = || ocl::Buffer::builder().queue(first.clone()).len(1).copy_host_slice(&[0]).build();
    let (shared, private) = (buffer()?, buffer()?);
    let [early_gate, late_gate] = [ocl::Event::user(&context)?, ocl::Event::user(&context)?];
    let writing = |allocation| [Use { allocation, writes: true }];

    let first_order = ClOrder::new(&first, 1)?;
    assert!(is_alone());
    shared.cmd().fill(7, None).ewait(&early_gate).enq()?;
    first_order.after(&writing(1));
    let second_order = ClOrder::new(&second, 1)?;
    private.cmd().fill(8, None).ewait(&late_gate).enq()?;
    first_order.after(&writing(2));

    second_order.before(&writing(1))?;
    let mut seen = [0];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            early_gate.set_complete().unwrap();
        });
        // If this waited for the late gate, it would never end.
        shared.read(&mut seen[..]).queue(&second).enq()
    })?;
    late_gate.set_complete()?;
    assert_eq!(seen, [7]);
    Ok(first.finish()?)
}
