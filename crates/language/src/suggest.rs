//! "Did you mean": the known name nearest to a mistaken one.

/// No name of ours is longer, and comparing costs the product of the lengths.
const LONGEST_NAME: usize = 100;

/// The candidate that `word` most likely misspells, if any is near enough.
pub fn closest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    if word.len() > LONGEST_NAME {
        return None;
    }
    let word = word.to_lowercase();
    let tolerance = word.len().div_ceil(3);
    let distance = |candidate: &str| strsim::osa_distance(&word, &candidate.to_lowercase());
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| (distance(candidate), candidate))
        .filter(|(distance, _)| *distance <= tolerance && *distance < word.len())
        .min()
        .map(|(_, candidate)| candidate)
}

/// The nearest candidate as a hint or, where none is near and there are few, all of them.
pub fn did_you_mean<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<String> {
    let mut candidates: Vec<_> = candidates.into_iter().collect();
    candidates.sort_unstable();
    match closest(word, candidates.iter().copied()) {
        Some(name) => Some(format!("did you mean `{name}`?")),
        None if (1..=12).contains(&candidates.len()) => Some(format!("the choices are `{}`", candidates.join("`, `"))),
        None => None,
    }
}
