//! What queries of Sentry's datasets answer, in each of the three languages.

mod discover;
mod entities;
mod explain;
mod fuzz;
mod generate;
mod isolation;
mod joins;
mod json_body;
mod manuals;
mod mql;
mod optimizations;
mod quoting;
mod replays;
mod sessions;
mod size;
mod times;
mod world;
