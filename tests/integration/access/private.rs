//! Plans over definitions that no shipped dataset has: private columns, and a table that mixes its tenants.

use std::fs;

use nitrox_language::Arena;
use nitrox_model::Sources;
use nitrox_planner::{Context, Flags, Input, Reach, Tenants};

const FILES: [&str; 7] = [
    "{ kind: dataset, name: shop, entities: [visits, carts] }",
    r#"
kind: storage
name: visits
table: { engine: MergeTree, order_by: [shop] }
columns:
  shop: UInt64
  page: String
  address: { type: String, private: true }
  prefix: { type: String, materialized: "substring(address, 1, 3)" }
  notes: { type: "Nested(key String, value String)", private: true, hash_index: true }
  tags: Nested(key String, value String)
"#,
    r#"
kind: storage
name: visitors
rollup_of: visits
table: { engine: SummingMergeTree, order_by: [shop, page, who] }
columns: { shop: UInt64, page: String, who: { from: address }, visits: { from: count() } }
"#,
    r#"
kind: storage
name: local
rollup_of: visits
where: address = '::1'
table: { engine: SummingMergeTree, order_by: [shop] }
columns: { shop: UInt64, visits: { from: count() } }
"#,
    r#"
kind: entity
name: visits
storages: [local, visitors, visits]
tenant_columns: [shop]
columns: { shouted: { as: upper(address) }, "tags[address]": { as: address } }
functions: { people(): uniq(address) }
relationships: { same: { entity: visits, keys: { address: address } } }
"#,
    "{ kind: storage, name: carts, table: { engine: ReplacingMergeTree, order_by: [id] }, columns: { shop: UInt64, id: UInt64 } }",
    "{ kind: entity, name: carts, storages: [carts], tenant_columns: [shop] }",
];

#[test]
fn a_tenant_cannot_read_a_private_column_by_any_name_nor_a_table_that_merges_tenants() {
    let folder = tempfile::tempdir().unwrap();
    for (number, text) in FILES.iter().enumerate() {
        fs::write(folder.path().join(format!("{number}.yaml")), text).unwrap();
    }
    let (arena, sources) = (Arena::default(), Sources::read(folder.path()).unwrap());
    let model = nitrox_model::check(&arena, &sources).unwrap_or_else(|report| panic!("{:#?}", report.mistakes()));
    let catalog = model.catalog;
    let tenant = Reach { datasets: None, tenants: Tenants::new([("shop".to_owned(), "1".to_owned())]) };
    let plan = |reach: &Reach, query: &str| {
        let (dataset, flags) = (&catalog.datasets[0], Flags::default());
        let context = Context {
            dataset,
            reach,
            now: 0,
            referrer: "",
            consistent: false,
            turbo: false,
            disabled: &[],
            piece: None,
            flags,
            places: &[],
        };
        nitrox_planner::plan(&catalog, Input::Snql(&format!("MATCH {query}")), context)
            .map_err(|error| error.to_string())
    };

    for (query, reason) in [
        ("(visits) SELECT address WHERE shop = 1", "no column"),
        ("(visits) SELECT count() WHERE shop = 1 AND address = 'a'", "no column"),
        ("(visits) SELECT page WHERE shop = 1 ORDER BY prefix ASC", "no column"),
        ("(visits) SELECT shouted WHERE shop = 1", "no column"),
        ("(visits) SELECT notes[a] WHERE shop = 1", "no column"),
        ("(visits) SELECT notes.value WHERE shop = 1", "no column"),
        ("(visits) SELECT notes_key WHERE shop = 1", "no column"),
        ("(visits) SELECT _notes_hash_map WHERE shop = 1", "no column"),
        ("(visits) SELECT tags[address] WHERE shop = 1", "private"),
        ("(visits) SELECT people() WHERE shop = 1", "private"),
        ("(a: visits) -[same]-> (b: visits) SELECT b.page WHERE a.shop = 1 AND b.shop = 1", "private"),
        ("STORAGE(visits) SELECT address WHERE shop = 1", "no column"),
        ("STORAGE(visitors) SELECT who WHERE shop = 1", "no column"),
        ("STORAGE(local) SELECT visits WHERE shop = 1", "no column"),
        ("(carts) SELECT id WHERE shop = 1", "`carts_local` merges rows"),
    ] {
        plan(Reach::ALL, query).unwrap();
        let error = plan(&tenant, query).unwrap_err();
        assert!(error.contains(reason), "{query}: {error}");
    }
    assert!(!plan(&tenant, "(visits) SELECT adress").unwrap_err().contains("address"));
    assert!(plan(&tenant, "(visits) SELECT count() BY page").unwrap().sql.contains("visitors_local"));
    plan(&tenant, "(visits) SELECT tags[a]").unwrap();

    // Nor is it told of them.
    let told = |reach| {
        let seen = Reach::view(reach, &arena, &catalog, "visits").unwrap();
        let fields = seen.fields.iter().map(|field| field.name).chain(seen.functions.iter().map(|known| known.name));
        fields.chain(seen.relationships.iter().map(|join| join.name)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(told(&tenant), "page shop tags tags.key tags_key tags.value tags_value");
    assert!(["address", "shouted", "people", "same"].iter().all(|name| told(Reach::ALL).contains(name)));
    assert!(tenant.view(&arena, &catalog, "carts").is_none());
    let visits = model.decoders.iter().find(|decoder| catalog.storages[decoder.storage].name == "visits").unwrap();
    for (name, is_public) in [("address", false), ("notes", false), ("page", true)] {
        let schemas = [&visits.message_schema, &visits.tenants_message_schema];
        assert_eq!(schemas.map(|schema| schema.contains(name)), [true, is_public], "{name}");
    }
}
