//! The wording of a finding, which the manifest carries so that the decoder knows no check.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::{Severity, Value, printf::Conversion, value::display};

/// What a site says when it fires.
///
/// In the text and the notes, `{name}` stands for a value, `{name:one:many}` for the word that
/// agrees with it, and `{{` for a brace. In the text, a printf conversion such as `{%8.3f}` stands
/// for the next value without a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// The severity.
    pub severity: Severity,
    /// The headline. A missing value is shown as `?`.
    pub text: Cow<'static, str>,
    /// Further lines. One that names a missing value is left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Cow<'static, str>>,
    /// The rule that was broken, in which `{command}` stands for the command's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vuid: Option<Cow<'static, str>>,
    /// What this place is called when another site's finding refers to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Cow<'static, str>>,
    /// The values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Value>,
}

impl Message {
    /// The note on an error that robustness turns into a warning.
    pub const LEGAL: &str = "robust access makes this legal, so it was left as it is";

    /// A headline alone.
    pub fn new(severity: Severity, text: impl Into<Cow<'static, str>>) -> Self {
        Self {
            severity,
            text: text.into(),
            notes: Vec::new(),
            vuid: None,
            label: None,
            values: Vec::new(),
        }
    }

    /// The user's `text`, made safe to put in a headline or note.
    pub fn literal(text: &str) -> Cow<'_, str> {
        if text.contains('{') {
            text.replace('{', "{{").into()
        } else {
            text.into()
        }
    }
}

/// A template with its values put in.
pub(crate) struct Filled {
    pub text: String,
    pub complete: bool,
}

/// `argument` gives the next value without a name, as a conversion shows it.
pub(crate) fn fill(
    template: &str,
    values: &Map<String, Json>,
    mut argument: impl FnMut(&Conversion<'_>) -> Option<String>,
) -> Filled {
    let mut filled = Filled {
        text: String::new(),
        complete: true,
    };
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('{') {
        filled.text.push_str(before);
        if let Some(after) = after.strip_prefix('{') {
            filled.text.push('{');
            rest = after;
            continue;
        }
        let (field, after) = after.split_once('}').unwrap_or((after, ""));
        let shown = match field.strip_prefix('%') {
            Some(conversion) => Conversion::parse(conversion).and_then(|it| argument(&it)),
            None => named(field, values),
        };
        filled.complete &= shown.is_some();
        filled.text.push_str(shown.as_deref().unwrap_or("?"));
        rest = after;
    }
    filled.text.push_str(rest);
    filled
}

fn named(field: &str, values: &Map<String, Json>) -> Option<String> {
    values.get(field).map(display).or_else(|| {
        let [name, one, many] = field.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_one = values.get(name).is_some_and(|count| count == 1);
        Some(if is_one { one } else { many }.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_values_plurals_and_braces() {
        let values = serde_json::json!({"n": 1, "v": [1.5, "NaN"]});
        let check = |template: &str, text: &str, complete: bool| {
            let filled = fill(template, values.as_object().unwrap(), |_| None);
            assert_eq!((filled.text.as_str(), filled.complete), (text, complete));
        };
        check(
            "{n} {n:vertex:vertices} at {v}",
            "1 vertex at (1.5, NaN)",
            true,
        );
        check("{m} {m:vertex:vertices}", "? vertices", false);
        check(&Message::literal("a{n}}{"), "a{n}}{", true);
    }
}
