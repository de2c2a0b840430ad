//! Makes each command ready to be captured, and finds the places at which its copies can be recorded.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use ash::vk;
use spv_instrument_report::CommandKind;

use super::{arguments::Pass, recorder::Recorder};
use crate::{
    capture::{self, Candidate, Copies, Copy, Work},
    checks::{Command, shadow::Event},
    state::{Fixed, Point, RenderPass, Target, Targets},
};

/// Storage buffers are copied before every render pass that may write them, while they are no larger than this together.
const MOST_EARLY_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct Capturing {
    pub candidates: Vec<Arc<Candidate>>,
    /// The copies from before the render pass, and those for after it.
    before: Copies,
    pub after: Copies,
    /// All that have been recorded.
    pub recorded: Vec<Arc<Copy>>,
    targets: Option<Targets>,
    has_drawn: bool,
}

impl Recorder {
    /// Call it after [`prepare`](Self::prepare), with the arguments of that command.
    ///
    /// # Safety
    /// The command is about to be recorded.
    #[inline]
    pub unsafe fn capture(&mut self, kind: CommandKind, point: Point, work: impl FnOnce() -> Work) {
        if self.state.context.captures() {
            // SAFETY: the same as this function requires.
            unsafe { self.add_candidate(kind, point, work()) };
        }
    }

    /// # Safety
    /// The command is about to be recorded.
    #[inline(never)]
    unsafe fn add_candidate(&mut self, kind: CommandKind, point: Point, work: Work) {
        let (state, contents) = (&*self.state, &mut self.contents);
        let (command, capturing) = (
            Command {
                state,
                bound: &self.bound,
                log: &contents.log,
                point,
                traced: 0,
            },
            &mut contents.capturing,
        );
        let is_first =
            point == Point::Graphics && !std::mem::replace(&mut capturing.has_drawn, true);
        if contents.has_panicked
            || state.context.settings.only.is_some()
                && !command
                    .shaders()
                    .iter()
                    .any(|shaders| shaders.is_selected())
        {
            return;
        }
        let index = contents.next_command.saturating_sub(1);
        let mut candidate = Candidate::new(&command, (kind, index), work);
        (candidate.targets, candidate.is_first) = (capturing.targets.clone(), is_first);
        match (&candidate.work, point) {
            (Work::Other(_), _) => {}
            (_, Point::Graphics) => {
                candidate.copy(state, &mut capturing.after, Some(&capturing.before))
            }
            _ if contents.arguments.pass != Pass::Outside => {
                candidate.work = Work::Other("it runs within a render pass")
            }
            _ => {
                let mut copies = Copies::default();
                candidate.copy(state, &mut copies, None);
                // SAFETY: no render pass is open, and the recording keeps the copies.
                unsafe { capture::record(&state.context.ash, self.handle, &copies.waiting) };
                capturing.recorded.append(&mut copies.waiting);
            }
        }
        let candidate = Arc::new(candidate);
        if let Some(Event::Command(scripted)) = contents.draft.script.events.last_mut() {
            scripted.candidate = Some(Arc::clone(&candidate));
        }
        capturing.candidates.push(candidate);
    }

    /// The state that commands set, where it is followed.
    pub fn fixed(&mut self) -> Option<&mut Fixed> {
        self.state
            .context
            .captures()
            .then(|| &mut **self.bound.fixed.get_or_insert_default())
    }

    /// It is not known yet what the pass will write to, so all storage buffers are copied if they are few.
    ///
    /// # Safety
    /// The command that begins a render pass is about to be recorded.
    pub unsafe fn capture_before_pass(
        &mut self,
        targets: impl FnOnce(&crate::state::State) -> Option<Targets>,
    ) {
        let (state, capturing) = (&*self.state, &mut self.contents.capturing);
        if !state.context.captures() || self.contents.arguments.pass != Pass::Outside {
            return;
        }
        (capturing.targets, capturing.has_drawn, capturing.before) =
            (targets(state), false, Copies::default());
        let all = if state.has_storing_draws.load(Relaxed) && capturing.targets.is_some() {
            state.buffers.reachable()
        } else {
            Vec::new()
        };
        if all
            .iter()
            .fold(0, |total: u64, (_, size, _)| total.saturating_add(*size))
            <= MOST_EARLY_BYTES
        {
            for (buffer, size) in all
                .into_iter()
                .filter_map(|(handle, size, _)| Some((state.objects.get(handle)?, size)))
            {
                // A buffer that is left out is copied after the pass.
                let _ = capturing.before.buffer(state, &buffer, 0..size);
            }
        }
        // SAFETY: no render pass is open, and the recording keeps the copies.
        unsafe { capture::record(&state.context.ash, self.handle, &capturing.before.waiting) };
        capturing.recorded.append(&mut capturing.before.waiting);
    }

    pub(super) fn capture_subpass(&mut self, pass: &RenderPass, subpass: u32) {
        if subpass > 0 {
            self.contents.capturing.targets = pass.targets(subpass, &[]);
        }
    }

    /// # Safety
    /// The command buffer is recording, outside any render pass.
    pub(super) unsafe fn capture_after_pass(&mut self) {
        let capturing = &mut self.contents.capturing;
        let mut copies = std::mem::take(&mut capturing.after).waiting;
        // SAFETY: no render pass is open, and the recording keeps the copies.
        unsafe { capture::record(&self.state.context.ash, self.handle, &copies) };
        capturing.recorded.append(&mut copies);
    }
}

/// The targets of a dynamic render pass, unless it only resumes one.
///
/// # Safety
/// `info` is valid.
pub unsafe fn targets_of(
    state: &crate::state::State,
    info: &vk::RenderingInfo<'_>,
) -> Option<Targets> {
    let target = |attachment: Option<&vk::RenderingAttachmentInfo<'_>>| {
        let attachment = attachment?;
        let crate::state::Details::View(view) = state.objects.get(attachment.image_view)?.details
        else {
            return None;
        };
        let clear = if attachment.load_op == vk::AttachmentLoadOp::CLEAR {
            // SAFETY: the union is four words, and the attachment's value is set where it is cleared.
            Some(unsafe { attachment.clear_value.color.uint32 })
        } else {
            None
        };
        Some(Target {
            format: vk::Format::from_raw(view.format.0 as i32),
            samples: view.samples,
            clear,
        })
    };
    // SAFETY: a valid `info` has so many colour attachments, and its other two are null or valid.
    (!info.flags.contains(vk::RenderingFlags::RESUMING)).then(|| unsafe {
        Targets {
            colors: crate::ffi::array(info.p_color_attachments, info.color_attachment_count)
                .iter()
                .map(|color| target(Some(color)))
                .collect(),
            depth: target(info.p_depth_attachment.as_ref()),
            stencil: target(info.p_stencil_attachment.as_ref()),
        }
    })
}
