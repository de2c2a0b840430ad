//! Carries reports from every process under `exec` to `exec` itself.
//!
//! A client sends a secret and then one [`Report`] a line, and waits after each for a byte that
//! says whether an error in it stood. So a finding is printed before the call that found it
//! returns, and no crash loses it.

use std::{
    hash::{BuildHasher, RandomState},
    io::{self, BufRead, BufReader, Read, Write},
    sync::Arc,
    thread,
};

use interprocess::local_socket::{
    GenericNamespaced, Listener, ListenerOptions, Stream, prelude::*,
};

use crate::Report;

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
    pub fn spawn(self, receive: impl Fn(Report) -> bool + Send + Sync + 'static) {
        let receive = Arc::new(receive);
        thread::spawn(move || {
            for stream in self.listener.incoming().flatten() {
                let (address, receive) = (self.address.clone(), Arc::clone(&receive));
                thread::spawn(move || serve(&stream, &address, &*receive));
            }
        });
    }
}

fn serve(mut stream: &Stream, address: &str, receive: &impl Fn(Report) -> bool) -> io::Result<()> {
    let mut secret = vec![0; address.len()];
    stream.read_exact(&mut secret)?;
    if secret == address.as_bytes() {
        for line in BufReader::new(stream).lines() {
            let has_error = receive(serde_json::from_str(&line?)?);
            stream.write_all(&[has_error.into()])?;
        }
    }
    Ok(())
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
        Ok(client)
    }

    /// Returns once `exec` has written the report, with whether it printed an error.
    pub fn send(&mut self, report: &Report) -> io::Result<bool> {
        let mut line = serde_json::to_vec(report)?;
        line.push(b'\n');
        self.0.write_all(&line)?;
        let mut answer = [0];
        self.0.read_exact(&mut answer)?;
        Ok(answer != [0])
    }
}
