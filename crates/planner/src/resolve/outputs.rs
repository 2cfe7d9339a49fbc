//! The columns of a result, where a query names one twice.

use nitrox_language::Output;

use super::small_map::SmallMap;

/// Leaves one column of each name, since rows are objects: the last, in the place of the first.
pub(super) fn merge(select: &mut Vec<Output<'_>>) {
    gather_names_of_columns(select);
    let (mut places, mut kept) = (SmallMap::default(), 0);
    for index in 0..select.len() {
        let place = *places.get_or_insert(select[index].name, kept);
        select[place] = select[index];
        kept += usize::from(place == kept);
    }
    select.truncate(kept);
}

/// Lists all the names of one stored column together, as Snuba does.
fn gather_names_of_columns(select: &mut [Output<'_>]) {
    let mut firsts = SmallMap::default();
    let mut repeats = Vec::new();
    for (index, output) in select.iter().enumerate().filter(|(_, output)| output.expr.column().is_some()) {
        let first = *firsts.get_or_insert(output.expr, index);
        // Under the same name, it is merged into the first wherever it stands.
        if select[first].name != output.name {
            repeats.push((index, first));
        }
    }
    if repeats.is_empty() {
        return;
    }
    let mut placed: Vec<_> = select.iter().copied().enumerate().collect();
    repeats.into_iter().for_each(|(index, first)| placed[index].0 = first);
    placed.sort_by_key(|(place, _)| *place);
    select.iter_mut().zip(placed).for_each(|(slot, (_, output))| *slot = output);
}
