//! Embedded source text, put back at the line numbers that debug info uses.

use std::collections::BTreeMap;

/// Text past this line is dropped, so that one `#line` cannot demand gigabytes.
const MAX_LINE: u32 = 1 << 20;

/// The lines of each file that `text` holds, following its `#line` directives. glslang starts the
/// text of a SPIR-V 1.0 module with comments and a `#line 1`.
pub(super) fn split_files<'t>(
    name: &'t str,
    text: &'t str,
) -> BTreeMap<&'t str, BTreeMap<u32, &'t str>> {
    let mut files = BTreeMap::<_, BTreeMap<_, _>>::new();
    let (mut file, mut number) = (name, 1u32);
    for line in text.trim_start_matches('\u{feff}').lines() {
        if let Some((next, named)) = directive(line) {
            (file, number) = (named.unwrap_or(file), next);
            continue;
        }
        if number <= MAX_LINE {
            files.entry(file).or_default().insert(number, line);
        }
        number = number.saturating_add(1);
    }
    files
}

pub(super) fn join_lines(lines: &BTreeMap<u32, &str>) -> String {
    let last = lines.keys().next_back().copied().unwrap_or(0);
    (1..=last)
        .flat_map(|number| [lines.get(&number).copied().unwrap_or(""), "\n"])
        .collect()
}

fn directive(line: &str) -> Option<(u32, Option<&str>)> {
    let rest = line
        .trim_start()
        .strip_prefix('#')?
        .trim_start()
        .strip_prefix("line")?;
    Some((
        rest.split_whitespace().next()?.parse().ok()?,
        rest.split('"').nth(1),
    ))
}
