//! What to do about a syntax error, where it looks like a common one.

/// What people bring from SQL, and what SnQL has in its place.
const HABITS: [(&str, &str); 14] = [
    ("*", "there is no `*`: name the columns, and count rows with `count()`"),
    ("DISTINCT", "there is no DISTINCT: group with `BY`, or count with `uniq(...)`"),
    ("FROM", "a query names its entity first: `MATCH (entity) SELECT ...`"),
    ("GROUP", "group with `BY`, straight after the SELECT list"),
    ("BETWEEN", "there is no BETWEEN: write `x >= a AND x < b`"),
    ("NOT", "negate with `!=`, `NOT IN`, `NOT LIKE` or `not(...) = 1`"),
    ("CASE", "there is no CASE: call `if(...)` or `multiIf(...)`"),
    ("WITH", "end the query with `TOTALS True` or `FILL`"),
    ("%", "there is no `%`: call `modulo(a, b)`"),
    ("\"", "strings take single quotes"),
    ("[", "write a list as `array(1, 2)`"),
    ("-", "only numbers take a sign: call `negate(...)`"),
    ("=", "compare with a single `=`"),
    (">", "write \"not equal\" as `!=`"),
];

const CLAUSES: [&str; 11] =
    ["SELECT", "BY", "WHERE", "HAVING", "ORDER", "LIMIT", "OFFSET", "GRANULARITY", "TOTALS", "TIMEZONE", "FILL"];

const CLAUSE_ORDER: &str = "clauses come in this order: MATCH, SELECT, BY, ARRAY JOIN, WHERE, \
                            HAVING, ORDER BY, LIMIT n BY, LIMIT, OFFSET, GRANULARITY, TOTALS, and on the outermost query TIMEZONE, FILL";

pub(super) fn advice(found: &str, expected: &[&str]) -> Option<&'static str> {
    let is_found = |known: &str| known.eq_ignore_ascii_case(found);
    let habit = HABITS.iter().find(|(habit, _)| is_found(habit)).map(|(_, advice)| *advice);
    let misplaced = CLAUSES.into_iter().any(is_found) && !expected.contains(&"an expression");
    habit.or(misplaced.then_some(CLAUSE_ORDER))
}
