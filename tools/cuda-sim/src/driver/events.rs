//! Events: points in a stream to wait for, or to time.

use super::captures::Nodes;
use super::work::{Mark, Work};
use super::{Driver, Handle};
use crate::error::{Result, Status};
use std::sync::{Arc, OnceLock};

pub struct Event {
    is_timed: bool,
    recorded: Recorded,
    /// How often the program has asked since it was recorded.
    queries: usize,
}

/// Where an event was last recorded.
#[derive(Clone)]
enum Recorded {
    Never,
    /// With the stream's clock, once it has got there.
    InStream(Mark, Arc<OnceLock<u64>>),
    InCapture(Handle, Nodes),
}

impl Driver {
    pub fn create_event(&mut self, is_timed: bool) -> Result<Handle> {
        Ok(self.events.add(self.context()?, Event { is_timed, recorded: Recorded::Never, queries: 0 }))
    }

    pub fn destroy_event(&mut self, event: Handle) -> Result<()> {
        self.events.remove(event).and(self.health())
    }

    pub fn record(&mut self, event: Handle, stream: Handle) -> Result<()> {
        self.events.within(self.context()?, event)?;
        let own = self.resolve(stream)?;
        let recorded = match self.capture_with(own) {
            Some((handle, capture)) => {
                capture.check().map(|()| Recorded::InCapture(handle, capture.streams[&own].clone()))?
            }
            None => {
                let time = Arc::new(OnceLock::new());
                Recorded::InStream(self.enqueue(stream, Work::Stamp(Arc::clone(&time)))?, time)
            }
        };
        let event = self.events.get(event)?;
        (event.recorded, event.queries) = (recorded, 0);
        Ok(())
    }

    /// A stream that waits for an event of a capture takes part in that capture.
    pub fn wait_for_event(&mut self, stream: Handle, event: Handle) -> Result<()> {
        let own = self.resolve(stream)?;
        match self.events.get(event)?.recorded.clone() {
            Recorded::Never => Ok(()),
            Recorded::InStream(mark, _) => {
                let outside = || Status::CaptureIsolation.because("a captured stream waits for an event from outside");
                self.refuse_capture(stream, outside)?;
                self.enqueue(stream, Work::Wait(mark)).map(drop)
            }
            Recorded::InCapture(handle, nodes) => self.join_capture(own, handle, nodes),
        }
    }

    fn join_capture(&mut self, stream: Handle, handle: Handle, nodes: Nodes) -> Result<()> {
        let (is_legacy, is_blocking) = (self.is_legacy(stream), self.is_blocking(stream));
        Status::InvalidValue.unless(self.captures.get(handle).is_ok(), "the event is of a capture that has ended")?;
        let merge = Status::CaptureMerge.because("a captured stream waits for an event of another capture");
        let other = self.capture_with(stream).filter(|(own, _)| *own != handle);
        let mistake = other.map(|(_, other)| other.invalidate(merge)).or_else(|| {
            is_legacy.then(|| Status::CaptureImplicit.because("the legacy stream waits for an event of a capture"))
        });
        let capture = self.captures.get(handle)?;
        mistake.map_or(capture.check(), |mistake| Err(capture.invalidate(mistake)))?;
        capture.streams.entry(stream).or_default().extend(nodes);
        capture.is_blocking |= is_blocking;
        Ok(())
    }

    /// What the host can ask of an event. One that was never recorded has nothing to wait for.
    fn seen_by_host(&mut self, event: Handle) -> Result<Option<(Mark, Arc<OnceLock<u64>>)>> {
        self.health()?;
        match self.events.get(event)?.recorded.clone() {
            Recorded::Never => Ok(None),
            Recorded::InStream(mark, time) => Ok(Some((mark, time))),
            Recorded::InCapture(capture, _) => {
                let error = Status::CapturedEvent.because("the host asks for an event that was recorded in a capture");
                Err(self.captures.get(capture).map_or(error.clone(), |capture| capture.invalidate(error)))
            }
        }
    }

    pub fn finish_event(&mut self, event: Handle) -> Result<()> {
        let recorded = self.seen_by_host(event)?;
        self.forbid_beside_capture("the host waits for an event")?;
        recorded.map_or(Ok(()), |(mark, _)| self.reach(mark).map(drop))
    }

    pub fn query_event(&mut self, event: Handle) -> Result<()> {
        let recorded = self.seen_by_host(event)?;
        self.forbid_beside_capture("an event is queried")?;
        let queries = &mut self.events.get(event)?.queries;
        *queries += 1;
        let queries = *queries;
        recorded.map_or(Ok(()), |(mark, _)| self.poll(mark, queries))
    }

    pub fn milliseconds_between(&mut self, start: Handle, end: Handle) -> Result<f32> {
        let mut time = |event| match self.seen_by_host(event)? {
            Some((_, time)) if self.events.get(event)?.is_timed => {
                time.get().copied().ok_or_else(|| Status::NotReady.because("the stream has not got to the event yet"))
            }
            _ => Err(Status::InvalidHandle.because("the event takes no time stamp, or was never recorded")),
        };
        Ok((time(end)?.wrapping_sub(time(start)?) as i64 as f64 / 1e6) as f32)
    }
}
