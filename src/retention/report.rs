//! What each table holds, and for how long.

use nitrox_language::Expr;
use nitrox_planner::sql::Printer;

use super::{Kept, print_parts};
use crate::clickhouse::Error;
use crate::clusters::Clusters;

/// A line for each table, in columns, under a heading. It counts one replica of each shard.
pub(crate) async fn report(clusters: &Clusters, tables: &[Kept]) -> Result<String, Error> {
    let mut lines = vec![["TABLE", "ROWS", "BYTES", "OLDEST", "RETENTION"].map(str::to_owned)];
    for &kept in tables {
        let mut sql = Printer::new("SELECT count(), (SELECT sum(bytes_on_disk)");
        print_parts(&mut sql, kept.table.name).sql("), toString(min(").expr(kept.time.map_or(Expr::NULL, Expr::Column));
        let (sql, mut found) = (sql.sql(")) FROM ").name(kept.table.name).finish(), Vec::new());
        for shard in clusters.shards(kept.set) {
            found.extend(shard.writer().scan::<(u64, u64, Option<String>)>(&sql).await?);
        }
        let (rows, bytes) = found.iter().fold((0, 0), |(rows, bytes), shard| (rows + shard.0, bytes + shard.1));
        let oldest = found.into_iter().filter_map(|(rows, _, oldest)| oldest.filter(|_| rows > 0)).min();
        let oldest = oldest.unwrap_or_else(|| "-".to_owned());
        lines.push([kept.table.name.to_owned(), rows.to_string(), bytes.to_string(), oldest, retention(kept)]);
    }
    let [a, b, c, d] = [0, 1, 2, 3].map(|column| lines.iter().map(|line| line[column].len()).max().unwrap_or(0));
    let align = |[table, rows, bytes, oldest, kept]: &[String; 5]| {
        format!("{table:a$}  {rows:>b$}  {bytes:>c$}  {oldest:d$}  {kept}\n")
    };
    Ok(lines.iter().map(align).collect())
}

fn retention(kept: Kept) -> String {
    match (kept.table.ttl.map(describe), kept.ceiling()) {
        (Some(ttl), Some((_, days))) => format!("{ttl}, at most {days} days"),
        (None, Some((_, days))) => format!("at most {days} days"),
        (ttl, None) => ttl.unwrap_or_else(|| "forever".to_owned()),
    }
}

/// "90 days" for `time + toIntervalDay(90)`.
fn describe(ttl: Expr<'_>) -> String {
    let print = |expr| Printer::default().expr(expr).finish();
    if let Some(("plus", [_, interval])) = ttl.call()
        && let Some((function, &[count])) = interval.call()
        && let Some(unit) = function.strip_prefix("toInterval")
    {
        return format!("{} {}{}", print(count), unit.to_lowercase(), if count == Expr::int(1) { "" } else { "s" });
    }
    format!("until {}", print(ttl))
}
