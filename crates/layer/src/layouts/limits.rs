//! The device limits that the reserved set counts against.

use ash::vk::{self, DescriptorType as Type};

use super::set::SetLayout;
use crate::{
    ffi::{chain, newer},
    instance::Instance,
};

/// Some drivers allow so many sets that padding a layout up to the last would be absurd.
const MOST_SETS: u32 = 32;

/// A limit on descriptors.
struct Quota {
    counts: fn(Type) -> bool,
    per_stage: bool,
    /// What the reserved set takes.
    reserved: u32,
    /// What the specification promises: before Vulkan 1.4, and from then on.
    least: [u32; 2],
}

const fn is_storage(ty: Type) -> bool {
    matches!(
        ty,
        Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC | Type::MUTABLE_EXT
    )
}

const fn is_uniform(ty: Type) -> bool {
    matches!(
        ty,
        Type::UNIFORM_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC | Type::MUTABLE_EXT
    )
}

const fn is_resource(ty: Type) -> bool {
    !matches!(ty, Type::SAMPLER | Type::INLINE_UNIFORM_BLOCK)
}

const fn is_dynamic_uniform(ty: Type) -> bool {
    matches!(ty, Type::UNIFORM_BUFFER_DYNAMIC)
}

#[rustfmt::skip]
const QUOTAS: [Quota; 6] = [
    Quota { counts: is_storage, per_stage: true, reserved: 2, least: [4, 4] },
    Quota { counts: is_uniform, per_stage: true, reserved: 1, least: [12, 15] },
    Quota { counts: is_resource, per_stage: true, reserved: 3, least: [128, 200] },
    Quota { counts: is_storage, per_stage: false, reserved: 2, least: [24, 96] },
    Quota { counts: is_uniform, per_stage: false, reserved: 1, least: [72, 90] },
    Quota { counts: is_dynamic_uniform, per_stage: false, reserved: 1, least: [8, 8] },
];

/// The limits of [`QUOTAS`] that count sets without the update-after-bind flag.
const fn plain(limits: &mut vk::PhysicalDeviceLimits) -> [&mut u32; 6] {
    [
        &mut limits.max_per_stage_descriptor_storage_buffers,
        &mut limits.max_per_stage_descriptor_uniform_buffers,
        &mut limits.max_per_stage_resources,
        &mut limits.max_descriptor_set_storage_buffers,
        &mut limits.max_descriptor_set_uniform_buffers,
        &mut limits.max_descriptor_set_uniform_buffers_dynamic,
    ]
}

/// Those that count every set. Two structures have them.
macro_rules! update_after_bind {
    ($properties:expr) => {
        [
            &mut $properties.max_per_stage_descriptor_update_after_bind_storage_buffers,
            &mut $properties.max_per_stage_descriptor_update_after_bind_uniform_buffers,
            &mut $properties.max_per_stage_update_after_bind_resources,
            &mut $properties.max_descriptor_set_update_after_bind_storage_buffers,
            &mut $properties.max_descriptor_set_update_after_bind_uniform_buffers,
            &mut $properties.max_descriptor_set_update_after_bind_uniform_buffers_dynamic,
        ]
    };
}

/// A device's true limits.
pub struct Limits {
    pub core: vk::PhysicalDeviceLimits,
    plain: [u32; 6],
    /// Zero where the device has no such sets.
    update_after_bind: [u32; 6],
}

impl Limits {
    /// # Safety
    /// `physical` belongs to `instance`.
    pub unsafe fn query(instance: &Instance, physical: vk::PhysicalDevice) -> Self {
        let mut indexing = vk::PhysicalDeviceDescriptorIndexingProperties::default();
        // SAFETY: the caller's promise. The second query is made only where it is allowed.
        let mut core = unsafe {
            let properties = instance.ash.get_physical_device_properties(physical);
            if instance.has_properties2 && properties.api_version >= vk::API_VERSION_1_2 {
                let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut indexing);
                if let Some(query) = instance.next.instance.get_physical_device_properties2 {
                    query(physical, &mut all);
                }
            }
            properties.limits
        };
        Self {
            plain: plain(&mut core).map(|limit| *limit),
            update_after_bind: update_after_bind!(indexing).map(|limit| *limit),
            core,
        }
    }

    /// The number of the reserved set, the same in every layout so that libraries can be linked.
    pub fn reserved_set(&self) -> u32 {
        self.core.max_bound_descriptor_sets.clamp(1, MOST_SETS) - 1
    }

    /// Whether a layout of these sets can take the reserved set's descriptors too.
    pub fn have_room(&self, sets: &[&SetLayout]) -> bool {
        let plain_sets: Vec<_> = sets
            .iter()
            .copied()
            .filter(|set| !set.updates_after_bind())
            .collect();
        let fit = |sets: &[&SetLayout], limits: [u32; 6]| {
            let mut quotas = QUOTAS.iter().zip(limits).filter(|&(_, limit)| limit != 0);
            quotas
                .all(|(quota, limit)| quota.used(sets) + u64::from(quota.reserved) <= limit.into())
        };
        fit(&plain_sets, self.plain) && fit(sets, self.update_after_bind)
    }
}

impl Quota {
    fn used(&self, sets: &[&SetLayout]) -> u64 {
        let bindings = sets.iter().flat_map(|set| &set.bindings);
        let bindings = bindings.filter(|binding| (self.counts)(binding.ty));
        if !self.per_stage {
            return bindings.map(|binding| u64::from(binding.count)).sum();
        }
        let mut stages = [0u64; 32];
        for binding in bindings {
            for (bit, total) in stages.iter_mut().enumerate() {
                *total += u64::from((binding.stages.as_raw() >> bit & 1) * binding.count);
            }
        }
        stages.into_iter().max().unwrap_or(0)
    }
}

/// Takes `reserved` off `limit`, but does not take it below `least`.
fn lower(limit: &mut u32, reserved: u32, least: u32) {
    *limit = limit.saturating_sub(reserved).max(least.min(*limit));
}

/// Leaves room for the reserved set in the limits that the application sees.
pub fn lower_properties(properties: &mut vk::PhysicalDeviceProperties) {
    let era = usize::from(properties.api_version >= newer::API_VERSION_1_4);
    let limits = &mut properties.limits;
    lower(&mut limits.max_bound_descriptor_sets, 1, [4, 7][era]);
    lower(
        &mut limits.max_fragment_combined_output_resources,
        2,
        [4, 16][era],
    );
    for (limit, quota) in plain(limits).into_iter().zip(&QUOTAS) {
        lower(limit, quota.reserved, quota.least[era]);
    }
}

/// The same with the structures that extend the properties.
///
/// # Safety
/// `all` was filled by `vkGetPhysicalDeviceProperties2`.
pub unsafe fn lower_properties2(all: &mut vk::PhysicalDeviceProperties2<'_>) {
    lower_properties(&mut all.properties);
    let lowered = plain(&mut all.properties.limits).map(|limit| *limit);
    let lower_all = |limits: [&mut u32; 6]| {
        // The specification promises 500,000 of each, or else as many as plain sets may have.
        let least = [500_000, 0, 500_000, 500_000, 0, 0];
        for (index, limit) in limits.into_iter().enumerate() {
            lower(
                limit,
                QUOTAS[index].reserved,
                least[index].max(lowered[index]),
            );
        }
    };
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(found) =
            chain::find_output::<vk::PhysicalDeviceVulkan12Properties<'_>>(all.p_next)
        {
            lower_all(update_after_bind!(found));
        }
        if let Some(found) =
            chain::find_output::<vk::PhysicalDeviceDescriptorIndexingProperties<'_>>(all.p_next)
        {
            lower_all(update_after_bind!(found));
        }
        if let Some(found) = chain::find_output::<newer::Maintenance7Properties>(all.p_next) {
            let core = &all.properties.limits;
            let uniform = core.max_descriptor_set_uniform_buffers_dynamic;
            for limits in &mut found.dynamic_buffers {
                lower(&mut limits.uniform, 1, uniform);
                lower(
                    &mut limits.total,
                    1,
                    uniform.saturating_add(core.max_descriptor_set_storage_buffers_dynamic),
                );
            }
        }
    }
}
