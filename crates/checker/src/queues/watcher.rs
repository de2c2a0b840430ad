//! A thread that reads the results for which the application does not ask: it may learn through
//! mapped memory that work is done, or hang, or end at any moment.

use std::{
    sync::{
        Arc, OnceLock, Weak,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::submissions::Queues;
use crate::ffi::guard;

const INTERVAL: Duration = Duration::from_millis(50);
/// How long a submission is pending before it is named, and a line waits for a messenger.
const PATIENCE: Duration = Duration::from_millis(250);
/// How long running work may take to end once the process exits.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// How long reading its results may take. `exit` can be called with a lock of ours held.
const EXIT_READING: Duration = Duration::from_secs(10);

enum Request {
    Stop,
    /// Give running work a moment, and drop this when all is written.
    Finish(Sender<()>),
}

#[derive(Default)]
pub struct Watcher {
    requests: OnceLock<Sender<Request>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Watcher {
    /// Call it when checked work has been submitted.
    pub fn start(&self, queues: &Arc<Queues>) {
        self.requests.get_or_init(|| {
            let ((sender, requests), queues) = (mpsc::channel(), Arc::downgrade(queues));
            let builder = thread::Builder::new().name("spv-instrument".to_owned());
            let run = move || _ = guard(|| run(&queues, &requests));
            // Without the thread, results that the application leaves are reported as unread.
            *self.thread.lock() = with_signals_blocked(|| builder.spawn(run)).ok();
            sender
        });
    }

    /// Returns once the thread has ended.
    pub fn stop(&self) {
        self.request(Request::Stop);
        if let Some(thread) = self.thread.lock().take() {
            // It catches its own panics.
            let _ = thread.join();
        }
    }

    /// Has the thread read what it can and end, as the process exits.
    pub fn finish(&self) {
        let (sender, ended) = mpsc::channel();
        self.request(Request::Finish(sender));
        let _ = ended.recv_timeout(EXIT_GRACE + EXIT_READING);
    }

    fn request(&self, request: Request) {
        if let Some(requests) = self.requests.get() {
            // The thread may have ended already.
            let _ = requests.send(request);
        }
    }
}

fn run(queues: &Weak<Queues>, requests: &Receiver<Request>) {
    loop {
        let request = requests.recv_timeout(INTERVAL);
        match (request, queues.upgrade()) {
            (Err(RecvTimeoutError::Timeout), Some(queues)) => {
                look(&queues, false);
                queues.state.context.observer.flush_overdue(PATIENCE);
            }
            (Ok(Request::Finish(_reply)), Some(queues)) => {
                let deadline = Instant::now() + EXIT_GRACE;
                while look(&queues, false) && Instant::now() < deadline {
                    thread::sleep(Duration::from_millis(2));
                }
                look(&queues, true);
                return queues.state.context.observer.flush_overdue(Duration::ZERO);
            }
            _ => return,
        }
    }
}

/// Reads what can be read, and says whether any work is left.
fn look(queues: &Queues, is_last_chance: bool) -> bool {
    let oldest = queues.look(is_last_chance);
    if let Some(slow) = oldest
        .as_ref()
        .filter(|oldest| oldest.submitted.elapsed() >= PATIENCE)
    {
        queues.state.context.observer.stall(slow.describe());
    }
    oldest.is_some()
}

/// A thread inherits its mask, and the application's signals must go to its own threads.
#[cfg(unix)]
pub fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    use std::{mem::MaybeUninit, ptr};

    let (mut all, mut old) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written by one call before the next reads it.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), old.as_mut_ptr());
        let thread = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, old.as_ptr(), ptr::null_mut());
        thread
    }
}

#[cfg(not(unix))]
pub fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    spawn()
}
