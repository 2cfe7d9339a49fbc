//! The paths and expressions that say where in a message a value is.

use nitrox_decode::Value;
use nitrox_language::{Error, Expr, Literal, Real, Result, closest, snql};

use crate::check::{Checker, check_name, expression, hooks};
use crate::decoder::{Base, Callee, Form, Function, Labelled, Reading, Step};
use crate::source::At;

/// Each form's name, and the fewest and most arguments that it takes.
const FORMS: [(&str, Form, usize, usize); 11] = [
    ("if", Form::If, 3, 3),
    ("multiIf", Form::If, 3, usize::MAX),
    ("and", Form::And, 1, usize::MAX),
    ("or", Form::Or, 1, usize::MAX),
    ("coalesce", Form::Coalesce, 1, usize::MAX),
    ("ifNull", Form::Coalesce, 2, 2),
    ("ifMissing", Form::IfMissing, 2, 2),
    ("array", Form::List, 0, usize::MAX),
    ("tuple", Form::List, 0, usize::MAX),
    ("concat", Form::Concat, 1, usize::MAX),
    ("rawJSON", Form::Raw, 1, 1),
];

/// Stands in for a reading that has a mistake.
const UNREAD: Reading<'static> = Reading::Path(Base::Message, Vec::new());

pub(super) struct Reader<'f, 'a> {
    pub(super) cx: Checker<'a>,
    functions: &'f [Function<'a>],
    /// The root, and then the names of `message.names`.
    names: Vec<(&'a str, Labelled<'a>)>,
    /// Which of them is an `arrayJoin`.
    pub(super) rows: Option<usize>,
}

/// What a path starts at when it starts with neither `$` nor a name.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Root,
    /// An item of a nested column, which may be under a `*`.
    Item {
        grouped: bool,
    },
}

impl<'f, 'a> Reader<'f, 'a> {
    pub(super) fn new(cx: Checker<'a>, functions: &'f [Function<'a>]) -> Self {
        Self { cx, functions, names: Vec::new(), rows: None }
    }

    pub(super) fn define_root(&mut self, at: At<'a>, text: &'a str) {
        self.names.push(("$", self.read(at, text)));
    }

    pub(super) fn define(&mut self, at: At<'a>, name: &'a str, text: &'a str) {
        check_name(at.name(), name);
        let reading = match snql::parse_expression(self.cx.arena, text).ok().and_then(Expr::call) {
            Some(("arrayJoin", [list])) => {
                if self.rows.replace(self.names.len()).is_some() {
                    at.fail("only one name can be an `arrayJoin`");
                }
                Labelled { label: text, reading: self.expression(at, text, *list, Start::Root).unwrap_or(UNREAD) }
            }
            _ => self.read(at, text),
        };
        self.names.push((name, reading));
    }

    pub(super) fn into_names(self) -> Vec<Labelled<'a>> {
        self.names.into_iter().map(|(_, reading)| reading).collect()
    }

    pub(super) fn read(&self, at: At<'a>, text: &'a str) -> Labelled<'a> {
        Labelled { label: text, reading: self.reading(at, text, Start::Root) }
    }

    pub(super) fn read_item(&self, at: At<'a>, text: &'a str, grouped: bool) -> Reading<'a> {
        self.reading(at, text, Start::Item { grouped })
    }

    /// Text with no space, parenthesis or quote is a path, so keys such as `user-agent` need no escaping.
    fn reading(&self, at: At<'a>, text: &'a str, start: Start) -> Reading<'a> {
        let (mut outside_brackets, mut rest) = (String::new(), text);
        while let Some((before, (_, after))) = rest.split_once('[').and_then(|(a, b)| Some((a, bracketed(b)?))) {
            (outside_brackets, rest) = (outside_brackets + before, after);
        }
        let reading = if (outside_brackets + rest).contains(|c: char| c.is_whitespace() || "()'".contains(c)) {
            self.parse(at, text).and_then(|expr| self.expression(at, text, expr, start))
        } else {
            at.check(text, self.path(text, None, start))
        };
        reading.unwrap_or(UNREAD)
    }

    fn parse(&self, at: At<'a>, text: &'a str) -> Option<Expr<'a>> {
        let stop = snql::parse_expression(self.cx.arena, text).err().and_then(|error| error.span(text));
        match stop.and_then(|stop| text.get(stop.start..=stop.start)) {
            Some(sign @ "$") => {
                let error = Error::new("a path in an expression cannot start at `$`").at(sign);
                at.check(text, Err(error.hint("give it a name under `message.names`".to_owned())))
            }
            _ => expression::parse(self.cx, at, text),
        }
    }

    fn path(&self, text: &'a str, last_key: Option<&'a str>, start: Start) -> Result<Reading<'a>> {
        let mut steps = steps(text)?;
        steps.extend(last_key.map(Step::Lookup));
        let named = |name| self.names.iter().rposition(|(known, _)| *known == name);
        let (base, skipped) = match (steps.first(), start) {
            (Some(Step::Key("$")), _) => (Base::Message, 1),
            (_, Start::Item { .. }) => (Base::Item, 0),
            (Some(Step::Key(name)), _) if let Some(index) = named(*name) => (Base::Name(index), 1),
            _ => (named("$").map_or(Base::Message, Base::Name), 0),
        };
        Ok(Reading::Path(base, steps.split_off(skipped)))
    }

    /// Reports every mistake in `expr`, which was parsed from `text`.
    fn expression(&self, at: At<'a>, text: &'a str, expr: Expr<'a>, start: Start) -> Option<Reading<'a>> {
        let reading = match (expr, expr.call()) {
            (Expr::Literal(literal), _) => Ok(Reading::Constant(constant(literal))),
            (Expr::Column(path), _) => self.path(path, None, start),
            (Expr::Subscript(subscript), _) => self.path(subscript.column, Some(subscript.key), start),
            (_, Some(("parentIndex", []))) if start == (Start::Item { grouped: true }) => Ok(Reading::ParentIndex),
            (_, Some((name @ "arrayJoin", _))) => Err(Error::new("`arrayJoin(list)` must be the whole of a name")
                .at(name)
                .hint("write `item: arrayJoin(items)` under `message.names`, and start paths at `item`".to_owned())),
            (_, Some((name, args))) => {
                let read: Vec<_> = args.iter().map(|arg| self.expression(at, text, *arg, start)).collect();
                let call = at.check(text, self.call(name, args.len()))?;
                Ok(call(read.into_iter().collect::<Option<_>>()?))
            }
            _ => Err(Error::new("an expression over a message has no lambdas and no parameters").near(expr)),
        };
        at.check(text, reading)
    }

    fn call(&self, name: &'a str, arity: usize) -> Result<Box<dyn FnOnce(Vec<Reading<'a>>) -> Reading<'a> + 'a>> {
        let Some(&(_, form, least, most)) = FORMS.iter().find(|(known, ..)| *known == name) else {
            let function = self.function(name, arity)?;
            return Ok(Box::new(move |args| Reading::Call(function, args)));
        };
        if !(least..=most).contains(&arity) || form == Form::If && arity.is_multiple_of(2) {
            return Err(match name {
                _ if least == most => expression::wrong_count(name, least, arity),
                "multiIf" => Error::new("`multiIf` takes pairs of a condition and a value, and a last value").at(name),
                _ => Error::new(format!("`{name}` needs an argument")).at(name),
            });
        }
        Ok(Box::new(move |args| Reading::Form(form, args)))
    }

    pub(super) fn function(&self, name: &str, arity: usize) -> Result<Function<'a>> {
        match self.functions.iter().find(|function| function.name == name) {
            Some(function) if function.arity == arity => Ok(*function),
            Some(function) => Err(expression::wrong_count(name, function.arity, arity)),
            None if hooks::may_define(self.cx, name) => {
                Ok(Function { name: "", callee: Callee::Builtin, takes_context: false, arity })
            }
            None => {
                let known = self.functions.iter().map(|function| function.name).chain(FORMS.map(|(name, ..)| name));
                let hint = closest(name, known).map(|known| format!("did you mean `{known}`?"));
                let hint = hint.unwrap_or_else(|| format!("write it as `pub fn {name}` in a `hooks.rs`"));
                Err(Error::new(format!("there is no hook or function on messages called `{name}`")).at(name).hint(hint))
            }
        }
    }
}

/// Splits what follows a `[` at its `]`. A key may hold pairs of brackets, as `[Depth [m]]` does.
fn bracketed(inside: &str) -> Option<(&str, &str)> {
    let mut depth = 1;
    let is_last = |c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    };
    inside.split_once(is_last)
}

/// Splits `a.*.b[c.d]`.
fn steps(path: &str) -> Result<Vec<Step<'_>>> {
    let (mut steps, mut rest) = (Vec::new(), path);
    let malformed = |place| Error::new("expected a path like `request.headers[User-Agent]`").at(place);
    loop {
        if let Some(inside) = rest.strip_prefix('[') {
            let (key, after) = bracketed(inside).ok_or_else(|| malformed(rest))?;
            steps.push(if key.parse::<usize>().is_ok() { Step::Key(key) } else { Step::Lookup(key) });
            rest = after;
        } else {
            let (key, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            steps.push(match key {
                "" => return Err(malformed(rest)),
                "*" => Step::Each,
                _ => Step::Key(key),
            });
            rest = after;
        }
        match rest.strip_prefix('.') {
            Some(after) => rest = after,
            None if rest.is_empty() => return Ok(steps),
            None if rest.starts_with('[') => {}
            None => return Err(malformed(rest)),
        }
    }
}

fn constant(literal: Literal<'_>) -> Value<'_> {
    let whole = |number: i128| u64::try_from(number).map_or(Value::Int(number as i64), Value::UInt);
    match literal {
        Literal::Null => Value::Null,
        Literal::Bool(truth) => Value::Bool(truth),
        Literal::Int(number) => whole(number),
        Literal::DateTime(seconds) => whole(seconds.into()),
        Literal::Float(Real(number)) => Value::Float(number),
        Literal::String(text) => Value::Text(text),
    }
}
