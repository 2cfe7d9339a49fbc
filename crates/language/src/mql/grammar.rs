//! The MQL grammar. No rule parses an expression twice, so time is linear in the text.

use super::builder::Builder;
use super::{Formula, Series};
use crate::Expr;

peg::parser! {
    pub(super) grammar mql(b: &Builder<'input>) for str {
        pub rule query() -> Formula<'input> = ({ b.begin() }) _ f:sum() _ { f }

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
