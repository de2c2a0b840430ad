//! `exec --capture`: a finding becomes a scenario that gives the same finding.

use std::{fs, thread};

use ash::vk::{self, DescriptorType as Type, PipelineBindPoint};
use serde_json::{Value, json};
use spv_instrument_tests::{
    Outcome, Project, binary, extension, feature, repository, require, satisfied,
};

use crate::races::{CHECKS, WRITE, accessor, bind_through_buffer, unvalidated};
use crate::support::*;

const CAPTURE: &[&str] = &["--capture", "found"];
/// It overruns only while the second word holds what the command itself then clears.
const ONCE: &str = "layout(push_constant) uniform Push { uint value; };
    layout(constant_id = 3) const uint STEP = 1;
    layout(binding = 0) buffer B { uint words[]; };
    void main() { uint next = words[1]; words[1] = 0; words[next * STEP + value] = 1; }";

fn essence(finding: &Value) -> String {
    let [check, severity, instruction] =
        ["check", "severity", "instruction"].map(|key| &finding[key]);
    // Of several invocations that fail, any may be the first.
    let values = (finding["hits"] == 1).then(|| {
        [
            &finding["values"]["index"],
            &finding["values"]["limit"],
            &finding["invocation"],
        ]
    });
    json!([
        check,
        severity,
        instruction,
        finding["shader"]["hash"],
        values
    ])
    .to_string()
}

/// Moves the captures, runs them, and compares their findings with `report`'s. Gives their text.
#[track_caller]
fn replays(project: &Project, report: &Report) -> String {
    assert!(
        report.findings().into_iter().all(is_captured),
        "{}",
        report.outcome
    );
    replays_with(project, report, &[])
}

fn is_captured(finding: &Value) -> bool {
    finding["notes"].to_string().contains("captured as")
}

#[track_caller]
fn replays_with(project: &Project, report: &Report, options: &[&str]) -> String {
    let moved = Project::new();
    fs::rename(project.path("found"), moved.path("else where")).unwrap();
    let files = walkdir::WalkDir::new(moved.dir())
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let text: String = files
        .filter(|path| path.extension() == Some("toml".as_ref()))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    let outcome = moved.cli(&[&["run", "else where", "--format=json"], options].concat());
    let again = outcome.findings();
    assert!(outcome.of_kind("failure").is_empty(), "{outcome}\n{text}");
    for finding in report
        .findings()
        .into_iter()
        .filter(|finding| is_captured(finding))
    {
        let has_hits = |own: &Value| {
            let mut own = own.clone();
            own["hits"] = finding["hits"].clone();
            essence(&own) == essence(finding)
        };
        assert!(
            again.iter().any(has_hits),
            "{finding} is not in {outcome}\n{text}"
        );
    }
    text
}

unsafe fn once(gpu: &Gpu, data: Buffer) -> Kernel {
    let kernel = Kernel::new(gpu);
    let entries = [vk::SpecializationMapEntry {
        constant_id: 3,
        offset: 0,
        size: 4,
    }];
    let constants = vk::SpecializationInfo::default()
        .map_entries(&entries)
        .data(&[2, 0, 0, 0]);
    let stage = gpu.stage(vk::ShaderStageFlags::COMPUTE, ONCE);
    let info = vk::ComputePipelineCreateInfo::default()
        .layout(kernel.layout)
        .stage(stage.specialization_info(&constants));
    Kernel {
        pipeline: gpu.name(gpu.compute_of(info), "once"),
        set: gpu.set(kernel.set_layout, Type::STORAGE_BUFFER, &data.range(256)),
        ..kernel
    }
}

#[test]
fn a_command_that_runs_once_is_captured_as_it_was_before() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let data = gpu.buffer(&[0; 1 << 16]);
        gpu.name(data.handle, "my \"data\"");
        let kernel = once(&gpu, data);
        gpu.run(|commands| {
            gpu.cmd_fill_buffer(commands, data.handle, 4, 4, 30);
            gpu.barrier(commands);
            kernel.dispatch(&gpu, commands, 5);
            gpu.barrier(commands);
            kernel.dispatch(&gpu, commands, 5);
        });
        assert_eq!(data.words()[..6], [0, 0, 0, 0, 0, 1]);
    });
    let report = app.exec_as("", CAPTURE);
    report
        .expect("/values/index", json!([65]))
        .expect_notices(&[]);

    // A second run leaves the first capture as the user has made it: with its shader fixed.
    let first = fs::read_dir(app.project.path("found"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let fixed = app.project.glsl(
        "fixed.comp",
        &format!(
            "#version 460\n{}",
            ONCE.replace("+ value]", "+ value & 63]")
        ),
    );
    fs::write(first.join("compute.spv"), fixed.bytes()).unwrap();
    app.exec_as("", CAPTURE);
    app.project
        .cli(&["run", first.to_str().unwrap(), "--format=json"])
        .expect_clean();
    let text = replays(&app.project, &report);
    assert_eq!(text.matches("[[step]]").count(), 2);
    for part in [
        "# error[buffer-bounds]",
        "size = 256 }",
        "specialization = { 3 = 2 }",
        "name = \"once\"",
    ] {
        assert!(text.contains(part), "{part} in {text}");
    }

    app.exec_as("", &[CAPTURE, &["--capture-bytes", "100"]].concat())
        .expect_notices(&["more than the limit of 100 bytes"]);
    app.try_exec("", &[CAPTURE, &["--only", "other"]].concat())
        .expect("/check", json!([]));
    assert!(!app.project.path("found").exists());
    replays(
        &app.project,
        &app.exec_as("", &[CAPTURE, &["--only", "once"]].concat()),
    );
}

#[test]
fn descriptor_buffers_and_heaps_become_sets() {
    require!(
        extension("VK_EXT_descriptor_buffer"),
        extension("VK_EXT_descriptor_heap")
    );
    let app = App::new(|| unsafe {
        let in_buffer = variant() == "buffer";
        let gpu = unvalidated(if in_buffer {
            &["VK_EXT_descriptor_buffer"]
        } else {
            &["VK_KHR_maintenance5", "VK_EXT_descriptor_heap"]
        });
        let data = gpu.buffer(&[60; 128]);
        gpu.run(|commands| {
            if in_buffer {
                bind_through_buffer(&gpu, commands, data, ONCE, 5);
            } else {
                let heap = gpu.heap(&[gpu.buffer(&[0; 64]), data], 256);
                let mapping = Mapping::new(0, Mapping::CONSTANT_OFFSET, &[heap.stride]);
                gpu.cmd_bind_pipeline(
                    commands,
                    PipelineBindPoint::COMPUTE,
                    gpu.heap_pipeline(ONCE, &[mapping]),
                );
                gpu.bind_heap(commands, &heap);
                gpu.push_data(commands, 0, 5u32);
            }
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
    });
    for variant in ["buffer", "heap"] {
        replays(
            &app.project,
            app.exec_as(variant, CAPTURE)
                .expect("/values/index", json!([65])),
        );
    }
}

#[test]
fn descriptors_stay_unwritten_destroyed_unfit_or_null() {
    require!(
        feature("descriptorBindingSampledImageUpdateAfterBind"),
        extension("VK_EXT_robustness2")
    );
    let app = App::new(|| unsafe {
        let (gpu, ty, variant) = (
            Gpu::with(&["VK_EXT_robustness2"]),
            Type::COMBINED_IMAGE_SAMPLER,
            variant(),
        );
        let (sampler, expression) = match variant.as_str() {
            "unfit" => ("sampler2D", "uint(textureLod(all[i + 2], vec2(0), 0).x)"),
            // The index is right only if the texels and the null descriptor are.
            _ => (
                "usampler2D",
                "textureLod(all[textureLod(all[0], vec2(0), 0).x + textureLod(all[1], vec2(0), 0).x - 5], vec2(0), 0).x",
            ),
        };
        let probe = Probe::new(
            &gpu,
            &[(0, ty, 8)],
            &format!("layout(set = 1, binding = 0) uniform {sampler} all[];"),
            expression,
        );
        let (set, [good, mut last]) = (
            probe.allocate(&gpu),
            ["good", "last"].map(|name| Texture::new(&gpu, name)),
        );
        let infos = [
            good.info(),
            good.info().image_view(vk::ImageView::null()),
            last.info(),
        ];
        let written = &infos[..if variant == "unwritten" { 2 } else { 3 }];
        gpu.update_descriptor_sets(
            &[vk::WriteDescriptorSet::default()
                .dst_set(set)
                .descriptor_type(ty)
                .image_info(written)],
            &[],
        );
        if variant == "destroyed" {
            gpu.destroy_image_view(std::mem::take(&mut last.view), None);
        }
        probe.read(&gpu, set, 1);
        [good, last]
            .iter()
            .for_each(|texture| texture.destroy(&gpu));
    });
    for variant in ["unwritten", "destroyed", "unfit"] {
        let report = app.exec_as(variant, CAPTURE);
        let text = replays(
            &app.project,
            report
                .expect("/check", json!(["descriptor"]))
                .expect("/values/index", json!([2])),
        );
        assert!(
            text.contains("null = true")
                && text.contains("destroyed = true") == (variant == "destroyed"),
            "{text}"
        );
    }
}

#[test]
fn addresses_are_followed_through_buffers_and_no_further() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let source = "#extension GL_EXT_buffer_reference : require
            layout(buffer_reference) buffer Leaf { uint words[]; };
            layout(buffer_reference, buffer_reference_align = 8) buffer Node { Leaf leaf; uint index; };
            layout(binding = 0) buffer Root { Node node; };
            void main() { node.leaf.words[node.index + gl_WorkGroupID.x] = 1; }";
        let named = |name: &str, words: &[u32]| {
            let buffer = gpu.buffer(words);
            gpu.name(buffer.handle, name);
            buffer
        };
        let halves = |address: u64| [address as u32, (address >> 32) as u32];
        let [low, high] = halves(gpu.address(named("leaf", &[0; 16])) + 16);
        let root = named(
            "root",
            &halves(gpu.address(named("node", &[low, high, 10, 0]))),
        );
        named("secret", &[9; 16]);
        let (kernel, groups) = (Kernel::new(&gpu), named("groups", &[0, 3, 1, 1]));
        let kernel = Kernel {
            pipeline: gpu.compute(
                kernel.layout,
                gpu.stage(vk::ShaderStageFlags::COMPUTE, source),
            ),
            set: gpu.set(kernel.set_layout, Type::STORAGE_BUFFER, &root.range(8)),
            ..kernel
        };
        gpu.run(|commands| {
            kernel.bind(&gpu, commands, 0);
            gpu.cmd_dispatch_indirect(commands, groups.handle, 4);
        });
    });
    let text = replays(
        &app.project,
        app.exec_as("", CAPTURE)
            .expect("/invocation", json!([[2, 0, 0]])),
    );
    assert!(
        text.contains("\"leaf\"")
            && text.contains("indirect = \"groups\"")
            && !text.contains("secret"),
        "{text}"
    );
}

#[test]
fn what_cannot_be_captured_is_named() {
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let kernel = accessor(&gpu, gpu.buffer(&[0; 4]).handle);
        gpu.run(|commands| {
            [WRITE, 0]
                .into_iter()
                .for_each(|value| kernel.dispatch(&gpu, commands, value))
        });
    });
    app.exec_as("", &[CAPTURE, CHECKS].concat())
        .expect_notices(&["cannot be captured: the finding depends on what other commands did"]);
    assert!(!app.project.path("found").exists());
}

/// The scenarios are applications that use most of what a capture can hold. A breakpoint captures every pipeline.
#[test]
fn the_commands_of_scenarios_replay() {
    let capture = |name: &str| {
        let (project, scenario) = (
            Project::new(),
            repository().join(format!("tests/data/scenarios/{name}.toml")),
        );
        let mut command = project.command();
        command
            .args([
                "exec",
                "--format=json",
                "--output=layer.json",
                "--break=exit",
            ])
            .args(CAPTURE)
            .arg(binary())
            .args(["run", "--checks=none"])
            .arg(scenario);
        let outcome = Outcome::of(&mut command);
        if outcome.stdout.contains("1 passed") {
            let report = Report::new(outcome, &project.read_text("layer.json"));
            assert!(
                report.findings().iter().any(|finding| is_captured(finding)),
                "{name}"
            );
            replays_with(&project, &report, &["--break=exit"]);
        } else {
            outcome.expect_stdout(&["1 skipped"]);
            satisfied(Err(format!("needs all that {name}.toml requires")));
        }
    };
    let names = [
        "addresses",
        "aliases",
        "constants",
        "descriptor-arrays",
        "draws",
        "draw-extensions",
        "geometry",
        "images",
        "languages",
        "mesh",
        "state",
        "targets",
    ];
    thread::scope(|scope| {
        for half in names.chunks(3) {
            scope.spawn(move || half.iter().copied().for_each(capture));
        }
    });
}
