//! Each fact is written once.

use std::fs;

use nitrox_language::{Arena, Type};
use nitrox_model::Sources;

const FILES: [&str; 5] = [
    "kind: storage\nname: visits\ntable: { engine: MergeTree, order_by: site }\ncolumns: { site: UInt64, ms: UInt16 }",
    "kind: storage\nname: twin\ntwin_of: visits",
    "kind: storage\nname: sums\nrollup_of: visits\ntable: { engine: SummingMergeTree, order_by: site }\n\
     columns: { site: UInt64, total: { from: sum(ms) } }",
    "kind: entity\nname: visits\nstorages: [sums, twin, visits]\ntenant_columns: [site]",
    "kind: entity\nname: more\nextends: visits\ncolumns: { again: { as: ms } }",
];

#[test]
fn a_column_has_one_definition_from_which_the_rest_follows() {
    let folder = tempfile::tempdir().unwrap();
    for (number, text) in FILES.iter().enumerate() {
        fs::write(folder.path().join(format!("{number}.yaml")), text).unwrap();
    }
    let (sources, arena) = (Sources::read(folder.path()).unwrap(), Arena::default());
    let model = nitrox_model::check(&arena, &sources).unwrap_or_else(|report| panic!("{report}"));
    let storage = |name| model.catalog.storages.iter().find(|storage| storage.name == name).unwrap();
    let entity = |name| model.catalog.entities.iter().find(|entity| entity.name == name).unwrap();

    let types = [
        storage("visits").table.columns[1].ty,
        model.decoders[0].slots[1].ty,
        storage("twin").column("ms").unwrap().ty,
        entity("visits").field("ms").unwrap().ty,
        entity("more").field("again").unwrap().ty,
    ];
    assert_eq!(types, [Type::UInt(16); 5]);
    assert_eq!(storage("sums").column("total").unwrap().ty, Type::UInt(64));
    assert!(entity("visits").field("total").is_none());
}
