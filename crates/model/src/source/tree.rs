//! YAML as a tree that remembers where each key and value stands, which `serde_yaml` does not.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Span};
use serde_yaml::Value;

/// A mistake, with the bytes that it is about.
pub(super) type Mistake = (Range<usize>, String);

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub(super) span: Range<usize>,
    pub(super) content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) key: String,
    pub(super) span: Range<usize>,
    pub(super) value: Node,
}

impl Default for Content {
    fn default() -> Self {
        Self::Scalar(Value::Null)
    }
}

const MAX_DEPTH: usize = 32;
/// Anchors that refer to anchors can make a small file stand for a huge tree.
const MAX_NODES: usize = 1_000_000;

/// Fails on bad syntax. Duplicate keys are added to `mistakes`, and the first of them is kept.
pub(super) fn parse(text: &str, mistakes: &mut Vec<Mistake>) -> Result<Node, Mistake> {
    let offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]).collect();
    let mut builder =
        Builder { events: Parser::new_from_str(text), offsets, anchors: HashMap::new(), nodes: 0, mistakes };
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(root.unwrap_or_default()),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match (builder.node(event, span, 0)?, &root) {
                (Node { content: Content::Scalar(Value::Null), .. }, _) => {}
                (node, None) => root = Some(node),
                (node, Some(_)) => {
                    return Err((node.span, "a file holds one definition; move this one to its own".to_owned()));
                }
            },
        }
    }
}

struct Builder<'t, 'm> {
    events: Parser<'t, saphyr_parser::StrInput<'t>>,
    /// The byte at which each character starts: the parser counts characters.
    offsets: Vec<usize>,
    /// Each with the number of nodes in it.
    anchors: HashMap<usize, (Node, usize)>,
    nodes: usize,
    mistakes: &'m mut Vec<Mistake>,
}

impl<'t> Builder<'t, '_> {
    fn bytes(&self, span: Span) -> Range<usize> {
        let byte = |index: usize| self.offsets[index.min(self.offsets.len() - 1)];
        byte(span.start.index())..byte(span.end.index())
    }

    fn next(&mut self) -> Result<(Event<'t>, Range<usize>), Mistake> {
        match self.events.next_event() {
            Some(Ok((event, span))) => Ok((event, self.bytes(span))),
            Some(Err(error)) => Err((self.bytes(Span::empty(*error.marker())), not_yaml(error.info()))),
            None => Ok((Event::StreamEnd, 0..0)),
        }
    }

    fn node(&mut self, event: Event<'t>, span: Range<usize>, depth: usize) -> Result<Node, Mistake> {
        let before = self.nodes;
        self.nodes += 1;
        if depth > MAX_DEPTH || self.nodes > MAX_NODES {
            return Err((span, format!("a file can nest {MAX_DEPTH} deep and hold {MAX_NODES} values")));
        }
        let (anchor, content) = match event {
            Event::Scalar(text, style, anchor, _) => (anchor, Content::Scalar(scalar(&text, style))),
            Event::SequenceStart(anchor, _) => (anchor, Content::List(self.list(depth)?)),
            Event::MappingStart(anchor, _) => (anchor, Content::Map(self.map(depth)?)),
            Event::Alias(anchor) => {
                let unfinished = || (span.clone(), "an anchor cannot be used inside itself".to_owned());
                let (node, size) = self.anchors.get(&anchor).ok_or_else(unfinished)?;
                self.nodes += size;
                return Ok(node.clone());
            }
            _ => return Err((span, "not YAML: a value is missing".to_owned())),
        };
        let node = Node { span, content };
        if anchor > 0 {
            self.anchors.insert(anchor, (node.clone(), self.nodes - before));
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Node>, Mistake> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(items),
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Vec<Entry>, Mistake> {
        let mut entries: Vec<Entry> = Vec::new();
        loop {
            let (key, span) = match self.next()? {
                (Event::MappingEnd, _) => return Ok(entries),
                (Event::Scalar(key, ..), span) => (key.into_owned(), span),
                (_, span) => return Err((span, "a key must be text".to_owned())),
            };
            let (event, value_span) = self.next()?;
            let value = self.node(event, value_span, depth + 1)?;
            if entries.iter().any(|entry| entry.key == key) {
                self.mistakes.push((span, format!("the key `{key}` is given twice")));
            } else {
                entries.push(Entry { key, span, value });
            }
        }
    }
}

/// The parser's complaint, with what is most often behind it.
fn not_yaml(complaint: &str) -> String {
    const ADVICE: [(&str, &str); 5] = [
        ("tab", "indent with spaces"),
        ("flow", "inside `{ }` and `[ ]`, a value with a bracket needs quotes"),
        ("mapping values", "text with `: ` in it needs quotes, and keys of one level are indented alike"),
        ("block", "check how far this line is indented"),
        ("quoted scalar", "check the closing quote"),
    ];
    let advice = ADVICE.iter().find(|(word, _)| complaint.contains(word));
    format!("not YAML: {complaint}{}", advice.map(|(_, advice)| format!("; {advice}")).unwrap_or_default())
}

/// Without quotes, a scalar may be a number, a boolean or null.
fn scalar(text: &str, style: ScalarStyle) -> Value {
    match (style == ScalarStyle::Plain).then(|| serde_yaml::from_str(text)) {
        Some(Ok(value @ (Value::Null | Value::Bool(_) | Value::Number(_)))) => value,
        _ => Value::String(text.to_owned()),
    }
}
