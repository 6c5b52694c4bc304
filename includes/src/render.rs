//! Writes the bundle: each file with its directives rewritten in place.
//!
//! A rewritten directive takes exactly as many lines as the original, because a `#line` that made up for
//! extra ones would be skipped along with an untaken branch. Whatever needs more lines goes into a small
//! file of its own, a *stub*, which is included instead.
//!
//! A preprocessor cannot compare strings. So where a name depends on which definition of `NAME` is in force,
//! each `#define NAME` and `#undef NAME` also sets `__farcl_state_NAME` to a number, and the include becomes
//! an `#if` chain over those numbers.

use std::collections::HashSet;
use std::ops::Range;

use ring::digest;

use crate::directive::{Directive, Kind};
use crate::error::{Error, MAX_BYTES, MAX_FILES, lossy};
use crate::graph::{Choice, Graph, Probe, References, Unit};
use crate::lex;
use crate::operand::Condition;
use crate::options::{Options, Setting};
use crate::{Bundle, File};

type Edit = (Range<usize>, Vec<u8>);

macro_rules! bytes {
    ($($part:expr),* $(,)?) => { [$(AsRef::<[u8]>::as_ref(&$part)),*].concat() };
}

/// Drivers cache builds by their source text, so the names carry a digest of everything that is shipped.
pub fn bundle(graph: &Graph, options: &Options) -> Result<Bundle, Error> {
    let draft = Renderer::new(graph, String::new()).bundle(options)?;
    if draft.files.is_empty() {
        return Ok(draft);
    }
    let mut digest = digest::Context::new(&digest::SHA256);
    for file in &draft.files {
        digest.update(&(file.text.len() as u64).to_le_bytes());
        digest.update(&file.text);
    }
    Renderer::new(graph, hex::encode(&digest.finish().as_ref()[..16])).bundle(options)
}

struct Renderer<'a> {
    graph: &'a Graph<'a>,
    digest: String,
    /// The macros whose state some condition asks about.
    tracked: HashSet<&'a [u8]>,
    stubs: Vec<File>,
}

impl<'a> Renderer<'a> {
    fn new(graph: &'a Graph, digest: String) -> Self {
        let conditions = graph.references.iter().flatten().flat_map(|references| {
            let probed = references.probes.iter().flat_map(|probe| &probe.choices);
            references.includes.iter().map(|it| &it.condition).chain(probed.map(|it| &it.condition))
        });
        let tracked = conditions.flatten().map(|(name, _)| name.as_slice()).collect();
        Self { graph, digest, tracked, stubs: Vec::new() }
    }

    fn bundle(mut self, options: &Options) -> Result<Bundle, Error> {
        let mut bundle = Bundle { source: Vec::new(), options: self.options(options), files: Vec::new() };
        for (index, (unit, references)) in self.graph.units.iter().zip(&self.graph.references).enumerate() {
            let edits = unit.directives.iter().zip(references);
            let edits = edits.flat_map(|(directive, references)| self.edits(unit, directive, references));
            let text = apply(&unit.text, 0..unit.text.len(), edits.collect());
            if unit.found.is_some() {
                let text = bytes![line_directive(unit, 1), text.strip_prefix(lex::BOM).unwrap_or(&text)];
                bundle.files.push(File { name: self.copy_name(index), text });
            } else {
                bundle.source = text;
            }
            if self.stubs.len() > MAX_FILES {
                return Err(Error::TooManyFiles { file: lossy(unit.name()) });
            }
            if self.stubs.iter().map(|stub| stub.text.len()).sum::<usize>() > MAX_BYTES {
                return Err(Error::TooLarge { file: lossy(unit.name()) });
            }
        }
        bundle.files.append(&mut self.stubs);
        Ok(bundle)
    }

    fn options(&mut self, options: &Options) -> Vec<u8> {
        let mut forced = self.graph.forced.iter();
        let (mut text, mut copied) = (Vec::new(), 0);
        for (span, setting) in &options.settings {
            let replacement = match setting {
                Setting::Folder(_) => Vec::new(),
                Setting::Include(_) => match forced.next() {
                    Some(Choice { file: Some(index), .. }) => bytes!["-include ", self.copy_name(*index)],
                    Some(choice) if choice.name.for_driver().is_none() => {
                        bytes!["-include ", self.stub(bytes![self.include(choice), "\n"])]
                    }
                    _ => continue,
                },
                Setting::Define(_) | Setting::Undefine(_) => continue,
            };
            text.extend(bytes![&options.text[copied..span.start], replacement]);
            copied = span.end;
        }
        bytes![text, &options.text[copied..]]
    }

    fn edits(&mut self, unit: &Unit, directive: &Directive, references: &References) -> Vec<Edit> {
        let original = &unit.text[directive.span.clone()];
        let probes = references.probes.iter().filter_map(|probe| self.probe(directive, probe)).collect();
        let stub = match references.includes.as_slice() {
            [] => {
                let Some(marker) = self.marker(directive) else { return probes };
                let text = apply(&unit.text, directive.span.clone(), probes);
                bytes![line_directive(unit, directive.line), text, "\n", marker]
            }
            [only] if only.condition.is_empty() && is_the_drivers(only) => return Vec::new(),
            [first, ..] if first.condition.is_empty() => {
                return vec![(directive.span.clone(), self.include(first))];
            }
            choices => {
                let here = line_directive(unit, directive.line);
                let mut chain = b"#if 0\n".to_vec();
                for choice in choices {
                    chain.extend(bytes![
                        "#elif ",
                        test(&choice.condition),
                        "\n",
                        here,
                        self.include(choice),
                        "\n"
                    ]);
                }
                // What is left names no file, and the driver says so in its own words.
                bytes![chain, "#else\n", here, original, "\n#endif\n"]
            }
        };
        vec![(directive.span.clone(), bytes!["#include \"", self.stub(stub), "\""])]
    }

    fn include(&self, choice: &Choice<usize>) -> Vec<u8> {
        match (choice.file, choice.name.for_driver()) {
            (Some(index), _) => bytes!["#include \"", self.copy_name(index), "\""],
            (None, Some(name)) => bytes!["#include ", name],
            (None, None) => {
                bytes!["#error ", lex::string_literal(&bytes!["'", choice.name.path, "' file not found"])]
            }
        }
    }

    fn probe(&mut self, directive: &Directive, probe: &Probe) -> Option<Edit> {
        if probe.choices.iter().all(|choice| choice.condition.is_empty() && is_the_drivers(choice)) {
            return None;
        }
        let function = &directive.tokens[probe.tokens.start];
        let mut expression = b"(".to_vec();
        for choice in &probe.choices {
            let answer = match (choice.file, choice.name.for_driver()) {
                (Some(()), _) if function.text.starts_with(b"__has_include") => b"1".to_vec(),
                // A wrapper may have another definition too, so it is asked about a file that exists.
                (Some(()), _) => bytes![function.text, "(\"", self.stub(Vec::new()), "\")"],
                (None, Some(name)) => bytes![function.text, "(", name, ")"],
                (None, None) => b"0".to_vec(),
            };
            expression.extend(bytes![test(&choice.condition), " ? ", answer, " : "]);
        }
        let spans = &directive.token_spans[probe.tokens.clone()];
        Some((spans.first()?.start..spans.last()?.end, bytes![expression, "0)"]))
    }

    /// The lines that keep a tracked macro's number in step with a directive.
    fn marker(&self, directive: &Directive) -> Option<Vec<u8>> {
        let marker = marker_name(directive.macro_name().filter(|name| self.tracked.contains(name))?);
        Some(match directive.kind {
            Kind::PushMacro => bytes!["#pragma push_macro(\"", marker, "\")\n"],
            Kind::PopMacro => bytes!["#pragma pop_macro(\"", marker, "\")\n"],
            _ => {
                let number = self.graph.macros.number(directive)?.to_string();
                bytes!["#undef ", marker, "\n#define ", marker, " ", number, "\n"]
            }
        })
    }

    fn copy_name(&self, index: usize) -> String {
        format!("farcl-{}-{index}.h", self.digest)
    }

    fn stub(&mut self, text: Vec<u8>) -> String {
        let name = format!("farcl-{}-stub{}.h", self.digest, self.stubs.len());
        self.stubs.push(File { name: name.clone(), text });
        name
    }
}

/// Whether the client has no such file, but the driver may.
fn is_the_drivers<T>(choice: &Choice<T>) -> bool {
    choice.file.is_none() && choice.name.for_driver().is_some()
}

fn marker_name(name: &[u8]) -> Vec<u8> {
    bytes!["__farcl_state_", name]
}

/// A marker that was never defined counts as 0, the number of the state that its macro starts in.
fn test(condition: &Condition) -> Vec<u8> {
    let terms = condition.iter().map(|(name, number)| bytes![marker_name(name), " == ", number.to_string()]);
    terms.reduce(|all, term| bytes![all, " && ", term]).unwrap_or_else(|| b"1".to_vec())
}

fn line_directive(unit: &Unit, line: usize) -> Vec<u8> {
    bytes!["#line ", line.to_string(), " ", lex::string_literal(unit.name()), "\n"]
}

/// The `range` of `text` with ordered `edits` made, and line continuations in place of the lines they remove.
fn apply(text: &[u8], range: Range<usize>, edits: Vec<Edit>) -> Vec<u8> {
    let mut output = Vec::with_capacity(range.len());
    let mut copied = range.start;
    for (span, replacement) in edits {
        output.extend(&text[copied..span.start]);
        output.extend(b"\\\n".repeat(lex::count_newlines(&text[span.clone()])));
        output.extend(replacement);
        copied = span.end;
    }
    output.extend(&text[copied..range.end]);
    output
}
