//! The applications: how each is installed and started.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::setup::display::Xvfb;
use crate::setup::{Dependencies, Stack, conda, debian};
use crate::{cache, process, workspace};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum App {
    /// Vulkan 1.0 and a swapchain
    Vkcube,
    /// glmark2 on OpenGL over Vulkan: dynamic vertex input, multi-draw, timeline semaphores
    Zink,
    /// The same with descriptor buffers
    ZinkDescriptorBuffers,
    /// A pygfx scene and a compute pass: naga's output, robustness on
    Wgpu,
    /// A blur filter: shader objects, push descriptors
    Ffmpeg,
    /// Scaling and debanding in ffmpeg: large generated shaders with workgroup memory
    Libplacebo,
}

/// An installed application.
pub struct Launch {
    pub name: &'static str,
    pub stack: Stack,
    pub words: Vec<OsString>,
    pub variables: Vec<(&'static str, OsString)>,
    pub display_server: Option<Xvfb>,
    /// Text in its output that shows that it did its work.
    pub proof: &'static str,
}

impl App {
    pub fn install(self, stack: &Stack) -> Result<Launch> {
        match self {
            Self::Vkcube => {
                let mut launch = Launch::new("vkcube", stack, "vkcube --c 500", "");
                launch.add_desktop()?;
                Ok(launch)
            }
            Self::Zink => zink("zink", stack, "lazy"),
            Self::ZinkDescriptorBuffers => zink("zink-descriptor-buffers", stack, "db"),
            Self::Wgpu => wgpu(stack),
            Self::Ffmpeg => ffmpeg(
                "ffmpeg",
                stack,
                "s=320x240:d=0.4",
                "hwupload,gblur_vulkan,hwdownload,format=yuv420p",
            ),
            Self::Libplacebo => ffmpeg(
                "libplacebo",
                stack,
                "s=162x122:d=0.2",
                "libplacebo=w=240:h=180:upscaler=ewa_lanczos:deband=1:format=yuv420p",
            ),
        }
    }
}

impl Launch {
    fn new(name: &'static str, stack: &Stack, line: &str, proof: &'static str) -> Self {
        Self {
            name,
            stack: stack.clone(),
            words: line.split_whitespace().map(OsString::from).collect(),
            variables: Vec::new(),
            display_server: None,
            proof,
        }
    }

    /// Adds the programs that need a window, and a server for it. Gives their `usr` folder.
    fn add_desktop(&mut self) -> Result<PathBuf> {
        let packages = [
            "vulkan-tools",
            "glmark2-x11",
            "glmark2-data",
            "xvfb",
            "x11-xkb-utils",
            "xkb-data",
        ];
        let usr = debian::install("apps-desktop", &packages, Dependencies::With)?;
        self.stack.add(&usr);
        self.display_server = Some(Xvfb::new(&usr)?);
        Ok(usr)
    }
}

fn zink(name: &'static str, stack: &Stack, descriptors: &str) -> Result<Launch> {
    let line = "glmark2 --validate --data-path";
    let mut launch = Launch::new(name, stack, line, "Validation: Success");
    let mesa = conda::install("apps-mesa", &["mesa-llvmpipe=26.2.3"], Dependencies::With)?;
    launch.stack.add(&mesa);
    let usr = launch.add_desktop()?;
    launch.words.push(usr.join("share/glmark2").into());
    let variables = [
        ("MESA_LOADER_DRIVER_OVERRIDE", "zink"),
        ("GALLIUM_DRIVER", "zink"),
        ("LIBGL_ALWAYS_SOFTWARE", "1"),
        ("LIBGL_KOPPER_DRI2", "1"),
        ("ZINK_DESCRIPTORS", descriptors),
    ];
    launch.variables = variables.map(|(name, value)| (name, value.into())).into();
    Ok(launch)
}

fn wgpu(stack: &Stack) -> Result<Launch> {
    const PACKAGES: [&str; 2] = ["wgpu==0.32.0", "pygfx==0.17.0"];
    let prefix = conda::install("apps-python", &["python=3.12", "pip"], Dependencies::With)?;
    let python = prefix.join("bin/python");
    let modules = cache::entry("apps-wgpu", &PACKAGES.join(" "), |modules| {
        let mut pip = Command::new(&python);
        pip.args(["-m", "pip", "install"]).args(PACKAGES);
        process::capture(pip.arg("--target").arg(modules)).map(drop)
    })?;
    let script = workspace::root().join("xtask/src/apps/wgpu_scene.py");
    Ok(Launch {
        words: vec![python.into(), script.into()],
        variables: vec![
            ("PYTHONPATH", modules.into()),
            ("WGPU_BACKEND_TYPE", "Vulkan".into()),
        ],
        ..Launch::new("wgpu", stack, "", "squares")
    })
}

fn ffmpeg(name: &'static str, stack: &Stack, source: &str, filters: &str) -> Result<Launch> {
    let packages = ["ffmpeg=9.0.2=gpl*", "shaderc"];
    let prefix = conda::install("apps-ffmpeg", &packages, Dependencies::With)?;
    let line = format!(
        "ffmpeg -nostdin -init_hw_device vulkan=v:0 -filter_hw_device v \
         -f lavfi -i testsrc2={source} -vf format=yuv420p,{filters} -f md5 -"
    );
    let mut launch = Launch::new(name, stack, &line, "MD5=");
    launch.words[0] = prefix.join("bin/ffmpeg").into();
    Ok(launch)
}
