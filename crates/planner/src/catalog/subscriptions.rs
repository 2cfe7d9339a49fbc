//! What an entity's subscriptions may ask, and when they run.

#[derive(Clone, Copy, Debug)]
pub struct Subscriptions<'a> {
    /// The storage whose messages the entity reads, and whose ingestion is waited for.
    pub fed_by: usize,
    pub result_topic: Option<&'a str>,
    /// The field of a request that holds each of the entity's tenant columns, in their order.
    pub tenant_fields: &'a [&'a str],
    /// How many seconds past a window's end ingestion must be.
    pub delay: u32,
    /// How many seconds a partition must be quiet for time to move on without it.
    pub grace: u32,
    /// The shortest window and resolution, in seconds.
    pub shortest: u32,
    pub most_columns: usize,
    pub by: By,
}

/// What may stand in `BY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Anything,
    /// What `WHERE` restricts to listed integers.
    Listed,
    Nothing,
}
