//! The MQL grammar. No rule parses an expression twice, so time is linear in the text.

use std::cell::{Cell, OnceCell};

use super::{Formula, MAX_METRICS, SERIES, Series};
use crate::parts::{self, Parts};
use crate::snql::{MAX_DEPTH, too_deep};
use crate::{Arena, Call, Error, Expr, Literal, Real, Result};

peg::parser! {
    pub(super) grammar mql(b: &Builder<'input>) for str {
        pub rule query() -> Formula<'input> = ({ b.parts.rewind_to(&Parts::default()) }) _ f:sum() _ { f }

        rule sum() -> Formula<'input>
            = first:product() rest:(_ op:quiet!{ $(['+' | '-']) } part() _ f:product() { (op, f) })* { b.chain(first, rest) }

        rule product() -> Formula<'input>
            = first:signed() rest:(_ op:quiet!{ $(['*' | '/']) } part() _ f:signed() { (op, f) })* { b.chain(first, rest) }

        rule signed() -> Formula<'input>
            = quiet!{ "-" } _ f:operand() { b.call("negate", None, vec![f]) }
            / operand()

        rule operand() -> Formula<'input>
            = text:quiet!{ string() } { Expr::string(text).into() }
            // As in `sum(m) by (a){b:c} by (d)`: grouping may stand on either side of the filter.
            / f:target() before:by()? filter:(_ f:braces() { f })? after:by()?
              { b.narrow(f, filter.flatten(), [before, after].into_iter().flatten().flatten()) }
            / n:quiet!{ number() } { n.into() }
            / expected!("a metric, a function or a number")

        rule target() -> Formula<'input> = quiet!{ "(" } f:nested(<sum()>) ")" { f }
            / metric:quiet!{ metric() } { Series::of(metric) }
            / name:quiet!{ n:$(['a'..='z' | 'A'..='Z' | '_'] word()?) &"(" { n } }
              parameters:quiet!{ ("(" _ p:parameter() ** comma() _ ")" &"(" { p })? }
              "(" args:nested(<sum() ++ comma()>) ")"
              { b.call(name, parameters, args) }

        rule parameter() -> Expr<'input> = n:number() &(_ [',' | ')']) { n } / t:(string() / bare()) { Expr::string(t) }

        /// `type:namespace/name@unit`. Between backticks, it may hold any character.
        rule metric() -> &'input str
            = "`" name:$([^ '`']+) "`" { name }
            / $(word() ":" [^ '/' | '(' | ')' | '{' | '}' | ',' | ' ']+ "/" [^ '@' | '(' | ')' | '{' | '}' | ',']+ "@" word())

        rule by() -> Vec<&'input str>
            = _ quiet!{ "by" !word() } _ keys:("(" _ k:key() ++ comma() _ ")" { k } / k:key() { vec![k] }) { keys }

        rule braces() -> Option<Expr<'input>> = quiet!{ "{" } f:nested(<any()?>) "}" { f }

        rule any() -> Expr<'input> = all:all() ++ (_ quiet!{ ("OR" / "or") !key() } _) { b.logical("or", &all) }

        rule all() -> Expr<'input>
            = tests:test() ++ (_ quiet!{ ("," / ("AND" / "and") !key())? } _) { b.logical("and", &tests) }

        rule test() -> Expr<'input>
            = quiet!{ "(" } f:nested(<any()>) ")" { f }
            / negated:quiet!{ "!"? } key:key() _ ":" part() _ value:value() {
                let (functions, value) = value;
                b.arena.call(functions[usize::from(negated.is_some())], &[Expr::Column(key), value])
            }

        /// With the function that tests for it, and that function's negation.
        rule value() -> ([&'static str; 2], Expr<'input>) = quiet! {
            prefix:(p:bare() "*" { p } / "\"" p:$([^ '"' | '*' | '\\']+) "*\"" { p }) { (["like", "notLike"], b.pattern(prefix)) }
            / text:(string() / bare()) { (["equals", "notEquals"], Expr::string(text)) }
        }
            / quiet!{ "[" } _ items:(quiet!{ t:(string() / bare()) { Expr::string(t) } } / expected!("a value")) ++ comma() _ "]"
              { (["in", "notIn"], b.arena.call("tuple", &items)) }
            / expected!("a value")

        /// Whatever stands between a pair of brackets, counted against the limit of nesting.
        rule nested<T>(inner: rule<T>) -> T
            = part() quiet!{ here:$("") {? b.enter(here).then_some(()).ok_or("") } } t:(_ t:inner() _ { t })?
            {? b.leave(); t.ok_or("") }

        rule string() -> &'input str = "\"" raw:$(([^ '"' | '\\'] / "\\" [_])*) "\"" { b.string(raw) }
        rule bare() -> &'input str = $([c if !c.is_whitespace() && !",[]\"{}()*".contains(c)]+)
        rule number() -> Expr<'input> = n:$(['0'..='9']+ ("." ['0'..='9']+)?) { b.number(n) }
        rule key() -> &'input str = quiet!{ $((word() / ".")+) } / expected!("a tag")
        rule word() = ['a'..='z' | 'A'..='Z' | '_' | '0'..='9']+
        rule part() = quiet!{ {? b.part() } }
        rule comma() = _ "," part() _
        rule _ = quiet!{ [' ' | '\t' | '\n' | '\r']* }
    }
}

impl<'a> From<Expr<'a>> for Formula<'a> {
    fn from(expr: Expr<'a>) -> Self {
        Self { expr, series: Vec::new(), depth: 1 }
    }
}

impl<'a> Series<'a> {
    fn of(metric: &'a str) -> Formula<'a> {
        Formula { series: vec![Self { metric, aggregate: None, filter: Vec::new(), by: Vec::new() }], ..SERIES.into() }
    }
}

/// The grammar's actions.
pub(super) struct Builder<'a> {
    arena: &'a Arena,
    /// How many brackets are open.
    nesting: Cell<usize>,
    parts: Parts,
    /// The first limit that the text passes.
    excess: OnceCell<Error>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(arena: &'a Arena) -> Self {
        Self { arena, nesting: Cell::new(0), parts: Parts::default(), excess: OnceCell::new() }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.excess.get().cloned().map_or(Ok(()), Err)
    }

    fn refuse(&self, error: impl FnOnce() -> Error) -> Expr<'a> {
        self.excess.get_or_init(error);
        Expr::NULL
    }

    /// Counts a part of the query, unless it has too many.
    fn part(&self) -> std::result::Result<(), &'static str> {
        if self.parts.add() {
            return Ok(());
        }
        self.refuse(parts::too_many);
        Err("")
    }

    /// Opens a bracket, unless too many are open. One in a filter makes two levels of the tree.
    fn enter(&self, place: &str) -> bool {
        if self.nesting.get() == MAX_DEPTH / 2 {
            self.refuse(|| Error::new(format!("brackets nest deeper than the limit of {}", MAX_DEPTH / 2)).at(place));
            return false;
        }
        self.nesting.update(|nesting| nesting + 1);
        true
    }

    fn leave(&self) {
        self.nesting.update(|nesting| nesting - 1);
    }

    fn chain(&self, first: Formula<'a>, rest: Vec<(&'a str, Formula<'a>)>) -> Formula<'a> {
        let apply = |left, (sign, right)| self.call(crate::operators::arithmetic(sign), None, vec![left, right]);
        rest.into_iter().fold(first, apply)
    }

    /// The first function around a metric is its aggregate. Any other works on results.
    fn call(&self, name: &'a str, parameters: Option<Vec<Expr<'a>>>, mut args: Vec<Formula<'a>>) -> Formula<'a> {
        let parameters = parameters.map(|parameters| self.arena.slice(&parameters));
        if let [Formula { expr: SERIES, series, .. }] = &mut args[..]
            && let [Series { aggregate: aggregate @ None, .. }] = &mut series[..]
        {
            *aggregate = Some(Call { name, parameters, args: &[] });
            return args.remove(0);
        }
        let exprs: Vec<_> = args.iter().map(|arg| arg.expr).collect();
        let depth = 1 + args.iter().map(|arg| arg.depth).max().unwrap_or(0);
        let series: Vec<_> = args.into_iter().flat_map(|arg| arg.series).collect();
        match series.get(MAX_METRICS) {
            Some(extra) => {
                self.refuse(|| Error::new(format!("a formula can have {MAX_METRICS} metrics")).at(extra.metric)).into()
            }
            None if depth > MAX_DEPTH => self.refuse(|| too_deep().at(name)).into(),
            None => Formula { expr: self.arena.curried(name, parameters, &exprs), series, depth },
        }
    }

    /// Applies a filter and a grouping to every series in `formula`.
    fn narrow(
        &self,
        mut formula: Formula<'a>,
        filter: Option<Expr<'a>>,
        by: impl Iterator<Item = &'a str>,
    ) -> Formula<'a> {
        let by: Vec<_> = by.collect();
        for series in &mut formula.series {
            series.filter.extend(filter);
            series.by.extend(&by);
        }
        formula
    }

    fn logical(&self, name: &'static str, operands: &[Expr<'a>]) -> Expr<'a> {
        if let [only] = operands { *only } else { self.arena.call(name, operands) }
    }

    /// What `LIKE` needs to match the texts that start with `prefix`.
    fn pattern(&self, prefix: &str) -> Expr<'a> {
        let escaped = prefix.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
        Expr::string(self.arena.text(&(escaped + "%")))
    }

    /// Only a quote is escaped.
    fn string(&self, raw: &'a str) -> &'a str {
        if raw.contains(r#"\""#) { self.arena.text(&raw.replace(r#"\""#, "\"")) } else { raw }
    }

    fn number(&self, text: &'a str) -> Expr<'a> {
        match text.parse().ok().filter(|number: &f64| number.is_finite()) {
            Some(number) => Expr::Literal(Literal::Float(Real(number))),
            None => self.refuse(|| Error::new("this number is too large").at(text)),
        }
    }
}
