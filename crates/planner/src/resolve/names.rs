//! Checks that each column, function and lambda variable exists.

use nitrox_language::{Arena, Call, Error, Expr, Result, Type, did_you_mean, functions};

use crate::catalog::{Entity, Meaning};
use crate::quantifiers;

/// The names that a query's source offers.
pub(super) struct Scope<'s, 'a> {
    /// Checks a column or a subscript, and gives what stands for it from here on.
    pub(super) column: &'s dyn Fn(Expr<'a>) -> Result<Expr<'a>>,
    /// Those whose functions can be called.
    pub(super) entities: &'s [&'a Entity<'a>],
}

impl<'a> Scope<'_, 'a> {
    /// The spelling by which rules know the function that `call` names.
    fn function(&self, call: &Call<'a>) -> Result<&'a str> {
        let knows =
            |entity: &&Entity<'a>| entity.function(call).is_some() || entity.absent.functions.contains(&call.name);
        if self.entities.iter().any(knows) {
            return Ok(call.name);
        }
        let defined = || self.entities.iter().flat_map(|entity| entity.functions);
        functions::resolve(call.name, defined().map(|function| function.name)).map_err(|error| {
            match defined().find(|function| function.name == call.name) {
                None => error,
                Some(function) => Error::new(format!("wrong arguments for `{}`", call.name))
                    .at(call.name)
                    .hint(format!("call it as `{}`", function.signature())),
            }
        })
    }
}

pub(super) fn check<'a>(arena: &'a Arena, scope: &Scope<'_, 'a>, expr: Expr<'a>) -> Result<Expr<'a>> {
    let mut has_variables = false;
    let checked = expr.transform_up(arena, &mut |node| match node {
        Expr::Column(_) | Expr::Subscript(_) => (scope.column)(node).map(Some),
        Expr::Call(call) => {
            let name = scope.function(call)?;
            named_aggregate(call)?;
            if name == call.name {
                return quantifiers::spelled_out(arena, call);
            }
            Ok(Some(Expr::Call(arena.alloc(Call { name, ..*call }))))
        }
        _ => {
            has_variables |= matches!(node, Expr::Variable(_));
            Ok(None)
        }
    })?;
    if has_variables {
        checked.check_variables(&[])?;
    }
    Ok(checked)
}

/// A few functions run the aggregate that a string names, and that one must be allowed too.
fn named_aggregate(call: &Call<'_>) -> Result<()> {
    let ("arrayReduce" | "arrayReduceInRanges" | "initializeAggregation", [first, ..]) = (call.name, call.args) else {
        return Ok(());
    };
    let not_text = || Error::new(format!("`{}` takes an aggregate's name in quotes", call.name));
    let text = first.as_str().ok_or_else(|| not_text().at(call.name))?;
    functions::resolve(text.split('(').next().unwrap_or(text).trim(), []).map(drop)
}

/// Checks a column or a subscript. `joined` are the columns of `ARRAY JOIN`.
pub(crate) fn check_column(entity: &Entity<'_>, expr: Expr<'_>, joined: &[Expr<'_>]) -> Result<()> {
    let name = expr.column().unwrap_or_default();
    let Some(field) = entity.field(name) else {
        if entity.absent.covers(expr) {
            return Ok(());
        }
        let hint = if name.contains('/') {
            Some("to divide, put a space before the `/`".to_owned())
        } else {
            did_you_mean(name, entity.fields.iter().map(|field| field.name))
        };
        return Err(Error::new(format!("there is no column `{name}`")).at(name).hint(hint));
    };
    match (expr, field.ty) {
        (Expr::Subscript(_), ty) if ty.keyed_value().is_none() => {
            Err(Error::new(format!("`{name}` has no keys: it is {ty}")).at(name))
        }
        // ClickHouse reads a stored group as an array of tuples.
        (Expr::Column(_), Type::Nested(parts)) if field.meaning != Meaning::Stored && !joined.contains(&expr) => {
            Err(Error::new(format!("`{name}` is a group of arrays"))
                .at(name)
                .hint(parts.first().map(|(part, _)| format!("name one, such as `{name}.{part}`"))))
        }
        _ => Ok(()),
    }
}
