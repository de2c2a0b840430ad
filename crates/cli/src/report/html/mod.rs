//! One self-contained page. It has no script, and its policy forbids any.

mod highlight;
mod sources;

use base64::prelude::{BASE64_STANDARD, Engine};
use highlight::escape;
use sources::Sources;
use spv_instrument_harness::Pictures;
use spv_instrument_report::{Check, Coverage, Summary};

use super::Conclusion;
use super::case::{Case, Item, Standing, Status};

const STYLE: &str = include_str!("style.css");
/// The most diagnostics shown for one scenario.
const MOST_SHOWN: usize = 500;

pub(super) fn page(
    cases: &[Case],
    conclusion: &Conclusion<'_>,
    summary: &Summary,
    coverage: &Coverage,
) -> String {
    let sources = Sources::new(cases, coverage);
    let mut cases: Vec<_> = cases.iter().collect();
    cases.sort_by_key(|case| !case.status.is_failure());
    let (verdict, sites) = (conclusion.verdict.name(), site_table(conclusion));
    let sections: String = cases.iter().map(|case| section(case, &sources)).collect();
    format!(
        "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\
         <meta name=viewport content=\"width=device-width, initial-scale=1\">\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\
         <title>spv-instrument: {verdict}</title><style>{STYLE}</style></head>\n<body>\
         <h1>spv-instrument <span class=\"badge {verdict}\">{verdict}</span></h1><p class=summary>{}</p>\n\
         {sections}\n{sites}{}</body></html>\n",
        escape(&headline(summary)),
        sources.listings()
    )
}

fn site_table(conclusion: &Conclusion<'_>) -> String {
    let row = |(number, cells): (usize, &[String; 4])| {
        let tag = if number == 0 { "th" } else { "td" };
        format!(
            "<tr>{}</tr>",
            cells
                .each_ref()
                .map(|cell| format!("<{tag}>{}</{tag}>", escape(cell)))
                .concat()
        )
    };
    match &conclusion.sites.cells()[..] {
        [] => String::new(),
        rows => format!(
            "<h2>Sites</h2><table class=sites>{}</table>\n",
            rows.iter().enumerate().map(row).collect::<String>()
        ),
    }
}

/// The summary on one line, without the coverage table that a blank line sets off before it.
fn headline(summary: &Summary) -> String {
    let words = summary.message.rsplit("\n\n").next().unwrap_or_default();
    words.lines().map(str::trim).collect::<Vec<_>>().join("; ")
}

fn section(case: &Case, sources: &Sources) -> String {
    let (printed, mut others): (Vec<_>, Vec<_>) = case
        .items
        .iter()
        .partition(|item| item.rule() == Check::Printf.name());
    others.sort_by_key(|item| !item.fails());
    let mut body = shown(&others, |item| diagnostic(item, case, sources));
    if !printed.is_empty() {
        body += &format!(
            "<pre class=printed>{}</pre>",
            shown(&printed, |item| escape(&item.line.to_text(false)) + "\n")
        );
    }
    body.extend(
        case.omitted()
            .map(|omitted| format!("<p><i>{}</i></p>", escape(&omitted))),
    );
    body.extend(case.pictures.iter().map(pictures));
    let aside = match &case.status {
        Status::Skipped(reason) => escape(reason),
        _ => format!("{:.2} s", case.time.as_secs_f64()),
    };
    let (status, name) = (case.status.name(), escape(&case.name));
    let heading = format!(
        "<span class=\"badge {status}\">{status}</span> {name}<span class=aside>{aside}</span>"
    );
    match (body.as_str(), case.status.is_failure()) {
        ("", _) => format!("<div class=\"case empty\">{heading}</div>\n"),
        (_, failed) => format!(
            "<details class=case{}><summary>{heading}</summary>{body}</details>\n",
            if failed { " open" } else { "" }
        ),
    }
}

fn shown(items: &[&Item], html: impl Fn(&Item) -> String) -> String {
    let mut all: String = items
        .iter()
        .take(MOST_SHOWN)
        .map(|item| html(item))
        .collect();
    if let more @ 1.. = items.len().saturating_sub(MOST_SHOWN) {
        all += &format!("<i>and {more} more</i>");
    }
    all
}

fn diagnostic(item: &Item, case: &Case, sources: &Sources) -> String {
    let class = if item.is_accepted() {
        "accepted".to_owned()
    } else {
        item.severity().to_string()
    };
    let remark = match &item.standing {
        Standing::Suppressed(reason) => Some(format!("suppressed: {reason}")),
        standing => standing.remark().map(str::to_owned),
    };
    let notes: String = remark
        .into_iter()
        .chain(item.notes())
        .map(|note| format!("<li>{}</li>", escape(&note)))
        .collect();
    let excerpt = item
        .source()
        .map(|source| sources.excerpt(case.path_of(source), source))
        .unwrap_or_default();
    format!(
        "<article class={class}><div><h3>{}</h3><p class=message>{}</p><ul>{notes}</ul></div>{excerpt}</article>",
        item.rule(),
        escape(item.message())
    )
}

fn pictures(pictures: &Pictures) -> String {
    let all = [
        ("expected", pictures.expected.as_ref()),
        ("actual", Some(&pictures.actual)),
        (
            "difference",
            pictures.difference.as_ref().filter(|_| !pictures.matched),
        ),
    ];
    let figure = |(name, png): (&str, Option<&Vec<u8>>)| {
        Some(format!(
            "<figure><img alt={name} src=\"data:image/png;base64,{}\"><figcaption>{name}</figcaption></figure>",
            BASE64_STANDARD.encode(png?)
        ))
    };
    format!(
        "<div class=pictures><p>{}</p>{}</div>",
        escape(&pictures.title),
        all.into_iter().filter_map(figure).collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_headline_has_the_counts_and_their_remarks_but_no_table() {
        let summary = super::Summary::new("coverage\ntotal\n\n1 error\n  2 repeats");
        assert_eq!(super::headline(&summary), "1 error; 2 repeats");
    }
}
