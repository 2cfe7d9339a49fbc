//! Translates a query to a rollup, if the rollup gives exactly the answer that its source would.
//!
//! That is so when the query aggregates, reads nothing row by row but the rollup's dimensions, and
//! every aggregate either merges from a measure or does not care how often it sees a value.

use nitrox_language::functions::{self, Kind};
use nitrox_language::{Arena, Call, Clauses, Error, Expr, Result, Type};

use crate::buckets;
use crate::catalog::{Bucket, Derived, Grain, Rollup, State, Storage};
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

const IGNORE_REPEATS: [&str; 7] = ["min", "max", "uniq", "uniqExact", "uniqCombined", "uniqCombined64", "uniqHLL12"];

/// The error says why the rollup cannot serve. Without `exact_range`, a time bound may cut through a
/// bucket, which is then judged by its start.
pub(super) fn translate<'a>(
    planner: &Planner<'a>,
    storage: usize,
    draft: &Draft<'a>,
    exact_range: bool,
) -> Result<Clauses<'a>> {
    let rollup = planner.catalog.storages[storage].rollup.as_ref();
    let Some(rollup) = rollup.filter(|_| storage != draft.entity.storage) else {
        return Ok(draft.clauses.clone());
    };
    // The source may be a rollup itself.
    let mut clauses = translate(planner, rollup.source, draft, exact_range)?;
    if clauses.group_by.is_empty() && !clauses.outputs().any(functions::aggregates) {
        return Err(Error::new("the query reads single rows"));
    }
    if draft.sample.is_some() || !clauses.array_join.is_empty() {
        return Err(Error::new("the query samples or multiplies rows"));
    }
    // Their conditions are kept apart from the clauses, and reach the table as they are.
    if let Some(name) = draft.entity.required_columns.iter().find(|name| !rollup.keeps(name)) {
        return Err(Error::new(format!("`{name}` is not kept as it is")));
    }
    let oldest_kept = rollup.retention.map(|retention| planner.context.now - retention);
    if exact_range && draft.range.as_ref().map(|range| range.start) < oldest_kept {
        return Err(Error::new("the query starts before the oldest row that is kept"));
    }
    if !rollup.conditions.iter().all(|condition| clauses.filter.contains(condition)) {
        return Err(Error::new("it counts only some rows, and the query does not keep to those"));
    }
    clauses.filter.retain(|condition| !rollup.conditions.contains(condition));

    let (arena, source) = (planner.arena, &planner.catalog.storages[rollup.source]);
    let at_level = |mut clauses: Clauses<'a>, level: Option<Grain>| {
        let translator = Translator { arena, rollup, source, level, exact_range };
        clauses.map(|expr| translator.translate(expr)).map(|()| clauses)
    };
    let Some(stored) = rollup.granularities else { return at_level(clauses, None) };
    let mut refusal = Error::new("it has no granularity");
    for &(seconds, code) in stored.levels {
        match at_level(clauses.clone(), Some(Grain::Seconds(seconds))) {
            Ok(mut clauses) => {
                clauses.filter.push(stored.only(arena, code));
                return Ok(clauses);
            }
            Err(why) => refusal = why,
        }
    }
    Err(refusal)
}

struct Translator<'a> {
    arena: &'a Arena,
    rollup: &'a Rollup<'a>,
    source: &'a Storage<'a>,
    /// The granularity that is being tried, if the rollup has several.
    level: Option<Grain>,
    exact_range: bool,
}

impl<'a> Translator<'a> {
    fn translate(&self, expr: Expr<'a>) -> Result<Expr<'a>> {
        expr.transform_down(self.arena, &mut |node| {
            let known = read(self.rollup.dimensions, node).or_else(|| self.coarser_time(node));
            match (known.or_else(|| self.time_bound(node)).or_else(|| self.listed_time(node)), node) {
                (Some(known), _) => Ok(Some(known)),
                (_, Expr::Call(call)) => match functions::kind(call.name) {
                    Some(Kind::Aggregate) => self.aggregate(call).map(Some),
                    Some(Kind::Scalar) if call.name != "arrayJoin" => Ok(None),
                    _ => Err(Error::new(format!("`{}` works on single rows", call.name))),
                },
                _ => node.column().map_or(Ok(None), |name| Err(Error::new(format!("`{name}` is not kept")))),
            }
        })
    }

    fn bucket(&self, time: Expr<'a>, fits: impl Fn(Grain) -> bool) -> Option<&'a Bucket<'a>> {
        self.rollup
            .buckets
            .iter()
            .find(|bucket| time == Expr::Column(bucket.source) && bucket.grain.or(self.level).is_some_and(&fits))
    }

    /// `toStartOfDay(timestamp)`, from hours.
    fn coarser_time(&self, node: Expr<'a>) -> Option<Expr<'a>> {
        let (time, grain) = Grain::constant_in(node)?;
        let start = self.bucket(time, |stored| stored.divides(grain))?.start;
        node.map_children(self.arena, |child| Ok(if child == time { start } else { child })).ok()
    }

    /// The buckets of a time zone, if each starts where a stored one does.
    fn listed_time(&self, node: Expr<'a>) -> Option<Expr<'a>> {
        let (time, starts) = buckets::listed(node)?;
        let is_start = |grain: Grain, start: &Expr<'_>| {
            start.as_int().is_some_and(|start| (0..u32::MAX.into()).contains(&start) && grain.starts_at(start as i64))
        };
        let start = self.bucket(time, |grain| starts.iter().all(|start| is_start(grain, start)))?.start;
        node.transform_down(self.arena, &mut |node| Ok((node == time).then_some(start))).ok()
    }

    /// A comparison that no bucket straddles.
    fn time_bound(&self, node: Expr<'a>) -> Option<Expr<'a>> {
        let Comparison { operator, left, right } = Comparison::of(node)?;
        let limit = right.as_datetime()?;
        let whole_seconds = matches!(self.source.column(left.column()?)?.ty.bare(), Type::DateTime(_));
        let (operator, limit) = match operator {
            "greaterOrEquals" | "less" => (operator, limit),
            "greater" if whole_seconds => ("greaterOrEquals", limit + 1),
            "lessOrEquals" if whole_seconds => ("less", limit + 1),
            _ => return None,
        };
        // The first and the last bucket also hold the times that are outside those of a `DateTime`.
        if !whole_seconds && !(1..i64::from(u32::MAX)).contains(&limit) {
            return None;
        }
        let start = self.bucket(left, |grain| !self.exact_range || grain.starts_at(limit))?.start;
        Some(self.arena.call(operator, &[start, Expr::datetime(limit)]))
    }

    fn aggregate(&self, call: &'a Call<'a>) -> Result<Expr<'a>> {
        if let Some(merged) = read(self.rollup.measures, Expr::Call(call)) {
            return Ok(merged);
        }
        for state in
            self.rollup.states.iter().filter(|state| state.is_quantile() || state.call.parameters == call.parameters)
        {
            let Some(condition) = State::condition_after(call, state.call.args) else { continue };
            let Ok(condition) = condition.map(|condition| self.translate(condition)).transpose() else { continue };
            if let Some(merged) = state.merge(self.arena, call, condition) {
                return Ok(merged);
            }
        }
        let (name, args, condition) = match (call.name.strip_suffix("If"), call.args) {
            (Some(name), [args @ .., condition]) => (name, args, Some(*condition)),
            _ => (call.name, call.args, None),
        };
        if IGNORE_REPEATS.contains(&name) {
            return Expr::Call(call).map_children(self.arena, |child| self.translate(child));
        }
        let never_null = |expr: Expr<'a>| match expr {
            Expr::Column(name) => self.source.column(name).is_some_and(|column| !column.ty.is_nullable()),
            other => other.as_int().is_some(),
        };
        match (name, args) {
            ("count", []) => self.measure("count", &[], condition),
            ("count", &[value]) if never_null(value) => self.measure("count", &[], condition),
            ("sum", [_]) => self.measure("sum", args, condition),
            ("avg", &[value]) if self.divides_as_float(value) => {
                let parts = [self.measure("sum", args, condition)?, self.measure("count", &[], condition)?];
                Ok(self.arena.call("divide", &parts))
            }
            _ => Err(Error::new(format!("`{}` cannot be merged from what is kept", call.name))),
        }
    }

    /// Also whether it is never NULL, so that the count of rows is its count.
    fn divides_as_float(&self, value: Expr<'a>) -> bool {
        let column = value.column().and_then(|name| self.source.column(name));
        column.is_some_and(|column| matches!(column.ty, Type::UInt(_) | Type::Int(_) | Type::Float(_)))
    }

    /// `name(args)`, a count or a sum, over the rows that pass `condition`.
    fn measure(&self, name: &'a str, args: &[Expr<'a>], condition: Option<Expr<'a>>) -> Result<Expr<'a>> {
        let conditional = |name: &str, args: &[Expr<'a>], condition| {
            self.arena.call(self.arena.concat(&[name, "If"]), &[args, &[condition]].concat())
        };
        if let Some(merged) =
            condition.and_then(|condition| read(self.rollup.measures, conditional(name, args, condition)))
        {
            return Ok(merged);
        }
        let merged = read(self.rollup.measures, self.arena.call(name, args));
        let merged = merged.ok_or_else(|| Error::new(format!("this `{name}` is not kept")))?;
        Ok(match condition.zip(merged.call()) {
            None => merged,
            Some((condition, (merge, column))) => conditional(merge, column, self.translate(condition)?),
        })
    }
}

fn read<'a>(columns: &[Derived<'a>], expr: Expr<'a>) -> Option<Expr<'a>> {
    columns.iter().find(|derived| derived.from == expr)?.read
}
