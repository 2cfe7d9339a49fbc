//! How far one subscription has come.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    /// No window that ends before these Unix seconds is still to be run.
    pub(super) next: i64,
    /// How many windows were skipped as stale.
    pub(super) skipped: u64,
    /// Why the last try failed, if it did.
    pub(super) error: String,
}

impl State {
    /// Skips the windows that end before `time`, and returns how many. `next` must be the end of one.
    pub(super) fn skip_to(&mut self, time: i64, resolution: i64) -> u64 {
        let count = (time - self.next + resolution - 1).div_euclid(resolution).max(0);
        self.next += count * resolution;
        self.skipped += count.unsigned_abs();
        count.unsigned_abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_windows_that_end_earlier_are_skipped() {
        for (time, skipped, next) in [(0, 0, 600), (600, 0, 600), (601, 1, 660), (720, 2, 720)] {
            let mut state = State { next: 600, ..State::default() };
            assert_eq!((state.skip_to(time, 60), state.skipped, state.next), (skipped, skipped, next));
        }
    }
}
