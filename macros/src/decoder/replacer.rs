//! How a storage's replacement messages reach its hook.

use nitrox_model::decoder::{Decoder, Replacer};
use proc_macro2::TokenStream;
use quote::quote;

use super::readings;
use crate::constant::Constant;

/// An `Option<nitrox::Replacer>`.
pub(crate) fn replacer(decoder: &Decoder<'_>) -> TokenStream {
    let Some(Replacer { of, hook, topic, consumer_group }) = decoder.replacer else { return quote!(None) };
    let parse = |parser| readings::call(parser, [quote!(payload)]);
    let message = decoder.parser.map_or(quote!(json::message(cx, payload, &json::Shape::Whole)?), parse);
    let (of, topic, read) = (of.tokens(), topic.tokens(), readings::bare_call(hook, [message]));
    quote!(Some(::nitrox::Replacer {
        of: #of,
        read: |cx, payload| #read,
        topic: #topic,
        consumer_group: #consumer_group,
    }))
}
