//! `buffer-bounds`.

use serde_json::json;
use spv_instrument_tests::{Project, Target, extension, feature, require, slang};

use crate::planted::{GLSL_HEAD, Planted};

/// Four of six words are bound.
fn words() -> Planted<'static> {
    Planted {
        check: "buffer-bounds",
        buffers: "data = { u32 = [10, 11, 12, 13, 14, 15] }",
        bindings: "{ binding = 1, buffer = 'data', range = 16 }",
        good: (3, 13, ""),
        // The last wraps to byte 4.
        bad: &[4, -1, (1 << 30) + 1],
        unharmed: "{ buffer = 'data', u32 = [10, 11, 12, 13, 14, 15] }",
        message: "data[#], but the bound range holds 4 elements",
        ..Planted::default()
    }
}

const DATA: &str = "layout(binding = 1) buffer Data { uint data[]; };\n";

#[test]
fn a_load_gives_zero() {
    let finding = words().glsl(&format!(
        "{DATA}void main() {{\n args.result = data[args.i];\n}}"
    ));
    assert_eq!(
        finding["message"],
        "read of data[1073741825], but the bound range holds 4 elements"
    );
    assert_eq!(
        finding["values"],
        json!({"set": 0, "binding": 1, "index": 1073741825, "limit": 4})
    );
    assert_eq!(finding["vuid"], "VUID-vkCmdDispatch-storageBuffers-06936");
    assert_eq!(
        (&finding["source"]["line"], &finding["invocation"]),
        (&json!(7), &json!([0, 0, 0]))
    );
}

#[test]
fn a_store_is_dropped() {
    let good = (3, 0, "{ buffer = 'data', u32 = [10, 11, 12, 7, 14] }");
    Planted { good, ..words() }.glsl(&format!("{DATA}void main() {{ data[args.i] = 7; }}"));
}

#[test]
fn an_atomic_is_dropped_and_gives_zero() {
    let good = (3, 13, "{ buffer = 'data', u32 = [10, 11, 12, 14, 14] }");
    let source = format!("{DATA}void main() {{ args.result = atomicAdd(data[args.i], 1); }}");
    Planted {
        good,
        message: "atomic on data[#], but the bound range holds 4 elements",
        ..words()
    }
    .glsl(&source);
}

#[test]
fn a_load_in_a_loop_header_is_checked() {
    let source = "void main() { uint n = 0; do { n += data[args.i]; } while (n % 13 != 0); args.result = n; }";
    words().glsl(&format!("{DATA}{source}"));
    let source = "void main() { uint n = 0; while (n < data[args.i]) n++; args.result = n; }";
    words().glsl(&format!("{DATA}{source}"));
}

#[test]
fn slang_and_naga_are_checked() {
    words().wgsl(
        "",
        "@group(0) @binding(1) var<storage, read> data: array<u32>;
         @compute @workgroup_size(1) fn main() { args.result = data[args.i]; }",
    );
    require!(slang());
    words().slang(
        "[[vk::binding(1)]] StructuredBuffer<uint> data;
         [shader(\"compute\")] [numthreads(1, 1, 1)] void main() { args[0].result = data[args[0].i]; }",
    );
}

#[test]
fn buffer_blocks_of_spirv_1_0_are_checked() {
    let project = Project::targeting(Target::ALL[0]);
    let head = GLSL_HEAD.replace("#extension", "// ");
    let source = "layout(binding = 1) buffer Data { uvec2 data[]; }; void main() { args.result = data[args.i].x; }";
    let planted = Planted {
        good: (1, 12, ""),
        bad: &[2],
        message: "data[#].x, but the bound range holds 2 elements",
        ..words()
    };
    planted.verify(
        &project,
        &[project.glsl("old.comp", &format!("{head}{source}"))],
    );
}

const PARTICLES: &str = "struct Particle { vec3 position; vec3 velocity; };
layout(binding = 1) buffer Particles { Particle particles[]; };\n";

#[test]
fn a_finding_names_the_member() {
    Planted {
        buffers: "data = { size = 32800 }",
        bindings: "{ binding = 1, buffer = 'data', range = 32768 }",
        good: (
            1023,
            0,
            "{ buffer = 'data', offset = 32752, f32 = [1, 1, 1] }",
        ),
        // The last wraps to byte 16.
        bad: &[1024, -1, 1 << 27],
        unharmed: "{ buffer = 'data', f32 = [0], repeat = 8200 }",
        message: "write of particles[#].velocity, but the bound range holds 1024 elements",
        ..words()
    }
    .glsl(&format!(
        "{PARTICLES}void main() {{ particles[args.i].velocity = vec3(1); }}"
    ));
}

#[test]
fn an_access_needs_only_its_own_bytes() {
    // Element 1 has its position, 12 bytes, and nothing more.
    Planted {
        buffers: "data = { f32 = [5], repeat = 32 }",
        bindings: "{ binding = 1, buffer = 'data', range = 44 }",
        good: (1, 15, ""),
        bad: &[2],
        unharmed: "",
        message: "particles[#].position, but the bound range holds 1 element",
        ..words()
    }
    .glsl(&format!(
        "{PARTICLES}void main() {{ args.result = uint(dot(particles[args.i].position, vec3(1))); }}"
    ));
}

#[test]
fn fixed_size_members_are_checked() {
    let source = "layout(binding = 1) buffer Stats { uint a, b, c, last, past; } stats;
        void main() { if (args.i == 0) args.result = stats.last; else args.result = stats.past; }";
    let message = "read of stats.past needs 20 bytes, but the bound range holds 16";
    Planted {
        good: (0, 13, ""),
        bad: &[1],
        message,
        ..words()
    }
    .glsl(source);

    let source = "layout(binding = 1) buffer Data { uint data[64]; }; void main() { args.result = data[args.i]; }";
    Planted {
        bad: &[4, 63],
        ..words()
    }
    .glsl(source);
}

#[test]
fn a_matrix_ends_at_its_last_element() {
    // Row major: column 1 has its components at bytes 4, 12 and 20.
    let source = "layout(binding = 1) buffer Data { layout(row_major) mat2x3 m; };
        void main() { args.result = uint(dot(m[args.i], vec3(1))); }";
    Planted {
        buffers: "data = { f32 = [1, 2, 3, 4, 5, 6] }",
        bindings: "{ binding = 1, buffer = 'data', range = 20 }",
        good: (0, 9, ""),
        bad: &[1],
        unharmed: "",
        message: "needs 24 bytes, but the bound range holds 20",
        ..words()
    }
    .glsl(source);
}

#[test]
fn a_dynamic_offset_moves_the_range() {
    Planted {
        buffers: "data = [{ size = 256 }, { u32 = [10, 11, 12, 13, 14] }]",
        bindings: "{ binding = 1, buffer = 'data', dynamic_offset = 256, range = 16 }",
        unharmed: "",
        ..words()
    }
    .glsl(&format!(
        "{DATA}void main() {{ args.result = data[args.i]; }}"
    ));
}

#[test]
fn a_range_need_not_be_whole_words() {
    require!(feature("storageBuffer8BitAccess"), feature("shaderInt8"));
    let source = "struct Pair { uint8_t a, b; }; layout(binding = 1) buffer Data { Pair data[]; };
        void main() { args.result = uint(data[args.i].a); }";
    Planted {
        buffers: "data = { u8 = [1, 2, 3, 4, 5, 6, 7, 8] }",
        bindings: "{ binding = 1, buffer = 'data', range = 5 }",
        good: (2, 5, ""),
        bad: &[3, i32::MIN + 1],
        unharmed: "",
        message: "data[#].a, but the bound range holds 2 elements",
        ..words()
    }
    .glsl(source);
}

#[test]
fn a_storage_only_type_is_guarded() {
    require!(feature("storageBuffer16BitAccess"));
    let project = Project::new();
    let head = GLSL_HEAD.replace(
        "GL_EXT_shader_explicit_arithmetic_types",
        "GL_EXT_shader_16bit_storage",
    );
    let source = "layout(binding = 1) buffer Data { uint16_t data[]; }; void main() { args.result = uint(data[args.i]); }";
    let planted = Planted {
        good: (6, 13, ""),
        bad: &[8],
        message: "data[#], but the bound range holds 8 elements",
        ..words()
    };
    planted.verify(
        &project,
        &[project.glsl("narrow.comp", &format!("{head}{source}"))],
    );
}

#[test]
fn a_cooperative_matrix_is_checked_to_its_last_row() {
    require!(extension("VK_KHR_cooperative_matrix"));
    let source = "#extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        layout(local_size_x = 8) in;
        layout(binding = 1) buffer Data { float data[]; };
        void main() {
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
            coopMatLoad(m, data, args.i, 12, gl_CooperativeMatrixLayoutRowMajor);
            args.result = uint(m[0]);
        }";
    // Seven strides of 12 and a row of 8 are 92 elements.
    Planted {
        buffers: "data = { f32 = [3], repeat = 128 }",
        bindings: "{ binding = 1, buffer = 'data', range = 384 }",
        good: (4, 3, ""),
        bad: &[8],
        unharmed: "",
        message: "needs 400 bytes, but the bound range holds 384",
        ..words()
    }
    .glsl(source);
}

/// A kernel whose `body` has the index `%i`, and leaves `%value` for the result.
fn assembly(functions: &str, body: &str) -> String {
    format!(
        "OpCapability Shader
        OpCapability VariablePointersStorageBuffer
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %args %data
        OpExecutionMode %main LocalSize 1 1 1
        OpName %data \"data\"
        OpDecorate %words ArrayStride 4
        OpDecorate %word_ptr ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %args DescriptorSet 0
        OpDecorate %args Binding 0
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 1
        %void = OpTypeVoid
        %bool = OpTypeBool
        %int = OpTypeInt 32 1
        %words = OpTypeRuntimeArray %int
        %block = OpTypeStruct %words
        %block_ptr = OpTypePointer StorageBuffer %block
        %word_ptr = OpTypePointer StorageBuffer %int
        %main_type = OpTypeFunction %void
        %reader = OpTypeFunction %int %word_ptr %int
        %zero = OpConstant %int 0
        %one = OpConstant %int 1
        %minus_one = OpConstant %int -1
        %args = OpVariable %block_ptr StorageBuffer
        %data = OpVariable %block_ptr StorageBuffer
        {functions}
        %main = OpFunction %void None %main_type
        %start = OpLabel
        %i_ptr = OpAccessChain %word_ptr %args %zero %zero
        %result = OpAccessChain %word_ptr %args %zero %one
        %i = OpLoad %int %i_ptr
        {body}
        OpReturn
        OpFunctionEnd"
    )
}

#[test]
fn a_memory_copy_is_checked() {
    require!(feature("variablePointersStorageBuffer"));
    let project = Project::new();
    let body = "%from = OpAccessChain %word_ptr %data %zero %i\nOpCopyMemory %result %from";
    words().verify(
        &project,
        &[project.assemble("copy.spvasm", &assembly("", body))],
    );
}

#[test]
fn a_pointer_is_followed_into_a_function() {
    require!(feature("variablePointersStorageBuffer"));
    let project = Project::new();
    let function = "%read = OpFunction %int None %reader
        %pointer = OpFunctionParameter %word_ptr
        %steps = OpFunctionParameter %int
        %entry = OpLabel
        %moved = OpPtrAccessChain %word_ptr %pointer %steps
        %loaded = OpLoad %int %moved
        OpReturnValue %loaded
        OpFunctionEnd";
    // The pointer itself is one past the end in the twin, and the function steps back.
    let body = "%end = OpAccessChain %word_ptr %data %zero %i
        %value = OpFunctionCall %int %read %end %minus_one
        OpStore %result %value";
    let planted = Planted {
        good: (4, 13, ""),
        bad: &[5, 0, (1 << 30) + 2],
        message: "but the bound range holds 16",
        ..words()
    };
    planted.verify(
        &project,
        &[project.assemble("call.spvasm", &assembly(function, body))],
    );
}

#[test]
fn a_pointer_that_cannot_be_traced_is_listed() {
    let project = Project::new();
    let body = "%far = OpAccessChain %word_ptr %data %zero %i
        %near = OpAccessChain %word_ptr %data %zero %zero
        %which = OpIEqual %bool %i %one
        %chosen = OpSelect %word_ptr %which %far %near
        %value = OpLoad %int %chosen";
    let manifest = project
        .assemble("select.spvasm", &assembly("", body))
        .instrument(&[])
        .validate()
        .manifest();
    let [skipped] = &manifest["skipped"].as_array().unwrap()[..] else {
        panic!("{manifest}")
    };
    assert_eq!(
        (&skipped["check"], &skipped["instruction"]["opcode"]),
        (&json!("buffer-bounds"), &json!("OpLoad"))
    );
    assert_eq!(
        skipped["reason"],
        "the pointer cannot be traced to its descriptor"
    );
}

#[test]
fn eager_reports_every_failure_and_the_default_the_first() {
    let project = Project::new();
    let source = format!(
        "{GLSL_HEAD}{DATA}void main() {{\n uint a = data[args.i];\n data[args.i + 1] = a;\n}}"
    );
    let scenario = words().scenario(
        &[project.glsl("two.comp", &source)],
        &[(4, 0, "{ check = 'buffer-bounds' }")],
    );
    let lines = |args: &[&str]| {
        let findings = project
            .run_scenario_with(&scenario, args)
            .expect_status(0)
            .findings();
        findings
            .iter()
            .map(|finding| finding["source"]["line"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(lines(&[]), [7]);
    assert_eq!(lines(&["--eager"]), [7, 8]);
}
