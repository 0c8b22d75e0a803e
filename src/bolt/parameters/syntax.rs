//! The syntax of Puppet's type expressions, such as `Optional[Enum['a', 'b']]`.

const DEEPEST_NESTING: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum TypeTerm {
    /// A capitalised name and its arguments.
    Type(String, Vec<TypeTerm>),
    /// A quoted string or a bare word.
    Text(String),
    Number(f64),
    Regex(String),
    Hash(Vec<(TypeTerm, TypeTerm)>),
}

pub fn parse(text: &str) -> Result<TypeTerm, String> {
    let mut reader = Reader { rest: text };
    let term = reader.term(0)?;
    reader.skip_blanks();
    if reader.rest.is_empty() { Ok(term) } else { Err(reader.unexpected()) }
}

struct Reader<'a> {
    rest: &'a str,
}

impl Reader<'_> {
    fn term(&mut self, depth: usize) -> Result<TypeTerm, String> {
        if depth > DEEPEST_NESTING {
            return Err(format!("it is nested more deeply than the limit of {DEEPEST_NESTING}"));
        }
        if self.eat("/") {
            return self.until('/').map(TypeTerm::Regex);
        }
        if let Some(quote) = ["'", "\""].into_iter().position(|quote| self.eat(quote)) {
            return self.until(['\'', '"'][quote]).map(|text| TypeTerm::Text(text.replace(r"\\", r"\")));
        }
        if self.eat("{") {
            return self.list("}", |reader| reader.entry(depth + 1)).map(TypeTerm::Hash);
        }
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_:.-".contains(c));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        if word.is_empty() {
            return Err(self.unexpected());
        }
        self.rest = rest;
        let name = word.trim_start_matches("::");
        if name.starts_with(|c: char| c.is_ascii_uppercase()) {
            let arguments = if self.eat("[") { self.arguments(depth + 1)? } else { Vec::new() };
            return Ok(TypeTerm::Type(name.into(), arguments));
        }
        let number = word.parse().ok().filter(|number: &f64| number.is_finite());
        Ok(number.map_or_else(|| TypeTerm::Text(word.into()), TypeTerm::Number))
    }

    /// A hash may be written without its braces here, as in `Struct[name => String]`.
    fn arguments(&mut self, depth: usize) -> Result<Vec<TypeTerm>, String> {
        let argument = |reader: &mut Self| {
            let term = reader.term(depth)?;
            Ok((term, reader.eat("=>").then(|| reader.term(depth)).transpose()?))
        };
        let mut terms = Vec::new();
        let mut entries = Vec::new();
        for (term, value) in self.list("]", argument)? {
            match value {
                Some(value) => entries.push((term, value)),
                None => terms.push(term),
            }
        }
        terms.extend((!entries.is_empty()).then_some(TypeTerm::Hash(entries)));
        Ok(terms)
    }

    fn entry(&mut self, depth: usize) -> Result<(TypeTerm, TypeTerm), String> {
        let key = self.term(depth)?;
        if self.eat("=>") { Ok((key, self.term(depth)?)) } else { Err(self.unexpected()) }
    }

    fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.rest.starts_with(close) {
                return Err(self.unexpected());
            }
        }
        Ok(items)
    }

    /// The text up to an unescaped `close`. Only that character loses its backslash.
    fn until(&mut self, close: char) -> Result<String, String> {
        let mut text = String::new();
        let mut chars = self.rest.chars();
        loop {
            match chars.next().ok_or_else(|| format!("a closing {close} is missing"))? {
                '\\' => match chars.next() {
                    Some(escaped) if escaped == close => text.push(close),
                    other => text.extend(std::iter::once('\\').chain(other)),
                },
                c if c == close => break,
                c => text.push(c),
            }
        }
        self.rest = chars.as_str();
        Ok(text)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest).trim_start();
        }
    }

    fn unexpected(&self) -> String {
        self.rest.chars().next().map_or("it ends too early".into(), |c| format!("`{c}` is unexpected"))
    }
}
