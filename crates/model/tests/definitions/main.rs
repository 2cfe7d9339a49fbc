//! Tests of the checks, on whole folders of definitions.

mod damage;
mod folder;
mod manual;
mod mistakes;
mod once;
