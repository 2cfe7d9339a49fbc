//! Over a rollup that holds the state of `max(value)`, the aggregate `max(value)` merges that state.
//! So does `max` of the state's own column.

use nitrox_language::{Call, Error, Expr, Result};

use crate::catalog::{Meaning, State, Storage};
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let Some(states @ [_, ..]) = storage.rollup.as_ref().map(|rollup| rollup.states) else { return Ok(()) };
    let merged = |call: &Call<'a>, state: &State<'a>| {
        let is_named = |arg: &Expr<'a>| {
            arg.column()
                .and_then(|name| draft.entity.field(name))
                .is_some_and(|field| field.meaning == Meaning::Measured)
        };
        let named = Some(state.named_args).filter(|args| args.iter().any(is_named));
        let condition = State::condition_after(call, &[Expr::Column(state.column)])
            .or_else(|| State::condition_after(call, named?))?;
        state.merge(planner.arena, call, condition)
    };
    let mut rewrite = |node| match node {
        Expr::Call(call) => Ok(states.iter().find_map(|state| merged(call, state))),
        Expr::Column(name) if draft.entity.field(name).is_some_and(|field| field.meaning == Meaning::Measured) => {
            let kept = states.iter().filter(|state| state.named_args.contains(&node)).map(|state| state.call.name);
            let hint = format!("it can stand only in `{}`", kept.collect::<Vec<_>>().join("`, `"));
            Err(Error::new(format!("single values of `{name}` are not kept")).at(name).hint(hint))
        }
        _ => Ok(None),
    };
    draft.clauses.map(|expr| expr.transform_down(planner.arena, &mut rewrite))
}
