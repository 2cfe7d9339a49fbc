//! Paths and expressions over a message, as Rust. Each is a `Value`, and may use `?`.

use nitrox_model::decoder::{Base, Callee, Form, Function, Reading, Step};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;

use crate::constant::Constant;

pub(super) fn name_variable(index: usize) -> Ident {
    format_ident!("name_{index}")
}

pub(super) fn nested_variable(index: usize) -> Ident {
    format_ident!("nested_{index}")
}

/// Turns an expression that may use `?` into a `Result`.
pub(super) fn attempt(expression: &TokenStream) -> TokenStream {
    quote!((|| -> Result<_> { Ok(#expression) })())
}

/// Returns from the decoder if `result` is an error, saying where it was.
pub(super) fn located(result: &TokenStream, label: &str, column: Option<&str>) -> TokenStream {
    let column = column.tokens();
    quote!(#result.map_err(|error: Invalid| error.at(#label, #column))?)
}

pub(super) fn reading(from: &Reading<'_>) -> TokenStream {
    match from {
        Reading::Constant(value) => value.tokens(),
        Reading::Path(Base::Message, steps) => path(quote!(message), steps),
        Reading::Path(Base::Item, steps) => path(quote!(item), steps),
        Reading::Path(Base::Name(index), steps) => {
            let name = name_variable(*index);
            path(quote!(#name), steps)
        }
        Reading::Call(function, args) => {
            call(*function, args.iter().map(reading).map(|arg| quote!(FromValue::from_value(#arg, cx)?)))
        }
        Reading::Form(kind, args) => form(*kind, args),
        Reading::Promoted(index, key) => {
            let pairs = nested_variable(*index);
            quote!(pairs::last(&#pairs, #key))
        }
        Reading::ParentIndex => quote!(Value::UInt(parent_index as u64)),
    }
}

pub(super) fn call(function: Function<'_>, args: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let call = bare_call(function, args);
    quote!(IntoValue::into_value(#call, cx)?)
}

/// A call whose result keeps its own type.
pub(super) fn bare_call(function: Function<'_>, args: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let module = match function.callee {
        Callee::Builtin => format_ident!("functions"),
        Callee::Hook(index) => crate::hook_module(index),
    };
    let name = Ident::new_raw(function.name, Span::call_site());
    let args = function.takes_context.then(|| quote!(cx)).into_iter().chain(args);
    quote!(#module::#name(#(#args),*))
}

fn path(start: TokenStream, steps: &[Step<'_>]) -> TokenStream {
    let Some((step, rest)) = steps.split_first() else { return start };
    let next = match *step {
        Step::Key(key) => match key.parse::<usize>() {
            Ok(index) => quote!(#start.item(#index, #key)?),
            Err(_) => quote!(#start.get(#key)?),
        },
        Step::Lookup(key) => quote!(#start.lookup(#key)?),
        Step::Each => {
            let each = path(quote!(each), rest);
            return quote!(#start.map(cx, |each| Ok(#each))?);
        }
    };
    path(next, rest)
}

fn form(kind: Form, args: &[Reading<'_>]) -> TokenStream {
    let values: Vec<_> = args.iter().map(reading).collect();
    match (kind, &values[..]) {
        (Form::If, [branches @ .., otherwise]) => {
            let (conditions, results) = (branches.iter().step_by(2), branches.iter().skip(1).step_by(2));
            quote!((#(if #conditions.is_true() { #results } else)* { #otherwise }))
        }
        (Form::Coalesce, [earlier @ .., last]) => {
            quote!((#(if let value = #earlier && !value.is_null() { value } else)* { #last }))
        }
        (Form::IfMissing, [first, second]) => quote!((match #first { Value::Absent => #second, value => value })),
        (Form::Raw, [path]) => path.clone(),
        (Form::Translate, [value, table]) => quote!(#value.translate(cx, #table)?),
        (Form::And, _) => quote!(Value::Bool(#(#values.is_true())&&*)),
        (Form::Or, _) => quote!(Value::Bool(#(#values.is_true())||*)),
        (Form::Concat, _) => quote!(Value::Text(cx.concat(&[#(#values.to_text(cx).unwrap_or_default()),*]))),
        _ if args.iter().all(|arg| matches!(arg, Reading::Constant(_))) => quote!(Value::List(&[#(#values),*])),
        _ => quote!(cx.list(&[#(#values),*])),
    }
}
