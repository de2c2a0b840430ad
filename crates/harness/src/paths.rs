//! Paths as scenarios spell them.

use std::path::{self, Component, Path, PathBuf};

/// `path` without its `.` and `..`, unless a link makes that another place.
pub(crate) fn tidy(path: PathBuf) -> PathBuf {
    let mut short = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if short.file_name().is_some() && !short.is_symlink() => {
                _ = short.pop()
            }
            other => short.push(other),
        }
    }
    short
}

/// `path` from `folder`, with forward slashes.
pub(crate) fn seen_from(folder: &Path, path: &Path) -> String {
    let [folder, path] = [&folder.join("."), path]
        .map(|path| tidy(path::absolute(path).unwrap_or_else(|_| path.to_owned())));
    let shared = folder
        .ancestors()
        .enumerate()
        .find_map(|(up, ancestor)| Some((up, path.strip_prefix(ancestor).ok()?)));
    let (up, rest) = shared.unwrap_or((0, &path));
    "../".repeat(up) + &rest.to_string_lossy().replace('\\', "/")
}

/// Whether `path` ends with the components of `end`, with either kind of slash in both.
pub fn ends_with_path(path: &str, end: &str) -> bool {
    let components =
        |path| str::rsplit(path, ['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    components(path)
        .take(components(end).count().max(1))
        .eq(components(end))
}

#[cfg(test)]
mod tests {
    #[test]
    fn tidies_all_but_leading_parents() {
        let tidy = |path: &str| super::tidy(path.into());
        assert_eq!(
            tidy("./tests/../shaders/./a.vert"),
            std::path::Path::new("shaders/a.vert")
        );
        assert_eq!(
            tidy("../tests/../../a.vert"),
            std::path::Path::new("../../a.vert")
        );
    }
}
