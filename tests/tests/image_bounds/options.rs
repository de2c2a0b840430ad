//! What is left alone.

use spv_instrument_core::{Options, instrument};
use spv_instrument_tests::{Project, Shader};

use crate::{Twins, kernel, run};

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

/// A read of an image, instrumented with `image-bounds` and what `choose` sets.
fn read(project: &Project, choose: impl FnOnce(&mut Options)) -> Shader<'_> {
    let image = "layout(binding = 1, r32ui) uniform uimage2D img;";
    let source = kernel(image, "result = imageLoad(img, n.xy).x;");
    let mut options = Options::default();
    (options.checks, options.set) = ("image-bounds".parse().unwrap(), Some(1));
    choose(&mut options);
    let done = instrument(&project.glsl("load.comp", &source).words(), &options).unwrap();
    project.write("done.spv.json", serde_json::to_vec(&done.manifest).unwrap());
    project.write_words("done.spv", &done.words)
}

#[test]
fn a_read_that_robustness_defines_is_checked_but_not_guarded() {
    let project = Project::new();
    for is_legal in [false, true] {
        let shader = read(&project, |options| {
            if is_legal {
                options.legal = options.checks;
            }
        });
        let text = shader.validate().disassemble();
        assert!(text.contains("OpImageQuerySize"));
        assert_eq!(text.contains("OpPhi %v4uint"), !is_legal, "{text}");
    }
}

#[test]
fn allowing_null_descriptors_keeps_the_bounds_of_real_ones() {
    let project = Project::new();
    let shader = read(&project, |options| options.null_descriptors = true);
    let twins = Twins {
        resource: "image = 'small'",
        inside: [1, 1, 0, 0],
        result: 7,
        outside: &[([2, 1, 0, 0], "at (2, 1)"), ([0, -1, 0, 0], "at (0, -1)")],
    };
    run(&project, &twins.steps(shader.name(), "image-bounds"));
}
