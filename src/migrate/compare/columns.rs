//! The steps for the columns of a table that exists.

use anyhow::Result;
use nitrox_language::{Expr, Type};
use nitrox_planner::catalog::{Computed, TableColumn};
use nitrox_planner::sql::alter::{self, Alter};

use super::table::{Changes, NEW_TABLE};
use super::{loss, rollup};
use crate::migrate::mark;
use crate::migrate::shape::Column;
use crate::migrate::step::Step;
use crate::migrate::syntax::{Term, mentions};

impl<'a: 'l, 'l> Changes<'_, 'a, 'l> {
    pub(super) fn rename_columns(&mut self) {
        for column in self.have.columns.iter().filter(|column| column.name != column.stored_name) {
            let (old, new) = (column.stored_name, column.name);
            let what = format!("rename column {}.{old} to {new}", self.name);
            self.steps.push(match self.obstacle(column) {
                Some(why) => Step::impossible(what, why),
                None => Step::sql(what, Alter(self.name).rename_column(old, new)),
            });
        }
    }

    /// Why the column cannot be renamed or dropped.
    fn obstacle(&self, column: &Column<'_>) -> Option<String> {
        if self.have.key_parts().any(|part| reads(part, column.name)) {
            return Some(format!("it is in a key of the table; {NEW_TABLE}"));
        }
        // Nitrox's views that stay are up to date, and so do not use it.
        let is_wanted = |view: &str| {
            let mut rollups = self.pairs.iter().filter(|pair| pair.mark.is_some());
            rollups.any(|pair| self.live.feeders(pair.table.name).any(|feeder| feeder.name == view))
        };
        let mut views = self.live.views().filter(|view| {
            let is_up_to_date = mark::is_fingerprint(&view.comment) && is_wanted(&view.name);
            !is_up_to_date && !rollup::is_withdrawn(self.live, self.pairs, view)
        });
        let user =
            views.find(|view| [self.name, column.stored_name].iter().all(|name| mentions(&view.statement, name)));
        user.map(|view| format!("the view `{}` uses it; change or drop that view first", view.name))
    }

    /// In one statement, since they may be worked out from one another.
    pub(super) fn add_columns(&mut self, grows_key: bool) -> Result<()> {
        let (table, mut added) = (self.pair.table, Vec::new());
        for column in table.columns.iter().filter(|column| self.have.column(column.name).is_none()) {
            // Queries for its key will read it in the stored rows too.
            let computed = column.computed.or(self.promoted_value(column)?.map(Computed::Default));
            added.push(TableColumn { computed, ..*column });
        }
        if added.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = added.iter().map(|column| format!("{}.{}", self.name, column.name)).collect();
        let what = format!("add column {}", names.join(", "));
        let rollup =
            self.pair.wanted.storage.and_then(|storage| storage.rollup).filter(|_| self.pair.is_adopted_rollup());
        let mut derived = rollup.iter().flat_map(|rollup| rollup.dimensions.iter().chain(rollup.measures));
        self.steps.push(if derived.any(|derived| added.iter().any(|column| column.name == derived.column)) {
            let why = "the rollup is adopted, and its view would not fill that; give it another `table.name` and `table.view`";
            Step::impossible(what, why.to_owned())
        } else {
            Step::sql(what, Alter(self.name).add_columns(&added, grows_key.then_some(table.order_by)))
        });
        Ok(())
    }

    fn promoted_value(&self, column: &TableColumn<'l>) -> Result<Option<Expr<'l>>> {
        let Some(storage) = self.pair.wanted.storage.filter(|_| self.have.keeps_rows()) else { return Ok(None) };
        Ok(alter::promoted_value(self.arena, storage, column)?)
    }

    pub(super) fn modify_columns(&mut self) -> Result<()> {
        let (pair, alter) = (self.pair, Alter(self.name));
        for (column, new) in pair.table.columns.iter().zip(&pair.want.columns) {
            let Some(mut old) = self.have.column(column.name).cloned() else { continue };
            let (object, bare) = (format!("{}.{}", self.name, column.name), TableColumn::new(column.name, column.ty));
            if old.ty != new.ty {
                self.retype(&object, &mut old, column);
            }
            let set = |is_removed: bool, property: &str, with: TableColumn<'_>| {
                if is_removed { alter.remove_from_column(column.name, property) } else { alter.modify_column(&with) }
            };
            if old.computed != new.computed && (new.computed.is_some() || self.promoted_value(column)?.is_none()) {
                let keyword = old.computed.map_or("", |(keyword, _)| keyword);
                let sql = set(new.computed.is_none(), keyword, TableColumn { computed: column.computed, ..bare });
                self.offer("default", &object, Step::sql(format!("change how {object} is worked out"), sql));
            }
            if old.codecs.len() != new.codecs.len() || !old.codecs.iter().zip(&new.codecs).all(is_same_codec) {
                let sql = set(new.codecs.is_empty(), "CODEC", TableColumn { codecs: column.codecs, ..bare });
                self.offer("codec", &object, Step::sql(format!("change the codec of {object}"), sql));
            }
            if old.ttl != new.ttl {
                self.ttl(
                    &object,
                    old.ttl,
                    new.ttl,
                    set(new.ttl.is_none(), "TTL", TableColumn { ttl: column.ttl, ..bare }),
                );
            }
        }
        Ok(())
    }

    fn retype(&mut self, object: &str, old: &mut Column<'l>, new: &TableColumn<'l>) {
        let (what, alter) = (format!("change {object} from {} to {}", old.ty, new.ty), Alter(self.name));
        let (mut column, widens) = (TableColumn::new(new.name, new.ty), loss::widens(old.ty, new.ty));
        if !self.have.keeps_rows() {
            return self.steps.push(Step::sql(what, alter.modify_column(&column)));
        }
        let adds_names = widens && matches!((old.ty, new.ty), (Type::Enum(old, _), Type::Enum(new, _)) if old == new);
        if self.have.key_parts().any(|part| reads(part, new.name) && !(adds_names && part.column().is_some())) {
            return self.steps.push(Step::impossible(what, format!("it is in a key of the table; {NEW_TABLE}")));
        }
        if [old.ty, new.ty].iter().any(|ty| matches!(ty, Type::State(..))) {
            let why = "ClickHouse cannot convert the state of an aggregate; give the column another name";
            return self.steps.push(Step::impossible(what, why.to_owned()));
        }
        if old.ty.is_nullable() && !new.ty.is_nullable() {
            // ClickHouse wants to be told what each NULL becomes.
            let ty = Expr::string(self.arena.text(&new.ty.to_string()));
            column.computed =
                new.computed.or(Some(Computed::Default(self.arena.call("defaultValueOfTypeName", &[ty]))));
            old.computed = Some(("DEFAULT", Term { text: "", tree: None }));
        }
        let step = Step::sql(what, alter.modify_column(&column)).named(format!("narrow:{object}"));
        let mut step = step.losing((!widens).then(|| "not every value stays as it is".to_owned()));
        // A conversion that fails halfway leaves the column unreadable.
        step.trial = (!widens).then(|| alter.try_converting(old.stored_name, new.ty));
        self.steps.push(step);
    }

    /// Only those that came from the definition.
    pub(super) fn drop_columns(&mut self) {
        let (have, pair) = (self.have, self.pair);
        let is_ours = |name: &str| pair.mark.as_ref().is_some_and(|mark| mark.columns.iter().any(|ours| ours == name));
        let mut gone: Vec<_> =
            have.columns.iter().rev().filter(|old| is_ours(old.name) && pair.want.column(old.name).is_none()).collect();
        gone.sort_by_key(|column| column.computed.is_none());
        for column in gone {
            let object = format!("{}.{}", self.name, column.name);
            let what = format!("drop column {object}");
            let loss = "its values are deleted; if it has a new name, say so with `renamed_from`";
            self.steps.push(match self.obstacle(column) {
                Some(why) => Step::impossible(what, why),
                None => Step::sql(what, Alter(self.name).on("DROP COLUMN IF EXISTS ", column.name))
                    .named(format!("drop:{object}"))
                    .losing(have.keeps_rows().then(|| loss.to_owned())),
            });
        }
    }
}

fn reads(expr: Expr<'_>, column: &str) -> bool {
    expr.any(&|node| node.column() == Some(column))
}

/// ClickHouse fills in the arguments that a codec was not given.
fn is_same_codec((stored, wanted): (&Term<'_>, &Term<'_>)) -> bool {
    stored == wanted || stored.text.split('(').next() == Some(wanted.text.trim_end_matches("()"))
}
