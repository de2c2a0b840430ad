//! What differs between the systems that the product is built for.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Linux,
    Macos,
    /// With Microsoft's tools.
    Windows,
    /// Windows with GNU's tools.
    Mingw,
}

impl Platform {
    pub const HOST: Self = if cfg!(target_env = "msvc") {
        Self::Windows
    } else if cfg!(windows) {
        Self::Mingw
    } else if cfg!(target_os = "macos") {
        Self::Macos
    } else {
        Self::Linux
    };

    pub const fn is_windows(self) -> bool {
        matches!(self, Self::Windows | Self::Mingw)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::Macos => "macos",
            Self::Windows | Self::Mingw => "windows",
        }
    }

    pub fn executable(self, stem: &str) -> String {
        format!("{stem}{}", if self.is_windows() { ".exe" } else { "" })
    }

    pub fn shared_library(self, stem: &str) -> String {
        match self {
            Self::Linux => format!("lib{stem}.so"),
            Self::Macos => format!("lib{stem}.dylib"),
            Self::Windows | Self::Mingw => format!("{stem}.dll"),
        }
    }

    /// Windows looks for a program's libraries beside it.
    pub const fn shared_library_folder(self) -> &'static str {
        if self.is_windows() { "bin" } else { "lib" }
    }

    /// The static library, and the import library where there is one.
    pub fn link_libraries(self, stem: &str) -> Vec<String> {
        match self {
            Self::Linux | Self::Macos => vec![format!("lib{stem}.a")],
            Self::Windows => vec![format!("{stem}.lib"), format!("{stem}.dll.lib")],
            Self::Mingw => vec![format!("lib{stem}.a"), format!("lib{stem}.dll.a")],
        }
    }

    /// What Rust's standard library needs of a program that links it statically.
    pub const fn system_libraries(self) -> &'static str {
        if self.is_windows() {
            "-lkernel32 -lntdll -luserenv -lws2_32 -ldbghelp"
        } else {
            "-lpthread -ldl -lm"
        }
    }
}
