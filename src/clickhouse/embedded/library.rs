//! Finds ClickHouse's library in the user's cache, and fetches it with npm the first time.

use std::env::{self, consts};
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sha2::{Digest, Sha512};

const VERSION: &str = "26.7.3-stable.1";
/// Names a copy of the library to use in place of the fetched one.
const OVERRIDE: &str = "NITROX_LIBCHDB";
const FILE: &str = "libchdb.so";

/// The npm package for this platform, and its SHA-512 if one is pinned. npm checks the others
/// against the registry's own record.
fn package() -> Result<(&'static str, Option<&'static str>)> {
    const LINUX_X64: &str = "XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==";
    Ok(match (consts::OS, consts::ARCH) {
        ("linux", "x86_64") => ("lib-linux-x64-gnu", Some(LINUX_X64)),
        ("linux", "aarch64") => ("lib-linux-arm64-gnu", None),
        ("macos", "x86_64") => ("lib-darwin-x64", None),
        ("macos", "aarch64") => ("lib-darwin-arm64", None),
        (os, arch) => bail!("there is no embedded ClickHouse for {os} on {arch}; use a server, with `nitrox serve`"),
    })
}

pub(super) fn find_or_fetch() -> Result<PathBuf> {
    if let Some(path) = env::var_os(OVERRIDE).filter(|path| !path.is_empty()).map(PathBuf::from) {
        ensure!(path.is_file(), "{OVERRIDE} names {}, which is not a file", path.display());
        return Ok(path);
    }
    let (name, hash) = package()?;
    let cache = dirs::cache_dir().with_context(|| format!("there is no cache folder; set {OVERRIDE}"))?;
    let folder = cache.join("nitrox").join(format!("{name}-{VERSION}"));
    let library = folder.join(FILE);
    if !library.exists() {
        fetch(&format!("@chdb/{name}@{VERSION}"), hash, &folder).with_context(|| {
            format!("cannot fetch the embedded ClickHouse (to use a copy of {FILE}, set {OVERRIDE})")
        })?;
    }
    Ok(library)
}

fn fetch(package: &str, hash: Option<&str>, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    if folder.join(FILE).exists() {
        return Ok(());
    }
    // An interrupted run may have left this behind.
    let work = folder.join("partial");
    let _ = fs::remove_dir_all(&work);
    fs::create_dir(&work)?;

    eprintln!("Fetching the embedded ClickHouse into {}. This happens once.", folder.display());
    let archive = step(&format!("downloading {package}, about 180 MB"), || download(package, &work))?;
    hash.map(|hash| step("checking its hash", || verify(&archive, hash))).transpose()?;
    step("unpacking", || unpack(&archive, &work.join(FILE)))?;
    fs::rename(work.join(FILE), folder.join(FILE))?;
    Ok(fs::remove_dir_all(work)?)
}

/// Says what is being done. A terminal also shows for how long.
fn step<T>(what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    eprintln!("  {what}");
    let style = ProgressStyle::with_template("  {spinner} {elapsed}")?;
    let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    work()
}

fn download(package: &str, folder: &Path) -> Result<PathBuf> {
    let output = (Command::new("npm").args(["pack", "--loglevel=error", package]))
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .context("cannot run `npm`; is Node.js installed?")?;
    ensure!(
        output.status.success(),
        "`npm pack {package}` failed:\n{}",
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(folder.join(String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or_default()))
}

fn verify(archive: &Path, expected: &str) -> Result<()> {
    let (mut file, mut hash, mut buffer) = (File::open(archive)?, Sha512::new(), vec![0; 1 << 20]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..length]);
    }
    let found = BASE64_STANDARD.encode(hash.finalize());
    ensure!(found == expected, "the download's SHA-512 is {found}, not the pinned {expected}");
    Ok(())
}

fn unpack(archive: &Path, target: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(flate2::bufread::GzDecoder::new(BufReader::new(File::open(archive)?)));
    for entry in archive.entries()? {
        let mut entry = entry?;
        if entry.path()?.file_stem().is_some_and(|stem| stem == "libchdb") {
            let mut file = io::BufWriter::with_capacity(1 << 20, File::create(target)?);
            io::copy(&mut entry, &mut file)?;
            return Ok(file.into_inner()?.sync_all()?);
        }
    }
    bail!("the package has no {FILE}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_that_differs_is_refused() {
        const OF_NOTHING: &str =
            "z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGlODJ6+SfaPg==";
        let file = tempfile::NamedTempFile::new().unwrap();
        verify(file.path(), OF_NOTHING).unwrap();
        fs::write(file.path(), "x").unwrap();
        assert!(verify(file.path(), OF_NOTHING).unwrap_err().to_string().contains("not the pinned"));
    }
}
