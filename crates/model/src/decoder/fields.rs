//! The parts of a message that a storage reads, as a flat list.

use nitrox_decode::{Field, FieldKind, Value};

use super::{Base, Callee, Decoder, Reading, Step, Wanted};

impl<'a> Decoder<'a> {
    /// A list of [`Field`]s, in JSON.
    pub fn fields(&self) -> String {
        let mut fields = Vec::new();
        self.gather(&self.wanted, &mut Vec::new(), &mut fields);
        serde_json::json!(fields).to_string()
    }

    fn gather(&self, wanted: &Wanted<'a>, path: &mut Vec<&'a str>, fields: &mut Vec<Field>) {
        if wanted.whole || wanted.raw || wanted.keys.is_empty() {
            let slots = (self.slots.iter())
                .map(|slot| (slot.column, &slot.from, FieldKind::of(slot.ty, slot.hex, slot.missing.is_some())));
            let nested = self.nested.iter().map(|nested| (nested.column, &nested.from, FieldKind::Structure));
            let takers = slots.chain(nested).filter(|(_, from, _)| self.place(&from.reading).as_ref() == Some(path));
            let (columns, kinds): (_, Vec<_>) = takers.map(|(column, _, kind)| (column.to_owned(), kind)).unzip();
            let untaken = if wanted.each.is_some() { FieldKind::Structure } else { FieldKind::Any };
            let path = path.iter().map(|key| (*key).to_owned()).collect();
            fields.push(Field { path, columns, kind: kinds.into_iter().min().unwrap_or(untaken) });
        }
        for (key, part) in &wanted.keys {
            path.push(key);
            self.gather(part, path, fields);
            path.pop();
        }
    }

    /// The keys that lead to the reading's value, if it is one part of the message.
    fn place(&self, reading: &Reading<'a>) -> Option<Vec<&'a str>> {
        // Any other value passes as it is, so it is spelled as the column's type demands.
        if let Reading::Call(function, arguments) = reading
            && (function.name, function.callee) == ("nullIf", Callee::Builtin)
            && let [value, Reading::Constant(Value::Text(_))] = &arguments[..]
        {
            return self.place(value);
        }
        let Reading::Path(base, steps) = reading else { return None };
        let mut keys = match *base {
            Base::Message => Vec::new(),
            Base::Name(index) if self.rows != Some(index) => self.place(&self.names[index].reading)?,
            Base::Name(_) | Base::Item => return None,
        };
        for step in steps {
            let (Step::Key(key) | Step::Lookup(key)) = *step else { return None };
            keys.push(key);
        }
        Some(keys)
    }
}
