//! C programs that are built against the installed header and libraries.

use std::process::Command;
use std::{env, fs};

use spv_instrument_tests::{
    Need, Outcome, Project, api_version, feature, repository, require, satisfied,
};

use crate::prefix;

const STRICT: [&str; 5] = ["-g", "-Wall", "-Wextra", "-Wpedantic", "-Werror"];

pub fn program(name: &str) -> Need {
    let found = Command::new(name).arg("--version").output();
    found.map(drop).map_err(|_| format!("needs {name}"))
}

/// Builds `./program` from `source` with the flags that the installed pkg-config file gives.
fn build(project: &Project, source: &std::path::Path, extra: &[&str]) {
    let mut query = project.tool("pkg-config");
    query.env("PKG_CONFIG_PATH", prefix().join("lib/pkgconfig"));
    let flags = Outcome::of(query.args(["--cflags", "--libs", "--static", "spv-instrument"]));
    let mut cc = project.tool("cc");
    cc.args(STRICT)
        .args(["-std=c99", "-o", "program"])
        .arg(source)
        .args(extra);
    cc.args(flags.expect_status(0).stdout.split_whitespace());
    // Unlike a run path, this comes before the library path, where cargo puts its build folder.
    cc.arg("-Wl,--disable-new-dtags,-rpath")
        .arg(prefix().join("lib"));
    Outcome::of(&mut cc).expect_status(0);
}

/// Runs `./program ARGS` under valgrind, which turns any bad access or lost block into status 99.
fn valgrind(project: &Project, args: &[&str]) -> Outcome {
    let suppressions = repository().join("tests/tests/install/drivers.supp");
    let mut valgrind = project.tool("valgrind");
    valgrind.args([
        "-q",
        "--error-exitcode=99",
        "--leak-check=full",
        "--show-leak-kinds=definite",
    ]);
    valgrind.args(["--errors-for-leak-kinds=definite", "--keep-debuginfo=yes"]);
    valgrind.arg(format!("--suppressions={}", suppressions.display()));
    Outcome::of(valgrind.arg("./program").args(args))
}

/// A project with the fixtures' shaders, compiled afresh.
fn with_shaders() -> Project {
    let project = Project::new();
    for name in ["quad.vert", "faults.comp"] {
        let source = repository().join("tests/data/format-1").join(name);
        project.glsl(name, &fs::read_to_string(source).unwrap());
    }
    project
}

#[test]
fn every_function_keeps_its_contract_under_valgrind() {
    require!(program("cc"), program("pkg-config"), program("valgrind"));
    let project = with_shaders();
    let source = "#version 450
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 2) buffer B { uint x; } many[];
        void main() { many[gl_WorkGroupID.x].x = 1; }";
    project.glsl("array.comp", source);
    build(
        &project,
        &repository().join("tests/tests/install/contract.c"),
        &[],
    );
    let fixtures = repository().join("tests/data/format-1");
    valgrind(&project, &[fixtures.to_str().unwrap()])
        .expect_status(0)
        .expect_stdout(&["passed"]);
}

#[test]
fn a_cpp_program_links_the_static_library() {
    require!(program("c++"));
    let project = Project::new();
    let source = "#include <spv_instrument.h>
        #include <cstdio>
        int main() {
            SpviManifest *manifest;
            SpviStatus status = spvi_manifest_parse(\"{}\", 2, &manifest);
            std::printf(\"%s: %s\", spvi_version(), spvi_last_error());
            return status;
        }";
    let mut cpp = project.tool("c++");
    cpp.args(STRICT)
        .args(["-std=c++11", "-o", "program"])
        .arg(project.write("main.cpp", source));
    cpp.arg("-I")
        .arg(prefix().join("include"))
        .arg(prefix().join("lib/libspv_instrument_c.a"));
    Outcome::of(cpp.args(["-lpthread", "-ldl", "-lm"])).expect_status(0);
    Outcome::of(&mut project.tool(project.path("program")))
        .expect_status(2)
        .expect_stdout(&[env!("CARGO_PKG_VERSION"), "not a spv-instrument manifest"]);
}

const EXAMPLES: &str = "share/doc/spv-instrument/examples";

fn build_host(project: &Project) {
    build_with_vulkan(project, &prefix().join(EXAMPLES).join("host.c"));
}

/// Builds with the examples' `device.h`, and the Vulkan headers and loader that lie beside the tools.
fn build_with_vulkan(project: &Project, source: &std::path::Path) {
    let mut flags = vec![
        "-Wno-missing-field-initializers".to_owned(),
        "-Wno-unused-function".to_owned(),
        format!("-I{}", prefix().join(EXAMPLES).display()),
    ];
    let paths = env::var_os("PATH").unwrap_or_default();
    if let Some(bin) = env::split_paths(&paths).find(|bin| bin.join("../include/vulkan").is_dir()) {
        flags.push(format!("-idirafter{}", bin.join("../include").display()));
    }
    let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    flags.extend(env::split_paths(&libraries).map(|dir| format!("-L{}/", dir.display())));
    flags.push("-l:libvulkan.so.1".to_owned());
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    build(project, source, &flags);
}

#[test]
fn the_example_host_finds_planted_bugs_on_a_device() {
    require!(
        program("cc"),
        program("pkg-config"),
        api_version(1, 3),
        feature("shaderDrawParameters")
    );
    let project = with_shaders();
    build_host(&project);
    let args = [
        "quad.vert.spv",
        "faults.comp.spv",
        "results.bin",
        "checks",
        "default,coverage",
    ];
    let expected = [
        "vertex 4 was fetched from a buffer of 4 vertices",
        "vkCmdDraw #0",
        "write of values[4], but the bound range holds 4 elements",
        "faults.comp:21",
        "3 of  0.50,  4.00",
        "DA:16,4\n",
    ];
    let mut validated = project.tool(project.path("program"));
    validated.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    let outcome = Outcome::of(validated.args(args));
    outcome.expect_status(1).expect_stdout(&expected);
    assert!(
        !outcome.to_string().contains("Validation Error"),
        "{outcome}"
    );
    if satisfied(program("valgrind")) {
        valgrind(&project, &args)
            .expect_status(1)
            .expect_stdout(&expected);
    }
}

#[test]
fn the_example_host_fills_the_address_table() {
    require!(
        program("cc"),
        program("pkg-config"),
        api_version(1, 3),
        feature("shaderDrawParameters")
    );
    let project = Project::new();
    build_host(&project);
    project.glsl(
        "still.vert",
        "#version 450\nvoid main() { gl_Position = vec4(0); }",
    );
    let run = |index: u32| {
        compile_poke(&project, index, 1);
        let mut host = project.tool(project.path("program"));
        Outcome::of(host.args(["still.vert.spv", "poke.comp.spv", "results.bin"]))
    };
    assert_eq!(run(4).expect_status(0).stdout, "");
    run(5)
        .expect_status(1)
        .expect_stdout(&["error[device-address]", "poke.comp:5"]);
}

#[test]
fn a_host_on_the_address_route_finds_a_bug_whether_or_not_the_address_displaces_its_constants() {
    require!(
        program("cc"),
        program("pkg-config"),
        api_version(1, 3),
        feature("shaderDrawParameters")
    );
    let project = Project::new();
    build_with_vulkan(
        &project,
        &repository().join("tests/tests/install/address_host.c"),
    );
    let run = |index: u32, push_offset: &str| {
        compile_poke(&project, index, 7);
        let mut host = project.tool(project.path("program"));
        host.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
        Outcome::of(host.args(["poke.comp.spv", push_offset]))
    };
    for push_offset in ["0", "120"] {
        assert_eq!(run(4, push_offset).expect_status(0).stdout, "sum 7\n");
        run(5, push_offset).expect_status(0).expect_stdout(&[
            "error[device-address]",
            "poke.comp:5",
            "sum 0",
        ]);
    }
}

/// Compiles `poke.comp`, whose line 5 writes `value` to a word past the pushed address.
fn compile_poke(project: &Project, index: u32, value: u32) {
    let source = format!(
        "#version 450
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference, buffer_reference_align = 4) buffer Words {{ uint at[]; }};
        layout(push_constant) uniform Push {{ Words words; }};
        void main() {{ words.at[{index}] = {value}; }}"
    );
    project.glsl("poke.comp", &source);
}
