//! A mistake in a query or an expression, as data: what, where, and how to fix it.

use std::fmt;
use std::ops::Range;

use crate::Expr;

pub type Result<T> = std::result::Result<T, Error>;

/// Names in a tree are slices of the text that was parsed, so their addresses say where they stand
/// and nodes carry no spans. An error keeps the addresses of the names it is about, and
/// [`Error::span`] picks the first that lies in the text.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    hint: Option<String>,
    addresses: Vec<Range<usize>>,
    is_forbidden: bool,
}

/// How many names of an expression are tried: rewrites put a few of their own before the user's.
const NAMES_TRIED: usize = 16;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), hint: None, addresses: Vec::new(), is_forbidden: false }))
    }

    /// Points at `name`, if it is a slice of the parsed text.
    #[must_use]
    pub fn at(mut self, name: &str) -> Self {
        let start = name.as_ptr().addr();
        self.0.addresses.push(start..start + name.len());
        self
    }

    /// Points at the first thing in `expr` that the user typed.
    #[must_use]
    pub fn near(self, expr: Expr<'_>) -> Self {
        expr.walk().filter_map(Expr::spelling).take(NAMES_TRIED).fold(self, Self::at)
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.0.hint = hint.into().or(self.0.hint);
        self
    }

    /// Says what was being done when the mistake was found.
    #[must_use]
    pub fn prefixed(mut self, prefix: &str) -> Self {
        self.0.message.insert_str(0, prefix);
        self
    }

    /// Says that the fault is in who asks.
    #[must_use]
    pub fn forbidden(mut self) -> Self {
        self.0.is_forbidden = true;
        self
    }

    pub fn is_forbidden(&self) -> bool {
        self.0.is_forbidden
    }

    /// The bytes of `text` that the error is about.
    pub fn span(&self, text: &str) -> Option<Range<usize>> {
        let base = text.as_ptr().addr();
        let inside = |place: &&Range<usize>| place.start >= base && place.end <= base + text.len();
        self.0.addresses.iter().find(inside).map(|place| place.start - base..place.end - base)
    }

    pub fn position(&self, text: &str) -> Option<Position> {
        self.span(text).map(|span| Position::of(text, span))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.0.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {}

/// A place in a text, ready to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The line, cut to the neighbourhood of the place if it is long.
    pub excerpt: String,
    /// Carets that stand under the place when printed below `excerpt`.
    pub marker: String,
}

impl Position {
    /// Characters shown on each side of the place's start.
    const CONTEXT: usize = 80;

    pub fn of(text: &str, span: Range<usize>) -> Self {
        let (before, after) = text.split_at(span.start);
        let lead = before.rsplit('\n').next().unwrap_or_default();
        let rest = after.lines().next().unwrap_or_default();
        let column = lead.chars().count();
        let hidden = column.saturating_sub(Self::CONTEXT);
        let ellipsis = |cut: bool| if cut { "..." } else { "" };

        let mut excerpt = ellipsis(hidden > 0).to_owned();
        let indent = excerpt.len() + column - hidden;
        excerpt.extend(lead.chars().skip(hidden).chain(rest.chars().take(Self::CONTEXT)));
        excerpt.push_str(ellipsis(rest.chars().nth(Self::CONTEXT).is_some()));
        let width = rest.char_indices().take_while(|(at, _)| *at < span.len()).count();
        Self {
            line: before.matches('\n').count() + 1,
            column: column + 1,
            excerpt: excerpt.replace('\t', " "),
            marker: " ".repeat(indent) + &"^".repeat(width.clamp(1, Self::CONTEXT)),
        }
    }
}
