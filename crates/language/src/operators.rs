//! The functions that are written between two operands.

/// Each comparison's function, its sign in SQL, and whether it is a negation.
const COMPARISONS: [(&str, &str, bool); 10] = [
    ("equals", "=", false),
    ("in", "IN", false),
    ("greaterOrEquals", ">=", false),
    ("less", "<", false),
    ("greater", ">", false),
    ("lessOrEquals", "<=", false),
    ("like", "LIKE", false),
    ("notEquals", "!=", true),
    ("notIn", "NOT IN", true),
    ("notLike", "NOT LIKE", true),
];

/// How SQL writes the comparison `function`.
pub fn sign(function: &str) -> Option<&'static str> {
    COMPARISONS.iter().find(|(name, ..)| *name == function).map(|(_, sign, _)| *sign)
}

/// The function of the comparison that SnQL writes as `sign`.
pub fn function(sign: &str) -> Option<&'static str> {
    COMPARISONS.iter().find(|(_, known, _)| *known == sign).map(|(name, ..)| *name)
}

pub fn is_negation(function: &str) -> bool {
    COMPARISONS.iter().any(|&(name, _, negated)| negated && name == function)
}

/// The function of one of `+ - * /`.
pub(crate) fn arithmetic(sign: &str) -> &'static str {
    match sign {
        "+" => "plus",
        "-" => "minus",
        "*" => "multiply",
        _ => "divide",
    }
}
