//! Expressions over the columns of a storage.

use nitrox_language::functions::{self, Kind};
use nitrox_language::{Call, Error, Expr, Result, Type, did_you_mean, snql};
use nitrox_planner::catalog::Column;

use super::{Checker, inference};
use crate::source::At;

/// The columns that an expression may name.
#[derive(Clone, Copy)]
pub(super) struct Scope<'s, 'a> {
    pub(super) cx: Checker<'a>,
    pub(super) storage: &'a str,
    pub(super) columns: &'s [Column<'a>],
}

impl<'s, 'a> Scope<'s, 'a> {
    pub(super) fn column(self, name: &str) -> Result<&'s Column<'a>> {
        self.columns.iter().find(|column| column.name == name).ok_or_else(|| self.unknown(name, []))
    }

    /// The error for a name that is neither a column nor among `others`.
    pub(super) fn unknown(self, name: &str, others: impl IntoIterator<Item = &'a str>) -> Error {
        let known = self.columns.iter().map(|column| column.name).chain(others);
        Error::new(format!("`{}` has no column `{name}`", self.storage)).at(name).hint(did_you_mean(name, known))
    }

    /// Checks a node that is a column or a subscript.
    pub(super) fn reference(self, node: Expr<'a>) -> Result<()> {
        let Some(name) = node.column() else { return Ok(()) };
        match (node, self.column(name)?.ty) {
            (Expr::Subscript(_), ty) if ty.keyed().is_none() && !is_stand_in(ty) => {
                Err(Error::new(format!("`{name}` has no keys: it is {ty}")).at(name))
            }
            (Expr::Column(_), Type::Nested([(first, _), ..])) => {
                Err(Error::new(format!("`{name}` is a group of arrays"))
                    .at(name)
                    .hint(format!("name one, such as `{name}.{first}`")))
            }
            _ => Ok(()),
        }
    }

    /// Parses `text`, which stands at `at`, and checks every name in it.
    pub(super) fn parse(self, at: At<'a>, text: &'a str) -> Option<Expr<'a>> {
        let parsed = parse(self.cx, at, text)?;
        let mut sound = true;
        let resolved = parsed.transform_up(self.cx.arena, &mut |node| {
            let checked = self.reference(node).and_then(|()| builtin(self.cx, node, []));
            Ok(at.check(text, checked).unwrap_or_else(|| {
                sound = false;
                None
            }))
        });
        resolved
            .ok()
            .filter(|expr| sound && at.check(text, inference::check(*expr, &|node| self.type_of(node))).is_some())
    }

    /// Like [`Scope::parse`], for an expression that must give the same one value for equal rows.
    pub(super) fn parse_plain(self, at: At<'a>, text: &'a str) -> Option<Expr<'a>> {
        self.parse(at, text).filter(|expr| at.check(text, plain(*expr, &[])).is_some())
    }

    /// The type of a column or of a subscript's value.
    pub(super) fn type_of(self, node: Expr<'a>) -> Option<Type<'a>> {
        let column = self.columns.iter().find(|column| Some(column.name) == node.column())?;
        let ty = match node {
            Expr::Subscript(_) if column.absent_is_null => {
                Type::Nullable(self.cx.arena.alloc(column.ty.keyed_value()?.bare()))
            }
            Expr::Subscript(_) => column.ty.keyed_value()?.decoded(),
            _ => column.ty,
        };
        Some(ty).filter(|ty| !is_stand_in(*ty))
    }

    pub(super) fn infer(self, expr: Expr<'a>) -> Option<Type<'a>> {
        inference::infer(self.cx.arena, expr, &|node| self.type_of(node))
    }
}

/// The type of a column whose own has been reported as a mistake, or is not known.
pub(super) const STAND_IN: Type<'static> = Type::Other("unknown");

pub(super) fn is_stand_in(ty: Type<'_>) -> bool {
    ty == STAND_IN
}

/// Parses an expression of a definition, in which aliases have no use.
pub(super) fn parse<'a>(cx: Checker<'a>, at: At<'a>, text: &'a str) -> Option<Expr<'a>> {
    let parsed = snql::parse_expression(cx.arena, text).and_then(|expr| {
        expr.check_variables(&[])?;
        match expr.walk().find(|node| matches!(node, Expr::Aliased(_))) {
            Some(Expr::Aliased(aliased)) => Err(Error::new("a definition has no aliases").at(aliased.alias)),
            _ => Ok(expr),
        }
    });
    at.check(text, parsed)
}

/// Checks a node that calls one of ClickHouse's functions, and respells it if its case differs.
pub(super) fn builtin<'a>(
    cx: Checker<'a>,
    node: Expr<'a>,
    others: impl IntoIterator<Item = &'a str>,
) -> Result<Option<Expr<'a>>> {
    let Expr::Call(call) = node else { return Ok(None) };
    let name = functions::resolve(call.name, others)?;
    Ok((name != call.name).then(|| Expr::Call(cx.arena.alloc(Call { name, ..*call }))))
}

pub(super) fn wrong_count(function: &str, wanted: usize, given: usize) -> Error {
    let noun = if wanted == 1 { "argument" } else { "arguments" };
    Error::new(format!("`{function}` takes {wanted} {noun}, not {given}")).at(function)
}

/// Fails on a call whose value is not decided by the one row that it reads, unless it is `allowed`.
pub(super) fn plain(expr: Expr<'_>, allowed: &[&str]) -> Result<()> {
    const CLOCKS: [&str; 5] = ["now", "now64", "today", "yesterday", "UTCTimestamp"];
    expr.try_walk(&mut |node| match node {
        Expr::Call(Call { name, .. }) if allowed.contains(name) => Ok(()),
        Expr::Call(Call { name, .. })
            if *name == "arrayJoin" || CLOCKS.contains(name) || !functions::is(node, Kind::Scalar) =>
        {
            Err(Error::new(format!("`{name}` cannot stand here: the value must follow from one row alone")).at(name))
        }
        _ => Ok(()),
    })
}
