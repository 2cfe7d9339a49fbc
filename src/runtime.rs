//! Threads, the clock, and stopping.
//!
//! One thread runs all asynchronous work. It spends tens of microseconds on a request, and waking
//! a second thread would cost as much again. Anything that takes longer goes to [`offload`].

use std::future::Future;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, panic, thread};

use nitrox_language::snql::STACK_BYTES;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

pub(crate) fn block_on<F: Future<Output: Send>>(start: impl FnOnce() -> F + Send) -> io::Result<F::Output> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let output = thread::scope(|scope| {
        let main = thread::Builder::new().name("nitrox".to_owned()).stack_size(STACK_BYTES);
        let main = main.spawn_scoped(scope, || runtime.block_on(start()))?;
        Ok(main.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
    });
    // Work that nobody waits for any more, such as a download, must not hold up the exit.
    runtime.shutdown_background();
    output
}

/// Keeps this thread, and those that it starts, from taking the processor at once when they are woken. ClickHouse and
/// HTTP clients write a message in several pieces, and one that shares a core would be interrupted after each.
#[allow(unsafe_code, reason = "calls the C library")]
pub(crate) fn let_senders_finish() {
    // SAFETY: 0 is the calling thread, and the parameters outlive the call. A refusal only costs some speed.
    #[cfg(target_os = "linux")]
    unsafe {
        // Any other policy is the operator's choice.
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}

/// Runs `work` on another thread.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| panic::resume_unwind(error.into_panic()))
}

/// Runs `work` on another thread if its input of `bytes` is large enough to hold up other requests.
pub(crate) async fn offload<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    const LARGE: usize = 256 << 10;
    if bytes < LARGE { work() } else { blocking(work).await }
}

/// Makes room for `more` bytes in a buffer that can reach `limit`. Doubling a large one could ask for
/// twice the limit, beside the old copy.
pub(crate) fn reserve(buffer: &mut Vec<u8>, more: usize, limit: usize) {
    let length = buffer.len() + more;
    if length > buffer.capacity() && length > limit / 8 {
        buffer.reserve_exact(limit.max(length) - buffer.len());
    }
}

/// For values that stay sound when a thread panics while it holds them.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Unix seconds.
pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Asks every role in the process to finish what it is doing and return.
#[derive(Clone)]
pub(crate) struct Stop(watch::Sender<bool>);

impl Stop {
    /// One that SIGTERM and SIGINT request.
    pub(crate) fn on_signal() -> io::Result<Self> {
        let stop = Self(watch::Sender::new(false));
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let (mut signals, stop) = (signal(kind)?, stop.clone());
            tokio::spawn(async move { signals.recv().await.map(|()| stop.request()) });
        }
        Ok(stop)
    }

    pub(crate) fn request(&self) {
        self.0.send_replace(true);
    }

    pub(crate) fn is_requested(&self) -> bool {
        *self.0.borrow()
    }

    /// Returns false, at once, if a stop is requested.
    pub(crate) async fn sleep(&self, duration: Duration) -> bool {
        tokio::time::timeout(duration, self.requested()).await.is_err()
    }

    pub(crate) async fn requested(&self) {
        // It fails only without a sender, and `self` is one.
        let _ = self.0.subscribe().wait_for(|requested| *requested).await;
    }
}
