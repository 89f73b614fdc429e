//! The queue: a stream on a device, and the state that its launches share.

use crate::backend::{Order, Stream, Use};
use crate::calibration::Calibration;
use crate::device::DeviceExt;
use crate::launch::state::State;
use crate::{Device, Error, ErrorKind, Result};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;
use tune_core::variables::Variable;

/// An in-order, asynchronous queue of work on one device.
///
/// Clones share the queue, its buffers and its compiled kernels, and any thread may launch on one. The steps of one
/// call are enqueued together, never among another's.
#[derive(Clone)]
pub struct Queue(Arc<Inner>);

struct Inner {
    state: Mutex<State>,
    stream: Box<dyn Stream>,
    /// Orders this queue's work with that of other queues, if any can use the same memory. It is dropped after
    /// `stream`, which waits for its work.
    order: Option<Box<dyn Order>>,
    device: Device,
    /// Held while work is timed. It is known once that has first been done.
    calibration: Mutex<Option<Calibration>>,
}

impl Queue {
    /// Opens the device that `TUNE_DEVICE` [names](Device::find), or else the best one.
    pub fn open() -> Result<Self> {
        Self::on(&Device::find(&Variable::Device.value().unwrap_or_default().to_string_lossy())?)
    }

    /// Opens a new queue on `device`.
    pub fn on(device: &Device) -> Result<Self> {
        Ok(Self::from_stream(device.clone(), device.adapter().open(false)?, None))
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Waits for all work that has been enqueued.
    pub fn finish(&self) -> Result<()> {
        match &self.0.order {
            Some(order) => order.finish(&|| self.stream().finish()),
            None => self.stream().finish(),
        }
    }

    /// Calls `enqueue`, waits for what it puts on this queue, and gives the device's time for that: from the start of
    /// the first command to the end of the last. Earlier work does not count.
    ///
    /// ```no_run
    /// # fn saxpy(_: &tune_runtime::Queue) -> tune_runtime::Result<()> { Ok(()) }
    /// # let queue = tune_runtime::Queue::open()?;
    /// saxpy(&queue)?; // The first launch also compiles.
    /// println!("{:?}", queue.time(|| saxpy(&queue))?);
    /// # Ok::<(), tune_runtime::Error>(())
    /// ```
    ///
    /// The first call takes some milliseconds to check the device's clock. The host's stands in for one that is wrong,
    /// and for that of an `ocl` queue without profiling. It is an error to time a queue that is being timed.
    pub fn time(&self, enqueue: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let mut known = match self.0.calibration.try_lock() {
            Ok(known) => known,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => {
                return Err(Error::new(ErrorKind::Argument, "this queue is being timed already"));
            }
        };
        let calibration = known.map_or_else(|| Calibration::of(self.stream()), Ok)?;
        *known = Some(calibration);
        let mut enqueue = Some(enqueue);
        calibration.time(self.stream(), &mut || enqueue.take().map_or(Ok(()), |enqueue| enqueue()))
    }

    pub(crate) fn from_stream(device: Device, stream: Box<dyn Stream>, order: Option<Box<dyn Order>>) -> Self {
        Self(Arc::new(Inner { state: Mutex::default(), stream, order, device, calibration: Mutex::default() }))
    }

    /// Calls `enqueue`, whose work makes these `uses` of buffers, in order with other queues' work on them.
    #[inline]
    pub(crate) fn in_order(&self, uses: &[Use], enqueue: impl FnOnce() -> Result<()>) -> Result<()> {
        if let Some(order) = &self.0.order {
            order.before(uses)?;
        }
        // After an error, some of the work may still have been enqueued.
        let outcome = enqueue();
        if let Some(order) = &self.0.order {
            order.after(uses);
        }
        outcome
    }

    #[inline]
    pub(crate) fn stream(&self) -> &dyn Stream {
        &*self.0.stream
    }

    /// Held for a whole call. That keeps two threads from mixing one kernel's arguments, and lets all calls share
    /// scratch memory.
    #[inline]
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(self.device()).finish()
    }
}
