//! What can keep a consumer from taking its next step.

use std::fmt::Display;

use rdkafka::error::{KafkaError, RDKafkaErrorCode};

use crate::clickhouse;

/// Why a consumer drops what it is doing. What is committed always says how to go on.
pub(super) enum Interrupt {
    /// The partitions or their offsets have changed.
    StartOver,
    Stopped,
    Fatal(anyhow::Error),
}

pub(super) type Step<T> = Result<T, Interrupt>;

/// Why one try at something did not succeed.
pub(super) enum Setback {
    Interrupt(Interrupt),
    Failure {
        server: &'static str,
        code: i32,
        reason: String,
    },
    /// The group is rebalancing, which is nothing to report.
    Rebalancing,
}

impl From<Interrupt> for Setback {
    fn from(interrupt: Interrupt) -> Self {
        Self::Interrupt(interrupt)
    }
}

impl From<clickhouse::Error> for Setback {
    fn from(error: clickhouse::Error) -> Self {
        Self::Failure { server: "clickhouse", code: error.code, reason: error.to_string() }
    }
}

impl From<KafkaError> for Setback {
    fn from(error: KafkaError) -> Self {
        use RDKafkaErrorCode::{AssignmentLost, IllegalGeneration, RebalanceInProgress, UnknownMemberId};
        match error.rdkafka_error_code() {
            Some(AssignmentLost | IllegalGeneration | RebalanceInProgress | UnknownMemberId) => Self::Rebalancing,
            _ => Self::kafka(error),
        }
    }
}

impl Setback {
    pub(super) fn kafka(reason: impl Display) -> Self {
        Self::Failure { server: "kafka", code: 0, reason: reason.to_string() }
    }
}
