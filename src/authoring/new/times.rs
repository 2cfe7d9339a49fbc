//! The ways in which a sample may write its times.

use nitrox_decode::{Value, functions, scalars};

pub(super) const DAY: i64 = 86_400;
const MICROS: i64 = 1_000_000;

/// Where two of these read a column differently, the author has to choose.
const DATES: [&str; 7] = ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%y"];
const CLOCKS: [&str; 5] = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"];
const WHOLE: [&str; 5] = ["%d/%b/%Y:%H:%M:%S %z", "%a %b %d %H:%M:%S %z %Y", "%a %b %d %H:%M:%S %Y", "%Y%m%d", "%Y"];

#[derive(Clone, PartialEq)]
pub(super) enum Spelling {
    /// Text that a column takes as it is.
    Standard,
    /// A count since 1970, of which this many make a second.
    Unix(i64),
    Format(String),
}

impl Spelling {
    /// `given` is the author's format, and comes first.
    pub(super) fn all(given: Option<&str>) -> Vec<Self> {
        let joined = DATES.iter().flat_map(|date| CLOCKS.map(|clock| format!("{date}{clock}")));
        (given.map(|format| Self::Format(format.to_owned())).into_iter())
            .chain([1, 1000, MICROS, 1000 * MICROS].map(Self::Unix))
            .chain([Self::Standard])
            .chain(joined.chain(WHOLE.map(str::to_owned)).map(Self::Format))
            .collect()
    }

    /// Microseconds since 1970, by the functions that the decoder will use. `text` is the value as it is written.
    pub(super) fn read(&self, value: Value<'_>, text: &str) -> Option<i64> {
        let time = match self {
            Self::Standard => Some(value).filter(|_| text.parse::<f64>().is_err())?,
            Self::Format(format) => functions::strptime(Some(text), format).ok()?,
            Self::Unix(per_second) => {
                // From 1973 to 2106, so that no number suits two units.
                let seconds = scalars::float(value).ok()? / *per_second as f64;
                Value::Float(Some(seconds).filter(|seconds| (1e8..u32::MAX.into()).contains(seconds))?)
            }
        };
        scalars::microseconds(time).ok()
    }

    /// The expression that makes a time of `path`, if it needs one.
    pub(super) fn conversion(&self, path: &str) -> Option<String> {
        match self {
            Self::Standard | Self::Unix(1) => None,
            Self::Unix(per_second) => Some(format!("{path} / {per_second}")),
            Self::Format(format) => Some(format!("strptime({path}, {})", super::columns::literal(format))),
        }
    }
}

/// What the times of one column come to under one spelling.
#[derive(Clone)]
pub(super) struct Times {
    pub(super) spelling: Spelling,
    /// Unix seconds.
    pub(super) first: i64,
    pub(super) last: i64,
    /// The digits that they need after the second. `None` for whole days.
    digits: Option<u8>,
    /// Tells spellings that agree on every value from those that do not.
    pub(super) digest: i64,
}

impl Times {
    pub(super) fn new(spelling: Spelling) -> Self {
        Self { spelling, first: i64::MAX, last: i64::MIN, digits: None, digest: 0 }
    }

    /// Returns false if the value is not spelled so.
    pub(super) fn add(&mut self, value: Value<'_>, text: &str) -> bool {
        let Some(micros) = self.spelling.read(value, text) else { return false };
        let seconds = micros.div_euclid(MICROS);
        let digits = match self.spelling {
            _ if micros % 1000 != 0 => Some(6),
            Spelling::Unix(MICROS..) => Some(6),
            Spelling::Unix(1000) => Some(3),
            _ if micros % MICROS != 0 => Some(3),
            Spelling::Unix(_) => Some(0),
            // A sample that happens to be at midnight says nothing of later messages.
            _ => (seconds % DAY != 0 || text.contains(':')).then_some(0),
        };
        (self.first, self.last) = (self.first.min(seconds), self.last.max(seconds));
        (self.digits, self.digest) = (self.digits.max(digits), self.digest.wrapping_mul(31).wrapping_add(micros));
        true
    }

    /// Whether some lie outside the years 1970 to 2106.
    pub(super) fn is_wide(&self) -> bool {
        self.first < 0 || self.last > u32::MAX.into()
    }

    pub(super) fn ty(&self) -> String {
        match (self.digits, self.is_wide()) {
            (None, false) => "Date".to_owned(),
            (Some(0), false) => "DateTime".to_owned(),
            (digits, _) => format!("DateTime64({})", digits.unwrap_or(0)),
        }
    }

    /// The whole days that they lie in, in Unix seconds.
    pub(super) fn days(&self) -> (i64, i64) {
        (self.first.div_euclid(DAY) * DAY, (self.last.div_euclid(DAY) + 1) * DAY)
    }
}
