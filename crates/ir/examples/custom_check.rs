//! A check of your own: it counts floats that are converted to a `uint` which cannot hold them.
//!
//!     cargo run -p spv-instrument-ir --example custom_check -- IN.spv OUT.spv
//!
//! `OUT.spv` needs a zeroed storage buffer of two words at set 1, binding 0. After a run they hold
//! the number of bad conversions, and the greatest source line that had one.

use std::error::Error;
use std::{env, fs};

use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use spv_instrument_ir::{Id, Inst, Linker, Module, SourceMap, spirv::Op, words};

const SET: u32 = 1;

/// What happens on a failure is easier to write in a shading language than with cursors.
const HELPERS: &str = "
    struct Tally { count: atomic<u32>, line: atomic<u32> }
    @group(0) @binding(0) var<storage, read_write> tally: Tally;

    fn record(line: u32) {
        atomicAdd(&tally.count, 1u);
        atomicMax(&tally.line, line);
    }
";

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input, output] = &env::args_os().collect::<Vec<_>>()[..] else {
        return Err("usage: custom_check IN.spv OUT.spv".into());
    };
    let mut module = Module::parse(&words(&fs::read(input)?)?)?;
    let (library, sources) = (compile_helpers()?, SourceMap::new(&module));
    let mut linker = Linker::new(&library, SET);

    let (float, uint) = (module.float_type(32), module.uint_type());
    // These handles stay valid while the module is edited, and leave out what the edits add.
    for inst in module.input_instructions() {
        let conversion = module.get(inst);
        let value = conversion.id(0);
        if conversion.op() == Op::ConvertFToU
            && conversion.result_type() == Some(uint)
            && module.type_of(value) == float
        {
            // The linker copies the function, with its buffer and types, the first time only.
            let record = linker.link(&mut module, "record")?;
            let line = sources.location(inst).map_or(0, |location| location.line);
            check_before(&mut module, inst, value, record, line);
        }
    }
    let bytes: Vec<u8> = module
        .finish()?
        .into_iter()
        .flat_map(u32::to_ne_bytes)
        .collect();
    Ok(fs::write(output, bytes)?)
}

/// Inserts `if (!(-1 < value && value < 2^32)) record(line);`.
fn check_before(module: &mut Module, inst: Inst, value: Id, record: Id, line: u32) {
    let (void, boolean, float) = (
        module.void_type(),
        module.bool_type(),
        module.float_type(32),
    );
    let [low, high] = [-1.0, 2f32.powi(32)].map(|end| module.splat(float, end.to_bits().into()));
    let line = module.uint(line);

    let mut cursor = module.before(inst);
    let below = cursor.value(Op::FUnordLessThanEqual, boolean, &[value, low]);
    let above = cursor.value(Op::FUnordGreaterThanEqual, boolean, &[value, high]);
    let is_bad = cursor.value(Op::LogicalOr, boolean, &[below, above]);
    // This splits the block, and mends the phis and loops around it.
    let selection = cursor.selection(is_bad);
    module
        .at_end(selection.then)
        .value(Op::FunctionCall, void, &[record, line]);
}

fn compile_helpers() -> Result<Module, Box<dyn Error>> {
    let helpers = naga::front::wgsl::parse_str(HELPERS)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&helpers)?;
    let options = spv::Options {
        // The linker finds functions by their names.
        flags: spv::WriterFlags::DEBUG,
        ..spv::Options::default()
    };
    Ok(Module::parse(&spv::write_vec(
        &helpers, &info, &options, None,
    )?)?)
}
