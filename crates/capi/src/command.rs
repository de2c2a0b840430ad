//! A host's description of one draw, dispatch or trace.

use std::ffi::c_char;

use smallvec::SmallVec;
use spv_instrument_report::{CommandKind, Draw, FetchLimit, Input, Manifest, ModuleUse};

use crate::boundary::{Result, SpviStatus, bad_argument, many, one, output, status, string, value};
use crate::manifest::SpviEntry;
use crate::vertex::{SpviVertexAttribute, SpviVertexBinding};

/// The length of a descriptor array that the shader declares without one.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SpviDescriptorArray {
    /// The array's set.
    pub set: u32,
    /// The array's binding.
    pub binding: u32,
    /// How many descriptors the bound set has there.
    pub count: u32,
}

/// One draw, dispatch or trace. Zero it first: a field that is zero switches its use off.
#[repr(C)]
pub struct SpviCommand {
    /// `sizeof(SpviCommand)`, by which later releases know which fields the host has.
    pub struct_size: usize,
    /// From `spvi_command_kind`.
    pub kind: u32,
    /// Its place among the draws and dispatches of its command buffer, as findings give it.
    pub index: u32,
    /// The entry points that it runs, each in a slot of its own. Null ones are passed over.
    pub entries: *const *const SpviEntry,
    /// How many.
    pub entry_count: usize,
    /// The bound vertex buffers.
    pub vertex_bindings: *const SpviVertexBinding,
    /// How many.
    pub vertex_binding_count: usize,
    /// The pipeline's attributes. Those that the shader does not read are passed over.
    pub vertex_attributes: *const SpviVertexAttribute,
    /// How many.
    pub vertex_attribute_count: usize,
    /// The runtime-sized descriptor arrays. Indices into one that is left out go unchecked.
    pub descriptor_arrays: *const SpviDescriptorArray,
    /// How many.
    pub descriptor_array_count: usize,
    /// `firstInstance`, for modules instrumented with "draw-parameters" set to "false".
    pub first_instance: u32,
    /// Not 0 if robustness makes a fetch past a vertex buffer legal, so that it only warns.
    pub robust_vertex_fetch: u32,
}

/// An [`SpviCommand`] whose pointers have been checked.
pub(crate) struct Command<'a> {
    raw: &'a SpviCommand,
    kind: CommandKind,
    pub entries: SmallVec<[&'a SpviEntry; 4]>,
    fetches: SmallVec<[FetchLimit; 8]>,
    arrays: &'a [SpviDescriptorArray],
}

impl Command<'_> {
    /// # Safety
    /// As [`one`], for the command and all that it points to.
    pub unsafe fn read(command: *const SpviCommand) -> Result<Self> {
        // SAFETY: every version of the structure starts with its size.
        let size = *unsafe { one(command.cast::<usize>(), "command") }?;
        if size < size_of::<SpviCommand>() {
            return Err(bad_argument("set `struct_size` to sizeof(SpviCommand)"));
        }
        // SAFETY: the structure has this version's fields, and the caller vouches for its pointers.
        let (raw, entries, bindings, attributes, arrays) = unsafe {
            let raw = one(command, "command")?;
            let entries = many(raw.entries, raw.entry_count, "entries")?.iter();
            let entries = entries
                .filter(|it| !it.is_null())
                .map(|&it| one(it, "entries"));
            (
                raw,
                entries.collect::<Result<SmallVec<[&SpviEntry; 4]>>>()?,
                many(
                    raw.vertex_bindings,
                    raw.vertex_binding_count,
                    "vertex_bindings",
                )?,
                many(
                    raw.vertex_attributes,
                    raw.vertex_attribute_count,
                    "vertex_attributes",
                )?,
                many(
                    raw.descriptor_arrays,
                    raw.descriptor_array_count,
                    "descriptor_arrays",
                )?,
            )
        };
        check_slots(&entries)?;
        let is_read = |attribute: &&SpviVertexAttribute| {
            entries
                .iter()
                .any(|entry| entry.point.vertex_inputs.contains(&attribute.location))
        };
        let fetches = (bindings.iter())
            .filter_map(|binding| binding.limit(attributes.iter().filter(is_read)))
            .map(|limit| match raw.robust_vertex_fetch {
                0 => limit,
                _ => limit.robust(),
            })
            .collect();
        let kind = CommandKind::from_number(raw.kind)
            .ok_or_else(|| bad_argument("set `kind` with spvi_command_kind"))?;
        Ok(Self {
            raw,
            kind,
            entries,
            fetches,
            arrays,
        })
    }

    /// Calls `then` with the command as the writer takes it. `counters_of` gives the offset of a
    /// module's coverage counters.
    pub fn with_draw<T>(
        &self,
        counters_of: impl Fn(&Manifest) -> u32,
        then: impl FnOnce(&Draw<'_>) -> T,
    ) -> T {
        let inputs_of = |manifest: &Manifest| {
            let word = |input: &Input| match *input {
                Input::DescriptorCount { set, binding } => self.descriptor_word(set, binding),
                Input::Coverage { .. } => counters_of(manifest),
                _ => 0,
            };
            manifest
                .inputs
                .iter()
                .map(word)
                .collect::<SmallVec<[u32; 8]>>()
        };
        let inputs: SmallVec<[_; 4]> = self
            .entries
            .iter()
            .map(|it| inputs_of(&it.manifest))
            .collect();
        let modules: SmallVec<[_; 4]> = (self.entries.iter().zip(&inputs))
            .map(|(entry, inputs)| {
                let mut module = ModuleUse::new(&entry.manifest, entry.point.slot);
                module.inputs = inputs;
                module
            })
            .collect();
        let mut draw = Draw::new(self.kind, self.raw.index, &modules);
        (draw.fetches, draw.first_instance) = (&self.fetches, self.raw.first_instance);
        then(&draw)
    }

    /// The words of an empty command area that are sure to hold it.
    pub fn words(&self) -> Result<u64> {
        let own = self.with_draw(|_| 0, |draw| draw.words());
        let own =
            own.ok_or_else(|| bad_argument("the command's block exceeds SPVI_BLOCK_RANGE"))?;
        let counters = self
            .entries
            .iter()
            .filter_map(|entry| coverage_counters(&entry.manifest));
        Ok(counters.chain([own]).map(u64::from).sum())
    }

    fn descriptor_word(&self, set: u32, binding: u32) -> u32 {
        let array = self
            .arrays
            .iter()
            .find(|it| (it.set, it.binding) == (set, binding));
        array.map_or(0, |array| array.count.saturating_add(1))
    }
}

/// How many coverage counters a module has, if it has any.
pub(crate) fn coverage_counters(manifest: &Manifest) -> Option<u32> {
    manifest.inputs.iter().find_map(|input| match *input {
        Input::Coverage { counters } => Some(counters),
        _ => None,
    })
}

/// Two modules in one slot would have each other's findings.
fn check_slots(entries: &[&SpviEntry]) -> Result {
    for (index, entry) in entries.iter().enumerate() {
        let slot = entry.point.slot;
        let clashes = |other: &&SpviEntry| {
            other.point.slot == slot && other.manifest.hash != entry.manifest.hash
        };
        if entries[..index].iter().any(clashes) {
            return Err(bad_argument(format!(
                "two modules have slot {}; instrument one with another \"slot\"",
                slot.0
            )));
        }
    }
    Ok(())
}

/// The number of a command such as "vkCmdDrawIndexed", or 0 for an unknown name. The numbers are
/// those of docs/buffer-format.md, and never change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_command_kind(name: *const c_char) -> u32 {
    value(0, || {
        // SAFETY: the host keeps the header's rules for pointers.
        let name = unsafe { string(name, "name") }?;
        let kind = (1..)
            .map_while(CommandKind::from_number)
            .find(|kind| kind.name() == name);
        Ok(
            kind.ok_or_else(|| bad_argument(format!("{name:?} is no draw, dispatch or trace")))?
                as u32,
        )
    })
}

/// The `command_bytes` that are sure to hold a command. Their sum holds several, with room to spare.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_command_size(
    command: *const SpviCommand,
    bytes: *mut u64,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let (bytes, command) = unsafe { (output(bytes, 0, "bytes")?, Command::read(command)?) };
        *bytes = 4 * command.words()?;
        Ok(())
    })
}
