//! How many parts a query has. Two bytes of text can make a hundred of tree, so it is their number,
//! and not the text's length, that bounds the memory and time of planning.

use std::cell::Cell;

use crate::Error;

/// Each item of a list, operator and bracket is a part.
pub const MAX_PARTS: usize = 250_000;

#[derive(Clone, Default)]
pub(crate) struct Parts(Cell<usize>);

impl Parts {
    /// Counts one more, and says whether that is within the limit.
    pub(crate) fn add(&self) -> bool {
        self.0.update(|parts| parts + 1);
        self.0.get() <= MAX_PARTS
    }

    /// The parser reads a wrong text a second time, which must not count twice.
    pub(crate) fn rewind_to(&self, earlier: &Self) {
        self.0.set(earlier.0.get());
    }
}

pub(crate) fn too_many() -> Error {
    Error::new(format!("the query has more than the limit of {MAX_PARTS} list items, operators and brackets"))
}
