//! What a sample holds at one place in its messages. It takes bounded memory, however long the sample is.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use indexmap::IndexMap;
use nitrox_decode::{Context, Value};

use super::times::{Spelling, Times};
use crate::files;

/// Distinct values are counted up to here.
pub(super) const MANY_VALUES: usize = 1000;
/// An object below the top with more keys than this has data in its keys.
const MANY_KEYS: usize = 50;
pub(super) const MOST_COLUMNS: usize = 1000;
/// What lies deeper is kept as JSON text.
const DEEPEST: usize = 4;

#[derive(Default)]
pub(super) struct Profile {
    /// The values that are not null.
    pub(super) count: u64,
    pub(super) singles: Singles,
    pub(super) objects: u64,
    pub(super) keys: IndexMap<String, Self>,
    /// Whether `keys` lacks some, because they are too many or too deep.
    pub(super) is_cut: bool,
    pub(super) lists: u64,
    /// The items of all the lists, and how many those are.
    pub(super) items: Option<(Box<Self>, u64)>,
}

/// The values that are neither objects nor lists.
#[derive(Default)]
pub(super) struct Singles {
    /// Those that are not blank.
    pub(super) count: u64,
    /// What may stand for no value, such as `NA`.
    pub(super) blanks: BTreeSet<String>,
    pub(super) booleans: u64,
    pub(super) integers: u64,
    /// The least and the greatest integer, or 0 if that lies further out.
    pub(super) least: i64,
    pub(super) most: u64,
    pub(super) fractions: u64,
    /// Those of `fractions` that are like `7.0`, as pandas writes the ids of a column with gaps.
    pub(super) wholes: u64,
    /// Those that could be read as a number, in quotes or not.
    pub(super) numerals: u64,
    pub(super) uuids: u64,
    pub(super) distinct: HashSet<u64>,
    /// The spellings that suit them all.
    pub(super) times: Vec<Times>,
    /// The first that is no time, after text that was.
    pub(super) stray: Option<String>,
    pub(super) example: String,
}

impl Profile {
    pub(super) fn add<'a>(&mut self, cx: &Context<'a>, spellings: &[Spelling], value: Value<'a>, depth: usize) {
        self.count += u64::from(!value.is_null());
        match value {
            Value::Absent | Value::Null => {}
            Value::Object(_) | Value::List(_) if depth >= DEEPEST => self.is_cut = true,
            Value::Object(entries) => {
                self.objects += 1;
                let room = if depth == 0 { MOST_COLUMNS } else { MANY_KEYS };
                for (key, value) in entries {
                    if !self.keys.contains_key(*key) && self.keys.len() < room {
                        self.keys.insert((*key).to_owned(), Self::default());
                    }
                    match self.keys.get_mut(*key) {
                        // Of a key that is given twice, the decoder reads one.
                        Some(profile) if profile.count == self.objects => {}
                        Some(profile) => profile.add(cx, spellings, *value, depth + 1),
                        None => self.is_cut = true,
                    }
                }
            }
            Value::List(items) => {
                self.lists += 1;
                let (profile, count) = self.items.get_or_insert_default();
                *count += items.len() as u64;
                items.iter().for_each(|item| profile.add(cx, spellings, *item, depth + 1));
            }
            single => self.singles.add(spellings, single, single.to_text(cx).unwrap_or_default()),
        }
    }

    /// Whether it has no object and no list.
    pub(super) fn is_single(&self) -> bool {
        self.objects + self.lists == 0 && !self.is_cut
    }
}

impl Singles {
    fn add(&mut self, spellings: &[Spelling], value: Value<'_>, text: &str) {
        if text == "-" || files::means_nothing(text) {
            self.blanks.insert(text.to_owned());
            return;
        }
        if self.count == 0 {
            self.example = text.chars().take(40).collect();
            self.times = spellings.iter().cloned().map(Times::new).collect();
        }
        self.count += 1;
        let were_times = self.count > 1 && self.numerals == 0 && !self.times.is_empty();
        self.times.retain_mut(|times| times.add(value, text));
        if were_times && self.times.is_empty() {
            self.stray = Some(text.chars().take(40).collect());
        }
        if self.distinct.len() < MANY_VALUES {
            self.distinct.insert(BuildHasherDefault::<DefaultHasher>::default().hash_one(text));
        }
        self.numerals += u64::from(text.parse().is_ok_and(f64::is_finite));
        self.uuids += u64::from(text.len() == 36 && uuid::Uuid::try_parse(text).is_ok());
        match value {
            Value::Bool(_) => self.booleans += 1,
            Value::Float(number) => {
                self.fractions += 1;
                self.wholes += u64::from(number.fract() == 0.0 && (0.0..1e15).contains(&number));
            }
            Value::UInt(whole) => (self.integers, self.most) = (self.integers + 1, self.most.max(whole)),
            Value::Int(whole) => (self.integers, self.least) = (self.integers + 1, self.least.min(whole)),
            _ => {}
        }
    }
}
