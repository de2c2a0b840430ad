//! The checker's table of structure sizes.

use std::collections::BTreeMap;

use super::registry::{Element, Registry, child_text, is_vulkan, tagged};
use super::table;

/// The structures in whose `pNext` chains the checker changes a member.
const EDITED_CHAINS: [&str; 7] = [
    "VkDeviceCreateInfo",
    "VkGraphicsPipelineCreateInfo",
    "VkComputePipelineCreateInfo",
    "VkRayTracingPipelineCreateInfoKHR",
    "VkRayTracingPipelineCreateInfoNV",
    "VkPipelineShaderStageCreateInfo",
    "VkShaderCreateInfoEXT",
];

#[derive(Clone, Copy)]
struct Layout {
    size: u32,
    align: u32,
}

impl<'a> Registry<'a> {
    pub fn sizes(&self) -> Option<String> {
        let mut rows = BTreeMap::new();
        for (name, ty) in &self.types {
            let mut extends = ty.attribute("structextends").unwrap_or("").split(',');
            if extends.any(|base| EDITED_CHAINS.contains(&base)) {
                let tag = tagged(*ty, "member").find_map(|member| member.attribute("values"))?;
                let (narrow, wide) = (self.layout(name, 4)?.size, self.layout(name, 8)?.size);
                rows.insert(*self.constants.get(tag)?, format!("{narrow}, {wide}"));
            }
        }
        Some(table(
            "The `sType`, and the bytes with 32-bit and with 64-bit pointers, of each structure that\n\
             /// extends the description of a device, a pipeline, a stage or a shader object, by `sType`.",
            "SIZES: &[(i32, u16, u16)]",
            &rows,
        ))
    }

    fn layout(&self, name: &str, pointer: u32) -> Option<Layout> {
        let scalar = |size| Some(Layout { size, align: size });
        let Some(&ty) = self.types.get(name) else {
            return scalar(match name {
                "char" | "uint8_t" => 1,
                "uint16_t" => 2,
                "float" | "int" | "int32_t" | "uint32_t" => 4,
                "int64_t" | "uint64_t" => 8,
                "size_t" => pointer,
                _ if name.starts_with("PFN_") => pointer,
                _ => return None,
            });
        };
        if let Some(alias) = ty.attribute("alias") {
            return self.layout(alias, pointer);
        }
        match ty.attribute("category")? {
            "struct" => self.struct_layout(ty, pointer),
            "basetype" | "bitmask" => self.layout(child_text(ty, "type")?, pointer),
            "enum" => scalar(4),
            "handle" if child_text(ty, "type")? == "VK_DEFINE_HANDLE" => scalar(pointer),
            "handle" => scalar(8),
            _ => None,
        }
    }

    fn struct_layout(&self, ty: Element<'a>, pointer: u32) -> Option<Layout> {
        let mut whole = Layout { size: 0, align: 1 };
        for member in tagged(ty, "member").filter(|member| is_vulkan(*member)) {
            let parts = member
                .children()
                .filter(|part| !part.has_tag_name("comment"));
            let declaration: String = parts.filter_map(|part| part.text()).collect();
            let element = if declaration.contains('*') {
                self.layout("size_t", pointer)
            } else {
                self.layout(child_text(member, "type")?, pointer)
            }?;
            let lengths = declaration.split(['[', ']']).skip(1).step_by(2);
            let length = |text: &str| text.parse().ok().or(self.constants.get(text).copied());
            let count: u32 = lengths.map(length).product::<Option<_>>()?;
            whole.size = whole.size.next_multiple_of(element.align) + count * element.size;
            whole.align = whole.align.max(element.align);
        }
        whole.size = whole.size.next_multiple_of(whole.align);
        Some(whole)
    }
}
