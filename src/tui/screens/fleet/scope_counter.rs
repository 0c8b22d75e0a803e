//! Which fleet the console shows: its size in the scope bar, and the pickers that change it.

use ratatui::layout::Rect;
use serde::Deserialize;
use serde_json::Value;

use crate::model::value_text;
use crate::pql::{self, Entity, Query, Scope, SelectedColumn};
use crate::problem::{Problem, Result, UserOption};
use crate::source::queries::FactValue;
use crate::text;
use crate::tui::cx::UiCommand;
use crate::tui::dialogs::{self, Picker};
use crate::tui::widgets::{self, Cell};
use crate::tui::{Action, BoxedScreen, Canvas, Cx, Load, Loadable, Offer, QueryContext, Rich, Screen, Tone};

#[derive(Default)]
pub struct ScopeCounter {
    counts: Loadable<Counts>,
}

struct Counts {
    in_scope: Option<usize>,
    all: usize,
}

pub fn scope_counter() -> BoxedScreen {
    ScopeCounter::default().boxed()
}

async fn count(QueryContext { source, scope, .. }: QueryContext) -> Result<Counts> {
    let all = Query::of(Entity::Nodes).select([SelectedColumn::count()]);
    let in_scope = async {
        if scope.is_everything() { Ok(None) } else { source.count(&scope.narrow(all.clone())).await.map(Some) }
    };
    let (in_scope, all) = tokio::try_join!(in_scope, source.count(&all))?;
    Ok(Counts { in_scope, all })
}

impl Screen for ScopeCounter {
    fn title(&self) -> String {
        String::new()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.counts.start(why);
        cx.fetch("counts", |counter| &mut counter.counts, count);
    }

    fn offers(&self) -> Vec<Offer> {
        Vec::new()
    }

    fn act(&mut self, _: Action, _: &mut Cx<Self>) {}

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some(Counts { in_scope, all }) = self.counts.get() else { return };
        let all = text::count_of(*all, "node");
        let line = match in_scope {
            Some(count) => Rich::new(text::thousands(*count), Tone::Title).and(format!(" of {all}"), Tone::Dim),
            None => Rich::new(all, Tone::Dim),
        };
        canvas.line_right(area, &line);
    }
}

pub fn find_source(cx: &mut Cx<ScopeCounter>) {
    let open = async |context: QueryContext| Ok(context.source);
    cx.query("source", open, |_, source, cx| cx.commands.extend(source.map(UiCommand::Source)));
}

pub fn pick_context(cx: &mut Cx<ScopeCounter>) {
    let names = cx.session.context_names();
    if names.is_empty() {
        let next = match cx.session.is_demo() || cx.is_snapshot() {
            true => {
                format!("The demo and a snapshot have only one. Start pupdeck again with {} NAME.", UserOption::Context)
            }
            false => "Name your sites as [contexts.NAME] in the settings.".into(),
        };
        return cx.complain(Problem::usage("there is no other context to switch to").next(next));
    }
    dialogs::choose(cx, "Context", names, |_, name, cx| match cx.session.switch_context(&name) {
        Ok(session) => cx.commands.push(UiCommand::Session(session)),
        Err(problem) => cx.complain(problem),
    });
}

#[derive(Clone)]
struct Environment {
    /// `None` stands for all of them.
    name: Option<String>,
    nodes: usize,
}

/// Each environment's name, which may be null, with its number of nodes.
async fn count_environments(context: QueryContext) -> Result<Vec<(Value, usize)>> {
    #[derive(Deserialize)]
    struct Group {
        facts_environment: Value,
        count: usize,
    }
    let Some(path) = context.session.naming().environment_fact else {
        let query = pql::parse("nodes[facts_environment, count()] { group by facts_environment }")?;
        return Ok(context
            .source
            .rows::<Group>(&query)
            .await?
            .into_iter()
            .map(|group| (group.facts_environment, group.count))
            .collect());
    };
    let values = FactValue::distribution(&context.scoped().unscoped(), &path).await?;
    Ok(values.into_iter().map(|value| (value.value.unwrap_or_default(), value.nodes.len())).collect())
}

async fn environments(context: QueryContext) -> Result<Vec<Environment>> {
    let counts = count_environments(context).await?;
    let all = Environment { name: None, nodes: counts.iter().map(|(_, nodes)| nodes).sum() };
    let named = counts.iter().filter(|(name, _)| !name.is_null());
    let named = named.map(|(name, nodes)| Environment { name: Some(value_text(name).into()), nodes: *nodes });
    let mut environments: Vec<Environment> = std::iter::once(all).chain(named).collect();
    environments.sort_by(|a, b| b.nodes.cmp(&a.nodes).then_with(|| a.name.cmp(&b.name)));
    Ok(environments)
}

pub fn pick_environment(cx: &mut Cx<ScopeCounter>) {
    cx.query("environments", environments, |_, environments, cx| {
        let environments = match environments {
            Ok(environments) => environments,
            Err(problem) => return cx.complain(problem),
        };
        let columns = vec![
            widgets::Column::new("environment", |row: &Environment| {
                Cell::text(row.name.as_deref().unwrap_or("all environments"))
            }),
            widgets::Column::new("nodes", |row: &Environment| Cell::Count(row.nodes, Tone::Dim)),
        ];
        let picker =
            Picker::new("Environment", environments, |row| row.name.as_deref().unwrap_or_default().into(), columns);
        picker.open(cx, |_, chosen, cx| {
            let nodes = chosen.name.as_ref().map(|name| Scope::environment(name, &cx.session.naming()));
            cx.commands.push(UiCommand::Environment(chosen.name.zip(nodes)));
        });
    });
}
