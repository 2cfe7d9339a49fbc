//! The Rust functions that `from` can call: the built-in ones, and those of each `hooks.rs`.

use nitrox_language::Error;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{FnArg, Item, ItemFn, Type, Visibility};

use super::Checker;
use crate::decoder::{Callee, Function};

pub(super) fn signatures(cx: Checker<'_>) -> Vec<Function<'_>> {
    let builtins = nitrox_decode::functions::SOURCES.iter().flat_map(|text| public_functions(text).unwrap_or_default());
    let mut functions: Vec<_> = builtins.map(|item| signature(cx, &item, Callee::Builtin)).collect();
    for (index, file) in cx.sources.hooks.iter().enumerate() {
        let items = public_functions(&file.text).unwrap_or_else(|error| {
            file.report(error.span().byte_range(), &Error::new(format!("not Rust: {error}")));
            Vec::new()
        });
        for item in items {
            let hook = signature(cx, &item, Callee::Hook(index));
            if functions.iter().any(|other| other.name == hook.name) {
                let taken = Error::new(format!("a function or another hook is named `{}` already", hook.name));
                file.report(item.sig.ident.span().byte_range(), &taken);
            }
            if item.sig.asyncness.is_some() {
                file.report(item.sig.asyncness.span().byte_range(), &Error::new("a hook cannot be async"));
            }
            functions.push(hook);
        }
    }
    functions
}

/// Whether a file that is not Rust may hold the hook `name`. Calls of it are then not reported.
pub(super) fn may_define(cx: Checker<'_>, name: &str) -> bool {
    (cx.sources.hooks.iter())
        .any(|file| file.text.contains(&format!("fn {name}")) && public_functions(&file.text).is_err())
}

fn public_functions(source: &str) -> syn::Result<Vec<ItemFn>> {
    let functions = syn::parse_file(source)?.items.into_iter().filter_map(|item| match item {
        Item::Fn(function) if !matches!(function.vis, Visibility::Inherited) => Some(function),
        _ => None,
    });
    Ok(functions.collect())
}

fn signature<'a>(cx: Checker<'a>, item: &ItemFn, callee: Callee) -> Function<'a> {
    let takes_context = item.sig.inputs.first().is_some_and(is_context);
    Function {
        name: cx.arena.text(&item.sig.ident.unraw().to_string()),
        callee,
        takes_context,
        arity: item.sig.inputs.len() - usize::from(takes_context),
    }
}

fn is_context(parameter: &FnArg) -> bool {
    let FnArg::Typed(parameter) = parameter else { return false };
    let Type::Reference(reference) = &*parameter.ty else { return false };
    matches!(&*reference.elem, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "Context"))
}
