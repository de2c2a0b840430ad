//! Counted loops in added code.

use spv_instrument_ir::{
    Id,
    spirv::{LoopControl, Op},
};

use super::At;

impl<'m> At<'_, 'm> {
    /// Runs what `build` writes for `start`, `start + step` and so on below `end`.
    /// Only for a function made by [`Context::function`](super::Context::function).
    pub fn repeat(&mut self, [start, end, step]: [Id; 3], build: impl FnOnce(&mut At<'_, 'm>, Id)) {
        let (before, header) = self.cursor().split();
        let (_, body) = self.cursor().split();
        let (_, latch) = self.cursor().split();
        let (_, merge) = self.cursor().split();
        let labels = [header, body, latch, merge].map(|block| self.module.label(block).0);
        let [header_label, body_label, latch_label, merge_label] = labels;

        let (counter, uint) = (self.module.fresh_id(), self.module.uint_type());
        let next = self.at_end(latch).number(Op::IAdd, &[counter, step]);
        let incoming = [(start, before), (next, latch)];
        self.module.add_phi(header, uint, counter, &incoming);
        let goes_on = self.at_end(header).less(counter, end);

        let module = &mut self.module;
        let control = LoopControl::DONT_UNROLL.bits();
        let [test, back_edge] = [header, latch].map(|block| module.terminator(block).inst());
        (module.at_end(header)).emit(Op::LoopMerge, &[merge_label, latch_label, control]);
        module.replace(
            test,
            Op::BranchConditional,
            &[goes_on.0, body_label, merge_label],
        );
        module.replace(back_edge, Op::Branch, &[header_label]);
        build(&mut self.at_end(body), counter);
    }
}
