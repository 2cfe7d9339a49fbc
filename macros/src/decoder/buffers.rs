//! The buffer that holds a column of each type.

use nitrox_language::Type;
use nitrox_model::decoder::Slot;
use proc_macro2::TokenStream;
use quote::quote;

use crate::constant::Constant;

pub(super) struct Buffer {
    pub(super) ty: TokenStream,
    /// An expression that makes an empty one.
    pub(super) new: TokenStream,
    /// The type in the block. ClickHouse makes the dictionary of a `LowCardinality` column itself.
    pub(super) sent_as: String,
}

impl Buffer {
    pub(super) fn of(slot: &Slot<'_>) -> Self {
        Self::new(slot.ty, slot.hex)
    }

    pub(super) fn array_of(slot: &Slot<'_>) -> Self {
        Self::new(Type::Array(&slot.ty), slot.hex)
    }

    fn new(ty: Type<'_>, hex: bool) -> Self {
        let around = |name: &str, inner: &[&Type<'_>]| {
            let inner: Vec<_> = inner.iter().map(|inner| Self::new(**inner, hex)).collect();
            let (types, makers) = (inner.iter().map(|inner| &inner.ty), inner.iter().map(|inner| &inner.new));
            let sent_as: Vec<_> = inner.iter().map(|inner| inner.sent_as.as_str()).collect();
            let container = quote::format_ident!("{name}");
            Self {
                ty: quote!(columns::#container<#(#types),*>),
                new: quote!(columns::#container::new(#(#makers),*)),
                sent_as: format!("{name}({})", sent_as.join(", ")),
            }
        };
        let plain = |scalar| (scalar, quote!());
        let (scalar, arguments) = match ty {
            Type::LowCardinality(inner) => return Self::new(*inner, hex),
            Type::Nullable(inner) => return around("Nullable", &[inner]),
            Type::Array(item) => return around("Array", &[item]),
            Type::Map(key, value) => return around("Map", &[key, value]),
            Type::String => {
                return Self { ty: quote!(columns::Text), new: quote!(Default::default()), sent_as: ty.to_string() };
            }
            Type::UInt(bits) if hex => (quote!(Hex), quote!((#bits))),
            Type::UInt(bits) => plain(quote!(Integer::<false, #bits>)),
            Type::Int(bits) => plain(quote!(Integer::<true, #bits>)),
            Type::Float(bits) => plain(quote!(Float::<#bits>)),
            Type::Decimal(digits, scale) => (quote!(Decimal), quote!((#digits, #scale))),
            Type::Bool => plain(quote!(Boolean)),
            Type::FixedString(length) => (quote!(FixedText), quote!((#length))),
            Type::Uuid => plain(quote!(Uuid)),
            Type::Date => plain(quote!(Date)),
            Type::Date32 => plain(quote!(Date32)),
            Type::DateTime(_) => plain(quote!(DateTime)),
            Type::DateTime64(digits, _) => (quote!(DateTime64), quote!((#digits))),
            Type::IPv4 => plain(quote!(Ipv4)),
            Type::IPv6 => plain(quote!(Ipv6)),
            Type::Enum(bits, members) => {
                let members = members.tokens();
                (quote!(Enum::<'static>), quote!((#bits, #members)))
            }
            Type::Tuple(_) | Type::Nested(_) | Type::State(..) | Type::Other(_) => {
                unreachable!("the checks refuse a column of {ty}")
            }
        };
        Self {
            ty: quote!(columns::Fixed<scalars::#scalar>),
            new: quote!(columns::Fixed::new(scalars::#scalar #arguments)),
            sent_as: ty.to_string(),
        }
    }
}
