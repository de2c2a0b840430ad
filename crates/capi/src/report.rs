//! Decoded findings.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use spv_instrument_report::{
    Coverage, Decoded, Finding, Line, Manifest, ModuleId, Notice, Severity, Temporaries, decode,
};

use crate::boundary::{
    Result, SpviStatus, bad_input, c_string, destroy, handle, handle_output, many, one, status,
    value,
};
use crate::manifest::SpviManifest;

/// How much a line matters. Later releases may add more.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum SpviLevel {
    /// No finding: something was not checked, or records were lost.
    Notice = 0,
    /// Output that the user asked for: a printf or a breakpoint.
    Info = 1,
    /// Legal or harmless on some devices, but likely a bug.
    Warning = 2,
    /// Undefined behaviour, or a break.
    Error = 3,
}

/// A finding or a notice. Later releases may add fields at the end. A string that does not apply is
/// empty, and a number 0.
#[repr(C)]
pub struct SpviLine {
    /// How much it matters.
    pub level: SpviLevel,
    /// The `index` of its command.
    pub command_index: u32,
    /// The line in `file`, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The source file, as the compiler named it.
    pub file: *const c_char,
    /// The check's name.
    pub check: *const c_char,
    /// What happened, or a printf's text.
    pub message: *const c_char,
    /// The rule that was broken.
    pub vuid: *const c_char,
    /// The whole diagnostic as the command line prints it, without colour.
    pub text: *const c_char,
    /// Every field as one JSON object, as `--format json` prints it.
    pub json: *const c_char,
}

/// A line with the strings that it points to.
struct OwnedLine {
    view: SpviLine,
    _strings: [CString; 6],
}

// SAFETY: the pointers lead into the line's own strings, which never change.
unsafe impl Send for OwnedLine {}
// SAFETY: the same.
unsafe impl Sync for OwnedLine {}

impl OwnedLine {
    fn new(line: &Line) -> Self {
        let (finding, check, message) = match line {
            Line::Finding(finding) => (Some(&**finding), Some(finding.check), &*finding.message),
            Line::Notice(notice) => (None, notice.check, &*notice.message),
            _ => (None, None, ""),
        };
        let source = finding.and_then(|finding| finding.source.as_ref());
        let strings = [
            source.map_or("", |source| &source.file),
            check.map_or("", |check| check.name()),
            message,
            finding
                .and_then(|finding| finding.vuid.as_deref())
                .unwrap_or(""),
            &line.to_text(false),
            &line.to_json(),
        ]
        .map(c_string);
        let [file, check, message, vuid, text, json] = strings.each_ref().map(|it| it.as_ptr());
        let view = SpviLine {
            level: finding.map_or(SpviLevel::Notice, level),
            command_index: finding.map_or(0, |finding| finding.command.index),
            line: source.map_or(0, |source| source.line),
            column: source.and_then(|source| source.column).unwrap_or(0),
            file,
            check,
            message,
            vuid,
            text,
            json,
        };
        Self {
            view,
            _strings: strings,
        }
    }
}

fn level(finding: &Finding) -> SpviLevel {
    match finding.severity {
        Severity::Info => SpviLevel::Info,
        Severity::Warning => SpviLevel::Warning,
        _ => SpviLevel::Error,
    }
}

/// What a results buffer held: its findings, command by command, and then its notices.
pub struct SpviReport {
    lines: Vec<OwnedLine>,
    coverage: Coverage,
    lcov: OnceLock<CString>,
}

impl SpviReport {
    pub(crate) fn new(decoded: Decoded) -> Self {
        let unknown = decoded.unknown_modules.iter().map(|id| {
            Notice::new(format!(
                "findings may be missing: no manifest was given whose hash ends in {:08x}",
                id.0
            ))
        });
        let notices = decoded.notices.into_iter().chain(unknown).map(Line::from);
        let lines = decoded.findings.into_iter().map(Line::from).chain(notices);
        Self {
            lines: lines.map(|line| OwnedLine::new(&line)).collect(),
            coverage: decoded.coverage,
            lcov: OnceLock::new(),
        }
    }
}

/// A buffer names a module by half of its hash, so two that agree in that half cannot be told apart.
fn by_id<'a>(
    manifests: impl Iterator<Item = Result<&'a Manifest>>,
) -> Result<FxHashMap<ModuleId, &'a Manifest>> {
    let mut known = FxHashMap::default();
    for manifest in manifests {
        let manifest = manifest?;
        let other: &Manifest = known.entry(manifest.hash.id()).or_insert(manifest);
        if other.hash != manifest.hash {
            return Err(bad_input(format!(
                "the hashes {} and {} end alike; give only the manifest of the one that ran",
                other.hash, manifest.hash
            )));
        }
    }
    Ok(known)
}

/// Decodes any results buffer of `size` bytes, such as a copy or a dump, and leaves it unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_decode(
    memory: *const c_void,
    size: usize,
    manifests: *const *const SpviManifest,
    manifest_count: usize,
    report: *mut *mut SpviReport,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let (report, words, manifests) = unsafe {
            let report = handle_output(report, "report")?;
            let manifests = many(manifests, manifest_count, "manifests")?.iter();
            let manifests = manifests.map(|&it| one(it, "manifests").map(|it| &*it.manifest));
            (
                report,
                many(memory.cast(), size / 4, "memory")?,
                by_id(manifests)?,
            )
        };
        let mut decoded =
            decode(words, |module| manifests.get(&module.id).copied()).map_err(bad_input)?;
        Temporaries::default().filter(&mut decoded.findings);
        *report = handle(SpviReport::new(decoded));
        Ok(())
    })
}

/// The line at `index`, or null past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_report_line(
    report: *const SpviReport,
    index: usize,
) -> *const SpviLine {
    value(ptr::null(), || {
        // SAFETY: the host keeps the header's rules for pointers.
        let line = unsafe { one(report, "report") }?.lines.get(index);
        Ok(line.map_or(ptr::null(), |line| &raw const line.view))
    })
}

/// The counts of "coverage" as an lcov tracefile, which is empty without that check.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_report_lcov(report: *const SpviReport) -> *const c_char {
    value(ptr::null(), || {
        // SAFETY: the host keeps the header's rules for pointers.
        let report = unsafe { one(report, "report") }?;
        Ok(report
            .lcov
            .get_or_init(|| c_string(report.coverage.to_lcov()))
            .as_ptr())
    })
}

/// Frees a report and its lines.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_report_destroy(report: *mut SpviReport) {
    // SAFETY: the host keeps the header's rules for handles.
    unsafe { destroy(report) }
}
