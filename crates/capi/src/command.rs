//! A host's description of one draw, dispatch or trace.

use std::ffi::c_char;
use std::mem::{self, offset_of};
use std::ptr;
use std::sync::Arc;

use smallvec::SmallVec;
use spv_instrument_report::{CommandKind, Draw, FetchLimit, Input, Module, Request};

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
#[derive(Clone, Copy)]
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
    /// On the address route: the bytes that the host would have pushed where the address goes.
    pub displaced: [u8; 8],
    /// The bytes of the bound resource heap. With 0, indices into it go unchecked.
    pub resource_heap_bytes: u64,
    /// The same for the sampler heap.
    pub sampler_heap_bytes: u64,
    /// The device's `maxMeshWorkGroupCount`, then its `maxMeshWorkGroupTotalCount`, for task shaders.
    pub mesh_group_limits: [u32; 4],
}

/// An [`SpviCommand`] whose pointers have been checked.
pub(crate) struct Command<'a> {
    raw: SpviCommand,
    kind: CommandKind,
    modules: SmallVec<[Arc<Module>; 4]>,
    fetches: SmallVec<[FetchLimit; 8]>,
    arrays: &'a [SpviDescriptorArray],
}

impl Command<'_> {
    /// # Safety
    /// As [`one`], for the command and all that it points to.
    pub unsafe fn read(command: *const SpviCommand) -> Result<Self> {
        // SAFETY: every version of the structure starts with its size.
        let size = *unsafe { one(command.cast::<usize>(), "command") }?;
        if size < offset_of!(SpviCommand, displaced) {
            return Err(bad_argument("set `struct_size` to sizeof(SpviCommand)"));
        }
        // SAFETY: zero is a value of every field, the host's structure has `size` bytes, and the
        // header's rules hold for the pointers in it.
        let (raw, entries, bindings, attributes, arrays) = unsafe {
            let mut raw: SpviCommand = mem::zeroed();
            ptr::from_mut(&mut raw)
                .cast::<u8>()
                .copy_from(command.cast(), size.min(size_of::<SpviCommand>()));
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
        let modules: SmallVec<_> = entries
            .iter()
            .map(|entry| Arc::clone(&entry.module))
            .collect();
        check_slots(&modules)?;
        let is_read = |attribute: &&SpviVertexAttribute| {
            entries.iter().any(|entry| {
                entry
                    .module
                    .entry()
                    .vertex_inputs
                    .contains(&attribute.location)
            })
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
            modules,
            fetches,
            arrays,
        })
    }

    /// Calls `then` with the command as a results buffer takes it.
    pub fn with_request<T>(&self, then: impl FnOnce(&Request<'_>) -> T) -> T {
        let mut draw = Draw::new(self.kind, self.raw.index, &[]);
        (draw.fetches, draw.first_instance) = (&self.fetches, self.raw.first_instance);
        draw.displaced = self.raw.displaced;
        let heap_word = |bytes: u64| {
            u32::try_from(bytes)
                .ok()
                .filter(|&bytes| bytes != 0)
                .map_or(0, |bytes| bytes.wrapping_add(1))
        };
        let input = |_: &Module, input| match input {
            Input::DescriptorCount { set, binding } => self.descriptor_word(set, binding),
            Input::HeapBytes { samplers: false } => heap_word(self.raw.resource_heap_bytes),
            Input::HeapBytes { samplers: true } => heap_word(self.raw.sampler_heap_bytes),
            Input::MeshGroupLimit { axis } => self
                .raw
                .mesh_group_limits
                .get(axis as usize)
                .copied()
                .unwrap_or(0),
            _ => 0,
        };
        then(&Request {
            draw: &draw,
            modules: &self.modules,
            count_hits: true,
            input: &input,
        })
    }

    /// The words of an empty command area that are sure to hold it.
    pub fn words(&self) -> Result<u64> {
        let words = self.with_request(|request| request.words());
        Ok(words
            .ok_or_else(|| bad_argument("the command's block exceeds SPVI_BLOCK_RANGE"))?
            .into())
    }

    fn descriptor_word(&self, set: u32, binding: u32) -> u32 {
        let array = self
            .arrays
            .iter()
            .find(|it| (it.set, it.binding) == (set, binding));
        array.map_or(0, |array| array.count.saturating_add(1))
    }
}

/// Two modules in one slot would have each other's findings.
fn check_slots(modules: &[Arc<Module>]) -> Result {
    for (index, module) in modules.iter().enumerate() {
        let slot = module.entry().slot;
        let clashes = |other: &Arc<Module>| {
            other.entry().slot == slot && other.manifest().hash != module.manifest().hash
        };
        if modules[..index].iter().any(clashes) {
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
