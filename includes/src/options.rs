//! Reads the build options that bear on includes: `-I`, `-D`, `-U` and `-include`.

use std::ops::Range;

pub enum Setting {
    Folder(Vec<u8>),
    /// Drivers differ on whether the quotes of `-DNAME="a b"` belong to the value, so both readings are kept.
    Define(Vec<Vec<u8>>),
    Undefine(Vec<u8>),
    Include(Vec<u8>),
}

pub struct Options<'a> {
    pub text: &'a [u8],
    /// Each with the bytes of `text` that it came from.
    pub settings: Vec<(Range<usize>, Setting)>,
}

struct Word {
    span: Range<usize>,
    /// Without the quotes that group it.
    bare: Vec<u8>,
    quoted: Vec<u8>,
}

impl<'a> Options<'a> {
    pub fn parse(text: &'a [u8]) -> Self {
        let mut at = 0;
        let mut words = std::iter::from_fn(|| next_word(text, &mut at));
        let mut settings = Vec::new();
        while let Some(word) = words.next() {
            let (flag, joined) = match word.bare.as_slice() {
                b"-include" => (b'i', &[][..]),
                [b'-', flag @ (b'I' | b'D' | b'U'), joined @ ..] => (*flag, joined),
                _ => continue,
            };
            let is_alone = joined.is_empty() && !word.quoted.ends_with(b"\"\"");
            let operand = if is_alone {
                // A flag with no operand is the driver's to reject.
                let Some(operand) = words.next() else { break };
                operand
            } else {
                let quoted = word.quoted.strip_prefix(&[b'-', flag]).unwrap_or(joined).to_vec();
                Word { span: word.span.clone(), bare: joined.to_vec(), quoted }
            };
            let setting = match flag {
                b'I' => Setting::Folder(operand.bare),
                b'U' => Setting::Undefine(operand.bare),
                b'D' if operand.quoted == operand.bare => Setting::Define(vec![operand.bare]),
                b'D' => Setting::Define(vec![operand.quoted, operand.bare]),
                _ => Setting::Include(operand.bare),
            };
            settings.push((word.span.start..operand.span.end, setting));
        }
        Self { text, settings }
    }
}

fn next_word(text: &[u8], at: &mut usize) -> Option<Word> {
    *at += text[*at..].iter().position(|byte| !byte.is_ascii_whitespace())?;
    let start = *at;
    let (mut bare, mut quoted) = (Vec::new(), Vec::new());
    let mut open_quote = None;
    while let [byte, rest @ ..] = &text[*at..] {
        // An apostrophe inside a path, or a quote that is never closed, is text.
        let can_quote = *byte == b'"' || (*byte == b'\'' && matches!(*bare, [] | [b'-', _] | [.., b'=']));
        match (*byte, rest.first()) {
            (b'\\', Some(&escaped @ (b'"' | b' '))) => {
                bare.push(escaped);
                quoted.push(escaped);
                *at += 2;
                continue;
            }
            _ if open_quote == Some(byte) => open_quote = None,
            _ if open_quote.is_some() => bare.push(*byte),
            _ if byte.is_ascii_whitespace() => break,
            _ if can_quote && rest.contains(byte) => open_quote = Some(byte),
            _ => bare.push(*byte),
        }
        quoted.push(*byte);
        *at += 1;
    }
    Some(Word { span: start..*at, bare, quoted })
}
