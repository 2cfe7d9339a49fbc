//! Some datasets answer with a bare `NaN` or `Infinity`, which is not JSON.

/// Puts what `spell` gives in the place of each.
pub(super) fn replace_non_finite(mut rest: &[u8], spell: fn(&str) -> String) -> Vec<u8> {
    let (mut json, mut is_in_string) = (Vec::with_capacity(rest.len()), false);
    while let [byte, ..] = rest {
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word.as_bytes()));
        let length = match word.filter(|_| !is_in_string) {
            Some(word) => {
                json.extend(spell(word).bytes());
                word.len()
            }
            None => {
                is_in_string ^= *byte == b'"';
                let length = if *byte == b'\\' { rest.len().min(2) } else { 1 };
                json.extend(&rest[..length]);
                length
            }
        };
        rest = &rest[length..];
    }
    json
}
