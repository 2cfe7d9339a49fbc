//! A grant as the claims of a JWT. Nothing is allowed by leaving a claim out, so a misspelt one opens nothing.

use clap::ValueEnum;
use nitrox_planner::{Reach, Tenants};
use serde_json::{Map, Value, json};

use super::{Grant, Scope};

/// In the place of the datasets, or of the tenants.
pub(crate) const EVERY: &str = "*";
const AUDIENCE: &str = "nitrox";

impl Grant {
    pub(super) fn from_claims(claims: &Value) -> Result<Self, String> {
        if !claims["aud"].is_null() && one_or_many(&claims["aud"]).iter().all(|audience| audience != AUDIENCE) {
            return Err(format!("its `aud` is not `{AUDIENCE}`"));
        }
        let time = |name| {
            let seconds = claims[name].as_f64().map(|seconds| seconds as i64);
            seconds.ok_or_else(|| format!("its `{name}` must be a time in Unix seconds"))
        };
        let scopes = scopes(&claims["scope"])?;
        let reach = if scopes.contains(&Scope::Admin) {
            if ["dataset", "tenants"].iter().any(|name| !claims[name].is_null() && claims[name] != EVERY) {
                return Err("the scope `admin` cannot be kept to some datasets or tenants".to_owned());
            }
            Reach::ALL.clone()
        } else {
            Reach { datasets: datasets(&claims["dataset"])?, tenants: tenants(&claims["tenants"])? }
        };
        let starts = if claims["nbf"].is_null() { i64::MIN } else { time("nbf")? };
        Ok(Self { scopes, reach, starts, expires: time("exp")? })
    }

    pub(super) fn to_claims(&self) -> Value {
        let scopes: Vec<_> = self.scopes.iter().map(|scope| scope.name()).collect();
        json!({
            "scope": scopes.join(" "),
            "dataset": self.reach.datasets.as_ref().map_or(json!(EVERY), |names| json!(names)),
            "tenants": self.reach.tenants.as_ref().map_or(json!(EVERY), |tenants| json!(tenants.columns())),
            "exp": self.expires,
        })
    }
}

fn one_or_many(claim: &Value) -> &[Value] {
    claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice)
}

/// One or more texts.
fn names(claim: &Value) -> Option<Vec<&str>> {
    one_or_many(claim).iter().map(Value::as_str).collect::<Option<Vec<_>>>().filter(|names| !names.is_empty())
}

fn scopes(claim: &Value) -> Result<Vec<Scope>, String> {
    let parsed = |names: Vec<&str>| {
        names.iter().flat_map(|names| names.split(' ')).map(|name| Scope::from_str(name, false).ok()).collect()
    };
    names(claim).and_then(parsed).ok_or_else(|| {
        let known: Vec<_> = Scope::value_variants().iter().map(|scope| scope.name()).collect();
        format!("its `scope` must be one or more of `{}`, with spaces between", known.join("`, `"))
    })
}

fn datasets(claim: &Value) -> Result<Option<Vec<String>>, String> {
    let names = names(claim).ok_or_else(|| format!("its `dataset` must be a name, a list of names or \"{EVERY}\""))?;
    Ok((claim != EVERY).then(|| names.into_iter().map(str::to_owned).collect()))
}

fn tenants(claim: &Value) -> Result<Option<Tenants>, String> {
    if claim == EVERY {
        return Ok(None);
    }
    let wrong =
        || format!("its `tenants` must be \"{EVERY}\", or columns that each have one or more integers or texts");
    let mut pairs = Vec::new();
    for (column, values) in claim.as_object().into_iter().flat_map(Map::iter) {
        let values = Some(one_or_many(values)).filter(|values| !values.is_empty()).ok_or_else(wrong)?;
        for value in values {
            let number = value.as_number().filter(|number| !number.is_f64()).map(ToString::to_string);
            pairs.push((column.clone(), number.or(value.as_str().map(str::to_owned)).ok_or_else(wrong)?));
        }
    }
    Tenants::new(pairs).map(Some).ok_or_else(wrong)
}
