//! Descriptors in sets that are unwritten, rest on something destroyed, or do not fit the access.

use ash::vk::ImageViewType as ViewType;
use spv_instrument_report::{Finding, descriptor::Traits};

use super::Fault;
use crate::state::{Descriptor, Details, Held, Object, Set, View};

const INVALID: &str = "None-08114";

const KINDS: [(Traits, &str); 9] = [
    (Traits::STORAGE_BUFFER, "a storage buffer"),
    (Traits::UNIFORM_BUFFER, "a uniform buffer"),
    (Traits::SAMPLED_IMAGE, "a sampled image"),
    (Traits::STORAGE_IMAGE, "a storage image"),
    (Traits::UNIFORM_TEXELS, "a uniform texel buffer"),
    (Traits::STORAGE_TEXELS, "a storage texel buffer"),
    (Traits::INPUT_ATTACHMENT, "an input attachment"),
    (Traits::STRUCTURE, "an acceleration structure"),
    (Traits::SAMPLER, "a sampler"),
];
const DIMS: [(Traits, &str); 4] = [
    (Traits::DIM_1D, "1D"),
    (Traits::DIM_2D, "2D"),
    (Traits::DIM_3D, "3D"),
    (Traits::CUBE, "cube"),
];
const NUMBERS: [(Traits, &str); 3] = [
    (Traits::FLOAT, "floats"),
    (Traits::SIGNED, "signed integers"),
    (Traits::UNSIGNED, "unsigned integers"),
];

/// Names the set and what the descriptor holds. With what the access needed and what the shader
/// found missing, it also gives the fault.
pub(super) fn explain(
    finding: &mut Finding,
    set: &Set,
    traits: Option<(Traits, Traits)>,
) -> Option<Fault> {
    finding.notes.extend(
        set.name
            .get()
            .map(|name| format!("the bound set is `{name}`")),
    );
    let binding = set.layout.binding(finding.number("binding")? as u32)?;
    let (element, count) = (
        finding.number("index").unwrap_or(0),
        binding.descriptors(set.count(binding)),
    );
    if element >= count.into() {
        return Some(Fault::new(
            "None-10068",
            format!("the bound set has only {count} there"),
        ));
    }
    let descriptor = set.get(binding.first + element as u32);
    let sampler = descriptor
        .sampler
        .object()
        .filter(|sampler| sampler.name.get().is_some());
    finding
        .notes
        .extend(sampler.map(|sampler| format!("the descriptor has {sampler}")));
    let (needs, missing) = traits?;

    // The shader saw the descriptor as it was then, and the application may have changed it since.
    let missing = missing.without(Traits(descriptor.entry()[0]));
    Some(if set.is_freed() && missing == Traits::NONE {
        Fault::new(INVALID, "its descriptor set was freed")
    } else if missing.intersects(Traits::KINDS) {
        invalid(&descriptor, missing)
    } else if let Some(object) = descriptor.resource.object()
        && let Details::View(view) = object.details
        && missing != Traits::NONE
    {
        unfit(&descriptor, object, view, needs, missing)
    } else {
        Fault::new(
            INVALID,
            "its descriptor was not valid when the shader ran, and has been written since",
        )
    })
}

fn invalid(descriptor: &Descriptor, missing: Traits) -> Fault {
    let lacks_resource = missing.without(Traits::SAMPLER).intersects(Traits::KINDS);
    let held = if lacks_resource {
        &descriptor.resource
    } else {
        &descriptor.sampler
    };
    // A view without a name goes by its image's, which need not be said twice.
    let reason = match held
        .object()
        .and_then(|object| Some((object, object.destroyed()?)))
    {
        Some((object, destroyed)) if object.to_string().ends_with(&destroyed.to_string()) => {
            format!("{destroyed} was destroyed")
        }
        Some((object, destroyed)) => {
            format!("{destroyed} behind {object} was {}", destroyed.ending())
        }
        None => match descriptor.resource.object().or(descriptor
            .sampler
            .object()
            .filter(|_| descriptor.kind() == Traits::NONE))
        {
            Some(object) => format!(
                "it holds {object} as {}, not {}",
                name_in(&KINDS, descriptor.kind() | Traits::SAMPLER),
                name_in(&KINDS, missing)
            ),
            None if matches!(descriptor.resource, Held::Unknown) => {
                "it holds no sampler".to_owned()
            }
            None => "that descriptor was never written".to_owned(),
        },
    };
    Fault::new(INVALID, reason)
}

fn unfit(
    descriptor: &Descriptor,
    object: &Object,
    view: View,
    needs: Traits,
    missing: Traits,
) -> Fault {
    let lacks = |traits| missing.intersects(traits);
    let has_format = |rule, which: &str| {
        Fault::new(
            rule,
            format!("{object} has format {}, which {which}", view.format),
        )
    };
    let is_texels = needs.intersects(Traits::UNIFORM_TEXELS | Traits::STORAGE_TEXELS);
    if DIMS.iter().any(|&(dim, _)| lacks(dim)) || lacks(Traits::ARRAYED | Traits::NOT_ARRAYED) {
        let array = |is_arrayed| if is_arrayed { " array" } else { "" };
        let is_arrayed = matches!(
            view.ty,
            ViewType::TYPE_1D_ARRAY | ViewType::TYPE_2D_ARRAY | ViewType::CUBE_ARRAY
        );
        let [own, wanted] = [
            (view.traits, is_arrayed),
            (needs, needs.intersects(Traits::ARRAYED)),
        ]
        .map(|(traits, is_arrayed)| format!("{}{}", name_in(&DIMS, traits), array(is_arrayed)));
        Fault::new(
            "viewType-07752",
            format!("{object} is a {own} view, and the shader declares a {wanted} image"),
        )
    } else if lacks(Traits::ONE_SAMPLE) {
        Fault::new(
            "VUID-RuntimeSpirv-samples-08725",
            format!(
                "{object} has {} samples, and the shader declares one",
                view.samples
            ),
        )
    } else if lacks(Traits::MULTISAMPLED) {
        Fault::new(
            "VUID-RuntimeSpirv-samples-08726",
            format!("{object} has one sample, and the shader declares several"),
        )
    } else if NUMBERS.iter().any(|&(class, _)| lacks(class)) {
        has_format(
            "format-07753",
            &format!(
                "holds {}, and the shader declares {}",
                name_in(&NUMBERS, view.traits),
                name_in(&NUMBERS, needs)
            ),
        )
    } else if lacks(Traits::BITS_32) {
        has_format(
            if is_texels {
                "SampledType-04472"
            } else {
                "SampledType-04470"
            },
            "needs a 64-bit type in the shader",
        )
    } else if lacks(Traits::BITS_64) {
        has_format(
            if is_texels {
                "SampledType-04473"
            } else {
                "SampledType-04471"
            },
            "needs a 32-bit type in the shader",
        )
    } else if lacks(Traits::DEPTH_COMPARISON) {
        has_format("aspectMask-06478", "gives no depth to compare")
    } else if lacks(Traits::ATOMICS) {
        has_format(
            if is_texels {
                "None-07888"
            } else {
                "None-02691"
            },
            "has no atomics on this device",
        )
    } else {
        // Which filter is linear is known only of a sampler in the same descriptor.
        let blends_only_levels = match descriptor.sampler.object().map(|sampler| sampler.details) {
            Some(Details::Sampler(sampler)) => sampler.blends_only_levels,
            _ => false,
        };
        match (lacks(Traits::LINEAR_FILTER), blends_only_levels) {
            (true, false) => has_format(
                "magFilter-04553",
                "this device cannot filter linearly, as the sampler asks",
            ),
            (true, true) => has_format(
                "mipmapMode-04770",
                "this device cannot filter linearly, as the sampler's mipmapMode asks",
            ),
            (false, false) => has_format(
                "magFilter-09598",
                "this device cannot filter by minimum or maximum, as the sampler asks",
            ),
            (false, true) => has_format(
                "mipmapMode-09599",
                "this device cannot filter by minimum or maximum, as the sampler asks",
            ),
        }
    }
}

/// The name of the first row that `traits` has.
fn name_in(names: &[(Traits, &'static str)], traits: Traits) -> &'static str {
    names
        .iter()
        .find(|(known, _)| traits.intersects(*known))
        .map_or("something else", |(_, name)| name)
}
