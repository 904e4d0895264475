//! Reads a [`FieldPath`] back from the way it prints.

use chartproof_gocompat::Step;

use super::FieldPath;

type Parsed<'a, T> = Result<(T, &'a str), &'static str>;

impl FieldPath {
    /// `[*]`, which only ignore rules have, is read as the key `*`.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let (mut steps, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let (step, after) = match (rest.strip_prefix('['), rest.strip_prefix('.')) {
                (Some(inside), _) => bracketed(inside)?,
                (_, Some(name)) => key(name)?,
                _ if steps.is_empty() => key(rest)?,
                _ => return Err("a dot or a bracket must follow a closing bracket"),
            };
            steps.push(step);
            rest = after;
        }
        Ok(FieldPath(steps))
    }
}

fn key(text: &str) -> Parsed<'_, Step> {
    match text.split_at(text.find(['.', '[', ']']).unwrap_or(text.len())) {
        ("", _) => Err("a key is empty"),
        (key, rest) => Ok((Step::Key(key.into()), rest)),
    }
}

fn bracketed(text: &str) -> Parsed<'_, Step> {
    let (step, rest) = if let Some(inside) = text.strip_prefix('"') {
        let (key, rest) = quoted(inside)?;
        (Step::Key(key.into()), rest)
    } else {
        let (word, rest) = text.split_at(text.find(['=', ']']).ok_or("a bracket is not closed")?);
        match rest.strip_prefix('=') {
            Some(value) => {
                let (value, rest) = item_value(value)?;
                (Step::Item { key: word.to_owned().into(), value: value.into() }, rest)
            }
            None if word == "*" => (Step::Key(word.into()), rest),
            None => {
                let index = word.parse().map_err(|_| "brackets hold a number, *, KEY=VALUE or a \"key\"")?;
                (Step::Index(index), rest)
            }
        }
    };
    Ok((step, rest.strip_prefix(']').ok_or("a bracket is not closed")?))
}

fn item_value(text: &str) -> Parsed<'_, String> {
    if let Some(inside) = text.strip_prefix('"') {
        return quoted(inside);
    }
    let (value, rest) = text.split_at(text.find(']').unwrap_or(text.len()));
    Ok((value.to_owned(), rest))
}

/// Reads up to the closing quote, with the escapes that `{:?}` writes.
fn quoted(text: &str) -> Parsed<'_, String> {
    const UNCLOSED: &str = "a quote is not closed";
    let (mut read, mut chars) = (String::new(), text.chars());
    loop {
        read.push(match chars.next().ok_or(UNCLOSED)? {
            '"' => return Ok((read, chars.as_str())),
            '\\' => match chars.next().ok_or(UNCLOSED)? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                'u' => {
                    let digits: String = chars.by_ref().take_while(|c| *c != '}').collect();
                    let code = digits.strip_prefix('{').and_then(|hex| u32::from_str_radix(hex, 16).ok());
                    code.and_then(char::from_u32).ok_or("\\u must be followed by {HEX}")?
                }
                other => other,
            },
            other => other,
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TEXT: &str = "[a-c.=*/\"\\[\\]\\\\\n\u{1b}é ]{0,5}";

    fn step() -> impl Strategy<Value = Step> {
        prop_oneof![
            TEXT.prop_map(|key| Step::Key(key.into())),
            (0..99usize).prop_map(Step::Index),
            TEXT.prop_map(|value| Step::Item { key: "name".into(), value: value.into() }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_path_reads_back_as_it_prints(steps in prop::collection::vec(step(), 0..5)) {
            let path = FieldPath(steps);
            prop_assert_eq!(FieldPath::parse(&path.to_string()), Ok(path));
        }
    }
}
