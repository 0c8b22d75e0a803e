//! What a policy's text allows.

use pupdeck::policy::Policy;
use pupdeck::problem::ProblemKind;

#[test]
fn only_the_named_users_and_groups_get_a_permit() {
    let user = Policy::unrestricted().user().to_owned();
    let group = nix::unistd::Group::from_gid(nix::unistd::getgid()).unwrap().unwrap().name;
    let may_run = |people: String| Policy::parse(&format!("[run]\n{people}")).unwrap().permit().is_ok();
    assert!(may_run(format!("users = ['{user}']")) && may_run(format!("groups = ['{group}']")));
    assert!(!may_run("users = ['someone-else']\ngroups = ['no-such-group']".into()) && !may_run(String::new()));
}

#[test]
fn flags_only_tighten() {
    let open = Policy::parse("").unwrap();
    assert!(open.permit().unwrap().allow_unchecked_host_keys().is_ok() && open.allow_secrets().is_ok());
    assert_eq!(open.clone().read_only("a test").permit().unwrap_err().kind, ProblemKind::Refused);
    let confined = open.confined();
    assert!(confined.permit().is_err() && confined.allow_local_paths().is_err());
}

#[test]
fn a_reason_is_required_by_node_or_by_context() {
    let policy = Policy::parse("[require_reason]\nnodes = ['*.prod.example.com']\ncontexts = ['bank']").unwrap();
    let needs = |context, node| policy.needs_reason(context, ["a.test", node].into_iter());
    assert!(needs(None, "DB1.Prod.example.com.") && needs(Some("bank"), "b.test"));
    assert!(!needs(Some("lab"), "db1.staging.example.com"));
}

#[test]
fn a_mistake_is_an_error_and_never_a_gentler_policy() {
    for text in
        ["[runs]\nusers = []", "[run]\nuser = ['a']", "[journal]\nfolder = 'here'", "[require_reason]\nnodes = ['[']"]
    {
        assert!(Policy::parse(text).unwrap_err().cause.contains("policy.toml"), "{text}");
    }
}
