//! The structures of arguments, and what Vulkan forbids in them.

use spv_instrument_report::CommandKind as Kind;

use crate::{
    limits::{Grid, Limits},
    state::IndexBuffer,
};

/// The most words in a structure that are judged.
pub(super) const MOST_WORDS: usize = 5;

/// A structure of arguments, with what it is held to.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Draw,
    /// `None` where any indices may be read.
    DrawIndexed(Option<IndexBuffer>),
    Dispatch,
    Mesh {
        has_task_shader: bool,
    },
    NvMesh,
    Trace,
    /// Its counts follow its shader binding tables.
    Trace2,
}

/// What a finding counts as its site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rule {
    IndexRange,
    FirstInstance,
    Groups,
    DrawCount,
}

/// A broken rule.
pub(super) struct Fault {
    pub rule: Rule,
    pub message: String,
    /// The VUID, after the name of its structure or command.
    pub vuid: String,
    pub limit: u64,
}

impl Shape {
    /// The bytes before the words that are judged.
    pub const fn skipped_bytes(self) -> u64 {
        if matches!(self, Self::Trace2) { 88 } else { 0 }
    }

    /// Its name in Vulkan, and the members that are judged.
    pub const fn structure(self) -> (&'static str, &'static [&'static str]) {
        const SIDES: &[&str] = &["width", "height", "depth"];
        match self {
            Self::Draw => (
                "VkDrawIndirectCommand",
                &[
                    "vertexCount",
                    "instanceCount",
                    "firstVertex",
                    "firstInstance",
                ],
            ),
            Self::DrawIndexed(_) => (
                "VkDrawIndexedIndirectCommand",
                &[
                    "indexCount",
                    "instanceCount",
                    "firstIndex",
                    "vertexOffset",
                    "firstInstance",
                ],
            ),
            Self::Dispatch => ("VkDispatchIndirectCommand", &["x", "y", "z"]),
            Self::Mesh { .. } => (
                "VkDrawMeshTasksIndirectCommandEXT",
                &["groupCountX", "groupCountY", "groupCountZ"],
            ),
            Self::NvMesh => (
                "VkDrawMeshTasksIndirectCommandNV",
                &["taskCount", "firstTask"],
            ),
            Self::Trace => ("VkTraceRaysIndirectCommandKHR", SIDES),
            Self::Trace2 => ("VkTraceRaysIndirectCommand2KHR", SIDES),
        }
    }

    /// Whether any arguments can be wrong. `first_instance` says whether that may be other than 0.
    pub const fn can_fail(self, first_instance: bool) -> bool {
        !(first_instance && matches!(self, Self::Draw | Self::DrawIndexed(None)))
    }

    /// The rules that `words` break. Zeros break none.
    #[inline]
    pub fn faults(
        self,
        limits: &Limits,
        first_instance: bool,
        words: [u32; MOST_WORDS],
    ) -> impl Iterator<Item = Fault> {
        let counts = [words[0], words[1], words[2]];
        let instance = |value: u32, rule: &str| {
            (value != 0 && !first_instance).then(|| Fault {
                rule: Rule::FirstInstance,
                message: format!("firstInstance is {value}, but the feature drawIndirectFirstInstance is not enabled"),
                vuid: format!("firstInstance-{rule}"),
                limit: 0,
            })
        };
        let faults = match self {
            Self::Draw => [instance(words[3], "00501"), None],
            Self::DrawIndexed(indices) => [
                indices.and_then(|indices| index_range(indices, counts)),
                instance(words[4], "00554"),
            ],
            Self::Dispatch => [
                grid(
                    limits.dispatch,
                    counts,
                    "workgroups are dispatched",
                    |axis| ["x-00417", "y-00418", "z-00419", ""][axis].to_owned(),
                ),
                None,
            ],
            Self::Mesh {
                has_task_shader: true,
            } => [
                grid(limits.task, counts, "task workgroups are drawn", |axis| {
                    format!("TaskEXT-{:05}", 7322 + axis)
                }),
                None,
            ],
            Self::Mesh { .. } => [
                grid(limits.mesh, counts, "mesh workgroups are drawn", |axis| {
                    format!("TaskEXT-{:05}", 7326 + axis)
                }),
                None,
            ],
            Self::NvMesh => [
                grid(
                    Grid {
                        axes: [limits.nv_tasks.into(); 3],
                        total: u64::MAX,
                    },
                    [words[0], 1, 1],
                    "workgroups are drawn",
                    |_| "taskCount-02175".to_owned(),
                ),
                None,
            ],
            Self::Trace | Self::Trace2 => [
                grid(limits.trace, counts, "rays are traced", |axis| {
                    ["width-03638", "height-03639", "depth-03640", "width-03641"][axis].to_owned()
                }),
                None,
            ],
        };
        faults.into_iter().flatten()
    }
}

/// A culled draw reads no index, whatever range it keeps.
#[inline]
pub(super) fn overruns(indices: &IndexBuffer, [count, instances, first]: [u32; 3]) -> bool {
    u64::from(first) + u64::from(count) > indices.count && count != 0 && instances != 0
}

fn index_range(indices: IndexBuffer, draw: [u32; 3]) -> Option<Fault> {
    let [count, _, first] = draw.map(u64::from);
    overruns(&indices, draw).then(|| Fault {
        rule: Rule::IndexRange,
        message: format!(
            "indices {first} to {} are read, but the index buffer holds {}",
            first + count - 1,
            indices.count
        ),
        vuid: "robustBufferAccess2-08798".to_owned(),
        limit: indices.count,
    })
}

/// `vuid` gives the rule for an axis, or for 3 the one on the product.
fn grid(
    limits: Grid,
    counts: [u32; 3],
    what: &str,
    vuid: impl Fn(usize) -> String,
) -> Option<Fault> {
    let [x, y, z] = counts.map(u64::from);
    let amounts = [x, y, z, (x * y).saturating_mul(z)].into_iter();
    let (axis, (_, limit)) = amounts
        .zip(limits.axes.into_iter().chain([limits.total]))
        .enumerate()
        .find(|(_, (amount, limit))| amount > limit)?;
    let part = ["in x", "in y", "in z", "in all"][axis];
    Some(Fault {
        rule: Rule::Groups,
        message: format!("{x} by {y} by {z} {what}, but the device allows {limit} {part}"),
        vuid: vuid(axis),
        limit,
    })
}

/// `count` is what the count buffer held, `most` is `maxDrawCount`, and the arguments' buffer has `room` for so many.
/// A count above `most` is legal, and only that many are drawn.
pub(super) fn draw_count(
    kind: Kind,
    limits: &Limits,
    count: u32,
    most: u32,
    room: u64,
) -> Option<Fault> {
    let fault = |message, vuid: &str, limit| Fault {
        rule: Rule::DrawCount,
        message,
        vuid: vuid.to_owned(),
        limit,
    };
    let (on_count, on_room) = match kind {
        Kind::DrawIndirectCount => ("countBuffer-02717", "maxDrawCount-03111"),
        Kind::DrawIndexedIndirectCount => ("countBuffer-02717", "maxDrawCount-03143"),
        Kind::DrawMeshTasksIndirectCount => ("countBuffer-02717", "maxDrawCount-07097"),
        Kind::DrawMeshTasksIndirectCountNv => ("countBuffer-02717", "maxDrawCount-02183"),
        _ => ("countAddressRange-13116", ""),
    };
    let limit = limits.indirect_draws;
    if count > limit {
        Some(fault(
            format!("the draw count is {count}, but the device allows {limit}"),
            on_count,
            limit.into(),
        ))
    } else {
        (u64::from(count.min(most)) > room).then(|| {
            fault(
                format!("the draw count is {count}, but the buffer holds the arguments of {room}"),
                on_room,
                room,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The software drivers have no limit on the count.
    #[test]
    fn a_count_may_pass_the_commands_maximum_but_not_the_devices() {
        let mut limits = Limits::default();
        limits.indirect_draws = 100;
        let vuid = |count| {
            draw_count(Kind::DrawIndirectCount, &limits, count, 4, 4).map(|fault| fault.vuid)
        };
        assert_eq!(
            [4, 100, 101].map(vuid),
            [None, None, Some("countBuffer-02717".to_owned())]
        );
    }
}
