//! Wording that several commands' messages share.

/// `number` and a regular `noun` that agrees with it: "1 site", "2 sites".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
