//! The checks, in the order in which they see an instruction.

mod debug;
mod descriptor;
mod device_address;
mod divergence;
mod endless_loop;
mod image_bounds;
mod memory;
mod mesh_output;
mod ray_args;
mod sanitizers;
mod trace;
mod uninitialized;
mod vertex_fetch;

use spv_instrument_ir::{Id, Module, spirv::Op};

use crate::{Error, emit::Context};

pub(crate) fn run(context: &mut Context<'_>) -> Result<(), Error> {
    vertex_fetch::run(context);
    debug::run(context);
    // A check may rely on what came before it: a size is asked of a descriptor whose index is safe.
    for check in [
        memory::run,
        device_address::run,
        image_bounds::run,
        ray_args::run,
        mesh_output::run,
        sanitizers::run,
        // Votes are on the conditions by which loops are left.
        endless_loop::run,
        divergence::run,
        uninitialized::run,
        trace::run,
    ] {
        context.within_limit()?;
        check(context);
    }
    Ok(())
}

/// What `value` is a logical copy of, or else itself. Mesa fails on the parts of such a copy.
fn before_logical_copies(module: &Module, value: Id) -> Id {
    let source = |value: &Id| {
        module
            .def(*value)
            .filter(|def| def.op() == Op::CopyLogical)
            .map(|copy| copy.id(0))
    };
    std::iter::successors(Some(value), source)
        .take(8)
        .last()
        .unwrap_or(value)
}
