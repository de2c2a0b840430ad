//! The objects that a descriptor can rest on, and what loses its use when one is destroyed.

use std::{
    fmt,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use ash::vk::{self, Handle, ObjectType};
use parking_lot::Mutex;

use super::details::Details;
use crate::{names::Name, registry::Registry};

/// A list of dependents is not pruned while it is shorter than this.
const LEAST_PRUNED: usize = 16;

/// Something with numbered places, each of which may rest on an object.
pub trait Dependent: Send + Sync {
    fn rests_on(&self, place: u32, object: &Object) -> bool;
    /// What the place rests on may have been lost.
    fn refresh(&self, place: u32);
}

/// Memory, a buffer, an image, a view, a sampler or an acceleration structure.
pub struct Object {
    ty: ObjectType,
    pub handle: u64,
    /// Unlike its handle, this is never used again.
    pub serial: u64,
    /// Where a buffer starts in its memory.
    offset: AtomicU64,
    pub name: Arc<Name>,
    pub details: Details,
    is_destroyed: AtomicBool,
    /// Whether it, or anything that it rests on, is destroyed.
    is_lost: AtomicBool,
    /// What it rests on: a view's image or buffer, or their memory.
    parents: Mutex<Vec<Arc<Object>>>,
    dependents: Mutex<Dependents>,
}

/// Places stay listed when they are given something else, and are pruned once the list has doubled.
#[derive(Default)]
struct Dependents {
    places: Vec<(Weak<dyn Dependent>, u32)>,
    last_pruned: usize,
}

impl Object {
    pub fn new(ty: ObjectType, handle: u64, details: Details) -> Arc<Self> {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        let (name, offset, is_destroyed, is_lost, parents, dependents) = Default::default();
        Arc::new(Self {
            ty,
            handle,
            serial: NEXT_SERIAL.fetch_add(1, Relaxed),
            offset,
            name,
            details,
            is_destroyed,
            is_lost,
            parents,
            dependents,
        })
    }

    pub fn rest_on(self: &Arc<Self>, parent: Arc<Self>) {
        parent.add_dependent(self, 0);
        self.parents.lock().push(parent);
    }

    pub fn offset(&self) -> u64 {
        self.offset.load(Relaxed)
    }

    pub fn set_offset(&self, offset: u64) {
        self.offset.store(offset, Relaxed);
    }

    #[inline]
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Relaxed)
    }

    pub fn parent(&self) -> Option<Arc<Self>> {
        self.parents.lock().first().cloned()
    }

    /// It, or else the nearest object that it rests on, if that is destroyed.
    pub fn destroyed(self: &Arc<Self>) -> Option<Arc<Self>> {
        match self.is_destroyed.load(Relaxed) {
            true => Some(Arc::clone(self)),
            false => self.parents.lock().iter().find_map(Self::destroyed),
        }
    }

    /// The word for its end.
    pub fn ending(&self) -> &'static str {
        if self.ty == ObjectType::DEVICE_MEMORY {
            "freed"
        } else {
            "destroyed"
        }
    }

    /// Has `dependent` refresh `place` when this is lost. No lock of the dependent's may be held.
    pub fn add_dependent(&self, dependent: &Arc<impl Dependent + 'static>, place: u32) {
        let mut dependents = self.dependents.lock();
        if dependents.places.len() >= LEAST_PRUNED.max(2 * dependents.last_pruned) {
            let (places, key) = (
                &mut dependents.places,
                |(known, place): &(Weak<dyn Dependent>, u32)| (known.as_ptr().addr(), *place),
            );
            places.retain(|(known, place)| {
                known
                    .upgrade()
                    .is_some_and(|known| known.rests_on(*place, self))
            });
            places.sort_unstable_by_key(key);
            places.dedup_by_key(|entry| key(entry));
            dependents.last_pruned = dependents.places.len();
        }
        dependents
            .places
            .push((Arc::downgrade(dependent) as _, place));
        drop(dependents);
        // Another thread may have destroyed it before it was listed.
        if self.is_lost() {
            dependent.refresh(place);
        }
    }

    fn lose(&self) {
        self.is_lost.store(true, Relaxed);
        let places = std::mem::take(&mut self.dependents.lock().places);
        for (dependent, place) in places {
            dependent
                .upgrade()
                .inspect(|dependent| dependent.refresh(place));
        }
    }
}

impl Dependent for Object {
    fn rests_on(&self, _: u32, _: &Object) -> bool {
        !self.is_lost()
    }

    fn refresh(&self, _: u32) {
        self.lose();
    }
}

/// Its name, or else its image's or buffer's, or else its handle.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, is_view) = match self.ty {
            ObjectType::DEVICE_MEMORY => ("memory", false),
            ObjectType::BUFFER => ("buffer", false),
            ObjectType::IMAGE => ("image", false),
            ObjectType::BUFFER_VIEW => ("buffer view", true),
            ObjectType::IMAGE_VIEW => ("image view", true),
            ObjectType::SAMPLER => ("sampler", false),
            _ => ("acceleration structure", false),
        };
        match (
            self.name.get(),
            self.parent()
                .filter(|parent| is_view && parent.name.get().is_some()),
        ) {
            (Some(name), _) => write!(f, "{noun} `{name}`"),
            (None, Some(parent)) => write!(f, "the view of {parent}"),
            (None, None) => write!(f, "{noun} {:#x}", self.handle),
        }
    }
}

/// Each with how often it was created, since a driver may give equal objects one handle.
#[derive(Default)]
pub struct Objects(Registry<(ObjectType, u64), (Arc<Object>, u32)>);

impl Objects {
    pub fn add<H: Handle>(&self, handle: H, details: Details) {
        let (ty, handle) = (H::TYPE, handle.as_raw());
        if self
            .0
            .update((ty, handle), |(_, count)| *count += 1)
            .is_none()
        {
            self.0
                .insert((ty, handle), (Object::new(ty, handle, details), 1));
        }
    }

    #[inline]
    pub fn get<H: Handle>(&self, handle: H) -> Option<Arc<Object>> {
        self.find(H::TYPE, handle.as_raw())
    }

    pub fn find(&self, ty: ObjectType, handle: u64) -> Option<Arc<Object>> {
        self.0.read((ty, handle), |(object, _)| Arc::clone(object))
    }

    /// Makes `child` rest on `parent`, if both are known.
    pub fn attach(&self, child: impl Handle, parent: impl Handle) {
        if let Some((child, parent)) = self.get(child).zip(self.get(parent)) {
            child.rest_on(parent);
        }
    }

    pub fn destroy<H: Handle>(&self, handle: H) {
        let key = (H::TYPE, handle.as_raw());
        let is_last = self.0.update(key, |(_, count)| {
            std::mem::replace(count, count.saturating_sub(1)) == 1
        });
        if is_last == Some(true)
            && let Some((object, _)) = self.0.remove(key)
        {
            object.is_destroyed.store(true, Relaxed);
            object.lose();
        }
    }

    pub fn buffer_name(&self, handle: vk::Buffer) -> Option<String> {
        self.get(handle)?.name.get()
    }
}
