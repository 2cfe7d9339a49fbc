//! Mistakes, as text for people and for editors.

use std::fmt;

use nitrox_language::Position;

use super::File;

/// Every mistake in some YAML files, by file and line.
#[derive(Debug)]
pub struct Report(Vec<String>);

impl Report {
    pub(super) fn of<'f>(files: impl Iterator<Item = &'f File>) -> Option<Self> {
        let mut mistakes = Vec::new();
        for file in files {
            let found = file.mistakes.borrow();
            mistakes.extend(found.iter().map(|(span, message)| (file, span.clone(), message.clone())));
        }
        mistakes.sort_by_key(|(file, span, _)| (&file.path, span.start));
        let rendered = mistakes.into_iter().map(|(file, span, message)| {
            // The parser counts the space after a closing quote as part of the value.
            let width = file.text.get(span.clone()).map_or(0, |text| text.trim_end().len());
            let Position { line, column, excerpt, marker } = Position::of(&file.text, span.start..span.start + width);
            let gutter = " ".repeat(line.to_string().len());
            let place = format!("{}:{line}:{column}", file.path.display());
            format!("{place}: {message}\n{line} | {excerpt}\n{gutter} | {marker}")
        });
        Some(Self(rendered.collect())).filter(|report| !report.0.is_empty())
    }

    /// Each as `file:line:column: message`, followed by the line with the place marked.
    pub fn mistakes(&self) -> &[String] {
        &self.0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.0.len();
        write!(f, "the YAML has {count} {}", if count == 1 { "mistake" } else { "mistakes" })?;
        self.0.iter().try_for_each(|mistake| write!(f, "\n\n{mistake}"))
    }
}

impl std::error::Error for Report {}
