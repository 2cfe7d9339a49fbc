//! A public function here can be called in `from`.

use nitrox::hooks::{Invalid, Result};
use semver::Version;

/// `beta` for `2.1.0-beta.3`, and `stable` for `2.1.0`.
pub(crate) fn release_track(version: &str) -> Result<String> {
    let version = Version::parse(version).map_err(|error| Invalid::new(format!("not a semantic version: {error}")))?;
    Ok(version.pre.split('.').find(|track| !track.is_empty()).unwrap_or("stable").to_owned())
}
