//! Statements that change a table which exists.

use nitrox_language::{Arena, Expr, Result, Type};

use super::{Printer, ddl};
use crate::catalog::{Column, Index, Storage, TableColumn};
use crate::physical::lookups;

/// The table that the statements are for.
#[derive(Clone, Copy)]
pub struct Alter<'a>(pub &'a str);

impl Alter<'_> {
    pub fn start(self, command: &'static str) -> Printer {
        let mut out = Printer::new("ALTER TABLE ");
        out.name(self.0).sql(" ").sql(command);
        out
    }

    /// A command that ends with one name, such as `DROP COLUMN `.
    pub fn on(self, command: &'static str, name: &str) -> String {
        self.start(command).name(name).finish()
    }

    /// ClickHouse lets the sort key grow only by columns that the same statement adds.
    pub fn add_columns(self, columns: &[TableColumn<'_>], order_by: Option<&[Expr<'_>]>) -> String {
        let mut out = self.start("");
        out.list("ADD COLUMN IF NOT EXISTS ", ", ADD COLUMN IF NOT EXISTS ", columns, ddl::column);
        out.list(", MODIFY ORDER BY ", "", order_by, Printer::arguments).finish()
    }

    pub fn rename_column(self, from: &str, to: &str) -> String {
        self.start("RENAME COLUMN ").name(from).sql(" TO ").name(to).finish()
    }

    /// What `column` lacks, such as a codec, stays as it is.
    pub fn modify_column(self, column: &TableColumn<'_>) -> String {
        ddl::column(&mut self.start("MODIFY COLUMN "), column).finish()
    }

    /// `property` is a keyword, such as `CODEC`.
    pub fn remove_from_column(self, column: &str, property: &str) -> String {
        self.start("MODIFY COLUMN ").name(column).sql(" REMOVE ").word(property).finish()
    }

    /// The stored rows are indexed too.
    pub fn add_index(self, index: &Index<'_>) -> String {
        let mut out = self.start("ADD INDEX IF NOT EXISTS ");
        ddl::index(&mut out, index).sql(", MATERIALIZE INDEX ").name(index.name).finish()
    }

    pub fn ttl(self, ttl: Option<Expr<'_>>) -> String {
        ttl.map_or_else(|| self.start("REMOVE TTL").finish(), |ttl| self.start("MODIFY TTL ").expr(ttl).finish())
    }

    /// Without a value, the setting goes back to the server's default.
    pub fn setting(self, name: &str, value: Option<Expr<'_>>) -> String {
        let mut out = self.start(if value.is_some() { "MODIFY SETTING " } else { "RESET SETTING " });
        out.word(name).list(" = ", "", value, Printer::expr).finish()
    }

    pub fn comment(self, text: &str) -> String {
        self.start("MODIFY COMMENT ").string(text).finish()
    }

    /// Creates `copy` with this table's columns and keys, so that partitions can move between the two.
    pub fn create_copy(self, copy: &str, engine: Expr<'_>, settings: &[(&str, Expr<'_>)]) -> String {
        let mut out = Printer::new("CREATE TABLE ");
        out.name(copy).sql(" AS ").name(self.0).sql(" ENGINE = ").expr(engine);
        out.list(" SETTINGS ", ", ", settings, |out, (name, value)| out.word(name).sql(" = ").expr(*value)).finish()
    }

    /// A query that fails if a stored value of `column` cannot become a `ty`.
    pub fn try_converting(self, column: &str, ty: Type<'_>) -> String {
        let mut out = Printer::new("SELECT sum(ignore(CAST(");
        out.name(column).sql(" AS ").ty(ty).sql("))) FROM ").name(self.0);
        out.sql(" WHERE isNotNull(").name(column).sql(")").finish()
    }
}

pub fn drop_table(name: &str) -> String {
    Printer::new("DROP TABLE IF EXISTS ").name(name).sql(" SYNC").finish()
}

/// If `column` is promoted from a key: what it would hold in a row that was stored before it was there.
pub fn promoted_value<'a>(
    arena: &'a Arena,
    storage: &Storage<'a>,
    column: &TableColumn<'a>,
) -> Result<Option<Expr<'a>>> {
    let promotion = storage.columns.iter().find_map(|keyed| {
        Some((keyed, keyed.promotions.iter().find(|promotion| promotion.column == column.name)?.key))
    });
    let Some((keyed, key)) = promotion else { return Ok(None) };
    let columns = arena.slice(&[Column { absent_is_null: true, ..*keyed }]);
    let mut value = lookups::lower(arena, &Storage { columns, ..*storage }, arena.subscript(keyed.name, key))?;
    if column.ty.is_integer() && storage.column(column.name).is_some_and(|column| column.hex) {
        let bytes = arena.call("reverse", &[arena.call("unhex", &[value])]);
        value = arena.call("reinterpretAsUInt64", &[bytes]);
    }
    let ty = arena.text(&column.ty.decoded().to_string());
    Ok(Some(arena.call("accurateCastOrDefault", &[value, Expr::string(ty)])))
}
