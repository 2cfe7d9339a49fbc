//! One change, with its statements and its risk.

use std::fmt;

use super::fill::Fill;

pub(crate) struct Step<'a> {
    /// Such as `add index t.i`.
    pub(super) what: String,
    pub(super) action: Action<'a>,
    pub(super) risk: Risk,
    /// What `--allow` calls it.
    name: String,
    /// An adopted table works without it, so it is taken only on request.
    is_optional: bool,
    /// A query that must succeed before any step is taken.
    pub(super) trial: Option<String>,
}

pub(super) enum Action<'a> {
    Execute(Vec<String>),
    /// Waits until every process has noticed that a rollup is to serve no query.
    Outlast,
    Pause {
        table: &'a str,
        resume: String,
    },
    Fill(Box<Fill<'a>>),
    Resume(String),
}

pub(super) enum Risk {
    Safe,
    /// Says what is lost.
    Loses(String),
    /// Says why, and what to do instead.
    Impossible(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Take,
    Leave,
    /// No step at all is taken.
    Refuse,
}

/// The steps that the operator has agreed to.
#[derive(Clone, Default, clap::Args)]
pub(crate) struct Allowed {
    /// Take a step that loses data or changes an adopted table. `migrate --plan` gives its name
    #[arg(long = "allow", value_name = "STEP", value_delimiter = ',')]
    names: Vec<String>,
}

impl<'a> Step<'a> {
    pub(super) fn new(what: String, action: Action<'a>) -> Self {
        Self { what, action, risk: Risk::Safe, name: String::new(), is_optional: false, trial: None }
    }

    pub(super) fn sql(what: String, sql: String) -> Self {
        Self::new(what, Action::Execute(vec![sql]))
    }

    pub(super) fn impossible(what: String, why: String) -> Self {
        Self { risk: Risk::Impossible(why), ..Self::new(what, Action::Execute(Vec::new())) }
    }

    pub(super) fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub(super) fn losing(self, loss: Option<String>) -> Self {
        Self { risk: loss.map_or(self.risk, Risk::Loses), ..self }
    }

    pub(super) fn optional(self, is_optional: bool) -> Self {
        Self { is_optional, ..self }
    }

    pub(super) fn verdict(&self, allowed: &Allowed) -> Verdict {
        match self.risk {
            Risk::Safe if !self.is_optional => Verdict::Take,
            Risk::Safe | Risk::Loses(_) if allowed.names.contains(&self.name) => Verdict::Take,
            _ if self.is_optional => Verdict::Leave,
            _ => Verdict::Refuse,
        }
    }
}

/// Its risk, what it does, and its statements.
impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, name, .. } = self;
        let adopted = if self.is_optional { "adopted, so left as it is; " } else { "" };
        match &self.risk {
            Risk::Safe if self.is_optional => writeln!(f, "-- [{adopted}safe with --allow {name}] {what}")?,
            Risk::Safe => writeln!(f, "-- [safe] {what}")?,
            Risk::Loses(loss) => writeln!(f, "-- [{adopted}loses data, needs --allow {name}] {what}: {loss}")?,
            Risk::Impossible(why) => writeln!(f, "-- [{adopted}not possible in place] {what}: {why}")?,
        }
        match &self.action {
            Action::Execute(statements) => statements.iter().try_for_each(|sql| writeln!(f, "{sql};")),
            Action::Outlast => Ok(()),
            Action::Pause { table, .. } => writeln!(f, "{};", super::pause::pause(table)),
            Action::Fill(fill) => fill.fmt(f),
            Action::Resume(sql) => writeln!(f, "{sql};"),
        }
    }
}
