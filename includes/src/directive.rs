//! Finds the directives of one file that bear on what it includes.

use std::ops::Range;

use crate::lex::{self, Lexer, Spliced, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Include,
    IncludeNext,
    Define,
    Undef,
    PushMacro,
    PopMacro,
    Once,
    If,
    Else,
    Endif,
}

pub struct Directive {
    pub kind: Kind,
    pub line: usize,
    /// From the `#` to the last token, in the file's bytes.
    pub span: Range<usize>,
    /// What follows the keyword.
    pub tokens: Vec<Token>,
    pub token_spans: Vec<Range<usize>>,
}

impl Directive {
    /// The macro whose state this directive changes or saves.
    pub fn macro_name(&self) -> Option<&[u8]> {
        match self.kind {
            Kind::Define | Kind::Undef => Some(&self.tokens.first().filter(|t| t.is_identifier())?.text),
            Kind::PushMacro | Kind::PopMacro => {
                self.tokens.get(2)?.text.strip_prefix(b"\"")?.strip_suffix(b"\"")
            }
            _ => None,
        }
    }

    pub fn is_include(&self) -> bool {
        matches!(self.kind, Kind::Include | Kind::IncludeNext)
    }
}

pub fn scan(text: &[u8]) -> Vec<Directive> {
    let spliced = Spliced::new(text);
    let mut lexer = Lexer::new(&spliced.text);
    let mut directives = Vec::new();
    let (mut line, mut counted) = (1, 0);
    loop {
        if let Some(directive) = read(&mut lexer, &spliced) {
            line += lex::count_newlines(&text[counted..directive.span.start]);
            counted = directive.span.start;
            directives.push(Directive { line, ..directive });
        }
        if !lexer.next_line() {
            return directives;
        }
    }
}

fn read(lexer: &mut Lexer, spliced: &Spliced) -> Option<Directive> {
    let hash = lexer.token().filter(|span| lex::is_hash(&spliced.text[span.clone()]))?;
    let keyword_span = lexer.token()?;
    let keyword = &spliced.text[keyword_span.clone()];

    let mut spans = Vec::new();
    if keyword.starts_with(b"include") {
        spans.extend(lexer.angled_name());
    }
    spans.extend(std::iter::from_fn(|| lexer.token()));
    let tokens = lex::tokens(&spliced.text, &spans);

    let kind = match (keyword, tokens.first().map(|token| token.text.as_slice())) {
        (b"include", _) => Kind::Include,
        (b"include_next", _) => Kind::IncludeNext,
        (b"define", _) => Kind::Define,
        (b"undef", _) => Kind::Undef,
        (b"pragma", Some(b"push_macro")) => Kind::PushMacro,
        (b"pragma", Some(b"pop_macro")) => Kind::PopMacro,
        (b"pragma", Some(b"once")) => Kind::Once,
        (b"if" | b"ifdef" | b"ifndef", _) => Kind::If,
        (b"else" | b"elif" | b"elifdef" | b"elifndef", _) => Kind::Else,
        (b"endif", _) => Kind::Endif,
        _ => return None,
    };
    let span = spliced.original(&(hash.start..spans.last().unwrap_or(&keyword_span).end));
    let token_spans = spans.iter().map(|span| spliced.original(span)).collect();
    Some(Directive { kind, line: 0, span, tokens, token_spans })
}

/// The `#define` or `#undef` of `name` that is sure to be in force after `before`, whichever branches are
/// taken. An include could change any macro, so the search ends at one.
pub fn in_force<'a>(before: &'a [Directive], name: &[u8]) -> Option<&'a Directive> {
    let mut inside_closed_groups = 0_usize;
    for directive in before.iter().rev() {
        match directive.kind {
            Kind::Include | Kind::IncludeNext => return None,
            Kind::Endif => inside_closed_groups += 1,
            Kind::If => inside_closed_groups = inside_closed_groups.saturating_sub(1),
            Kind::Else if inside_closed_groups == 0 => return None,
            Kind::Define | Kind::Undef | Kind::PopMacro if directive.macro_name() == Some(name) => {
                return (inside_closed_groups == 0 && directive.kind != Kind::PopMacro).then_some(directive);
            }
            _ => {}
        }
    }
    None
}
