//! Races between commands against a model that follows every chain of barriers, on seeded random programs.

use std::{collections::BTreeSet, ffi::CString, ops::Range};

use ash::vk::{self, PipelineStageFlags as Stages};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::{
    races::{CHECKS, WRITE, accessor, unvalidated},
    support::*,
};

const WORDS: u32 = 6;
const STAGES: [Stages; 3] = [
    Stages::COMPUTE_SHADER,
    Stages::TRANSFER,
    Stages::FRAGMENT_SHADER,
];

#[derive(Clone)]
enum Step {
    /// A dispatch that touches one word, or with stage 1 a fill or the source of a copy.
    Access {
        stage: usize,
        writes: bool,
        words: Range<u32>,
    },
    /// With the words that it makes visible, which are those of a buffer barrier unless they are all.
    Barrier {
        stages: [usize; 2],
        words: Range<u32>,
    },
    Submit {
        waits: bool,
    },
}

fn program(seed: u8) -> Vec<Step> {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let step = |_| {
        let (start, stage) = (random.random_range(0..WORDS), random.random_range(0..2));
        let words = start..random.random_range(start..WORDS) + 1;
        match random.random_range(0..20) {
            0..9 => Step::Access {
                stage,
                writes: random.random(),
                words: if stage == 0 { start..start + 1 } else { words },
            },
            9..18 => Step::Barrier {
                stages: [(); 2].map(|()| random.random_range(0..7) / 3),
                words: [words, 0..0, 0..WORDS, 0..WORDS][random.random_range(0..4)].clone(),
            },
            _ => Step::Submit {
                waits: random.random_range(0..4) > 0,
            },
        }
    };
    (0..600)
        .map(step)
        .chain([Step::Submit { waits: true }])
        .collect()
}

/// Whether the access at `later` races with the one at `earlier`.
fn races(steps: &[Step], earlier: usize, later: usize) -> bool {
    let (
        Step::Access {
            stage,
            writes,
            words,
        },
        Step::Access {
            stage: own_stage,
            writes: also_writes,
            words: own_words,
        },
    ) = (&steps[earlier], &steps[later])
    else {
        return false;
    };
    let (mut waiting, mut visible) = ([false; 3], [!writes; WORDS as usize]);
    for step in &steps[earlier..later] {
        match step {
            Step::Submit { waits: true } => return false,
            Step::Barrier {
                stages: [source, destination],
                words,
            } if source == stage || waiting[*source] => {
                waiting[*destination] = true;
                words.clone().for_each(|word| visible[word as usize] = true);
            }
            _ => {}
        }
    }
    let mut shared = words.clone().filter(|word| own_words.contains(word));
    (*writes || *also_writes) && shared.any(|word| !waiting[*own_stage] || !visible[word as usize])
}

/// Digits in labels do not tell findings apart.
fn label(number: usize) -> String {
    number
        .to_string()
        .bytes()
        .map(|digit| char::from(digit - b'0' + b'k'))
        .collect()
}

#[test]
fn random_programs_agree_with_the_model() {
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let (data, sink) = (
            gpu.loose_buffer(&[0; WORDS as usize], vk::BufferUsageFlags::TRANSFER_SRC),
            gpu.buffer(&[0; 4096]),
        );
        gpu.defer(move |gpu| gpu.destroy(data));
        let (kernel, steps) = (
            accessor(&gpu, data.handle),
            Vec::from_iter(program(variant().parse().unwrap()).into_iter().enumerate()),
        );
        for batch in steps.split_inclusive(|(_, step)| matches!(step, Step::Submit { .. })) {
            let commands = gpu.record(|commands| {
                for (number, step) in batch {
                    gpu.begin_label(commands, &CString::new(label(*number)).unwrap());
                    record(
                        &gpu,
                        commands,
                        step,
                        kernel,
                        [data.handle, sink.handle],
                        4 * u64::from(WORDS) * *number as u64,
                    );
                    gpu.utils.cmd_end_debug_utils_label(commands);
                }
            });
            match batch.last() {
                Some((_, Step::Submit { waits: true })) => gpu.finish(&[commands]),
                _ => gpu.submit(&[commands], vk::Fence::null()),
            }
        }
    });
    for seed in 0..4 {
        let (steps, report) = (program(seed), app.exec_as(&seed.to_string(), CHECKS));
        let expected = BTreeSet::from_iter(
            (0..steps.len())
                .filter(|&later| (0..later).any(|earlier| races(&steps, earlier, later)))
                .map(label),
        );
        let found = report
            .findings()
            .into_iter()
            .map(|finding| finding["command"]["labels"][0].as_str().unwrap().to_owned());
        assert_eq!(BTreeSet::from_iter(found), expected, "seed {seed}");
        assert!(
            (40..220).contains(&expected.len()),
            "{} of some 270 accesses race",
            expected.len()
        );
    }
}

unsafe fn record(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    step: &Step,
    kernel: Kernel,
    [data, sink]: [vk::Buffer; 2],
    dst_offset: u64,
) {
    let bytes = |words: &Range<u32>| (4 * u64::from(words.start), 4 * words.len() as u64);
    match step {
        Step::Access {
            stage: 0,
            writes,
            words,
        } => kernel.dispatch(gpu, commands, words.start + WRITE * u32::from(*writes)),
        Step::Access {
            writes: true,
            words,
            ..
        } => gpu.cmd_fill_buffer(commands, data, bytes(words).0, bytes(words).1, 0),
        Step::Access { words, .. } => gpu.cmd_copy_buffer(
            commands,
            data,
            sink,
            &[vk::BufferCopy {
                src_offset: bytes(words).0,
                dst_offset,
                size: bytes(words).1,
            }],
        ),
        Step::Barrier { stages, words } => {
            let (any, [source, destination]) = (
                vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::MEMORY_READ,
                stages.map(|stage| STAGES[stage]),
            );
            let memory = Vec::from_iter((*words == (0..WORDS)).then(|| {
                vk::MemoryBarrier::default()
                    .src_access_mask(any)
                    .dst_access_mask(any)
            }));
            // With no words, it names another buffer.
            let (buffer, (offset, size)) = if words.is_empty() {
                (sink, (0, 4))
            } else {
                (data, bytes(words))
            };
            let part = [vk::BufferMemoryBarrier::default()
                .src_access_mask(any)
                .dst_access_mask(any)
                .buffer(buffer)
                .offset(offset)
                .size(size)];
            gpu.cmd_pipeline_barrier(
                commands,
                source,
                destination,
                Default::default(),
                &memory,
                &part[memory.len()..],
                &[],
            );
        }
        Step::Submit { .. } => {}
    }
}
