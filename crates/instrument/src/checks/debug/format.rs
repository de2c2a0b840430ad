//! Turns a printf format into the text of a [`Message`], and checks it against its arguments.

use spv_instrument_ir::{Id, Module, Scalar};
use spv_instrument_report::{MAX_FIELD_WIDTH, Message, ValueType};

use crate::{emit::record_type, record::Report};

/// A format that can be printed.
pub(super) struct Template {
    pub text: String,
    /// The arguments that it shows, each with the number of components that it asks for.
    pub arguments: Vec<(Id, u32)>,
    /// Where it does not match them.
    pub flaws: Vec<String>,
}

/// `%`, flags, width, precision, `v` with a count, a length modifier and a letter.
struct Specifier<'f> {
    written: &'f str,
    /// The flags, width and precision.
    layout: &'f str,
    components: u32,
    is_long: bool,
    letter: char,
}

/// Gives the reason if nothing sensible can be printed.
pub(super) fn translate(
    input: &Module,
    format: &str,
    arguments: &[Id],
) -> Result<Template, String> {
    let (mut text, mut flaws, mut used, mut words) = (String::new(), Vec::new(), 0, 0);
    let (mut rest, mut shown) = (format, Vec::new());
    while let Some(start) = rest.find('%') {
        text += &Message::literal(&rest[..start]);
        rest = &rest[start..];
        if let Some(after) = rest.strip_prefix("%%") {
            text.push('%');
            rest = after;
            continue;
        }
        let shape = arguments
            .get(used)
            .map(|&id| record_type(input, input.type_of(id)));
        let is_wide = shape.flatten().is_some_and(|(ty, _)| ty.words() == 2);
        let specifier = Specifier::parse(rest, is_wide)?;
        let written = specifier.written;
        used += 1;
        let (ty, components) = shape
            .ok_or_else(|| format!("`{written}` has no argument"))?
            .ok_or_else(|| format!("argument {used} is no scalar, vector or pointer"))?;
        let mismatch = || format!("`{written}` is given {}", describe(ty, components));
        if (components == 1) != (specifier.components == 1) {
            return Err(mismatch());
        }
        flaws.extend((!specifier.takes(ty) || components != specifier.components).then(mismatch));
        let (layout, letter) = (specifier.layout, specifier.letter_for(ty));
        text += &format!(
            "{{%{layout}{}{letter}}}",
            length(input, arguments[used - 1])
        );
        words += (specifier.components * ty.words()) as usize;
        shown.push((arguments[used - 1], specifier.components));
        rest = &rest[written.len()..];
    }
    if words > Report::MAX_WORDS {
        return Err(format!(
            "its arguments take more than {} words",
            Report::MAX_WORDS
        ));
    }
    if used < arguments.len() {
        flaws.push(format!("it uses {used} of {} arguments", arguments.len()));
    }
    text += &Message::literal(rest);
    Ok(Template {
        text,
        arguments: shown,
        flaws,
    })
}

/// The field that shows a value of type `ty` plainly.
pub(super) fn plain_field(ty: ValueType) -> String {
    format!("{{%{}}}", own_letter(ty))
}

/// Adds the arguments that a template's fields stand for, which have no names.
pub(super) fn with_arguments(report: Report, arguments: &[(Id, u32)]) -> Report {
    let add = |report: Report, &(id, components): &(Id, u32)| report.argument(id, components);
    arguments.iter().fold(report, add)
}

impl<'f> Specifier<'f> {
    /// `is_wide` says whether its argument has 64 bits.
    fn parse(text: &'f str, is_wide: bool) -> Result<Self, String> {
        let digits = |text: &'f str| text.trim_start_matches(|c: char| c.is_ascii_digit());
        let sizes = text[1..].trim_start_matches(['-', '+', ' ', '#', '0']);
        let mut rest = digits(sizes);
        rest = rest.strip_prefix('.').map_or(rest, digits);
        let (layout, sizes) = (
            &text[1..text.len() - rest.len()],
            &sizes[..sizes.len() - rest.len()],
        );
        // Khronos takes the length modifier on either side of `v`.
        let (mut is_long, mut components) = (false, 1);
        let mut skip_length = |rest: &'f str| {
            let after = rest.trim_start_matches(['l', 'h', 'j', 'z', 't', 'L']);
            is_long |= rest[..rest.len() - after.len()].contains(|c| c != 'h');
            after
        };
        rest = skip_length(rest);
        if let [b'v', count @ b'2'..=b'4', ..] = rest.as_bytes() {
            (components, rest) = (u32::from(count - b'0'), skip_length(&rest[2..]));
        }
        let (is_long, letter, length) = match rest.chars().take(2).collect::<Vec<_>>()[..] {
            // Khronos's other name for `lx`. With a narrower argument the `l` is plain text.
            ['u', 'l'] if is_wide => (true, 'x', 2),
            [letter, ..] => (is_long, letter, letter.len_utf8()),
            [] => {
                return Err(format!(
                    "it ends inside `{text}`; write %% for a percent sign"
                ));
            }
        };
        let written = &text[..text.len() - rest.len() + length];
        let is_small =
            |size: &str| size.is_empty() || size.parse().is_ok_and(|n: usize| n <= MAX_FIELD_WIDTH);
        if !"diuoxXaAeEfFgGp".contains(letter) {
            Err(format!("`{written}` is no specifier"))
        } else if !sizes.split('.').all(is_small) {
            Err(format!(
                "`{written}` has a width or precision over {MAX_FIELD_WIDTH}"
            ))
        } else {
            Ok(Self {
                written,
                layout,
                components,
                is_long,
                letter,
            })
        }
    }

    fn is_float(&self) -> bool {
        "aAeEfFgG".contains(self.letter)
    }

    fn takes(&self, ty: ValueType) -> bool {
        let is_wide = ty.words() == 2;
        match self.letter {
            _ if self.is_float() || is_float(ty) => self.is_float() == is_float(ty),
            'p' => is_wide,
            _ => self.is_long == is_wide,
        }
    }

    /// An argument of the wrong kind is shown as what it is, not as its bits.
    fn letter_for(&self, ty: ValueType) -> char {
        if self.is_float() == is_float(ty) {
            self.letter
        } else {
            own_letter(ty)
        }
    }
}

/// A record holds a narrow integer sign-extended, but `%x` of an 8-bit -1 is `ff`.
fn length(input: &Module, argument: Id) -> &'static str {
    match input.scalar_of(argument) {
        Some(Scalar::Int { width: 8, .. }) => "hh",
        Some(Scalar::Int { width: 16, .. }) => "h",
        _ => "",
    }
}

fn is_float(ty: ValueType) -> bool {
    matches!(ty, ValueType::F32 | ValueType::F64)
}

fn own_letter(ty: ValueType) -> char {
    match ty {
        ValueType::F32 | ValueType::F64 => 'f',
        ValueType::I32 | ValueType::I64 => 'd',
        ValueType::Address => 'p',
        _ => 'u',
    }
}

fn describe(ty: ValueType, components: u32) -> String {
    let (article, noun) = match ty {
        ValueType::Bool => ("a", "boolean"),
        ValueType::F32 | ValueType::F64 => ("a", "float"),
        ValueType::I64 | ValueType::U64 => ("a", "64-bit integer"),
        ValueType::Address => ("a", "pointer"),
        _ => ("an", "integer"),
    };
    match components {
        1 => format!("{article} {noun}"),
        _ => format!("a vector of {components} {noun}s"),
    }
}
