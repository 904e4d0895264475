//! What recorded cases cannot show: that keys and signatures are sound, and what seeded renders get.

use aws_lc_rs::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use num_bigint_dig::BigUint;

use super::pem::Block;
use crate::call::Args;
use crate::context::Context;
use crate::error::Result;
use crate::heap::{Heap, Str, Value};
use crate::{Budget, Cache, Entropy, Flavor};

fn with_context<T>(entropy: Entropy, work: impl for<'h> FnOnce(&Context<'h>) -> T) -> T {
    let (heap, cache) = (Heap::new(&Budget::default()), Cache::new(1 << 20));
    work(&Context::new(&heap, &Flavor::HELM_4, Budget::default(), entropy, &cache))
}

fn call<'h>(cx: &Context<'h>, name: &str, arguments: &[Value<'h>]) -> Result<Value<'h>> {
    match crate::functions::lookup(name).unwrap()(cx, Args::new(arguments, u64::MAX))? {
        Value::Struct(record) => cx.orders.filled(cx, record).map(Value::Struct),
        other => Ok(other),
    }
}

fn field<'h>(certificate: Value<'h>, name: &str) -> Str<'h> {
    let Value::Struct(record) = certificate else { panic!("not a certificate") };
    record.field(name).unwrap().as_str().unwrap()
}

/// A CA with a key of this kind, and a certificate that it signed.
fn chain<'h>(cx: &Context<'h>, kind: &'static str) -> [Value<'h>; 2] {
    let (name, days) = (Value::text("a"), Value::Int(1));
    let ca = match kind {
        "rsa" => call(cx, "genCA", &[name, days]),
        _ => {
            call(cx, "genCAWithKey", &[name, days, call(cx, "genPrivateKey", &[Value::text(kind)]).unwrap()])
        }
    };
    let ca = ca.unwrap();
    [ca, call(cx, "genSignedCert", &[name, Value::Nil, Value::Nil, days, ca]).unwrap()]
}

fn rebuild<'h>(cx: &Context<'h>, parts: [&[u8]; 2]) -> Result<Value<'h>> {
    call(
        cx,
        "buildCustomCert",
        &parts.map(|part| Value::Str(crate::functions::encoding::b64enc(cx, part).unwrap())),
    )
}

#[test]
fn signatures_verify_and_no_key_is_handed_out_twice() {
    let kinds: [(_, &'static dyn VerificationAlgorithm); 3] = [
        ("rsa", &signature::RSA_PKCS1_2048_8192_SHA256),
        ("ecdsa", &signature::ECDSA_P256_SHA256_ASN1),
        ("ed25519", &signature::ED25519),
    ];
    with_context(Entropy::Real, |cx| {
        let mut keys = std::collections::HashSet::new();
        for (kind, algorithm) in kinds {
            let chain = chain(cx, kind);
            assert!(chain.iter().all(|&link| keys.insert(field(link, "Key"))));
            let ders = chain.map(|link| Block::find(field(link, "Cert")).unwrap().bytes);
            let [ca, leaf] = ders.each_ref().map(|der| x509_parser::parse_x509_certificate(der).unwrap().1);
            let public = UnparsedPublicKey::new(algorithm, &ca.public_key().subject_public_key.data);
            for signed in [&ca, &leaf] {
                public.verify(signed.tbs_certificate.as_ref(), &signed.signature_value.data).unwrap();
                assert!(signed.validity().is_valid());
            }
        }
    });
}

#[test]
fn stand_ins_repeat_with_the_seed_and_pass_only_in_seeded_renders() {
    let leaf = |seed| {
        with_context(Entropy::Seeded(seed), |cx| {
            let [ca, leaf] = chain(cx, "ecdsa");
            rebuild(cx, [field(ca, "Cert"), field(ca, "Key")]).unwrap();
            [field(leaf, "Cert").to_vec(), field(leaf, "Key").to_vec()]
        })
    };
    let [cert, key] = leaf(1);
    assert_eq!(leaf(1), [&*cert, &*key]);
    assert_ne!(leaf(2)[1], key);
    assert_eq!(Block::find(&key).unwrap().label, "RSA PRIVATE KEY");
    assert!(with_context(Entropy::Real, |cx| rebuild(cx, [&cert, &key]).is_err()));
}

#[test]
fn a_bcrypt_hash_verifies_and_its_stand_in_does_not() {
    let hash = |entropy| with_context(entropy, |cx| super::passwords::bcrypt(cx, b"open").unwrap());
    let (real, stand_in) = (hash(Entropy::Real), hash(Entropy::Seeded(1)));
    assert!(bcrypt::verify("open", &real).unwrap());
    assert!(!bcrypt::verify("open", &stand_in).unwrap_or(false));
    assert_eq!((&stand_in[..7], stand_in.len()), (&real[..7], real.len()));
}

/// With small numbers, because unoptimised arithmetic takes minutes for the real ones.
#[test]
fn a_dsa_key_lies_in_its_group() {
    let der = with_context(Entropy::Seeded(1), |cx| {
        super::dsa::generate(cx, &mut cx.random("", &[]).unwrap(), 32, 8)
    });
    let numbers =
        yasna::parse_der(&der.unwrap(), |der| der.collect_sequence_of(|item| item.read_bigint_bytes()));
    let numbers: Vec<_> = numbers.unwrap().iter().map(|(bytes, _)| BigUint::from_bytes_be(bytes)).collect();
    let [_, p, q, g, y, x] = &*numbers else { panic!("not six numbers") };
    assert_eq!((p.bits(), q.bits()), (256, 64));
    assert_eq!((g.modpow(q, p), &g.modpow(x, p)), (1u8.into(), y));
    assert!(g.bits() > 1 && x < q);
}
