//! Splits PTX into words and punctuation. Dots belong to words, so an opcode is one token.

use super::LineError;

pub(super) struct Tokens<'a> {
    rest: &'a str,
    /// The line of the next token.
    pub line: u32,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut tokens = Self { rest: text, line: 1 };
        tokens.skip_blanks();
        tokens
    }

    fn skip_blanks(&mut self) {
        loop {
            let text = self.rest.trim_ascii_start();
            let comment = match text.as_bytes() {
                [b'/', b'/', ..] => text.find('\n').unwrap_or(text.len()),
                [b'/', b'*', ..] => text.find("*/").map_or(text.len(), |end| end + 2),
                _ => 0,
            };
            let (skipped, rest) = self.rest.split_at(self.rest.len() - text.len() + comment);
            self.line += skipped.bytes().filter(|&byte| byte == b'\n').count() as u32;
            self.rest = rest;
            if comment == 0 {
                return;
            }
        }
    }

    /// The next token; empty at the end.
    pub(super) fn peek(&self) -> &'a str {
        let in_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_$%.".contains(&byte);
        let len = match self.rest.bytes().take_while(|&byte| in_word(byte)).count() {
            0 => self.rest.chars().next().map_or(0, char::len_utf8),
            len => len,
        };
        &self.rest[..len]
    }

    pub(super) fn take(&mut self) -> Result<&'a str, LineError> {
        let token = self.peek();
        if token.is_empty() {
            return Err(self.error("unexpected end"));
        }
        self.rest = &self.rest[token.len()..];
        self.skip_blanks();
        Ok(token)
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && self.peek() == token && self.take().is_ok()
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<(), LineError> {
        if self.eat(token) { Ok(()) } else { Err(self.error(&format!("expected `{token}`"))) }
    }

    /// An integer, or the bits of a hexadecimal float.
    pub(super) fn number(&mut self) -> Result<u64, LineError> {
        let negative = self.eat("-");
        let digits = self.peek().trim_end_matches('U');
        let value = match digits.as_bytes() {
            [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..] => {
                u64::from_str_radix(&digits[2..], 16)
            }
            [b'0', ..] => u64::from_str_radix(digits, 8),
            _ => digits.parse(),
        };
        let value = value.map_err(|_| self.error("expected a number"))?;
        self.take()?;
        Ok(if negative { value.wrapping_neg() } else { value })
    }

    /// Comma-separated items, and the token that closes them.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, LineError>,
    ) -> Result<Vec<T>, LineError> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub(super) fn error(&self, message: &str) -> LineError {
        (self.line, format!("{message}, at {:?}", self.peek()))
    }
}
