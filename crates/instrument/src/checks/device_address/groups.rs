//! Accesses that follow one another through one root share a closer look, since drivers inline each
//! search. It is made before the first, for those whose indices are known there.

use spv_instrument_ir::{Id, Inst, Instruction, Module, spirv::Op};

use super::{
    bits::{address, advanced},
    home::Home,
    look::{Look, Sites},
    subject::{Element, Subject},
    windows::Windows,
};
use crate::{
    analysis::Involves,
    emit::{Ahead, At, Context, Scope, Words},
};

/// Each has a bit in one word.
const MOST_MEMBERS: usize = 32;
/// Fewer do better without the loop.
pub(super) const LEAST_MEMBERS: usize = 3;
/// The most instructions from one member to the next.
const MOST_GAP: u32 = 256;

/// How many of the first `subjects` can share a look, and what must be computed for that.
pub(super) fn first(context: &Context<'_>, subjects: &[Subject<'_>]) -> (usize, Ahead) {
    let (input, mut scope) = (context.input, Scope::new(context, [].into_iter(), true));
    let Some(leader) = subjects.first() else {
        return Default::default();
    };
    let mut next = leader.inst.number();
    let mut joins = |subject: &&Subject<'_>| {
        let between =
            (next..subject.inst.number()).filter_map(|number| input.numbered(number).ok());
        let mut stays_straight = |inst: Inst| {
            scope.add(inst);
            let instruction = input.get(inst);
            instruction.op() != Op::Label
                && Involves::of(input, instruction, &context.program.glsl) == Involves::Itself
        };
        let is_near = subject.inst.number() - next <= MOST_GAP
            && between.into_iter().all(&mut stays_straight);
        next = subject.inst.number();
        // A wider index would not keep its value in a word.
        let is_word = |element: &Element| {
            context
                .module
                .scalar_of(element.index)
                .is_some_and(|scalar| scalar.width() <= 32)
        };
        let Some(element) = subject
            .element
            .filter(|element| is_near && is_word(element))
        else {
            return false;
        };
        let values = || {
            subject
                .name
                .indices
                .iter()
                .map(|&(_, index)| index)
                .chain([element.index])
        };
        let fits = context.module.constant(subject.size).is_some()
            && !context.is_guarded(subject.inst)
            && is_same_root(input, &mut scope, leader, subject.path.root)
            && values().all(|value| scope.is_known_ahead(value));
        fits.then(|| values().for_each(|value| scope.need(value)))
            .is_some()
    };
    let count = subjects
        .iter()
        .take(MOST_MEMBERS)
        .take_while(&mut joins)
        .count();
    (count, scope.into_needed())
}

fn is_same_root(input: &Module, scope: &mut Scope<'_>, leader: &Subject<'_>, root: Id) -> bool {
    let (own, home) = (leader.path.root, Home::of(input, root));
    let load = |id| input.def(id).filter(|def| def.op() == Op::Load);
    // A variable that is read for the leader must not be written before the leader runs, either.
    let is_unchanged = |(first, again): (Instruction<'_>, Instruction<'_>)| {
        let mut between = (first.inst().number()..leader.inst.number())
            .filter_map(|number| input.numbered(number).ok());
        first.id(0) == again.id(0)
            && leader.inst.number() - first.inst().number() <= MOST_GAP
            && between.all(|inst| {
                !matches!(
                    input.get(inst).op(),
                    Op::Store | Op::CopyMemory | Op::FunctionCall | Op::Label
                )
            })
    };
    root == own
        || home == Home::of(input, own) && (home.is_pushed(input) || home.is_uniform(input))
        || scope.defines(root)
            && scope.is_known_ahead(root)
            && load(own).zip(load(root)).is_some_and(is_unchanged)
}

/// Gives whether each member may run.
pub(super) fn check<'m>(
    context: &mut Context<'m>,
    windows: &mut Windows<'m>,
    members: &[Subject<'_>],
    mut ahead: Ahead,
) -> Option<Vec<Id>> {
    let leader = members.first()?;
    let (window, root) = (windows.of(context, leader.access.pointer), leader.path.root);
    let at = &mut context.before(leader.inst);
    ahead.emit(at);
    let (mut all_within, mut rows) = (at.module.boolean(true), Vec::new());
    for member in members {
        let (element, low_bits) = (member.element?, at.uint(member.alignment - 1));
        let shape = [
            member.size,
            low_bits,
            at.uint(element.start),
            at.uint(element.stride),
        ];
        let (count, index) = (
            windows.elements(at, window, root, shape),
            at.index_word(ahead.get(element.index)),
        );
        let is_within = at.less(index, count);
        all_within = at.and(all_within, is_within);
        let sources = [root, element.index].map(|value| at.is_intact(value, leader.inst));
        rows.push(Words::from_iter(
            shape
                .into_iter()
                .chain([index, at.and(sources[0], sources[1])]),
        ));
    }

    let [zero, one, count] = [0, 1, members.len() as u32].map(|word| at.uint(word));
    let (is_doubtful, allowed) = (at.not(all_within), at.private_variable("allowed", zero));
    let allowed = at.when_value(is_doubtful, zero, |at| {
        at.store(allowed, zero);
        at.repeat([zero, count, one], |at, number| {
            let [size, low_bits, start, stride, index, is_intact] = choose(at, number, &rows)[..]
            else {
                return;
            };
            let root = address(at, root);
            let look = Look {
                window,
                address: advanced(at, root, start, index, stride),
                size,
                low_bits,
            };
            let base = at.call_helper("window_base", &[window]);
            let row = |member| {
                let Sites { first, words } = look.lay_out(at, member, base, &ahead);
                Words::from_iter([first].into_iter().chain(words))
            };
            let rows = Vec::from_iter(members.iter().map(row));
            let mut words = choose(at, number, &rows);
            let valid = look.judge(
                at,
                &Sites {
                    first: words.remove(0),
                    words,
                },
                is_intact,
            );
            let (bit, earlier) = (
                at.number(Op::ShiftLeftLogical, &[one, number]),
                at.load(allowed),
            );
            let bit = at.select(valid, bit, zero);
            let all = at.add(earlier, bit);
            at.store(allowed, all);
        });
        at.load(allowed)
    });
    let may_run = |number| {
        let bit = at.uint(1u32 << number);
        let own = at.number(Op::BitwiseAnd, &[allowed, bit]);
        let is_allowed = at.less(zero, own);
        at.or(all_within, is_allowed)
    };
    Some((0..members.len()).map(may_run).collect())
}

/// The row of that `number`. A shorter row has any values at its end.
fn choose(at: &mut At<'_, '_>, number: Id, rows: &[Words]) -> Words {
    let mut chosen = Words::new();
    for (row, own) in rows.iter().zip(0..) {
        let own = at.uint(own);
        let is_due = at.test(Op::IEqual, &[number, own]);
        for (column, &value) in row.iter().enumerate() {
            match chosen.get(column).copied() {
                Some(other) if other != value => chosen[column] = at.select(is_due, value, other),
                Some(_) => {}
                None => chosen.push(value),
            }
        }
    }
    chosen
}
