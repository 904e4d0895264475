//! ValidatingAdmissionPolicies, each with one of its bindings.

mod matching;
mod scope;

use chartproof_gocompat::Data;

use self::matching::Match;
use self::scope::Scope;
use super::Denial;
use crate::cel::{Meter, Stop};
use crate::field::{Field, Report, one_line, quoted, quotes_a_secret};
use crate::schema::defaults;
use crate::{Apply, Server, identity, rules};

/// The creation or the update of one object. Both forms of it are as [`Server::stored`] gives them.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// With its namespace, if its kind has one.
    pub object: &'a Data,
    /// What it replaces.
    pub old: Option<&'a Data>,
    /// The plural of its kind.
    pub resource: &'a str,
    /// Its Namespace, if that is known.
    pub namespace: Option<&'a Data>,
}

impl Request<'_> {
    fn metadata(&self, key: &str) -> &str {
        self.object.at(&["metadata", key]).and_then(Data::as_str).unwrap_or_default()
    }

    fn name(&self) -> &str {
        self.metadata("name")
    }

    fn namespace_name(&self) -> &str {
        self.metadata("namespace")
    }

    fn version(&self) -> &str {
        identity(self.object).0.rsplit('/').next().unwrap_or_default()
    }

    fn operation(&self) -> &'static str {
        if self.old.is_some() { "UPDATE" } else { "CREATE" }
    }
}

/// What a policy says to one request.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Ruling {
    /// Each reason is the policy's own message.
    pub denials: Vec<Denial>,
    /// Why an expression could not be run.
    pub unchecked: Option<String>,
    /// What the answer depends on that no file has, such as who applies the object.
    pub depends_on: Option<&'static str>,
}

/// Where a binding has its policy look for parameters.
#[derive(Clone, Copy)]
pub struct Parameters<'a> {
    /// Of their kind.
    pub api_version: &'a str,
    /// Their kind.
    pub kind: &'a str,
    /// Without one, a kind that has namespaces is looked for in that of the request.
    pub namespace: Option<&'a str>,
    /// Without one, all that the binding's selector takes in count.
    pub name: Option<&'a str>,
}

/// A policy, and a binding that has it deny.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    policy: &'a Data,
    binding: &'a Data,
}

impl<'a> Policy<'a> {
    /// `None` if the binding is another policy's, or only warns.
    pub fn bound(policy: &'a Data, binding: &'a Data) -> Option<Policy<'a>> {
        let is_its_own = binding.at(&["spec", "policyName"])? == policy.at(&["metadata", "name"])?;
        let denies = binding.at(&["spec", "validationActions"])?.as_list()?.contains(&"Deny".into());
        (is_its_own && denies).then_some(Policy { policy, binding })
    }

    /// `None` if it takes none.
    pub fn parameters(&self) -> Option<Parameters<'a>> {
        let kind = self.policy.at(&["spec", "paramKind"])?;
        let reference = self.binding.at(&["spec", "paramRef"]).filter(|it| !it.is_null())?;
        let text = |owner: &'a Data, key| owner.get(key).and_then(Data::as_str).filter(|it| !it.is_empty());
        Some(Parameters {
            api_version: text(kind, "apiVersion")?,
            kind: text(kind, "kind")?,
            namespace: text(reference, "namespace"),
            name: text(reference, "name"),
        })
    }

    /// Whether the binding's selector takes in this object, of those at the place of its parameters.
    pub fn takes(&self, parameters: &Data) -> bool {
        let report = Report::new(u32::MAX, Apply::Lenient);
        rules::selects(
            report.root(self.binding).at("spec.paramRef.selector"),
            parameters.at(&["metadata", "labels"]),
        )
    }

    /// Whether there is any point in finding its parameters and asking it.
    pub fn may_apply(&self, request: &Request) -> bool {
        !matches!(self.matches(request), Match::No)
    }

    fn matches(&self, request: &Request) -> Match {
        // No policy may lock the policies.
        if identity(request.object).1.starts_with("ValidatingAdmissionPolicy") {
            return Match::No;
        }
        let report = Report::new(u32::MAX, Apply::Lenient);
        let constraints = report.root(self.policy).at("spec.matchConstraints");
        if constraints.key("resourceRules").is_empty() {
            return Match::No;
        }
        let of_binding = report.root(self.binding).at("spec.matchResources");
        match (matching::of(constraints, request), matching::of(of_binding, request)) {
            (Match::No, _) | (_, Match::No) => Match::No,
            (Match::Yes, other) | (other, _) => other,
        }
    }

    /// `found` are the objects at the place of its [`parameters`](Self::parameters). If none of them is one,
    /// `is_all` says whether the cluster has none either.
    pub fn rule(&self, server: &Server, request: &Request, found: &[Data], is_all: bool) -> Ruling {
        let mut ruling = Ruling::default();
        match self.matches(request) {
            Match::Yes => {}
            Match::No => return ruling,
            Match::Depends(what) => return Ruling { depends_on: Some(what), ..ruling },
        }
        let report = Report::new(server.minor(), Apply::Lenient);
        let spec = report.root(self.policy).key("spec");
        let reference = report.root(self.binding).at("spec.paramRef");
        let mut sets: Vec<Option<&Data>> = found.iter().filter(|it| self.takes(it)).map(Some).collect();
        if self.parameters().is_none() {
            sets = vec![None];
        } else if sets.is_empty() && reference.key("parameterNotFoundAction").text() != "Allow" && is_all {
            fail(spec, spec.key("paramKind"), "its parameters do not exist".into(), &mut ruling);
        } else if sets.is_empty() && !is_all {
            ruling.depends_on = Some("parameters that are not given");
        }
        let meter = Meter::new(&server.limits);
        for parameters in sets {
            let scope = Scope::new(server.definitions.compiled(), &meter, self.policy, request, parameters);
            let mut hearing = Hearing {
                spec,
                scope,
                knows_defaults: server.has_schema(request.object),
                ruling: &mut ruling,
            };
            if hearing.meets_conditions() {
                let reading = [Some(request.object), request.old, parameters];
                hearing.validate(|message| {
                    reading.into_iter().flatten().any(|it| quotes_a_secret(message, report.root(it)))
                });
            }
        }
        ruling
    }
}

fn deny(demand: Field, reason: String, ruling: &mut Ruling) {
    ruling.denials.push(Denial {
        reason: reason.clone(),
        path: Vec::new(),
        message: reason,
        demand: demand.path(),
    });
}

/// A policy that cannot come to an answer denies, unless it says otherwise.
fn fail(spec: Field, demand: Field, reason: String, ruling: &mut Ruling) {
    if spec.key("failurePolicy").text() != "Ignore" {
        deny(demand, reason, ruling);
    }
}

/// One run of a policy, with one set of parameters.
struct Hearing<'a, 'f> {
    spec: Field<'f>,
    scope: Scope<'a>,
    /// Whether the object's kind has a schema.
    knows_defaults: bool,
    ruling: &'a mut Ruling,
}

impl Hearing<'_, '_> {
    /// A condition that is false outweighs any that cannot be run.
    fn meets_conditions(&mut self) -> bool {
        let mut stops = Vec::new();
        for condition in self.spec.key("matchConditions").items() {
            match self.scope.holds(condition.key("expression").text()) {
                Ok(true) => {}
                Ok(false) => return false,
                Err(stop) => stops.push((condition.key("expression"), stop)),
            }
        }
        // One that only we cannot run may be false, so it comes before any that fails.
        let gravest =
            stops.into_iter().min_by_key(|(_, stop)| matches!(stop, Stop::Failed(_) | Stop::Missing(_)));
        let Some((expression, stop)) = gravest else { return true };
        self.stopped(expression, stop);
        false
    }

    fn validate(&mut self, is_secret: impl Fn(&str) -> bool) {
        for validation in self.spec.key("validations").items() {
            let expression = validation.key("expression");
            match self.scope.holds(expression.text()) {
                Ok(true) => {}
                Ok(false) => {
                    let computed = self.scope.message(validation.key("messageExpression").text());
                    let computed = computed.filter(|message| !is_secret(message));
                    let message = match computed.as_deref().unwrap_or(validation.key("message").text()) {
                        "" => format!("failed expression: {}", expression.text()),
                        message => message.to_owned(),
                    };
                    deny(expression, one_line(&message), self.ruling);
                }
                Err(stop) => self.stopped(expression, stop),
            }
        }
    }

    fn stopped(&mut self, expression: Field, stop: Stop) {
        let shown = quoted(&one_line(expression.text()));
        match stop {
            Stop::Missing(field) if !self.knows_defaults || defaults::may_be_filled(&field) => {
                self.ruling.depends_on = Some("a field that the server may fill in");
            }
            Stop::Missing(_) | Stop::Failed(_) => {
                fail(self.spec, expression, format!("its expression {shown} fails: {stop}"), self.ruling);
            }
            Stop::Depends(what) => self.ruling.depends_on = Some(what),
            Stop::Unknown(_) | Stop::Spent(_) => {
                self.ruling.unchecked = Some(format!("its expression {shown} was not run: {stop}"));
            }
        }
    }
}
