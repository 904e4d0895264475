//! How much of the templates ran.

use std::iter::Sum;

use chartproof::internal::unittest::{Coverage, CoveredFile};

/// How many lines or branches there are, and how many of them ran.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub ran: usize,
    pub all: usize,
}

impl Sum for Share {
    fn sum<I: Iterator<Item = Share>>(shares: I) -> Share {
        shares.fold(Share::default(), |sum, it| Share { ran: sum.ran + it.ran, all: sum.all + it.all })
    }
}

impl Share {
    pub fn of(counts: impl Iterator<Item = u64>) -> Share {
        counts.map(|count| Share { ran: (count > 0).into(), all: 1 }).sum()
    }

    /// Those of a file's lines, and of its branches.
    pub fn of_file(file: &CoveredFile) -> [Share; 2] {
        [
            Share::of(file.lines.values().copied()),
            Share::of(file.branches.values().map(|branch| branch.count)),
        ]
    }

    pub fn rate(self) -> f64 {
        if self.all == 0 { 1.0 } else { self.ran as f64 / self.all as f64 }
    }

    /// Rounded down, so that 100% means all.
    pub fn percent(self) -> String {
        (self.ran * 1000)
            .checked_div(self.all)
            .map_or("-".into(), |tenths| format!("{}.{}%", tenths / 10, tenths % 10))
    }
}

pub fn totals(coverage: &Coverage) -> [Share; 2] {
    [0, 1].map(|which| coverage.files().map(|(_, file)| Share::of_file(file)[which]).sum())
}
