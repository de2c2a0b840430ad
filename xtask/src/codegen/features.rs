//! The harness's tables: what each SPIR-V capability needs, and what provides each feature.

use std::collections::{BTreeSet, HashMap};

use super::HEADER;
use super::registry::{Element, Registry, child_text, tagged};

/// The harness asks for Vulkan 1.3, so what these versions hold needs no extension.
const CORE: [&str; 4] = [
    "VK_VERSION_1_0",
    "VK_VERSION_1_1",
    "VK_VERSION_1_2",
    "VK_VERSION_1_3",
];

/// Extensions that steps need, and that no shader asks for.
const FOR_STEPS: [&str; 8] = [
    "VK_EXT_index_type_uint8",
    "VK_EXT_primitive_topology_list_restart",
    "VK_EXT_robustness2",
    "VK_EXT_vertex_attribute_divisor",
    "VK_KHR_index_type_uint8",
    "VK_KHR_maintenance5",
    "VK_KHR_portability_subset",
    "VK_KHR_vertex_attribute_divisor",
];

pub(super) fn tables<'a>(registry: &Registry<'a>) -> Option<String> {
    let is_core = |version: Option<&str>| version.is_some_and(|version| CORE.contains(&version));
    let is_usable = |extension: &Element<'_>| {
        extension.attribute("type") == Some("device")
            && extension
                .attribute("supported")
                .is_some_and(|apis| apis.split(',').any(|api| api == "vulkan"))
            && !is_core(extension.attribute("promotedto"))
    };
    let extensions = tagged(registry.root, "extension").filter(is_usable);
    let extensions: HashMap<_, _> = extensions
        .filter_map(|extension| Some((extension.attribute("name")?, extension)))
        .collect();
    let named_in = |text: Option<&'a str>| {
        let words = text.unwrap_or_default().split([',', '+', '(', ')']);
        distinct(words.filter(|word| extensions.contains_key(word)))
    };

    let (mut needs, mut pending) = (String::new(), FOR_STEPS.to_vec());
    for item in
        tagged(registry.root, "spirvextension").chain(tagged(registry.root, "spirvcapability"))
    {
        let ways = || tagged(item, "enable");
        if !ways().any(|way| is_core(way.attribute("version"))) {
            needs += &format!(
                "    ({:?}, &{:?}),\n",
                item.attribute("name")?,
                distinct(ways().filter_map(name_of_way))
            );
            pending.extend(ways().flat_map(|way| {
                named_in(way.attribute("extension").or(way.attribute("requires")))
            }));
        }
    }
    let mut wanted = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if wanted.insert(name) {
            pending.extend(named_in(extensions.get(name)?.attribute("depends")));
        }
    }

    let head = *registry
        .constants
        .get("VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2")?;
    let mut providers = provider(
        "",
        &[],
        head,
        &features(structure(registry, "VkPhysicalDeviceFeatures")?),
    );
    let row = |name, depends: &[&str], structure: Option<Element<'_>>| {
        let Some(structure) = structure else {
            return Some(provider(name, depends, 0, &[]));
        };
        let tag = tagged(structure, "member").find_map(|member| member.attribute("values"))?;
        Some(provider(
            name,
            depends,
            *registry.constants.get(tag)?,
            &features(structure),
        ))
    };
    for version in [11, 12, 13] {
        providers += &row(
            "",
            &[],
            structure(
                registry,
                &format!("VkPhysicalDeviceVulkan{version}Features"),
            ),
        )?;
    }
    for name in wanted {
        let mut structures = tagged(extensions[name], "type")
            .filter_map(|ty| structure(registry, ty.attribute("name")?));
        let own = structures.find(|ty| {
            ty.attribute("structextends")
                .is_some_and(|bases| bases.contains("VkPhysicalDeviceFeatures2"))
        });
        providers += &row(name, &named_in(extensions[name].attribute("depends")), own)?;
    }
    let of_devices = tagged(registry.root, "extension").filter(|extension| {
        extension.attribute("type") == Some("device")
            && extension.attribute("supported") != Some("disabled")
    });
    let all: BTreeSet<_> = of_devices
        .filter_map(|extension| extension.attribute("name"))
        .collect();
    let all: String = all.iter().map(|name| format!("    {name:?},\n")).collect();
    Some(format!(
        "{HEADER}use super::features::Provider;\n\n\
         /// Vulkan 1.0 to 1.3, then the device extensions that scenarios can need.\n\
         #[rustfmt::skip]\npub(super) const PROVIDERS: &[Provider] = &[\n{providers}];\n\n\
         /// SPIR-V extensions and capabilities that Vulkan 1.3 lacks, each with what can provide it.\n\
         #[rustfmt::skip]\npub(super) const SPIRV: &[(&str, &[&str])] = &[\n{needs}];\n\n\
         /// Every device extension.\n\
         #[rustfmt::skip]\npub(super) const EXTENSIONS: &[&str] = &[\n{all}];\n"
    ))
}

/// The extension, feature, boolean property or property bit of an `<enable>`.
fn name_of_way<'a>(way: Element<'a>) -> Option<&'a str> {
    let property = if way.attribute("value") == Some("VK_TRUE") {
        "member"
    } else {
        "value"
    };
    ["extension", "feature", property]
        .into_iter()
        .find_map(|name| way.attribute(name))
}

fn structure<'a>(registry: &Registry<'a>, name: &str) -> Option<Element<'a>> {
    let ty = *registry.types.get(name)?;
    ty.attribute("alias")
        .map_or(Some(ty), |alias| structure(registry, alias))
}

fn features<'a>(structure: Element<'a>) -> Vec<&'a str> {
    let booleans = tagged(structure, "member")
        .filter(|member| child_text(*member, "type") == Some("VkBool32"));
    booleans
        .filter_map(|member| child_text(member, "name"))
        .collect()
}

fn provider(extension: &str, depends: &[&str], structure_type: u32, features: &[&str]) -> String {
    format!("    Provider::new({extension:?}, &{depends:?}, {structure_type}, &{features:?}),\n")
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}
