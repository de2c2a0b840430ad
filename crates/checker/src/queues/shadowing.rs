//! Tells the shadow what is submitted, and delivers what it finds.

use std::sync::Arc;

use ash::vk;

use super::{Batch, Queues};
use crate::{
    checks::shadow::{Call, Execution, Stages, Submission, Ticket},
    commands::Executable,
    host::{Results, SubmissionId},
};

impl Queues {
    pub fn note(&self, call: Call) {
        if let Some(shadow) = &self.shadow {
            shadow.note(call);
        }
    }

    /// A batch without command buffers still passes on what its semaphores order.
    pub fn shadow_batch(
        &self,
        queue: vk::Queue,
        batch: &Batch,
        (id, ticket): (SubmissionId, Ticket),
        executions: Vec<Execution>,
    ) {
        let Some(shadow) = &self.shadow else { return };
        let waits = batch
            .waits
            .iter()
            .map(|wait| (wait.semaphore, wait.value, Stages::destination(wait.stages)))
            .collect();
        let signals = batch
            .signals
            .iter()
            .map(|signal| (signal.semaphore, signal.value))
            .collect();
        shadow.submit(Submission {
            id,
            queue,
            waits,
            executions,
            signals,
            ticket,
        });
    }

    /// Notes that the application takes the last execution of `executable` to be over.
    pub(super) fn shadow_reuse(&self, executable: &Executable) {
        if let Some(shadow) = &self.shadow {
            executable
                .take_ticket()
                .into_iter()
                .for_each(|ticket| shadow.note(Call::Over(ticket)));
        }
    }

    pub(super) fn shadow_resubmission(&self, executables: &[Arc<Executable>]) {
        executables
            .iter()
            .filter(|executable| !executable.simultaneous)
            .for_each(|executable| self.shadow_reuse(executable));
    }

    /// Writes `results` with what the shadow can now judge. Other submissions' findings go first, since
    /// these results say that nothing of theirs is outstanding.
    pub(super) fn write(&self, mut results: Results) {
        for mut judged in self.shadow.iter().flat_map(|shadow| shadow.advance()) {
            if judged.submission == results.submission {
                results.findings.append(&mut judged.findings);
                results.notices.append(&mut judged.notices);
                results.to_capture.append(&mut judged.to_capture);
            } else {
                self.hand_over(judged);
            }
        }
        self.hand_over(results);
    }

    pub(super) fn hand_over(&self, mut results: Results) {
        crate::capture::write(&self.state, &mut results);
        self.state.context.observer.results(results);
    }
}
