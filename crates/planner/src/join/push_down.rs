//! Moves the largest expressions that read one side into that side, and leaves their names behind.

use foldhash::{HashMap, HashSet};
use nitrox_language::{Clauses, Error, Expr, Output, Result, functions};

use super::tree::{Owner, Tree};
use crate::catalog::Function;
use crate::context::Planner;
use crate::logical::substitute;

/// What one side gives to the query around it.
pub(super) struct Exported<'p, 'a> {
    planner: &'p Planner<'a>,
    names: Box<dyn Iterator<Item = &'a str> + 'p>,
    named: HashMap<(Expr<'a>, bool), &'a str>,
    pub(super) values: Vec<Output<'a>>,
    /// Parts of conditions that read several sides.
    pub(super) tests: Vec<Output<'a>>,
}

impl<'p, 'a> Exported<'p, 'a> {
    pub(super) fn new(planner: &'p Planner<'a>) -> Self {
        Self {
            planner,
            names: Box::new(planner.subquery_names()),
            named: HashMap::default(),
            values: Vec::new(),
            tests: Vec::new(),
        }
    }

    pub(super) fn value(&mut self, expr: Expr<'a>) -> &'a str {
        self.add(expr, false)
    }

    fn add(&mut self, expr: Expr<'a>, is_test: bool) -> &'a str {
        self.named.entry((expr, is_test)).or_insert_with(|| {
            let name = self.names.next().unwrap_or_default();
            if is_test { &mut self.tests } else { &mut self.values }.push(Output { name, expr });
            name
        })
    }

    /// Takes out of `select` the columns that the entity's definitions have turned into aggregates,
    /// and puts in what those read. Returns what each of them is in the query around the side.
    pub(super) fn hoist_aggregates(&mut self, select: &mut Vec<Output<'a>>) -> Result<HashMap<Expr<'a>, Expr<'a>>> {
        // `select` is in the storage's terms by now, where an earlier name could mean something else.
        self.named.clear();
        self.values.clear();
        let (arena, mut hoisted) = (self.planner.arena, HashMap::default());
        for Output { name, expr } in select.extract_if(.., |output| functions::aggregates(output.expr)) {
            let outer =
                expr.transform_down(arena, &mut |node| Ok(node.column().map(|_| Expr::Column(self.value(node)))))?;
            hoisted.insert(Expr::Column(name), outer);
        }
        select.append(&mut self.values);
        Ok(hoisted)
    }
}

/// Rewrites `outer` to read the sides' results, and returns each side's `ARRAY JOIN`.
pub(super) fn apply<'a>(
    planner: &Planner<'a>,
    tree: &Tree<'a>,
    outer: &mut Clauses<'a>,
    exported: &mut [Exported<'_, 'a>],
) -> Result<Vec<Vec<Expr<'a>>>> {
    let mut array_joins = vec![Vec::new(); tree.sides.len()];
    for (side, column) in std::mem::take(&mut outer.array_join).into_iter().filter_map(|column| tree.split(column)) {
        array_joins[side].push(column);
    }
    let mut pusher = Pusher { planner, tree, exported, keys: outer.group_by.iter().copied().collect() };
    let aggregates =
        !outer.group_by.is_empty() || outer.outputs().any(|expr| expr.any(&|node| pusher.is_aggregate(node)));
    outer.map_filter(|condition| pusher.push(condition, Place::Condition))?;
    outer.map_outputs(|expr| pusher.push(expr, if aggregates { Place::Group } else { Place::Row }))?;
    Ok(array_joins)
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Condition,
    /// It is worked out for each row.
    Row,
    /// It is worked out for each group, from keys and aggregates.
    Group,
}

struct Pusher<'e, 'p, 'a> {
    planner: &'e Planner<'a>,
    tree: &'e Tree<'a>,
    exported: &'e mut [Exported<'p, 'a>],
    keys: HashSet<Expr<'a>>,
}

impl<'a> Pusher<'_, '_, 'a> {
    fn is_aggregate(&self, node: Expr<'a>) -> bool {
        match self.tree.split(node) {
            Some((side, own)) => self.tree.sides[side].entity.is_aggregate(own),
            None => self.tree.sides.iter().any(|side| side.entity.is_aggregate(node)),
        }
    }

    /// Whether `side` would work out for `expr` what the query around it would.
    fn can_move(&self, expr: Expr<'a>, side: usize, place: Place) -> bool {
        let suits = match place {
            Place::Condition => true,
            // Where a side has no row, its columns read as zero, and an expression must see that.
            Place::Row => !self.tree.may_be_missing(side),
            Place::Group => false,
        };
        suits && !expr.any(&|node| self.is_aggregate(node))
    }

    fn push(&mut self, expr: Expr<'a>, mut place: Place) -> Result<Expr<'a>> {
        let (arena, tree, owner) = (self.planner.arena, self.tree, self.tree.owner(expr));
        if place == Place::Group && self.keys.contains(&expr) {
            place = Place::Row;
        }
        let function = tree.function(expr, owner);
        let reads_columns = function.is_some_and(Function::reads_columns);

        if let Owner::One(side) = owner
            && is_value(expr)
            && (expr.column().is_some() || reads_columns || self.can_move(expr, side, place))
        {
            return Ok(Expr::Column(self.exported[side].add(tree.unqualified(expr)?, place == Place::Condition)));
        }
        if reads_columns {
            return Err(Error::new("the arguments of this function must come from the side that defines it").near(expr));
        }
        let inside = if self.is_aggregate(expr) { Place::Row } else { place };
        match (expr.map_children(arena, |child| self.push(child, inside))?, function) {
            (Expr::Call(call), Some(function)) => self.planner.expand(substitute(arena, function, call)?),
            (pushed, _) => Ok(pushed),
        }
    }
}

/// Whether `expr` can be a column of a subquery.
fn is_value(expr: Expr<'_>) -> bool {
    !matches!(expr, Expr::Lambda(_)) && expr.list().is_none() && expr.check_variables(&[]).is_ok()
}
