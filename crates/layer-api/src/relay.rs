//! Carries reports from every process under `exec` to `exec` itself.
//!
//! A client sends a secret and then one [`Report`] a line. After the first, and after one
//! with lines, it waits for a byte that says whether an error in it stood. So a finding is printed
//! before the call that found it returns, and no crash loses it.

use std::{
    hash::{BuildHasher, RandomState},
    io::{self, BufRead, BufReader, Read, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use interprocess::local_socket::{
    GenericNamespaced, Listener, ListenerOptions, Stream, prelude::*,
};

use crate::{Report, Work};

/// The environment variable that holds the address of `exec`.
pub const VARIABLE: &str = "SPV_INSTRUMENT_RELAY";

/// `exec`'s end.
pub struct Server {
    listener: Listener,
    /// The socket's name, which other users can list, and a secret, which they cannot.
    address: String,
}

impl Server {
    /// Listens under a new name.
    pub fn new() -> io::Result<Self> {
        let random = || RandomState::new().hash_one(0);
        let name = format!("spv-instrument-{:016x}", random());
        let options = ListenerOptions::new().name(name.as_str().to_ns_name::<GenericNamespaced>()?);
        Ok(Self {
            listener: options.create_sync()?,
            address: format!("{name} {:016x}", random()),
        })
    }

    /// The value for [`VARIABLE`].
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Gives each report to `receive`, on other threads, until the process ends. It answers
    /// whether the report has an error that is not suppressed.
    pub fn spawn(self, receive: impl Fn(Report) -> bool + Send + Sync + 'static) -> Clients {
        let (receive, clients) = (Arc::new(receive), Clients::default());
        let counted = clients.clone();
        thread::spawn(move || {
            for stream in self.listener.incoming().flatten() {
                let (address, receive) = (self.address.clone(), Arc::clone(&receive));
                let clients = counted.clone();
                thread::spawn(move || {
                    if has_secret(&stream, &address) {
                        clients.0.fetch_add(1, SeqCst);
                        serve(&stream, &*receive);
                        clients.0.fetch_sub(1, SeqCst);
                    }
                });
            }
        });
        clients
    }
}

/// Counts the processes whose reports have not all been received.
#[derive(Clone, Default)]
pub struct Clients(Arc<AtomicUsize>);

impl Clients {
    /// Whether there is any.
    pub fn any(&self) -> bool {
        self.0.load(SeqCst) > 0
    }
}

fn has_secret(mut stream: &Stream, address: &str) -> bool {
    let mut secret = vec![0; address.len()];
    stream.read_exact(&mut secret).is_ok() && secret == address.as_bytes()
}

fn serve(mut stream: &Stream, receive: &impl Fn(Report) -> bool) {
    let mut work = Work::Read;
    for (number, line) in BufReader::new(stream)
        .lines()
        .map_while(Result::ok)
        .enumerate()
    {
        let Ok(mut report) = serde_json::from_str::<Report>(&line) else {
            // The process died while it wrote this.
            work = Work::Pending;
            break;
        };
        work = report.work.take().unwrap_or(work);
        let is_awaited = number == 0 || !report.lines.is_empty();
        let has_error = receive(report);
        if is_awaited {
            // A process that has gone shows as the end of its lines.
            let _ = stream.write_all(&[has_error.into()]);
        }
    }
    if let Some(notice) = work.final_notice() {
        receive(Report {
            lines: vec![notice.into()],
            ..Report::default()
        });
    }
}

/// The layer's end.
pub struct Client(Stream);

impl Client {
    /// Connects, and sends an empty report to say that the layer is loaded.
    pub fn connect(address: &str) -> io::Result<Self> {
        let name = address.split(' ').next().unwrap_or_default();
        let mut client = Self(Stream::connect(name.to_ns_name::<GenericNamespaced>()?)?);
        client.0.write_all(address.as_bytes())?;
        client.send(&Report::default())?;
        client.answer()?;
        Ok(client)
    }

    /// Returns once `exec` has written the report's lines, with whether it printed an error.
    pub fn send(&mut self, report: &Report) -> io::Result<bool> {
        let mut line = serde_json::to_vec(report)?;
        line.push(b'\n');
        self.0.write_all(&line)?;
        Ok(!report.lines.is_empty() && self.answer()?)
    }

    fn answer(&mut self) -> io::Result<bool> {
        let mut answer = [0];
        self.0.read_exact(&mut answer)?;
        Ok(answer != [0])
    }
}
