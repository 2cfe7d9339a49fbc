//! How a storage's messages become rows, in the form from which the macro writes a decoder.

mod fields;

use std::collections::BTreeMap;
use std::path::Path;

pub use nitrox_decode::Style;
use nitrox_decode::Value;
use nitrox_language::Type;
use nitrox_planner::catalog::{Deletable, Replaceable};

pub struct Decoder<'a> {
    /// An index into the catalog's storages.
    pub storage: usize,
    /// The hook that reads a message's bytes, if they are not JSON.
    pub parser: Option<Function<'a>>,
    pub style: Style,
    pub wanted: Wanted<'a>,
    /// The first is the root that other paths start from. Each reads only those before it.
    pub names: Vec<Labelled<'a>>,
    /// The name that stands for each item of its reading in turn, where a message makes many rows.
    pub rows: Option<usize>,
    pub rules: Vec<(Verdict, Labelled<'a>)>,
    pub schedule: Schedule<'a>,
    /// Nested columns come first, since promoted columns read their pairs.
    pub nested: Vec<Nested<'a>>,
    pub slots: Vec<Slot<'a>>,
    pub topics: Vec<&'a str>,
    pub consumer_group: &'a str,
    pub commit_log: Option<&'a str>,
    pub dead_letter_topic: Option<&'a str>,
    /// The templates of the messages that `dev --demo` stores.
    pub demo: Option<&'a Path>,
    pub replacer: Option<Replacer<'a>>,
    pub deletes: Option<Deletable<'a>>,
    pub outlives_ceiling: bool,
    /// The JSON Schema of a message.
    pub message_schema: String,
    /// The same, without what only private columns read.
    pub tenants_message_schema: String,
}

/// How the storage's replacements are read.
#[derive(Clone, Copy)]
pub struct Replacer<'a> {
    pub of: Replaceable<'a>,
    pub hook: Function<'a>,
    pub topic: Option<&'a str>,
    pub consumer_group: &'a str,
}

/// What is done when. The tasks come before the columns are read.
#[derive(Debug, Default)]
pub struct Schedule<'a> {
    pub before_parsing: Vec<Task>,
    pub for_message: Vec<Task>,
    pub for_row: Vec<Task>,
    /// The columns that differ among a message's rows. The others are read once, and copied.
    pub row_columns: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Work out one of [`Decoder::names`].
    Name(usize),
    /// Test one of [`Decoder::rules`].
    Rule(usize),
}

/// The parts of a message, or of a part of it, that are read.
#[derive(Debug, Default)]
pub struct Wanted<'a> {
    pub whole: bool,
    /// Whether it is read as the text that the message has for it.
    pub raw: bool,
    /// Keys of an object or, where they are numbers, places in a list.
    pub keys: BTreeMap<&'a str, Self>,
    /// What is read of every item of a list.
    pub each: Option<Box<Self>>,
}

impl Wanted<'_> {
    pub fn is_whole(&self) -> bool {
        // An item that is wanted both for its place and as one of all would need the two merged.
        self.whole || self.each.is_some() && self.keys.keys().any(|key| key.parse::<usize>().is_ok())
    }
}

/// A value worked out from a message.
#[derive(Clone, Debug)]
pub enum Reading<'a> {
    Constant(Value<'a>),
    Path(Base, Vec<Step<'a>>),
    Call(Function<'a>, Vec<Self>),
    /// A function that the macro writes in place.
    Form(Form, Vec<Self>),
    /// The value of a key in one of [`Decoder::nested`].
    Promoted(usize, &'a str),
    /// For an item of a nested column, which match of the `*` in the column's path it is under.
    ParentIndex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Message,
    /// An index into [`Decoder::names`].
    Name(usize),
    /// The item of a nested column that is being read.
    Item,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    /// `.key`
    Key(&'a str),
    /// `[key]`, which also looks in a list of pairs.
    Lookup(&'a str),
    /// `.*`
    Each,
}

/// Functions that take any number of arguments, or that leave some of them unread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Conditions and their values in turn, and then the value for when none holds.
    If,
    And,
    Or,
    Coalesce,
    IfMissing,
    List,
    Concat,
    /// A path, whose value the parser leaves as text.
    Raw,
    /// A value, and the object in which to look it up.
    Translate,
}

/// A Rust function that a reading calls.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub callee: Callee,
    /// Whether its first parameter is the `Context`.
    pub takes_context: bool,
    /// How many other parameters it has.
    pub arity: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Builtin,
    Hook(usize),
}

/// A reading, and what to call it when it fails.
#[derive(Clone, Debug)]
pub struct Labelled<'a> {
    pub label: &'a str,
    pub reading: Reading<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Require,
    SkipIf,
    ReplacementIf,
    /// Decides nothing: its value is the time at which the message was first received.
    Received,
}

/// A column that is filled with one value for each row, or for each item of a nested column.
#[derive(Clone, Debug)]
pub struct Slot<'a> {
    pub column: &'a str,
    pub ty: Type<'a>,
    pub hex: bool,
    pub from: Labelled<'a>,
    /// The one JSON type that is accepted.
    pub only: Option<&'static str>,
    pub missing: Option<Value<'a>>,
    pub invalid: Option<Value<'a>>,
}

pub struct Nested<'a> {
    pub column: &'a str,
    pub from: Labelled<'a>,
    pub layout: Layout<'a>,
    /// Whether an item is left out when its key or its value is null.
    pub keyed: bool,
    pub sorted: bool,
    pub fields: Vec<Slot<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout<'a> {
    /// An object, or a list of pairs or of objects with these keys. The fields' readings are unused.
    Pairs([&'a str; 2]),
    /// A list of objects.
    Records,
    /// A list of such lists, which a `*` in the path gives.
    Groups,
}
