//! The application's debug-utils messengers.

use std::{
    ffi::CString,
    time::{Duration, Instant},
};

use ash::vk::{
    self, DebugUtilsMessageSeverityFlagsEXT as Severities, DebugUtilsMessageTypeFlagsEXT as Types,
};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use spv_instrument_report::{Line, Severity};

use super::repeats;
use spv_instrument_checker::Registry;

const TYPE: Types = Types::VALIDATION;

pub struct Messengers {
    instance: vk::Instance,
    submit: Option<vk::PFN_vkSubmitDebugUtilsMessageEXT>,
    /// What each one listens for.
    listening: Registry<vk::DebugUtilsMessengerEXT, Severities>,
    waiting: Mutex<Waiting>,
}

/// The lines that wait for a thread of the application's.
#[derive(Default)]
struct Waiting {
    lines: Vec<Line>,
    /// How many of them were printed instead, and when the first of the rest came.
    printed: usize,
    since: Option<Instant>,
    /// A bug in many commands is told once in each place.
    told: FxHashSet<u64>,
}

impl Messengers {
    /// `submit` is the next layer's function.
    pub fn new(
        instance: vk::Instance,
        submit: Option<vk::PFN_vkSubmitDebugUtilsMessageEXT>,
    ) -> Self {
        Self {
            instance,
            submit,
            listening: Registry::new(),
            waiting: Mutex::default(),
        }
    }

    pub fn add(
        &self,
        handle: vk::DebugUtilsMessengerEXT,
        info: &vk::DebugUtilsMessengerCreateInfoEXT<'_>,
    ) {
        if info.message_type.contains(TYPE) {
            self.listening.insert(handle, info.message_severity);
        }
    }

    pub fn remove(&self, handle: vk::DebugUtilsMessengerEXT) {
        self.listening.remove(handle);
    }

    /// Whether any messenger would be given `line`.
    pub fn want(&self, line: &Line) -> bool {
        let listening = self.listening.values();
        self.submit.is_some()
            && listening
                .iter()
                .any(|wanted| wanted.contains(severity(line)))
    }

    /// Keeps the lines that a messenger wants.
    pub fn hold(&self, lines: Vec<Line>) {
        for line in lines.into_iter().filter(|line| self.want(line)) {
            let mut waiting = self.waiting.lock();
            if waiting.told.len() == repeats::MAX_KEPT {
                waiting.told.clear();
            }
            let place = match &line {
                Line::Finding(finding) => repeats::place(finding),
                _ => None,
            };
            if place.is_none_or(|place| waiting.told.insert(place)) {
                waiting.since.get_or_insert_with(Instant::now);
                waiting.lines.push(line);
            }
        }
    }

    pub fn send_waiting(&self) {
        let lines = {
            let mut waiting = self.waiting.lock();
            (waiting.printed, waiting.since) = (0, None);
            std::mem::take(&mut waiting.lines)
        };
        lines.iter().for_each(|line| self.send(line));
    }

    /// The lines that have waited for `patience`, each once. They go on waiting.
    pub fn overdue(&self, patience: Duration) -> Vec<Line> {
        let mut waiting = self.waiting.lock();
        if waiting
            .since
            .take_if(|since| since.elapsed() >= patience)
            .is_none()
        {
            return Vec::new();
        }
        let count = waiting.lines.len();
        let first = std::mem::replace(&mut waiting.printed, count);
        waiting.lines[first..].to_vec()
    }

    /// Whether every line has been sent, or was overdue.
    pub fn is_idle(&self) -> bool {
        self.waiting.lock().since.is_none()
    }

    fn send(&self, line: &Line) {
        let Some(submit) = self.submit.filter(|_| self.want(line)) else {
            return;
        };
        let id = match line {
            Line::Finding(finding) => finding
                .vuid
                .clone()
                .unwrap_or(format!("spv-instrument-{}", finding.check)),
            _ => "spv-instrument-notice".to_owned(),
        };
        // Text output escapes control characters, so neither string holds a zero.
        let [id, message] =
            [id, line.to_text(false)].map(|text| CString::new(text).unwrap_or_default());
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default()
            .message_id_name(&id)
            .message(&message);
        // SAFETY: a live messenger means a live instance with the extension.
        unsafe { submit(self.instance, severity(line), TYPE, &data) };
    }
}

fn severity(line: &Line) -> Severities {
    match line {
        Line::Finding(finding) if finding.severity == Severity::Error => Severities::ERROR,
        Line::Finding(finding) if finding.severity == Severity::Info => Severities::INFO,
        _ => Severities::WARNING,
    }
}
