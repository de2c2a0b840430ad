//! A step's `expect`.

use std::path::PathBuf;

use serde_json::Value as Json;
use spv_instrument_report::{Check, Severity, Stage};
use toml::de::DeValue;

use super::data::CONTENT_KEYS;
use super::fields::Owner;
use super::node::{Node, Table};
use super::{BufferRange, Context, Data, ImageId, Objects, shader};
use crate::error::{Place, Result, ensure};
use crate::scalar::Number;

#[derive(Debug)]
pub(crate) struct Expectation {
    pub what: Expect,
    pub place: Place,
}

#[derive(Debug)]
pub(crate) enum Expect {
    Finding(FindingPattern),
    /// One of the step's printf lines.
    Line(String),
    /// All of them, in order.
    Lines(Vec<String>),
    Buffer {
        range: BufferRange,
        data: Data,
        tolerance: f64,
    },
    Image(ImageExpectation),
}

#[derive(Debug)]
pub(crate) struct FindingPattern {
    pub check: Check,
    pub severity: Option<Severity>,
    pub stage: Option<Stage>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: Option<String>,
    pub message: Option<String>,
    pub invocation: Vec<u32>,
    pub values: Vec<(String, Json)>,
    /// The sum over the findings that match.
    pub hits: Option<u64>,
    /// How many findings match. Without it, at least one.
    pub count: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct ImageExpectation {
    /// Without it, the step's first colour target.
    pub image: Option<ImageId>,
    pub level: u32,
    pub layer: u32,
    pub pixel: Option<[u32; 3]>,
    pub tolerance: f64,
    pub test: ImageTest,
}

#[derive(Debug)]
pub(crate) enum ImageTest {
    /// The first channels of the pixel, or of every pixel.
    Color(Vec<f64>),
    /// The stored bytes from the pixel on.
    Texels(Data),
    Golden {
        path: PathBuf,
        max_pixels: usize,
    },
}

impl Expectation {
    pub(super) fn read(node: Node<'_>, context: &Context<'_>) -> Result<Self> {
        let has = |keys: &str| keys.split(' ').any(|key| node.has_key(key));
        let what = if has("check") {
            Expect::Finding(FindingPattern::read(node)?)
        } else if has("printf") {
            let lines = node.table(&["printf"])?.required("printf")?;
            match lines.value.is_array() {
                true => Expect::Lines(lines.list(Node::owned_string)?),
                false => Expect::Line(lines.owned_string()?),
            }
        } else if has("buffer") {
            buffer(
                &node.table(&["buffer block offset tolerance", CONTENT_KEYS, "repeat"])?,
                context,
            )?
        } else if has("image pixel color golden") {
            Expect::Image(ImageExpectation::read(node, context)?)
        } else {
            let keys = "check printf buffer image pixel color golden";
            node.table(&[keys])?;
            return Err(node.expected("a table with `check`, `printf`, `buffer` or `image`"));
        };
        Ok(Self {
            what,
            place: node.place,
        })
    }
}

fn buffer(table: &Table<'_>, context: &Context<'_>) -> Result<Expect> {
    context
        .owner
        .set(Owner::Buffer(context.buffer(table.required("buffer")?)?));
    let data = expected_data(table, context)?;
    let offset = table.or("offset", 0, Node::integer)?;
    let range = context.range(table.required("buffer")?, offset, Some(data.size as u64))?;
    Ok(Expect::Buffer {
        range,
        data,
        tolerance: tolerance(table)?,
    })
}

fn expected_data(table: &Table<'_>, context: &Context<'_>) -> Result<Data> {
    let place = table.exactly_one(CONTENT_KEYS)?.1.place;
    let mut data = Data::contents(table, context, 0)?;
    data.trim();
    if data.is_left_out(context) {
        data.size = 1;
    }
    ensure!(
        data.size > 0,
        place,
        "expected at least one value to compare"
    );
    Ok(data)
}

fn tolerance(table: &Table<'_>) -> Result<f64> {
    table.or("tolerance", 0.0, |node| match node.float()? {
        tolerance if tolerance >= 0.0 => Ok(tolerance),
        _ => Err(node.expected("0 or more")),
    })
}

impl FindingPattern {
    fn read(node: Node<'_>) -> Result<Self> {
        const SEVERITIES: &[(&str, Severity)] = &[
            ("error", Severity::Error),
            ("warning", Severity::Warning),
            ("info", Severity::Info),
        ];
        let table = node.table(&[
            "check severity stage file line function message invocation values hits count",
        ])?;
        let values = table.or("values", Vec::new(), Node::entries)?;
        Ok(Self {
            check: table.required("check")?.parsed()?,
            severity: table.optional("severity", |node| node.choice(SEVERITIES))?,
            stage: table.optional("stage", shader::stage)?,
            file: table.optional("file", Node::owned_string)?,
            line: table.optional("line", Node::positive)?,
            function: table.optional("function", Node::owned_string)?,
            message: table.optional("message", Node::owned_string)?,
            invocation: table.list("invocation", Node::integer)?,
            values: values
                .iter()
                .map(|entry| Ok((entry.key.to_owned(), json(entry.node)?)))
                .collect::<Result<_>>()?,
            hits: table.optional("hits", Node::integer)?,
            count: table.optional("count", Node::integer)?,
        })
    }
}

/// Numbers become strings, which hold every 64-bit integer, NaN and infinity.
fn json(node: Node<'_>) -> Result<Json> {
    Ok(match node.value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(value) => (*value).into(),
        DeValue::Array(_) => node.list(json)?.into(),
        _ => match node.number()? {
            Number::Integer(value) => value.to_string().into(),
            Number::Float(value) => value.to_string().into(),
        },
    })
}

impl ImageExpectation {
    /// The place of `pixel` among the texels of a level of this size.
    pub fn first_texel(&self, size: [u32; 3]) -> usize {
        let ([x, y, z], [width, height, _]) =
            (self.pixel.unwrap_or_default().map(|at| at as usize), size);
        (z * height as usize + y) * width as usize + x
    }

    /// Checks that the image has what is to be read.
    pub fn check(&self, objects: &Objects, place: Place) -> Result<()> {
        let image = &objects[self
            .image
            .ok_or_else(|| place.mistake("expected `image`, as this step has no colour target"))?];
        ensure!(
            !image.texel.is_opaque(),
            place,
            "the texels of {} cannot be read; sample the image into another",
            image.texel.format
        );
        ensure!(
            image.samples == 1,
            place,
            "a multisampled image cannot be read; `resolve` it into another"
        );
        ensure!(
            self.level < image.levels && self.layer < image.layers,
            place,
            "the image has {} level(s) and {} layer(s)",
            image.levels,
            image.layers
        );
        let size = image.level_size(self.level);
        let is_inside = self
            .pixel
            .unwrap_or_default()
            .into_iter()
            .zip(size)
            .all(|(at, length)| at < length);
        ensure!(
            is_inside,
            place,
            "this pixel is outside the image's {size:?}"
        );
        if let ImageTest::Texels(data) = &self.test {
            let room = image.level_bytes(self.level) / image.layers as usize
                - self.first_texel(size) * image.texel.bytes;
            ensure!(
                data.size <= room,
                place,
                "the values take {} bytes, but the image has {room} there",
                data.size
            );
        }
        Ok(())
    }

    fn read(node: Node<'_>, context: &Context<'_>) -> Result<Self> {
        let table = node.table(&[
            "image level layer pixel color golden max_pixels tolerance",
            CONTENT_KEYS,
            "repeat",
        ])?;
        let (key, value) = table.exactly_one(&format!("color golden {CONTENT_KEYS}"))?;
        if key == "golden" {
            table.forbid("pixel", "with `golden`")?;
        } else {
            table.forbid("max_pixels", "without `golden`")?;
        }
        if matches!(key, "color" | "golden") {
            table.forbid("repeat", &format!("with `{key}`"))?;
        }
        let test = match key {
            "color" => {
                super::image::color(value)?;
                ImageTest::Color(value.list(Node::float)?)
            }
            "golden" => ImageTest::Golden {
                path: value.path()?,
                max_pixels: table.or("max_pixels", 0, Node::integer)?,
            },
            _ => {
                context.owner.set(Owner::Image);
                ImageTest::Texels(expected_data(&table, context)?)
            }
        };
        Ok(Self {
            image: table.optional("image", |name| context.image(name))?,
            level: table.or("level", 0, Node::integer)?,
            layer: table.or("layer", 0, Node::integer)?,
            pixel: table.optional("pixel", |node| node.up_to(0, Node::integer))?,
            tolerance: tolerance(&table)?,
            test,
        })
    }
}
