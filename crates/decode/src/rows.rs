//! The rows of a message that makes many.

use crate::{Columns, Fate, Invalid, Result};

/// Each row repeats what the message says once, so a small message could otherwise fill the memory.
const MOST_MEBIBYTES: usize = 64;

#[derive(Default)]
pub struct RowCount {
    rows: usize,
    /// The size of the columns with the first row in them.
    first_bytes: usize,
}

impl RowCount {
    pub fn is_zero(&self) -> bool {
        self.rows == 0
    }

    /// Counts the row that was just appended to `columns`.
    pub fn add(&mut self, columns: &mut dyn Columns) -> Result<()> {
        let bytes = columns.bytes();
        if self.is_zero() {
            self.first_bytes = bytes;
        }
        self.rows += 1;
        if bytes - self.first_bytes > MOST_MEBIBYTES << 20 {
            return Err(Invalid::new(format!("the message makes more than {MOST_MEBIBYTES} MiB of rows")));
        }
        Ok(())
    }

    pub fn fate(self) -> Fate {
        if self.is_zero() { Fate::Skipped } else { Fate::Rows(self.rows) }
    }
}
