//! Seeded hierarchies, looked up by both pupdeck and Puppet.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::oracle::{assert_agreement, puppet_lookup};
use super::site::Site;

const KEYS: usize = 400;

/// Ways to name files in `hiera.yaml`, and the files that each leads to on the test's node.
const LEVELS: [(&str, &[&str]); 7] = [
    ("path: 'nodes/%{trusted.certname}.yaml'", &["nodes/web01.example.com.yaml"]),
    (
        "paths: ['%{::role}/%{environment}.yaml', '%{facts.absent}x.yaml', '%{role}.yaml']",
        &["web/production.yaml", "web.yaml"],
    ),
    ("path: 'os/%{facts.os.family}.json', data_hash: json_data", &["os/Debian.json"]),
    ("glob: 'many/*.yaml'", &["many/b.yaml", "many/a.yaml", "many/10.yaml"]),
    ("globs: ['one/%{kernel}*.yaml', 'none/*']", &["one/Linux-1.yaml"]),
    ("mapped_paths: [services, it, 'services/%{it}.yaml']", &["services/ssh.yaml", "services/http.yaml"]),
    ("path: common.yaml", &["common.yaml"]),
];

fn key(number: usize) -> String {
    if number.is_multiple_of(3) { format!("app::k{number}") } else { format!("k{number}") }
}

struct Generator(Rng);

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    /// Refers only to keys with lower numbers, so there are no cycles.
    fn scalar(&mut self, number: usize) -> Value {
        let earlier = key(self.0.usize(..number.clamp(1, 60)));
        match self.0.u8(..20) {
            0 => Value::Null,
            1 => self.0.bool().into(),
            2..5 => self.0.i8(-1..4).into(),
            5 if number > 60 => format!("%{{alias('{earlier}')}}").into(),
            6 if number > 60 => format!("<%{{lookup('{earlier}')}}>").into(),
            7 => self
                .pick(&["%{facts.cores}", "%{::role}-%{facts.services.0}", "%{facts.os}", "%{ trusted.domain }"])
                .into(),
            _ => self.pick(&["a", "b", "c", "d", "", "1"]).into(),
        }
    }

    /// Knockouts stay near the top: further down, Ruby's library deletes from a list while it walks it.
    fn list(&mut self, number: usize, has_knockouts: bool) -> Value {
        let item = |this: &mut Self| match this.0.u8(..12) {
            0 | 1 if has_knockouts => this.pick(&["--a", "--b", "--c", "--a", "--b", "--"]).into(),
            2 if number % 5 < 2 => this.scalar(number),
            3 if number.is_multiple_of(5) => json!(["b", ["e"]]),
            _ => this.pick(&["a", "b", "c", "d", "e"]).into(),
        };
        (0..self.0.usize(..4)).map(|_| item(self)).collect()
    }

    fn hash(&mut self, number: usize, depth: usize, has_knockouts: bool) -> Value {
        let entry = |this: &mut Self| match this.pick(&["s", "t", "list", "inner", "any"]) {
            "list" => ("list", this.list(number, has_knockouts)),
            "inner" if depth < 2 => ("inner", this.hash(number, depth + 1, false)),
            "any" if this.0.bool() && depth < 2 => ("any", this.hash(number, 2, false)),
            "t" if has_knockouts && this.0.bool() => ("t", "--".into()),
            name => (name, this.scalar(number)),
        };
        (0..self.0.usize(..4)).map(|_| entry(self)).collect()
    }

    /// A key mostly keeps one type from level to level.
    fn value(&mut self, number: usize) -> Value {
        let is_odd = number.is_multiple_of(7);
        match if is_odd { self.0.usize(..4) } else { number % 4 } {
            0 => self.scalar(number),
            1 => self.list(number, true),
            2 => self.hash(number, 0, !is_odd),
            _ => (0..self.0.usize(..3)).map(|_| self.hash(number, 1, false)).collect(),
        }
    }

    fn merge(&mut self, number: usize) -> Value {
        let fitting = if number % 4 == 2 { "hash" } else { "unique" };
        match self.pick(&["first", fitting, fitting, "deep", "options", "options"]) {
            "options" => json!({"merge": {
                "strategy": "deep", "knockout_prefix": "--",
                "sort_merged_arrays": self.0.u8(..4) == 0, "merge_hash_arrays": self.0.bool(),
            }}),
            name => json!({"merge": name}),
        }
    }

    fn file(&mut self, prefix: &str) -> String {
        let mut data = Map::new();
        let mut options = Map::new();
        for number in (0..KEYS).filter(|&number| key(number).starts_with(prefix)) {
            if self.0.u8(..4) == 0 {
                data.insert(key(number), self.value(number));
            }
            if self.0.u8(..8) == 0 {
                options.insert(key(number), self.merge(number));
            }
        }
        options.insert(format!("^{prefix}.*{}", self.pick(&["1$", "[1-4]$", "k2", "k[23]"])), self.merge(1));
        data.insert("lookup_options".into(), options.into());
        format!("{:#}", Value::from(data))
    }

    fn layer(&mut self, site: &Site, folder: &str, prefix: &str, sections: &[&str]) {
        let mut levels = LEVELS.to_vec();
        self.0.shuffle(&mut levels);
        let mut config = "version: 5\n".to_owned();
        for section in sections {
            config += &format!("{section}:\n");
            for (how, files) in levels.split_off(levels.len() - self.0.usize(1..=7 / sections.len())) {
                config += &format!("- {{name: '{}', {how}}}\n", files[0]);
                for name in files.iter() {
                    _ = site.home.write(&format!("{folder}/data/{name}"), self.file(prefix));
                }
            }
        }
        site.home.write(&format!("{folder}/hiera.yaml"), config);
    }
}

#[test]
fn generated_hierarchies_give_puppets_values() {
    let seeds = std::env::var("PUPDECK_TEST_SEEDS").map_or(4, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let site = Site::new();
        let mut generator = Generator(Rng::with_seed(seed));
        generator.layer(&site, "production", "", &["hierarchy"]);
        generator.layer(&site, "production/modules/app", "app::", &["hierarchy", "default_hierarchy"]);
        let dotted = (0..KEYS).map(|number| key(number) + ["", ".0", ".list.1", ".0.s"][number % 4]);
        println!("seed {seed}");
        let refused = assert_agreement(&site, (0..KEYS).map(key).chain(dotted));
        assert!(refused.len() < KEYS / 2, "most keys must have a value, but {} were refused", refused.len());
        if let Some(key) = generator.0.choice(refused) {
            puppet_lookup(&site, &[key]).exits(1);
        }
    }
}
