//! Roles and their bindings.

use super::selector;
use crate::field::Field;
use crate::syntax::Syntax;

const GROUP: &str = "rbac.authorization.k8s.io";

fn is_namespaced(object: Field) -> bool {
    !object.at("kind").text().starts_with("Cluster")
}

pub fn role(object: Field) {
    for rule in object.at("rules").items() {
        rule.at("verbs").required();
        if rule.at("nonResourceURLs").is_empty() {
            rule.require(&["apiGroups", "resources"]);
        } else if is_namespaced(object) {
            rule.at("nonResourceURLs").forbidden("in a Role, only in a ClusterRole");
        } else {
            for key in ["apiGroups", "resources", "resourceNames"] {
                rule.at(key).forbidden("together with nonResourceURLs");
            }
        }
    }
    object.at("aggregationRule").if_set(|rule| {
        rule.at("clusterRoleSelectors").required().items().for_each(selector::compiled);
    });
}

pub fn binding(object: Field) {
    let (role, kinds) = (object.at("roleRef"), ["ClusterRole", "Role"]);
    role.at("apiGroup").nonempty().one_of(&[GROUP]);
    role.at("kind").required().one_of(if is_namespaced(object) { &kinds } else { &kinds[..1] });
    role.at("name").required().is(Syntax::PathSegment);
    for subject in object.at("subjects").items() {
        let (name, group) = (subject.at("name").required(), subject.at("apiGroup").nonempty());
        subject.at("kind").required().one_of(&["ServiceAccount", "User", "Group"]);
        match subject.at("kind").text() {
            "ServiceAccount" => {
                name.is(Syntax::Subdomain);
                group.forbidden("for a ServiceAccount");
                if !is_namespaced(object) {
                    subject.at("namespace").required();
                }
            }
            "User" | "Group" => group.one_of(&[GROUP]),
            _ => {}
        }
    }
}
