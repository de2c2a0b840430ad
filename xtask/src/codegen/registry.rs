//! Reads vk.xml.

use std::collections::HashMap;

use roxmltree::{Document, Node};

pub(super) type Element<'a> = Node<'a, 'a>;

pub(super) struct Registry<'a> {
    pub root: Element<'a>,
    pub constants: HashMap<&'a str, u32>,
    pub types: HashMap<&'a str, Element<'a>>,
}

impl<'a> Registry<'a> {
    pub fn new(document: &'a Document<'a>) -> Self {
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
}

/// The value of an `<enum>`, given outright or as an offset in its extension's range.
fn constant(node: Element<'_>) -> Option<u32> {
    let number = |node: Element<'_>, name| node.attribute(name)?.parse::<u32>().ok();
    number(node, "value").or_else(|| {
        let extension = number(node, "extnumber").or(number(node.parent()?.parent()?, "number"))?;
        Some(1_000_000_000 + (extension - 1) * 1000 + number(node, "offset")?)
    })
}

pub(super) fn tagged<'a>(
    node: Element<'a>,
    tag: &'static str,
) -> impl Iterator<Item = Element<'a>> {
    node.descendants()
        .filter(move |node| node.has_tag_name(tag))
}

pub(super) fn child_text<'a>(node: Element<'a>, tag: &str) -> Option<&'a str> {
    node.children()
        .find(|child| child.has_tag_name(tag))?
        .text()
}

/// The registry also describes Vulkan SC.
pub(super) fn is_vulkan(node: Element<'_>) -> bool {
    let apis = node.attribute("api");
    apis.is_none_or(|apis| apis.split(',').any(|api| api == "vulkan"))
}
