//! The parts of a message that a decoder reads, as a tree of `match` expressions for the parser.

use nitrox_model::decoder::Wanted;
use proc_macro2::TokenStream;
use quote::quote;

/// An expression of type `&'static json::Shape`.
pub(super) fn emit(wanted: &Wanted<'_>) -> TokenStream {
    if wanted.is_whole() {
        return quote!(&json::Shape::Whole);
    }
    if wanted.raw {
        return quote!(&json::Shape::Raw);
    }
    if wanted.keys.is_empty() && wanted.each.is_none() {
        return quote!(&json::Shape::NO_PARTS);
    }
    let keys = wanted.keys.iter().map(|(key, part)| (key, emit(part))).map(|(key, part)| quote!(#key => Some(#part),));
    let item = match &wanted.each {
        Some(each) => {
            let each = emit(each);
            quote!(|_| Some(#each))
        }
        None => {
            let places = wanted.keys.keys().filter_map(|key| Some((key.parse::<usize>().ok()?, key)));
            let places = places.map(|(index, name)| quote!(#index => key(#name),));
            quote!(|index| match index { #(#places)* _ => None })
        }
    };
    let count = wanted.keys.len();
    quote!({
        fn key(key: &str) -> Option<&'static json::Shape> {
            match key { #(#keys)* _ => None }
        }
        static SHAPE: json::Shape = json::Shape::Parts { key, keys: #count, item: #item };
        &SHAPE
    })
}
