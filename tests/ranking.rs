//! Long files that look alike, wordy questions, and more hits than paging reaches.

use serde_json::json;

use crate::harness::{Server, Site};

const QUESTION: &str =
    "What was the total revenue and the operating margin of Blue Harbor in FY2018, in million dollars?";

/// About 300 passages, which name every company and year now and then. `stress` more of them answer `QUESTION` in part.
fn report(opening: &str, stress: usize) -> String {
    let filler = "The board reviewed the plan for the coming quarter and approved it without change. ".repeat(8);
    let mut paragraphs = vec![filler.clone(); 300];
    paragraphs[0] = format!("{opening}\n\n{filler}");
    paragraphs[50] += "Blue Harbor and Red Canyon competed in 2017, 2018 and 2019.";
    paragraphs[100] += "Total revenue and margin rose by a million dollars.";
    for paragraph in &mut paragraphs[200..200 + stress] {
        *paragraph += "Total revenue and margin rose by a million dollars.";
    }
    paragraphs.join("\n\n")
}

/// Serves the `right` report beside `others`, whose text fits the question a little better.
fn among_look_alikes(right: (&str, &str), others: [(&str, &str); 3]) -> (Site, Server) {
    let site = Site::with(&[("n/memo.md", "A short memo")]);
    site.write(&format!("n/{}", right.0), report(right.1, 0));
    for (name, opening) in others {
        site.write(&format!("n/{name}"), report(opening, 3));
    }
    let server = site.serve();
    (site, server)
}

#[test]
fn a_long_file_is_told_from_its_look_alikes_by_its_name() {
    let others = ["BLUEHARBOR_2017.txt", "BLUEHARBOR_2019.txt", "REDCANYON_2018.txt"].map(|name| (name, "Report"));
    let (_site, server) = among_look_alikes(("BLUEHARBOR_2018.txt", "Report"), others);
    assert_eq!(server.find(QUESTION)[0], "BLUEHARBOR_2018.txt");
}

#[test]
fn a_long_file_is_told_from_its_look_alikes_by_its_title() {
    let titled = |title: &str| format!("---\ntitle: {title}\n---");
    let [right, a, b, c] = ["Blue Harbor 2018", "Blue Harbor 2017", "Blue Harbor 2019", "Red Canyon 2018"].map(titled);
    let (_site, server) =
        among_look_alikes(("scan4.md", &right), [("scan1.md", &a), ("scan2.md", &b), ("scan3.md", &c)]);
    assert_eq!(server.find(QUESTION)[0], "scan4.md");
}

#[test]
fn a_long_file_is_told_from_its_look_alikes_by_its_opening() {
    let others = [("scan1.txt", "Report"), ("scan2.txt", "Report"), ("scan3.txt", "Red Canyon, report for 2017")];
    let (_site, server) = among_look_alikes(("scan4.txt", "Blue Harbor, report for 2018"), others);
    assert_eq!(server.find(QUESTION)[0], "scan4.txt");
}

#[test]
fn the_way_of_asking_does_not_outweigh_the_subject() {
    let site = Site::with(&[
        ("n/a.md", "The batteries last a year."),
        ("n/b.md", "Let me summarize our discussion."),
        ("n/c.md", "Batteries are cheap, and so are the buttons and the case."),
    ]);
    let server = site.serve();
    assert_eq!(server.find("Summarize the discussion about batteries")[0], "a.md");
    assert_eq!(server.find("summarize batteries")[0], "b.md");
}

#[test]
fn a_word_that_a_question_repeats_counts_for_more() {
    let site = Site::with(&[("n/a.md", "The deposit"), ("n/b.md", "The lease")]);
    let server = site.serve();
    assert_eq!(server.find("lease deposit, and who keeps the deposit")[0], "a.md");
    assert_eq!(server.find("lease deposit, and who ends the lease")[0], "b.md");
}

#[test]
fn hits_are_counted_exactly_as_far_as_paging_reaches() {
    let site = Site::empty();
    for file in 0..540 {
        let sections: String = (0..20).map(|section| format!("## {file} {section}\nwalrus\n")).collect();
        site.write(&format!("n/{file}.md"), sections);
    }
    site.configure(json!({ "sources": [site.source("n")] }));
    let server = site.serve();
    let total = |per_document: &str| {
        let found = server.ok("/search", &[("q", "walrus"), ("per_document", per_document)]);
        json!([found["total_matched"], found["total_exact"]])
    };
    assert_eq!([total("18"), total("20")], [json!([9720, true]), json!([10_200, false])]);
    let printed = site.ymem(&["search", "walrus", "--per-document", "20"]).ok();
    assert!(printed.stderr.contains("10 of at least 10200 hits"), "{}", printed.stderr);
}
