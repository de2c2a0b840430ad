//! `VK_KHR_device_address_commands`, which is newer than ash and than the Khronos layer here.

use ash::vk::CommandBuffer;
use serde_json::json;
use spv_instrument_tests::{extension, require};

use crate::support::*;

/// An address, a size and a stride, then the flags and a count.
#[repr(C)]
struct Strided([u64; 3], u32, u32);

#[repr(C)]
struct VertexBuffer(u32, Strided);

#[test]
fn vertex_buffers_draws_and_dispatches_by_address_are_checked() {
    require!(extension("VK_KHR_device_address_commands"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            extensions: &["VK_KHR_device_address_commands"],
            validation: false,
            ..Config::default()
        });
        let bind: unsafe extern "system" fn(CommandBuffer, u32, u32, &Newer<VertexBuffer>) =
            gpu.function(c"vkCmdBindVertexBuffers3KHR");
        let [draw, dispatch]: [unsafe extern "system" fn(CommandBuffer, &Newer<Strided>); 2] =
            [c"vkCmdDrawIndirect2KHR", c"vkCmdDispatchIndirect2KHR"].map(|name| gpu.function(name));
        let (kernel, pipeline) = (Kernel::new(&gpu), Graphics::new(&gpu).build(&gpu));
        let (longer, groups) = (gpu.buffer(&[0; 16]), gpu.buffer(&[1; 3]));
        gpu.name(longer.handle, "longer");
        gpu.run(|commands| {
            gpu.rendering(commands, Default::default(), || {
                gpu.bind_points(commands, pipeline);
                bind(
                    commands,
                    0,
                    1,
                    &Newer(
                        1_000_318_008,
                        0,
                        VertexBuffer(0, Strided([gpu.address(longer), 48, 0], 0, 0)),
                    ),
                );
                for vertices in [6, 7] {
                    let arguments = gpu.address(gpu.buffer(&[vertices, 1, 0, 0]));
                    draw(
                        commands,
                        &Newer(1_000_318_009, 0, Strided([arguments, 16, 16], 0, 1)),
                    );
                }
            });
            for value in [1, BREAKS] {
                kernel.bind(&gpu, commands, value);
                // It has no stride, so the flags are in that place.
                dispatch(
                    commands,
                    &Newer(
                        1_000_318_011,
                        0,
                        Strided([gpu.address(groups), 12, 0], 0, 0),
                    ),
                );
            }
        });
        assert_eq!(kernel.sum.words(), [1 + BREAKS]);
    });
    let report = app.exec();
    report
        .expect("/command/index", json!([1, 3]))
        .expect(
            "/command/name",
            json!(["vkCmdDrawIndirect2KHR", "vkCmdDispatchIndirect2KHR"]),
        )
        .expect("/values/limit", json!([6, null]));
    assert!(
        report.findings()[0]["notes"]
            .to_string()
            .contains("buffer `longer`")
    );
}
