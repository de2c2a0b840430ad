//! The files in include/.

use std::fs;

use spv_instrument_tests::{Project, repository, require, slang};

use crate::{dispatch, line_of};

/// The `else` must stay with the user's `if`.
const BODY: &str = "
    if (id < 8) shaderAssert(id != 3); else o[0] = 1; // assert
    if (id == 4) debugBreak(); // break
}";

fn check(name: &str, header: &str, head: &str, compile: impl Fn(&Project, &str)) {
    let project = Project::new();
    project.write(
        header,
        fs::read(repository().join("include").join(header)).unwrap(),
    );
    let scenario = dispatch(name, 1) + "expect = { buffer = 'out', u32 = [0] }";
    for (define, marks) in [
        ("", &[("assert", 3), ("break", 4)][..]),
        ("#define NDEBUG", &[("break", 4)]),
    ] {
        let source = head.replace("INCLUDE", &format!("{define}\n#include \"{header}\"\n")) + BODY;
        compile(&project, &source);
        project.shader(&format!("{name}.spv")).validate();
        let outcome = project.run_scenario(&scenario);
        assert!(
            outcome.expect_status(1).of_kind("failure").is_empty(),
            "{outcome}"
        );
        let findings = outcome.findings();
        assert_eq!(findings.len(), marks.len(), "{outcome}");
        for (finding, &(mark, id)) in findings.iter().zip(marks) {
            assert_eq!(finding["source"]["line"], line_of(&source, mark));
            assert!(finding["source"]["file"].as_str().unwrap().ends_with(name));
            assert_eq!(finding["values"]["id"], id);
        }
    }
}

#[test]
fn glsl_asserts_and_breaks() {
    let head = "#version 450\n#extension GL_GOOGLE_include_directive : require\nINCLUDE
        layout(local_size_x = 8) in; layout(binding = 0) buffer Out { uint o[]; };
        void main() { uint id = gl_GlobalInvocationID.x;";
    check("k.comp", "spv_instrument.glsl", head, |project, source| {
        _ = project.glsl("k.comp", source)
    });
}

#[test]
fn slang_and_hlsl_assert_and_break() {
    require!(slang());
    let head = "INCLUDE RWStructuredBuffer<uint> o;
        [shader(\"compute\")] [numthreads(8, 1, 1)] void main(uint3 thread : SV_DispatchThreadID) { uint id = thread.x;";
    for name in ["k.slang", "k.hlsl"] {
        check(name, "spv_instrument.hlsli", head, |project, source| {
            _ = project.slang(name, source)
        });
    }
}
