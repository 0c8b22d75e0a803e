use pupdeck::transport::{Exec, FailureKind, Login, Secret};

use super::client::{User, is_openssh, run, run_on_all, run_with, unattended, with};
use super::estate::Estate;
use crate::support::lab;

#[tokio::test]
async fn keys_of_every_type_and_format_log_in() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    let kinds =
        ["-t rsa -b 2048", "-t rsa -b 2048 -m PEM", "-t ecdsa", "-t ecdsa -b 384 -m PKCS8", "-t ecdsa -b 521 -m PEM"];
    for (number, kind) in kinds.into_iter().enumerate() {
        let key = format!("key{number}");
        estate.key(&key, kind);
        estate.authorise(&key);
        let named = Login { private_key: Some(estate.path(&key)), ..Login::default() };
        assert_eq!(
            run(&with(estate.target("localhost", sshd.port, ""), named), "id -un").await.text(),
            "deploy\n",
            "{kind}"
        );
    }
}

#[tokio::test]
async fn key_data_with_windows_line_ends_logs_in() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    let data = Login { key_data: Some(Secret::new(estate.read("id").replace('\n', "\r\n"))), ..Login::default() };
    let target = with(estate.target("localhost", sshd.port, "IdentityFile DIR/absent"), data);
    assert_eq!(run(&target, "id -un").await.text(), "deploy\n");
}

#[tokio::test]
async fn a_passphrase_is_asked_for_once_and_only_for_the_key_that_fits() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    estate.key("other", "-t ed25519 -N unrelated -a 1");
    for (key, kind) in [("new", "-t ed25519 -a 1"), ("old", "-t rsa -b 2048 -m PEM")] {
        estate.key(key, &format!("{kind} -N 'open sesame'"));
        estate.authorise(key);
        estate.sh(&format!("rm {key}.pub"));
        let targets = estate.targets(4, sshd.port, &format!("IdentityFile DIR/other\nIdentityFile DIR/{key}"));
        let user = User::answering(&["mistyped", "open sesame"]);
        for ran in run_on_all(&*user.begin(&targets), &targets, "id -un").await {
            assert_eq!(ran.text(), "deploy\n");
        }
        let question = format!("Passphrase for {}", estate.path(key).display());
        assert_eq!(
            user.asked(),
            [question.clone(), format!("That was {} {question}", if is_openssh() { "refused." } else { "wrong." })]
        );
        run(&targets[0], "true").await.fails(FailureKind::AuthError, "needs a passphrase");
    }
}

#[tokio::test]
async fn the_last_of_ten_keys_in_an_agent_is_found_once_for_all_nodes() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    let _agent = estate.agent();
    estate.sh("for n in 1 2 3 4 5 6 7 8 9; do ssh-keygen -q -t ed25519 -N '' -f k$n; ssh-add -q k$n; done");
    estate.key("tenth", "-t rsa -b 2048");
    estate.sh("ssh-add -q tenth; rm tenth");
    estate.authorise("tenth");
    let targets = estate.targets(8, sshd.port, "IdentityAgent DIR/agent\nIdentityFile DIR/absent");
    if is_openssh() {
        run(&targets[0], "true").await.fails(FailureKind::AuthError, "set IdentitiesOnly");
    } else {
        for ran in run_on_all(&*unattended(), &targets, "id -un").await {
            assert_eq!(ran.text(), "deploy\n");
        }
        assert_eq!(sshd.logged("Failed publickey"), 9);
    }
    let refused_so_far = sshd.logged("Failed publickey");

    let picked = estate.target(
        "localhost",
        sshd.port,
        "IdentityAgent DIR/agent\nIdentitiesOnly yes\nIdentityFile DIR/tenth.pub",
    );
    assert_eq!(run(&picked, "id -un").await.text(), "deploy\n");
    assert_eq!(sshd.logged("Failed publickey"), refused_so_far);
}

#[tokio::test]
async fn user_certificates_work_from_files_and_the_agent() {
    let estate = Estate::known();
    estate.key("ca", "-t ed25519");
    estate.key("rsa", "-t rsa -b 2048");
    estate.sh("ssh-keygen -q -s ca -I me -n deploy id.pub rsa.pub; : >authorized_keys");
    let sshd = estate.sshd("TrustedUserCAKeys DIR/ca.pub");
    let _agent = estate.agent();
    estate.sh("ssh-add -q rsa");
    for settings in ["IdentityFile DIR/id", "IdentityFile DIR/rsa", "IdentityFile DIR/absent\nIdentityAgent DIR/agent"]
    {
        assert_eq!(run(&estate.target("localhost", sshd.port, settings), "id -un").await.text(), "deploy\n");
    }
    assert_eq!(sshd.logged("Accepted publickey"), 3);
}

#[tokio::test]
async fn a_password_is_asked_for_once_by_either_method() {
    let estate = Estate::known();
    for method in ["password", "keyboard-interactive"] {
        let sshd =
            estate.sshd(&format!("UsePAM yes\nKbdInteractiveAuthentication yes\nAuthenticationMethods {method}"));
        let targets = estate.targets(4, sshd.port, "");
        let user = User::answering(&["mistyped", lab::PASSWORD]);
        for ran in run_on_all(&*user.begin(&targets), &targets, "id -un").await {
            assert_eq!(ran.text(), "deploy\n");
        }
        assert_eq!(user.asked(), ["SSH password for deploy", "That was refused. SSH password for deploy"]);

        let given = Login { password: Some(Secret::new(lab::PASSWORD)), ..Login::default() };
        assert_eq!(run(&with(targets[0].clone(), given), "id -un").await.text(), "deploy\n");
        run(&targets[0], "true").await.fails(FailureKind::AuthError, &format!("it takes {method}"));
        run_with(&*User::answering(&[]).begin(&[]), &targets[0], Exec::new("true"))
            .await
            .fails(FailureKind::AuthError, "no password");
    }
}

#[tokio::test]
async fn a_slow_answer_outlasts_the_servers_patience() {
    let estate = Estate::known();
    estate.key("locked", "-t ed25519 -a 1 -N 'open sesame'");
    estate.authorise("locked");
    let target = estate.target("localhost", 22, "");
    let try_slowly = async |key: &str, answer| {
        // Long enough for the second, prompt login on a busy machine. Each has a server of its own, because OpenSSH 10
        // shuts out an address that lets the time pass twice. It also adds up to 4 seconds to the time.
        let servers = [(); 2].map(|()| estate.sshd("LoginGraceTime 15"));
        // The targets share one ssh_config, so the port goes in the login.
        let login = |port| Login { private_key: Some(estate.path(key)), port: Some(port), ..Login::default() };
        let targets = servers.each_ref().map(|sshd| with(target.clone(), login(sshd.port)));
        let user = User::answering_after(std::time::Duration::from_secs(22), answer);
        for ran in run_on_all(&*user.begin(&targets), &targets, "id -un").await {
            assert_eq!(ran.text(), "deploy\n");
        }
    };
    tokio::join!(try_slowly("locked", "open sesame"), try_slowly("id", lab::PASSWORD));
}

#[tokio::test]
async fn a_bastion_with_two_factors_prompts_once() {
    let estate = Estate::known();
    let bastion = estate
        .sshd("UsePAM yes\nKbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive");
    let nodes = estate.sshd("");
    let targets = estate.targets(20, nodes.port, &format!("Host 127.*\nProxyJump localhost:{}", bastion.port));
    let user = User::answering(&[lab::PASSWORD]);
    for ran in run_on_all(&*user.begin(&targets), &targets, "id -un").await {
        assert_eq!(ran.text(), "deploy\n");
    }
    assert_eq!(user.asked(), ["Password for deploy@localhost"]);
}

#[tokio::test]
async fn a_refusal_says_what_was_tried() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    estate.authorise("host");
    let target = estate.target("localhost", sshd.port, "IdentityAgent DIR/gone");
    let failure =
        run(&target, "true").await.fails(FailureKind::AuthError, "refused the login as deploy (it takes publickey");
    // OpenSSH passes over a key that it cannot use without a word.
    if is_openssh() {
        return;
    }
    assert!(failure.reason.contains("1 key offered; the agent cannot be used"), "{failure}");
    for (key, words) in [("absent", "does not exist"), ("config", "is not a private key")] {
        let named = Login { private_key: Some(estate.path(key)), ..Login::default() };
        run(&with(target.clone(), named), "true").await.fails(FailureKind::AuthError, words);
    }
}
