//! Splits bytes into preprocessing tokens, as finely as finding and expanding directives needs.

use std::ops::Range;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    pub text: Vec<u8>,
    /// Whether white space or a comment came before it, which `#` and `<...>` preserve.
    pub spaced: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn is_identifier(&self) -> bool {
        self.text.first().is_some_and(|byte| !byte.is_ascii_digit()) && self.text.iter().all(is_word)
    }

    pub fn is_hash(&self) -> bool {
        is_hash(&self.text)
    }

    pub fn is_paste(&self) -> bool {
        self.is("##") || self.is("%:%:")
    }
}

pub fn is_hash(text: &[u8]) -> bool {
    matches!(text, b"#" | b"%:" | b"??=")
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c | 0)
}

fn is_newline(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn newline_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'\r', b'\n', ..] => Some(2),
        [b'\r' | b'\n', ..] => Some(1),
        _ => None,
    }
}

pub fn count_newlines(text: &[u8]) -> usize {
    text.iter().filter(|byte| is_newline(byte)).count() - text.windows(2).filter(|w| w == b"\r\n").count()
}

/// A text without its line continuations, and the way back to the original's offsets.
pub struct Spliced {
    pub text: Vec<u8>,
    /// For each removal: where it was in `text`, and the bytes removed up to and including it.
    removals: Vec<(usize, usize)>,
}

impl Spliced {
    pub fn new(original: &[u8]) -> Self {
        let mut rest = original.strip_prefix(BOM).unwrap_or(original);
        let mut text = Vec::with_capacity(rest.len());
        let mut removals = vec![(0, original.len() - rest.len())];
        while let Some(backslash) = rest.iter().position(|&byte| byte == b'\\') {
            text.extend(&rest[..backslash]);
            rest = &rest[backslash + 1..];
            // Compilers accept blanks between the backslash and the newline.
            let blanks = rest.iter().take_while(|byte| is_blank(byte)).count();
            if let Some(newline) = newline_length(&rest[blanks..]) {
                rest = &rest[blanks + newline..];
                removals.push((text.len(), original.len() - rest.len() - text.len()));
            } else {
                text.push(b'\\');
            }
        }
        text.extend(rest);
        Self { text, removals }
    }

    /// Where a token lies in the original.
    pub fn original(&self, token: &Range<usize>) -> Range<usize> {
        let offset = |at: usize| {
            let before = self.removals.partition_point(|&(position, _)| position <= at);
            at + self.removals[..before].last().map_or(0, |&(_, removed)| removed)
        };
        offset(token.start)..offset(token.end - 1) + 1
    }
}

/// Reads a text that has no line continuations, one line at a time.
pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    /// The line's next token, which is never empty.
    pub fn token(&mut self) -> Option<Range<usize>> {
        self.skip_blanks();
        let rest = self.rest();
        let length = match rest {
            [] | [b'\n' | b'\r', ..] => return None,
            [b'"' | b'\'', ..] => literal_length(rest),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number_length(rest),
            [first, ..] if is_word(first) => rest.iter().take_while(|byte| is_word(byte)).count(),
            [b'%', b':', b'%', b':', ..] => 4,
            [b'.', b'.', b'.', ..] | [b'?', b'?', b'=', ..] => 3,
            [b'#', b'#', ..] | [b'%', b':', ..] => 2,
            _ => 1,
        };
        Some(self.take(length))
    }

    /// A `<name>`, inside which quotes and comments mean nothing.
    pub fn angled_name(&mut self) -> Option<Range<usize>> {
        self.skip_blanks();
        let inside = self.rest().strip_prefix(b"<")?;
        let length = inside.iter().take_while(|byte| !is_newline(byte)).position(|&byte| byte == b'>')?;
        Some(self.take(length + 2))
    }

    /// Moves to the next line, if there is one.
    pub fn next_line(&mut self) -> bool {
        while self.token().is_some() {}
        newline_length(self.rest()).map(|length| self.take(length)).is_some()
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn take(&mut self, length: usize) -> Range<usize> {
        self.at += length;
        self.at - length..self.at
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = self.rest();
            self.at += match rest {
                [first, ..] if is_blank(first) => 1,
                [b'/', b'/', ..] => rest.iter().position(is_newline).unwrap_or(rest.len()),
                [b'/', b'*', comment @ ..] => {
                    comment.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |end| end + 4)
                }
                _ => return,
            };
        }
    }
}

/// An unterminated literal, such as an apostrophe in `#if 0` prose, ends with its line.
fn literal_length(text: &[u8]) -> usize {
    let mut escaped = false;
    for (index, byte) in text.iter().enumerate().skip(1) {
        if is_newline(byte) {
            return index;
        }
        if *byte == text[0] && !escaped {
            return index + 1;
        }
        escaped = *byte == b'\\' && !escaped;
    }
    text.len()
}

fn number_length(text: &[u8]) -> usize {
    let continues = |pair: &&[u8]| match pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.'] => true,
        _ => is_word(&pair[1]),
    };
    1 + text.windows(2).take_while(continues).count()
}

/// The tokens at `spans` of `text`.
pub fn tokens(text: &[u8], spans: &[Range<usize>]) -> Vec<Token> {
    let mut previous_end = None;
    let token = |span: &Range<usize>| Token {
        text: text[span.clone()].to_vec(),
        spaced: previous_end.replace(span.end).is_some_and(|end| end != span.start),
    };
    spans.iter().map(token).collect()
}

/// The tokens of a text's first line.
pub fn tokenize(text: &[u8]) -> Vec<Token> {
    let mut lexer = Lexer::new(text);
    tokens(text, &std::iter::from_fn(|| lexer.token()).collect::<Vec<_>>())
}

/// The text of `tokens`, with one space wherever they were apart.
pub fn spell(tokens: &[Token]) -> Vec<u8> {
    let mut text = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if token.spaced && index > 0 {
            text.push(b' ');
        }
        text.extend(&token.text);
    }
    text
}

/// A C string literal that holds exactly `text`.
pub fn string_literal(text: &[u8]) -> Vec<u8> {
    let is_utf8 = str::from_utf8(text).is_ok();
    let mut literal = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' => literal.extend([b'\\', byte]),
            // Two question marks could start a trigraph.
            b'?' if literal.ends_with(b"?") => literal.extend(b"\\?"),
            b' '..=b'~' => literal.push(byte),
            0x80.. if is_utf8 => literal.push(byte),
            _ => literal.extend(format!("\\{byte:03o}").bytes()),
        }
    }
    literal.push(b'"');
    literal
}
