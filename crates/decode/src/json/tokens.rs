//! The strings, numbers, words and punctuation of JSON.

use bumpalo::collections::String;
use nitrox_language::Arena;

use crate::{Context, Invalid, Style, Value};

/// The error says what is wrong at the current position. A thin pointer keeps results in registers.
pub(super) type Read<T> = Result<T, &'static &'static str>;

pub(super) struct Tokens<'a> {
    text: &'a str,
    at: usize,
    arena: &'a Arena,
    style: Style,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(cx: &Context<'a>, text: &'a str) -> Self {
        Self { text, at: 0, arena: cx.arena, style: cx.style }
    }

    #[cold]
    pub(super) fn invalid(&self, problem: &str) -> Invalid {
        if self.at >= self.text.len() {
            return Invalid::new("not JSON: it ends too soon");
        }
        Invalid::new(format!("not JSON: {problem} at byte {}", self.at + 1))
    }

    pub(super) fn position(&self) -> usize {
        self.at
    }

    #[inline]
    pub(super) fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    /// At the end this is 0, which is valid nowhere.
    #[inline]
    fn byte(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.byte() == byte;
        self.at += usize::from(found);
        found
    }

    /// The first byte of the next token.
    #[inline]
    pub(super) fn peek(&mut self) -> u8 {
        loop {
            let byte = self.byte();
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
                return byte;
            }
            self.at += 1;
        }
    }

    pub(super) fn end(&mut self) -> Read<()> {
        self.peek();
        if self.at == self.text.len() { Ok(()) } else { Err(&"text after the value") }
    }

    /// Enters a list or an object, and tells whether it has any parts.
    #[inline]
    pub(super) fn open(&mut self, closer: u8) -> bool {
        self.at += 1;
        self.peek();
        !self.eat(closer)
    }

    /// Whether another part follows.
    #[inline]
    pub(super) fn more(&mut self, closer: u8) -> Read<bool> {
        let byte = self.peek();
        if byte != b',' && byte != closer {
            return Err(if closer == b']' { &"expected `,` or `]`" } else { &"expected `,` or `}`" });
        }
        self.at += 1;
        Ok(byte == b',')
    }

    /// A key, as `read` gives it, and its colon.
    #[inline(always)]
    pub(super) fn key<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.peek() != b'"' {
            return Err(&"expected a key in quotes");
        }
        let key = read(self)?;
        if self.peek() != b':' {
            return Err(&"expected `:`");
        }
        self.at += 1;
        Ok(key)
    }

    pub(super) fn word(&mut self) -> Read<Value<'a>> {
        let (word, value) = match (self.byte(), self.style) {
            (b'n', _) => ("null", Value::Null),
            (b't', _) => ("true", Value::Bool(true)),
            (b'f', _) => ("false", Value::Bool(false)),
            (b'N', Style::Python) => ("NaN", Value::Float(f64::NAN)),
            (b'I', Style::Python) => ("Infinity", Value::Float(f64::INFINITY)),
            (b'-', Style::Python) => ("-Infinity", Value::Float(f64::NEG_INFINITY)),
            _ => return Err(&"expected a value"),
        };
        if !self.text.as_bytes()[self.at..].starts_with(word.as_bytes()) {
            return Err(&"expected a value");
        }
        self.at += word.len();
        Ok(value)
    }
}

/// Strings. Each method starts at the opening quote, or at the backslash of an escape.
impl<'a> Tokens<'a> {
    #[inline(always)]
    pub(super) fn string(&mut self) -> Read<&'a str> {
        self.at += 1;
        let start = self.at;
        let stop = self.plain_run();
        let run = self.since(start);
        if stop != b'"' {
            return self.unescape(run);
        }
        self.at += 1;
        Ok(run)
    }

    /// Half of a surrogate pair does no harm in text that nothing reads.
    #[inline(always)]
    pub(super) fn skip_string(&mut self) -> Read<()> {
        self.at += 1;
        while self.plain_run() != b'"' {
            self.escape()?;
        }
        self.at += 1;
        Ok(())
    }

    /// Moves to the next quote, backslash or control character, and gives it.
    #[inline(always)]
    fn plain_run(&mut self) -> u8 {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        // Sets the top bit of the first byte that is below `limit`, and of no byte before it.
        let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
            let word = u64::from_le_bytes(*chunk);
            let stops = below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1) | below(word, 0x20);
            if stops != 0 {
                self.at = at + stops.trailing_zeros() as usize / 8;
                return self.byte();
            }
            at += 8;
        }
        self.at = at;
        while !matches!(self.byte(), b'"' | b'\\' | ..0x20) {
            self.at += 1;
        }
        self.byte()
    }

    fn unescape(&mut self, first_run: &str) -> Read<&'a str> {
        let mut text = String::with_capacity_in(2 * first_run.len() + 32, self.arena);
        text.push_str(first_run);
        while !self.eat(b'"') {
            let unit = self.escape()?;
            let second = if (0xD800..0xDC00).contains(&unit) { self.escape().ok() } else { None };
            let character = char::decode_utf16([unit].into_iter().chain(second)).next().and_then(Result::ok);
            text.push(character.ok_or(&"half of a surrogate pair")?);
            let start = self.at;
            self.plain_run();
            text.push_str(self.since(start));
        }
        Ok(text.into_bump_str())
    }

    /// The UTF-16 unit that an escape stands for.
    fn escape(&mut self) -> Read<u16> {
        if !self.eat(b'\\') {
            return Err(&"a control character in a string");
        }
        let unit = match self.byte() {
            byte @ (b'"' | b'\\' | b'/') => byte,
            b'b' => 8,
            b'f' => 12,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'u' => {
                self.at += 1;
                return (0..4).try_fold(0, |unit, _| {
                    let digit = char::from(self.byte()).to_digit(16).ok_or(&"expected a hexadecimal digit")?;
                    self.at += 1;
                    Ok(unit << 4 | digit as u16)
                });
            }
            _ => return Err(&"an unknown escape"),
        };
        self.at += 1;
        Ok(unit.into())
    }
}

/// Numbers. Each method starts at a digit or a minus.
impl<'a> Tokens<'a> {
    #[inline]
    pub(super) fn number(&mut self) -> Read<Value<'a>> {
        if self.is_at_negative_word() {
            return self.word();
        }
        let start = self.at;
        let is_whole = self.number_syntax()?;
        let text = self.since(start);
        Ok(match text.as_bytes() {
            _ if !is_whole => {
                Value::Float(text.parse().ok().filter(|float: &f64| float.is_finite()).ok_or(&"a number out of range")?)
            }
            b"-0" => Value::Float(-0.0),
            [b'-', ..] => text.parse().map_or(Value::Huge(text), Value::Int),
            // Nineteen digits cannot overflow.
            digits if digits.len() < 20 => {
                Value::UInt(digits.iter().fold(0, |whole, digit| whole * 10 + u64::from(digit - b'0')))
            }
            _ => text.parse().map_or(Value::Huge(text), Value::UInt),
        })
    }

    #[inline]
    pub(super) fn skip_number(&mut self) -> Read<()> {
        if self.is_at_negative_word() { self.word().map(drop) } else { self.number_syntax().map(drop) }
    }

    #[inline]
    fn is_at_negative_word(&self) -> bool {
        self.text.as_bytes()[self.at..].starts_with(b"-I")
    }

    /// Moves past a number, and tells whether it has neither a fraction nor an exponent.
    #[inline]
    fn number_syntax(&mut self) -> Read<bool> {
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        let whole_end = self.at;
        if self.eat(b'.') {
            self.digits()?;
        }
        if matches!(self.byte(), b'e' | b'E') {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), b'+' | b'-'));
            self.digits()?;
        }
        Ok(self.at == whole_end)
    }

    #[inline]
    fn digits(&mut self) -> Read<()> {
        let count = self.text.as_bytes()[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count > 0 { Ok(()) } else { Err(&"expected a digit") }
    }
}
