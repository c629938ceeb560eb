//! Scores one segment window by window, and skips the files that cannot reach a threshold. This is MaxScore.
//!
//! The last clauses of a plan cannot lift a file over the threshold by themselves. So only the first ones are read in
//! full. Each of the others is read just for the files that it and those after it could still lift over.

use std::cell::Cell;
use std::ops::Range;

use tantivy::DocId;

use crate::Result;
use crate::scorer::SegmentScorer;
use crate::segment::View;
use crate::window::{Cursors, Window};

/// A window has the files that start within this many passages.
const WINDOW_PASSAGES: usize = if cfg!(test) { 16 } else { 4096 };
/// If the filters leave fewer than one file in this many, only those files are read.
const FEW_ALLOWED: usize = 8;
/// Scoring this many passages in vain costs less than seeking past them.
const SMALL_GAP: DocId = if cfg!(test) { 2 } else { 16 };

thread_local! {
    /// The buffers of this thread's last search. After a failure they are dropped instead, as they may not be empty.
    static SPARE: Cell<Window> = Cell::default();
}

/// The files of each window of a segment, in order.
pub(crate) fn windows(view: View<'_>) -> impl Iterator<Item = Range<usize>> {
    let first_file_from = move |passage: usize| {
        view.extents.partition_point(|file| (file.first_passage as usize) < passage).min(view.files.len())
    };
    let starts = (0..view.passages.len()).step_by(WINDOW_PASSAGES);
    starts
        .map(move |start| first_file_from(start)..first_file_from(start + WINDOW_PASSAGES))
        .filter(|files| !files.is_empty())
}

/// One thread's pass over one segment. It only moves forwards.
pub(crate) struct Pass<'a> {
    pub scorer: &'a SegmentScorer<'a>,
    pub window: Window,
    /// For each of the scorer's clauses.
    cursors: Vec<Cursors<'a>>,
    /// The window's files that may still reach the threshold, in order.
    pub survivors: Vec<usize>,
    /// Their passages.
    runs: Vec<Range<DocId>>,
}

impl<'a> Pass<'a> {
    pub fn new(scorer: &'a SegmentScorer<'a>) -> Self {
        let cursors = scorer.clauses.iter().map(|clause| Cursors::new(clause.found)).collect();
        Self { scorer, window: SPARE.take(), cursors, survivors: Vec::new(), runs: Vec::new() }
    }

    pub fn finish(self) {
        SPARE.set(self.window);
    }

    /// Scores one file, whether or not it is a hit. It may be the same as the last.
    pub fn score_file(&mut self, file: usize) -> Result<()> {
        if self.survivors == [file] {
            return Ok(());
        }
        self.window.reset(self.scorer.part.view, &(file..file + 1));
        self.survivors.clear();
        self.survivors.push(file);
        self.add_to_survivors(0, 0.0)
    }

    /// Leaves in `survivors`, with their whole scores, at least those hits among `files` that reach `threshold`.
    pub fn score_window(&mut self, files: &Range<usize>, threshold: f32) -> Result<()> {
        let scorer = self.scorer;
        let view = scorer.part.view;
        let needed = threshold / scorer.greatest_boost;
        let is_wanted = |file: usize| scorer.allows(file) && view.is_live(view.extents[file].first_passage);
        self.survivors.clear();
        let mut essential = scorer.clauses.partition_point(|clause| clause.remaining >= needed);
        if essential == 0 && (needed > 0.0 || scorer.needs_terms()) {
            return Ok(());
        }
        self.window.reset(view, files);
        if !scorer.needs_terms() || scorer.allowed_among(files) * FEW_ALLOWED < files.len() {
            essential = 0;
            self.survivors.extend(files.clone().filter(|&file| is_wanted(file)));
        } else {
            let all = [view.passages_of(files.clone())];
            for (clause, cursors) in scorer.clauses.iter().zip(&mut self.cursors).take(essential) {
                self.window.add(view, clause.kind, cursors, &all, scorer.lengths)?;
            }
            self.window.scored_files(|file| self.survivors.extend(is_wanted(file).then_some(file)));
        }
        self.add_to_survivors(essential, needed)?;
        self.survivors.retain(|&file| scorer.is_hit(file, self.window.file(file).score));
        Ok(())
    }

    /// Adds the clauses from the one at `first`. Before each, it drops the files that can no longer reach `needed`.
    fn add_to_survivors(&mut self, first: usize, needed: f32) -> Result<()> {
        let view = self.scorer.part.view;
        let mut files_in_runs = 0;
        for (clause, cursors) in self.scorer.clauses.iter().zip(&mut self.cursors).skip(first) {
            if clause.remaining < needed {
                keep_reaching(&mut self.survivors, &self.window, needed - clause.remaining);
            }
            if self.survivors.is_empty() {
                break;
            }
            if files_in_runs != self.survivors.len() {
                files_in_runs = self.survivors.len();
                find_runs(view, &self.survivors, &mut self.runs);
            }
            self.window.add(view, clause.kind, cursors, &self.runs, self.scorer.lengths)?;
        }
        Ok(())
    }
}

/// As `retain`, without the branch, which would often be mispredicted.
fn keep_reaching(files: &mut Vec<usize>, window: &Window, least: f32) {
    let mut kept = 0;
    for index in 0..files.len() {
        let file = files[index];
        files[kept] = file;
        kept += usize::from(window.file(file).best() >= least);
    }
    files.truncate(kept);
}

/// Fills `runs` with ranges of passages that cover the `files`.
fn find_runs(view: View<'_>, files: &[usize], runs: &mut Vec<Range<DocId>>) {
    runs.clear();
    for passages in files.iter().map(|&file| view.passages_of(file..file + 1)) {
        match runs.last_mut() {
            Some(last) if passages.start - last.end <= SMALL_GAP => last.end = passages.end,
            _ => runs.push(passages),
        }
    }
}
