//! Turns the parser's "expected one of" into a message for people.

use peg::error::ParseError;
use peg::str::LineCol;

use crate::{Error, closest};

/// `advice` gets what was found and what was expected, and knows the language's common mistakes.
pub(crate) fn explain(
    text: &str,
    error: &ParseError<LineCol>,
    advice: fn(&str, &[&str]) -> Option<&'static str>,
) -> Error {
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

    let keywords = expected.iter().copied().filter(|token| token.starts_with(char::is_uppercase));
    let hint = advice(found, &expected)
        .map(str::to_owned)
        .or_else(|| closest(word, keywords).map(|keyword| format!("did you mean `{keyword}`?")));
    Error::new(format!("expected {choices}, found {shown}")).at(found).hint(hint)
}

fn describe(token: &str) -> String {
    match token {
        "EOF" => "the end".to_owned(),
        _ => token.replace('"', "`"),
    }
}
