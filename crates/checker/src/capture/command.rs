//! A captured command's own lines: its arguments, vertices, state and targets.

use ash::vk;
use spv_instrument_ir::Scalar;
use spv_instrument_report::{Format, InputRate, Stage};

use super::{
    candidate::{Candidate, Part, Work},
    resources::Resources,
    words::{self, choice, float, list, table},
};
use crate::state::Target;

/// What the command itself reads.
pub fn parts(candidate: &Candidate) -> Vec<Part> {
    let vertices = candidate
        .attributes
        .iter()
        .map(|(part, ..)| part)
        .chain(&candidate.arguments)
        .flatten();
    vertices
        .chain(candidate.indices.iter().map(|(part, _)| part))
        .cloned()
        .collect()
}

/// A buffer under `key`, and any offset under `offset_key`.
fn place(resources: &mut Resources<'_>, part: &Part, [key, offset_key]: [&str; 2]) -> Vec<String> {
    let (name, offset) = resources.place(part);
    [format!("{key} = {name}")]
        .into_iter()
        .chain((offset > 0).then(|| format!("{offset_key} = {offset}")))
        .collect()
}

pub fn write(candidate: &Candidate, resources: &mut Resources<'_>) -> Result<String, String> {
    let has = |stage| {
        candidate
            .originals
            .iter()
            .any(|original| original.stage == stage)
    };
    let key = if has(Stage::Vertex) {
        "draw"
    } else if has(Stage::Mesh) {
        "draw_mesh"
    } else {
        "dispatch"
    };
    let mut entries = Vec::new();
    if let Some((part, width)) = &candidate.indices {
        entries.extend(place(resources, part, ["indices", "index_offset"]));
        entries.push(format!("index_type = \"u{}\"", 8 * width));
    }
    let arguments = match (&candidate.work, &candidate.arguments) {
        (Work::Groups(counts), _) => format!("{counts:?}"),
        (Work::Draws(draws), _) => table(
            entries
                .into_iter()
                .chain(direct(candidate, resources, draws)),
        ),
        (Work::Indirect(indirect), [Some(first), count])
            if key == "draw" || indirect.draws == 1 && count.is_none() =>
        {
            entries.extend(place(resources, first, ["indirect", "offset"]));
            if indirect.draws > 1 {
                entries.extend([
                    format!("draw_count = {}", indirect.draws),
                    format!("stride = {}", indirect.stride),
                ]);
            }
            entries.extend(
                count
                    .iter()
                    .flat_map(|count| place(resources, count, ["count_buffer", "count_offset"])),
            );
            table(entries)
        }
        _ => return Err("scenarios have no such indirect command".to_owned()),
    };
    let mut text = String::new();
    if key == "draw" {
        let fixed = &candidate.fixed;
        text += &vertex_buffers(candidate, resources);
        text.extend(fixed.topology.map(|topology| {
            format!(
                "topology = {}\n",
                choice(words::TOPOLOGIES, topology.as_raw())
            )
        }));
        text.extend(
            (fixed.restart == Some(true) && candidate.indices.is_some())
                .then_some("primitive_restart = true\n"),
        );
        text.extend(
            fixed
                .patch_points
                .filter(|_| has(Stage::TessellationControl))
                .map(|points| format!("patch_points = {points}\n")),
        );
    }
    if key != "dispatch" {
        text += &raster(candidate, resources);
    }
    Ok(format!("{text}{key} = {arguments}\n"))
}

/// Several draws, or one that passes its indices, go into a buffer of arguments.
fn direct(candidate: &Candidate, resources: &mut Resources<'_>, draws: &[[u32; 5]]) -> Vec<String> {
    let held = candidate
        .indices
        .as_ref()
        .map(|(part, width)| (part.range.end - part.range.start) / width);
    match *draws {
        [[count, instances, first, vertex_offset, first_instance]]
            if held.is_none_or(|held| u64::from(first) + u64::from(count) <= held) =>
        {
            let start = if held.is_some() {
                "first_index"
            } else {
                "first_vertex"
            };
            let numbers = [
                (start, first.into(), 0),
                ("vertex_offset", (vertex_offset as i32).into(), 0),
                ("instances", instances.into(), 1),
                ("first_instance", first_instance.into(), 0),
            ];
            let others = numbers
                .into_iter()
                .filter(|&(_, given, default): &(_, i64, i64)| given != default);
            [format!("count = {count}")]
                .into_iter()
                .chain(others.map(|(key, given, _)| format!("{key} = {given}")))
                .collect()
        }
        _ => {
            let words = draws.iter().flat_map(|draw| {
                draw.iter()
                    .enumerate()
                    .filter(|&(member, _)| held.is_some() || member != 3)
            });
            let name = resources.add_buffer(
                Some("draws".to_owned()),
                words.flat_map(|(_, word)| word.to_le_bytes()).collect(),
                None,
            );
            vec![
                format!("indirect = {name}"),
                format!("draw_count = {}", draws.len()),
            ]
        }
    }
}

fn vertex_buffers(candidate: &Candidate, resources: &mut Resources<'_>) -> String {
    let mut attributes = Vec::from_iter(&candidate.attributes);
    attributes.sort_by_key(|(_, binding, attribute)| (binding.binding, attribute.location));
    let buffers = attributes
        .chunk_by(|a, b| a.1.binding == b.1.binding)
        .map(|shared| {
            let (part, binding, _) = shared[0];
            let mut entries = vec![format!("binding = {}", binding.binding)];
            match part {
                Some(part) => entries.extend(
                    place(resources, part, ["buffer", "offset"])
                        .into_iter()
                        .chain([
                            format!("size = {}", binding.size),
                            format!("stride = {}", binding.stride),
                        ]),
                ),
                // A null buffer reads as zeroes.
                None => entries.extend([
                    format!(
                        "buffer = {}",
                        resources.add_buffer(Some("null".to_owned()), vec![0; 4096], None)
                    ),
                    "stride = 0".to_owned(),
                ]),
            }
            if let InputRate::Instance { divisor } = binding.rate {
                entries.push(format!("divisor = {divisor}"));
            }
            let attributes = shared.iter().map(|(.., own)| {
                format!(
                    "{{ location = {}, format = \"{}\", offset = {} }}",
                    own.location, own.format, own.offset
                )
            });
            table(entries.into_iter().chain([format!(
                "attributes = [{}]",
                Vec::from_iter(attributes).join(", ")
            )]))
        });
    list("vertex_buffers", &Vec::from_iter(buffers))
}

fn raster(candidate: &Candidate, resources: &mut Resources<'_>) -> String {
    let (fixed, mut text) = (&candidate.fixed, String::new());
    let viewport = fixed.viewport.unwrap_or(
        vk::Viewport::default()
            .width(64.0)
            .height(64.0)
            .max_depth(1.0),
    );
    let vk::Viewport {
        x,
        y,
        width,
        height,
        min_depth,
        max_depth,
    } = viewport;
    let mut size = [x + width, y.max(y + height)].map(|end| end.ceil() as u32);
    let is_hidden =
        fixed.discards == Some(true) || fixed.cull == Some(vk::CullModeFlags::FRONT_AND_BACK);
    if let Some(vk::Rect2D { offset, extent }) = fixed.scissor.filter(|_| !is_hidden) {
        size = [
            (size[0], offset.x, extent.width),
            (size[1], offset.y, extent.height),
        ]
        .map(|(end, start, length)| end.min((start as u32).saturating_add(length)));
        let [x, y] = [offset.x, offset.y].map(|start| start.clamp(0, 16384) as u32);
        text.extend((x, y).ne(&(0, 0)).then(|| {
            format!(
                "scissor = {:?}\n",
                [x, y, size[0].saturating_sub(x), size[1].saturating_sub(y)]
            )
        }));
    }
    let size = size.map(|side| side.clamp(1, 16384));
    text += &format!(
        "size = {size:?}\nviewport = [{}]\n",
        [
            x,
            y,
            width,
            height,
            min_depth.clamp(0.0, 1.0),
            max_depth.clamp(0.0, 1.0)
        ]
        .map(float)
        .join(", ")
    );
    if is_hidden {
        text += "scissor = [0, 0, 0, 0]\n";
    } else if let Some(cull) = fixed.cull.filter(|cull| !cull.is_empty()) {
        text += &format!(
            "cull = {}\n",
            choice(&["none", "front", "back"], cull.as_raw() as i32)
        );
    }
    text.extend(
        (fixed.front_face == Some(vk::FrontFace::CLOCKWISE))
            .then_some("front_face = \"clockwise\"\n"),
    );
    text + &colors(candidate, resources, size) + &tests(candidate, resources, size)
}

fn target_image(
    resources: &mut Resources<'_>,
    name: &str,
    format: &str,
    size: [u32; 2],
    samples: u32,
) -> String {
    let entries = [format!("format = \"{format}\""), format!("size = {size:?}")];
    resources.blank_image(
        name,
        entries
            .into_iter()
            .chain((samples > 1).then(|| format!("samples = {samples}")))
            .collect(),
    )
}

fn colors(candidate: &Candidate, resources: &mut Resources<'_>, size: [u32; 2]) -> String {
    let Some(targets) = &candidate.targets else {
        resources.missing.insert("the targets, and the depth and stencil tests: the render pass began in another command buffer".to_owned());
        return String::new();
    };
    let fragment = candidate
        .originals
        .iter()
        .find(|original| original.stage == Stage::Fragment);
    let outputs = fragment.map_or(&[][..], |original| &original.interface.outputs);
    let samples = targets
        .colors
        .iter()
        .chain([&targets.depth])
        .flatten()
        .next()
        .map_or(1, |first| first.samples);
    let color = |(target, location): (&Option<Target>, u32)| {
        let (suffix, spare) = match outputs
            .iter()
            .find(|output| output.locations.contains(&location))
            .and_then(|output| output.components)
        {
            Some((Scalar::Int { signed: true, .. }, _)) => (Some("_SINT"), "R32G32B32A32_SINT"),
            Some((Scalar::Int { .. }, _)) => (Some("_UINT"), "R32G32B32A32_UINT"),
            _ => (None, "R8G8B8A8_UNORM"),
        };
        let suits = |name: &&str| {
            ["_SINT", "_UINT"]
                .into_iter()
                .find(|suffix| name.contains(suffix))
                == suffix
                && !name.starts_with('E')
        };
        let format = target
            .and_then(|target| Format(target.format.as_raw() as u32).name())
            .filter(suits)
            .unwrap_or(spare);
        let number = |bits: u32| match suffix {
            Some("_SINT") => (bits as i32).to_string(),
            Some(_) => bits.to_string(),
            None => float(f32::from_bits(bits)),
        };
        let clear = target
            .and_then(|target| target.clear)
            .map(|color| format!("clear = [{}]", color.map(number).join(", ")));
        table(
            [format!(
                "image = {}",
                target_image(resources, "color", format, size, samples)
            )]
            .into_iter()
            .chain(clear),
        )
    };
    let lines = list(
        "color",
        &Vec::from_iter(targets.colors.iter().zip(0..).map(color)),
    );
    if !lines.is_empty() {
        resources
            .missing
            .insert("blending, and what earlier draws left in the colour targets".to_owned());
    }
    lines
}

/// What earlier draws left in the target cannot be copied within their pass, so then every fragment passes.
fn tests(candidate: &Candidate, resources: &mut Resources<'_>, size: [u32; 2]) -> String {
    let (fixed, Some(targets)) = (&candidate.fixed, &candidate.targets) else {
        return String::new();
    };
    let [depth, stencil] = [
        (targets.depth, fixed.depth_test),
        (targets.stencil, fixed.stencil_test),
    ]
    .map(|(target, is_on)| target.filter(|_| is_on == Some(true)));
    let Some(either) = depth.or(stencil) else {
        return String::new();
    };
    let [depth_clear, stencil_clear] =
        [depth, stencil].map(|target| target?.clear.filter(|_| candidate.is_first));
    for (name, _) in [
        ("depth", depth.is_some() && depth_clear.is_none()),
        ("stencil", stencil.is_some() && stencil_clear.is_none()),
    ]
    .into_iter()
    .filter(|&(_, is_lost)| is_lost)
    {
        resources.missing.insert(format!(
            "what earlier draws left in the {name} target, so every fragment passes that test"
        ));
    }
    let compare = |given: Option<vk::CompareOp>, is_known: bool| {
        choice(
            words::COMPARISONS,
            given
                .filter(|_| is_known)
                .unwrap_or(vk::CompareOp::ALWAYS)
                .as_raw(),
        )
    };
    let image = target_image(
        resources,
        "depth",
        if stencil.is_some() {
            "D32_SFLOAT_S8_UINT"
        } else {
            "D32_SFLOAT"
        },
        size,
        either.samples,
    );
    let clear = [
        float(depth_clear.map_or(1.0, |words| f32::from_bits(words[0]))),
        stencil_clear.map_or(0, |words| words[1]).to_string(),
    ];
    let mut text = format!(
        "depth = {{ image = {image}, clear = [{}], compare = {}, write = {} }}\n",
        clear.join(", "),
        compare(fixed.depth_compare, depth_clear.is_some()),
        depth.is_some() && fixed.depth_write == Some(true)
    );
    if stencil.is_some() {
        let [front, back] = fixed.stencil.map(|face| {
            let ops = ["fail", "pass", "depth_fail"]
                .into_iter()
                .zip(face.ops.unwrap_or_default().0)
                .map(|(key, op)| format!("{key} = {}", choice(words::STENCIL_OPS, op.as_raw())));
            let numbers = ["compare_mask", "write_mask", "reference"]
                .into_iter()
                .zip(face.numbers)
                .filter_map(|(key, number)| Some(format!("{key} = {}", number?)));
            Vec::from_iter(
                [format!(
                    "compare = {}",
                    compare(face.ops.map(|ops| ops.1), stencil_clear.is_some())
                )]
                .into_iter()
                .chain(ops)
                .chain(numbers),
            )
        });
        let back = (back != front).then(|| format!("back = {}", table(back)));
        text += &format!("stencil = {}\n", table(front.into_iter().chain(back)));
    }
    text
}
