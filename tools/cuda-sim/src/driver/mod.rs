//! The driver's state: contexts, and the streams, events, memory, modules and graphs in them.

mod allocations;
mod captures;
mod contexts;
mod cubin;
mod events;
mod functions;
mod graphs;
mod modules;
mod page_locked;
mod pointers;
mod streams;
mod work;

use crate::error::{Error, Result, Status};
use crate::machine::Memory;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use captures::{Mode, exchange_mode};
pub use contexts::{current, pop_current, push_current};
pub use functions::Function;
pub use pointers::Pointer;
pub use work::Work;

/// What a program knows a context, stream, event, module, function or graph by. No number is given out twice.
pub type Handle = usize;

#[derive(Default)]
pub struct Driver {
    pub is_initialised: bool,
    /// What a kernel did wrong. As on a GPU, every later call in the process then fails with it.
    fault: Option<Error>,
    pub memory: Memory,
    contexts: contexts::Contexts,
    streams: Table<streams::Stream>,
    events: Table<events::Event>,
    modules: Table<modules::Module>,
    functions: Table<Function>,
    captures: Table<captures::Capture>,
    graphs: Table<graphs::Graph>,
    executables: Table<graphs::Graph>,
    /// Each allocation that a program has made and not yet asked to free, by its address.
    owners: BTreeMap<u64, allocations::Owner>,
    /// Each allocation that a stream has yet to free, with the work that is ordered before that.
    doomed: BTreeMap<u64, streams::Progress>,
    page_locked: Table<page_locked::PageLocked>,
}

fn new_handle() -> Handle {
    // 0, 1 and 2 stand for the default streams.
    static NEXT: AtomicUsize = AtomicUsize::new(3);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn dead_handle() -> Error {
    Status::InvalidHandle.because("the handle is not a live one of its kind")
}

/// Objects of one kind, each with the context that it is in.
struct Table<T>(BTreeMap<Handle, (Handle, T)>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Table<T> {
    fn add(&mut self, context: Handle, object: T) -> Handle {
        let handle = new_handle();
        self.0.insert(handle, (context, object));
        handle
    }

    fn entry(&mut self, handle: Handle) -> Result<&mut (Handle, T)> {
        self.0.get_mut(&handle).ok_or_else(dead_handle)
    }

    fn get(&mut self, handle: Handle) -> Result<&mut T> {
        self.entry(handle).map(|(_, object)| object)
    }

    /// The object, which must be in `context`.
    fn within(&mut self, context: Handle, handle: Handle) -> Result<&mut T> {
        let (own, object) = self.entry(handle)?;
        Status::InvalidHandle.unless(*own == context, "the handle is not of the thread's current context")?;
        Ok(object)
    }

    fn all(&self, context: Handle) -> impl Iterator<Item = (Handle, &T)> {
        self.0.iter().filter(move |(_, (own, _))| *own == context).map(|(handle, (_, object))| (*handle, object))
    }

    fn remove_if(&mut self, is_gone: impl Fn(Handle, &T) -> bool) {
        self.0.retain(|_, (context, object)| !is_gone(*context, object));
    }

    fn remove(&mut self, handle: Handle) -> Result<T> {
        self.0.remove(&handle).map(|(_, object)| object).ok_or_else(dead_handle)
    }
}
