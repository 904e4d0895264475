//! Finds the makers' results in texts that several seeds gave.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Text};
use chartproof_template::Call;
use foldhash::{HashMap, HashSet};

use super::{Maker, Part, Pattern};

/// The makers of one plan, in the order of their calls.
#[derive(Default)]
pub(crate) struct Makers {
    pub(super) all: Vec<Maker>,
    /// Each maker with the length that its texts have in common, by the bytes at which they then part.
    by_parting: HashMap<Vec<u8>, Vec<(usize, usize)>>,
    /// Those that part where one text ends, or at a character that may be escaped.
    irregular: Vec<(usize, usize)>,
    known: HashSet<(Text, Text, Vec<Text>)>,
}

/// Whether the function draws random bytes by itself, as opposed to passing on what it is given.
pub(super) fn draws(function: &str) -> bool {
    function.starts_with("rand")
        || function.starts_with("gen")
        || matches!(function, "uuidv4" | "shuffle" | "bcrypt" | "htpasswd" | "encryptAES")
}

/// Whether the function gives or writes a time.
pub(super) fn tells_time(function: &str) -> bool {
    function.starts_with('.')
        || function.to_ascii_lowercase().contains("date")
        || matches!(function, "now" | "unixEpoch" | "ago" | "durationRound")
}

/// Each call of the first log that all others have too, with those.
fn matched(logs: &[Vec<Call>]) -> impl Iterator<Item = Vec<&Call>> {
    let numbered = |at: usize| {
        let mut counts = HashMap::<(&str, &str), usize>::default();
        logs[at].iter().map(move |call| {
            let count = counts.entry((&call.output, &call.function)).or_default();
            *count += 1;
            ((&call.output, &call.function, *count), call)
        })
    };
    let others: Vec<HashMap<_, _>> = (1..logs.len()).map(|at| numbered(at).collect()).collect();
    numbered(0).filter_map(move |(place, call)| {
        let is_alike = |peer: &&Call| {
            (peer.arguments.len(), peer.results.len()) == (call.arguments.len(), call.results.len())
        };
        let peers = others.iter().map(|other| other.get(&place).copied().filter(is_alike));
        [Some(call)].into_iter().chain(peers).collect()
    })
}

/// Whether a random draw came out the same under every seed, so that it cannot be told from fixed text.
pub(super) fn has_tie(logs: &[Vec<Call>]) -> bool {
    matched(logs).any(|calls| {
        calls[0].function.starts_with("rand")
            && !calls[0].results[0].is_empty()
            && calls.iter().all(|call| call.results == calls[0].results)
    })
}

fn common_length(texts: &[&str]) -> usize {
    let with_first = |text: &&str| texts[0].bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
    texts.iter().skip(1).map(with_first).min().unwrap_or(texts[0].len())
}

/// The base64 of a PEM block, which may be printed with any indent, or else the whole text.
fn body(text: &Text) -> Text {
    let inner = || text.strip_prefix("-----BEGIN ")?.split_once('\n')?.1.rsplit_once("\n-----END ");
    inner().map_or_else(|| text.clone(), |(body, _)| body.into())
}

impl Makers {
    pub(super) fn add_secret(&mut self, label: &str, texts: Vec<Text>) {
        let encoded = texts.iter().map(|text| BASE64_STANDARD.encode(&**text).into()).collect();
        let function = Text::default();
        let output = Text::default();
        let label = format!("(secret {label})");
        let secret = Pattern::Text { parts: vec![Part::Made(self.all.len())], is_number: false };
        let arguments = Vec::new();
        if self.add(Maker {
            function,
            arguments,
            texts,
            output,
            label,
            quotes_text: false,
            has_fixed_length: false,
        }) {
            // A Secret that is looked up comes encoded, with no call.
            self.add(self.maker("b64enc".into(), vec![secret], "", encoded, Text::default()));
        }
    }

    pub(super) fn add_calls(&mut self, logs: &[Vec<Call>]) {
        for calls in matched(logs).filter(|calls| calls.iter().any(|call| call.results != calls[0].results)) {
            let Call { output, function, arguments, results } = calls[0];
            let is_source = draws(function) || tells_time(function);
            let passes_on = || {
                let texts: Vec<&str> = calls.iter().map(|call| &*call.results[0]).collect();
                self.parts(&texts, output).iter().all(|part| !matches!(part, Part::Unknown(_)))
            };
            if !is_source && passes_on() {
                continue;
            }
            let argument = |at: usize| {
                self.shape(&calls.iter().map(|call| &call.arguments[at]).collect::<Vec<_>>(), output)
            };
            let arguments: Vec<Pattern> = (0..arguments.len()).map(argument).collect();
            let fields: &[&str] = if results.len() == 2 { &[".Cert", ".Key"] } else { &[""] };
            for (at, field) in fields.iter().enumerate() {
                let text = |call: &&Call| {
                    if draws(function) { body(&call.results[at]) } else { call.results[at].clone() }
                };
                let texts = calls.iter().map(text).collect();
                self.add(self.maker(function.clone(), arguments.clone(), field, texts, output.clone()));
            }
        }
    }

    /// Says whether the maker is new, and can be found by its texts.
    fn add(&mut self, maker: Maker) -> bool {
        let texts: Vec<&str> = maker.texts.iter().map(|text| &**text).collect();
        let is_same = texts.iter().all(|text| *text == texts[0]);
        if is_same || !self.known.insert((maker.output.clone(), maker.function.clone(), maker.texts.clone()))
        {
            return false;
        }
        let common = common_length(&texts);
        let parting =
            texts.iter().map(|text| text.as_bytes().get(common).copied().filter(u8::is_ascii_alphanumeric));
        match parting.collect::<Option<Vec<u8>>>() {
            Some(bytes) => self.by_parting.entry(bytes).or_default(),
            None => &mut self.irregular,
        }
        .push((self.all.len(), common));
        self.all.push(maker);
        true
    }

    /// `values` are one value under each seed, as the template `output` gave it.
    pub fn shape(&self, values: &[&Data], output: &str) -> Pattern {
        let first = values[0];
        if values.iter().all(|value| *value == first) {
            return Pattern::Fixed(first.clone());
        }
        match first {
            Data::List(items) => {
                let item = |(at, item)| {
                    let peers = values
                        .iter()
                        .map(|value| value.as_list().and_then(|list| list.get(at)).unwrap_or(item));
                    self.shape(&peers.collect::<Vec<_>>(), output)
                };
                Pattern::List(items.iter().enumerate().map(item).collect())
            }
            Data::Map(map) => {
                // Keys that are generated pair up in their order.
                let mut strangers: Vec<_> = (values.iter())
                    .map(|value| {
                        value
                            .as_map()
                            .into_iter()
                            .flat_map(|it| it.iter())
                            .filter(|(key, _)| !map.contains_key(key))
                    })
                    .collect();
                let entries = map.iter().map(|(key, child)| {
                    let peers = values.iter().zip(&mut strangers).map(|(value, strangers)| {
                        value
                            .get(key)
                            .map(|peer| (key, peer))
                            .or_else(|| strangers.next())
                            .unwrap_or((key, child))
                    });
                    let (keys, children): (Vec<&str>, Vec<&Data>) =
                        peers.map(|(key, peer)| (&**key, peer)).unzip();
                    (key.clone(), self.parts(&keys, output), self.shape(&children, output))
                });
                Pattern::Map(entries.collect())
            }
            _ => {
                let text = |value: &&Data| {
                    value.scalar_text().unwrap_or_else(|| chartproof_gocompat::json::write(value).into())
                };
                let texts: Vec<Text> = values.iter().map(text).collect();
                let parts = self.parts(&texts.iter().map(|text| &**text).collect::<Vec<_>>(), output);
                Pattern::Text { parts, is_number: values.iter().all(|value| value.as_str().is_none()) }
            }
        }
    }

    fn parts(&self, texts: &[&str], output: &str) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut rests = texts.to_vec();
        loop {
            let first = rests[0];
            let common = common_length(&rests);
            let mut add_fixed =
                |end: usize| parts.extend((end > 0).then(|| Part::Fixed(first[..end].into())));
            if rests.iter().all(|rest| rest.len() == common) {
                add_fixed(common);
                return parts;
            }
            let ends = if let Some((maker, start, ends)) = self.find(&rests, common, output) {
                add_fixed(start);
                parts.push(Part::Made(maker));
                ends
            } else {
                let common = first.floor_char_boundary(common);
                let start = first[..common].trim_end_matches(char::is_alphanumeric).len();
                let line_end =
                    |rest: &&str| rest[common..].find('\n').map_or(rest.len(), |length| common + length);
                let mut ends: Vec<usize> = rests.iter().map(line_end).collect();
                if ends.iter().all(|&end| end == common) {
                    ends = rests.iter().map(|rest| rest.len()).collect();
                }
                add_fixed(start);
                parts.push(Part::Unknown(first[start..ends[0]].into()));
                ends
            };
            rests.iter_mut().zip(ends).for_each(|(rest, end)| *rest = &rest[end..]);
        }
    }

    /// The longest maker over the place at which `texts` part, with its start, and its end in each.
    fn find(&self, texts: &[&str], common: usize, output: &str) -> Option<(usize, usize, Vec<usize>)> {
        let parting: Vec<u8> = texts.iter().filter_map(|text| text.as_bytes().get(common).copied()).collect();
        let candidates = self.by_parting.get(&parting).into_iter().flatten().chain(&self.irregular);
        let found = candidates.filter_map(|&(maker, own)| {
            let start = common.checked_sub(own)?;
            let end =
                |(text, made): (&&str, &Text)| Some(start + length_as_printed(text.get(start..)?, made)?);
            Some((
                maker,
                start,
                texts.iter().zip(&self.all[maker].texts).map(end).collect::<Option<Vec<_>>>()?,
            ))
        });
        found.max_by_key(|(maker, start, ends)| {
            (ends[0] - start, *self.all[*maker].output == *output, std::cmp::Reverse(*maker))
        })
    }
}

/// How much of `text` is `made`, which may have been indented or escaped since.
fn length_as_printed(text: &str, made: &str) -> Option<usize> {
    let escaped = || {
        let mut rest = text;
        for c in made.chars() {
            let after_backslash = rest.strip_prefix('\\');
            rest = match c {
                _ if c.is_alphanumeric() => rest.strip_prefix(c),
                '\n' => (rest
                    .strip_prefix('\n')
                    .or_else(|| after_backslash?.trim_start_matches('\\').strip_prefix('n')))
                .map(|rest| rest.trim_start_matches(' ')),
                '\'' => rest.strip_prefix("''").or_else(|| rest.strip_prefix(c)),
                _ => after_backslash
                    .and_then(|rest| {
                        rest.strip_prefix(c).or_else(|| rest.strip_prefix(&format!("u{:04x}", u32::from(c))))
                    })
                    .or_else(|| rest.strip_prefix(c)),
            }?;
        }
        Some(text.len() - rest.len())
    };
    let plain = text.starts_with(made).then_some(made.len());
    // A last backslash that is escaped also matches as it stands.
    if made.ends_with('\\') { escaped().or(plain) } else { plain.or_else(escaped) }
}
