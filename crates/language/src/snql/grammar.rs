//! The SnQL grammar. No rule parses an expression twice, so time is linear in the text.

use super::Statement;
use super::builder::{Builder, Term};
use crate::{Clauses, Edge, Expr, LimitBy, Literal, Order, Output, Query, Side, Source, Table};

/// Not names, so that a missing expression is reported where it is missing.
const RESERVED: [&str; 11] =
    ["AND", "BY", "DISTINCT", "FROM", "HAVING", "LIMIT", "NOT", "OR", "ORDER", "WHERE", "where"];

/// ClickHouse adds limit and offset, in 64 bits.
const MOST_ROWS: u64 = i64::MAX.unsigned_abs();

peg::parser! {
    pub(super) grammar snql(b: &Builder<'input>) for str {
        pub rule statement() -> Statement<'input>
            = ({ b.begin() }) _ query:query()
              zone:clause(<keyword("TIMEZONE")>, <t:spelled(<atom()>) { b.named_zone(t.0, t.1) }>)
              fill:(_ word:$(keyword("FILL")) { word })? _ quiet!{ (";" _)? }
            { Statement { query, zone, fill } }

        pub rule standalone() -> Expr<'input> = ({ b.begin() }) _ t:expression() _ { t.expr }

        rule query() -> Query<'input>
            = keyword("MATCH") _ source:source()
              _ keyword("SELECT") _ selected:outputs()
              by:clause(<keyword("BY")>, <outputs()>)
              array_join:clause(<keywords("ARRAY JOIN")>, <(n:name() { Expr::Column(n) }) ++ comma()>)
              filter:clause(<keyword("WHERE")>, <condition()>)
              having:clause(<keyword("HAVING")>, <condition()>)
              order_by:clause(<keywords("ORDER BY")>, <order() ++ comma()>)
              limit_by:clause(<keyword("LIMIT")>, <limit_by()>)
              limit:clause(<keyword("LIMIT")>, <n:count() { b.count("LIMIT", n, 0..=MOST_ROWS) }>)
              offset:clause(<keyword("OFFSET")>, <n:count() { b.count("OFFSET", n, 0..=MOST_ROWS) }>)
              granularity:clause(<keyword("GRANULARITY")>, <n:count() {
                  b.count("GRANULARITY", n, 1..=u32::MAX.into()) as u32
              }>)
              totals:clause(<keyword("TOTALS")>, <keyword("True") { true } / keyword("False") { false }>)
            {
                let mut select = by.unwrap_or_default();
                let group_by = select.iter().map(|output| output.expr).collect();
                select.extend(selected);
                let clauses = Clauses {
                    select,
                    group_by,
                    array_join: array_join.unwrap_or_default(),
                    filter: filter.into_iter().collect(),
                    having: having.into_iter().collect(),
                    order_by: order_by.unwrap_or_default(),
                    limit_by,
                    limit,
                    offset: offset.unwrap_or(0),
                    granularity,
                    totals: totals.unwrap_or(false),
                    ..Clauses::default()
                };
                Query { source, clauses }
            }

        rule clause<T>(word: rule<()>, body: rule<T>) -> Option<T> = (_ word() _ t:body() { t })?

        rule source() -> Source<'input>
            = "{" q:nested(<query()>) "}" { Source::Subquery(Box::new(q)) }
            / keyword("STORAGE") _ "(" _ t:table() _ ")" { Source::Storage(t) }
            / "(" _ t:table() _ ")" { Source::Entity(t) }
            / edges:edge() ++ comma() { Source::Join(edges) }

        rule edge() -> Edge<'input>
            = left:side() _ "-[" _ relationship:word() _ "]->" _ right:side()
            { Edge { left, relationship, right } }

        rule side() -> Side<'input> = "(" _ alias:word() _ ":" _ table:table() _ ")" { Side { alias, table } }

        rule table() -> Table<'input>
            = name:word() sample:clause(<keyword("SAMPLE")>, <n:number() { b.sample(n) }>)
            { Table { name, sample } }

        rule outputs() -> Vec<Output<'input>> = (t:spelled(<expression()>) { b.output(t.0, t.1) }) ++ comma()

        rule condition() -> Expr<'input> = t:spelled(<expression()>) { b.condition(t.0, t.1) }

        rule order() -> Order<'input>
            = t:spelled(<expression()>) descending:(_ d:(keyword("ASC") { false } / keyword("DESC") { true }) { d })?
            { Order { expr: b.sort_key(t.0, t.1), descending: descending.unwrap_or(false) } }

        rule limit_by() -> LimitBy<'input>
            = n:count() _ keyword("BY") _ keys:(t:expression() { b.value(t) }) ++ comma()
            { LimitBy { limit: b.count("LIMIT", n, 0..=MOST_ROWS), keys } }

        // From the loosest binding to the tightest. Operators are quiet: an error that listed
        // them all after every expression would hide what is most likely missing.

        rule expression() -> Term<'input>
            = first:spelled(<conjunction()>) rest:(_ op:connective("OR") part() _ t:spelled(<conjunction()>) { (op, t) })*
            { b.logical("or", first, &rest) }

        rule conjunction() -> Term<'input>
            = first:spelled(<comparison()>) rest:(_ op:connective("AND") part() _ t:spelled(<comparison()>) { (op, t) })*
            { b.logical("and", first, &rest) }

        rule comparison() -> Term<'input> = left:operand() tail:(_ t:comparison_tail() { t })? {
            match tail {
                None => left,
                Some(((name, operator), None)) => b.comparison(name, operator, &[left]),
                Some(((name, operator), Some(right))) => b.comparison(name, operator, &[left, right]),
            }
        }

        rule comparison_tail() -> ((&'input str, &'input str), Option<Term<'input>>)
            = op:spelled(<binary()>) part() _ right:operand() { (op, Some(right)) }
            / op:spelled(<membership()>) _ right:(list() / !"(" t:operand() { t }) { (op, Some(right)) }
            / op:spelled(<nullness()>) { (op, None) }

        rule binary() -> &'input str = quiet! {
            "=" { "equals" } / "!=" { "notEquals" }
            / "<=" { "lessOrEquals" } / "<" { "less" } / ">=" { "greaterOrEquals" } / ">" { "greater" }
            / keyword("LIKE") { "like" } / keywords("NOT LIKE") { "notLike" }
        }

        rule membership() -> &'input str = quiet! { keyword("IN") { "in" } / keywords("NOT IN") { "notIn" } }

        rule nullness() -> &'input str
            = operator("IS") _ name:(keyword("NULL") { "isNull" } / keywords("NOT NULL") { "isNotNull" })
            { name }

        rule list() -> Term<'input> = items:spelled(<arguments()>) { b.operator("tuple", items.1, &items.0) }

        rule operand() -> Term<'input> = t:sum() alias:alias()? { b.aliased(t, alias) }

        rule sum() -> Term<'input>
            = first:product() rest:(_ op:quiet!{ $(['+' | '-']) } part() _ t:product() { (op, t) })*
            { b.chain(first, rest) }

        rule product() -> Term<'input>
            = first:atom() rest:(_ op:quiet!{ $(['*' | '/']) } part() _ t:atom() { (op, t) })*
            { b.chain(first, rest) }

        rule atom() -> Term<'input>
            = n:quiet!{ number() } { Expr::Literal(b.number(n)).into() }
            / quiet!{ "'" } raw:$(quiet!{ ([^ '\'' | '\\'] / "\\" [_])* }) (quiet!{ "'" } / expected!("the string's closing quote"))
              { Expr::string(b.string(raw)).into() }
            / variables:quiet!{ "(" _ v:backticked() ++ comma() _ ")" _ "->" { v } } body:nested(<sum()>)
              { b.lambda(&variables, body) }
            / quiet!{ "(" } t:nested(<expression()>) ")" { t }
            / n:quiet!{ backticked() } { Expr::Variable(n).into() }
            / n:quiet!{ name() } t:after_name(n) { t }
            / p:parameter() { b.parameter(p).into() }
            / expected!("an expression")

        rule after_name(name: &'input str) -> Term<'input>
            = quiet!{ &"(" } first:arguments() second:(quiet!{ &"(" } a:arguments() { a })?
              // An alias belongs to the call alone only if more arithmetic follows it.
              alias:quiet!{ (a:alias() &(_ ['+' | '-' | '*' | '/']) { a })? }
              { b.aliased(b.call(name, &first, second), alias) }
            / quiet!{ "[" } key:$(quiet!{ [^ '[' | ']']* }) "]" { b.subscript(name, key).into() }
            / quiet!{ ({? name.eq_ignore_ascii_case("INTERVAL").then_some(()).ok_or("") }) _ !"-"
                      n:count() _ unit:word() { b.interval(n, unit) } }
            / !['(' | '['] {
                let is = |word: &str| name.eq_ignore_ascii_case(word);
                match name.len() {
                    4 if is("null") => Expr::NULL,
                    4 if is("true") => Expr::Literal(Literal::Bool(true)),
                    5 if is("false") => Expr::Literal(Literal::Bool(false)),
                    _ => Expr::Column(name),
                }.into()
            }

        rule arguments() -> Vec<Term<'input>> = "(" items:nested(<argument() ** comma()>) ")" { items }

        // Long lists are mostly ids, which need not pass through every level of precedence.
        rule argument() -> Term<'input>
            = quiet!{ n:number() &[',' | ')'] { Expr::Literal(b.number(n)).into() } }
            / expression()

        rule alias() -> &'input str = _ operator("AS") _ name:(quiet! {
            backticked() / $((word_character() / ['.' | '+' | '*' | '/' | ':' | '-' | '[' | ']'])+)
        } / expected!("an alias")) { name }

        /// Whatever stands between a pair of brackets, counted against the limit of nesting.
        rule nested<T>(inner: rule<T>) -> T
            = part() at:position!() quiet!{ ({? b.enter(at).then_some(()).ok_or("") }) }
              t:(_ t:inner() _ { t })?
            {? b.leave(); t.ok_or("") }

        rule spelled<T>(inner: rule<T>) -> (T, &'input str)
            = start:position!() t:inner() end:position!() { (t, b.slice(start, end).trim_end()) }

        rule number() -> &'input str = quiet! {
            $("-"? ['0'..='9']+ ("." ['0'..='9']+)? (['e' | 'E'] ['+' | '-']? ['0'..='9']+)?)
        } / expected!("a number")

        rule count() -> &'input str = number() / parameter()

        rule parameter() -> &'input str = quiet!{ $("$" word()) }

        rule name() -> &'input str = quiet! {
            n:$(letter() (word_character() / ['.' | ':' | '@' | '/'])*)
            {? if RESERVED.contains(&n) { Err("") } else { Ok(n) } }
        } / expected!("a name")

        rule backticked() -> &'input str = "`" n:$([^ '`']+) "`" { n }
        rule word() -> &'input str = quiet!{ $(letter() word_character()*) } / expected!("a name")
        rule letter() = ['a'..='z' | 'A'..='Z' | '_']
        rule word_character() = ['a'..='z' | 'A'..='Z' | '_' | '0'..='9']

        rule keyword(word: &'static str) -> () = operator(word) {} / expected!(word)

        rule keywords(words: &'static str) -> ()
            = quiet!{ pair:({ words.split_once(' ').unwrap_or_default() }) operator(pair.0) _ operator(pair.1) {} }
            / expected!(words)

        rule operator(word: &'static str) -> &'input str = quiet! {
            found:$([c if c.is_ascii_alphabetic()]*<{ word.len() }>) !word_character()
            {? if found.eq_ignore_ascii_case(word) { Ok(found) } else { Err("") } }
        }

        /// Snuba needs no space after these, so queries that are put together from pieces may have none.
        rule connective(word: &'static str) -> &'input str
            = operator(word)
            / quiet!{ found:$(['A'..='Z']*<{ word.len() }>) &['a'..='z'] {? if found == word { Ok(found) } else { Err("") } } }

        rule part() = quiet!{ {? b.part() } }
        rule comma() = _ "," part() _
        rule _ = quiet!{ [' ' | '\t' | '\n' | '\r']* }
    }
}
