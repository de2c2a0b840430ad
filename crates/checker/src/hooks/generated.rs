//! The commands that run or preprocess device-generated commands.

use std::ptr;

use ash::vk::{self, CommandBuffer, Handle};
use spv_instrument_report::CommandKind;

use crate::{
    command_buffers::with_recorder,
    commands::{Action, Recorder},
    device::Device,
    ffi::newer::{GeneratedCommandsInfo, GeneratedPipelineInfo, GeneratedShaderInfo},
    state::{Kind, Point},
};

const GENERATED: crate::capture::Work =
    crate::capture::Work::Other("the layer does not decode generated commands");

type InfoNv<'a> = vk::GeneratedCommandsInfoNV<'a>;

fn action(
    device: &Device,
    kind: CommandKind,
    point: Point,
    layout: u64,
    preprocessed: vk::Bool32,
) -> Action<'static> {
    let push_end = device
        .state
        .layouts
        .generated_push_ends
        .get(layout)
        .unwrap_or(0);
    match preprocessed {
        vk::FALSE => Action::Generated(kind, point, push_end),
        _ => Action::Preprocessed(point, push_end),
    }
}

fn point_of(info: &GeneratedCommandsInfo) -> Point {
    Point::of_stages(info.stages)
        .next()
        .unwrap_or(Point::Graphics)
}

/// Calls `then` with `info`, in which any substitutes take the place of the application's shaders.
fn with_substitutes(
    mut info: GeneratedCommandsInfo,
    substitutes: Option<(Kind, Vec<u64>)>,
    then: impl FnOnce(&GeneratedCommandsInfo),
) {
    let (mut pipeline, mut shaders) = (GeneratedPipelineInfo::new(), GeneratedShaderInfo::new());
    match &substitutes {
        Some((Kind::ShaderObject, handles)) => {
            (shaders.count, shaders.shaders) = (handles.len() as u32, handles.as_ptr());
            info.p_next = ptr::from_ref(&shaders).cast();
        }
        Some((_, handles)) => {
            pipeline.pipeline = handles.first().copied().unwrap_or(0);
            info.p_next = ptr::from_ref(&pipeline).cast();
        }
        None => {}
    }
    then(&info);
}

fn with_substitute_nv<'a>(info: InfoNv<'a>, recorder: &Recorder) -> InfoNv<'a> {
    let substitute = recorder.substitutes(Point::of(info.pipeline_bind_point));
    let handle = substitute.and_then(|(_, handles)| handles.first().copied());
    handle.map_or(info, |handle| info.pipeline(Handle::from_raw(handle)))
}

hooks! {
    Generated, with_recorder(|device, recorder|), recover_recording, next, forward, own;

    c"vkCmdExecuteGeneratedCommandsEXT" =>
    fn execute(commands: CommandBuffer, preprocessed: vk::Bool32, info: *const GeneratedCommandsInfo) {
        let point = point_of(&*info);
        recorder.prepare(action(device, CommandKind::ExecuteGeneratedCommands, point, (*info).layout, preprocessed));
        recorder.capture(CommandKind::ExecuteGeneratedCommands, point, || GENERATED);
        with_substitutes(*info, recorder.substitutes(point), |info| next(commands, preprocessed, info));
    }

    c"vkCmdPreprocessGeneratedCommandsEXT" =>
    fn preprocess(commands: CommandBuffer, info: *const GeneratedCommandsInfo, state: CommandBuffer) {
        let point = point_of(&*info);
        let prepare = |recorder: &mut Recorder| {
            recorder.prepare_unchecked(point, u32::MAX);
            recorder.substitutes(point)
        };
        let substitutes = if state == commands { prepare(recorder) } else { with_recorder(state, |_, state| prepare(state)) };
        with_substitutes(*info, substitutes, |info| next(commands, info, state));
    }

    c"vkCmdExecuteGeneratedCommandsNV" =>
    fn execute_nv(commands: CommandBuffer, preprocessed: vk::Bool32, info: *const InfoNv<'_>) {
        let (point, layout) = (Point::of((*info).pipeline_bind_point), (*info).indirect_commands_layout.as_raw());
        recorder.prepare(action(device, CommandKind::ExecuteGeneratedCommandsNv, point, layout, preprocessed));
        recorder.capture(CommandKind::ExecuteGeneratedCommandsNv, point, || GENERATED);
        next(commands, preprocessed, &with_substitute_nv(*info, recorder));
    }

    c"vkCmdPreprocessGeneratedCommandsNV" =>
    fn preprocess_nv(commands: CommandBuffer, info: *const InfoNv<'_>) {
        recorder.prepare_unchecked(Point::of((*info).pipeline_bind_point), u32::MAX);
        next(commands, &with_substitute_nv(*info, recorder));
    }
}
