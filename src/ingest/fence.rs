//! Keeps the messages of a tenant's token to that tenant's rows.

use nitrox_decode::{Columns, Context, Fate, Invalid, Origin, Value};
use nitrox_language::{Arena, Error};
use nitrox_planner::catalog::Catalog;
use nitrox_planner::{Reach, Tenants};
use rdkafka::message::{Header, OwnedHeaders};
use serde_json::json;

use crate::Writer;

/// The header in which a dead letter keeps its sender's tenants, so that a replay is held to them too.
pub(super) const HEADER: &str = "nitrox-tenants";

/// It looks at finished rows, so no hook or default can change a tenant behind it.
pub(crate) struct Fence {
    /// Each tenant column, with the sorted values that it may have, as its buffer holds them.
    columns: Vec<(&'static str, Vec<Vec<u8>>)>,
    /// The tenants, in JSON.
    pub(super) tenants: String,
}

impl Fence {
    /// `None` if the caller may write the rows of any tenant.
    pub(crate) fn new(catalog: &Catalog<'_>, writer: &Writer, reach: &Reach) -> Result<Option<Self>, Error> {
        let arena = Arena::default();
        let choices = reach.for_inserting(&arena, catalog, writer.storage.name)?;
        let Some(tenants) = &reach.tenants else { return Ok(None) };
        let (cx, mut columns) = (Context::new(&arena, Origin::default(), 0), Vec::new());
        (writer.new_decoder)().visit(&mut |name, _, buffer| {
            let Some((_, literals)) = choices.iter().find(|(column, _)| *column == name) else { return };
            let encoded = literals.iter().filter_map(|literal| {
                buffer.truncate(0);
                buffer.push(&cx, literal.as_int().map(Value::whole).or(literal.as_str().map(Value::Text))?).ok()?;
                buffer.value(0).map(<[u8]>::to_vec)
            });
            let mut values: Vec<_> = encoded.collect();
            values.sort_unstable();
            columns.push((name, values));
        });
        if columns.len() < choices.len() {
            return Err(
                Error::new("a tenant column is not filled from the message, so it cannot be checked").forbidden()
            );
        }
        Ok(Some(Self { columns, tenants: json!(tenants.columns()).to_string() }))
    }

    /// The one that a dead letter was posted under. If that no longer fits the definitions, there is none.
    pub(super) fn restore(catalog: &Catalog<'_>, writer: &Writer, header: &[u8]) -> Option<Self> {
        let columns: std::collections::BTreeMap<String, Vec<String>> = serde_json::from_slice(header).ok()?;
        let pairs = columns.into_iter().flat_map(|(name, all)| all.into_iter().map(move |one| (name.clone(), one)));
        Self::new(catalog, writer, &Reach { datasets: None, tenants: Tenants::new(pairs) }).ok()?
    }

    pub(super) fn headers(&self) -> OwnedHeaders {
        OwnedHeaders::new().insert(Header { key: HEADER, value: Some(&self.tenants) })
    }

    /// For a message whose rows, if it has any, are the last of `buffers`.
    pub(super) fn check(&self, buffers: &mut dyn Columns, fate: Fate) -> Result<Fate, Invalid> {
        let added = match fate {
            Fate::Rows(rows) => rows,
            Fate::Skipped => return Ok(fate),
            Fate::Replacement => return Err(Invalid::new("a tenant's token cannot post a replacement")),
        };
        let mut outcome = Ok(fate);
        buffers.visit(&mut |name, _, buffer| {
            let Some((_, values)) = self.columns.iter().find(|(column, _)| *column == name) else { return };
            let is_own = |value: &[u8]| values.binary_search_by(|own| own[..].cmp(value)).is_ok();
            if !(buffer.rows() - added..buffer.rows()).all(|row| buffer.value(row).is_some_and(is_own)) {
                outcome = Err(Invalid::new(format!("the token does not cover the row's `{name}`")));
            }
        });
        outcome
    }
}
