//! The code that appends a message's values to the buffers of its columns.

use nitrox_model::decoder::{Decoder, Layout, Nested, Slot};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use super::readings::{attempt, located, nested_variable, reading};
use crate::constant::Constant;

/// Appends a row to each column whose name is `chosen`.
pub(super) fn fill(decoder: &Decoder<'_>, chosen: impl Fn(&str) -> bool) -> TokenStream {
    let nested_columns = decoder.nested.iter().enumerate().filter(|(_, column)| chosen(column.column));
    let slots = decoder.slots.iter().filter(|slot| chosen(slot.column)).map(|slot| {
        let field = field(slot);
        push(slot, &quote!(self.#field), &attempt(&with_missing(slot, reading(&slot.from.reading))))
    });
    nested_columns.map(|(index, column)| nested(index, column)).chain(slots).collect()
}

pub(super) fn field(slot: &Slot<'_>) -> Ident {
    // The count tells `a.b` from a column that is called `a_b`.
    format_ident!("c{}_{}", slot.column.find('.').unwrap_or(0), slot.column.replace('.', "_"))
}

fn with_missing(slot: &Slot<'_>, value: TokenStream) -> TokenStream {
    match slot.missing.as_ref().map(Constant::tokens) {
        Some(missing) => quote!(#value.or(#missing)),
        None => value,
    }
}

/// Appends `result`, a `Result<Value>`, to `buffer`.
fn push(slot: &Slot<'_>, buffer: &TokenStream, result: &TokenStream) -> TokenStream {
    let only = slot.only.map(|kind| quote!(.and_then(|value| value.only(#kind))));
    let pushed = match slot.invalid.as_ref().map(Constant::tokens) {
        Some(fallback) => quote!(#buffer.push_or(cx, #result #only, #fallback)),
        None => quote!(#result #only.and_then(|value| #buffer.push(cx, value))),
    };
    let pushed = located(&pushed, slot.from.label, Some(slot.column));
    quote!(#pushed;)
}

/// Gathers the column's items, each an array of its fields' values, and then appends them.
fn nested(index: usize, column: &Nested<'_>) -> TokenStream {
    let source = reading(&column.from.reading);
    let positions = || (0..column.fields.len()).zip(&column.fields);
    let record = column.fields.iter().map(|slot| match slot.invalid.as_ref().map(Constant::tokens) {
        Some(fallback) => {
            let value = attempt(&reading(&slot.from.reading));
            quote!(#value.unwrap_or(#fallback))
        }
        None => reading(&slot.from.reading),
    });
    let records = |lists: TokenStream| {
        quote!({
            let mut items = pairs::Vec::new_in(cx.arena);
            for (parent_index, list) in #lists.iter().enumerate() {
                items.reserve(list.items()?.len());
                for item in list.present_items()? {
                    items.push([#(#record),*]);
                }
            }
            items
        })
    };
    let gather = match column.layout {
        Layout::Pairs([key, value]) => quote!(pairs::read(cx, #source, [#key, #value])?),
        Layout::Records => records(quote!([#source])),
        Layout::Groups => records(quote!(#source.items()?)),
    };

    let items = nested_variable(index);
    let gather = located(&attempt(&gather), column.from.label, Some(column.column));
    let missing = positions().filter(|(_, slot)| slot.missing.is_some()).map(|(position, slot)| {
        let value = with_missing(slot, quote!(item[#position]));
        quote!(for item in &mut #items { item[#position] = #value; })
    });
    let present =
        positions().filter(|(_, slot)| !slot.ty.is_nullable()).map(|(position, _)| quote!(!item[#position].is_null()));
    let drop_nulls = column.keyed.then(|| quote!(#items.retain(|item| true #(&& #present)*);));
    let sort = column.sorted.then(|| quote!(pairs::sort(cx, &mut #items);));
    let pushes = positions().map(|(position, slot)| {
        let field = field(slot);
        let push = push(slot, &quote!(self.#field.items), &quote!(Ok(item[#position])));
        quote!(for item in &#items { #push } self.#field.end_row();)
    });
    quote! {
        let mut #items = #gather;
        #(#missing)*
        #drop_nulls
        #sort
        #(#pushes)*
    }
}
