//! Prints a proposal, and takes the operator's answer to it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::keyboard::{Keyboard, Typing};
use crate::cli::run_options::RunFlags;
use crate::cli::{Format, output};
use crate::launch::{Answer, Confirmed, Consent, Placement, Proposal, Topic};
use crate::model::Table;
use crate::problem::Result;
use crate::run::results;
use crate::text;
use crate::transport::{Prompter, Secret};

/// Somebody who decides on the strength of the summary needs more of the names than a script's log does.
const NAMES_TO_REVIEW: usize = 4000;
const NAMES_TO_LOG: usize = 200;

/// `None` after a dry run.
pub async fn review(
    proposal: &Proposal,
    flags: &RunFlags,
    format: Format,
    keyboard: &Arc<Keyboard>,
) -> Result<Option<Confirmed>> {
    let will_ask = !flags.consent.yes && keyboard.is_interactive();
    print_summary(proposal, if will_ask || flags.consent.dry_run { NAMES_TO_REVIEW } else { NAMES_TO_LOG });
    proposal.check_count()?;
    if flags.consent.dry_run {
        output::note(match proposal.is_evaluated() {
            true => "Nothing was run. This plan cannot be dry-run: only its text and its first nodes are known.",
            false => "Dry run: nothing was run.",
        });
        print_dry_run(&proposal.placements(), format)?;
        return Ok(None);
    }

    let mut reason = None;
    if will_ask && proposal.consent().needs_reason {
        reason = Some(keyboard.ask("Reason: ", Typing::Text).await?);
        proposal.check_reason(reason.as_deref())?;
    }
    let answer = match (will_ask, flags.consent.yes) {
        (true, _) => ask(proposal.consent(), keyboard).await?,
        (false, true) => Answer::InAdvance,
        (false, false) => Answer::NobodyToAsk,
    };
    let confirmed = proposal.confirm(&answer, reason.as_deref(), keyboard.clone())?;

    let password = async |is_wanted: bool, what: &str| -> Result<Option<Secret>> {
        if is_wanted { keyboard.password(what).await.map(Some) } else { Ok(None) }
    };
    let login = password(flags.login.password_prompt, "login password").await?;
    let sudo = password(flags.login.sudo_password_prompt, "sudo password").await?;
    Ok(Some(confirmed.with_passwords(login.as_ref(), sudo.as_ref())))
}

fn print_summary(proposal: &Proposal, names_width: usize) {
    for line in proposal.summary() {
        let text = if line.topic == Topic::On { text::fit(&line.text, names_width) } else { line.text.clone() };
        output::note(format_args!("{:>8}  {}", line.topic.to_string(), text::safe_line(&text)));
    }
}

async fn ask(consent: Consent, keyboard: &Keyboard) -> Result<Answer> {
    if consent.needs_count_typed {
        return keyboard.ask("Type the number of nodes to run: ", Typing::Consent).await.map(Answer::Count);
    }
    let question = format!("Run on {}?", text::count_of(consent.node_count, "node"));
    let agrees = keyboard.agrees(if consent.node_count == 0 { "Run it?" } else { &question }).await?;
    Ok(if agrees { Answer::Yes } else { Answer::No })
}

fn print_dry_run(placements: &[Placement], format: Format) -> Result<()> {
    if format == Format::Json {
        let items: Vec<_> = placements.iter().map(|place| results::dry_run_item(place.node, &place.step)).collect();
        let run =
            json!({"items": items, "target_count": items.len(), "elapsed_time": 0, "run_id": null, "state": "dry_run"});
        return output::print_json(&run);
    }
    let row = |place: &Placement| {
        let batch = match place.batch {
            None => Value::Null,
            Some(batch) if batch.number == 0 => "canary".into(),
            Some(batch) => batch.number.into(),
        };
        vec![place.node.into(), batch]
    };
    output::print_table(&Table::new(&["target", "batch"], placements.iter().map(row)), format)
}
