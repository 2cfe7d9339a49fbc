//! A storage's decoder: a struct with a typed buffer for each column, and the code that fills them.

mod buffers;
mod columns;
mod readings;
mod replacer;
mod shape;

use nitrox_model::decoder::{Decoder, Labelled, Style, Task, Verdict};
use proc_macro2::TokenStream;
use quote::quote;

use self::buffers::Buffer;
use self::columns::{field, fill};
use self::readings::{attempt, located, name_variable, reading};
pub(crate) use self::replacer::replacer;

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
    let rows = match decoder.rows {
        Some(name) => many_rows(decoder, name),
        None => {
            let row = fill(decoder, |_| true);
            quote!(#row Ok(Fate::Rows(1)))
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

/// A row for each item of the list that is the value of the name `index`.
fn many_rows(decoder: &Decoder<'_>, index: usize) -> TokenStream {
    let name = name_variable(index);
    let items = located(&quote!(#name.present_items()), decoder.names[index].label, None);
    let for_row = tasks(decoder, &decoder.schedule.for_row, &quote!(continue));

    let is_shared = |column: &str| !decoder.schedule.row_columns.contains(&column);
    let (shared, own) = (fill(decoder, is_shared), fill(decoder, |column| !is_shared(column)));
    let nested = decoder.nested.iter().filter(|nested| is_shared(nested.column)).flat_map(|nested| &nested.fields);
    let copied = nested.chain(decoder.slots.iter().filter(|slot| is_shared(slot.column))).map(field);
    quote! {
        let mut count = RowCount::default();
        for #name in #items {
            #for_row
            if count.is_zero() { #shared } else { #(self.#copied.repeat_last();)* }
            #own
            count.add(self)?;
        }
        Ok(count.fate())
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
        Verdict::Received => {
            let time = attempt(&reading(&condition.reading));
            quote!(cx.note_received(#time);)
        }
    }
}
