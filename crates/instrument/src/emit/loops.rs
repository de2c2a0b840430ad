//! Loops in added code. They are only for a function or a branch that a check has made.

use spv_instrument_ir::{
    Block, Id,
    spirv::{LoopControl, Op},
};

use super::At;

struct Loop {
    before: Block,
    header: Block,
    body: Block,
    latch: Block,
    merge: Block,
}

impl<'m> At<'_, 'm> {
    /// Runs what `build` writes for `start`, `start + step` and so on below `end`.
    pub fn repeat(&mut self, [start, end, step]: [Id; 3], build: impl FnOnce(&mut At<'_, 'm>, Id)) {
        let blocks = self.open_loop();
        let (counter, uint) = (self.module.fresh_id(), self.module.uint_type());
        let next = self.at_end(blocks.latch).number(Op::IAdd, &[counter, step]);
        let incoming = [(start, blocks.before), (next, blocks.latch)];
        self.module.add_phi(blocks.header, uint, counter, &incoming);
        let goes_on = self.at_end(blocks.header).less(counter, end);
        self.close_loop(&blocks, blocks.header, goes_on);
        build(&mut self.at_end(blocks.body), counter);
    }

    /// Runs what `build` writes, and again as long as what `test` writes, without a branch, gives true.
    pub fn repeat_while(
        &mut self,
        build: impl FnOnce(&mut At<'_, 'm>),
        test: impl FnOnce(&mut At<'_, 'm>) -> Id,
    ) {
        let blocks = self.open_loop();
        let goes_on = test(&mut self.at_end(blocks.latch));
        self.close_loop(&blocks, blocks.latch, goes_on);
        build(&mut self.at_end(blocks.body));
    }

    fn open_loop(&mut self) -> Loop {
        let (before, header) = self.cursor().split();
        let [body, latch, merge] = [(); 3].map(|()| self.cursor().split().1);
        Loop {
            before,
            header,
            body,
            latch,
            merge,
        }
    }

    /// `tested_in` is the header or the latch.
    fn close_loop(&mut self, blocks: &Loop, tested_in: Block, goes_on: Id) {
        let module = &mut self.module;
        let [header, body, latch, merge] = [blocks.header, blocks.body, blocks.latch, blocks.merge]
            .map(|block| module.label(block).0);

        let control = LoopControl::DONT_UNROLL.bits();
        module
            .at_end(blocks.header)
            .emit(Op::LoopMerge, &[merge, latch, control]);
        for (block, next) in [(blocks.header, body), (blocks.latch, header)] {
            let branch = module.terminator(block).inst();
            match block == tested_in {
                true => module.replace(branch, Op::BranchConditional, &[goes_on.0, next, merge]),
                false => module.replace(branch, Op::Branch, &[next]),
            }
        }
    }
}
