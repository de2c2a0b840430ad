//! Where a report goes.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anstream::ColorChoice;
use anyhow::{Context, Result};
use spv_instrument_report::Line;

use crate::flags::Format;

/// A standard stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Writes a report. Nothing is buffered, so what was written survives a crash.
pub struct Sink {
    writer: Box<dyn Write + Send>,
    name: String,
    format: Format,
    colour: bool,
}

impl Sink {
    /// A sink on `stream`, in colour where that is a terminal that wants it.
    pub fn stream(stream: Stream, format: Format) -> Self {
        let (choice, writer, name): (_, Box<dyn Write + Send>, _) = match stream {
            Stream::Stdout => {
                let stdout = anstream::stdout();
                (stdout.current_choice(), Box::new(stdout), "standard output")
            }
            Stream::Stderr => {
                let stderr = anstream::stderr();
                (stderr.current_choice(), Box::new(stderr), "standard error")
            }
        };
        Self {
            writer,
            name: name.to_owned(),
            format,
            colour: choice != ColorChoice::Never,
        }
    }

    /// A sink on a new or emptied file.
    pub fn file(path: &Path, format: Format) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::create(path).with_context(|| format!("{name}: cannot write"))?;
        Ok(Self {
            writer: Box::new(file),
            name,
            format,
            colour: false,
        })
    }

    /// Writes a finding, notice, failure or summary in the sink's format.
    pub fn write(&mut self, line: &Line) -> Result<()> {
        let text = match self.format {
            Format::Json => line.to_json(),
            Format::Text => {
                // A blank line sets off each diagnostic that takes several.
                let text = line.to_text(self.colour);
                let set_off = text.contains('\n') && !matches!(line, Line::Summary(_));
                if set_off { text + "\n" } else { text }
            }
        };
        self.print(&text)
    }

    /// Writes `text` as it is, and a line break.
    pub fn print(&mut self, text: &str) -> Result<()> {
        let written = self.writer.write_all(format!("{text}\n").as_bytes());
        unless_reader_left(written).with_context(|| format!("{}: cannot write", self.name))
    }
}

/// A reader such as `head` may stop early. That is no error, and must not change the exit status.
pub fn unless_reader_left(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
