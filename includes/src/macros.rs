//! Every definition that each macro can have, anywhere in the program.

use std::collections::HashMap;
use std::rc::Rc;

use crate::directive::{Directive, Kind};
use crate::lex::{self, Token};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Macro {
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Vec<u8>>>,
    pub variadic: bool,
    pub body: Vec<Token>,
}

impl Macro {
    /// Parses what follows the name in a `#define`.
    fn parse(tokens: &[Token]) -> Option<Self> {
        let Some((_, rest)) = tokens.split_first().filter(|(first, _)| first.is("(") && !first.spaced) else {
            return Some(Self { parameters: None, variadic: false, body: tokens.to_vec() });
        };
        let close = rest.iter().position(|token| token.is(")"))?;
        let list = &rest[..close];
        let parameters = list
            .split(|token| token.is(","))
            .filter_map(<[Token]>::first)
            .map(|name| if name.is("...") { b"__VA_ARGS__".to_vec() } else { name.text.clone() });
        Some(Self {
            parameters: Some(parameters.collect()),
            variadic: list.last().is_some_and(|token| token.is("...")),
            body: rest[close + 1..].to_vec(),
        })
    }

    pub fn parameter(&self, token: &Token) -> Option<usize> {
        self.parameters.as_ref()?.iter().position(|name| *name == token.text)
    }

    /// Whether this is the portable wrapper `#define HAS_INCLUDE(name) __has_include(name)`.
    fn wraps_has_include(&self) -> bool {
        let mut words = self.body.iter().filter(|token| !token.is("(") && !token.is(")"));
        words.next().is_some_and(|token| token.is("__has_include"))
            && words.next().is_some_and(|token| self.parameter(token) == Some(0))
            && words.next().is_none()
    }
}

/// `None` is "not defined".
pub type Definition = Option<Rc<Macro>>;

/// A definition, and the number that stands for it in the rewritten program. What holds before the first
/// line has number 0.
#[derive(Clone)]
pub struct State {
    pub number: usize,
    pub definition: Definition,
}

#[derive(Default)]
pub struct Macros {
    states: HashMap<Vec<u8>, Vec<State>>,
    numbers: HashMap<(Vec<u8>, Definition), usize>,
}

impl Macros {
    /// Applies a `-D`, given the ways to read its `NAME[=BODY]`, the likeliest first.
    pub fn predefine(&mut self, readings: &[Vec<u8>]) {
        let mut defined: Option<(Vec<u8>, Vec<State>)> = None;
        for reading in readings {
            let mut halves = reading.splitn(2, |&byte| byte == b'=');
            let line = [halves.next().unwrap_or_default(), b" ", halves.next().unwrap_or(b"1")].concat();
            if let [name, rest @ ..] = lex::tokenize(&line).as_slice()
                && name.is_identifier()
            {
                let state = State { number: 0, definition: Macro::parse(rest).map(Rc::new) };
                defined.get_or_insert_with(|| (name.text.clone(), Vec::new())).1.push(state);
            }
        }
        self.states.extend(defined);
    }

    /// Applies a `-U`.
    pub fn forget(&mut self, name: &[u8]) {
        self.states.remove(name);
    }

    /// Records a `#define` or an `#undef` as one more state that its macro can be in.
    pub fn record(&mut self, directive: &Directive) {
        let (Kind::Define | Kind::Undef, Some(name)) = (directive.kind, directive.macro_name()) else {
            return;
        };
        let undefined = || vec![State { number: 0, definition: None }];
        let states = self.states.entry(name.to_vec()).or_insert_with(undefined);
        let definition = definition(directive);
        self.numbers.entry((name.to_vec(), definition.clone())).or_insert_with(|| {
            if definition.is_none() && states.first().is_some_and(|first| first.definition.is_none()) {
                return 0;
            }
            let number = states.len();
            states.push(State { number, definition });
            number
        });
    }

    pub fn states(&self, name: &[u8]) -> &[State] {
        self.states.get(name).map_or(&[], Vec::as_slice)
    }

    /// The number of the state that a recorded directive leaves its macro in.
    pub fn number(&self, directive: &Directive) -> Option<usize> {
        self.numbers.get(&(directive.macro_name()?.to_vec(), definition(directive))).copied()
    }

    /// Whether `name(...)` can ask if a file exists.
    pub fn is_probe(&self, name: &Token) -> bool {
        let wraps = |state: &State| state.definition.as_ref().is_some_and(|it| it.wraps_has_include());
        name.is("__has_include") || name.is("__has_include_next") || self.states(&name.text).iter().any(wraps)
    }
}

/// What a `#define` or an `#undef` makes of its macro.
pub fn definition(directive: &Directive) -> Definition {
    let (_, rest) = directive.tokens.split_first().filter(|_| directive.kind == Kind::Define)?;
    Macro::parse(rest).map(Rc::new)
}
