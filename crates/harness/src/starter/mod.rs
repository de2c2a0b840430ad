//! Writes a scenario to start from, going by what shaders declare.

mod resources;
mod values;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use spv_instrument_ir::spirv::StorageClass;
use spv_instrument_ir::{EntryPoint, Interface, Module};
use spv_instrument_report::Stage;

use crate::error::{Place, Result, Stop};
use crate::paths::seen_from;
use crate::plan::{Declared, Loaded, stages_of};
use crate::scenario::{Compilation, Launch, ShaderFile};
use resources::Resources;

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

impl Entry<'_> {
    /// Its item in a step's `shaders`.
    fn shader(&self) -> String {
        let [file, name] = [self.file, &self.point.name].map(toml::Value::from);
        let stage = self.stage;
        match self.is_alone {
            true => file.to_string(),
            false => format!("{{ file = {file}, entry = {name}, stage = \"{stage}\" }}"),
        }
    }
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

#[derive(Default)]
struct Starter {
    resources: Resources,
    steps: Vec<String>,
}

impl Starter {
    fn text(&self) -> String {
        format!(
            "format = 1\n{}{}",
            self.resources.tables(),
            self.steps.concat()
        )
    }

    fn step(&mut self, entries: &[&Entry<'_>], command: &str) -> Result<()> {
        let shaders: Vec<_> = entries.iter().map(|entry| entry.shader()).collect();
        let parts = [
            format!("\n[[step]]\nshaders = [{}]\n", shaders.join(", ")),
            self.bindings(entries)?,
            self.push_constants(entries).unwrap_or_default(),
            specialization(entries).unwrap_or_default(),
            vertex_data(entries),
            format!("{command}\n# expect = [{}]\n", self.hint(command)),
        ];
        self.steps.push(parts.concat());
        Ok(())
    }

    fn bindings(&mut self, entries: &[&Entry<'_>]) -> Result<String> {
        let shaders = entries
            .iter()
            .map(|entry| (entry.file, entry.stage, entry.module, &entry.interface));
        let declared = Declared::gather(shaders, Place(0))?;
        let binding = |declared| self.resources.binding(declared, entries);
        Ok(list("bindings", declared.iter().map(binding).collect()))
    }

    fn push_constants(&mut self, entries: &[&Entry<'_>]) -> Option<String> {
        let bytes = |entry: &&&Entry<'_>| u64::from(entry.interface.push_constant_bytes);
        let entry = entries
            .iter()
            .filter(|entry| bytes(entry) > 0)
            .max_by_key(bytes)?;
        let variables = entry.module.used_variables(&entry.point).into_iter();
        let block = variables
            .filter_map(|variable| entry.module.variable_type(variable))
            .find_map(|(class, ty)| (class == StorageClass::PushConstant).then_some(ty));
        let data = self
            .resources
            .block(entry.module, block?, resources::elements(entries), false);
        Some(format!("push_constants = {data}\n"))
    }

    /// An expectation that suits the command.
    fn hint(&self, command: &str) -> String {
        match self.resources.first_buffer() {
            Some(name) if command.starts_with("dispatch") => {
                format!("{{ buffer = \"{name}\", fields = {{ ... }} }}")
            }
            _ if command.starts_with("draw") => {
                let step = self.steps.len();
                format!("{{ golden = \"step{step}.png\", tolerance = 2 }}")
            }
            _ => "{ printf = \"...\" }".to_owned(),
        }
    }
}

fn vertex_data(entries: &[&Entry<'_>]) -> String {
    let inputs = Vec::from_iter(
        entries
            .iter()
            .filter(|entry| entry.stage == Stage::Vertex)
            .flat_map(|entry| &entry.interface.inputs),
    );
    let line = |(index, input): (usize, &&spv_instrument_ir::StageVariable)| {
        let is_unique = inputs
            .iter()
            .filter(|other| other.name == input.name)
            .count()
            == 1;
        let name = input
            .name
            .clone()
            .filter(|name| is_unique && !name.is_empty())
            .unwrap_or_else(|| input.locations.start.to_string());
        Some(format!(
            "vertex_data.{} = {}\n",
            values::key(&name),
            values::vertices(input, index == values::position(&inputs))?
        ))
    };
    inputs.iter().enumerate().filter_map(line).collect()
}

fn specialization(entries: &[&Entry<'_>]) -> Option<String> {
    let constants = entries
        .iter()
        .flat_map(|entry| &entry.interface.spec_constants);
    // Constants may share an id, and a table may not repeat a key.
    let ids: BTreeSet<_> = constants.map(|constant| constant.id).collect();
    let keys: Vec<_> = ids.iter().map(|id| format!("{id} = ...")).collect();
    (!keys.is_empty()).then(|| format!("# specialization = {{ {} }}\n", keys.join(", ")))
}

fn list(key: &str, items: Vec<String>) -> String {
    let lines: String = items.iter().map(|item| format!("  {item},\n")).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("{key} = [\n{lines}]\n")
    }
}
