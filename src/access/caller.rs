//! Who sent a request, and what they may do.

use std::sync::Arc;

use clap::ValueEnum;
use nitrox_planner::{Reach, Tenants};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Scope {
    /// Run and explain queries
    Query,
    /// Post messages
    Ingest,
    /// Create, list, follow and delete subscriptions
    Subscribe,
    /// Delete rows
    Delete,
    /// Everything, for every dataset and tenant
    Admin,
}

impl Scope {
    pub(crate) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

/// What a token says.
#[derive(Debug)]
pub(crate) struct Grant {
    pub(crate) scopes: Vec<Scope>,
    pub(crate) reach: Reach,
    /// Unix seconds, like `expires`.
    pub(crate) starts: i64,
    pub(crate) expires: i64,
}

#[derive(Clone)]
pub(crate) enum Caller {
    /// The operator at the command line, or anyone where there is no token secret.
    Trusted,
    Bearer(Arc<Grant>),
}

impl Caller {
    pub(crate) fn may(&self, scope: Scope) -> bool {
        match self {
            Self::Trusted => true,
            Self::Bearer(grant) => grant.scopes.iter().any(|held| [scope, Scope::Admin].contains(held)),
        }
    }

    pub(crate) fn reach(&self) -> &Reach {
        match self {
            Self::Trusted => Reach::ALL,
            Self::Bearer(grant) => &grant.reach,
        }
    }

    /// Those of a tenant's token. Unlike what a request says of itself, they can be believed.
    pub(crate) fn tenants(&self) -> Option<&Tenants> {
        self.reach().tenants.as_ref()
    }

    /// Unix seconds.
    pub(crate) fn expires(&self) -> Option<i64> {
        if let Self::Bearer(grant) = self { Some(grant.expires) } else { None }
    }
}
