//! Relative links lead to a file, and to a heading in it.

use spv_instrument_tests::Project;

use crate::expect_none;
use crate::page::{PAGES, Page};

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
    anchor
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.path.clone(),
        _ => page.path.with_file_name(file),
    };
    let has_anchor = || {
        let headings = Page::read(&target).headings;
        headings.iter().any(|heading| anchor(heading) == wanted)
    };
    target.exists() && (wanted.is_empty() || has_anchor())
}

fn broken_links(page: &Page) -> impl Iterator<Item = &String> {
    (page.links.iter()).filter(|link| !link.contains("://") && !resolves(page, link))
}

#[test]
fn every_link_resolves() {
    expect_none(PAGES.iter().flat_map(|page| {
        broken_links(page).map(|link| page.fault(format!("{link} leads nowhere")))
    }));
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let project = Project::new();
    let text = "# The `run` step\n[a](#the-run-step) [b](a.md#gone) [c](gone.md) [d](a.md)";
    let page = Page::read(&project.write("a.md", text));
    assert_eq!(
        Vec::from_iter(broken_links(&page)),
        ["a.md#gone", "gone.md"]
    );
}

#[test]
fn the_readme_lists_every_page_of_the_manual() {
    let readme = Page::readme();
    let manual = readme.path.with_file_name("docs");
    let is_listed = |page: &Page| {
        (readme.links.iter()).any(|link| readme.path.with_file_name(link) == page.path)
    };
    let unlisted = (PAGES.iter()).filter(|page| page.path.starts_with(&manual) && !is_listed(page));
    expect_none(unlisted.map(|page| page.fault("README.md does not link it")));
}
