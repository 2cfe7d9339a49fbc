//! The `datasets!` macro: checked definitions in, Rust out. Every check is in `nitrox-model`.

mod constant;
mod decoder;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, path};

use nitrox_language::Arena;
use nitrox_model::decoder::Decoder;
use nitrox_model::{Model, Sources};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use self::constant::Constant;

/// Compiles the definitions in the folder that `build.rs` names into a `nitrox::Datasets`.
#[proc_macro]
pub fn datasets(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse_macro_input!(input as syn::parse::Nothing);
    compile().unwrap_or_else(|mistakes| quote!({ #(compile_error!(#mistakes));* })).into()
}

fn compile() -> Result<TokenStream, Vec<String>> {
    let folder = env::var_os("NITROX_DATASETS_FOLDER")
        .ok_or_else(|| vec!["`datasets!()` needs the `build.rs` that `nitrox new` writes".to_owned()])?;
    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(folder);
    // From where Cargo runs the compiler, paths in messages are as short as the compiler's own.
    let folder = env::current_dir().ok().and_then(|here| folder.strip_prefix(here).ok()).unwrap_or(&folder);
    let sources = Sources::read(folder).map_err(|error| vec![error.to_string()])?;
    let arena = Arena::default();
    let model = nitrox_model::check(&arena, &sources).map_err(|report| report.mistakes().to_vec())?;
    Ok(emit(&model))
}

fn emit(model: &Model<'_>) -> TokenStream {
    let catalog = model.catalog.tokens();
    let hooks = model.hook_files.iter().enumerate().map(|(index, file)| {
        let (module, file) = (hook_module(index), absolute(file));
        quote!(#[path = #file] mod #module;)
    });
    let writers = model.decoders.iter().map(|spec| {
        let Decoder { storage, topics, consumer_group, message_schema, tenants_message_schema, .. } = spec;
        let decoder = decoder::emit(spec);
        let fingerprint = fingerprint(&decoder, model);
        let fields = spec.fields();
        let (commit_log, dead_letter_topic) = (spec.commit_log.tokens(), spec.dead_letter_topic.tokens());
        let (replacer, deletes, outlives_ceiling) =
            (decoder::replacer(spec), spec.deletes.tokens(), spec.outlives_ceiling);
        let demo = spec.demo.map(absolute).map_or(quote!(""), |file| quote!(include_str!(#file)));
        quote!(::nitrox::Writer {
            storage: &CATALOG.storages[#storage],
            new_decoder: || #decoder,
            fingerprint: #fingerprint,
            fields: #fields,
            topics: &[#(#topics),*],
            consumer_group: #consumer_group,
            commit_log: #commit_log,
            dead_letter_topic: #dead_letter_topic,
            demo: #demo,
            replacer: #replacer,
            deletes: #deletes,
            outlives_ceiling: #outlives_ceiling,
            message_schema: #message_schema,
            tenants_message_schema: #tenants_message_schema,
        })
    });
    let demo_queries = model.demo_queries.iter().map(|file| absolute(file));
    quote!({
        #(#hooks)*
        #[allow(unused, clippy::all)]
        static DATASETS: ::nitrox::Datasets = {
            use ::nitrox::generated::*;
            static CATALOG: Catalog<'static> = #catalog;
            ::nitrox::Datasets {
                package: env!("CARGO_PKG_NAME"),
                catalog: &CATALOG,
                writers: &[#(#writers),*],
                demo_queries: &[#(include_str!(#demo_queries)),*],
            }
        };
        &DATASETS
    })
}

/// Of the decoder's code, the hooks that it may call, and the release whose rules it follows.
fn fingerprint(decoder: &TokenStream, model: &Model<'_>) -> String {
    let hooks: Vec<_> = model.hook_files.iter().map(|file| fs::read(file).ok()).collect();
    let mut hasher = DefaultHasher::new();
    (decoder.to_string(), hooks, env!("CARGO_PKG_VERSION")).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn hook_module(index: usize) -> syn::Ident {
    format_ident!("hooks_{index}")
}

fn absolute(file: &Path) -> String {
    path::absolute(file).unwrap_or_else(|_| file.to_owned()).display().to_string()
}
