//! The expression tree, and the only code that knows how to walk it.
//!
//! Walks take `dyn` closures: one copy stays in the processor's cache, and a copy for each rule would not.

use std::hash::{Hash, Hasher};
use std::ptr;

use crate::{Arena, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr<'a> {
    Literal(Literal<'a>),
    Column(&'a str),
    Subscript(&'a Subscript<'a>),
    /// Operators are calls too: `a + 1` is `plus(a, 1)`.
    Call(&'a Call<'a>),
    Lambda(&'a Lambda<'a>),
    /// A name bound by an enclosing lambda.
    Variable(&'a str),
    /// Only the parser makes these; resolving a query removes them.
    Aliased(&'a Aliased<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal<'a> {
    Null,
    Bool(bool),
    Int(i128),
    Float(Real),
    String(&'a str),
    /// Unix seconds.
    DateTime(i64),
}

/// A finite float that is compared by its bits, so that trees can be keys.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subscript<'a> {
    pub column: &'a str,
    pub key: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call<'a> {
    pub name: &'a str,
    /// The first list of `quantile(0.9)(duration)`.
    pub parameters: Option<&'a [Expr<'a>]>,
    pub args: &'a [Expr<'a>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lambda<'a> {
    pub variables: &'a [&'a str],
    pub body: Expr<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Aliased<'a> {
    pub expr: Expr<'a>,
    pub alias: &'a str,
}

/// Gives a node's replacement, if it has one.
type Rule<'r, 'a> = dyn FnMut(Expr<'a>) -> Result<Option<Expr<'a>>> + 'r;

impl Subscript<'_> {
    /// Whether `key` can stand between the brackets.
    pub(crate) fn is_key(key: &str) -> bool {
        !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | ':' | '-'))
    }
}

impl<'a> Expr<'a> {
    pub const NULL: Self = Self::Literal(Literal::Null);
    /// The zone's name shows in the types of results, so it is the one that Snuba uses.
    pub const UTC: Self = Self::string("Universal");

    pub fn int(value: impl Into<i128>) -> Self {
        Self::Literal(Literal::Int(value.into()))
    }

    pub const fn string(value: &'a str) -> Self {
        Self::Literal(Literal::String(value))
    }

    pub const fn datetime(seconds: i64) -> Self {
        Self::Literal(Literal::DateTime(seconds))
    }

    /// The name and arguments of a call without parameters, for use in patterns.
    pub fn call(self) -> Option<(&'a str, &'a [Self])> {
        match self {
            Self::Call(Call { name, parameters: None, args }) => Some((name, args)),
            _ => None,
        }
    }

    /// The items of `tuple(...)` or `array(...)`.
    pub fn list(self) -> Option<&'a [Self]> {
        match self.call() {
            Some(("tuple" | "array", items)) => Some(items),
            _ => None,
        }
    }

    pub fn as_int(self) -> Option<i128> {
        match self {
            Self::Literal(Literal::Int(value)) => Some(value),
            _ => None,
        }
    }

    pub fn as_str(self) -> Option<&'a str> {
        match self {
            Self::Literal(Literal::String(value)) => Some(value),
            _ => None,
        }
    }

    pub fn as_datetime(self) -> Option<i64> {
        match self {
            Self::Literal(Literal::DateTime(seconds)) => Some(seconds),
            _ => None,
        }
    }

    /// The column that this node itself names, subscripted or not.
    pub fn column(self) -> Option<&'a str> {
        match self {
            Self::Column(name) | Self::Subscript(&Subscript { column: name, .. }) => Some(name),
            _ => None,
        }
    }

    /// The text by which the node was written, where it keeps any.
    pub fn spelling(self) -> Option<&'a str> {
        match self {
            Self::Call(call) => Some(call.name),
            Self::Variable(name) => Some(name),
            other => other.column().or(other.as_str()),
        }
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        let (first, second): (&[Self], &[Self]) = match self {
            Self::Call(call) => (call.parameters.unwrap_or_default(), call.args),
            Self::Lambda(Lambda { body: inner, .. }) | Self::Aliased(Aliased { expr: inner, .. }) => {
                (std::slice::from_ref(inner), &[])
            }
            _ => (&[], &[]),
        };
        first.iter().chain(second).copied()
    }

    /// Every node, each before its children.
    pub fn walk(self) -> impl Iterator<Item = Self> {
        // The stack stays unallocated for a leaf, which most expressions are.
        let (mut first, mut stack) = (Some(self), Vec::new());
        std::iter::from_fn(move || {
            let node = first.take().or_else(|| stack.pop())?;
            stack.extend(node.children().rev());
            Some(node)
        })
    }

    /// Whether `test` holds for any node.
    pub fn any(self, test: &dyn Fn(Self) -> bool) -> bool {
        self.find(test).is_some()
    }

    /// The first node for which `test` holds.
    pub fn find(self, test: &dyn Fn(Self) -> bool) -> Option<Self> {
        if test(self) { Some(self) } else { self.children().find_map(|child| child.find(test)) }
    }

    /// Visits every node, each before its children, until `visit` fails.
    pub fn try_walk(self, visit: &mut dyn FnMut(Self) -> Result<()>) -> Result<()> {
        visit(self)?;
        self.children().try_for_each(|child| child.try_walk(visit))
    }

    /// The columns and subscripts in it, in order and with repeats.
    pub fn columns(self) -> impl Iterator<Item = Self> {
        self.walk().filter(|node| node.column().is_some())
    }

    pub fn has_columns(self) -> bool {
        self.any(&|node| node.column().is_some())
    }

    /// The node with `name` in the place of the column that it names.
    #[must_use]
    pub fn renamed(self, arena: &'a Arena, name: &'a str) -> Self {
        match self {
            Self::Subscript(subscript) => arena.subscript(name, subscript.key),
            _ => Self::Column(name),
        }
    }

    /// Fails on a variable that is bound neither by a lambda around it nor in `bound`.
    pub fn check_variables(self, bound: &[&[&'a str]]) -> Result<()> {
        match self {
            Self::Variable(name) if !bound.iter().any(|names| names.contains(&name)) => {
                Err(Error::new(format!("no lambda defines the variable `{name}`")).at(name))
            }
            Self::Lambda(lambda) => lambda.body.check_variables(&[bound, &[lambda.variables]].concat()),
            _ => self.children().try_for_each(|child| child.check_variables(bound)),
        }
    }

    /// The node with `rewrite` applied to each child but its literals. Allocates only if a child changes.
    pub fn map_children(self, arena: &'a Arena, mut rewrite: impl FnMut(Self) -> Result<Self>) -> Result<Self> {
        let changed = self.rebuilt(arena, &mut |child| Ok(Some(rewrite(child)?).filter(|new| !new.is(child))))?;
        Ok(changed.unwrap_or(self))
    }

    /// Rewrites from the leaves up. What `rule` returns is not visited again, and nor are literal children, which
    /// are most of a long query.
    pub fn transform_up(self, arena: &'a Arena, rule: &mut Rule<'_, 'a>) -> Result<Self> {
        Ok(self.up(arena, rule)?.unwrap_or(self))
    }

    /// Rewrites from the root down, and enters neither what `rule` returns nor literal children.
    pub fn transform_down(self, arena: &'a Arena, rule: &mut Rule<'_, 'a>) -> Result<Self> {
        Ok(self.down(arena, rule)?.unwrap_or(self))
    }

    /// Replaces a string, or each one among the items of a list.
    pub fn map_strings(self, arena: &'a Arena, replace: &dyn Fn(&'a str) -> Result<Self>) -> Result<Self> {
        let one = |item: &Self| item.as_str().map_or(Ok(*item), replace);
        match self.call().zip(self.list()) {
            Some(((name, _), items)) => {
                let args = arena.alloc_slice_try_fill_iter(items.iter().map(one))?;
                Ok(Self::Call(arena.alloc(Call { name, parameters: None, args })))
            }
            None => one(&self),
        }
    }

    fn up(self, arena: &'a Arena, rule: &mut Rule<'_, 'a>) -> Result<Option<Self>> {
        let changed = self.rebuilt(arena, &mut |child| child.up(arena, rule))?;
        Ok(rule(changed.unwrap_or(self))?.or(changed))
    }

    fn down(self, arena: &'a Arena, rule: &mut Rule<'_, 'a>) -> Result<Option<Self>> {
        match rule(self)? {
            None => self.rebuilt(arena, &mut |child| child.down(arena, rule)),
            replacement => Ok(replacement),
        }
    }

    /// `None` if `rule` replaces no child.
    #[inline(never)]
    fn rebuilt(self, arena: &'a Arena, rule: &mut Rule<'_, 'a>) -> Result<Option<Self>> {
        Ok(match self {
            Self::Call(call) => {
                let parameters = call.parameters.map(|items| replaced(arena, items, rule)).transpose()?.flatten();
                let args = replaced(arena, call.args, rule)?;
                (parameters.is_some() || args.is_some()).then(|| {
                    let (parameters, args) = (parameters.or(call.parameters), args.unwrap_or(call.args));
                    Self::Call(arena.alloc(Call { name: call.name, parameters, args }))
                })
            }
            Self::Lambda(lambda) => {
                rule(lambda.body)?.map(|body| Self::Lambda(arena.alloc(Lambda { body, ..*lambda })))
            }
            Self::Aliased(aliased) => {
                rule(aliased.expr)?.map(|expr| Self::Aliased(arena.alloc(Aliased { expr, ..*aliased })))
            }
            _ => None,
        })
    }

    /// Equality that does not descend: false for equal trees built separately.
    fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Call(a), Self::Call(b)) => ptr::eq(a, b),
            (Self::Lambda(a), Self::Lambda(b)) => ptr::eq(a, b),
            (Self::Aliased(a), Self::Aliased(b)) => ptr::eq(a, b),
            _ => self == other,
        }
    }
}

/// `None` if `rule` replaces no item.
fn replaced<'a>(arena: &'a Arena, items: &'a [Expr<'a>], rule: &mut Rule<'_, 'a>) -> Result<Option<&'a [Expr<'a>]>> {
    let mut changed: Option<&mut [Expr<'a>]> = None;
    for (index, item) in items.iter().enumerate().filter(|(_, item)| !matches!(item, Expr::Literal(_))) {
        if let Some(new) = rule(*item)? {
            changed.get_or_insert_with(|| arena.alloc_slice_copy(items))[index] = new;
        }
    }
    Ok(changed.map(|items| &*items))
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}
