//! From a file's bytes to its text.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

const BOM: &str = "\u{feff}";

/// Without the byte order mark that some editors put first.
pub(crate) fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}

pub(crate) fn without_bom_bytes(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM.as_bytes()).unwrap_or(bytes)
}

/// Those that are not blank, trimmed, each with its number. Files that were joined have a byte order mark inside.
pub(crate) fn numbered_lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    text.lines().map(|line| without_bom(line).trim()).zip(1..).filter(|(line, _)| !line.is_empty())
}

/// A whole file, as [`open`] finds it and [`decode`] reads it.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = decode(open(path)?, None).and_then(|text| Ok(io::read_to_string(text)?));
    text.with_context(|| format!("cannot read {}", name(path)))
}

/// For people.
pub(crate) fn name(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

/// `-` is standard input.
pub(crate) fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    ensure!(!path.is_dir(), "{} is a folder: name the files in it", path.display());
    Ok(Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?))
}

/// Decompressed, and without a byte order mark. Bytes that should be UTF-8 and are not stay as they are.
pub(super) fn decode(
    mut bytes: impl Read + Send + 'static,
    encoding: Option<&'static Encoding>,
) -> Result<Box<dyn Read + Send>> {
    let mut magic = Vec::new();
    bytes.by_ref().take(4).read_to_end(&mut magic).context("cannot read it")?;
    let bytes = BufReader::with_capacity(64 << 10, Cursor::new(magic.clone()).chain(bytes));
    let plain: Box<dyn Read + Send> = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
        // The second is a frame to be skipped, with which pzstd starts.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Box::new(zstd::Decoder::with_buffer(bytes)?),
        [b'B', b'Z', b'h', b'1'..=b'9'] => bail!("it is compressed with bzip2: pipe it in from `bzcat`"),
        [0xfd, b'7', b'z', b'X'] => bail!("it is compressed with xz: pipe it in from `xzcat`"),
        [b'P', b'K', 3, 4] => bail!("it is a zip archive or a workbook: unpack it, or save it as CSV"),
        _ => Box::new(bytes),
    };
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding.filter(|encoding| *encoding != encoding_rs::UTF_8));
    Ok(Box::new(decoder.bom_override(true).utf8_passthru(true).strip_bom(true).build(plain)))
}

/// The rest of a file whose reading has failed.
pub(super) struct Failed(pub(super) io::Error);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other(self.0.to_string()))
    }
}
