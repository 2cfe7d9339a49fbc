//! The steps from a live schema to the wanted one. No I/O.

mod columns;
mod loss;
mod rollup;
mod table;

use anyhow::Result;
use nitrox_language::{Arena, Expr};
use nitrox_planner::catalog::Table;
use nitrox_planner::sql::alter::Alter;
use nitrox_planner::sql::{Printer, ddl};

use self::rollup::Need;
use super::live::{Found, Live};
use super::mark::{self, Mark};
use super::shape::Shape;
use super::step::{Action, Step};
use super::syntax::Reader;
use super::{Node, Wanted, deduplication, pause};

/// A wanted table, beside what the server has under its name.
struct Pair<'a, 'l> {
    wanted: Wanted<'a>,
    /// The wanted table, with the settings that suit this server.
    table: Table<'l>,
    want: Shape<'l>,
    found: Option<(&'l Found, Shape<'l>)>,
    /// `None` for a table that is missing or adopted.
    mark: Option<Mark>,
    /// For a rollup.
    fingerprint: Option<String>,
    need: Need,
    /// The position of the table whose inserts reach this one, which is its own unless it is a rollup.
    root: usize,
}

/// Steps are ordered so that a run can end after any statement: rollups stop serving before they or their
/// sources change, and are marked as complete last.
pub(super) fn steps<'a>(node: &Node<'a>, live: &Live<'_>) -> Result<Vec<Step<'a>>> {
    let (arena, mut pairs, mut steps) = (Arena::default(), Vec::new(), Vec::new());
    if !live.exists {
        let database = node.clickhouse.database();
        let sql = Printer::new("CREATE DATABASE IF NOT EXISTS ").name(database).finish();
        steps.push(Step::sql(format!("create database {database}"), sql));
    }
    for wanted in &node.tables {
        let mut pair = Pair::new(&arena, live, *wanted, pairs.len());
        steps.extend(rollup::judge(node, live, &pairs, &mut pair)?);
        pairs.push(pair);
    }
    steps.extend(rollup::withdraw(live, &pairs));

    let feeds = |root: usize, need| pairs.iter().any(|pair| pair.root == root && pair.need == need);
    for (position, pair) in pairs.iter().enumerate() {
        match &pair.found {
            // Writers may be waiting for the table, and must not get in before its views.
            None => steps.push(pair.create(feeds(position, Need::View))),
            Some((_, have)) => steps.extend(table::steps(&arena, live, &pairs, pair, have)?),
        }
    }
    for (position, root) in pairs.iter().enumerate().filter(|(position, pair)| pair.root == *position) {
        let (name, have) = (root.wanted.table.name, root.found.as_ref().map(|(_, have)| have));
        let (resume, fills) = (pause::resume(name, have.into_iter().chain([&root.want])), feeds(position, Need::Fill));
        if fills {
            let action = Action::Pause { table: name, resume: resume.clone() };
            steps.push(Step::new(format!("pause the writers of {name}"), action));
        }
        for pair in pairs.iter().filter(|pair| pair.root == position) {
            steps.extend(rollup::start(&arena, node, pair)?);
            steps.extend(pair.note());
        }
        if fills || have.map_or_else(|| feeds(position, Need::View), pause::is_paused) {
            steps.push(Step::new(format!("resume the writers of {name}"), Action::Resume(resume)));
        }
    }
    Ok(steps)
}

/// The steps that take Nitrox's settings off the storages' tables.
pub(super) fn undoing<'a>(node: &Node<'a>, live: &Live<'_>) -> Vec<Step<'a>> {
    let (arena, mut steps) = (Arena::default(), Vec::new());
    for wanted in node.tables.iter().filter(|wanted| wanted.storage.is_some()) {
        let (name, Some(found)) = (wanted.table.name, live.table(wanted.table.name)) else { continue };
        let have = Shape::read(live.reader(&arena), &found.statement);
        if deduplication::size(&wanted.table, &have)
            .is_some_and(|size| have.setting(deduplication::SETTING) == Some(size))
        {
            let sql = Alter(name).setting(deduplication::SETTING, None);
            steps.push(Step::sql(format!("remove the deduplication window of {name}"), sql));
        }
        if pause::is_paused(&have) {
            steps.push(Step::sql(format!("resume the writers of {name}"), pause::resume(name, None)));
        }
    }
    steps
}

impl<'a: 'l, 'l> Pair<'a, 'l> {
    fn new(arena: &'l Arena, live: &'l Live<'_>, wanted: Wanted<'a>, position: usize) -> Self {
        let reader = live.reader(arena);
        let known: Vec<_> = wanted.table.settings.iter().copied().filter(|(name, _)| live.server.knows(name)).collect();
        let table = Table { settings: arena.slice(&known), ..wanted.table };
        let found = live.table(table.name).map(|found| {
            let stored = Shape::read(reader, &found.statement);
            let new = table.columns.iter().filter(|column| stored.keeps_rows() && stored.column(column.name).is_none());
            let renames: Vec<_> = new.filter_map(|column| Some((column.renamed_from?, column.name))).collect();
            let renamed = Reader { renames: arena.slice(&renames), ..reader };
            (found, if renames.is_empty() { stored } else { Shape::read(renamed, &found.statement) })
        });
        // Where a rollup has lost its comment, its view still shows that Nitrox made it.
        let unmarked = || {
            let view = live.feeders(table.name).find(|view| mark::is_fingerprint(&view.comment))?;
            Some(Mark { holds: Some(view.comment.clone()), ..Mark::default() })
        };
        let mark = found.as_ref().and_then(|(found, _)| Mark::read(&found.comment).or_else(unmarked));
        let want = Shape::read(reader, arena.text(&ddl::create_table(&table)));
        Self { wanted, table, want, found, mark, fingerprint: None, need: Need::Nothing, root: position }
    }

    /// The statement that creates it, with all that Nitrox adds to the definition.
    fn statement(&self, is_paused: bool) -> String {
        let window = deduplication::size(&self.table, &self.want).map(|size| (deduplication::SETTING, size));
        let added: Vec<(&str, Expr<'_>)> = window.into_iter().chain(is_paused.then(pause::setting)).collect();
        let own = self.table.settings.iter().filter(|(name, _)| added.iter().all(|(other, _)| other != name));
        let settings: Vec<_> = own.chain(&added).copied().collect();
        let mark = Mark::of(&self.table, None);
        ddl::create_table(&Table { settings: &settings, ..self.table })
            + &Printer::new("\nCOMMENT ").string(&mark.comment()).finish()
    }

    fn create(&self, is_paused: bool) -> Step<'a> {
        Step::sql(format!("create table {}", self.table.name), self.statement(is_paused))
    }

    /// Brings the mark up to date, once the table is.
    fn note(&self) -> Option<Step<'a>> {
        let (name, mark) = (self.table.name, Mark::of(&self.table, self.fingerprint.clone()));
        let what = match &self.found {
            _ if self.need != Need::Nothing => format!("let {name} serve queries"),
            Some((found, _)) if self.mark.is_some() && Mark::read(&found.comment).as_ref() != Some(&mark) => {
                format!("note what {name} has from its definition")
            }
            _ => return None,
        };
        Some(Step::sql(what, Alter(name).comment(&mark.comment())))
    }
}
