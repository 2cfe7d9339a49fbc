//! Text. Any other value but null is first spelled in the storage's style.

use md5::{Digest, Md5};
use uuid::Uuid;

/// The hash as 32 hexadecimal digits, which a UUID column takes.
pub fn MD5(text: Option<&str>) -> Option<String> {
    text.map(|text| Uuid::from_bytes(Md5::digest(text).into()).simple().to_string())
}

pub fn lower(text: Option<&str>) -> Option<String> {
    text.map(str::to_lowercase)
}

pub fn upper(text: Option<&str>) -> Option<String> {
    text.map(str::to_uppercase)
}

pub fn trim(text: Option<&str>) -> Option<&str> {
    text.map(str::trim)
}

pub fn startsWith(text: Option<&str>, prefix: &str) -> bool {
    text.is_some_and(|text| text.starts_with(prefix))
}

pub fn endsWith(text: Option<&str>, suffix: &str) -> bool {
    text.is_some_and(|text| text.ends_with(suffix))
}

pub fn replaceAll(text: Option<&str>, old: &str, new: &str) -> Option<String> {
    text.map(|text| if old.is_empty() { text.to_owned() } else { text.replace(old, new) })
}
