//! What is left alone.

use spv_instrument_core::{Options, instrument};
use spv_instrument_tests::{Project, extension, require};

use crate::{RESOURCES, kernel, step};

#[test]
fn sampling_and_input_attachments_have_no_site() {
    let project = Project::new();
    let source = "#version 450
layout(binding = 0) uniform sampler2D tex;
layout(binding = 1, input_attachment_index = 0) uniform subpassInput previous;
layout(location = 0) out vec4 color;
void main() { color = texture(tex, gl_FragCoord.xy) + textureGather(tex, gl_FragCoord.xy) + subpassLoad(previous); }";
    let shader = project.glsl("blend.frag", source);
    assert_eq!(
        shader.instrument(&["--checks", "image-bounds"]).bytes(),
        shader.bytes()
    );
}

#[test]
fn images_are_not_checked_by_default() {
    let project = Project::new();
    let source = kernel(
        "layout(binding = 1, r32ui) uniform uimage2D img;",
        "imageStore(img, n.xy, uvec4(1));",
    );
    let shader = project.glsl("store.comp", &source);
    assert_eq!(shader.instrument(&[]).bytes(), shader.bytes());
}

#[test]
fn a_read_that_robustness_defines_keeps_its_value() {
    require!(extension("VK_EXT_robustness2"));
    let project = Project::new();
    let source = kernel(
        "layout(binding = 1, r32ui) uniform uimage2D img;",
        "result = imageLoad(img, n.xy).a;",
    );
    let mut options = Options::default();
    options.checks = "image-bounds".parse().unwrap();
    (options.legal, options.null_descriptors, options.set) = (options.checks, true, Some(1));
    let robust = instrument(&project.glsl("load.comp", &source).words(), &options).unwrap();
    project.write_words("robust.spv", &robust.words).validate();
    project.write(
        "robust.spv.json",
        serde_json::to_vec(&robust.manifest).unwrap(),
    );

    // The format has no alpha, so it reads as 1 outside the image too.
    let alpha = "{ buffer = 'out', u32 = [1] }";
    let steps =
        [[1, 1, 0, 0], [2, 1, 0, 0]].map(|n| step("robust.spv", "image = 'small'", n, alpha));
    let scenario = format!(
        "requires = ['robustImageAccess2']\n{RESOURCES}{}",
        steps.concat()
    );
    let found = project
        .run_scenario(&scenario)
        .expect_status(0)
        .expect_finding("image-bounds");
    assert_eq!(found["values"]["coordinate"][0], 2);
}
