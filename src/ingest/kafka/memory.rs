//! How the consumers of a process share the memory that it is allowed.

use std::sync::atomic::{AtomicUsize, Ordering};

/// A batch closes at this size, whatever the options say.
const MAX_BATCH_BYTES: usize = 16 << 20;
/// A batch may grow to this size, whatever the others hold.
const MIN_BATCH_BYTES: usize = 256 << 10;
const MAX_QUEUE_BYTES: usize = 16 << 20;
const MIN_QUEUE_BYTES: usize = 512 << 10;

/// The size of every batch that is open or waits for ClickHouse.
static IN_HAND: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub(super) struct Memory {
    bytes: usize,
    consumers: usize,
}

impl Memory {
    pub(super) fn new(megabytes: u32, consumers: usize) -> Self {
        Self { bytes: (megabytes as usize) << 20, consumers }
    }

    /// How much one consumer fetches ahead.
    pub(super) fn queue_bytes(self) -> usize {
        (self.bytes / 12 / self.consumers).clamp(MIN_QUEUE_BYTES, MAX_QUEUE_BYTES)
    }

    /// Whether a consumer must give up its buffers after each batch.
    pub(super) fn is_shared(self) -> bool {
        self.consumers > 1
    }

    pub(super) fn claim(self) -> Claim {
        // Buffers grow by doubling, and are copied into a block, so a batch takes up to thrice its size.
        Claim { bytes: 0, pool: self.bytes / 10, is_shared: self.is_shared() }
    }
}

/// One batch's part of [`IN_HAND`], until it is dropped.
pub(super) struct Claim {
    bytes: usize,
    pool: usize,
    is_shared: bool,
}

impl Claim {
    /// Notes the batch's size, and returns whether it may grow further.
    pub(super) fn grow_to(&mut self, bytes: usize) -> bool {
        let added = bytes.saturating_sub(self.bytes);
        self.bytes += added;
        let in_hand = IN_HAND.fetch_add(added, Ordering::Relaxed) + added;
        // A lone consumer fills the buffers of its last batch again, so the next takes no memory beside that one's.
        let used = if self.is_shared { in_hand } else { bytes };
        bytes < MIN_BATCH_BYTES || bytes < MAX_BATCH_BYTES && used < self.pool
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        IN_HAND.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
