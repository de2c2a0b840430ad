//! Writes a scenario to start from, going by what shaders declare.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};

use spv_instrument_ir::spirv::{Dim, StorageClass};
use spv_instrument_ir::{self as ir, EntryPoint, Id, Interface, Module, ResourceKind, Type};
use spv_instrument_report::Stage;

use crate::error::{Place, Result, Stop};
use crate::origins::tidy;
use crate::plan::{Declared, Loaded, class_of, default_format, stages_of};
use crate::scalar::Class;
use crate::scenario::{Compilation, Launch, ShaderFile};
use crate::stages;

/// The least number of elements that a runtime-sized array gets.
const ELEMENTS: u64 = 64;
const POINTEE_BYTES: u64 = 4096;

/// The text of a scenario in `folder` that runs `shaders` once, or a message that names the cause.
pub fn starter(shaders: &[PathBuf], folder: &Path) -> Result<String, String> {
    write(shaders, folder).map_err(|stop| match stop {
        Stop::Mistake(_, message) | Stop::Lacks(message) | Stop::Failed(message) => message,
        Stop::TimedOut => "timed out".to_owned(),
    })
}

struct Entry<'a> {
    file: &'a str,
    module: &'a Module,
    stage: Stage,
    point: EntryPoint,
    interface: Interface,
    is_alone: bool,
}

fn write(shaders: &[PathBuf], folder: &Path) -> Result<String> {
    let load = |path: &PathBuf| {
        let name = seen_from(folder, path);
        let file = ShaderFile {
            name,
            path: path.clone(),
            entries: Vec::new(),
            stage: None,
            compilation: Compilation::default(),
            place: Place(0),
        };
        Ok((Loaded::new(&file)?, file.name))
    };
    let loaded: Vec<_> = shaders.iter().map(load).collect::<Result<_>>()?;
    let mut entries = Vec::new();
    for (loaded, file) in &loaded {
        let points = loaded.entry_points();
        let is_alone = points.len() == 1;
        if points.is_empty() {
            return Err(
                Place(0).mistake(format!("{file} has no entry point that a scenario can run"))
            );
        }
        entries.extend(points.into_iter().map(|(stage, point)| Entry {
            file,
            module: &loaded.module,
            stage,
            interface: loaded.interface(&point, &[]),
            point,
            is_alone,
        }));
    }
    let mut starter = Starter::default();
    for entry in entries.iter().filter(|entry| entry.stage == Stage::Compute) {
        starter.step(&[entry], "dispatch = [1, 1, 1]")?;
    }
    for (launch, command) in [
        (None, "draw = { count = 3 }"),
        (Some(Launch::Mesh), "draw_mesh = [1, 1, 1]"),
        (Some(Launch::Rays), "trace_rays = [8, 8, 1]"),
    ] {
        let stages = stages_of(launch);
        for leader in entries.iter().filter(|entry| entry.stage == stages[0]) {
            let most = if launch == Some(Launch::Rays) {
                usize::MAX
            } else {
                1
            };
            let others = stages[1..].iter().flat_map(|&stage| {
                entries
                    .iter()
                    .filter(move |entry| entry.stage == stage)
                    .take(most)
            });
            starter.step(
                &[leader].into_iter().chain(others).collect::<Vec<_>>(),
                command,
            )?;
        }
    }
    if starter.steps.is_empty() {
        return Err(Place(0).mistake(
            "these shaders cannot run alone; add their vertex, mesh or ray generation shader",
        ));
    }
    Ok(starter.text())
}

/// `path` from `folder`, with forward slashes.
fn seen_from(folder: &Path, path: &Path) -> String {
    let [folder, path] = [&folder.join("."), path]
        .map(|path| tidy(path::absolute(path).unwrap_or_else(|_| path.to_owned())));
    let shared = folder
        .ancestors()
        .enumerate()
        .find_map(|(up, ancestor)| Some((up, path.strip_prefix(ancestor).ok()?)));
    let (up, rest) = shared.unwrap_or((0, &path));
    "../".repeat(up) + &rest.to_string_lossy().replace('\\', "/")
}

fn quoted(text: &str) -> toml::Value {
    text.into()
}

#[derive(Default)]
struct Starter {
    /// The table, name and value of each resource.
    resources: Vec<(&'static str, String, String)>,
    steps: Vec<String>,
}

impl Starter {
    fn text(&self) -> String {
        let mut text = "format = 1\n".to_owned();
        for table in ["buffers", "images", "acceleration_structures"] {
            let rows = self.resources.iter().filter(|row| row.0 == table);
            let rows: String = rows
                .map(|(_, name, value)| format!("{name} = {value}\n"))
                .collect();
            if !rows.is_empty() {
                text += &format!("\n[{table}]\n{rows}");
            }
        }
        text + &self.steps.concat()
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
            .find(|name| self.resources.iter().all(|row| row.1 != *name))
            .unwrap_or_default();
        self.resources.push((table, name.clone(), value));
        name
    }

    fn step(&mut self, entries: &[&Entry<'_>], command: &str) -> Result<()> {
        let shader = |entry: &&Entry<'_>| match entry.is_alone {
            true => quoted(entry.file).to_string(),
            false => format!(
                "{{ file = {}, entry = {}, stage = \"{}\" }}",
                quoted(entry.file),
                quoted(&entry.point.name),
                entry.stage
            ),
        };
        let mut text = format!(
            "\n[[step]]\nshaders = [{}]\n",
            entries.iter().map(shader).collect::<Vec<_>>().join(", ")
        );
        let parts = entries.iter().map(|entry| {
            (
                entry.file,
                stages::names(entry.stage).flag,
                entry.module,
                &entry.interface,
            )
        });
        let bindings = Declared::gather(parts, Place(0))?;
        text += &list(
            "bindings",
            bindings
                .iter()
                .map(|declared| self.binding(declared, entries))
                .collect(),
        );
        if let Some(entry) = entries
            .iter()
            .max_by_key(|entry| entry.interface.push_constant_bytes)
            .filter(|entry| entry.interface.push_constant_bytes > 0)
        {
            let variables = entry
                .module
                .used_variables(&entry.point)
                .into_iter()
                .filter_map(|variable| entry.module.variable_type(variable));
            let block = variables
                .filter(|(class, _)| *class == StorageClass::PushConstant)
                .map(|(_, ty)| ty)
                .next();
            text += &format!(
                "push_constants = {}\n",
                self.block(
                    entry.module,
                    block,
                    entry.interface.push_constant_bytes.into()
                )
            );
        }
        // Constants may share an id, and a table may not repeat a key.
        let ids: BTreeSet<_> = entries
            .iter()
            .flat_map(|entry| &entry.interface.spec_constants)
            .map(|constant| constant.id)
            .collect();
        if let Some(ids) = ids
            .iter()
            .map(|id| format!("{id} = ..."))
            .reduce(|ids, id| format!("{ids}, {id}"))
        {
            text += &format!("# specialization = {{ {ids} }}\n");
        }
        let inputs = entries
            .iter()
            .filter(|entry| entry.stage == Stage::Vertex)
            .flat_map(|entry| &entry.interface.inputs);
        text += &list(
            "vertex_buffers",
            inputs
                .enumerate()
                .filter_map(|(index, input)| self.vertex_buffer(input, index == 0))
                .collect(),
        );
        let hint = match self
            .resources
            .iter()
            .find(|row| row.0 == "buffers")
            .filter(|_| entries[0].stage == Stage::Compute)
        {
            Some((_, name, _)) => format!("{{ buffer = \"{name}\", u32 = [0, 0] }}"),
            None if command.starts_with("draw") => format!(
                "{{ golden = \"step{}.png\", tolerance = 2 }}",
                self.steps.len()
            ),
            None => "{ printf = \"...\" }".to_owned(),
        };
        self.steps
            .push(format!("{text}{command}\n# expect = [{hint}]\n"));
        Ok(())
    }

    fn binding(&mut self, declared: &Declared, entries: &[&Entry<'_>]) -> String {
        let resource = &declared.resource;
        let ir::Resource { set, binding, .. } = resource;
        let wanted = resource
            .name
            .clone()
            .filter(|name| !name.is_empty())
            .unwrap_or(format!("set{set}_binding{binding}"));
        let format = declared.format().unwrap_or(default_format(declared.class));
        let (key, name, more) = match resource.kind {
            ResourceKind::Sampler => ("sampler", "linear".to_owned(), String::new()),
            ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => (
                "buffer",
                self.buffer(&wanted, resource, entries),
                String::new(),
            ),
            ResourceKind::UniformTexelBuffer | ResourceKind::StorageTexelBuffer => {
                let size = u64::from(format.size().unwrap_or(16)) * elements(entries);
                (
                    "buffer",
                    self.add("buffers", &wanted, format!("{{ size = {size} }}")),
                    format!(", format = \"{format}\""),
                )
            }
            ResourceKind::AccelerationStructure => {
                let value = "{ triangles = [[-1, -1, 0], [1, -1, 0], [0, 1, 0]] }".to_owned();
                (
                    "acceleration_structure",
                    self.add("acceleration_structures", &wanted, value),
                    String::new(),
                )
            }
            _ => {
                let shape = match resource.image {
                    Some(image) if image.multisampled => "[64, 64], samples = 4",
                    Some(ir::ImageType {
                        dim: Dim::Dim1D, ..
                    }) => "[64]",
                    Some(ir::ImageType {
                        dim: Dim::Dim3D, ..
                    }) => "[16, 16, 16]",
                    Some(ir::ImageType {
                        dim: Dim::DimCube, ..
                    }) => "[64, 64], cube = true",
                    _ => "[64, 64]",
                };
                let is_shadow = resource.image.is_some_and(|image| image.depth);
                let (format, more) = if is_shadow {
                    (
                        crate::scenario::DEPTH32,
                        ", sampler = { compare = \"less\" }",
                    )
                } else {
                    (format, "")
                };
                (
                    "image",
                    self.add(
                        "images",
                        &wanted,
                        format!(
                            "{{ format = \"{format}\", size = {shape}, clear = [1, 1, 1, 1] }}"
                        ),
                    ),
                    more.to_owned(),
                )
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
                each.ty,
            )
        });
        let data = sized
            .max_by_key(|sized| sized.0)
            .map(|(size, module, ty)| self.block(module, Some(ty), size));
        self.add("buffers", wanted, data.unwrap_or_default())
    }

    /// `size` zeroed bytes, but for members that are pointers: each gets a buffer to point at.
    fn block(&mut self, module: &Module, ty: Option<Id>, size: u64) -> String {
        let (mut parts, mut end) = (Vec::new(), 0);
        for (index, member) in (0..).map_while(|index| Some((index, module.member(ty?, index)?))) {
            let Some(gap) = member
                .offset
                .checked_sub(end)
                .filter(|_| matches!(module.ty(member.part.ty), Type::Pointer { .. }))
            else {
                continue;
            };
            let wanted = ty
                .and_then(|ty| module.member_name(ty, index))
                .filter(|name| !name.is_empty())
                .unwrap_or("pointee".to_owned());
            parts.extend((gap > 0).then(|| format!("{{ size = {gap} }}")));
            parts.push(format!(
                "{{ address = \"{}\" }}",
                self.add("buffers", &wanted, format!("{{ size = {POINTEE_BYTES} }}"))
            ));
            end = member.offset.saturating_add(8);
        }
        match parts.as_slice() {
            [] => format!("{{ size = {size} }}"),
            parts => format!("{{ data = [{}], size = {size} }}", parts.join(", ")),
        }
    }

    /// Three vertices. The first input is taken for a position, and gets a triangle.
    fn vertex_buffer(&mut self, input: &ir::StageVariable, is_first: bool) -> Option<String> {
        let (scalar, components) = input.components?;
        let (class, bits, components) =
            (class_of(scalar), scalar.width(), components.min(4) as usize);
        let encoding = match class {
            Class::Float => "SFLOAT",
            Class::Signed => "SINT",
            Class::Unsigned => "UINT",
        };
        let format: String = "RGBA"
            .chars()
            .take(components)
            .map(|channel| format!("{channel}{bits}"))
            .collect();
        let bytes = components * bits as usize / 8;
        let locations = input
            .locations
            .clone()
            .step_by(bytes.div_ceil(16).max(1))
            .take(64);
        let attribute = |(column, location)| {
            format!(
                "{{ location = {location}, format = \"{format}_{encoding}\", offset = {} }}",
                column * bytes
            )
        };
        let attributes: Vec<_> = locations.enumerate().map(attribute).collect();
        let stride = attributes.len() * bytes;
        let data = if is_first && class == Class::Float && attributes.len() == 1 {
            let corners = [[-1, -1, 0, 1], [1, -1, 0, 1], [0, 1, 0, 1]]
                .map(|corner| corner[..components].to_vec());
            format!("{{ f{bits} = {corners:?} }}")
        } else {
            format!("{{ size = {} }}", 3 * stride)
        };
        let wanted = input
            .name
            .clone()
            .filter(|name| !name.is_empty())
            .unwrap_or(format!("location{}", input.locations.start));
        Some(format!(
            "{{ buffer = \"{}\", stride = {stride}, attributes = [{}] }}",
            self.add("buffers", &wanted, data),
            attributes.join(", ")
        ))
    }
}

fn list(key: &str, items: Vec<String>) -> String {
    let lines: String = items.iter().map(|item| format!("  {item},\n")).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("{key} = [\n{lines}]\n")
    }
}

/// Enough for each invocation of one workgroup to have its own.
fn elements(entries: &[&Entry<'_>]) -> u64 {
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
