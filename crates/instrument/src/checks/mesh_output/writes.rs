//! Outputs written past the counts that were set, and primitives that name a vertex past them.
//!
//! An invocation cannot know the counts while it writes, since they are the first invocation's. So
//! it keeps its highest indices, and judges them when it ends. Such writes stay within the declared
//! arrays, so they are left as they are.

use spv_instrument_ir::{
    Function, Id, Inst, Interface, Linker, Module, Type,
    spirv::{BuiltIn, Decoration, Op, Scope, StorageClass},
};
use spv_instrument_report::Severity;

use super::{CHECK, Counts};
use crate::{
    analysis::{Access, AccessKind, Count, Entry, Path, StepKind},
    emit::{At, Context},
    record::{NO_SITE, Report},
};

/// What every device has for a mesh shader's workgroup memory and payload together, and the most
/// of it that is sure to be allowed as payload.
const SHARED_BYTES: u64 = 28_672;
const PAYLOAD_BYTES: u64 = 16_384;

/// What an index is held to, as an index into the counts.
const VERTICES: usize = 0;
const PRIMITIVES: usize = 1;

/// The private variables that keep an invocation's highest index for one count.
#[derive(Clone, Copy)]
struct Highest {
    site: Id,
    index: Id,
}

struct Writes<'c, 'a> {
    counts: &'c mut Counts<'a>,
    can_share: bool,
    highest: [Option<Highest>; 2],
}

pub(super) fn run(
    context: &mut Context<'_>,
    entries: &[&Entry],
    functions: &[Function],
    counts: &mut Counts<'_>,
) {
    let input = context.input;
    let can_share = entries.iter().all(|entry| has_room(input, entry));
    let mut writes = Writes {
        counts,
        can_share,
        highest: [None; 2],
    };
    for instruction in context.program.instructions_of(functions) {
        for access in Access::of(input, instruction)
            .iter()
            .filter(|access| access.kind != AccessKind::Read)
        {
            if let Some(path) =
                Path::trace(input, access.pointer).filter(|path| path.class == StorageClass::Output)
            {
                writes.note(&mut context.before(instruction.inst()), access, &path);
            }
        }
    }
    writes.judge(context, entries);
}

impl Writes<'_, '_> {
    fn note(&mut self, at: &mut At<'_, '_>, access: &Access<'_>, path: &Path) {
        let (input, inst) = (at.input, access.instruction.inst());
        let Some((_, array)) = input.variable_type(path.root) else {
            return at.skip(CHECK, inst, "the output cannot be traced to its variable");
        };
        let index = match (path.steps.first(), Count::of(input, array)) {
            (Some(step), _) => at.index_word(step.index),
            (None, Count::Fixed(count)) => at.uint(count.saturating_sub(1)),
            _ => return at.skip(CHECK, inst, "the output's length is not known"),
        };
        let name = path
            .name(input, Some(0))
            .text
            .replace("{other_index}", "_")
            .replace("{third_index}", "_");
        let rules = index_rules(input, path.root);
        let (which, noun) = match rules.is_some() || is_per_primitive(input, path) {
            true => (PRIMITIVES, "primitive:primitives"),
            false => (VERTICES, "vertex:vertices"),
        };
        let mut report = Report::new(
            CHECK,
            inst,
            format!("write of {name}, but the mesh has {{limit}} {{limit:{noun}}}"),
        );
        if let Some([element, _]) = rules {
            report = report.vuid(element);
        }
        let most = path
            .steps
            .first()
            .map_or(u32::MAX, |step| at.program.ranges.most(step.index, inst));
        self.keep(at, inst, which, (index, most), report);
        if let Some([_, value]) = rules {
            let text = format!(
                "{} is given vertex {{index}}, but the mesh has {{limit}} {{limit:vertex:vertices}}",
                name.replace("{index}", "_")
            );
            self.note_corners(at, access, Report::new(CHECK, inst, text).vuid(value));
        }
    }

    /// A vertex past the declared ones could make the rasterizer read anything, so it becomes vertex 0.
    fn note_corners(&mut self, at: &mut At<'_, '_>, access: &Access<'_>, report: Report) {
        let (inst, corners) = (access.instruction.inst(), access.instruction.id(1));
        if access.instruction.op() != Op::Store || at.input.scalar_of(corners).is_none() {
            return at.skip(
                CHECK,
                inst,
                "the indices of several primitives are copied at once",
            );
        }
        let constants = at
            .input
            .def(corners)
            .filter(|def| def.op() == Op::ConstantComposite);
        let parts = constants.map_or(vec![corners], |def| def.ids_from(0).collect());
        let most = parts
            .into_iter()
            .map(|part| at.program.ranges.most(part, inst))
            .max()
            .unwrap_or(u32::MAX);
        if self.counts.fixed[VERTICES].is_some_and(|count| most < count) {
            return at.proven(CHECK);
        }
        let highest = at.words(corners).into_iter().reduce(|a, b| {
            let is_less = at.less(a, b);
            at.select(is_less, b, a)
        });
        let highest = highest.unwrap_or_default();
        self.keep(at, inst, VERTICES, (highest, most), report);
        let (declared, ty) = (
            self.counts.variables(at).declared[VERTICES],
            at.input.type_of(corners),
        );
        let (declared, zero) = (at.load(declared), at.zero(ty));
        let is_declared = at.less(highest, declared);
        let safe = at.select(is_declared, corners, zero);
        at.module.set_operand(inst, 1, safe.0);
    }

    /// `index` is known to be at most `most`.
    fn keep(
        &mut self,
        at: &mut At<'_, '_>,
        inst: Inst,
        which: usize,
        (index, most): (Id, u32),
        report: Report,
    ) {
        match self.counts.fixed[which] {
            Some(count) if most < count => return at.proven(CHECK),
            None if !self.can_share => {
                return at.skip(
                    CHECK,
                    inst,
                    "there is no workgroup memory left in which to share the counts",
                );
            }
            _ => {}
        }
        let (none, zero) = (at.uint(NO_SITE), at.uint(0));
        let highest = *self.highest[which].get_or_insert_with(|| Highest {
            site: at.private_variable("site", none),
            index: at.private_variable("highest", zero),
        });
        let (old_site, old_index) = (at.load(highest.site), at.load(highest.index));
        // The two values only give the record its layout. `judge` supplies them.
        let (site, _) = at.lay_out(report.value("index", old_index).value("limit", old_site));
        let (is_highest, is_reached) = (
            at.test(Op::UGreaterThanEqual, &[index, old_index]),
            at.valid_so_far(inst),
        );
        let (replaces, site) = (at.and(is_highest, is_reached), at.uint(site.0));
        for (variable, old, new) in [
            (highest.site, old_site, site),
            (highest.index, old_index, index),
        ] {
            let value = at.select(replaces, new, old);
            at.store(variable, value);
        }
    }

    fn judge(&mut self, context: &mut Context<'_>, entries: &[&Entry]) {
        let mut shared = [None; 2];
        for which in [VERTICES, PRIMITIVES]
            .into_iter()
            .filter(|&which| self.highest[which].is_some() && self.counts.fixed[which].is_none())
        {
            let uint = context.module.uint_type();
            let variable = context
                .module
                .add_variable(StorageClass::Workgroup, uint, None);
            context
                .module
                .set_name(variable, &format!("{}count", Linker::PREFIX));
            shared[which] = Some(variable);
        }
        for entry in entries
            .iter()
            .filter(|_| self.highest.iter().any(Option::is_some))
        {
            let variables = self.counts.variables(context);
            let mut at = context.epilogue(entry);
            // Under the Vulkan memory model a barrier does not cover plain loads and stores.
            let (scope, relaxed) = (at.uint(Scope::Workgroup as u32), at.uint(0));
            if shared != [None; 2] {
                let is_first = at.load(variables.is_first);
                at.when(is_first, |at| {
                    for (place, own) in shared
                        .into_iter()
                        .zip(variables.set)
                        .filter_map(|(place, own)| Some((place?, own)))
                    {
                        let operands = [place, scope, relaxed, at.load(own)];
                        at.cursor().emit(Op::AtomicStore, &operands.map(|id| id.0));
                    }
                });
                at.barrier(Scope::Workgroup);
            }
            for (which, highest) in self
                .highest
                .into_iter()
                .enumerate()
                .filter_map(|(which, highest)| Some((which, highest?)))
            {
                let limit = match shared[which] {
                    Some(place) => at.number(Op::AtomicLoad, &[place, scope, relaxed]),
                    None => at.uint(self.counts.fixed[which].unwrap_or(u32::MAX)),
                };
                let (site, index, none) = (
                    at.load(highest.site),
                    at.load(highest.index),
                    at.uint(NO_SITE),
                );
                let (fits, wrote_nothing) =
                    (at.less(index, limit), at.test(Op::IEqual, &[site, none]));
                let valid = at.or(fits, wrote_nothing);
                at.require_at((CHECK, Severity::Error), valid, site, &[index, limit]);
            }
        }
    }
}

/// Whether two more workgroup variables fit on any device. Beside blocks, each would have to be one.
fn has_room(module: &Module, entry: &Entry) -> bool {
    let variables = module
        .used_variables(&entry.point)
        .into_iter()
        .filter_map(|variable| module.variable_type(variable));
    let (mut bytes, mut has_blocks) = (
        Interface::of(module, &entry.point)
            .shared_bytes
            .saturating_add(8),
        false,
    );
    for (class, ty) in variables {
        has_blocks |=
            class == StorageClass::Workgroup && module.decoration(ty, Decoration::Block).is_some();
        if class == StorageClass::TaskPayloadWorkgroupEXT {
            let size = module.natural_size(ty, &|length| module.constant(length));
            bytes = bytes.saturating_add(size.map_or(PAYLOAD_BYTES, |(size, _)| size));
        }
    }
    !has_blocks && bytes <= SHARED_BYTES
}

/// For an array of primitives' indices: the rules on its own index, and on the values in it.
fn index_rules(module: &Module, variable: Id) -> Option<[&'static str; 2]> {
    Some(
        match BuiltIn::from_u32(module.decoration_value(variable, Decoration::BuiltIn)?)? {
            BuiltIn::PrimitivePointIndicesEXT => [
                "VUID-PrimitivePointIndicesEXT-PrimitivePointIndicesEXT-07045",
                "VUID-PrimitivePointIndicesEXT-PrimitivePointIndicesEXT-12335",
            ],
            BuiltIn::PrimitiveLineIndicesEXT => [
                "VUID-PrimitiveLineIndicesEXT-PrimitiveLineIndicesEXT-07051",
                "VUID-PrimitiveLineIndicesEXT-PrimitiveLineIndicesEXT-12336",
            ],
            BuiltIn::PrimitiveTriangleIndicesEXT => [
                "VUID-PrimitiveTriangleIndicesEXT-PrimitiveTriangleIndicesEXT-07057",
                "VUID-PrimitiveTriangleIndicesEXT-PrimitiveTriangleIndicesEXT-12337",
            ],
            _ => return None,
        },
    )
}

/// Compilers decorate the variable, or the members of its block.
fn is_per_primitive(module: &Module, path: &Path) -> bool {
    let element = module
        .variable_type(path.root)
        .and_then(|(_, array)| module.element(array.into()));
    let block = element
        .map(|element| element.part.ty)
        .filter(|&ty| matches!(module.ty(ty), Type::Struct { .. }));
    let member = match path.steps.get(1).map(|step| step.kind) {
        Some(StepKind::Member(member)) => member,
        _ => 0,
    };
    module
        .decoration(path.root, Decoration::PerPrimitiveEXT)
        .is_some()
        || block.is_some_and(|block| {
            module
                .member_decoration(block, member, Decoration::PerPrimitiveEXT)
                .is_some()
        })
}
