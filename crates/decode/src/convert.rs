//! Between values and the Rust types that functions and hooks take and return.

use crate::{Context, Invalid, Result, Value, scalars};

/// A type that a hook can take. A value that does not convert makes the message invalid.
pub trait FromValue<'a>: Sized {
    fn from_value(value: Value<'a>, cx: &Context<'a>) -> Result<Self>;
}

/// A type that a hook can return.
pub trait IntoValue<'a> {
    fn into_value(self, cx: &Context<'a>) -> Result<Value<'a>>;
}

impl<'a> FromValue<'a> for Value<'a> {
    fn from_value(value: Self, _: &Context<'a>) -> Result<Self> {
        Ok(value)
    }
}

impl<'a> FromValue<'a> for &'a str {
    fn from_value(value: Value<'a>, cx: &Context<'a>) -> Result<Self> {
        value.to_text(cx).ok_or_else(|| Invalid::expected("text", value))
    }
}

impl<'a> FromValue<'a> for &'a [Value<'a>] {
    fn from_value(value: Value<'a>, _: &Context<'a>) -> Result<Self> {
        value.items()
    }
}

impl FromValue<'_> for bool {
    fn from_value(value: Value<'_>, _: &Context<'_>) -> Result<Self> {
        scalars::boolean(value)
    }
}

impl FromValue<'_> for f64 {
    fn from_value(value: Value<'_>, _: &Context<'_>) -> Result<Self> {
        scalars::float(value)
    }
}

impl<'a, T: FromValue<'a>> FromValue<'a> for Option<T> {
    fn from_value(value: Value<'a>, cx: &Context<'a>) -> Result<Self> {
        (!value.is_null()).then(|| T::from_value(value, cx)).transpose()
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl FromValue<'_> for $integer {
            #[inline]
            fn from_value(value: Value<'_>, _: &Context<'_>) -> Result<Self> {
                scalars::integer(value, Self::MIN.into(), Self::MAX.into()).map(|whole| whole as Self)
            }
        }

        impl<'a> IntoValue<'a> for $integer {
            #[inline]
            fn into_value(self, _: &Context<'a>) -> Result<Value<'a>> {
                Ok(Value::whole(self.into()))
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 i8 i16 i32 i64);

impl<'a> IntoValue<'a> for Value<'a> {
    fn into_value(self, _: &Context<'a>) -> Result<Self> {
        Ok(self)
    }
}

impl<'a> IntoValue<'a> for bool {
    fn into_value(self, _: &Context<'a>) -> Result<Value<'a>> {
        Ok(Value::Bool(self))
    }
}

impl<'a> IntoValue<'a> for f64 {
    fn into_value(self, _: &Context<'a>) -> Result<Value<'a>> {
        Ok(Value::Float(self))
    }
}

impl<'a, 's: 'a> IntoValue<'a> for &'s str {
    fn into_value(self, _: &Context<'a>) -> Result<Value<'a>> {
        Ok(Value::Text(self))
    }
}

impl<'a> IntoValue<'a> for String {
    fn into_value(self, cx: &Context<'a>) -> Result<Value<'a>> {
        Ok(Value::Text(cx.arena.text(&self)))
    }
}

impl<'a, T: IntoValue<'a>> IntoValue<'a> for Option<T> {
    fn into_value(self, cx: &Context<'a>) -> Result<Value<'a>> {
        self.map_or(Ok(Value::Null), |value| value.into_value(cx))
    }
}

impl<'a, T: IntoValue<'a>> IntoValue<'a> for Result<T> {
    fn into_value(self, cx: &Context<'a>) -> Result<Value<'a>> {
        self?.into_value(cx)
    }
}

/// A pair, as in the list that a key/value column takes.
impl<'a, K: IntoValue<'a>, V: IntoValue<'a>> IntoValue<'a> for (K, V) {
    fn into_value(self, cx: &Context<'a>) -> Result<Value<'a>> {
        Ok(cx.list(&[self.0.into_value(cx)?, self.1.into_value(cx)?]))
    }
}

impl<'a, T: IntoValue<'a>> IntoValue<'a> for Vec<T> {
    fn into_value(self, cx: &Context<'a>) -> Result<Value<'a>> {
        let items = cx.arena.alloc_slice_try_fill_iter(self.into_iter().map(|item| item.into_value(cx)))?;
        Ok(Value::List(items))
    }
}
