//! Queries trust a rollup to hold every row of its source once, so it has one view, and serves only when it is full.

use anyhow::Result;
use nitrox_language::{Arena, Expr};
use nitrox_planner::catalog::Rollup;
use nitrox_planner::sql::alter::{self, Alter};
use nitrox_planner::sql::ddl;

use super::Pair;
use super::loss::Life;
use crate::migrate::fill::{Fill, STAGING};
use crate::migrate::live::{Found, Live};
use crate::migrate::mark::{self, Mark};
use crate::migrate::step::{Action, Step};
use crate::migrate::{Node, deduplication, pause};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Nothing,
    /// Its source is new too, and so has no rows.
    View,
    Fill,
}

impl<'a> Pair<'a, '_> {
    fn rollup(&self) -> Option<Rollup<'a>> {
        self.wanted.storage?.rollup
    }

    /// Whether it is a rollup that someone else's view feeds.
    pub(super) fn is_adopted_rollup(&self) -> bool {
        self.rollup().is_some() && self.mark.is_none() && self.need == Need::Nothing
    }
}

/// Works out what `pair` needs, if it is a rollup. Returns a step for whatever stands in the way.
pub(super) fn judge<'a>(
    node: &Node<'a>,
    live: &Live<'_>,
    earlier: &[Pair<'a, '_>],
    pair: &mut Pair<'a, '_>,
) -> Result<Option<Step<'a>>> {
    let (Some(storage), Some(rollup)) = (pair.wanted.storage, pair.rollup()) else { return Ok(None) };
    let source_name = node.catalog.storages[rollup.source].table.name;
    let Some(source) = earlier.iter().find(|source| source.table.name == source_name) else { return Ok(None) };
    let (name, view) = (pair.table.name, rollup.view);
    let fingerprint = mark::fingerprint(node.catalog, &storage.table, &rollup)?;
    let (own, foreign) = live.feeders(name).partition::<Vec<&Found>, _>(|view| is_own(live, view));
    let holds = pair.mark.as_ref().and_then(|mark| mark.holds.as_ref());
    let is_current = matches!(own[..], [only] if only.comment == fingerprint && holds == Some(&fingerprint));
    (pair.root, pair.fingerprint) = (source.root, Some(fingerprint));

    let impossible = |why: String| Step::impossible(format!("create view {view}"), why);
    if pair.found.is_some() && is_current && source.need != Need::Fill {
        return Ok(None);
    }
    if let Some(other) = foreign.first() {
        let why = format!("the view `{}` feeds `{name}` already", other.name);
        return Ok(match pair.found.is_some() && pair.mark.is_none() {
            true if foreign.iter().any(|other| other.name == view) => None,
            true => Some(impossible(why).optional(true)),
            false => Some(impossible(format!("{why}; drop it, or give the rollup another `table.name`"))),
        });
    }
    if live.table(view).is_some() && own.iter().all(|own| own.name != view) {
        return Ok(Some(impossible("its name is taken; give the rollup another `table.view`".to_owned())));
    }
    let has_rows = pair.found.as_ref().is_some_and(|(found, _)| found.has_rows);
    if has_rows && pair.mark.is_none() {
        // Without a fingerprint, the view is as adopted as its table.
        let step = Step::sql(format!("create view {view}"), ddl::create_view(node.catalog, &pair.table, &rollup, "")?);
        let loss =
            format!("`{name}` is adopted and is never refilled, so it lacks the rows that came while it had no view");
        return Ok(Some(step.named(format!("view:{name}")).losing(Some(loss))));
    }

    let is_all_new = pair.found.is_none() && own.is_empty() && source.found.is_none() && source.need != Need::Fill;
    pair.need = if is_all_new { Need::View } else { Need::Fill };
    // A fill that has begun was agreed to then.
    let loss = unknown_loss(&rollup, source).filter(|_| has_rows && holds.is_some());
    let agreement = || Step::new(format!("rebuild the rows of {name}"), Action::Execute(Vec::new()));
    Ok(loss.map(|loss| agreement().named(format!("refill:{name}")).losing(Some(loss))))
}

fn is_own(live: &Live<'_>, view: &Found) -> bool {
    live.is_here(view) && mark::is_fingerprint(&view.comment)
}

/// Why a refill cannot tell which buckets the source still has whole.
fn unknown_loss(rollup: &Rollup<'_>, source: &Pair<'_, '_>) -> Option<String> {
    let (name, shape) = (source.table.name, source.found.as_ref().map_or(&source.want, |(_, have)| have));
    let Some(bucket) = rollup.buckets.first() else {
        return Some(format!("it has no time buckets, so it keeps nothing of rows that `{name}` no longer has"));
    };
    let is_fixed =
        |ttl: Option<Expr<'_>>| ttl.and_then(Life::of).is_some_and(|life| life.from.column() == Some(bucket.source));
    let read = rollup
        .dimensions
        .iter()
        .chain(rollup.measures)
        .map(|derived| derived.from)
        .chain(rollup.conditions.iter().copied());
    let mut read = read.flat_map(Expr::columns).filter_map(|column| shape.column(column.column()?));
    (shape.ttl.is_some_and(|ttl| !is_fixed(ttl.tree)) || read.any(|column| column.ttl.is_some()))
        .then(|| format!("values of `{name}` expire at different ages, so a bucket that is rebuilt may lose some"))
}

/// Whether the migration drops `view` before it changes any table.
pub(super) fn is_withdrawn(live: &Live<'_>, pairs: &[Pair<'_, '_>], view: &Found) -> bool {
    let mut refilled = pairs.iter().filter(|pair| pair.need == Need::Fill);
    is_own(live, view) && refilled.any(|pair| live.feeders(pair.table.name).any(|feeder| feeder.name == view.name))
}

/// Takes the rollups that are to be filled out of service. Those of other rollups go first, since only
/// their source's state shows that they need it.
pub(super) fn withdraw<'a>(live: &Live<'_>, pairs: &[Pair<'a, '_>]) -> Vec<Step<'a>> {
    let (mut steps, mut may_be_read) = (Vec::new(), false);
    for pair in pairs.iter().rev().filter(|pair| pair.need == Need::Fill) {
        let name = pair.table.name;
        if let Some((found, _)) = &pair.found
            && pair.mark.as_ref().is_none_or(|mark| mark.holds.is_some())
        {
            let mark = Mark { holds: None, ..pair.mark.clone().unwrap_or_default() };
            steps.push(Step::sql(format!("keep queries from {name}"), Alter(name).comment(&mark.comment())));
            may_be_read |= found.has_rows;
        }
    }
    steps.extend(may_be_read.then(|| Step::new("wait until every process has noticed".to_owned(), Action::Outlast)));
    let views = live.views().filter(|view| is_withdrawn(live, pairs, view));
    steps.extend(views.map(|view| Step::sql(format!("drop view {}", view.name), alter::drop_table(&view.name))));
    steps
}

/// Gives the rollup its rows and its view, while its writers are paused.
pub(super) fn start<'a>(arena: &Arena, node: &Node<'a>, pair: &Pair<'a, '_>) -> Result<Vec<Step<'a>>> {
    let (Some(rollup), Some(fingerprint), Need::View | Need::Fill) = (pair.rollup(), &pair.fingerprint, pair.need)
    else {
        return Ok(Vec::new());
    };
    let (catalog, table, mut steps) = (node.catalog, pair.wanted.table, Vec::new());
    if pair.need == Need::Fill && !node.follows {
        let shape = pair.found.as_ref().map_or(&pair.want, |(_, have)| have);
        let arguments: Vec<_> = shape.engine_arguments.iter().filter_map(|argument| argument.tree).collect();
        let mut settings: Vec<(&str, Expr<'_>)> = Vec::new();
        for (name, value) in pair.want.settings.iter().chain(&shape.settings) {
            let is_new =
                ![deduplication::SETTING, pause::SETTING].contains(name) && settings.iter().all(|set| set.0 != *name);
            settings.extend(value.tree.filter(|_| is_new).map(|value| (*name, value)));
        }
        let create_staging =
            Alter(table.name).create_copy(STAGING, arena.call(shape.plain_engine(), &arguments), &settings);
        let what = format!("fill {} from {}", table.name, catalog.storages[rollup.source].table.name);
        steps.push(Step::new(what, Action::Fill(Box::new(Fill { catalog, table, rollup, create_staging }))));
    }
    steps.push(Step::sql(
        format!("create view {}", rollup.view),
        ddl::create_view(catalog, &table, &rollup, fingerprint)?,
    ));
    Ok(steps)
}
