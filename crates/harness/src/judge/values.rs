//! Expectations about numbers in buffers and images.

use crate::scalar::Number;
use crate::scenario::{BufferId, Data};

/// Lists the first few of many differences.
#[derive(Default)]
pub(super) struct Differences {
    shown: Vec<String>,
    count: usize,
    compared: usize,
}

impl Differences {
    const SHOWN: usize = 8;

    pub fn check(&mut self, is_same: bool, describe: impl FnOnce() -> String) {
        self.compared += 1;
        self.count += usize::from(!is_same);
        if !is_same && self.shown.len() < Self::SHOWN {
            self.shown.push(describe());
        }
    }

    pub fn message(self, subject: &str, things: &str) -> Option<String> {
        let more = if self.count > self.shown.len() {
            "\n..."
        } else {
            ""
        };
        (self.count > 0).then(|| {
            format!(
                "{subject}: {} of {} {things} differ\n{}{more}",
                self.count,
                self.compared,
                self.shown.join("\n")
            )
        })
    }
}

/// Equal infinities are close, and so are two NaNs.
pub(super) fn is_close(expected: f64, found: f64, tolerance: f64) -> bool {
    expected == found
        || (expected - found).abs() <= tolerance
        || (expected.is_nan() && found.is_nan())
}

/// Compares `data` with `bytes` from `start` on, where there is room for all of it.
pub(super) fn compare(
    data: &Data,
    bytes: &[u8],
    start: usize,
    tolerance: f64,
    address_of: &dyn Fn(BufferId) -> u64,
) -> Differences {
    let (mut differences, origin) = (Differences::default(), start);
    data.runs(start, address_of, &mut |start, scalar, run| {
        let width = scalar.bytes();
        for (offset, expected) in (start..).step_by(width).zip(run.chunks_exact(width)) {
            let (expected, found) = (
                scalar.decode(expected),
                scalar.decode(&bytes[offset..][..width]),
            );
            let is_same = match (expected, found) {
                (Number::Integer(expected), Number::Integer(found)) => {
                    expected.abs_diff(found) as f64 <= tolerance
                }
                _ => is_close(expected.to_f64(), found.to_f64(), tolerance),
            };
            let (index, show) = (offset / width, |number| scalar.show(number));
            differences.check(is_same, || {
                let subject = data
                    .field_at(offset - origin)
                    .map_or_else(|| format!("{scalar} {index}"), str::to_owned);
                format!(
                    "{subject} (byte {offset}): expected {}, found {}",
                    show(expected),
                    show(found)
                )
            });
        }
    });
    differences
}
