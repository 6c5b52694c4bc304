//! C macro expansion, with one definition for each macro.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::error::MAX_MACRO_NESTING;
use crate::lex::{self, Token};
use crate::macros::{Definition, Macro};

/// Why an expansion has no result.
pub enum Stop {
    /// The result depends on which definition this macro has.
    Undecided(Vec<u8>),
    /// A preprocessor would report an error.
    Malformed,
    TooLarge,
}

#[derive(Clone)]
struct Item {
    token: Token,
    /// The macros that produced the token, which must not expand in it again.
    hidden: Rc<[Vec<u8>]>,
}

pub struct Expander<'a> {
    pub definition: &'a mut dyn FnMut(&[u8]) -> Result<Definition, Stop>,
    /// What is left of the program's `MAX_EXPANSION`.
    pub budget: &'a mut usize,
}

impl Expander<'_> {
    pub fn expand(&mut self, tokens: &[Token]) -> Result<Vec<Token>, Stop> {
        let items = tokens.iter().cloned().map(fresh).collect::<Vec<_>>();
        Ok(self.rescan(&items, 0)?.into_iter().map(|item| item.token).collect())
    }

    fn spend(&mut self, amount: usize) -> Result<(), Stop> {
        *self.budget = self.budget.checked_sub(amount).ok_or(Stop::TooLarge)?;
        Ok(())
    }

    fn pay_for(&mut self, items: &[Item]) -> Result<(), Stop> {
        self.spend(items.iter().map(|item| 4 + item.token.text.len() + item.hidden.len()).sum())
    }

    fn rescan(&mut self, items: &[Item], nesting: usize) -> Result<Vec<Item>, Stop> {
        if nesting > MAX_MACRO_NESTING {
            return Err(Stop::TooLarge);
        }
        self.pay_for(items)?;
        let mut input: VecDeque<Item> = items.iter().cloned().collect();
        let mut output = Vec::new();
        while let Some(item) = input.pop_front() {
            let name = &item.token.text;
            let expandable = item.token.is_identifier() && !item.hidden.contains(name);
            let definition = if expandable { (self.definition)(name)? } else { None };
            let called = input.front().is_some_and(|next| next.token.is("("));
            let Some(definition) = definition.filter(|it| it.parameters.is_none() || called) else {
                output.push(item);
                continue;
            };

            let mut hidden = item.hidden.to_vec();
            let mut arguments = Vec::new();
            if definition.parameters.is_some() {
                let close = take_arguments(&mut input, &definition, &mut arguments)?;
                hidden.retain(|name| close.hidden.contains(name));
            }
            hidden.push(name.clone());

            let replacement = self.substitute(&definition, &arguments, nesting)?;
            let is_empty = replacement.is_empty();
            for mut produced in replacement.into_iter().rev() {
                let inherited = produced.hidden.iter().filter(|name| !hidden.contains(name));
                produced.hidden = inherited.chain(&hidden).cloned().collect();
                self.spend(produced.hidden.iter().map(Vec::len).sum())?;
                input.push_front(produced);
            }
            if let Some(first) = input.front_mut() {
                first.token.spaced = item.token.spaced || (is_empty && first.token.spaced);
            }
        }
        Ok(output)
    }

    /// The macro's body with its arguments in place, and `#` and `##` applied.
    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Item>],
        nesting: usize,
    ) -> Result<Vec<Item>, Stop> {
        let argument = |token: &Token| arguments.get(definition.parameter(token)?);
        let mut output: Vec<Item> = Vec::new();
        let mut body = definition.body.iter().peekable();
        let mut pasting = false;
        while let Some(token) = body.next() {
            if token.is_paste() {
                pasting = true;
                continue;
            }
            let pasted = pasting || body.peek().is_some_and(|next| next.is_paste());
            let mut items = match argument(token) {
                // An empty token holds an empty argument's place while pasting.
                Some(items) if pasted && items.is_empty() => vec![plain(Vec::new())],
                Some(items) if pasted => items.clone(),
                Some(items) => self.rescan(items, nesting + 1)?,
                None if token.is_hash() && definition.parameters.is_some() => {
                    vec![stringify(body.next().and_then(argument).ok_or(Stop::Malformed)?)]
                }
                None => vec![fresh(token.clone())],
            };
            self.pay_for(&items)?;
            if let Some(first) = items.first_mut() {
                first.token.spaced = token.spaced;
            }
            let mut items = items.into_iter();
            if std::mem::take(&mut pasting) {
                let (left, right) = output.last_mut().zip(items.next()).ok_or(Stop::Malformed)?;
                left.token.text.extend(right.token.text);
                left.hidden = Rc::default();
            }
            output.extend(items);
        }
        output.retain(|item| !item.token.text.is_empty());
        Ok(output)
    }
}

/// Moves a call's arguments out of `input`, which starts with its `(`, and returns its `)`.
fn take_arguments(
    input: &mut VecDeque<Item>,
    definition: &Macro,
    arguments: &mut Vec<Vec<Item>>,
) -> Result<Item, Stop> {
    let wanted = definition.parameters.as_ref().map_or(0, Vec::len);
    let mut argument = Vec::new();
    let mut depth = 0_usize;
    input.pop_front();
    while let Some(item) = input.pop_front() {
        let is_last = definition.variadic && arguments.len() + 1 == wanted;
        match item.token.text.as_slice() {
            b"," if depth == 0 && !is_last => arguments.push(std::mem::take(&mut argument)),
            b")" if depth == 0 => {
                if wanted > 0 || !argument.is_empty() {
                    arguments.push(argument);
                }
                if definition.variadic && arguments.len() + 1 == wanted {
                    arguments.push(Vec::new());
                }
                return if arguments.len() == wanted { Ok(item) } else { Err(Stop::Malformed) };
            }
            text => {
                depth = depth + usize::from(text == b"(") - usize::from(text == b")");
                argument.push(item);
            }
        }
    }
    Err(Stop::Malformed)
}

fn stringify(items: &[Item]) -> Item {
    let escaped = |Item { token, .. }: &Item| {
        let is_literal = matches!(token.text.first(), Some(b'"' | b'\''));
        let mut text = Vec::new();
        for &byte in &token.text {
            if is_literal && matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        Token { text, spaced: token.spaced }
    };
    let inside = lex::spell(&items.iter().map(escaped).collect::<Vec<_>>());
    plain([b"\"", inside.as_slice(), b"\""].concat())
}

fn plain(text: Vec<u8>) -> Item {
    fresh(Token { text, spaced: false })
}

fn fresh(token: Token) -> Item {
    Item { token, hidden: Rc::default() }
}
