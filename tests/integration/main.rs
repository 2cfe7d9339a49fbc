//! Tests of the built binary, on the embedded ClickHouse.

mod access;
mod clusters;
mod command_line;
mod config;
mod dashboards;
mod dead_letters;
mod deletes;
mod embedded;
mod fixtures;
mod functions;
mod http;
mod ingest;
mod kafka;
mod limits;
mod messages;
mod migrate;
mod queries;
mod query_log;
mod quotas;
mod replacements;
mod retention;
mod snql;
mod subscriptions;
mod take_over;
mod values;
