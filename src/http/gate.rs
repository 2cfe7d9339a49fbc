//! Finds out who sent a request, and refuses it unless they have the scope.

use hyper::{HeaderMap, Method, StatusCode, header};

use super::ApiError;
use crate::access::{self, Caller, Scope};
use crate::runtime;

pub(super) fn admit(method: &Method, headers: &HeaderMap, scope: Scope) -> Result<Caller, ApiError> {
    let policy = access::policy();
    let Some(tokens) = policy.tokens() else {
        let checked = headers.get(header::HOST).map(|host| policy.check_host(host.as_bytes(), method.is_safe()));
        return checked.transpose().map(|_| Caller::Trusted).map_err(ApiError::forbidden);
    };
    let unauthorized = |message| ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message);
    let credentials = super::text(headers, &header::AUTHORIZATION).and_then(|text| text.split_once(' '));
    let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return Err(unauthorized("send a token, as `Authorization: Bearer <token>`".to_owned()));
    };
    let grant = tokens.verify(token.trim(), runtime::now());
    let caller = Caller::Bearer(grant.map_err(|why| unauthorized(format!("the token is refused: {why}")))?);
    if !caller.may(scope) {
        return Err(ApiError::forbidden(format!("the token lacks the scope `{}`", scope.name())));
    }
    Ok(caller)
}
