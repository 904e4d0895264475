//! The bytes that one chart may unpack to, over all its nested archives.

use super::pool::Pool;
use crate::{Error, Limit, Limits, Location, Result};

/// What an entry costs beside its contents, as in a tar. It bounds a flood of empty files.
const ENTRY_BYTES: u64 = 512;

pub(super) struct Allowance<'a> {
    pub limits: &'a Limits,
    /// Where unpacked files are kept, if not in their archive's buffer.
    pub pool: Option<&'static Pool>,
    spent: usize,
}

impl<'a> Allowance<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Allowance { limits, pool: None, spent: 0 }
    }

    /// For a chart that a caller is handed, and may keep.
    pub fn pooled(limits: &'a Limits) -> Self {
        Allowance { pool: Pool::for_next_chart(), ..Allowance::new(limits) }
    }

    pub fn spent(&self) -> usize {
        self.spent
    }

    pub fn left(&self) -> usize {
        self.limits.size(Limit::ChartBytes) - self.spent
    }

    pub fn spend(&mut self, bytes: usize, file: &str) -> Result<()> {
        self.limits.check_cancelled()?;
        if bytes > self.left() {
            return Err(self.exceeded(file));
        }
        self.spent += bytes;
        Ok(())
    }

    pub fn spend_on_entry(&mut self, length: u64, file: &str) -> Result<()> {
        self.spend(usize::try_from(length.saturating_add(ENTRY_BYTES)).unwrap_or(usize::MAX), file)
    }

    pub fn exceeded(&self, file: &str) -> Error {
        let most = self.limits.get(Limit::ChartBytes);
        Error::limit(Limit::ChartBytes, format!("the chart unpacks to more than {most} bytes"))
            .at(Location::file(file))
    }
}
