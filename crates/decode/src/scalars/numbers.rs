//! Numbers. Each kind also takes its number in quotes, as producers write ids that JavaScript
//! would round.

use super::Scalar;
use crate::{Invalid, Result, Value};

/// Above this a float no longer tells neighbouring integers apart.
const EXACT_IN_FLOAT: f64 = (1_u64 << 53) as f64;

/// A whole number from `least` to `most`. Booleans are 0 and 1.
#[inline]
pub fn integer(value: Value<'_>, least: i128, most: i128) -> Result<i128> {
    let whole = match value {
        Value::UInt(whole) => Some(whole.into()),
        Value::Int(whole) => Some(whole.into()),
        Value::Bool(truth) => Some(truth.into()),
        Value::Float(float) => (float.fract() == 0.0 && float.abs() < EXACT_IN_FLOAT).then_some(float as i128),
        Value::Text(text) => text.parse().ok(),
        _ => None,
    };
    whole.filter(|whole| (least..=most).contains(whole)).ok_or_else(|| out_of_range(value, least, most))
}

#[cold]
fn out_of_range(value: Value<'_>, least: i128, most: i128) -> Invalid {
    Invalid::expected(&format!("an integer from {least} to {most}"), value)
}

#[inline]
pub fn float(value: Value<'_>) -> Result<f64> {
    let number = match value {
        Value::Float(float) => Some(float),
        Value::UInt(whole) => Some(whole as f64),
        Value::Int(whole) => Some(whole as f64),
        Value::Text(text) | Value::Huge(text) => text.parse().ok().filter(|float: &f64| float.is_finite()),
        _ => None,
    };
    number.ok_or_else(|| Invalid::expected("a number", value))
}

#[inline]
pub fn boolean(value: Value<'_>) -> Result<bool> {
    match value {
        Value::Bool(truth) => Ok(truth),
        Value::UInt(bit @ (0 | 1)) => Ok(bit == 1),
        Value::Text(text) if text.eq_ignore_ascii_case("true") => Ok(true),
        Value::Text(text) if text.eq_ignore_ascii_case("false") => Ok(false),
        _ => Err(Invalid::expected("true or false", value)),
    }
}

const fn bounds(signed: bool, bits: u16) -> (i128, i128) {
    if signed { (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}

pub struct Integer<const SIGNED: bool = false, const BITS: u16 = 64>;

impl Integer {
    pub(super) fn check(value: Value<'_>, signed: bool, bits: u16) -> Result<()> {
        let (least, most) = bounds(signed, bits);
        integer(value, least, most).map(drop)
    }
}

impl<const SIGNED: bool, const BITS: u16> Scalar for Integer<SIGNED, BITS> {
    #[inline]
    fn width(&self) -> usize {
        usize::from(BITS / 8)
    }

    #[inline]
    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let (least, most) = const { bounds(SIGNED, BITS) };
        out.extend_from_slice(&integer(value, least, most)?.to_le_bytes()[..self.width()]);
        Ok(())
    }
}

/// An unsigned integer of this many bits that messages write in hexadecimal.
pub struct Hex(pub u16);

impl Scalar for Hex {
    fn width(&self) -> usize {
        usize::from(self.0 / 8)
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let whole = match value {
            Value::Text(text) => u64::from_str_radix(text, 16).ok(),
            _ => None,
        };
        let whole = (whole.filter(|whole| i128::from(*whole) <= bounds(false, self.0).1))
            .ok_or_else(|| Invalid::expected(&format!("up to {} hexadecimal digits", self.0 / 4), value))?;
        out.extend_from_slice(&whole.to_le_bytes()[..self.width()]);
        Ok(())
    }
}

pub struct Float<const BITS: u16>;

impl<const BITS: u16> Scalar for Float<BITS> {
    #[inline]
    fn width(&self) -> usize {
        usize::from(BITS / 8)
    }

    #[inline]
    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let wide = float(value)?;
        let narrow = wide as f32;
        match BITS {
            64 => out.extend_from_slice(&wide.to_le_bytes()),
            _ if narrow.is_finite() == wide.is_finite() => out.extend_from_slice(&narrow.to_le_bytes()),
            _ => return Err(Invalid::expected("a number that fits Float32", value)),
        }
        Ok(())
    }
}

pub struct Boolean;

impl Scalar for Boolean {
    fn width(&self) -> usize {
        1
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        out.push(boolean(value)?.into());
        Ok(())
    }
}

/// With this many digits in all, up to 38, and this many of them after the point.
pub struct Decimal(pub u8, pub u8);

/// A JSON number with a point is read as a float, which is sure to keep only this many digits.
const FLOAT_DIGITS: usize = 15;

impl Decimal {
    /// The number in units of its last digit, if that is exact.
    fn units(&self, text: &str) -> Option<i128> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let (fraction, scale) = (fraction.trim_end_matches('0'), usize::from(self.1));
        let well_formed = fraction.len() <= scale && whole.ends_with(|c: char| c.is_ascii_digit());
        let units: i128 = well_formed.then(|| format!("{whole}{fraction:0<scale$}"))?.parse().ok()?;
        (units.unsigned_abs() < 10_u128.pow(self.0.into())).then_some(units)
    }
}

impl Scalar for Decimal {
    fn width(&self) -> usize {
        match self.0 {
            ..=9 => 4,
            10..=18 => 8,
            _ => 16,
        }
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let units = match value {
            Value::Text(text) | Value::Huge(text) => self.units(text),
            Value::UInt(_) | Value::Int(_) => self.units(&value.to_json()),
            Value::Float(float) => {
                let text = float.to_string();
                if text.replace(['-', '.'], "").trim_start_matches('0').len() > FLOAT_DIGITS {
                    return Err(Invalid::new(format!("a decimal of over {FLOAT_DIGITS} digits must be in quotes")));
                }
                self.units(&text)
            }
            _ => None,
        };
        let Self(digits, scale) = self;
        let expected = || format!("a number of up to {digits} digits, {scale} of them after the point");
        let units = units.ok_or_else(|| Invalid::expected(&expected(), value))?;
        out.extend_from_slice(&units.to_le_bytes()[..self.width()]);
        Ok(())
    }
}
