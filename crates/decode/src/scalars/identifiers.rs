//! Values that messages hold as text, and ClickHouse in a fixed number of bytes.

use std::net::{IpAddr, Ipv4Addr};

use super::Scalar;
use crate::{Invalid, Result, Value};

#[inline]
fn parse<'v, T>(value: Value<'v>, expected: &str, parse: impl FnOnce(&'v str) -> Option<T>) -> Result<T> {
    let parsed = if let Value::Text(text) = value { parse(text) } else { None };
    parsed.ok_or_else(|| Invalid::expected(expected, value))
}

/// With or without dashes.
pub struct Uuid;

impl Scalar for Uuid {
    fn width(&self) -> usize {
        16
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let (high, low) = parse(value, "a UUID", |text| uuid::Uuid::try_parse(text).ok())?.as_u64_pair();
        out.extend_from_slice(&high.to_le_bytes());
        out.extend_from_slice(&low.to_le_bytes());
        Ok(())
    }
}

pub struct Ipv4;

impl Scalar for Ipv4 {
    fn width(&self) -> usize {
        4
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let address: Ipv4Addr = parse(value, "an IPv4 address", |text| text.parse().ok())?;
        out.extend_from_slice(&address.to_bits().to_le_bytes());
        Ok(())
    }
}

/// Also takes an IPv4 address, and maps it as ClickHouse does.
pub struct Ipv6;

impl Scalar for Ipv6 {
    fn width(&self) -> usize {
        16
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let address = match parse(value, "an IP address", |text| text.parse().ok())? {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        out.extend_from_slice(&address.octets());
        Ok(())
    }
}

/// Text of up to this many bytes, padded with zeros.
pub struct FixedText(pub u32);

impl Scalar for FixedText {
    fn width(&self) -> usize {
        self.0 as usize
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        match value {
            Value::Text(text) if text.len() <= self.width() => {
                out.extend(text.bytes().chain(std::iter::repeat(0)).take(self.width()));
                Ok(())
            }
            _ => Err(Invalid::expected(&format!("text of up to {} bytes", self.0), value)),
        }
    }
}

/// With its width in bits and its members. It takes a member's name or number.
pub struct Enum<'a>(pub u16, pub &'a [(&'a str, i16)]);

impl Scalar for Enum<'_> {
    fn width(&self) -> usize {
        usize::from(self.0 / 8)
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let member = self.1.iter().find(|&&(name, number)| match value {
            Value::Text(text) => text == name,
            Value::UInt(whole) => u64::try_from(number) == Ok(whole),
            Value::Int(whole) => whole == i64::from(number),
            _ => false,
        });
        let (_, number) = member.ok_or_else(|| Invalid::expected_one_of(self.1, value))?;
        out.extend_from_slice(&number.to_le_bytes()[..self.width()]);
        Ok(())
    }
}
