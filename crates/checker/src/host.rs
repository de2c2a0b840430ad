//! What passes between the checker and the program that holds it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use regex_lite::Regex;
use spv_instrument_core::Options;
use spv_instrument_report::{Checks, Counts, Coverage, Finding, Gaps, Manifest, Notice};
use spv_instrument_runtime::Sizes;

/// How a device is checked.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The instrumenter's options, less those that depend on the device and the pipeline.
    pub options: Options,
    /// Whether what robust access makes legal is a warning, and not left out.
    pub strict: bool,
    /// Only the commands whose pipeline or shader this matches report.
    pub only: Option<Regex>,
    pub sizes: Sizes,
    /// The most memory for `buffer-race` and `uninitialized`.
    pub shadow_bytes: u32,
    /// Whether a thread reads the results for which the application does not wait.
    pub watches: bool,
    /// Whether [`Results`] come with their buffers.
    pub dumps: bool,
    /// If commands with findings are captured: the most memory for the copies that this takes.
    pub capture_bytes: Option<u32>,
    /// Whether mapping memory does not count as writing it, as the host says which buffers it has written.
    pub ignores_mappings: bool,
    /// Whether any shader comes instrumented for the set route.
    pub has_reserved_sets: bool,
}

impl Settings {
    /// The default of [`capture_bytes`](Self::capture_bytes), and the most that a scenario can hold.
    pub const DEFAULT_CAPTURE_BYTES: u32 = 1 << 30;
    /// The default of [`shadow_bytes`](Self::shadow_bytes).
    pub const DEFAULT_SHADOW_BYTES: u32 = 2 << 30;

    /// Whether there is nothing to add to any shader, so that nothing can go unchecked.
    pub fn asks_nothing(&self) -> bool {
        self.options.checks == Checks::NONE && self.options.breakpoints.is_empty()
    }
}

/// Tells the batches of a process apart.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct SubmissionId(u64);

impl SubmissionId {
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// What some work reported.
#[derive(Default)]
pub struct Results {
    /// A slow one is read in parts.
    pub submission: SubmissionId,
    pub findings: Vec<Finding>,
    pub notices: Vec<Notice>,
    pub coverage: Coverage,
    pub dumps: Vec<Dump>,
    /// How many executions of command buffers this is the last of.
    pub finished: u32,
    /// The findings whose commands can now be captured.
    pub(crate) to_capture: Vec<(Arc<crate::capture::Candidate>, Finding)>,
}

/// A results buffer, and the manifests that decode it.
pub struct Dump {
    pub words: Vec<u32>,
    pub manifests: Vec<Arc<Manifest>>,
}

/// Hears what the checker finds, on any thread and with its locks held.
///
/// The first three are called while commands are recorded and pipelines made, and must not wait.
pub trait Observer: Send + Sync {
    /// Something went unchecked. The same notice can come again.
    fn notice(&self, notice: Notice);

    /// Adds to the summary.
    fn count(&self, _counts: Counts) {}

    /// A module was instrumented to these words or, with `None`, was refused.
    fn instrumented(&self, _original: &[u32], _output: Option<(&[u32], &Manifest)>) {}

    /// So many executions are being submitted, with what they leave unchecked.
    fn start(&self, _executions: usize, _gaps: Gaps) {}

    /// Names the submission that is to blame if the process ends now.
    fn stall(&self, _submission: String) {}

    /// Keeps a capture: a name for it, its scenario, and the files beside that. Gives where the scenario is.
    fn capture(
        &self,
        _name: &str,
        _scenario: &str,
        _files: &[(String, Vec<u8>)],
    ) -> std::io::Result<std::path::PathBuf> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    /// What one submission found.
    fn results(&self, results: Results);

    /// This is a thread of the application's, and holds no lock, so the application may be called.
    fn flush(&self) {}

    /// Stands in for [`flush`](Self::flush) where the application has made no call for `_patience`.
    fn flush_overdue(&self, _patience: Duration) {}
}
