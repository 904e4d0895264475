//! Compares our verdicts with those of real servers, on the model-written cases in `cases/`.
//!
//! A line of such a file is one of these, and goes on over any indented lines after it:
//!
//! ```text
//! define {…}                           a CustomResourceDefinition, for the rest of the file
//! object MINORS {…}                    the object that the next cases edit, and the servers that were asked
//! create SERVER-SIDE LENIENT {EDITS}   creating it with these edits
//! update SERVER-SIDE [{EDITS}, {EDITS}]   creating it with the first edits, then applying the second too
//! ```
//!
//! A verdict is `taken`, `refused`, or the minors that refuse. `./record` writes all of them, so a new case needs
//! none. An edit maps a dotted path to a value, or to `DELETE`. `<64 a>` stands for 64 times `a`.

mod cases;

use chartproof_admission::{Apply, RefusalKind, Server};
use chartproof_gocompat::Step;

use cases::Question;

#[test]
fn every_verdict_is_the_real_server_s() {
    let (mut wrong, mut asked) = (Vec::new(), 0);
    for case in cases::all() {
        for &minor in &case.minors {
            let mut server = Server::new(minor);
            case.definitions.iter().for_each(|crd| server.define(crd));
            let create = |object, apply| server.create(object, apply);
            let answers = match &case.question {
                Question::Create(object) => {
                    let mut lenient = create(object, Apply::Lenient).refusals;
                    // On these it is Helm that refuses an unknown field, and only the server was asked.
                    lenient.retain(|refusal| minor >= 25 || refusal.kind != RefusalKind::UnknownField);
                    vec![create(object, Apply::ServerSide).refusals, lenient]
                }
                // The server was not asked about a change to or from something that it cannot create.
                Question::Update(old, new)
                    if [old, new].iter().any(|it| !create(it, Apply::ServerSide).refusals.is_empty()) =>
                {
                    continue;
                }
                Question::Update(old, new) => vec![server.update(old, new, Apply::ServerSide)],
            };
            for (column, refusals) in answers.iter().enumerate() {
                asked += 1;
                if refusals.is_empty() == case.is_refused(column, minor) {
                    wrong.push(format!(
                        "{} on 1.{minor}, column {column}: {:?}",
                        case.place,
                        refusals.first()
                    ));
                }
            }
        }
    }
    assert!(asked > 5000, "only {asked} verdicts were compared");
    assert!(wrong.is_empty(), "{} of {asked} differ:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn every_refusal_is_one_sentence_at_a_place_in_the_object() {
    for case in cases::all() {
        let Question::Create(object) = &case.question else { continue };
        let mut server = Server::new(34);
        case.definitions.iter().for_each(|crd| server.define(crd));
        let verdict = server.create(object, Apply::ServerSide);
        assert_eq!(verdict.unchecked.filter(|_| case.minors.contains(&34)), None, "{}", case.place);
        for refusal in verdict.refusals {
            let is_plain = !refusal.message.ends_with('.') && !refusal.message.contains('\n');
            assert!(is_plain && refusal.message.len() < 400, "{}: {}", case.place, refusal.message);
            let last_index = refusal.path.iter().rposition(|step| matches!(step, Step::Index(_)));
            let written = &refusal.path[..last_index.map_or(0, |at| at + 1)];
            assert!(object.follow(written).is_some(), "{}: {:?}", case.place, refusal.path);
        }
    }
}
