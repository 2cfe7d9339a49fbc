//! A table drops a repeated insert only if it has a window in which it remembers tokens.

use nitrox_language::Expr;
use nitrox_planner::catalog::Table;
use nitrox_planner::sql::Printer;

const SETTING: &str = "non_replicated_deduplication_window";
/// In parts, of which an insert makes one for each partition. Replicated tables have as many by default.
const PARTS: u32 = 10_000;

/// What to add to the table's settings, unless its definition has its own.
pub(super) fn setting(table: &Table<'_>) -> Option<(&'static str, Expr<'static>)> {
    table.settings.iter().all(|(name, _)| *name != SETTING).then(|| (SETTING, Expr::int(PARTS)))
}

/// The statement that gives a window to an existing table, if its `engine` clause shows none.
pub(super) fn add(table: &Table<'_>, engine: &str) -> Option<String> {
    let (_, size) = setting(table).or_else(|| table.settings.iter().copied().find(|(name, _)| *name == SETTING))?;
    let present = engine.split_once(&format!("{SETTING} = ")).is_some_and(|(_, value)| !value.starts_with('0'));
    let needs_one = engine.contains("MergeTree") && !engine.starts_with("Replicated") && !engine.starts_with("Shared");
    let mut out = Printer::new("ALTER TABLE ");
    out.name(table.name).sql(" MODIFY SETTING ").sql(SETTING).sql(" = ").expr(size);
    (needs_one && !present && size.as_int() != Some(0)).then(|| out.finish())
}
