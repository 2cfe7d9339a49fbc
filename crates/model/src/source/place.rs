//! A file, and a cursor into it at which mistakes are reported.

use std::cell::RefCell;
use std::ops::Range;
use std::path::PathBuf;

use nitrox_language::{Error, Result, closest};

use super::tree::{self, Content, Mistake, Node};

pub(crate) struct File {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    root: Node,
    pub(super) mistakes: RefCell<Vec<Mistake>>,
    /// How many of `mistakes` are in the file's structure.
    structural: usize,
}

impl File {
    pub(super) fn new(path: PathBuf, text: String) -> Self {
        let text = text.trim_start_matches('\u{feff}').to_owned();
        Self { path, text, root: Node::default(), mistakes: RefCell::default(), structural: 0 }
    }

    /// Whether the syntax is good.
    pub(super) fn parse_yaml(&mut self) -> bool {
        let mistakes = self.mistakes.get_mut();
        tree::parse(&self.text, mistakes).map(|root| self.root = root).map_err(|bad| mistakes.push(bad)).is_ok()
    }

    /// Ends the checks of structure. They put placeholders where values were wrong or missing, so
    /// later mistakes in the same places are only echoes.
    pub(super) fn seal(&mut self) {
        self.structural = self.mistakes.get_mut().len();
    }

    pub(crate) fn root(&self) -> At<'_> {
        At { file: self, node: &self.root, span: (self.root.span.start, self.root.span.end), key: None }
    }

    fn is_malformed_at(&self, byte: usize) -> bool {
        self.mistakes.borrow()[..self.structural].iter().any(|(span, _)| span.start == byte || span.contains(&byte))
    }

    pub(crate) fn report(&self, span: Range<usize>, error: &Error) {
        let is_echo = self.is_malformed_at(span.start);
        let (mut mistakes, mistake) = (self.mistakes.borrow_mut(), (span, error.to_string()));
        // A mixin is checked once for each entity that includes it.
        if !is_echo && !mistakes.contains(&mistake) {
            mistakes.push(mistake);
        }
    }
}

/// A value in a YAML file. Stepping to a part that is not there stays at the value that lacks it.
#[derive(Clone, Copy)]
pub(crate) struct At<'a> {
    file: &'a File,
    node: &'a Node,
    /// What a mistake points at: a scalar itself, and otherwise its key.
    span: (usize, usize),
    key: Option<(usize, usize)>,
}

impl<'a> At<'a> {
    fn step(self, node: &'a Node, key: Option<&Range<usize>>) -> Self {
        let key = key.map(|key| (key.start, key.end));
        let own = (node.span.start, node.span.end);
        let is_scalar = matches!(&node.content, Content::Scalar(value) if !value.is_null());
        Self { node, span: if is_scalar { own } else { key.unwrap_or(own) }, key, ..self }
    }

    pub(crate) fn key(self, name: &str) -> Self {
        // The checks of structure have read a misspelt key as the one that was meant.
        let is_meant = |(key, value): &(&str, Self)| {
            self.file.is_malformed_at(value.name().span.0) && closest(key, [name]).is_some()
        };
        let found = self.entries().find(|(key, _)| *key == name).or_else(|| self.entries().find(is_meant));
        found.map_or(self, |(_, value)| value)
    }

    pub(crate) fn item(self, index: usize) -> Self {
        self.items().filter(|item| !item.was_dropped()).nth(index).unwrap_or(self)
    }

    /// Whether the checks of structure left this item out of its list.
    fn was_dropped(self) -> bool {
        matches!(self.content(), Content::Scalar(_)) && self.file.is_malformed_at(self.span.0)
    }

    /// The key under which this value stands.
    pub(crate) fn name(self) -> Self {
        Self { span: self.key.unwrap_or(self.span), ..self }
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = if let Content::Map(entries) = &self.node.content { &entries[..] } else { &[] };
        entries.iter().map(move |entry| (entry.key.as_str(), self.step(&entry.value, Some(&entry.span))))
    }

    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        let items = if let Content::List(items) = &self.node.content { &items[..] } else { &[] };
        items.iter().map(move |item| self.step(item, None))
    }

    pub(super) fn content(self) -> &'a Content {
        &self.node.content
    }

    pub(super) fn text(self) -> Option<&'a str> {
        if let Content::Scalar(value) = &self.node.content { value.as_str() } else { None }
    }

    /// The file's name, to mention in a mistake in another.
    pub(crate) fn path(self) -> impl std::fmt::Display + 'a {
        self.file.path.display()
    }

    pub(crate) fn report(self, error: Error) {
        // What is wrong with a list that has lost an item is most likely that loss.
        if !self.items().any(Self::was_dropped) {
            self.file.report(self.span.0..self.span.1, &error);
        }
    }

    pub(crate) fn fail(self, message: impl Into<String>) {
        self.report(Error::new(message));
    }

    /// Reports the error, if any, of something done with `text`, which is this value. The report
    /// points at the part of the value that the error names.
    pub(crate) fn check<T>(self, text: &str, result: Result<T>) -> Option<T> {
        let narrow = |error: &Error| {
            let (part, written) = (error.span(text)?, &self.file.text[self.span.0..self.span.1]);
            // Quotes and folded lines shift the part, so it is searched for from where it would be.
            let from = written.floor_char_boundary(part.start + usize::from(written.starts_with(['"', '\''])));
            let start = self.span.0 + from + written[from..].find(&text[part.clone()])?;
            Some(start..start + part.len())
        };
        let report = |error| self.file.report(narrow(&error).unwrap_or(self.span.0..self.span.1), &error);
        result.map_err(report).ok()
    }
}
