//! A context with one in-order command queue, which a stream shares with its programs, and the timing of its commands.

use super::owned::{CommandQueue, Context, DeviceId, Event};
use super::result::{self, Enqueue};
use super::sys::*;
use crate::{Error, ErrorKind, Result};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Duration;

/// How a queue comes by the time stamps of its commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profiling {
    /// It was made with profiling on.
    On,
    /// Profiling slows some drivers, so a second queue that has it takes this one's place while timing goes on.
    WhileTiming,
    /// The queue has no profiling, and others enqueue on it too, so nothing can take its place.
    Off,
}

pub struct Commands {
    queue: CommandQueue,
    pub context: Context,
    pub device: DeviceId,
    /// Whether commands have ever been sent to the device without a wait.
    has_flushed: AtomicBool,
    /// Whether timing has ever begun. Few programs time their queue, and the rest are spared the lock.
    has_been_timed: AtomicBool,
    /// From then on it is read for each command, so that none is under way while the queues change places.
    timing: RwLock<Timing>,
}

struct Timing {
    profiling: Profiling,
    /// The queue with profiling that stands in while timing goes on. It is made when first needed.
    profiled: Option<CommandQueue>,
    /// Set while timing goes on.
    span: Option<Mutex<Span>>,
}

/// Whether a time includes the pauses between commands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Pauses {
    #[default]
    Counted,
    LeftOut,
}

/// The commands since timing began.
#[derive(Default)]
struct Span {
    pauses: Pauses,
    /// If the pauses count, only the first and the last.
    events: Vec<Event>,
}

/// Ends timing when it is dropped, as by a panic.
struct Timed<'a>(&'a Commands);

impl Drop for Timed<'_> {
    fn drop(&mut self) {
        let _ = self.0.end_timing();
    }
}

fn untimed() -> Error {
    Error::new(ErrorKind::Driver, "the driver gave no time for a command")
}

impl Commands {
    pub fn new(context: Context, queue: CommandQueue, device: DeviceId, profiling: Profiling) -> Self {
        let timing = RwLock::new(Timing { profiling, profiled: None, span: None });
        Self {
            queue,
            context,
            device,
            has_flushed: AtomicBool::new(false),
            has_been_timed: AtomicBool::new(false),
            timing,
        }
    }

    /// A new queue in `context`. Without profiling, [`time`](Self::time) costs a wait.
    pub fn open(context: Context, device: DeviceId, has_profiling: bool) -> Result<Self> {
        let flags = if has_profiling { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the context is live, and the call gives a new reference.
        let queue = unsafe { CommandQueue::from_raw(result::create_queue(context.raw(), device.raw(), flags)?) };
        Ok(Self::new(context, queue, device, if has_profiling { Profiling::On } else { Profiling::WhileTiming }))
    }

    pub fn id(&self) -> usize {
        self.queue.raw() as usize
    }

    /// The queue's handle. No other takes its place from now on, since its new user's commands would not follow.
    pub fn share(&self) -> usize {
        let mut timing = self.timing.write().unwrap_or_else(PoisonError::into_inner);
        if timing.profiling == Profiling::WhileTiming {
            timing.profiling = Profiling::Off;
            // SAFETY: the queue is live. If its work has failed, the next wait says so too.
            let _ = timing.profiled.as_ref().map(|profiled| unsafe { self.finish_queue(profiled.raw()) });
        }
        self.id()
    }

    pub fn has_clock(&self) -> bool {
        self.timing.read().unwrap_or_else(PoisonError::into_inner).profiling != Profiling::Off
    }

    /// Calls `order`, which only orders commands and so is not timed, with the queue that takes them now.
    pub fn with_queue<T>(&self, order: impl FnOnce(cl_command_queue) -> T) -> T {
        let timing = self.timing.read().unwrap_or_else(PoisonError::into_inner);
        order(self.current(&timing))
    }

    /// The queue that takes commands now.
    #[inline]
    fn current(&self, timing: &Timing) -> cl_command_queue {
        timing
            .profiled
            .as_ref()
            .filter(|_| timing.span.is_some() && timing.profiling == Profiling::WhileTiming)
            .unwrap_or(&self.queue)
            .raw()
    }

    /// Enqueues one command, and keeps its event if timing is going on.
    #[inline]
    pub fn enqueue(&self, command: impl FnOnce(Enqueue) -> Result<()>) -> Result<()> {
        if !self.has_been_timed.load(Ordering::Acquire) {
            return command(Enqueue { queue: self.queue.raw(), event: null_mut() });
        }
        let timing = self.timing.read().unwrap_or_else(PoisonError::into_inner);
        let queue = self.current(&timing);
        let Some(span) = &timing.span else { return command(Enqueue { queue, event: null_mut() }) };
        let (span, mut event) = (&mut *span.lock().unwrap_or_else(PoisonError::into_inner), null_mut());
        command(Enqueue { queue, event: &mut event })?;
        if span.pauses == Pauses::Counted {
            span.events.truncate(1);
        }
        // SAFETY: a command that is enqueued gives its caller a reference to its event.
        span.events.push(unsafe { Event::from_raw(event) });
        Ok(())
    }

    /// Sends the commands so far to the device.
    pub fn flush(&self) -> Result<()> {
        self.has_flushed.store(true, Ordering::Release);
        // SAFETY: the queue is live.
        self.with_queue(|queue| unsafe { result::flush(queue) })
    }

    /// The `clFinish` of rusticl 22.3 does not wait for commands that were flushed before it, so an event does.
    ///
    /// # Safety
    /// The queue is live.
    unsafe fn finish_queue(&self, queue: cl_command_queue) -> Result<()> {
        // SAFETY: the queue is live, and its marker is a new reference.
        unsafe {
            if self.has_flushed.load(Ordering::Acquire) {
                result::wait_for_event(Event::from_raw(result::create_marker(queue)?).raw())?;
            }
            result::finish(queue)
        }
    }

    pub fn finish(&self) -> Result<()> {
        let queue = self.current(&self.timing.read().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: both queues live as long as `self`.
        unsafe { self.finish_queue(queue) }
    }

    /// The first time, no other thread may be enqueuing.
    fn begin_timing(&self, pauses: Pauses) -> Result<Timed<'_>> {
        self.has_been_timed.store(true, Ordering::Release);
        let mut timing = self.timing.write().unwrap_or_else(PoisonError::into_inner);
        match timing.profiling {
            Profiling::On => {}
            Profiling::Off => return Err(untimed()),
            Profiling::WhileTiming => {
                // SAFETY: the queue is live.
                unsafe { self.finish_queue(self.queue.raw()) }?;
                if timing.profiled.is_none() {
                    let (context, device) = (self.context.raw(), self.device.raw());
                    // SAFETY: the context is live, and the call gives a new reference.
                    timing.profiled = Some(unsafe {
                        CommandQueue::from_raw(result::create_queue(context, device, CL_QUEUE_PROFILING_ENABLE)?)
                    });
                }
            }
        }
        timing.span = Some(Mutex::new(Span { pauses, events: Vec::new() }));
        Ok(Timed(self))
    }

    /// Waits for the commands that were timed, if there are any.
    fn end_timing(&self) -> Result<Span> {
        let mut timing = self.timing.write().unwrap_or_else(PoisonError::into_inner);
        let queue = self.current(&timing);
        let Some(span) = timing.span.take() else { return Ok(Span::default()) };
        // SAFETY: the queue is live.
        unsafe { self.finish_queue(queue) }?;
        Ok(span.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Calls `enqueue`, waits, and gives the device's time from its first command's start to its last one's end.
    pub fn time(&self, enqueue: &mut dyn FnMut() -> Result<()>, pauses: Pauses) -> Result<Duration> {
        let _timed = self.begin_timing(pauses)?;
        let enqueued = enqueue();
        let events = self.end_timing()?.events;
        enqueued?;
        let nanoseconds = |event: &Event, name| {
            // SAFETY: the event is live.
            unsafe { result::profiling_info(event.raw(), name) }.value::<cl_ulong>().ok_or_else(untimed)
        };
        let time_of = |run: &[Event]| {
            let end = nanoseconds(&run[run.len() - 1], CL_PROFILING_COMMAND_END)?;
            Ok(Duration::from_nanos(end.saturating_sub(nanoseconds(&run[0], CL_PROFILING_COMMAND_START)?)))
        };
        events.chunks(if pauses == Pauses::Counted { 2 } else { 1 }).map(time_of).sum()
    }
}

impl Drop for Commands {
    /// A driver that is still compiling or running when the process exits can crash it.
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
