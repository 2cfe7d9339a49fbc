//! Where trees live, and how their nodes are made.

use std::ops::{Deref, Range};

use bumpalo::Bump;

use crate::{Call, Expr, Lambda, Subscript};

/// Holds everything made for one query or message, and frees it all at once.
#[derive(Default)]
pub struct Arena(Bump);

impl Arena {
    /// An arena that holds `bytes` before it asks for more.
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Bump::with_capacity(bytes))
    }

    /// Frees the contents and keeps the memory.
    pub fn reset(&mut self) {
        self.0.reset();
    }

    pub fn text(&self, text: &str) -> &str {
        self.alloc_str(text)
    }

    /// One text of all the `parts`.
    pub fn concat(&self, parts: &[&str]) -> &str {
        let mut text = bumpalo::collections::String::with_capacity_in(parts.iter().map(|part| part.len()).sum(), self);
        parts.iter().for_each(|part| text.push_str(part));
        text.into_bump_str()
    }

    pub fn slice<T: Copy>(&self, items: &[T]) -> &[T] {
        self.alloc_slice_copy(items)
    }

    /// `name(args)`
    pub fn call<'a>(&'a self, name: &'a str, args: &[Expr<'a>]) -> Expr<'a> {
        self.curried(name, None, args)
    }

    /// `name(parameters)(args)`
    pub fn curried<'a>(&'a self, name: &'a str, parameters: Option<&'a [Expr<'a>]>, args: &[Expr<'a>]) -> Expr<'a> {
        Expr::Call(self.alloc(Call { name, parameters, args: self.slice(args) }))
    }

    /// `column IN tuple(values)`
    pub fn one_of<'a>(&'a self, column: Expr<'a>, values: &[Expr<'a>]) -> Expr<'a> {
        self.call("in", &[column, self.call("tuple", values)])
    }

    /// `column = value`, or `column IN tuple(values)` unless there is just one.
    pub fn restrict<'a>(&'a self, column: &'a str, values: &[Expr<'a>]) -> Expr<'a> {
        match *values {
            [value] => self.call("equals", &[Expr::Column(column), value]),
            _ => self.one_of(Expr::Column(column), values),
        }
    }

    /// `time >= start` and `time < end`, for Unix seconds.
    pub fn within<'a>(&'a self, time: Expr<'a>, range: Range<i64>) -> [Expr<'a>; 2] {
        [("greaterOrEquals", range.start), ("less", range.end)]
            .map(|(name, limit)| self.call(name, &[time, Expr::datetime(limit)]))
    }

    /// `time`, cut to a multiple of `seconds` since the epoch.
    pub fn start_of_interval<'a>(&'a self, time: Expr<'a>, seconds: u32) -> Expr<'a> {
        let width = self.call("toIntervalSecond", &[Expr::int(seconds)]);
        self.call("toStartOfInterval", &[time, width, Expr::UTC])
    }

    /// `(variables) -> body`
    pub fn lambda<'a>(&'a self, variables: &[&'a str], body: Expr<'a>) -> Expr<'a> {
        Expr::Lambda(self.alloc(Lambda { variables: self.slice(variables), body }))
    }

    /// `column[key]`
    pub fn subscript<'a>(&'a self, column: &'a str, key: &'a str) -> Expr<'a> {
        Expr::Subscript(self.alloc(Subscript { column, key }))
    }
}

impl Deref for Arena {
    type Target = Bump;

    fn deref(&self) -> &Bump {
        &self.0
    }
}
