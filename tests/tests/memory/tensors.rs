//! `buffer-bounds` through tensor layouts.
//!
//! No software driver has tensor addressing. So the instrumented kernel runs with its tensor
//! instructions cut out, which leaves the arithmetic of the check, though not the access itself.

use spv_instrument_report::ModuleHash;
use spv_instrument_tests::{Build, Project, Target, current_tools, require};

use crate::planted::Planted;

/// The headline that `statements` give for each index, with 256 floats bound.
fn headlines<const N: usize>(
    mode: &str,
    statements: &str,
    indices: [i32; N],
) -> [Option<String>; N] {
    let [.., newest] = Target::ALL;
    let project = Project::targeting(newest);
    let source = format!(
        "#version 450
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_NV_cooperative_matrix2 : require
        #extension GL_KHR_memory_scope_semantics : require
        layout(binding = 0) buffer Args {{ int i; }} args;
        layout(binding = 1) buffer Data {{ float data[]; }};
        void main() {{
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
            tensorLayoutNV<2, gl_CooperativeMatrixClampMode{mode}NV> t = createTensorLayoutNV(2, gl_CooperativeMatrixClampMode{mode}NV);
            {statements}
        }}"
    );
    let checked = project
        .glsl_as(Build::Plain, "tensor.comp", &source)
        // The last set that every device has.
        .instrument(&["--set", "3"]);
    let runnable = without_tensors(&checked.validate().disassemble());
    let shader = project.assemble("cut.spvasm", &runnable);
    let mut manifest = checked.manifest();
    manifest["hash"] = ModuleHash::of(&shader.words()).to_string().into();
    project.write(&format!("{}.json", shader.name()), manifest.to_string());

    let planted = Planted {
        buffers: "data = { size = 1024 }",
        bindings: "{ binding = 1, buffer = 'data' }",
        ..Planted::default()
    };
    let findings = project
        .run_scenario(&planted.scenario(&[shader], &indices.map(|index| (index, 0, ""))))
        .findings();
    std::array::from_fn(|step| {
        let finding = findings
            .iter()
            .find(|finding| finding["command"]["index"] == step)?;
        Some(finding["message"].as_str().unwrap().to_owned())
    })
}

/// Makes layouts and matrices plain integers, and every operation on them undefined.
fn without_tensors(assembly: &str) -> String {
    let lines = assembly.lines().filter_map(|line| {
        let words: Vec<_> = line.split_whitespace().collect();
        let is_special = |word: &str| {
            [
                "Tensor",
                "CooperativeMatrix",
                "SPV_NV",
                "cooperative_matrix",
            ]
            .iter()
            .any(|part| word.contains(part))
        };
        match words[..] {
            [
                result,
                "=",
                "OpTypeTensorLayoutNV" | "OpTypeCooperativeMatrixKHR",
                ..,
            ] => Some(format!("{result} = OpTypeStruct %uint")),
            [result, "=", op, ty, ..] if is_special(op) => Some(format!("{result} = OpUndef {ty}")),
            [op, ..] if is_special(op) => None,
            ["OpCapability" | "OpExtension", name] if is_special(name) => None,
            _ => Some(line.to_owned()),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn needs(verb: &str, bytes: u32) -> Option<String> {
    Some(format!(
        "{verb} of data[0] needs {bytes} bytes, but the bound range holds 1024"
    ))
}

#[test]
fn a_slice_is_checked_to_its_last_element() {
    require!(current_tools());
    let load = "t = setTensorLayoutDimensionNV(t, 32, 16);
        coopMatLoadTensorNV(m, data, 0, sliceTensorLayoutNV(t, args.i, 8, 8, 8));";
    assert_eq!(
        headlines("Undefined", load, [8, 9]),
        [None, needs("read", 1088)]
    );
}

#[test]
fn a_clamped_layout_touches_only_its_dimensions() {
    require!(current_tools());
    let store = "t = setTensorLayoutDimensionNV(t, 17, 4);
        t = setTensorLayoutStrideNV(t, 16, 1);
        coopMatStoreTensorNV(m, data, 0, sliceTensorLayoutNV(t, args.i, 8, 0, 8));";
    assert_eq!(
        headlines("Constant", store, [8, 12, 17, -8]),
        [None, needs("write", 1040), None, None]
    );
}
