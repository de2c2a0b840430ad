//! Lays the product out under a prefix. No file there names the prefix, so it can be moved.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use spv_instrument_layer_api::{LIBRARY_STEM, MANIFEST_FILE, manifest};

use crate::header::HEADER;
use crate::platform::Platform;
use crate::process;
use crate::workspace::{self, Profile};

const C_LIBRARY_STEM: &str = "spv_instrument_c";

const COMPLETIONS: [(&str, &str); 4] = [
    ("bash", "share/bash-completion/completions/spv-instrument"),
    ("zsh", "share/zsh/site-functions/_spv-instrument"),
    (
        "fish",
        "share/fish/vendor_completions.d/spv-instrument.fish",
    ),
    ("powershell", "share/powershell/spv-instrument.ps1"),
];
pub const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
const DOCUMENTS: &str = "share/doc/spv-instrument";
const PAGES: [&str; 5] = [
    "README.md",
    "CHANGELOG.md",
    "ARCHITECTURE.md",
    "docs",
    "crates/cli/checks-by-example.md",
];
/// The folders that become the manual's one folder of examples.
const EXAMPLES: [&str; 4] = [
    "examples",
    "crates/capi/examples",
    "crates/ir/examples",
    "crates/runtime/examples",
];

/// Build and install the CLI, the layer, the C library, includes, completions and the manual
#[derive(clap::Args)]
pub struct Args {
    /// Where to put bin, lib, include and share
    #[arg(long, value_name = "DIR")]
    prefix: PathBuf,
    #[command(flatten)]
    profile: ProfileFlag,
}

/// The flag of every task that builds the product for others to use.
#[derive(clap::Args)]
pub struct ProfileFlag {
    /// Build without optimisation
    #[arg(long)]
    debug: bool,
}

impl ProfileFlag {
    pub const fn get(&self) -> Profile {
        if self.debug {
            Profile::Debug
        } else {
            Profile::Release
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    install(&args.prefix, &Build::of_host(args.profile.get())?)?;
    eprintln!(
        "installed; put {} on PATH",
        args.prefix.join("bin").display()
    );
    Ok(())
}

/// The product, as cargo left it.
pub struct Build<'a> {
    pub platform: Platform,
    /// The libraries lie beside it.
    pub cli: PathBuf,
    /// Gives the command that starts one of its programs on this machine.
    pub start: &'a dyn Fn(&Path) -> Command,
}

impl Build<'_> {
    pub fn of_host(profile: Profile) -> Result<Self> {
        Ok(Self {
            platform: Platform::HOST,
            cli: workspace::build(profile)?,
            start: &|program| Command::new(program),
        })
    }
}

pub fn install(root: &Path, build: &Build<'_>) -> Result<()> {
    let (prefix, cli) = (Prefix { root, build }, || (build.start)(&build.cli));
    prefix.copy(&build.cli, "bin")?;
    prefix.add_layer()?;
    prefix.add_c_library()?;
    prefix.copy_folder("include", "include")?;
    for (shell, file) in COMPLETIONS {
        prefix.write(file, &process::capture(cli().args(["completions", shell]))?)?;
    }
    process::run(cli().arg("man-pages").arg(prefix.folder("share/man/man1")?))?;
    prefix.add_documents()
}

struct Prefix<'a> {
    root: &'a Path,
    build: &'a Build<'a>,
}

impl Prefix<'_> {
    fn add_layer(&self) -> Result<()> {
        let Build { platform, cli, .. } = self.build;
        let (folder, library) = (
            platform.shared_library_folder(),
            platform.shared_library(LIBRARY_STEM),
        );
        self.copy(&cli.with_file_name(&library), folder)?;
        let separator = if platform.is_windows() { r"\" } else { "/" };
        self.write(
            &format!("share/vulkan/explicit_layer.d/{MANIFEST_FILE}"),
            &manifest(&["..", "..", "..", folder, &library].join(separator)),
        )
    }

    fn add_c_library(&self) -> Result<()> {
        let Build { platform, cli, .. } = self.build;
        let library = platform.shared_library(C_LIBRARY_STEM);
        self.copy(
            &cli.with_file_name(library),
            platform.shared_library_folder(),
        )?;
        for library in platform.link_libraries(C_LIBRARY_STEM) {
            self.copy(&cli.with_file_name(library), "lib")?;
        }
        self.copy(&workspace::root().join(HEADER), "include")?;
        let (version, system) = (env!("CARGO_PKG_VERSION"), platform.system_libraries());
        let description = format!(
            "prefix=${{pcfiledir}}/../..\n\
             \n\
             Name: spv-instrument\n\
             Description: A sanitizer and debugger for Vulkan shaders\n\
             Version: {version}\n\
             Cflags: -I${{prefix}}/include\n\
             Libs: -L${{prefix}}/lib -l{C_LIBRARY_STEM}\n\
             Libs.private: {system}\n"
        );
        self.write("lib/pkgconfig/spv-instrument.pc", &description)
    }

    fn add_documents(&self) -> Result<()> {
        let root = workspace::root();
        for licence in LICENCES {
            self.copy(&root.join(licence), DOCUMENTS)?;
        }
        for folder in EXAMPLES {
            self.copy_folder(folder, &format!("{DOCUMENTS}/examples"))?;
        }
        for path in PAGES {
            for page in workspace::find_files(&root.join(path), |_| true)? {
                if page.extension() != Some("md".as_ref()) {
                    self.copy(&page, Path::new(DOCUMENTS).join(path))?;
                    continue;
                }
                let text = EXAMPLES
                    .iter()
                    .fold(fs::read_to_string(&page)?, |text, folder| {
                        text.replace(&format!("](../{folder}/"), "](../examples/")
                    });
                self.write(
                    &format!("{DOCUMENTS}/{}", page.strip_prefix(&root)?.display()),
                    &text,
                )?;
            }
        }
        Ok(())
    }

    fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.root.join(name);
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(folder)
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        self.folder(Path::new(name).parent().unwrap_or(Path::new("")))?;
        fs::write(self.root.join(name), text).with_context(|| format!("cannot write {name}"))
    }

    fn copy(&self, file: &Path, folder: impl AsRef<Path>) -> Result<()> {
        let copy = self
            .folder(folder)?
            .join(file.file_name().unwrap_or_default());
        let context = || format!("cannot copy {} to {}", file.display(), copy.display());
        // Writing over a library would crash the programs that have it loaded.
        if copy.exists() {
            fs::remove_file(&copy).with_context(context)?;
        }
        fs::copy(file, &copy).map(drop).with_context(context)
    }

    /// Copies what is in the checkout's folder `from`.
    fn copy_folder(&self, from: &str, to: &str) -> Result<()> {
        let from = workspace::root().join(from);
        for file in workspace::find_files(&from, |_| true)? {
            let inner = file.strip_prefix(&from)?.with_file_name("");
            self.copy(&file, Path::new(to).join(inner))?;
        }
        Ok(())
    }
}
