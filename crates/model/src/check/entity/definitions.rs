//! An entity's own columns and functions. Each is expanded here, once, until it names nothing but
//! the storage's columns and ClickHouse's functions.

use nitrox_language::{Error, Expr, Lambda, Result, Subscript};
use nitrox_planner::catalog::Function;
use nitrox_planner::substitute;

use crate::check::expression::{self, Scope};
use crate::check::inference;
use crate::source::At;

/// The most nodes that one definition may expand to. Definitions that each use the last one twice
/// grow without bound.
const MAX_NODES: usize = 10_000;

/// What a definition defines.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Name<'a> {
    Column(&'a str),
    Key(Subscript<'a>),
    /// A function with its parameters and arguments.
    Function(&'a str, Option<&'a [&'a str]>, &'a [&'a str]),
}

#[derive(Clone, Copy)]
enum State<'a> {
    Written,
    Expanding,
    Expanded(Option<Expr<'a>>),
}

struct Definition<'a> {
    name: Name<'a>,
    text: &'a str,
    at: At<'a>,
    state: State<'a>,
}

pub(super) struct Definitions<'a> {
    scope: Scope<'a, 'a>,
    items: Vec<Definition<'a>>,
}

impl<'a> Name<'a> {
    /// Reads the key of a definition: `name`, `name[key]`, `name(args)` or `name(parameters)(args)`.
    pub(super) fn parse(scope: Scope<'a, 'a>, at: At<'a>, key: &'a str) -> Option<Self> {
        let names = |list: &'a [Expr<'a>]| {
            let names = list.iter().map(|item| if let Expr::Column(name) = item { Some(*name) } else { None });
            names.collect::<Option<Vec<_>>>().map(|names| scope.cx.arena.slice(&names))
        };
        let name = match expression::parse(scope.cx, at, key)? {
            Expr::Column(name) => Some(Self::Column(name)),
            Expr::Subscript(subscript) => Some(Self::Key(*subscript)),
            Expr::Call(call) => (call.parameters.map_or(Some(None), |list| names(list).map(Some)))
                .zip(names(call.args))
                .map(|(parameters, args)| Self::Function(call.name, parameters, args)),
            _ => None,
        };
        at.check(
            key,
            name.ok_or_else(|| Error::new("expected a name, or a function's name with the names of its arguments")),
        )
    }

    pub(super) fn function(self, body: Expr<'a>) -> Option<Function<'a>> {
        let Self::Function(name, parameters, args) = self else { return None };
        Some(Function { name, parameters, args, demands: &[], body })
    }

    /// Whether `node` is a use of what this names.
    fn matches(self, node: Expr<'a>) -> bool {
        match (self, node) {
            (Self::Column(name), Expr::Column(used)) => name == used,
            (Self::Key(key), Expr::Subscript(used)) => key == *used,
            (_, Expr::Call(call)) => self.function(node).is_some_and(|function| function.accepts(call)),
            _ => false,
        }
    }

    fn word(self) -> &'a str {
        match self {
            Self::Column(name) | Self::Key(Subscript { column: name, .. }) | Self::Function(name, ..) => name,
        }
    }

    /// Whether a definition of this takes the place of one of `other`.
    fn replaces(self, other: Self) -> bool {
        match (self, other) {
            (Self::Function(name, parameters, args), Self::Function(other, other_parameters, other_args)) => {
                (name, parameters.map(<[_]>::len), args.len())
                    == (other, other_parameters.map(<[_]>::len), other_args.len())
            }
            _ => self == other,
        }
    }
}

impl<'a> Definitions<'a> {
    pub(super) fn new(scope: Scope<'a, 'a>) -> Self {
        Self { scope, items: Vec::new() }
    }

    /// Adds a definition, in the place of any earlier one of the same name.
    pub(super) fn add(&mut self, name: Name<'a>, text: &'a str, at: At<'a>) {
        self.items.retain(|earlier| !name.replaces(earlier.name));
        self.items.push(Definition { name, text, at, state: State::Written });
    }

    /// Every definition that has no mistake, expanded.
    pub(super) fn expand_all(mut self) -> Vec<(Name<'a>, Expr<'a>)> {
        (0..self.items.len()).filter_map(|index| Some((self.items[index].name, self.expand(index)?))).collect()
    }

    fn expand(&mut self, index: usize) -> Option<Expr<'a>> {
        if let State::Expanded(expr) = self.items[index].state {
            return expr;
        }
        self.items[index].state = State::Expanding;
        let Definition { text, at, .. } = self.items[index];
        let (scope, mut sound) = (self.scope, true);
        let expanded = expression::parse(scope.cx, at, text).and_then(|parsed| {
            let expanded = parsed.transform_up(scope.cx.arena, &mut |node| {
                let replacement = at.check(text, self.replace(index, node)).flatten();
                sound &= replacement.is_some();
                Ok(replacement)
            });
            let checked = expanded.and_then(|expr| match expr.walk().nth(MAX_NODES) {
                Some(_) => Err(Error::new(format!("this expands to more than {MAX_NODES} terms"))),
                None => inference::check(expr, &|node| scope.type_of(node)).map(|()| expr),
            });
            at.check(text, checked).filter(|_| sound)
        });
        self.items[index].state = State::Expanded(expanded);
        expanded
    }

    /// What stands for `node` in the definition at `index`. `None` if it uses one with a mistake.
    fn replace(&mut self, index: usize, node: Expr<'a>) -> Result<Option<Expr<'a>>> {
        let (cx, own) = (self.scope.cx, self.items[index].name);
        // The variables of a definition get names that no query and no other definition can have,
        // so that they capture nothing when it is put among those of others.
        let variable = |name: &str| cx.format(format_args!("`{index}`{name}"));
        match (node, own) {
            (Expr::Variable(name), _) => return Ok(Some(Expr::Variable(variable(name)))),
            (Expr::Lambda(Lambda { variables, body }), _) => {
                let variables: Vec<_> = variables.iter().map(|name| variable(name)).collect();
                return Ok(Some(cx.arena.lambda(&variables, *body)));
            }
            (Expr::Column(name), Name::Function(_, parameters, args))
                if args.iter().chain(parameters.unwrap_or_default()).any(|bound| *bound == name) =>
            {
                return Ok(Some(Expr::Variable(name)));
            }
            _ => {}
        }
        let used = (0..self.items.len()).find(|other| *other != index && self.items[*other].name.matches(node));
        let Some(used) = used else { return self.check_stored(node).map(Some) };
        let name = self.items[used].name;
        if matches!(self.items[used].state, State::Expanding) {
            let message = format!("`{}` and `{}` are defined by one another, in a cycle", own.word(), name.word());
            return Err(Error::new(message).at(node.spelling().unwrap_or_default()));
        }
        let Some(body) = self.expand(used) else { return Ok(None) };
        match (name.function(body), node) {
            (Some(function), Expr::Call(call)) => substitute(cx.arena, &function, call).map(Some),
            _ => Ok(Some(body)),
        }
    }

    /// Checks a node that no definition accounts for.
    fn check_stored(&self, node: Expr<'a>) -> Result<Expr<'a>> {
        let defined = |functions: bool| {
            let names = self.items.iter().map(|item| item.name);
            names.filter(move |name| matches!(name, Name::Function(..)) == functions).map(Name::word)
        };
        if let Some(name) = node.column().filter(|name| self.scope.column(name).is_err()) {
            return Err(self.scope.unknown(name, defined(false).filter(|defined| *defined != name)));
        }
        self.scope.reference(node)?;
        Ok(expression::builtin(self.scope.cx, node, defined(true))?.unwrap_or(node))
    }
}
