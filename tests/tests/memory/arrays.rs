//! `array-bounds` in compute shaders.

use spv_instrument_tests::{Project, current_tools, feature, require, slang};

use crate::planted::{GLSL_HEAD, Planted};

pub fn four() -> Planted<'static> {
    Planted {
        check: "array-bounds",
        good: (3, 13, ""),
        bad: &[4, -1],
        message: "[#], but the array has 4 elements",
        ..Planted::default()
    }
}

#[test]
fn function_private_and_workgroup_arrays() {
    let fill = "for (int n = 0; n < 4; n++) table[n] = 10 + n; args.result = table[args.i];";
    let finding = four().glsl(&format!("void main() {{ uint table[4]; {fill} }}"));
    assert_eq!(
        finding["message"],
        "read of table[-1], but the array has 4 elements"
    );
    four().glsl(&format!("uint table[4]; void main() {{ {fill} }}"));
    four().glsl(&format!("shared uint table[4]; void main() {{ {fill} }}"));
}

#[test]
fn a_dropped_store_leaves_every_element() {
    let source = "shared uint table[4];
        void main() {
            for (int n = 0; n < 4; n++) table[n] = 0;
            table[args.i] = 6;
            atomicAdd(table[args.i], 7);
            args.result = table[0] + table[1] + table[2] + table[3];
        }";
    Planted {
        message: "write of table[#], but the array has 4 elements",
        ..four()
    }
    .glsl(source);
}

#[test]
fn uniform_and_push_constant_arrays() {
    let planted = Planted {
        buffers: "table = { u32 = [10, 0, 0, 0, 11, 0, 0, 0, 12, 0, 0, 0, 13, 0, 0, 0, 14, 0, 0, 0] }",
        bindings: "{ binding = 1, buffer = 'table' }",
        ..four()
    };
    planted.glsl("layout(binding = 1) uniform U { uint table[4]; uint next; }; void main() { args.result = table[args.i]; }");

    let command = "dispatch = [1, 1, 1]\npush_constants = { u32 = [10, 11, 12, 13, 14] }";
    let source = "layout(push_constant) uniform P { uint table[4]; uint next; }; void main() { args.result = table[args.i]; }";
    Planted { command, ..four() }.glsl(source);
}

#[test]
fn an_array_inside_a_buffer_struct_keeps_its_neighbour() {
    let source = "struct Bone { uint weights[4]; uint id; };
        layout(binding = 1) buffer Bones { Bone bones[]; };
        void main() { bones[args.result].weights[args.i] = 7; }";
    Planted {
        buffers: "bones = { u32 = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10] }",
        bindings: "{ binding = 1, buffer = 'bones' }",
        good: (3, 0, "{ buffer = 'bones', u32 = [1, 2, 3, 7, 5] }"),
        unharmed: "{ buffer = 'bones', u32 = [1, 2, 3, 4, 5, 6] }",
        message: "write of bones[0].weights[#], but the array has 4 elements",
        ..four()
    }
    .glsl(source);
}

#[test]
fn vectors_and_matrices() {
    let vector = Planted {
        message: "[#], but the vector has 4 components",
        ..four()
    };
    vector.glsl("void main() { args.result = (uvec4(10, 11, 12, 13) + args.result)[args.i]; }");
    vector.glsl(
        "void main() { uvec4 v = uvec4(0); v[args.i] = 13; args.result = v.x + v.y + v.z + v.w; }",
    );
    let source = "void main() { mat4 m = mat4(13); args.result = uint(dot(m[args.i], vec4(1))); }";
    Planted {
        message: "[#], but the matrix has 4 columns",
        ..four()
    }
    .glsl(source);
}

#[test]
fn a_length_can_be_specialized() {
    // Debian 12's spirv-val refuses glslang's debug info for such an array.
    require!(current_tools());
    let source = "layout(constant_id = 0) const int N = 2; shared uint table[N];
        void main() { for (int n = 0; n < N; n++) table[n] = 10 + n; args.result = table[args.i]; }";
    Planted {
        command: "dispatch = [1, 1, 1]\nspecialization = { 0 = 4 }",
        ..four()
    }
    .glsl(source);
}

#[test]
fn indices_can_be_narrow_or_wide() {
    require!(
        feature("shaderInt64"),
        feature("shaderInt16"),
        feature("shaderInt8")
    );
    // A 64-bit index of 2^32 + i would pass if only its low word were looked at.
    for (width, widen, bad, message) in [
        (
            8,
            "%index = OpSConvert %narrow %i",
            &[4, -1][..],
            "[#], but the array has 4 elements",
        ),
        (
            16,
            "%index = OpSConvert %narrow %i",
            &[4, -1],
            "[#], but the array has 4 elements",
        ),
        (
            64,
            "%high = OpSDiv %int %i %four\n%pair = OpCompositeConstruct %int2 %three %high\n%index = OpBitcast %narrow %pair",
            &[4],
            "[4294967299], but the array has 4 elements",
        ),
    ] {
        let project = Project::new();
        let source = format!(
            "OpCapability Shader
            OpCapability Int{width}
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\" %args %table
            OpExecutionMode %main LocalSize 1 1 1
            OpDecorate %block Block
            OpMemberDecorate %block 0 Offset 0
            OpDecorate %args DescriptorSet 0
            OpDecorate %args Binding 0
            %void = OpTypeVoid
            %main_type = OpTypeFunction %void
            %int = OpTypeInt 32 1
            %int2 = OpTypeVector %int 2
            %narrow = OpTypeInt {width} 1
            %zero = OpConstant %int 0
            %one = OpConstant %int 1
            %three = OpConstant %int 3
            %four = OpConstant %int 4
            %n13 = OpConstant %int 13
            %block = OpTypeStruct %int2
            %array = OpTypeArray %int %four
            %block_ptr = OpTypePointer StorageBuffer %block
            %word_ptr = OpTypePointer StorageBuffer %int
            %array_ptr = OpTypePointer Private %array
            %element_ptr = OpTypePointer Private %int
            %values = OpConstantComposite %array %one %one %one %n13
            %args = OpVariable %block_ptr StorageBuffer
            %table = OpVariable %array_ptr Private %values
            %main = OpFunction %void None %main_type
            %start = OpLabel
            %i_ptr = OpAccessChain %word_ptr %args %zero %zero
            %result = OpAccessChain %word_ptr %args %zero %one
            %i = OpLoad %int %i_ptr
            {widen}
            %element = OpAccessChain %element_ptr %table %index
            %value = OpLoad %int %element
            OpStore %result %value
            OpReturn
            OpFunctionEnd"
        );
        Planted {
            bad,
            message,
            ..four()
        }
        .verify(&project, &[project.assemble("width.spvasm", &source)]);
    }
}

#[test]
fn arrays_passed_to_functions() {
    four().glsl(
        "uint pick(inout uint table[4], int i) { return table[i]; }
         void main() { uint table[4] = uint[](10, 11, 12, 13); args.result = pick(table, args.i); }",
    );
    four().wgsl(
"",
        "fn pick(table: ptr<function, array<u32, 4>>, i: i32) -> u32 { return (*table)[i]; }
         @compute @workgroup_size(1) fn main() { var table = array(10u, 11u, 12u, 13u); args.result = pick(&table, args.i); }",
    );
    require!(slang());
    four().slang(
        "groupshared uint table[4];
         [noinline] uint pick(int i) { return table[i]; }
         [shader(\"compute\")] [numthreads(1, 1, 1)]
         void main() { for (int n = 0; n < 4; n++) table[n] = 10 + n; args[0].result = pick(args[0].i); }",
    );
}

#[test]
fn a_bad_index_that_is_never_used_is_no_finding() {
    let project = Project::new();
    let source = "void main() { uint table[4] = uint[](1, 2, 3, 4); args.result = args.i < 4 ? table[args.i] : 9; }";
    let shader = project.glsl("twin.comp", &format!("{GLSL_HEAD}{source}"));
    project
        .run_scenario(&four().scenario(&[shader], &[(4, 9, "")]))
        .expect_clean();
}

#[test]
fn a_cooperative_matrix_in_workgroup_memory() {
    require!(spv_instrument_tests::extension("VK_KHR_cooperative_matrix"));
    let source = "#extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        layout(local_size_x = 8) in;
        shared float tile[68];
        void main() {
            if (gl_LocalInvocationIndex == 0) for (int n = 0; n < 68; n++) tile[n] = 13;
            barrier();
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
            coopMatLoad(m, tile, args.i, 8, gl_CooperativeMatrixLayoutColumnMajor);
            args.result = uint(m[0]);
        }";
    let message = "spans 256 bytes from tile[#], but the array has 68 elements";
    Planted {
        good: (4, 13, ""),
        bad: &[8],
        message,
        ..four()
    }
    .glsl(source);
}
