//! An entity: the names that a query may use, and what they mean in a storage.

use nitrox_language::{Call, Expr, Subscript, Type};

#[derive(Clone, Copy, Debug)]
pub struct Entity<'a> {
    pub name: &'a str,
    /// Sorted by name.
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
    pub body: Expr<'a>,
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
    /// The storage is a read-only twin, and the query need not see the latest writes.
    Eventual,
    /// The query's range starts more than this many seconds ago.
    OlderThan(i64),
    ReferrerStartsWith(&'a str),
}

impl<'a> Entity<'a> {
    pub fn field(&self, name: &str) -> Option<&'a Field<'a>> {
        let found = self.fields.binary_search_by(|field| field.name.cmp(name));
        found.ok().map(|index| &self.fields[index])
    }

    /// The type of a column or of a subscript's value. Nothing is known of other expressions.
    pub(crate) fn type_of(&self, expr: Expr<'_>) -> Option<Type<'a>> {
        let ty = self.field(expr.column()?)?.ty;
        if matches!(expr, Expr::Subscript(_)) { ty.keyed_value() } else { Some(ty) }
    }
}

impl Function<'_> {
    pub fn accepts(&self, call: &Call<'_>) -> bool {
        self.name == call.name
            && self.args.len() == call.args.len()
            && self.parameters.map(<[_]>::len) == call.parameters.map(<[_]>::len)
    }

    /// `name(a, b)`
    pub fn signature(&self) -> String {
        let lists = self.parameters.into_iter().chain([self.args]);
        lists.fold(self.name.to_owned(), |text, names| format!("{text}({})", names.join(", ")))
    }
}
