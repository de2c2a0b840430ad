//! Turns records, which name descriptors and addresses, into footprints in memory.

use std::{ops::Range, sync::Arc};

use rustc_hash::FxHashMap;
use spv_instrument_report::{
    InputRate,
    trace::{Access, Filter, PAGE_BYTES, Record, SET_SHIFT, Target},
};

use super::{
    footprint::{Footprint, Site, Span},
    logs::Loan,
    order::Stage,
    region::{Region, Texel},
    script::{Loss, Script, Touched, Traced},
};
use crate::state::{BoundSet, Descriptor, Details, Held, Log, Place, State, View};

/// A footprint, and how the places of records map to it.
struct Destination {
    traced: usize,
    footprint: Footprint,
    /// The place 0 lies here in the space, and each further one `scale` later.
    origin: u64,
    scale: u64,
    view: Option<View>,
}

/// A record's tag and access, and its descriptor or the address of its buffer.
type Key = (u32, u32, u64);

struct Resolver<'a> {
    state: &'a State,
    script: &'a Script,
    log: &'a Log,
    destinations: Vec<Destination>,
    known: FxHashMap<Key, Range<usize>>,
    /// Buffers by their addresses: the ends of the latest few that were looked up.
    buffers: Vec<Range<u64>>,
    touched: Touched,
}

/// What each of `executions` touched. Where there are several, they wrote to one log and must agree.
pub fn read(
    state: &State,
    (script, log): (&Script, &Log),
    loan: &Loan,
    executions: usize,
) -> Touched {
    let (destinations, known, buffers, touched) = Default::default();
    let (mut resolver, mut all) = (
        Resolver {
            state,
            script,
            log,
            destinations,
            known,
            buffers,
            touched,
        },
        Vec::new(),
    );
    let is_whole = loan.read(|record| {
        if executions == 1 {
            resolver.add(record)
        } else {
            all.push(record)
        }
    });
    all.sort_unstable();
    for same in all.chunk_by(|a, b| a == b) {
        let repeats_are_dropped = resolver
            .access(&same[0])
            .is_some_and(|(_, access)| access.filter == Filter::Repeats);
        if !repeats_are_dropped && !same.len().is_multiple_of(executions) {
            return Touched::lost(if is_whole {
                Loss::Simultaneous
            } else {
                Loss::Memory
            });
        }
        resolver.add(same[0]);
    }
    let mut touched = if is_whole {
        resolver.touched
    } else {
        Touched::lost(Loss::Memory)
    };
    touched.footprints.resize(script.traced.len(), Vec::new());
    resolver
        .destinations
        .retain(|destination| !destination.footprint.hull.is_empty());
    // The order of the log is the driver's, and must not show in findings.
    resolver.destinations.sort_by_key(|destination| {
        destination
            .footprint
            .site
            .as_ref()
            .map(|site| (site.access, site.descriptor, destination.origin))
    });
    for Destination {
        traced, footprint, ..
    } in resolver.destinations
    {
        touched.footprints[traced].push(Arc::new(footprint));
    }
    touched
}

impl Touched {
    pub fn lost(loss: Loss) -> Self {
        Self {
            footprints: Vec::new(),
            loss: Some(loss),
            lost_writes: true,
        }
    }
}

impl<'a> Resolver<'a> {
    fn access(&self, record: &Record) -> Option<(&'a Traced, &'a Access)> {
        let traced = self.script.traced.get(record.tag as usize)?;
        Some((
            traced,
            traced
                .module
                .manifest()
                .trace
                .accesses
                .get(record.access as usize)?,
        ))
    }

    fn add(&mut self, record: Record) {
        let Some((traced, access)) = self.access(&record).filter(|_| record.count > 0) else {
            return;
        };
        let first = i64::from(record.low) - i64::from(record.stride) * i64::from(record.count - 1);
        let run = u32::try_from(first)
            .ok()
            .map(|first| [first.min(record.low), first.max(record.low)]);
        if run.is_none_or(|run| !self.add_run(traced, access, &record, run)) && record.count > 1 {
            for back in 0..u32::from(record.count) {
                let low = record
                    .low
                    .wrapping_sub(back.wrapping_mul(record.stride as u32));
                self.add_run(
                    traced,
                    access,
                    &Record {
                        count: 1,
                        stride: 0,
                        ..record
                    },
                    [low; 2],
                );
            }
        }
    }

    /// Says whether the run from its least place to its greatest could be taken as a whole.
    fn add_run(
        &mut self,
        traced: &Traced,
        access: &Access,
        record: &Record,
        run: [u32; 2],
    ) -> bool {
        let high = if access.target == Target::Address {
            u64::from(record.high) << 32
        } else {
            0
        };
        let [least, greatest] = run.map(|low| high | u64::from(low));
        let name = match access.target {
            Target::Address => match self.buffer_at(least).filter(|buffer| greatest < buffer.end) {
                Some(buffer) => buffer.start,
                None => return false,
            },
            _ => record.descriptor.into(),
        };
        let key = (record.tag, record.access, name);
        let found = self
            .known
            .get(&key)
            .cloned()
            .unwrap_or_else(|| self.open(key, traced, access));
        for Destination {
            footprint,
            origin,
            scale,
            view,
            ..
        } in &mut self.destinations[found]
        {
            let origin = match view {
                Some(view) => match plane(footprint, view, record, run) {
                    Some(plane) => plane,
                    None => return false,
                },
                None => *origin,
            };
            let place = |place: u64| origin.wrapping_add(place.wrapping_mul(*scale));
            let Ok(stride) = u32::try_from(u64::from(record.stride.unsigned_abs()) * *scale) else {
                return false;
            };
            footprint.add(Span {
                start: place(least),
                stride,
                count: record.count.into(),
                who: record.who,
                value: record.value,
            });
            if record.is_sampled {
                let (before, after) = (least % PAGE_BYTES, PAGE_BYTES - 1 - greatest % PAGE_BYTES);
                let end = place(greatest)
                    .saturating_add(after * *scale)
                    .saturating_add(footprint.extent());
                footprint.add_doubt(place(least).saturating_sub(before * *scale)..end);
            }
        }
        true
    }

    /// The addresses of a live buffer that holds `address`.
    fn buffer_at(&mut self, address: u64) -> Option<Range<u64>> {
        const KEPT: usize = 16;
        if let Some(known) = self.buffers.iter().find(|buffer| buffer.contains(&address)) {
            return Some(known.clone());
        }
        let (buffer, _) = self.state.buffers.holder(address)?;
        self.buffers.truncate(KEPT);
        self.buffers.insert(0, buffer.clone());
        Some(buffer)
    }

    #[cold]
    fn open(&mut self, key: Key, traced: &Traced, access: &Access) -> Range<usize> {
        let (start, (tag, number, name)) = (self.destinations.len(), key);
        let pieces = Vec::from_iter(
            access
                .pieces
                .iter()
                .map(|&(offset, bytes)| (offset.into(), bytes.into())),
        );
        let destination = |region: Region, stage, pieces| {
            let site = Site {
                module: Arc::clone(&traced.module),
                name: Arc::clone(&traced.name),
                access: number as usize,
                descriptor: name as u32,
            };
            let (origin, footprint) = (
                region.range.start,
                Footprint::new(region, (access.operation, stage), Some(site), pieces),
            );
            Destination {
                traced: tag as usize,
                footprint,
                origin,
                scale: 1,
                view: None,
            }
        };
        let stage = Stage::of(traced.module.entry().stage);
        match access.target {
            Target::Vertices | Target::Instances => {
                let rate = if access.target == Target::Vertices {
                    InputRate::Vertex
                } else {
                    InputRate::Instance { divisor: 1 }
                };
                for (region, binding, attribute) in traced
                    .attributes
                    .iter()
                    .filter(|(_, binding, _)| binding.rate == rate)
                {
                    let piece = (
                        attribute.offset.into(),
                        attribute.format.size().unwrap_or(0).into(),
                    );
                    let plain = destination(region.clone(), Stage::VertexInput, vec![piece]);
                    self.destinations.push(Destination {
                        scale: binding.stride.into(),
                        ..plain
                    });
                }
            }
            Target::Address => {
                let found = Region::at(self.state, Place::Address(name), u64::MAX)
                    .map(|region| destination(region, stage, pieces));
                self.destinations.extend(found.map(|found| Destination {
                    origin: found.origin.wrapping_sub(name),
                    ..found
                }));
            }
            _ => match self.descriptor(traced, name as u32) {
                Some(descriptor) => {
                    self.destinations
                        .extend(reach(&descriptor).map(|(region, view)| match view {
                            Some(view) if region.is_image() => Destination {
                                view: Some(view),
                                ..destination(region, stage, pieces)
                            },
                            Some(view) => {
                                let scale = view.format.size().unwrap_or(0).into();
                                Destination {
                                    scale,
                                    ..destination(region, stage, vec![(0, scale)])
                                }
                            }
                            None => destination(region, stage, pieces),
                        }))
                }
                None => {
                    self.touched.loss = Some(Loss::Descriptors);
                    self.touched.lost_writes |= access.operation.writes();
                }
            },
        }
        self.known.insert(key, start..self.destinations.len());
        start..self.destinations.len()
    }

    /// With its dynamic offset added.
    fn descriptor(&self, traced: &Traced, word: u32) -> Option<Descriptor> {
        if let Some(heap) = traced.heap {
            return self
                .state
                .opaque_descriptor(heap.address.checked_add(word.into())?);
        }
        let (tag, place) = (
            traced.sets.get((word >> SET_SHIFT) as usize)?.tag(),
            word % (1 << SET_SHIFT),
        );
        if let &BoundSet::Buffer { buffer, offset } = self.log.sets.get(tag)? {
            return self.state.opaque_descriptor(
                buffer
                    .address
                    .checked_add(offset)?
                    .checked_add(place.into())?,
            );
        }
        let (set, offsets) = self.log.sets.table(tag)?;
        Some(set.get_as_bound(place, offsets))
    }
}

/// The memory behind a descriptor, and the view of it. A null one has none.
fn reach(descriptor: &Descriptor) -> Option<(Region, Option<View>)> {
    let Held::Object(object) = &descriptor.resource else {
        return None;
    };
    let Details::View(view) = object.details else {
        return Some((
            Region::of_buffer(Arc::clone(object), descriptor.offset, descriptor.bytes)?,
            None,
        ));
    };
    let parent = object.parent()?;
    let of_buffer = Region::of_buffer(Arc::clone(&parent), view.range.0, view.range.1);
    Some((
        of_buffer.unwrap_or_else(|| Region::of_image(parent)),
        Some(view),
    ))
}

/// The place of the first texel in the record's layer and level, if the whole run lies within the view.
fn plane(footprint: &Footprint, view: &View, record: &Record, run: [u32; 2]) -> Option<u64> {
    let Details::Image(image) = footprint.region.object.details else {
        return None;
    };
    let (z, upper, range) = (record.high & 0xffff, record.high >> 16, view.subresources);
    let (level, sample) = if image.samples > 1 {
        (0, upper)
    } else {
        (upper, 0)
    };
    let texel = Texel {
        level: range.base_mip_level.checked_add(level)?,
        z: range.base_array_layer.checked_add(z)?,
        part: Texel::part_of(range.aspect_mask) + 2 * sample,
        ..Texel::default()
    };
    let [width, height, depth] = image.level_size(texel.level, range.aspect_mask);
    let has_layer = texel.z < depth.max(image.layers)
        && (z < range.layer_count || view.ty == ash::vk::ImageViewType::TYPE_3D);
    let has_plane = has_layer
        && level < range.level_count
        && texel.level < image.levels
        && sample < image.samples;
    // A run that stays in one row or column is within the image if its ends are.
    let is_straight = run[0] >> 16 == run[1] >> 16 || record.stride & 0xffff == 0;
    let is_inside = run
        .iter()
        .all(|low| low & 0xffff < width && low >> 16 < height);
    texel
        .place()
        .filter(|_| has_plane && is_straight && is_inside)
}
