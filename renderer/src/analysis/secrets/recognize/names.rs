//! Whether a name, such as a key, a variable or a flag, says that its value is a credential.

/// What such a name ends with, in lower case and without its separators.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "password", "passwords", "passwd", "passphrase", "token", "tokens", "secret", "credential", "credentials",
    "authorization", "apikey", "apikeys", "secretkey", "accesskey", "privatekey", "encryptionkey", "signingkey",
    "masterkey", "licensekey", "accountkey", "authkey", "appkey", "sessionkey", "sharedkey", "hmackey", "jwtkey",
    "requirepass", "masterauth", "storepass", "keypass", "dbpass", "bindpw", "rootpw",
];

/// These count only as a word of their own: `bypass` is no password.
const WORDS: &[&str] = &["pass", "pwd", "pw", "psk", "salt", "creds"];

/// Words that may follow without changing what is meant, as in `SECRET_KEY_BASE`. So may a number.
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "base", "hash", "value", "data", "string", "content", "contents", "plain", "plaintext", "encoded", "b", "v", "pem",
    "json", "old", "new", "current", "previous", "primary", "secondary", "prod", "production", "staging", "dev",
];

/// A name that ends in one of these says where a credential is, or what it is like.
#[rustfmt::skip]
const ATTRIBUTES: &[&str] = &[
    "name", "names", "namespace", "ref", "path", "file", "dir", "url", "uri", "endpoint", "host", "id", "arn", "type",
    "kind", "source", "provider", "class", "version", "algorithm", "method", "encryption", "region", "image", "tag",
];

/// nginx hands a request on with `proxy_pass` and its like.
const NGINX_MODULES: &[&str] = &["proxy", "fastcgi", "uwsgi", "scgi", "grpc", "memcached"];

/// Whether `value` is a credential, given that it goes by `name`.
pub(super) fn is_credential(name: &str, value: &str) -> bool {
    if !may_name_one(name) || !is_literal(value) {
        return false;
    }
    let words = words(name);
    let joined = words.concat();
    if ["existing", "pullsecret", "checksum", "publickey"].iter().any(|part| joined.contains(part)) {
        return false;
    }
    let is_qualifier = |word: &String| QUALIFIERS.contains(&word.as_str()) || is_number(word);
    let qualifiers = words.iter().rev().take_while(|word| is_qualifier(word)).count();
    let stem = &words[..words.len() - qualifiers];
    let Some(last) = stem.last() else { return false };
    if ends_in_credential(stem) {
        // `MAX_TOKENS` counts something.
        return !(last == "tokens" && is_number(value));
    }
    // `TOKEN_GITHUB` and `STRIPE_KEY` may hold one, and `tokenExpiry` does not. Only the value can tell.
    let mentions_one = (1..stem.len()).any(|length| ends_in_credential(&stem[..length]));
    let is_some_key = last == "key" && stem.len() > 1 && value.len() >= 16;
    (mentions_one || is_some_key) && !ATTRIBUTES.contains(&last.as_str()) && looks_random(value)
}

/// Whether what lies below a key of this name is credentials.
pub(super) fn holds_credentials(name: &str) -> bool {
    if !may_name_one(name) {
        return false;
    }
    let joined = words(name).concat();
    let endings = ["credentials", "credential", "creds", "passwords", "tokens", "apikeys"];
    endings.iter().any(|ending| joined.ends_with(ending)) && !joined.contains("existing")
}

/// Whether a key below `credentials` says where they are or what they are for, as `secretName` does.
pub(super) fn is_attribute(name: &str) -> bool {
    let words = words(name);
    let is_listed = words.last().is_some_and(|last| last != "id" && ATTRIBUTES.contains(&last.as_str()));
    is_listed || words.iter().any(|word| word == "existing")
}

/// Whether fields of this name, such as `tlsSecret`, often hold the name of a Secret or of its key.
pub(super) fn may_name_a_secret(name: &str) -> bool {
    let joined = words(name).concat();
    let endings = ["secret", "secretkey", "credential", "credentials"];
    endings.iter().any(|ending| joined.ends_with(ending)) && !joined.ends_with("clientsecret")
}

/// Whether the text is a value itself, as opposed to a switch, a path, or something that is filled in later.
pub(super) fn is_literal(value: &str) -> bool {
    let value = value.trim();
    let is_switch = ["", "true", "false", "null", "~"].contains(&value);
    let is_path = value.starts_with('/')
        && value.matches('/').count() > 1
        && !value.contains(|c: char| c.is_ascii_uppercase() || c == '+');
    !is_switch && !is_path && !is_reference(value) && !is_label(value)
}

/// Such as `$(NAME)`, `${NAME}`, `$NAME` or `{{ .Values.name }}`.
fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| {
        let is_identifier = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        is_identifier && (name.contains('_') || !name.contains(|c: char| c.is_ascii_lowercase()))
    };
    ["{{", "${", "$(", "$__", "%{"].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_variable)
}

/// Whether it starts with what a golden or a report puts in a value's place, such as `(randAlphaNum 20)`.
pub(super) fn is_label(value: &str) -> bool {
    let Some(inside) = value.strip_prefix('(') else { return false };
    let after_function = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    after_function.len() < inside.len() && (after_function.starts_with(' ') || after_function == ")")
}

/// Whether the text has the look of a generated key, and not that of a word, a name or an address.
pub(super) fn looks_random(value: &str) -> bool {
    let has = |wanted: fn(&u8) -> bool| value.as_bytes().iter().any(wanted);
    let is_hex = value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let is_name = value.contains(['-', '.', '/']) && !has(u8::is_ascii_uppercase) && !is_hex;
    value.len() >= 8
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
        && !has(u8::is_ascii_whitespace)
        && !value.contains("://")
        && !is_name
}

/// Rules out most names without allocating, since every key of every text is asked about.
pub(super) fn may_name_one(name: &str) -> bool {
    (0..name.len()).any(|start| {
        let rest = &name.as_bytes()[start..];
        let has =
            |piece: &str| rest.get(..piece.len()).is_some_and(|it| it.eq_ignore_ascii_case(piece.as_bytes()));
        match rest[0].to_ascii_lowercase() {
            b'a' => has("auth"),
            b'c' => has("cred"),
            b'k' => has("key"),
            b'p' => has("pass") || has("psk") || has("pw"),
            b's' => has("salt") || has("secret"),
            b't' => has("token"),
            _ => false,
        }
    })
}

fn ends_in_credential(words: &[String]) -> bool {
    match words {
        [.., module, last] if last == "pass" && NGINX_MODULES.contains(&module.as_str()) => false,
        [.., last] if WORDS.contains(&last.as_str()) => true,
        _ => {
            // No ending has more than two words.
            let joined = words[words.len().saturating_sub(2)..].concat();
            ENDINGS.iter().any(|ending| joined.ends_with(ending))
        }
    }
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The words of `dbPassword2` or `DB_PASSWORD_2`, in lower case.
fn words(name: &str) -> Vec<String> {
    let is_same_word = |before: &u8, next: &u8| {
        before.is_ascii_digit() == next.is_ascii_digit()
            && !(before.is_ascii_lowercase() && next.is_ascii_uppercase())
    };
    name.split(|c: char| !c.is_ascii_alphanumeric())
        .flat_map(|part| part.as_bytes().chunk_by(is_same_word))
        .map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
        .collect()
}
