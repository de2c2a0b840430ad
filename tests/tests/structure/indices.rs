//! Array lengths and indices of every kind that SPIR-V allows.

use spv_instrument_tests::{feature, require};

use crate::*;

#[test]
fn indices_can_be_signed_and_8_to_64_bits_wide() {
    require!(
        feature("shaderInt8"),
        feature("shaderInt16"),
        feature("shaderInt64")
    );
    let project = Project::new();
    for (width, signed) in [(8, 1), (8, 0), (16, 1), (32, 1), (64, 1), (64, 0)] {
        let globals = format!(
            "%Index = {}
            %Array = OpTypeArray %uint %five
            %table = OpConstantComposite %Array %zero %zero %zero %zero %one
            %ArrayPointer = OpTypePointer Private %Array
            %ElementPointer = OpTypePointer Private %uint
            %array = OpVariable %ArrayPointer Private %table",
            format_args!("OpTypeInt {width} {signed}")
        );
        let convert = if width == 32 {
            "OpBitcast"
        } else {
            "OpSConvert"
        };
        let code = format!(
            "%value = OpLoad %uint %word
            %index = {convert} %Index %value
            %element = OpAccessChain %ElementPointer %array %index
            %found = OpLoad %uint %element
            OpStore %word %found
            OpReturn
            OpFunctionEnd"
        );
        let imports = "OpCapability Int8\nOpCapability Int16\nOpCapability Int64";
        let entries = "OpEntryPoint GLCompute %main \"main\" %data %array\nOpExecutionMode %main LocalSize 1 1 1";
        let shader = Assembly {
            imports,
            entries,
            globals: &globals,
            code: &code,
        }
        .build(&project);
        shader.instrument(&[]).validate();
        for index in [5, u32::MAX] {
            dispatch(&project, &shader, &[index], &[0], "default").expect_finding("array-bounds");
        }
        dispatch_twin(&project, &shader, &[4], &[1]);
    }
}

#[test]
fn lengths_and_indices_can_be_specialization_constants() {
    let project = Project::new();
    let source = "#version 450
        layout(constant_id = 0) const int HALF = 1;
        layout(constant_id = 1) const int INDEX = 0;
        layout(binding = 0) buffer Data { uint value; };
        shared uint table[2 * HALF];
        void main() { table[INDEX] = 7; value = table[INDEX]; }";
    let shader = project.glsl("k.comp", source);
    let output = shader.instrument(&["--set", "3"]);
    let scenario = |name: &str, index: u32, value: u32| {
        format!(
            "[buffers]
            data = {{ u32 = [1] }}
            [[step]]
            shaders = ['{name}']
            bindings = [{{ set = 0, binding = 0, buffer = 'data' }}]
            specialization = {{ 0 = 3, 1 = {index} }}
            dispatch = [1, 1, 1]
            expect = [{{ buffer = 'data', u32 = [{value}] }}]"
        )
    };
    // The harness knows the values when it instruments the first, and not the second.
    for name in [shader.name(), output.validate().name()] {
        let finding = project
            .run_scenario(&scenario(name, 6, 0))
            .expect_finding("array-bounds");
        assert!(
            finding["values"]["index"] == 6 && finding["values"]["limit"] == 6,
            "{finding}"
        );
        project.run_scenario(&scenario(name, 5, 7)).expect_clean();
    }
    project
        .run_scenario_with(&scenario(shader.name(), 5, 7), &["--checks", "none"])
        .expect_clean();
}
