//! However a file is damaged, checking it ends, and without a panic.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;

use crate::folder::{Folder, in_repository};

/// Small enough to be checked often, and between them using nearly every key.
const GROUPS: [&[&str]; 4] = [
    &["examples/shop/datasets"],
    &["datasets/metrics", "datasets/sentry"],
    &["datasets/outcomes", "datasets/outcomes_raw", "datasets/sessions", "datasets/sentry"],
    &[
        "datasets/discover",
        "datasets/events",
        "datasets/group_attributes",
        "datasets/groupassignee",
        "datasets/groupedmessage",
        "datasets/transactions",
        "datasets/sentry",
    ],
];

/// Long, so that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(60);

/// `SEED=7 ROUNDS=1000 cargo test -p nitrox-model damage` tries more.
#[test]
fn damaged_definitions_are_checked_to_the_end() {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let mut random = Rng::with_seed(setting("SEED", 1));
    for group in GROUPS {
        let sound = read(group);
        sound.check().unwrap_or_else(|report| panic!("{report}"));
        let yaml = (0..sound.0.len()).filter(|index| sound.0[*index].0.extension().is_some_and(|end| end == "yaml"));
        let yaml: Vec<_> = yaml.collect();
        for _ in 0..setting("ROUNDS", 20) {
            let mut folder = sound.clone();
            for _ in 0..random.u8(1..6) {
                let (_, text) = &mut folder.0[*random.choice(&yaml).unwrap()];
                *text = damage(&mut random, text);
            }
            let changed: Vec<_> = folder.0.iter().filter(|file| !sound.0.contains(file)).cloned().collect();
            let (done, result) = mpsc::channel();
            thread::spawn(move || done.send(folder.check()));
            assert!(result.recv_timeout(PATIENCE).is_ok(), "a panic or a hang on {changed:#?}");
        }
    }
}

fn read(group: &[&str]) -> Folder {
    let files = |folder: &&str| {
        let (prefix, Folder(files)) = (PathBuf::from(folder), Folder::read(&in_repository(folder)));
        files.into_iter().map(move |(path, text)| (prefix.join(path), text))
    };
    Folder(group.iter().flat_map(files).collect())
}

/// Drops, swaps, repeats or overwrites a line, a word or a sign.
fn damage(random: &mut Rng, text: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (by_line, by_word) = (random.u8(..3) == 0, random.u8(..4) > 0);
    let mut pieces: Vec<&str> = if by_line {
        text.split_inclusive('\n').collect()
    } else {
        let cut = text.split_inclusive(|c| !is_word(c));
        cut.flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len()))).collect()
    };
    // Damage to words more often leaves YAML, and so reaches the later checks.
    let places: Vec<_> =
        (0..pieces.len()).filter(|place| by_line || pieces[*place].starts_with(is_word) == by_word).collect();
    let Some((&here, &there)) = random.choice(&places).zip(random.choice(&places)) else { return String::new() };
    match random.u8(..4) {
        0 => pieces[here] = "",
        1 => pieces.swap(here, there),
        2 => pieces.insert(here, pieces[here]),
        _ => pieces[here] = pieces[there],
    }
    pieces.concat()
}
