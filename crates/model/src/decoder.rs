//! How a storage's messages become rows, in the form from which the macro writes a decoder.

use std::collections::BTreeMap;
use std::path::Path;

use nitrox_decode::Value;
use nitrox_language::Type;

pub struct Decoder<'a> {
    /// An index into the catalog's storages.
    pub storage: usize,
    /// The hook that reads a message's bytes, if they are not JSON.
    pub parser: Option<Function<'a>>,
    pub wanted: Wanted<'a>,
    /// Worked out first, in order. The first is the root that other paths start from.
    pub names: Vec<Labelled<'a>>,
    pub rules: Vec<(Verdict, Labelled<'a>)>,
    /// Nested columns come first, since promoted columns read their pairs.
    pub nested: Vec<Nested<'a>>,
    pub slots: Vec<Slot<'a>>,
    pub topics: Vec<&'a str>,
    pub consumer_group: &'a str,
    /// The templates of the messages that `dev --demo` stores.
    pub demo: Option<&'a Path>,
}

/// The parts of a message, or of a part of it, that are read.
#[derive(Debug, Default)]
pub struct Wanted<'a> {
    pub whole: bool,
    /// Keys of an object or, where they are numbers, places in a list.
    pub keys: BTreeMap<&'a str, Self>,
    /// What is read of every item of a list.
    pub each: Option<Box<Self>>,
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
    List,
    Concat,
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
