//! An entity: the names that a query may use, and what they mean in a storage.

use nitrox_language::{Call, Expr, Subscript, Type, functions};

use super::{Subscriptions, name_order};

#[derive(Clone, Copy, Debug)]
pub struct Entity<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    /// The author's query to start from. It may name tenants and private columns.
    pub example: Option<&'a str>,
    /// The fields that have a description, each with it.
    pub field_descriptions: &'a [(&'a str, &'a str)],
    /// In [`name_order`].
    pub fields: &'a [Field<'a>],
    pub keyed_fields: &'a [KeyedField<'a>],
    pub functions: &'a [Function<'a>],
    /// The storage that can answer every query, and whose columns the definitions here name.
    pub storage: usize,
    /// Storages to try first, in order.
    pub alternatives: &'a [Alternative<'a>],
    /// Every query must bound this column.
    pub time_column: Option<&'a str>,
    /// Every query must name values for these. Empty only where the entity reads across tenants.
    pub tenant_columns: &'a [&'a str],
    /// Every query must name values for these too.
    pub required_columns: &'a [&'a str],
    pub absent: Absent<'a>,
    pub parts: Option<Parts<'a>>,
    pub relationships: &'a [Relationship<'a>],
    /// `GRANULARITY` must be a multiple of this.
    pub least_granularity: u32,
    /// The longest time range, in seconds, that its own storage serves.
    pub longest_range: Option<i64>,
    /// The ways in which a query for a few rows or groups out of very many may be run in steps.
    pub splits: &'a [Splitter],
    /// False for what `STORAGE(...)` reads, which is the rows as they are stored.
    pub picks_granularity: bool,
    pub subscriptions: Option<Subscriptions<'a>>,
}

/// Names that other entities have. A query may use them here too, and they read as NULL.
#[derive(Clone, Copy, Debug, Default)]
pub struct Absent<'a> {
    /// A name covers the arrays and keys of a nested column too.
    pub columns: &'a [&'a str],
    pub functions: &'a [&'a str],
}

/// Entities that each hold some of this one's rows, and have columns that the others lack.
#[derive(Clone, Copy, Debug)]
pub struct Parts<'a> {
    /// The column whose value says which part a row is in.
    pub column: &'a str,
    /// Each value, with its entity's index in the catalog.
    pub named: &'a [(&'a str, usize)],
    /// The entity of every other value.
    pub otherwise: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Relationship<'a> {
    pub name: &'a str,
    /// The entity on the right.
    pub entity: &'a str,
    /// Whether a row on the left is kept when it has no match.
    pub optional: bool,
    /// Columns of the left and of the right that must be equal.
    pub keys: &'a [(&'a str, &'a str)],
    /// Whether a row on the left can have one match at most.
    pub unique: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitter {
    Time,
    Columns,
    Groups,
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub name: &'a str,
    /// The type that queries see.
    pub ty: Type<'a>,
    pub meaning: Meaning<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning<'a> {
    /// The storage's column of the same name.
    Stored,
    Computed(Expr<'a>),
    /// This time, cut to the query's granularity.
    Bucket(Expr<'a>),
    /// A key/value column made of this array of keys and this array of values.
    Pairs(&'a str, &'a str),
    /// A value of a rollup's source, of which the rollup keeps only aggregates.
    Measured,
}

/// A key of a key/value column that means something other than a look-up.
#[derive(Clone, Copy, Debug)]
pub struct KeyedField<'a> {
    pub subscript: Subscript<'a>,
    pub expr: Expr<'a>,
}

/// A function defined in YAML. Its body holds a [`Expr::Variable`] for each name listed here.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub parameters: Option<&'a [&'a str]>,
    pub args: &'a [&'a str],
    /// Positions in `args`, each with what the argument must be where that can be told.
    pub demands: &'a [(usize, Demand)],
    pub body: Expr<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    Unsigned,
    Integer,
    Number,
    Text,
    Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Alternative<'a> {
    pub storage: usize,
    pub when: When<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When<'a> {
    /// The storage is a rollup of the entity's own, and gives the same answer.
    Exact,
    /// Like `Exact`, but the time range is moved to the starts of the rollup's buckets.
    ExactButForRange,
    /// The storage is a read-only twin, and the query need not see the latest writes.
    Eventual,
    /// The query's range starts more than this many seconds ago.
    OlderThan(i64),
    ReferrerStartsWith(&'a str),
}

impl<'a> Entity<'a> {
    /// An entity with nothing but its columns.
    pub fn new(name: &'a str, storage: usize, fields: &'a [Field<'a>]) -> Self {
        Self {
            name,
            description: None,
            example: None,
            field_descriptions: &[],
            fields,
            keyed_fields: &[],
            functions: &[],
            storage,
            alternatives: &[],
            time_column: None,
            tenant_columns: &[],
            required_columns: &[],
            absent: Absent::default(),
            parts: None,
            relationships: &[],
            least_granularity: 1,
            longest_range: None,
            splits: &[],
            picks_granularity: false,
            subscriptions: None,
        }
    }

    /// Every storage that may serve it.
    pub(crate) fn storages(&self) -> impl Iterator<Item = usize> {
        self.alternatives.iter().map(|alternative| alternative.storage).chain([self.storage])
    }

    pub(crate) fn function(&self, call: &Call<'_>) -> Option<&'a Function<'a>> {
        self.functions.iter().find(|function| function.accepts(call))
    }

    /// Whether `node` is an absent name that has no value of its own in the place of NULL.
    pub(crate) fn reads_as_null(&self, node: Expr<'_>) -> bool {
        self.absent.covers(node) && node.column().is_none_or(|name| self.field(name).is_none())
    }

    /// What the column `name` is in the storage, unless that depends on the query.
    pub(crate) fn stored_as(&self, name: &str) -> Option<Expr<'a>> {
        match self.field(name)? {
            Field { name, meaning: Meaning::Stored, .. } => Some(Expr::Column(name)),
            Field { meaning: Meaning::Computed(expr), .. } => Some(*expr),
            _ => None,
        }
    }

    /// Whether the node itself is an aggregate, or stands for an expression that has one.
    pub(crate) fn is_aggregate(&self, node: Expr<'_>) -> bool {
        match node {
            Expr::Call(call) if let Some(function) = self.function(call) => functions::aggregates(function.body),
            Expr::Column(name) => self.stored_as(name).is_some_and(functions::aggregates),
            _ => functions::is(node, functions::Kind::Aggregate),
        }
    }

    pub fn field(&self, name: &str) -> Option<&'a Field<'a>> {
        let found = self.fields.binary_search_by_key(&name_order(name), |field| name_order(field.name));
        found.ok().map(|index| &self.fields[index])
    }

    /// The type of a column or of a subscript's value. Nothing is known of other expressions.
    pub(crate) fn type_of(&self, expr: Expr<'_>) -> Option<Type<'a>> {
        let ty = self.field(expr.column()?)?.ty;
        if matches!(expr, Expr::Subscript(_)) { ty.keyed_value() } else { Some(ty) }
    }
}

impl Absent<'_> {
    pub fn covers(&self, node: Expr<'_>) -> bool {
        match (node, node.column()) {
            (Expr::Call(call), _) => self.functions.contains(&call.name),
            (_, Some(name)) => self.columns.contains(&name.split('.').next().unwrap_or(name)),
            _ => false,
        }
    }
}

impl Function<'_> {
    pub fn accepts(&self, call: &Call<'_>) -> bool {
        self.name == call.name
            && self.args.len() == call.args.len()
            && self.parameters.map(<[_]>::len) == call.parameters.map(<[_]>::len)
    }

    /// Whether it reads columns that it is not given.
    pub(crate) fn reads_columns(&self) -> bool {
        self.body.has_columns()
    }

    /// `name(a, b)`
    pub fn signature(&self) -> String {
        let lists = self.parameters.into_iter().chain([self.args]);
        lists.fold(self.name.to_owned(), |text, names| format!("{text}({})", names.join(", ")))
    }
}
