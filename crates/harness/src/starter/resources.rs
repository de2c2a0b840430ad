//! Makes up the buffers, images and acceleration structures that shaders ask for.

use spv_instrument_ir::spirv::Dim;
use spv_instrument_ir::{self as ir, Id, Module, ResourceKind, Type};
use spv_instrument_report::Format;

use super::{Entry, values::Filler};
use crate::plan::{Declared, default_format};

use crate::scenario::DEPTH32;

/// The least number of elements that a runtime-sized array gets.
const ELEMENTS: u64 = 64;
const POINTEE_BYTES: u64 = 4096;

/// The table, name and value of each resource.
#[derive(Default)]
pub(super) struct Resources(Vec<(&'static str, String, String)>);

impl Resources {
    pub fn tables(&self) -> String {
        let mut text = String::new();
        for table in ["buffers", "images", "acceleration_structures"] {
            let rows = self.0.iter().filter(|row| row.0 == table);
            let rows: String = rows
                .map(|(_, name, value)| format!("{name} = {value}\n"))
                .collect();
            if !rows.is_empty() {
                text += &format!("\n[{table}]\n{rows}");
            }
        }
        text
    }

    pub fn first_buffer(&self) -> Option<&str> {
        Some(&self.0.iter().find(|row| row.0 == "buffers")?.1)
    }

    /// Gives the resource's name: `wanted` as a bare key, and unlike any other.
    fn add(&mut self, table: &'static str, wanted: &str, value: String) -> String {
        let stem: String = wanted
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
            .collect();
        let mut names = (1..).map(|number| {
            if number == 1 {
                stem.clone()
            } else {
                format!("{stem}_{number}")
            }
        });
        let name = names
            .find(|name| self.0.iter().all(|row| row.1 != *name))
            .unwrap_or_default();
        self.0.push((table, name.clone(), value));
        name
    }

    /// One item of a step's `bindings`.
    pub fn binding(&mut self, declared: &Declared, entries: &[&Entry<'_>]) -> String {
        let resource = &declared.resource;
        let ir::Resource { set, binding, .. } = resource;
        let wanted = name_or(resource.name.clone(), format!("set{set}_binding{binding}"));
        let mut format = declared.format().unwrap_or(default_format(declared.class));
        let mut more = String::new();
        let (key, name) = match resource.kind {
            ResourceKind::Sampler => ("sampler", "linear".to_owned()),
            ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => {
                ("buffer", self.buffer(&wanted, resource, entries))
            }
            ResourceKind::UniformTexelBuffer | ResourceKind::StorageTexelBuffer => {
                more = format!(", format = \"{format}\"");
                let size = u64::from(format.size().unwrap_or(16)) * elements(entries);
                ("buffer", self.add("buffers", &wanted, zeroed(size)))
            }
            ResourceKind::AccelerationStructure => {
                let value = "{ triangles = [[-1, -1, 0], [1, -1, 0], [0, 1, 0]] }".to_owned();
                let name = self.add("acceleration_structures", &wanted, value);
                ("acceleration_structure", name)
            }
            _ => {
                if resource.image.is_some_and(|image| image.depth) {
                    format = DEPTH32;
                    more = ", sampler = { compare = \"less\" }".to_owned();
                }
                let value = image(resource.image, format);
                ("image", self.add("images", &wanted, value))
            }
        };
        let names = match resource.count {
            Some(1) => format!("\"{name}\""),
            count => format!("{:?}", vec![name; count.unwrap_or(4).min(1 << 16) as usize]),
        };
        format!("{{ set = {set}, binding = {binding}, {key} = {names}{more} }}")
    }

    /// A buffer that is large enough for every variable at the resource's binding.
    fn buffer(&mut self, wanted: &str, resource: &ir::Resource, entries: &[&Entry<'_>]) -> String {
        let all = entries.iter().flat_map(|entry| {
            entry
                .interface
                .resources
                .iter()
                .map(|each| (entry.module, each))
        });
        let aliases =
            all.filter(|(_, each)| (each.set, each.binding) == (resource.set, resource.binding));
        let sized = aliases.map(|(module, each)| {
            (
                block_bytes(module, each.ty, elements(entries)),
                module,
                each,
            )
        });
        let data = sized.max_by_key(|sized| sized.0).map(|(_, module, each)| {
            self.block(module, each.ty, elements(entries), each.is_writable(module))
        });
        self.add("buffers", wanted, data.unwrap_or_default())
    }

    /// A block by its fields. Each pointer in it gets a buffer to point at.
    pub fn block(&mut self, module: &Module, ty: Id, elements: u64, is_written: bool) -> String {
        let mut pointee = |name: &str| self.add("buffers", name, zeroed(POINTEE_BYTES));
        match (Filler {
            module,
            elements,
            count: if is_written { 0 } else { elements },
            pointee: &mut pointee,
            fields: 0,
        })
        .value(ty, "data", 0)
        {
            Some(fields) => format!("{{ fields = {fields} }}"),
            None => zeroed(block_bytes(module, ty, elements)),
        }
    }
}

fn name_or(name: Option<String>, otherwise: String) -> String {
    name.filter(|name| !name.is_empty()).unwrap_or(otherwise)
}

fn zeroed(size: u64) -> String {
    format!("{{ size = {size} }}")
}

fn image(ty: Option<ir::ImageType>, format: Format) -> String {
    let shape = match ty.map(|ty| (ty.multisampled, ty.dim)) {
        Some((true, _)) => "[64, 64], samples = 4",
        Some((_, Dim::Dim1D)) => "[64]",
        Some((_, Dim::Dim3D)) => "[16, 16, 16]",
        Some((_, Dim::DimCube)) => "[64, 64], cube = true",
        _ => "[64, 64]",
    };
    format!("{{ format = \"{format}\", size = {shape}, clear = [1, 1, 1, 1] }}")
}

/// Enough for each invocation of one workgroup to have its own.
pub(super) fn elements(entries: &[&Entry<'_>]) -> u64 {
    let sizes = entries
        .iter()
        .filter_map(|entry| entry.interface.workgroup_size);
    sizes
        .map(|size| size.into_iter().fold(1, u32::saturating_mul).into())
        .fold(ELEMENTS, u64::max)
}

fn block_bytes(module: &Module, ty: Id, elements: u64) -> u64 {
    let length = module.specialize(&[]);
    let end = |member: ir::Step| {
        let bytes = match module.ty(member.part.ty) {
            Type::RuntimeArray { .. } => module
                .element(member.part)
                .map(|element| u64::from(element.stride) * elements),
            _ => module.extent(member.part, &length),
        };
        u64::from(member.offset).saturating_add(bytes.unwrap_or(0))
    };
    (0..)
        .map_while(|index| module.member(ty, index))
        .map(end)
        .fold(4, u64::max)
}
