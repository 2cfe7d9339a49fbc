//! SnQL: text in, [`Query`] out.

mod advice;
mod builder;
mod grammar;

use builder::Builder;
pub(crate) use builder::too_deep;

use crate::parts::Parts;
use crate::{Arena, Expr, Query, Result};

/// The deepest that calls, parentheses, subqueries and chains of arithmetic may nest. The parser
/// holds to it so that code which walks a tree may recurse.
pub const MAX_DEPTH: usize = 200;

/// The stack that a thread needs to parse and walk the deepest query, in an unoptimized build too.
pub const STACK_BYTES: usize = 16 << 20;

pub fn parse_query<'a>(arena: &'a Arena, text: &'a str) -> Result<Query<'a>> {
    let builder = Builder::new(arena, text, arena.alloc(Parts::default()));
    builder.finish(grammar::snql::statement(text, &builder))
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
