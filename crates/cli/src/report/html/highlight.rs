//! Escapes text, and colours the C-like languages that shaders are written in.

use spv_instrument_report::printable_lines;

const KEYWORDS: &str = "break buffer case cbuffer const continue default discard do else false flat fn for \
    groupshared if in inout layout let loop out override precision readonly restrict return shared static \
    struct switch true uniform var while writeonly";
const TYPES: &str = "array atomic bool bvec dmat double dvec f half i image int int8_t int16_t int64_t ivec mat \
    sampler texture u uint uint8_t uint16_t uint64_t uvec vec void float float16_t";

/// `text` as HTML text or as an attribute's value. Line breaks stay.
pub(super) fn escape(text: &str) -> String {
    printable_lines(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// Each line of `text` as HTML.
pub(super) fn lines(text: &str) -> Vec<String> {
    let mut in_comment = false;
    text.lines()
        .map(|mut line| {
            let mut html = String::new();
            while !line.is_empty() {
                let (class, length) = token(line, &mut in_comment);
                let (token, rest) = line.split_at(length);
                match class {
                    "" => html += &escape(token),
                    class => html += &format!("<span class={class}>{}</span>", escape(token)),
                }
                line = rest;
            }
            html
        })
        .collect()
}

/// The class and the length of the token that `line` starts with.
fn token(line: &str, in_comment: &mut bool) -> (&'static str, usize) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let first = line.chars().next().map_or(0, char::len_utf8);
    let until =
        |stop: &dyn Fn(char) -> bool| line[first..].find(stop).map_or(line.len(), |at| first + at);
    if *in_comment {
        let end = line.find("*/");
        *in_comment = end.is_none();
        return ("comment", end.map_or(line.len(), |at| at + 2));
    }
    match line.as_bytes() {
        [b'/', b'/', ..] => ("comment", line.len()),
        [b'/', b'*', ..] => {
            *in_comment = true;
            ("comment", 2)
        }
        [b'"', ..] => ("string", (until(&|c| c == '"') + 1).min(line.len())),
        [b'#' | b'@', ..] => ("keyword", until(&|c| !is_word(c))),
        [b'0'..=b'9', ..] => ("number", until(&|c| !is_word(c) && c != '.')),
        _ if line.starts_with(is_word) => {
            let word = &line[..until(&|c| !is_word(c))];
            (class_of(word), word.len())
        }
        _ => ("", first),
    }
}

fn class_of(word: &str) -> &'static str {
    let is_in = |list: &str, word| list.split(' ').any(|known| known == word);
    let stem = word
        .split(|c: char| c.is_ascii_digit())
        .next()
        .unwrap_or(word);
    if is_in(KEYWORDS, word) {
        "keyword"
    } else if (word.len() > 2 && is_in(TYPES, word))
        || (stem != word && word.len() > 2 && is_in(TYPES, stem))
    {
        "type"
    } else {
        ""
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn colours_tokens_across_lines_and_escapes_markup() {
        let lines = super::lines("if (é<1.5) /* <b>\n*/ vec3 \"a");
        let first = "<span class=keyword>if</span> (é&lt;<span class=number>1.5</span>) \
                     <span class=comment>/*</span><span class=comment> &lt;b&gt;</span>";
        let second = "<span class=comment>*/</span> <span class=type>vec3</span> <span class=string>&quot;a</span>";
        assert_eq!(lines, [first, second]);
    }
}
