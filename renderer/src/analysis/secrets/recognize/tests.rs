use chartproof_gocompat::yaml;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each text has its credentials between `«` and `»`.
const TEXTS: &[&str] = &[
    "postgres://app:«hunter2»@db:5432/app",
    "redis://:«p@ss/w0rd»@cache:6379/0 amqp://a:«b1»@one,amqp://c:«d2»@two",
    "https://«0123456789abcdef0123»@sentry.example.com/1",
    "jdbc:postgresql://db/app?user=app&password=«hun&ter»&ssl=true",
    "app:«hunter2»@tcp(db:3306)/app",
    "Server=db;Password=«hunter2»;Encrypt=true",
    "Password=«hunter2»;Server=db",
    "host=db password=«hunter2» sslmode=require",
    "--password=«two words»",
    "run --db-password «hunter2» --user app --api-key='«a b»' --token-file /run/token",
    r#"[--token, «one», "--password", "«two»", --use-token, --port]"#,
    "- --password\n- «hunter2»\n- --use-token\n- --port\n",
    "curl -u app:«hunter2» a && curl --user 'me:«other»' b && curl -u $USER:$PASSWORD c",
    "export PGPASSWORD=«hunter2» && psql -h db",
    "db:\n  password: «two words» # why\n  host: db\n",
    "db:\r\n  password: \"«hun\\\"ter»\"\r\n  host: db\r\n",
    "password: |\n  «one\n  two»\nhost: db\n",
    "credentials:\n  alice: «one»\n  secretName: db\n  more:\n    - «two»\nhost: db\n",
    "- name: SECRET_KEY_BASE\n  value: «hunter2»\n- name: MODE\n  value: fast\n",
    r#"{"user":"app","password":"«hunter2»","port":1,"apiKey": «4711»}"#,
    r#""{\"password\":\"«hunter2»\"}""#,
    "{user: app, password: «hunter2»}",
    "[db]\npassword = «hunter2»\nbindPW = '«other»'\n",
    "<user>app</user><password>«hunter2»</password>",
    "port 6379\nrequirepass «hunter2»\n",
    "CREATE USER app WITH PASSWORD '«hunter2»';",
    "curl -H 'Authorization: Bearer «abc»' -H \"X-Api-Key: «def»\" example.com",
    "-----BEGIN RSA PRIVATE KEY-----\n«AAAA\nBBBB»\n-----END RSA PRIVATE KEY-----\n",
    r#"{"k": "-----BEGIN PRIVATE KEY-----\n«AAAA»\n-----END PRIVATE KEY-----\n"}"#,
    "k: «LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCkFBQUE=»",
    "use «ghp_0123456789abcdefABCDEF» or https://hooks.slack.com/services/«T000/B000/XXXXXXXXXXXX1»",
    // None of these holds one.
    "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
    "http://host:8080/a@b oci://registry:5000/app@sha256:00 ssh://git@example.com/a https://[::1]:80/@a",
    "postgres://app:$(PASSWORD)@db --password=$DB_PASSWORD --token=${TOKEN} --secret {{ .Values.a }}",
    "location / {\n  proxy_pass http://backend;\n}\nmax_tokens: 4096\nbypass: all\n",
    "passwordFile: /etc/a\nsecretName: db\ntoken: /var/run/token\ntokenExpiry: 3600\nuse_password: true\n",
    "password: (secret db.password #0123)\nurl: db://a:(secret)@b --token=(randAlphaNum 20)",
    "the server refused the token: it has expired, so enter a password again",
    r#"{{- $password := include "pass" . }}{{ $token = lookup "v1" }}"#,
    "token = read_token()\nif password == other:\nsecret:\n  secretName: db\n",
];

#[test]
fn only_the_credentials_of_a_text_are_found() {
    for expected in TEXTS {
        let mut text = expected.replace(['«', '»'], "");
        for range in parts(&text).into_iter().rev() {
            text.insert(range.end, '»');
            text.insert(range.start, '«');
        }
        assert_eq!(text, *expected);
    }
}

#[test]
fn the_credentials_of_an_object_are_told_from_its_names_and_settings() {
    let object = "
        metadata: {annotations: {checksum/secret: 0123456789abcdef, example.com/auth-secret: basic-auth}}
        data: {jwt-secret: c1, MAX_TOKENS: 4096, TOKEN_GITHUB: c2Random0, PASSWORD_ENCRYPTION: scram-sha-256}
        spec:
          args: [--password, c3, --use-token, --port, '80']
          env: [{name: SECRET_KEY_BASE, value: c4}, {name: DB_PASSWORD_2, value: c5}, {name: HOST, value: db}]
          credentials: {aws: {id: c6, region: north}, from: {name: db, key: pw}, secretRef: {key: pw}}
          stripeKey: c7Random00000000000
          tlsSecret: site-tls
          topologyKey: topology.k8s.io/zone
    ";
    let mut found = texts_in_object(&yaml::read(object.as_bytes()).unwrap());
    found.sort();
    assert_eq!(found, ["c1", "c2Random0", "c3", "c4", "c5", "c6", "c7Random00000000000"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn parts_lie_within_any_text(
        text in r#"(password|credentials|name|value|Bearer |://|@tcp\(|-----BEGIN PRIVATE KEY-----|[-:=@/<>"'\\|;( \n\ré\u{a0}a1]){0,14}"#
    ) {
        for range in parts(&text) {
            prop_assert!(text.get(range).is_some_and(|part| !part.is_empty()));
        }
    }
}
