//! Streams, which do their work as late as they may: only when something waits for it. So a missing wait always shows.

use super::{Driver, Handle};
use crate::error::{Result, Status};
use crate::machine::Memory;
use crate::settings::log;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};
use std::time::Instant;

/// `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`. Null means the first too.
const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;

/// A full queue makes the host wait, as a driver's does.
const LONGEST_QUEUE: usize = 1024;

/// How long a stream waits for the host to enqueue its next work, unless a host function has held it back.
const ENQUEUE_NS: u64 = 20_000;

/// A launch, a copy or the like. It gives the nanoseconds that it took.
type DeviceWork = Box<dyn FnOnce(&mut Memory) -> Result<u64> + Send>;

pub enum Work {
    Device(DeviceWork),
    Host(Box<dyn FnOnce() + Send>),
    /// Notes the stream's clock.
    Stamp(Arc<OnceLock<u64>>),
    Wait(Mark),
}

/// The point at which a stream has done this many commands.
#[derive(Clone, Copy)]
pub struct Mark {
    stream: Handle,
    count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Its work waits for that of all streams but the independent ones, and theirs for its.
    Legacy,
    OfThread(ThreadId),
    Ordinary,
    Independent,
}

struct Command {
    work: Work,
    /// How long the stream was idle before it.
    idle_ns: u64,
}

pub struct Stream {
    kind: Kind,
    queue: VecDeque<Command>,
    done: usize,
    /// The host functions in the queue.
    holds: usize,
    clock_ns: u64,
    /// When its queue last became empty. While it is, its clock keeps pace with the host's.
    emptied: Instant,
    is_destroyed: bool,
}

impl Stream {
    fn new(kind: Kind) -> Self {
        Self {
            kind,
            queue: VecDeque::new(),
            done: 0,
            holds: 0,
            clock_ns: 0,
            emptied: Instant::now(),
            is_destroyed: false,
        }
    }

    fn end(&self, stream: Handle) -> Mark {
        Mark { stream, count: self.done + self.queue.len() }
    }

    fn push(&mut self, work: Work) {
        let mut idle_ns = if self.queue.is_empty() { self.emptied.elapsed().as_nanos() as u64 } else { 0 };
        match work {
            Work::Host(_) => self.holds += 1,
            Work::Device(_) if self.holds == 0 => idle_ns += ENQUEUE_NS,
            _ => {}
        }
        self.queue.push_back(Command { work, idle_ns });
    }
}

impl Driver {
    pub fn create_stream(&mut self, is_independent: bool) -> Result<Handle> {
        let stream = Stream::new(if is_independent { Kind::Independent } else { Kind::Ordinary });
        Ok(self.streams.add(self.context()?, stream))
    }

    /// Its work is still done, when something waits for that.
    pub fn destroy_stream(&mut self, stream: Handle) -> Result<()> {
        let doomed = self.streams.get(stream)?;
        Status::InvalidHandle.unless(!std::mem::replace(&mut doomed.is_destroyed, true), "the stream is destroyed")?;
        self.streams.remove_if(|_, stream| stream.is_destroyed && stream.queue.is_empty());
        self.health()
    }

    /// The stream that a program means by a handle. A default stream is made when it is first named.
    fn resolve(&mut self, stream: Handle) -> Result<Handle> {
        let context = self.context()?;
        let kind = match stream {
            0 | LEGACY => Kind::Legacy,
            PER_THREAD => Kind::OfThread(thread::current().id()),
            _ => {
                let is_live = !self.streams.within(context, stream)?.is_destroyed;
                return Status::InvalidHandle.unless(is_live, "the stream is destroyed").map(|()| stream);
            }
        };
        let known = self.streams.all(context).find(|(_, stream)| stream.kind == kind).map(|(handle, _)| handle);
        Ok(known.unwrap_or_else(|| self.streams.add(context, Stream::new(kind))))
    }

    /// The point at which all that is on a stream now is done, with what it must wait for because of the legacy stream.
    pub fn end_of(&mut self, stream: Handle) -> Result<Mark> {
        let handle = self.resolve(stream)?;
        let own = self.streams.get(handle)?.kind;
        let is_ordered =
            |other| own != other && [own, other].contains(&Kind::Legacy) && ![own, other].contains(&Kind::Independent);
        let others = self.streams.all(self.context()?).filter(|(_, it)| is_ordered(it.kind) && !it.queue.is_empty());
        let waits: Vec<Mark> = others.map(|(handle, other)| other.end(handle)).collect();
        let stream = self.streams.get(handle)?;
        waits.into_iter().for_each(|mark| stream.push(Work::Wait(mark)));
        Ok(stream.end(handle))
    }

    /// Gives the point at which the work is done.
    pub fn enqueue(&mut self, stream: Handle, work: Work) -> Result<Mark> {
        let Mark { stream, count } = self.end_of(stream)?;
        self.streams.get(stream)?.push(work);
        self.reach(Mark { stream, count: count.saturating_sub(LONGEST_QUEUE) })?;
        Ok(Mark { stream, count: count + 1 })
    }

    /// Does all that must be done for a stream to get to a point, and gives its clock.
    pub fn reach(&mut self, mark: Mark) -> Result<u64> {
        loop {
            self.health()?;
            // A stream is gone only once its work is done.
            let Ok(stream) = self.streams.get(mark.stream) else { return Ok(0) };
            let next = if stream.done < mark.count { stream.queue.pop_front() } else { None };
            let Some(Command { work, idle_ns }) = next else { return Ok(stream.clock_ns) };
            stream.holds -= usize::from(matches!(work, Work::Host(_)));
            stream.done += 1;
            let start = stream.clock_ns + idle_ns;
            let end = self.perform(work, start).inspect_err(|fault| self.fault = Some(fault.clone()))?;
            let stream = self.streams.get(mark.stream)?;
            (stream.clock_ns, stream.emptied) = (end, Instant::now());
        }
    }

    /// Gives the time at which it ends.
    fn perform(&mut self, work: Work, start: u64) -> Result<u64> {
        match work {
            Work::Device(work) => return Ok(start + work(&mut self.memory)?),
            Work::Wait(mark) => return Ok(start.max(self.reach(mark)?)),
            Work::Host(function) => function(),
            Work::Stamp(time) => _ = time.set(start),
        }
        Ok(start)
    }

    /// An error unless a point has been reached. Asking brings it a step nearer, so that a program which polls gets on.
    pub fn poll(&mut self, mark: Mark) -> Result<()> {
        let done = self.streams.get(mark.stream).map_or(mark.count, |stream| stream.done);
        self.reach(Mark { count: mark.count.min(done + 1), ..mark })?;
        Status::NotReady.unless(done >= mark.count, "the stream has not got there yet")
    }

    pub fn finish_stream(&mut self, stream: Handle) -> Result<()> {
        log(|| format!("finish {stream}"));
        self.end_of(stream).and_then(|end| self.reach(end)).map(drop)
    }

    /// The newest stream goes first, since work that forgot to wait is most often on it.
    pub fn finish_context(&mut self, context: Handle) -> Result<()> {
        let ends: Vec<Mark> = self.streams.all(context).map(|(handle, stream)| stream.end(handle)).collect();
        ends.into_iter().rev().try_for_each(|end| self.reach(end).map(drop))
    }
}
