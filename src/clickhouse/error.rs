//! A failed request to ClickHouse, with the code that clients branch on.

use std::fmt;

#[derive(Clone, Debug)]
pub(crate) struct Error {
    /// ClickHouse's own code, or -1 where it gave none.
    pub(crate) code: i32,
    message: String,
}

const NO_CODE: i32 = -1;
const ACCESS_DENIED: i32 = 497;
/// `TOO_MANY_ROWS_OR_BYTES`, which ClickHouse gives when a result passes its own limit.
const TOO_LARGE: i32 = 396;
const TOO_MANY_PARTS: i32 = 252;
/// `QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING`
const ID_IS_TAKEN: i32 = 216;
const PAUSED: &str = " Or `nitrox migrate` has paused the table's writers to fill a rollup.";

/// What a value can cause: parsing and conversion, bounds and sizes, division, `throwIf`, and a constraint.
const OF_VALUES: [i32; 26] = [
    6, 26, 27, 36, 38, 41, 69, 70, 72, 117, 128, 131, 135, 153, 190, 321, 349, 376, 395, 407, 441, 467, 469, 675, 676,
    691,
];

/// What can be said of a failure with `code` to one who may not see ClickHouse's words.
pub(crate) fn meaning(code: Option<i64>) -> &'static str {
    match code.and_then(|code| i32::try_from(code).ok()) {
        Some(42 | 43 | 44 | 53 | 386) => "a function was given the wrong number or types of arguments",
        Some(184 | 215) => "a column must be in BY or inside one aggregate",
        Some(159 | 160) => "the query took too long",
        Some(241) => "the query needs too much memory",
        Some(TOO_LARGE) => "the result is too large",
        Some(code) if OF_VALUES.contains(&code) => "a function cannot take one of the values that it was given",
        _ => "the request failed; the server's log says why",
    }
}

impl Error {
    /// Whether the login lacks a right.
    pub(crate) fn is_denial(&self) -> bool {
        self.code == ACCESS_DENIED
    }

    /// Whether ClickHouse itself said so. Otherwise the statement may have run, or may still be running.
    pub(crate) fn is_answer(&self) -> bool {
        self.code != NO_CODE
    }

    /// Whether the statement did not run because another with its `query_id` is running.
    pub(crate) fn is_id_taken(&self) -> bool {
        self.code == ID_IS_TAKEN
    }

    /// Whether an insert was refused as it is while a migration has paused the table's writers.
    pub(crate) fn may_be_pause(&self) -> bool {
        self.code == TOO_MANY_PARTS && self.message.contains("max_parts_in_total")
    }

    /// Any other failure of an insert is the server's or the schema's, and no row is to blame.
    pub(crate) fn may_be_about_rows(&self) -> bool {
        OF_VALUES.contains(&self.code)
    }

    /// Whether the node gave no answer, or is too busy or about to stop, so that another might do better.
    pub(crate) fn is_the_nodes(&self) -> bool {
        const TOO_MANY_QUERIES: i32 = 202;
        const ABORTED: i32 = 236;
        [NO_CODE, TOO_MANY_QUERIES, ABORTED].contains(&self.code)
    }

    pub(super) fn new(address: &str, error: &clickhouse::error::Error) -> Self {
        let answer = if let clickhouse::error::Error::BadResponse(text) = error { Self::coded(text) } else { None };
        answer.unwrap_or_else(|| Self::failed(address, error))
    }

    /// The error that `text` states, if it is in ClickHouse's words.
    pub(super) fn coded(text: &str) -> Option<Self> {
        let digits = text.strip_prefix("Code: ")?.split(|c: char| !c.is_ascii_digit()).next()?;
        let mut error = Self { code: digits.parse().ok()?, message: text.to_owned() };
        if error.may_be_pause() {
            error.message += PAUSED;
        }
        Some(error)
    }

    pub(super) fn failed(address: &str, error: &dyn std::error::Error) -> Self {
        // The innermost cause is the one that says "connection refused".
        let causes = std::iter::successors(Some(error), |error| error.source());
        let cause = causes.last().unwrap_or(error);
        Self { code: NO_CODE, message: format!("the request to ClickHouse at {address} failed: {cause}") }
    }

    pub(crate) fn unreadable(cause: &dyn fmt::Display) -> Self {
        Self { code: NO_CODE, message: format!("ClickHouse's answer cannot be read: {cause}") }
    }

    pub(crate) fn incomplete(table: &str) -> Self {
        let causes = "`nitrox migrate` has yet to fill it for this definition, or ClickHouse has not been reached";
        Self { code: NO_CODE, message: format!("the rollup `{table}` is not known to be complete: {causes}") }
    }

    pub(super) fn unsuitable(message: String) -> Self {
        const NOT_IMPLEMENTED: i32 = 48;
        Self { code: NOT_IMPLEMENTED, message }
    }

    pub(super) fn result_too_large(limit: usize) -> Self {
        Self { code: TOO_LARGE, message: format!("the result is larger than the limit of {} MiB", limit >> 20) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
