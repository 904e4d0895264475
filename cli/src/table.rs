//! Tables laid out as Helm's are, since scripts cut them at their tabs.

use crate::output::plain;

/// Each cell is padded to its column, and cut to `most` characters unless that is zero.
pub fn layout<const N: usize>(rows: &[[&str; N]], most: usize) -> String {
    let rows: Vec<_> = rows.iter().map(|row| row.map(plain)).collect();
    let most = if most == 0 { usize::MAX } else { most };
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0).min(most));
    let fit = |cell: &str, width: usize| match cell.chars().count() > width {
        true => cell.chars().take(width.saturating_sub(3)).chain("...".chars()).collect(),
        false => format!("{cell:width$}"),
    };
    let cells = rows.iter().map(|row| row.iter().zip(widths).map(|(cell, width)| fit(cell, width)));
    cells.map(|row| row.collect::<Vec<String>>().join("\t") + "\n").collect()
}
