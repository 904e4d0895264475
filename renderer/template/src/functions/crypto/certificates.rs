//! The functions that give a certificate with its key.

use chartproof_gocompat::time::HOUR;

use super::keys::{self, Key, RSA_LABEL};
use super::orders::Signer;
use super::pem::{self, Block};
use super::x509::{self, Issuer, Subject};
use crate::call::{FromValue, IntoValue};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::functions::dates::clock;
use crate::functions::encoding::decode_base64;
use crate::heap::{Field, List, ListType, Str, Struct, StructType, Value, no_methods};

const CERTIFICATE_LABEL: &str = "CERTIFICATE";

static CERTIFICATE: StructType = StructType {
    name: "sprig.certificate",
    fields: &[Field::new("Cert"), Field::new("Key")],
    methods: no_methods,
};

/// A certificate and its private key, as PEM.
#[derive(Clone, Copy)]
pub struct Certificate<'h> {
    cert: Str<'h>,
    key: Str<'h>,
}

impl<'h> FromValue<'h> for Certificate<'h> {
    const GO_TYPE: &'static str = "sprig.certificate";

    fn from_value(_: &Context<'h>, value: Value<'h>, _: bool) -> Option<Self> {
        let Value::Struct(record) = value else { return None };
        let &[Value::Str(cert), Value::Str(key)] = record.values() else { return None };
        record.is(&CERTIFICATE).then_some(Certificate { cert, key })
    }
}

impl<'h> Certificate<'h> {
    /// The certificate and its key.
    pub fn parts(self) -> [Str<'h>; 2] {
        [self.cert, self.key]
    }

    pub fn record(self, cx: &Context<'h>) -> Result<Struct<'h>> {
        cx.heap.record(&CERTIFICATE, &[Value::Str(self.cert), Value::Str(self.key)])
    }
}

impl<'h> IntoValue<'h> for Certificate<'h> {
    fn into_value(self, cx: &Context<'h>) -> Result<Value<'h>> {
        self.record(cx).map(Value::Struct)
    }
}

/// What `read` makes of the first PEM block of `text`, or `None` for a stand-in.
fn read_pem<T>(
    cx: &Context<'_>,
    text: &[u8],
    what: &str,
    read: fn(&Block) -> Result<T>,
) -> Result<Option<T>> {
    let block = Block::find(text).ok_or_else(|| Fault::new(format!("the {what} holds no PEM data")))?;
    (!block.is_stand_in(cx)).then(|| read(&block)).transpose()
}

fn read_key(cx: &Context<'_>, text: &[u8]) -> Result<Option<Key>> {
    read_pem(cx, text, "private key", Key::read)
}

fn read_certificate(cx: &Context<'_>, text: &[u8]) -> Result<Option<Issuer>> {
    read_pem(cx, text, "certificate", |block| Issuer::read(&block.bytes))
}

pub fn build_custom<'h>(cx: &Context<'h>, cert: Str<'h>, key: Str<'h>) -> Result<Certificate<'h>> {
    let decode = |text, what| {
        cx.heap
            .string(decode_base64(text).map_err(|_| Fault::new(format!("unable to decode base64 {what}")))?)
    };
    let (cert, key) = (decode(cert, "certificate")?, decode(key, "private key")?);
    read_certificate(cx, cert)?;
    if !Block::find(key).is_some_and(|block| keys::is_dsa(&block)) {
        read_key(cx, key)?;
    }
    Ok(Certificate { cert, key })
}

struct Request<'h> {
    name: Str<'h>,
    addresses: List<'h>,
    hosts: List<'h>,
    days: isize,
    is_ca: bool,
    signer: Option<Signer<'h>>,
    key: Option<Str<'h>>,
}

pub fn authority<'h>(
    cx: &Context<'h>,
    name: Str<'h>,
    days: isize,
    key: Option<Str<'h>>,
) -> Result<Value<'h>> {
    let none = cx.heap.nil_list(ListType::Any);
    Request { name, addresses: none, hosts: none, days, is_ca: true, signer: None, key }.grant(cx)
}

pub fn leaf<'h>(
    cx: &Context<'h>,
    name: Str<'h>,
    addresses: List<'h>,
    hosts: List<'h>,
    days: isize,
    signer: Option<Signer<'h>>,
    key: Option<Str<'h>>,
) -> Result<Value<'h>> {
    Request { name, addresses, hosts, days, is_ca: false, signer, key }.grant(cx)
}

impl<'h> Request<'h> {
    fn subject(&self, cx: &Context<'h>) -> Result<Subject<'h>> {
        let address = |item: Value<'h>| str::from_utf8(item.as_str()?).ok()?.parse().ok();
        let host = |item: Value<'h>| item.as_str().filter(|host| host.is_ascii());
        let now = clock(cx);
        Ok(Subject {
            name: str::from_utf8(self.name).map_err(|_| Fault::new("the common name is not valid UTF-8"))?,
            addresses: each(self.addresses, address, "the IP addresses is not an address in a string")?,
            hosts: each(self.hosts, host, "the DNS names is not an ASCII string")?,
            is_ca: self.is_ca,
            // Beyond 292 years this wraps, as in Helm.
            not_after: now.clone().plus((24 * HOUR).wrapping_mul(self.days as i64)),
            not_before: now,
        })
    }

    fn grant(&self, cx: &Context<'h>) -> Result<Value<'h>> {
        let subject = self.subject(cx)?;
        // With no key or certificate of the chart's to check, nothing can be wrong with the request any more.
        if !cx.is_seeded()
            && self.key.is_none()
            && self.signer.is_none_or(|signer| signer.is_own_authority(cx))
        {
            return cx.orders.place(cx, subject, self.signer);
        }
        let signer = self.signer.map(|signer| signer.certificate(cx)).transpose()?;
        let issuer = issuer(cx, signer)?;
        let given_key = self.key.map(|text| read_key(cx, text)).transpose()?.flatten();
        if !cx.is_seeded() {
            return issue(cx, &subject, given_key, issuer)?.into_value(cx);
        }
        let arguments = [
            Value::Str(self.name),
            Value::List(self.addresses),
            Value::List(self.hosts),
            Value::Int(self.days as i64),
            Value::Str(signer.map_or(b"", |signer| signer.cert)),
            Value::Str(self.key.unwrap_or_default()),
        ];
        let mut random = cx.random(if self.is_ca { "genCA" } else { "genSignedCert" }, &arguments)?;
        let key = match (given_key, self.key) {
            (Some(key), _) => cx.heap.string(key.to_pem()?)?,
            (None, Some(stand_in)) => stand_in,
            (None, None) => cx.heap.string(pem::stand_in(&mut random, RSA_LABEL, 1191)?)?,
        };
        let cert = cx.heap.string(pem::stand_in(&mut random, CERTIFICATE_LABEL, 800)?)?;
        Certificate { cert, key }.into_value(cx)
    }
}

/// The CA's certificate and key, unless there is no CA or it is a stand-in.
pub fn issuer(cx: &Context<'_>, signer: Option<Certificate<'_>>) -> Result<Option<(Issuer, Key)>> {
    let Some(signer) = signer else { return Ok(None) };
    match read_certificate(cx, signer.cert)?.zip(read_key(cx, signer.key)?) {
        Some((issuer, key)) if issuer.public_key != key.public() => {
            Err(Fault::new("the CA's private key does not match its certificate"))
        }
        issuer => Ok(issuer),
    }
}

/// A real certificate, for `key` or else for a new one.
pub fn issue<'h>(
    cx: &Context<'h>,
    subject: &Subject<'_>,
    key: Option<Key>,
    issuer: Option<(Issuer, Key)>,
) -> Result<Certificate<'h>> {
    let key = key.map_or_else(|| Key::of_pkcs8(cx.rsa_keys.for_certificate(cx)?), Ok)?;
    let mut serial = [0; 16];
    cx.random("genSignedCert", &[])?.fill(&mut serial)?;
    let der = x509::issue(cx, subject, &key, &serial, issuer.as_ref().map(|(issuer, key)| (issuer, key)))?;
    let cert = cx.heap.string(pem::encode(CERTIFICATE_LABEL, &der))?;
    Ok(Certificate { cert, key: cx.heap.string(key.to_pem()?)? })
}

fn each<'h, T>(list: List<'h>, read: impl Fn(Value<'h>) -> Option<T>, complaint: &str) -> Result<Vec<T>> {
    let items = list.iter().zip(1..);
    items
        .map(|(item, place)| read(item).ok_or_else(|| Fault::new(format!("item {place} of {complaint}"))))
        .collect()
}
