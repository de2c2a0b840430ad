//! `ray-args`: arguments of a trace, a ray query or a hit report that Vulkan forbids.
//!
//! A bad ray is replaced by one that misses, so that its payload, query or hit object is still set.

use spv_instrument_ir::{
    Id, Instruction,
    spirv::{Op, RayFlags},
};
use spv_instrument_report::Check;

use crate::{
    emit::{At, Context, Remedy},
    record::Report,
};

const CHECK: Check = Check::RayArgs;
const MAX_HIT_KIND: u32 = 127;

/// The ways in which a ray can be wrong, in the order in which they are blamed.
const FAULTS: [&str; 10] = [
    "ray has a NaN in its origin {origin}, direction {direction}, tmin {tmin} or tmax {tmax}",
    "ray has an infinite origin {origin}",
    "ray has an infinite direction {direction}",
    "ray has a negative distance: tmin is {tmin} and tmax is {tmax}",
    "ray ends before it starts: tmin is {tmin} and tmax is {tmax}",
    "ray flags {flags} skip both triangles and AABBs",
    "ray flags {flags} have more than one of SkipTriangles, CullBackFacingTriangles and CullFrontFacingTriangles",
    "ray flags {flags} have more than one of Opaque, NoOpaque, CullOpaque and CullNoOpaque",
    "ray flags {flags} skip the only kind of geometry that the pipeline's flags leave",
    "ray has time {time}, which is not between 0 and 1",
];

/// An instruction that casts a ray.
struct Form {
    /// Where its flags and its origin are. The cull mask follows the one, and tmin, the direction,
    /// tmax and any time follow the other.
    flags: usize,
    origin: usize,
    has_time: bool,
    /// The opcode under which Vulkan has its rules, and their numbers in the order of [`FAULTS`].
    rules: (&'static str, [u32; FAULTS.len()]),
}

impl Form {
    fn of(op: Op) -> Option<Self> {
        let trace = (
            "OpTraceRayKHR",
            [6358, 6355, 6355, 6356, 6357, 6552, 6892, 6893, 6553, 0],
        );
        let motion = (
            "OpTraceRayMotionNV",
            [6364, 6361, 6361, 6362, 6363, 0, 0, 0, 0, 6366],
        );
        let query = (
            "OpRayQueryInitializeKHR",
            [6351, 6348, 6348, 6349, 6350, 6889, 6890, 6891, 0, 0],
        );
        let object_nv = (
            "OpHitObjectTraceRayNV",
            [7708, 7705, 7705, 7706, 7707, 7712, 7713, 7714, 7715, 7710],
        );
        let object = (
            "OpHitObjectTraceRayEXT",
            [
                11881, 11878, 11878, 11879, 11880, 11883, 11884, 11885, 11886, 11882,
            ],
        );
        let (flags, origin, has_time, rules) = match op {
            Op::TraceRayKHR | Op::TraceNV => (1, 6, false, trace),
            Op::TraceRayMotionNV | Op::TraceMotionNV => (1, 6, true, motion),
            Op::RayQueryInitializeKHR => (2, 4, false, query),
            Op::HitObjectTraceRayNV => (2, 7, false, object_nv),
            Op::HitObjectTraceRayMotionNV => (2, 7, true, object_nv),
            Op::HitObjectTraceRayEXT | Op::HitObjectTraceReorderExecuteEXT => (2, 7, false, object),
            Op::HitObjectTraceRayMotionEXT | Op::HitObjectTraceMotionReorderExecuteEXT => {
                (2, 7, true, object)
            }
            _ => return None,
        };
        Some(Self {
            flags,
            origin,
            has_time,
            rules,
        })
    }

    fn vuid(&self, fault: usize, implied: RayFlags) -> Option<String> {
        let (opcode, numbers) = self.rules;
        // The rule for a pipeline that skips triangles follows the one for AABBs.
        let is_second = fault == 8 && implied.contains(RayFlags::SKIP_TRIANGLES_KHR);
        (numbers[fault] != 0).then(|| {
            format!(
                "VUID-RuntimeSpirv-{opcode}-{:05}",
                numbers[fault] + u32::from(is_second)
            )
        })
    }
}

pub(super) fn run(context: &mut Context<'_>) {
    if !context.is_on(CHECK) {
        return;
    }
    for instruction in context.program.instructions() {
        if let Some(form) = Form::of(instruction.op()) {
            check_ray(&mut context.before(instruction.inst()), instruction, &form);
        } else if instruction.op() == Op::ReportIntersectionKHR {
            check_hit_kind(&mut context.before(instruction.inst()), instruction);
        }
    }
}

fn check_hit_kind(at: &mut At<'_, '_>, instruction: Instruction<'_>) {
    let (inst, kind) = (instruction.inst(), instruction.id(1));
    if at.program.ranges.most(kind, inst) <= MAX_HIT_KIND {
        return at.proven(CHECK);
    }
    let valid = at.compare_bits(Op::ULessThanEqual, kind, MAX_HIT_KIND.into());
    let report = Report::new(
        CHECK,
        inst,
        "hit kind {kind} is reported, but the most is 127",
    );
    at.protect(
        valid,
        Remedy::Skip,
        report
            .value("kind", kind)
            .vuid("VUID-RuntimeSpirv-OpReportIntersectionKHR-06998"),
    );
}

fn check_ray(at: &mut At<'_, '_>, instruction: Instruction<'_>, form: &Form) {
    let (inst, flags) = (instruction.inst(), instruction.id(form.flags));
    let [origin, tmin, direction, tmax] =
        [0, 1, 2, 3].map(|index| instruction.id(form.origin + index));
    let time = form.has_time.then(|| instruction.id(form.origin + 4));
    let implied = match instruction.op() {
        Op::RayQueryInitializeKHR => RayFlags::empty(),
        _ => RayFlags::from_bits_truncate(at.options.implied_ray_flags),
    };
    let faults = [
        geometry_faults(at, [origin, tmin, direction, tmax]).as_slice(),
        &flag_faults(at, flags, implied),
        &[time_fault(at, time)],
    ]
    .concat();

    let (mut is_bad, mut choice, mut wordings) = (at.module.boolean(false), at.uint(0), Vec::new());
    for (number, &fault) in faults.iter().enumerate().rev() {
        if at.module.constant(fault) != Some(0) {
            let site = at.uint(wordings.len() as u32);
            (is_bad, choice) = (at.or(is_bad, fault), at.select(fault, site, choice));
            wordings.push((FAULTS[number].to_owned(), form.vuid(number, implied)));
        }
    }
    if wordings.is_empty() {
        return at.proven(CHECK);
    }
    let values = [
        ("origin", origin),
        ("tmin", tmin),
        ("direction", direction),
        ("tmax", tmax),
        ("flags", flags),
    ];
    let values = values.into_iter().chain(time.map(|time| ("time", time)));
    let report = values.fold(Report::new(CHECK, inst, ""), |report, (name, id)| {
        report.value(name, id)
    });
    let valid = at.not(is_bad);
    at.require_one_of(valid, choice, report, wordings);

    // With a cull mask of zero it hits nothing.
    let replaced = [form.flags, form.flags + 1]
        .into_iter()
        .chain(form.origin..form.origin + 4 + usize::from(form.has_time));
    for operand in replaced {
        let value = instruction.id(operand);
        let bits = if operand == form.origin + 2 {
            1f32.to_bits()
        } else {
            0
        };
        let ty = at.input.type_of(value);
        let harmless = at.module.splat(ty, bits.into());
        let chosen = at.select(valid, value, harmless);
        at.module.set_operand(inst, operand, chosen.0);
    }
}

/// An infinite tmax is allowed, and usual.
fn geometry_faults(at: &mut At<'_, '_>, ray: [Id; 4]) -> [Id; 5] {
    let [_, tmin, _, tmax] = ray;
    let classes = ray.map(|value| at.classify(value));
    let has_nan = classes
        .iter()
        .fold(at.module.boolean(false), |any, &[is_nan, _]| {
            at.or(any, is_nan)
        });
    let [low, high] =
        [tmin, tmax].map(|distance| at.compare_number(Op::FUnordLessThan, distance, 0.0));
    [
        has_nan,
        classes[0][1],
        classes[2][1],
        at.or(low, high),
        at.compare(Op::FUnordGreaterThan, tmin, tmax),
    ]
}

fn flag_faults(at: &mut At<'_, '_>, flags: Id, implied: RayFlags) -> [Id; 4] {
    let skips = RayFlags::SKIP_TRIANGLES_KHR | RayFlags::SKIP_AAB_BS_KHR;
    let faces = RayFlags::SKIP_TRIANGLES_KHR
        | RayFlags::CULL_BACK_FACING_TRIANGLES_KHR
        | RayFlags::CULL_FRONT_FACING_TRIANGLES_KHR;
    let opacity = RayFlags::OPAQUE_KHR
        | RayFlags::NO_OPAQUE_KHR
        | RayFlags::CULL_OPAQUE_KHR
        | RayFlags::CULL_NO_OPAQUE_KHR;
    let left = if implied.is_empty() {
        RayFlags::empty()
    } else {
        skips - implied
    };
    let flags = at.bits(flags);
    [(skips, 1), (faces, 1), (opacity, 1), (left, 0)].map(|(group, most)| {
        if let Some(bits) = at.module.constant(flags).or(group.is_empty().then_some(0)) {
            return at
                .module
                .boolean((bits as u32 & group.bits()).count_ones() > most);
        }
        let (group, most) = (at.uint(group.bits()), at.uint(most));
        let present = at.number(Op::BitwiseAnd, &[flags, group]);
        let count = at.number(Op::BitCount, &[present]);
        at.less(most, count)
    })
}

fn time_fault(at: &mut At<'_, '_>, time: Option<Id>) -> Id {
    let Some(time) = time else {
        return at.module.boolean(false);
    };
    let ([is_nan, _], early, late) = (
        at.classify(time),
        at.compare_number(Op::FUnordLessThan, time, 0.0),
        at.compare_number(Op::FUnordGreaterThan, time, 1.0),
    );
    let is_outside = at.or(early, late);
    at.or(is_nan, is_outside)
}
