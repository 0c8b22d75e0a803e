//! Every example setting and command line in the manual parses.

use std::fs;
use std::path::Path;

use pupdeck::cli::arguments::CommandLine;
use pupdeck::config::SettingsFile;
use pupdeck::policy::{POLICY_FILE, Policy};
use pupdeck::pql::{self, Naming, Selectors};
use pupdeck::problem::{Problem, Result, ResultExt};
use walkdir::WalkDir;

/// Each fenced block of a language, with the page that it is on.
fn blocks(language: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = WalkDir::new(root).max_depth(1).into_iter().chain(WalkDir::new(root.join("docs")));
    let pages =
        files.map(|entry| entry.unwrap().into_path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    let mut blocks = Vec::new();
    for page in pages {
        let name = page.strip_prefix(root).unwrap().display();
        let text = fs::read_to_string(&page).unwrap();
        let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        blocks.extend(fenced.filter(|(tag, _)| *tag == language).map(|(_, body)| (name.to_string(), body.into())));
    }
    blocks
}

#[track_caller]
fn assert_all_pass(examples: &[(String, String)], check: fn(&str) -> Result<()>) {
    assert!(!examples.is_empty());
    let fault = |(page, text): &(String, String)| Some(format!("{page}:\n{text}\n{}", check(text).err()?));
    let faults: Vec<_> = examples.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

/// A block is settings unless its first line is a comment that names another kind of file.
fn check_toml(text: &str) -> Result<()> {
    let first = text.lines().next().unwrap_or_default();
    if first.contains(POLICY_FILE) {
        Policy::parse(text).map(drop)
    } else if first.contains("/themes/") || first.contains("/keymaps/") {
        text.parse::<toml::Table>().map(drop).or_usage("example")
    } else {
        SettingsFile::parse(text, Path::new("example")).map(drop)
    }
}

fn check_command(line: &str) -> Result<()> {
    let words = shlex::split(line).ok_or_else(|| Problem::usage("the quotes do not match"))?;
    let is_shell = |word: &String| ["|", "||", "&&", ";", "<", ">", ">>", "2>&1"].contains(&word.as_str());
    let words: Vec<_> = words.into_iter().take_while(|word| !is_shell(word)).collect();
    if let Some([_, query]) = words.windows(2).find(|pair| pair[0] == "query" && !pair[1].starts_with('-')) {
        pql::parse_checked(query)?;
    }
    match CommandLine::parse(&words) {
        Ok(line) => {
            let cutoff = pql::Cutoff::live(jiff::SignedDuration::ZERO);
            Selectors::from(line.shared.selectors).scope(&Naming::default(), cutoff).map(drop)
        }
        Err(error) if error.use_stderr() => Err(Problem::usage(error)),
        Err(_help) => Ok(()),
    }
}

#[test]
fn example_settings_parse() {
    assert!(check_toml("[fleet]\nrole = 'x'").is_err());
    assert_all_pass(&blocks("toml"), check_toml);
}

#[test]
fn example_command_lines_parse() {
    assert!(check_command("pupdeck nodes --rôle web").is_err() && check_command("pupdeck nodes -q 'a ='").is_err());
    let mut commands = Vec::new();
    for (page, block) in blocks("sh") {
        let joined = block.replace("\\\n", "");
        let lines = joined.lines().map(str::trim_start).filter_map(|line| {
            if line.starts_with("pupdeck ") { Some(line) } else { line.find("| pupdeck ").map(|at| &line[at + 2..]) }
        });
        commands.extend(lines.map(|line| (page.clone(), line.to_owned())));
    }
    assert_all_pass(&commands, check_command);
}

#[test]
fn the_index_of_settings_lists_every_section() {
    let index = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/settings.md")).unwrap();
    let complaint = check_toml("[no_such_section]").unwrap_err().cause;
    let sections: Vec<_> = complaint.split_once("expected").unwrap().1.split('`').skip(1).step_by(2).collect();
    assert!(sections.len() > 5, "{complaint}");
    for section in sections {
        assert!(index.contains(&format!("| `[{section}")), "docs/settings.md has no row for [{section}]");
    }
}
