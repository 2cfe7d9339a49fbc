//! Migrates several servers, one after another.

use std::time::Duration;

use anyhow::{Context, Result};

use super::step::Action;
use super::{Allowed, Node};
use crate::runtime::Stop;

/// A paused shard refuses a batch that the others have stored. If it were sent again after their rollups
/// had been filled, their new views would count it twice. Consumers try again well within this time.
const RETRIES: Duration = Duration::from_secs(10);

pub(crate) struct Nodes<'a>(pub(crate) Vec<Node<'a>>);

impl Nodes<'_> {
    /// Calls `show` with each step that a migration would consider now.
    pub(crate) async fn plan(&self, mut show: impl FnMut(&str)) -> Result<()> {
        for node in &self.0 {
            let steps = node.plan().await?;
            if self.0.len() > 1 && !steps.is_empty() {
                show(&format!("-- On {}\n", node.clickhouse.name()));
            }
            steps.iter().for_each(|step| show(&step.to_string()));
        }
        Ok(())
    }

    /// Changes no server if any needs a step that is not allowed or not possible.
    pub(crate) async fn migrate(&self, allowed: &Allowed, stop: &Stop, mut done: impl FnMut(&str)) -> Result<()> {
        if let [only] = &self.0[..] {
            return only.migrate(allowed, stop, done).await;
        }
        let (mut pauses, on) = (Vec::new(), |node: &Node<'_>| format!("on {}", node.clickhouse.name()));
        for node in &self.0 {
            let steps = node.check(allowed).await.with_context(|| on(node))?;
            pauses.push(!node.follows && steps.iter().any(|step| matches!(step.action, Action::Pause { .. })));
        }
        for (position, node) in self.0.iter().enumerate() {
            if pauses[position] && pauses[..position].contains(&true) {
                stop.sleep(RETRIES).await;
            }
            node.migrate(allowed, stop, |step| done(&self.label(node, step))).await.with_context(|| on(node))?;
        }
        Ok(())
    }

    pub(crate) async fn undo(&self, stop: &Stop, mut done: impl FnMut(&str)) -> Result<()> {
        for node in &self.0 {
            node.undo(stop, |step| done(&self.label(node, step))).await?;
        }
        Ok(())
    }

    fn label(&self, node: &Node<'_>, step: &str) -> String {
        if self.0.len() > 1 { format!("{}: {step}", node.clickhouse.name()) } else { step.to_owned() }
    }
}
