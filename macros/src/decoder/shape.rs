//! The parts of a message that a decoder reads, as a tree of `match` expressions for the parser.

use nitrox_model::decoder::Wanted;
use proc_macro2::TokenStream;
use quote::quote;

/// Room for the items of a list whose length is not known.
const LIKELY_ITEMS: usize = 8;

/// An expression of type `&'static json::Shape`.
pub(super) fn emit(wanted: &Wanted<'_>) -> TokenStream {
    let places: Vec<_> =
        wanted.keys.iter().filter_map(|(key, part)| Some((key.parse::<usize>().ok()?, part))).collect();
    // An item that is wanted both for its place and as one of all would need the two shapes merged.
    if wanted.whole || wanted.each.is_some() && !places.is_empty() {
        return quote!(&json::WHOLE);
    }
    let keys = wanted.keys.iter().map(|(key, part)| (key, emit(part))).map(|(key, part)| quote!(#key => Some(#part),));
    let item = match &wanted.each {
        Some(each) => {
            let each = emit(each);
            quote!(|_| Some(#each))
        }
        None => {
            let places = places.iter().map(|(index, _)| (index, index.to_string()));
            let places = places.map(|(index, key)| quote!(#index => (SHAPE.key)(#key),));
            quote!(|index| match index { #(#places)* _ => None })
        }
    };
    let capacity = if wanted.each.is_some() { LIKELY_ITEMS } else { wanted.keys.len() };
    quote!({
        static SHAPE: json::Shape =
            json::Shape { key: |key| match key { #(#keys)* _ => None }, item: #item, capacity: #capacity };
        &SHAPE
    })
}
