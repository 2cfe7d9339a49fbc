//! Works out a constant time, such as `toStartOfDay(now()) - INTERVAL 7 DAY`, where a column is compared with it.
//! The time range and the choice of a rollup need it as a literal.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};
use nitrox_language::{Arena, Expr, Literal, Type, time};

use crate::catalog::Entity;
use crate::conditions::Comparison;
use crate::context::Planner;

/// How many calls deep a time is worked out. It is tried at every node, so each try must be short.
const MOST_STEPS: u8 = 16;

/// ClickHouse has both, and a number that is added counts seconds for one and days for the other.
enum Moment {
    Time(ZonedDateTime),
    Day(Date),
}

/// `node` with literals on its right, if it compares a column of times with times that can be worked out.
pub(crate) fn fold<'a>(planner: &Planner<'a>, entity: &Entity<'a>, node: Expr<'a>) -> Option<Expr<'a>> {
    let comparison = Comparison::of(node).filter(|found| matches!(found.operands(), [Expr::Call(_), ..]))?;
    let ty = entity.type_of(comparison.left).filter(|ty| ty.is_time())?;
    if planner.zone.is_some() && matches!(ty.bare(), Type::Date | Type::Date32) {
        return None;
    }
    let zone = planner.zone.clone().unwrap_or(TimeZone::UTC);
    let literal = |operand: &Expr<'a>| {
        Some(Expr::datetime(value(*operand, &zone, MOST_STEPS)?.time(&zone)?.timestamp().as_second()))
    };
    let times: Vec<_> = comparison.operands().iter().map(literal).collect::<Option<_>>()?;
    let right = if comparison.is_membership() { planner.arena.call("tuple", &times) } else { times[0] };
    Some(planner.arena.call(comparison.operator, &[comparison.left, right]))
}

/// `node` worked out, if it is a constant time. ClickHouse would start a date at midnight in UTC, and not in `zone`.
pub(crate) fn constant<'a>(arena: &'a Arena, node: Expr<'a>, zone: &TimeZone) -> Option<Expr<'a>> {
    let Moment::Time(time) = node.call().and_then(|_| value(node, zone, MOST_STEPS))? else { return None };
    let name = Expr::string(arena.text(time.time_zone().iana_name()?));
    Some(arena.call("toTimeZone", &[Expr::datetime(time.timestamp().as_second()), name]))
}

/// A day starts in `zone`, unless the call that asks for its start names another.
fn value(expr: Expr<'_>, zone: &TimeZone, steps: u8) -> Option<Moment> {
    if let Expr::Literal(Literal::DateTime(seconds)) = expr {
        return Some(Moment::Time(Timestamp::from_second(seconds).ok()?.to_zoned_datetime(TimeZone::UTC)));
    }
    let (name, &[first, ref rest @ ..]) = expr.call()? else { return None };
    let moment = match (name, first.as_int()) {
        ("toDateTime", Some(seconds)) => value(Expr::datetime(u32::try_from(seconds).ok()?.into()), zone, steps)?,
        _ => value(first, zone, steps.checked_sub(1)?)?,
    };
    match (name, rest) {
        (_, []) => moment.cut(name, zone),
        (_, &[Expr::Literal(Literal::String(named))]) => {
            let named = time::zone(named)?;
            Moment::Time(moment.time(&named)?.with_time_zone(named.clone())).cut(name, &named)
        }
        ("plus" | "minus", &[amount]) => {
            let (unit, count) = match (amount.call(), &moment) {
                (Some((interval, &[count])), _) => (interval.strip_prefix("toInterval")?, count),
                (_, Moment::Time(_)) => ("Second", amount),
                (_, Moment::Day(_)) => ("Day", amount),
            };
            moment.add(unit, count.as_int()? * if name == "plus" { 1 } else { -1 }, zone)
        }
        (_, &[count]) => match name.strip_suffix('s')? {
            name if let Some(unit) = name.strip_prefix("add") => moment.add(unit, count.as_int()?, zone),
            name => moment.add(name.strip_prefix("subtract")?, -count.as_int()?, zone),
        },
        _ => None,
    }
}

impl Moment {
    fn time(self, zone: &TimeZone) -> Option<ZonedDateTime> {
        match self {
            Self::Time(time) => Some(time),
            Self::Day(day) => day.to_zoned_datetime(zone.clone()).ok(),
        }
    }

    fn add(self, unit: &str, count: i128, zone: &TimeZone) -> Option<Self> {
        let (count, span) = (i64::from(i32::try_from(count).ok()?), Span::new());
        let span = match unit {
            "Second" => return self.add_seconds(count, zone),
            "Minute" => return self.add_seconds(count * 60, zone),
            "Hour" => return self.add_seconds(count * 3600, zone),
            "Day" => span.try_days(count),
            "Week" => span.try_weeks(count),
            "Month" => span.try_months(count),
            "Quarter" => span.try_months(3 * count),
            "Year" => span.try_years(count),
            _ => return None,
        };
        match self {
            Self::Time(time) => time.checked_add(span.ok()?).ok().map(Self::Time),
            Self::Day(day) => day.checked_add(span.ok()?).ok().map(Self::Day),
        }
    }

    fn add_seconds(self, seconds: i64, zone: &TimeZone) -> Option<Self> {
        self.time(zone)?.checked_add(SignedDuration::from_secs(seconds)).ok().map(Self::Time)
    }

    fn cut(self, function: &str, zone: &TimeZone) -> Option<Self> {
        let time = self.time(zone)?;
        let (day, seconds) = (time.date(), i64::from(time.minute()) * 60 + i64::from(time.second()));
        let minutes = |width: i64| time.checked_sub(SignedDuration::from_secs(seconds % (width * 60))).map(Self::Time);
        let days_back = |count: i8| day.checked_sub(Span::new().days(count)).map(Self::Day);
        let months = |width: i8| Date::new(day.year(), (day.month() - 1) / width * width + 1, 1).map(Self::Day);
        let cut = match function {
            "toDateTime" | "toTimeZone" => Ok(Self::Time(time.clone())),
            "toStartOfMinute" => minutes(1),
            "toStartOfFiveMinutes" => minutes(5),
            "toStartOfTenMinutes" => minutes(10),
            "toStartOfFifteenMinutes" => minutes(15),
            "toStartOfHour" => minutes(60),
            "toStartOfDay" => time.start_of_day().map(Self::Time),
            "toDate" => days_back(0),
            "toMonday" => days_back(day.weekday().to_monday_zero_offset()),
            "toStartOfWeek" => days_back(day.weekday().to_sunday_zero_offset()),
            "toStartOfMonth" => months(1),
            "toStartOfQuarter" => months(3),
            "toStartOfYear" => months(12),
            _ => return None,
        };
        cut.ok()
    }
}
