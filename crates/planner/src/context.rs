//! What a plan depends on besides the query and the catalog.

use std::cell::{Cell, RefCell};

use jiff::tz::TimeZone;
use nitrox_language::snql::MAX_DEPTH;
use nitrox_language::{Arena, Error, Expr, Result};

use crate::catalog::{Catalog, Dataset};
use crate::explain::Step;
use crate::{Fill, Flags, Optimization, Piece, Place, Reach};

/// The circumstances of a request.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The dataset that the request names.
    pub dataset: &'a Dataset<'a>,
    /// What the caller may read.
    pub reach: &'a Reach,
    /// Unix seconds.
    pub now: i64,
    pub referrer: &'a str,
    /// The answer must include every write that has been acknowledged.
    pub consistent: bool,
    /// A sample will do.
    pub turbo: bool,
    pub disabled: &'a [Optimization],
    /// One step of a [`crate::Split`], in the place of the whole query.
    pub piece: Option<Piece>,
    /// Whose rows have been replaced, and not yet merged.
    pub flags: Flags<'a>,
    /// Where each storage of the catalog is. Without any, all are on cluster 0, in local tables.
    pub places: &'a [Place<'a>],
}

/// What every stage works with while one query is planned.
pub(crate) struct Planner<'a> {
    pub(crate) arena: &'a Arena,
    pub(crate) catalog: &'a Catalog<'a>,
    pub(crate) context: Context<'a>,
    /// The query's `TIMEZONE`.
    pub(crate) zone: Option<TimeZone>,
    /// How its result is filled, once that is planned.
    pub(crate) fill: Option<Fill>,
    /// How many more bytes of SQL aliases and functions may expand to.
    allowance: Cell<usize>,
    /// How many subqueries have been named.
    subqueries: Cell<usize>,
    /// The cluster of the reads so far.
    pub(crate) cluster: Cell<Option<usize>>,
    /// What has been done so far, if an explanation is wanted.
    pub(crate) steps: Option<RefCell<Vec<Step>>>,
}

/// A query may expand to this many times its size, up to [`MOST_EXPANSION`], plus [`FREE_EXPANSION`] bytes.
const EXPANSION_FACTOR: usize = 16;
const MOST_EXPANSION: usize = 16 << 20;
const FREE_EXPANSION: usize = 1 << 20;
/// What a node adds to the SQL besides its own text, about.
const NODE_BYTES: usize = 4;

impl<'a> Planner<'a> {
    pub(crate) fn new(arena: &'a Arena, catalog: &'a Catalog<'a>, context: Context<'a>, query_bytes: usize) -> Self {
        let allowance = Cell::new((query_bytes * EXPANSION_FACTOR).min(MOST_EXPANSION) + FREE_EXPANSION);
        let (zone, fill, subqueries, cluster, steps) = Default::default();
        Self { arena, catalog, context, zone, fill, allowance, subqueries, cluster, steps }
    }

    /// The query's zone, as functions take it.
    pub(crate) fn zone_name(&self) -> Expr<'a> {
        self.zone.as_ref().and_then(TimeZone::iana_name).map_or(Expr::UTC, |name| Expr::string(self.arena.text(name)))
    }

    pub(crate) fn allows(&self, optimization: Optimization) -> bool {
        !self.context.disabled.contains(&optimization)
    }

    /// Accounts for an expression that is put in the place of a name. Trees share their parts, so
    /// without this a short query could stand for an enormous or very deep one.
    pub(crate) fn expand(&self, expr: Expr<'a>) -> Result<Expr<'a>> {
        self.charge(expr, 0).map(|()| expr)
    }

    fn charge(&self, expr: Expr<'a>, depth: usize) -> Result<()> {
        Self::check_depth(depth)?;
        let bytes = NODE_BYTES + expr.spelling().map_or(0, str::len);
        self.allowance.set(self.allowance.get().checked_sub(bytes).ok_or_else(|| {
            Error::new(format!(
                "aliases and functions expand the query past the limit of {EXPANSION_FACTOR} times \
                 its size, up to {MOST_EXPANSION} bytes, plus {FREE_EXPANSION} bytes"
            ))
        })?);
        expr.children().try_for_each(|child| self.charge(child, depth + 1))
    }

    pub(crate) fn check_depth(depth: usize) -> Result<()> {
        const LIMIT: usize = 2 * MAX_DEPTH;
        if depth > LIMIT {
            let message = format!("aliases and functions nest deeper than the limit of {LIMIT} levels");
            return Err(Error::new(message));
        }
        Ok(())
    }

    /// Names for the columns of a subquery, which no other column in the statement has.
    pub(crate) fn subquery_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.subqueries.update(|count| count + 1);
        let (arena, number) = (self.arena, self.subqueries.get());
        (0..).map(move |index| arena.text(&format!("_{number}_{index}")))
    }
}
