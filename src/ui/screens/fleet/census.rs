//! Which fleet the console shows: its size in the scope bar, and the pickers that change it.

use ratatui::layout::Rect;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::model::value_text;
use crate::pql::{Column, Entity, Field, Query, Scope};
use crate::problem::{Problem, Result};
use crate::text;
use crate::ui::cx::Wish;
use crate::ui::dialogs::{self, Picker};
use crate::ui::widgets::{self, Cell};
use crate::ui::{Action, Ask, BoxedScreen, Canvas, Cx, Load, Offer, Remote, Rich, Screen, Tone};

#[derive(Default)]
pub struct Census {
    counts: Remote<Counts>,
}

struct Counts {
    in_scope: Option<usize>,
    all: usize,
}

pub fn census() -> BoxedScreen {
    Census::default().boxed()
}

async fn count(Ask { source, scope, .. }: Ask) -> Result<Counts> {
    let all = Query::of(Entity::Nodes).select([Column::count()]);
    let in_scope = async {
        if scope.is_everything() { Ok(None) } else { source.count(&scope.narrow(all.clone())).await.map(Some) }
    };
    let (in_scope, all) = tokio::try_join!(in_scope, source.count(&all))?;
    Ok(Counts { in_scope, all })
}

impl Screen for Census {
    fn title(&self) -> String {
        String::new()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.counts.start(why);
        cx.query("source", async |ask| Ok(ask.source), |_, source, cx| cx.wishes.extend(source.map(Wish::Source)));
        cx.fetch("counts", |census| &mut census.counts, count);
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

pub fn pick_context(cx: &mut Cx<Census>) {
    let names = cx.session.context_names();
    if names.is_empty() {
        let problem = Problem::usage("there is no other context to switch to");
        return cx.complain(problem.next("Name your sites as [contexts.NAME] in the settings."));
    }
    dialogs::choose(cx, "Context", names, |_, name, cx| match cx.session.switch_context(&name) {
        Ok(session) => cx.wishes.push(Wish::Session(session)),
        Err(problem) => cx.complain(problem),
    });
}

#[derive(Clone)]
struct Environment {
    /// `None` stands for all of them.
    name: Option<String>,
    nodes: usize,
}

async fn environments(Ask { session, source, .. }: Ask) -> Result<Vec<Environment>> {
    #[derive(Deserialize)]
    struct Group {
        count: usize,
    }
    let (entity, field) = match session.naming().environment_fact {
        Some(path) => (Entity::Inventory, Field::fact(path)),
        None => (Entity::Nodes, "facts_environment".into()),
    };
    let query = crate::pql::parse(&format!("{entity}[{field} , count()] {{ group by {field} }}"))?;
    let (mut environments, mut total) = (Vec::new(), 0);
    let key = Column::from(field).key();
    for group in source.rows::<Map<String, Value>>(&query).await? {
        let nodes = Group::deserialize(&group).map_or(0, |group| group.count);
        total += nodes;
        let name = group.get(&key).filter(|name| !name.is_null()).map(|name| value_text(name).into_owned());
        environments.extend(name.map(|name| Environment { name: Some(name), nodes }));
    }
    environments.sort_by(|a, b| b.nodes.cmp(&a.nodes).then_with(|| a.name.cmp(&b.name)));
    environments.insert(0, Environment { name: None, nodes: total });
    Ok(environments)
}

pub fn pick_environment(cx: &mut Cx<Census>) {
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
            cx.wishes.push(Wish::Environment(chosen.name.zip(nodes)));
        });
    });
}
