//! Names and numbers as scenarios spell them.

use ash::vk;
use spv_instrument_ir::Scalar;
use spv_instrument_report::Finding;

/// Each list is in the order of Vulkan's values.
pub const COMPARISONS: &[&str] = &[
    "never",
    "less",
    "equal",
    "less-or-equal",
    "greater",
    "not-equal",
    "greater-or-equal",
    "always",
];
pub const VIEWS: &[&str] = &[
    "1d",
    "2d",
    "3d",
    "cube",
    "1d-array",
    "2d-array",
    "cube-array",
];
pub const ADDRESS_MODES: &[&str] = &[
    "repeat",
    "mirrored-repeat",
    "clamp-to-edge",
    "clamp-to-border",
    "mirror-clamp-to-edge",
];
pub const BORDERS: &[&str] = &[
    "float-transparent-black",
    "int-transparent-black",
    "float-opaque-black",
    "int-opaque-black",
    "float-opaque-white",
    "int-opaque-white",
];
pub const STENCIL_OPS: &[&str] = &[
    "keep",
    "zero",
    "replace",
    "increment-and-clamp",
    "decrement-and-clamp",
    "invert",
    "increment-and-wrap",
    "decrement-and-wrap",
];
pub const TOPOLOGIES: &[&str] = &[
    "point-list",
    "line-list",
    "line-strip",
    "triangle-list",
    "triangle-strip",
    "triangle-fan",
    "line-list-with-adjacency",
    "line-strip-with-adjacency",
    "triangle-list-with-adjacency",
    "triangle-strip-with-adjacency",
    "patch-list",
];

/// The quoted name of `value`. An extension's value gets the first.
pub fn choice(names: &[&str], value: i32) -> String {
    quoted(names.get(value as usize).unwrap_or(&names[0]))
}

pub fn quoted(text: &str) -> String {
    toml::Value::from(text.replace(['\n', '\r'], " ")).to_string()
}

pub fn table(entries: impl IntoIterator<Item = String>) -> String {
    format!("{{ {} }}", Vec::from_iter(entries).join(", "))
}

/// A key whose items stand on lines of their own, or nothing without any.
pub fn list(key: &str, items: &[String]) -> String {
    let lines: String = items.iter().map(|item| format!("  {item},\n")).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("{key} = [\n{lines}]\n")
    }
}

pub fn float(value: impl Into<f64> + std::fmt::Debug + Copy) -> String {
    if value.into().is_nan() {
        "nan".to_owned()
    } else {
        format!("{value:?}")
    }
}

pub fn constant(scalar: Scalar, bits: u64) -> String {
    let unused = 64 - scalar.width().clamp(1, 64);
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Float { width: 64 } => float(f64::from_bits(bits)),
        Scalar::Float { width: 32 } => float(f32::from_bits(bits as u32)),
        Scalar::Float { .. } => float(half::f16::from_bits(bits as u16).to_f32()),
        Scalar::Int { signed: true, .. } => ((bits << unused) as i64 >> unused).to_string(),
        // TOML's own integers end at `i64`.
        _ if bits > i64::MAX as u64 => format!("\"{bits}\""),
        _ => bits.to_string(),
    }
}

pub fn swizzle(mapping: vk::ComponentMapping) -> Option<String> {
    let letter = |(given, own): (vk::ComponentSwizzle, char)| {
        "01rgba"
            .chars()
            .nth((given.as_raw() as usize).wrapping_sub(1))
            .unwrap_or(own)
    };
    let letters: String = [mapping.r, mapping.g, mapping.b, mapping.a]
        .into_iter()
        .zip("rgba".chars())
        .map(letter)
        .collect();
    (letters != "rgba").then(|| format!("swizzle = \"{letters}\""))
}

/// What is safe in a file's name on every system.
pub fn file_stem(text: &str) -> String {
    let last = text.rsplit(['/', '\\']).next().unwrap_or(text);
    last.chars()
        .take(48)
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
        .collect()
}

/// The name of a capture, such as `buffer-bounds-blur-comp-12`.
pub fn title(finding: &Finding) -> String {
    match (
        &finding.source,
        finding.shader.name.as_ref().or(finding.pipeline.as_ref()),
    ) {
        (Some(source), _) => format!(
            "{}-{}-{}",
            finding.check,
            file_stem(&source.file),
            source.line
        ),
        (None, Some(name)) => format!("{}-{}", finding.check, file_stem(name)),
        (None, None) if finding.has_shader() => {
            format!("{}-{}", finding.check, finding.shader.hash)
        }
        (None, None) => finding.check.to_string(),
    }
}
