//! Which part of a message each column of a table fills.

use anyhow::{Result, bail};
use nitrox_decode::{Field, FieldKind};

/// Where a column's cells go.
pub(super) struct Target {
    pub(super) path: Vec<String>,
    /// `None` where no storage says.
    pub(super) kind: Option<FieldKind>,
    /// Of two columns that name one field, the one with the lesser of these fills it.
    distance: usize,
}

/// Without case, spaces and punctuation.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Each name by which a header can mean a field.
pub(super) struct Names<'f> {
    fields: &'f [Field],
    /// With whether it is [`plain`]. The first that fits holds.
    names: Vec<(String, bool, &'f Field)>,
}

impl<'f> Names<'f> {
    pub(super) fn new(fields: &'f [Field]) -> Self {
        let paths = fields.iter().map(|field| (field.path.join("."), false, field));
        let columns =
            fields.iter().flat_map(|field| field.columns.iter().map(move |name| (name.clone(), false, field)));
        let mut names: Vec<_> = paths.chain(columns).collect();
        names.extend(names.clone().into_iter().map(|(name, _, field)| (plain(&name), true, field)));
        names.retain(|(name, ..)| !name.is_empty());
        Self { fields, names }
    }

    /// The place of the field's name among all, and the field.
    pub(super) fn find(&self, header: &str) -> Option<(usize, &'f Field)> {
        let plain = plain(header);
        let at = self.names.iter().position(|(name, is_plain, _)| name == if *is_plain { &plain } else { header })?;
        Some((at, self.names[at].2))
    }

    fn target(&self, header: &str) -> Option<Target> {
        if let Some((distance, field)) = self.find(header) {
            return Some(Target { path: field.path.clone(), kind: Some(field.kind), distance });
        }
        // `tags.campaign` and `tags[campaign]` are a key of `tags`.
        let keyed = header.match_indices(['.', '[']).find_map(|(at, mark)| {
            let key = if mark == "[" { header[at + 1..].strip_suffix(']')? } else { &header[at + 1..] };
            let (_, field) = self.find(&header[..at])?;
            matches!(field.kind, FieldKind::Structure | FieldKind::Any).then_some((field, key))
        });
        let (field, key) = keyed.or_else(|| Some((self.fields.iter().find(|field| field.path.is_empty())?, header)))?;
        let path = field.path.iter().cloned().chain([key.to_owned()]).collect();
        Some(Target { path, kind: Some(FieldKind::Any), distance: self.names.len() })
    }
}

/// A target for each of `headers` that has one.
pub(super) fn targets(headers: &[String], names: Option<&Names<'_>>) -> Result<Vec<Option<Target>>> {
    let target = |header: &String| match names {
        _ if header.is_empty() => None,
        Some(names) => names.target(header),
        None => Some(Target { path: vec![header.clone()], kind: None, distance: 0 }),
    };
    let mut targets: Vec<_> = headers.iter().map(target).collect();
    for second in 0..targets.len() {
        for first in 0..second {
            let (Some(one), Some(other)) = (&targets[first], &targets[second]) else { continue };
            if one.path == other.path && one.distance != other.distance {
                let further = if one.distance < other.distance { second } else { first };
                targets[further] = None;
            } else if one.path.starts_with(&other.path) || other.path.starts_with(&one.path) {
                let (one, other) = (&headers[first], &headers[second]);
                bail!("its columns `{one}` and `{other}` fill the same field: rename or remove one");
            }
        }
    }
    Ok(targets)
}

/// The keys of a message, or of an object in it, in JSON and with their colons.
#[derive(Default)]
pub(super) struct Keys(pub(super) Vec<(String, Part)>);

pub(super) enum Part {
    Cell { column: usize, kind: Option<FieldKind> },
    Object(Keys),
}

impl Keys {
    pub(super) fn new(targets: &[Option<Target>]) -> Self {
        let mut keys = Self::default();
        for (column, target) in targets.iter().enumerate() {
            target.iter().for_each(|target| keys.add(&target.path, Part::Cell { column, kind: target.kind }));
        }
        keys
    }

    fn add(&mut self, path: &[String], cell: Part) {
        let Some((key, rest)) = path.split_first() else { return };
        let key = format!("{}:", serde_json::json!(key));
        match self.0.iter_mut().find(|(known, _)| *known == key) {
            Some((_, Part::Object(keys))) => keys.add(rest, cell),
            _ if rest.is_empty() => self.0.push((key, cell)),
            _ => {
                let mut keys = Self::default();
                keys.add(rest, cell);
                self.0.push((key, Part::Object(keys)));
            }
        }
    }
}
