//! From a query's text to SQL, against a catalog. The planner does no I/O and reads no clock.
//!
//! A read of one entity passes through these stages. Each has a type that only it can make, so
//! none can be skipped on the way to the printer.
//!
//! | Module | Makes | Which is |
//! |---|---|---|
//! | `resolve` | `Resolved` | free of aliases, with every column and function known |
//! | `validate` | `Validated` | confined to its tenants and its time range |
//! | `logical` | `Logical` | in the terms of the entity's own storage |
//! | `selection` | `Routed` | in the terms of the storage that will serve it |
//! | `physical` | `Select` | ready for [`sql`] to print |
//!
//! `join` makes one such read of each side of a join, `subquery` puts a query over the results of others, and
//! `split` runs a large read in steps.
//! `subscription` gives a query its window and its tenant, or many tenants at once.
//! `buckets` says where those of a time zone start, and `fill` how to make up the empty ones.
//! `confine` keeps a caller to its own tenants, whichever the query names.

mod buckets;
pub mod catalog;
mod conditions;
mod confine;
mod context;
mod explain;
mod fill;
mod flags;
mod input;
mod join;
mod logical;
mod optimization;
mod physical;
mod placement;
mod plan;
mod quantifiers;
mod resolve;
mod selection;
mod split;
pub mod sql;
mod subquery;
mod subscription;
mod summary;
mod validate;

pub use conditions::conjuncts;
pub use confine::{Choices, Reach, Tenants};
pub use context::Context;
pub use explain::Step;
pub use fill::{Fill, Filler};
pub use flags::{Flags, TableFlags, TenantFlags};
pub use input::Input;
pub use logical::{promote_keys, substitute};
pub use optimization::Optimization;
pub use placement::{Place, Site};
pub use plan::{DEFAULT_LIMIT, MAX_LIMIT, Plan, Read, explain, plan, summarize};
pub use split::{Piece, Split, Windows};
pub use subscription::Run;
pub use summary::Summary;
