//! Decides which variables get shadow memory, within what the device has left.

use spv_instrument_ir::{Inst, Module};

use super::{
    CHECK,
    barriers::{self, Reach},
    cells::{Cells, Length},
    format::Format,
    records::Region,
    touches::{self, Touch},
};
use crate::{
    analysis::{Entry, Uses, functions_of},
    emit::{Context, UNKNOWN_SIZE, WorkgroupWords},
};

/// The most invocations in a workgroup whose size is not known yet.
const MAX_INVOCATIONS: u32 = 2048;
/// No device's subgroups are smaller.
const MIN_SUBGROUP: u32 = 4;

pub(super) struct Plan<'m> {
    /// Each with the word of shadow memory at which it starts.
    pub regions: Vec<(Region, u32)>,
    pub entries: Vec<&'m Entry>,
    pub barriers: Vec<(Inst, Reach)>,
    pub format: Format,
    /// The words at the start of shadow memory that hold a time for each subgroup.
    pub subgroup_times: u32,
    pub words: u32,
}

impl<'m> Plan<'m> {
    /// Lists what is left out as skipped, and gives `None` if that is everything.
    pub fn new(context: &mut Context<'m>, uses: &Uses<'_>) -> Option<Self> {
        let groups = touches::find(context);
        if groups.is_empty() {
            return None;
        }
        let input = context.input;
        let length = |id| input.constant(id);
        let (mut plan, room) = match Self::empty(context, &groups, uses, &length) {
            Ok(planned) => planned,
            Err(reason) => {
                groups
                    .iter()
                    .for_each(|touches| skip(context, touches, reason));
                return None;
            }
        };
        let mut regions = Vec::new();
        for touches in groups {
            match Cells::new(input, &touches, &length) {
                Some(cells) => regions.push(Region::new(touches, cells, plan.format)),
                None => skip(context, &touches, UNKNOWN_SIZE),
            }
        }
        regions.sort_by_key(Region::words);
        regions
            .into_iter()
            .for_each(|region| plan.add(context, region, room));
        Some(plan).filter(|plan| !plan.regions.is_empty())
    }

    pub fn concerns_subgroups(&self) -> bool {
        let mut touches = self.regions.iter().flat_map(|(region, _)| &region.touches);
        self.subgroup_times > 0 || touches.any(|touch| touch.matrix.is_some())
    }

    /// A plan with no region yet, and the bytes that are free for shadow memory.
    fn empty(
        context: &Context<'m>,
        groups: &[Vec<Touch>],
        uses: &Uses<'_>,
        length: Length<'_>,
    ) -> Result<(Self, u64), &'static str> {
        let (input, program) = (context.input, context.program);
        let touching = groups.iter().flatten().map(|touch| touch.inst);
        let mut entries = program.reaching(touching.clone());
        entries.retain(|entry| entry.chosen);
        let barriers = barriers::find(program, &functions_of(&entries), uses)?;

        let invocations = entries
            .iter()
            .map(|entry| invocations(input, entry, length))
            .max()
            .unwrap_or(1);
        let sites = groups.iter().map(Vec::len).max().unwrap_or(1);
        let has_subgroups = barriers.iter().any(|&(_, reach)| reach == Reach::Subgroup);
        let format = Format::new(invocations, sites as u32, has_subgroups)
            .ok_or("a variable has too many accesses to tell apart in shadow memory")?;
        let subgroup_times = if has_subgroups {
            invocations.div_ceil(MIN_SUBGROUP)
        } else {
            0
        };

        // An entry point that only shares a barrier's function still holds the shadow memory.
        let edited = touching.chain(barriers.iter().map(|&(inst, _)| inst));
        let room = WorkgroupWords::room(context, &program.reaching(edited))?;
        let plan = Self {
            regions: Vec::new(),
            entries,
            barriers,
            format,
            subgroup_times,
            words: subgroup_times,
        };
        Ok((plan, room))
    }

    fn add(&mut self, context: &mut Context<'_>, region: Region, room: u64) {
        let (needed, left) = (
            4 * region.words(),
            room.saturating_sub(4 * u64::from(self.words)),
        );
        match u32::try_from(u64::from(self.words) + region.words()) {
            Ok(end) if needed <= left => {
                self.regions.push((region, self.words));
                self.words = end;
            }
            _ => {
                let reason = format!(
                    "its shadow memory does not fit: it needs {needed} bytes of workgroup memory, and the device's limit leaves {left}"
                );
                skip(context, &region.touches, &reason);
            }
        }
    }
}

fn skip(context: &mut Context<'_>, touches: &[Touch], reason: &str) {
    touches
        .iter()
        .for_each(|touch| context.skip(CHECK, touch.inst, reason));
}

fn invocations(input: &Module, entry: &Entry, length: Length<'_>) -> u32 {
    let size = input
        .workgroup_size(&entry.point, length)
        .unwrap_or_default();
    let product = size
        .into_iter()
        .try_fold(1u32, |product, axis| product.checked_mul(axis?));
    product.unwrap_or(MAX_INVOCATIONS).max(1)
}
