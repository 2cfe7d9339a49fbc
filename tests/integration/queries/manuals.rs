//! The examples in the manuals. A block of `snql` or `mql`, or a block of `json` that holds an object,
//! is a request. The next block, if it is a list, holds its rows; if it is `text`, its error.

use serde_json::{Value, json};

use super::world::{mql_context, send, time};

/// Runs the examples, and returns how many there are.
fn run(page: &str) -> usize {
    let page = page.replace("2024-01-02", &time(0)[..10]).replace("2024-01-03", &time(86_400)[..10]);
    let blocks: Vec<_> = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect();
    let mut count = 0;
    for (index, &(kind, text)) in blocks.iter().enumerate() {
        let body = match kind {
            "snql" => json!({ "dataset": "discover", "query": text }),
            "mql" => {
                json!({ "dataset": "generic_metrics", "query": text, "mql_context": mql_context(json!({ "orderby": "DESC" })) })
            }
            "json" if text.starts_with('{') => serde_json::from_str(text).unwrap(),
            _ => continue,
        };
        let response = send("/query", body);
        match blocks[index + 1] {
            ("json", rows) => {
                assert_eq!(response.expect(200).json()["data"], serde_json::from_str::<Value>(rows).unwrap(), "{text}")
            }
            (_, message) => assert_eq!(response.error(400, "invalid_query")["message"], message.trim_end(), "{text}"),
        }
        count += 1;
    }
    count
}

#[test]
fn the_snql_examples_give_the_results_shown() {
    assert!(run(include_str!("../../../docs/snql.md")) > 5);
}

#[test]
fn the_mql_examples_give_the_results_shown() {
    assert!(run(include_str!("../../../docs/mql.md")) > 3);
}
