//! The functions that a `from` expression can call, named as in ClickHouse where it has them.
//! They are written as hooks are. Those that take any number of arguments or leave some unread are
//! not here, since the macro writes them in place: `if`, `multiIf`, `and`, `or`, `coalesce`, `ifNull`,
//! `ifMissing`, `concat`, `array`, `tuple`, `arrayJoin` and `rawJSON`.
#![allow(non_snake_case)]

macro_rules! modules {
    ($($name:ident)*) => {
        $(pub use self::$name::*;)*

        /// The text of the functions. Definitions are checked against their signatures, as against a hook's.
        pub const SOURCES: &[&str] = &[$(include_str!(concat!(stringify!($name), ".rs"))),*];
    };
}

mod collections;
mod conditions;
mod conversions;
mod message;
mod numbers;
mod retention;
mod spellings;
mod text;

modules!(collections conditions conversions message numbers retention spellings text);

#[cfg(test)]
mod tests;
