//! A map for the names of one query. Most have a few, for which hashing is more work than a search.

use std::hash::Hash;

use foldhash::HashMap;

/// How many entries are searched one by one.
const FEW: usize = 32;

pub(super) struct SmallMap<K, V> {
    first: Vec<(K, V)>,
    rest: Option<HashMap<K, V>>,
}

impl<K, V> Default for SmallMap<K, V> {
    fn default() -> Self {
        Self { first: Vec::new(), rest: None }
    }
}

impl<K: Eq + Hash, V> SmallMap<K, V> {
    pub(super) fn get(&self, key: &K) -> Option<&V> {
        let found = self.first.iter().find(|(known, _)| known == key);
        found.map(|(_, value)| value).or_else(|| self.rest.as_ref()?.get(key))
    }

    pub(super) fn get_or_insert(&mut self, key: K, value: V) -> &mut V {
        let position = match self.first.iter().position(|(known, _)| *known == key) {
            Some(position) => position,
            None if self.first.len() == FEW => return self.rest.get_or_insert_default().entry(key).or_insert(value),
            None => {
                self.first.reserve(FEW - self.first.len());
                self.first.push((key, value));
                self.first.len() - 1
            }
        };
        &mut self.first[position].1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_first_value_of_a_few_keys_and_of_many() {
        let mut map = SmallMap::default();
        for number in 0..6 * FEW {
            assert_eq!(*map.get_or_insert(number % (3 * FEW), number), number % (3 * FEW));
        }
        assert_eq!([0, FEW, 3 * FEW].map(|key| map.get(&key).copied()), [Some(0), Some(FEW), None]);
    }
}
