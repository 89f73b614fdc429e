//! What a source's digest is made of. Its form is part of every fingerprint, so it must never change.
//!
//! It has a header in full at every `#include`, also where the source leaves out one that was read already. Only if
//! that passes the size limit, so that no release has such a fingerprint, is it of the headers that were pasted.

use crate::code::code_digest;
use crate::digest::digest;
use crate::limits::MOST_BYTES;
use std::collections::BTreeMap;

/// The least that an `#include` added to a source in which every header was pasted: a `#line` mark.
const BYTES_PER_INCLUDE: usize = 12;

/// One pasting of a file.
struct Pasting {
    file: usize,
    pieces: Vec<Piece>,
}

enum Piece {
    Text(String),
    /// The start or end of a comment, which was on the line of a directive that is not digested.
    CommentMark(&'static str),
    /// A position among the pastings.
    Pasted(usize),
    /// A file that was not pasted here.
    LeftOut(usize),
}

/// Files are known by numbers from 1.
pub(crate) struct Digested {
    /// The first is the whole source.
    pastings: Vec<Pasting>,
    first_pasting: BTreeMap<usize, usize>,
    /// The pastings under way, outermost first.
    open: Vec<usize>,
}

impl Digested {
    pub fn new() -> Self {
        let whole = Pasting { file: 0, pieces: Vec::new() };
        Self { pastings: vec![whole], first_pasting: BTreeMap::new(), open: vec![0] }
    }

    /// How many files are being pasted.
    pub fn depth(&self) -> usize {
        self.open.len() - 1
    }

    pub fn is_open(&self, file: usize) -> bool {
        self.open.iter().any(|pasting| self.pastings[*pasting].file == file)
    }

    pub fn begin(&mut self, file: usize) {
        let pasting = self.pastings.len();
        self.pieces().push(Piece::Pasted(pasting));
        self.pastings.push(Pasting { file, pieces: Vec::new() });
        self.first_pasting.entry(file).or_insert(pasting);
        self.open.push(pasting);
    }

    pub fn end(&mut self) {
        self.open.pop();
    }

    pub fn leave_out(&mut self, file: usize) {
        self.pieces().push(Piece::LeftOut(file));
    }

    /// Appends a line without its indentation, unless it is blank.
    pub fn line(&mut self, line: &str) {
        let line = line.trim_start();
        if line.is_empty() {
            return;
        }
        if line.contains('"') || !(line.contains("  ") || line.contains('\t')) {
            self.text(line);
        } else {
            self.text(&line.split_ascii_whitespace().collect::<Vec<_>>().join(" "));
        }
        self.text("\n");
    }

    pub fn text(&mut self, text: &str) {
        match self.pieces().last_mut() {
            Some(Piece::Text(last)) => *last += text,
            _ => self.pieces().push(Piece::Text(text.to_owned())),
        }
    }

    pub fn comment_mark(&mut self, mark: &'static str) {
        self.pieces().push(Piece::CommentMark(mark));
    }

    fn pieces(&mut self) -> &mut Vec<Piece> {
        &mut self.pastings[self.open[self.open.len() - 1]].pieces
    }

    /// The hash with comments, which is in the fingerprints of format 1.
    pub fn digest(&self) -> String {
        digest(self.whole(false).as_bytes())
    }

    pub fn code_digest(&self) -> String {
        code_digest(&self.whole(true))
    }

    fn whole(&self, with_marks: bool) -> String {
        self.joined(with_marks, true).or_else(|| self.joined(with_marks, false)).unwrap_or_default()
    }

    /// The text of all the pastings. `None` if the headers that were left out take it past the limit.
    fn joined(&self, with_marks: bool, with_left_out: bool) -> Option<String> {
        let mut is_open = vec![false; self.first_pasting.keys().last().map_or(1, |last| last + 1)];
        // The includes that were passed over, and those that were followed.
        let (mut text, mut passed, mut followed) = (String::new(), 0, 0);
        let mut open = vec![(0, self.pastings[0].pieces.iter())];
        while let Some((file, pieces)) = open.last_mut() {
            let inner = match pieces.next() {
                None => {
                    is_open[*file] = false;
                    open.pop();
                    continue;
                }
                Some(Piece::Text(part)) => {
                    text += part;
                    continue;
                }
                Some(Piece::CommentMark(mark)) => {
                    text.extend(with_marks.then_some(*mark));
                    continue;
                }
                Some(Piece::Pasted(inner)) if !is_open[self.pastings[*inner].file] => &self.pastings[*inner],
                Some(Piece::LeftOut(file)) if with_left_out && !is_open[*file] => {
                    &self.pastings[self.first_pasting[file]]
                }
                Some(_) => {
                    passed += 1;
                    continue;
                }
            };
            followed += 1;
            // Empty headers add no text, so their number has a limit too.
            let bytes = usize::max(text.len() + passed * BYTES_PER_INCLUDE, followed * BYTES_PER_INCLUDE);
            if with_left_out && bytes > MOST_BYTES {
                return None;
            }
            is_open[inner.file] = true;
            open.push((inner.file, inner.pieces.iter()));
        }
        Some(text)
    }
}
