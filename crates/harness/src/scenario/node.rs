//! Reads TOML values so that each mistake has a place and says what was expected there.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use ash::vk;
use spv_instrument_report::Format;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Place, Result, Stop, ensure};
use crate::file::Part;
use crate::scalar::Number;

/// A value and where it stands.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub value: &'a DeValue<'a>,
    pub place: Place,
    /// The file that it is in.
    pub part: &'a Part,
}

impl<'a> Node<'a> {
    pub fn new(value: &'a Spanned<DeValue<'a>>, part: &'a Part) -> Self {
        Self {
            value: value.get_ref(),
            place: Place(part.base + value.span().start),
            part,
        }
    }

    pub fn expected(self, what: &str) -> Stop {
        let found = match self.value {
            DeValue::String(text) => format!("{text:?}"),
            DeValue::Integer(number) => number.to_string(),
            DeValue::Float(number) => number.to_string(),
            DeValue::Boolean(value) => value.to_string(),
            DeValue::Array(items) => format!("a list of {}", items.len()),
            other => format!("a {}", other.type_str()),
        };
        self.place
            .mistake(format!("expected {what}, found {found}"))
    }

    pub fn string(self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.expected("a string"))
    }

    pub fn owned_string(self) -> Result<String> {
        self.string().map(str::to_owned)
    }

    pub fn parsed<T: FromStr<Err: Display>>(self) -> Result<T> {
        self.string()?
            .parse()
            .map_err(|error: T::Err| self.place.mistake(error.to_string()))
    }

    pub fn boolean(self) -> Result<bool> {
        self.value
            .as_bool()
            .ok_or_else(|| self.expected("true or false"))
    }

    /// Strings count too, since TOML itself ends at `i64` and JSON has no NaN.
    pub fn number(self) -> Result<Number> {
        let integer = |text, radix| i128::from_str_radix(text, radix).ok().map(Number::Integer);
        let float = |text: &str| text.parse().ok().map(Number::Float);
        match self.value {
            DeValue::Integer(number) => integer(number.as_str(), number.radix()),
            DeValue::Float(number) => float(number.as_str()),
            DeValue::Boolean(value) => Some(Number::Integer((*value).into())),
            DeValue::String(text) => match text.strip_prefix("0x") {
                Some(digits) => integer(digits, 16),
                None => integer(text, 10).or_else(|| float(text)),
            },
            _ => None,
        }
        .ok_or_else(|| self.expected("a number"))
    }

    pub fn float(self) -> Result<f64> {
        self.number().map(Number::to_f64)
    }

    pub fn integer<T: TryFrom<i128>>(self) -> Result<T> {
        match self.number() {
            Ok(Number::Integer(value)) => T::try_from(value).ok(),
            _ => None,
        }
        .ok_or_else(|| {
            self.expected(&format!(
                "a whole number that fits {}",
                std::any::type_name::<T>()
            ))
        })
    }

    pub fn positive(self) -> Result<u32> {
        match self.integer()? {
            0 => Err(self.expected("1 or more")),
            value => Ok(value),
        }
    }

    /// The items of a list. Any other value is a list of one.
    pub fn items(self) -> Vec<Self> {
        match self.value.as_array() {
            Some(items) => items
                .iter()
                .map(|item| Self::new(item, self.part))
                .collect(),
            None => vec![self],
        }
    }

    pub fn list<T>(self, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        self.items().into_iter().map(read).collect()
    }

    /// The items of a list whose inner lists only group them for the eye.
    pub fn flat_items(self) -> Vec<Self> {
        match self.value.is_array() {
            true => self
                .items()
                .into_iter()
                .flat_map(Self::flat_items)
                .collect(),
            false => vec![self],
        }
    }

    /// One to `N` values, filled up with `rest`.
    pub fn up_to<T: Copy, const N: usize>(
        self,
        rest: T,
        read: impl Fn(Self) -> Result<T>,
    ) -> Result<[T; N]> {
        let items = self.list(read)?;
        if !(1..=N).contains(&items.len()) {
            return Err(self.expected(&format!("1 to {N} numbers")));
        }
        Ok(std::array::from_fn(|index| {
            items.get(index).copied().unwrap_or(rest)
        }))
    }

    /// One of `choices` by name, in any case and with `_` or `-`.
    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let name = self
            .value
            .as_str()
            .map(|name| name.trim().to_ascii_lowercase().replace('_', "-"));
        let chosen = choices
            .iter()
            .find(|choice| Some(choice.0) == name.as_deref());
        chosen
            .map(|choice| choice.1)
            .ok_or_else(|| self.expected(&one_of(choices.iter().map(|choice| choice.0))))
    }

    pub fn format(self) -> Result<Format> {
        let format = self.value.as_str().and_then(Format::from_name);
        format.ok_or_else(|| self.expected("an uncompressed Vulkan format such as R32G32_SFLOAT"))
    }

    /// Like [`Self::format`], or a compressed one.
    pub fn image_format(self) -> Result<Format> {
        let format = self.value.as_str().and_then(|name| {
            Format::from_name(name).or_else(|| Format::compressed_from_name(name))
        });
        format.ok_or_else(|| self.expected("a Vulkan format such as R8G8B8A8_UNORM"))
    }

    /// A path from its file's folder, with either kind of slash.
    pub fn path(self) -> Result<PathBuf> {
        Ok(crate::paths::tidy(
            self.part.folder().join(self.string()?.replace('\\', "/")),
        ))
    }

    /// The keys and values of a table whose keys are the user's, in the file's order.
    pub fn entries(self) -> Result<Vec<Entry<'a>>> {
        self.value
            .as_table()
            .map(|table| entries(table, self.part))
            .ok_or_else(|| self.expected("a table"))
    }

    /// A table that may have `keys`: words, each with its plural after `|` if it has one.
    pub fn table(self, keys: &[&'static str]) -> Result<Table<'a>> {
        Table::new(self.entries()?, self.place, keys)
    }

    /// Like [`Self::table`], where any other value is short for a table with `key` alone.
    pub fn table_or(self, key: &'static str, keys: &[&'static str]) -> Result<Table<'a>> {
        match self.value.is_table() {
            true => self.table(keys),
            false => Ok(Table {
                entries: vec![(key, self)],
                place: self.place,
            }),
        }
    }

    pub fn has_key(self, key: &str) -> bool {
        self.value.get(key).is_some()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub key: &'a str,
    pub place: Place,
    pub node: Node<'a>,
}

pub(super) fn entries<'a>(table: &'a DeTable<'a>, part: &'a Part) -> Vec<Entry<'a>> {
    let mut entries: Vec<_> = (table.iter())
        .map(|(key, value)| Entry {
            key: key.get_ref(),
            place: Place(part.base + key.span().start),
            node: Node::new(value, part),
        })
        .collect();
    entries.sort_by_key(|entry| entry.place.0);
    entries
}

/// A table whose keys are all known, each under its first spelling.
pub(super) struct Table<'a> {
    entries: Vec<(&'static str, Node<'a>)>,
    pub place: Place,
}

impl<'a> Table<'a> {
    pub fn new(given: Vec<Entry<'a>>, place: Place, keys: &[&'static str]) -> Result<Self> {
        let keys = || keys.iter().flat_map(|keys| keys.split_whitespace());
        let first = |spellings: &'static str| spellings.split('|').next().unwrap_or(spellings);
        let mut table = Self {
            entries: Vec::new(),
            place,
        };
        for Entry { key, place, node } in given {
            let Some(known) = keys()
                .find(|known| known.split('|').any(|known| known == key))
                .map(first)
            else {
                return Err(place.mistake(format!(
                    "unknown key `{key}`; expected {}",
                    one_of(keys().map(first))
                )));
            };
            ensure!(
                table.get(known).is_none(),
                place,
                "`{key}` repeats `{known}`"
            );
            table.entries.push((known, node));
        }
        Ok(table)
    }

    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.entries
            .iter()
            .find(|entry| entry.0 == key)
            .map(|entry| entry.1)
    }

    pub fn required(&self, key: &str) -> Result<Node<'a>> {
        self.get(key)
            .ok_or_else(|| self.place.mistake(format!("expected the key `{key}` here")))
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(Node<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn or<T>(
        &self,
        key: &str,
        default: T,
        read: impl FnOnce(Node<'a>) -> Result<T>,
    ) -> Result<T> {
        Ok(self.optional(key, read)?.unwrap_or(default))
    }

    pub fn list<T>(&self, key: &str, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.or(key, Vec::new(), |node| node.list(read))
    }

    /// The one of the words `keys` that is given, if any.
    pub fn at_most_one(&self, keys: &str) -> Result<Option<(&'static str, Node<'a>)>> {
        let mut given = self
            .entries
            .iter()
            .filter(|entry| keys.split_whitespace().any(|key| key == entry.0));
        match (given.next(), given.next()) {
            (Some(first), Some(second)) => Err(second
                .1
                .place
                .mistake(format!("`{}` cannot go with `{}`", second.0, first.0))),
            (first, _) => Ok(first.copied()),
        }
    }

    pub fn exactly_one(&self, keys: &str) -> Result<(&'static str, Node<'a>)> {
        let missing = || {
            self.place
                .mistake(format!("expected {} here", one_of(keys.split_whitespace())))
        };
        self.at_most_one(keys)?.ok_or_else(missing)
    }

    /// Refuses the words `keys`, which have no meaning `context`.
    pub fn forbid(&self, keys: &str, context: &str) -> Result<()> {
        match keys
            .split_whitespace()
            .find_map(|key| Some((key, self.get(key)?)))
        {
            Some((key, node)) => Err(node
                .place
                .mistake(format!("`{key}` has no meaning {context}"))),
            None => Ok(()),
        }
    }
}

pub(crate) fn one_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match names.as_slice() {
        [only] => only.clone(),
        _ => format!("one of {}", names.join(", ")),
    }
}

pub(super) const COMPARISONS: &[(&str, vk::CompareOp)] = &[
    ("never", vk::CompareOp::NEVER),
    ("less", vk::CompareOp::LESS),
    ("equal", vk::CompareOp::EQUAL),
    ("less-or-equal", vk::CompareOp::LESS_OR_EQUAL),
    ("greater", vk::CompareOp::GREATER),
    ("not-equal", vk::CompareOp::NOT_EQUAL),
    ("greater-or-equal", vk::CompareOp::GREATER_OR_EQUAL),
    ("always", vk::CompareOp::ALWAYS),
];
