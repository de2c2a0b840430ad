//! Blocks can be split anywhere, and the shader stays valid and computes the same.

use proptest::{
    collection::vec, prelude::*, sample::Index, strategy::ValueTree, test_runner::TestRunner,
};
use spv_instrument_ir::{Inst, spirv::Op};
use spv_instrument_tests::{Build, feature, require};

use crate::*;

/// Puts an `if` before each of `places`, and every store among them inside it.
fn split_at<'p>(project: &'p Project, mut module: Module, places: &[Inst]) -> Shader<'p> {
    let always = module.boolean(true);
    for &inst in places {
        let then = match inst.number() % 3 {
            0 => module.before(inst).selection_with_else(always).then,
            1 => module.before(inst).selection(always).then,
            _ => module.before(inst).split().0,
        };
        if module.get(inst).op() == Op::Store {
            module.at_end(then).take(inst);
        }
    }
    let output = project.write_words("split.spv", &module.finish().unwrap());
    output.validate();
    output
}

fn places(module: &Module) -> Vec<Inst> {
    module
        .functions()
        .flat_map(|function| module.input_body(function))
        .collect()
}

/// Splits at each place alone, then at all of them in both orders. `%main` turns 5 into `expected`.
#[track_caller]
fn survives_splitting(assembly: Assembly<'_>, expected: u32) {
    let project = Project::new();
    let shader = assembly.build(&project);
    dispatch(&project, &shader, &[5], &[expected], "none");
    let module = parse(&shader);
    let mut places = places(&module);
    for &place in &places {
        split_at(&project, module.clone(), &[place]);
    }
    for _ in 0..2 {
        dispatch(
            &project,
            &split_at(&project, module.clone(), &places),
            &[5],
            &[expected],
            "none",
        );
        places.reverse();
    }
}

fn kernel(code: &str) -> Assembly<'_> {
    Assembly { code, ..KERNEL }
}

#[test]
fn a_loop_of_one_block() {
    let code = "OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %uint %zero %start %next %loop
        %old = OpLoad %uint %word
        %new = OpIAdd %uint %old %i
        OpStore %word %new
        %next = OpIAdd %uint %i %one
        %again = OpULessThan %bool %next %five
        OpLoopMerge %end %loop None
        OpBranchConditional %again %loop %end
        %end = OpLabel
        %last = OpPhi %uint %new %loop
        %more = OpIAdd %uint %last %one
        OpStore %word %more
        OpReturn
        OpFunctionEnd";
    survives_splitting(kernel(code), 16);
}

#[test]
fn a_loop_header_that_can_leave_the_loop() {
    let code = "OpBranch %header
        %header = OpLabel
        %i = OpPhi %uint %zero %start %next %latch
        %limit = OpLoad %uint %word
        %again = OpULessThan %bool %i %limit
        OpLoopMerge %end %latch None
        OpBranchConditional %again %latch %end
        %latch = OpLabel
        %next = OpIAdd %uint %i %one
        OpBranch %header
        %end = OpLabel
        %twice = OpIAdd %uint %i %limit
        OpStore %word %twice
        OpReturn
        OpFunctionEnd";
    survives_splitting(kernel(code), 10);
}

/// Older validators let the loop's merge cover such a branch, so older compilers emit it.
#[test]
fn a_loop_header_whose_branch_has_two_targets_in_the_loop() {
    let code = "OpBranch %header
        %header = OpLabel
        %i = OpPhi %uint %zero %start %next %latch
        %old = OpLoad %uint %word
        %early = OpULessThanEqual %bool %i %one
        OpLoopMerge %end %latch None
        OpBranchConditional %early %left %right
        %left = OpLabel
        OpBranch %latch
        %right = OpLabel
        OpBranch %latch
        %latch = OpLabel
        %step = OpPhi %uint %five %left %one %right
        %new = OpIAdd %uint %old %step
        OpStore %word %new
        %next = OpIAdd %uint %i %one
        %again = OpULessThan %bool %next %five
        OpBranchConditional %again %header %end
        %end = OpLabel
        OpReturn
        OpFunctionEnd";
    let project = Project::new();
    let module = parse(&kernel(code).assemble(&project));
    let load = module
        .instructions()
        .find(|inst| inst.op() == Op::Load)
        .unwrap()
        .inst();
    for places in [vec![load], places(&module)] {
        dispatch(
            &project,
            &split_at(&project, module.clone(), &places),
            &[5],
            &[18],
            "none",
        );
    }
}

#[test]
fn a_switch_with_wide_literals_shared_targets_and_a_fall_through() {
    require!(feature("shaderInt64"));
    let code = "%value = OpLoad %uint %word
        %wide = OpUConvert %ulong %value
        OpSelectionMerge %end None
        OpSwitch %wide %end 4 %first 5 %first 0x100000005 %second
        %first = OpLabel
        %a = OpPhi %uint %value %start
        OpBranch %second
        %second = OpLabel
        %b = OpPhi %uint %zero %start %a %first
        %c = OpIAdd %uint %b %one
        OpBranch %end
        %end = OpLabel
        %d = OpPhi %uint %zero %start %c %second
        OpStore %word %d
        OpReturn
        OpFunctionEnd";
    let globals = "%ulong = OpTypeInt 64 0";
    survives_splitting(
        Assembly {
            imports: "OpCapability Int64",
            globals,
            ..kernel(code)
        },
        6,
    );
}

#[test]
fn a_sampled_image_follows_its_user_with_its_decorations() {
    let project = Project::new();
    let source = "#version 450
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform texture2D textures[4];
        layout(binding = 1) uniform sampler linear;
        layout(location = 0) flat in int i;
        layout(location = 0) out vec4 color;
        void main() { color = texture(nonuniformEXT(sampler2D(textures[i], linear)), gl_FragCoord.xy); }";
    let module = parse(&project.glsl_as(Build::Optimised, "sample.frag", source));
    let is_sample =
        |inst: &spv_instrument_ir::Instruction<'_>| inst.op() == Op::ImageSampleImplicitLod;
    let sample = module.instructions().find(is_sample).unwrap().inst();
    let module = parse(&split_at(&project, module, &[sample]));
    let image = module.instructions().find(is_sample).unwrap().id(0);
    assert!(
        module
            .decoration(image, spv_instrument_ir::spirv::Decoration::NonUniform)
            .is_some()
    );
}

#[test]
fn random_splits_of_compiled_code() {
    let source = "#version 450
        layout(binding = 0) buffer Data { uint data[]; };
        uint collatz(uint n) {
            uint steps = 0;
            while (n != 1) { n = n % 2 == 0 ? n / 2 : 3 * n + 1; steps++; }
            return steps;
        }
        void main() {
            for (uint i = 0; i < 8; i += collatz(2)) {
                switch (data[i]) {
                case 0: continue;
                case 1: data[i] = 100;
                case 2: data[i]++; break;
                case 9: return;
                default: do { data[i] = collatz(data[i]); } while (data[i] > 15 && i != 0);
                }
            }
        }";
    let (data, expected) = ([0, 1, 2, 27, 6, 9, 3], [0, 101, 3, 14, 8, 9, 3]);
    let (project, mut runner) = (Project::new(), TestRunner::deterministic());
    for build in Build::ALL {
        let shader = project.glsl_as(build, "flow.comp", source);
        dispatch(&project, &shader, &data, &expected, "none");
        let module = parse(&shader);
        let all = places(&module);
        for _ in 0..12 {
            let picks = vec(any::<Index>(), 1..40)
                .new_tree(&mut runner)
                .unwrap()
                .current();
            let chosen: Vec<_> = picks.iter().map(|pick| *pick.get(&all)).collect();
            split_at(&project, module.clone(), &chosen);
        }
        dispatch(
            &project,
            &split_at(&project, module, &all),
            &data,
            &expected,
            "none",
        );
    }
}
