//! `uninitialized`: a value that was never set decides a branch, is an index, or leaves the shader.
//!
//! Each scalar that could be unset has a companion, its origin: 0 if it is set, and else one more than the
//! site of the variable that it came from. Copies and arithmetic pass origins on, and report nothing.

mod declarations;
mod memory;
mod outputs;
mod pushed;
mod suspects;
mod usage;
mod values;

use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Type,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::{Check, ValueType};

use crate::{
    analysis::{Access, AccessKind, Leaves, Path, chain_shape},
    emit::{At, Companions, Context, Words},
    record::Report,
};
use declarations::Declarations;
use memory::Shadows;
use outputs::Outputs;
use suspects::Suspects;
pub(super) use usage::{Usage, follow_loads};

const CHECK: Check = Check::Uninitialized;
/// A value with more scalars counts as set. A variable may have more.
const MAX_LEAVES: u32 = 64;
/// Marks the origin of an output that nothing has been stored in, until something is computed from it.
const UNWRITTEN: u32 = 1 << 31;

pub(super) fn run(context: &mut Context<'_>) {
    if !context.is_on(CHECK) {
        return;
    }
    let (program, leaves) = (context.program, Leaves::new(context.input));
    let outputs = Outputs::new(program);
    let suspects = Suspects::find(program, &outputs, None);

    let shadows = Shadows::new(context, &leaves, &suspects, &Declarations::new(program));
    let origins = Companions::new(CHECK, "unset", context.module.uint(0));
    let mut tracker = Tracker {
        leaves,
        suspects,
        shadows,
        origins,
        outputs,
        used: None,
    };
    tracker.follow_all(context);
    tracker
        .outputs
        .check_at_exits(context, &tracker.leaves, &tracker.shadows);
}

struct Tracker<'m> {
    leaves: Leaves<'m>,
    suspects: Suspects,
    shadows: Shadows,
    origins: Companions,
    outputs: Outputs,
    /// Present where origins are masks of loaded scalars: the variable that gathers those which are used.
    used: Option<Id>,
}

impl Tracker<'_> {
    fn follow_all(&mut self, context: &mut Context<'_>) {
        let program = context.program;
        for instruction in program
            .instructions()
            .filter(|inst| !program.input.is_debug(inst.inst()))
        {
            self.check_uses(context, instruction);
            self.note_opaque_uses(context, instruction);
            self.follow_memory(context, instruction);
            self.follow_value(context, instruction);
        }
        for phi in program.instructions().filter(|inst| inst.op() == Op::Phi) {
            self.origins.complete_phi(context, phi, |context, value| {
                self.of(context, value, phi.inst())
            });
        }
    }

    /// The origin of what is computed from all of `origins`.
    fn any(&self, at: &mut At<'_, '_>, origins: &[Id]) -> Id {
        match self.used {
            Some(_) => usage::union(at, origins),
            None => any(at, origins),
        }
    }

    fn check_uses(&mut self, context: &mut Context<'_>, instruction: Instruction<'_>) {
        let (input, inst, op) = (context.input, instruction.inst(), instruction.op());
        if matches!(op, Op::BranchConditional | Op::Switch) {
            self.require_set(context, inst, instruction.id(0), usize::MAX, || {
                Report::new(
                    CHECK,
                    inst,
                    "a branch depends on a value that was never set",
                )
            });
        } else if op == Op::ImageWrite {
            self.require_set(context, inst, instruction.id(1), 1, || {
                Report::new(CHECK, inst, "a texel's coordinate was never set")
            });
            let channels = channels(input.ty(input.type_of(instruction.id(0))));
            self.require_set(context, inst, instruction.id(2), channels, || {
                Report::new(
                    CHECK,
                    inst,
                    "a value that was never set was written to an image",
                )
            });
        } else if let Some((base, _)) = chain_shape(op) {
            for index in instruction.ids_from(base + 1) {
                self.require_set(context, inst, index, 1, || {
                    Report::new(CHECK, inst, "an index was never set")
                });
            }
        }
        for access in Access::of(input, instruction) {
            let Some(path) = Path::trace(input, access.pointer) else {
                continue;
            };
            if path.class == StorageClass::PhysicalStorageBuffer {
                self.require_set(context, inst, path.root, 1, || {
                    Report::new(CHECK, inst, "an address was never set")
                });
            }
            let value = match (access.kind, op) {
                (AccessKind::Write, Op::Store) => instruction.id(1),
                (AccessKind::Atomic, Op::AtomicCompareExchange) => instruction.id(4),
                (AccessKind::Atomic, _) => instruction.id(3),
                _ => continue,
            };
            if self.is_seen(&path) {
                self.require_set(context, inst, value, usize::MAX, || {
                    written_to(input, inst, &path)
                });
            }
        }
    }

    /// Whether what is stored there is gone from the shader's hands.
    fn is_seen(&self, path: &Path) -> bool {
        use StorageClass::*;
        matches!(
            path.class,
            StorageBuffer | Uniform | PhysicalStorageBuffer | Image
        ) || path.class == Workgroup && self.used.is_some()
            || path.class == Output && !self.outputs.is_judged_at_exit(path.root)
    }

    /// Reports unless the first `count` scalars of `value` are set.
    fn require_set(
        &self,
        context: &mut Context<'_>,
        inst: Inst,
        value: Id,
        count: usize,
        report: impl FnOnce() -> Report,
    ) {
        let mut origins = self.of(context, value, inst);
        origins.truncate(count);
        self.require_origins(context, inst, &origins, report);
    }

    fn require_origins(
        &self,
        context: &mut Context<'_>,
        inst: Inst,
        origins: &[Id],
        report: impl FnOnce() -> Report,
    ) {
        let mut at = context.before(inst);
        let origin = self.any(&mut at, origins);
        if let Some(used) = self.used.filter(|_| origin != self.origins.blank) {
            let earlier = at.load(used);
            let all = at.number(Op::BitwiseOr, &[earlier, origin]);
            at.store(used, all);
        } else if origin != self.origins.blank {
            let (valid, report) = (at.is_zero(origin), with_origin(&mut at, report(), origin));
            at.require(valid, report);
        }
    }

    /// The number of scalars of a value of this type, if it is few enough to follow.
    fn count(&self, ty: Id) -> Option<usize> {
        self.leaves
            .count(ty)
            .filter(|&count| count <= MAX_LEAVES)
            .map(|count| count as usize)
    }

    /// The origins of the scalars of `value`. An undefined value has no place of its own, so it gets that of `user`.
    fn of(&self, context: &mut Context<'_>, value: Id, user: Inst) -> Words {
        if let Some(origins) = self.origins.get(value) {
            return origins.clone();
        }
        let (input, count) = (
            context.input,
            self.count(context.input.type_of(value)).unwrap_or(0),
        );
        match input
            .def(value)
            .filter(|_| count > 0 && self.suspects.contains(value))
        {
            Some(def) if def.op() == Op::Undef => Words::from_elem(
                declarations::origin(
                    context,
                    user,
                    "an undefined value".to_owned(),
                    "comes in here",
                ),
                count,
            ),
            Some(def) if def.op() == Op::ConstantComposite => def
                .ids_from(0)
                .flat_map(|part| self.of(context, part, user))
                .collect(),
            _ => Words::from_elem(self.origins.blank, count),
        }
    }
}

fn written_to(input: &Module, inst: Inst, path: &Path) -> Report {
    let name = path.name(input, None);
    Report::new(
        CHECK,
        inst,
        format!("a value that was never set was written to {}", name.text),
    )
    .element(&name)
}

/// The channels that an image is sure to have.
fn channels(image: Type<'_>) -> usize {
    let Type::Image(image) = image else { return 1 };
    let format = format!("{:?}", image.format);
    ["R", "Rg", "Rgb", "Rgba"]
        .iter()
        .filter(|&channels| format.starts_with(channels))
        .count()
        .max(1)
}

/// The first of `origins` that is unset, or else 0.
fn any(at: &mut At<'_, '_>, origins: &[Id]) -> Id {
    let (set, mut seen) = (at.uint(0), rustc_hash::FxHashSet::default());
    let mut distinct = origins
        .iter()
        .copied()
        .filter(|&origin| origin != set && seen.insert(origin));
    let first = distinct.next().unwrap_or(set);
    distinct.fold(first, |earlier, origin| {
        let is_set = at.is_zero(earlier);
        at.select(is_set, origin, earlier)
    })
}

fn with_origin(at: &mut At<'_, '_>, report: Report, origin: Id) -> Report {
    let [mask, one] = [!UNWRITTEN, 1].map(|word| at.uint(word));
    let unmarked = at.number(Op::BitwiseAnd, &[origin, mask]);
    let site = at.number(Op::ISub, &[unmarked, one]);
    report
        .note("it comes from {origin_name}")
        .value_as("origin", site, ValueType::Site)
}
