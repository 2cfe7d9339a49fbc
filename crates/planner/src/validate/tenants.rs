//! Every read names its tenants.

use nitrox_language::{Error, Expr, Literal, Result};

use crate::catalog::Entity;
use crate::conditions::Comparison;
use crate::context::Planner;

/// Conditions that restrict each of an entity's tenant and required columns to listed values. A table cannot be
/// read without one, and only [`TenantFilter::take`] makes one.
#[derive(Clone)]
pub(crate) struct TenantFilter<'a> {
    conditions: Vec<Expr<'a>>,
    /// Whether the first of them are the caller's own tenants, whatever the query names.
    confines: bool,
}

impl<'a> TenantFilter<'a> {
    /// Starts with the caller's tenants, and moves the tenant conditions out of `filter`. Fails if the entity
    /// cannot be kept to the former, or a tenant column has neither.
    pub(super) fn take(planner: &Planner<'a>, entity: &Entity<'a>, filter: &mut Vec<Expr<'a>>) -> Result<Self> {
        let (arena, tenants) = (planner.arena, planner.context.reach.tenants.as_ref());
        let own = tenants.map(|tenants| tenants.of(arena, planner.catalog, entity)).transpose()?.unwrap_or_default();
        let mut conditions: Vec<_> = own.iter().map(|(column, values)| arena.restrict(column, values)).collect();
        let mut missing = Vec::new();
        for &column in entity.tenant_columns.iter().chain(entity.required_columns) {
            let numeric = entity.field(column).is_some_and(|field| field.ty.is_integer());
            let is_value = |value: &Expr<'_>| match value {
                Expr::Literal(Literal::Int(_)) => numeric,
                Expr::Literal(Literal::String(_)) => !numeric,
                _ => false,
            };
            let restricts = |condition: &mut Expr<'a>| {
                Comparison::of(*condition).is_some_and(|comparison| {
                    let choices = comparison.choices_for(Expr::Column(column));
                    choices.is_some_and(|values| values.iter().all(is_value))
                })
            };
            let before = conditions.len();
            conditions.extend(filter.extract_if(.., restricts));
            if conditions.len() == before && own.iter().all(|(known, _)| *known != column) {
                missing.push((column, if numeric { "1" } else { "'a'" }));
            }
        }
        let Some(&(first, example)) = missing.first() else {
            conditions.dedup();
            return Ok(Self { conditions, confines: tenants.is_some() });
        };
        let columns: Vec<_> = missing.iter().map(|(column, _)| *column).collect();
        let attempt = filter.iter().flat_map(|expr| expr.walk()).find(|node| *node == Expr::Column(first));
        Err(Error::new(format!("missing required conditions for {}", columns.join(", ")))
            .near(attempt.unwrap_or(Expr::NULL))
            .hint(format!("add `AND {first} = {example}` or `AND {first} IN (...)` to WHERE, outside any OR")))
    }

    /// With `others` in the place of the conditions on the columns of `tenant`, unless one of those rules it out.
    pub(crate) fn exchange(&self, tenant: &[(&str, Expr<'a>)], others: &[Expr<'a>]) -> Option<Self> {
        let mut conditions = others.to_vec();
        for &condition in &self.conditions {
            let comparison = Comparison::of(condition)?;
            match tenant.iter().find(|(column, _)| comparison.left == Expr::Column(column)) {
                Some((_, value)) if !comparison.operands().contains(value) => return None,
                Some(_) => {}
                None => conditions.push(condition),
            }
        }
        Some(Self { conditions, confines: self.confines })
    }

    pub(crate) fn conditions(&self) -> &[Expr<'a>] {
        &self.conditions
    }

    pub(crate) fn confines(&self) -> bool {
        self.confines
    }
}
