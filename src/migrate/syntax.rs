//! Reads SQL as ClickHouse prints it. Its spelling changes between versions, so expressions are compared as trees.

use std::collections::HashMap;

use nitrox_language::{Arena, Expr, Literal, Real};

/// An expression.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub(super) text: &'a str,
    /// Functions have their main name, in lower case. `None` for what no definition can say.
    pub(super) tree: Option<Expr<'a>>,
}

impl PartialEq for Term<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text || self.tree.is_some() && self.tree == other.tree
    }
}

impl<'a> Term<'a> {
    /// The parts of a key.
    pub(super) fn items(&self) -> &[Expr<'a>] {
        self.tree.and_then(Expr::list).unwrap_or(self.tree.as_slice())
    }

    pub(super) fn reads(self, column: &str) -> bool {
        self.tree.map_or_else(|| mentions(self.text, column), |tree| tree.any(&|node| node.column() == Some(column)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) arena: &'a Arena,
    pub(super) database: &'a str,
    /// Functions that ClickHouse stores under another name, all in lower case.
    pub(super) aliases: &'a HashMap<String, String>,
    /// Columns that are read under a new name.
    pub(super) renames: &'a [(&'a str, &'a str)],
}

impl<'a> Reader<'a> {
    pub(super) fn term(self, text: &'a str) -> Term<'a> {
        Term { text, tree: grammar::whole(text, self).ok() }
    }

    /// The name with which `text` starts, and the rest.
    pub(super) fn name(self, text: &'a str) -> Option<(&'a str, &'a str)> {
        grammar::leading_name(text, self).ok()
    }

    pub(super) fn renamed(self, column: &'a str) -> &'a str {
        self.renames.iter().find(|(old, _)| *old == column).map_or(column, |(_, new)| new)
    }

    fn call(self, name: &str, args: &[Expr<'a>]) -> Expr<'a> {
        let name = name.to_ascii_lowercase();
        match (self.aliases.get(&name).unwrap_or(&name).as_str(), args) {
            ("currentdatabase", []) => Expr::string(self.database),
            ("negate", [Expr::Literal(Literal::Int(number))]) => Expr::int(-number),
            ("negate", [Expr::Literal(Literal::Float(Real(number)))]) => Expr::Literal(Literal::Float(Real(-number))),
            (name, _) => self.arena.call(self.arena.text(name), args),
        }
    }

    /// Its variables are named by their places, since their names change nothing.
    fn lambda(self, variables: &[&'a str], body: Expr<'a>) -> Expr<'a> {
        let inner = body.walk().filter(|node| matches!(node, Expr::Lambda(_))).count();
        let places: Vec<_> = (0..variables.len()).map(|place| self.arena.text(&format!("{inner}.{place}"))).collect();
        let place = |node: Expr<'a>| variables.iter().position(|variable| node.column() == Some(variable));
        let placed = body.transform_up(self.arena, &mut |node| Ok(place(node).map(|at| Expr::Variable(places[at]))));
        self.arena.lambda(&places, placed.unwrap_or(body))
    }

    fn unescape(self, text: &str) -> &'a str {
        let (mut plain, mut chars) = (String::new(), text.chars());
        while let Some(c) = chars.next() {
            plain.push(match (c == '\\').then(|| chars.next()).flatten() {
                Some('0') => '\0',
                Some('b') => '\u{8}',
                Some('f') => '\u{c}',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                escaped => escaped.unwrap_or(c),
            });
        }
        self.arena.text(&plain)
    }
}

peg::parser! {
    grammar grammar(cx: Reader<'input>) for str {
        pub rule whole() -> Expr<'input> = _ e:expr() _ { e }
        pub rule leading_name() -> (&'input str, &'input str) = _ n:name() _ rest:$([_]*) { (n, rest) }

        rule expr() -> Expr<'input>
            = v:("(" _ v:name() ** comma() _ ")" { v } / n:name() { vec![n] }) _ "->" _ body:expr() {
                cx.lambda(&v, body)
            }
            / operation()

        rule operation() -> Expr<'input> = precedence! {
            a:(@) _ "OR" end() _ b:@ { cx.call("or", &[a, b]) }
            --
            a:(@) _ "AND" end() _ b:@ { cx.call("and", &[a, b]) }
            --
            "NOT" end() _ a:(@) { cx.call("not", &[a]) }
            --
            a:(@) _ "IS NULL" { cx.call("isNull", &[a]) }
            a:(@) _ "IS NOT NULL" { cx.call("isNotNull", &[a]) }
            --
            a:(@) _ f:comparison() _ b:@ { cx.call(f, &[a, b]) }
            --
            a:(@) _ "+" _ b:@ { cx.call("plus", &[a, b]) }
            a:(@) _ "-" _ b:@ { cx.call("minus", &[a, b]) }
            --
            a:(@) _ "*" _ b:@ { cx.call("multiply", &[a, b]) }
            a:(@) _ "/" _ b:@ { cx.call("divide", &[a, b]) }
            a:(@) _ "%" _ b:@ { cx.call("modulo", &[a, b]) }
            --
            "-" _ a:(@) { cx.call("negate", &[a]) }
            --
            a:(@) "[" _ b:expr() _ "]" { cx.call("arrayElement", &[a, b]) }
            a:(@) "." b:number() { cx.call("tupleElement", &[a, Expr::Literal(b)]) }
            --
            e:atom() { e }
        }

        rule comparison() -> &'static str
            = "=" { "equals" } / "!=" { "notEquals" } / "<=" { "lessOrEquals" } / ">=" { "greaterOrEquals" }
            / "<" { "less" } / ">" { "greater" }
            / f:("IN" { "in" } / "NOT IN" { "notIn" } / "LIKE" { "like" } / "NOT LIKE" { "notLike" }
                / "ILIKE" { "ilike" } / "NOT ILIKE" { "notILike" }) end() { f }

        rule atom() -> Expr<'input>
            = items:arguments() { if let [item] = items[..] { item } else { cx.call("tuple", &items) } }
            / "[" _ items:expr() ** comma() _ "]" { cx.call("array", &items) }
            / literal:(number() / t:quoted('\'') { Literal::String(t) } / keyword()) { Expr::Literal(literal) }
            / n:name() args:arguments()? { args.map_or(Expr::Column(cx.renamed(n)), |args| cx.call(n, &args)) }

        rule arguments() -> Vec<Expr<'input>> = "(" _ items:expr() ** comma() _ ")" { items }
        rule keyword() -> Literal<'input>
            = l:("NULL" { Literal::Null } / "true" { Literal::Bool(true) } / "false" { Literal::Bool(false) }) end() { l }
        rule number() -> Literal<'input>
            = n:$(['0'..='9']+ ("." ['0'..='9']*)? ("e" ['-' | '+']? ['0'..='9']+)?) {?
                n.parse().map(Literal::Int).or(n.parse().map(|n| Literal::Float(Real(n)))).or(Err("a number"))
            }
        rule name() -> &'input str = parts:(quoted('`') / $(!['0'..='9'] letter()+)) ++ "." { cx.arena.text(&parts.join(".")) }
        rule quoted(quote: char) -> &'input str
            = [c if c == quote] text:$(("\\" [_] / [c if c != quote])*) [_] { cx.unescape(text) }
        rule letter() = ['a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '$']
        rule end() = !letter()
        rule comma() = _ "," _
        rule _ = [' ' | '\n']*
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether `name` stands in `text` as a whole word, in whatever role.
pub(super) fn mentions(text: &str, name: &str) -> bool {
    let mut places = text.match_indices(name);
    places.any(|(at, _)| !text[..at].ends_with(is_in_word) && !text[at + name.len()..].starts_with(is_in_word))
}

/// The characters that stand outside all brackets and quotes, and the outermost round brackets.
fn outermost(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut quote, mut is_escaped) = (0_usize, None, false);
    text.char_indices().filter(move |&(_, c)| {
        let before = depth;
        match (quote, c) {
            (Some(_), _) if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '\'' | '`') => quote = Some(c),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth = depth.saturating_sub(1),
            _ => {}
        }
        quote.is_none() && depth.min(before) == 0
    })
}

/// What the first round brackets hold.
pub(super) fn bracketed(text: &str) -> &str {
    let find = |bracket| outermost(text).find(|(_, c)| *c == bracket).map(|(at, _)| at);
    find('(').zip(find(')')).and_then(|(open, close)| text.get(open + 1..close)).unwrap_or_default()
}

/// The items of a list with commas.
pub(super) fn items(text: &str) -> impl Iterator<Item = &str> {
    let (ends, mut start) = (outermost(text).filter(|(_, c)| *c == ',').map(|(at, _)| at).chain([text.len()]), 0);
    ends.map(move |end| text[std::mem::replace(&mut start, end + 1)..end].trim()).filter(|item| !item.is_empty())
}

/// A text that is cut before each of some keywords.
pub(super) struct Clauses<'a> {
    /// What stands before the first.
    pub(super) head: &'a str,
    found: Vec<(&'static str, &'a str)>,
}

impl<'a> Clauses<'a> {
    pub(super) fn of(text: &'a str, keywords: &[&'static str]) -> Self {
        let blanks = outermost(text).filter(|(_, c)| c.is_ascii_whitespace());
        let keyword_at = |at: usize| {
            let is_there =
                |keyword: &&&str| text[at..].strip_prefix(**keyword).is_some_and(|rest| rest.starts_with([' ', '(']));
            Some((at, *keywords.iter().find(is_there)?))
        };
        let cuts: Vec<_> = blanks.filter_map(|(at, _)| keyword_at(at + 1)).collect();
        let end = |next: usize| cuts.get(next).map_or(text.len(), |(at, _)| *at);
        let found =
            cuts.iter().enumerate().map(|(index, (at, word))| (*word, text[at + word.len()..end(index + 1)].trim()));
        Self { head: text[..end(0)].trim(), found: found.collect() }
    }

    pub(super) fn get(&self, keyword: &str) -> Option<&'a str> {
        self.found.iter().find(|(found, _)| *found == keyword).map(|(_, text)| *text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_expression_are_equal() {
        let (arena, aliases) = (Arena::default(), HashMap::from([("lcase".to_owned(), "lower".to_owned())]));
        let reader = Reader { arena: &arena, database: "db", aliases: &aliases, renames: &[("old", "new")] };
        let pairs = [
            ("plus(`t`, toIntervalDay(90))", "t + toIntervalDay(90)"),
            ("multiply(minus(`a`, -1), 2.0)", "(a - -1) * 2."),
            ("minus(minus(a, b), negate(c))", "(a - b) - (-c)"),
            ("not(isNull(`n`)) AND `s` LIKE 'a\n'", r"(NOT (n IS NULL)) AND (s LIKE 'a\n')"),
            ("arrayMap((`$k`) -> lcase(`$k`), `tags.key`)", "arrayMap(k -> lower(k), tags.key)"),
            ("arrayMap((a, b) -> minus(a, b), x, y)", "arrayMap((b, a) -> (b - a), x, y)"),
            ("arrayMap((a, b) -> minus(b, a), x, y)", "arrayMap((b, a) -> (a - b), x, y)"),
            ("arrayElement(`a`, 1) NOT IN (1, 2)", "(a[1]) NOT IN (1, 2)"),
            ("tupleElement(`new`, 1)", "old.1"),
            ("Merge(currentDatabase(), 'x')", "Merge('db', 'x')"),
        ];
        for (index, (printed, _)) in pairs.iter().enumerate() {
            for (other, (_, stored)) in pairs.iter().enumerate() {
                assert_eq!(reader.term(printed) == reader.term(stored), index == other, "{printed} and {stored}");
            }
        }
    }

    #[test]
    fn keywords_and_commas_count_only_outside_brackets_and_quotes() {
        let clauses = Clauses::of(
            r"String DEFAULT f(a TTL b, ' TTL \', ') CODEC(ZSTD(1), LZ4) TTL t",
            &["TTL", "CODEC", "DEFAULT"],
        );
        assert_eq!((clauses.head, clauses.get("TTL")), ("String", Some("t")));
        assert_eq!(items(bracketed(clauses.get("DEFAULT").unwrap())).collect::<Vec<_>>(), ["a TTL b", r"' TTL \', '"]);
    }
}
