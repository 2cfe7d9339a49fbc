//! A comparison that is about the items of an array.

use nitrox_language::{Arena, Call, Error, Expr, Result, operators};

use crate::conditions::Comparison;

/// With a backtick, which no variable of a query can hold.
const ITEM: &str = "`item";

/// `arrayExists(column, '=', value)` and the like, with the lambda that ClickHouse needs.
pub(crate) fn spelled_out<'a>(arena: &'a Arena, call: &Call<'a>) -> Result<Option<Expr<'a>>> {
    let Call { name: quantifier @ ("arrayExists" | "arrayAll"), parameters: None, args: &[left, sign, right] } = *call
    else {
        return Ok(None);
    };
    let Some(sign) = sign.as_str() else { return Ok(None) };
    let operator =
        operators::function(sign).ok_or_else(|| Error::new(format!("'{sign}' is not a comparison")).at(sign))?;
    Ok(Some(over_items(arena, quantifier, Comparison { operator, left, right })))
}

/// `quantifier` is `arrayExists` or `arrayAll`.
pub(crate) fn over_items<'a>(arena: &'a Arena, quantifier: &'a str, comparison: Comparison<'a>) -> Expr<'a> {
    let test = arena.call(comparison.operator, &[Expr::Variable(ITEM), comparison.right]);
    let test = arena.lambda(&[ITEM], arena.call("assumeNotNull", &[test]));
    arena.call(quantifier, &[test, comparison.left])
}
