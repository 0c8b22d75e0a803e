//! Finding resources across the fleet.

use super::catalog::catalog;
use super::parts::{swap, value_lines};
use crate::source::queries::{Resource, ResourceGroup, ResourceSearch};
use crate::text::{self, fit};
use crate::tui::dialogs::{Prompt, text_page};
use crate::tui::widgets::{List, TextField};
use crate::tui::{Action, BoxedScreen, Link, Rich, Screen, Tone};
use crate::views::display::LONGEST_INLINE;
use crate::views::resources::{ResourceList, ResourceOnEachNode, ResourceTypeList};

pub fn search() -> BoxedScreen {
    let help = "A type, a part of a title, or both as in File[/etc/*.conf]. Nothing lists the types.";
    let prompt = Prompt::new("Search resources", help, TextField::default(), |typed, cx| {
        swap(cx, if typed.trim().is_empty() { types() } else { results(ResourceSearch::parse(typed)?) });
        Ok(())
    });
    prompt.boxed()
}

fn types() -> BoxedScreen {
    List::of(ResourceTypeList)
        .on(Action::Open, "titles", |kind, console| console.open(results(ResourceSearch::of_type(&kind.name))))
        .on_list(Action::Edit, "search", |console| console.open(search()))
        .boxed()
}

fn results(wanted: ResourceSearch) -> BoxedScreen {
    List::of(ResourceList(wanted))
        .on(Action::Open, "on each node", |group, console| console.open(on_each_node(group.clone())))
        .on_list(Action::Edit, "search again", |console| console.open(search()))
        .boxed()
}

fn on_each_node(group: ResourceGroup) -> BoxedScreen {
    List::of(ResourceOnEachNode::Exactly(group))
        .detail(8, |resource, _| declaration(resource, LONGEST_INLINE))
        .on(Action::Open, "whole", |resource, console| {
            console.open(text_page(&resource.certname, declaration(resource, usize::MAX)));
        })
        .on(Action::Node, "node", |resource, console| console.follow(Link::Node(resource.certname.clone())))
        .on(Action::Catalog, "catalog", |resource, console| console.open(catalog(&resource.certname)))
        .boxed()
}

/// Much as a manifest would have it, with no line wider than `widest`.
pub fn declaration(resource: &Resource, widest: usize) -> Vec<Rich> {
    let name = format!("{}{}", if resource.exported { "@@" } else { "" }, resource.reference());
    let mut lines = vec![Rich::new(fit(&name, widest), Tone::Title).and(format!("  {}", resource.place()), Tone::Dim)];
    let width = resource.each_parameter().map(|(key, _)| text::width(key)).max().unwrap_or(0).min(30);
    for (key, value) in resource.each_parameter() {
        let mut start = Some(Rich::new(format!("  {key:width$}"), Tone::Field).and(" => ", Tone::Dim));
        for Rich(parts) in value_lines(value).into_iter().take(widest) {
            let line = Rich(parts.into_iter().map(|(part, tone)| (fit(&part, widest), tone)).collect());
            lines.push(start.take().unwrap_or_else(|| " ".repeat(width + 6).into()).then(line));
        }
    }
    lines
}
