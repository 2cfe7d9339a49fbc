//! When each name is worked out and each rule tested. A name waits until something needs it, so a
//! message that is skipped pays for no more than its rule, and cannot be invalid for another reason.

use crate::decoder::{Base, Decoder, Reading, Schedule, Task};

/// What must be at hand for a reading.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    Body,
    Row,
}

pub(super) fn of<'a>(decoder: &Decoder<'a>) -> Schedule<'a> {
    let mut scheduler = Scheduler { decoder, needs: needs(decoder), schedule: Schedule::default() };
    let mut earlier = Need::Nothing;
    for (index, (_, rule)) in decoder.rules.iter().enumerate() {
        // Rules on the whole message keep their order.
        let need = need(&rule.reading, &scheduler.needs).max(earlier);
        if need != Need::Row {
            earlier = need;
            scheduler.add_names_in(&rule.reading, need);
            scheduler.tasks(need).push(Task::Rule(index));
        }
    }
    for index in 0..decoder.names.len() {
        if scheduler.needs[index] != Need::Row || decoder.rows == Some(index) {
            scheduler.add_name(index, Need::Body);
        }
    }
    for (index, (_, rule)) in decoder.rules.iter().enumerate() {
        if need(&rule.reading, &scheduler.needs) == Need::Row {
            scheduler.add_names_in(&rule.reading, Need::Row);
            scheduler.tasks(Need::Row).push(Task::Rule(index));
        }
    }
    (0..decoder.names.len()).for_each(|index| scheduler.add_name(index, Need::Row));
    Schedule { row_columns: row_columns(decoder, &scheduler.needs), ..scheduler.schedule }
}

fn row_columns<'a>(decoder: &Decoder<'a>, names: &[Need]) -> Vec<&'a str> {
    let varies = |reading: &Reading<'a>| match reading {
        Reading::Promoted(index, _) => {
            decoder.nested.get(*index).is_some_and(|nested| need(&nested.from.reading, names) == Need::Row)
        }
        other => need(other, names) == Need::Row,
    };
    let nested = decoder.nested.iter().map(|nested| (nested.column, &nested.from));
    let columns = nested.chain(decoder.slots.iter().map(|slot| (slot.column, &slot.from)));
    columns.filter(|(_, from)| varies(&from.reading)).map(|(column, _)| column).collect()
}

/// For each name.
pub(super) fn needs(decoder: &Decoder<'_>) -> Vec<Need> {
    let mut needs = Vec::new();
    for (index, name) in decoder.names.iter().enumerate() {
        needs.push(if decoder.rows == Some(index) { Need::Row } else { need(&name.reading, &needs) });
    }
    needs
}

pub(super) fn need(reading: &Reading<'_>, names: &[Need]) -> Need {
    let need = |base| if let Base::Name(index) = base { names[index] } else { Need::Body };
    bases(reading).into_iter().map(need).max().unwrap_or(Need::Nothing)
}

fn bases(reading: &Reading<'_>) -> Vec<Base> {
    match reading {
        Reading::Path(base, _) => vec![*base],
        Reading::Call(_, args) | Reading::Form(_, args) => args.iter().flat_map(bases).collect(),
        Reading::Constant(_) | Reading::Promoted(..) | Reading::ParentIndex => Vec::new(),
    }
}

struct Scheduler<'d, 'a> {
    decoder: &'d Decoder<'a>,
    needs: Vec<Need>,
    schedule: Schedule<'a>,
}

impl Scheduler<'_, '_> {
    fn tasks(&mut self, phase: Need) -> &mut Vec<Task> {
        match phase {
            Need::Nothing => &mut self.schedule.before_parsing,
            Need::Body => &mut self.schedule.for_message,
            Need::Row => &mut self.schedule.for_row,
        }
    }

    fn add_names_in(&mut self, reading: &Reading<'_>, phase: Need) {
        for base in bases(reading) {
            if let Base::Name(index) = base {
                self.add_name(index, phase);
            }
        }
    }

    fn add_name(&mut self, index: usize, phase: Need) {
        let Schedule { before_parsing, for_message, for_row, .. } = &self.schedule;
        if [before_parsing, for_message, for_row].iter().all(|tasks| !tasks.contains(&Task::Name(index))) {
            self.add_names_in(&self.decoder.names[index].reading, phase);
            self.tasks(phase).push(Task::Name(index));
        }
    }
}
