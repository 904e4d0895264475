//! Whole numbers that a template prints with an exponent, since a values file makes a float of each number.

use chartproof_gocompat::strconv::format_float;
use chartproof_gocompat::yaml::{Content, Node};
use chartproof_gocompat::{Data, Step};
use foldhash::HashSet;
use memchr::memmem;

use super::slips::{MOST_WARNINGS, trees};
use crate::base::dialect::Dialect;
use crate::base::input::decode;
use crate::base::names::path_text;
use crate::{Limits, Values};

/// Go prints an exponent from here on.
const MILLION: f64 = 1e6;

impl Values {
    /// Each such number in the user's files as Go prints it, with the warning to give if it is printed.
    pub(crate) fn exponent_numbers(&self, dialect: &Dialect, limits: &Limits) -> Vec<(String, String)> {
        let mut found = Vec::new();
        for (file, bytes) in (0..self.len()).filter_map(|index| self.text_of(index, limits)) {
            let Some(text) = decode(file, &bytes).ok().filter(|text| has_long_number(text)) else { continue };
            for (before, root) in trees(&text, dialect, limits) {
                each_large(&root, &mut Vec::new(), &mut |number, line, path| {
                    let mut printed = Vec::new();
                    format_float(&mut printed, number, b'g', None);
                    let warning = format!(
                        "{file}:{}: the whole number at `{}` is printed with an exponent; put it in quotes, or \
                         pipe it to `int64` in the template",
                        before + line,
                        path_text(path)
                    );
                    found.push((String::from_utf8_lossy(&printed).into_owned(), warning));
                });
            }
        }
        found
    }
}

/// The warnings of those `numbers` whose text is in `output`.
pub(crate) fn reaching(numbers: Vec<(String, String)>, output: &[u8]) -> Vec<String> {
    let digits = |text: &mut dyn Iterator<Item = &u8>| text.take_while(|byte| byte.is_ascii_digit()).count();
    let around = |at: usize| {
        let fraction = at - digits(&mut output[..at].iter().rev());
        let start =
            if output[..fraction].ends_with(b".") { fraction.checked_sub(2) } else { at.checked_sub(1) };
        Some(&output[start?..at + 2 + digits(&mut output[at + 2..].iter())])
    };
    if numbers.is_empty() {
        return Vec::new();
    }
    let printed: HashSet<&[u8]> = memmem::find_iter(output, b"e+").filter_map(around).collect();
    let is_printed = |(text, _): &(String, String)| printed.contains(text.trim_start_matches('-').as_bytes());
    numbers.into_iter().filter(is_printed).map(|(_, warning)| warning).take(MOST_WARNINGS).collect()
}

/// Most files have none, and need no second parse.
fn has_long_number(text: &[u8]) -> bool {
    let mut words = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    words
        .any(|word| word.len() >= 7 && (word.starts_with(b"0x") || !word.iter().any(u8::is_ascii_alphabetic)))
}

fn each_large(node: &Node, path: &mut Vec<Step>, visit: &mut impl FnMut(f64, usize, &[Step])) {
    let mut descend = |step, child| {
        path.push(step);
        each_large(child, path, visit);
        path.pop();
    };
    match &node.content {
        Content::List(items) => {
            items.iter().enumerate().for_each(|(at, item)| descend(Step::Index(at), item))
        }
        Content::Map(entries) => {
            for (key, value) in entries {
                descend(Step::Key(key.text().unwrap_or_default().into()), value);
            }
        }
        // Who writes an exponent expects one.
        Content::Scalar { text, .. } if text.contains(['e', 'E']) && !text.contains('x') => {}
        Content::Scalar { .. } => match node.to_data(false) {
            Data::Float(number) if number.abs() >= MILLION && number.fract() == 0.0 => {
                visit(number, node.line, path)
            }
            _ => {}
        },
    }
}
