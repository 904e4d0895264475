//! Reads a path such as `spec.containers[?(@.name == "web")].env[0]['a.b']`.

use std::cmp::Ordering;

use chartproof_gocompat::regexp::Regexp;
use chartproof_gocompat::yaml::v3::{Content, Resolved, Value};

use super::path::{Comparison, Filter, Path, Segment, Slice, Term};

const DEEPEST: usize = 50;
/// What ends a name that has no quotes.
const NAME_ENDS: &[char] = &['.', '[', ')', ' ', '&', '|', '=', '!', '>', '<', '~'];
/// No operator stands after one that it starts with.
const OPERATORS: [(&str, Comparison); 6] = [
    ("==", |order| order == Some(Ordering::Equal)),
    ("!=", |order| order != Some(Ordering::Equal)),
    (">=", |order| order.is_some_and(Ordering::is_ge)),
    ("<=", |order| order.is_some_and(Ordering::is_le)),
    (">", |order| order.is_some_and(Ordering::is_gt)),
    ("<", |order| order.is_some_and(Ordering::is_lt)),
];

type Parsed<T> = Result<T, String>;

impl Path {
    /// The empty path is the whole document.
    pub fn parse(text: &str) -> Parsed<Path> {
        let mut parser = Parser { rest: text, depth: 0 };
        let path = parser.whole();
        path.map_err(|cause| {
            let column = text[..text.len() - parser.rest.len()].chars().count() + 1;
            format!("the path `{text}` is not valid at character {column}: {cause}")
        })
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// How many filters, brackets and `!` are open.
    depth: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take_after_spaces(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.take(token)
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.take_after_spaces(token) { Ok(()) } else { Err(format!("`{token}` is missing")) }
    }

    fn until(&mut self, is_end: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn whole(&mut self) -> Parsed<Path> {
        let mut segments = Vec::new();
        if !self.take("$") && !self.rest.is_empty() && !self.rest.starts_with(['.', '[']) {
            segments.push(self.named(|it| it == ']' || NAME_ENDS.contains(&it))?);
        }
        let path = self.segments(segments)?;
        match self.rest.chars().next() {
            None => Ok(path),
            Some(next) => Err(format!("{next:?} cannot stand here; write an unusual key as [\"a b\"]")),
        }
    }

    fn segments(&mut self, mut segments: Vec<Segment>) -> Parsed<Path> {
        loop {
            let segment = if self.take("..") {
                segments.push(Segment::Descent);
                if self.rest.starts_with('[') {
                    continue;
                }
                let ends = if self.depth == 0 { &NAME_ENDS[..2] } else { NAME_ENDS };
                self.named(|it| ends.contains(&it))?
            } else if self.take(".") {
                self.named(|it| NAME_ENDS.contains(&it))?
            } else if self.take("[?(") {
                let filter = self.nested(Self::any)?;
                self.expect(")]")?;
                Segment::Filter(filter)
            } else if self.take("[") {
                self.bracketed()?
            } else if self.take("~") {
                return self.keys_of_last(segments);
            } else {
                return Ok(Path(segments));
            };
            segments.push(segment);
        }
    }

    fn keys_of_last(&self, mut segments: Vec<Segment>) -> Parsed<Path> {
        let keys = match segments.pop().filter(|_| self.rest.is_empty()) {
            Some(Segment::Fields(names)) => Segment::Keys(names),
            Some(Segment::All) => Segment::AllKeys,
            _ => return Err("`~` stands only at the end, after a key or [*]".into()),
        };
        segments.push(keys);
        Ok(Path(segments))
    }

    fn named(&mut self, is_end: impl Fn(char) -> bool) -> Parsed<Segment> {
        match self.until(is_end) {
            "" => Err("a key is missing".into()),
            "*" => Ok(Segment::All),
            // A lone backslash is dropped, and protects nothing.
            name => {
                let parts: Vec<_> = name.split("\\\\").map(|part| part.replace('\\', "")).collect();
                Ok(Segment::Fields(vec![parts.join("\\")]))
            }
        }
    }

    fn bracketed(&mut self) -> Parsed<Segment> {
        let segment = if self.rest.trim_start().starts_with(['\'', '"']) {
            Segment::Fields(self.separated(",", Self::quoted_key)?)
        } else if self.take_after_spaces("*") {
            Segment::All
        } else {
            Segment::Items(self.separated(",", Self::slice)?)
        };
        self.expect("]").map(|()| segment)
    }

    fn separated<T>(&mut self, separator: &str, one: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut all = vec![one(self)?];
        while self.take_after_spaces(separator) {
            all.push(one(self)?);
        }
        Ok(all)
    }

    fn quote(&mut self) -> Option<&'static str> {
        ["'", "\""].into_iter().find(|quote| self.take_after_spaces(quote))
    }

    fn quoted_key(&mut self) -> Parsed<String> {
        let quote = self.quote().ok_or("a key in quotes is missing")?;
        let mut key = String::new();
        loop {
            key += self.until(|it| it == '\\' || quote.starts_with(it));
            if !self.take("\\") {
                return self.expect(quote).map(|()| key);
            }
            let escaped = [quote, "\\"].into_iter().find(|it| self.take(it));
            key += escaped.ok_or("a backslash stands only before a quote or a backslash")?;
        }
    }

    fn slice(&mut self) -> Parsed<Slice> {
        let number = |text: &str| match text.trim() {
            "" => Ok(None),
            text => text.parse().map(Some).map_err(|_| format!("{text:?} is no index; put a key in quotes")),
        };
        let numbers: Parsed<Vec<_>> =
            self.until(|it| matches!(it, ',' | ']')).split(':').map(number).collect();
        match numbers?[..] {
            [Some(index)] => Ok(Slice::One(index)),
            [_, _, Some(0)] => Err("a step cannot be 0".into()),
            [from, to] => Ok(Slice::Range { from, to, step: 1 }),
            [from, to, step] => Ok(Slice::Range { from, to, step: step.unwrap_or(1) }),
            _ => Err("write an index as [0], or a range as [from:to:step]".into()),
        }
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Parsed<Filter>) -> Parsed<Filter> {
        if self.depth == DEEPEST {
            return Err(format!("filters nest more than {DEEPEST} deep"));
        }
        self.depth += 1;
        let filter = inner(self);
        self.depth -= 1;
        filter
    }

    fn any(&mut self) -> Parsed<Filter> {
        self.separated("||", |parser| parser.separated("&&", Self::test).map(Filter::All)).map(Filter::Any)
    }

    fn test(&mut self) -> Parsed<Filter> {
        if self.take_after_spaces("!") {
            return Ok(Filter::Not(Box::new(self.nested(Self::test)?)));
        }
        if self.take("(") {
            let filter = self.nested(Self::any)?;
            return self.expect(")").map(|()| filter);
        }
        let left = self.term()?;
        if self.take_after_spaces("=~") {
            return Ok(Filter::Matches(left, Box::new(self.pattern()?)));
        }
        let Some((sign, holds)) = OPERATORS.into_iter().find(|(sign, _)| self.take(sign)) else {
            return Ok(Filter::Exists(left));
        };
        let right = self.term()?;
        let is_string = |term: &Term| matches!(term, Term::Literal(value) if value.as_str().is_some());
        if sign.starts_with(['<', '>']) && (is_string(&left) || is_string(&right)) {
            return Err(format!("strings cannot be compared with {sign}"));
        }
        Ok(Filter::Compares(left, holds, right))
    }

    fn term(&mut self) -> Parsed<Term> {
        if let Some(quote) = self.quote() {
            let text = self.until(|it| quote.starts_with(it));
            return self.expect(quote).map(|()| Term::Literal(Value::string(text)));
        }
        if self.take("@") {
            return self.segments(Vec::new()).map(Term::Here);
        }
        if self.take("$") {
            return self.segments(Vec::new()).map(Term::Root);
        }
        let word = self.until(|it| !it.is_ascii_alphanumeric() && !matches!(it, '.' | '-'));
        let meaning = match (word, word.parse::<f64>()) {
            ("null", _) => Resolved::Null,
            ("true" | "false", _) => Resolved::Bool(word == "true"),
            (_, Ok(number)) if number.is_finite() => Resolved::Float(number),
            _ => return Err("a filter needs `@`, `$`, a number or a string in quotes here".into()),
        };
        Ok(Term::Literal(Value::of(Content::Scalar(word.into(), meaning))))
    }

    fn pattern(&mut self) -> Parsed<Regexp> {
        self.expect("/")?;
        let mut pattern = String::new();
        loop {
            pattern += self.until(|it| matches!(it, '/' | '\\'));
            if !self.take("\\") {
                self.expect("/")?;
                return Regexp::new(pattern.as_bytes()).map_err(|cause| cause.to_string());
            }
            pattern += if self.take("/") {
                "/"
            } else if self.take("\\") {
                "\\\\"
            } else {
                "\\"
            };
        }
    }
}
