//! The text of a `.test` file. Each step is a heading, its input, and after `----` what it is to give.
//! A blank line ends a step.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use nitrox_decode::json::{self, Shape};
use nitrox_decode::{Origin, Style};
use nitrox_language::{Arena, time};

const RULE: &str = "----";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action<'t> {
    /// Sets the clock, in Unix seconds.
    Now(i64),
    Ingest {
        storage: &'t str,
    },
    Query {
        dataset: Option<&'t str>,
    },
}

pub(super) struct Step<'t> {
    /// Of its heading, from 1.
    pub(super) line: usize,
    pub(super) heading: &'t str,
    pub(super) action: Action<'t>,
    pub(super) input: Vec<&'t str>,
    expected: Vec<&'t str>,
    /// The lines from `----` on, counted from 0. Empty, and at the step's end, if it has none.
    tail: Range<usize>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Step<'_>>> {
    let (mut steps, mut is_open) = (Vec::<Step<'_>>::new(), false);
    for (index, line) in crate::files::without_bom(text).lines().map(str::trim).enumerate() {
        match steps.last_mut().filter(|_| is_open) {
            _ if line.is_empty() => is_open = false,
            _ if line.starts_with('#') => {}
            Some(step) if !step.tail.is_empty() => {
                step.expected.push(line);
                step.tail.end = index + 1;
            }
            Some(step) if line == RULE => step.tail = index..index + 1,
            Some(step) => {
                step.input.push(line);
                step.tail = index + 1..index + 1;
            }
            None => {
                let action = action(line).with_context(|| format!("line {}", index + 1))?;
                let (input, expected, tail) = (Vec::new(), Vec::new(), index + 1..index + 1);
                steps.push(Step { line: index + 1, heading: line, action, input, expected, tail });
                is_open = !matches!(action, Action::Now(_));
            }
        }
    }
    ensure!(steps.iter().any(|step| !matches!(step.action, Action::Now(_))), "it has no `ingest` and no `query`");
    if let Some(step) = steps.iter().find(|step| step.input.is_empty() && !matches!(step.action, Action::Now(_))) {
        bail!("line {}: `{}` needs its input on the lines right after it", step.line, step.heading);
    }
    Ok(steps)
}

fn action(heading: &str) -> Result<Action<'_>> {
    Ok(match heading.split_whitespace().collect::<Vec<_>>()[..] {
        ["now", ..] => Action::Now(time::parse_seconds(&heading[3..]).context("write `now 2024-01-02T03:04:05Z`")?),
        ["ingest", storage] => Action::Ingest { storage },
        ["query"] => Action::Query { dataset: None },
        ["query", dataset] => Action::Query { dataset: Some(dataset) },
        _ => bail!(
            "after a blank line comes `ingest STORAGE`, `query`, `query DATASET` or `now TIME`, alone on its line"
        ),
    })
}

impl Step<'_> {
    /// Whether the order of what it gives counts. ClickHouse promises none without `ORDER BY`.
    pub(super) fn is_ordered(&self) -> bool {
        let words: Vec<_> = self.input.iter().flat_map(|line| line.split_whitespace()).collect();
        let is_clause = |pair: &[&str]| pair[0].eq_ignore_ascii_case("order") && pair[1].eq_ignore_ascii_case("by");
        !matches!(self.action, Action::Query { .. }) || words.windows(2).any(is_clause)
    }

    pub(super) fn is_met_by(&self, found: &[String]) -> bool {
        let (expected, found) = self.aligned_with(found);
        expected == found
    }

    /// The expected lines and `found`, with equal rows spelled alike, and sorted if their order does not count.
    pub(super) fn aligned_with<'s>(&'s self, found: &'s [String]) -> (Vec<&'s str>, Vec<&'s str>) {
        let meanings: Vec<_> = found.iter().map(|line| meaning(line)).collect();
        let respell = |line: &&'s str| {
            let wanted = meaning(line);
            meanings.iter().position(|other| *other == wanted).map_or(*line, |index| &found[index])
        };
        let mut expected: Vec<_> = self.expected.iter().map(respell).collect();
        let mut found: Vec<_> = found.iter().map(String::as_str).collect();
        if !self.is_ordered() {
            expected.sort_unstable();
            found.sort_unstable();
        }
        (expected, found)
    }
}

/// Equal for two rows that differ only in spaces, escapes and the order of keys.
fn meaning(line: &str) -> String {
    let arena = Arena::default();
    let cx = nitrox_decode::Context { style: Style::Json, ..nitrox_decode::Context::new(&arena, Origin::default(), 0) };
    json::parse(&cx, line.as_bytes(), &Shape::Whole).map_or_else(|_| line.to_owned(), |row| row.to_json())
}

/// `text`, with what each of these steps gave in place of what it was to give. Comments stay.
pub(super) fn rewrite(text: &str, changes: &[(&Step<'_>, Vec<String>)]) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    for (step, found) in changes.iter().rev() {
        let comments: Vec<_> =
            lines[step.tail.clone()].iter().copied().filter(|line| line.trim_start().starts_with('#')).collect();
        lines.splice(step.tail.clone(), [RULE].into_iter().chain(comments).chain(found.iter().map(String::as_str)));
    }
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    lines.join(end) + end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(rows: &[&str]) -> Vec<String> {
        rows.iter().map(|row| (*row).to_owned()).collect()
    }

    #[test]
    fn rows_match_by_meaning_and_in_order_only_if_the_query_asks() {
        let is_met = |query: &str, found: &[&str]| {
            let text = format!("query\n{query}\n----\n{{ \"b\": 1, \"a\": 2 }}\n{{\"a\":3}}");
            parse(&text).unwrap()[0].is_met_by(&rows(found))
        };
        let (first, second) = (r#"{"a":2,"b":1}"#, r#"{"a":3}"#);
        assert!(is_met("MATCH", &[second, first]));
        assert!(is_met("MATCH order\nBY a", &[first, second]));
        assert!(!is_met("MATCH order\nBY a", &[second, first]));
        assert!(!is_met("MATCH", &[first, second, second]));
        assert!(!is_met("MATCH", &[first, r#"{"a":"3"}"#]));
    }

    #[test]
    fn an_update_keeps_comments_and_line_ends() {
        let text = "\u{feff}# one\nnow 2024-01-02\nquery\nA\n----\n# two\nold\n\n\nquery web\nB\n# three"
            .replace('\n', "\r\n");
        let steps = parse(&text).unwrap();
        let updated = rewrite(&text, &[(&steps[1], rows(&["1", "2"])), (&steps[2], rows(&["3"]))]);
        let expected =
            "\u{feff}# one\nnow 2024-01-02\nquery\nA\n----\n# two\n1\n2\n\n\nquery web\nB\n----\n3\n# three\n";
        assert_eq!(updated, expected.replace('\n', "\r\n"));
    }

    #[test]
    fn a_file_that_could_not_fail_is_refused() {
        for (text, error) in [("# nothing", "it has no"), ("\nquery\n\n", "line 2: "), ("query\nA\n\nB", "line 4: ")] {
            assert!(format!("{:#}", parse(text).err().unwrap()).starts_with(error), "{text}");
        }
    }
}
