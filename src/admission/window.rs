//! A sum over the recent past, in constant space.

use std::time::Duration;

const SLICES: usize = 10;

/// An amount counts for between nine tenths of the window and all of it, so that whoever keeps to a
/// limit is never found over it. Times are counted from any fixed moment.
pub(super) struct Window {
    slice: Duration,
    /// The number of the latest slice.
    latest: u128,
    /// The oldest first.
    sums: [u64; SLICES],
}

impl Window {
    pub(super) fn new(length: Duration) -> Self {
        Self { slice: length / SLICES as u32, latest: 0, sums: [0; SLICES] }
    }

    pub(super) fn add(&mut self, now: Duration, amount: u64) {
        self.advance(now);
        self.sums[SLICES - 1] = self.sums[SLICES - 1].saturating_add(amount);
    }

    pub(super) fn sum(&mut self, now: Duration) -> u64 {
        self.advance(now);
        self.sum_from(0)
    }

    /// How long until the sum is below `limit`, or the whole window if it never is.
    pub(super) fn wait(&mut self, now: Duration, limit: u64) -> Duration {
        self.advance(now);
        let gone = (0..SLICES).find(|gone| self.sum_from(*gone) < limit).unwrap_or(SLICES);
        let into_slice = Duration::from_nanos((now.as_nanos() % self.slice.as_nanos()) as u64);
        (self.slice * gone as u32).saturating_sub(into_slice)
    }

    fn sum_from(&self, first: usize) -> u64 {
        self.sums[first..].iter().copied().fold(0, u64::saturating_add)
    }

    fn advance(&mut self, now: Duration) {
        let latest = self.latest.max(now.as_nanos() / self.slice.as_nanos());
        let gone = (latest - self.latest).min(SLICES as u128) as usize;
        self.sums[..gone].fill(0);
        self.sums.rotate_left(gone);
        self.latest = latest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sums_the_window_and_knows_when_that_falls() {
        let (mut random, length) = (fastrand::Rng::with_seed(1), Duration::from_secs(10));
        let (mut window, mut now, mut added) = (Window::new(length), Duration::ZERO, Vec::new());
        for _ in 0..500 {
            now += Duration::from_millis(random.u64(..1500));
            let amount = random.u64(..100);
            window.add(now, amount);
            added.push((now, amount));
            let within = |age| added.iter().filter(|(at, _)| now - *at < age).map(|(_, amount)| amount).sum();
            assert!((within(length * 9 / 10)..=within(length)).contains(&window.sum(now)));

            let limit = random.u64(1..1000);
            let wait = window.wait(now, limit);
            if !wait.is_zero() {
                assert!(window.sum(now + wait - Duration::from_nanos(1)) >= limit);
            }
            now += wait;
            assert!(window.sum(now) < limit);
        }
    }
}
