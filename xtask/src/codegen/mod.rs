//! Generates the Vulkan tables that ash lacks, and the layer's manifest.

mod features;

use std::collections::{BTreeMap, HashMap};
use std::fs;

use anyhow::{Context, Result};
use roxmltree::{Document, Node};
use spv_instrument_layer_api::manifest;

use crate::{setup, workspace};

const HEADER: &str = "//! Generated from vk.xml by `cargo xtask codegen`. Do not edit.\n\n";

/// The structures in whose `pNext` chains the layer changes a member.
const EDITED_CHAINS: [&str; 2] = ["VkDeviceCreateInfo", "VkGraphicsPipelineCreateInfo"];

/// Generate the Vulkan tables from vk.xml, and the layer's manifest
#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and fail if a committed file differs
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args) -> Result<()> {
    let path = setup::current_stack()?.join("share/vulkan/registry/vk.xml");
    let xml = fs::read_to_string(&path).with_context(|| format!("cannot read {path:?}"))?;
    let document = Document::parse(&xml)?;
    let registry = Registry::new(&document);
    let files = [
        ("crates/report/src/formats_generated.rs", registry.formats()),
        ("crates/layer/src/ffi/sizes_generated.rs", registry.sizes()),
        (
            "crates/harness/src/gpu/features_generated.rs",
            features::tables(&registry),
        ),
        ("crates/layer/manifest.json.in", Some(manifest("@LIBRARY@"))),
    ];
    for (path, text) in files {
        let text = text.with_context(|| format!("vk.xml lacks something that {path} needs"))?;
        workspace::update_generated(path, text.as_bytes(), "codegen", args.check)?;
    }
    Ok(())
}

type Element<'a> = Node<'a, 'a>;

struct Registry<'a> {
    root: Element<'a>,
    constants: HashMap<&'a str, u32>,
    types: HashMap<&'a str, Element<'a>>,
}

#[derive(Clone, Copy)]
struct Layout {
    size: u32,
    align: u32,
}

impl<'a> Registry<'a> {
    fn new(document: &'a Document<'a>) -> Self {
        let root = document.root_element();
        let constants = tagged(root, "enum");
        let types = tagged(root, "type").filter(|ty| ty.has_attribute("category"));
        Self {
            root,
            constants: constants
                .filter_map(|node| Some((node.attribute("name")?, constant(node)?)))
                .collect(),
            types: types
                .filter(|ty| is_vulkan(*ty))
                .filter_map(|ty| Some((ty.attribute("name").or(child_text(ty, "name"))?, ty)))
                .collect(),
        }
    }

    fn formats(&self) -> Option<String> {
        let is_plain = |format: &Element<'_>| {
            let special = ["compressed", "chroma", "blockExtent"];
            !special.iter().any(|name| format.has_attribute(*name))
        };
        let mut rows = BTreeMap::new();
        for format in tagged(self.root, "format").filter(is_plain) {
            let (name, bytes) = (format.attribute("name")?, format.attribute("blockSize")?);
            let short = name.strip_prefix("VK_FORMAT_")?;
            rows.insert(*self.constants.get(name)?, format!("{short:?}, {bytes}"));
        }
        Some(table(
            "The value, name and texel bytes of each uncompressed single-plane format, by value.",
            "FORMATS: &[(u32, &str, u32)]",
            &rows,
        ))
    }

    fn sizes(&self) -> Option<String> {
        let mut rows = BTreeMap::new();
        for (name, ty) in &self.types {
            let mut extends = ty.attribute("structextends").unwrap_or("").split(',');
            if extends.any(|base| EDITED_CHAINS.contains(&base)) {
                let tag = tagged(*ty, "member").find_map(|member| member.attribute("values"))?;
                let (narrow, wide) = (self.layout(name, 4)?.size, self.layout(name, 8)?.size);
                rows.insert(*self.constants.get(tag)?, format!("{narrow}, {wide}"));
            }
        }
        Some(table(
            "The `sType`, and the bytes with 32-bit and with 64-bit pointers, of each structure that\n\
             /// extends `VkDeviceCreateInfo` or `VkGraphicsPipelineCreateInfo`, by `sType`.",
            "SIZES: &[(i32, u16, u16)]",
            &rows,
        ))
    }

    fn layout(&self, name: &str, pointer: u32) -> Option<Layout> {
        let scalar = |size| Some(Layout { size, align: size });
        let Some(&ty) = self.types.get(name) else {
            return scalar(match name {
                "char" | "uint8_t" => 1,
                "uint16_t" => 2,
                "float" | "int" | "int32_t" | "uint32_t" => 4,
                "int64_t" | "uint64_t" => 8,
                "size_t" => pointer,
                _ if name.starts_with("PFN_") => pointer,
                _ => return None,
            });
        };
        if let Some(alias) = ty.attribute("alias") {
            return self.layout(alias, pointer);
        }
        match ty.attribute("category")? {
            "struct" => self.struct_layout(ty, pointer),
            "basetype" | "bitmask" => self.layout(child_text(ty, "type")?, pointer),
            "enum" => scalar(4),
            "handle" if child_text(ty, "type")? == "VK_DEFINE_HANDLE" => scalar(pointer),
            "handle" => scalar(8),
            _ => None,
        }
    }

    fn struct_layout(&self, ty: Element<'a>, pointer: u32) -> Option<Layout> {
        let mut whole = Layout { size: 0, align: 1 };
        for member in tagged(ty, "member").filter(|member| is_vulkan(*member)) {
            let parts = member
                .children()
                .filter(|part| !part.has_tag_name("comment"));
            let declaration: String = parts.filter_map(|part| part.text()).collect();
            let element = if declaration.contains('*') {
                self.layout("size_t", pointer)
            } else {
                self.layout(child_text(member, "type")?, pointer)
            }?;
            let lengths = declaration.split(['[', ']']).skip(1).step_by(2);
            let length = |text: &str| text.parse().ok().or(self.constants.get(text).copied());
            let count: u32 = lengths.map(length).product::<Option<_>>()?;
            whole.size = whole.size.next_multiple_of(element.align) + count * element.size;
            whole.align = whole.align.max(element.align);
        }
        whole.size = whole.size.next_multiple_of(whole.align);
        Some(whole)
    }
}

/// The value of an `<enum>`, given outright or as an offset in its extension's range.
fn constant(node: Element<'_>) -> Option<u32> {
    let number = |node: Element<'_>, name| node.attribute(name)?.parse::<u32>().ok();
    number(node, "value").or_else(|| {
        let extension = number(node, "extnumber").or(number(node.parent()?.parent()?, "number"))?;
        Some(1_000_000_000 + (extension - 1) * 1000 + number(node, "offset")?)
    })
}

fn tagged<'a>(node: Element<'a>, tag: &'static str) -> impl Iterator<Item = Element<'a>> {
    node.descendants()
        .filter(move |node| node.has_tag_name(tag))
}

fn child_text<'a>(node: Element<'a>, tag: &str) -> Option<&'a str> {
    node.children()
        .find(|child| child.has_tag_name(tag))?
        .text()
}

/// The registry also describes Vulkan SC.
fn is_vulkan(node: Element<'_>) -> bool {
    let apis = node.attribute("api");
    apis.is_none_or(|apis| apis.split(',').any(|api| api == "vulkan"))
}

fn table(doc: &str, declaration: &str, rows: &BTreeMap<u32, String>) -> String {
    let rows = rows
        .iter()
        .map(|(key, rest)| format!("    ({key}, {rest}),\n"));
    let rows: String = rows.collect();
    format!("{HEADER}/// {doc}\n#[rustfmt::skip]\npub(crate) const {declaration} = &[\n{rows}];\n")
}
