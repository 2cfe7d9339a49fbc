//! The record of what each stage did, which is kept only when it is asked for.

use crate::context::Planner;
use crate::sql;
use crate::validate::Draft;

#[derive(Debug)]
pub enum Step {
    /// A read as it stands after the rule of this name changed it.
    Rule(&'static str, String),
    /// A choice, and why it was made.
    Note(String),
}

impl Planner<'_> {
    /// Records `draft` if it differs from what was recorded last.
    pub(crate) fn observe(&self, rule: &'static str, draft: &Draft<'_>) {
        let Some(mut steps) = self.steps.as_ref().map(|steps| steps.borrow_mut()) else { return };
        let text = sql::describe(draft);
        let last = steps.iter().rev().find_map(|step| if let Step::Rule(_, text) = step { Some(text) } else { None });
        if last != Some(&text) {
            steps.push(Step::Rule(rule, text));
        }
    }

    pub(crate) fn note(&self, text: impl FnOnce() -> String) {
        if let Some(steps) = &self.steps {
            steps.borrow_mut().push(Step::Note(text()));
        }
    }
}
