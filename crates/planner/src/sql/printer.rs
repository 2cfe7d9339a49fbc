//! Names, literals and expressions as SQL.

use std::fmt::Write;

use nitrox_language::{Call, Expr, Literal, Real, Type, operators, time};

/// A statement in the making. Text that is not quoted must be `'static`, so it is never a user's.
#[derive(Clone, Default)]
pub struct Printer(String);

impl Printer {
    pub fn new(start: &'static str) -> Self {
        Self(start.to_owned())
    }

    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self(String::with_capacity(bytes))
    }

    pub fn finish(&mut self) -> String {
        std::mem::take(&mut self.0)
    }

    pub fn sql(&mut self, text: &'static str) -> &mut Self {
        self.0.push_str(text);
        self
    }

    pub fn name(&mut self, name: &str) -> &mut Self {
        self.quoted('`', "", name)
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        self.quoted('\'', "", text)
    }

    pub fn number(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.0.push_str(itoa::Buffer::new().format(value));
        self
    }

    /// Types come from definitions only, and their grammar admits no quote inside a quote.
    pub(super) fn ty(&mut self, ty: Type<'_>) -> &mut Self {
        self.display(ty)
    }

    pub(super) fn display(&mut self, value: impl std::fmt::Display) -> &mut Self {
        // Writing to a `String` cannot fail.
        let _ = write!(self.0, "{value}");
        self
    }

    /// Prints `items` with `separator` between them, after `lead` if there are any.
    pub fn list<T>(
        &mut self,
        lead: &'static str,
        separator: &'static str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            print(self.sql(if index == 0 { lead } else { separator }), item);
        }
        self
    }

    /// A function, codec or setting: bare if it is a plain word, and otherwise quoted.
    pub(super) fn word(&mut self, word: &str) -> &mut Self {
        if word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            self.0.push_str(word);
            return self;
        }
        self.name(word)
    }

    fn quoted(&mut self, quote: char, prefix: &str, mut text: &str) -> &mut Self {
        self.0.push(quote);
        self.0.push_str(prefix);
        while let Some(at) = text.bytes().position(|byte| byte == b'\\' || byte == 0 || byte == quote as u8) {
            self.0.push_str(&text[..at]);
            self.0.push('\\');
            self.0.push(if text.as_bytes()[at] == 0 { '0' } else { text.as_bytes()[at].into() });
            text = &text[at + 1..];
        }
        self.0.push_str(text);
        self.0.push(quote);
        self
    }

    /// No column starts with `$`, so a variable cannot hide one.
    fn variable(&mut self, name: &str) -> &mut Self {
        self.quoted('`', "$", name)
    }

    pub fn expr(&mut self, expr: Expr<'_>) -> &mut Self {
        match expr {
            Expr::Literal(literal) => self.literal(literal),
            Expr::Column(name) => self.name(name),
            Expr::Variable(name) => self.variable(name),
            Expr::Call(call) => self.call(call),
            Expr::Lambda(lambda) => {
                self.list("(", ", ", lambda.variables, |out, name| out.variable(name));
                self.sql(") -> ").expr(lambda.body)
            }
            // Planning removes these two. They are printed only in descriptions of its stages.
            Expr::Subscript(subscript) => self.name(subscript.column).sql("[").string(subscript.key).sql("]"),
            Expr::Aliased(aliased) => self.operand(aliased.expr).sql(" AS ").name(aliased.alias),
        }
    }

    /// An expression that stands beside an operator.
    pub(super) fn operand(&mut self, expr: Expr<'_>) -> &mut Self {
        match expr {
            Expr::Call(call) if infix(call).is_none() => self.call(call),
            Expr::Call(_) | Expr::Lambda(_) | Expr::Aliased(_) => self.sql("(").expr(expr).sql(")"),
            _ => self.expr(expr),
        }
    }

    /// An operand of `AND` or `OR`, which bind less tightly than comparisons.
    pub(super) fn condition(&mut self, expr: Expr<'_>) -> &mut Self {
        match expr {
            Expr::Call(call) if !matches!(call.name, "and" | "or") => self.call(call),
            _ => self.operand(expr),
        }
    }

    pub(super) fn arguments(&mut self, items: &[Expr<'_>]) -> &mut Self {
        self.sql("(").list("", ", ", items, |out, item| out.expr(*item)).sql(")")
    }

    fn call(&mut self, call: &Call<'_>) -> &mut Self {
        match (infix(call), call.name, call.args) {
            (Some(sign @ (" AND " | " OR ")), _, args) => self.list("", sign, args, |out, arg| out.condition(*arg)),
            // ClickHouse takes a bare name on the right of any kind of IN for a table's, if it can.
            (_, name, &[left, Expr::Column(right)]) if name == "in" || name.ends_with("In") => {
                self.word(name).sql("(").expr(left).sql(", identity(").name(right).sql("))")
            }
            (Some(sign), _, &[left, right]) => self.operand(left).sql(" ").sql(sign).sql(" ").operand(right),
            // In brackets, a list of literals is one node to ClickHouse however long it is.
            (_, "tuple", [_, _, ..]) if call.parameters.is_none() => self.arguments(call.args),
            (_, "array", args) if call.parameters.is_none() => {
                self.sql("[").list("", ", ", args, |out, arg| out.expr(*arg)).sql("]")
            }
            (_, name, args) => {
                self.word(name);
                if let Some(parameters) = call.parameters {
                    self.arguments(parameters);
                }
                self.arguments(args)
            }
        }
    }

    fn literal(&mut self, literal: Literal<'_>) -> &mut Self {
        match literal {
            Literal::Null => self.sql("NULL"),
            Literal::Bool(value) => self.sql(if value { "true" } else { "false" }),
            Literal::Int(value) => match u64::try_from(value) {
                Ok(small) => self.number(small),
                Err(_) => self.number(value),
            },
            // `Debug` keeps the point or the exponent that makes ClickHouse read a float.
            Literal::Float(Real(value)) => self.display(format_args!("{value:?}")),
            Literal::String(text) => self.string(text),
            Literal::DateTime(seconds) if u32::try_from(seconds).is_ok() => {
                self.sql("toDateTime('").display(time::display(seconds)).sql("', 'Universal')")
            }
            // Outside the years 1970 to 2106 a `DateTime` would wrap around.
            Literal::DateTime(seconds) => self.sql("toDateTime64(").number(seconds).sql(", 0, 'Universal')"),
        }
    }
}

/// The sign that stands between the call's arguments, if it is written that way.
fn infix(call: &Call<'_>) -> Option<&'static str> {
    match (call.name, call.parameters, call.args) {
        ("and", None, [_, _, ..]) => Some(" AND "),
        ("or", None, [_, _, ..]) => Some(" OR "),
        (name, None, [_, _]) => operators::sign(name),
        _ => None,
    }
}
