//! The shapes of conditions that several stages look for.

use nitrox_language::{Expr, Subscript, operators};

/// `left operator right`, where the operator is one that SnQL writes between two operands.
#[derive(Clone, Copy)]
pub(crate) struct Comparison<'a> {
    pub(crate) operator: &'a str,
    pub(crate) left: Expr<'a>,
    pub(crate) right: Expr<'a>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn of(expr: Expr<'a>) -> Option<Self> {
        let (operator, &[left, right]) = expr.call()? else { return None };
        operators::sign(operator).map(|_| Self { operator, left, right })
    }

    pub(crate) fn is_negated(self) -> bool {
        operators::is_negation(self.operator)
    }

    pub(crate) fn is_pattern(self) -> bool {
        matches!(self.operator, "like" | "notLike")
    }

    pub(crate) fn is_membership(self) -> bool {
        matches!(self.operator, "in" | "notIn")
    }

    /// What the left side is compared with: the items of a list, or else the right side itself.
    pub(crate) fn operands(&self) -> &[Expr<'a>] {
        let items = self.right.list().filter(|_| self.is_membership());
        items.unwrap_or(std::slice::from_ref(&self.right))
    }

    /// The values to which `=` or `IN` restricts `left`.
    pub(crate) fn choices_for(&self, left: Expr<'_>) -> Option<&[Expr<'a>]> {
        (matches!(self.operator, "equals" | "in") && self.left == left).then(|| self.operands())
    }
}

/// The subscript in `tags[k]` or in `ifNull(tags[k], '')`.
pub(crate) fn looked_up(expr: Expr<'_>) -> Option<&Subscript<'_>> {
    match (expr, expr.call()) {
        (Expr::Subscript(subscript), _) => Some(subscript),
        (_, Some(("ifNull", &[Expr::Subscript(subscript), fallback]))) if fallback == Expr::string("") => {
            Some(subscript)
        }
        _ => None,
    }
}

/// Splits conditions at every `AND` that stands at their top.
pub fn conjuncts<'a>(conditions: &[Expr<'a>]) -> Vec<Expr<'a>> {
    fn split<'a>(condition: Expr<'a>, parts: &mut Vec<Expr<'a>>) {
        match condition.call() {
            Some(("and", operands @ [_, ..])) => operands.iter().for_each(|part| split(*part, parts)),
            // Clients cannot send a bare function as a condition, so they write `and(a, b) = 1`.
            Some(("equals", &[left, right]))
                if right == Expr::int(1) && matches!(left.call(), Some(("and", [_, _, ..]))) =>
            {
                split(left, parts);
            }
            _ => parts.push(condition),
        }
    }
    let mut parts = Vec::with_capacity(8);
    conditions.iter().for_each(|condition| split(*condition, &mut parts));
    parts
}
