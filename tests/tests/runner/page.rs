//! The HTML page, as a headless browser shows it.

use std::process::Command;

use serde_json::{Value, json};
use spv_instrument_tests::{Outcome, Project, require};

use crate::{add_picture, suite};

/// Holds the report in a frame, whose policy forbids scripts of its own, and describes it.
const INSPECTOR: &str = r#"<iframe src="report.html" width=1200 height=900 onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const finding = page.querySelector('article.error');
  const [words, source] = [...finding.children].map(part => part.getBoundingClientRect());
  const colour = selector => getComputedStyle(page.querySelector(selector)).color;
  document.body.textContent = 'FACTS' + encodeURIComponent(JSON.stringify({
    title: page.title,
    foreign: all('script, b, link, [src]:not([src^=data])').length,
    badges: all('.case .badge').map(badge => badge.textContent),
    words: finding.firstChild.innerText,
    marked: finding.querySelector('.here').innerText,
    beside: source.left >= words.right && source.top === words.top,
    linked: page.querySelector(finding.querySelector('a').hash).className,
    coloured: colour('.keyword') !== colour('body'),
    missed: all('.missed').map(row => row.textContent),
    pictures: all('img').map(image => [image.alt, image.naturalWidth]),
    overflows: page.documentElement.scrollWidth > 1200,
  })) + 'FACTS'"></iframe>"#;

fn browser() -> Result<&'static str, String> {
    let is_installed = |name: &&str| {
        Command::new(name)
            .arg("--version")
            .output()
            .is_ok_and(|output| output.status.success())
    };
    ["chromium", "google-chrome", "chromium-browser"]
        .into_iter()
        .find(is_installed)
        .ok_or("needs Chromium".to_owned())
}

fn inspect(project: &Project) -> Value {
    let mut command = project.tool(browser().unwrap());
    command.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    command.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--allow-file-access-from-files",
    ]);
    // Chromium refuses to start its sandbox as root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&project.dir().metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command.arg(format!(
        "--user-data-dir={}",
        project.path("profile").display()
    ));
    let outcome = Outcome::of(
        command
            .arg("--dump-dom")
            .arg(project.write("inspector.html", INSPECTOR)),
    );
    let facts = outcome
        .expect_stdout(&["FACTS%7B"])
        .stdout
        .split("FACTS")
        .nth(1)
        .unwrap();
    serde_json::from_slice(&percent_encoding::percent_decode_str(facts).collect::<Vec<_>>())
        .unwrap()
}

#[test]
fn the_page_shows_findings_coverage_and_pictures_and_keeps_text_as_text() {
    require!(browser().map(drop));
    let project = suite();
    add_picture(&project, 0.2, "");
    project
        .cli(&["run", "tests/picture.toml", "--bless"])
        .expect_status(0);
    add_picture(&project, 1.0, "");
    project
        .cli(&["run", "tests", "--html", "report.html"])
        .expect_status(1);

    let mut facts = inspect(&project);
    let words = facts["words"].take();
    assert!(
        [
            "buffer-bounds",
            "values[4]",
            "<script>document.title='run'</script>"
        ]
        .iter()
        .all(|text| words.as_str().unwrap().contains(text)),
        "{words}"
    );
    let expected = json!({
        "title": "spv-instrument: failed",
        "foreign": 0,
        "badges": ["failed", "failed", "failed", "passed", "passed", "skipped"],
        "words": null,
        "marked": "6\t    values[count - 1] = count;",
        "beside": true,
        "linked": "covered here",
        "coloured": true,
        "missed": ["90        values[1] = 1;"],
        "pictures": [["expected", 8], ["actual", 8], ["difference", 8]],
        "overflows": false,
    });
    assert_eq!(facts, expected);
}
