//! The reference of the YAML files, as Markdown, from their JSON Schemas.

use serde_json::Value;

const HEAD: &str = "# YAML reference

Every key of every file. `nitrox schema` writes this page and the JSON Schemas beside it from the types that read the YAML.
";

/// A section for each kind of file, and under it one for each type that no earlier kind has used.
pub(super) fn page(schemas: &[(&str, schemars::Schema)]) -> String {
    let (mut page, mut shown) = (HEAD.to_owned(), Vec::new());
    let links: Vec<_> = schemas.iter().map(|(kind, _)| format!("[{kind}](#{kind}-file)")).collect();
    page += &format!("\nFiles: {}.\n", links.join(", "));
    for (kind, schema) in schemas {
        let root = schema.as_value();
        page += &section(&format!("## `{kind}` file"), root, root);
        for (name, definition) in root["$defs"].as_object().into_iter().flatten() {
            if definition["properties"].is_object() && !shown.contains(&(name, definition)) {
                shown.push((name, definition));
                page += &section(&format!("### {name}"), definition, root);
            }
        }
    }
    page
}

fn section(heading: &str, schema: &Value, root: &Value) -> String {
    let is_required = |key: &str| schema["required"].as_array().is_some_and(|keys| keys.iter().any(|own| own == key));
    let mut keys: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    keys.sort_by_key(|(key, _)| !is_required(key));
    let mut text = format!("\n{heading}\n\n{}\n\n| Key | Value | Meaning |\n|---|---|---|\n", described(schema));
    for (key, property) in keys {
        let note = match &property["default"] {
            _ if is_required(key) => ", required".to_owned(),
            default @ (Value::Number(_) | Value::String(_) | Value::Bool(true)) => {
                format!(", {} by default", code(default))
            }
            _ => String::new(),
        };
        text += &format!("| `{key}` | {}{note} | {} |\n", forms(property, root).join(" or "), described(property));
    }
    text.replace("\n\n\n\n", "\n\n")
}

fn described(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}

fn code(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("`{value}`"), |text| format!("`{text}`"))
}

/// What a value can be, in words. Null is left out, since it stands for no key.
fn forms(schema: &Value, root: &Value) -> Vec<String> {
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.strip_prefix("#/$defs/")) {
        return match &root["$defs"][name] {
            target if target["properties"].is_object() => vec![format!("[{name}](#{})", name.to_lowercase())],
            target => forms(target, root),
        };
    }
    if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return choices.iter().flat_map(|choice| forms(choice, root)).collect();
    }
    let several = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    if let Some(literals) = schema.get("enum").or(schema.get("const")) {
        return several(literals).iter().filter(|literal| !literal.is_null()).map(code).collect();
    }
    let inner = |schema| match &forms(schema, root)[..] {
        [one] => one.clone(),
        many => format!("({})", many.join(" or ")),
    };
    let words = |ty: &Value| match ty.as_str() {
        Some("null") => None,
        Some("array") => Some(format!("list of {}", inner(&schema["items"]))),
        Some("object") => Some(format!("map to {}", inner(&schema["additionalProperties"]))),
        Some("string") => Some("text".to_owned()),
        other => Some(other.unwrap_or("any value").to_owned()),
    };
    several(&schema["type"]).iter().filter_map(words).collect()
}
