//! How far a load has come, as `--resume` takes it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

/// All before it is done with.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Position {
    pub(super) file: usize,
    /// Of that file.
    pub(super) records: u64,
}

/// One load, however often it is resumed. The same files loaded anew are another, and are stored again.
pub(super) struct Run {
    id: u64,
    /// Stands for what must stay the same, so that a position means the same chunk.
    check: u16,
    /// Where the chunk ends that was in flight when the load stopped. It must be the same again, even if its file has grown.
    pub(super) unconfirmed_until: Option<u64>,
}

impl Run {
    /// Also returns where to start.
    pub(super) fn new(storage: &str, files: &[PathBuf], size: u32, resume: Option<&str>) -> Result<(Self, Position)> {
        let names: Vec<_> = files.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy()).collect();
        let digest = Sha256::digest(serde_json::json!([storage, names, size]).to_string());
        let check = u16::from_be_bytes([digest[0], digest[1]]);
        let Some(text) = resume else {
            return Ok((Self { id: fastrand::u64(..1 << 48), check, unconfirmed_until: None }, Position::default()));
        };
        let parse = || {
            let (run, file, records, until) = match text.split('-').collect::<Vec<_>>()[..] {
                [run, file, records] => (run, file, records, None),
                [run, file, records, until] => (run, file, records, Some(until.parse().ok()?)),
                _ => return None,
            };
            let position = Position { file: file.parse().ok()?, records: records.parse().ok()? };
            Some((u64::from_str_radix(run, 16).ok()?, position, until))
        };
        let (run, start, unconfirmed_until) =
            parse().context("`--resume` takes the position that a stopped load has printed")?;
        ensure!(
            run as u16 == check && start.file < files.len(),
            "that position is from another command: give the same storage, files and `--post-size`"
        );
        Ok((Self { id: run >> 16, check, unconfirmed_until }, start))
    }

    /// For `--resume`. It is also the `Idempotency-Key` of the chunk that starts there.
    pub(super) fn spell(&self, Position { file, records }: Position) -> String {
        format!("{:012x}{:04x}-{file}-{records}", self.id, self.check)
    }
}
