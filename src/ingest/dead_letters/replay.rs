//! Stores the dead letters that have become valid, and removes them.
//!
//! A group of letters is first claimed, by writing a ticket into their column `replay`. A run that
//! finds a claim finishes that group under the same token, so an interrupted run duplicates nothing.

use anyhow::{Context, Result};
use nitrox_decode::Origin;
use nitrox_planner::catalog::Catalog;
use nitrox_planner::sql::Printer;
use rdkafka::message::{Header, OwnedHeaders};
use serde_json::json;
use tracing::warn;

use super::{Filter, Letter, alter};
use crate::clusters::Clusters;
use crate::ingest::fence::{self, Fence};
use crate::ingest::sealed::PARTLY_STORED;
use crate::ingest::ticket::Ticket;
use crate::ingest::{Batch, Counts, Extras, Message, Outcome, Refused, Sealed};
use crate::{Writer, runtime};

const GROUP_LETTERS: u32 = 5000;
const GROUP_BYTES: u64 = 16 << 20;

/// The `dead_letters` of the result are those that are still invalid, and stay.
pub(crate) async fn replay(
    catalog: &Catalog<'_>,
    clusters: &Clusters,
    writer: &'static Writer,
    filter: &Filter,
) -> Result<Counts> {
    let storage = Filter { storage: Some(writer.storage.name.to_owned()), ..Filter::default() };
    let filter = Filter { storage: storage.storage.clone(), ..filter.clone() };
    let clickhouse = clusters.home();
    let mut run = Run { catalog, clusters, writer, storage, counts: Counts::default() };

    let claims = run.storage.select("DISTINCT replay").sql(" AND replay != ''").finish();
    for (claim,) in clickhouse.rows::<(String,)>(&claims).await? {
        run.finish(claim).await?;
    }
    // Those that are still invalid are about to be counted again.
    run.counts.dead_letters = 0;

    let mut after = String::new();
    while let Some(last) = run.end_of_group(&filter, &after).await? {
        let claim =
            json!(Ticket::new(writer, runtime::now(), clusters.epoch(writer.storage.set, None).await?)).to_string();
        alter(clickhouse, |out| {
            filter.print(out.sql("UPDATE replay = ").string(&claim));
            out.sql(" AND NOT startsWith(reason, ").string(PARTLY_STORED).sql(")");
            out.sql(" AND replay = '' AND id > ").string(&after).sql(" AND id <= ").string(&last)
        })
        .await?;
        run.finish(claim).await?;
        after = last;
    }
    let partly = filter.select("uniqExact(id)").sql(" AND startsWith(reason, ").string(PARTLY_STORED).sql(")").finish();
    if let [(count @ 1..,)] = clickhouse.rows::<(usize,)>(&partly).await?[..] {
        warn!(storage = writer.storage.name, count, "left alone, since {PARTLY_STORED}");
        run.counts.dead_letters += count;
    }
    Ok(run.counts)
}

struct Run<'a> {
    catalog: &'a Catalog<'a>,
    clusters: &'a Clusters,
    writer: &'static Writer,
    storage: Filter,
    counts: Counts,
}

impl Run<'_> {
    /// The id of the last letter in the group that follows the id `after`.
    async fn end_of_group(&self, filter: &Filter, after: &str) -> Result<Option<String>> {
        let mut select = filter.select("id, length(payload)");
        select.sql(" AND id > ").string(after).sql(" ORDER BY id LIMIT ").number(GROUP_LETTERS);
        let mut bytes = 0;
        let letters = self.clusters.home().rows::<(String, u64)>(&select.finish()).await?.into_iter();
        let group = letters.take_while(|(_, length)| {
            bytes += length;
            bytes - length < GROUP_BYTES
        });
        Ok(group.last().map(|(id, _)| id))
    }

    async fn finish(&mut self, mut claim: String) -> Result<()> {
        let (clickhouse, writer) = (self.clusters.home(), self.writer);
        let mut ticket: Ticket = serde_json::from_str(&claim).context("a letter's `replay` cannot be read")?;
        let mut done = None;
        let (counts, invalid) = loop {
            let epoch = self.clusters.epoch(writer.storage.set, None).await?;
            match (ticket.check(writer, epoch), done) {
                (Ok(()), Some(done)) => break done,
                (Ok(()), None) => {}
                (Err(void), _) => {
                    warn!(reason = void.count(writer), "repeating a replay, whose rows may be stored twice");
                    ticket = Ticket::new(writer, ticket.clock, epoch);
                }
            }
            // Even for the same ticket, since this waits until another run's claim is on all of its letters.
            let old = std::mem::replace(&mut claim, json!(ticket).to_string());
            alter(clickhouse, |out| out.sql("UPDATE replay = ").string(&claim).sql(" WHERE replay = ").string(&old))
                .await?;
            done = Some(self.store(&claim, &ticket).await?);
        };
        alter(clickhouse, |out| {
            out.sql("DELETE WHERE replay = ").string(&claim).sql(" AND id NOT IN (''");
            out.list(", ", ", ", invalid.iter().map(String::as_str), Printer::string);
            out.sql("), UPDATE replay = '' WHERE replay = ").string(&claim)
        })
        .await?;
        self.counts += Counts { dead_letters: invalid.len(), ..counts };
        Ok(())
    }

    /// Returns the ids of the invalid letters, too.
    async fn store(&self, claim: &str, ticket: &Ticket) -> Result<(Counts, Vec<String>)> {
        let mut select = self.storage.select(Letter::COLUMNS);
        select.sql(" AND replay = ").string(claim).sql(" ORDER BY topic, partition, offset, id LIMIT 1 BY id");
        let letters: Vec<Letter> = self.clusters.home().rows(&select.finish()).await?;
        let mut refused = Refused::default();
        loop {
            let (mut sealed, invalid) = self.decode(&letters, ticket.clock, refused);
            refused = match self.foresee(&sealed).await? {
                Some(more) => more,
                None => match sealed.store(self.clusters, &ticket.token).await? {
                    Outcome::Stored(_) => return Ok((sealed.counts, invalid)),
                    Outcome::Refused(more) => more,
                },
            };
            // The token is about to be used up without them, so a run that finishes this one must not send them.
            let ids = refused.keys().filter_map(|place| Some(letters.get(*place as usize)?.id.as_str()));
            alter(self.clusters.home(), |out| {
                out.sql("UPDATE replay = '' WHERE replay = ").string(claim);
                out.list(" AND id IN (", ", ", ids, Printer::string).sql(")")
            })
            .await?;
        }
    }

    /// The rows that ClickHouse would refuse. One that only a view refuses would enter the table with every replay.
    async fn foresee(&self, sealed: &Sealed) -> Result<Option<Refused>> {
        match sealed.try_out(self.clusters).await {
            // The login may not create tables, or a view cannot be copied. A refusal then ends the run, and
            // the next one has the same token.
            Err(error) if error.is_answer() => Ok(None),
            found => Ok(found?),
        }
    }

    fn decode(&self, letters: &[Letter], clock: i64, refused: Refused) -> (Sealed, Vec<String>) {
        let (mut batch, mut invalid) = (Batch::new(self.writer, clock).without(refused), Vec::new());
        for (id, letter) in (0..).zip(letters) {
            let headers = (letter.header_keys.iter().zip(&letter.header_values))
                .fold(OwnedHeaders::new(), |all, (key, value)| all.insert(Header { key, value: Some(&value.0) }));
            let origin = Origin { partition: letter.partition, offset: letter.offset, time: letter.message_time };
            let message = Message { id, payload: &letter.payload.0, origin, topic: &letter.topic };
            let extras = || Extras { key: &letter.key.0, headers: Some(headers.as_borrowed()) };
            let tenants = extras().header(fence::HEADER);
            let fence = tenants.and_then(|tenants| Fence::restore(self.catalog, self.writer, tenants));
            if tenants.is_some() && fence.is_none() || batch.add_behind(fence.as_ref(), &message, extras).is_err() {
                invalid.push(letter.id.clone());
            }
        }
        (batch.seal(), invalid)
    }
}
