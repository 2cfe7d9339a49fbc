//! The grammar's actions: they make nodes, and note the mistakes that syntax alone cannot show.

use std::cell::{Cell, OnceCell};

use jiff::tz::TimeZone;
use peg::error::ParseError;
use peg::str::LineCol;

use super::advice::advice;
use super::{Bindings, MAX_DEPTH};
use crate::size::{self, Parts};
use crate::{Aliased, Arena, Call, Error, Expr, Literal, Output, Real, Result, Subscript, operators, syntax_error};

/// Each use of a variable is looked for among those of the lambdas around it.
const MOST_VARIABLES: usize = 16;

/// An expression, with what the grammar must remember about how it was written.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub(super) expr: Expr<'a>,
    /// The operator, if this is a comparison or is made of comparisons with `AND` and `OR`.
    comparison: Option<&'a str>,
    depth: usize,
}

impl<'a> From<Expr<'a>> for Term<'a> {
    fn from(expr: Expr<'a>) -> Self {
        Self { expr, comparison: None, depth: 1 }
    }
}

pub(super) struct Builder<'a> {
    pub(super) arena: &'a Arena,
    text: &'a str,
    pub(super) bindings: Bindings<'a>,
    pub(super) zone: Option<TimeZone>,
    /// The bytes that parameters have stood for so far, until one fails.
    bound: Cell<Option<usize>>,
    /// How many brackets are open.
    nesting: Cell<usize>,
    parts: &'a Parts,
    parts_before: Parts,
    /// Whether parsing failed because a limit was passed.
    stopped: Cell<bool>,
    /// The first mistake. Parsing goes on past it, since the grammar has no way to stop.
    mistake: OnceCell<Error>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(arena: &'a Arena, text: &'a str, parts: &'a Parts) -> Self {
        let (bindings, zone, bound, nesting, stopped, mistake) = Default::default();
        Self { arena, text, bindings, zone, bound, nesting, parts, parts_before: parts.clone(), stopped, mistake }
    }

    pub(super) fn begin(&self) {
        self.parts.rewind_to(&self.parts_before);
        self.bound.set(Some(0));
    }

    /// Counts a part of the query, unless it has too many.
    pub(super) fn part(&self) -> std::result::Result<(), &'static str> {
        if self.parts.add() {
            return Ok(());
        }
        self.stopped.set(true);
        self.report(size::too_many);
        Err("")
    }

    pub(super) fn finish<T>(&self, parsed: std::result::Result<T, ParseError<LineCol>>) -> Result<T> {
        match (parsed, self.mistake.get()) {
            (Ok(tree), None) => Ok(tree),
            // After bad syntax, other mistakes may be no more than the parser's misreading.
            (Err(error), _) if !self.stopped.get() => Err(syntax_error::explain(self.text, &error, advice)),
            (_, mistake) => Err(mistake.cloned().unwrap_or_else(too_deep)),
        }
    }

    pub(super) fn report(&self, mistake: impl FnOnce() -> Error) {
        self.mistake.get_or_init(mistake);
    }

    pub(super) fn slice(&self, start: usize, end: usize) -> &'a str {
        &self.text[start..end]
    }

    /// Opens a bracket, unless too many are open.
    pub(super) fn enter(&self, position: usize) -> bool {
        let allowed = self.nesting.get() < MAX_DEPTH;
        if allowed {
            self.nesting.update(|nesting| nesting + 1);
        } else {
            self.stopped.set(true);
            self.report(|| too_deep().at(self.slice(position, position)));
        }
        allowed
    }

    pub(super) fn leave(&self) {
        self.nesting.update(|nesting| nesting - 1);
    }

    fn node(&self, expr: Expr<'a>, children: &[Term<'a>], place: &'a str) -> Term<'a> {
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            self.report(|| too_deep().at(place));
            return Expr::NULL.into();
        }
        Term { expr, comparison: None, depth }
    }

    fn values(&self, terms: &[Term<'a>]) -> &'a [Expr<'a>] {
        self.arena.alloc_slice_fill_iter(terms.iter().map(|term| self.value(*term)))
    }

    /// A term that stands where a value belongs.
    pub(super) fn value(&self, term: Term<'a>) -> Expr<'a> {
        if let Some(operator) = term.comparison {
            let function = term.expr.call().map_or("equals", |(name, _)| name);
            self.report(|| {
                Error::new(format!("`{operator}` can stand only in WHERE and HAVING"))
                    .at(operator)
                    .hint(format!("here, call the function `{function}(...)`"))
            });
        }
        term.expr
    }

    /// A term that stands where a condition belongs. `place` is its text.
    pub(super) fn condition(&self, term: Term<'a>, place: &'a str) -> Expr<'a> {
        if term.comparison.is_none() {
            self.report(|| {
                Error::new("a condition needs an operator")
                    .at(place)
                    .hint("to test that something is true, add `= 1`".to_owned())
            });
        }
        term.expr
    }

    /// `AND` or `OR` over operands, each with its text. It is one node however long the chain.
    pub(super) fn logical(
        &self,
        name: &'static str,
        first: (Term<'a>, &'a str),
        rest: &[(&'a str, (Term<'a>, &'a str))],
    ) -> Term<'a> {
        let Some(&(operator, _)) = rest.first() else { return first.0 };
        let operands = std::iter::once(first).chain(rest.iter().map(|(_, operand)| *operand));
        let args = self.arena.alloc_slice_fill_copy(1 + rest.len(), Expr::NULL);
        let mut deepest = first.0;
        for (arg, (term, place)) in args.iter_mut().zip(operands) {
            *arg = self.condition(term, place);
            if term.depth > deepest.depth {
                deepest = term;
            }
        }
        let term = self.node(Expr::Call(self.arena.alloc(Call { name, parameters: None, args })), &[deepest], operator);
        Term { comparison: Some(operator), ..term }
    }

    /// A call of `name`, written as `operator`.
    pub(super) fn operator(&self, name: &'a str, operator: &'a str, args: &[Term<'a>]) -> Term<'a> {
        let call = Call { name, parameters: None, args: self.values(args) };
        self.node(Expr::Call(self.arena.alloc(call)), args, operator)
    }

    pub(super) fn comparison(&self, name: &'a str, operator: &'a str, args: &[Term<'a>]) -> Term<'a> {
        Term { comparison: Some(operator), ..self.operator(name, operator, args) }
    }

    /// Arithmetic of one precedence, which associates to the left.
    pub(super) fn chain(&self, first: Term<'a>, rest: Vec<(&'a str, Term<'a>)>) -> Term<'a> {
        rest.into_iter()
            .fold(first, |left, (sign, right)| self.operator(operators::arithmetic(sign), sign, &[left, right]))
    }

    pub(super) fn call(&self, name: &'a str, first: &[Term<'a>], second: Option<Vec<Term<'a>>>) -> Term<'a> {
        match (name, first, second) {
            ("toDateTime", &[value], None) => self.datetime(name, value),
            (_, [], None) if let Some(time) = self.clock(name) => time,
            (_, _, None) => self.operator(name, name, first),
            (_, _, Some(args)) => {
                let expr = self.arena.curried(name, Some(self.values(first)), self.values(&args));
                self.node(expr, &[first, &args].concat(), name)
            }
        }
    }

    pub(super) fn lambda(&self, variables: &[&'a str], body: Term<'a>) -> Term<'a> {
        if let Some(extra) = variables.get(MOST_VARIABLES) {
            self.report(|| Error::new(format!("a lambda can have {MOST_VARIABLES} variables")).at(extra));
        }
        self.node(self.arena.lambda(variables, self.value(body)), &[body], variables[0])
    }

    pub(super) fn aliased(&self, term: Term<'a>, alias: Option<&'a str>) -> Term<'a> {
        let Some(alias) = alias else { return term };
        let aliased = self.arena.alloc(Aliased { expr: self.value(term), alias });
        self.node(Expr::Aliased(aliased), &[term], alias)
    }

    pub(super) fn output(&self, term: Term<'a>, text: &'a str) -> Output<'a> {
        match self.value(term) {
            expr @ Expr::Aliased(aliased) => Output { name: aliased.alias, expr },
            expr => Output { name: text, expr },
        }
    }

    /// The value for `written`, which is like `$name`.
    pub(super) fn parameter(&self, written: &'a str) -> Expr<'a> {
        // After a failure the tree is of no use, and a limit may have been passed.
        let Some(used) = self.bound.take() else { return Expr::NULL };
        let bind = || {
            let value = self.bindings.value(self.arena, written)?;
            let used = self.bindings.charge(used, value).map_err(|error| error.at(written))?;
            let fits = value.list().unwrap_or_default().iter().all(|_| self.parts.add());
            self.bound.set(fits.then_some(used));
            if fits { Ok(value) } else { Err(size::too_many()) }
        };
        bind().unwrap_or_else(|error| {
            self.report(|| error);
            Expr::NULL
        })
    }

    /// A key of `ORDER BY`, where a number would name a column. `place` is its text.
    pub(super) fn sort_key(&self, term: Term<'a>, place: &'a str) -> Expr<'a> {
        if matches!(term.expr, Expr::Literal(_))
            && place.trim_start_matches(|c: char| c == '(' || c.is_whitespace()).starts_with('$')
        {
            self.report(|| Error::new("a parameter is a value, and cannot name a column to sort by").at(place));
        }
        self.value(term)
    }

    pub(super) fn subscript(&self, column: &'a str, written: &'a str) -> Expr<'a> {
        let key = if written.starts_with('$') { self.parameter(written).as_str().unwrap_or_default() } else { written };
        if !Subscript::is_key(key) {
            self.report(|| {
                Error::new("a key in brackets has no quotes, only letters, digits and `_ . : -`").at(written).hint(
                    format!(
                        "for any other key, write \
                         `arrayElement({column}.value, indexOf({column}.key, '...'))`"
                    ),
                )
            });
        }
        self.arena.subscript(column, key)
    }

    pub(super) fn number(&self, text: &'a str) -> Literal<'a> {
        if let Ok(integer) = text.parse::<i64>() {
            return Literal::Int(integer.into());
        }
        if let Ok(integer) = text.parse::<u64>() {
            return Literal::Int(integer.into());
        }
        let float = text.parse().ok().filter(|float: &f64| float.is_finite());
        float.map(|float| Literal::Float(Real(float))).unwrap_or_else(|| {
            self.report(|| Error::new("this number is too large").at(text));
            Literal::Null
        })
    }

    /// A whole number that a clause needs, within `range`.
    pub(super) fn count(&self, clause: &str, text: &'a str, range: std::ops::RangeInclusive<u64>) -> u64 {
        let count = match text.starts_with('$') {
            true => self.parameter(text).as_int().and_then(|count| count.try_into().ok()),
            false => text.parse().ok(),
        };
        count.filter(|count| range.contains(count)).unwrap_or_else(|| {
            let (least, most) = (range.start(), range.end());
            self.report(|| Error::new(format!("{clause} takes a whole number from {least} to {most}")).at(text));
            *least
        })
    }

    pub(super) fn sample(&self, text: &'a str) -> f64 {
        match self.number(text) {
            Literal::Float(Real(rate)) if rate > 0.0 => rate,
            _ => {
                self.report(|| {
                    Error::new("SAMPLE takes a positive number with a decimal point")
                        .at(text)
                        .hint("write a share like `0.1`, or a row count like `1000.0`".to_owned())
                });
                1.0
            }
        }
    }

    /// The value of a string literal whose text between the quotes is `raw`.
    pub(super) fn string(&self, raw: &'a str) -> &'a str {
        if !raw.contains('\\') {
            return raw;
        }
        let (mut value, mut rest) = (String::with_capacity(raw.len()), raw);
        while let Some((before, after)) = rest.split_once('\\') {
            value.push_str(before);
            let octal = (after.get(..3))
                .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))
                .and_then(|digits| u8::from_str_radix(digits, 8).ok());
            let (character, length) = match (octal, after.bytes().next().unwrap_or(b'\\')) {
                (Some(code), _) => (code, 3),
                (_, same @ (b'\\' | b'\'')) => (same, 1),
                (_, b'n') => (b'\n', 1),
                (_, b't') => (b'\t', 1),
                (_, b'r') => (b'\r', 1),
                (_, b'a') => (7, 1),
                (_, b'b') => (8, 1),
                (_, b'v') => (11, 1),
                (_, b'f') => (12, 1),
                (_, other) => {
                    if other.is_ascii_alphabetic() {
                        let escape = &rest[before.len()..before.len() + 2];
                        self.report(|| {
                            Error::new(format!("`{escape}` is not an escape"))
                                .at(escape)
                                .hint(format!("for a backslash, write `\\{escape}`"))
                        });
                    }
                    // The backslash stays before punctuation, so that LIKE can see `\%`.
                    (b'\\', 0)
                }
            };
            value.push(character.into());
            rest = after.get(length..).unwrap_or_default();
        }
        self.arena.text(&(value + rest))
    }
}

pub(crate) fn too_deep() -> Error {
    Error::new(format!("the query nests deeper than the limit of {MAX_DEPTH} levels"))
        .hint("each operator in a chain of arithmetic counts as a level".to_owned())
}
