//! The URLs that schemas give themselves and refer to each other by.

use super::format::percent_decoded;

/// The scheme, if the URL is absolute.
pub(super) fn scheme(url: &str) -> Option<&str> {
    let (scheme, _) = url.split_once(':')?;
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    is_scheme.then_some(scheme)
}

/// The scheme with any authority, the path, and the query with its `?`.
fn parts(url: &str) -> (&str, &str, &str) {
    let (url, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let mut start = scheme(url).map_or(0, |scheme| scheme.len() + 1);
    if let Some(rest) = url[start..].strip_prefix("//") {
        start += 2 + rest.find('/').unwrap_or(rest.len());
    }
    (&url[..start], &url[start..], query)
}

/// What `reference` means at `base`, by RFC 3986. Neither has a fragment.
pub(super) fn resolve(base: &str, reference: &str) -> String {
    let ((base_origin, base_path, base_query), (origin, path, query)) = (parts(base), parts(reference));
    let (origin, path) = match origin {
        "" if path.is_empty() => {
            return [base_origin, base_path, if query.is_empty() { base_query } else { query }].concat();
        }
        "" if path.starts_with('/') => (base_origin.to_owned(), path.to_owned()),
        "" => {
            (base_origin.to_owned(), format!("{}/{path}", base_path.rsplit_once('/').unwrap_or_default().0))
        }
        _ if origin.starts_with("//") => {
            (format!("{}:{origin}", scheme(base).unwrap_or_default()), path.into())
        }
        _ => (origin.to_owned(), path.to_owned()),
    };
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            ".." if segments.len() > 1 => drop(segments.pop()),
            "." | ".." => {}
            _ => segments.push(segment),
        }
    }
    let end = if path.ends_with("/.") || path.ends_with("/..") { "/" } else { "" };
    format!("{origin}{}{end}{query}", segments.join("/"))
}

/// The URL for a message: without a login or a query.
pub(super) fn shown(url: &str) -> String {
    let (origin, path, _) = parts(url);
    match origin.rsplit_once('@') {
        Some((_, host)) => format!("{}://{host}{path}", scheme(url).unwrap_or_default()),
        None => [origin, path].concat(),
    }
}

/// What follows the `#` of a reference.
pub(super) enum Fragment {
    /// The keys of `/definitions/a~1b`. With none, it is the whole schema.
    Pointer(Vec<String>),
    Anchor(String),
}

impl Fragment {
    pub fn parse(text: &str) -> Option<Fragment> {
        let decoded = String::from_utf8(percent_decoded(text)?).ok()?;
        let mut keys = decoded.split('/');
        Some(match keys.next() {
            Some("") => {
                Fragment::Pointer(keys.map(|key| key.replace("~1", "/").replace("~0", "~")).collect())
            }
            _ => Fragment::Anchor(decoded),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_as_in_the_rfc() {
        for (reference, resolved) in [
            ("g:h", "g:h"),
            ("g", "http://a/b/c/g"),
            ("./g/", "http://a/b/c/g/"),
            ("/g", "http://a/g"),
            ("//g", "http://g"),
            ("?y", "http://a/b/c/d;p?y"),
            ("", "http://a/b/c/d;p?q"),
            ("..", "http://a/b/"),
            ("../../../g?y/../x", "http://a/g?y/../x"),
        ] {
            assert_eq!(resolve("http://a/b/c/d;p?q", reference), resolved);
        }
        assert_eq!(shown("https://me:hunter2@a/b?token=hunter2"), "https://a/b");
    }
}
