//! Who each invocation is, and how many barriers it has passed.
//!
//! A time is the count of workgroup barriers, the epoch, above the count of subgroup barriers since.
//! Time 0 marks an entry point that is not checked but shares code with one that is.

use spv_instrument_ir::{
    Id,
    spirv::{BuiltIn, Capability, Op, Scope},
};

use super::{barriers::Reach, format::Format, plan::Plan};
use crate::{
    analysis::Entry,
    emit::{At, Context, ORDERED, WorkgroupWords},
};

/// The ids are private variables, since code that entry points share cannot read built-ins.
pub(super) struct Clock {
    pub shadow: WorkgroupWords,
    pub format: Format,
    pub time: Id,
    pub index: Id,
    pub subgroup: Id,
    /// The index in the subgroup, and the subgroup's size.
    pub lane: [Id; 2],
    size: [Id; 3],
    /// The global id of the workgroup's first invocation.
    corner: [Id; 3],
}

impl Clock {
    /// Clears shadow memory at each entry point, and makes each barrier move the time on.
    pub fn start(context: &mut Context<'_>, plan: &Plan<'_>) -> Self {
        let (shadow, zero) = (
            WorkgroupWords::new(context, "shadow", plan.words),
            context.module.uint(0),
        );
        let mut variable = |name| context.private_variable(name, zero);
        let clock = Self {
            shadow,
            format: plan.format,
            time: variable("time"),
            index: variable("local_index"),
            subgroup: variable("subgroup"),
            lane: ["lane", "subgroup_size"].map(&mut variable),
            size: ["workgroup_size"; 3].map(&mut variable),
            corner: ["workgroup_corner"; 3].map(&mut variable),
        };
        let restart = context.function("clear_shadow", &[], |at, _| clock.restart(at));
        for entry in &plan.entries {
            let mut at = context.prologue(entry);
            clock.identify(&mut at, entry, plan.concerns_subgroups());
            at.call(restart, &[]);
        }
        for reach in [Reach::Workgroup, Reach::Subgroup] {
            let mut tick = None;
            for &(barrier, _) in plan.barriers.iter().filter(|barrier| barrier.1 == reach) {
                let tick = *tick.get_or_insert_with(|| {
                    context.function("pass_barrier", &[], |at, _| match reach {
                        Reach::Workgroup => clock.next_epoch(at, restart),
                        Reach::Subgroup => clock.next_phase(at, plan.subgroup_times),
                    })
                });
                context.after(barrier).call(tick, &[]);
            }
        }
        clock
    }

    /// The global id of the invocation with this local index.
    pub fn global_id(&self, at: &mut At<'_, '_>, mut index: Id) -> Id {
        let id = [0, 1, 2].map(|axis| {
            let (size, corner) = (at.load(self.size[axis]), at.load(self.corner[axis]));
            let local = at.number(Op::UMod, &[index, size]);
            index = at.number(Op::UDiv, &[index, size]);
            at.add(corner, local)
        });
        let uint = at.module.uint_type();
        let ty = at.module.vector_type(uint, 3);
        at.value(Op::CompositeConstruct, ty, &id)
    }

    /// Whether the time can still count a subgroup barrier.
    pub fn has_phases_left(&self, at: &mut At<'_, '_>, time: Id) -> Id {
        let last = at.uint(self.format.phases() - 1);
        let phase = at.number(Op::BitwiseAnd, &[time, last]);
        at.less(phase, last)
    }

    fn identify(&self, at: &mut At<'_, '_>, entry: &Entry, has_subgroups: bool) {
        let global = at.built_in(entry, BuiltIn::GlobalInvocationId);
        let local = at.built_in(entry, BuiltIn::LocalInvocationId);
        let corner = global.into_iter().zip(local);
        let mut values: Vec<_> = corner
            .map(|(global, local)| at.number(Op::ISub, &[global, local]))
            .collect();
        values.extend(at.workgroup_size(entry));
        values.extend(at.built_in(entry, BuiltIn::LocalInvocationIndex));
        if has_subgroups {
            at.module.require_capability(Capability::GroupNonUniform);
            for built_in in [
                BuiltIn::SubgroupId,
                BuiltIn::SubgroupLocalInvocationId,
                BuiltIn::SubgroupSize,
            ] {
                values.extend(at.built_in(entry, built_in));
            }
        }
        let variables = self
            .corner
            .into_iter()
            .chain(self.size)
            .chain([self.index, self.subgroup])
            .chain(self.lane);
        variables
            .zip(values)
            .for_each(|(variable, value)| at.store(variable, value));
    }

    fn restart(&self, at: &mut At<'_, '_>) {
        let [x, y, z] = self.size.map(|axis| at.load(axis));
        let (plane, index) = (at.mul(x, y), at.load(self.index));
        let count = at.mul(plane, z);
        self.shadow.clear(at, index, count);
        let first = at.uint(self.format.phases());
        at.store(self.time, first);
    }

    /// Records of earlier epochs are simply outranked, so memory is cleared only when epochs run out.
    fn next_epoch(&self, at: &mut At<'_, '_>, restart: Id) {
        let time = at.load(self.time);
        let [zero, one, last_phase] = [0, 1, self.format.phases() - 1].map(|word| at.uint(word));
        let (unchecked, end_of_epoch) = (
            at.is_zero(time),
            at.number(Op::BitwiseOr, &[time, last_phase]),
        );
        let next = at.add(end_of_epoch, one);
        let next = at.select(unchecked, zero, next);
        at.store(self.time, next);
        let ran_out = at.compare_bits(Op::IEqual, next, self.format.times().into());
        at.when(ran_out, |at| _ = at.call(restart, &[]));
    }

    /// Some invocations may have missed earlier subgroup barriers, so they agree on the latest time.
    fn next_phase(&self, at: &mut At<'_, '_>, subgroup_times: u32) {
        let time = at.load(self.time);
        let checked = at.compare_bits(Op::INotEqual, time, 0);
        at.when(checked, |at| {
            let [zero, one, words] = [0, 1, subgroup_times].map(|word| at.uint(word));
            let (counts, later) = (self.has_phases_left(at, time), at.add(time, one));
            let (next, subgroup) = (at.select(counts, later, time), at.load(self.subgroup));
            let word = at.number(Op::UMod, &[subgroup, words]);
            self.shadow.raise(at, word, next, ORDERED);
            at.barrier(Scope::Subgroup);
            let agreed = self.shadow.raise(at, word, zero, ORDERED);
            at.barrier(Scope::Subgroup);
            at.store(self.time, agreed);
        });
    }
}
