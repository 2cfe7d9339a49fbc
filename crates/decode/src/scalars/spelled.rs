//! Times as people and spreadsheets spell them, where that leaves no doubt about the day and the month.

use jiff::Timestamp;
use nitrox_language::time;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Reads `Jan 2 2024`, `2-Jan-2024`, `2024/1/2`, `2.1.2024` or `2024-01`, and after it a time such as `3:04 PM`.
#[cold]
pub(super) fn parse(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let clock_starts = match text.split_once(':') {
        Some((before, _)) => before.trim_end_matches(|c: char| c.is_ascii_digit()).len(),
        None => text.len(),
    };
    let (date, clock) = text.split_at(clock_starts);
    let (year, month, day) = calendar(date)?;
    let clock = if clock.is_empty() { "00:00".to_owned() } else { twenty_four_hours(clock)? };
    time::parse(&format!("{year:04}-{month:02}-{day:02} {clock}"))
}

fn calendar(date: &str) -> Option<(u16, u16, u16)> {
    let words: Vec<_> = date.split([' ', ',', '-', '/', '.']).filter(|word| !word.is_empty()).take(4).collect();
    let (year, small) = (|word| number(word, 4..=4), |word| number(word, 1..=2));
    match words[..] {
        _ if date.starts_with('-') => None,
        [y, m, d] if year(y).is_some() => Some((year(y)?, small(m).or(month(m))?, small(d)?)),
        [m, d, y] | [d, m, y] if month(m).is_some() => Some((year(y)?, month(m)?, small(d)?)),
        // Those who write dots put the day first.
        [d, m, y] if date.matches('.').count() == 2 => Some((year(y)?, small(m)?, small(d)?)),
        [m, y] if month(m).is_some() => Some((year(y)?, month(m)?, 1)),
        [y, m] if date.contains('-') => Some((year(y)?, number(m, 2..=2)?, 1)),
        _ => None,
    }
}

fn number(word: &str, digits: std::ops::RangeInclusive<usize>) -> Option<u16> {
    word.parse().ok().filter(|_| digits.contains(&word.len()) && !word.starts_with('+'))
}

fn month(word: &str) -> Option<u16> {
    let word = word.to_ascii_lowercase();
    (1..).zip(MONTHS).find(|(_, name)| word.len() >= 3 && name.starts_with(&word)).map(|(number, _)| number)
}

fn twenty_four_hours(clock: &str) -> Option<String> {
    let clock = clock.to_ascii_uppercase();
    let (hour, rest) = clock.split_once(':')?;
    let hour = number(hour, 1..=2)?;
    let half = [("AM", 0), ("PM", 12)].into_iter().find_map(|(mark, hours)| Some((rest.split_once(mark)?, hours)));
    match half {
        Some(((minutes, zone), hours)) => {
            (1..=12).contains(&hour).then(|| format!("{:02}:{}{zone}", hour % 12 + hours, minutes.trim_end()))
        }
        None => Some(format!("{hour:02}:{rest}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_without_doubt_are_read() {
        for (text, iso) in [
            ("Jan 2 2000", "2000-01-02"),
            ("September 12, 1998 3:04 pm", "1998-09-12T15:04"),
            ("02-Mar-2024 12:04:05 AM +01:00", "2024-03-01T23:04:05"),
            ("2024/1/2 3:04:05.5", "2024-01-02T03:04:05.5"),
            ("2.1.2024 13:04", "2024-01-02T13:04"),
            ("2024-03", "2024-03-01"),
            ("Sept 2024", "2024-09-01"),
        ] {
            assert_eq!(parse(text), Some(time::parse(iso).unwrap()), "{text}");
        }
    }

    #[test]
    fn others_are_not() {
        let texts =
            ["1/2/2024", "1-2-2024", "2.1.24", "Feb 30 2024", "Ju 1 2024", "2024.10", "2024", "1.2.3", "é:", ""];
        for text in texts.into_iter().chain(["Jan 2 2024 13:00 PM", "Jan 2 2024 3:04 EST", "12:30"]) {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
