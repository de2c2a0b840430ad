//! Tables in text reports.

/// `rows` in columns, of which the first `left` are aligned left and the rest right.
pub fn table<const N: usize>(rows: &[[String; N]], left: usize) -> String {
    // Padding past this would only push the numbers out of sight.
    const WIDEST: usize = 100;
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0).min(WIDEST)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).enumerate();
        let cells = cells.map(|(column, (cell, width))| match column < left {
            true => format!("{cell:width$}"),
            false => format!("{cell:>width$}"),
        });
        cells.collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
