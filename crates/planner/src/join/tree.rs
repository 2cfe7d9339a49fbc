//! The sides of a join, each linked to an earlier one.

use nitrox_language::{Arena, Edge, Error, Expr, Result, did_you_mean};

use crate::catalog::{Entity, Function};
use crate::confine::private;
use crate::context::Planner;
use crate::{resolve, validate};

/// Each side is a subquery.
const MOST_SIDES: usize = 16;

pub(super) struct Tree<'a> {
    arena: &'a Arena,
    pub(super) sides: Vec<Side<'a>>,
}

pub(super) struct Side<'a> {
    alias: &'a str,
    pub(super) entity: &'a Entity<'a>,
    pub(super) sample: Option<f64>,
    /// The first side has none.
    pub(super) link: Option<Link<'a>>,
}

pub(super) struct Link<'a> {
    pub(super) parent: usize,
    /// Columns of the parent and of this side that must be equal.
    pub(super) keys: Vec<(&'a str, &'a str)>,
    /// Whether a row of the parent is kept when it has no match.
    pub(super) optional: bool,
    pub(super) unique: bool,
}

/// Which sides an expression reads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    None,
    One(usize),
    Several,
}

impl<'a> Tree<'a> {
    pub(super) fn new(planner: &Planner<'a>, edges: &[Edge<'a>]) -> Result<Self> {
        let not_a_tree =
            |edge: &Edge<'_>| Error::new("the edges of a join must form one connected tree").at(edge.relationship);
        if let Some(extra) = edges.get(MOST_SIDES - 1) {
            return Err(Error::new(format!("a join can have {MOST_SIDES} sides")).at(extra.relationship));
        }
        let root = edges.iter().find(|edge| edges.iter().all(|other| other.right.alias != edge.left.alias));
        let mut tree = Self { arena: planner.arena, sides: Vec::new() };
        tree.add(planner, root.ok_or_else(|| not_a_tree(&edges[0]))?.left, None)?;

        let mut waiting: Vec<_> = edges.iter().collect();
        while let Some(first) = waiting.first() {
            let next = waiting
                .iter()
                .position(|edge| tree.find(edge.left.alias).is_some() != tree.find(edge.right.alias).is_some());
            let edge = waiting.remove(next.ok_or_else(|| not_a_tree(first))?);
            tree.attach(planner, edge)?;
        }
        Ok(tree)
    }

    /// Adds the end of `edge` that is not yet a side.
    fn attach(&mut self, planner: &Planner<'a>, edge: &Edge<'a>) -> Result<()> {
        let (left, name) = (planner.catalog.entity(edge.left.table.name)?, edge.relationship);
        let relationship =
            left.relationships.iter().find(|relationship| relationship.name == name).ok_or_else(|| {
                let hint = did_you_mean(name, left.relationships.iter().map(|relationship| relationship.name));
                Error::new(format!("`{}` has no relationship `{name}`", left.name)).at(name).hint(hint)
            })?;
        if relationship.entity != edge.right.table.name {
            return Err(Error::new(format!("`{name}` leads to `{}`", relationship.entity)).at(edge.right.table.name));
        }
        let forward = self.find(edge.left.alias).is_some();
        let (known, new) = if forward { (edge.left, edge.right) } else { (edge.right, edge.left) };
        let parent = self.find(known.alias).unwrap_or_default();
        if self.sides[parent].entity.name != known.table.name {
            return Err(Error::new(format!(
                "`{}` already stands for `{}`",
                known.alias, self.sides[parent].entity.name
            ))
            .at(known.alias));
        }
        if !forward && relationship.optional {
            return Err(Error::new("a side that is joined already cannot be the right of a left join").at(known.alias));
        }
        self.sides[parent].sample = self.sides[parent].sample.or(known.table.sample);
        let keys = relationship
            .keys
            .iter()
            .map(|&(left, right)| if forward { (left, right) } else { (right, left) })
            .collect();
        self.add(
            planner,
            new,
            Some(Link { parent, keys, optional: relationship.optional, unique: forward && relationship.unique }),
        )?;
        if !relationship.optional {
            self.require(parent);
        }
        Ok(())
    }

    fn add(&mut self, planner: &Planner<'a>, side: nitrox_language::Side<'a>, link: Option<Link<'a>>) -> Result<()> {
        let entity = private::hide(planner, planner.entity(side.table.name)?);
        self.sides.push(Side { alias: side.alias, entity, sample: side.table.sample, link });
        Ok(())
    }

    fn find(&self, alias: &str) -> Option<usize> {
        self.sides.iter().position(|side| side.alias == alias)
    }

    /// Keeps only the rows that have a match in `side`, and so in every side before it.
    pub(super) fn require(&mut self, mut side: usize) {
        while let Some(link) = &mut self.sides[side].link {
            (link.optional, side) = (false, link.parent);
        }
    }

    pub(super) fn may_be_missing(&self, side: usize) -> bool {
        self.sides[side].link.as_ref().is_some_and(|link| link.optional)
    }

    /// For `alias.column` or `alias.column[key]`: the side, and the node without the alias.
    pub(super) fn split(&self, node: Expr<'a>) -> Option<(usize, Expr<'a>)> {
        let (alias, name) = node.column()?.split_once('.')?;
        Some((self.find(alias)?, node.renamed(self.arena, name)))
    }

    /// Checks a column or a subscript. `joined` are the columns of `ARRAY JOIN`.
    pub(super) fn check(&self, node: Expr<'a>, joined: &[Expr<'a>]) -> Result<()> {
        let (side, own) = self.split(node).ok_or_else(|| {
            let aliases: Vec<_> = self.sides.iter().map(|side| side.alias).collect();
            Error::new("in a join, a column starts with the alias of its side")
                .near(node)
                .hint(format!("write `{}.` before it", aliases.join(".` or `")))
        })?;
        let entity = self.sides[side].entity;
        resolve::check_column(entity, own, joined.contains(&node).then_some(own).as_slice())
            .map_err(validate::in_entity(entity))
    }

    /// `expr` in the terms of the one side that it reads.
    pub(super) fn unqualified(&self, expr: Expr<'a>) -> Result<Expr<'a>> {
        expr.transform_down(self.arena, &mut |node| Ok(self.split(node).map(|(_, own)| own)))
    }

    /// The defined function that `expr` calls: that of its `owner`, or else of the first side that has one.
    pub(super) fn function(&self, expr: Expr<'a>, owner: Owner) -> Option<&'a Function<'a>> {
        let Expr::Call(call) = expr else { return None };
        let own = if let Owner::One(side) = owner { self.sides.get(side) } else { None };
        own.into_iter().chain(&self.sides).find_map(|side| side.entity.function(call))
    }

    pub(super) fn owner(&self, expr: Expr<'a>) -> Owner {
        let alias = expr.column().and_then(|name| self.find(name.split('.').next()?));
        let owner = expr.children().fold(alias.map_or(Owner::None, Owner::One), |found, child| {
            match (found, self.owner(child)) {
                (Owner::None, owner) | (owner, Owner::None) => owner,
                (first, second) if first == second => first,
                _ => Owner::Several,
            }
        });
        // A function that reads columns unasked belongs to the first side that defines it.
        match (owner, expr) {
            (Owner::None, Expr::Call(call)) => {
                let reads_columns = |side: &Side<'a>| side.entity.function(call).is_some_and(Function::reads_columns);
                self.sides.iter().position(reads_columns).map_or(Owner::None, Owner::One)
            }
            _ => owner,
        }
    }
}
