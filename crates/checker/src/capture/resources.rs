//! The buffers and images of one capture: what the command can reach, and no more.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_report::{Format, merge_ranges};

use super::{
    candidate::{Candidate, Part},
    copies::Shape,
    words::{file_stem, quoted, table},
};
use crate::state::{Object, State};

pub struct Resources<'a> {
    state: &'a State,
    candidate: &'a Candidate,
    /// The parts that became the scenario's buffers, with their names.
    buffers: Vec<(Part, String)>,
    images: Vec<((u64, Shape), String)>,
    names: FxHashSet<String>,
    /// What the shaders call each bound object, by its serial.
    variables: FxHashMap<u64, String>,
    /// The lines of the two tables, and the files that they name.
    pub buffer_lines: String,
    pub image_lines: String,
    pub files: Vec<(String, Vec<u8>)>,
    /// What the capture lacks.
    pub missing: BTreeSet<String>,
}

impl<'a> Resources<'a> {
    /// `parts` are all that is bound, and `roots` further bytes that may hold addresses.
    pub fn new(
        state: &'a State,
        candidate: &'a Candidate,
        mut parts: Vec<Part>,
        roots: &[&[u8]],
        variables: FxHashMap<u64, String>,
    ) -> Self {
        let (buffers, images, names, buffer_lines, image_lines, files, missing) =
            Default::default();
        let mut resources = Self {
            state,
            candidate,
            variables,
            buffers,
            images,
            names,
            buffer_lines,
            image_lines,
            files,
            missing,
        };
        let pointed_at = resources.follow_addresses(&parts, roots);
        parts.extend(
            pointed_at
                .iter()
                .map(|&index| candidate.addressed[index].1.clone()),
        );
        parts.sort_by_key(|part| part.buffer.serial);
        for shared in parts.chunk_by(|a, b| Arc::ptr_eq(&a.buffer, &b.buffer)) {
            let buffer = &shared[0].buffer;
            let address = pointed_at
                .iter()
                .map(|&index| &candidate.addressed[index])
                .find(|(_, part)| Arc::ptr_eq(&part.buffer, buffer));
            // Ranges that lie apart become buffers of their own, so that their offsets suit any device.
            for range in merge_ranges(shared.iter().map(|part| part.range.clone())) {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                for part in shared
                    .iter()
                    .filter(|part| range.contains(&part.range.start))
                {
                    let found = resources.read(part);
                    bytes[(part.range.start - range.start) as usize..]
                        .iter_mut()
                        .zip(found)
                        .for_each(|(byte, found)| *byte = found);
                }
                let name = resources.add_buffer(
                    resources.wanted_name(buffer),
                    bytes,
                    address.map(|(address, _)| *address),
                );
                resources.buffers.push((
                    Part {
                        buffer: Arc::clone(buffer),
                        range,
                    },
                    name,
                ));
            }
        }
        resources
    }

    /// The indices of the addressed buffers to which any chain of pointers leads.
    fn follow_addresses(&mut self, parts: &[Part], roots: &[&[u8]]) -> BTreeSet<usize> {
        let (all, mut reached) = (&self.candidate.addressed, BTreeSet::new());
        if all.is_empty() {
            return reached;
        }
        let mut open = parts.to_vec();
        let mut scan = |bytes: &[u8], open: &mut Vec<Part>| {
            for value in bytes
                .windows(8)
                .step_by(4)
                .map(bytemuck::pod_read_unaligned::<u64>)
            {
                let holder = all
                    .partition_point(|(address, _)| *address <= value)
                    .checked_sub(1);
                let holder = holder.filter(|&index| {
                    value - all[index].0 <= all[index].1.range.end && reached.insert(index)
                });
                open.extend(holder.map(|index| all[index].1.clone()));
            }
        };
        roots.iter().for_each(|bytes| scan(bytes, &mut open));
        while let Some(part) = open.pop() {
            scan(&self.read(&part), &mut open);
        }
        reached
    }

    /// Its bytes before the command, or else as they are now, or else none.
    fn read(&mut self, part: &Part) -> Vec<u8> {
        let Part { buffer, range } = part;
        let mut copies = self
            .candidate
            .buffers
            .get(&buffer.serial)
            .into_iter()
            .flatten();
        let covering =
            copies.find(|(copied, _)| copied.start <= range.start && range.end <= copied.end);
        let copied = covering.map_or(
            Err("it was bound after the command was recorded"),
            |(_, outcome)| outcome.clone()?.read(Some(range)),
        );
        copied.unwrap_or_else(|why| {
            let now = self.state.memories.read(
                &self.state.context.ash,
                buffer,
                range.start,
                range.end - range.start,
            );
            let instead = if now.is_some() {
                "is as it was after the submission"
            } else {
                "is zeroed"
            };
            self.missing.insert(format!("{buffer} {instead}: {why}"));
            now.unwrap_or_default()
        })
    }

    fn wanted_name(&self, object: &Object) -> Option<String> {
        object
            .name
            .get()
            .or_else(|| self.variables.get(&object.serial).cloned())
    }

    /// A quoted name that is like `wanted` and unlike any other, and the stem of its file.
    fn name(&mut self, wanted: Option<String>, kind: &str) -> (String, String) {
        let (wanted, number) = (wanted.unwrap_or_else(|| kind.to_owned()), self.names.len());
        let name = if self.names.contains(&quoted(&wanted)) {
            quoted(&format!("{wanted} ({number})"))
        } else {
            quoted(&wanted)
        };
        self.names.insert(name.clone());
        (name, format!("{number}-{}", file_stem(&wanted)))
    }

    /// The entry that gives `bytes`: the end of zeroes is left out of the file, and nothing is written for none.
    fn data(&mut self, stem: &str, mut bytes: Vec<u8>) -> Option<String> {
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0)? + 1);
        self.files.push((format!("{stem}.bin"), bytes));
        Some(format!("file = \"{stem}.bin\""))
    }

    pub fn add_buffer(
        &mut self,
        wanted: Option<String>,
        bytes: Vec<u8>,
        address: Option<u64>,
    ) -> String {
        let ((name, stem), size) = (
            self.name(wanted, "buffer"),
            format!("size = {}", bytes.len().max(1)),
        );
        let entries = [
            self.data(&stem, bytes),
            Some(size),
            address.map(|address| format!("old_address = \"{address:#x}\"")),
        ];
        self.buffer_lines += &format!("{name} = {}\n", table(entries.into_iter().flatten()));
        name
    }

    /// The buffer that holds `part`, with its offset there.
    pub fn place(&mut self, part: &Part) -> (String, u64) {
        let holds = |own: &Range<u64>| own.contains(&part.range.start);
        match self
            .buffers
            .iter()
            .find(|(own, _)| Arc::ptr_eq(&own.buffer, &part.buffer) && holds(&own.range))
        {
            Some((own, name)) => (name.clone(), part.range.start - own.range.start),
            None => (self.add_buffer(part.buffer.name.get(), vec![0; 4], None), 0),
        }
    }

    /// The name of the image for what a view shows. `dimensions` are those of the view.
    pub fn image(&mut self, image: &Object, shape: Shape, dimensions: usize) -> String {
        let key = (image.serial, shape);
        if let Some((_, name)) = self.images.iter().find(|(known, _)| *known == key) {
            return name.clone();
        }
        let ((name, stem), samples) = (
            self.name(self.wanted_name(image), "image"),
            image.details.image().map_or(1, |image| image.samples),
        );
        let format = Some(depth_alone(shape.format))
            .filter(|format| format.block().is_some())
            .map(|format| format!("format = \"{format}\""));
        let copied = match self.candidate.images.get(&key) {
            _ if dimensions < 3 && shape.size[2] > 1 => Err("it is a slice of a 3D image"),
            Some(outcome) => outcome.clone().and_then(|copy| copy.read(None)),
            None => Err("it was bound after the command was recorded"),
        };
        let bytes = copied
            .inspect_err(|why| _ = self.missing.insert(format!("{image} is cleared: {why}")))
            .unwrap_or_default();
        // Data for the first level alone would be scaled down into the others, so no zeroes are left out.
        let file = (!bytes.iter().all(|&byte| byte == 0)
            || shape.aspect == ash::vk::ImageAspectFlags::DEPTH && !bytes.is_empty())
        .then(|| {
            self.files.push((format!("{stem}.bin"), bytes));
            format!("file = \"{stem}.bin\"")
        });
        let counts = [
            ("levels", shape.levels.1),
            ("layers", shape.layers.1),
            ("samples", samples),
        ];
        let counts = counts
            .into_iter()
            .filter(|&(_, count)| count > 1)
            .map(|(key, count)| format!("{key} = {count}"));
        let entries = format
            .into_iter()
            .chain([format!("size = {:?}", &shape.size[..dimensions])])
            .chain(counts)
            .chain(file);
        self.image_lines += &format!("{name} = {}\n", table(entries));
        self.images.push((key, name.clone()));
        name
    }

    /// A new image, whose name is like `wanted`.
    pub fn blank_image(&mut self, wanted: &str, entries: Vec<String>) -> String {
        let (name, _) = self.name(None, wanted);
        self.image_lines += &format!("{name} = {}\n", table(entries));
        name
    }
}

/// A shader samples only the depth of a format that has stencil too.
fn depth_alone(format: Format) -> Format {
    let alone = match format.name() {
        Some("D16_UNORM_S8_UINT") => "D16_UNORM",
        Some("D24_UNORM_S8_UINT") => "X8_D24_UNORM_PACK32",
        Some("D32_SFLOAT_S8_UINT") => "D32_SFLOAT",
        _ => return format,
    };
    Format::from_name(alone).unwrap_or(format)
}
