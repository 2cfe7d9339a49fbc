//! Translates a query to a rollup, if the rollup gives exactly the answer that its source would.
//!
//! That is so when the query aggregates, reads nothing row by row but the rollup's dimensions, and
//! every aggregate either merges from a measure or does not care how often it sees a value.

use nitrox_language::functions::{self, Kind};
use nitrox_language::{Arena, Call, Clauses, Error, Expr, Result, Type};

use crate::catalog::{Bucket, Derived, Grain, Rollup, Storage};
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

const IGNORE_REPEATS: [&str; 7] = ["min", "max", "uniq", "uniqExact", "uniqCombined", "uniqCombined64", "uniqHLL12"];

/// The error says why the rollup cannot serve.
pub(super) fn translate<'a>(planner: &Planner<'a>, storage: usize, draft: &Draft<'a>) -> Result<Clauses<'a>> {
    let rollup = planner.catalog.storages[storage].rollup.as_ref();
    let Some(rollup) = rollup.filter(|_| storage != draft.entity.storage) else {
        return Ok(draft.clauses.clone());
    };
    // The source may be a rollup itself.
    let mut clauses = translate(planner, rollup.source, draft)?;
    if clauses.group_by.is_empty() && !clauses.outputs().any(functions::aggregates) {
        return Err(Error::new("the query reads single rows"));
    }
    if draft.sample.is_some() || !clauses.array_join.is_empty() {
        return Err(Error::new("the query samples or multiplies rows"));
    }
    let oldest_kept = rollup.retention.map(|retention| planner.context.now - retention);
    if draft.start < oldest_kept {
        return Err(Error::new("the query starts before the oldest row that is kept"));
    }
    let source = &planner.catalog.storages[rollup.source];
    let translator = Translator { arena: planner.arena, rollup, source };
    clauses.map(|expr| translator.translate(expr))?;
    Ok(clauses)
}

struct Translator<'a> {
    arena: &'a Arena,
    rollup: &'a Rollup<'a>,
    source: &'a Storage<'a>,
}

impl<'a> Translator<'a> {
    fn translate(&self, expr: Expr<'a>) -> Result<Expr<'a>> {
        expr.transform_down(self.arena, &mut |node| {
            let known = read(self.rollup.dimensions, node).or_else(|| self.coarser_time(node));
            match (known.or_else(|| self.time_bound(node)), node) {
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
        self.rollup.buckets.iter().find(|bucket| time == Expr::Column(bucket.source) && fits(bucket.grain))
    }

    /// `toStartOfDay(timestamp)`, from hours.
    fn coarser_time(&self, node: Expr<'a>) -> Option<Expr<'a>> {
        let (time, grain) = Grain::constant_in(node)?;
        let start = self.bucket(time, |stored| stored.divides(grain))?.start;
        node.map_children(self.arena, |child| Ok(if child == time { start } else { child })).ok()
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
        let start = self.bucket(left, |grain| grain.starts_at(limit))?.start;
        Some(self.arena.call(operator, &[start, Expr::datetime(limit)]))
    }

    fn aggregate(&self, call: &'a Call<'a>) -> Result<Expr<'a>> {
        if let Some(merged) = read(self.rollup.measures, Expr::Call(call)) {
            return Ok(merged);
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
            // Only a value that is never NULL can have a measure, so the count is of its rows.
            ("avg", &[value]) if self.divides_as_float(value) => {
                let parts = [self.measure("sum", args, condition)?, self.measure("count", &[], condition)?];
                Ok(self.arena.call("divide", &parts))
            }
            _ => Err(Error::new(format!("`{}` cannot be merged from what is kept", call.name))),
        }
    }

    fn divides_as_float(&self, value: Expr<'a>) -> bool {
        let column = value.column().and_then(|name| self.source.column(name));
        column.is_some_and(|column| column.ty.is_integer() || matches!(column.ty, Type::Float(_)))
    }

    /// The sum of the measure that holds `name(args)`, over the rows that pass `condition`.
    fn measure(&self, name: &'a str, args: &[Expr<'a>], condition: Option<Expr<'a>>) -> Result<Expr<'a>> {
        let find = |wanted| self.rollup.measures.iter().find(|measure| measure.from == wanted);
        let filtered = condition.and_then(|condition| {
            let name = if name == "sum" { "sumIf" } else { "countIf" };
            find(self.arena.call(name, &[args, &[condition]].concat()))
        });
        if let Some(measure) = filtered {
            return Ok(self.arena.call("sum", &[Expr::Column(measure.column)]));
        }
        let missing = || Error::new(format!("this `{name}` is not kept"));
        let column = Expr::Column(find(self.arena.call(name, args)).ok_or_else(missing)?.column);
        Ok(match condition {
            None => self.arena.call("sum", &[column]),
            Some(condition) => self.arena.call("sumIf", &[column, self.translate(condition)?]),
        })
    }
}

fn read<'a>(columns: &[Derived<'a>], expr: Expr<'a>) -> Option<Expr<'a>> {
    columns.iter().find(|derived| derived.from == expr)?.read
}
