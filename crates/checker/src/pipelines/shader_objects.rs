//! Makes shader objects.

use std::{ffi::CStr, ptr, sync::Arc};

use ash::vk::{self, Handle};
use spv_instrument_report::Counts;

use super::{
    binary::ShaderSource,
    robustness,
    stage::{Changes, Specialization, Usage},
};
use crate::{
    context::Context,
    ffi::{array, newer},
    state::{Code, Kind, Mode, Shaders, State, Variant, VertexSource},
    unchecked::Unchecked,
};

type Info<'a> = vk::ShaderCreateInfoEXT<'a>;
/// Calls the next layer with some descriptions, and as many places for their shaders.
type Create<'a> = &'a dyn Fn(&[Info<'_>], &mut [vk::ShaderEXT]) -> vk::Result;

struct Draft<'a> {
    info: Info<'a>,
    source: ShaderSource,
    changes: Changes,
    shaders: Shaders,
}

/// Makes the shaders of one `vkCreateShadersEXT` call. `destroy` undoes one of `create`'s, and
/// `create_own` takes no allocator.
///
/// # Safety
/// `infos` are valid for `create`, and `created` is null.
pub unsafe fn create(
    state: &State,
    infos: &[Info<'_>],
    created: &mut [vk::ShaderEXT],
    (create, create_own): (Create<'_>, Create<'_>),
    destroy: &dyn Fn(vk::ShaderEXT),
) -> vk::Result {
    let context = &state.context;
    // SAFETY: `infos` are valid, and outlive the drafts.
    let drafts = infos
        .iter()
        .map_while(|info| unsafe { Draft::new(state, info) });
    let mut drafts: Vec<_> = drafts.collect();
    let created = &mut created[..drafts.len()];
    let make = |drafts: &[Draft<'_>], created: &mut _| {
        compile(
            context,
            &Vec::from_iter(drafts),
            Variant::Own,
            created,
            create,
        )
    };
    let mut result = make_variants(context, &mut drafts, create_own)
        .err()
        .unwrap_or_else(|| make(&drafts, created));
    if result.as_raw() < 0
        && drafts
            .iter()
            .any(|draft| draft.shaders.needs_address || context.enabled.descriptor_heaps)
    {
        created.iter_mut().map(std::mem::take).for_each(destroy);
        for draft in drafts
            .iter_mut()
            .filter(|draft| draft.shaders.needs_address)
        {
            draft.changes = Changes::default();
            draft.shaders.give_up(Unchecked::Driver(result));
        }
        result = make(&drafts, created);
    }
    if result == vk::Result::SUCCESS && drafts.len() < infos.len() {
        result = vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT;
    }
    let mut counts = Counts::default();
    for (mut draft, &handle) in drafts.into_iter().zip(&*created) {
        if handle.is_null() {
            draft.shaders.destroy_variants(context);
        } else {
            draft.shaders.handle = handle.as_raw();
            draft.shaders.count(&mut counts);
            state.note_originals(&draft.shaders);
            state.shader_objects.insert(handle, Arc::new(draft.shaders));
        }
    }
    context.observer.count(counts);
    result
}

/// The stages of a draw are not known until it is recorded, and any of them may need the bytes where
/// the address goes. Variants are not linked, so where one stage of a call has a plain one, all do.
fn make_variants(
    context: &Context,
    drafts: &mut [Draft<'_>],
    create: Create<'_>,
) -> Result<(), vk::Result> {
    let wants_plain = drafts.iter().any(|Draft { info, shaders, .. }| {
        let may_lose_address = shaders.shares_slot
            && (context.enabled.generated_commands || info.stage != vk::ShaderStageFlags::COMPUTE);
        shaders.needs_address && (may_lose_address || shaders.may_be_filtered(context))
    });
    for draft in drafts {
        let fits_either_mode = context.enabled.descriptor_heaps && !draft.shaders.uses_resources;
        for (variant, is_wanted) in [
            (Variant::Plain, wants_plain),
            (Variant::OtherMode, fits_either_mode),
        ] {
            let mut made = [vk::ShaderEXT::null()];
            if is_wanted {
                compile(context, &[draft], variant, &mut made, create).result()?;
                let place = if variant == Variant::Plain {
                    &mut draft.shaders.plain
                } else {
                    &mut draft.shaders.other_mode
                };
                *place = Some(made[0].as_raw());
            }
        }
    }
    Ok(())
}

fn compile(
    context: &Context,
    drafts: &[&Draft<'_>],
    variant: Variant,
    created: &mut [vk::ShaderEXT],
    create: Create<'_>,
) -> vk::Result {
    if drafts.is_empty() {
        return vk::Result::SUCCESS;
    }
    let constants = drafts.iter().map(|draft| {
        let Specialization { entries, data } = &draft.source.specialization;
        vk::SpecializationInfo::default()
            .map_entries(entries)
            .data(data)
    });
    let constants: Vec<_> = constants.collect();
    let infos = drafts.iter().zip(&constants).map(|(draft, constants)| {
        let changes = Some(&draft.changes).filter(|_| variant != Variant::Plain);
        let words = changes
            .and_then(Changes::words)
            .unwrap_or(&draft.source.code.words);
        let mut info = (draft.info.code_type(vk::ShaderCodeTypeEXT::SPIRV))
            .code(bytemuck::cast_slice(words))
            .name(&draft.source.entry)
            .specialization_info(constants);
        info.p_next = changes.and_then(Changes::chain).unwrap_or(info.p_next);
        if variant != Variant::Own {
            info.flags &= !vk::ShaderCreateFlagsEXT::LINK_STAGE;
        }
        if variant == Variant::OtherMode {
            info.flags ^= newer::SHADER_DESCRIPTOR_HEAP;
            (info.set_layout_count, info.p_set_layouts) = (0, ptr::null());
            (info.push_constant_range_count, info.p_push_constant_ranges) = (0, ptr::null());
        }
        let ranges = context
            .push_ranges()
            .filter(|_| !info.flags.contains(newer::SHADER_DESCRIPTOR_HEAP));
        ranges.map_or(info, |ranges| info.push_constant_ranges(ranges))
    });
    create(&infos.collect::<Vec<_>>(), created)
}

impl<'a> Draft<'a> {
    /// Gives `None` for a binary that the checker did not make.
    ///
    /// # Safety
    /// `info` is valid, and outlives the draft.
    unsafe fn new(state: &State, info: &Info<'a>) -> Option<Self> {
        let context = &state.context;
        // SAFETY: a valid structure has a name, and arrays as long as it says.
        let (source, layout) = unsafe {
            let bytes = array::<u8>(info.p_code.cast(), info.code_size as u32);
            let source = match info.code_type {
                vk::ShaderCodeTypeEXT::BINARY => ShaderSource::from_binary(bytes)?,
                _ => ShaderSource {
                    code: Code::of_bytes(bytes),
                    entry: CStr::from_ptr(info.p_name).into(),
                    specialization: Specialization::new(info.p_specialization_info),
                },
            };
            let ranges = array(info.p_push_constant_ranges, info.push_constant_range_count);
            (
                source,
                state
                    .layouts
                    .describe(array(info.p_set_layouts, info.set_layout_count), ranges),
            )
        };
        let has_heaps = info.flags.contains(newer::SHADER_DESCRIPTOR_HEAP);
        let mut shaders = Shaders {
            kind: Kind::ShaderObject,
            has_task_shader: info.stage == vk::ShaderStageFlags::TASK_EXT,
            name: Arc::clone(&source.code.name),
            vertex_source: Some(VertexSource::Commands),
            mode: if has_heaps { Mode::Heaps } else { Mode::Sets },
            push_offset: context.target.push_offset,
            shares_slot: has_heaps || layout.push_end > context.target.push_offset,
            binary: source.to_binary(),
            ..Shaders::default()
        };
        shaders.identify(context, &source.code);
        let usage = Usage {
            code: &source.code,
            stage: info.stage,
            entry: &source.entry.to_string_lossy(),
            specialization: &source.specialization,
            chain: info.p_next,
            slot: None,
            flags: Default::default(),
            robustness: robustness::of_device(&context.enabled),
            layout: Some(Arc::new(layout)),
            allows_early_tests: false,
            consumed: None,
        };
        let changes = match obstacle(context, info) {
            // SAFETY: the chain is valid, and outlives the draft.
            None => unsafe { usage.add_to(&mut shaders, context) },
            Some(why) => {
                shaders.uses_resources = true;
                shaders.give_up(why);
                Changes::default()
            }
        };
        Some(Self {
            info: *info,
            source,
            changes,
            shaders,
        })
    }
}

fn obstacle(context: &Context, info: &Info<'_>) -> Option<Unchecked> {
    // A graphics stage may be drawn together with one that generated commands bind.
    let is_generated = info.flags.contains(newer::SHADER_INDIRECT_BINDABLE)
        || info.stage != vk::ShaderStageFlags::COMPUTE;
    match &context.route {
        Err(why) => Some(why.clone()),
        _ if context.enabled.generated_shaders && is_generated => {
            Some(Unchecked::GeneratedCommands)
        }
        _ => context
            .enabled
            .protected_queues
            .then_some(Unchecked::Protected),
    }
}
