//! `received > '2024-01-02T03:04:05Z'`: a string that is compared with a time, or with the start of
//! its hour or day, becomes a time.

use nitrox_language::{Expr, Result, Type, time};

use crate::catalog::{Grain, Storage};
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, _: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (arena, entity) = (planner.arena, draft.entity);
    let zone = planner.zone.as_ref();
    let convert = |node| {
        let Comparison { operator, left, right } = Comparison::of(node)?;
        let text = right.as_str()?;
        let literal = match entity
            .type_of(Grain::cut_by(left).filter(|_| zone.is_none()).map_or(left, |(time, _)| time))
            .filter(|ty| ty.is_time())?
            .bare()
        {
            // A datetime literal would drop the fraction.
            Type::DateTime64(..) => {
                let utc = time::parse_in(text, zone)?.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
                let args = [Expr::string(arena.text(&utc)), Expr::int(6), Expr::string("UTC")];
                arena.call("toDateTime64", &args)
            }
            Type::DateTime(_) => Expr::datetime(time::seconds(time::parse_in(text, zone)?)),
            _ => Expr::datetime(time::parse_seconds(text)?),
        };
        Some(arena.call(operator, &[left, literal]))
    };
    draft.clauses.map_filter(|condition| condition.transform_down(arena, &mut |node| Ok(convert(node))))
}
