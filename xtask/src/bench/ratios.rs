//! Paired ratios, which cancel the drift of a shared machine.

use std::fmt;

/// The ratio of two contenders in each round, in order of size.
pub struct Ratios(Vec<f64>);

impl Ratios {
    pub fn of(these: impl IntoIterator<Item = f64>, those: impl IntoIterator<Item = f64>) -> Self {
        Self(sorted(
            these.into_iter().zip(those).map(|(this, that)| this / that),
        ))
    }
}

/// The median, then the least and greatest.
impl fmt::Display for Ratios {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let middle = median(self.0.iter().copied());
        let digits = if middle < 10.0 {
            2
        } else {
            usize::from(middle < 100.0)
        };
        match self.0[..] {
            [least, .., greatest] => write!(
                f,
                "{middle:.digits$} ({least:.digits$} to {greatest:.digits$})"
            ),
            _ => write!(f, "{middle:.digits$}"),
        }
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = sorted(values);
    let at = |index: usize| values.get(index / 2).copied().unwrap_or(f64::NAN);
    f64::midpoint(at(values.len().saturating_sub(1)), at(values.len()))
}

fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values
}
