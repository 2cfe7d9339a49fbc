//! Stores a posted body. With a key it is stored once, however often it is posted.

use nitrox_language::{Call, Expr, Literal, Type};
use nitrox_planner::catalog::{Table, TableColumn};
use nitrox_planner::sql::Printer;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::lines::{Body, Error, OnInvalid};
use super::ticket::{Ticket, new_token};
use super::{Outcome, Receipt, Refused, Sealed, Stored};
use crate::clusters::Clusters;
use crate::runtime;

const COLUMNS: [TableColumn<'static>; 5] = [
    TableColumn::new("key", Type::String),
    TableColumn::new("time", Type::DateTime(None)),
    // How many tickets were void before this one.
    TableColumn::new("round", Type::UInt(32)),
    TableColumn::new("ticket", Type::String),
    // Empty until the body is stored.
    TableColumn::new("answer", Type::String),
];
const EXPIRY: Call<'static> =
    Call { name: "addDays", parameters: None, args: &[Expr::Column("time"), Expr::Literal(Literal::Int(1))] };

/// The posts that had a key.
pub(super) static POSTS: Table<'static> =
    Table { ttl: Some(Expr::Call(&EXPIRY)), ..Table::new("nitrox_posts", &COLUMNS, &[Expr::Column("key")]) };

/// Gives it an insert of its own. Returns the receipt, in JSON.
pub(crate) async fn store(clusters: &Clusters, body: Body, key: Option<&[u8]>) -> Result<String, Error> {
    let post = Post { clusters, body };
    let (receipt, stored) = match key {
        Some(key) => return post.store_once(&post.identify(key).await).await,
        None => {
            let clock = runtime::now();
            post.send(post.decode(clock, Refused::default()).await?, clock, &new_token()).await?
        }
    };
    receipt.counts.publish(post.body.writer, &stored);
    Ok(json!(receipt).to_string())
}

struct Post<'a> {
    clusters: &'a Clusters,
    body: Body,
}

impl Post<'_> {
    async fn decode(&self, clock: i64, refused: Refused) -> Result<(Sealed, Receipt), Error> {
        let body = self.body.clone();
        runtime::offload(body.most_bytes(), move || body.decode(clock, refused)).await
    }

    async fn send(
        &self,
        (mut sealed, mut receipt): (Sealed, Receipt),
        clock: i64,
        token: &str,
    ) -> Result<(Receipt, Stored), Error> {
        loop {
            match sealed.store(self.clusters, token).await? {
                Outcome::Stored(stored) => return Ok((receipt, stored)),
                Outcome::Refused(refused) => (sealed, receipt) = self.decode(clock, refused).await?,
            }
        }
    }

    /// A token must always mean the same rows, so a key with another body or from other tenants is another post.
    async fn identify(&self, key: &[u8]) -> String {
        let Body { writer, on_invalid, bytes, fence, .. } = self.body.clone();
        let mode =
            if on_invalid == OnInvalid::Report { json!("report") } else { json!(on_invalid == OnInvalid::Refuse) };
        let head =
            json!([writer.storage.name, mode, key]).to_string() + fence.as_ref().map_or("", |fence| &fence.tenants);
        let hash = runtime::offload(bytes.len(), move || Sha256::new_with_prefix(head).chain_update(bytes).finalize());
        hex::encode(&hash.await[..16])
    }

    async fn store_once(&self, key: &str) -> Result<String, Error> {
        let writer = self.body.writer;
        loop {
            let mut last = Printer::new("SELECT round, ticket, answer FROM ");
            last.name(POSTS.name).sql(" WHERE key = ").string(key).sql(" ORDER BY answer DESC, round DESC LIMIT 1");
            let last = self.clusters.home().rows::<(u32, String, String)>(&last.finish()).await?.pop();
            let last = match last {
                Some((_, _, answer)) if !answer.is_empty() => return Ok(answer),
                last => {
                    last.and_then(|(round, ticket, _)| Some((round, serde_json::from_str::<Ticket>(&ticket).ok()?)))
                }
            };

            let epoch = self.clusters.epoch(writer.storage.set, None).await?;
            // Two posts that arrive together each make a ticket, and must agree on its token.
            let fresh =
                |round| (round, Ticket::new(writer, runtime::now(), epoch).with_token(format!("{key}-{round}")));
            let (round, ticket) = last.map_or_else(
                || fresh(0),
                |(round, ticket)| match ticket.check(writer, epoch) {
                    Ok(()) => (round, ticket),
                    Err(void) => {
                        void.count(writer);
                        fresh(round.saturating_add(1))
                    }
                },
            );
            let decoded = self.decode(ticket.clock, Refused::default()).await?;
            self.record(key, round, &ticket, "").await?;
            let (receipt, stored) = self.send(decoded, ticket.clock, &ticket.token).await?;
            if ticket.check(writer, self.clusters.epoch(writer.storage.set, None).await?).is_ok() {
                let answer = json!(receipt).to_string();
                self.record(key, round, &ticket, &answer).await?;
                receipt.counts.publish(writer, &stored);
                return Ok(answer);
            }
        }
    }

    async fn record(&self, key: &str, round: u32, ticket: &Ticket, answer: &str) -> Result<(), Error> {
        let (time, ticket) = (runtime::now(), json!(ticket).to_string());
        let row = json!({ "key": key, "time": time, "round": round, "ticket": ticket, "answer": answer });
        Ok(self.clusters.home().insert_rows(POSTS.name, &[row]).await?)
    }
}
