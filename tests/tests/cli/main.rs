//! The command line: instrumenting files, pipes and folders, and decoding results.

mod bad_input;
mod completions;
mod decode;
mod file;
mod folder;
mod pipe;

use spv_instrument_tests::{GLSL_DEBUG_BREAK, Project, Shader};

/// The line of the break in [`with_break`].
const BREAK_LINE: u32 = 5;

/// A kernel whose only site is a break.
fn with_break<'p>(project: &'p Project, name: &str) -> Shader<'p> {
    let body = "void main() {\n    debugBreak();\n}";
    project.glsl(name, &format!("#version 450\n{GLSL_DEBUG_BREAK}\n{body}"))
}

/// A kernel with nothing to check.
fn without_sites<'p>(project: &'p Project, name: &str) -> Shader<'p> {
    project.glsl(name, "#version 450\nvoid main() {}")
}

/// The names in one folder of the project, in order.
fn listing(project: &Project, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(project.path(folder)).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}
