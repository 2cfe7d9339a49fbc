//! What a `CREATE TABLE` statement says. The live table and the wanted one are both read from theirs.

use nitrox_language::{Expr, Type};

use super::syntax::{self, Clauses, Reader, Term};
use crate::clickhouse::zone;

const OF_TABLE: [&str; 8] =
    ["ENGINE =", "PARTITION BY", "PRIMARY KEY", "ORDER BY", "SAMPLE BY", "TTL", "SETTINGS", "COMMENT"];
const OF_COLUMN: [&str; 9] =
    ["DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", "COMMENT", "CODEC", "STATISTICS", "TTL", "SETTINGS"];

pub(super) struct Shape<'a> {
    pub(super) columns: Vec<Column<'a>>,
    pub(super) indexes: Vec<Index<'a>>,
    /// Such as `ReplicatedReplacingMergeTree`.
    pub(super) engine: &'a str,
    /// Without the path and the name of a replica, which ClickHouse expands.
    pub(super) engine_arguments: Vec<Term<'a>>,
    pub(super) partition_by: Term<'a>,
    pub(super) primary_key: Term<'a>,
    pub(super) order_by: Term<'a>,
    pub(super) sample_by: Term<'a>,
    pub(super) ttl: Option<Term<'a>>,
    pub(super) settings: Vec<(&'a str, Term<'a>)>,
}

#[derive(Clone)]
pub(super) struct Column<'a> {
    /// As the table has it, before any rename.
    pub(super) stored_name: &'a str,
    pub(super) name: &'a str,
    pub(super) ty: Type<'a>,
    /// With its keyword, such as `DEFAULT`.
    pub(super) computed: Option<(&'static str, Term<'a>)>,
    pub(super) codecs: Vec<Term<'a>>,
    pub(super) ttl: Option<Term<'a>>,
}

pub(super) struct Index<'a> {
    pub(super) name: &'a str,
    pub(super) expr: Term<'a>,
    pub(super) kind: Term<'a>,
}

impl<'a> Shape<'a> {
    pub(super) fn read(reader: Reader<'a>, statement: &'a str) -> Self {
        let clauses = Clauses::of(statement, &OF_TABLE);
        let (indexes, others) =
            syntax::items(syntax::bracketed(clauses.head)).partition::<Vec<_>, _>(|item| item.starts_with("INDEX "));
        let columns = others.into_iter().filter(|item| item.starts_with('`'));
        let (engine, arguments) = clauses.get("ENGINE =").and_then(|text| reader.name(text)).unwrap_or_default();
        let arguments = syntax::items(syntax::bracketed(arguments)).map(|text| reader.term(text));
        let key = |keyword| reader.term(clauses.get(keyword).unwrap_or("tuple()"));
        let setting =
            |text| reader.name(text).map(|(name, rest)| (name, reader.term(rest.trim_start_matches(['=', ' ']))));
        Self {
            columns: columns.filter_map(|text| Column::read(reader, text)).collect(),
            indexes: indexes.into_iter().filter_map(|text| Index::read(reader, text)).collect(),
            engine,
            engine_arguments: arguments
                .skip_while(|term| engine.ends_with("MergeTree") && term.text.starts_with('\''))
                .collect(),
            partition_by: key("PARTITION BY"),
            primary_key: clauses.get("PRIMARY KEY").map_or_else(|| key("ORDER BY"), |text| reader.term(text)),
            order_by: key("ORDER BY"),
            sample_by: key("SAMPLE BY"),
            ttl: clauses.get("TTL").map(|text| reader.term(text)),
            settings: syntax::items(clauses.get("SETTINGS").unwrap_or_default()).filter_map(setting).collect(),
        }
    }

    /// False for a table that only reads others.
    pub(super) fn keeps_rows(&self) -> bool {
        !matches!(self.engine, "Merge" | "Distributed")
    }

    /// The engine as it would be without replicas.
    pub(super) fn plain_engine(&self) -> &'a str {
        self.engine.trim_start_matches("Replicated").trim_start_matches("Shared")
    }

    pub(super) fn column(&self, name: &str) -> Option<&Column<'a>> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub(super) fn setting(&self, name: &str) -> Option<Expr<'a>> {
        self.settings.iter().find(|(found, _)| *found == name).and_then(|(_, value)| value.tree)
    }

    /// The parts of every key, and the version column.
    pub(super) fn key_parts(&self) -> impl Iterator<Item = Expr<'a>> {
        let keys = [&self.partition_by, &self.order_by, &self.sample_by].into_iter().chain(&self.engine_arguments);
        keys.flat_map(Term::items).copied()
    }
}

impl<'a> Column<'a> {
    fn read(reader: Reader<'a>, text: &'a str) -> Option<Self> {
        let (stored_name, rest) = reader.name(text)?;
        let clauses = Clauses::of(rest, &OF_COLUMN);
        let term = |keyword| clauses.get(keyword).map(|text| reader.term(text));
        // ClickHouse puts the version of a state's format before its function.
        let versioned = clauses.head.strip_prefix("AggregateFunction(").and_then(|rest| rest.split_once(", "));
        let ty = (versioned.filter(|(version, _)| version.parse::<u8>().is_ok()))
            .map_or(clauses.head, |(_, rest)| reader.arena.text(&format!("AggregateFunction({rest}")));
        let codecs = syntax::items(syntax::bracketed(clauses.get("CODEC").unwrap_or_default()));
        Some(Self {
            stored_name,
            name: reader.renamed(stored_name),
            ty: Type::parse(reader.arena, reader.arena.text(&zone::unpin(ty))),
            computed: OF_COLUMN[..4].iter().find_map(|keyword| Some((*keyword, term(keyword)?))),
            codecs: codecs.map(|text| reader.term(text)).collect(),
            ttl: term("TTL"),
        })
    }
}

impl<'a> Index<'a> {
    fn read(reader: Reader<'a>, text: &'a str) -> Option<Self> {
        let (name, rest) = reader.name(text.strip_prefix("INDEX ")?)?;
        let clauses = Clauses::of(rest, &["TYPE", "GRANULARITY"]);
        Some(Self {
            name,
            expr: reader.term(clauses.head),
            kind: reader.term(clauses.get("TYPE")?.trim_end_matches("()")),
        })
    }
}
