//! Random writes, copies, frees and destructions, against a plain model of what sets hold.

use std::ffi::CString;

use ash::vk::{self, DescriptorType as Type};
use serde_json::Value;
use spv_instrument_tests::{DriverBug, feature, free_of, require};

use crate::support::*;

const TYPE: Type = Type::STORAGE_BUFFER;
const BINDINGS: [(u32, Type, u32); 3] = [(0, TYPE, 3), (1, TYPE, 1), (2, TYPE, 4)];
const SLOTS: usize = 8;
const DECLARATIONS: &str = "layout(set = 1, binding = 0) buffer A { uint x; } a[3];
    layout(set = 1, binding = 1) buffer B { uint x; } b;
    layout(set = 1, binding = 2) buffer C { uint x; } c[];";

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Live,
    Destroyed,
    MemoryFreed,
}

struct World<'g> {
    gpu: &'g Gpu,
    probe: Probe,
    random: fastrand::Rng,
    /// Buffer n holds n + 1.
    buffers: Vec<(Buffer, Life)>,
    /// With the number of the buffer in each slot.
    sets: [(vk::DescriptorSet, [Option<usize>; SLOTS]); 3],
}

/// The binding and element of a slot.
fn place(slot: usize) -> (u32, u32) {
    match slot as u32 {
        slot @ ..3 => (0, slot),
        3 => (1, 0),
        slot => (2, slot - 4),
    }
}

impl World<'_> {
    unsafe fn step(&mut self) {
        let (gpu, set, first) = (self.gpu, self.random.usize(..3), self.random.usize(..SLOTS));
        let count = self.random.usize(1..=SLOTS - first);
        match self.random.u32(..20) {
            0..8 => self.write(set, first, count),
            8..13 => {
                let (from, start) = (
                    (set + self.random.usize(1..3)) % 3,
                    self.random.usize(..=SLOTS - count),
                );
                let ((src_binding, src_array_element), (dst_binding, dst_array_element)) =
                    (place(start), place(first));
                let copy = vk::CopyDescriptorSet {
                    src_binding,
                    src_array_element,
                    dst_binding,
                    dst_array_element,
                    ..Default::default()
                };
                gpu.update_descriptor_sets(
                    &[],
                    &[copy
                        .src_set(self.sets[from].0)
                        .dst_set(self.sets[set].0)
                        .descriptor_count(count as u32)],
                );
                let copied = self.sets[from].1;
                self.sets[set].1[first..][..count].copy_from_slice(&copied[start..][..count]);
            }
            13..18 => {
                let number = self.live_buffer();
                let (buffer, life) = &mut self.buffers[number];
                *life = if self.random.bool() {
                    Life::Destroyed
                } else {
                    Life::MemoryFreed
                };
                match life {
                    Life::Destroyed => gpu.destroy_buffer(buffer.handle, None),
                    _ => gpu.free_memory(buffer.memory, None),
                }
            }
            18 => {
                gpu.free_descriptor_sets(self.probe.pool, &[self.sets[set].0])
                    .unwrap();
                self.sets[set] = (self.probe.allocate(gpu), [None; SLOTS]);
            }
            _ if self.random.bool() => {
                gpu.reset_descriptor_pool(self.probe.pool, Default::default())
                    .unwrap();
                self.sets = self.sets.map(|_| (self.probe.allocate(gpu), [None; SLOTS]));
            }
            _ => (0..40).for_each(|_| self.write(set, first, count)),
        }
    }

    /// Directly, or through a template.
    unsafe fn write(&mut self, set: usize, first: usize, count: usize) {
        let (gpu, (binding, element)) = (self.gpu, place(first));
        let numbers = Vec::from_iter((0..count).map(|_| self.live_buffer()));
        let ranges = Vec::from_iter(
            numbers
                .iter()
                .map(|&number| self.buffers[number].0.range(4)[0]),
        );
        if self.random.bool() {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(self.sets[set].0)
                .dst_binding(binding)
                .dst_array_element(element);
            gpu.update_descriptor_sets(&[write.descriptor_type(TYPE).buffer_info(&ranges)], &[]);
        } else {
            let entry = vk::DescriptorUpdateTemplateEntry::default()
                .dst_binding(binding)
                .dst_array_element(element)
                .descriptor_type(TYPE);
            let entries = [entry
                .descriptor_count(count as u32)
                .stride(size_of_val(&ranges[0]))];
            let info = vk::DescriptorUpdateTemplateCreateInfo::default()
                .descriptor_update_entries(&entries)
                .descriptor_set_layout(self.probe.set_layout);
            let template = gpu.create_descriptor_update_template(&info, None).unwrap();
            gpu.update_descriptor_set_with_template(
                self.sets[set].0,
                template,
                ranges.as_ptr().cast(),
            );
            gpu.destroy_descriptor_update_template(template, None);
        }
        self.sets[set].1[first..]
            .iter_mut()
            .zip(numbers)
            .for_each(|(slot, number)| *slot = Some(number));
    }

    /// One of a few, so that slots share them.
    unsafe fn live_buffer(&mut self) -> usize {
        let live = Vec::from_iter(
            (0..self.buffers.len()).filter(|&number| self.buffers[number].1 == Life::Live),
        );
        live.get(self.random.usize(..5))
            .copied()
            .unwrap_or_else(|| {
                let number = self.buffers.len();
                let buffer = self
                    .gpu
                    .loose_buffer(&[number as u32 + 1], Default::default());
                self.gpu.name(buffer.handle, &format!("b{number}"));
                self.gpu.name(buffer.memory, &format!("m{number}"));
                self.buffers.push((buffer, Life::Live));
                number
            })
    }

    /// Reads every slot of a set, and prints the end of each finding that is due.
    unsafe fn compare(&mut self, round: usize) {
        let (gpu, (set, slots)) = (self.gpu, self.sets[self.random.usize(..3)]);
        gpu.run(|commands| {
            // Findings under a label that differs only in digits would count as repeats.
            gpu.begin_label(commands, &CString::new("x".repeat(round + 1)).unwrap());
            self.probe.bind(gpu, commands, set, &[]);
            self.probe.dispatch(gpu, commands, 0..SLOTS as u32);
            gpu.utils.cmd_end_debug_utils_label(commands);
        });
        for (slot, &found) in slots.into_iter().zip(self.probe.out.words().iter()) {
            match slot.map(|number| (number, self.buffers[number].1)) {
                Some((number, Life::Live)) => {
                    assert_eq!(found, number as u32 + 1);
                    continue;
                }
                Some((number, Life::Destroyed)) => {
                    println!("due: buffer `b{number}` was destroyed")
                }
                Some((number, Life::MemoryFreed)) => {
                    println!("due: memory `m{number}` behind buffer `b{number}` was freed")
                }
                None => println!("due: that descriptor was never written"),
            }
            assert_eq!(found, 0);
        }
    }
}

#[test]
fn findings_and_results_agree_with_the_model() {
    require!(
        free_of(DriverBug::UntakenDescriptor),
        feature("descriptorBindingStorageBufferUpdateAfterBind")
    );
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            ..Config::default()
        });
        let probe = Probe::new(
            &gpu,
            &BINDINGS,
            DECLARATIONS,
            "i < 3 ? a[i].x : i == 3 ? b.x : c[i - 4].x",
        );
        let sets = [(); 3].map(|()| (probe.allocate(&gpu), [None; SLOTS]));
        let mut world = World {
            gpu: &gpu,
            probe,
            random: fastrand::Rng::with_seed(variant().parse().unwrap()),
            buffers: Vec::new(),
            sets,
        };
        for round in 0..150 {
            (0..4).for_each(|_| world.step());
            world.compare(round);
        }
    });
    for seed in ["1", "2", "3"] {
        let report = app.exec_as(seed, &[]);
        let due = Vec::from_iter(
            report
                .outcome
                .stdout
                .lines()
                .filter_map(|line| line.strip_prefix("due: ")),
        );
        let reason = |finding: &&Value| {
            finding["message"]
                .as_str()
                .unwrap()
                .split_once(", but ")
                .unwrap()
                .1
                .to_owned()
        };
        assert_eq!(
            Vec::from_iter(report.findings().iter().map(reason)),
            due,
            "seed {seed}"
        );
        assert!(
            (300..1000).contains(&due.len()),
            "{} of 1200 slots were bad",
            due.len()
        );
    }
}
