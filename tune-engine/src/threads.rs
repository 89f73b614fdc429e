//! Work on several threads.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};

/// Runs `work` on every item at once, and gives the first error.
pub fn on_each<T: Send, E: Send>(items: &mut [T], work: impl Fn(&mut T) -> Result<(), E> + Sync) -> Result<(), E> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter_mut().map(|item| scope.spawn(|| work(item))).collect();
        let mut results = threads.into_iter().map(|thread| thread.join());
        results.try_for_each(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Has each worker take the next item until none is left, and gives the results in the order of the items.
pub fn share<W: Send, T: Sync, R: Send>(workers: &mut [W], all: &[T], work: impl Fn(&mut W, &T) -> R + Sync) -> Vec<R> {
    let (queue, results) = (Mutex::new(all.iter().enumerate()), Mutex::new(BTreeMap::new()));
    let next = || locked(&queue).next();
    let Ok(()) = on_each::<_, Infallible>(workers, |worker| {
        while let Some((position, item)) = next() {
            let result = work(worker, item);
            locked(&results).insert(position, result);
        }
        Ok(())
    });
    std::mem::take(&mut *locked(&results)).into_values().collect()
}

/// Starts `work` on a thread that nobody need wait for.
pub fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> mpsc::Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || _ = sender.send(work()));
    receiver
}

/// Locks a mutex. A thread that panicked with it passes its panic on when it is joined.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
