//! A thread that sends to `exec` what the application's calls do not wait for.

use std::{
    sync::mpsc::{self, SyncSender},
    thread::{self, JoinHandle},
};

use parking_lot::Mutex;
use spv_instrument_checker::{ffi::guard, with_signals_blocked};

pub struct Sender(Mutex<Option<(SyncSender<()>, JoinHandle<()>)>>);

impl Sender {
    /// Starts a thread that calls `send` after each [`wake`](Self::wake).
    pub fn spawn(send: impl Fn() + Send + 'static) -> Option<Self> {
        let (wakes, woken) = mpsc::sync_channel(1);
        let run = move || woken.iter().for_each(|()| _ = guard(&send));
        let builder = thread::Builder::new().name("spv-instrument".to_owned());
        let thread = with_signals_blocked(|| builder.spawn(run)).ok()?;
        Some(Self(Mutex::new(Some((wakes, thread)))))
    }

    pub fn wake(&self) {
        if let Some((wakes, _)) = &*self.0.lock() {
            // A full channel means that it is about to run anyway.
            let _ = wakes.try_send(());
        }
    }

    /// Returns once the thread has ended.
    pub fn stop(&self) {
        let running = self.0.lock().take();
        if let Some((wakes, thread)) = running {
            drop(wakes);
            // It catches its own panics.
            let _ = thread.join();
        }
    }
}
