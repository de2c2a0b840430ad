//! `vertex-fetch`: how many elements each vertex binding holds at a draw.

use spv_instrument_report::{FetchLimit, Finding, Gap, Notice};
use spv_instrument_runtime::FetchPlan;

use super::subject::{Command, Origin};
use crate::state::{Shaders, VertexBuffer, VertexSource};

/// What one command buffer keeps from draw to draw.
#[derive(Default)]
pub struct Limits {
    /// For dynamic vertex input, with the generation of the state that it was made from.
    plan: Option<(u64, FetchPlan)>,
    limits: Vec<FetchLimit>,
}

impl Limits {
    #[inline]
    pub fn of(&mut self, draw: &Command<'_>) -> &[FetchLimit] {
        let (shaders, vertex) = (draw.shaders(), &draw.bound.vertex);
        let robust = shaders.robust_fetch;
        let Some(first) = shaders
            .first()
            .filter(|_| draw.state.context.settings.strict || !robust)
        else {
            return &[];
        };
        let (plan, dynamic_strides) = match first.vertex_source {
            Some(VertexSource::Pipeline {
                dynamic_strides, ..
            }) => (&first.fetch_plan, dynamic_strides),
            _ => {
                self.plan
                    .take_if(|(generation, _)| *generation != vertex.generation);
                let make = || {
                    (
                        vertex.generation,
                        vertex.input.plan(Shaders::vertex_inputs(shaders.modules())),
                    )
                };
                (&self.plan.get_or_insert_with(make).1, true)
            }
        };
        let limits = plan.limits(|number| vertex.range(number, dynamic_strides));
        self.limits.clear();
        limits.for_each(|limit| {
            self.limits
                .push(if robust { limit.robust() } else { limit })
        });
        &self.limits
    }
}

/// Says what generated commands leave unchecked, if anything.
pub fn gap_of_generated(draw: &Command<'_>) -> Option<Gap> {
    if Shaders::vertex_inputs(draw.shaders().modules()).is_empty() {
        return None;
    }
    let message = "vertex-fetch is off in generated commands, which can bind vertex buffers out of the layer's sight";
    draw.state.context.observer.notice(Notice::new(message));
    Some(Gap::CheckOff)
}

pub fn explain(finding: &mut Finding, origin: &Origin<'_>) -> Option<()> {
    let (binding, buffers) = (finding.number("binding")? as u32, &origin.state.buffers);
    let name = match origin.log.vertex_buffer(finding.command.index, binding)? {
        VertexBuffer::Handle(buffer) => origin.state.objects.buffer_name(buffer)?,
        VertexBuffer::Address(address) => buffers.name_at(address)?,
    };
    finding
        .notes
        .push(format!("binding {binding} is buffer `{name}`"));
    Some(())
}
