//! A query as a request gives it.

use nitrox_language::snql::{self, Bindings, Statement};
use nitrox_language::{Arena, Error, Result, json_body, mql};
use serde_json::{Map, Value};

use crate::catalog::Dataset;

/// A query, in one of the three languages.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Snql(&'a str),
    /// SnQL with the values of its parameters, and the size of both in bytes.
    Bound(&'a str, &'a Map<String, Value>, usize),
    /// With its context.
    Mql(&'a str, &'a Value),
    /// With its size in bytes.
    JsonBody(&'a Value, usize),
}

impl<'a> Input<'a> {
    /// The size by which the limits on its growth are set.
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Snql(text) | Self::Mql(text, _) => text.len(),
            Self::Bound(_, _, bytes) | Self::JsonBody(_, bytes) => bytes,
        }
    }

    /// `now` is in Unix seconds.
    pub(crate) fn parse(self, arena: &'a Arena, dataset: &Dataset<'a>, now: i64) -> Result<Statement<'a>> {
        let bindings = |parameters| Bindings { now: Some(now), parameters, bytes: self.bytes() };
        let no_metrics = || Error::new(format!("the dataset `{}` has no metrics, so it takes no MQL", dataset.name));
        match self {
            Self::Snql(text) => snql::parse_statement(arena, text, bindings(None)),
            Self::Bound(text, parameters, _) => snql::parse_statement(arena, text, bindings(Some(parameters))),
            Self::JsonBody(body, _) => json_body::parse_query(arena, body, &dataset.json_body, now).map(Into::into),
            Self::Mql(text, context) => {
                mql::parse_query(arena, text, context, dataset.mql.as_ref().ok_or_else(no_metrics)?).map(Into::into)
            }
        }
    }
}
