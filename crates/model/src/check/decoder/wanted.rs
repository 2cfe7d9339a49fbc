//! Works out which parts of a message a decoder reads, so that the parser can skip the rest.

use crate::decoder::{Base, Decoder, Form, Layout, Reading, Step, Wanted};

/// A place in the message.
type Place<'a> = Vec<Step<'a>>;

pub(super) fn by<'a>(decoder: &Decoder<'a>) -> Wanted<'a> {
    let mut survey = Survey { wanted: Wanted::default(), names: Vec::new(), item: Vec::new() };
    for name in &decoder.names {
        let places = survey.visit(&name.reading);
        survey.names.push(places);
    }
    for nested in &decoder.nested {
        if matches!(nested.layout, Layout::Pairs(_)) {
            survey.keep(&nested.from.reading);
            continue;
        }
        survey.item = survey.visit(&nested.from.reading);
        survey.item.iter_mut().for_each(|place| place.push(Step::Each));
        nested.fields.iter().for_each(|field| survey.keep(&field.from.reading));
    }
    let rules = decoder.rules.iter().map(|(_, rule)| rule);
    rules.chain(decoder.slots.iter().map(|slot| &slot.from)).for_each(|from| survey.keep(&from.reading));
    survey.wanted
}

struct Survey<'a> {
    wanted: Wanted<'a>,
    /// Where the value of each name may come from.
    names: Vec<Vec<Place<'a>>>,
    /// Likewise for an item of the nested column at hand.
    item: Vec<Place<'a>>,
}

impl<'a> Survey<'a> {
    /// Notes that all of the reading's value is used.
    fn keep(&mut self, reading: &Reading<'a>) {
        for place in self.visit(reading) {
            self.reach(&place).whole = true;
        }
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
            Reading::Form(Form::Coalesce, args) => return args.iter().flat_map(|arg| self.visit(arg)).collect(),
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
