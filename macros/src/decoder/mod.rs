//! A storage's decoder: a struct with a typed buffer for each column, and the code that fills them.

mod buffers;
mod readings;
mod shape;

use nitrox_model::decoder::{Decoder, Labelled, Layout, Nested, Slot, Style, Task, Verdict};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use self::buffers::Buffer;
use self::readings::{attempt, name_variable, nested_variable, reading};
use crate::constant::Constant;

/// An expression that makes the decoder, boxed.
pub(crate) fn emit(decoder: &Decoder<'_>) -> TokenStream {
    let items = decoder.nested.iter().flat_map(|nested| &nested.fields).map(|slot| (slot, Buffer::array_of(slot)));
    let buffers: Vec<_> = items.chain(decoder.slots.iter().map(|slot| (slot, Buffer::of(slot)))).collect();
    let fields: Vec<_> = buffers.iter().map(|(slot, _)| field(slot)).collect();
    let columns = buffers.iter().map(|(slot, _)| slot.column);
    let (types, makers, sent_as) = (
        buffers.iter().map(|(_, buffer)| &buffer.ty),
        buffers.iter().map(|(_, buffer)| &buffer.new),
        buffers.iter().map(|(_, buffer)| &buffer.sent_as),
    );

    let decode = decode(decoder);
    quote!({
        struct Rows { #(#fields: #types),* }

        impl Columns for Rows {
            fn visit(&mut self, visit: &mut dyn FnMut(&'static str, &'static str, &mut dyn Buffer)) {
                #(visit(#columns, #sent_as, &mut self.#fields);)*
            }
        }

        impl Decoder for Rows {
            fn decode<'a>(&mut self, cx: &Context<'a>, payload: &'a [u8]) -> Result<Fate> {
                #decode
            }
        }

        Box::new(Rows { #(#fields: #makers),* })
    })
}

/// The body of `Decoder::decode`.
fn decode(decoder: &Decoder<'_>) -> TokenStream {
    let style = match decoder.style {
        Style::Json => quote!(),
        Style::Python => quote!(let cx = &Context { style: Style::Python, ..*cx };),
    };
    let parse = match decoder.parser {
        Some(hook) => readings::call(hook, [quote!(payload)]),
        None => {
            let shape = shape::emit(&decoder.wanted);
            quote!(json::message(cx, payload, #shape)?)
        }
    };
    let skip_message = quote!(return Ok(Fate::Skipped));
    let before_parsing = tasks(decoder, &decoder.schedule.before_parsing, &skip_message);
    let for_message = tasks(decoder, &decoder.schedule.for_message, &skip_message);
    let for_row = tasks(decoder, &decoder.schedule.for_row, &quote!(continue));

    let nested = decoder.nested.iter().enumerate().map(|(index, column)| nested(index, column));
    let slots = decoder.slots.iter().map(|slot| {
        let field = field(slot);
        push(slot, &quote!(self.#field), &attempt(&with_missing(slot, reading(&slot.from.reading))))
    });
    let row = quote!(#for_row #(#nested)* #(#slots)*);
    let rows = match decoder.rows {
        None => quote!(#row Ok(Fate::Rows(1))),
        Some(index) => {
            let name = name_variable(index);
            let items = located(&quote!(#name.present_items()), decoder.names[index].label, None);
            quote! {
                let mut count = RowCount::default();
                for #name in #items {
                    #row
                    count.add(self)?;
                }
                Ok(count.fate())
            }
        }
    };
    quote! {
        #style
        #before_parsing
        let message: Value<'a> = #parse;
        #for_message
        // Every path into null gives null, which columns that all have defaults would take.
        if message.is_null() {
            return Err(Invalid::expected("an object", message));
        }
        #rows
    }
}

fn tasks(decoder: &Decoder<'_>, tasks: &[Task], skip: &TokenStream) -> TokenStream {
    let task = |task: &Task| match *task {
        Task::Name(index) => {
            let (variable, value) = (name_variable(index), labelled(&decoder.names[index], None));
            quote!(let #variable = #value;)
        }
        Task::Rule(index) => rule(&decoder.rules[index], skip),
    };
    tasks.iter().map(task).collect()
}

fn field(slot: &Slot<'_>) -> Ident {
    // The count tells `a.b` from a column that is called `a_b`.
    format_ident!("c{}_{}", slot.column.find('.').unwrap_or(0), slot.column.replace('.', "_"))
}

/// Returns from the decoder if `result` is an error, saying where it was.
fn located(result: &TokenStream, label: &str, column: Option<&str>) -> TokenStream {
    let column = column.tokens();
    quote!(#result.map_err(|error: Invalid| error.at(#label, #column))?)
}

fn labelled(from: &Labelled<'_>, column: Option<&str>) -> TokenStream {
    located(&attempt(&reading(&from.reading)), from.label, column)
}

fn rule((verdict, condition): &(Verdict, Labelled<'_>), skip: &TokenStream) -> TokenStream {
    let holds = labelled(condition, None);
    let unmet = format!("the message must meet the condition `{}`", condition.label);
    match verdict {
        Verdict::Require => quote!(if !#holds.is_true() { return Err(Invalid::new(#unmet)); }),
        Verdict::SkipIf => quote!(if #holds.is_true() { #skip; }),
        Verdict::ReplacementIf => quote!(if #holds.is_true() { return Ok(Fate::Replacement); }),
    }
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
