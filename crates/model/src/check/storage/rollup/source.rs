//! What a rollup's expressions can name: its source's columns, its own `names`, and `granularity`.

use nitrox_decode::{Value, scalars};
use nitrox_language::{Error, Expr, Result, Type};
use nitrox_planner::catalog::{Bucket, Column, Derived, Granularities, Rollup, Storage};
use nitrox_planner::{conjuncts, promote_keys};

use crate::check::expression::{self, STAND_IN, Scope};
use crate::check::storage::{Checked, Declared, Leaf};
use crate::check::{Checker, check_name};
use crate::source::{At, Definition};
use crate::spec;

const GRANULARITY: &str = "granularity";

pub(super) struct Source<'a> {
    /// The source's own columns.
    pub(super) scope: Scope<'a, 'a>,
    /// What the source is, if it is a rollup too.
    pub(super) rollup: Option<Rollup<'a>>,
    storage: Storage<'a>,
    /// The latest first, with `scope`'s columns after them.
    columns: Vec<Column<'a>>,
    names: Vec<(&'a str, Expr<'a>)>,
    /// Seconds and codes, longest first, and the default's seconds.
    levels: Option<(&'a [(u32, u32)], u32)>,
}

/// A column's `from` as it was written, and in the terms of the source.
#[derive(Clone, Copy)]
pub(super) struct Filling<'a> {
    pub(super) named: Expr<'a>,
    pub(super) expanded: Expr<'a>,
}

impl<'a> Source<'a> {
    pub(super) fn new(cx: Checker<'a>, definition: &'a Definition<spec::Storage>, checked: &Checked<'a>) -> Self {
        let (spec, at, storage) = (&definition.spec, definition.at(), checked.storage);
        let (scope, columns) = (checked.scope(cx), storage.columns.to_vec());
        let mut source = Self { scope, rollup: storage.rollup, storage, columns, names: Vec::new(), levels: None };
        if storage.rollup.is_some_and(|rollup| rollup.granularities.is_some()) {
            at.key("rollup_of").fail("this source holds each row once for every granularity; sum up its own source");
        }
        if checked.definition.spec.merge_of.is_some() {
            at.key("rollup_of").fail("no row is inserted into a merge; sum up each of its storages");
        }
        if let Some(original) = &checked.definition.spec.twin_of {
            at.key("rollup_of").fail(format!("no row is inserted into a twin; write `rollup_of: {original}`"));
        }
        if let Some(granularities) = &spec.granularities {
            source.add_granularities(at.key("granularities"), granularities);
        }
        for (name, text) in &spec.names {
            let at = at.key("names").key(name);
            check_name(at.name(), name);
            source.define(name, source.parse(at, text).map_or(Expr::NULL, |from| from.expanded));
        }
        source
    }

    fn define(&mut self, name: &'a str, expr: Expr<'a>) {
        self.columns.insert(0, Column::plain(name, self.scope.infer(expr).unwrap_or(STAND_IN)));
        self.names.insert(0, (name, expr));
    }

    fn add_granularities(&mut self, at: At<'a>, spec: &'a spec::Granularities) {
        let (arena, codes) = (self.scope.cx.arena, spec.codes.as_ref().unwrap_or(&spec.seconds));
        let mut levels: Vec<_> = spec.seconds.iter().copied().zip(codes.iter().copied()).collect();
        levels.sort_unstable_by(|a, b| b.cmp(a));
        let repeats = |list: &[u32]| list.iter().enumerate().any(|(index, item)| list[..index].contains(item));
        if spec.seconds.is_empty() || spec.seconds.contains(&0) || repeats(&spec.seconds) {
            at.key("seconds").fail("expected different numbers above zero");
        } else if codes.len() != spec.seconds.len() || repeats(codes) {
            at.key("codes").fail("expected a different number for each of `seconds`");
        }
        if spec.default.is_some_and(|default| !spec.seconds.contains(&default)) {
            at.key("default").fail("expected one of `seconds`");
        }
        let all = || arena.call("array", &codes.iter().map(|code| Expr::int(*code)).collect::<Vec<_>>());
        let listed = spec.from.as_deref().and_then(|text| self.scope.parse_plain(at.key("from"), text));
        let is_codes = |ty: &Type<'_>| ty.item().is_some_and(Type::is_integer);
        if let Some(ty) = listed.and_then(|list| self.scope.infer(list)).filter(|ty| !is_codes(ty)) {
            at.key("from").fail(format!("expected an array of integers, and this is {ty}"));
        }
        self.define(GRANULARITY, arena.call("arrayJoin", &[listed.unwrap_or_else(all)]));
        self.levels = Some((arena.slice(&levels), spec.default.or(levels.last().map(|level| level.0)).unwrap_or(0)));
    }

    /// `None` also where `text` reads a column that has a mistake of its own.
    pub(super) fn parse(&self, at: At<'a>, text: &'a str) -> Option<Filling<'a>> {
        let named = Scope { columns: &self.columns, ..self.scope }.parse(at, text)?;
        let expanded = at.check(text, self.expand(named))?;
        let is_broken = |node: Expr<'a>| node.column().is_some() && self.scope.type_of(node).is_none();
        (!expanded.any(&is_broken)).then_some(Filling { named, expanded })
    }

    fn expand(&self, named: Expr<'a>) -> Result<Expr<'a>> {
        let arena = self.scope.cx.arena;
        let meaning = |node| self.names.iter().find(|(name, _)| node == Expr::Column(name)).map(|(_, expr)| *expr);
        promote_keys(arena, &self.storage, named.transform_down(arena, &mut |node| Ok(meaning(node)))?)
    }

    pub(super) fn conditions(&self, at: At<'a>, text: Option<&'a str>) -> &'a [Expr<'a>] {
        let check = |text| self.parse(at, text).filter(|from| at.check(text, self.check_row(from.expanded)).is_some());
        self.scope.cx.arena.slice(&conjuncts(text.and_then(check).map(|from| from.expanded).as_slice()))
    }

    /// Fails unless `expr` follows from one row of the source, which `arrayJoin` may multiply.
    pub(super) fn check_row(&self, expr: Expr<'a>) -> Result<()> {
        if let Some(sum) = expr.find(&|node| self.measure(node).is_some()) {
            return Err(Error::new("this is a partial aggregate, so it can only be merged").near(sum));
        }
        expression::plain(expr, &["arrayJoin"])
    }

    /// The source's measure that `node` names.
    pub(super) fn measure(&self, node: Expr<'a>) -> Option<&'a Derived<'a>> {
        self.rollup?.measures.iter().find(|measure| node == Expr::Column(measure.column))
    }

    /// For a cut of a time to the row's granularity: that time, and an expression that ClickHouse can
    /// work out. Its `toStartOfInterval` takes only a constant.
    pub(super) fn cut_to_granularity(&self, named: Expr<'a>) -> Option<(Expr<'a>, Expr<'a>)> {
        let (arena, (levels, _)) = (self.scope.cx.arena, self.levels?);
        let ("toStartOfInterval", &[time, width]) = named.call()? else { return None };
        let ("toIntervalSecond", &[Expr::Column(GRANULARITY)]) = width.call()? else { return None };
        let list = |pick: fn(&(u32, u32)) -> u32| {
            arena.call("array", &levels.iter().map(|level| Expr::int(pick(level))).collect::<Vec<_>>())
        };
        let (time, code) = (self.expand(time).ok()?, self.expand(Expr::Column(GRANULARITY)).ok()?);
        let is_wide = self.scope.infer(time).is_some_and(|ty| matches!(ty.bare(), Type::DateTime64(..)));
        let held = if is_wide { Bucket::hold(arena, time) } else { time };
        let seconds = arena.call("transform", &[code, list(|level| level.1), list(|level| level.0), Expr::int(1)]);
        let spans = arena.call("intDiv", &[arena.call("toUnixTimestamp", &[held]), seconds]);
        Some((time, arena.call("toDateTime", &[arena.call("multiply", &[spans, seconds])])))
    }

    pub(super) fn granularities(
        &self,
        at: At<'a>,
        dimensions: &[Derived<'a>],
        declared: &[Declared<'a>],
    ) -> Option<Granularities<'a>> {
        let ((levels, default), code) = (self.levels?, self.expand(Expr::Column(GRANULARITY)).ok()?);
        let column = dimensions.iter().find(|dimension| dimension.from == code);
        if column.is_none() {
            at.fail("the rollup needs a column that says which granularity a row is for: add `granularity: UInt32`");
        }
        let Leaf { name, ty, at, .. } =
            declared.iter().find(|other| Some(other.whole.name) == column.map(|found| found.column))?.whole;
        let holds = |code: u32| ty.is_integer() && scalars::check(ty, false, Value::UInt(code.into())).is_ok();
        if let Some((_, code)) = levels.iter().find(|(_, code)| !holds(*code)) {
            at.key("type").fail(format!("a column of type {ty} cannot hold the granularity {code}; make it UInt32"));
        }
        Some(Granularities { column: name, levels, default })
    }
}
