//! A query sorted by time reads its range a window at a time, until it has its rows. Rows that tie
//! share their time and so their window, and the windows' results in turn are the single query's.

use std::ops::Range;

use nitrox_language::{Clauses, Expr};

use super::Piece;

const FIRST_WIDTH: i64 = 3600;
/// How much wider a window is than an empty one before it.
const GROWTH: u64 = 10;
/// Rows before the offset are fetched and dropped, so a long way in the single query is cheaper.
const MOST_OFFSET: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Windows {
    /// What has not been read.
    start: i64,
    end: i64,
    descending: bool,
    /// In seconds. Zero before the first window.
    width: i64,
    /// How many rows are still needed, counting those of the offset.
    wanted: u64,
    /// How many of the rows that the windows give are dropped from the front.
    pub offset: u64,
}

impl Windows {
    pub(super) fn new(range: Range<i64>, time: Expr<'_>, clauses: &Clauses<'_>) -> Option<Self> {
        let (order, offset) = (clauses.order_by.first()?, clauses.offset);
        let wanted = clauses.limit.filter(|limit| *limit > 0 && offset < MOST_OFFSET)? + offset;
        let windows =
            Self { start: range.start, end: range.end, descending: order.descending, width: 0, wanted, offset };
        (order.expr == time && range.end - range.start > 2 * FIRST_WIDTH).then_some(windows)
    }

    /// The next window, if one is needed, given how many rows the last one `found`.
    pub fn next(&mut self, found: u64) -> Option<Piece> {
        self.wanted = self.wanted.saturating_sub(found);
        if self.wanted == 0 || self.start == self.end {
            return None;
        }
        // Twice what should be enough, since a further window costs more than a wider one.
        let growth = if found == 0 { GROWTH } else { 2 * self.wanted.div_ceil(found) };
        self.width = self.width.saturating_mul(growth as i64).max(FIRST_WIDTH).min(self.end - self.start);
        let (start, end) =
            if self.descending { (self.end - self.width, self.end) } else { (self.start, self.start + self.width) };
        (self.start, self.end) = if self.descending { (self.start, start) } else { (end, self.end) };
        Some(Piece::Window { start, end, rows: self.wanted })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_tile_the_range_in_few_steps() {
        for (descending, found) in [(true, 0), (true, 1), (false, 0), (false, 30)] {
            let (start, end) = (5, 90 * 86_400);
            let mut windows = Windows { start, end, descending, width: 0, wanted: 1000, offset: 0 };
            let mut pieces = vec![windows.next(0).unwrap()];
            pieces.extend(std::iter::from_fn(|| windows.next(found)));
            assert!(pieces.len() <= 5, "{pieces:?}");
            if descending {
                pieces.reverse();
            }
            let reached = pieces.iter().try_fold(start, |reached, piece| match *piece {
                Piece::Window { start, end, .. } if start == reached => Some(end),
                _ => None,
            });
            assert_eq!(reached, Some(end), "{pieces:?}");
        }
    }
}
