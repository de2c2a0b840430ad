//! Unpacks Debian packages into the cache. apt runs on package lists of its own here, so this needs
//! no root and changes neither the machine's packages nor its apt configuration.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{Dependencies, announce};
use crate::{cache, process, workspace};

/// Whether this machine takes Debian packages.
pub fn available() -> bool {
    process::exists("apt-get") && process::exists("dpkg-deb")
}

/// Unpacks `packages`, and with [`Dependencies::With`] whatever they need that the machine lacks, as
/// the cache entry `name`. Returns its `usr` folder.
pub fn install(name: &str, packages: &[&str], dependencies: Dependencies) -> Result<PathBuf> {
    let root = cache::entry(name, &format!("{packages:?} {dependencies:?}"), |root| {
        announce(packages, "Debian", root);
        Apt::new(None)?.unpack(packages, dependencies, root)
    })?;
    Ok(root.join("usr"))
}

/// Like [`install`], from another release of Debian and with all that the packages need, its C
/// library included.
pub fn install_from(release: &str, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let root = cache::entry(name, &format!("{release} {packages:?}"), |root| {
        announce(packages, &format!("Debian {release}"), root);
        let mut apt = Apt::new(Some(&source_list("deb", Some(release))?))?;
        apt.options
            .push("-oDir::State::status=/dev/null".to_owned());
        apt.unpack(packages, Dependencies::With, root)
    })?;
    Ok(root.join("usr"))
}

/// Unpacks the upstream tree of the source package `package`, of this machine's release or another.
pub fn source(package: &str, release: Option<&str>) -> Result<PathBuf> {
    cache::entry(&format!("{package}-source"), package, |tree| {
        announce(&[package], "Debian's source packages", tree);
        let apt = Apt::new(Some(&source_list("deb-src", release)?))?;
        process::capture(apt.command().args(["source", "--download-only", package]))?;
        let tarballs = workspace::find_files(apt.dir.path(), |name| name.contains(".orig.tar."))?;
        let tarball = tarballs
            .first()
            .context("the source package has no upstream archive")?;
        let mut tar = Command::new("tar");
        tar.args(["--strip-components=1", "-xf"])
            .arg(tarball)
            .current_dir(tree);
        process::capture(&mut tar).map(drop)
    })
}

/// Lines of this `kind` for the mirrors from which this machine gets its own release, naming that or
/// another.
fn source_list(kind: &str, other: Option<&str>) -> Result<String> {
    let os = fs::read_to_string("/etc/os-release").context("cannot read /etc/os-release")?;
    let release = os
        .lines()
        .find_map(|line| line.strip_prefix("VERSION_CODENAME="));
    let release = release.context("/etc/os-release names no release")?;
    process::capture(Command::new("apt-get").args([
        "indextargets",
        "--no-release-info",
        &format!(
            "--format={kind} $(REPO_URI) {} $(COMPONENT)",
            other.unwrap_or(release)
        ),
        "Identifier: Packages",
        &format!("Release: {release}"),
    ]))
}

/// apt with fresh package lists in a temporary folder, where its downloads land too.
struct Apt {
    dir: TempDir,
    options: Vec<String>,
}

impl Apt {
    /// Takes the machine's own repositories unless `sources` lists others.
    fn new(sources: Option<&str>) -> Result<Self> {
        ensure!(
            available(),
            "this needs apt-get and dpkg-deb, as on Debian or Ubuntu"
        );
        let dir = TempDir::new()?;
        let option = |key: &str, path: &Path| format!("-o{key}={}", path.display());
        let mut options = vec!["--yes".to_owned(), "-oDebug::NoLocking=1".to_owned()];
        for (key, folder) in [
            ("Dir::State::Lists", "lists"),
            ("Dir::Cache::Archives", "debs"),
        ] {
            fs::create_dir_all(dir.path().join(folder).join("partial"))?;
            options.push(option(key, &dir.path().join(folder)));
        }
        options.push(option("Dir::Cache", dir.path()));
        if let Some(sources) = sources {
            let list = dir.path().join("sources.list");
            fs::write(&list, sources)?;
            options.push(option("Dir::Etc::SourceList", &list));
            options.push(option("Dir::Etc::SourceParts", Path::new("/dev/null")));
        }
        let apt = Self { dir, options };
        // One unreachable third-party repository fails the update, but not the download.
        if let Err(error) = process::capture(apt.command().arg("update")) {
            eprintln!("warning: {error:#}");
        }
        Ok(apt)
    }

    fn unpack(&self, packages: &[&str], dependencies: Dependencies, root: &Path) -> Result<()> {
        let action: &[&str] = match dependencies {
            Dependencies::With => &[
                "install",
                "--download-only",
                "--reinstall",
                "--no-install-recommends",
            ],
            Dependencies::Without => &["download"],
        };
        process::capture(self.command().args(action).args(packages))?;
        for package in workspace::find_files(self.dir.path(), |name| name.ends_with(".deb"))? {
            process::capture(
                Command::new("dpkg-deb")
                    .arg("--extract")
                    .arg(package)
                    .arg(root),
            )?;
        }
        Ok(())
    }

    fn command(&self) -> Command {
        let mut apt = Command::new("apt-get");
        apt.args(&self.options).current_dir(self.dir.path());
        apt
    }
}
