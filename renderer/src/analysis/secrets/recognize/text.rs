//! Credentials within a text that give themselves away by their form.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{names, settings};

/// How the tokens of some services start.
#[rustfmt::skip]
const TOKEN_STARTS: &[&str] = &[
    "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "glrt-", "xoxb-", "xoxp-", "sk_live_", "sk-ant-", "sk-proj-",
    "hvs.", "AGE-SECRET-KEY-1", "eyJhbGci",
];
/// What is followed by a token. Whoever has the address of a webhook can post to it.
const BEFORE_TOKENS: &[&str] = &["Bearer ", "hooks.slack.com/services/", "discord.com/api/webhooks/"];
const SHORTEST_TOKEN: usize = 16;

/// `-----BEGIN ` in base64, as far as it does not depend on what follows.
const ENCODED_BEGIN: &str = "LS0tLS1CRUdJTi";

/// Where `text` holds credentials. The ranges are in order and do not overlap.
pub(crate) fn parts(text: &str) -> Vec<Range<usize>> {
    let mut found = settings::credentials(text);
    found.extend(private_keys(text));
    found.extend(encoded_private_keys(text));
    found.extend(url_passwords(text));
    found.extend(mysql_passwords(text));
    found.extend(curl_passwords(text));
    found.extend(tokens(text));
    merged(found)
}

/// The same ranges in order, with those that overlap joined.
pub(crate) fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
    }
    joined
}

/// Each piece of `text` that follows `marker`, up to the next one, with its start.
fn pieces_after<'a>(text: &'a str, marker: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    let mut next_start = 0;
    // Few texts have the marker, and that is seen much sooner than a split is set up.
    let pieces = text.contains(marker).then(|| text.split(marker)).into_iter().flatten().map(move |piece| {
        let start = next_start;
        next_start += piece.len() + marker.len();
        (start, piece)
    });
    pieces.skip(1)
}

/// What stands between the first and the last line of each private key.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (start, piece) in pieces_after(text, "-----BEGIN ") {
        let Some((title, rest)) = piece.split_once("-----") else { continue };
        if !title.contains("PRIVATE KEY") {
            continue;
        }
        // Within JSON, a line break is spelled out.
        let rest = rest.trim_start().trim_start_matches("\\n");
        let body = rest.split("-----END ").next().unwrap_or(rest).trim_end().trim_end_matches("\\n");
        if names::is_literal(body) {
            let body_start = start + piece.len() - rest.len();
            found.push(body_start..body_start + body.len());
        }
    }
    found
}

fn encoded_private_keys(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (start, piece) in pieces_after(text, ENCODED_BEGIN) {
        let length = piece.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
        let range = start - ENCODED_BEGIN.len()..start + length.count();
        let decoded = BASE64_STANDARD.decode(&text[range.clone()]).unwrap_or_default();
        if String::from_utf8_lossy(&decoded).contains("PRIVATE KEY") {
            found.push(range);
        }
    }
    found
}

fn ends_an_address(c: char) -> bool {
    c.is_whitespace() || "\"'`<>".contains(c)
}

/// The password of `scheme://user:password@host`, and the token of `scheme://token@host`.
fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (start, piece) in pieces_after(text, "://") {
        let address = piece.split(ends_an_address).next().unwrap_or(piece);
        // People leave `/` and `@` in a password unescaped, so the host follows the last `@`. One in a query does
        // not count, nor one that starts a part of the path or a digest.
        let Some(first_at) = address.find('@') else { continue };
        let query = address[first_at..].find('?').map_or(address.len(), |at| first_at + at);
        let mut signs = address[..query].rmatch_indices('@').map(|(at, _)| at);
        let before_host =
            signs.find(|&at| !address[..at].ends_with('/') && !address[at..].starts_with("@sha256:"));
        let login = &address[..before_host.unwrap_or(first_at)];
        match login.split_once(':') {
            Some((user, password)) => {
                // In `host:8080/a@b` and `host/a:b@c`, the `@` is part of the path.
                let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
                let is_port = after_port.len() < password.len() && after_port.starts_with(['/', '?', ',']);
                if !is_port && !user.contains(['/', '[']) && names::is_literal(password) {
                    found.push(start + user.len() + 1..start + login.len());
                }
            }
            None => {
                if login.len() >= SHORTEST_TOKEN && !login.contains('/') && names::looks_random(login) {
                    found.push(start..start + login.len());
                }
            }
        }
    }
    found
}

/// The password of `user:password@tcp(host)/database`, as Go's driver for MySQL takes it.
fn mysql_passwords(text: &str) -> Vec<Range<usize>> {
    const MARKER: &str = "@tcp(";
    let mut found = Vec::new();
    let mut done = 0;
    for (end, _) in text.match_indices(MARKER) {
        let before = &text[done..end];
        let login = before.rsplit(ends_an_address).next().unwrap_or(before);
        let login = login.rsplit("://").next().unwrap_or(login);
        if let Some((_, password)) = login.split_once(':')
            && names::is_literal(password)
        {
            found.push(end - password.len()..end);
        }
        done = end + MARKER.len();
    }
    found
}

/// The password of `curl -u user:password`. Other programs take a user and a group that way.
fn curl_passwords(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if !text.contains("curl ") {
        return found;
    }
    for (start, piece) in pieces_after(text, " -u ").chain(pieces_after(text, " --user ")) {
        let unquoted = piece.trim_start_matches(['"', '\'']);
        let login = unquoted.split(ends_an_address).next().unwrap_or(unquoted);
        if let Some((_, password)) = login.split_once(':')
            && names::is_literal(password)
        {
            let end = start + piece.len() - unquoted.len() + login.len();
            found.push(end - password.len()..end);
        }
    }
    found
}

fn tokens(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if text.len() < SHORTEST_TOKEN {
        return found;
    }
    for marker in TOKEN_STARTS.iter().chain(BEFORE_TOKENS).filter(|marker| text.contains(**marker)) {
        for (start, piece) in pieces_after(text, marker) {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_./+=".contains(c));
            let token = &piece[..piece.len() - rest.len()];
            let marker_start = start - marker.len();
            let starts_word = !text[..marker_start].ends_with(|c: char| c.is_ascii_alphanumeric());
            if starts_word && token.len() >= SHORTEST_TOKEN && names::looks_random(token) {
                let token_start = if TOKEN_STARTS.contains(marker) { marker_start } else { start };
                found.push(token_start..start + token.len());
            }
        }
    }
    found
}
