//! A stream with its context, which a queue shares with its programs and its memory.
//!
//! The driver's calls act on the thread's current context. That is the host program's to choose, since it is also its
//! current device, so ours is current only within [`Commands::in_context`] and [`Commands::on_stream`].

use super::api::{Address, CAPTURE_STATUS_NONE, RawContext, RawDevice, RawStream, STREAM_NON_BLOCKING};
use super::device::CuDevice;
use super::driver::{Driver, call, with_current};
use crate::{Error, ErrorKind, Result};
use std::cell::RefCell;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`. Null means the first too.
const LEGACY: usize = 1;
const PER_THREAD: usize = 2;

pub struct Commands {
    pub driver: &'static Driver,
    pub device: CuDevice,
    context: RawContext,
    stream: RawStream,
    identity: usize,
    /// Whether launches may be captured into the application's graphs.
    pub allows_graphs: bool,
    /// Keeps the context and the stream alive: an [`OwnStream`], or the application's object.
    owner: Option<Box<dyn Send + Sync>>,
}

// SAFETY: a context and its streams can be used from any thread that has made the context current. `on_stream` keeps
// other threads off a per-thread stream.
unsafe impl Send for Commands {}
// SAFETY: as above, and the driver serialises the calls.
unsafe impl Sync for Commands {}

impl Commands {
    /// A new stream in the device's primary context, which is the one that other libraries use too.
    pub fn open(device: CuDevice) -> Result<Self> {
        let (driver, mut context) = (device.driver, null_mut());
        // SAFETY: the device came from `cuDeviceGet`.
        unsafe { call!(driver, cuDevicePrimaryCtxRetain(&mut context, device.raw)) }?;
        // SAFETY: the context is retained, and stays so until its owner is dropped.
        unsafe { Self::on_new_stream(context, Box::new(PrimaryContext(driver, device.raw)), device) }
    }

    /// A new stream in the same context. It keeps this one alive, so that no other takes its [`identity`].
    pub fn sibling(self: &Arc<Self>) -> Result<Self> {
        // SAFETY: these commands keep their context alive.
        unsafe { Self::on_new_stream(self.context, Box::new(Arc::clone(self)), self.device.clone()) }
    }

    /// # Safety
    /// The context is the device's, and lives as long as `context_owner`.
    unsafe fn on_new_stream(
        context: RawContext,
        context_owner: Box<dyn Send + Sync>,
        device: CuDevice,
    ) -> Result<Self> {
        let (driver, mut stream) = (device.driver, null_mut());
        // SAFETY: the context is live, and the stream is made in it.
        unsafe {
            with_current(driver, context, || call!(driver, cuStreamCreate(&mut stream, STREAM_NON_BLOCKING)))?;
            Ok(Self::new(device, context, stream, Box::new((OwnStream(driver, stream), context_owner))))
        }
    }

    /// # Safety
    /// The stream is the context's, the context is the device's, and both live as long as `owner`.
    pub unsafe fn new(device: CuDevice, context: RawContext, stream: RawStream, owner: Box<dyn Send + Sync>) -> Self {
        let (driver, identity) = (device.driver, identity(context, stream));
        Self { driver, device, context, stream, identity, allows_graphs: false, owner: Some(owner) }
    }

    pub fn identity(&self) -> usize {
        self.identity
    }

    pub fn raw_stream(&self) -> usize {
        self.stream as usize
    }

    /// Whether the stream is being captured, or a capture has failed and not been ended.
    #[inline]
    pub fn is_in_graph(&self) -> Result<bool> {
        let mut status = CAPTURE_STATUS_NONE;
        // SAFETY: the stream is live, and the pointer is to a live integer.
        self.on_stream(|stream| unsafe { call!(self.driver, cuStreamIsCapturing(stream, &mut status)) })?;
        Ok(status != CAPTURE_STATUS_NONE)
    }

    /// False on a thread where the stream's handle means another stream.
    #[inline]
    pub fn is_within_reach(&self) -> bool {
        self.stream.addr() != PER_THREAD || identity(self.context, self.stream) == self.identity
    }

    #[inline]
    pub fn in_context<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the owner keeps the context alive.
        unsafe { with_current(self.driver, self.context, calls) }
    }

    /// Gives `calls` the stream, which is live, with its context current.
    #[inline]
    pub fn on_stream<T>(&self, calls: impl FnOnce(RawStream) -> Result<T>) -> Result<T> {
        if !self.is_within_reach() {
            let message = "this queue is on the per-thread stream of another thread\n\
                           help: make a queue on each thread, or share one on a stream from `new_stream`";
            return Err(Error::new(ErrorKind::Argument, message));
        }
        self.in_context(|| calls(self.stream))
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.on_stream(|stream| unsafe { call!(self.driver, cuStreamSynchronize(stream)) })
    }

    /// Waits for the stream's work in a drop, which may come on any thread. A thread that cannot reach the stream waits
    /// for the whole context.
    pub fn finish_from_any_thread(&self) -> Result<()> {
        match self.is_within_reach() {
            true => self.finish(),
            // SAFETY: the context is current.
            false => self.in_context(|| unsafe { call!(self.driver, cuCtxSynchronize()) }),
        }
    }

    /// # Safety
    /// Both ranges are live device memory, and do not overlap.
    pub unsafe fn copy(&self, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        self.on_stream(|stream| unsafe { call!(self.driver, cuMemcpyDtoDAsync_v2(to, from, bytes, stream)) })
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        let owner = self.owner.take();
        let _ = self.in_context(|| {
            drop(owner);
            Ok(())
        });
    }
}

/// Tells streams apart. Memory is allocated and freed in one stream's order, so only that stream can use it without
/// further care, such as a queue takes of its siblings. The default streams have the same handles in every context, and the per-thread one on every thread.
pub fn identity(context: RawContext, stream: RawStream) -> usize {
    /// The next identity to give out. They count down from the highest address, which no handle has.
    static NEXT: AtomicUsize = AtomicUsize::new(usize::MAX);
    thread_local! {
        /// The identity of this thread's own stream in each context.
        static OWN: RefCell<Vec<(RawContext, usize)>> = const { RefCell::new(Vec::new()) };
    }
    let fresh = || NEXT.fetch_sub(1, Ordering::Relaxed);
    let of_this_thread = |own: &RefCell<Vec<_>>| {
        let known = own.borrow().iter().find(|(of, _)| *of == context).map(|(_, identity)| *identity);
        known.unwrap_or_else(|| {
            let identity = fresh();
            own.borrow_mut().push((context, identity));
            identity
        })
    };
    match stream.addr() {
        0 | LEGACY => context.addr(),
        // A thread that is ending has forgotten its own, and then counts as another.
        PER_THREAD => OWN.try_with(of_this_thread).unwrap_or_else(|_| fresh()),
        own => own,
    }
}

/// A stream that we made.
struct OwnStream(&'static Driver, RawStream);

// SAFETY: as for `Commands`.
unsafe impl Send for OwnStream {}
// SAFETY: it has no methods.
unsafe impl Sync for OwnStream {}

impl Drop for OwnStream {
    fn drop(&mut self) {
        // SAFETY: the stream is ours, and is not used again. The driver frees it once its work is done.
        let _ = unsafe { call!(self.0, cuStreamDestroy_v2(self.1)) };
    }
}

/// Our reference to a device's primary context.
struct PrimaryContext(&'static Driver, RawDevice);

impl Drop for PrimaryContext {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and is not used again.
        let _ = unsafe { call!(self.0, cuDevicePrimaryCtxRelease_v2(self.1)) };
    }
}
