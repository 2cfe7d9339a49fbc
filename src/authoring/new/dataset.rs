//! The choices that make columns a dataset: which is the time, and which are the tenant's.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use nitrox_language::{did_you_mean, time};

use super::Choices;
use super::columns::{self, Column, Kind, OWNERS, TIME_WORDS};
use super::profile::{MOST_COLUMNS, Profile};
use super::sample::Sample;
use super::times::Times;

/// The time column where the messages have none.
const ARRIVAL: &str = "received_at";

pub(super) struct Dataset<'s> {
    pub(super) name: &'s str,
    pub(super) columns: Vec<Column<'s>>,
    /// The time column's name, and its values unless it is the time of arrival.
    pub(super) time: (String, Option<&'s Times>),
    pub(super) tenants: Vec<String>,
    /// The first messages that are valid, each with the conditions that select its tenant.
    pub(super) examples: Vec<(&'s str, String)>,
    /// What the author should know of the guesses.
    pub(super) remarks: Vec<String>,
}

impl<'s> Dataset<'s> {
    pub(super) fn infer(name: &'s str, sample: &'s Sample, choices: &Choices) -> Result<Self> {
        ensure!(!sample.root.is_cut, "the messages have more than {MOST_COLUMNS} different keys");
        let (mut columns, mut remarks) =
            (columns::of(&sample.root, choices.time_format.as_deref()), sample.notes.clone());
        for column in columns.extract_if(.., |column| column.path().is_none()) {
            remarks.push(format!("{:?} is left out: a path cannot spell its unpaired bracket", column.keys.join(".")));
        }
        ensure!(!columns.is_empty(), "the messages have no keys");
        let time = (String::new(), None);
        let mut dataset = Self { name, columns, time, tenants: Vec::new(), examples: Vec::new(), remarks };
        dataset.choose_time(choices)?;
        dataset.choose_tenants(choices)?;
        dataset.remark_on_text(choices);
        dataset.choose_blanks();
        for column in &mut dataset.columns {
            if column.is_nullable && (column.name == dataset.time.0 || dataset.tenants.contains(&column.name)) {
                let is_text = matches!(column.kind, Kind::Text { .. });
                let lacking = sample.count - if is_text { column.profile.count } else { column.profile.singles.count };
                dataset.remarks.push(format!("{lacking} of the messages lack `{}`, and will be refused", column.name));
                column.is_nullable = false;
            }
        }
        dataset.examples =
            sample.first.iter().filter_map(|text| Some((&**text, dataset.scope(text)?))).take(5).collect();
        ensure!(
            !dataset.examples.is_empty(),
            "none of the first {} messages has a time and a tenant",
            sample.first.len()
        );
        Ok(dataset)
    }

    /// The column that a flag names, by its own name or by its key.
    fn named(&self, name: &str) -> Result<usize> {
        let by = |is_it: &dyn Fn(&Column<'_>) -> bool| self.columns.iter().position(is_it);
        by(&|column| column.keys.join(".") == name)
            .or(by(&|column| column.name.eq_ignore_ascii_case(name)))
            .with_context(|| {
                let names: Vec<_> = self.columns.iter().map(|column| column.name.as_str()).collect();
                let hint =
                    did_you_mean(name, names.iter().copied()).unwrap_or_else(|| format!("it has {}", names.join(", ")));
                format!("the sample has no column `{name}`; {hint}")
            })
    }

    fn choose_time(&mut self, choices: &Choices) -> Result<()> {
        let format = choices.time_format.as_deref();
        let rank = |column: &Column<'_>| {
            let singles = &column.profile.singles;
            let word = TIME_WORDS.iter().position(|word| column.name.split('_').any(|own| own == *word));
            let is_time = matches!(column.kind, Kind::Time(_)) || singles.time(format).is_err();
            let is_year = column.name == "year" && !singles.times.is_empty();
            let order = (is_year && !is_time, u64::MAX - singles.count, word.unwrap_or(usize::MAX));
            (column.profile.is_single() && (is_time || is_year)).then_some(order)
        };
        let guess = self.columns.iter().enumerate().filter_map(|(index, column)| Some((rank(column)?, index))).min();
        let given = choices.time.as_deref().map(|name| self.named(name)).transpose()?;
        // To go by the time of arrival would hide that the events have times of their own.
        let spoilt = self.columns.iter().position(|column| column.profile.singles.stray.is_some());
        let Some(index) = given.or(guess.map(|(_, index)| index)).or(spoilt) else {
            ensure!(format.is_none(), "no column has times that all fit --time-format");
            self.time.0 = self.free_name(ARRIVAL);
            let remark = "no column holds times, so it is when a message arrives; --time and --time-format name one";
            self.remarks.push(format!("time: `{}`, since {remark}", self.time.0));
            return Ok(());
        };
        let Column { name, profile, .. } = &self.columns[index];
        let (profile, example) = (*profile, &profile.singles.example);
        let times = match profile.singles.time(format) {
            Ok(Some(times)) if profile.is_single() => times,
            Ok(_) if let Some(stray) = &profile.singles.stray => {
                bail!("`{name}` has times like {example:?}, but also {stray:?}; take that out of the sample")
            }
            Ok(_) => bail!(
                "`{name}` has values like {example:?}, and not all are times from 1900 to 2299 in one known spelling; \
                 give theirs, as in --time-format '%d/%m/%Y %H:%M'"
            ),
            Err([one, other]) => bail!(
                "`{name}` has times like {example:?}, which can be read in two ways; \
                 choose with --time-format '{one}' or --time-format '{other}'"
            ),
        };
        let name = if name == "time_value" { self.free_name("timestamp") } else { name.clone() };
        let (first, last) = (time::display(times.first), time::display(times.last));
        self.remarks.push(format!("time: `{name}`, from {first} to {last} UTC"));
        (self.columns[index].name, self.columns[index].kind) = (name.clone(), Kind::Time(times));
        self.time = (name, Some(times));
        Ok(())
    }

    fn choose_tenants(&mut self, choices: &Choices) -> Result<()> {
        let can_be = |column: &Column<'_>| match column.kind {
            Kind::Plain(ty) => ty.contains("Int") || ty == "UUID",
            Kind::Text { .. } => column.profile.is_single(),
            _ => false,
        };
        for name in &choices.tenant {
            let column = &self.columns[self.named(name)?];
            ensure!(can_be(column), "a tenant is an integer, text or a UUID, and `{name}` is {}", column.ty());
            if !self.tenants.contains(&column.name) {
                self.tenants.push(column.name.clone());
            }
        }
        if choices.tenant.is_empty() && !choices.no_tenant {
            let names = OWNERS.iter().flat_map(|owner| ["_id", "_key", ""].map(|ending| format!("{owner}{ending}")));
            let mut owners = names.filter_map(|name| self.columns.iter().find(|column| column.name == name));
            // One that some messages lack is still the tenant: to pass it over would open every row to every query.
            self.tenants
                .extend(owners.find(|column| can_be(column) && column.profile.count > 0).map(|c| c.name.clone()));
        }
        self.remarks.push(match &self.tenants[..] {
            [] => "tenant: none, so ANY QUERY CAN READ EVERY ROW; --tenant names one".to_owned(),
            names => format!("tenant: `{}`, which every query must name", names.join("`, `")),
        });
        Ok(())
    }

    /// Says why a column that looks like times is text.
    fn remark_on_text(&mut self, choices: &Choices) {
        for Column { name, profile, .. } in
            self.columns.iter().filter(|column| matches!(column.kind, Kind::Text { .. }))
        {
            let singles = &profile.singles;
            if let Err([one, other]) = singles.time(choices.time_format.as_deref()) {
                self.remarks.push(format!("`{name}` is text: it could be '{one}' or '{other}'; --time-format chooses"));
            }
        }
    }

    /// `NA` can be a country and `None` an answer. So among text, a word is no value only if the sample also has it
    /// among numbers or times.
    fn choose_blanks(&mut self) {
        let words = |column: &Column<'s>| {
            let profile: &'s Profile = column.profile;
            profile.singles.blanks.iter().map(String::as_str)
        };
        let is_typed = |column: &Column<'_>| matches!(column.kind, Kind::Plain(_) | Kind::Time(_));
        let proven: HashSet<_> = self.columns.iter().filter(|column| is_typed(column)).flat_map(words).collect();
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for column in &mut self.columns {
            if is_typed(column) {
                column.blanks = words(column).collect();
            } else if column.profile.is_single() && !self.tenants.contains(&column.name) {
                for word in words(column).filter(|word| !word.is_empty()) {
                    found.entry(word).or_default().push(column.name.clone());
                    column.blanks.extend(proven.get(word));
                }
                column.is_nullable |= !column.blanks.is_empty();
            }
        }
        for (word, names) in found {
            let (names, written) = (names.join("`, `"), columns::literal(word));
            self.remarks.push(match proven.contains(word) {
                true => {
                    format!("{written} is null in `{names}`, as among numbers or times; without `nullIf` it is text")
                }
                false => format!("{written} is text in `{names}`; `nullIf` in `from` makes it null"),
            });
        }
    }

    /// `wanted`, with underscores after it if a column has that name.
    pub(super) fn free_name(&self, wanted: &str) -> String {
        let is_taken = self.columns.iter().any(|column| column.name == wanted || column.keys[0] == wanted);
        if is_taken { self.free_name(&format!("{wanted}_")) } else { wanted.to_owned() }
    }
}
