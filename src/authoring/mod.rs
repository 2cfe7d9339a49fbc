//! What the author of a dataset works with: `new`, `test`, `dev --watch`, and the crate that they build.

pub(crate) mod cases;
pub(crate) mod new;
pub(crate) mod project;
mod reference;
pub(crate) mod schemas;
pub(crate) mod watch;
