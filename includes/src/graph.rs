//! Follows every include that any branch of the program can reach.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use crate::Header;
use crate::directive::{self, Directive, Kind};
use crate::error::{Error, MAX_BYTES, MAX_DEPTH, MAX_EXPANSION, MAX_FILES, lossy};
use crate::lex::Token;
use crate::macros::Macros;
use crate::operand::{self, Condition, Name, Place};
use crate::options::{Options, Setting};
use crate::search::{Found, Identity, Search};

/// The program's own source, or a file that it includes.
pub struct Unit {
    /// `None` for the program's own source.
    pub found: Option<Found>,
    pub text: Vec<u8>,
    pub directives: Vec<Directive>,
    depth: usize,
}

impl Unit {
    pub fn name(&self) -> &[u8] {
        self.found.as_ref().map_or(b"<source>", |found| &found.path)
    }

    fn has(&self, kind: Kind) -> bool {
        self.directives.iter().any(|directive| directive.kind == kind)
    }
}

/// One name that an operand can stand for, and what is known of the file, if there is one.
pub struct Choice<T> {
    pub condition: Condition,
    pub name: Name,
    pub file: Option<T>,
}

/// A `__has_include(...)`.
pub struct Probe {
    /// Which of its directive's tokens it is made of.
    pub tokens: Range<usize>,
    pub choices: Vec<Choice<()>>,
}

/// What one directive refers to. Files are indices of units.
#[derive(Default)]
pub struct References {
    pub includes: Vec<Choice<usize>>,
    pub probes: Vec<Probe>,
}

pub struct Graph<'a> {
    /// The program's own source comes first.
    pub units: Vec<Rc<Unit>>,
    /// For each unit, for each of its directives.
    pub references: Vec<Vec<References>>,
    /// For each `-include`.
    pub forced: Vec<Choice<usize>>,
    pub macros: Macros,
    search: Search<'a>,
    loaded: HashMap<Identity, Vec<usize>>,
    bytes: usize,
    expansion_budget: usize,
}

impl<'a> Graph<'a> {
    pub fn explore(source: &[u8], options: &'a Options, headers: &'a [Header]) -> Result<Self, Error> {
        let mut macros = Macros::default();
        let (mut folders, mut forced) = (Vec::new(), Vec::new());
        for (_, setting) in &options.settings {
            match setting {
                Setting::Folder(folder) => folders.push(folder.as_slice()),
                Setting::Define(readings) => macros.predefine(readings),
                Setting::Undefine(name) => macros.forget(name),
                Setting::Include(path) => forced.push(Name { path: path.clone(), angled: false }),
            }
        }
        let mut graph = Self {
            units: Vec::new(),
            references: Vec::new(),
            forced: Vec::new(),
            macros,
            search: Search::new(headers, folders.into_iter()),
            loaded: HashMap::new(),
            bytes: 0,
            expansion_budget: MAX_EXPANSION,
        };
        graph.add(None, source.to_vec(), 0);
        for name in forced {
            let file = graph.load(graph.search.find_forced(&name), 1)?;
            graph.forced.push(Choice { condition: Vec::new(), name, file });
        }
        // A new file brings new definitions, which can give a directive that was already read new names.
        loop {
            let known = graph.units.len();
            graph.references.clear();
            while let Some(unit) = graph.units.get(graph.references.len()).cloned() {
                let references = (0..unit.directives.len()).map(|index| graph.follow(&unit, index));
                let references = references.collect::<Result<_, _>>()?;
                graph.references.push(references);
            }
            if graph.units.len() == known {
                return Ok(graph);
            }
        }
    }

    fn follow(&mut self, unit: &Unit, index: usize) -> Result<References, Error> {
        let directive = &unit.directives[index];
        let mut references = References::default();
        if directive.is_include() {
            let next = directive.kind == Kind::IncludeNext;
            for Choice { condition, name, file } in self.choices(unit, index, &directive.tokens, next)? {
                let file = self.load(file, unit.depth + 1)?;
                references.includes.push(Choice { condition, name, file });
            }
        }
        for tokens in probes(directive, &self.macros) {
            let next = directive.tokens[tokens.start].is("__has_include_next");
            let operand = &directive.tokens[tokens.start + 2..tokens.end - 1];
            // In a macro's body, anything but a plain name means something only where the macro is used.
            if directive.kind != Kind::Define || Name::parse(operand).is_some() {
                let choices = self.choices(unit, index, operand, next)?.into_iter();
                let exists = |Choice::<Found> { condition, name, file }| Choice {
                    condition,
                    name,
                    file: file.map(drop),
                };
                references.probes.push(Probe { tokens, choices: choices.map(exists).collect() });
            }
        }
        Ok(references)
    }

    fn choices(
        &mut self,
        unit: &Unit,
        index: usize,
        operand: &[Token],
        next: bool,
    ) -> Result<Vec<Choice<Found>>, Error> {
        let place = Place {
            file: unit.name(),
            is_header: unit.found.is_some(),
            line: unit.directives[index].line,
            before: &unit.directives[..index],
        };
        let names = operand::names(operand, &place, &self.macros, &mut self.expansion_budget)?;
        let find = |(condition, name)| {
            let file = self.search.find(&name, unit.found.as_ref(), next);
            Choice { condition, name, file }
        };
        let mut choices: Vec<_> = names.into_iter().map(find).collect();
        // Two readings of one `-D` share a condition, and the one that names a file is the one that was meant.
        choices.sort_by_key(|choice| choice.file.is_none());
        Ok(choices)
    }

    fn load(&mut self, found: Option<Found>, depth: usize) -> Result<Option<usize>, Error> {
        let Some(found) = found else { return Ok(None) };
        let mut copies = self.loaded.get(&found.identity).into_iter().flatten();
        if let Some(&index) =
            copies.find(|&&index| serves_for(&self.units[index], &found.folder, found.resume))
        {
            return Ok(Some(index));
        }
        let file = lossy(&found.path);
        if depth > MAX_DEPTH {
            return Err(Error::TooDeep { file });
        }
        if self.units.len() > MAX_FILES {
            return Err(Error::TooManyFiles { file });
        }
        let Some(text) = self.search.read(&found, MAX_BYTES - self.bytes + 1) else { return Ok(None) };
        self.bytes += text.len();
        if self.bytes > MAX_BYTES {
            return Err(Error::TooLarge { file });
        }
        self.loaded.entry(found.identity).or_default().push(self.units.len());
        Ok(Some(self.add(Some(found), text, depth)))
    }

    fn add(&mut self, found: Option<Found>, text: Vec<u8>, depth: usize) -> usize {
        let directives = directive::scan(&text);
        directives.iter().for_each(|directive| self.macros.record(directive));
        self.units.push(Rc::new(Unit { found, text, directives, depth }));
        self.units.len() - 1
    }
}

/// Whether one copy of a file also does for the same file reached another way. It must for `#pragma once`.
fn serves_for(unit: &Unit, folder: &Path, resume: usize) -> bool {
    let includes_alike =
        |first: &Found| first.folder == folder && (first.resume == resume || !unit.has(Kind::IncludeNext));
    unit.found.as_ref().is_some_and(includes_alike) || unit.has(Kind::Once)
}

/// The tokens of each `__has_include(...)` in a directive.
fn probes(directive: &Directive, macros: &Macros) -> Vec<Range<usize>> {
    let mut start = match directive.kind {
        Kind::If | Kind::Else => 0,
        Kind::Define => 1,
        _ => return Vec::new(),
    };
    let mut probes = Vec::new();
    while let Some([name, rest @ ..]) = directive.tokens.get(start..) {
        let mut end = start + 1;
        if rest.first().is_some_and(|open| open.is("(")) && macros.is_probe(name) {
            let mut depth = 0;
            let closes = |token: &Token| {
                depth += isize::from(token.is("(")) - isize::from(token.is(")"));
                depth == 0
            };
            let Some(close) = rest.iter().position(closes) else { break };
            end += close + 1;
            probes.push(start..end);
        }
        start = end;
    }
    probes
}
