//! Turns the parser's "expected one of" into a message for people.

use peg::error::ParseError;
use peg::str::LineCol;

use crate::{Error, closest};

/// What people bring from SQL, and what SnQL has in its place.
const HABITS: [(&str, &str); 13] = [
    ("*", "there is no `*`: name the columns, and count rows with `count()`"),
    ("DISTINCT", "there is no DISTINCT: group with `BY`, or count with `uniq(...)`"),
    ("FROM", "a query names its entity first: `MATCH (entity) SELECT ...`"),
    ("GROUP", "group with `BY`, straight after the SELECT list"),
    ("BETWEEN", "there is no BETWEEN: write `x >= a AND x < b`"),
    ("NOT", "negate with `!=`, `NOT IN`, `NOT LIKE` or `not(...) = 1`"),
    ("CASE", "there is no CASE: call `if(...)` or `multiIf(...)`"),
    ("%", "there is no `%`: call `modulo(a, b)`"),
    ("\"", "strings take single quotes"),
    ("[", "write a list as `array(1, 2)`"),
    ("-", "only numbers take a sign: call `negate(...)`"),
    ("=", "compare with a single `=`"),
    (">", "write \"not equal\" as `!=`"),
];

const CLAUSES: [&str; 9] = ["SELECT", "BY", "WHERE", "HAVING", "ORDER", "LIMIT", "OFFSET", "GRANULARITY", "TOTALS"];

const CLAUSE_ORDER: &str = "clauses come in this order: MATCH, SELECT, BY, ARRAY JOIN, WHERE, \
                            HAVING, ORDER BY, LIMIT n BY, LIMIT, OFFSET, GRANULARITY, TOTALS";

pub(super) fn explain(text: &str, error: &ParseError<LineCol>) -> Error {
    let rest = &text[error.location.offset..];
    let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let length = word.len().max(rest.chars().next().map_or(0, char::len_utf8));
    let found = &rest[..rest.floor_char_boundary(length.min(40))];

    let expected: Vec<_> = error.expected.tokens().filter(|token| !token.is_empty()).collect();
    let mut choices: Vec<_> = expected.iter().map(|token| describe(token)).collect();
    choices.sort_by_key(|choice| choice == "the end");
    let last = choices.pop().unwrap_or_default();
    let choices = if choices.is_empty() { last } else { choices.join(", ") + " or " + &last };
    let shown = if found.is_empty() { "the end".to_owned() } else { format!("`{found}`") };

    let is_found = |known: &str| known.eq_ignore_ascii_case(found);
    let habit = HABITS.iter().find(|(habit, _)| is_found(habit)).map(|(_, advice)| *advice);
    let misplaced = CLAUSES.into_iter().any(is_found) && !expected.contains(&"an expression");
    let keywords = expected.iter().copied().filter(|token| token.starts_with(char::is_uppercase));
    let hint = (habit.or(misplaced.then_some(CLAUSE_ORDER)).map(str::to_owned))
        .or_else(|| closest(word, keywords).map(|keyword| format!("did you mean `{keyword}`?")));
    Error::new(format!("expected {choices}, found {shown}")).at(found).hint(hint)
}

fn describe(token: &str) -> String {
    match token {
        "EOF" => "the end".to_owned(),
        _ => token.replace('"', "`"),
    }
}
