//! From what a sample holds to columns: their names, their types, and where their values come from.

use heck::ToSnakeCase;

use super::profile::{MANY_VALUES, Profile, Singles};
use super::times::{Spelling, Times};

/// Names that mean something else in a query. `time` is the time column, cut to the granularity.
const TAKEN: [&str; 5] = ["null", "true", "false", "where", "time"];
/// Objects whose keys the sender chooses.
const OPEN_OBJECTS: [&str; 7] = ["tags", "labels", "attributes", "properties", "headers", "metadata", "extra"];
/// A number is taken for a time only under a name with one of these.
pub(super) const TIME_WORDS: [&str; 9] =
    ["timestamp", "time", "ts", "datetime", "date", "created", "at", "epoch", "updated"];
/// Whose an event may be, from the widest to the narrowest. `_id` or `_key` may follow.
pub(super) const OWNERS: [&str; 14] = [
    "tenant",
    "org",
    "organization",
    "organisation",
    "workspace",
    "account",
    "company",
    "team",
    "project",
    "site",
    "shop",
    "store",
    "app",
    "customer",
];
const YEAR_2000: i64 = 946_684_800;

pub(super) struct Column<'s> {
    pub(super) name: String,
    /// The keys that lead to its value.
    pub(super) keys: Vec<&'s str>,
    pub(super) profile: &'s Profile,
    pub(super) kind: Kind<'s>,
    pub(super) is_nullable: bool,
    /// The texts that stand for no value.
    pub(super) blanks: Vec<&'s str>,
}

pub(super) enum Kind<'s> {
    /// Of a type that takes the value as it is, unless it is blank.
    Plain(&'static str),
    Time(&'s Times),
    Text {
        is_repetitive: bool,
    },
    /// An array or a nested column, which is empty where the message has none.
    Many(String),
}

/// A column for each value under `root`, with objects flattened.
pub(super) fn of<'s>(root: &'s Profile, format: Option<&str>) -> Vec<Column<'s>> {
    let (mut columns, mut places) = (Vec::<Column<'_>>::new(), Vec::new());
    flatten(root, &mut Vec::new(), &mut places);
    let wanted: Vec<_> = places.iter().enumerate().map(|(index, (keys, _))| name(keys, index)).collect();
    for (index, (keys, profile)) in places.into_iter().enumerate() {
        let own = &wanted[index];
        let is_free = |name: &String| {
            columns.iter().all(|column| column.name != *name) && (name == own || !wanted.contains(name))
        };
        let name =
            [own.clone()].into_iter().chain((2..).map(|n| format!("{own}_{n}"))).find(is_free).unwrap_or_default();
        let kind = kind(&name, profile, format);
        let filled = if matches!(kind, Kind::Text { .. }) { profile.count } else { profile.singles.count };
        columns.push(Column { name, keys, profile, kind, is_nullable: filled < root.count, blanks: Vec::new() });
    }
    columns
}

fn flatten<'s>(object: &'s Profile, keys: &mut Vec<&'s str>, places: &mut Vec<(Vec<&'s str>, &'s Profile)>) {
    for (key, profile) in &object.keys {
        keys.push(key);
        let is_open = OPEN_OBJECTS.contains(&&*key.to_lowercase()) || profile.is_cut || profile.keys.is_empty();
        if profile.objects > 0 && profile.objects == profile.count && !is_open {
            flatten(profile, keys, places);
        } else {
            places.push((keys.clone(), profile));
        }
        keys.pop();
    }
}

fn name(keys: &[&str], index: usize) -> String {
    let words = keys.join(" ").replace('%', " percent ").to_snake_case();
    let name = words.replace(|c: char| !c.is_ascii(), "").to_snake_case();
    match name.chars().next() {
        None => format!("column_{}", index + 1),
        Some('0'..='9') => format!("column_{name}"),
        _ if TAKEN.contains(&&*name) => name + "_value",
        _ => name,
    }
}

fn kind<'s>(name: &str, profile: &'s Profile, format: Option<&str>) -> Kind<'s> {
    let singles = &profile.singles;
    if profile.is_single() {
        let time = singles.time(format).ok().flatten().filter(|times| {
            let is_likely = match &times.spelling {
                Spelling::Unix(_) => times.first >= YEAR_2000,
                spelling => *spelling != Spelling::Format("%Y".to_owned()),
            };
            singles.numerals < singles.count || is_likely && name.split('_').any(|word| TIME_WORDS.contains(&word))
        });
        let distinct = singles.distinct.len();
        let is_repetitive = distinct < MANY_VALUES && distinct as u64 * 2 <= singles.count && singles.count > 0;
        return time.map(Kind::Time).or(plain(name, singles).map(Kind::Plain)).unwrap_or(Kind::Text { is_repetitive });
    }
    let many = match &profile.items {
        _ if profile.objects == profile.count => Some("Nested(key String, value String)".to_owned()),
        Some((items, count)) if profile.lists == profile.count => list(name, items, *count),
        _ => None,
    };
    many.map_or(Kind::Text { is_repetitive: false }, Kind::Many)
}

/// The widest type of their kind, since a sample does not show how large values get.
fn plain(name: &str, singles: &Singles) -> Option<&'static str> {
    let Singles { count, booleans, integers, fractions, wholes, uuids, least, most, .. } = *singles;
    let is_id = name == "id" || name.ends_with("_id") || name.ends_with("_key") || OWNERS.contains(&name);
    let integers = if is_id && wholes == fractions { integers + wholes } else { integers };
    let (is_signed, is_unsigned) = (i64::try_from(most).is_ok(), least >= 0);
    match count {
        0 => None,
        _ if count == booleans => Some("Bool"),
        _ if count == uuids => Some("UUID"),
        _ if count == integers && is_unsigned && (is_id || !is_signed) => Some("UInt64"),
        _ if count == integers => is_signed.then_some("Int64"),
        _ if count == integers + fractions => (least > -(1 << 53) && most < 1 << 53).then_some("Float64"),
        _ => None,
    }
}

/// An array of single values, or a nested column of flat objects.
fn list(name: &str, items: &Profile, count: u64) -> Option<String> {
    let item = |name: &str, profile: &Profile, count: u64| {
        let ty = plain(name, &profile.singles).filter(|_| profile.singles.blanks.is_empty()).unwrap_or("String");
        profile.is_single().then(|| if profile.count < count { format!("Nullable({ty})") } else { ty.to_owned() })
    };
    if items.is_single() {
        return Some(format!("Array({})", item(name, items, count)?));
    }
    let field = |(key, profile): (&String, &Profile)| {
        is_word(key).then(|| Some(format!("{key} {}", item(key, profile, items.objects)?)))?
    };
    let fields = items.keys.iter().map(field).collect::<Option<Vec<_>>>()?;
    (items.objects == items.count && !items.is_cut && !fields.is_empty())
        .then(|| format!("Nested({})", fields.join(", ")))
}

impl Singles {
    /// How they are read as times, if they can be. Fails with two formats that disagree.
    pub(super) fn time(&self, given: Option<&str>) -> Result<Option<&Times>, [&str; 2]> {
        let Some((first, others)) = self.times.split_first() else { return Ok(None) };
        let other = others.iter().find(|other| other.digest != first.digest).map(|other| &other.spelling);
        match (&first.spelling, other) {
            (Spelling::Format(one), Some(Spelling::Format(other))) if given != Some(one) => Err([one, other]),
            _ => Ok(Some(first)),
        }
    }
}

impl Column<'_> {
    pub(super) fn ty(&self) -> String {
        let nullable = |ty: &str| if self.is_nullable { format!("Nullable({ty})") } else { ty.to_owned() };
        match &self.kind {
            Kind::Plain(ty) => nullable(ty),
            Kind::Time(times) => nullable(&times.ty()),
            Kind::Text { is_repetitive: true } => format!("LowCardinality({})", nullable("String")),
            Kind::Text { .. } => nullable("String"),
            Kind::Many(ty) => ty.clone(),
        }
    }

    /// `None` if it has a key that no path can spell.
    pub(super) fn path(&self) -> Option<String> {
        let step = |(index, key): (usize, &&str)| {
            if is_word(key) {
                return Some(if index == 0 { (*key).to_owned() } else { format!(".{key}") });
            }
            let depth = key.chars().try_fold(0_usize, |depth, c| match c {
                '[' => Some(depth + 1),
                ']' => depth.checked_sub(1),
                _ => Some(depth),
            });
            (depth == Some(0)).then(|| format!("[{key}]"))
        };
        self.keys.iter().enumerate().map(step).collect()
    }

    /// The expression over `value` that fills it, if it needs one.
    pub(super) fn conversion(&self, value: &str) -> Option<String> {
        let blanks = self.blanks.iter();
        let cleared = blanks.fold(value.to_owned(), |inner, blank| format!("nullIf({inner}, {})", literal(blank)));
        let converted = if let Kind::Time(times) = self.kind { times.spelling.conversion(&cleared) } else { None };
        Some(converted.unwrap_or(cleared)).filter(|expression| expression != value)
    }
}

pub(super) fn is_word(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// `text` as a string of SnQL.
pub(super) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n").replace('\r', r"\r"))
}
