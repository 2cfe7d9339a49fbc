//! The page at `/`, whose files are compiled in. It holds no data, so anyone may ask for it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::OnceLock;

use super::Response;
use hyper::StatusCode;
use hyper::header::{self, HeaderMap, HeaderValue};

/// Nothing is loaded from elsewhere or sent there, no other page frames this one, and no text becomes markup.
/// Browsers write `style` attributes as they edit text.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

pub(super) struct Asset {
    name: &'static str,
    text: &'static str,
    tag: OnceLock<HeaderValue>,
}

macro_rules! assets {
    ($($name:literal),* $(,)?) => {
        [$(Asset { name: $name, text: include_str!(concat!("../../playground/", $name)), tag: OnceLock::new() }),*]
    };
}

static ASSETS: [Asset; 19] = assets![
    "index.html",
    "icon.svg",
    "style.css",
    "src/api.js",
    "src/catalog.js",
    "src/chart.js",
    "src/dom.js",
    "src/editor.js",
    "src/main.js",
    "src/parameters.js",
    "src/query.js",
    "src/results.js",
    "src/series.js",
    "src/snql.js",
    "src/status.js",
    "vendor/LICENSES.txt",
    "vendor/codemirror.js",
    "vendor/uplot.css",
    "vendor/uplot.js",
];

pub(super) fn find(path: &str) -> Option<&'static Asset> {
    let name = if path == "/" { "index.html" } else { path.strip_prefix("/playground/")? };
    ASSETS.iter().find(|asset| asset.name == name)
}

impl Asset {
    pub(super) fn response(&self, request: &HeaderMap) -> Response {
        let tag = self.tag.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            self.text.hash(&mut hasher);
            HeaderValue::try_from(format!("\"{:016x}\"", hasher.finish())).expect("digits are fit for a header")
        });
        let is_held = request.get(header::IF_NONE_MATCH) == Some(tag);
        let (status, text) = if is_held { (StatusCode::NOT_MODIFIED, "") } else { (StatusCode::OK, self.text) };
        let mut response = super::reply::bare(status, text);
        let fixed = [
            (header::CONTENT_TYPE, self.content_type()),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // The files of two builds must not be mixed.
            (header::CACHE_CONTROL, "no-cache"),
        ];
        response.headers_mut().extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response.headers_mut().insert(header::ETAG, tag.clone());
        response
    }

    fn content_type(&self) -> &'static str {
        match self.name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/plain; charset=utf-8",
        }
    }
}
