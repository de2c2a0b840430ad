//! A private X server for the applications that open a window.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};

use crate::cache;
use crate::setup::Stack;

/// An unpacked Xvfb.
pub struct Xvfb {
    usr: PathBuf,
    program: PathBuf,
}

/// A running server, stopped on drop.
pub struct Display {
    server: Child,
    name: String,
}

impl Xvfb {
    /// Xvfb starts `xkbcomp` from a folder that is built in, so this makes a copy that starts it
    /// from its working folder.
    pub fn new(usr: &Path) -> Result<Self> {
        let original = usr.join("bin/Xvfb");
        let folder = cache::entry("apps-xvfb", &original.to_string_lossy(), |folder| {
            let (built_in, here) = (b"\0/usr/bin\0", b"\0./././/.\0");
            let mut bytes = fs::read(&original)?;
            let at = bytes.windows(here.len()).position(|text| text == built_in);
            let at = at.context("Xvfb does not name the folder of xkbcomp")?;
            bytes[at..][..here.len()].copy_from_slice(here);
            fs::copy(&original, folder.join("Xvfb"))?;
            Ok(fs::write(folder.join("Xvfb"), bytes)?)
        })?;
        Ok(Self {
            usr: usr.to_owned(),
            program: folder.join("Xvfb"),
        })
    }

    /// Starts a server on a free display, and waits until it listens.
    pub fn start(&self) -> Result<Display> {
        let mut libraries = Stack::default();
        libraries.add(&self.usr);
        let mut command = libraries.command(&self.program)?;
        command
            .args(["-displayfd", "1", "-nolisten", "tcp", "-noreset"])
            .args(["-screen", "0", "1024x768x24", "-xkbdir"])
            .arg(self.usr.join("share/X11/xkb"))
            .current_dir(self.usr.join("bin"));
        let mut server = command.stdout(Stdio::piped()).spawn()?;
        let numbers = server.stdout.take().context("Xvfb has no output")?;
        let mut display = Display {
            server,
            name: ":".to_owned(),
        };
        let read = BufReader::new(numbers).read_line(&mut display.name)?;
        ensure!(read > 0, "Xvfb did not start");
        Ok(display)
    }
}

impl Display {
    pub fn name(&self) -> &str {
        self.name.trim_end()
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        // Either fails only if the server has ended already.
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
