//! A Vulkan call of the layer's own fails, and the application goes on unchecked.

use ash::vk;
use serde_json::json;

use crate::support::*;

const NO_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;

#[test]
fn at_the_start_of_a_device() {
    let app = App::new(|| unsafe {
        fail_call(&variant(), 0, NO_MEMORY);
        let gpu = Gpu::faulty();
        Kernel::new(&gpu).run(&gpu, BREAKS);
    });
    let calls = [
        "vkCreateBuffer",
        "vkAllocateMemory",
        "vkMapMemory",
        "vkBindBufferMemory",
        "vkCreatePipelineLayout",
    ];
    for call in calls {
        let reason = format!("is not checked: {call} failed");
        app.exec_as(call, &[])
            .expect("", json!([]))
            .expect_notices(&[&reason])
            .expect_pipelines(0, 1);
    }
}

#[test]
fn while_a_pipeline_is_made() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::faulty();
        // The application makes a module of its own first.
        fail_call(
            &variant(),
            u32::from(variant() != "vkCreateComputePipelines"),
            NO_MEMORY,
        );
        for name in ["first", "second"] {
            let kernel = Kernel::new(&gpu);
            gpu.name(kernel.pipeline, name);
            kernel.run(&gpu, BREAKS);
        }
    });
    for call in ["vkCreateShaderModule", "vkCreateComputePipelines"] {
        app.exec_as(call, &[])
            .expect("/pipeline", json!(["second"]))
            .expect_notices(&["`first` is not checked"])
            .expect_pipelines(1, 1);
    }
}

#[test]
fn while_commands_are_recorded() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::faulty();
        let kernel = Kernel::new(&gpu);
        gpu.run(|commands| {
            fail_call(&variant(), 0, NO_MEMORY);
            (0..2).for_each(|_| kernel.dispatch(&gpu, commands, BREAKS));
        });
        assert_eq!(kernel.sum.words(), [2 * BREAKS]);
    });
    for call in ["vkCreateBuffer", "vkAllocateMemory"] {
        // A results buffer this large needs an allocation of its own.
        let report = app.exec_as(call, &["--record-bytes=8000000"]);
        report
            .expect("/command/index", json!([1]))
            .expect_notices(&[&format!("some commands run unchecked: {call} failed")]);
        assert_eq!(report.summary()["commands_unchecked"], 1);
    }
}
