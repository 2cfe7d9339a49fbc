//! Generated data for `dev --demo`, from the templates in each dataset's `demo` folder.
//!
//! A template is text with placeholders: `{{time}}`, the same in Unix `{{seconds}}`, `{{hex16}}`, `{{hex32}}`,
//! a range like `{{1..20}}`, choices like `{{a|b}}`, and `{{start}}` and `{{end}}` for the last day.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use fastrand::Rng;
use nitrox_decode::Origin;
use nitrox_language::time;

use super::ticket::new_token;
use super::{Batch, Extras, Message, Outcome};
use crate::clusters::Clusters;
use crate::{Datasets, runtime};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const SECONDS_BETWEEN_MESSAGES: usize = 15;

/// Stores messages for the part of the last day that no earlier run on `folder` has covered.
pub(crate) async fn load(datasets: &Datasets, clusters: &Clusters, folder: &Path) -> Result<()> {
    let (marker, now) = (folder.join("demo-until"), runtime::now());
    let covered = fs::read_to_string(&marker).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
    if now - covered < HOUR {
        return Ok(());
    }
    for writer in datasets.writers {
        let templates: Vec<_> = crate::files::numbered_lines(writer.demo).map(|(line, _)| line).collect();
        let (mut batch, mut random) = (Batch::new(writer, now), Rng::new());
        for time in (covered.max(now - DAY)..now).step_by(SECONDS_BETWEEN_MESSAGES).filter(|_| !templates.is_empty()) {
            // The lesser of two draws makes earlier templates the more common.
            let index = random.usize(..templates.len()).min(random.usize(..templates.len()));
            let payload = fill(templates[index], time, &mut random);
            let message = Message {
                id: time as u64,
                payload: payload.as_bytes(),
                origin: Origin { partition: 0, offset: time, time },
                topic: "",
            };
            (batch.add(&message, Extras::default)).map_err(|invalid| {
                anyhow!("demo message {} of `{}` is invalid: {invalid}", index + 1, writer.storage.name)
            })?;
        }
        if let Outcome::Refused(refused) = batch.seal().store(clusters, &new_token()).await? {
            bail!("a demo message of `{}`: {}", writer.storage.name, refused.into_values().next().unwrap_or_default());
        }
    }
    Ok(fs::write(marker, now.to_string())?)
}

/// Queries over the generated data.
pub(crate) fn queries(datasets: &Datasets) -> impl Iterator<Item = String> {
    let fill = |template: &&str| fill(template, runtime::now(), &mut Rng::new());
    datasets.demo_queries.iter().map(fill).map(|query| query.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn fill(mut template: &str, now: i64, random: &mut Rng) -> String {
    let iso = |seconds| time::display(seconds).to_string().replace(' ', "T");
    // Whole hours, so that rollups can answer.
    let Range { start, end } = (now - DAY) / HOUR * HOUR..(now / HOUR + 1) * HOUR;
    let mut text = String::with_capacity(template.len());
    while let Some((before, (placeholder, after))) =
        template.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
    {
        let range = placeholder
            .split_once("..")
            .and_then(|(least, most)| Some(least.parse::<i64>().ok()?..=most.parse().ok()?));
        text += before;
        text += &match (placeholder, range.filter(|range| !range.is_empty())) {
            ("time", _) => iso(now) + "Z",
            ("seconds", _) => now.to_string(),
            ("start", _) => iso(start),
            ("end", _) => iso(end),
            ("hex16", _) => format!("{:016x}", random.u64(..)),
            ("hex32", _) => format!("{:032x}", random.u128(..)),
            (_, Some(range)) => random.i64(range).to_string(),
            (choices, None) => random.choice(choices.split('|').collect::<Vec<_>>()).unwrap_or_default().to_owned(),
        };
        template = after;
    }
    text + template
}
