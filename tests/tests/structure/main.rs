//! The module model and the code that every check shares, against real compilers, the validator
//! and a device.

mod declarations;
mod entry_points;
mod exits;
mod indices;
mod linking;
mod sources;
mod splitting;
mod unmeasured;

use spv_instrument_ir::Module;
use spv_instrument_tests::{Outcome, Project, Shader};

fn parse(shader: &Shader<'_>) -> Module {
    Module::parse(&shader.words()).unwrap()
}

/// Runs one group of `shader` with `data` in its one buffer, which must then start with `expected`.
#[track_caller]
fn dispatch(
    project: &Project,
    shader: &Shader<'_>,
    data: &[u32],
    expected: &[u32],
    checks: &str,
) -> Outcome {
    let scenario = format!(
        "[buffers]
        data = {{ u32 = {data:?} }}
        [[step]]
        shaders = ['{}']
        bindings = [{{ set = 0, binding = 0, buffer = 'data' }}]
        dispatch = [1, 1, 1]
        expect = [{{ buffer = 'data', u32 = {expected:?} }}]",
        shader.name()
    );
    let outcome = project.run_scenario_with(&scenario, &["--checks", checks]);
    assert!(
        outcome.status != Some(2) && outcome.of_kind("failure").is_empty(),
        "{outcome}"
    );
    outcome
}

/// The shader reports nothing, and gives `expected` with and without instrumentation.
#[track_caller]
fn dispatch_twin(project: &Project, shader: &Shader<'_>, data: &[u32], expected: &[u32]) {
    for checks in ["default", "none"] {
        dispatch(project, shader, data, expected, checks).expect_clean();
    }
}

/// The parts of an assembled module that tests vary. `%word` points at the first word of a buffer.
#[derive(Clone, Copy)]
struct Assembly<'a> {
    /// What comes between `OpCapability Shader` and the memory model.
    imports: &'a str,
    /// The entry points and their modes, then decorations.
    entries: &'a str,
    globals: &'a str,
    /// The rest of `%main`, whose first block is `%start`, and any further functions.
    code: &'a str,
}

const KERNEL: Assembly<'_> = Assembly {
    imports: "",
    entries: "OpEntryPoint GLCompute %main \"main\" %data\nOpExecutionMode %main LocalSize 1 1 1",
    globals: "",
    code: "OpReturn\nOpFunctionEnd",
};

impl Assembly<'_> {
    #[track_caller]
    fn build(self, project: &Project) -> Shader<'_> {
        self.assemble(project).validate().clone()
    }

    #[track_caller]
    fn assemble(self, project: &Project) -> Shader<'_> {
        let Self {
            imports,
            entries,
            globals,
            code,
        } = self;
        let source = format!(
            "OpCapability Shader
            {imports}
            OpMemoryModel Logical GLSL450
            {entries}
            OpDecorate %Data Block
            OpMemberDecorate %Data 0 Offset 0
            OpDecorate %data DescriptorSet 0
            OpDecorate %data Binding 0
            %void = OpTypeVoid
            %signature = OpTypeFunction %void
            %bool = OpTypeBool
            %uint = OpTypeInt 32 0
            %zero = OpConstant %uint 0
            %one = OpConstant %uint 1
            %five = OpConstant %uint 5
            %Data = OpTypeStruct %uint
            %DataPointer = OpTypePointer StorageBuffer %Data
            %WordPointer = OpTypePointer StorageBuffer %uint
            %data = OpVariable %DataPointer StorageBuffer
            {globals}
            %main = OpFunction %void None %signature
            %start = OpLabel
            %word = OpAccessChain %WordPointer %data %zero
            {code}"
        );
        project.assemble("module", &source)
    }
}

const BREAK_IMPORT: &str = r#"OpExtension "SPV_KHR_non_semantic_info"
    %breaks = OpExtInstImport "NonSemantic.DebugBreak""#;
