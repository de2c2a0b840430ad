//! The application's debug-utils messengers.

use std::ffi::CString;

use ash::vk::{
    self, DebugUtilsMessageSeverityFlagsEXT as Severities, DebugUtilsMessageTypeFlagsEXT as Types,
};
use spv_instrument_report::{Line, Severity};

use crate::registry::Registry;

const TYPE: Types = Types::VALIDATION;

pub struct Messengers {
    instance: vk::Instance,
    submit: Option<vk::PFN_vkSubmitDebugUtilsMessageEXT>,
    /// What each one listens for.
    listening: Registry<vk::DebugUtilsMessengerEXT, Severities>,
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

    pub fn send(&self, line: &Line) {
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
