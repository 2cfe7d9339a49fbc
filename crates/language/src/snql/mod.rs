//! SnQL: text in, [`Query`] out.

mod advice;
mod bindings;
mod builder;
mod grammar;
mod times;

pub use bindings::Bindings;
use builder::Builder;
pub(crate) use builder::too_deep;

use jiff::tz::TimeZone;

use crate::size::Parts;
use crate::{Arena, Error, Expr, Query, Result};

/// The deepest that calls, parentheses, subqueries and chains of arithmetic may nest. The parser
/// holds to it so that code which walks a tree may recurse.
pub const MAX_DEPTH: usize = 200;

/// The stack that a thread needs to parse and walk the deepest query, in an unoptimized build too.
pub const STACK_BYTES: usize = 16 << 20;

/// A query, and the clauses that only the outermost can have.
pub struct Statement<'a> {
    pub query: Query<'a>,
    pub zone: Option<TimeZone>,
    /// The word `FILL`, if it is there.
    pub fill: Option<&'a str>,
}

impl<'a> From<Query<'a>> for Statement<'a> {
    fn from(query: Query<'a>) -> Self {
        Self { query, zone: None, fill: None }
    }
}

/// Parses the query of a request.
pub fn parse_statement<'a>(arena: &'a Arena, text: &'a str, bindings: Bindings<'a>) -> Result<Statement<'a>> {
    let parse = |zone| {
        let mut builder = Builder::new(arena, text, arena.alloc(Parts::default()));
        (builder.bindings, builder.zone) = (bindings, zone);
        builder.finish(grammar::snql::statement(text, &builder))
    };
    // The zone is named last, and decides what the times before it mean.
    parse(None).and_then(|statement| if statement.zone.is_some() { parse(statement.zone) } else { Ok(statement) })
}

/// Parses a query that stands by itself, as a subscription's does.
pub fn parse_query<'a>(arena: &'a Arena, text: &'a str) -> Result<Query<'a>> {
    match parse_statement(arena, text, Bindings::default())? {
        Statement { query, zone: None, fill: None } => Ok(query),
        _ => Err(Error::new("this query can have neither TIMEZONE nor FILL")),
    }
}

/// Parses one expression or condition, as definitions hold them.
pub fn parse_expression<'a>(arena: &'a Arena, text: &'a str) -> Result<Expr<'a>> {
    parse_piece(arena, text, arena.alloc(Parts::default()))
}

/// Parses one of a query's many expressions, which all count towards its `parts`.
pub(crate) fn parse_piece<'a>(arena: &'a Arena, text: &'a str, parts: &'a Parts) -> Result<Expr<'a>> {
    let builder = Builder::new(arena, text, parts);
    builder.finish(grammar::snql::standalone(text, &builder))
}

#[cfg(test)]
mod tests;
