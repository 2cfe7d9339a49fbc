//! A message, whichever way it came.

use std::panic::catch_unwind;

use nitrox_decode::Origin;
use rdkafka::message::{BorrowedHeaders, BorrowedMessage, Header, Headers, Message as _};

pub(crate) struct Message<'a> {
    /// Tells it from all others, and is the same each time that it is read.
    pub(crate) id: u64,
    pub(crate) payload: &'a [u8],
    pub(crate) origin: Origin,
    /// Empty for a message that did not come from Kafka.
    pub(crate) topic: &'a str,
}

/// What else Kafka has of a message. It is looked up only for one that is set aside, or for a rule on a header.
#[derive(Default)]
pub(crate) struct Extras<'a> {
    pub(crate) key: &'a [u8],
    pub(crate) headers: Option<&'a BorrowedHeaders>,
}

impl<'a> Extras<'a> {
    pub(super) fn of(polled: &'a BorrowedMessage<'_>) -> Self {
        Self { key: polled.key().unwrap_or_default(), headers: polled.headers() }
    }

    pub(super) fn header(&self, name: &str) -> Option<&'a [u8]> {
        self.headers().find(|header| header.key == name)?.value
    }

    /// Leaves out any whose name is not UTF-8, on which the Kafka crate panics.
    pub(super) fn headers(&self) -> impl Iterator<Item = Header<'a, &'a [u8]>> + use<'a> {
        let each = |all: &'a BorrowedHeaders| (0..all.count()).filter_map(|at| catch_unwind(|| all.get(at)).ok());
        self.headers.into_iter().flat_map(each)
    }
}

/// A quick hash that is the same in every build, as the standard library's is not.
pub(super) fn mix(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(0, |hash: u64, number| {
        let product = u128::from(hash.wrapping_add(0x2545_f491_4f6c_dd1d) ^ number) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    })
}
