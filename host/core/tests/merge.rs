use std::sync::Arc;

use plan_core::{Call, Frame, Id, Map, Record, Row, Source, Step, merge};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A step as a name, an argument and a source line.
type Emitted = (String, i64, u32);

fn record(name: &str, argument: i64) -> Record {
    let args = Map::new().with("n", argument);
    Record::new(Call { kind: "test".into(), name: Some(name.into()), args, ..Call::default() }, "")
}

fn step(record: Record, line: u32) -> Step {
    let source = Source(vec![Frame { file: "deploy".into(), line, column: 1 }]);
    Step::new(Arc::new(record), Arc::new(source))
}

fn sequences(hosts: &[Vec<Emitted>], alter: fn(Record) -> Record) -> Vec<Vec<Step>> {
    let convert = |(name, argument, line): &Emitted| step(alter(record(name, *argument)), *line);
    hosts.iter().map(|host| host.iter().map(convert).collect()).collect()
}

fn rows(hosts: &[Vec<Step>]) -> Vec<Row> {
    merge(&hosts.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

/// Hosts are written as "A B=2@7": name, then argument, then line. Rows come back as "B:0/1,2".
fn merged(hosts: &[&str]) -> String {
    let step = |word: &str| {
        let (word, line) = word.split_once('@').unwrap_or((word, "1"));
        let (name, argument) = word.split_once('=').unwrap_or((word, "0"));
        (name.to_owned(), argument.parse().unwrap(), line.parse().unwrap())
    };
    let hosts: Vec<_> = hosts.iter().map(|host| host.split(' ').map(step).collect()).collect();
    describe(&rows(&sequences(&hosts, |record| record)))
}

fn describe(rows: &[Row]) -> String {
    let row = |row: &Row| {
        let variants = row.variants.iter().map(|variant| {
            variant
                .members
                .iter()
                .map(|member| member.host.to_string())
                .collect::<Vec<_>>()
                .join(",")
        });
        format!("{}:{}", row.record().label(), variants.collect::<Vec<_>>().join("/"))
    };
    rows.iter().map(row).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_host_that_repeats_a_step_repeats_it() {
    assert_eq!(merged(&["refresh repo refresh install"]), "refresh:0 repo:0 refresh:0 install:0");
}

#[test]
fn hosts_that_disagree_each_keep_their_order() {
    assert_eq!(merged(&["A B", "B A"]), "A:0 B:0,1 A:1");
}

#[test]
fn a_row_behind_a_disagreement_is_not_split() {
    assert_eq!(merged(&["C", "A B C", "B A C"]), "A:1 B:1,2 A:2 C:0,1,2");
}

#[test]
fn unordered_rows_go_by_source_then_inventory() {
    assert_eq!(merged(&["web@9", "db@2"]), "db:1 web:0");
    assert_eq!(merged(&["u1 u2", "u5"]), "u1:0 u2:0 u5:1");
}

#[test]
fn the_rounds_of_a_loop_stay_together() {
    assert_eq!(merged(&["a@1 b@2 c@1 d@2", "e@1 f@2 g@1"]), "a:0 e:1 b:0 f:1 c:0 g:1 d:0");
}

#[test]
fn one_name_with_different_arguments_is_one_row_of_variants() {
    assert_eq!(merged(&["A=1", "A=2", "first@5 A=1"]), "first:2 A:0,2/1");
}

#[test]
fn loops_under_one_name_line_up_by_their_arguments() {
    assert_eq!(merged(&["U=1 U=2 U=3", "U=2 U=3"]), "U:0 U:0,1 U:0,1");
    assert_eq!(merged(&["U=1 U=2", "U=3 U=4"]), "U:0/1 U:0/1");
}

fn sequence() -> impl Strategy<Value = Vec<Emitted>> {
    prop::collection::vec(("[A-F]", 0..3i64, 1..5u32), 0..14)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_host_gets_back_what_it_emitted(hosts in prop::collection::vec(sequence(), 0..7)) {
        let hosts = sequences(&hosts, |record| record);
        let mut read_back = vec![Vec::new(); hosts.len()];
        let mut keys = std::collections::HashSet::new();
        for row in rows(&hosts) {
            let mut seen = std::collections::HashSet::new();
            for variant in &row.variants {
                prop_assert_eq!(variant.record.label(), row.record().label());
                prop_assert!(keys.insert((variant.record.id(), variant.occurrence)));
                for member in &variant.members {
                    prop_assert!(seen.insert(member.host), "a host stands twice in one row");
                    let of_host = &mut read_back[member.host as usize];
                    prop_assert_eq!(member.position as usize, of_host.len());
                    of_host.push(variant.record.call());
                }
            }
        }
        for (emitted, read_back) in hosts.iter().zip(read_back) {
            prop_assert_eq!(emitted.iter().map(|e| e.record.call()).collect::<Vec<_>>(), read_back);
        }
    }

    #[test]
    fn equal_sequences_share_every_step(
        twin in sequence(),
        others in prop::collection::vec(sequence(), 0..5),
    ) {
        let hosts = [vec![twin.clone()], others, vec![twin]].concat();
        let last = hosts.len() as u32 - 1;
        for variant in rows(&sequences(&hosts, |record| record)).iter().flat_map(|row| &row.variants) {
            let has = |host| variant.members.iter().any(|member| member.host == host);
            prop_assert_eq!(has(0), has(last));
        }
    }

    #[test]
    fn a_hash_collision_merges_nothing(hosts in prop::collection::vec(sequence(), 0..7)) {
        let honest = rows(&sequences(&hosts, |record| record));
        let colliding = rows(&sequences(&hosts, |record| record.with_id(Id(7))));
        prop_assert_eq!(describe(&honest), describe(&colliding));
    }
}
