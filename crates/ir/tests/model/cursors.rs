//! Random cursor edits against a plain model: a list of blocks, each a list of values.

use proptest::{collection::vec, prelude::*, sample::Index};
use spv_instrument_ir::{Block, BlockCursor, Id, Inst, Module};

use super::*;

#[derive(Clone, Copy, Debug)]
enum Edit {
    InsertBefore,
    InsertAfter,
    InsertAtStart,
    InsertAtEnd,
    Replace,
    Remove,
    Move,
    Split,
    Select,
}

const EDITS: &[Edit] = &[
    Edit::InsertBefore,
    Edit::InsertAfter,
    Edit::InsertAtStart,
    Edit::InsertAtEnd,
    Edit::Replace,
    Edit::Remove,
    Edit::Move,
    Edit::Split,
    Edit::Select,
];

const PHI: Id = Id(22);

#[derive(Clone, Copy)]
struct Value {
    handle: Inst,
    id: Id,
    op: Op,
}

/// The module beside its model. Handles are kept from the moment they were made.
struct Pair {
    module: Module,
    model: Vec<(Block, Vec<Value>)>,
}

impl Pair {
    /// Two blocks, the first starting with a variable and the second with a phi.
    fn new() -> Self {
        let copy = |id| inst(Op::CopyObject, &[UINT, id, SEVEN]);
        let body = [
            inst(Op::Variable, &[10, 20, 7]),
            copy(30),
            copy(31),
            inst(Op::Branch, &[21]),
            inst(Op::Label, &[21]),
            inst(Op::Phi, &[UINT, PHI.0, SEVEN, FIRST_LABEL]),
            copy(32),
        ];
        let module =
            Module::parse(&shader(&[inst(Op::TypePointer, &[10, 7, UINT])], &body)).unwrap();
        let block = |label, ids: &[u32]| {
            let values = ids.iter().map(|&id| value(&module, Id(id)));
            (module.block(Id(label)).unwrap(), values.collect())
        };
        let model = vec![block(FIRST_LABEL, &[30, 31]), block(21, &[32])];
        Self { module, model }
    }

    fn pick(&self, index: Index) -> Option<(usize, usize)> {
        let blocks = self.model.iter().enumerate();
        let places: Vec<_> = blocks
            .flat_map(|(block, (_, values))| (0..values.len()).map(move |place| (block, place)))
            .collect();
        (!places.is_empty()).then(|| *index.get(&places))
    }

    fn apply(&mut self, edit: Edit, first: Index, second: Index) {
        let Some((block, place)) = self.pick(first) else {
            return;
        };
        let Value { handle, id, .. } = self.model[block].1[place];
        let any = second.index(self.model.len());
        match edit {
            Edit::InsertBefore => self.insert((block, place), |module| module.before(handle)),
            Edit::InsertAfter => self.insert((block, place + 1), |module| module.after(handle)),
            Edit::InsertAtStart => {
                let target = self.model[any].0;
                self.insert((any, 0), |module| module.at_start(target));
            }
            Edit::InsertAtEnd => {
                let (target, length) = (self.model[any].0, self.model[any].1.len());
                self.insert((any, length), |module| module.at_end(target));
            }
            Edit::Replace => {
                self.module
                    .replace(handle, Op::IAdd, &[UINT, id.0, SEVEN, SEVEN]);
                self.model[block].1[place].op = Op::IAdd;
            }
            Edit::Remove => {
                self.module.remove(handle);
                self.model[block].1.remove(place);
                assert!(self.module.def(id).is_none() && self.module.is_removed(handle));
            }
            Edit::Move => {
                self.module.at_end(self.model[any].0).take(handle);
                let moved = self.model[block].1.remove(place);
                self.model[any].1.push(moved);
            }
            Edit::Split => {
                let (head, tail) = self.module.before(handle).split();
                assert_eq!(head, self.model[block].0);
                let rest = self.model[block].1.split_off(place);
                self.model.insert(block + 1, (tail, rest));
            }
            Edit::Select => {
                let condition = self.module.boolean(true);
                let made = self.module.before(handle).selection(condition);
                let rest = self.model[block].1.split_off(place);
                let added = [(made.then, Vec::new()), (made.merge, rest)];
                self.model.splice(block + 1..block + 1, added);
            }
        }
    }

    /// Inserts two values through one cursor, since each goes after the one before it.
    fn insert(
        &mut self,
        (block, place): (usize, usize),
        cursor: impl FnOnce(&mut Module) -> spv_instrument_ir::Cursor<'_>,
    ) {
        let mut cursor = cursor(&mut self.module);
        let ids = [(); 2].map(|()| cursor.value(Op::CopyObject, Id(UINT), &[Id(SEVEN)]));
        self.model[block]
            .1
            .splice(place..place, ids.map(|id| value(&self.module, id)));
    }

    fn expected(&self) -> Vec<Vec<(Id, Op)>> {
        let values = |values: &[Value]| values.iter().map(|value| (value.id, value.op)).collect();
        self.model.iter().map(|(_, block)| values(block)).collect()
    }
}

fn value(module: &Module, id: Id) -> Value {
    let def = module.def(id).unwrap();
    Value {
        handle: def.inst(),
        id,
        op: def.op(),
    }
}

/// Each block's values, after checking the order that SPIR-V demands around them.
fn contents(module: &Module) -> Vec<Vec<(Id, Op)>> {
    let main = module.function(Id(MAIN)).unwrap();
    let read = |block| {
        let is_head = |op| matches!(op, Op::Variable | Op::Phi);
        let body = module
            .block_body(block)
            .skip_while(|inst| is_head(inst.op()));
        let (values, end): (Vec<_>, Vec<_>) = body.partition(|inst| inst.result().is_some());
        assert_eq!(end.len() == 2, module.merge(block).is_some());
        values
            .iter()
            .map(|inst| (inst.result().unwrap(), inst.op()))
            .collect()
    };
    let joined = module.block(Id(21)).unwrap();
    let parent = module.block(module.def(PHI).unwrap().id(1)).unwrap();
    assert_eq!(module.successors(parent).collect::<Vec<_>>(), [joined]);
    module.blocks(main).map(read).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn edits_agree_with_the_model(
        edits in vec((prop::sample::select(EDITS), any::<Index>(), any::<Index>()), 0..30),
    ) {
        let mut pair = Pair::new();
        for (edit, first, second) in edits {
            pair.apply(edit, first, second);
            prop_assert_eq!(contents(&pair.module), pair.expected());
            for (block, values) in &pair.model {
                for value in values {
                    prop_assert_eq!(pair.module.get(value.handle).result(), Some(value.id));
                    prop_assert_eq!(pair.module.block_of(value.handle), Some(*block));
                }
            }
        }
        let expected = pair.expected();
        let reread = Module::parse(&pair.module.finish().unwrap()).unwrap();
        prop_assert_eq!(contents(&reread), expected);
    }
}

#[test]
fn a_removed_instruction_still_marks_its_place() {
    let Pair { mut module, model } = Pair::new();
    let [first, second] = [model[0].1[0], model[0].1[1]];
    module.remove(first.handle);
    let added = module
        .before(first.handle)
        .value(Op::Not, Id(UINT), &[Id(SEVEN)]);
    assert_eq!(
        contents(&module)[0],
        [(added, Op::Not), (second.id, second.op)]
    );
}

#[test]
fn a_block_cursor_visits_what_is_split_off_on_the_way() {
    let Pair { mut module, model } = Pair::new();
    let mut blocks = BlockCursor::new(module.function(Id(MAIN)).unwrap());
    let first = blocks.next(&module).unwrap();
    let (_, tail) = module.at_start(first).split();
    let rest: Vec<_> = std::iter::from_fn(|| blocks.next(&module)).collect();
    assert_eq!(rest, [tail, model[1].0]);
}
