//! A slow and plain scorer, and the property that the real one agrees with it.
//!
//! It follows `docs/search.md`. It shares the analyser, the cutting of passages, the query and the weights with the real one, and
//! nothing else: it has no index, and counts every term in every text anew.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use jiff::Timestamp;
use ymem_query::{Term, is_bigram_again};
use ymem_ranking::weights::*;
use ymem_text::{Analyzer, Chunking, Outline, Syntax, TokenKind, Vocabulary, passages};

use crate::{
    Boosts, Commit, Facts, File, Filter, IndexSettings, LeafRequest, Query, Searcher, Shard, Snapshot, Target,
};

const CHUNKING: Chunking = Chunking { size: 120, overlap: 20 };
const WORDS: &[&str] =
    &["the", "alpha", "beta", "gamma", "delta", "kappa", "sigma", "omega", "zeta", "tango", "库存", "仓库", "报销"];
const OWNERS: [&str; 2] = ["ann", "bob"];
const DAY_NS: i64 = 86_400_000_000_000;
const NOW_NS: i64 = 100 * DAY_NS;
const RECENCY_DAYS: f32 = 100.0;
const RECENCY_BONUS: f32 = 10.0;
const PATH_BONUS: f32 = 5.0;

struct Note {
    text: String,
    mtime_ns: i64,
    owner: Option<&'static str>,
}

struct Token {
    term: String,
    kind: TokenKind,
    position: u32,
}

struct AnalysedPassage {
    text: Vec<Token>,
    heading: Vec<Token>,
}

struct AnalysedFile<'a> {
    path: &'a str,
    note: &'a Note,
    name: Vec<Token>,
    file_name: Vec<Token>,
    /// Empty unless the file is long and has a title.
    long_title: Vec<Token>,
    path_tokens: Vec<Token>,
    passages: Vec<AnalysedPassage>,
}

struct Ask {
    query: Query,
    per_document: usize,
    /// A filter.
    after_ns: i64,
}

#[derive(Clone, Debug)]
struct Hit {
    path: String,
    passage: usize,
    score: f32,
}

fn tokens(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    Analyzer::default().analyze(text, &Vocabulary::default(), &mut |token| {
        if !is_bigram_again(token.kind, token.surface) {
            tokens.push(Token { term: token.term.to_owned(), kind: token.kind, position: token.position });
        }
    });
    tokens
}

fn analyse<'a>(path: &'a str, note: &'a Note) -> AnalysedFile<'a> {
    let outline = Outline::parse(&note.text, Syntax::Markdown);
    let mut analysed = Vec::new();
    for passage in passages(&note.text, &outline, CHUNKING) {
        let trail = outline.trail(passage.heading);
        let below_title =
            &trail[usize::from(outline.title.is_some() && trail.first().copied() == outline.title.as_deref())..];
        let heading =
            below_title.iter().flat_map(|heading| tokens(heading)).filter(|token| token.kind != TokenKind::Char);
        analysed.push(AnalysedPassage { text: tokens(&note.text[passage.bytes]), heading: heading.collect() });
    }
    let stem = path.trim_end_matches(".md");
    let name = tokens(outline.title.as_deref().unwrap_or(stem));
    let long_title = outline.title.as_deref().filter(|_| analysed.len() > SHORT_PASSAGES).map_or(Vec::new(), tokens);
    AnalysedFile {
        path,
        note,
        name,
        long_title,
        file_name: tokens(stem),
        path_tokens: tokens(path),
        passages: analysed,
    }
}

fn count(tokens: &[Token], term: &Term) -> f32 {
    tokens.iter().filter(|token| token.term == term.text).count() as f32
}

fn length(passage: &AnalysedPassage) -> f32 {
    passage.text.iter().filter(|token| token.kind.takes_position()).count() as f32
}

/// BM25's term frequency, for a text that is `relative_length` times as long as most.
fn normalised(count: f32, relative_length: f32, b: f32) -> f32 {
    count / (1.0 - b + b * relative_length)
}

fn longness(file: &AnalysedFile<'_>) -> f32 {
    let beyond_short = file.passages.len().saturating_sub(SHORT_PASSAGES) as f32;
    beyond_short / (beyond_short + HALF_LONG)
}

fn idf(frequencies: &[f32]) -> f32 {
    let matched = frequencies.iter().filter(|&&frequency| frequency > 0.0).count() as f32;
    (1.0 + (frequencies.len() as f32 - matched + 0.5) / (matched + 0.5)).ln()
}

fn bm25(frequency: f32) -> f32 {
    if frequency == 0.0 { 0.0 } else { FLOOR + (K1 + 1.0) * frequency / (frequency + K1) }
}

/// The term's frequency in each passage of all files, and in each file.
fn frequencies(files: &[AnalysedFile<'_>], term: &Term, b: f32) -> (Vec<f32>, Vec<f32>) {
    let passages: Vec<&AnalysedPassage> = files.iter().flat_map(|file| &file.passages).collect();
    let all_tokens: f32 = passages.iter().map(|passage| length(passage)).sum();
    let in_passage = |passage: &&AnalysedPassage| {
        let in_text = normalised(count(&passage.text, term), length(passage) * passages.len() as f32 / all_tokens, b);
        in_text + HEADING * count(&passage.heading, term)
    };
    let in_file = |file: &AnalysedFile<'_>| {
        let times: f32 = file.passages.iter().map(|passage| count(&passage.text, term)).sum();
        let own_tokens: f32 = file.passages.iter().map(length).sum();
        let in_text = normalised(times, own_tokens * files.len() as f32 / all_tokens, b);
        in_text + NAME * count(&file.name, term) + PATH * count(&file.path_tokens, term).min(1.0)
    };
    (passages.iter().map(in_passage).collect(), files.iter().map(in_file).collect())
}

/// What the term scores in each file's name, title and opening, before its weight.
fn label_scores(files: &[AnalysedFile<'_>], term: &Term, passage_idf: f32, wordiness: f32) -> Vec<f32> {
    let in_name = |name: &[Token]| {
        let words = name.iter().filter(|token| token.kind.takes_position()).count() as f32;
        normalised(count(name, term).min(1.0), words / USUAL_NAME_WORDS, B)
    };
    let in_opening = |file: &AnalysedFile<'_>| -> f32 {
        let opening = file.passages.iter().take(if longness(file) > 0.0 { OPENING_PASSAGES } else { 0 });
        opening.map(|passage| count(&passage.text, term)).sum()
    };
    let scores = |frequencies: Vec<f32>| -> Vec<f32> {
        let mean_idf = (passage_idf + idf(&frequencies)) / 2.0;
        frequencies.iter().map(|frequency| mean_idf * (K1 + 1.0) * frequency / (frequency + K1)).collect()
    };
    let names = scores(files.iter().map(|file| in_name(&file.file_name)).collect());
    let titles = scores(files.iter().map(|file| in_name(&file.long_title)).collect());
    let openings = scores(files.iter().map(in_opening).collect());
    let of_file = |(at, file): (usize, &AnalysedFile<'_>)| {
        let if_wordy = WORDY_FILE_NAME * names[at] + WORDY_TITLE * titles[at] + WORDY_OPENING * openings[at];
        FILE_NAME * names[at] + longness(file) * (TITLE * titles[at] + wordiness * if_wordy)
    };
    files.iter().enumerate().map(of_file).collect()
}

/// The query's words in order, each as its index in `terms` and its position. Stop words are left
/// out, unless the query has nothing else.
fn words_of(query: &Query) -> Vec<(usize, u32)> {
    let has_others = query.terms.iter().any(|term| !term.is_stop);
    query.sequence.iter().copied().filter(|&(term, _)| !(has_others && query.terms[term].is_stop)).collect()
}

fn proximity(passage: &AnalysedPassage, query: &Query, idfs: &[f32]) -> f32 {
    let positions = |term: usize| {
        let own = passage.text.iter().filter(move |token| token.term == query.terms[term].text);
        own.map(|token| i64::from(token.position))
    };
    let is_char = |term: usize| query.terms[term].kind == Some(TokenKind::Char);
    let words = words_of(query);
    let mut bonus = 0.0;
    for (index, &(first, from)) in words.iter().enumerate() {
        for (reach, &(second, to)) in (1..=REACH).zip(&words[index + 1..]) {
            if first == second || (is_char(first) && is_char(second)) {
                continue;
            }
            let distances: Vec<i64> = positions(first).flat_map(|a| positions(second).map(move |b| b - a)).collect();
            let Some(nearest) = distances.iter().map(|distance| distance.abs()).min() else { continue };
            let is_as_typed = distances.iter().any(|distance| (0..=i64::from(to - from)).contains(distance));
            let closeness =
                if is_as_typed { ADJACENT + NEAR } else { NEAR * (1.0 - (nearest - 1) as f32 / NEAR_SPAN).max(0.0) };
            bonus += closeness * idfs[first].min(idfs[second]) / reach as f32;
        }
    }
    bonus
}

/// What the file's age and its path multiply its scores by.
fn boost(file: &AnalysedFile<'_>, query: &Query) -> f32 {
    let age_days = (NOW_NS - file.note.mtime_ns) as f32 / DAY_NS as f32;
    let recency = 1.0 + POINT * RECENCY_BONUS * (1.0 - age_days / RECENCY_DAYS);
    let path_has_every_word =
        words_of(query).iter().all(|&(term, _)| count(&file.path_tokens, &query.terms[term]) > 0.0);
    recency * if path_has_every_word { 1.0 + POINT * PATH_BONUS } else { 1.0 }
}

/// Every hit that paging would reach, best first.
fn slow_search(files: &[AnalysedFile<'_>], ask: &Ask) -> Vec<Hit> {
    let &Ask { ref query, per_document, after_ns } = ask;
    let b = B + WORDY_B * query.wordiness();
    let of_terms: Vec<_> = query.terms.iter().map(|term| frequencies(files, term, b)).collect();
    let is_found = |term: usize| of_terms[term].1.iter().any(|&frequency| frequency > 0.0);
    let needs_fillers = (0..query.terms.len()).all(|term| query.terms[term].is_filler || !is_found(term));
    let mut passage_scores = vec![0.0; files.iter().map(|file| file.passages.len()).sum()];
    let mut file_scores = vec![0.0; files.len()];
    let mut idfs = vec![0.0; query.terms.len()];
    for (index, (term, (in_passages, in_files))) in query.terms.iter().zip(&of_terms).enumerate() {
        if term.is_filler && !needs_fillers {
            continue;
        }
        idfs[index] = idf(in_passages);
        for (score, in_labels) in file_scores.iter_mut().zip(label_scores(files, term, idfs[index], query.wordiness()))
        {
            *score += term.weight * in_labels;
        }
        for (scores, frequencies) in [(&mut passage_scores, in_passages), (&mut file_scores, in_files)] {
            let weight = term.weight * idf(frequencies);
            for (score, &frequency) in scores.iter_mut().zip(frequencies) {
                *score += weight * bm25(frequency);
            }
        }
    }

    let best_first = |a: &Hit, b: &Hit| b.score.total_cmp(&a.score);
    let mut passage_scores = passage_scores.into_iter();
    let mut matched = Vec::new();
    for (file, file_score) in files.iter().zip(file_scores) {
        let mut own: Vec<(usize, f32)> = passage_scores.by_ref().take(file.passages.len()).enumerate().collect();
        own.retain(|&(_, score)| score > 0.0);
        if own.is_empty() {
            // A file that matches by its name alone shows its first passage.
            own.push((0, 0.0));
        }
        let hit = |(passage, score): (usize, f32)| Hit {
            path: file.path.to_owned(),
            passage,
            score: (score + file_score) * boost(file, query),
        };
        let mut hits: Vec<Hit> = own.into_iter().map(hit).collect();
        hits.sort_by(best_first);
        if file_score > 0.0 && file.note.mtime_ns >= after_ns {
            matched.push((file, hits));
        }
    }
    matched.sort_by(|(_, a), (_, b)| best_first(&a[0], &b[0]));

    let mut all = Vec::new();
    for (rank, (file, mut hits)) in matched.into_iter().enumerate() {
        if rank < REFINED_FILES {
            for hit in hits.iter_mut().take(REFINED_PASSAGES + (LONG_REFINED_PASSAGES * longness(file)) as usize) {
                hit.score += proximity(&file.passages[hit.passage], query, &idfs) * boost(file, query);
            }
        }
        hits.sort_by(best_first);
        all.extend(hits.into_iter().take(per_document));
    }
    all.sort_by(best_first);
    all
}

fn deadline() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

fn snapshots(shards: &[Shard], shown: &[String]) -> Vec<Snapshot> {
    shards.iter().map(|shard| shard.snapshot().narrowed("owner=", shown).unwrap()).collect()
}

fn filter(ask: &Ask) -> Filter<'static> {
    let after = Timestamp::from_nanosecond(ask.after_ns.into()).ok().filter(|_| ask.after_ns > 0);
    Filter { after: after.map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::UTC)), ..Filter::default() }
}

fn searcher<'a>(snapshots: &'a [Snapshot], query: &'a Query, filter: &'a Filter<'a>) -> Searcher<'a> {
    static BOOSTS: Boosts = Boosts {
        recency_window_days: RECENCY_DAYS,
        recency_bonus: RECENCY_BONUS,
        path_match_bonus: PATH_BONUS,
        historical_keywords: Vec::new(),
        historical_penalty: 0.0,
    };
    let targets = snapshots.iter().map(|snapshot| Target { name: "", snapshot, boosts: &BOOSTS, vector_scorer: None });
    Searcher::new(targets.collect(), query, filter).unwrap()
}

/// The ten best hits by the real scorer, and how many there are, up to `count_to`.
fn real_search(shards: &[Shard], shown: &[String], ask: &Ask, count_to: usize) -> (Vec<Hit>, usize) {
    let &Ask { ref query, per_document, .. } = ask;
    let snapshots = snapshots(shards, shown);
    let filter = filter(ask);
    let mut searcher = searcher(&snapshots, query, &filter);
    let statistics = searcher.statistics(None, deadline()).unwrap();
    let request = LeafRequest { files: REFINED_FILES, per_document, count_to, now_ns: NOW_NS, ..Default::default() };
    let found = searcher.search(&statistics, &request, deadline()).unwrap();

    let mut hits = Vec::new();
    for mut passages in found.files {
        passages.sort_by(|a, b| b.score.total().total_cmp(&a.score.total()));
        for passage in passages.into_iter().take(per_document) {
            let place = searcher.place(passage.id).unwrap();
            hits.push(Hit { path: place.path, passage: place.chunk_index, score: passage.score.total() });
        }
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.truncate(10);
    (hits, found.total)
}

/// Earlier words are commoner, as in a real text.
fn random_words(rng: &mut Rng, most: usize) -> String {
    let words: Vec<&str> =
        (0..rng.usize(1..=most)).map(|_| WORDS[rng.usize(..WORDS.len()).min(rng.usize(..WORDS.len()))]).collect();
    words.join(" ")
}

fn random_note(rng: &mut Rng) -> Note {
    let mut text = if rng.bool() { format!("# {}\n\n", random_words(rng, 2)) } else { String::new() };
    let paragraphs = if rng.usize(..12) == 0 { rng.usize(15..70) } else { rng.usize(1..6) };
    for _ in 0..paragraphs {
        if rng.usize(..4) == 0 {
            text += &format!("## {}\n\n", random_words(rng, 2));
        }
        text += &format!("{}\n\n", random_words(rng, 25));
    }
    Note { text, mtime_ns: rng.i64(0..NOW_NS), owner: rng.choice(OWNERS).filter(|_| rng.usize(..3) == 0) }
}

/// Adds, replaces and deletes some notes, in one commit.
fn edit(shard: &Shard, number: usize, notes: &mut BTreeMap<String, Note>, rng: &mut Rng) {
    let mut paths: Vec<String> = (0..rng.usize(1..25))
        .map(|_| format!("{} {number}{}.md", WORDS[rng.usize(..WORDS.len())], rng.usize(..8)))
        .collect();
    paths.sort();
    paths.dedup();
    let mut builder = shard.builder().unwrap();
    for (index, path) in paths.iter().enumerate() {
        if index > 0 && rng.usize(..5) == 0 {
            notes.remove(path);
            continue;
        }
        let note = random_note(rng);
        let labels = |_: &Outline| note.owner.iter().map(|owner| format!("owner={owner}")).collect();
        let file = File {
            path,
            text: &note.text,
            syntax: Syntax::Markdown,
            labels: &labels,
            facts: Facts { mtime_ns: note.mtime_ns, ..Facts::default() },
            text_id: 1,
            revision: rng.u64(..),
        };
        builder.add(&file).unwrap();
        notes.insert(path.clone(), note);
    }
    let replaced = paths.iter().map(String::as_str).collect();
    shard.commit(Commit { replaced, segments: vec![builder.finish().unwrap()], ..Commit::default() }).unwrap();
}

fn random_ask(text: &str, rng: &mut Rng) -> Ask {
    let after_ns = [0, 0, NOW_NS / 3, NOW_NS / 20 * 19][rng.usize(..4)];
    Ask { query: Query::parse(text, &Vocabulary::default()), per_document: rng.usize(1..5), after_ns }
}

/// Calls `check` after each of many random edits of two shards, with their notes and the owners whose notes are shown.
fn after_each_edit(seed: u64, check: impl Fn(&[Shard], &BTreeMap<String, Note>, &[String], &mut Rng)) {
    let mut rng = Rng::with_seed(seed);
    let dir = tempfile::tempdir().unwrap();
    let settings = IndexSettings {
        chunk_size: CHUNKING.size,
        chunk_overlap: CHUNKING.overlap,
        strip_wikilinks: false,
        domain_terms: Vec::new(),
        memory: false,
        is_clustered: false,
    };
    let shards = ["a", "b"].map(|name| Shard::create(&dir.path().join(name), settings.clone(), 0).unwrap());
    let mut notes = BTreeMap::new();
    for _ in 0..20 {
        let number = rng.usize(..shards.len());
        edit(&shards[number], number, &mut notes, &mut rng);
        if rng.usize(..3) == 0 {
            shards[number].merge(|| true).unwrap();
        }
        let shown: Vec<String> = OWNERS.into_iter().filter(|_| rng.bool()).map(str::to_owned).collect();
        check(&shards, &notes, &shown, &mut rng);
    }
}

#[test]
fn the_real_scorer_gives_the_same_top_ten_on_random_corpora_edits_masks_filters_and_queries() {
    for seed in 0..4 {
        after_each_edit(seed, |shards, notes, shown, rng| {
            let is_shown = |note: &Note| note.owner.is_none_or(|owner| shown.iter().any(|own| own == owner));
            let files: Vec<_> =
                notes.iter().filter(|(_, note)| is_shown(note)).map(|(path, note)| analyse(path, note)).collect();
            for _ in 0..6 {
                let text = random_words(rng, 4);
                let ask = random_ask(&text, rng);
                let expected = slow_search(&files, &ask);
                // Files are skipped once so many hits have been counted.
                let count_to = [1, 40, usize::MAX][rng.usize(..3)];
                let (found, total) = real_search(shards, shown, &ask, count_to);
                let counts = (expected.len().min(10), expected.len().min(count_to));
                assert_eq!((found.len(), total), counts, "seed {seed}, {text:?}");
                for (hit, in_its_place) in found.iter().zip(&expected) {
                    // The two add in different orders, so hits whose scores differ only by rounding may change places.
                    let is_close = |other: &Hit| (hit.score - other.score).abs() <= 1e-4 * other.score;
                    let same = expected.iter().find(|other| (&other.path, other.passage) == (&hit.path, hit.passage));
                    assert!(
                        is_close(in_its_place) && same.is_some_and(is_close),
                        "seed {seed}, {text:?}: {hit:?}, not {in_its_place:?}"
                    );
                }
            }
        });
    }
}

/// With few files wanted the threshold is high, and most are skipped. One shard is scored by the statistics of both.
#[test]
fn skipping_files_changes_no_score_under_shared_statistics_phrases_and_patterns() {
    for seed in 0..4 {
        after_each_edit(seed, |shards, _, shown, rng| {
            let snapshots = snapshots(shards, shown);
            for _ in 0..20 {
                let more = ["", "", "\"alpha beta\"", "“gamma the”", "“报销”", "*ma", "lpha"][rng.usize(..7)];
                let text = format!("{} {more}", random_words(rng, 6));
                let mut ask = random_ask(&text, rng);
                ask.query.widen(&Default::default());
                let filter = filter(&ask);
                let statistics = searcher(&snapshots, &ask.query, &filter).statistics(None, deadline()).unwrap();
                let request =
                    LeafRequest { files: rng.usize(1..4), per_document: 2, now_ns: NOW_NS, ..Default::default() };
                let [pruned, whole] = [1, usize::MAX].map(|count_to| {
                    let mut searcher = searcher(&snapshots[..1], &ask.query, &filter);
                    let found = searcher.search(&statistics, &LeafRequest { count_to, ..request }, deadline());
                    format!("{:?}", found.unwrap().files)
                });
                assert_eq!(pruned, whole, "seed {seed}, {text:?}");
            }
        });
    }
}
