//! The file names that the operand of an `#include` or a `__has_include` can stand for.

use std::rc::Rc;

use crate::directive::{self, Directive};
use crate::error::{Error, MAX_COMBINATIONS, lossy};
use crate::expand::{Expander, Stop};
use crate::lex::{self, Token};
use crate::macros::{self, Macro, Macros, State};

/// How many earlier directives are searched for a definition that is sure to be in force. Finding one only
/// saves combinations, and an unbounded search would take quadratic time.
const LOOK_BACK: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub path: Vec<u8>,
    pub angled: bool,
}

impl Name {
    /// Reads `"path"` or `<path>`, and ignores what follows it.
    pub fn parse(tokens: &[Token]) -> Option<Self> {
        let first = &tokens.first()?.text;
        let (path, angled) = if let Some(quoted) = first.strip_prefix(b"\"") {
            (quoted.strip_suffix(b"\"")?.to_vec(), false)
        } else {
            let text = lex::spell(tokens);
            let inside = text.strip_prefix(b"<")?;
            (inside[..inside.iter().position(|&byte| byte == b'>')?].to_vec(), true)
        };
        (!path.is_empty()).then_some(Self { path, angled })
    }

    /// The name as a directive spells it, if the driver may look for it among its own headers: one that
    /// cannot lead out of the folders that it is looked for in.
    pub fn for_driver(&self) -> Option<Vec<u8>> {
        let (open, close) = if self.angled { (b"<", b">") } else { (b"\"", b"\"") };
        let escapes =
            self.path.starts_with(b"/") || self.path.split(|&b| b == b'/').any(|part| part == b"..");
        (!escapes && !self.path.contains(&close[0])).then(|| [open, self.path.as_slice(), close].concat())
    }
}

/// Macros, and the number of the state that each is in.
pub type Condition = Vec<(Vec<u8>, usize)>;

/// Where an operand stands.
pub struct Place<'a> {
    pub file: &'a [u8],
    /// Whether `file` is what `__FILE__` gives; the driver names the program's own source.
    pub is_header: bool,
    pub line: usize,
    pub before: &'a [Directive],
}

/// Expands `operand` under every combination of the definitions that it depends on.
pub fn names(
    operand: &[Token],
    place: &Place,
    macros: &Macros,
    budget: &mut usize,
) -> Result<Vec<(Condition, Name)>, Error> {
    if let Some(name) = Name::parse(operand) {
        return Ok(vec![(Vec::new(), name)]);
    }
    let recent = &place.before[place.before.len().saturating_sub(LOOK_BACK)..];
    let mut names = Vec::new();
    let mut pending: Vec<Vec<(Vec<u8>, &State)>> = vec![Vec::new()];
    let mut combinations = 1;
    while let Some(assumed) = pending.pop() {
        let mut definition = |name: &[u8]| {
            if name == b"__FILE__" && place.is_header {
                let body = vec![Token { text: lex::string_literal(place.file), spaced: false }];
                Ok(Some(Rc::new(Macro { parameters: None, variadic: false, body })))
            } else if let Some((_, state)) = assumed.iter().find(|(decided, _)| decided == name) {
                Ok(state.definition.clone())
            } else if let Some(directive) = directive::in_force(recent, name) {
                Ok(macros::definition(directive))
            } else {
                match macros.states(name) {
                    [] => Ok(None),
                    [only] => Ok(only.definition.clone()),
                    _ => Err(Stop::Undecided(name.to_vec())),
                }
            }
        };
        match (Expander { definition: &mut definition, budget }).expand(operand) {
            Ok(tokens) => names.extend(Name::parse(&tokens).map(|name| (condition(&assumed, macros), name))),
            Err(Stop::Malformed) => {}
            Err(Stop::TooLarge) => {
                return Err(Error::ExpansionTooLarge { file: lossy(place.file), line: place.line });
            }
            Err(Stop::Undecided(name)) => {
                let states = macros.states(&name);
                combinations += states.len() - 1;
                if combinations > MAX_COMBINATIONS {
                    return Err(Error::TooManyCombinations { file: lossy(place.file), line: place.line });
                }
                let with = |state| [assumed.as_slice(), &[(name.clone(), state)]].concat();
                pending.extend(states.iter().rev().map(with));
            }
        }
    }
    Ok(names)
}

/// Leaves out the macros that no directive changes.
fn condition(assumed: &[(Vec<u8>, &State)], macros: &Macros) -> Condition {
    assumed
        .iter()
        .filter(|(name, _)| macros.states(name).iter().any(|state| state.number != 0))
        .map(|(name, state)| (name.clone(), state.number))
        .collect()
}
