//! What is left alone.

use spv_instrument_tests::Project;

use crate::kernel;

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
