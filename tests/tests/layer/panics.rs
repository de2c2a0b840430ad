//! A panic in a hook, which the checker's host can cause by panicking when it is called.

use std::sync::{Arc, Mutex};

use ash::vk::{self, PipelineBindPoint, ShaderStageFlags as Stages};
use spv_instrument_checker::{
    Next, Observer, Results, Settings, create_device, get_device_proc_addr,
};
use spv_instrument_report::{Counts, Gaps, Manifest, Notice};

use crate::support::*;

/// Panics once, in the method of this name.
struct Faulty(Mutex<String>);

impl Faulty {
    fn call(&self, name: &str) {
        let is_due = {
            let mut due = self.0.lock().unwrap();
            *due == name && {
                due.clear();
                true
            }
        };
        assert!(!is_due, "an injected panic");
    }
}

impl Observer for Faulty {
    fn notice(&self, notice: Notice) {
        self.call("notice");
        println!("{}", notice.message);
    }

    fn count(&self, _: Counts) {
        self.call("count");
    }

    fn instrumented(&self, _: &[u32], _: Option<(&[u32], &Manifest)>) {
        self.call("instrumented");
    }

    fn start(&self, _: usize, _: Gaps) {
        self.call("start");
    }

    fn results(&self, _: Results) {
        self.call("results");
    }
}

#[test]
fn the_applications_call_is_made_exactly_once_and_the_run_is_said_to_be_incomplete() {
    let app = App::new(|| unsafe {
        let mut gpu = Gpu::new();
        let table = gpu.instance.fp_v1_0();
        let next = Next {
            instance: &gpu.instance,
            create_device: table.create_device,
            get_device_proc_addr: table.get_device_proc_addr,
        };
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let mut settings = Settings::default();
        // No results buffer can be this large, so recording a dispatch gives a notice.
        settings.sizes.record_bytes = (variant() == "notice").then_some(u32::MAX);
        let observer = Arc::new(Faulty(Mutex::new(variant())));
        let mut device = vk::Device::null();
        create_device(
            &next,
            gpu.physical,
            (&info, std::ptr::null()),
            settings,
            observer,
            &mut device,
        )
        .unwrap();
        gpu.device.destroy_device(None);
        gpu.device = ash::Device::load_with(
            |name| {
                get_device_proc_addr(device, name.as_ptr())
                    .map_or(std::ptr::null(), |function| function as _)
            },
            device,
        );
        gpu.queue = gpu.get_device_queue(0, 0);

        let mut kernel = Kernel::new(&gpu);
        let source = "layout(push_constant) uniform Push { uint value; };
            layout(binding = 0) buffer Sums { uint sums[]; };
            void main() { atomicAdd(sums[value - 1], 5); }";
        kernel.pipeline = gpu.compute(kernel.layout, gpu.stage(Stages::COMPUTE, source));
        gpu.run(|commands| {
            kernel.dispatch(&gpu, commands, 1);
            gpu.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, kernel.pipeline);
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(kernel.sum.words(), [10]);
    });
    for method in ["instrumented", "count", "notice", "start", "results"] {
        app.run(method, false)
            .expect_status(0)
            .expect_stderr(&["an injected panic"])
            .expect_stdout(&["a bug in spv-instrument"]);
    }
}
