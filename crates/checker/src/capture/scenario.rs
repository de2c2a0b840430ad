//! A captured command as the text of a scenario, with its shaders and descriptors.

use ash::vk::{self, DescriptorType as Type};
use spv_instrument_ir::{Resource, ResourceKind as Kind};
use spv_instrument_report::{Check, Checks, Finding, Line, descriptor::Traits, printable};

use super::{
    bindings::{Contents, Origin},
    candidate::{Candidate, Part, Work, image_of},
    command,
    resources::Resources,
    words::{self, choice, list, quoted, table},
};
use crate::state::{Descriptor, Details, Held, Original, SamplerState, State};

type Files = Vec<(String, Vec<u8>)>;

/// The scenario and the files beside it, or why there can be none.
pub fn write(
    state: &State,
    candidate: &Candidate,
    findings: &[&Finding],
) -> Result<(String, Files), String> {
    if let Some(why) = obstacle(candidate, findings) {
        return Err(why.to_owned());
    }
    let contents = Vec::from_iter(
        candidate
            .bindings
            .iter()
            .map(|(resource, origin, _)| origin.read(state, resource)),
    );
    let (mut parts, mut roots) = (command::parts(candidate), vec![&candidate.pushed[..]]);
    for contents in contents.iter().flatten() {
        match contents {
            Contents::Descriptors { written, .. } => parts.extend(
                written
                    .iter()
                    .filter_map(|(_, descriptor)| Part::of(descriptor))
                    .filter(|part| !part.buffer.is_lost()),
            ),
            Contents::Bytes(bytes) => roots.push(bytes),
        }
    }
    let limit = u64::from(
        state
            .context
            .settings
            .capture_bytes
            .unwrap_or(0)
            .min(crate::Settings::DEFAULT_CAPTURE_BYTES),
    );
    let too_large = || format!("it can reach more than the limit of {limit} bytes");
    if parts
        .iter()
        .any(|part| part.range.end - part.range.start > limit)
    {
        return Err(too_large());
    }
    let variables =
        candidate
            .bindings
            .iter()
            .zip(&contents)
            .filter_map(|((resource, ..), contents)| {
                let Some(Contents::Descriptors { written, .. }) = contents else {
                    return None;
                };
                let objects = written.iter().filter_map(|(_, descriptor)| {
                    Part::of(descriptor)
                        .map(|part| part.buffer)
                        .or_else(|| Some(image_of(descriptor)?.0))
                });
                let name = resource.name.as_ref()?;
                Some(objects.map(|object| (object.serial, name.clone())))
            });
    let mut resources = Resources::new(
        state,
        candidate,
        parts,
        &roots,
        variables.flatten().collect(),
    );
    let mut step = String::from_iter(
        candidate
            .pipeline
            .iter()
            .map(|name| format!("name = {}\n", quoted(name))),
    );
    step += &shaders(candidate, &mut resources.files);
    step += &specialization(&candidate.originals, &mut resources);
    let bindings =
        candidate
            .bindings
            .iter()
            .zip(&contents)
            .map(|((resource, origin, _), contents)| {
                binding(
                    &mut resources,
                    resource,
                    (origin, contents.as_ref()),
                    findings,
                )
            });
    step += &list("bindings", &Vec::from_iter(bindings));
    if !candidate.pushed.is_empty() {
        let words = candidate
            .pushed
            .chunks_exact(4)
            .map(|word| format!("{:#x}", bytemuck::pod_read_unaligned::<u32>(word)));
        step += &format!(
            "push_constants = {{ u32 = [{}] }}\n",
            Vec::from_iter(words).join(", ")
        );
    }
    step += &command::write(candidate, &mut resources)?;
    if resources
        .files
        .iter()
        .map(|(_, bytes)| bytes.len() as u64)
        .sum::<u64>()
        > limit
    {
        return Err(too_large());
    } else if candidate.is_late {
        resources
            .missing
            .insert("what the draw writes to is as it was after the render pass".to_owned());
    }
    let tables = [
        ("buffers", &resources.buffer_lines),
        ("images", &resources.image_lines),
    ];
    let tables: String = tables
        .iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(name, lines)| format!("\n[{name}]\n{lines}"))
        .collect();
    let text = format!(
        "{}\nformat = 1\n{}{tables}\n[[step]]\n{step}",
        comment(findings, &resources),
        options(state, candidate)
    );
    Ok((text, resources.files))
}

fn obstacle(candidate: &Candidate, findings: &[&Finding]) -> Option<&'static str> {
    let has = |kind| {
        candidate
            .bindings
            .iter()
            .any(|(resource, ..)| resource.kind == kind)
    };
    let needs_others = |finding: &&Finding| {
        finding.values.contains_key("other_command")
            || finding.check == Check::Uninitialized && finding.values.contains_key("offset")
    };
    Some(match candidate.work {
        Work::Other(why) => why,
        _ if candidate.originals.is_empty() => "its shaders are not known",
        _ if candidate
            .originals
            .iter()
            .any(|original| original.indexes_heaps) =>
        {
            "its shaders index a descriptor heap directly, and scenarios have only sets"
        }
        _ if has(Kind::AccelerationStructure) => "an acceleration structure cannot be read back",
        _ if has(Kind::InputAttachment) => "scenarios have no input attachments",
        _ if findings.iter().all(needs_others) => "the finding depends on what other commands did",
        _ => return None,
    })
}

fn comment(findings: &[&Finding], resources: &Resources<'_>) -> String {
    let mut text = "Captured by `spv-instrument exec`, which found:\n".to_owned();
    for &finding in findings {
        text += &format!("\n{}\n", Line::from(finding.clone()).to_text(false));
    }
    if !resources.missing.is_empty() {
        text += "\nNot captured:\n";
        text.extend(
            resources
                .missing
                .iter()
                .map(|line| format!("- {}\n", printable(line))),
        );
    }
    text += "\nTo test a fix, replace the shader's file here, or name its source in `shaders`.";
    text.lines()
        .map(|line| format!("{}\n", format!("# {}", printable(line)).trim_end()))
        .collect()
}

fn options(state: &State, candidate: &Candidate) -> String {
    let options = &state.context.settings.options;
    let checks = options
        .checks
        .without(Check::Coverage)
        .without(Check::Breakpoint);
    let names = match checks.with(Checks::default()) == checks {
        true => Vec::from_iter(
            ["default"]
                .into_iter()
                .chain(checks.without(Checks::default()).iter().map(Check::name)),
        ),
        false => Vec::from_iter(checks.iter().map(Check::name)),
    };
    let any = |is_robust: fn(&Original) -> bool| {
        candidate
            .originals
            .iter()
            .any(|original| is_robust(original))
    };
    let robust = [
        any(|original| original.robust_buffers).then_some("buffers"),
        any(|original| original.robust_images).then_some("images"),
    ];
    let robust = Vec::from_iter(robust.into_iter().flatten());
    let lines = [
        (names != ["default"]).then(|| format!("checks = {names:?}\n")),
        options.eager.then(|| "eager = true\n".to_owned()),
        (!robust.is_empty()).then(|| format!("robust = {robust:?}\n")),
    ];
    lines.into_iter().flatten().collect()
}

fn shaders(candidate: &Candidate, files: &mut Files) -> String {
    let describe = |original: &std::sync::Arc<Original>| {
        let stem = original
            .name
            .get()
            .map(|name| format!("{}.", words::file_stem(&name)))
            .unwrap_or_default();
        let file = format!("{stem}{}.spv", original.stage);
        files.push((file.clone(), bytemuck::cast_slice(&original.words).to_vec()));
        table([
            format!("file = {}", quoted(&file)),
            format!("entry = {}", quoted(&original.entry)),
            format!("stage = \"{}\"", original.stage),
        ])
    };
    list(
        "shaders",
        &Vec::from_iter(candidate.originals.iter().map(describe)),
    )
}

/// Each stage has constants of its own, where an id can mean something else.
fn specialization(originals: &[std::sync::Arc<Original>], resources: &mut Resources<'_>) -> String {
    let mut values = std::collections::BTreeMap::new();
    for original in originals {
        for declared in &original.interface.spec_constants {
            let Some(&(id, bits)) = original.constants.iter().find(|(id, _)| *id == declared.id)
            else {
                continue;
            };
            let value = words::constant(declared.scalar, bits);
            if *values.entry(id).or_insert_with(|| value.clone()) != value {
                resources.missing.insert(format!(
                    "specialization constant {id} is {value} in the {} stage",
                    original.stage
                ));
            }
        }
    }
    let entries = Vec::from_iter(values.iter().map(|(id, value)| format!("{id} = {value}")));
    if entries.is_empty() {
        String::new()
    } else {
        format!("specialization = {}\n", table(entries))
    }
}

fn binding(
    resources: &mut Resources<'_>,
    resource: &Resource,
    (origin, contents): (&Origin, Option<&Contents>),
    findings: &[&Finding],
) -> String {
    let mut entries = vec![
        format!("set = {}", resource.set),
        format!("binding = {}", resource.binding),
    ];
    let (count, written) = match contents {
        Some(Contents::Bytes(bytes)) => {
            entries.push(format!(
                "buffer = {}",
                resources.add_buffer(resource.name.clone(), bytes.clone(), None)
            ));
            return table(entries);
        }
        Some(Contents::Descriptors { count, written, .. }) => (*count, &written[..]),
        None if resource.kind == Kind::Sampler => {
            return table(
                entries
                    .into_iter()
                    .chain(["sampler = \"linear\"".to_owned()]),
            );
        }
        None => (1, &[][..]),
    };
    if written.is_empty() && !matches!(origin, Origin::Set(..) | Origin::Unbound) {
        let why = if let Origin::Unknown(why) = origin {
            why
        } else {
            "the host cannot read its descriptors, or has not seen them made"
        };
        resources.missing.insert(format!(
            "set {}, binding {} is unwritten: {why}",
            resource.set, resource.binding
        ));
    }
    let blames = |check| {
        findings.iter().find(|finding| {
            finding.check == check && finding.number("binding") == Some(resource.binding.into())
        })
    };
    let may_be_unfit = resource.count != Some(1) || blames(Check::Descriptor).is_some();
    let elements = Vec::from_iter(written.iter().filter_map(|(element, descriptor)| {
        Some((
            *element,
            self::descriptor(resources, resource.kind, descriptor, may_be_unfit)?,
        ))
    }));
    // A long array is cut after the last element that matters, so that more devices can run it.
    let needed = [
        elements.last().map(|(last, _)| u64::from(*last)),
        blames(Check::Descriptor).and_then(|finding| finding.number("index")),
    ]
    .into_iter()
    .flatten()
    .max();
    let count = resource
        .count
        .unwrap_or(if blames(Check::DescriptorIndex).is_some() {
            count
        } else {
            needed.unwrap_or(0).saturating_add(1).min(count.into()) as u32
        })
        .max(1);
    match &elements[..] {
        [(0, only)] if count == 1 => entries.extend_from_slice(only),
        _ => {
            let items = elements.iter().map(|(element, own)| {
                format!(
                    "\n    {}",
                    table(
                        [format!("element = {element}")]
                            .into_iter()
                            .chain(own.iter().cloned())
                    )
                )
            });
            entries.push(format!("count = {count}"));
            entries.extend(
                (elements.len() < count as usize).then(|| "partially_bound = true".to_owned()),
            );
            entries.push(format!("array = [{}]", Vec::from_iter(items).join(",")));
        }
    }
    table(entries)
}

/// `None` for one that a shader of this `kind` could not use at all.
fn descriptor(
    resources: &mut Resources<'_>,
    kind: Kind,
    descriptor: &Descriptor,
    may_be_unfit: bool,
) -> Option<Vec<String>> {
    let sampler = match descriptor
        .sampler
        .object()
        .map(|object| (object.is_lost(), object.details))
    {
        _ if !matches!(kind, Kind::Sampler | Kind::CombinedImageSampler)
            && descriptor.ty != Type::COMBINED_IMAGE_SAMPLER =>
        {
            None
        }
        Some((true, _)) => return None,
        Some((_, Details::Sampler(own))) => {
            Some(format!("sampler = {}", sampler(own.state, own.compares)))
        }
        _ => Some("sampler = \"linear\"".to_owned()),
    };
    let wanted = match kind {
        Kind::Sampler => return Some(Vec::from_iter(sampler)),
        Kind::UniformBuffer => Traits::UNIFORM_BUFFER,
        Kind::StorageBuffer => Traits::STORAGE_BUFFER,
        Kind::UniformTexelBuffer => Traits::UNIFORM_TEXELS,
        Kind::StorageTexelBuffer => Traits::STORAGE_TEXELS,
        Kind::StorageImage => Traits::STORAGE_IMAGE,
        _ => Traits::SAMPLED_IMAGE,
    };
    // Heaps give the same bytes for buffers of either kind on some devices.
    let is_buffer = |kind: Traits| kind.intersects(Traits::UNIFORM_BUFFER | Traits::STORAGE_BUFFER);
    (descriptor.kind() == wanted
        || is_buffer(wanted) && is_buffer(descriptor.kind()) && !may_be_unfit)
        .then_some(())?;
    let Held::Object(object) = &descriptor.resource else {
        return Some(
            ["null = true".to_owned()]
                .into_iter()
                .chain(sampler)
                .collect(),
        );
    };
    let mut entries = Vec::new();
    if let Some(part) = Part::of(descriptor) {
        let (name, offset) = resources.place(&part);
        entries.push(format!("buffer = {name}"));
        if !part.buffer.is_lost() && !part.range.is_empty() {
            entries.extend((offset > 0).then(|| format!("offset = {offset}")));
            entries.push(format!("range = {}", part.range.end - part.range.start));
        }
        if let Details::View(view) = object.details {
            entries.push(format!("format = \"{}\"", view.format));
        }
    } else if let Details::View(view) = object.details {
        let dimensions = [1, 2, 3, 2, 1]
            .get(view.ty.as_raw() as usize)
            .copied()
            .unwrap_or(2);
        let name = match image_of(descriptor) {
            Some((image, shape)) => resources.image(&image, shape, dimensions),
            None => {
                resources.missing.insert(format!("{object} is a blank image: it shows one that the layer did not see made, such as a swapchain's"));
                resources.blank_image(
                    "image",
                    vec![
                        format!("format = \"{}\"", view.format),
                        "size = [1, 1]".to_owned(),
                    ],
                )
            }
        };
        entries.extend([
            format!("image = {name}"),
            format!("view = {}", choice(words::VIEWS, view.ty.as_raw())),
        ]);
        entries.extend(
            words::swizzle(view.swizzle)
                .into_iter()
                .chain(sampler)
                .chain((may_be_unfit && !object.is_lost()).then(|| "unfit = true".to_owned())),
        );
    }
    entries.extend(object.is_lost().then(|| "destroyed = true".to_owned()));
    Some(entries)
}

fn sampler(state: SamplerState, compares: bool) -> String {
    let [magnify, minify, mipmap] = state
        .is_linear
        .map(|is_linear| choice(&["nearest", "linear"], is_linear.into()));
    let modes = state
        .address
        .map(|mode| choice(words::ADDRESS_MODES, mode.as_raw()));
    let has_border = state
        .address
        .contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER);
    let entries = [
        Some(format!("filter = {magnify}")),
        (minify != magnify).then(|| format!("min_filter = {minify}")),
        (mipmap != magnify && !state.is_unnormalized).then(|| format!("mipmap = {mipmap}")),
        Some(format!("address_mode = [{}]", modes.join(", "))),
        has_border.then(|| format!("border = {}", choice(words::BORDERS, state.border.as_raw()))),
        compares.then(|| {
            format!(
                "compare = {}",
                choice(words::COMPARISONS, state.compare.as_raw())
            )
        }),
        state
            .is_unnormalized
            .then(|| "unnormalized = true".to_owned()),
    ];
    table(entries.into_iter().flatten())
}
