//! Lines as text, in rustc's manner.

use std::{borrow::Cow, ops::Range};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::{Check, Command, Failure, Finding, Line, Notice, Severity, Source, Stage};

/// `text` with its control characters escaped, so that a shader cannot drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_hidden = |c: char| c.is_control() && c != '\t';
    if !text.contains(is_hidden) {
        return text.into();
    }
    let escape = |c: char| {
        if is_hidden(c) {
            c.escape_debug().to_string()
        } else {
            c.to_string()
        }
    };
    text.chars().map(escape).collect()
}

pub(crate) fn render(line: &Line, colour: bool) -> String {
    let groups = match line {
        Line::Finding(finding) if finding.check == Check::Printf => return printf_line(finding),
        Line::Summary(summary) => return printable_lines(&summary.message),
        Line::Finding(finding) => finding_groups(finding),
        Line::Notice(notice) => vec![notice_group(notice)],
        Line::Failure(failure) => vec![failure_group(failure)],
    };
    if colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    }
    .render(&groups)
}

/// Printable text for the start of a line. CI services take a line that starts with `::` or `##`
/// for a command, however far it is indented.
pub fn printable_line(text: &str) -> Cow<'_, str> {
    let (text, commands) = (printable(text), ["::", "##"]);
    let rest = text.trim_start();
    if commands.iter().any(|command| rest.starts_with(command)) {
        format!("{}\\{rest}", &text[..text.len() - rest.len()]).into()
    } else {
        text
    }
}

/// Printable text that keeps its line breaks.
pub fn printable_lines(text: &str) -> String {
    text.lines()
        .map(printable_line)
        .collect::<Vec<_>>()
        .join("\n")
}

fn printf_line(finding: &Finding) -> String {
    let place = finding
        .source
        .as_ref()
        .map(|source| format!("{}:{}", source.file, source.line));
    let context = [Some(command(&finding.command)), invocation(finding), place];
    let lines: Vec<_> = finding.message.lines().map(printable).collect();
    // The bar keeps a shader's text from passing for a line of the report.
    format!(
        "printf [{}]: {}",
        printable(&join(context)),
        lines.join("\n  | ")
    )
}

fn finding_groups(finding: &Finding) -> Vec<Group<'_>> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = level
        .primary_title(printable(&finding.message))
        .id(finding.check.name());
    let hits = finding.hits.filter(|&hits| hits > 1).map(|hits| {
        match hits >= crate::layout::MOST_HITS.into() {
            true => format!("at least {hits} hits"),
            false => format!("{hits} hits"),
        }
    });
    let stage = finding
        .stage
        .map(|stage| format!("{stage} "))
        .unwrap_or_default();
    let shader = finding
        .shader
        .name
        .clone()
        .unwrap_or_else(|| finding.shader.hash.to_string());
    let function = match finding.function.starts_with('%') {
        true => "an unnamed function".to_owned(),
        false => format!("function {}", finding.function),
    };
    let context = [
        join([invocation(finding), hits]),
        join([finding.has_shader().then(|| {
            format!(
                "{stage}shader {shader}, {function}, instruction {} ({})",
                finding.instruction.number, finding.instruction.opcode
            )
        })]),
        join([
            Some(command(&finding.command)),
            finding
                .pipeline
                .as_ref()
                .map(|name| format!("pipeline {name}")),
            finding
                .scenario
                .as_ref()
                .map(|name| format!("scenario {name}")),
        ]),
        finding.vuid.clone().unwrap_or_default(),
    ];
    let mut head = with_source(Group::with_title(title), finding.source.as_ref());
    if !finding.disassembly.is_empty() {
        let lines = finding.disassembly.iter().map(|line| printable_line(line));
        let heading = "the shader has no source lines (compile with -g); its code here is".into();
        let lines: Vec<_> = [heading].into_iter().chain(lines).collect();
        head = head.element(Level::NOTE.message(lines.join("\n")));
    }
    let mut groups = vec![with_notes(
        head,
        finding.notes.iter().cloned().chain(context),
    )];
    groups.extend(finding.related.iter().map(|related| {
        let (number, opcode) = (related.instruction.number, &related.instruction.opcode);
        let title = format!("{}: instruction {number} ({opcode})", related.message);
        let title = Level::NOTE.primary_title(printable(&title).into_owned());
        with_source(Group::with_title(title), related.source.as_ref())
    }));
    if finding.severity > Severity::Info
        && let Some(last) = groups.pop()
    {
        let help = format!(
            "`spv-instrument explain {}` shows an example and its fix",
            finding.check
        );
        groups.push(last.element(Level::HELP.message(help)));
    }
    groups
}

fn notice_group(notice: &Notice) -> Group<'_> {
    let title = Level::WARNING.primary_title(printable(&notice.message));
    let title = match notice.check {
        Some(check) => title.id(check.name()),
        None => title,
    };
    with_notes(
        Group::with_title(title),
        notice
            .scenario
            .iter()
            .map(|name| format!("scenario {name}")),
    )
}

fn failure_group(failure: &Failure) -> Group<'_> {
    let title = Level::ERROR
        .with_name("failed")
        .secondary_title(printable_lines(&failure.message));
    let context = join([
        failure.step.map(|step| format!("step {step}")),
        failure
            .scenario
            .as_ref()
            .map(|name| format!("scenario {name}")),
    ]);
    with_notes(
        with_source(Group::with_title(title), failure.source.as_ref()),
        [context],
    )
}

fn with_notes<'a>(group: Group<'a>, notes: impl IntoIterator<Item = String>) -> Group<'a> {
    let notes = notes.into_iter().filter(|note| !note.is_empty());
    group.elements(notes.map(|note| Level::NOTE.message(printable(&note).into_owned())))
}

fn with_source<'a>(group: Group<'a>, source: Option<&'a Source>) -> Group<'a> {
    let Some(source) = source else { return group };
    let (path, line) = (printable(&source.file), source.line as usize);
    match source
        .text
        .as_deref()
        .map(printable)
        .filter(|text| !text.trim().is_empty())
    {
        Some(text) => {
            let caret = AnnotationKind::Primary.span(caret(&text, source.column));
            group.element(
                Snippet::source(text)
                    .path(path)
                    .line_start(line)
                    .annotation(caret),
            )
        }
        None => {
            let origin = Origin::path(path).line(line);
            group.element(match source.column {
                Some(column) => origin.char_column(column as usize),
                None => origin,
            })
        }
    }
}

/// The character at `column`, or the whole statement where the column is unknown or on no code.
fn caret(text: &str, column: Option<u32>) -> Range<usize> {
    let at = column.and_then(|column| text.char_indices().nth((column as usize).checked_sub(1)?));
    match at.filter(|(_, c)| !c.is_whitespace()) {
        Some((start, c)) => start..start + c.len_utf8(),
        None => text.len() - text.trim_start().len()..text.trim_end().len(),
    }
}

impl std::fmt::Display for Command {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&command(self))
    }
}

fn command(command: &Command) -> String {
    let mut text = format!(
        "{} #{}",
        command.name.as_deref().unwrap_or("command"),
        command.index
    );
    if !command.labels.is_empty() {
        text += &format!(" in \"{}\"", command.labels.join("\" > \""));
    }
    join([
        Some(text),
        command
            .buffer
            .as_ref()
            .map(|name| format!("command buffer {name}")),
    ])
}

pub(crate) fn invocation(finding: &Finding) -> Option<String> {
    Some(match (finding.stage?, finding.invocation.as_deref()?) {
        (Stage::Vertex, [vertex, instance]) => format!("vertex {vertex}, instance {instance}"),
        (Stage::Fragment, [x, y]) => format!("pixel ({x}, {y})"),
        (Stage::TessellationEvaluation, [primitive, _]) => format!("primitive {primitive}"),
        (_, [primitive, invocation]) => format!("primitive {primitive}, invocation {invocation}"),
        (Stage::Compute | Stage::Task | Stage::Mesh, [x, y, z]) => {
            format!("invocation ({x}, {y}, {z})")
        }
        (_, [x, y, z]) => format!("launch id ({x}, {y}, {z})"),
        _ => return None,
    })
}

fn join(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
