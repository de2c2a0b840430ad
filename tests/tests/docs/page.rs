//! Reads the repository's Markdown pages.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use spv_instrument_tests::repository;
use walkdir::{DirEntry, WalkDir};

/// Every page outside hidden folders and build folders.
pub static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
    let is_ours = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_built = name == "target" || entry.path().join("CACHEDIR.TAG").exists();
        !is_built && !name.starts_with('.')
    };
    let entries = WalkDir::new(repository()).min_depth(1).sort_by_file_name();
    (entries.into_iter().filter_entry(is_ours))
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| Page::read(&path))
        .collect()
});

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub links: Vec<String>,
    pub headings: Vec<String>,
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// Empty for an indented block.
    pub language: String,
    pub text: String,
}

/// One line of a shell block.
pub struct Shown<'a> {
    pub line: &'a str,
    /// The words after the program's name, up to a pipe, a redirection or the next command.
    pub args: Vec<String>,
    /// The output that a `console` block gives for it.
    pub output: Vec<&'a str>,
}

impl Page {
    pub fn readme() -> Self {
        Self::read(&repository().join("README.md"))
    }

    pub fn read(path: &Path) -> Self {
        let mut page = Self {
            path: path.to_owned(),
            ..Self::default()
        };
        let markdown = fs::read_to_string(path).unwrap();
        let (mut language, mut text) = (String::new(), String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    if let CodeBlockKind::Fenced(name) = kind {
                        language = name.into_string();
                    }
                }
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::End(TagEnd::CodeBlock) => page.blocks.push(Block {
                    language: std::mem::take(&mut language),
                    text: text.replace("\\\n", " "),
                }),
                _ => {}
            }
        }
        page
    }

    pub fn blocks_in(&self, language: &str) -> impl Iterator<Item = &str> {
        (self.blocks.iter())
            .filter(move |block| block.language == language)
            .map(|block| block.text.as_str())
    }

    /// The uses of `program` in the page's shell blocks, in order.
    pub fn commands(&self, program: &[&str]) -> Vec<Shown<'_>> {
        let mut shown = Vec::new();
        for block in &self.blocks {
            let prompt = match block.language.as_str() {
                "console" => "$ ",
                "sh" | "bash" | "" => "",
                _ => continue,
            };
            let mut lines = block.text.lines();
            while let Some(line) = lines.next() {
                let words = line.strip_prefix(prompt).and_then(shlex::split);
                let output = lines.clone().take_while(|line| !line.starts_with(prompt));
                shown.extend(uses(program, &words.unwrap_or_default()).map(|args| Shown {
                    line,
                    args,
                    output: output.clone().collect(),
                }));
            }
        }
        shown
    }

    /// `message`, with this page's name before it.
    pub fn fault(&self, message: impl std::fmt::Display) -> String {
        format!("{}: {message}", self.path.display())
    }
}

/// The arguments of each command among a line's `words` that starts `program`.
fn uses(program: &[&str], words: &[String]) -> impl Iterator<Item = Vec<String>> {
    let commands = words.split(|word| ["|", "&&", ";"].contains(&word.as_str()));
    commands.filter_map(move |command| {
        let mut words = (command.iter().skip_while(|word| word.contains('=')))
            .take_while(|word| !word.starts_with(['<', '>']));
        let is_program = words.by_ref().take(program.len()).eq(program);
        is_program.then(|| words.cloned().collect())
    })
}
