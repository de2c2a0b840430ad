//! Copies, fills, clears, and the other commands that write to buffers without a shader.

use std::ffi::c_void;

use ash::vk::{self, Buffer, CommandBuffer, Image, ImageLayout as Layout};
use spv_instrument_report::trace::Operation::{Read, Write};

use crate::{
    checks::shadow::{
        Event, Region,
        transfers::{Texels, bytes, levels, rows, texels},
    },
    command_buffers::with_recorder,
    commands::Recorder,
    ffi::array,
    state::Place,
};

fn written(recorder: &mut Recorder, buffer: Buffer, offset: u64, length: u64) {
    recorder.script(|state| {
        Region::at(state, Place::Buffer(buffer, offset), length).map(Event::Written)
    });
}

/// Each region is its two offsets and its bytes.
fn copy_buffers(
    recorder: &mut Recorder,
    name: &'static str,
    [from, to]: [Buffer; 2],
    regions: impl Iterator<Item = [u64; 3]>,
) {
    recorder.transfer(name, |state| {
        let sides = |[source, target, length]: [u64; 3]| {
            [
                bytes(state, Read, from, source, length),
                bytes(state, Write, to, target, length),
            ]
        };
        regions.flat_map(sides).flatten().collect()
    });
}

fn upload(
    recorder: &mut Recorder,
    name: &'static str,
    (from, to): (Buffer, Image),
    regions: impl Iterator<Item = vk::BufferImageCopy>,
) {
    recorder.transfer(name, |state| {
        regions
            .flat_map(|copy| {
                [
                    rows(state, Read, (from, to), &copy),
                    texels(state, Write, to, Texels::of(&copy)),
                ]
            })
            .flatten()
            .collect()
    });
}

fn download(
    recorder: &mut Recorder,
    name: &'static str,
    (from, to): (Image, Buffer),
    regions: impl Iterator<Item = vk::BufferImageCopy>,
) {
    let mut unmeasured = Vec::new();
    recorder.transfer(name, |state| {
        let sides = |copy: vk::BufferImageCopy| {
            let target = rows(state, Write, (to, from), &copy);
            unmeasured.extend(target.is_none().then_some(copy.buffer_offset));
            [texels(state, Read, from, Texels::of(&copy)), target]
        };
        regions.flat_map(sides).flatten().collect()
    });
    unmeasured
        .into_iter()
        .for_each(|offset| written(recorder, to, offset, vk::WHOLE_SIZE));
}

fn copy_images(
    recorder: &mut Recorder,
    name: &'static str,
    [from, to]: [Image; 2],
    regions: impl Iterator<Item = [Texels; 2]>,
) {
    recorder.transfer(name, |state| {
        regions
            .flat_map(|[source, target]| {
                [
                    texels(state, Read, from, source),
                    texels(state, Write, to, target),
                ]
            })
            .flatten()
            .collect()
    });
}

const fn first_form(copy: &vk::BufferImageCopy2<'_>) -> vk::BufferImageCopy {
    let vk::BufferImageCopy2 {
        buffer_offset,
        buffer_row_length,
        buffer_image_height,
        image_subresource,
        image_offset,
        image_extent,
        ..
    } = *copy;
    vk::BufferImageCopy {
        buffer_offset,
        buffer_row_length,
        buffer_image_height,
        image_subresource,
        image_offset,
        image_extent,
    }
}

/// The two boxes of a region of either form.
macro_rules! boxes {
    (copy) => {
        |copy| {
            [
                (copy.src_subresource, copy.src_offset),
                (copy.dst_subresource, copy.dst_offset),
            ]
            .map(|(layers, offset)| Texels {
                layers,
                offset,
                extent: copy.extent,
            })
        }
    };
    (blit) => {
        |blit| {
            [
                Texels::between(blit.src_subresource, blit.src_offsets),
                Texels::between(blit.dst_subresource, blit.dst_offsets),
            ]
        }
    };
}

hooks! {
    Transfers, with_recorder(|device, recorder|), report_panic, next, forward, own;

    c"vkCmdFillBuffer" => fn fill_buffer(commands: CommandBuffer, buffer: Buffer, offset: u64, size: u64, word: u32) {
        forward();
        recorder.transfer("vkCmdFillBuffer", |state| Vec::from_iter(bytes(state, Write, buffer, offset, size)));
    }

    c"vkCmdUpdateBuffer" => fn update_buffer(commands: CommandBuffer, buffer: Buffer, offset: u64, size: u64, data: *const c_void) {
        forward();
        recorder.transfer("vkCmdUpdateBuffer", |state| Vec::from_iter(bytes(state, Write, buffer, offset, size)));
    }

    c"vkCmdCopyBuffer" => fn copy_buffer(commands: CommandBuffer, from: Buffer, to: Buffer, count: u32, regions: *const vk::BufferCopy) {
        forward();
        let regions = array(regions, count).iter().map(|copy| [copy.src_offset, copy.dst_offset, copy.size]);
        copy_buffers(recorder, "vkCmdCopyBuffer", [from, to], regions);
    }

    c"vkCmdCopyBuffer2KHR" | c"vkCmdCopyBuffer2" => fn copy_buffer2(commands: CommandBuffer, info: *const vk::CopyBufferInfo2<'_>) {
        forward();
        let regions = array((*info).p_regions, (*info).region_count).iter().map(|copy| [copy.src_offset, copy.dst_offset, copy.size]);
        copy_buffers(recorder, "vkCmdCopyBuffer2", [(*info).src_buffer, (*info).dst_buffer], regions);
    }

    c"vkCmdCopyBufferToImage" => fn copy_to_image(commands: CommandBuffer, from: Buffer, to: Image, layout: Layout, count: u32, regions: *const vk::BufferImageCopy) {
        forward();
        upload(recorder, "vkCmdCopyBufferToImage", (from, to), array(regions, count).iter().copied());
    }

    c"vkCmdCopyBufferToImage2KHR" | c"vkCmdCopyBufferToImage2" => fn copy_to_image2(commands: CommandBuffer, info: *const vk::CopyBufferToImageInfo2<'_>) {
        forward();
        let regions = array((*info).p_regions, (*info).region_count).iter().map(first_form);
        upload(recorder, "vkCmdCopyBufferToImage2", ((*info).src_buffer, (*info).dst_image), regions);
    }

    c"vkCmdCopyImageToBuffer" => fn copy_from_image(commands: CommandBuffer, from: Image, layout: Layout, to: Buffer, count: u32, regions: *const vk::BufferImageCopy) {
        forward();
        download(recorder, "vkCmdCopyImageToBuffer", (from, to), array(regions, count).iter().copied());
    }

    c"vkCmdCopyImageToBuffer2KHR" | c"vkCmdCopyImageToBuffer2" => fn copy_from_image2(commands: CommandBuffer, info: *const vk::CopyImageToBufferInfo2<'_>) {
        forward();
        let regions = array((*info).p_regions, (*info).region_count).iter().map(first_form);
        download(recorder, "vkCmdCopyImageToBuffer2", ((*info).src_image, (*info).dst_buffer), regions);
    }

    c"vkCmdCopyImage" => fn copy_image(commands: CommandBuffer, from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32, regions: *const vk::ImageCopy) {
        forward();
        copy_images(recorder, "vkCmdCopyImage", [from, to], array(regions, count).iter().map(boxes!(copy)));
    }

    c"vkCmdCopyImage2KHR" | c"vkCmdCopyImage2" => fn copy_image2(commands: CommandBuffer, info: *const vk::CopyImageInfo2<'_>) {
        forward();
        let regions = array((*info).p_regions, (*info).region_count).iter().map(boxes!(copy));
        copy_images(recorder, "vkCmdCopyImage2", [(*info).src_image, (*info).dst_image], regions);
    }

    c"vkCmdBlitImage" => fn blit_image(
        commands: CommandBuffer, from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32, regions: *const vk::ImageBlit, filter: vk::Filter,
    ) {
        forward();
        copy_images(recorder, "vkCmdBlitImage", [from, to], array(regions, count).iter().map(boxes!(blit)));
    }

    c"vkCmdBlitImage2KHR" | c"vkCmdBlitImage2" => fn blit_image2(commands: CommandBuffer, info: *const vk::BlitImageInfo2<'_>) {
        forward();
        let regions = array((*info).p_regions, (*info).region_count).iter().map(boxes!(blit));
        copy_images(recorder, "vkCmdBlitImage2", [(*info).src_image, (*info).dst_image], regions);
    }

    c"vkCmdClearColorImage" => fn clear_image(commands: CommandBuffer, image: Image, layout: Layout, color: *const c_void, count: u32, ranges: *const vk::ImageSubresourceRange) {
        forward();
        recorder.transfer("vkCmdClearColorImage", |state| array(ranges, count).iter().flat_map(|&range| levels(state, image, range)).collect());
    }

    c"vkCmdCopyQueryPoolResults" => fn copy_queries(
        commands: CommandBuffer, pool: vk::QueryPool, first: u32, count: u32, buffer: Buffer, offset: u64, stride: u64, flags: vk::QueryResultFlags,
    ) {
        forward();
        written(recorder, buffer, offset, if count > 1 { stride.saturating_mul(count.into()) } else { vk::WHOLE_SIZE });
    }

    c"vkCmdWriteBufferMarkerAMD" => fn write_marker(commands: CommandBuffer, stage: vk::PipelineStageFlags, buffer: Buffer, offset: u64, marker: u32) {
        forward();
        written(recorder, buffer, offset, 4);
    }

    c"vkCmdWriteBufferMarker2AMD" => fn write_marker2(commands: CommandBuffer, stage: vk::PipelineStageFlags2, buffer: Buffer, offset: u64, marker: u32) {
        forward();
        written(recorder, buffer, offset, 4);
    }

    c"vkCmdCopyAccelerationStructureToMemoryKHR" => fn serialize_structure(commands: CommandBuffer, info: *const vk::CopyAccelerationStructureToMemoryInfoKHR<'_>) {
        forward();
        recorder.script(|state| Region::at(state, Place::Address((*info).dst.device_address), u64::MAX).map(Event::Written));
    }
}
