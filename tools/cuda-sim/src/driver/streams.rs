//! Streams, which do their work as late as they may: only when something waits for it. So a missing wait always shows.

use super::work::{Mark, Need, Work};
use super::{Driver, Handle};
use crate::error::{Error, Result, Status};
use crate::settings::log;
use std::collections::{BTreeMap, VecDeque};
use std::thread::{self, ThreadId};
use std::time::Instant;

/// `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`. Null means the first too.
const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;

/// A full queue makes the host wait, as a driver's does.
const LONGEST_QUEUE: usize = 1024;

/// How long a stream waits for the host to enqueue its next work, unless a host function has held it back.
const ENQUEUE_NS: u64 = 20_000;

/// How often a program is told that work is not done before its asking gets the work done.
const IDLE_QUERIES: usize = 3;

/// How many of each stream's commands are done at some point.
pub type Progress = BTreeMap<Handle, usize>;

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
    /// How often the program has asked since it was last told that all is done.
    queries: usize,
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
            queries: 0,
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
            Work::Device(..) | Work::Free(_) if self.holds == 0 => idle_ns += ENQUEUE_NS,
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
        if let Some((_, capture)) = self.capture_with(stream) {
            capture.invalidate(Status::InvalidHandle.because("a captured stream was destroyed"));
        }
        self.captures.remove_if(|_, capture| capture.origin == stream);
        self.streams.remove_if(|_, stream| stream.is_destroyed && stream.queue.is_empty());
        self.health()
    }

    /// A default stream is that of the thread's context. Any other needs no context to be current.
    pub fn context_of(&mut self, stream: Handle) -> Result<Handle> {
        if let 0 | LEGACY | PER_THREAD = stream {
            return self.context();
        }
        let (context, stream) = self.streams.entry(stream)?;
        Status::InvalidHandle.unless(!stream.is_destroyed, "the stream is destroyed").map(|()| *context)
    }

    pub(super) fn is_legacy(&mut self, stream: Handle) -> bool {
        self.streams.get(stream).is_ok_and(|stream| stream.kind == Kind::Legacy)
    }

    /// Whether it is ordered with the legacy stream.
    pub(super) fn is_blocking(&mut self, stream: Handle) -> bool {
        self.streams.get(stream).is_ok_and(|stream| stream.kind != Kind::Independent)
    }

    /// The stream that a program means by a handle. A default stream is made when it is first named.
    pub(super) fn resolve(&mut self, stream: Handle) -> Result<Handle> {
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

    /// For what no graph can hold. It is `error` on a stream that is being captured.
    pub(super) fn refuse_capture(&mut self, stream: Handle, error: impl Fn() -> Error) -> Result<()> {
        let (context, stream) = (self.context()?, self.resolve(stream)?);
        if self.is_legacy(stream) {
            let implicit = || Status::CaptureImplicit.because("the legacy stream would wait for a captured one");
            return self.forbid(|own, capture| own == context && capture.is_blocking, implicit);
        }
        self.capture_with(stream).map_or(Ok(()), |(_, capture)| capture.check().and(Err(capture.invalidate(error()))))
    }

    /// The point at which all that is on a stream now is done, with what it must wait for because of the legacy stream.
    pub fn end_of(&mut self, stream: Handle) -> Result<Mark> {
        self.refuse_capture(stream, || Status::CaptureUnsupported.because("the host waits for a captured stream"))?;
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

    /// Enqueues work that a graph can hold, or captures it.
    pub fn submit(&mut self, stream: Handle, work: Work) -> Result<()> {
        let own = self.resolve(stream)?;
        match self.capture_with(own) {
            Some((_, capture)) => capture.add(own, work),
            None => self.enqueue(stream, work).map(drop),
        }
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
            let done = Mark { count: stream.done, ..mark };
            let start = stream.clock_ns + idle_ns;
            let end = self.perform(work, done, start).inspect_err(|fault| self.fault = Some(fault.clone()))?;
            let stream = self.streams.get(mark.stream)?;
            (stream.clock_ns, stream.emptied) = (end, Instant::now());
        }
    }

    /// Does the work that brings a stream to the point `done`, and gives the time at which it ends.
    fn perform(&mut self, work: Work, done: Mark, start: u64) -> Result<u64> {
        match work {
            Work::Device(work, need) => {
                need.map_or(Ok(()), |need| self.check_need(need))?;
                // Memory whose free does not wait for this work is gone for it, whichever stream has got further.
                let is_gone = |before: &Progress| before.get(&done.stream).is_none_or(|count| *count < done.count);
                let gone = self.doomed.iter().filter(|(_, before)| is_gone(before)).map(|(start, _)| *start);
                let hidden: Vec<u64> = gone.filter(|start| self.memory.set_ready(*start, false)).collect();
                let took = work(&mut self.memory)?;
                hidden.into_iter().for_each(|start| _ = self.memory.set_ready(start, true));
                return Ok(start + took);
            }
            Work::Free(address) => {
                self.doomed.remove(&address);
                self.memory.free(address)?;
            }
            Work::Wait(mark) => return Ok(start.max(self.reach(mark)?)),
            Work::Host(function) => function(),
            Work::Stamp(time) => _ = time.set(start),
        }
        Ok(start)
    }

    fn check_need(&mut self, need: Need) -> Result<()> {
        match need {
            Need::Function(function) => Status::IllegalInstruction
                .unless(self.functions.get(function).is_ok(), "a graph launched a kernel whose module was unloaded"),
            Need::PageLocked(memory) => Status::IllegalAddress
                .unless(self.page_locked.get(memory).is_ok(), "a copy reached page-locked memory that was freed"),
        }
    }

    /// The work that any stream has yet to do.
    pub(super) fn pending(&self) -> impl Iterator<Item = &Work> {
        self.streams.0.values().flat_map(|(_, stream)| &stream.queue).map(|command| &command.work)
    }

    /// The pending work that must be done for a stream to get to a point.
    pub(super) fn progress_at(&self, mark: Mark) -> Progress {
        let (mut progress, mut wanted) = (Progress::new(), vec![mark]);
        while let Some(mark) = wanted.pop() {
            let Some((_, stream)) = self.streams.0.get(&mark.stream) else { continue };
            let known = progress.entry(mark.stream).or_insert(stream.done);
            let further = *known - stream.done..mark.count.max(*known) - stream.done;
            *known += further.len();
            wanted.extend(stream.queue.range(further).filter_map(|command| match command.work {
                Work::Wait(mark) => Some(mark),
                _ => None,
            }));
        }
        progress
    }

    /// An error unless a point has been reached. Only a program that keeps asking gets it there.
    pub(super) fn poll(&mut self, mark: Mark, queries: usize) -> Result<()> {
        if queries > IDLE_QUERIES {
            self.reach(mark)?;
        }
        let done = self.streams.get(mark.stream).map_or(mark.count, |stream| stream.done);
        Status::NotReady.unless(done >= mark.count, "the stream has not got there yet")
    }

    pub fn query_stream(&mut self, stream: Handle) -> Result<()> {
        let end = self.end_of(stream)?;
        self.forbid_beside_capture("a stream is queried")?;
        let queries = self.streams.get(end.stream)?.queries + 1;
        let answer = self.poll(end, queries);
        self.streams.get(end.stream)?.queries = if answer.is_ok() { 0 } else { queries };
        answer
    }

    pub fn finish_stream(&mut self, stream: Handle) -> Result<()> {
        log(|| format!("finish {stream}"));
        self.end_of(stream).and_then(|_| self.forbid_beside_capture("the host waits for a stream"))?;
        self.drain(stream)
    }

    /// Does all that is on a stream.
    pub fn drain(&mut self, stream: Handle) -> Result<()> {
        self.end_of(stream).and_then(|end| self.reach(end)).map(drop)
    }

    /// The newest stream goes first, since work that forgot to wait is most often on it.
    pub fn finish_context(&mut self, context: Handle) -> Result<()> {
        let ends: Vec<Mark> = self.streams.all(context).map(|(handle, stream)| stream.end(handle)).collect();
        ends.into_iter().rev().try_for_each(|end| self.reach(end).map(drop))
    }
}
