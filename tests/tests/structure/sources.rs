//! Source locations and embedded text, from each kind of debug info.

use spv_instrument_ir::{SourceMap, spirv::Op};
use spv_instrument_tests::{Build, Target, current_tools, require, slang};

use crate::*;

const BUILDS: [Build; 3] = [Build::Lines, Build::DebugInfo, Build::Optimised];

/// The `file:line: text` of each subtraction, sorted.
fn subtractions(shader: &Shader<'_>) -> Vec<String> {
    let module = parse(shader);
    let sources = SourceMap::new(&module);
    let texts = sources.texts();
    let describe = |inst| {
        let location = sources.location(inst)?;
        let text = texts.iter().find(|(file, _)| *file == location.file);
        let line = text.and_then(|(_, text)| text.lines().nth(location.line as usize - 1));
        let name = sources
            .file(location.file)
            .name
            .rsplit(['/', '\\'])
            .next()?;
        Some(format!(
            "{name}:{}: {}",
            location.line,
            line.unwrap_or("?").trim()
        ))
    };
    let found = module.instructions().filter(|inst| inst.op() == Op::ISub);
    let mut found: Vec<_> = found
        .map(|inst| describe(inst.inst()).unwrap_or_default())
        .collect();
    found.sort();
    found
}

fn kernel(before: &str, body: &str) -> String {
    format!(
        "#version 450\n{before}\nlayout(binding = 0) buffer B {{ int a, b; }};\nvoid main() {{\n{body}\n}}"
    )
}

#[test]
fn lines_and_text_are_found_in_every_version_and_with_either_line_end() {
    // glslang 12 garbles text that is not ASCII.
    require!(current_tools());
    // For SPIR-V 1.0 glslang puts comments and a `#line` before the text.
    for target in [Target::Vulkan10, Target::Vulkan13] {
        let project = Project::targeting(target);
        for (build, line_end) in BUILDS.into_iter().zip(["\r\n", "\r\n", "\n"]) {
            let source = kernel("", "a -= b; // größer").replace('\n', line_end);
            let shader = project.glsl_as(build, "k.comp", &source);
            assert_eq!(
                subtractions(&shader),
                ["k.comp:5: a -= b; // größer"],
                "{build:?}"
            );
        }
    }
}

#[test]
fn without_debug_info_there_is_no_location() {
    let project = Project::new();
    assert_eq!(
        subtractions(&project.glsl_as(Build::Plain, "k.comp", &kernel("", "a -= b;"))),
        [""]
    );
}

#[test]
fn an_included_file_has_its_own_lines() {
    let project = Project::new();
    project.write(
        "less.glsl",
        "int less(int x, int y) {\n    return x - y;\n}\n",
    );
    let include = "#extension GL_GOOGLE_include_directive : require\n#include \"less.glsl\"";
    for build in BUILDS {
        let shader = project.glsl_as(build, "k.comp", &kernel(include, "a -= less(b, a * a);"));
        let expected = [
            "k.comp:6: a -= less(b, a * a);",
            "less.glsl:2: return x - y;",
        ];
        assert_eq!(subtractions(&shader), expected, "{build:?}");
    }
}

#[test]
fn line_directives_move_the_text_with_the_numbers() {
    let project = Project::new();
    let extension = "#extension GL_GOOGLE_cpp_style_line_directive : require";
    let body = "#line 100\na -= b;\n#line 7 \"other.glsl\"\nb -= a * a;";
    for build in BUILDS {
        let shader = project.glsl_as(build, "k.comp", &kernel(extension, body));
        let expected = ["k.comp:100: a -= b;", "other.glsl:7: b -= a * a;"];
        assert_eq!(subtractions(&shader), expected, "{build:?}");
    }
}

#[test]
fn text_that_is_too_long_for_one_instruction_is_joined() {
    // glslang 12 garbles text that is not ASCII.
    require!(current_tools());
    let project = Project::new();
    let padding = "// ünïcödé püddîng püddîng püddîng püddîng\n".repeat(6000);
    let shader = project.glsl("k.comp", &kernel(&padding, "a -= b;"));
    assert!(shader.disassemble().contains("OpSourceContinued"));
    assert_eq!(subtractions(&shader), ["k.comp:6005: a -= b;"]);
}

#[test]
fn any_version_of_the_debug_info_set_is_read() {
    let project = Project::new();
    let mut bytes = project
        .glsl_as(Build::DebugInfo, "k.comp", &kernel("", "a -= b;"))
        .bytes();
    let prefix = b"NonSemantic.Shader.DebugInfo.";
    let at = bytes
        .windows(prefix.len())
        .position(|found| found == prefix)
        .unwrap()
        + prefix.len();
    for version in [b"100", b"102", b"200"] {
        bytes[at..at + 3].copy_from_slice(version);
        project.write("k.spv", &bytes);
        assert_eq!(
            subtractions(&project.shader("k.spv")),
            ["k.comp:5: a -= b;"]
        );
    }
}

#[test]
fn slangs_debug_info_is_read() {
    require!(slang());
    let project = Project::new();
    let source = "RWStructuredBuffer<int> data;
        [shader(\"compute\")] [numthreads(1, 1, 1)] void shrink() {
            data[0] = data[1] - data[2];
        }";
    let expected = ["k.slang:3: data[0] = data[1] - data[2];"];
    assert_eq!(subtractions(&project.slang("k.slang", source)), expected);
}

#[test]
fn a_line_ends_with_its_block_or_at_no_line() {
    let project = Project::new();
    let entries = format!("{}\n%file = OpString \"k.hlsl\"", KERNEL.entries);
    let code = "OpLine %file 3 1
        %a = OpISub %uint %one %one
        OpNoLine
        %b = OpISub %uint %one %one
        OpLine %file 4 1
        OpBranch %next
        %next = OpLabel
        %c = OpISub %uint %one %one
        OpReturn
        OpFunctionEnd";
    let shader = Assembly {
        entries: &entries,
        code,
        ..KERNEL
    }
    .build(&project);
    assert_eq!(subtractions(&shader), ["", "", "k.hlsl:3: ?"]);
}
