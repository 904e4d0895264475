//! Go's `net/url`, as far as `urlParse` and `urlJoin` show it.

use std::fmt;

/// Why a text is not a URL. It never quotes the text, which may hold a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(&'static str);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Error {}

/// The parts of a URL. The host, the path and the fragment are unescaped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Url {
    /// In lower case.
    pub scheme: Vec<u8>,
    /// What follows the scheme when no slash does.
    pub opaque: Vec<u8>,
    /// `name` or `name:password`, escaped in Go's way.
    pub userinfo: Option<Vec<u8>>,
    /// With any port.
    pub host: Vec<u8>,
    /// The path.
    pub path: Vec<u8>,
    /// As written, without the `?`.
    pub query: Vec<u8>,
    /// Without the `#`.
    pub fragment: Vec<u8>,
}

// What each part may hold unescaped, beside letters and digits.
const IN_HOST: &[u8] = b"-_.~!$&'()*+,;=:[]<>\"";
const IN_USER: &[u8] = b"-_.~$&+,;=";
const IN_PATH: &[u8] = b"-_.~$&+,/:;=@";
const IN_FRAGMENT: &[u8] = b"-_.~$&+,/:;=?@!()*";

fn allowed(byte: u8, marks: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || marks.contains(&byte)
}

/// The text before the first `mark`, and the text from there on.
fn split_before(text: &[u8], mark: u8) -> (&[u8], &[u8]) {
    text.split_at(memchr::memchr(mark, text).unwrap_or(text.len()))
}

fn without_first(text: &[u8]) -> &[u8] {
    text.get(1..).unwrap_or_default()
}

impl Url {
    /// `url.Parse`. With `strict_host`, as from Go 1.26 on, brackets hold only an IPv6 address, and an
    /// HTTP host has no second colon outside them.
    pub fn parse(text: &[u8], strict_host: bool) -> Result<Url, Error> {
        let (text, fragment) = split_before(text, b'#');
        if text.iter().any(u8::is_ascii_control) {
            return Err(Error("invalid control character in URL"));
        }
        let (mut rest, query) = split_before(text, b'?');
        let mut url = Url {
            fragment: unescape(without_first(fragment), |_| true)?,
            query: without_first(query).to_vec(),
            ..Url::default()
        };
        let (scheme, after) = split_before(rest, b':');
        if !after.is_empty() && !scheme.contains(&b'/') {
            if !scheme.first().is_some_and(u8::is_ascii_alphabetic)
                || !scheme.iter().all(|&byte| allowed(byte, b"+-."))
            {
                return Err(Error("what stands before the first colon is not a scheme"));
            }
            (url.scheme, rest) = (scheme.to_ascii_lowercase(), &after[1..]);
            if !rest.starts_with(b"/") {
                return Ok(Url { opaque: rest.to_vec(), ..url });
            }
        }
        if let Some(after) =
            rest.strip_prefix(b"//").filter(|after| !url.scheme.is_empty() || !after.starts_with(b"/"))
        {
            let mut host;
            (host, rest) = split_before(after, b'/');
            if let Some(at) = memchr::memrchr(b'@', host) {
                url.userinfo = Some(parse_userinfo(&host[..at])?);
                host = &host[at + 1..];
            }
            url.host = parse_host(host)?;
            if strict_host {
                url.check_host()?;
            }
        }
        url.path = unescape(rest, |_| true)?;
        Ok(url)
    }

    fn check_host(&self) -> Result<(), Error> {
        let valid = match memchr::memrchr(b'[', &self.host) {
            Some(0) => {
                let (address, zone) = split_before(self.hostname(), b'%');
                zone.len() != 1
                    && str::from_utf8(address).is_ok_and(|text| text.parse::<std::net::Ipv6Addr>().is_ok())
            }
            Some(_) => false,
            None => !(matches!(&*self.scheme, b"http" | b"https") && self.hostname().contains(&b':')),
        };
        if valid { Ok(()) } else { Err(Error("invalid host")) }
    }

    /// The host without its port and its brackets.
    pub fn hostname(&self) -> &[u8] {
        let name = without_port(&self.host);
        name.strip_prefix(b"[").and_then(|inner| inner.strip_suffix(b"]")).unwrap_or(name)
    }

    /// `URL.String`.
    pub fn write(&self, out: &mut Vec<u8>) {
        let start = out.len();
        if !self.scheme.is_empty() {
            out.extend_from_slice(&self.scheme);
            out.push(b':');
        }
        if self.opaque.is_empty() {
            let has_authority = !self.host.is_empty() || self.userinfo.is_some();
            if has_authority || !self.scheme.is_empty() && !self.path.is_empty() {
                out.extend_from_slice(b"//");
            }
            if let Some(userinfo) = &self.userinfo {
                out.extend_from_slice(userinfo);
                out.push(b'@');
            }
            escape(out, &self.host, IN_HOST);
            let first_segment = split_before(&self.path, b'/').0;
            if !self.host.is_empty() && !first_segment.is_empty() {
                out.push(b'/');
            } else if out.len() == start && first_segment.contains(&b':') {
                out.extend_from_slice(b"./");
            }
            escape(out, &self.path, if self.path == b"*" { b"*" } else { IN_PATH });
        }
        out.extend_from_slice(&self.opaque);
        if !self.query.is_empty() {
            out.push(b'?');
            out.extend_from_slice(&self.query);
        }
        if !self.fragment.is_empty() {
            out.push(b'#');
            escape(out, &self.fragment, IN_FRAGMENT);
        }
    }
}

fn without_port(host: &[u8]) -> &[u8] {
    crate::utf8::trim_right_by(host, |rune| rune.is_ascii_digit()).strip_suffix(b":").unwrap_or(host)
}

fn parse_userinfo(text: &[u8]) -> Result<Vec<u8>, Error> {
    if !text.iter().all(|&byte| allowed(byte, b"-._:~!$&'()*+,;=%@")) {
        return Err(Error("invalid userinfo"));
    }
    let mut out = Vec::new();
    for (index, part) in text.splitn(2, |&byte| byte == b':').enumerate() {
        out.extend((index > 0).then_some(b':'));
        escape(&mut out, &unescape(part, |_| true)?, IN_USER);
    }
    Ok(out)
}

fn parse_host(host: &[u8]) -> Result<Vec<u8>, Error> {
    let name = without_port(host);
    let bracketed = host.starts_with(b"[");
    if if bracketed { !name.ends_with(b"]") } else { name == host && host.contains(&b':') } {
        return Err(Error("invalid port after host"));
    }
    if !host.iter().all(|&byte| !byte.is_ascii() || byte == b'%' || allowed(byte, IN_HOST)) {
        return Err(Error("invalid character in host name"));
    }
    let zone = memchr::memmem::find(host, b"%25").filter(|_| bracketed);
    let (name, zone) = host.split_at(zone.unwrap_or(host.len()));
    let mut host = unescape(name, |byte| !byte.is_ascii() || byte == b'%')?;
    host.extend(unescape(zone, |byte| byte == b'%' || byte == b' ' || allowed(byte, IN_HOST))?);
    Ok(host)
}

fn unescape(text: &[u8], may_be_escaped: impl Fn(u8) -> bool) -> Result<Vec<u8>, Error> {
    let mut pieces = text.split(|&byte| byte == b'%');
    let mut out = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| crate::strconv::parse_uint(digits, 16).ok());
        out.push(
            byte.map(|byte| byte as u8)
                .filter(|&byte| may_be_escaped(byte))
                .ok_or(Error("invalid URL escape"))?,
        );
        out.extend_from_slice(&piece[2..]);
    }
    Ok(out)
}

fn escape(out: &mut Vec<u8>, text: &[u8], marks: &[u8]) {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value)];
    for &byte in text {
        if allowed(byte, marks) {
            out.push(byte);
        } else {
            out.extend_from_slice(&[b'%', digit(byte >> 4), digit(byte & 15)]);
        }
    }
}
