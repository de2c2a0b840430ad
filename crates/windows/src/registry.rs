//! The lists of files that Vulkan keeps in the registry.

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use windows_registry::{CURRENT_USER, Key, LOCAL_MACHINE};
use windows_sys::Win32::Foundation::MAX_PATH;
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

use crate::is_elevated;

/// A part of the registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// `HKEY_LOCAL_MACHINE`, which only an elevated process may change.
    Machine,
    /// `HKEY_CURRENT_USER`, which Vulkan ignores in an elevated process.
    User,
}

impl Scope {
    /// The one that this process can both change and have Vulkan read.
    pub fn own() -> Self {
        if is_elevated() {
            Self::Machine
        } else {
            Self::User
        }
    }

    fn root(self) -> &'static Key {
        match self {
            Self::Machine => LOCAL_MACHINE,
            Self::User => CURRENT_USER,
        }
    }
}

/// A key whose values are named after files. A value of 0 turns its file on.
#[derive(Clone, Copy)]
pub struct FileList(&'static str);

impl FileList {
    /// The manifests of layers that are enabled by name.
    pub const LAYERS: Self = Self(r"SOFTWARE\Khronos\Vulkan\ExplicitLayers");
    /// The settings files of vkconfig.
    pub const SETTINGS: Self = Self(r"SOFTWARE\Khronos\Vulkan\Settings");

    /// The files that are on and exist, as Vulkan finds them in this process.
    pub fn files(self) -> Vec<PathBuf> {
        let scopes = [
            Some(Scope::Machine),
            (!is_elevated()).then_some(Scope::User),
        ];
        let mut files = Vec::new();
        for key in scopes
            .into_iter()
            .flatten()
            .flat_map(|scope| scope.root().open(self.0))
        {
            let names = key.values().into_iter().flatten().map(|(name, _)| name);
            files.extend(
                names
                    .filter(|name| key.get_u32(name) == Ok(0))
                    .map(PathBuf::from),
            );
        }
        files.retain(|file| file.is_file());
        files
    }

    /// Lists a file.
    pub fn add(self, scope: Scope, file: &str) -> io::Result<()> {
        Ok(scope.root().create(self.0)?.set_u32(file, 0)?)
    }

    /// Takes a file off the list, if it is there.
    pub fn remove(self, scope: Scope, file: &str) -> io::Result<()> {
        let key = scope.root().create(self.0)?;
        if key.get_type(file).is_ok() {
            key.remove_value(file)?;
        }
        Ok(())
    }
}

/// A name for an existing file that has only ASCII characters, if it has such a name. The loader
/// reads the registry in the system's code page, and takes the result for UTF-8.
pub fn ascii_path(file: &Path) -> Option<String> {
    if let Some(name) = file.to_str().filter(|name| name.is_ascii()) {
        return Some(name.to_owned());
    }
    let long = Vec::from_iter(file.as_os_str().encode_wide().chain([0]));
    let mut short = [0; MAX_PATH as usize];
    // SAFETY: the first string ends with a zero, and the second has the room that is given.
    let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), MAX_PATH) };
    let name = String::from_utf16(short.get(..length as usize)?).ok()?;
    (length > 0 && name.is_ascii()).then_some(name)
}
