//! What commands print. Unlike `println!`, nothing here panics once the reader has gone, as `head` does.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;

/// Writes a command's result to standard output. A reader that has seen enough is no failure.
pub(crate) fn print(output: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes a line about work that is under way, and that must not end because the line cannot be written.
pub(crate) fn report(line: impl Display) {
    let _ = print(format!("{line}\n"));
}

/// Anyone's bytes, with escapes for those that are not UTF-8 or would steer a terminal.
pub(crate) fn printable(bytes: impl AsRef<[u8]>) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut text = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            if steers(c) { text.extend(c.escape_default()) } else { text.push(c) }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_steer_is_escaped() {
        assert_eq!(printable("é '\\ \u{1b}[2J\u{9b}\u{202e}\n"), r"é '\ \u{1b}[2J\u{9b}\u{202e}\n");
        assert_eq!(printable(b"a\xff"), r"a\xff");
    }
}
