//! What a path or an expression cannot say about a replay.

/// The UUID whose lower half is `number`.
pub(crate) fn uuid_of_number(number: u64) -> String {
    format!("{number:032x}")
}
