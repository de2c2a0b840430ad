//! An application's instance and device.

use std::ffi::{CStr, CString, c_void};
use std::ops::Deref;
use std::sync::Mutex;
use std::{ptr, thread};

use ash::ext::debug_utils;
use ash::vk::{self, DebugUtilsMessageSeverityFlagsEXT as Severity, Handle};

/// Extensions, with the `sType` of their features and which of those to enable.
const EXTENSION_FEATURES: [(&str, i32, [u32; 5]); 20] = [
    ("VK_KHR_ray_query", 1_000_348_013, [1, 0, 0, 0, 0]),
    (
        "VK_EXT_conditional_rendering",
        1_000_081_001,
        [1, 0, 0, 0, 0],
    ),
    (
        "VK_EXT_mutable_descriptor_type",
        1_000_351_000,
        [1, 0, 0, 0, 0],
    ),
    ("VK_EXT_descriptor_heap", 1_000_135_009, [1, 0, 0, 0, 0]),
    (
        "VK_KHR_device_address_commands",
        1_000_318_006,
        [1, 0, 0, 0, 0],
    ),
    (
        "VK_KHR_shader_untyped_pointers",
        1_000_387_000,
        [1, 0, 0, 0, 0],
    ),
    ("VK_EXT_descriptor_buffer", 1_000_316_002, [1, 0, 0, 0, 0]),
    (
        "VK_EXT_device_generated_commands",
        1_000_572_000,
        [1, 0, 0, 0, 0],
    ),
    (
        "VK_EXT_graphics_pipeline_library",
        1_000_320_000,
        [1, 0, 0, 0, 0],
    ),
    ("VK_EXT_mesh_shader", 1_000_328_000, [1, 1, 0, 0, 0]),
    ("VK_EXT_multi_draw", 1_000_392_000, [1, 0, 0, 0, 0]),
    ("VK_EXT_pipeline_robustness", 1_000_068_001, [1, 0, 0, 0, 0]),
    ("VK_EXT_robustness2", 1_000_286_000, [0, 0, 1, 0, 0]),
    ("VK_EXT_shader_object", 1_000_482_000, [1, 0, 0, 0, 0]),
    (
        "VK_EXT_vertex_attribute_divisor",
        1_000_190_002,
        [1, 1, 0, 0, 0],
    ),
    (
        "VK_EXT_vertex_input_dynamic_state",
        1_000_352_000,
        [1, 0, 0, 0, 0],
    ),
    (
        "VK_KHR_acceleration_structure",
        1_000_150_013,
        [1, 0, 0, 0, 0],
    ),
    ("VK_KHR_maintenance5", 1_000_470_000, [1, 0, 0, 0, 0]),
    ("VK_KHR_maintenance6", 1_000_545_000, [1, 0, 0, 0, 0]),
    (
        "VK_KHR_ray_tracing_pipeline",
        1_000_347_000,
        [1, 0, 0, 1, 0],
    ),
];

#[repr(C)]
struct ExtensionFeatures(i32, *const c_void, [u32; 5]);

/// The messages of the layer under test that reached a messenger, each after its id.
static HEARD: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
pub struct Config {
    /// The minor version of Vulkan. From 3 on, the usual features of 1.2 and 1.3 are enabled.
    pub version: u32,
    pub extensions: &'static [&'static str],
    pub robust: bool,
    /// `drawIndirectFirstInstance`.
    pub first_instance: bool,
    pub messenger: bool,
    pub validation: bool,
    /// Whether the faulty layer lies below the layer under test.
    pub faulty: bool,
    pub queue_flags: vk::DeviceQueueCreateFlags,
    /// For `VK_EXT_layer_settings`.
    pub settings: &'static [(&'static CStr, &'static CStr)],
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: 3,
            extensions: &[],
            robust: false,
            first_instance: true,
            messenger: true,
            validation: true,
            faulty: false,
            queue_flags: vk::DeviceQueueCreateFlags::empty(),
            settings: &[],
        }
    }
}

type Cleanup = Box<dyn FnOnce(&Gpu) + Send>;

pub struct Gpu {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue: vk::Queue,
    pub utils: debug_utils::Device,
    pub config: Config,
    entry: ash::Entry,
    messenger: vk::DebugUtilsMessengerEXT,
    cleanups: Mutex<Vec<Cleanup>>,
}

impl Deref for Gpu {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

impl Gpu {
    pub unsafe fn new() -> Self {
        Self::with(&[])
    }

    pub unsafe fn with(extensions: &'static [&'static str]) -> Self {
        Self::of(Config {
            extensions,
            ..Config::default()
        })
    }

    pub unsafe fn faulty() -> Self {
        Self::of(Config {
            faulty: true,
            ..Config::default()
        })
    }

    pub unsafe fn of(config: Config) -> Self {
        let entry = ash::Entry::load().unwrap();
        let instance = create_instance(&entry, config);
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::ERROR | Severity::WARNING | Severity::INFO)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(hear));
        let utils = debug_utils::Instance::new(&entry, &instance);
        let messenger = config
            .messenger
            .then(|| utils.create_debug_utils_messenger(&info, None).unwrap());
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        let device = create_device(&instance, physical, config);
        Self {
            queue: device.get_device_queue(0, 0),
            utils: debug_utils::Device::new(&instance, &device),
            messenger: messenger.unwrap_or_default(),
            cleanups: Mutex::default(),
            entry,
            instance,
            physical,
            device,
            config,
        }
    }

    /// Runs `cleanup` before the device is destroyed, so that whatever leaks is the layer's.
    pub fn defer(&self, cleanup: impl FnOnce(&Self) + Send + 'static) {
        self.cleanups.lock().unwrap().push(Box::new(cleanup));
    }

    /// Destroys every object that was made so far.
    pub fn clean_up(&self) {
        let cleanups = std::mem::take(&mut *self.cleanups.lock().unwrap());
        cleanups.into_iter().rev().for_each(|cleanup| cleanup(self));
    }

    /// Takes the layer's messages since the last call.
    pub fn heard(&self) -> Vec<String> {
        std::mem::take(&mut HEARD.lock().unwrap())
    }

    pub unsafe fn name<T: Handle + Copy>(&self, handle: T, name: &str) -> T {
        let name = CString::new(name).unwrap();
        let info = vk::DebugUtilsObjectNameInfoEXT::default()
            .object_handle(handle)
            .object_name(&name);
        self.utils.set_debug_utils_object_name(&info).unwrap();
        handle
    }

    pub unsafe fn begin_label(&self, commands: vk::CommandBuffer, label: &CStr) {
        let label = vk::DebugUtilsLabelEXT::default().label_name(label);
        self.utils.cmd_begin_debug_utils_label(commands, &label);
    }

    /// A device function that ash does not know, whose type is `F`.
    pub unsafe fn function<F>(&self, name: &CStr) -> F {
        let function = self
            .instance
            .get_device_proc_addr(self.device.handle(), name.as_ptr());
        std::mem::transmute_copy(&function.unwrap())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if thread::panicking() {
            return;
        }
        self.clean_up();
        unsafe {
            self.device.destroy_device(None);
            debug_utils::Instance::new(&self.entry, &self.instance)
                .destroy_debug_utils_messenger(self.messenger, None);
            self.instance.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn hear(
    severity: Severity,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    let id = (*data)
        .message_id_name_as_c_str()
        .unwrap_or_default()
        .to_string_lossy();
    let message = (*data).message_as_c_str().unwrap().to_string_lossy();
    // glslang 12 declares this set as an extension too, in a shader that may run unchanged.
    if message.contains("uses the 'NonSemantic.DebugBreak' extension") {
        return vk::FALSE;
    }
    // The Khronos layer numbers its messages.
    if (*data).message_id_number == 0 {
        HEARD.lock().unwrap().push(format!("{id}: {message}"));
    } else if severity != Severity::INFO {
        eprintln!("the Khronos layer says {id}: {message}");
        std::process::abort();
    }
    vk::FALSE
}

unsafe fn create_instance(entry: &ash::Entry, config: Config) -> ash::Instance {
    let application =
        vk::ApplicationInfo::default().api_version(vk::make_api_version(0, 1, config.version, 0));
    let layers = [
        config.faulty.then_some(c"VK_LAYER_TEST_faulty".as_ptr()),
        config
            .validation
            .then_some(c"VK_LAYER_KHRONOS_validation".as_ptr()),
    ];
    let layers: Vec<_> = layers.into_iter().flatten().collect();
    let values: Vec<_> = config
        .settings
        .iter()
        .map(|(_, value)| value.as_ptr())
        .collect();
    let settings = config
        .settings
        .iter()
        .zip(&values)
        .map(|((key, _), value)| vk::LayerSettingEXT {
            p_layer_name: c"VK_LAYER_SPV_instrument".as_ptr(),
            p_setting_name: key.as_ptr(),
            ty: vk::LayerSettingTypeEXT::STRING,
            value_count: 1,
            p_values: ptr::from_ref(value).cast(),
            ..Default::default()
        });
    let settings: Vec<_> = settings.collect();
    let mut chained = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
    let mut extensions = vec![debug_utils::NAME.as_ptr()];
    let mut info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_layer_names(&layers);
    if !settings.is_empty() {
        extensions.push(ash::ext::layer_settings::NAME.as_ptr());
        info = info.push_next(&mut chained);
    }
    entry
        .create_instance(&info.enabled_extension_names(&extensions), None)
        .unwrap()
}

/// The features that the layer needs are left off, and come last in the chain.
unsafe fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    config: Config,
) -> ash::Device {
    let queues = [vk::DeviceQueueCreateInfo::default()
        .flags(config.queue_flags)
        .queue_priorities(&[1.0])];
    let mut names: Vec<_> = config
        .extensions
        .iter()
        .map(|&name| CString::new(name).unwrap())
        .collect();
    // Vulkan 1.3 includes it, and lavapipe 22 does not list it.
    if config.version < 3 {
        names.push(c"VK_KHR_shader_non_semantic_info".into());
    }
    let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names);
    let core = vk::PhysicalDeviceFeatures::default()
        .robust_buffer_access(config.robust)
        .multi_draw_indirect(true)
        .draw_indirect_first_instance(config.first_instance);
    if config.version < 3 {
        return instance.create_device(physical, &info, None).unwrap();
    }

    let mut offered = vk::PhysicalDeviceVulkan12Features::default();
    instance.get_physical_device_features2(
        physical,
        &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut offered),
    );
    let mut all = vk::PhysicalDeviceFeatures2::default().features(core);
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Features {
        p_next: ptr::null_mut(),
        ..offered
    };
    if config.robust {
        // Not every device allows these together with robust buffer access.
        v12 = v12
            .descriptor_binding_uniform_buffer_update_after_bind(false)
            .descriptor_binding_storage_buffer_update_after_bind(false)
            .descriptor_binding_uniform_texel_buffer_update_after_bind(false)
            .descriptor_binding_storage_texel_buffer_update_after_bind(false);
    }
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
        .dynamic_rendering(true)
        .synchronization2(true)
        .maintenance4(true)
        .inline_uniform_block(true)
        .pipeline_creation_cache_control(true);
    (
        v12.vulkan_memory_model,
        v12.vulkan_memory_model_device_scope,
    ) = (0, 0);
    info = info
        .push_next(&mut all)
        .push_next(&mut v11)
        .push_next(&mut v12)
        .push_next(&mut v13);
    let wanted = EXTENSION_FEATURES
        .iter()
        .filter(|(name, ..)| config.extensions.contains(name));
    let mut more: Vec<_> = wanted
        .map(|&(_, tag, on)| ExtensionFeatures(tag, ptr::null(), on))
        .collect();
    for features in &mut more {
        features.1 = std::mem::replace(&mut info.p_next, ptr::from_mut(features).cast());
    }
    let device = instance.create_device(physical, &info, None).unwrap();
    let written = [
        all.features.vertex_pipeline_stores_and_atomics,
        v11.shader_draw_parameters,
    ];
    assert_eq!(
        written,
        [0, 0],
        "the layer wrote to the application's chain"
    );
    device
}
