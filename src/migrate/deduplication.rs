//! A table drops a repeated insert only if it has a window in which it remembers tokens.

use nitrox_language::Expr;
use nitrox_planner::catalog::Table;

use super::shape::Shape;

pub(super) const SETTING: &str = "non_replicated_deduplication_window";
/// In parts, of which an insert makes one for each partition. Replicated tables have as many by default.
const PARTS: u32 = 10_000;

/// The window that Nitrox gives to `table`, where that has this shape.
pub(super) fn size<'a>(table: &Table<'a>, shape: &Shape<'_>) -> Option<Expr<'a>> {
    let own = table.settings.iter().find(|(name, _)| *name == SETTING).map(|(_, size)| *size);
    let needs_one = shape.engine.ends_with("MergeTree") && shape.engine == shape.plain_engine();
    needs_one.then(|| own.unwrap_or(Expr::int(PARTS)))
}
