//! A fresh Windows, with Khronos's Vulkan loader above Wine's driver, which calls a Linux one.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use super::mingw::{Loader, Mingw};
use crate::process;
use crate::setup::display::{Display, Xvfb};
use crate::setup::{Dependencies, Stack, debian};

const PACKAGES: [&str; 5] = [
    "wine64",
    "libz-mingw-w64",
    "xvfb",
    "x11-xkb-utils",
    "xkb-data",
];
const HOST_TOOLS: [&str; 6] = [
    "glslangValidator",
    "slangc",
    "spirv-as",
    "spirv-dis",
    "spirv-opt",
    "spirv-val",
];

/// It ends all its processes on drop.
pub struct Wine {
    usr: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    /// Wine's Vulkan driver needs one.
    _display: Display,
}

impl Wine {
    /// Sets one up in the empty folder `dir`.
    pub fn start(dir: &Path, mingw: &Mingw, mut stack: Stack) -> Result<Self> {
        let usr = debian::install("wine", &PACKAGES, Dependencies::With)?;
        finish_installing(&usr)?;
        stack.add(&usr);
        let display = Xvfb::new(&usr)?.start()?;
        // Every test then works on paths with a space and accents.
        let (prefix, temporary) = (dir.join("wine"), dir.join("Zoë's téléchargements"));
        fs::create_dir(&temporary)?;
        let mut variables = stack.variables()?;
        variables.extend([
            ("DISPLAY", display.name().into()),
            ("LC_ALL", "C.UTF-8".into()),
            ("WINEPREFIX", prefix.clone().into()),
            ("WINEDEBUG", "-all".into()),
            (
                "WINEDLLOVERRIDES",
                "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;vulkan-1=n".into(),
            ),
            ("WINELOADER", usr.join("lib/wine/wine64").into()),
            ("WINESERVER", usr.join("lib/wine/wineserver64").into()),
        ]);
        let wine = Self {
            usr,
            variables,
            _display: display,
        };
        // Wine's own programs keep the streams of whichever program starts them, and a pipe would never end.
        let quiet = |program| {
            let mut command = wine.command(program);
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            command
        };
        process::run(quiet("wineboot").arg("--init"))?;
        // The desktop takes seconds to start, and ends with its last window. This one ends with the display.
        drop(quiet("notepad").spawn()?);
        for variable in ["TMP", "TEMP"] {
            let add = ["add", r"HKCU\Environment", "/f", "/v", variable, "/d"];
            process::capture(wine.command("reg").args(add).arg(windows_path(&temporary)))?;
        }
        add_system_files(&prefix.join("drive_c/windows/system32"), mingw)?;
        Ok(wine)
    }

    pub fn program(&self) -> PathBuf {
        self.usr.join("lib/wine/wine64")
    }

    /// What [`program`](Self::program) needs in its environment.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        self.variables.iter().cloned()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(self.program());
        command.envs(self.variables()).arg(program);
        command
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        // It fails only if no server is running.
        let _ = Command::new(self.usr.join("lib/wine/wineserver64"))
            .envs(self.variables())
            .arg("--kill")
            .status();
    }
}

/// What Windows programs call a Linux path.
pub fn windows_path(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', r"\")
}

/// Does what the package's own script would: zlib becomes one of Wine's DLLs, by a mark in its header.
fn finish_installing(usr: &Path) -> Result<()> {
    let mark = b"Wine builtin DLL\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
    let mut zlib = fs::read(usr.join("x86_64-w64-mingw32/lib/zlib1.dll"))?;
    zlib[64..][..mark.len()].copy_from_slice(mark);
    fs::write(
        usr.join("lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll"),
        zlib,
    )?;
    // The script of this name starts the server under `/usr`.
    fs::copy(
        usr.join("lib/wine/wineserver64"),
        usr.join("lib/wine/wineserver"),
    )?;
    Ok(())
}

fn add_system_files(system: &Path, mingw: &Mingw) -> Result<()> {
    let compile = |name: &str, flag: &str, output: &str| {
        process::run(
            mingw
                .gcc()
                .arg(super::source(name))
                .args([flag, "-o"])
                .arg(system.join(output)),
        )
    };
    compile("bcryptprimitives.c", "-shared", "bcryptprimitives.dll")?;
    // This folder is on PATH, and unlike the one above is not searched when a test takes it off.
    compile("host_tool.c", "-municode", "wbem/host_tool.exe")?;
    for tool in HOST_TOOLS {
        fs::copy(
            system.join("wbem/host_tool.exe"),
            system.join(format!("wbem/{tool}.exe")),
        )?;
    }
    fs::copy(mingw.loader(Loader::Usual)?, system.join("vulkan-1.dll"))?;
    Ok(())
}
