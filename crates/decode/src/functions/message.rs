//! What is known of a message besides its body.

use crate::Context;

/// The Kafka partition of the message.
pub fn messagePartition(cx: &Context<'_>) -> i32 {
    cx.origin.partition
}

/// The Kafka offset of the message.
pub fn messageOffset(cx: &Context<'_>) -> i64 {
    cx.origin.offset
}

/// The Kafka timestamp of the message, or when it was posted.
pub fn messageTime(cx: &Context<'_>) -> i64 {
    cx.origin.time
}

/// The value of a Kafka header. It is null if there is no such header, as over HTTP.
pub fn messageHeader<'a>(cx: &Context<'a>, name: &str) -> Option<&'a str> {
    (cx.headers)(name).map(|bytes| cx.arena.text(&String::from_utf8_lossy(bytes)))
}

/// When the message's batch was opened, in Unix seconds.
pub fn now(cx: &Context<'_>) -> i64 {
    cx.clock
}
