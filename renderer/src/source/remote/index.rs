//! Reads one chart's entries from a repository's index, however big that is.

use std::collections::BTreeMap;

use chartproof_gocompat::yaml::{self, Node, Options};
use serde::Deserialize;

use super::http;
use crate::source::failure;
use crate::{Error, Limit, Limits, Location, Result};

/// An index up to this size is checked in full.
const SMALL: usize = 256 << 10;

/// One version of a chart.
#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    pub version: String,
    pub url: Option<String>,
    pub digest: String,
}

/// What an index says about one name.
#[derive(Debug, PartialEq)]
pub(super) enum Listing {
    Found(Vec<Entry>),
    /// With the names that it does have.
    Absent(Vec<String>),
}

/// `url` names the index in errors.
pub(super) fn look_up(text: &[u8], name: &str, url: &str, limits: &Limits) -> Result<Listing> {
    if http::is_web_page(text) {
        return Err(http::web_page(url, "a repository index"));
    }
    if let Some(listing) = from_json(text, name) {
        return Ok(listing);
    }
    let options = Options {
        max_depth: limits.size(Limit::Nesting),
        max_alias_bytes: limits.size(Limit::AliasBytes),
        ..Options::default()
    };
    let quick = Some(text).filter(|text| text.len() > SMALL).and_then(|text| excerpt(text, name));
    if let Some(Ok(Some(listing))) = quick.map(|excerpt| from_yaml(&excerpt, name, &options)) {
        return Ok(listing);
    }
    let listing = from_yaml(text, name, &options).map_err(|fault| {
        let message = format!("the repository index is not valid YAML: {}", fault.cause);
        let error = match fault.limit {
            Some(yaml::Limit::Depth) => Error::limit(Limit::Nesting, message),
            Some(yaml::Limit::AliasBytes) => Error::limit(Limit::AliasBytes, message),
            None => failure(message),
        };
        error.at(Location::position(url, fault.line, fault.column))
    })?;
    listing.ok_or_else(|| {
        failure(format!("{url} is not a repository index: it needs `apiVersion` and `entries`"))
    })
}

fn from_json(text: &[u8], name: &str) -> Option<Listing> {
    #[derive(Deserialize)]
    struct Index {
        #[serde(rename = "apiVersion")]
        _api_version: String,
        entries: BTreeMap<String, Vec<Item>>,
    }
    #[derive(Deserialize)]
    struct Item {
        version: String,
        urls: Option<Vec<String>>,
        digest: Option<String>,
    }

    // JSON of any other shape is left to the YAML reader, which says what is wrong with it.
    let mut index: Index = serde_json::from_slice(text).ok()?;
    let entry = |item: Item| Entry {
        version: item.version,
        url: item.urls.into_iter().flatten().next(),
        digest: item.digest.unwrap_or_default(),
    };
    Some(match index.entries.remove(name) {
        Some(items) => Listing::Found(items.into_iter().map(entry).collect()),
        None => Listing::Absent(index.entries.into_keys().collect()),
    })
}

/// `None` for YAML that is no index.
fn from_yaml(text: &[u8], name: &str, options: &Options) -> Result<Option<Listing>, yaml::Error> {
    let mut names = Vec::new();
    let index = Node::read_where(text, options, &mut |path| match path {
        ["entries", other] if *other != name => {
            names.push((*other).to_owned());
            false
        }
        ["entries", _, field] => matches!(*field, "version" | "urls" | "digest"),
        _ => true,
    })?;
    let field = |node: &Node, key| node.get(key).and_then(Node::coerced).unwrap_or_default();
    let entries = index.get("entries").filter(|entries| !entries.is_null());
    if field(&index, "apiVersion").is_empty() || entries.is_some_and(|entries| entries.as_map().is_none()) {
        return Ok(None);
    }
    let Some(items) = entries.and_then(|entries| entries.get(name)) else {
        return Ok(Some(Listing::Absent(names)));
    };
    let entry = |item: &Node| Entry {
        version: field(item, "version"),
        url: item.get("urls").and_then(|urls| urls.as_list()?.first()?.coerced()),
        digest: item.get("digest").and_then(Node::text).unwrap_or_default().to_owned(),
    };
    let entries = items.as_list().unwrap_or_default().iter().map(entry);
    Ok(Some(Listing::Found(entries.filter(|entry| !entry.version.is_empty()).collect())))
}

/// The index with the versions of every other chart left out, going by indentation alone. That takes a
/// fraction of the time of parsing them. `None` for a layout other than the block style that tools write.
fn excerpt(text: &[u8], name: &str) -> Option<Vec<u8>> {
    let mut kept = Vec::new();
    let (mut in_entries, mut is_skipping, mut name_indent) = (false, false, None);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]) {
        let line = &text[std::mem::replace(&mut start, end)..end];
        let indent =
            line.iter().take(name_indent.map_or(usize::MAX, |it| it + 1)).take_while(|b| **b == b' ').count();
        match (line.get(indent), name_indent) {
            (None | Some(b'\n' | b'\r' | b'#'), _) => {}
            _ if indent == 0 => (in_entries, is_skipping) = (line.trim_ascii_end() == b"entries:", false),
            _ if !in_entries => {}
            (Some(first), Some(names)) if indent > names || (indent == names && *first == b'-') => {}
            (_, Some(names)) if indent < names => return None,
            _ => {
                name_indent = Some(indent);
                let key = line.trim_ascii();
                let key = key.strip_suffix(b": []").or_else(|| key.strip_suffix(b":"))?;
                if !key.iter().all(|b| b.is_ascii_alphanumeric() || b"-_./+\"'".contains(b)) {
                    return None;
                }
                is_skipping = !key.iter().filter(|b| !b"\"'".contains(b)).eq(name.as_bytes());
                kept.extend_from_slice(line);
                continue;
            }
        }
        if !is_skipping {
            kept.extend_from_slice(line);
        }
    }
    name_indent.map(|_| kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    const INDEX: &str = "\
apiVersion: v1
entries:
  empty: []
  other:
  - description: |
      shop:
      - version: 9.9.9

    version: 1.0.0
# a comment
  \"shop\":
  - urls:
    - shop-1.2.0.tgz
    - second.tgz
    digest: abc
    version: 1.2.0
  -
  - version: 1.1
  last:
    - version: 3.0.0
generated: now
";

    fn in_full(text: &[u8], name: &str) -> Listing {
        from_yaml(text, name, &Options::default()).unwrap().unwrap()
    }

    #[test]
    fn an_excerpt_says_what_the_whole_index_says() {
        for text in [INDEX.to_owned(), INDEX.replace('\n', "\r\n"), INDEX.replace("\n  ", "\n    ")] {
            for name in ["shop", "other", "empty", "last", "absent"] {
                let short = excerpt(text.as_bytes(), name).unwrap();
                assert!(short.len() < text.len());
                assert_eq!(in_full(&short, name), in_full(text.as_bytes(), name), "{name} in {text}");
            }
        }
        let Listing::Found(entries) = in_full(INDEX.as_bytes(), "shop") else { panic!("shop is listed") };
        assert_eq!(
            entries[0],
            Entry { version: "1.2.0".into(), url: Some("shop-1.2.0.tgz".into()), digest: "abc".into() }
        );
        assert_eq!(entries[1].version, "1.1");
    }

    #[test]
    fn a_big_index_with_an_alias_across_charts_is_read_in_full() {
        let padding = "x".repeat(SMALL);
        let text = format!(
            "apiVersion: v1\nentries:\n  a:\n  - urls: &u [a.tgz]\n    home: {padding}\n  b:\n  - urls: *u\n    version: 1.0.0\n"
        );
        let entry = Entry { version: "1.0.0".into(), url: Some("a.tgz".into()), digest: String::new() };
        assert_eq!(
            look_up(text.as_bytes(), "b", "u", &Limits::default()).unwrap(),
            Listing::Found(vec![entry])
        );
    }

    #[test]
    fn what_is_no_index_is_refused() {
        for text in ["", "Unauthorized", "{\"error\": 1}", "apiVersion: v1\nentries: [a]", "a: [", "<html>"] {
            assert!(look_up(text.as_bytes(), "a", "u", &Limits::default()).is_err(), "{text}");
        }
    }
}
