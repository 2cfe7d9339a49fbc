//! A YAML file that stands alone, with the same checks of structure and the same messages as definitions.

use std::error::Error as StdError;
use std::fs;
use std::path::Path;

use nitrox_language::Error;
use schemars::{JsonSchema, schema_for};
use serde::de::DeserializeOwned;
use serde_yaml::Value;

use super::tree::Content;
use super::{File, Report, conform, naming};

/// Reads the file at `path`. One that holds only comments gives the default.
pub fn read_yaml<T: DeserializeOwned + JsonSchema + Default>(
    path: &Path,
) -> Result<T, Box<dyn StdError + Send + Sync>> {
    let mut file = File::new(path.to_owned(), fs::read_to_string(path).map_err(naming(path))?);
    let mut read = T::default();
    if file.parse_yaml() && !matches!(file.root().content(), Content::Scalar(Value::Null)) {
        let value = conform::conform(file.root(), schema_for!(T).as_value());
        file.seal();
        match serde_yaml::from_value(value) {
            Ok(value) => read = value,
            Err(error) => file.root().report(Error::new(error.to_string())),
        }
    }
    Report::of([&file].into_iter()).map_or(Ok(read), |report| Err(report.into()))
}
