//! The names that an entity gives queries: its storage's, changed by each mixin and definition in turn.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use nitrox_language::{Error, Expr, Type, did_you_mean};
use nitrox_planner::catalog::{Absent, Column, Demand, Field, Function, KeyedField, Meaning, Storage, name_order};

use super::definitions::{Definitions, Name};
use super::layers::Layers;
use crate::check::expression::{STAND_IN, Scope, is_stand_in};
use crate::check::{Checker, check_name, inference};
use crate::source::{At, Definition};
use crate::spec;

type Fields<'a> = BTreeMap<&'a str, Field<'a>>;

pub(super) struct Columns<'a> {
    pub(super) fields: Fields<'a>,
    pub(super) keyed_fields: Vec<KeyedField<'a>>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) absent: Absent<'a>,
}

/// What the layers say, before any expression is expanded.
struct Written<'a> {
    scope: Scope<'a, 'a>,
    definitions: Definitions<'a>,
    columns: BTreeMap<&'a str, (&'a spec::EntityColumn, At<'a>)>,
    demands: Vec<(Name<'a>, &'a [(usize, Demand)])>,
    absent_columns: Vec<&'a str>,
    absent_functions: Vec<&'a str>,
}

impl<'a> Columns<'a> {
    /// `timed` is the layer that names the time column.
    pub(super) fn of(
        scope: Scope<'a, 'a>,
        storage: &Storage<'a>,
        layers: &Layers<'a>,
        timed: &'a Definition<spec::Entity>,
    ) -> Self {
        let cx = scope.cx;
        let mut fields = stored_fields(cx, scope.columns);
        let named = storage.rollup.iter().flat_map(|rollup| rollup.states).flat_map(|state| state.named_args);
        for name in named.filter_map(|arg| arg.column()).filter(|name| storage.column(name).is_none()) {
            fields.insert(name, Field { name, ty: STAND_IN, meaning: Meaning::Measured });
        }

        let mut written = Written::new(scope);
        for layer in layers.base_first() {
            let (spec, at) = (&layer.spec, layer.at());
            for (index, name) in spec.omit.iter().enumerate() {
                at.key("omit").item(index).check(name, scope.column(name));
                remove(&mut fields, name);
            }
            for (index, name) in spec.include.iter().enumerate() {
                let known = cx.sources.mixins.iter().map(|mixin| mixin.spec.name.as_str());
                let Some(found) = cx.find(at.key("include").item(index), "mixin", name, known) else { continue };
                let mixin = &cx.sources.mixins[found];
                written.add(mixin.at(), &mixin.spec.absent, &mixin.spec.columns, &mixin.spec.functions);
            }
            written.add(at, &spec.absent, &spec.columns, &spec.functions);
        }
        let mut columns = written.expand(fields);
        if let Some(name) = &timed.spec.time_column {
            // A column that is called `time` keeps its name.
            if let Some(field) = bucket(scope, &columns.fields, timed.at().key("time_column"), name) {
                columns.fields.entry("time").or_insert(Field { name: "time", ..field });
            }
        }
        columns
    }
}

impl<'a> Written<'a> {
    fn new(scope: Scope<'a, 'a>) -> Self {
        let (definitions, columns) = (Definitions::new(scope), BTreeMap::new());
        Self {
            scope,
            definitions,
            columns,
            demands: Vec::new(),
            absent_columns: Vec::new(),
            absent_functions: Vec::new(),
        }
    }

    fn add(
        &mut self,
        at: At<'a>,
        absent: &'a [String],
        columns: &'a IndexMap<String, spec::EntityColumn>,
        functions: &'a IndexMap<String, spec::Function>,
    ) {
        for (index, written) in absent.iter().enumerate() {
            let (name, list) = match written.strip_suffix("()") {
                Some(name) => (name, &mut self.absent_functions),
                None => (written.as_str(), &mut self.absent_columns),
            };
            check_name(at.key("absent").item(index), name);
            list.push(name);
            let is_under = |key: &str| key.split(['.', '[']).next() == Some(written);
            self.columns.retain(|key, _| !is_under(key));
        }
        columns.iter().for_each(|(key, column)| self.add_column(at.key("columns").key(key), key, column));
        functions.iter().for_each(|(key, function)| self.add_function(at.key("functions").key(key), key, function));
    }

    fn add_column(&mut self, at: At<'a>, key: &'a str, column: &'a spec::EntityColumn) {
        let Some(name) = Name::parse(self.scope, at.name(), key) else { return };
        match (name, &column.expr, &column.bucket_of, &column.pairs_of, &column.ty) {
            (Name::Function(..), ..) => at.name().fail("a function belongs under `functions`"),
            (_, Some(text), None, None, _) => self.definitions.add(name, text, at.key("as")),
            (Name::Column(_), None, Some(_), None, _) | (Name::Column(_), None, None, Some(_), _) => {}
            (Name::Column(_), None, None, None, Some(_)) => {}
            _ => return at.fail("a column of an entity has one of `as`, `bucket_of` and `pairs_of`, or only a `type`"),
        }
        self.columns.insert(key, (column, at));
    }

    fn add_function(&mut self, at: At<'a>, key: &'a str, function: &'a spec::Function) {
        let Some(name) = Name::parse(self.scope, at.name(), key) else { return };
        let Name::Function(_, _, args) = name else {
            return at.name().fail(format!("expected a signature, like `{key}()`"));
        };
        let (text, arguments) = match function {
            spec::Function::Plain(text) => (text, None),
            spec::Function::Checked(checked) => (&checked.expr, Some(&checked.arguments)),
        };
        let demand = |(arg, demand): (&String, &spec::Demand)| {
            let unknown =
                || Error::new(format!("the signature has no `{arg}`")).hint(did_you_mean(arg, args.iter().copied()));
            let position = args.iter().position(|known| known == arg).ok_or_else(unknown);
            Some((at.key("arguments").key(arg).name().check(arg, position)?, Demand::from(*demand)))
        };
        let demands: Vec<_> = arguments.into_iter().flatten().filter_map(demand).collect();
        self.demands.push((name, self.scope.cx.arena.slice(&demands)));
        self.definitions.add(name, text, at.key("as"));
    }

    fn expand(self, mut fields: Fields<'a>) -> Columns<'a> {
        let (scope, arena) = (self.scope, self.scope.cx.arena);
        self.absent_columns.iter().for_each(|name| remove(&mut fields, name));
        let (mut keyed_fields, mut functions) = (Vec::new(), Vec::new());
        for (name, expr) in self.definitions.expand_all() {
            match name {
                Name::Column(name) => {
                    let Some((column, at)) = self.columns.get(name) else { continue };
                    fields.insert(
                        name,
                        Field { name, ty: computed_type(scope, column, *at, expr), meaning: Meaning::Computed(expr) },
                    );
                }
                Name::Key(subscript) => keyed_fields.push(KeyedField { subscript, expr }),
                Name::Function(..) => {
                    let demands =
                        self.demands.iter().rfind(|(other, _)| *other == name).map_or(&[][..], |(_, demands)| demands);
                    functions.extend(name.function(expr).map(|function| Function { demands, ..function }));
                }
            }
        }
        for (name, (column, at)) in self.columns {
            let bucket = column.bucket_of.as_deref().and_then(|time| bucket(scope, &fields, at.key("bucket_of"), time));
            let pairs = column.pairs_of.as_deref().and_then(|arrays| pairs(scope, at.key("pairs_of"), arrays));
            let is_retyped = column.expr.is_none() && column.bucket_of.is_none() && column.pairs_of.is_none();
            let retyped = is_retyped.then(|| retyped(scope, name, column, at)).flatten();
            fields.extend(bucket.or(pairs).or(retyped).map(|field| (name, Field { name, ..field })));
            if let Some((keyed, _)) = name.split_once('[') {
                at.name().check(name, scope.reference(arena.subscript(keyed, "")));
            }
        }
        let absent =
            Absent { columns: arena.slice(&self.absent_columns), functions: arena.slice(&self.absent_functions) };
        Columns { fields, keyed_fields, functions, absent }
    }
}

/// Removes a column, and its arrays if it is nested.
fn remove(fields: &mut Fields<'_>, name: &str) {
    fields.retain(|field, _| field.split('.').next() != Some(name) && *field != name);
}

/// The storage's column as another type. Other definitions still see it as it is stored.
fn retyped<'a>(scope: Scope<'a, 'a>, name: &'a str, column: &'a spec::EntityColumn, at: At<'a>) -> Option<Field<'a>> {
    let stored = Expr::Column(at.name().check(name, scope.column(name))?.name);
    let ty = computed_type(scope, column, at, stored);
    let cast = scope.cx.arena.call("CAST", &[stored, Expr::string(scope.cx.format(format_args!("{ty}")))]);
    Some(Field { name, ty, meaning: Meaning::Computed(cast) })
}

fn pairs<'a>(scope: Scope<'a, 'a>, at: At<'a>, arrays: &'a [String]) -> Option<Field<'a>> {
    let item =
        |(index, name): (usize, &String)| at.item(index).check(name, scope.column(name)).map(|column| column.ty.item());
    let types: Vec<_> = arrays.iter().enumerate().map(item).collect::<Option<_>>()?;
    let [Some(key), Some(value)] = types[..] else {
        at.fail("expected two columns of arrays");
        return None;
    };
    let ty = Type::Nested(scope.cx.arena.slice(&[("key", key), ("value", value)]));
    Some(Field { name: "", ty, meaning: Meaning::Pairs(&arrays[0], &arrays[1]) })
}

/// The storage's columns, and `<name>_key` and `<name>_value` for each key/value column, which
/// give a row for each pair.
pub(super) fn stored_fields<'a>(cx: Checker<'a>, columns: &[Column<'a>]) -> Fields<'a> {
    let mut fields = Fields::new();
    for column in columns {
        if let Type::Nested(parts @ [("key", _), ("value", _)]) = column.ty {
            for &(part, ty) in parts {
                let name = cx.format(format_args!("{}_{part}", column.name));
                let array = Expr::Column(cx.format(format_args!("{}.{part}", column.name)));
                fields.entry(name).or_insert(Field {
                    name,
                    ty,
                    meaning: Meaning::Computed(cx.arena.call("arrayJoin", &[array])),
                });
            }
        }
        fields.insert(column.name, Field { name: column.name, ty: shown_type(column), meaning: Meaning::Stored });
    }
    fields
}

fn shown_type<'a>(column: &Column<'a>) -> Type<'a> {
    match column.ty {
        _ if !column.hex => column.ty,
        Type::Array(_) => Type::Array(&Type::String),
        _ => Type::String,
    }
}

fn computed_type<'a>(scope: Scope<'a, 'a>, column: &'a spec::EntityColumn, at: At<'a>, expr: Expr<'a>) -> Type<'a> {
    let shown = expr.column().and_then(|name| scope.column(name).ok()).filter(|column| column.hex).map(shown_type);
    let inferred = shown.or_else(|| scope.infer(expr));
    let written =
        column.ty.as_deref().and_then(|text| at.key("type").check(text, Type::parse(scope.cx.arena, text).known()));
    if let Some((written, inferred)) = written.zip(inferred).filter(|(a, b)| inference::differ_in_kind(*a, *b)) {
        at.key("type").fail(format!("the expression is {inferred}, not {written}"));
    }
    written.or(inferred).unwrap_or(STAND_IN)
}

/// A field that cuts the time column `name` to the query's granularity.
fn bucket<'a>(scope: Scope<'a, 'a>, fields: &Fields<'a>, at: At<'a>, name: &'a str) -> Option<Field<'a>> {
    let field = at.check(name, fields.get(name).ok_or_else(|| scope.unknown(name, fields.keys().copied())))?;
    if !field.ty.is_time() && !is_stand_in(field.ty) {
        at.fail(format!("expected a column of times, and `{name}` is {}", field.ty));
    }
    let time = match field.meaning {
        Meaning::Computed(time) | Meaning::Bucket(time) => time,
        _ => Expr::Column(field.name),
    };
    let time = match field.ty.bare() {
        // The functions that cut a time refuse a date.
        Type::Date | Type::Date32 => scope.cx.arena.call("toDateTime", &[time]),
        _ => time,
    };
    Some(Field { name, ty: Type::DateTime(None), meaning: Meaning::Bucket(time) })
}

pub(super) fn searchable<'a>(cx: Checker<'a>, fields: Fields<'a>) -> &'a [Field<'a>] {
    let fields = cx.arena.alloc_slice_fill_iter(fields.into_values());
    fields.sort_by_key(|field| name_order(field.name));
    fields
}
