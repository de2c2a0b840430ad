//! The commands that order other commands.

use std::ffi::c_void;

use ash::vk::{self, CommandBuffer, PipelineStageFlags as Flags};

use crate::{
    checks::shadow::{Covers, Dependency, Event, Region, Stages},
    command_buffers::with_recorder,
    ffi::array,
    state::{Place, State},
};

/// A count and an array of barriers.
type Barriers<T> = (u32, *const T);

fn of_buffer(state: &State, buffer: vk::Buffer, offset: u64, size: u64) -> Covers {
    Covers::region(Region::at(state, Place::Buffer(buffer, offset), size))
}

fn of_image(state: &State, image: vk::Image, range: &vk::ImageSubresourceRange) -> Covers {
    Covers::region(
        state
            .objects
            .get(image)
            .map(|image| Region::of_levels(image, range)),
    )
}

/// Access masks leave much in doubt, so a barrier covers nothing only where it names no access at all.
fn of_memory(masks: [u64; 2]) -> Covers {
    if masks == [0; 2] {
        Covers::Nothing
    } else {
        Covers::Everything
    }
}

fn dependency(
    source: vk::PipelineStageFlags2,
    destination: vk::PipelineStageFlags2,
    covers: Covers,
) -> Dependency {
    Dependency {
        source: Stages::source(source),
        destination: Stages::destination(destination),
        covers,
    }
}

/// # Safety
/// The arrays are valid.
unsafe fn first_form(
    state: &State,
    stages: [Flags; 2],
    memory: Barriers<vk::MemoryBarrier<'_>>,
    buffers: Barriers<vk::BufferMemoryBarrier<'_>>,
    images: Barriers<vk::ImageMemoryBarrier<'_>>,
) -> Vec<Dependency> {
    // SAFETY: each array has its count of barriers, as this function requires.
    let (memory, buffers, images) = unsafe {
        (
            array(memory.1, memory.0),
            array(buffers.1, buffers.0),
            array(images.1, images.0),
        )
    };
    let memory = memory.iter().map(|each| {
        of_memory([each.src_access_mask, each.dst_access_mask].map(|mask| mask.as_raw().into()))
    });
    let buffers = buffers
        .iter()
        .map(|each| of_buffer(state, each.buffer, each.offset, each.size));
    let images = images
        .iter()
        .map(|each| of_image(state, each.image, &each.subresource_range));
    let [source, destination] = stages.map(Stages::widen);
    memory
        .chain(buffers)
        .chain(images)
        .chain([Covers::Nothing])
        .map(|covers| dependency(source, destination, covers))
        .collect()
}

/// # Safety
/// `info` is valid.
unsafe fn second_form(state: &State, info: &vk::DependencyInfo<'_>) -> Vec<Dependency> {
    // SAFETY: a valid `info` has these counts of barriers.
    let (memory, buffers, images) = unsafe {
        (
            array(info.p_memory_barriers, info.memory_barrier_count),
            array(
                info.p_buffer_memory_barriers,
                info.buffer_memory_barrier_count,
            ),
            array(
                info.p_image_memory_barriers,
                info.image_memory_barrier_count,
            ),
        )
    };
    let memory = memory.iter().map(|each| {
        // Further access flags can lie in its chain.
        let masks = [
            each.src_access_mask.as_raw() | each.dst_access_mask.as_raw(),
            each.p_next.addr() as u64,
        ];
        dependency(each.src_stage_mask, each.dst_stage_mask, of_memory(masks))
    });
    let buffers = buffers.iter().map(|each| {
        dependency(
            each.src_stage_mask,
            each.dst_stage_mask,
            of_buffer(state, each.buffer, each.offset, each.size),
        )
    });
    let images = images.iter().map(|each| {
        dependency(
            each.src_stage_mask,
            each.dst_stage_mask,
            of_image(state, each.image, &each.subresource_range),
        )
    });
    // Newer kinds of barrier lie in the chain, and are taken to order everything.
    let all = vk::PipelineStageFlags2::ALL_COMMANDS;
    memory
        .chain(buffers)
        .chain(images)
        .chain((!info.p_next.is_null()).then(|| dependency(all, all, Covers::Everything)))
        .collect()
}

hooks! {
    Barriers, with_recorder(|device, recorder|), report_panic, next, forward, own;

    c"vkCmdPipelineBarrier" => fn barrier(
        commands: CommandBuffer, source: Flags, destination: Flags, flags: vk::DependencyFlags,
        memory_count: u32, memory: *const vk::MemoryBarrier<'_>,
        buffer_count: u32, buffers: *const vk::BufferMemoryBarrier<'_>,
        image_count: u32, images: *const vk::ImageMemoryBarrier<'_>,
    ) {
        forward();
        recorder.script(|state| {
            let dependencies = first_form(state, [source, destination], (memory_count, memory), (buffer_count, buffers), (image_count, images));
            Some(Event::Barrier(Vec::new(), dependencies))
        });
    }

    c"vkCmdPipelineBarrier2KHR" | c"vkCmdPipelineBarrier2" => fn barrier2(commands: CommandBuffer, info: *const vk::DependencyInfo<'_>) {
        forward();
        recorder.script(|state| Some(Event::Barrier(Vec::new(), second_form(state, &*info))));
    }

    c"vkCmdSetEvent" => fn set_event(commands: CommandBuffer, event: vk::Event, stages: Flags) {
        forward();
        recorder.script(|_| Some(Event::Signal(event, Stages::source(Stages::widen(stages)))));
    }

    c"vkCmdSetEvent2KHR" | c"vkCmdSetEvent2" => fn set_event2(commands: CommandBuffer, event: vk::Event, info: *const vk::DependencyInfo<'_>) {
        forward();
        recorder.script(|state| Some(Event::Signal(event, second_form(state, &*info).iter().map(|dependency| dependency.source).collect())));
    }

    c"vkCmdWaitEvents" => fn wait_events(
        commands: CommandBuffer, count: u32, events: *const vk::Event, source: Flags, destination: Flags,
        memory_count: u32, memory: *const vk::MemoryBarrier<'_>,
        buffer_count: u32, buffers: *const vk::BufferMemoryBarrier<'_>,
        image_count: u32, images: *const vk::ImageMemoryBarrier<'_>,
    ) {
        forward();
        recorder.script(|state| {
            let dependencies = first_form(state, [source, destination], (memory_count, memory), (buffer_count, buffers), (image_count, images));
            Some(Event::Barrier(array(events, count).to_vec(), dependencies))
        });
    }

    c"vkCmdWaitEvents2KHR" | c"vkCmdWaitEvents2" => fn wait_events2(commands: CommandBuffer, count: u32, events: *const vk::Event, infos: *const vk::DependencyInfo<'_>) {
        forward();
        for (&event, info) in array(events, count).iter().zip(array(infos, count)) {
            recorder.script(|state| Some(Event::Barrier(vec![event], second_form(state, info))));
        }
    }

    c"vkCmdNextSubpass" => fn next_subpass(commands: CommandBuffer, contents: vk::SubpassContents) {
        forward();
        recorder.enter_subpass(|last| last.wrapping_add(1));
    }

    c"vkCmdNextSubpass2KHR" | c"vkCmdNextSubpass2" => fn next_subpass2(commands: CommandBuffer, begin: *const c_void, end: *const c_void) {
        forward();
        recorder.enter_subpass(|last| last.wrapping_add(1));
    }
}
