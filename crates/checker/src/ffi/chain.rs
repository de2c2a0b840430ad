//! `pNext` chains, which belong to the application and are never written.

use std::{ffi::c_void, ptr};

use ash::vk::{BaseInStructure, StructureType, TaggedStructure};

use super::sizes_generated::SIZES;

/// # Safety
/// `first` is null or starts a valid chain that outlives the iterator.
pub unsafe fn walk(first: *const c_void) -> impl Iterator<Item = *const BaseInStructure<'static>> {
    let present = |node: *const BaseInStructure<'static>| (!node.is_null()).then_some(node);
    std::iter::successors(present(first.cast()), move |&node| {
        // SAFETY: each node of a valid chain starts with its tag and its link.
        present(unsafe { (*node).p_next })
    })
}

/// # Safety
/// As for [`walk`].
unsafe fn position<T: TaggedStructure>(first: *const c_void) -> *const T {
    // SAFETY: the chain is valid, so each node has a tag.
    let found = unsafe { walk(first).find(|&node| (*node).s_type == T::STRUCTURE_TYPE) };
    found.map_or(ptr::null(), <*const _>::cast)
}

/// # Safety
/// `first` is null or starts a valid chain that outlives `'a`.
pub unsafe fn find<'a, T: TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    // SAFETY: the chain outlives the reference, and the tag tells the type.
    unsafe { position::<T>(first).as_ref() }
}

/// # Safety
/// `first` is null or starts a valid output chain that outlives `'a`.
pub unsafe fn find_output<'a, T: TaggedStructure>(first: *mut c_void) -> Option<&'a mut T> {
    // SAFETY: the chain is ours to write, and the tag tells the type.
    unsafe { position::<T>(first).cast_mut().as_mut() }
}

/// A structure that is too new to be copied.
#[derive(Clone, Copy, Debug)]
pub struct UnknownStructure(pub StructureType);

/// A chain whose first structures are our own copies, and whose rest is the application's.
pub struct ChainCopy {
    copies: Vec<Vec<u64>>,
    rest: *const c_void,
}

impl ChainCopy {
    /// # Safety
    /// `first` is null or starts a valid chain that outlives the copy.
    pub const unsafe fn new(first: *const c_void) -> Self {
        Self {
            copies: Vec::new(),
            rest: first,
        }
    }

    /// The `pNext` to pass on, which is valid until the next edit.
    pub fn head(&self) -> *const c_void {
        self.copies
            .first()
            .map_or(self.rest, |copy| copy.as_ptr().cast())
    }

    /// The chain's `T` for writing, which copies it and every structure before it.
    pub fn edit<T: TaggedStructure>(&mut self) -> Result<Option<&mut T>, UnknownStructure> {
        // SAFETY: `new` was promised a valid chain, and the copies keep it so.
        let tags = unsafe { walk(self.head()).map(|node| (*node).s_type) };
        let Some(index) = { tags }.position(|tag| tag == T::STRUCTURE_TYPE) else {
            return Ok(None);
        };
        while self.copies.len() <= index {
            self.copy_next()?;
        }
        // SAFETY: that copy holds a whole structure with the tag of `T`, and is aligned for any.
        Ok(unsafe { self.copies[index].as_mut_ptr().cast::<T>().as_mut() })
    }

    /// Puts a structure that the chain lacks at its start.
    pub fn prepend<T: TaggedStructure + Copy>(&mut self, structure: T) {
        let mut copy = vec![0u64; size_of::<T>().div_ceil(8)];
        // SAFETY: the copy has room for `T` and is aligned for any, and `T` starts with the two members
        // that every structure has.
        unsafe {
            copy.as_mut_ptr().cast::<T>().write(structure);
            (*copy.as_mut_ptr().cast::<BaseInStructure<'_>>()).p_next = self.head().cast();
        }
        self.copies.insert(0, copy);
    }

    /// Like [`edit`](Self::edit), but leaves out the structures before `T` that cannot be copied.
    pub fn edit_dropping_unknown<T: TaggedStructure>(&mut self) -> Option<&mut T> {
        while self.edit::<T>().is_err() {
            // SAFETY: `edit` stopped at a structure at `rest`.
            self.rest = unsafe { (*self.rest.cast::<BaseInStructure<'_>>()).p_next.cast() };
            self.link_last_copy(self.rest);
        }
        self.edit().ok()?
    }

    fn link_last_copy(&mut self, next: *const c_void) {
        if let Some(last) = self.copies.last_mut() {
            // SAFETY: each copy starts with the two members that every structure has.
            unsafe { (*last.as_mut_ptr().cast::<BaseInStructure<'_>>()).p_next = next.cast() };
        }
    }

    fn copy_next(&mut self) -> Result<(), UnknownStructure> {
        // SAFETY: `edit` saw a structure at `rest`, and its tag gives its size.
        unsafe {
            let node = &*self.rest.cast::<BaseInStructure<'_>>();
            let size = size_of_structure(node.s_type).ok_or(UnknownStructure(node.s_type))?;
            let mut copy = vec![0u64; size.div_ceil(8)];
            ptr::copy_nonoverlapping(self.rest.cast::<u8>(), copy.as_mut_ptr().cast(), size);
            self.link_last_copy(copy.as_mut_ptr().cast());
            self.rest = node.p_next.cast();
            self.copies.push(copy);
        }
        Ok(())
    }
}

fn size_of_structure(tag: StructureType) -> Option<usize> {
    if tag == StructureType::LOADER_DEVICE_CREATE_INFO {
        // The registry reserves its tag and leaves out its members: two pairs of a word and a pointer.
        return Some(4 * size_of::<usize>());
    }
    let index = SIZES
        .binary_search_by_key(&tag.as_raw(), |row| row.0)
        .ok()?;
    let (_, narrow, wide) = SIZES[index];
    Some(if usize::BITS == 64 { wide } else { narrow }.into())
}

#[cfg(test)]
mod tests {
    use ash::vk;

    use super::*;

    #[test]
    fn a_structure_behind_an_unknown_one_is_edited_only_by_dropping_that() {
        type Libraries<'a> = vk::PipelineLibraryCreateInfoKHR<'a>;
        let libraries = Libraries::default();
        let unknown = BaseInStructure {
            s_type: StructureType::from_raw(i32::MAX - 1),
            p_next: ptr::from_ref(&libraries).cast(),
            ..Default::default()
        };
        let first = vk::PipelineRenderingCreateInfo {
            p_next: ptr::from_ref(&unknown).cast(),
            ..Default::default()
        };
        // SAFETY: the three structures outlive the copy.
        let mut chain = unsafe { ChainCopy::new(ptr::from_ref(&first).cast()) };
        assert!(chain.edit::<Libraries<'_>>().is_err());
        let edited = chain.edit_dropping_unknown::<Libraries<'_>>();
        assert!(edited.is_some_and(|edited| !ptr::eq(edited, &libraries)));
        // SAFETY: as above.
        let tags: Vec<_> = unsafe { walk(chain.head()).map(|node| (*node).s_type).collect() };
        assert_eq!(tags, [first.s_type, libraries.s_type]);
    }

    #[test]
    fn generated_sizes_agree_with_ash() {
        fn check<T: TaggedStructure>() {
            assert_eq!(size_of_structure(T::STRUCTURE_TYPE), Some(size_of::<T>()));
        }
        check::<vk::PhysicalDeviceFeatures2<'_>>();
        check::<vk::PhysicalDeviceVulkan12Features<'_>>();
        check::<vk::DeviceGroupDeviceCreateInfo<'_>>();
        check::<vk::PipelineRenderingCreateInfo<'_>>();
        check::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>();
        check::<vk::PipelineFragmentShadingRateStateCreateInfoKHR<'_>>();
    }
}
