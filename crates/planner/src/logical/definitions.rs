//! Replaces what an entity defines, its functions, computed columns and time buckets, by the
//! definitions.

use nitrox_language::{Arena, Call, Expr, Result};

use crate::catalog::{Entity, Function, Meaning, Storage};
use crate::context::Planner;
use crate::validate::Draft;

/// Seconds in a bucket where a query sets no `GRANULARITY`.
const DEFAULT_GRANULARITY: u32 = 3600;

pub(super) fn apply<'a>(planner: &Planner<'a>, _: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (arena, entity) = (planner.arena, draft.entity);
    let granularity = draft.clauses.granularity.unwrap_or(DEFAULT_GRANULARITY);
    let mut define = |node| {
        let definition = match node {
            Expr::Call(call) => {
                let function = entity.functions.iter().find(|function| function.accepts(call));
                function.map(|function| substitute(arena, function, call)).transpose()?
            }
            _ => field(arena, entity, node, granularity),
        };
        definition.map(|definition| planner.expand(definition)).transpose()
    };
    draft.clauses.map(|expr| expr.transform_up(arena, &mut define))
}

/// The body of `function`, with the arguments of `call` in it.
pub fn substitute<'a>(arena: &'a Arena, function: &Function<'a>, call: &Call<'a>) -> Result<Expr<'a>> {
    let names = function.parameters.unwrap_or_default().iter().chain(function.args);
    let bindings = names.zip(call.parameters.unwrap_or_default().iter().chain(call.args));
    function.body.transform_down(arena, &mut |node| {
        Ok(bindings.clone().find(|(name, _)| node == Expr::Variable(name)).map(|(_, value)| *value))
    })
}

fn field<'a>(arena: &'a Arena, entity: &Entity<'a>, node: Expr<'a>, granularity: u32) -> Option<Expr<'a>> {
    let meaning = entity.field(node.column()?)?.meaning;
    match (node, meaning) {
        (Expr::Subscript(subscript), _) => {
            let keyed = entity.keyed_fields.iter().find(|field| field.subscript == *subscript);
            keyed.map(|field| field.expr).or(match meaning {
                Meaning::Computed(Expr::Column(other)) => Some(arena.subscript(other, subscript.key)),
                Meaning::Computed(map) => Some(arena.call("arrayElement", &[map, Expr::string(subscript.key)])),
                _ => None,
            })
        }
        (_, Meaning::Stored) => None,
        (_, Meaning::Computed(expr)) => Some(expr),
        (_, Meaning::Bucket(time)) => Some(bucket(arena, time, granularity)),
    }
}

/// The functions and the zone's name decide the type that clients see, so they are Snuba's.
fn bucket<'a>(arena: &'a Arena, time: Expr<'a>, seconds: u32) -> Expr<'a> {
    let utc = Expr::string("Universal");
    match seconds {
        60 => arena.call("toStartOfMinute", &[time, utc]),
        3600 => arena.call("toStartOfHour", &[time, utc]),
        86_400 => arena.call("toDate", &[time, utc]),
        _ => {
            let width = arena.call("toIntervalSecond", &[Expr::int(seconds)]);
            arena.call("toStartOfInterval", &[time, width, utc])
        }
    }
}
