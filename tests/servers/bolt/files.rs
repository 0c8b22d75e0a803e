use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::{names_in, only_value, project, run, shared_folder, time_out_once_begun, until};
use crate::support::lab;

#[test]
fn a_script_gets_its_arguments_and_variables_and_leaves_nothing() {
    let home = project("");
    let (_keep, tmp) = shared_folder();
    home.write("it's.sh", "#!/bin/sh\nprintf '[%s]' \"$@\" \"$GREETING\" \"$(id -un)\"; cat; exit 3\n");
    let flags = format!("--env-var GREETING=hi --run-as nosudo -u cshuser --tmpdir {tmp} -t {}", lab::spare(1));
    let value = only_value(&run(&home, &format!(r#"script run "it's.sh" 'a b' '$(id)' '' {flags}"#)).exits(1));
    assert_eq!((&value["stdout"], &value["exit_code"]), (&"[a b][$(id)][][hi][nosudo]".into(), &3.into()));
    assert!(names_in(&tmp).is_empty());
}

#[test]
fn a_script_that_must_be_killed_is_cleaned_up_after() {
    let home = project("");
    let (_keep, tmp) = shared_folder();
    let mark = home.path().join("began");
    home.write("stubborn.sh", format!("#!/bin/sh\ntrap '' TERM; echo yes >{}; sleep 600\n", mark.display()));
    let line = format!("script run stubborn.sh --run-as root --tmpdir {tmp} -t {}", lab::spare(1));
    time_out_once_begun(&mark, |seconds| run(&home, &format!("{line} --timeout {seconds}")));
    until("an empty temporary folder", || names_in(&tmp).is_empty());
}

#[test]
fn every_byte_of_a_file_goes_there_and_back_as_root() {
    let home = project("");
    let (folder, remote) = shared_folder();
    let mut random = fastrand::Rng::with_seed(6);
    let content: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(3 << 20).collect();
    fs::set_permissions(home.write("blob", &content), fs::Permissions::from_mode(0o600)).unwrap();
    let node = lab::spare(2);
    let flags = "--run-as root";
    run(&home, &format!("file upload blob {remote} {flags} -t {node}")).exits(0);
    let arrived = folder.path().join("blob").metadata().unwrap();
    assert_eq!((arrived.uid(), arrived.mode() & 0o777, names_in(&remote)), (0, 0o600, vec!["blob".into()]));

    let denied = only_value(&run(&home, &format!("file download {remote}/blob got -t {node}")).exits(1));
    assert!(denied["_error"]["msg"].as_str().unwrap().contains("cannot read"), "{denied}");
    assert!(names_in(home.path().join("got")).is_empty());
    for more in ["", "--tty -u ttysudo"] {
        let value =
            only_value(&run(&home, &format!("file download {remote}/blob got {flags} {more} -t {node}")).exits(0));
        let path = home.path().join("got").join(&node).join("blob");
        assert_eq!(value["path"], path.to_str().unwrap());
        assert!(fs::read(&path).unwrap() == content, "{more}");
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_folder_goes_there_and_back_without_its_links() {
    let home = project("");
    let (folder, remote) = shared_folder();
    let long_name = format!("conf/sub/{} é.txt", "n".repeat(120));
    home.write(&long_name, "one");
    symlink("/etc", home.path().join("conf/link")).unwrap();
    let node = lab::spare(2);
    for content in ["one", "two"] {
        home.write(&long_name, content);
        run(&home, &format!("file upload conf {remote} -t {node}")).exits(0);
        assert_eq!(fs::read_to_string(folder.path().join(&long_name)).unwrap(), content);
    }
    assert!(folder.path().join("conf/link").is_symlink());
    run(&home, &format!("file download {remote}/conf/ got -t {node}")).exits(0);
    let got = home.path().join("got").join(&node);
    assert_eq!(
        (fs::read_to_string(got.join(&long_name)).unwrap(), names_in(got.join("conf"))),
        ("two".into(), vec!["sub".into()])
    );
}

#[test]
fn an_upload_to_a_missing_folder_says_so() {
    let home = project("");
    home.write("note", "x");
    let value = only_value(&run(&home, &format!("file upload note /no/such/place/ -t {}", lab::spare(2))).exits(1));
    assert!(value["_error"]["msg"].as_str().unwrap().contains("there is no folder /no/such/place/"), "{value}");
}
