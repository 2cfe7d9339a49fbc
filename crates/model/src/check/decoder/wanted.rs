//! Works out which parts of a message a decoder reads, so that the parser can skip the rest.

use crate::decoder::{Base, Decoder, Form, Layout, Reading, Step, Wanted};

/// A place in the message.
type Place<'a> = Vec<Step<'a>>;

/// Gives nothing if `rawJSON` asks for what the parser cannot give.
pub(super) fn by<'a>(decoder: &Decoder<'a>) -> Option<Wanted<'a>> {
    let mut survey = Survey { wanted: Wanted::default(), names: Vec::new(), item: Vec::new(), raw_of_no_place: false };
    for (index, name) in decoder.names.iter().enumerate() {
        let places =
            if decoder.rows == Some(index) { survey.items(&name.reading) } else { survey.visit(&name.reading) };
        survey.names.push(places);
    }
    for nested in &decoder.nested {
        if matches!(nested.layout, Layout::Pairs(_)) {
            survey.keep(&nested.from.reading);
            continue;
        }
        survey.item = survey.items(&nested.from.reading);
        nested.fields.iter().for_each(|field| survey.keep(&field.from.reading));
    }
    let rules = decoder.rules.iter().map(|(_, rule)| rule);
    rules.chain(decoder.slots.iter().map(|slot| &slot.from)).for_each(|from| survey.keep(&from.reading));
    (!survey.raw_of_no_place && raw_stands_alone(&survey.wanted, decoder.parser.is_none())).then_some(survey.wanted)
}

fn raw_stands_alone(wanted: &Wanted<'_>, allowed: bool) -> bool {
    let allowed = allowed && !wanted.is_whole();
    let mut parts = wanted.keys.values().chain(wanted.each.as_deref());
    if wanted.raw { allowed && parts.next().is_none() } else { parts.all(|part| raw_stands_alone(part, allowed)) }
}

struct Survey<'a> {
    wanted: Wanted<'a>,
    /// Where the value of each name may come from.
    names: Vec<Vec<Place<'a>>>,
    /// Likewise for an item of the nested column at hand.
    item: Vec<Place<'a>>,
    /// Whether `rawJSON` is asked of something other than a part of the message.
    raw_of_no_place: bool,
}

impl<'a> Survey<'a> {
    /// Notes that all of the reading's value is used.
    fn keep(&mut self, reading: &Reading<'a>) {
        for place in self.visit(reading) {
            self.reach(&place).whole = true;
        }
    }

    /// The places of the items of the list that `reading` gives.
    fn items(&mut self, reading: &Reading<'a>) -> Vec<Place<'a>> {
        let mut places = self.visit(reading);
        for place in &mut places {
            place.push(Step::Each);
            self.reach(place);
        }
        places
    }

    /// The places whose value `reading` may give as it is. The caller notes how much of it is used.
    fn visit(&mut self, reading: &Reading<'a>) -> Vec<Place<'a>> {
        match reading {
            Reading::Path(base, steps) => {
                let mut places = match base {
                    Base::Message => vec![Place::new()],
                    Base::Name(index) => self.names[*index].clone(),
                    Base::Item => self.item.clone(),
                };
                for place in &mut places {
                    place.extend(steps);
                    self.reach(place);
                }
                return places;
            }
            Reading::Form(Form::Coalesce | Form::IfMissing, args) => {
                return args.iter().flat_map(|arg| self.visit(arg)).collect();
            }
            Reading::Form(Form::If, args) => {
                let mut places = Vec::new();
                for branch in args.chunks(2) {
                    let (conditions, result) = branch.split_at(branch.len() - 1);
                    conditions.iter().for_each(|condition| self.keep(condition));
                    places.extend(self.visit(&result[0]));
                }
                return places;
            }
            Reading::Form(Form::Raw, args) => {
                let places: Vec<_> = args.iter().flat_map(|arg| self.visit(arg)).collect();
                self.raw_of_no_place |= places.is_empty();
                places.iter().for_each(|place| self.reach(place).raw = true);
            }
            // These look no further than whether there is a value.
            Reading::Call(function, args) if ["isNull", "isNotNull", "isMissing"].contains(&function.name) => {
                args.iter().for_each(|arg| drop(self.visit(arg)));
            }
            Reading::Call(_, args) | Reading::Form(_, args) => args.iter().for_each(|arg| self.keep(arg)),
            Reading::Constant(_) | Reading::Promoted(..) | Reading::ParentIndex => {}
        }
        Vec::new()
    }

    fn reach(&mut self, place: &[Step<'a>]) -> &mut Wanted<'a> {
        place.iter().fold(&mut self.wanted, |wanted, step| match *step {
            Step::Key(key) => wanted.keys.entry(key).or_default(),
            Step::Each => wanted.each.get_or_insert_default(),
            // If this is a list of pairs, all of them are searched.
            Step::Lookup(key) => {
                wanted.each.get_or_insert_default().whole = true;
                wanted.keys.entry(key).or_default()
            }
        })
    }
}
